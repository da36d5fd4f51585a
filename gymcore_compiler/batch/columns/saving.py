"""Columns as the plain data of a snapshot, with the envs on each first axis, or as single envs."""

import copy
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from gymcore._internal.attributes import snapshot_layout
from gymcore._internal.checks import describe
from gymcore._internal.references import ObjectGraph, is_immutable
from gymcore._internal.typing import Array
from gymcore.core import Env
from gymcore.dynamics import DynamicsEnv
from gymcore.error import NeedsSingleEnvs, SnapshotError
from gymcore.utils.data import same_data
from gymcore_compiler.batch import eligibility
from gymcore_compiler.batch.columns.generators import Generators
from gymcore_compiler.batch.columns.number_classes import CLASSES
from gymcore_compiler.batch.columns.plan import Plan, scalar_fields, table_fields
from gymcore_compiler.batch.columns.storage import IN_THE_ARRAYS, UNSET, Columns, leads_to
from gymcore_compiler.batch.interface import refuse
from gymcore_compiler.batch.plain import is_plain_class
from gymcore_compiler.runtime.comparing import are_alike

_SHARED_BY_LANES = ("action_space", "observation_space", "render_mode", "metadata", "dynamics")
# Where an env keeps the spaces that `Columns.spaces` has.
_SPACES = {"_action_space", "_observation_space"}


