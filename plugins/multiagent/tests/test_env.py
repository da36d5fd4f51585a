"""The base class, and the checks of its conventions."""

import numpy as np
import pytest

import gymcore as gym
from gymcore.error import InvalidAction, InvalidType, InvalidValue, ResetNeeded
from gymcore.spaces import Discrete
from gymcore_multiagent import MultiAgentEnv
from gymcore_multiagent.testing import check_agents
from plugins.multiagent.tests.games import NIM, RELAY, Nim, Relay
from tests.support.compare import assert_same

ACTIONS = {"runner_0": 1, "runner_1": 2, "runner_2": 3}


def test_agents_die_join_and_run_out_of_time():
    env, found = gym.make(RELAY), []
    assert env.reset()[1]["alive"].tolist() == [True, True, False]
    for _ in range(4):
        _, rewards, terminated, truncated, info = env.step(ACTIONS)
        flags = (info[key] for key in ("alive", "agent_terminated", "agent_truncated"))
        found.append(
            (rewards.tolist(), terminated, truncated, *(f.nonzero()[0].tolist() for f in flags))
        )
    assert found == [
        ([1, 2, 0], False, False, [1], [0], []),
        ([0, 2, 0], False, False, [1, 2], [], []),
        ([0, 2, 3], False, False, [1, 2], [], []),
        ([0, 2, 3], False, True, [], [], [1, 2]),
    ]
    with pytest.raises(ResetNeeded, match="No agent is alive"):
        env.step(ACTIONS)


def test_turns_alternate_and_the_last_move_terminates():
    env = gym.make(NIM)
    observations, info = env.reset(seed=0)
    for move in range(observations["player_0"]):
        assert info["acting"].tolist() == [move % 2 == 0, move % 2 == 1]
        _, rewards, terminated, truncated, info = env.step({"player_0": 0, "player_1": 0})
    assert (terminated, truncated, rewards[move % 2], rewards.sum()) == (True, False, 1, 0)


@pytest.mark.exhaustive
def test_a_turn_based_game_with_masks_compiles():
    compiled, sync = (gym.make_vec(NIM, 4, mode) for mode in ("compiled", "sync"))
    assert_same(compiled.reset(seed=0), sync.reset(seed=0))
    sync.action_space.seed(0)
    for _ in range(20):
        actions = sync.action_space.sample()
        assert_same(compiled.step(actions), sync.step(actions))
    with pytest.raises(InvalidAction, match="found no 'player_1'"):
        compiled.step({"player_0": actions["player_0"]})
    assert_same(compiled.step(actions), sync.step(actions))


@pytest.mark.parametrize("mode", [None, "sync", "async"])
def test_a_bad_action_names_the_agent_and_moves_nothing(mode):
    with gym.make_vec(RELAY, 2, mode) if mode else gym.make(RELAY) as env:
        env.reset(seed=0)
        good = env.action_space.sample()
        for actions, cause in [
            ({agent: good[agent] for agent in ("runner_0", "runner_2")}, "no 'runner_1'"),
            (good | {"runer_1": good["runner_1"]}, "the unknown 'runer_1'"),
            (good | {"runner_2": good["runner_2"] + 5}, r"\['runner_2'\]"),
        ]:
            with pytest.raises(InvalidAction, match=cause):
                env.step(actions)
        assert np.all(env.step(good)[0]["runner_0"][..., 0] == 1)


def test_an_authors_slips_are_named():
    class Miser(Relay):
        def play(self, actions):
            return 1.0

    (env := Miser()).reset()
    with pytest.raises(InvalidValue, match=r"Miser.play\(\): expected a reward for each"):
        env.step(ACTIONS)
    with pytest.raises(InvalidValue, match="found 'runner_7'"):
        env.terminate("runner_7")
    with pytest.raises(InvalidValue, match=r"action_spaces: .* none for \['b'\]"):
        MultiAgentEnv({"a": Discrete(2), "b": Discrete(2)}, {"a": Discrete(2)})
    with pytest.raises(InvalidType, match="observation_spaces: expected a dict"):
        MultiAgentEnv(Discrete(2), Discrete(2))


def broken(base, change):
    class Broken(base):
        def play(self, actions):
            rewards = super().play(actions)
            change(self, rewards)
            return rewards

    return Broken()


@pytest.mark.parametrize(
    ("base", "change", "fault"),
    [
        (Relay, lambda env, _: env.time == 2 and env.alive.fill(True), "'runner_0' is back"),
        (Relay, lambda env, _: env.alive.fill(False), "'runner_1' is gone"),
        (Relay, lambda _, rewards: rewards.fill(1), "'runner_2' has a reward"),
        (Relay, lambda env, _: setattr(env, "turn", "runner_0"), "nobody is acting"),
        (Nim, lambda env, _: setattr(env, "sticks", 0), "'player_0' is acting, but has no legal"),
    ],
)
def test_the_checks_find_each_fault(base, change, fault):
    check_agents(base())
    with pytest.raises(AssertionError, match=fault):
        check_agents(broken(base, change))


def test_the_checks_refuse_an_env_of_one_agent():
    with pytest.raises(AssertionError, match="has no possible_agents"):
        check_agents(gym.Env())
