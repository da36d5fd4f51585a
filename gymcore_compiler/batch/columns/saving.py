"""Columns as the plain data of a snapshot, with the envs on each first axis, or as single envs."""

import copy
from collections.abc import Sequence
from contextlib import suppress
from types import MethodType
from typing import Any

import numpy as np

from gymcore._internal.attributes import attributes_of
from gymcore._internal.checks import describe
from gymcore._internal.typing import Array
from gymcore.core import Env
from gymcore.error import SnapshotError
from gymcore.utils.data import same_data
from gymcore_compiler.batch import eligibility
from gymcore_compiler.batch.columns.generators import Generators
from gymcore_compiler.batch.columns.number_classes import CLASSES
from gymcore_compiler.batch.columns.plan import scalar_fields, table_fields
from gymcore_compiler.batch.columns.storage import IN_THE_ARRAYS, Columns
from gymcore_compiler.batch.interface import refuse

_SHARED_BY_LANES = ("action_space", "observation_space", "render_mode", "metadata", "dynamics")
_ABSENT = object()


def save(columns: Columns) -> dict[str, Any]:
    """Return all that can change. A parameter that the envs share has one entry."""
    generators = columns.generators
    generators.ensure_seeded()
    parameters = dict(zip(scalar_fields(columns.record), columns.scalars, strict=True))
    parameters |= zip(table_fields(columns.record), columns.tables, strict=True)
    saved = {
        "states": columns.states[:, : columns.count].T,
        "ages": columns.ages,
        "generators": generators.words,
        "seeds": generators.seeds,
        "odd_seeds": generators.odd_seeds,
        "parameters": parameters,
        "strings": columns.strings,
        "attributes": columns.extras,
        "started": columns.started,
    }
    if columns.state_codes.any():
        saved["state_classes"] = columns.state_codes[:, : columns.count].T
    if codes := {name: each for name, each in columns.table_codes.items() if each is not None}:
        saved["table_classes"] = codes
    if columns.observations is not None:
        saved["observations"] = columns.observations
    if columns.nestings != columns.first_nestings:
        nestings = columns.nestings.items()  # of classes, which a snapshot does not hold
        saved["nestings"] = {name: tuple(map(_example, each)) for name, each in nestings}
    return saved


def load(columns: Columns, saved: dict[str, Any]) -> Columns:
    """Return new columns like `columns`, in the saved state."""
    new, count, parameters = copy.copy(columns), columns.count, saved["parameters"]
    new.states[:, :count] = _checked("states", saved["states"], columns.states.T, {count}).T
    new.ages = _checked("ages", saved["ages"], columns.elapsed_steps, {count})
    generators = new.generators = Generators(count)
    generators.words = _checked("generators", saved["generators"], generators.words, {count})
    generators.seeds = _checked("seeds", saved["seeds"], generators.seeds, {count})
    generators.odd_seeds, generators.seeded = saved["odd_seeds"], True
    if names := scalar_fields(columns.record):
        rows = [
            _checked(name, parameters[name], columns.elapsed_steps, {1, count}) for name in names
        ]
        new.scalars = np.array(np.broadcast_arrays(*rows), np.int64)
    new.tables = tuple(
        _checked(name, parameters[name], table, {1, count}, is_table=True)
        for name, table in zip(table_fields(columns.record), columns.tables, strict=True)
    )
    codes = _checked_codes(saved.get("state_classes"), saved["states"])
    new.state_codes[:, :count] = 0 if codes is None else codes.T
    new.table_codes = {
        name: _checked_codes(saved.get("table_classes", {}).get(name), table)
        for name, table in zip(table_fields(columns.record), new.tables, strict=True)
    }
    new.strings, new.extras, new.started = saved["strings"], saved["attributes"], saved["started"]
    new.observations = saved.get("observations")
    examples = saved.get("nestings", {}).items()
    new.nestings = columns.first_nestings | {k: tuple(map(type, each)) for k, each in examples}
    return new


