"""What release 0.2 stored, when the limit was kept outside the robot, still opens."""

import pickle
from pathlib import Path

import gymcore as gym
from tests.support.compare import assert_same_from_here

HOPPER, HERE = "Safety/HopperVelocity-v1", Path(__file__).parent


def after_five_steps(env):
    env.reset(seed=0)
    env.action_space.seed(0)
    for _ in range(5):
        env.step(env.action_space.sample())
    return env


def test_the_snapshot_of_a_task():
    gym.restore(env := gym.make(HOPPER), gym.Snapshot.load(HERE / "hopper.snapshot"))
    assert env.unwrapped.speed_limit == 0.01
    assert_same_from_here(env, after_five_steps(gym.make(HOPPER, speed_limit=0.01)), 9, rtol=1e-6)


def test_the_snapshot_of_a_batch():
    envs, wanted = (gym.wrap(gym.make_vec(HOPPER, 2), "Safety/RecordEpisodeCost") for _ in range(2))
    gym.restore(envs, gym.Snapshot.load(HERE / "hoppers.snapshot"))
    assert envs.get_attr("speed_limit") == (0, 0.05)
    wanted.set_attr("speed_limit", [0, 0.05])
    wanted.set_attr("_max_episode_steps", [9, 14])
    assert_same_from_here(envs, after_five_steps(wanted), 12, rtol=1e-6)


def test_the_layout_of_its_pickle():
    task = gym.make(HOPPER, disable_env_checker=True).env.env
    del task.unwrapped.speed_limit
    task._speed_limit = 0.25
    assert pickle.loads(pickle.dumps(task)).unwrapped.speed_limit == 0.25
