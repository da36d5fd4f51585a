"""A batch of envs as a batch of agents."""

import numpy as np
import pytest

import gymcore as gym
from gymcore.error import InvalidAction, InvalidType, InvalidValue
from gymcore_multiagent import FlattenAgents
from plugins.multiagent.tests.games import NIM, RACE, RELAY, Nim
from tests.support.compare import assert_same

ACTIONS = np.array([1, 2, 3, 4, 0, 1])


def relays(mode="NextStep", **kwargs):
    return FlattenAgents(gym.make_vec(RELAY, 2, "sync", {"autoreset_mode": mode}, **kwargs))


@pytest.mark.parametrize("mode", ["NextStep", "SameStep", "Disabled"])
def test_each_row_is_an_agent_and_an_envs_rows_end_together(mode):
    envs = gym.wrappers.vector.RecordEpisodeStatistics(relays(mode))
    observations, infos = envs.reset(seed=0)
    assert observations in envs.observation_space
    assert observations[:, 1].tolist() == [1, 2, 3] * 2
    assert infos["agent_info"]["number"].tolist() == [0, 1, 2] * 2
    for _ in range(3):
        _, rewards, terminated, truncated, infos = envs.step(ACTIONS)
        assert not (terminated | truncated).any()
    assert rewards.tolist() == [0, 2, 3, 0, 0, 1]
    assert infos["alive"].tolist() == [False, True, True] * 2
    observations, _, terminated, truncated, infos = envs.step(ACTIONS)
    assert terminated.tolist() == (~truncated).tolist() == [True, False, False] * 2
    assert infos["episode"]["r"].tolist() == [1, 8, 6, 4, 0, 2]
    last = np.stack(infos["final_obs"]) if mode == "SameStep" else observations
    assert last.tolist() == [[4, 1], [4, 2], [4, 3]] * 2


def test_a_time_limit_truncates_the_living():
    envs = relays(max_episode_steps=1)
    envs.reset()
    assert envs.step(ACTIONS)[3].tolist() == [False, True, False] * 2


@pytest.mark.filterwarnings("ignore:.*being replaced")
@pytest.mark.parametrize("mode", ["NextStep", "SameStep", "Disabled"])
@pytest.mark.parametrize("num_envs", [1, 2])
def test_a_lost_workers_rows_are_truncated(mode, num_envs):
    options = {"on_failure": "restart", "autoreset_mode": mode, "num_workers": num_envs}
    with FlattenAgents(gym.make_vec(RELAY, num_envs, "async", options)) as envs:
        actions, is_lost = ACTIONS[: envs.num_envs], np.arange(envs.num_envs) < 3
        envs.reset(seed=0)
        for _ in range(3):  # the other env ends by itself in the next step
            envs.step(actions)
        envs.env.processes[0].kill()
        envs.env.processes[0].join()
        _, rewards, terminated, truncated, infos = envs.step(actions)
        assert terminated.tolist() == [False, False, False, True, False, False][: envs.num_envs]
        assert_same(truncated, ~terminated)
        assert_same(infos["worker_failed"], is_lost)
        assert not rewards[is_lost].any()
        assert not infos.get("final_info", infos)["alive"].any()
        if mode == "Disabled":
            envs.reset(options={"reset_mask": terminated | truncated})
        assert not np.any(envs.step(actions)[2:4])


def test_a_turn_based_game_is_refused():
    with pytest.raises(InvalidValue, match="turn-based"):
        FlattenAgents(gym.make_vec(NIM, 2))

    class Undeclared(Nim):
        turn_based = False

    with pytest.raises(InvalidValue, match="turn-based"):
        FlattenAgents(gym.vector.SyncVectorEnv([Undeclared])).reset()


def test_rows_follow_possible_agents():
    envs, plain = FlattenAgents(gym.make_vec(RACE, 3)), gym.make_vec(RACE, 3)
    observations, infos = envs.reset(seed=[5, None, 6, None, 7, None])
    assert observations[::2].tolist() == plain.reset(seed=5)[0]["player_1"].tolist()
    assert infos["acting"].tolist() == [True] * 6
    assert (observations - envs.step(np.array([0, 2] * 3))[0]).tolist() == [1, 3] * 3


