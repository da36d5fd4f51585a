"""A wrapper that is given the wrong thing says so as it is built."""

import inspect

import pytest

import gymcore as gym
from gymcore import wrappers
from gymcore.error import InvalidType, UnsupportedOverride
from gymcore.wrappers import transform_action, transform_observation, vector

KINDS = ["Action", "Observation", "Reward"]


@pytest.mark.parametrize("name", [*transform_action.__all__, *transform_observation.__all__])
def test_what_is_no_env_is_named_as_the_cause(name):
    wrapper = getattr(wrappers, name)
    _, *parameters = inspect.signature(wrapper).parameters.values()
    needed = [each.name for each in parameters if each.default is each.empty]
    arguments = {each: abs if each == "func" else None for each in needed}
    with pytest.raises(InvalidType, match=f"{name} env: expected a gymcore.Env.*Pendulum"):
        wrapper("Pendulum-v1", **arguments)


@pytest.mark.parametrize("prefix", ["Transform", "VectorizeTransform"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_batchs_transform_must_be_callable(prefix, kind):
    with pytest.raises(InvalidType, match="expected a function, found 3"):
        getattr(vector, prefix + kind)(gym.make_vec("Pendulum-v1", 2, "sync"), 3)


@pytest.mark.parametrize(
    ("kind", "wrapper", "arguments"),
    [
        ("Observation", wrappers.DelayObservation, {"delay": 1}),
        ("Action", wrappers.StickyAction, {"repeat_action_probability": 0.5}),
    ],
)
def test_vectorising_a_wrapper_that_follows_episodes_is_refused(kind, wrapper, arguments):
    envs = gym.make_vec("Pendulum-v1", 2, "sync")
    with pytest.raises(UnsupportedOverride, match=rf"{wrapper.__name__}.reset\(\) would never"):
        getattr(vector, f"VectorizeTransform{kind}")(envs, wrapper, **arguments)
