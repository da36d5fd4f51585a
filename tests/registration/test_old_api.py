"""Specs that Gymnasium 0.29 saved, and calls that tutorials for it make."""

import dataclasses
import json

import numpy as np
import pytest

import gymcore as gym
from gymcore import wrappers
from gymcore.error import InvalidType, InvalidValue, NeedsSingleEnvs
from gymcore.vector import AutoresetMode
from tests.support.compare import assert_same


def saved(*stack, **changes):
    """Return the JSON of Pendulum's spec, with the keys that Gymnasium 0.29 wrote."""
    records = [
        {"name": path.partition(":")[2], "entry_point": f"gymnasium.wrappers.{path}", "kwargs": kw}
        for path, kw in stack
    ]
    fields = {
        "id": "Pendulum-v1",
        "entry_point": "gymnasium.envs.classic_control.pendulum:PendulumEnv",
        **dict.fromkeys(["reward_threshold", "vector_entry_point"]),
        **dict.fromkeys(["nondeterministic", "autoreset", "disable_env_checker"], False),
        "max_episode_steps": 200,
        "order_enforce": True,
        "apply_api_compatibility": False,
        "kwargs": {},
        "additional_wrappers": records,
    }
    return json.dumps(fields | changes)


@pytest.mark.parametrize(
    ("path", "old", "name", "new"),
    [
        ("clip_action:ClipAction", {}, "ClipAction", {}),
        ("env_checker:PassiveEnvChecker", {}, "PassiveEnvChecker", {}),
        ("flatten_observation:FlattenObservation", {}, "FlattenObservation", {}),
        (
            "frame_stack:FrameStack",
            {"num_stack": 3, "lz4_compress": True},
            "FrameStackObservation",
            {"stack_size": 3},
        ),
        ("normalize:NormalizeObservation", {"epsilon": 0.1}, "NormalizeObservation", None),
        ("normalize:NormalizeReward", {"gamma": 0.9, "epsilon": 0.1}, "NormalizeReward", None),
        (
            "record_episode_statistics:RecordEpisodeStatistics",
            {"deque_size": 7},
            "RecordEpisodeStatistics",
            {"buffer_length": 7},
        ),
        ("rescale_action:RescaleAction", {"min_action": 0, "max_action": 1}, "RescaleAction", None),
        ("time_limit:TimeLimit", {"max_episode_steps": 1}, "TimeLimit", None),
    ],
)
def test_an_old_wrapper_opens_as_its_successor(path, old, name, new):
    env = gym.make(gym.EnvSpec.from_json(saved((path, old))))
    expected = getattr(wrappers, name)(gym.make("Pendulum-v1"), **(old if new is None else new))
    assert type(env) is type(expected)
    assert env.spec.additional_wrappers == expected.spec.additional_wrappers
    assert_same(*([e.reset(seed=0), e.step(np.float32([1]))] for e in (env, expected)))


def test_old_wrappers_of_images_and_dicts_open():
    images = saved(
        ("resize_observation:ResizeObservation", {"shape": 8}),
        ("resize_observation:ResizeObservation", {"shape": [6, 4]}),
        ("gray_scale_observation:GrayScaleObservation", {"keep_dim": True}),
        entry_point="gymnasium.envs.box2d.car_racing:CarRacing",
    )
    assert gym.make(gym.EnvSpec.from_json(images)).observation_space.shape == (6, 4, 1)
    spec = gym.EnvSpec.from_json(
        saved(("filter_observation:FilterObservation", {"filter_keys": None}))
    )
    spec.entry_point = lambda: wrappers.TimeAwareObservation(gym.make("Pendulum-v1"), flatten=False)
    assert set(gym.make(spec).reset()[0]) == {"obs", "time"}


def test_what_has_no_successor_names_the_legacy_plugin():
    for flag in ("autoreset", "apply_api_compatibility"):
        with pytest.raises(InvalidValue, match=f"sets {flag}.*gymcore_legacy"):
            gym.EnvSpec.from_json(saved(**{flag: True}))
    with pytest.raises(InvalidValue, match=r"AutoResetWrapper.*gymcore_legacy"):
        gym.make(gym.EnvSpec.from_json(saved(("autoreset:AutoResetWrapper", {}))))


@pytest.mark.parametrize("name", ["P", "state", "desc", "nS", "s"])
def test_an_inner_attribute_points_to_unwrapped(name):
    env = gym.make("FrozenLake-v1")
    with pytest.raises(AttributeError, match=rf"use env\.unwrapped\.{name}$"):
        getattr(env, name)
    assert name not in dir(env)
    assert not hasattr(type(env), name)
    assert env.get_wrapper_attr(name) is getattr(env.unwrapped, name)


def test_a_wrapper_may_have_such_an_attribute_of_its_own():
    class Mixin:
        P = "mixed in"

        def __getattr__(self, name):
            return getattr(self.env.unwrapped, name)

    @dataclasses.dataclass
    class Own(gym.Wrapper, Mixin):
        env: gym.Env
        state: str

    env = Own(gym.make("FrozenLake-v1"), "own")
    assert (env.P, env.state, env.nS) == ("mixed in", "own", 16)
    assert {"P", "state"} <= set(dir(env))


def test_seed_names_reset():
    env = gym.make("CartPole-v1")
    assert not env.has_wrapper_attr("seed")
    with pytest.raises(AttributeError, match=r"env\.reset\(seed=\.\.\.\)"):
        env.seed(1)


@pytest.mark.parametrize("mode", [None, "rgb_array", "rgb_array_list"])
def test_a_mode_given_to_render_names_make(mode):
    env = gym.make("CartPole-v1", render_mode=mode)
    for layer in (env, env.env, env.env.env, env.unwrapped):
        with pytest.raises(TypeError, match=r"make\(id, render_mode='human'\)"):
            layer.render(mode="human")
        with pytest.raises(TypeError, match=r"make\(id, render_mode='ansi'\)"):
            layer.render("ansi")


@pytest.mark.parametrize("mode", [None, "sync", "async"])
@pytest.mark.parametrize(
    ("name", "value", "shown"),
    [("autoreset_mode", AutoresetMode.SAME_STEP, "AutoresetMode.SAME_STEP"), ("copy", 0, "0")],
)
def test_a_backends_option_is_sent_to_vector_kwargs(mode, name, value, shown):
    with pytest.raises(InvalidType, match=f"vector_kwargs={{'{name}': {shown}}}"):
        gym.make_vec("CartPole-v1", 2, mode, **{name: value})


def test_an_env_may_take_an_argument_that_a_backend_takes_too():
    gym.register("Copying-v0", lambda copy: gym.make("CartPole-v1").unwrapped)
    assert gym.make_vec("Copying-v0", 2, copy=False).num_envs == 2


@pytest.mark.parametrize("reason", ["It cannot", "It cannot.", "Did you mean 'x'?"])
def test_advice_follows_one_full_stop(reason):
    assert str(NeedsSingleEnvs(reason)).startswith(("It cannot. Use", "Did you mean 'x'? Use"))
