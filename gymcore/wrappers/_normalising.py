"""What the normalising wrappers share, for one env and for a batch."""

from collections.abc import Iterable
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
    #: Whether updates were ever turned on, so that borrowed statistics may have its own in them.
    _has_thawed = False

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
        self._has_thawed = self._has_thawed or bool(setting)

    def _statistics_by_name(self) -> dict[str, Any]:
        return {n: value for n, value in vars(self).items() if n in ("obs_rms", "return_rms")}

    def _note_own(self, given: RunningMeanStd | None, statistics: RunningMeanStd) -> None:
        self._own_statistics = statistics if given is None else None

    def _foreign_statistics(self) -> dict[str, Any]:
        """Return the statistics that were passed in or assigned, which another wrapper may own."""
        found = self._statistics_by_name().items()
        if "_own_statistics" not in vars(self):  # it was pickled by 0.1 or 0.2
            return {n: value for n, value in found if was_given(self, n, value)}
        return {n: value for n, value in found if value is not self._own_statistics}

    def _borrowed_statistics(self) -> dict[str, Any]:
        """Return frozen statistics that are another wrapper's state."""
        return {} if self._update_running_mean else self._foreign_statistics()

    def _frozen_helpers(self) -> Iterable[Any]:
        return () if self._update_running_mean else self._statistics_by_name().values()

    def _borrowed_helpers(self, saved: dict[str, Any]) -> Iterable[Any]:
        """Statistics from elsewhere are state only if this wrapper updates them, then and now."""
        updates = self._update_running_mean and saved.get("_update_running_mean")
        return () if updates else self._foreign_statistics().values()

    def get_snapshot_state(self) -> dict[str, Any]:
        """Return the state, without frozen statistics that the constructor was given."""
        state, borrowed = super().get_snapshot_state(), self._borrowed_statistics()
        given = {name for name, value in borrowed.items() if was_given(self, name, value)}
        if borrowed.keys() - given:  # a target that has not been assigned any needs the values
            state = state | {"$borrowed": True}
        return {name: value for name, value in state.items() if name not in given}

    def set_snapshot_state(self, state: dict[str, Any]) -> None:
        """Take over the state, and keep statistics that it does not have or had only borrowed."""
        before = self._statistics_by_name()
        is_borrowed = state.pop("$borrowed", False) and not self._has_thawed
        kept = self._borrowed_statistics() if is_borrowed else {}
        super().set_snapshot_state(before | state | kept)
        for name, statistics in self._statistics_by_name().items():
            if statistics is not before[name]:
                self._note_own(None, statistics)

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
        self._note_own(obs_rms, self.obs_rms)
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
        self._note_own(return_rms, self.return_rms)

    def _learn(self, sums: Array) -> None:
        if self._update_running_mean:
            statistics = self.return_rms
            if sums.ndim > 1 and not np.ndim(statistics.mean):
                statistics.mean = np.full(sums.shape[1:], statistics.mean)
                statistics.var = np.full(sums.shape[1:], statistics.var)
            statistics.update(sums)

    def _normalised(self, rewards: Any) -> Any:
        return rewards / np.sqrt(self.return_rms.var + self.epsilon)


def discounted(sums: Array, gamma: Any, terminated: Any, rewards: Any) -> Array:
    """Return a batch's discounted sums after a step. `gamma` is a number, or one for each env."""
    # The flags have an entry for each env, which transposing puts on the last axis.
    after: Array = (sums.T * gamma * np.logical_not(terminated)).T + rewards
    return after


def given_statistics(name: str, statistics: Any, update_running_mean: bool) -> dict[str, Any]:
    """Return the arguments to record that Gymnasium's wrappers lack, if they were given."""
    extra = {} if statistics is None else {name: statistics}
    return extra if update_running_mean else {**extra, "update_running_mean": False}
