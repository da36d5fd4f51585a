"""The six velocity tasks, alone and on the threaded batch."""

import dataclasses
import math
import pickle

import gymnasium
import numpy as np
import pytest

import gymcore as gym
from gymcore.envs.registration import hints
from gymcore.error import InvalidType, InvalidValue, NameNotFound
from gymcore.testing import BackendContract, Conformance
from gymcore.vector import SyncVectorEnv
from gymcore_mujoco import MujocoVectorEnv
from gymcore_safety.velocity import HopperVelocity
from tests.support.compare import assert_same, assert_same_from_here, assert_same_run
from tests.vector.test_sharded import sharded

HOPPER = "Safety/HopperVelocity-v1"
# From safety-gymnasium 1.0.0, safety_gymnasium/tasks/safe_velocity/: the limits are the
# `_velocity_threshold` of each safety_*_velocity_v1.py. The `step` there, or in the v0 file that it
# inherits, takes the length of the x and y velocity for Ant and Humanoid, and the signed x velocity
# for the others. The cost is 1.0 strictly above the limit. Its __init__.py gives each 1,000 steps.
LIMITS = {
    "Ant": (2.6222, True),
    "HalfCheetah": (3.2096, False),
    "Hopper": (0.7402, False),
    "Humanoid": (1.4149, True),
    "Swimmer": (0.2282, False),
    "Walker2d": (2.3415, False),
}


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # Gymnasium's HalfCheetah logs a warning to a file there


def push(env, velocity):
    """Lift the robot off the ground, and give it a velocity along the ground."""
    robot = env.unwrapped
    qpos, qvel = robot.data.qpos.copy(), np.zeros(robot.model.nv)
    if "Swimmer" not in type(robot).__name__:
        qpos[2 if robot.model.nq > robot.model.nv else 1] += 0.2
    qvel[:2] = velocity
    robot.set_state(qpos, qvel)


@pytest.mark.filterwarnings("ignore:.*out of date")
@pytest.mark.parametrize("name", LIMITS)
def test_it_is_gymnasiums_v4_robot_with_a_cost_above_the_limit(name):
    (limit, is_planar), task = LIMITS[name], f"Safety/{name}Velocity-v1"
    env, theirs = gym.make(task), gymnasium.make(f"{name}-v4")
    envs = gym.make_vec(task, 1)
    assert isinstance(envs, MujocoVectorEnv)
    assert (env.get_wrapper_attr("speed_limit"),) == envs.get_attr("speed_limit") == (limit,)
    assert env.spec.max_episode_steps == 1000
    assert env.spec.reward_threshold == theirs.spec.reward_threshold
    costs, still = [], np.zeros(env.action_space.shape, np.float32)
    for direction in ((0.5, 0), (2, 0), (-2, 0), (0, 2)):
        assert_same(env.reset(seed=0), theirs.reset(seed=0))
        envs.reset(seed=0)
        for each in (env, theirs, envs.envs[0]):
            push(each, np.multiply(direction, limit))
        *results, info = env.step(still)
        costs.append(info.pop("cost"))
        assert_same((*results, info), theirs.step(still))
        speed = info["x_velocity"]
        speed = math.hypot(speed, info["y_velocity"]) if is_planar else speed
        assert costs[-1] == (speed > limit) == envs.step(still[None])[4]["cost"][0]
    assert_same(costs, [0.0, 1.0, float(is_planar), float(is_planar)])


def test_the_limit_itself_costs_nothing():
    env, action = gym.make(HOPPER), np.float32([0, 0, 1])
    env.reset(seed=0)
    push(env, (1, 0))
    saved = gym.snapshot(env)
    speed = env.step(action)[4]["x_velocity"]
    for limit, cost in ((speed, 0), (np.nextafter(speed, 0), 1)):
        gym.restore(env, saved)
        env.set_wrapper_attr("speed_limit", limit)
        assert env.step(action)[4]["cost"] == cost


class TestThreadedBatch(BackendContract):
    env_id, backend, steps = HOPPER, MujocoVectorEnv, 25
    kwargs, vector_kwargs = {"speed_limit": 0.02}, {"num_threads": 2}


class TestConformance(Conformance):
    target, steps = HOPPER, 8
    test_rendering = None  # the frames are those of the robots, and slow without a GPU


