"""Vector wrappers under first-ready stepping."""

from functools import partial

import numpy as np
import pytest

import gymcore as gym
from gymcore.error import InvalidAction
from gymcore.vector import VectorObservationWrapper, VectorRewardWrapper, VectorWrapper
from gymcore.wrappers import vector
from tests.support.compare import assert_same
from tests.support.contract import MODES
from tests.support.first_ready import Player
from tests.vector.test_sharded import sharded

SHORT = {"max_episode_steps": 4}


def pendulums(mode="NextStep", batch_size=2):
    return sharded("Pendulum-v1", 5, kwargs=SHORT, batch_size=batch_size, autoreset_mode=mode)


def lockstep(count, mode="NextStep"):
    return gym.make_vec("Pendulum-v1", count, "sync", {"autoreset_mode": mode}, **SHORT)


class Negated(gym.ActionWrapper):
    def action(self, action):
        return -action


class Doubled(VectorRewardWrapper):
    row_wise = True

    def rewards(self, rewards):
        return 2 * rewards


def stack(envs):
    envs = vector.VectorizeTransformAction(vector.RescaleAction(envs, -1, 1), Negated)
    envs = vector.TransformObservation(vector.DtypeObservation(envs, float), np.square)
    return vector.RecordEpisodeStatistics(Doubled(vector.ClipReward(vector.ClipAction(envs), -3)))


@MODES
def test_statistics_and_stateless_wrappers_give_what_each_env_gives_alone(mode):
    player = Player(stack(pendulums(mode)), [stack(lockstep(1, mode)) for _ in range(5)])
    for seed in (0, 1):  # the second reset comes in the middle of episodes
        player.reset(seed)
        player.play(33)
    saved, player.envs = gym.snapshot(player.envs), stack(pendulums(mode))
    gym.restore(player.envs, saved)
    player.play(20)
    assert set(player.envs.length_queue) == {4}


@MODES
def test_the_normalisers_learn_what_they_learn_in_lockstep(mode):
    ours, theirs = (
        vector.NormalizeReward(vector.NormalizeObservation(envs))
        for envs in (pendulums(mode, 1), lockstep(5, mode))
    )
    actions = np.ones((5, 1), np.float32)
    for seed in (0, 1):
        ours.async_reset(seed=seed)
        theirs.reset(seed=seed)
        for _ in range(5):
            ours.recv()
        for _ in range(11):
            ended = np.logical_or(*theirs.step(actions)[2:4])
            ours.send(actions, [4, 2, 0, 1, 3])
            last = [ours.recv() for _ in range(5)][-1]
            if mode == "Disabled" and ended.any():
                for part in (np.arange(5) < 2, np.arange(5) >= 2):
                    theirs.reset(options={"reset_mask": part})
                    ours.async_reset(options={"reset_mask": part})
                for _ in range(5):
                    ours.recv()
    for name in ("obs_rms", "return_rms"):
        found, expected = (vars(envs.get_wrapper_attr(name)) for envs in (ours, theirs))
        for key in expected:
            np.testing.assert_allclose(found[key], expected[key], 1e-4, 1e-5)
    assert_same(ours.accumulated_reward, theirs.accumulated_reward)
    [env], plain = last[4]["env_id"], theirs.unwrapped.get_attr("state")
    statistics, (angle, speed) = ours.env.obs_rms, plain[env]
    expected = ([np.cos(angle), np.sin(angle), speed] - statistics.mean) / np.sqrt(statistics.var)
    np.testing.assert_allclose(last[0], [expected], 1e-4, 1e-5)


def test_infos_as_a_list():
    envs = vector.DictInfoToList(pendulums())
    envs.async_reset()
    assert envs.recv()[4] == [{"env_id": 0}, {"env_id": 1}]


def test_an_action_wrapper_counts_the_actions_against_the_ids():
    envs = vector.ClipAction(pendulums())
    envs.reset()
    with pytest.raises(InvalidAction, match=r"\(2, 1\)"):
        envs.send(np.zeros((5, 1)), [0, 1])
    assert len(envs.step(np.zeros((5, 1)))[0]) == 5


class Counting(VectorWrapper):
    steps = 0

    def step(self, actions):
        self.steps += self.num_envs
        return super().step(actions)


class CountingAny(Counting):
    def send(self, actions, env_ids):
        super().send(actions, env_ids)
        self.steps += len(env_ids)


class Offset(VectorObservationWrapper):
    def observations(self, observations):
        return observations + np.arange(self.num_envs)[:, None]


class Halved(Doubled):
    def rewards(self, rewards):
        return rewards / 2


class Mixed(vector.RecordEpisodeStatistics, Counting):
    pass


def patched(envs):
    envs = VectorWrapper(envs)
    envs.step = print
    return envs


@pytest.mark.parametrize(
    "wrapper",
    [partial(vector.FrameStackObservation, stack_size=2), Counting, Offset, Halved, Mixed, patched],
)
def test_a_wrapper_that_cannot_refuses_before_anything_moves(wrapper):
    envs = vector.RecordEpisodeStatistics(wrapper(pendulums()))
    envs.unwrapped.async_reset(seed=0)
    envs.unwrapped.recv()
    for call in (envs.async_reset, envs.recv, partial(envs.send, np.zeros((1, 1)), [0])):
        with pytest.raises(NotImplementedError, match="written for whole batches"):
            call()
    assert envs.unwrapped.recv()[4]["env_id"].tolist() == [2, 3]


def test_a_users_wrapper_takes_part_by_overriding_send_or_recv():
    envs = CountingAny(pendulums())
    envs.reset()
    envs.send(np.zeros((2, 1)), [4, 3])
    assert (envs.steps, envs.recv()[4]["env_id"].tolist()) == (2, [3, 4])


@pytest.mark.parametrize("backend", ["sync", "vector_entry_point"])
def test_a_wrapper_around_a_lockstep_backend_says_what_is_needed(backend):
    with pytest.raises(NotImplementedError, match="batch_size"):
        vector.RecordEpisodeStatistics(gym.make_vec("CartPole-v1", 2, backend)).async_reset()
