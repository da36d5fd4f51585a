import pickle
from functools import partial

import numpy as np
import pytest

import gymcore as gym
from gymcore import spaces, wrappers
from gymcore.error import DynamicsError, InvalidType, InvalidValue
from gymcore.wrappers.utils import create_zero_array
from tests.support.classes import spec_of
from tests.support.compare import assert_same

WORDS = ["", *(f"word {n}" for n in range(99))]


class Speaker(gym.Env):
    def __init__(self):
        self.words, self.shift = spaces.TextChoice(WORDS), 0
        self.observation_space = spaces.Dict(word=self.words, count=spaces.Discrete(100))
        self.action_space = spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.count = 0
        return {"word": "word 7", "count": 0}, {}

    def step(self, action):
        self.count += 1
        word = self.words.text_at(self.np_random.integers(100) + self.shift)
        return {"word": word, "count": self.count}, 1.0, action == 0, False, {}


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize(
    "stack",
    [
        [],
        ["NormalizeReward", partial(wrappers.TimeLimit, max_episode_steps=2)],
        [partial(wrappers.FilterObservation, filter_keys=["word"])],
    ],
)
def test_a_batch_observes_the_strings_that_sync_does(mode, stack):
    both = [
        gym.make_vec(spec_of(Speaker), 5, backend, {"autoreset_mode": mode}, stack)
        for backend in ("compiled", "sync")
    ]
    assert_same(*(envs.reset(seed=0) for envs in both))
    for step, actions in enumerate(np.random.default_rng(0).integers(3, size=(12, 5))):
        ours, theirs = (envs.step(actions) for envs in both)
        assert_same(ours, theirs)
        assert type(ours[0]["word"]) is tuple
        if step == 5:
            mask = np.arange(5) < 2
            assert_same(*(envs.reset(options={"reset_mask": mask}) for envs in both))
            both[0] = pickle.loads(pickle.dumps(both[0]))


class Counted(gym.ObservationWrapper):
    def __init__(self, env):
        super().__init__(env)
        self.observation_space = spaces.Dict(word=spaces.Discrete(100), count=env.unwrapped.words)

    def observation(self, observation):
        return {**observation, "word": observation["count"], "count": observation["word"]}


@pytest.mark.exhaustive
def test_a_wrapper_can_swap_text_and_a_number():
    envs = gym.make_vec(spec_of(Speaker), 2, "compiled", wrappers=[Counted])
    envs.reset(seed=0)
    observations = envs.step(np.ones(2, int))[0]
    assert observations["word"].tolist() == [1, 1]
    assert observations["count"][0] == WORDS[np.random.default_rng(0).integers(100)]


@pytest.mark.parametrize("shift", [-100, 100])
@pytest.mark.parametrize("backend", ["compiled", "sync"])
def test_an_index_outside_the_space_raises(backend, shift):
    envs = gym.make_vec(spec_of(Speaker), 2, backend)
    envs.reset(seed=0)
    envs.set_attr("shift", shift)
    with pytest.raises(IndexError):
        envs.step(np.ones(2, int))


class Builder(Speaker):
    def step(self, action):
        return {"word": f"word {action}", "count": 0}, 0.0, False, False, {}


class Comparer(Speaker):
    def step(self, action):
        return self.reset()[0], float(self.words.text_at(action) == "word 1"), False, False, {}


class Tester(Speaker):
    __test__ = False

    def step(self, action):
        return self.reset()[0], 0.0, bool(self.words.text_at(action)), False, {}


@pytest.mark.parametrize(
    ("cls", "message"), [(Builder, "text_at"), (Comparer, "only be kept"), (Tester, "is empty")]
)
def test_text_that_only_python_knows_is_refused(cls, message):
    with pytest.raises(DynamicsError, match=message):
        gym.make_vec(spec_of(cls), 2, "compiled")


def test_the_space_has_only_its_strings():
    space = spaces.TextChoice(["go", "stop"], seed=0)
    assert {space.sample() for _ in range(30)} == {"go", "stop"}
    assert space.sample(np.array([0, 1], np.int8)) == "stop"
    assert "top" not in space
    assert create_zero_array(space) == "go"
    assert spaces.unflatten(space, spaces.flatten(space, "go")) == "go"
    assert space != spaces.TextChoice(["stop", "go"])
    assert spaces.Text(4, min_length=2, charset="gopst") != space
    spec = gym.EnvSpec("Words-v0", "words:Env", kwargs={"space": space})
    assert gym.EnvSpec.from_json(spec.to_json()).kwargs["space"] == space


@pytest.mark.parametrize("texts", ["go", {"go"}, [], ["go", "go"], ["go", 1], 3])
def test_the_space_refuses_a_bad_list(texts):
    with pytest.raises((InvalidType, InvalidValue), match="texts"):
        spaces.TextChoice(texts)


@pytest.mark.filterwarnings("ignore:.*compiled again")
def test_a_space_may_be_given_other_texts():
    both = [gym.make_vec(spec_of(Speaker), 2, backend) for backend in ("compiled", "sync")]
    for envs in both:
        envs.reset(seed=0)
        envs.step(np.ones(2, int))
        for space in envs.get_attr("words"):
            space.texts = space.texts[::-1]
    assert_same(*(envs.step(np.ones(2, int)) for envs in both))
