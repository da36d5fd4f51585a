"""Batch forms of the normalising wrappers, with statistics for each env."""

import copy
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from gymcore._internal import patches
from gymcore._internal.checks import require_type
from gymcore._internal.rewards import reward_space_of, shape_of
from gymcore._internal.typing import Array
from gymcore.error import NeedsSingleEnvs
from gymcore.utils.pickling import pickled_as
from gymcore.vector import AutoresetMode, VectorEnv
from gymcore.vector.array_vector_env import Own
from gymcore.wrappers import stateful_observation, stateful_reward
from gymcore.wrappers._normalising import _statistics, discounted
from gymcore.wrappers._values import as_rows, sums_like
from gymcore.wrappers.batched import own_values
from gymcore.wrappers.batched.base import BatchedResults, BatchedWrapper
from gymcore.wrappers.batched.statistics import EnvStatistics, is_plain
from gymcore.wrappers.utils import RunningMeanStd, _merges_as_usual

patches.watch(RunningMeanStd)


class _Normaliser(BatchedWrapper):
    _settings: ClassVar[tuple[str, ...]] = ("epsilon",)
    #: The wrapper's attribute that holds its statistics.
    _STATISTICS: ClassVar[str]

    def __init__(self, wrapper: Any, batch: VectorEnv) -> None:
        super().__init__(wrapper, batch)
        self.update_running_mean = np.full(batch.num_envs, bool(wrapper.update_running_mean))
        self._statistics = EnvStatistics(self._first, batch.num_envs)

    @property
    def _first(self) -> RunningMeanStd:
        statistics: RunningMeanStd = getattr(self.wrapper, self._STATISTICS)
        return statistics

    @classmethod
    def _refusal(cls, wrapper: Any) -> str | None:
        statistics = getattr(wrapper, cls._STATISTICS)
        if type(statistics) is not RunningMeanStd:
            return f"its {cls._STATISTICS} is a {type(statistics).__name__}"
        if not is_plain(statistics):
            return f"its {cls._STATISTICS} is neither all float32 nor all float64"
        return None

    @classmethod
    def _find_patch(cls, wrapper: Any) -> str | None:
        statistics = getattr(wrapper, cls._STATISTICS)
        found = patches.find_patch(wrapper) or patches.find_patch(statistics)
        is_usual = found or _merges_as_usual(statistics)
        return found if is_usual else "update_mean_var_count_from_moments"

    def _attach(self, others: list[Any], mode: AutoresetMode) -> None:
        each = [getattr(other, self._STATISTICS) for other in others]
        self._statistics.is_foreign[:] = bool(self.wrapper._foreign_statistics())
        if all(statistics is self._first for statistics in each):
            return
        if len(each) + 1 < self.batch.num_envs:  # each would be built just like the second
            self._statistics.unshare()
            return
        # The program may hold some of them, or have given one to several envs.
        self._statistics.assign([self._first, *each])
        self._detach_wrapper()

    def _detach_wrapper(self) -> None:
        """Leave the wrapper with statistics that no env uses, for its own snapshots to restore."""
        setattr(self.wrapper, self._STATISTICS, copy.deepcopy(self._first))
        self.wrapper._note_own(None, self._first)

    def get_attr(self, name: str) -> Sequence[Any]:
        return self._statistics.objects() if name == self._STATISTICS else super().get_attr(name)

    def _shape_for(self, statistics: RunningMeanStd) -> tuple[int, ...]:
        """Return the shape that these statistics must have, to be assigned."""
        return tuple(self._statistics.mean.shape[1:])

    def set_attr(self, name: str, values: Sequence[Any]) -> None:
        if name == self._STATISTICS:
            for each in values:
                require_type(name, each, RunningMeanStd, "a RunningMeanStd")
                _statistics(name, each, self._shape_for(each), None)
            self._statistics.give(values)
            self._detach_wrapper()
        else:
            super().set_attr(name, values)
        if name == "update_running_mean":  # by which the wrapper tells what it only borrows
            self.wrapper.update_running_mean = bool(self.update_running_mean.any())

    def get_snapshot_state(self) -> dict[str, Any]:
        return {
            "update_running_mean": self.update_running_mean,
            "statistics": self._statistics.save(),
        }

    def set_snapshot_state(self, state: dict[str, Any]) -> None:
        learned, learns = state["update_running_mean"], self.update_running_mean
        self._statistics.load(state.pop("statistics"), learned, learns, self.wrapper._has_thawed)
        super().set_snapshot_state(state)


