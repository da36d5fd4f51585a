"""What the engine lets pass in silence. Any warning that a test does not expect fails it."""

import copy

import mujoco
import numpy as np
import pytest

import gymcore as gym


def blow_up(robot, speed=1e7):
    robot.set_state(robot.init_qpos + 50, robot.init_qvel + speed)


@pytest.mark.parametrize("steps_before", [0, 3])
@pytest.mark.parametrize(("speed", "cause"), [(1e7, "acceleration"), (1e11, "velocity")])
def test_each_step_that_diverges_warns_and_no_other(steps_before, speed, cause):
    env = gym.make("Hopper-v5")
    env.reset(seed=0)
    for _ in range(2):
        for _ in range(steps_before):
            env.step(np.zeros(3))
        blow_up(env.unwrapped, speed)
        with pytest.warns(UserWarning, match=f"of Hopper-v5 has diverged.*{cause}.*restarted"):
            env.step(np.zeros(3))
    assert env.unwrapped.data.warning.number.any()  # users read these too
    env.step(np.zeros(3))
    env.reset()
    env.step(np.zeros(3))


def test_a_model_that_is_never_restarted(ball_file):
    robot = type(gym.make("Swimmer-v5").unwrapped)(xml_file=ball_file)
    robot.model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_AUTORESET
    robot.reset(seed=0)
    robot.step(np.zeros(2))
    blow_up(robot, 1e11)
    with pytest.warns(UserWarning, match="of SwimmerEnv has diverged.*until it is reset"):
        robot.step(np.zeros(2))
    robot.set_state(robot.init_qpos, robot.init_qvel)
    robot.step(np.zeros(2))


@pytest.mark.parametrize("weights", [[1, 1, 1], [1, 2, 3]])
def test_a_batch_names_the_env(weights):
    envs = copy.deepcopy(gym.make_vec("Hopper-v5", 3, vector_kwargs={"num_threads": 2}))
    envs.set_attr("_healthy_reward", weights)
    envs.reset(seed=0)
    blow_up(envs.envs[2].unwrapped)
    with pytest.warns(UserWarning, match=r"Hopper-v5 \(env 2 of the batch\)") as caught:
        envs.step(np.zeros((3, 3)))
    assert len(caught) == 1
    envs.step(np.zeros((3, 3)))


def test_a_batch_that_shares_its_model_warns_too(ball_file):
    ball_file.write_text(ball_file.read_text().replace('gear="5"', 'gear="1e13"'))
    envs = gym.make_vec("Swimmer-v5", 3, xml_file=ball_file)
    envs.reset(seed=0)
    envs.step(np.zeros((3, 2)))
    with pytest.warns(UserWarning, match=r"Swimmer-v5 \(env 1 of the batch\)") as caught:
        envs.step([[0, 0], [1, 0], [0, 0]])
    assert len(caught) == 1


@pytest.mark.parametrize(("attribute", "shown"), [('name="push"', r"\['push'\]"), ("", r"\[0\]")])
def test_an_actuator_without_a_range(ball_file, attribute, shown):
    ball_file.write_text(ball_file.read_text().replace('ctrlrange="-1 1"', attribute))
    with pytest.warns(UserWarning, match=rf"ball.xml: the actuators {shown} .* Box\(0, 0\)"):
        env = gym.make("Swimmer-v5", xml_file=ball_file, disable_env_checker=True)
    assert env.action_space.high.tolist() == [0, 2]
