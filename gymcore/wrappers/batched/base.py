"""The base of a wrapper's batch form, and the results that it works on."""

import dataclasses
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from gymcore._internal import patches
from gymcore._internal.checks import describe
from gymcore._internal.typing import Array
from gymcore.core import Wrapper
from gymcore.error import InvalidType, InvalidValue, NeedsSingleEnvs
from gymcore.utils.data import copy_arrays, same_data
from gymcore.vector import AutoresetMode, VectorEnv
from gymcore.vector.array_vector_env import Own
from gymcore.vector.copies import read_only
from gymcore.vector.infos import add_infos
from gymcore.wrappers.batched import own_values

#: The batch form of each wrapper class. A subclass does not inherit it.
FORMS: dict[type, type["BatchedWrapper"]] = {}


@dataclasses.dataclass(slots=True)
class BatchedResults:
    """The results of a step or a reset, with a row for every sub-environment.

    Each sub-environment has stepped, has been reset, or has been left alone by a partial reset. One
    that has not stepped has a reward of zero and false flags, whatever a wrapper assigns. One that
    has been left alone has some valid observation, and a wrapper's change to that is ignored.

    To change a result, assign a new array. Do not write into the old one.

    Attributes:
        observations: The batch of observations.
        rewards: The rewards.
        terminated: Marks the sub-environments whose task has ended.
        truncated: Marks those whose episode was cut short.
        infos: The infos, with an array for each key.
        stepped: Marks those that took a step.
        restarted: Marks those that were reset.
    """

    observations: Any
    rewards: Array
    terminated: Array
    truncated: Array
    #: In a batch's layout: an array for each key, and a mask of the envs that gave it.
    infos: dict[str, Any]
    #: A boolean mask of the envs that took a step.
    stepped: Array
    #: A boolean mask of the envs whose observation is the first of an episode.
    restarted: Array
    #: The class in which single envs would have their rewards, or those of the stepped ones.
    _own_rewards: Any = float
    #: Whether a function will get each reward, and so can tell its class.
    _is_read_by_function: bool = False
    #: Each env's observation as a single env would have it, or None if the rows are just those.
    _own_observations: Array | None = None

    def add_info(self, info: dict[str, Any], mask: Array) -> None:
        """Add entries to the infos of some sub-environments.

        Args:
            info: The entries, as arrays with a row for every sub-environment.
            mask: Marks those that get them.
        """
        add_infos(self.infos, info, np.arange(len(mask)), len(mask), mask)


