"""Views of the engine's memory go on following the simulation after a restore."""

import copy
from types import SimpleNamespace

import numpy as np
import pytest

import gymcore as gym
from gymcore.error import SnapshotError
from gymcore_mujoco.hopper_v5 import HopperEnv

VIEWS = {
    "slice": lambda env: env.data.qpos[:3],
    "whole": lambda env: env.data.qvel,
    "reversed column": lambda env: env.data.xpos[::-1, 2],
    "named": lambda env: env.data.body("torso").xpos,
    "other dtype": lambda env: env.data.qpos.view(np.uint8)[3:],
    "model": lambda env: env.model.body_mass[1:],
    "option": lambda env: env.model.opt.gravity,
    "texture": lambda env: env.model.tex_data[:9],
}


def assert_same_memory(found, expected):
    assert found.__array_interface__ == expected.__array_interface__


class Watcher(gym.ObservationWrapper):
    def __init__(self, env):
        super().__init__(env)
        self.pose = env.unwrapped.data.qpos[:3]
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, (3,), float)

    def observation(self, observation):
        return self.pose.copy()


def test_a_wrapper_that_observes_through_a_view_continues():
    env, new = Watcher(gym.make("Hopper-v5")), Watcher(gym.make("Hopper-v5"))
    env.reset(seed=0)
    saved = gym.snapshot(env)
    expected = [env.step([1, 0, -1])[0].tolist() for _ in range(3)]
    for target in (env, new):
        gym.restore(target, saved)
        assert [target.step([1, 0, -1])[0].tolist() for _ in range(3)] == expected


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_a_view_anywhere_in_the_stack_shows_the_targets_engine(view, tmp_path):
    env, new = gym.make("Hopper-v5"), gym.make("Hopper-v5")
    robot = env.unwrapped
    env.view, robot.view = view(robot), {"parts": [SimpleNamespace(view=view(robot))]}
    gym.snapshot(env).save(tmp_path / "saved")
    gym.restore(new, gym.Snapshot.load(tmp_path / "saved"))
    assert_same_memory(new.view, view(new.unwrapped))
    assert_same_memory(new.unwrapped.view["parts"][0].view, view(new.unwrapped))


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_an_envs_own_view_shows_the_engine_of_its_copy(view):
    env = HopperEnv()
    env.view = view(env)
    other = copy.deepcopy(env)
    assert_same_memory(other.view, view(other))


@pytest.mark.parametrize("mode", ["sync", "vector_entry_point"])
def test_a_view_into_an_env_of_a_batch(mode):
    def build():
        envs = gym.vector.VectorWrapper(gym.make_vec("Hopper-v5", 2, mode))
        envs.reset(seed=0)
        envs.pose = envs.unwrapped.get_attr("data")[1].qpos[:3]
        return envs

    new = build()
    gym.restore(new, gym.snapshot(build()))
    assert_same_memory(new.pose, new.unwrapped.get_attr("data")[1].qpos[:3])


def test_a_view_is_refused_where_the_engine_is_in_another_process():
    envs = gym.vector.VectorWrapper(gym.make_vec("Hopper-v5", 1, "sync"))
    envs.pose = envs.unwrapped.get_attr("data")[0].qpos
    with (
        gym.make_vec("Hopper-v5", 1, "async") as workers,
        pytest.raises(SnapshotError, match=r"VectorWrapper\.pose: .*data\.qpos.*not expose"),
    ):
        gym.restore(gym.vector.VectorWrapper(workers), gym.snapshot(envs))


def test_a_view_into_an_env_that_an_attribute_holds():
    def build(*order):
        env, rival = gym.make("Hopper-v5"), HopperEnv()
        parts = {"rival": rival, "pose": rival.data.qpos[:3]}
        vars(env).update({name: parts[name] for name in order})
        return env

    new = build("rival", "pose")
    gym.restore(new, gym.snapshot(build("rival", "pose")))
    assert_same_memory(new.pose, new.rival.data.qpos[:3])
    with pytest.raises(SnapshotError, match=r"view of data\.qpos.*set it afterwards"):
        gym.snapshot(build("pose", "rival"))


class Painted(HopperEnv):
    def get_snapshot_state(self):
        return super().get_snapshot_state() | {"paint": self.model.tex_data}

    def set_snapshot_state(self, state):
        self.model.tex_data[:] = state.pop("paint")
        super().set_snapshot_state(state)


def test_what_the_pair_adds_is_copied_even_if_it_is_kept_as_a_view_too():
    env = Painted()
    env.paints = env.model.tex_data
    env.paints[:] = 7
    saved = gym.snapshot(env)
    env.paints[:] = 9
    gym.restore(env, saved)
    assert (env.model.tex_data == 7).all()
    assert_same_memory(env.paints, env.model.tex_data)
