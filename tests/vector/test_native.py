"""A plugin's own batch, and the contract that it is held to."""

import re

import numpy as np
import pytest

import gymcore as gym
from gymcore import spaces
from gymcore.error import InvalidValue, NeedsSingleEnvs, ResetNeeded
from gymcore.testing import BackendContract
from gymcore.vector import NativeVectorEnv
from tests.support.site import ROOT

OBSERVATIONS = spaces.Dict(count=spaces.Discrete(99), noise=spaces.Box(0, 1, (2,), np.float64))
ACTIONS = spaces.Tuple([spaces.Discrete(3), spaces.Discrete(2)])


class Counter(gym.Env):
    """Has nested spaces, a truncation of its own, and infos that only some steps give."""

    observation_space, action_space = OBSERVATIONS, ACTIONS
    metadata = {"render_modes": ["ansi", "human"], "render_fps": 4}

    def __init__(self, render_mode=None):
        self.render_mode = render_mode

    def render(self):
        return "|" * self.count

    def observe(self):
        return {"count": self.count, "noise": self.np_random.random(2)}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.count = (options or {}).get("start", 0)
        return self.observe(), {"step": 0.5}

    def step(self, action):
        self.count += int(action[0])
        info = {"step": int(action[0]), "nested": {"bonus": 2.0}} if action[1] else {}
        info["parity"] = "odd" if self.count % 2 else "even"
        return self.observe(), 1.0, self.count == 5, self.count > 5, info


class Counters(NativeVectorEnv):
    metadata = Counter.metadata

    def __init__(self, num_envs, **options):
        super().__init__(num_envs, OBSERVATIONS, ACTIONS, **options)
        self.counts = np.zeros(num_envs, int)

    def observe(self, indices):
        noise = [self.generator(index).random(2) for index in indices]
        return {"count": self.counts[indices], "noise": noise}

    def render_env(self, index):
        return "|" * self.counts[index]

    def reset_envs(self, indices, seeds, options):
        self.counts[indices] = (options or {}).get("start", 0)
        return self.observe(indices), {"step": np.full(len(indices), 0.5)}

    def step_envs(self, indices, actions):
        self.counts[indices] += actions[0]
        counts, given = self.counts[indices], actions[1] == 1
        infos = {"step": actions[0], "nested": {"bonus": np.full(len(indices), 2.0)}}
        infos |= {"_step": given, "_nested": actions[1]}  # a mask of integers is no list of rows
        infos["parity"] = np.where(counts % 2, "odd", "even")
        return self.observe(indices), 1, counts == 5, counts > 5, infos


def spec(batch):
    return gym.EnvSpec("Counter-v0", Counter, vector_entry_point=batch)


class TestContract(BackendContract):
    env_id, backend = spec(Counters), Counters
    kwargs, reset_options = {"render_mode": "ansi"}, {"start": 2}


class Unseeded(Counters):
    def generator(self, index):
        return np.random.default_rng(index)


class Forgetful(Counters):
    snapshot_skips = ("counts",)


class Endless(Counters):
    def step_envs(self, indices, actions):
        observations, rewards, _, _, infos = super().step_envs(indices, actions)
        return observations, rewards, False, False, infos


class WrongFrames(Counters):
    def render_env(self, index):
        return super().render_env(0)


class IgnoresOptions(Counters):
    def reset_envs(self, indices, seeds, options):
        return super().reset_envs(indices, seeds, None)


@pytest.mark.parametrize(
    ("batch", "test", "arguments"),
    [
        (Unseeded, "test_each_env_is_seeded_as_a_single_env", ()),
        (Forgetful, "test_a_snapshot_resumes_exactly", ("NextStep",)),
        (Endless, "test_results_equal_sync", ("SameStep",)),
        (WrongFrames, "test_results_equal_sync", ("NextStep",)),
        (IgnoresOptions, "test_any_order_of_calls_equals_sync", ("NextStep",)),
        (None, "test_closes_twice", ()),
    ],
)
def test_the_contract_fails_a_faulty_batch(batch, test, arguments):
    contract = TestContract()
    contract.env_id = spec(batch)
    contract.setup_method()
    with pytest.raises(AssertionError, match=r"differs|env 0|expected a Counters|render"):
        getattr(contract, test)(*arguments)
    contract.teardown_method()


def test_the_manuals_batch_passes_its_own_tests(site):
    page = (ROOT / "docs/native-batches.md").read_text("utf-8")
    site.write("test_walk.py", "\n".join(re.findall(r"^```python\n(.*?)^```", page, re.M | re.S)))
    done = site.python("-m", "pytest", "-q", "site/test_walk.py", "-p", "no:cacheprovider")
    assert re.search(r"^2\d passed", done.stdout.splitlines()[-1]), done.stdout


def test_rows_for_the_whole_batch_are_refused():
    class Whole(Counters):
        def observe(self, indices):
            return super().observe(np.arange(self.num_envs))

    envs = Whole(3)
    envs.reset()
    with pytest.raises(InvalidValue, match=r"Whole observations.*\(1,\), a row for each"):
        envs.reset(options={"reset_mask": np.arange(3) == 1})
    with pytest.raises(ResetNeeded, match="a row for each"):
        envs.step(envs.action_space.sample())


def test_rendering_needs_a_reset_and_a_mode_that_the_batch_has():
    with pytest.raises(ResetNeeded):
        Counters(2, render_mode="ansi").render()
    envs = Counters(2)
    envs.reset()
    with pytest.warns(UserWarning, match="needs a mode"):
        assert envs.render() == (None, None)
    assert type(gym.make_vec(spec(Counters), 2, render_mode="human")) is gym.vector.SyncVectorEnv
    with pytest.raises(NeedsSingleEnvs, match="Counters has no render mode 'rgb_array'"):
        Counters(2, render_mode="rgb_array")


def test_time_limits_and_generators_are_attributes():
    envs = Counters(2, max_episode_steps=9)
    envs.set_attr("_max_episode_steps", [1, None])
    envs.np_random = [np.random.default_rng(4), np.random.default_rng(4)]
    noise = envs.reset()[0]["noise"]
    assert noise.tolist() == [np.random.default_rng(4).random(2).tolist()] * 2
    assert envs.step(([0, 0], [0, 0]))[3].tolist() == [True, False]
    assert (envs.get_attr("_elapsed_steps"), envs.np_random_seed) == ((1, 1), (-1, -1))
    with pytest.raises(NeedsSingleEnvs, match="'count'"):
        envs.get_attr("count")