@pickled_as("gymcore.wrappers.batched:normalize observation")
class NormalizeObservation(_Normaliser, replaces=stateful_observation.NormalizeObservation):
    """Shifts and scales each env's observations by its own statistics."""

    _STATISTICS = "obs_rms"
    _is_same_step, _takes_lists = False, True

    def _attach(self, others: list[Any], mode: AutoresetMode) -> None:
        super()._attach(others, mode)
        self._is_same_step = mode is AutoresetMode.SAME_STEP

    def actions(self, actions: Any, stepped: Array) -> Any:
        """Refuse a step whose result depends on the order of the envs' steps and resets."""
        for _, envs in self._statistics.shared if self._is_same_step else ():
            if len(envs) > 1 and self.update_running_mean[envs].any():
                raise NeedsSingleEnvs(
                    "under same-step autoreset, the envs of a native batch can share an obs_rms "
                    "only with update_running_mean=False"
                )
        return actions

    def apply(self, results: BatchedResults) -> None:
        """Learn from the new observations, and normalise them."""
        learns = (results.stepped | results.restarted) & self.update_running_mean
        values = results.observations
        results.observations = self._statistics.update(values, learns, values, self._normalised)
        if results.observations.ndim == 1:  # whose rows are no arrays
            each = map(np.asarray, results.observations)
            results._own_observations = np.fromiter(each, object, len(learns))

    def _apply_to_own(self, results: BatchedResults, own: Array, outer: Own) -> None:
        new, space = results.stepped | results.restarted, self.wrapper.env.observation_space
        each = own[new].tolist()
        values, mixed = own_values.stack(space, each, new)
        if not mixed:
            results.observations = values
            return self.apply(results)
        if any(
            len(envs) > 1 and self.update_running_mean[envs].any()
            for _, envs in self._statistics.shared
        ):
            own_values.refuse_dtypes(f"the shared obs_rms of {self._name}", mixed)
        dtypes = own_values.as_objects((np.asarray(x).dtype.str for x in each), new)
        results.observations = np.empty(values.shape, np.float32)
        for dtype in mixed:
            rows = dtypes == dtype.str
            given = np.where(as_rows(rows, values), values, 0).astype(dtype)
            learns = new & rows & self.update_running_mean
            normalised = self._statistics.update(given, learns, given, self._normalised)
            results.observations[rows] = normalised[rows]
        return None

    def _normalised(self, values: Array, mean: Any, var: Any) -> Array:
        return np.asarray((values - mean) / np.sqrt(var + self.wrapper.epsilon), np.float32)


@pickled_as("gymcore.wrappers.batched:normalize reward")
class NormalizeReward(_Normaliser, replaces=stateful_reward.NormalizeReward):
    """Scales each env's rewards by its own statistics."""

    _passes_text = True

    _STATISTICS = "return_rms"

    def __init__(self, wrapper: Any, batch: VectorEnv) -> None:
        super().__init__(wrapper, batch)
        self.gamma = np.full(batch.num_envs, wrapper.gamma, float)
        self.discounted_reward = np.zeros((batch.num_envs, 1))

    @classmethod
    def _refusal(cls, wrapper: Any) -> str | None:
        return super()._refusal(wrapper) or _find_narrow([wrapper.return_rms])

    def set_attr(self, name: str, values: Sequence[Any]) -> None:
        """Give each env its value."""
        if name == self._STATISTICS and (reason := _find_narrow(values)):
            raise NeedsSingleEnvs(f"NormalizeReward cannot run on whole arrays, as {reason}")
        super().set_attr(name, values)

    def apply(self, results: BatchedResults) -> None:
        """Learn from the discounted sums of the envs that have stepped, and scale the rewards."""
        rewards, stepped, old = results.rewards, results.stepped, self.discounted_reward[:, 0]
        if not np.count_nonzero(stepped):
            return
        if rewards.shape != old.shape:
            self.discounted_reward = (old := sums_like(rewards, old))[:, None]
            self._statistics.widen(rewards.shape[1:])
        sums = discounted(old, self.gamma, results.terminated, rewards)
        learns = stepped & self.update_running_mean
        results.rewards = self._statistics.update(sums, learns, rewards, self._normalised)
        np.copyto(old, sums, where=as_rows(stepped, old))
        results._own_rewards = np.float64

    def _shape_for(self, statistics: RunningMeanStd) -> tuple[int, ...]:
        return shape_of(reward_space_of(self.wrapper)) if np.ndim(statistics.mean) else ()

    def _normalised(self, rewards: Array, mean: Any, var: Any) -> Array:
        scaled: Array = rewards / np.sqrt(var + self.wrapper.epsilon)
        return scaled

    def get_snapshot_state(self) -> dict[str, Any]:
        """Add the sums."""
        own = {"gamma": self.gamma, "discounted_reward": self.discounted_reward}
        return super().get_snapshot_state() | own


def _find_narrow(statistics: Sequence[Any]) -> str | None:
    """With those, the dtype of a result would depend on the class of each env's reward."""
    is_narrow = any(
        np.asarray(getattr(each, "var", 0.0)).dtype == np.float32 for each in statistics
    )
    return "its return_rms is float32" if is_narrow else None
