"""Wrappers that change a reward by what came before it."""

import numpy as np

from gymcore._internal.rewards import reward_space_of, shape_of
from gymcore.core import ActType, Env, ObsType, StepResult, Wrapper
from gymcore.utils import RecordConstructorArgs
from gymcore.wrappers._normalising import RewardNormaliser, given_statistics
from gymcore.wrappers._values import widened
from gymcore.wrappers.utils import RunningMeanStd

__all__ = ["NormalizeReward"]


class NormalizeReward(
    RewardNormaliser, Wrapper[ObsType, ActType, ObsType, ActType], RecordConstructorArgs
):
    """Divides rewards by the running standard deviation of their sum, discounted by `gamma`.

    Each entry of a reward with a shape has its own statistics.
    To evaluate, pass another wrapper's `return_rms`, and `update_running_mean=False`.

    Args:
        env: The env to wrap.
        gamma: The discount factor of the sum.
        epsilon: Is added to the variance, to avoid dividing by zero.
        return_rms: Statistics to use, such as those of another wrapper. They are shared, not
            copied.
        update_running_mean: Whether to update the statistics. Pass False to evaluate a trained
            agent.
    """

    snapshot_keys = ["discounted_reward"]
    _is_shaped = False

    def __init__(
        self,
        env: Env[ObsType, ActType],
        gamma: float = 0.99,
        epsilon: float = 1e-8,
        *,
        return_rms: RunningMeanStd | None = None,
        update_running_mean: bool = True,
    ) -> None:
        carried = given_statistics("return_rms", return_rms, update_running_mean)
        RecordConstructorArgs.__init__(self, gamma=gamma, epsilon=epsilon, **carried)
        Wrapper.__init__(self, env)
        self._start(epsilon, update_running_mean)
        shape = shape_of(reward_space_of(self.env))
        self._start_rewards(gamma, return_rms, shape)
        self._is_shaped = bool(shape)
        self.discounted_reward = np.zeros(1)

    def step(self, action: ActType) -> StepResult[ObsType]:
        """Step the env, and scale its reward."""
        observation, reward, terminated, truncated, info = self.env.step(action)
        wide = np.asarray(reward, float)[None] if self._is_shaped else widened(reward)
        # As in Gymnasium, only termination restarts the sum. A reset does not.
        discounted = self.discounted_reward * self.gamma * (not terminated) + wide
        self._learn(discounted)
        self.discounted_reward = discounted
        return observation, self._normalised(reward), terminated, truncated, info
