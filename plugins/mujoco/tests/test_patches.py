"""A batch follows what a user patches onto a robot's classes and modules."""

import copy
import itertools

import numpy as np
import pytest

import gymcore as gym
from gymcore.error import NeedsSingleEnvs
from gymcore_mujoco import MujocoEnv, MujocoVectorEnv, humanoid_v4, humanoid_v5
from gymcore_mujoco.hopper_v5 import HopperEnv
from gymcore_mujoco.robots import base, walker2d
from tests.support.compare import assert_same, assert_same_from_here, assert_same_run

STEP, SIMULATE, RESET_MODEL = HopperEnv.step, MujocoEnv.do_simulation, HopperEnv.reset_model


def shaped_step(self, action):
    observation, reward, terminated, _, info = STEP(self, action)
    return observation, reward - 100, terminated, action[0] > 0.5, info


def weakened(self, action, frames):
    SIMULATE(self, action / 2, frames)


def random_mass(self):
    self.model.body_mass[2] = self.np_random.uniform(1, 9)
    return RESET_MODEL(self)


PATCHES = {
    "step": (HopperEnv, "step", shaped_step),
    "rule": (HopperEnv, "control_cost", lambda self, action: np.sum(np.square(action))),
    "property": (HopperEnv, "is_healthy", property(lambda self: self.data.qpos[2] > 0)),
    "property as a number": (HopperEnv, "healthy_reward", 2.0),
    "reset that changes the model": (HopperEnv, "reset_model", random_mass),
    "base class": (MujocoEnv, "do_simulation", weakened),
    "behind super": (
        walker2d.FlatWalker,
        "is_healthy",
        property(lambda self: self.data.time < 0.02),
    ),
    "function": (base, "sum_of_squares", lambda vector: np.sum(np.abs(vector))),
}


def make_both(env_id="Hopper-v5", mode="NextStep"):
    options = {"autoreset_mode": mode}
    return [gym.make_vec(env_id, 3, how, options, max_episode_steps=5) for how in (None, "sync")]


@pytest.mark.parametrize("patch", PATCHES)
def test_a_patch_before_make_vec_gives_a_sync_batch(patch, monkeypatch):
    monkeypatch.setattr(*PATCHES[patch])
    assert type(gym.make_vec("Hopper-v5", 2)) is gym.vector.SyncVectorEnv
    with pytest.raises(NeedsSingleEnvs, match=rf"\.{PATCHES[patch][1]} has been patched"):
        gym.make_vec("Hopper-v5", 2, "vector_entry_point")
    monkeypatch.undo()
    assert type(gym.make_vec("Hopper-v5", 2)) is MujocoVectorEnv


@pytest.mark.exhaustive
@pytest.mark.parametrize("mode", ["NextStep", "SameStep", "Disabled"])
@pytest.mark.parametrize("patch", PATCHES)
def test_a_later_patch_is_followed_and_so_is_its_removal(patch, mode, monkeypatch):
    both = make_both(mode=mode)
    assert type(both[0]) is MujocoVectorEnv
    assert_same_run(*both, steps=2)
    monkeypatch.setattr(*PATCHES[patch])
    assert_same_from_here(*both, steps=12)
    monkeypatch.undo()
    assert_same_from_here(*both, steps=6)


def test_a_patched_reset_changes_only_its_own_model(monkeypatch):
    both = make_both()
    monkeypatch.setattr(*PATCHES["reset that changes the model"])
    assert_same_run(*both, steps=3)


def test_a_patched_render_draws_each_env(monkeypatch):
    envs = gym.make_vec("Hopper-v5", 2, render_mode="rgb_array", disable_env_checker=True)
    envs.reset(seed=3)
    monkeypatch.setattr(MujocoEnv, "render", lambda self: self.np_random_seed)
    assert envs.render() == (3, 4)


def test_patched_code_runs_in_the_order_of_the_envs(monkeypatch):
    envs, calls = gym.make_vec("Hopper-v5", 32, vector_kwargs={"num_threads": 4}), itertools.count()
    envs.reset(seed=0)
    monkeypatch.setattr(HopperEnv, "control_cost", lambda self, action: -next(calls))
    assert envs.step(np.zeros((32, 3)))[4]["reward_ctrl"].tolist() == list(range(32))


@pytest.mark.parametrize(("version", "module"), [(4, humanoid_v4), (5, humanoid_v5)])
def test_mass_center_is_patched_where_gymnasium_has_it(version, module, monkeypatch):
    both = make_both(gym.spec(f"Humanoid-v{version}"))
    assert_same_run(*both, steps=1)
    monkeypatch.setattr(module, "mass_center", lambda model, data: np.array([data.time, 0]))
    results = [each.step(np.zeros((3, 17))) for each in both]
    assert_same(*results)
    assert results[0][4]["x_velocity"] == pytest.approx([1, 1, 1])


@pytest.mark.parametrize("limits", [(-0.01, 0.01), np.array([-0.01, 0.01])])
def test_a_changed_constant_is_followed_by_the_threaded_batch(limits, monkeypatch):
    both = make_both()
    assert_same_run(*both, steps=2)
    monkeypatch.setattr(walker2d, "OBSERVED_SPEEDS", limits)
    assert_same_from_here(*both, steps=2)
    assert abs(both[0].step(np.ones((3, 3)))[0][:, 5:]).max() == 0.01
    assert type(gym.make_vec("Hopper-v5", 2)) is MujocoVectorEnv


def test_copying_and_patching_another_robot_are_no_patches(monkeypatch):
    copy.deepcopy(gym.make("Hopper-v5"))
    monkeypatch.setattr(walker2d.Walker2d, "step", shaped_step)
    assert type(gym.make_vec("Hopper-v5", 2)) is MujocoVectorEnv