@pytest.mark.parametrize("backend", ["sync", "async"])
@pytest.mark.parametrize("agents", [("b", "a"), (1, 0), ((0, 1), (0, 0))])
def test_each_row_has_its_own_agents_mask_and_info(backend, agents):
    with FlattenAgents(gym.make_vec(RACE, 2, backend, agents=agents)) as envs:
        observations, infos = envs.reset(seed=0)
        assert_same(infos["agent_info"]["pile"], observations)
        masks = np.array(envs.call("action_masks")).tolist()
    assert masks == infos["action_mask"].tolist() == [[1, 1, 1], [0, 0, 1]] * 2


def test_action_masks_says_when_the_agents_have_none():
    envs = relays()
    envs.reset()
    with pytest.raises(InvalidValue, match=r"a mask for each of \['runner_0'"):
        envs.call("action_masks")


def test_masks_attributes_and_snapshots_go_by_whole_envs():
    envs = relays()
    envs.reset()
    envs.step(ACTIONS)
    envs.reset(options={"reset_mask": np.arange(6) >= 3})
    assert envs.get_attr("time") == (1, 1, 1, 0, 0, 0)
    envs.set_attr("time", [2, 2, 2, 1, 1, 1])
    saved = gym.snapshot(envs)
    with pytest.raises(InvalidValue, match="some of env 1"):
        envs.reset(options={"reset_mask": np.arange(6) >= 4})
    with pytest.raises(InvalidValue, match="several in env 0"):
        envs.set_attr("time", [2, 3, 2, 1, 1, 1])
    with pytest.raises(InvalidAction, match=r"expected shape \(6,\)"):
        envs.step(ACTIONS[:2])
    other = gym.make_vec(envs.spec)
    gym.restore(other, saved)
    assert_same(other.step(ACTIONS), envs.step(ACTIONS))


def test_unlike_agents_are_named():
    with pytest.raises(
        InvalidValue, match=r"observation space .*'adversary_0' has .*'agent_0' has"
    ):
        FlattenAgents(gym.make_vec("MPE/simple_tag-v4", 1, "sync"))
    with pytest.raises(InvalidType, match="possible_agents"):
        FlattenAgents(gym.make_vec("CartPole-v1", 1, "sync"))


@pytest.mark.heavy
@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_stable_baselines_takes_it(mode):
    from gymcore_gymnasium import to_sb3

    envs = to_sb3(relays(mode))
    envs.seed(0)
    envs.reset()
    for _ in range(4):
        observations, rewards, dones, infos = envs.step(ACTIONS)
    assert dones.all()
    assert (observations[:, 0].max(), rewards.tolist()) == (0, [0, 2, 3, 0, 0, 1])
    assert [info["TimeLimit.truncated"] for info in infos] == [False, True, True] * 2
    assert infos[4]["terminal_observation"].tolist() == [4, 2]
    assert envs.get_attr("time", 5) == [0]


@pytest.mark.heavy
@pytest.mark.parametrize("agents", [("b", "a"), (1, 0)])
def test_maskable_ppo_keeps_to_each_agents_mask(agents):
    import torch
    from sb3_contrib import MaskablePPO

    from gymcore_gymnasium import to_sb3

    torch.set_num_threads(1)
    envs = to_sb3(FlattenAgents(gym.make_vec(RACE, 4, agents=agents)))
    model = MaskablePPO("MlpPolicy", envs, n_steps=16, seed=0)
    chosen = []
    model.learn(128, lambda local, _: chosen.append(local["actions"].copy()) or True)
    first, second = np.array(chosen)[:, ::2], np.array(chosen)[:, 1::2]
    assert (set(first.flat), set(second.flat)) == ({0, 1, 2}, {2})