def _checked_codes(codes: Any, numbers: Array) -> Array | None:
    if codes is None:
        return None
    fits = type(codes) is np.ndarray and (codes.dtype, codes.shape) == (np.uint8, numbers.shape)
    if not fits or codes.max(initial=0) >= len(CLASSES):
        raise SnapshotError(f"the snapshot's classes: expected codes, found {describe(codes)}")
    return np.array(codes)


def _example(cls: Any) -> Any:
    """Return a table of this class."""
    items = [0] * len(getattr(cls, "_fields", ()))
    return np.array(items) if cls is np.ndarray else getattr(cls, "_make", cls)(items)


def _checked(name: str, array: Any, like: Array, counts: set[int], is_table: bool = False) -> Array:
    """The kernel takes its arrays' types and sizes on trust, so these must be right."""
    fits = type(array) is np.ndarray and array.ndim == like.ndim and len(array) in counts
    if fits and not is_table:
        fits = (array.dtype, array.shape[1:]) == (like.dtype, like.shape[1:])
    if not (fits and array.dtype.kind in "biuf"):
        raise SnapshotError(
            f"the snapshot's {name}: expected {like.dtype} entries of shape {like.shape[1:]}, "
            f"found {describe(array)}"
        )
    usable: Array = np.require(array, requirements=["C", "W", "A"])
    return usable


def to_envs(columns: Columns, envs: Sequence[Env]) -> None:
    """Put each of `envs`, which are as `make` builds them, into its state in the batch."""
    for index, (env, steps) in enumerate(zip(envs, columns.elapsed_steps.tolist(), strict=True)):
        loaded = columns.load(index)
        for name in IN_THE_ARRAYS:
            setattr(env.unwrapped, name, getattr(loaded, name))
        env.set_wrapper_attr("_elapsed_steps", steps, force=False)
        env.set_wrapper_attr("_has_reset", columns.started, force=False)
        for name, each in columns.extras.items():
            setattr(env.unwrapped, name, each[index])


def from_envs(columns: Columns, envs: Sequence[Env], ended: Sequence[bool]) -> Columns:
    """Return new columns in the state of `envs`, which have been reset, or refuse."""
    changes = [_changed_attributes(env, columns) for env in envs]
    new = copy.copy(columns)
    new.started, new.extras = True, {}
    new.store(env.unwrapped for env in envs)
    for name in sorted(set().union(*changes)):
        usual = getattr(columns.prototype, name, _ABSENT)
        new.extras[name] = values = [each.get(name, usual) for each in changes]
        if any(value is _ABSENT or callable(value) for value in values):
            refuse(f"hold {name!r}")
    is_timed = envs[0].has_wrapper_attr("_elapsed_steps")
    new.elapsed_steps[:] = [is_timed and env.get_wrapper_attr("_elapsed_steps") for env in envs]
    new.ended[:] = ended
    return new


def _changed_attributes(env: Env, columns: Columns) -> dict[str, Any]:
    prototype = columns.prototype
    eligibility.check_class(env.unwrapped)
    for name in _SHARED_BY_LANES:
        if not _is_same(env.get_wrapper_attr(name), getattr(prototype, name)):
            refuse(f"change {name!r}")
    return {
        name: value
        for name, value in attributes_of(env.unwrapped).items()
        if name not in (*IN_THE_ARRAYS, "_terminal_state")
        and not _is_same_method(value, env.unwrapped, getattr(prototype, name, None))
        and (name in columns.extras or not _is_same(value, getattr(prototype, name, _ABSENT)))
    }


def _is_same_method(value: Any, env: Env, usual: Any) -> bool:
    is_bound = type(value) is type(usual) is MethodType and value.__self__ is env
    return is_bound and value.__func__ is usual.__func__


def _is_same(first: Any, second: Any) -> bool:
    with suppress(ValueError):  # an object that compares the arrays in it with ==
        return same_data(first, second)
    return False
