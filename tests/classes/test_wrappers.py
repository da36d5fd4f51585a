"""Someone's own wrappers, compiled with the env."""

import functools

import numpy as np
import pytest

import gymcore as gym
from gymcore.error import DynamicsError, NeedsSingleEnvs
from gymcore.testing import BackendContract
from gymcore.vector import CompiledVectorEnv, SyncVectorEnv
from tests.classes.shop import SPEC
from tests.classes.test_exchange import step_in_full
from tests.support.batched import assert_like_sync
from tests.support.compare import assert_same, assert_same_run


class Centred(gym.RewardWrapper):
    def __init__(self, env, weight=0.5):
        super().__init__(env)
        self.weight = weight

    def reward(self, reward):
        return reward - self.weight * abs(self.unwrapped.state[0]) / self.unwrapped.x_threshold


class Sticky(gym.ActionWrapper):
    last = 0

    def action(self, action):
        if self.np_random.random() > 0.25:
            self.last = int(action)
        return self.last


class Scaled(gym.ObservationWrapper):
    def __init__(self, env):
        super().__init__(env)
        self.observation_space = gym.spaces.Box(-2, 2, (2,))

    def observation(self, observation):
        return observation[::2] / self.env.observation_space.high[::2]


class Twice(gym.Wrapper):
    def step(self, action):
        observation, total, terminated, truncated, info = self.env.step(action)
        if not (terminated or truncated):
            observation, reward, terminated, truncated, info = self.env.step(action)
            total += reward
        return observation, total, terminated, truncated, info


class Noisy(gym.RewardWrapper):
    def reward(self, reward):
        return reward + np.random.rand()


def pair(env, wrappers, **kwargs):
    return [gym.make_vec(env, 3, mode, None, wrappers, **kwargs) for mode in ("compiled", "sync")]


class TestContract(BackendContract):
    env_id = "CartPole-v1"
    vectorization_mode, backend = "compiled", CompiledVectorEnv

    def _batch(self, mode="NextStep", limit=None, count=3, sync=False):
        options = {"autoreset_mode": mode}, [Sticky, Centred, Scaled]
        backend = "sync" if sync else "compiled"
        envs = gym.make_vec("CartPole-v1", count, backend, *options, max_episode_steps=limit)
        assert type(envs) is (SyncVectorEnv if sync else CompiledVectorEnv)
        return self._open.enter_context(envs)

    test_each_env_is_seeded_as_a_single_env = None  # its single env has no wrappers


@pytest.mark.parametrize(
    "env",
    [
        "Pendulum-v1",
        *(
            pytest.param(x, marks=pytest.mark.heavy)
            for x in ("Taxi-v4", "Blackjack-v1", "Acrobot-v1")
        ),
    ],
)
def test_a_wrapper_sees_the_time_limit_inside_it(env):
    assert_same_run(*pair(env, [Twice], max_episode_steps=7), 30)


def test_a_class_keeps_its_masks_and_attributes_under_a_wrapper():
    envs, sync = pair(SPEC, [Twice])
    assert_same_run(envs, sync, 12)
    for name in ("action_masks", "stock"):
        assert_same(envs.call(name), sync.call(name))


@pytest.mark.heavy
def test_the_cores_wrappers_go_inside_and_outside():
    inside = ["RecordEpisodeStatistics", functools.partial(gym.wrappers.ClipReward, max_reward=0.5)]
    envs, sync = pair("CartPole-v1", [*inside, Centred, "NormalizeObservation"])
    assert_same(envs.reset(seed=0), sync.reset(seed=0))
    for each in (envs, sync):
        each.set_attr("weight", [0.0, 1.0, 2.0])
    for actions in np.random.default_rng(0).integers(2, size=(60, 3)):
        (*ours, infos), (*theirs, expected) = envs.step(actions), sync.step(actions)
        for each in (infos, expected):
            each.get("episode", {}).pop("t", None)
        assert_same([ours, infos], [theirs, expected])
    assert envs.get_attr("length_queue") == sync.get_attr("length_queue") != ([],) * 3


def test_a_wrapper_that_cannot_be_compiled_is_named():
    with pytest.raises(DynamicsError, match=r"use self.np_random.*\n.* in Noisy.reward"):
        gym.make_vec("CartPole-v1", 2, "compiled", wrappers=[Noisy, Centred])
    with pytest.raises(NeedsSingleEnvs, match=r'Centred .*"compiled"'):
        gym.make_vec("CartPole-v1", 2, "vector_entry_point", wrappers=[Centred])


@pytest.mark.parametrize("mode", [each.value for each in gym.vector.AutoresetMode])
def test_batch_forms_keep_a_classs_infos(mode):
    wrappers = ["RecordEpisodeStatistics", "FlattenObservation", "NormalizeReward"]
    assert_like_sync(SPEC, wrappers, mode, backend="compiled")


@gym.compilable
class Careless(gym.Env):
    """Its results are not of the types that the batch's arrays have."""

    observation_space = gym.spaces.Box(-9, 9, (2,), np.float32)
    action_space = gym.spaces.Discrete(2)

    def __init__(self):
        self.log = []

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.full(2, 0.1, np.float32), {}

    def step(self, action):
        reward = self.np_random.integers(8) / 8
        reward = np.float32(reward) if action else reward or 1
        return self.np_random.random(2), reward, self.np_random.random() < 0.2, False, {}