class BatchedWrapper:
    """Does on whole arrays what a wrapper would do around each sub-environment.

    `class BatchedCost(BatchedWrapper, replaces=Cost)` lets `make_vec(wrappers=[Cost])` keep a
    compiled vector env, or a plugin's own. It applies to that very class, and to no subclass.

    Any attribute but `wrapper` and `batch` is state, which snapshots save. An array with a row for
    each sub-environment, named like an attribute of the wrapper, is what `get_attr` and `set_attr`
    reach.

    Args:
        wrapper: A `Cost` that was built once, for its spaces and its settings. It has no env to
            step.
        batch: The vector env without wrappers, to be read only.
    """

    #: The wrapper's attributes that are read at each step, so that one value can be set for all.
    _settings: ClassVar[tuple[str, ...]] = ()
    #: Whether it leaves observations alone, so that they may hold a `TextChoice`.
    _passes_text: ClassVar[bool] = False
    #: Whether its `actions` takes a list of each env's own in the place of an array.
    _takes_lists: ClassVar[bool] = False

    def __init_subclass__(cls, replaces: type | None = None, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if replaces is None:
            return
        if not (isinstance(replaces, type) and issubclass(replaces, Wrapper)):
            raise InvalidType(f"replaces: expected a Wrapper class, found {describe(replaces)}")
        FORMS[replaces] = cls
        patches.watch(replaces)

    def __init__(self, wrapper: Any, batch: VectorEnv) -> None:
        self.wrapper, self.batch = wrapper, batch

    def actions(self, actions: Any, stepped: Array) -> Any:
        """Return the actions to pass to the inner vector env.

        Args:
            actions: The agent's batch of actions.
            stepped: Marks the sub-environments that will step. The others ignore their actions.
        """
        return actions

    def apply(self, results: BatchedResults) -> None:
        """Change the results of a step or a reset on their way out.

        Setting `terminated` or `truncated` ends an episode. Under same-step autoreset, a step that
        ends episodes calls this once more, for their resets.

        Args:
            results: The results, to whose fields it assigns.
        """

    def _needs(self, outer: Own) -> Own:
        """Return what it needs of the observations' types, given what the forms outside it do."""
        return outer if self._passes_text else Own.DTYPES

    def _apply_to_own(self, results: BatchedResults, own: Array, outer: Own) -> None:
        """Do `apply` for each env's own observation."""
        new, space = results.stepped | results.restarted, self.wrapper.env.observation_space
        results.observations, mixed = own_values.stack(space, own[new].tolist(), new)
        if mixed:
            own_values.refuse_dtypes(self._name, mixed)
        self.apply(results)

    @classmethod
    def _find_patch(cls, wrapper: Any) -> str | None:
        """Name a method that this form stands for, and that has been replaced."""
        return patches.find_patch(wrapper)

    @classmethod
    def _refusal(cls, wrapper: Any) -> str | None:
        """Say why this very wrapper has no batch form, if its class's does not suit it."""
        return None

    def _attach(self, others: list[Any], mode: AutoresetMode) -> None:
        """Take note of the wrappers that other envs would have, and of the autoreset mode."""

    def _take_presets(self) -> None:
        """Start from the numbers that were assigned to the wrapper after it was built."""
        for name, value in vars(self.wrapper).items():
            is_number = isinstance(value, int | float | np.number | np.ndarray)
            rows = self._rows_of(name) if is_number and np.any(value) else None
            if rows is not None and np.size(value) == np.size(rows[0]):
                self.set_attr(name, [value] * len(rows))

    def get_attr(self, name: str) -> Sequence[Any]:
        """Return each env's value of an attribute that the wrapper has.

        Args:
            name: The attribute's name.

        Raises:
            NeedsSingleEnvs: It is a method, or is private.
        """
        if (rows := self._rows_of(name)) is not None:
            return rows.tolist() if rows.ndim == 1 else list(read_only(name, rows.copy()))
        value = getattr(self.wrapper, name)
        if name.startswith("_") or getattr(value, "__self__", None) is self.wrapper:
            raise NeedsSingleEnvs(f"{self._name} offers no {name!r} on a whole batch")
        return self._for_each_env(name, value)

    def _for_each_env(self, name: str, value: Any) -> Sequence[Any]:
        """Return a setting for each env. An edit to one env's would reach all, so none can be."""
        shown = value if callable(value) else read_only(name, copy_arrays(value))
        return [shown] * self.batch.num_envs

    def set_attr(self, name: str, values: Sequence[Any]) -> None:
        """Give each env its value of an attribute that the wrapper has.

        Args:
            name: The attribute's name.
            values: A value for each sub-environment.

        Raises:
            NeedsSingleEnvs: It cannot be changed, or cannot differ between sub-environments.
        """
        if (rows := self._rows_of(name)) is not None:
            setattr(self, name, _like(rows, name, values))
        elif name not in self._settings:
            raise NeedsSingleEnvs(f"{self._name} cannot change {name!r} on a whole batch")
        elif not all(same_data(value, values[0]) for value in values):
            raise NeedsSingleEnvs(f"{self._name} has one {name!r} for the whole batch")
        else:
            setattr(self.wrapper, name, values[0])

    @property
    def _name(self) -> str:
        return type(self.wrapper).__name__

    def _rows_of(self, name: str) -> Array | None:
        rows = getattr(self, name, None)
        is_rows = isinstance(rows, np.ndarray) and rows.shape[:1] == (self.batch.num_envs,)
        return rows if is_rows else None

    def get_snapshot_state(self) -> dict[str, Any]:
        """Return the state as plain data: by default, all attributes but `wrapper` and `batch`."""
        return {name: x for name, x in vars(self).items() if name not in ("wrapper", "batch")}

    def set_snapshot_state(self, state: dict[str, Any]) -> None:
        """Restore the state.

        Args:
            state: A copy of what `get_snapshot_state` returned.
        """
        vars(self).update(state)


def _like(rows: Array, name: str, values: Sequence[Any]) -> Array:
    """Return `values` in the shape and the dtype of `rows`, if that loses nothing."""
    try:
        given = np.array(values)
        new = given.astype(rows.dtype).reshape(rows.shape)
        kinds = given.dtype.kind, rows.dtype.kind
        if kinds[0] in "biuf" and (kinds[1] == "f" or np.array_equal(new.ravel(), given.ravel())):
            return new
    except (TypeError, ValueError, OverflowError):
        pass
    expected = f"{rows.dtype} values of shape {rows.shape[1:]}"
    raise InvalidValue(f"{name}: expected {expected}, found {describe(values)}")
