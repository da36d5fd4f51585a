"""Wrappers that change a batch's rewards by what came before."""

from typing import Any

import numpy as np

from gymcore._internal.rewards import shape_of
from gymcore._internal.typing import Array
from gymcore.core import ActType, ObsType
from gymcore.utils import RecordConstructorArgs
from gymcore.vector.vector_env import BatchResult, VectorEnv, VectorWrapper
from gymcore.wrappers import _jit_stats
from gymcore.wrappers._normalising import RewardNormaliser, discounted, given_statistics
from gymcore.wrappers._values import sums_like
from gymcore.wrappers.utils import RunningMeanStd
from gymcore.wrappers.vector._episodes import Episodes


class NormalizeReward(
    RewardNormaliser,
    VectorWrapper[ObsType, ActType, ObsType, ActType, Array],
    RecordConstructorArgs,
):
    """Divides rewards by the running standard deviation of their discounted sums, over all envs.

    Each entry of a reward with a shape has its own statistics.
    To evaluate, pass another wrapper's `return_rms`, and `update_running_mean=False`.

    Args:
        env: The vector env to wrap.
        gamma: The discount factor of the sum.
        epsilon: Is added to the variance, to avoid dividing by zero.
        return_rms: Statistics to use, such as those of another wrapper. They are shared, not
            copied.
        update_running_mean: Whether to update the statistics. Pass False to evaluate a trained
            agent.
    """

    snapshot_keys = ["_episodes", "accumulated_reward"]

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
        shape = shape_of(self.single_reward_space)
        self._start_rewards(gamma, return_rms, shape)
        self._episodes = Episodes(self.env)
        self.accumulated_reward: Array = np.zeros((self.env.num_envs, *shape))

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
        resetting, done = self._episodes.note_step(terminated, truncated)
        sums = self._discounted(self.accumulated_reward, rewards, terminated, resetting, done)
        self.accumulated_reward = sums
        return observations, self._normalised(rewards), terminated, truncated, infos

    def async_reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> None:
        """Begin a reset, and reset the sums of those envs."""
        super().async_reset(seed=seed, options=options)
        self.accumulated_reward[self._episodes.note_async_reset(options)] = 0

    def recv(self) -> BatchResult[ObsType, Array]:
        """Return the first envs to be ready, with their rewards scaled."""
        observations, rewards, terminated, truncated, infos = super().recv()
        envs, resetting, done = self._episodes.note_recv(terminated, truncated, infos)
        self.accumulated_reward = sums_like(rewards, self.accumulated_reward)
        sums = self._discounted(self.accumulated_reward[envs], rewards, terminated, resetting, done)
        self.accumulated_reward[envs] = sums
        return observations, self._normalised(rewards), terminated, truncated, infos

    def _discounted(
        self, old: Array, rewards: Any, terminated: Any, resetting: Array, done: Array
    ) -> Array:
        """Return the sums after a step, and learn from them."""
        loop = _jit_stats.loop_for(_jit_stats.discount, rewards, terminated, old)
        if loop is not None and rewards.shape == terminated.shape == resetting.shape == old.shape:
            sums, counted = np.empty(len(resetting)), np.empty(len(resetting))
            found = loop(old, float(self.gamma), rewards, terminated, resetting, sums, counted)
            self._learn(counted[:found])
        else:
            if old.ndim > 1 or getattr(rewards, "ndim", 1) > 1:
                old = sums_like(rewards, old)
            sums = discounted(old, self.gamma, terminated, rewards)
            self._learn(sums[~resetting])
            np.copyto(sums.T, old.T, where=resetting)
        if self._episodes.is_same_step:
            sums[done] = 0
        return sums

    def normalize(self, reward: Any) -> Any:
        """Update the statistics with the present discounted sums, and return the rewards scaled.

        Args:
            reward: The batch of rewards.
        """
        self._learn(self.accumulated_reward)
        return self._normalised(reward)
