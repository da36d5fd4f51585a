"""Nothing that belongs to a step, or to an episode's end, is lost across the bridge."""

import functools
import os

import gymnasium
import numpy as np
import pytest

import gymcore as gym
from gymcore_gymnasium import from_gymnasium, to_gymnasium, to_sb3

MODES = ["NextStep", "SameStep", "Disabled"]
WORKERS = {"context": "spawn", "num_workers": 1}


class Reusing(gym.Env):
    """Writes every observation and info into the same objects, and edits its action."""

    observation_space = gym.spaces.Box(0, 9, (1,))
    action_space = gym.spaces.MultiDiscrete([3])

    def __init__(self):
        self.time, self.visited = np.zeros(1, np.float32), []

    def reset(self, *, seed=None, options=None):
        self.time[:] = 0
        self.visited.clear()
        return self.time, {"goal": 7}

    def step(self, action):
        action[:] = 0
        self.time += 1
        self.visited.append(int(self.time[0]))
        return self.time, 1.0, self.time[0] == 2, False, {"visited": self.visited, "hits": 1}

    def accumulate_info(self, earlier, later):
        return {**later, "hits": earlier["hits"] + later["hits"]}


class Reporting(gym.vector.VectorWrapper):
    def step(self, actions):
        *results, infos = self.env.step(actions)
        ended = results[2] | results[3]
        return *results, {
            **infos,
            "score": ended * 5,
            "_score": ended,
            "clock": np.ones_like(ended),
        }


class TheirReporting(gymnasium.vector.VectorWrapper):
    step = Reporting.step


class Doubling(gym.Wrapper):
    def accumulate_info(self, earlier, later):
        return {**later, "hits": 2 * super().accumulate_info(earlier, later)["hits"]}


def test_infos_accumulate_across_the_bridge():
    across = from_gymnasium(gymnasium.Wrapper(to_gymnasium(Doubling(Reusing()))))
    env = gym.wrappers.RepeatAction(across, 2)
    env.reset()
    assert env.step(np.ones(1, int))[4]["hits"] == 4
    assert from_gymnasium(gymnasium.make("Taxi-v4")).accumulate_info({"a": 1}, {}) == {}


def test_their_batch_leaves_the_callers_actions_alone():
    envs = from_gymnasium(gymnasium.vector.SyncVectorEnv([lambda: to_gymnasium(Reusing())]))
    envs.reset()
    envs.step(actions := np.array([[2]]))
    assert actions.tolist() == [[2]]


@pytest.mark.parametrize("wrap", [lambda env: env, gymnasium.Wrapper, from_gymnasium])
def test_their_env_cannot_be_in_a_batch_twice(wrap):
    env = gymnasium.make("CartPole-v1")
    with pytest.raises(gym.error.InvalidValue, match="same env"):
        gym.vector.SyncVectorEnv([lambda: wrap(env)] * 2)


def last_step(envs):
    envs.reset()
    actions = np.ones((envs.num_envs, *envs.action_space.shape), envs.action_space.dtype)
    for _ in range(1000):
        _, _, dones, infos = envs.step(actions)
        if dones[0]:
            break
    envs.close()
    assert actions.all()
    return infos[0]


STACKS = {
    "ours": lambda envs: Reporting(envs),
    "theirs": lambda envs: TheirReporting(to_gymnasium(envs)),
    "listed": lambda envs: gym.wrappers.vector.DictInfoToList(Reporting(envs)),
}


@pytest.mark.heavy
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("stack", STACKS)
def test_the_final_info_has_the_end_and_nothing_of_the_next_episode(mode, stack):
    batch = gym.vector.SyncVectorEnv([Reusing] * 2, autoreset_mode=mode)
    counted = gym.wrappers.vector.RecordEpisodeStatistics(batch, stats_key="totals")
    envs = to_sb3(STACKS[stack](counted))
    info = last_step(envs)
    assert info.pop("totals")["l"] == 2
    assert info.pop("terminal_observation").tolist() == [2]
    assert info == {
        "visited": [1, 2],
        "hits": 1,
        "score": 5,
        "clock": True,
        "TimeLimit.truncated": False,
    }
    assert envs.reset_infos == [{"goal": 7}] * 2


@pytest.mark.heavy
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("backend", [None, "sync"])
def test_episode_costs_reach_the_final_info(mode, backend):
    options = {"autoreset_mode": mode}
    envs = gym.make_vec("Safety/HopperVelocity-v1", 2, backend, options, max_episode_steps=3)
    envs = gym.wrap(envs, "Safety/RecordEpisodeCost")
    envs.set_attr("speed_limit", 0)
    envs = to_sb3(envs)
    envs.seed(0)
    envs.reset()
    infos = [envs.step(np.ones((2, 3), np.float32))[3][0] for _ in range(3)]
    envs.close()
    assert infos[-1]["episode_cost"] == sum(info["cost"] for info in infos) > 0


def dying(folder):
    class Dying(Reusing):
        def step(self, action):
            if not (folder / "died").exists():
                (folder / "died").touch()
                os._exit(1)
            return super().step(action)

    return Dying()


@pytest.mark.heavy
@pytest.mark.filterwarnings("ignore:.*It is being replaced")
@pytest.mark.parametrize("mode", MODES)
def test_a_workers_failure_reaches_the_final_info(mode, tmp_path):
    options = {"autoreset_mode": mode, "on_failure": "restart", **WORKERS}
    envs = to_sb3(gym.vector.AsyncVectorEnv([functools.partial(dying, tmp_path)], **options))
    info = last_step(envs)
    assert info["worker_failed"] is info["TimeLimit.truncated"] is True
    assert envs.reset_infos == [{"goal": 7}]


@pytest.mark.heavy
def test_it_has_snapshots_under_the_stand_in(site):
    site.run("""
        import gymcore.as_gymnasium
        from gymcore_gymnasium import to_sb3
        envs, other = (to_sb3(gym.make_vec("CartPole-v1", 2, "sync")) for _ in range(2))
        envs.reset()
        gym.restore(other, gym.snapshot(envs))
        assert (envs.step([0, 1])[0] == other.step([0, 1])[0]).all()
    """)