def save(columns: Columns) -> dict[str, Any]:
    """Return all that can change. A parameter that the envs share has one entry."""
    generators = columns.generators
    generators.ensure_seeded()
    parameters = dict(zip(scalar_fields(columns.record), columns.scalars, strict=True))
    parameters |= zip(table_fields(columns.record), columns.tables, strict=True)
    skipped = snapshot_layout(type(columns.prototype)).skipped
    saved = {
        "states": columns.states[:, : columns.count].T,
        "ages": columns.ages,
        "generators": generators.words,
        "seeds": generators.seeds,
        "odd_seeds": generators.odd_seeds,
        "parameters": parameters,
        "strings": columns.strings,
        "attributes": {name: x for name, x in columns.extras.items() if name not in skipped},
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


class OwnAttributes(dict[str, Sequence[Any]]):
    """Each env's attributes, for a restore to take spaces and the like from. Made on demand."""

    def __init__(self, columns: Columns) -> None:
        super().__init__(columns.extras)
        self._columns, self._envs = columns, list[Any]()

    def get(self, name: str, default: Any = None) -> Any:
        """Return each env's value."""
        if name in self or is_immutable(vars(self._columns.prototype).get(name)):
            return super().get(name, default)
        self._envs = self._envs or list(map(self._columns.detach, range(self._columns.count)))
        return [vars(env)[name] for env in self._envs]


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
    skipped = snapshot_layout(type(columns.prototype)).skipped
    new.extras = {k: x for k, x in columns.extras.items() if k in skipped} | saved["attributes"]
    new.observations = saved.get("observations")
    examples = saved.get("nestings", {}).items()
    new.nestings = columns.first_nestings | {k: tuple(map(type, each)) for k, each in examples}
    new.spaces.load(saved)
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
        for name in columns.extras.keys() & vars(loaded).keys():
            setattr(env.unwrapped, name, vars(loaded)[name])


def load_into(envs: Sequence[Any], saved: dict[str, Any]) -> Columns:
    """Put single envs into the states from `save`, and return columns in those too."""
    try:
        columns = load(Columns(envs[0], Plan.of(envs[0]), len(envs)), saved)
    except NeedsSingleEnvs as cause:
        raise SnapshotError(f"the snapshot does not fit these envs: {cause}") from None
    to_envs(columns, envs)
    return columns


def from_envs(
    columns: Columns, envs: Sequence[Env], ended: Sequence[bool], are_own: bool
) -> Columns:
    """Return new columns in the state of `envs`, which have been reset, or refuse.

    If they `are_own`, and came from these columns, it also keeps what their snapshots skip.
    """
    for env in envs:
        eligibility.check_class(env.unwrapped)
        if are_own and (part := _find_lost(env.unwrapped, columns.prototype)):
            refuse(f"change an env's {part}")
        for name in _SHARED_BY_LANES:
            if not _is_equal(env.get_wrapper_attr(name), getattr(columns.prototype, name)):
                refuse(f"change {name!r}")
    new = copy.copy(columns)
    new.started, new.extras = True, _own_attributes([x.unwrapped for x in envs], columns, are_own)
    for index, env in enumerate(envs if new.extras else ()):
        if link := _find_link(env.unwrapped, {k: x[index] for k, x in new.extras.items()}):
            refuse(f"hold {link!r}, which leads to an env's generator, parameters or state")
    new.store(env.unwrapped for env in envs)
    is_timed = envs[0].has_wrapper_attr("_elapsed_steps")
    new.elapsed_steps[:] = [is_timed and env.get_wrapper_attr("_elapsed_steps") for env in envs]
    new.ended[:] = ended
    return new


def _find_lost(env: Any, prototype: Any) -> str | None:
    """Name a change to one of the batch's own single envs that the arrays would not keep."""
    if type(env) is not type(prototype):
        return "class"
    for name in ("metadata", "_window"):
        if not are_alike(vars(env).get(name), vars(prototype).get(name)):
            return name
    if vars(env).get("spec") is not vars(prototype).get("spec"):
        return "spec"
    for name in table_fields(type(prototype.parameters)):
        if _is_locked(env.parameters, name) and not _is_locked(prototype.parameters, name):
            return name
    return None


def _is_locked(parameters: Any, name: str) -> bool:
    return (
        type(table := getattr(parameters, name, None)) is np.ndarray and not table.flags.writeable
    )


def _find_link(env: Any, attributes: dict[str, Any]) -> str | None:
    """Name an attribute that leads to an object of which the arrays have only the contents."""
    editable = {name: each for name, each in attributes.items() if not is_immutable(each)}
    if not editable:
        return None
    stored = ObjectGraph([env._np_random, env._parameters, env._lent], lambda _: False).objects
    graphs = {name: ObjectGraph([each], lambda _: False) for name, each in editable.items()}
    return next((name for name, x in graphs.items() if stored.keys() & x.objects.keys()), None)


def _own_attributes(envs: list[Env], columns: Columns, are_own: bool) -> dict[str, Sequence[Any]]:
    """Return each env's value of the attributes for which the prototype's cannot stand."""
    prototype, extras = columns.prototype, dict[str, Sequence[Any]]()
    layout = snapshot_layout(DynamicsEnv if are_own else type(prototype))
    names = set(vars(prototype)).union(*map(vars, envs)) - layout.skipped - IN_THE_ARRAYS
    names -= {"_terminal_state", *_SHARED_BY_LANES}
    order = dict.fromkeys(name for env in (prototype, *envs) for name in vars(env) if name in names)
    each = {name: [vars(env).get(name, UNSET) for env in envs] for name in order}
    own = {x for x in names if x in columns.extras or not _are_usual(columns, x, envs, are_own)}
    editable = {x for x, values in each.items() if not all(map(is_immutable, values))} - _SPACES
    # These may share parts, so that copies can stand for all of them or for none.
    if are_own and (own & editable or not is_plain_class(type(prototype))):
        own |= {x for x in editable if any(v is not vars(prototype).get(x) for v in each[x])}
    for name in filter(own.__contains__, order):
        pairs = zip(each[name], envs, strict=True)
        if any(callable(value) or leads_to(value, env) for value, env in pairs):
            refuse(f"hold {name!r}")
        extras[name] = each[name]
    return extras


def _are_usual(columns: Columns, name: str, envs: list[Env], are_own: bool) -> bool:
    """Tell whether the envs have what they would be given again for an attribute."""
    prototype = columns.prototype
    usual, values = vars(prototype).get(name, UNSET), [vars(x).get(name, UNSET) for x in envs]
    if not all(are_alike(x, usual, (env, prototype)) for x, env in zip(values, envs, strict=True)):
        return False
    if not are_own or is_immutable(usual):
        return True
    is_borrowed = any(each is usual for each in columns.borrowed)
    return all(x is usual for x in values) if is_borrowed else _are_distinct(values)


def _are_distinct(values: list[Any]) -> bool:
    return len({*map(id, values)}) == len(values)


def _is_equal(first: Any, second: Any) -> bool:
    with suppress(ValueError):  # an object that compares the arrays in it with ==
        if same_data(first, second):
            return True
    return are_alike(first, second)