CARELESS = gym.EnvSpec("Careless-v0", Careless, max_episode_steps=7, disable_env_checker=True)
CLIP = functools.partial(gym.wrappers.ClipReward, min_reward=0.1, max_reward=0.7)
SCALE = functools.partial(gym.wrappers.TransformReward, func=lambda reward: reward * 0.3)


THIRD = functools.partial(
    gym.wrappers.TransformObservation, func=lambda x: x / 3, observation_space=None
)
STACK = functools.partial(gym.wrappers.FrameStackObservation, stack_size=2)
RESCALE = functools.partial(gym.wrappers.RescaleObservation, min_obs=-1.0, max_obs=1.0)
DELAY = functools.partial(gym.wrappers.DelayObservation, delay=2)
LIMIT = functools.partial(gym.wrappers.TimeLimit, max_episode_steps=3)
STACKS = [["NormalizeObservation", CLIP], [RESCALE, THIRD, SCALE, CLIP], [CLIP, SCALE, LIMIT]]
STACKS += [[STACK, "NormalizeObservation"], ["NormalizeReward"], [DELAY, THIRD]]


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize("wrappers", STACKS)
def test_wrappers_get_the_types_that_the_env_returns(wrappers, mode):
    options = {"vector_kwargs": {"autoreset_mode": mode}, "wrappers": wrappers}
    batches = [gym.make_vec(CARELESS, 4, each, **options) for each in ("compiled", "sync")]
    assert_same_run(*batches, steps=20)
    held = [envs.get_attr("log") for envs in batches]  # so that they step in Python
    assert_same_run(*batches, steps=9)
    assert held[0] == held[1]


def test_a_function_gets_a_tuple_and_a_narrow_integer_as_they_are():
    class Walker(Careless):
        observation_space = gym.spaces.MultiDiscrete([3, 3])

        def reset(self, *, seed=None, options=None):
            return (0, 1), {}

        def step(self, action):
            return (int(action), 2), np.uint8(200), False, False, {}

    space = gym.spaces.Discrete(99)
    wrappers = [
        functools.partial(THIRD, func=lambda place: TABLE[place].sum(), observation_space=space),
        functools.partial(SCALE, func=lambda reward: ~reward),
    ]
    envs = gym.make_vec(gym.EnvSpec("Walker-v0", Walker), 2, "compiled", wrappers=wrappers)
    assert envs.reset()[0].tolist() == [1, 1]
    assert np.array(envs.step([0, 1])[:2]).tolist() == [[2, 5], [55, 55]]


class Unsorted(Careless):
    """Nothing that it returns or is given is like a row of an array."""

    observation_space = gym.spaces.Dict(
        a=gym.spaces.MultiDiscrete([3, 3]), b=gym.spaces.Box(0, 9, ())
    )
    action_space = gym.spaces.MultiDiscrete([3, 3])

    def reset(self, *, seed=None, options=None):
        gym.Env.reset(self, seed=seed)
        return {"b": 0.1, "a": np.array([0, 1])}, {}

    def step(self, action):
        a, b = self.np_random.integers(3, size=2), np.array(self.np_random.random())
        observation = {"a": (int(a[0]), 2), "b": b} if a[1] else {"b": float(b), "a": a}
        return observation, np.array([TABLE[action].sum()]), a[0] == 2, False, {}


class Doubled(gym.RewardWrapper):
    def reward(self, reward):
        return reward * 2.0

    def convert_batch(self, values):
        return values * 2.0


def describe(observation):
    return (
        len(repr(observation))
        + TABLE[observation["a"]].sum()
        + 100 * (next(iter(observation)) == "a")
    )


TABLE = np.arange(9).reshape(3, 3)
DESCRIBE = functools.partial(THIRD, func=describe, observation_space=gym.spaces.Discrete(999))
FILTER = functools.partial(gym.wrappers.FilterObservation, filter_keys=["b", "a"])
CLOCK = functools.partial(gym.wrappers.TimeAwareObservation, flatten=False)
FIRST = functools.partial(SCALE, func=lambda reward: reward[0])
SPLIT = functools.partial(
    gym.wrappers.TransformAction,
    func=lambda n: divmod(int(n), 3),
    action_space=gym.spaces.Discrete(9),
)


@pytest.mark.parametrize(
    "wrappers",
    [
        [],
        [LIMIT],
        [STACK, FILTER, CLOCK],
        [DESCRIBE, FIRST],
        [FILTER, DELAY, CLOCK, DESCRIBE],
        [SPLIT, Doubled, FIRST],
    ],
)
def test_containers_and_the_order_of_keys_are_the_envs_own(wrappers):
    spec = gym.EnvSpec("Unsorted-v0", Unsorted, max_episode_steps=7, disable_env_checker=True)
    options = {"vector_kwargs": {"autoreset_mode": "SameStep"}, "wrappers": wrappers}
    batches = [gym.make_vec(spec, 3, each, **options) for each in ("compiled", "sync")]
    for _ in range(2):
        assert_same(*(envs.reset(seed=0) for envs in batches))
        for _ in range(12):
            step_in_full(batches, batches[1].action_space.sample())
        batches[0].get_attr("log")  # after which it goes through Python, and back
