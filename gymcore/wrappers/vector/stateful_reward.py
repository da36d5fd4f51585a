"""Wrappers that change a batch's rewards by what came before."""

from typing import Any

import numpy as np

from gymcore._typing import Array
from gymcore.core import ActType, ObsType
from gymcore.utils import RecordConstructorArgs
from gymcore.vector.vector_env import BatchResult, VectorEnv, VectorWrapper
from gymcore.wrappers import _tall
from gymcore.wrappers._normalising import RewardNormaliser, given_statistics
from gymcore.wrappers.utils import RunningMeanStd
from gymcore.wrappers.vector._episodes import Episodes


class NormalizeReward(
    RewardNormaliser,
    VectorWrapper[ObsType, ActType, ObsType, ActType, Array],
    RecordConstructorArgs,
):
    """Divides rewards by the running standard deviation of their discounted sums, over all envs.

    To evaluate, pass another wrapper's `return_rms`, and `update_running_mean=False`.
    """

    def __init__(
        self,
        env: VectorEnv,
        gamma: float = 0.99,
        epsilon: float = 1e-8,
        *,
        return_rms: RunningMeanStd | None = None,
        update_running_mean: bool = True,
    ) -> None:
        carried = given_statistics("return_rms", return_rms, update_running_mean)
        RecordConstructorArgs.__init__(self, gamma=gamma, epsilon=epsilon, **carried)
        VectorWrapper.__init__(self, env)
        self._start(epsilon, update_running_mean)
        self._start_rewards(gamma, return_rms)
        self._episodes = Episodes(env)
        self.accumulated_reward: Array = np.zeros(env.num_envs)

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[ObsType, dict[str, Any]]:
        """Reset the batch, and the sums of the envs that were reset."""
        result, chosen = self._episodes.reset(self.env, seed, options)
        self.accumulated_reward[chosen] = 0
        return result

    def step(self, actions: ActType) -> BatchResult[ObsType, Array]:
        """Step the batch, and scale its rewards. A step that only resets an env is not counted."""
        observations, rewards, terminated, truncated, infos = self.env.step(actions)
        idle, done = self._episodes.note_step(terminated, truncated)
        old = self.accumulated_reward
        loop = _tall.loop_for(_tall.discount, rewards, terminated, old)
        if loop is not None and rewards.shape == terminated.shape == idle.shape == old.shape:
            sums, counted = np.empty(len(idle)), np.empty(len(idle))
            found = loop(old, float(self.gamma), rewards, terminated, idle, sums, counted)
            self._learn(counted[:found])
        else:
            sums = old * self.gamma * np.logical_not(terminated) + rewards
            self._learn(sums[~idle])
            np.copyto(sums, old, where=idle)
        if self._episodes.is_same_step:
            sums[done] = 0
        self.accumulated_reward = sums
        return observations, self._normalised(rewards), terminated, truncated, infos

    def normalize(self, reward: Any) -> Any:
        """Learn from the present sums, and return `reward` scaled."""
        self._learn(self.accumulated_reward)
        return self._normalised(reward)
