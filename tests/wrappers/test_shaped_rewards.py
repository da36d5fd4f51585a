"""The wrappers, the checks and the commands on rewards with a shape."""

import copy
import dataclasses
import json
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes

import gymcore as gym
from gymcore import cli, testing
from gymcore import wrappers as w
from gymcore.error import InvalidValue
from gymcore.spaces import Box
from gymcore.utils.env_checker import check_env
from gymcore.vector import AsyncVectorEnv, SyncVectorEnv
from gymcore.wrappers import vector
from tests.support.compare import assert_same, assert_same_from_here, assert_same_run
from tests.support.contract import MODES
from tests.support.shaped import ORCHARD, Given, Orchard

WEIGHT = [[0.1, 0.2, 0.3], [-1, 0, 7]]
LINEAR = partial(w.LinearReward, weight=WEIGHT)
SUMMED = partial(w.TransformReward, func=np.sum)  # and the declared shape is then out of date
FIRST_ROW = partial(w.TransformReward, func=lambda r: r[0] / 3, reward_space=Box(-9, 9, (3,)))


class Untimed(gym.vector.VectorWrapper):
    def step(self, actions):
        *results, infos = self.env.step(actions)
        for each in (infos, infos.get("final_info", {})):
            each.get("episode", {}).pop("t", None)
        return *results, infos


def batch(backend="sync", mode="NextStep", wrappers=None):
    return gym.make_vec(ORCHARD, 3, backend, {"autoreset_mode": mode}, wrappers)


def rewards_of(env, actions):
    env.reset(seed=0)
    return [copy.deepcopy(env.step(action)[1]) for action in actions]


def test_linear_reward_is_the_weighted_sum():
    env = w.LinearReward(Given([np.float32([3, -1]), [1, 1]]), (2, 0.5))
    assert rewards_of(env, [0]) == [5.5]
    assert env.reward_space.shape == ()
    env.weight = [1, 10]
    assert env.step(0)[1] == 11


@given(array_shapes(max_dims=2, max_side=20), st.integers(0, 99))
def test_a_batchs_weighted_sums_are_the_single_envs_to_the_bit(shape, seed):
    rewards, weights = np.random.default_rng(seed).normal(size=(2, 3, *shape))
    env_fns = [partial(Given, [reward], shape) for reward in rewards]
    [sums] = rewards_of(vector.LinearReward(SyncVectorEnv(env_fns), weights), [[0, 0, 0]])
    singles = map(w.LinearReward, (build() for build in env_fns), weights)
    assert sums.tolist() == [rewards_of(env, [0])[0] for env in singles]


@pytest.mark.parametrize("weight", [1, [1], [1, 2, 3], [1, np.nan], ["1", "2"], None, [1, [2]]])
def test_a_bad_weight_is_refused(weight):
    one, envs = Given([]), SyncVectorEnv([partial(Given, [])] * 3)
    for wrapper, env in ((w.LinearReward, one), (vector.LinearReward, envs)):
        with pytest.raises(InvalidValue, match=r"weight: expected finite numbers of shape \(2,\)"):
            wrapper(env, weight)
        wrapped = wrapper(env, given := np.array([1.0, 2.0]))
        given[0] = 9
        with pytest.raises(InvalidValue, match="weight"):
            wrapped.weight = weight
        assert wrapped.weight.tolist() == [1, 2]


def test_linear_reward_needs_rewards_with_its_shape():
    with pytest.raises(InvalidValue, match=r"CartPole.*whose rewards are numbers"):
        w.LinearReward(gym.make("CartPole-v1"), [1])
    with pytest.raises(InvalidValue, match="whose rewards are numbers"):
        vector.LinearReward(batch(wrappers=[LINEAR]), WEIGHT)
    with pytest.raises(InvalidValue, match=r"shape \(2,\).*found shape \(\)"):
        rewards_of(w.LinearReward(Given([1.0]), [1, 1]), [0])
    with pytest.raises(InvalidValue, match=r"shape \(2, 3\).*found shape \(\)"):
        rewards_of(vector.LinearReward(batch(wrappers=[SUMMED]), WEIGHT), [[0, 0, 0]])


def test_linear_reward_survives_json_and_snapshots():
    spec = dataclasses.replace(ORCHARD, entry_point="tests.support.shaped:Orchard")
    spec.vector_entry_point = None
    single = w.LinearReward(gym.make(spec), np.array(WEIGHT))
    envs = vector.LinearReward(gym.make_vec(spec, 2), np.array(WEIGHT))
    for env, make in ((single, gym.make), (envs, gym.make_vec)):
        again = make(gym.EnvSpec.from_json(env.spec.to_json()))
        assert_same_run(again, env, 5)
        env.weight = np.ones((2, 3))
        gym.restore(again, gym.snapshot(env))
        assert_same_from_here(again, env, 5)


