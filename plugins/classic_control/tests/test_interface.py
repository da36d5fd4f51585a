"""The names, values and helpers that scripts written for Gymnasium rely on."""

import importlib
import inspect

import gymnasium
import numpy as np
import pygame
import pytest
from gymnasium.envs.classic_control import acrobot as their_acrobot
from gymnasium.envs.classic_control import utils as their_utils
from hypothesis import given
from hypothesis import strategies as st

import gymcore
from gymcore_classic_control import acrobot, utils

pytestmark = pytest.mark.smoke

MODULES = ["acrobot", "cartpole", "continuous_mountain_car", "mountain_car", "pendulum", "utils"]


def plain(value):
    if isinstance(value, gymcore.Space | gymnasium.Space):
        bounds = [plain(getattr(value, name, None)) for name in ("low", "high", "n", "start")]
        return type(value).__name__, value.shape, value.dtype, bounds
    if isinstance(value, np.random.Generator):
        return value.bit_generator.state
    return value.tolist() if isinstance(value, np.ndarray) else value


def test_public_attributes(env_id):
    ours, theirs = (library.make(env_id).unwrapped for library in (gymcore, gymnasium))
    assert ours.state is None
    for env in (ours, theirs):
        env.reset(seed=4)
    for name in dir(theirs):
        if not name.startswith("_") and name not in ("spec", "unwrapped"):
            found, expected = getattr(ours, name), getattr(theirs, name)
            assert callable(found) if callable(expected) else plain(found) == plain(expected), name


def test_constructor_arguments(env_id):
    def arguments(library):
        signature = inspect.signature(type(library.make(env_id).unwrapped).__init__)
        return [(each.name, each.default) for each in signature.parameters.values()]

    assert arguments(gymcore) == arguments(gymnasium)


def test_specs(env_id):
    for each in (env_id, "CartPole-v0"):
        for name in ("max_episode_steps", "reward_threshold", "nondeterministic", "kwargs"):
            assert getattr(gymcore.spec(each), name) == getattr(gymnasium.spec(each), name)


@pytest.mark.parametrize("name", MODULES)
def test_modules_have_the_same_classes_and_functions(name):
    ours, theirs = (
        importlib.import_module(f"{library}.envs.classic_control.{name}")
        for library in ("gymcore", "gymnasium")
    )
    defined = {
        key
        for key, value in vars(theirs).items()
        if getattr(value, "__module__", None) == theirs.__name__
    }
    assert defined
    assert {name for name in defined if not hasattr(ours, name)} == set()


@given(st.floats(-50, 50))
def test_acrobot_range_helpers(x):
    for name, bounds in [("wrap", (-np.pi, np.pi)), ("bound", (-1, 2)), ("bound", ([-1, 2],))]:
        assert getattr(acrobot, name)(x, *bounds) == getattr(their_acrobot, name)(x, *bounds)


@given(st.lists(st.floats(-2, 2), min_size=5, max_size=5))
def test_acrobot_integrates_as_a_subclass_would(start):
    ours, theirs = (
        module.rk4(module.AcrobotEnv()._dsdt, np.array(start), [0, 0.1, 0.3])
        for module in (acrobot, their_acrobot)
    )
    assert ours.tolist() == theirs.tolist()


@pytest.mark.parametrize("options", [None, {}, {"low": -3}, {"low": "0.5", "high": np.int8(2)}])
def test_reading_reset_bounds(options):
    expected = their_utils.maybe_parse_reset_bounds(options, -1, 1)
    assert utils.maybe_parse_reset_bounds(options, -1, 1) == expected


def test_arrow_keys_drive_the_car():
    keys = gymcore.make("MountainCar-v0").unwrapped.get_keys_to_action()
    assert [keys[pygame.K_LEFT,], keys[()], keys[pygame.K_RIGHT,]] == [0, 1, 2]
