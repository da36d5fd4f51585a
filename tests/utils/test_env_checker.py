import itertools
import warnings

import gymnasium
import gymnasium.utils.env_checker
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gymcore as gym
from gymcore.utils.env_checker import check_env, data_equivalence
from gymcore.utils.env_match import check_environments_match
from tests.support.envs import Scripted


def sound(library):
    class Sound(library.Env):
        metadata = {"render_modes": ["rgb_array"], "render_fps": 30}

        def __init__(self, render_mode=None):
            self.observation_space = library.spaces.Box(0, 1, (2,))
            self.action_space = library.spaces.Discrete(2)
            self.render_mode, self.counter, self.kept = render_mode, itertools.count(), {}
            self.buffer = np.zeros(2, np.float32)

        def look(self):
            return self.np_random.random(2, np.float32)

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            self.resets = 0 if seed is not None else getattr(self, "resets", 0) + 1
            self.time = 0
            return self.look(), {}

        def step(self, action):
            self.time += 1
            return self.look(), 0.0, self.time >= 150, False, {}

        def render(self):
            return np.zeros((2, 2, 3), np.uint8)

    return Sound


def faulty(library, step=None, reset=None, **members):
    """Return an env whose results pass through `step` and `reset`, with other members replaced."""
    base = sound(library)
    methods = {}
    if step:
        methods["step"] = lambda self, action: step(self, *base.step(self, action))
    if reset:
        methods["reset"] = lambda self, *, seed=None, options=None: reset(
            self, *base.reset(self, seed=seed)
        )
    after = members.pop("after", lambda env, spaces: None)
    for name, build in members.items():
        methods[name.removeprefix("own_")] = build(base) if name.startswith("own_") else build

    def create(render_mode=None):
        env = type("Faulty", (base,), methods)(render_mode)
        after(env, library.spaces)
        return env

    spec = library.envs.registration.EnvSpec("Faulty-v0", create, disable_env_checker=True)
    return library.make(spec).unwrapped


def unrepeatable(env):
    return np.float32([next(env.counter) % 97 / 97, 0])


def into_buffer(env):
    env.buffer[:] = 0.5
    return env.buffer


def close_once(env):
    env.kept["closed"] = 1 / (not env.kept)


ERRORS = {
    "no action space": {"after": lambda env, spaces: delattr(env, "action_space")},
    "not a space": {"after": lambda env, spaces: setattr(env, "observation_space", (0, 1))},
    "empty Dict": {"after": lambda env, spaces: setattr(env, "action_space", spaces.Dict())},
    "reset without info": {"reset": lambda env, observation, info: observation},
    "reset with a list as info": {"reset": lambda env, observation, info: (observation, [])},
    "reset outside the space": {"reset": lambda env, observation, info: (observation + 2, info)},
    "reset in float64": {"reset": lambda env, observation, info: (observation.astype(float), info)},
    "no seed": {"own_reset": lambda base: lambda self, options=None: base.reset(self)},
    "no options": {"own_reset": lambda base: lambda self, seed=None: base.reset(self, seed=seed)},
    "ignores the seed": {"own_reset": lambda base: lambda self, **kwargs: base.reset(self)},
    "one fixed seed": {"own_reset": lambda base: lambda self, **kwargs: base.reset(self, seed=1)},
    "no generator": {"own_reset": lambda base: lambda self, **kwargs: (np.zeros(2, "f"), {})},
    "unrepeatable reset": {"reset": lambda env, observation, info: (unrepeatable(env), info)},
    "step returns a list": {"step": lambda env, *result: list(result)},
    "three values": {"step": lambda env, *result: result[:3]},
    "step without info": {"step": lambda env, *result: (*result[:4], None)},
    "unrepeatable step": {"step": lambda env, observation, *rest: (unrepeatable(env), *rest)},
    "unrepeatable reward": {
        "step": lambda env, observation, _, *rest: (observation, next(env.counter), *rest)
    },
    "unrepeatable info": {"step": lambda env, *result: (*result[:4], {"n": next(env.counter)})},
    "truncated at once": {"step": lambda env, *result: (*result[:3], True, {})},
    "reused observation": {"look": into_buffer},
    "reused info": {"step": lambda env, *result: (*result[:4], env.kept)},
    "fps of zero": {"metadata": {"render_modes": ["rgb_array"], "render_fps": 0}},
    "unlisted mode": {"after": lambda env, spaces: setattr(env, "render_mode", "ansi")},
}
WARNINGS = {
    "infinite": {"after": lambda env, s: setattr(env, "observation_space", s.Box(0, np.inf, (2,)))},
    "-1 or 0 to 1": {"after": lambda env, s: setattr(env, "action_space", s.Box(-3, 3, (2,)))},
    "cannot vary": {"after": lambda env, s: setattr(env, "action_space", s.Box(0, 0, (2,)))},
    r"seed\(\) method": {"seed": lambda self: None},
    "return_info": {
        "own_reset": lambda base: (
            lambda self, return_info=True, **kwargs: base.reset(self, **kwargs)
        )
    },
    "seed=None": {
        "own_reset": lambda base: lambda self, seed=1, options=None: base.reset(self, seed=seed)
    },
    "within the observation space": {
        "step": lambda env, observation, *rest: (observation + 2, *rest)
    },
    "finite number": {"step": lambda env, observation, _, *rest: (observation, np.inf, *rest)},
    "expected a bool": {"step": lambda env, *result: (*result[:2], 0, False, {})},
    "slightly different": {
        "step": lambda env, observation, *rest: (unrepeatable(env) * np.float32(1e-6), *rest)
    },
    "uint8": {"render": lambda self: np.zeros((2, 2, 3))},
    "render_fps": {"metadata": {"render_modes": ["rgb_array"]}},
    "second close": {"close": close_once},
}


