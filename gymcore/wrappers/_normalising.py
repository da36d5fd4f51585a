"""What the normalising wrappers share, for one env and for a batch."""

from typing import Any

import numpy as np

from gymcore._internal.attributes import was_given
from gymcore._internal.base import WrapperBase
from gymcore._internal.checks import describe, is_real, require_type
from gymcore._internal.typing import Array
from gymcore.error import InvalidBound, InvalidValue
from gymcore.spaces import Box, Space
from gymcore.wrappers import _jit_stats
from gymcore.wrappers.utils import RunningMeanStd


class Normaliser(WrapperBase):
    """Running statistics that can be frozen."""

    snapshot_keys = ["_update_running_mean", "epsilon"]

    def _start(self, epsilon: float, update_running_mean: bool) -> None:
        if not (is_real(epsilon) and 0 < epsilon < np.inf):
            raise InvalidBound(f"epsilon: expected a positive number, found {describe(epsilon)}")
        self.epsilon, self._update_running_mean = epsilon, update_running_mean

    @property
    def update_running_mean(self) -> bool:
        """Whether new values still change the statistics. Turn it off to evaluate."""
        return self._update_running_mean

    @update_running_mean.setter
    def update_running_mean(self, setting: bool) -> None:
        self._update_running_mean = setting

    def _borrowed_statistics(self) -> dict[str, Any]:
        """Return frozen statistics that were passed in. They are another wrapper's state."""
        own = {} if self._update_running_mean else vars(self)
        return {
            n: own[n] for n in ("obs_rms", "return_rms") if n in own and was_given(self, n, own[n])
        }

    def get_snapshot_state(self) -> dict[str, Any]:
        """Return the state, without statistics that are only borrowed."""
        borrowed = self._borrowed_statistics()
        return {n: value for n, value in super().get_snapshot_state().items() if n not in borrowed}

    def set_snapshot_state(self, state: dict[str, Any]) -> None:
        """Take over the state, and keep statistics that it does not have."""
        statistics = {n: value for n, value in vars(self).items() if n in ("obs_rms", "return_rms")}
        super().set_snapshot_state(statistics | state)

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> bool:
        """Set an attribute. `update_running_mean` goes on to any normaliser inside this one."""
        if name == "update_running_mean":
            self.env.set_wrapper_attr(name, value, force=False)
        return super().set_wrapper_attr(name, value, force=force)


def _statistics(name: str, given: Any, shape: tuple[int, ...], dtype: Any) -> RunningMeanStd:
    if given is None:
        return RunningMeanStd(shape=shape, dtype=dtype)
    require_type(name, given, RunningMeanStd, "a RunningMeanStd")
    if np.shape(given.mean) != shape:
        raise InvalidValue(f"{name}: expected shape {shape}, found {np.shape(given.mean)}")
    statistics: RunningMeanStd = given
    return statistics


class ObservationNormaliser(Normaliser):
    """Shifts and scales observations to a mean of 0 and a variance of 1."""

    snapshot_keys = ["obs_rms"]

    def _start_observations(self, space: Space, obs_rms: RunningMeanStd | None) -> Box:
        if space.shape is None:
            raise InvalidValue(f"NormalizeObservation: expected arrays, found {space}. Flatten it")
        self.obs_rms = _statistics("obs_rms", obs_rms, space.shape, np.float32)
        return Box(-np.inf, np.inf, space.shape)

    def _learn(self, batch: Any) -> None:
        if self._update_running_mean:
            self.obs_rms.update(batch)

    def _normalised(self, values: Any) -> Array:
        return _jit_stats.standardised(values, self.obs_rms.mean, self.obs_rms.var, self.epsilon)


class RewardNormaliser(Normaliser):
    """Scales rewards so that their discounted sum has a variance of 1, in each entry."""

    snapshot_keys = ["gamma", "return_rms"]

    def _start_rewards(
        self, gamma: float, return_rms: RunningMeanStd | None, shape: tuple[int, ...]
    ) -> None:
        if not (is_real(gamma) and 0 <= gamma <= 1):
            raise InvalidBound(f"gamma: expected a number from 0 to 1, found {describe(gamma)}")
        # New statistics take the shape of the first rewards, as the declared one may be outdated.
        shape = shape if np.ndim(getattr(return_rms, "mean", 0)) else ()
        self.gamma, self.return_rms = gamma, _statistics("return_rms", return_rms, shape, float)

    def _learn(self, sums: Array) -> None:
        if self._update_running_mean:
            statistics = self.return_rms
            if sums.ndim > 1 and not np.ndim(statistics.mean):
                statistics.mean = np.full(sums.shape[1:], statistics.mean)
                statistics.var = np.full(sums.shape[1:], statistics.var)
            statistics.update(sums)

    def _normalised(self, rewards: Any) -> Any:
        return rewards / np.sqrt(self.return_rms.var + self.epsilon)


def given_statistics(name: str, statistics: Any, update_running_mean: bool) -> dict[str, Any]:
    """Return the arguments to record that Gymnasium's wrappers lack, if they were given."""
    extra = {} if statistics is None else {name: statistics}
    return extra if update_running_mean else {**extra, "update_running_mean": False}
