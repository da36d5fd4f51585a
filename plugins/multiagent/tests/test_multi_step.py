"""Agents under the wrappers that take several steps at a time."""

import numpy as np
import pytest

import gymcore as gym
from gymcore.error import InvalidValue
from gymcore.wrappers import FlattenObservation, MaxAndSkipObservation, RepeatAction
from gymcore_multiagent import FlattenAgents
from gymcore_multiagent.testing import check_agents
from plugins.multiagent.tests.games import FUSES, NIM, RELAY, Nim

FOUR_STEPS = {
    "repeat": lambda env: RepeatAction(env, 4),
    "nested": lambda env: RepeatAction(RepeatAction(env, 2), 2),
    "skip": lambda env: MaxAndSkipObservation(FlattenObservation(env), 4),
}


@pytest.mark.parametrize("name", FOUR_STEPS)
def test_an_agent_that_ends_in_between_is_reported_once_with_its_final_info(name):
    env = FOUR_STEPS[name](gym.make(FUSES))
    env.reset(seed=0)
    _, rewards, *flags, info = env.step(env.action_space.sample())
    assert (rewards.tolist(), flags) == ([1, 2, 4], [False, False])
    assert info["agent_truncated"].tolist() == [True, False, False]
    assert info["agent_terminated"].tolist() == [False, True, False]
    assert [info["agent_info"][f"fuse_{number}"]["time"] for number in range(3)] == [1, 2, 4]
    info = env.step(env.action_space.sample())[4]
    assert (info["agent_terminated"] | info["agent_truncated"]).tolist() == [False, False, True]
    assert info["agent_info"] == {"fuse_2": {"time": 7}}


@pytest.mark.parametrize("spec", [FUSES, RELAY], ids=lambda spec: spec.id)
@pytest.mark.parametrize("repeats", [2, 3, 8])
def test_the_conventions_hold(spec, repeats):
    check_agents(RepeatAction(gym.make(spec), repeats), 10)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_the_rows_of_a_batch_report_it(mode):
    wrappers = [lambda env: RepeatAction(env, 8)]
    envs = FlattenAgents(gym.make_vec(FUSES, 2, "sync", {"autoreset_mode": mode}, wrappers))
    envs.reset(seed=0)
    _, rewards, terminated, truncated, infos = envs.step(np.zeros(6, int))
    assert truncated.tolist() == (~terminated).tolist() == [True, False, False] * 2
    times = infos.get("final_info", infos)["agent_info"]["time"]
    assert times.tolist() == rewards.tolist() == [1, 2, 7] * 2


@pytest.mark.parametrize("name", FOUR_STEPS)
@pytest.mark.parametrize("is_declared", [True, False])
def test_a_turn_is_not_repeated(name, is_declared, monkeypatch):
    monkeypatch.setattr(Nim, "turn_based", is_declared)
    env = FOUR_STEPS[name](gym.make(NIM))
    env.reset(seed=0)
    with pytest.raises(InvalidValue, match="turn-based"):
        env.step({"player_0": 0, "player_1": 0})