def test_each_env_has_its_own_limit_on_every_backend():
    sync, fast, shards = gym.make_vec(HOPPER, 4, "sync"), gym.make_vec(HOPPER, 4), sharded(HOPPER)
    for envs in (sync, fast, shards):
        envs.set_attr("speed_limit", [0, 0.01, 0.1, 9])
        with pytest.raises(InvalidValue, match="speed_limit"):
            envs.set_attr("speed_limit", [5, 5, 5, -1])
        assert envs.call("get_wrapper_attr", "speed_limit") == (0, 0.01, 0.1, 9)
    assert_same_run(pickle.loads(pickle.dumps(fast)), sync, 20)
    assert_same_run(shards, sync, 20)
    gym.restore(again := sharded(HOPPER, num_workers=1), gym.snapshot(shards))
    assert_same_from_here(again, sync, 20)
    assert again.local_backends() == (type(fast).__name__,)
    gym.restore(other := gym.make_vec(HOPPER, 4), gym.snapshot(fast))
    for envs in (sync, other):  # robots that differ are stepped one by one
        envs.set_attr("_ctrl_cost_weight", [0.1, 0.2, 0.3, 0.4])
    assert_same_run(other, sync, 20)
    assert gym.make(fast.get_attr("spec")[0]).get_wrapper_attr("speed_limit") == 0.7402


@pytest.mark.parametrize("limit", [-1, float("nan"), "1", [1]])
def test_a_bad_limit_is_refused(limit):
    for make in (gym.make, gym.make_vec):
        with pytest.raises((InvalidValue, InvalidType), match="speed_limit: expected"):
            make(HOPPER, speed_limit=limit)


def test_a_subclass_or_a_patch_is_never_skipped(monkeypatch):
    class Own(HopperVelocity):
        pass

    for batch in (Own.batch, HopperVelocity.batch):
        spec = dataclasses.replace(gym.spec(HOPPER), entry_point=Own, vector_entry_point=batch)
        assert isinstance(gym.make_vec(spec, 2), SyncVectorEnv)
    envs = gym.make_vec(HOPPER, 2)
    envs.reset(seed=0)
    monkeypatch.setattr(HopperVelocity, "step", lambda self, action: self.env.step(action))
    assert isinstance(gym.make_vec(HOPPER, 2), SyncVectorEnv)
    assert "cost" not in envs.step(envs.action_space.sample())[4]


SETTERS = {
    "robot": lambda env: setattr(env.unwrapped, "speed_limit", 0),
    "wrappers": lambda env: env.set_wrapper_attr("speed_limit", 0),
}


@pytest.mark.parametrize("setter", SETTERS)
def test_a_limit_that_is_set_later_takes_effect(setter):
    env, wanted = gym.make(HOPPER), gym.make(HOPPER, speed_limit=0)
    SETTERS[setter](env)
    assert env.get_wrapper_attr("speed_limit") == env.unwrapped.speed_limit == 0
    assert_same_run(env, wanted, 20)
    envs, sync = gym.make_vec(HOPPER, 2), gym.make_vec(HOPPER, 2, "sync")
    assert_same_run(envs, sync, 2)
    SETTERS[setter](envs.envs[1])
    sync.set_attr("speed_limit", [0.7402, 0])
    assert str(envs.envs) == str(sync.envs)
    assert_same_from_here(envs, sync, 20)


@pytest.mark.parametrize("was_read", [False, True])
def test_a_limit_can_be_assigned_to_the_batch(was_read):
    envs = gym.make_vec(HOPPER, 2)
    assert not was_read or envs.envs
    envs.unwrapped.speed_limit = 0
    assert envs.unwrapped.speed_limit == (0, 0)
    assert_same_run(envs, gym.make_vec(HOPPER, 2, "sync", speed_limit=0), 20)


def test_a_bad_limit_on_the_robot_is_refused_before_it_moves():
    env = gym.make(HOPPER)
    env.reset(seed=0)
    env.unwrapped.speed_limit = float("nan")
    with pytest.raises(InvalidValue, match="speed_limit: expected"):
        env.step(np.zeros(3))
    assert env.unwrapped.data.time == 0


def test_safety_gymnasiums_ids_lead_to_ours(monkeypatch):
    ids = {f"Safety{name}Velocity-v1": f"Safety/{name}Velocity-v1" for name in LIMITS}
    for theirs, ours in ids.items():
        with pytest.raises(NameNotFound, match=rf"Did you mean '{ours}'\?$"):
            gym.make(theirs)
    with pytest.raises(NameNotFound, match="`gymcore list`"):
        gym.make("SafetyPointGoal1-v0")
    monkeypatch.setattr(hints, "_namespaces", set)
    monkeypatch.setattr(hints.index, "is_installed", lambda name: name != "gymcore-safety")
    for theirs, ours in ids.items():
        with pytest.raises(NameNotFound, match=f"'{ours}'.* ./plugins/mujoco ./plugins/safety"):
            gym.make(theirs)


def test_make_adds_its_render_modes():
    env = gym.make(HOPPER, render_mode="rgb_array_list")
    assert (env.render_mode, env.unwrapped.render_mode) == ("rgb_array_list", "rgb_array")
    assert env.metadata["render_fps"] == 125
