"""The six-value step, its inverse, and the costs of episodes."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gymcore as gym
from gymcore.error import InvalidType, InvalidValue
from gymcore.vector import AsyncVectorEnv, SyncVectorEnv
from gymcore.wrappers import MaxAndSkipObservation, RepeatAction, TimeLimit
from gymcore_safety import (
    FiveValueStep,
    RecordEpisodeCost,
    SixValueStep,
    VectorFiveValueStep,
    VectorRecordEpisodeCost,
    VectorSixValueStep,
)
from tests.support.compare import assert_same, assert_same_from_here, assert_same_run
from tests.support.contract import MODES, mask
from tests.vector.test_sharded import REPLACED, Here, of_envs

HOPPER = "Safety/HopperVelocity-v1"
SIX, FIVE, TOTAL = "Safety/SixValueStep", "Safety/FiveValueStep", "Safety/RecordEpisodeCost"


class Toll(gym.Env):
    """Each step costs its action, or the next of `infos` says what. Action 3 ends the episode."""

    observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(4)

    def __init__(self, *infos):
        self.infos = list(infos)

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        info = self.infos.pop(0) if self.infos else {"cost": int(action)}
        return 0, 1.0, bool(action == 3), False, info


def started(env):
    env.reset(seed=0)
    return env


def test_a_single_env_there_and_back():
    six = started(SixValueStep(RecordEpisodeCost(gym.wrappers.Autoreset(Toll()))))
    assert six.step(2) == (0, 1.0, 2.0, False, False, {"cost": 2})
    assert six.step(3) == (0, 1.0, 3.0, True, False, {"cost": 3, "episode_cost": 5.0})
    assert six.step(1) == (0, 0.0, 0.0, False, False, {})  # which only resets
    six.step(2)
    five = started(FiveValueStep(six))
    assert five.step(3) == (0, 1.0, True, False, {"cost": 3.0, "episode_cost": 3.0})


def test_an_env_written_for_six_values_joins_a_batch():
    class Theirs(Toll):
        def step(self, action):
            return 0, 1.0, np.float32(action) / 2, False, False, {}

    envs = started(gym.make_vec(gym.EnvSpec("Theirs-v0", lambda: FiveValueStep(Theirs())), 2))
    assert envs.step([1, 2])[4]["cost"].tolist() == [0.5, 1]


@MODES
@given(st.lists(st.tuples(st.booleans(), st.lists(st.integers(0, 3), min_size=3, max_size=3))))
def test_a_batchs_costs_and_totals_through_any_steps_and_resets(mode, calls):
    inner = VectorRecordEpisodeCost(SyncVectorEnv([Toll] * 3, autoreset_mode=mode))
    envs = started(VectorSixValueStep(inner))
    totals, waiting = np.zeros(3), np.zeros(3, bool)
    for is_reset, actions in calls:
        chosen = (np.array(actions) > 1) & is_reset | waiting & (mode == "Disabled")
        if chosen.any():
            envs.reset(options={"reset_mask": chosen})
            totals[chosen], waiting[chosen] = 0, False
        _, _, costs, ended, _, infos = envs.step(actions)
        assert_same(costs, np.where(waiting, 0.0, actions))
        totals += costs
        assert_same(infos.get("_episode_cost", np.zeros(3, bool)), ended)
        assert_same(infos.get("episode_cost", np.zeros(3)), totals * ended)
        totals[ended], waiting = 0, ended & (mode != "SameStep")


@MODES
def test_a_batch_there_and_back(mode):
    class Bare(VectorSixValueStep):
        def step(self, actions):
            *results, infos = super().step(actions)
            for each in (infos, infos.get("final_info", {})):
                each.pop("cost", None), each.pop("_cost", None)
            return *results, infos

    envs = started(VectorFiveValueStep(Bare(SyncVectorEnv([Toll] * 2, autoreset_mode=mode))))
    infos = envs.step([2, 3])[4]
    if mode == "SameStep":
        assert_same(infos["final_info"], {"cost": np.array([0, 3.0]), "_cost": np.bool([0, 1])})
        assert_same((infos["cost"], infos["_cost"]), (np.array([2.0, 0]), np.bool([1, 0])))
    else:
        assert_same(infos, {"cost": np.array([2.0, 3]), "_cost": np.bool([1, 1])})


def hoppers(backend, mode, wrappers=None):
    options = {"autoreset_mode": mode}
    return gym.make_vec(HOPPER, 3, backend, options, wrappers, speed_limit=0, max_episode_steps=7)


@MODES
def test_episode_costs_keep_the_threaded_batch(mode):
    fast, other = (hoppers("vector_entry_point", mode, [TOTAL]) for _ in range(2))
    assert not isinstance(fast, SyncVectorEnv)
    assert_same_run(fast, sync := hoppers("sync", mode, [TOTAL]), 19)
    gym.restore(other, gym.snapshot(fast))
    assert other.get_attr("running_cost") == sync.get_attr("running_cost") != (0, 0, 0)
    assert_same(*(envs.reset(options=mask(1, 0, 0)) for envs in (other, sync)))
    assert_same_from_here(other, sync, 9)


@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
def test_the_names_serve_both_kinds_through_specs_and_snapshots(make):
    env = make(HOPPER, speed_limit=0, max_episode_steps=5)
    for name in (TOTAL, SIX, FIVE):
        env = gym.wrap(env, name)
    again = make(gym.EnvSpec.from_json(env.spec.to_json()))
    assert str(again) == str(env)
    assert_same_run(again, env, 3)
    gym.restore(fresh := make(env.spec), gym.snapshot(env))
    assert_same_from_here(fresh, env, 9)


def test_first_ready_stepping_follows_each_env():
    with AsyncVectorEnv([Toll] * 3, num_workers=2, batch_size=2) as inner:
        envs = VectorSixValueStep(VectorRecordEpisodeCost(inner))
        envs.async_reset(seed=0)
        turns, totals = np.zeros(3, int), {}
        while len(totals) < 3 or turns.min() < 5:
            _, _, costs, ended, _, infos = envs.recv()
            ids, phases = infos["env_id"], turns[infos["env_id"]] % 3
            assert costs.tolist() == np.choose(phases, [0, ids, 3]).tolist()
            totals |= {ids[row]: infos["episode_cost"][row] for row in ended.nonzero()[0]}
            assert all(total == index + 3 for index, total in totals.items())
            envs.send(np.choose(phases, [ids, 3, 0]), ids)
            turns[ids] += 1


@REPLACED
def test_an_env_that_is_lost_with_its_worker_costs_nothing():
    envs = started(VectorSixValueStep(of_envs([Toll] * 2, hosts := Here(), on_failure="restart")))
    of_envs.waiting.append(Toll)
    del hosts.shards[1]
    assert envs.step(np.array([2, 2]))[2].tolist() == [2, 0]


@pytest.mark.parametrize(
    ("info", "error", "message"),
    [
        ({}, InvalidValue, "{} gave no cost"),
        *(({"cost": c}, InvalidType, "cost of {}: expected a n") for c in ("1", None, np.ones(2))),
    ],
)
def test_a_missing_or_a_bad_cost_names_the_env(info, error, message):
    for wrapper in (SixValueStep, RecordEpisodeCost):
        with pytest.raises(error, match=message.format("<Toll instance>")):
            started(wrapper(Toll(info))).step(0)
    for wrapper in (VectorSixValueStep, VectorRecordEpisodeCost):
        with pytest.raises(error, match=message.format("env 1")):
            started(wrapper(SyncVectorEnv([Toll, partial(Toll, info)]))).step([0, 0])


def test_a_wrong_order_of_wrappers_says_so():
    for env, action in ((Toll(), 0), (SyncVectorEnv([Toll]), [0])):
        with pytest.raises(InvalidValue, match="expected 6 values, found 5"):
            started(gym.wrap(env, FIVE)).step(action)
        with pytest.raises(InvalidValue, match=r"found 6\. SixValueStep goes outside"):
            started(gym.wrap(gym.wrap(env, SIX), TOTAL)).step(action)
    with pytest.raises(ValueError, match="around the whole batch"):
        started(SyncVectorEnv([lambda: SixValueStep(Toll())])).step([0])
    with pytest.raises(InvalidType, match="DictInfoToList"):
        started(gym.wrap(gym.wrap(SyncVectorEnv([Toll]), "DictInfoToList"), SIX)).step([0])


class Screen(Toll):
    observation_space = gym.spaces.Box(0, 1, (1,))

    def reset(self, *, seed=None, options=None):
        return np.zeros(1, np.float32), {}

    def step(self, action):
        return np.zeros(1, np.float32), *super().step(action)[1:]


def repeated(wrapper=RepeatAction):
    return TimeLimit(wrapper(Screen(), 4), 2)


@pytest.mark.parametrize("wrapper", [RepeatAction, MaxAndSkipObservation])
def test_an_own_envs_costs_survive_wrappers_that_take_several_steps(wrapper):
    assert started(SixValueStep(repeated(wrapper))).step(2)[2] == 8
    env = started(RecordEpisodeCost(RepeatAction(wrapper(Screen(), 4), 2)))
    env.step(1)
    assert env.step(3)[4]["episode_cost"] == 8 + 3


@pytest.mark.parametrize("backend", [SyncVectorEnv, AsyncVectorEnv])
def test_and_so_do_those_of_a_batch(backend):
    with started(VectorSixValueStep(backend([repeated] * 2))) as envs:
        assert envs.step([1, 2])[2].tolist() == [4, 8]
    with started(VectorRecordEpisodeCost(backend([repeated] * 2))) as envs:
        envs.step([1, 2])
        assert envs.step([1, 3])[4]["episode_cost"].tolist() == [8, 11]


def test_a_batch_in_which_only_some_envs_repeat():
    envs = started(VectorSixValueStep(SyncVectorEnv([repeated, Screen])))
    assert envs.step([2, 2])[2].tolist() == [8, 2]
    with AsyncVectorEnv([repeated, Screen]) as envs, pytest.raises(InvalidValue, match="only some"):
        VectorSixValueStep(envs)


def test_the_tasks_and_five_value_step_add_up_their_own_costs():
    assert started(RepeatAction(FiveValueStep(SixValueStep(Toll())), 3)).step(2)[4] == {"cost": 6}
    single, skipping = (started(gym.make(HOPPER, speed_limit=0)) for _ in range(2))
    action = np.float32([0, 0, 1])
    total = sum(single.step(action)[4]["cost"] for _ in range(9))
    assert RepeatAction(skipping, 9).step(action)[4]["cost"] == total > 1


@REPLACED
@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize(("before", "reported"), [([], []), ([2, 1], [12]), ([1, 3], [7])])
def test_only_episodes_that_were_played_are_reported_after_a_restart(mode, before, reported):
    build = lambda: RepeatAction(Screen(), 4)  # noqa: E731
    inner = of_envs([build] * 2, hosts := Here(), on_failure="restart", autoreset_mode=mode)
    envs, totals = started(VectorRecordEpisodeCost(inner)), []

    def play(*actions):
        for action in actions:
            infos = envs.step(np.array([0, action]))[4]
            totals.extend(
                infos["episode_cost"][infos["_episode_cost"]] if "episode_cost" in infos else ()
            )

    play(*before)
    of_envs.waiting.append(build)
    del hosts.shards[1]
    play(2, *[2] * (mode == "NextStep"))
    assert totals == reported
    play(2, 3)
    assert totals == [*reported, 11]
