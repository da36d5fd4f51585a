import json
from http import HTTPStatus
from pathlib import Path, PureWindowsPath

import gymnasium
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gymcore as gym
from gymcore import EnvSpec
from gymcore.utils import RecordConstructorArgs
from gymcore.wrappers import TimeLimit
from tests.support.compare import assert_same, assert_same_run
from tests.support.envs import Scripted
from tests.support.strategies import any_spaces

SAMPLES = Path(__file__).parents[1] / "samples"


class Repeat(gym.Wrapper, RecordConstructorArgs):
    def __init__(self, env, times):
        RecordConstructorArgs.__init__(self, times=times)
        super().__init__(env)
        self.times = times

    def step(self, action):
        for _ in range(self.times):
            result = self.env.step(action)
            if result[2] or result[3]:
                break
        return result


def through_json(spec):
    text = spec.to_json()
    json.loads(text, parse_constant=pytest.fail)
    return EnvSpec.from_json(text)


@pytest.mark.exhaustive
@given(st.lists(st.tuples(st.sampled_from([Repeat, TimeLimit]), st.integers(1, 9)), max_size=4))
def test_a_spec_rebuilds_its_stack(layers):
    env = gym.make("Pendulum-v1", max_episode_steps=7, g=3.0)
    for wrapper, number in layers:
        env = wrapper(env, number)
    again = gym.make(through_json(env.spec))
    assert again.spec == env.spec
    assert_same_run(again, env, 25)


def test_wrappers_from_the_entry_point_are_not_applied_twice():
    gym.register("Nested-v0", lambda: Repeat(gym.make("Pendulum-v1"), 2), max_episode_steps=5)
    env = Repeat(gym.make("Nested-v0"), 2)
    assert_same_run(gym.make(env.spec), env)


def test_a_wrapper_without_recorded_arguments_cannot_be_rebuilt():
    with pytest.raises(ValueError, match="RecordConstructorArgs"):
        gym.make(gym.Wrapper(gym.make("CartPole-v1")).spec)


def test_wrap_takes_the_cores_names():
    env = gym.wrap(gym.make("CartPole-v1"), "TimeLimit", max_episode_steps=3)
    assert (type(env), env.spec.max_episode_steps) == (TimeLimit, 3)


LEAVES = st.one_of(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=3),
    st.sampled_from([np.float32(0.1), np.uint8([[1, 2]]), np.zeros((0, 2)), np.array([np.inf])]),
)
KEYS = st.sampled_from(["a", "__type__", 1, (1, 2)])
DATA = st.recursive(
    LEAVES, lambda s: st.lists(s) | st.lists(s).map(tuple) | st.dictionaries(KEYS, s), max_leaves=6
)


@given(DATA)
def test_arguments_come_back_from_json_unchanged(value):
    spec = EnvSpec("A-v0", "a:A", kwargs={"value": value})
    assert through_json(spec) == spec
    assert_same(through_json(spec).kwargs, spec.kwargs)


@given(any_spaces)
def test_spaces_come_back_from_json(recipe):
    space = recipe(gym)
    assert through_json(EnvSpec("A-v0", "a:A", kwargs={"space": space})).kwargs["space"] == space


def test_a_spec_may_be_only_a_label():
    label = EnvSpec("Label-v0", "no-entry-point")
    for use in (lambda: gym.make(label), lambda: gym.register(label.id, label.entry_point)):
        with pytest.raises(ValueError, match="module:attribute"):
            use()


def test_functions_cannot_be_saved():
    with pytest.raises(ValueError, match=r"entry_point.*module:attribute"):
        EnvSpec("A-v0", Scripted).to_json()
    with pytest.raises(ValueError, match=r"kwargs\['f'\]\[0\]"):
        EnvSpec("A-v0", "a:A", kwargs={"f": [print]}).to_json()
    with pytest.raises(ValueError, match="OK"):  # it would come back as a plain int
        EnvSpec("A-v0", "a:A", kwargs={"status": HTTPStatus.OK}).to_json()