@MODES
def test_a_batchs_statistics_are_those_of_its_envs(mode):
    outside = vector.RecordEpisodeStatistics(batch(mode=mode))
    inside = batch(mode=mode, wrappers=[w.RecordEpisodeStatistics])
    for envs in (outside, inside):
        envs.reset(seed=0)
    expected = []
    for actions in np.random.default_rng(0).integers(3, size=(20, 3)):
        *_, terminated, truncated, infos = outside.step(actions)
        own = inside.step(actions)[4]
        if (ended := terminated | truncated).any():
            returns = own.get("final_info", own)["episode"]["r"]
            assert_same(infos["episode"]["r"], returns)
            expected += list(returns[ended])
            for envs in (outside, inside) if mode == "Disabled" else ():
                envs.reset(options={"reset_mask": ended})
    assert np.shape(expected)[1:] == (2, 3)
    assert_same(list(outside.return_queue), expected)


@pytest.mark.parametrize("is_vector", [False, True])
def test_each_entry_is_normalised_as_if_it_were_alone(is_vector):
    def normalised(*inner, **arguments):
        if is_vector:
            return vector.NormalizeReward(batch(wrappers=list(inner)), **arguments)
        env = gym.make(ORCHARD)
        return w.Autoreset(w.NormalizeReward(inner[0](env) if inner else env, **arguments))

    actions = [[1, 2, 1] if is_vector else 2] * 12
    whole = np.array(rewards_of(env := normalised(), actions))
    alone = rewards_of(normalised(partial(w.TransformReward, func=lambda r: r[1, 2])), actions)
    np.testing.assert_allclose(whole[..., 1, 2], alone, 1e-12)
    statistics = env.get_wrapper_attr("return_rms")
    frozen = normalised(return_rms=statistics, update_running_mean=False)
    [raw] = rewards_of(batch() if is_vector else Orchard(), actions[:1])
    assert_same(rewards_of(frozen, actions[:1])[0], raw / np.sqrt(statistics.var + 1e-8))


STACKS = {
    "statistics": [w.RecordEpisodeStatistics, w.NormalizeReward],
    "clipped": [partial(w.ClipReward, min_reward=[-0.3, 0.1, 0.2], max_reward=0.7)],
    "narrow": [partial(w.ClipReward, min_reward=0.1), partial(w.TransformReward, func=np.exp2)],
    "linear": [w.RecordEpisodeStatistics, LINEAR, w.NormalizeReward],
    "summed": [SUMMED, w.NormalizeReward, w.RecordEpisodeStatistics],
    "reshaped": [FIRST_ROW, w.NormalizeReward, partial(w.LinearReward, weight=[1, 2, 3])],
}


@MODES
@pytest.mark.parametrize("stack", STACKS)
def test_batch_forms_equal_sync(stack, mode):
    fast, sync, other = (
        Untimed(batch(backend, mode, STACKS[stack]))
        for backend in ("vector_entry_point", "sync", "vector_entry_point")
    )
    assert fast.single_reward_space == sync.single_reward_space
    assert_same_run(fast, sync, 16)
    gym.restore(other, gym.snapshot(fast))
    assert_same_from_here(other, sync, 9)
    for name in ("return_queue", "discounted_reward") if stack == "statistics" else ():
        assert_same(*([list(each) for each in envs.get_attr(name)] for envs in (other, sync)))


def test_each_env_of_a_native_batch_takes_its_own_weight_and_statistics():
    pair = [
        batch(each, wrappers=[w.NormalizeReward, LINEAR]) for each in ("vector_entry_point", "sync")
    ]
    for envs in pair:
        envs.set_attr("weight", [np.full((2, 3), index) for index in range(3)])
        with pytest.raises(InvalidValue, match="weight"):
            envs.set_attr("weight", np.full((2, 3), np.inf))
        envs.set_attr("return_rms", [w.utils.RunningMeanStd(9, (2, 3)) for _ in range(3)])
    assert_same_run(*pair, 9)


def test_a_batch_form_refuses_a_shape_that_is_not_declared():
    envs = batch("vector_entry_point", wrappers=[partial(w.TransformReward, func=np.ravel)])
    with pytest.raises(InvalidValue, match=r"shape \(2, 3\) for each env.*\(6,\).*Orchard"):
        rewards_of(envs, [[0, 0, 0]])


class Halved(gym.RewardWrapper):
    def reward(self, reward):
        return reward / 2


def test_linear_reward_compiles_inside_a_users_wrapper():
    assert_same_run(*(batch(each, wrappers=[LINEAR, Halved]) for each in ("compiled", "sync")), 9)


