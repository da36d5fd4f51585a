"""Columns as the plain data of a snapshot, with the envs on each first axis, or as single envs."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np

from gymcore._internal.attributes import attributes_of, set_attributes
from gymcore._internal.checks import describe
from gymcore._internal.typing import Array
from gymcore.core import Env
from gymcore.error import NeedsSingleEnvs, SnapshotError
from gymcore_compiler.batch import eligibility
from gymcore_compiler.batch.columns import object_snapshots
from gymcore_compiler.batch.columns.building import COMMON, has_same_dynamics, is_equal
from gymcore_compiler.batch.columns.generators import Generators
from gymcore_compiler.batch.columns.number_classes import CLASSES
from gymcore_compiler.batch.columns.objects import (
    EnvObjects,
    copy_attributes,
    shallow_copy,
    shared_attributes,
    spaces_in,
    strip,
)
from gymcore_compiler.batch.columns.parameters import is_locked
from gymcore_compiler.batch.columns.plan import Plan, scalar_fields, table_fields
from gymcore_compiler.batch.columns.storage import Columns
from gymcore_compiler.batch.interface import refuse


def save(columns: Columns) -> dict[str, Any]:
    """Return what the arrays have. A parameter that the envs share has one entry."""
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
        "started": columns.started,
    }
    if generators.sequences:
        saved["seed_sequences"] = generators.sequences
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
    generators.sequences = saved.get("seed_sequences", {})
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
    new.strings, new.started = saved["strings"], saved["started"]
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


def load_objects(columns: Columns, saved: dict[str, Any]) -> None:
    """Give the envs' objects their part of a snapshot."""
    if "objects" in saved:
        object_snapshots.load(columns.objects, columns.prototype, saved["objects"])
    elif "attributes" in saved:
        object_snapshots.load_attributes(columns.objects, columns.prototype, saved["attributes"])


def to_envs(columns: Columns, envs: Sequence[Any]) -> None:
    """Put each of `envs`, which are as `make` builds them, into its state in the batch."""
    shared = shared_attributes(columns.objects.existing)
    for index, (env, steps) in enumerate(zip(envs, columns.elapsed_steps.tolist(), strict=True)):
        source = columns.objects.nearest(index)
        copy_attributes(source, target := columns.fill(env.unwrapped, index), shared)
        if index < len(columns.objects.made):
            for ours, theirs in zip(spaces_in(source), spaces_in(target), strict=False):
                theirs._np_random = copy.deepcopy(ours._np_random)
        env.set_wrapper_attr("_elapsed_steps", steps, force=False)
        env.set_wrapper_attr("_has_reset", columns.started, force=False)


def load_into(envs: Sequence[Any], saved: dict[str, Any]) -> Columns:
    """Put single envs into the states of a snapshot, and return columns in those too."""
    objects = EnvObjects([strip(shallow_copy(env)) for env in envs], None, len(envs))
    try:
        columns = load(Columns(shallow_copy(envs[0]), Plan.of(envs[0]), objects), saved)
    except NeedsSingleEnvs as cause:
        raise SnapshotError(f"the snapshot does not fit these envs: {cause}") from None
    load_objects(columns, saved)
    for index, (env, restored) in enumerate(zip(envs, objects.made, strict=True)):
        set_attributes(env, attributes_of(restored))
        columns.fill(env, index)
    return columns


def from_envs(columns: Columns, envs: Sequence[Env], ended: Sequence[bool]) -> Columns:
    """Return new columns in the state of `envs`, which have been reset, or refuse."""
    prototype = columns.prototype
    for env in envs:
        eligibility.check_class(env.unwrapped)
        if not has_same_dynamics(env.unwrapped, prototype):
            refuse("change 'dynamics'")
        for name in COMMON:
            if not is_equal(env.get_wrapper_attr(name), getattr(prototype, name)):
                refuse(f"change {name!r}")
    new = copy.copy(columns)
    new.started = True
    new.store(env.unwrapped for env in envs)
    is_timed = envs[0].has_wrapper_attr("_elapsed_steps")
    new.elapsed_steps[:] = [is_timed and env.get_wrapper_attr("_elapsed_steps") for env in envs]
    new.ended[:] = ended
    return new


def find_lost(env: Any, prototype: Any) -> str | None:
    """Name a change to one of the batch's own single envs that the arrays would not keep."""
    if type(env) is not type(prototype):
        return "class"
    for name in table_fields(type(prototype.parameters)):
        if is_locked(env.parameters, name) and not is_locked(prototype.parameters, name):
            return name
    return None
