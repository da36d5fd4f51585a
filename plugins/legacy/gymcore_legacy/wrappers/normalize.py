"""Normalising by running statistics, on one env or on a batch."""

from typing import Any

import numpy as np

from gymcore.error import InvalidType
from gymcore.utils import RecordConstructorArgs
from gymcore.wrappers import utils
from gymcore.wrappers.utils import update_mean_var_count_from_moments
from gymcore_legacy.wrappers._batches import EnvOrBatchWrapper

__all__ = [
    "NormalizeObservation",
    "NormalizeReward",
    "RunningMeanStd",
    "update_mean_var_count_from_moments",
]


class RunningMeanStd(utils.RunningMeanStd):
    """The `mean`, `var` and `count` of all values so far. `epsilon` is the count to start from."""

    def update(self, x: Any) -> None:
        """Take in a batch of values. The core's would round differently for a large one."""
        self.update_from_moments(np.mean(x, 0), np.var(x, 0), len(x))

    def update_from_moments(self, batch_mean: Any, batch_var: Any, batch_count: float) -> None:
        """Take in a batch by its own statistics, through this module's function for that."""
        merge = update_mean_var_count_from_moments
        if merge is utils.update_mean_var_count_from_moments:
            super().update_from_moments(batch_mean, batch_var, batch_count)
        else:  # a script has replaced it
            own = self.mean, self.var, self.count
            self.mean, self.var, self.count = merge(*own, batch_mean, batch_var, batch_count)


class NormalizeObservation(EnvOrBatchWrapper, RecordConstructorArgs):
    """Centres and scales observations by the statistics in `obs_rms`. The space is unchanged.

    Around a batch, `infos["final_observation"]` is not normalised.
    """

    def __init__(self, env: Any, epsilon: float = 1e-8) -> None:
        RecordConstructorArgs.__init__(self, epsilon=epsilon)
        super().__init__(env)
        space = env.single_observation_space if self.is_vector_env else env.observation_space
        if space.shape is None:
            raise InvalidType(f"NormalizeObservation: expected a space of arrays, found {space}")
        self.obs_rms, self.epsilon = RunningMeanStd(shape=space.shape), epsilon

    def normalize(self, obs: Any) -> Any:
        """Take a batch of observations into the statistics, and return it normalised."""
        statistics = self.obs_rms
        statistics.update(obs)
        return (obs - statistics.mean) / np.sqrt(statistics.var + self.epsilon)

    def _normalized(self, obs: Any, *rest: Any) -> Any:
        if self.is_vector_env:
            return self.normalize(obs), *rest
        return self.normalize(np.asarray(obs)[None])[0], *rest

    def reset(self, **kwargs: Any) -> Any:
        """Reset the env, and normalise its first observation."""
        return self._normalized(*self.env.reset(**kwargs))

    def step(self, action: Any) -> Any:
        """Step the env, and normalise its observation."""
        return self._normalized(*self.env.step(action))


class NormalizeReward(EnvOrBatchWrapper, RecordConstructorArgs):
    """Scales rewards by the spread of `returns`, their sum as discounted by `gamma`."""

    def __init__(self, env: Any, gamma: float = 0.99, epsilon: float = 1e-8) -> None:
        RecordConstructorArgs.__init__(self, gamma=gamma, epsilon=epsilon)
        super().__init__(env)
        self.gamma, self.epsilon = gamma, epsilon
        self.returns: Any = np.zeros(self.num_envs)
        self.return_rms = RunningMeanStd()

    def normalize(self, rews: Any) -> Any:
        """Take `returns` into the statistics, and return a batch of rewards, scaled."""
        statistics = self.return_rms
        statistics.update(self.returns)
        return rews / np.sqrt(statistics.var + self.epsilon)

    def _scaled(self, rewards: Any, terminated: Any, truncated: Any) -> Any:
        self.returns = self.returns * self.gamma * np.logical_not(terminated) + rewards
        return self.normalize(rewards)

    def step(self, action: Any) -> Any:
        """Step the env, and scale its reward."""
        observation, reward, *flags, info = self.env.step(action)
        if self.is_vector_env:
            return observation, self._scaled(reward, *flags), *flags, info
        return observation, self._scaled(np.array([reward]), *flags)[0], *flags, info
