"""Snapshots and copies continue exactly, for the standard robots and for users' own."""

import copy
import pickle
from pathlib import Path

import mujoco
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gymcore as gym
from gymcore.error import SnapshotError
from gymcore_mujoco import MujocoEnv
from tests.support.compare import assert_same, assert_same_from_here, assert_same_run

SAMPLE = Path(__file__).with_name("hopper.snapshot")


class Ball(MujocoEnv, gym.utils.EzPickle):
    """Uses what is easily lost: contacts from before the step, a view, and a random model."""

    def __init__(self, path, **kwargs):
        gym.utils.EzPickle.__init__(self, path, **kwargs)
        MujocoEnv.__init__(self, path, 3, gym.spaces.Box(-np.inf, np.inf, (6,), float), **kwargs)
        self.position = self.get_body_com("ball")[::2]

    def reset_model(self):
        self.model.geom("ball").friction[0] = self.np_random.uniform(1, 2)
        self.model.opt.gravity[2] = self.np_random.uniform(-12, -8)
        self.set_state(self.init_qpos, self.np_random.normal(size=2))
        self.pushes = 0
        return np.append(self.state_vector(), self.position)

    def step(self, action):
        force = np.zeros(6)
        if self.data.ncon:
            mujoco.mj_contactForce(self.model, self.data, 0, force)
        info = {"force": force, "depths": self.data.contact.dist.copy(), "time": self.data.time}
        self.do_simulation(action, self.frame_skip)
        self.pushes += 1
        return (
            np.append(self.state_vector(), self.position),
            force[0],
            self.pushes > 20,
            False,
            info,
        )


def play(env, steps, seed=0):
    env.reset(seed=seed)
    env.action_space.seed(seed)
    for _ in range(steps):
        if any(env.step(env.action_space.sample())[2:4]):
            env.reset()
    return env


@settings(max_examples=25)
@given(
    st.sampled_from(["Ant-v5", "Humanoid-v5", "HalfCheetah-v5", "Reacher-v4", "Pusher-v5"]),
    st.integers(0, 60),
    st.integers(0, 2**32),
)
def test_any_stopping_point(env_id, steps, seed):
    env, new = play(gym.make(gym.spec(env_id)), steps, seed), gym.make(gym.spec(env_id))
    gym.restore(new, gym.snapshot(env))
    assert_same(new.unwrapped._get_obs(), env.unwrapped._get_obs())
    assert_same_from_here(new, env, steps=15)


@pytest.mark.parametrize("steps", [0, 1, 9, 17, 30])
def test_a_robot_of_ones_own(ball_file, tmp_path, steps):
    env, used = play(Ball(ball_file), steps), play(Ball(ball_file), 25, seed=9)
    gym.snapshot(env).save(tmp_path / "ball")
    new = Ball(ball_file)
    for target in (new, used):
        gym.restore(target, gym.Snapshot.load(tmp_path / "ball"))
    for other in (new, used, copy.deepcopy(env), pickle.loads(pickle.dumps(env))):
        assert_same_from_here(other, play(Ball(ball_file), steps), steps=25)


def test_changes_to_the_model_are_saved_and_undone():
    env, plain = gym.make("Hopper-v5"), gym.make("Hopper-v5")
    before, model = gym.snapshot(env), env.unwrapped.model
    model.body_mass[1:] *= 2
    model.opt.timestep, model.opt.integrator = 0.001, mujoco.mjtIntegrator.mjINT_EULER
    model.geom_contype[2] = model.jnt_limited[3] = 0
    mujoco.mj_setConst(model, env.unwrapped.data)
    new = gym.make("Hopper-v5")
    gym.restore(new, gym.snapshot(play(env, 5)))
    assert_same_from_here(new, env, steps=50)
    gym.restore(env, before)
    assert_same_run(env, plain, steps=50)


def test_a_change_of_structure_must_be_made_on_both_sides():
    env, other = gym.make("Hopper-v5"), play(gym.make("Hopper-v5"), 3)
    env.unwrapped.model.geom_condim[:] = 4
    saved = gym.snapshot(play(env, 5))
    with pytest.raises(SnapshotError, match="geom_condim"):
        gym.restore(other, saved)
    other.unwrapped.model.geom_condim[:] = 4
    gym.restore(other, saved)
    assert_same_from_here(other, env, steps=20)


def test_a_sleeping_model_is_refused(ball_file):
    env = Ball(ball_file)
    env.model.opt.enableflags |= mujoco.mjtEnableBit.mjENBL_SLEEP
    with pytest.raises(SnapshotError, match="sleep"):
        gym.snapshot(env)


@pytest.mark.parametrize(
    "damage",
    [
        lambda engine: engine.pop("time"),
        lambda engine: engine.update(values=engine["values"][:-1]),
        lambda engine: engine.update(sizes=engine["sizes"][::-1]),
        lambda engine: engine.update(fields="qpos qvel"),
        lambda engine: engine.update(model={"body_mass": np.ones(99)}),
        lambda engine: engine.update(model={"body_mass": "heavy"}),
        lambda engine: engine.update(model={"body_parentid": np.full(5, 10**6)}),
        lambda engine: engine.update(model={"opt.__class__": 1}),
    ],
)
def test_damaged_state_never_reaches_the_engine(damage):
    env, other = (play(gym.make("Hopper-v5").unwrapped, 4) for _ in range(2))
    state = copy.deepcopy(play(gym.make("Hopper-v5").unwrapped, 9).get_snapshot_state())
    damage(state["engine"])
    with pytest.raises(SnapshotError):
        env.set_snapshot_state(state)
    assert_same_from_here(env, other, steps=5)


def test_the_sample_file_opens_and_continues():
    # It holds play(gym.make("Hopper-v5"), 12), as gymcore 0.1 saved it on MuJoCo 4.2.
    env = gym.make("Hopper-v5")
    gym.restore(env, gym.Snapshot.load(SAMPLE))
    assert_same_from_here(env, play(gym.make("Hopper-v5"), 12), steps=30, rtol=1e-6)