def test_vector_wrappers_that_change_the_shape_say_so():
    looped = vector.VectorizeTransformReward(batch(), w.TransformReward, **FIRST_ROW.keywords)
    whole = vector.TransformReward(batch(), lambda r: r[:, 0] / 3, Box(-9, 9, (3,)))
    assert looped.single_reward_space == whole.single_reward_space == Box(-9, 9, (3,))
    assert_same_run(looped, whole, 9)


def test_wrappers_follow_each_env_of_partial_batches():
    weights = np.arange(18).reshape(3, 2, 3)
    with AsyncVectorEnv([Orchard] * 3, num_workers=2, batch_size=2) as inner:
        normalised = vector.NormalizeReward(vector.RecordEpisodeStatistics(inner))
        envs = vector.LinearReward(normalised, weights)
        envs.async_reset(seed=0)
        seen = {}
        while len(seen) < 3:
            _, rewards, terminated, _, infos = envs.recv()
            for row in terminated.nonzero()[0]:
                last = rewards[row], infos["episode"]["r"][row], normalised.return_rms.var
                seen.setdefault(infos["env_id"][row], last)
            envs.send(np.full(2, 2), infos["env_id"])
    for index, (last, total, variance) in seen.items():
        (env := Orchard()).reset(seed=int(index))
        rewards = [env.step(2)[1].astype(float) for _ in range(3)]
        assert_same(total, sum(rewards))
        assert last == pytest.approx((rewards[-1] / np.sqrt(variance) * weights[index]).sum())


def test_single_wrappers_keep_the_shape():
    first, second = np.float32([1, 2]), np.float32([3, 5])
    assert_same(rewards_of(w.Autoreset(Given([first])), [0, 0]), [first, np.float32([0, 0])])
    assert rewards_of(w.Autoreset(Given([1.0])), [0, 0]) == [1.0, 0.0]
    assert_same(rewards_of(w.RepeatAction(Given([first, second]), 2), [0]), [np.array([4.0, 7])])
    converted = w.ArrayConversion(Given([first]), env_xp=np, target_xp=np)
    assert_same(rewards_of(converted, [0]), [first])


@pytest.mark.parametrize(
    ("reward", "shape", "message"),
    [
        ([1, 2, 3], (2,), r"Given.*expected numbers of shape \(2,\).*found shape \(3,\)"),
        (1.0, (2,), r"shape \(2,\).*found 1.0"),
        ([1, np.nan], (2,), "expected finite numbers"),
        (np.ones(2), None, "give the env a reward_space"),
    ],
)
def test_the_passive_checker_holds_a_reward_to_its_space(reward, shape, message):
    with pytest.warns(UserWarning, match=message):
        rewards_of(w.PassiveEnvChecker(Given([reward], shape)), [0])


class Copying(Orchard):
    def step(self, action):
        observation, reward, *rest = super().step(action)
        return observation, reward.copy(), *rest


class Boasting(Copying):
    reward_space = Box(5, 9, (2, 3))


class Misshapen(Copying):
    reward_space = Box(-9, 9, (3, 2))


@pytest.fixture
def registered():
    for cls in (Copying, Boasting, Misshapen):
        gym.register(f"{cls.__name__}-v0", f"{__name__}:{cls.__name__}", max_episode_steps=7)
    yield
    for cls in (Copying, Boasting, Misshapen):
        del gym.registry[f"{cls.__name__}-v0"]


def test_the_checks_take_rewards_with_a_shape(registered):
    check_env(gym.make("Copying-v0").unwrapped, skip_render_check=True)
    outcomes = {each.check: each for each in testing.run_checks("Copying-v0", steps=20)}
    assert [each for each in outcomes.values() if each.status == "failed" or each.warnings] == []
    assert outcomes["batch"].status == "passed"
    for name, reason in (("Boasting", "not in the reward_space"), ("Misshapen", "of the shape")):
        found = testing.run_checks(f"{name}-v0", steps=20)
        assert reason in next(each for each in found if each.check == "spaces").reason


def test_the_commands_report_each_entry(registered, capsys):
    run = ["run", "Copying-v0", "--seed", "0", "--steps", "30", "--num-envs", "2"]
    assert cli.main([*run, "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    envs = vector.RecordEpisodeStatistics(gym.make_vec("Copying-v0", 2))
    envs.action_space.seed(0)
    rewards_of(envs, [envs.action_space.np_random.integers(3, size=2) for _ in range(30)])
    np.testing.assert_allclose(report["mean_return"], np.mean(envs.return_queue, axis=0))
    cli.main(run)
    assert f"[[{report['mean_return'][0][0]:.2f}, " in capsys.readouterr().out
    cli.main(["info", "Copying-v0", "--json"])
    assert json.loads(capsys.readouterr().out)["reward_space"] == str(Orchard.reward_space)