@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
    ],
)
def test_json_as_editors_save_it(save):
    spec = gym.spec("CartPole-v1")
    assert EnvSpec.from_json(save(json.dumps(json.loads(spec.to_json()), indent=2))) == spec


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "line 1"),
        ('{"id": "A-v0",', "line 1"),
        ("[]", "a JSON object"),
        ("{}", "lacks the key 'id'"),
        ('{"id": 5}', "id: expected a string"),
        ('{"id": "A", "id": "B"}', "twice"),
        ('{"id": "A", "max_episode_step": 5}', "Did you mean 'max_episode_steps'"),
        ('{"id": "A", "max_episode_steps": "5"}', "max_episode_steps: expected an integer"),
        ('{"id": "A", "order_enforce": "false"}', "order_enforce"),
        ('{"id": "A", "kwargs": []}', "kwargs: expected a dict"),
        ('{"id": "A", "entry_point": "no_colon"}', "module:attribute"),
        ('{"id": "A", "additional_wrappers": [{"name": "W"}]}', r"additional_wrappers\[0\] lacks"),
        ('{"id": "A", "kwargs": {"x": {"__type__": "new"}}}', "newer gymcore"),
        ('{"id": "A", "kwargs": {"x": {"__type__": "array", "value": 1}}}', "damaged"),
        pytest.param("[" * 100_000, "too deep", id="nested"),
        (None, "expected text"),
    ],
)
def test_bad_json_names_the_cause(text, message):
    with pytest.raises(ValueError, match=message):
        EnvSpec.from_json(text)


def test_the_stored_sample_still_opens():
    spec = EnvSpec.from_json((SAMPLES / "spec-1.json").read_text())
    expected = TimeLimit(gym.wrappers.OrderEnforcing(gym.make("Pendulum-v1", g=9.81), True), 5)
    assert_same_run(gym.make(spec), expected, 12)
    stored = EnvSpec.from_json((SAMPLES / "spec-1-types.json").read_text()).kwargs
    assert (
        json.loads(EnvSpec("A", kwargs=stored).to_json())["kwargs"]
        == json.loads((SAMPLES / "spec-1-types.json").read_text())["kwargs"]
    )
    assert_same(stored["array"], np.float32([[1, np.inf]]))
    assert stored["keys"] == {1: (2, 3)}


def test_a_spec_saved_by_gymnasium_opens():
    theirs = gymnasium.make("Pendulum-v1", g=2.0, max_episode_steps=5)
    assert_same_run(gym.make(EnvSpec.from_json(theirs.spec.to_json())), theirs, 12)


def test_pprint_shows_what_is_off_its_default():
    env = Repeat(gym.make("CartPole-v1"), 2)
    assert env.spec.pprint(disable_print=True).splitlines() == [
        "id=CartPole-v1",
        "reward_threshold=475.0",
        "max_episode_steps=500",
        "additional_wrappers=[",
        "\tname=Repeat, kwargs={'times': 2}",
        "]",
    ]


def test_a_path_stored_on_windows_opens_anywhere():
    spec = EnvSpec("Maze-v0", "a:b", kwargs={"file": PureWindowsPath("maps\\small.txt")})
    assert EnvSpec.from_json(spec.to_json()).kwargs["file"].parts == ("maps", "small.txt")


def test_a_stored_wrapper_without_arguments_can_be_left_out():
    monitor = gym.WrapperSpec("Monitor", "stable_baselines3.common.monitor:Monitor", None)
    spec = gym.EnvSpec(
        "Pole-v0", gym.spec("CartPole-v1").entry_point, additional_wrappers=[monitor]
    )
    with pytest.raises(gym.error.InvalidValue, match="Leave it out of the spec's additional_wrap"):
        gym.make(spec)