def test_a_sound_env_passes_in_silence():
    env = faulty(gym)
    check_env(env)
    assert env.resets > 3


@pytest.mark.parametrize("fault", ERRORS)
@pytest.mark.filterwarnings("ignore")
def test_errors_are_of_gymnasiums_types(fault):
    with pytest.raises(Exception) as theirs:
        gymnasium.utils.env_checker.check_env(faulty(gymnasium, **ERRORS[fault]))
    with pytest.raises((gym.error.Error, AttributeError)) as ours:
        check_env(faulty(gym, **ERRORS[fault]))
    assert theirs.typename in [cls.__name__ for cls in ours.type.__mro__]


@pytest.mark.parametrize("message", WARNINGS)
@pytest.mark.filterwarnings("ignore")
def test_warnings(message):
    with pytest.warns(match=message) as caught:
        check_env(faulty(gym, **WARNINGS[message]))
    assert len(caught) <= 2
    assert caught[0].filename == __file__


def outcome(env):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            check_env(env)
        except AssertionError as error:
            return str(error)
    return " ".join(str(each.message) for each in caught)


LATE_STEPS = {
    "within the observation space": lambda env, observation, *rest: (observation + 2, *rest),
    "finite number": lambda env, observation, _, *rest: (observation, np.nan, *rest),
    "Draw only from self.np_random": lambda env, observation, *rest: (unrepeatable(env), *rest),
    "Return a copy": lambda env, observation, *rest: (into_buffer(env), *rest),
    "expected a dict": lambda env, *result: (*result[:4], None),
}


@given(st.sampled_from(sorted(LATE_STEPS)), st.integers(2, 149))
def test_a_fault_on_a_later_step_is_found(message, step):
    def late(env, *result):
        return LATE_STEPS[message](env, *result) if env.time in (step, step + 1) else result

    assert message in outcome(faulty(gym, step=late))


@given(st.integers(1, 6), st.booleans())
def test_a_fault_on_a_later_reset_is_found(count, is_outside):
    def late(env, observation, info):
        return (
            observation + 2 if is_outside else unrepeatable(env)
        ) if env.resets == count else observation, info

    assert ("within" if is_outside else "same seed") in outcome(faulty(gym, reset=late))


@pytest.mark.parametrize("env_id", ["CartPole-v1", "Pendulum-v1", "Taxi-v4", "Blackjack-v1"])
@pytest.mark.filterwarnings("ignore:.*(infinite|-1 or 0 to 1|has wrappers)")
def test_our_envs_pass(env_id):
    env = gym.wrappers.RecordEpisodeStatistics(gym.make(env_id))
    check_env(env)
    assert env.episode_count > 0


@pytest.mark.parametrize(
    ("first", "second", "close", "exact"),
    [
        ({"a": (1, np.ones(2))}, {"a": (1, np.ones(2) + 1e-7)}, True, False),
        (np.array([None, "a"]), np.array([None, "a"]), True, True),
        (np.ones(2), np.ones(2, np.float32), False, False),
        (np.array([10**6]), np.array([10**6 + 1]), False, False),
        ([float("nan")], [float("nan")], True, True),
        (1, 1.0, False, False),
        ([1], [1, 2], False, False),
    ],
)
def test_data_equivalence(first, second, close, exact):
    assert (data_equivalence(first, second), data_equivalence(first, second, True)) == (
        close,
        exact,
    )


def test_matching_envs():
    check_environments_match(gym.make("Taxi-v4", 5), gym.make("Taxi-v4", 5), 30)
    with pytest.raises(AssertionError, match="at step 0, in observation"):
        check_environments_match(gym.make("Pendulum-v1"), gym.make("Pendulum-v1", g=1), 5)
    with pytest.raises(AssertionError, match="at step 2, in terminated"):
        check_environments_match(Scripted(), Scripted(length=4), 5)
    check_environments_match(Scripted(), Scripted(length=4), 5, skip_terminal=True)


@pytest.mark.parametrize(
    ("info", "passing"),
    [
        ({"a": 1}, {"equivalence", "superset", "keys-equivalence", "keys-superset"}),
        ({"a": 2}, {"keys-equivalence", "keys-superset"}),
        ({"a": 1, "b": 1}, {"superset", "keys-superset"}),
        ({}, set()),
    ],
)
def test_comparing_infos(info, passing):
    def passes(comparison):
        try:
            check_environments_match(
                Scripted({"a": 1}), Scripted(info), 2, info_comparison=comparison
            )
        except AssertionError:
            return False
        return True

    comparisons = "equivalence", "superset", "keys-equivalence", "keys-superset", "skip"
    assert set(filter(passes, comparisons)) == passing | {"skip"}
