"""The arrays that a call of the kernel reads and fills: actions, observations, flags and infos."""

import functools
import itertools
import operator
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from types import NoneType
from typing import Any

import numpy as np

from gymcore.error import InvalidValue
from gymcore.spaces import Dict, TextChoice, Tuple
from gymcore.spaces.space import ArraySpace
from gymcore.vector.array_vector_env import Own
from gymcore_compiler import ir
from gymcore_compiler.batch import rewards
from gymcore_compiler.batch.interface import PYTHON_CLASSES
from gymcore_compiler.batch.objects.signature import (
    FINAL_OBS,
    MASK_METHODS,
    PLACES,
    InfoColumn,
    Signature,
)
from gymcore_compiler.batch.observations import INDEX
from gymcore_compiler.errors import Unsupported
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.operations import (
    arrays,
    deferred,
    effects,
    records,
    scalars,
    storage,
)
from gymcore_compiler.frontend.operations.array_likes import as_numpy
from gymcore_compiler.frontend.operations.arrays import View
from gymcore_compiler.frontend.operations.broadcasting import elementwise
from gymcore_compiler.frontend.operations.registry import operation
from gymcore_compiler.frontend.values import NONE, Value, const, is_number, known, pack
from gymcore_compiler.runtime import heap, memory, types
from gymcore_compiler.runtime.types import Array, Const, Reference, known_shape

#: The arrays with one number for each env, by name.
COLUMNS: dict[str, np.dtype[Any]] = {
    "elapsed": np.dtype(np.int64),
    "reward_codes": np.dtype(np.uint8),
}
COLUMNS |= dict.fromkeys(("chosen", "ended", "terminated", "truncated", "bare"), np.dtype(bool))

_FALSE = const(False)

_MOST_PREFETCHES = 16


@dataclass
class Interface:
    """A kernel's signature, with the type of its envs."""

    signature: Signature
    env_type: Any


def _address(b: Builder, key: Hashable) -> tuple[Any, Any]:
    """Return the words for an array's data, and for where its shape lies."""
    array = b.let(ir.load(ir.load(ir.STATE, memory.BUFFERS), b.program.buffer(key)))
    return b.let(ir.load(array, memory.ARRAY_DATA)), ir.load(array, memory.ARRAY_SHAPE)


def row_of(b: Builder, key: Hashable, dtype: Any, shape: Any, index: Value) -> View:
    """Return one env's part of an array. `shape` has None for a length that is read at run time."""
    data, lengths = _address(b, key)
    axes = [b.let(ir.load(lengths, i)) if n is None else n for i, n in enumerate(shape, 1)]
    offset = b.let(data + arrays.product(b, index.word, *axes, dtype.itemsize))
    return View(dtype, memory.EXTERNAL, offset, axes, arrays.c_strides(b, axes))


@operation()
def read(b: Builder, name: Value, index: Value) -> Value:
    """Read one env's entry of a column."""
    return row_of(b, known(name), COLUMNS[known(name)], (), index).load(b, 0)


@operation(splits=False)
def write(b: Builder, name: Value, index: Value, value: Value) -> Value:
    """Write one env's entry of a column."""
    row_of(b, known(name), COLUMNS[known(name)], (), index).store(b, 0, value)
    return NONE


def _slot(b: Builder, index: Value) -> Any:
    return b.let(_address(b, "slots")[0] + index.word * (8 * memory.SLOT_WORDS))


@operation()
def enter_env(b: Builder, interface: Value, index: Value) -> Value:
    """Return an env."""
    b.emit(ir.store(ir.STATE, memory.ENV_INDEX, index.word))
    return storage.load(b, known(interface).env_type, _slot(b, index), memory.ENV)


@operation()
def prefetch_env(b: Builder, interface: Value, index: Value) -> Value:
    """Start to fetch what an env's attributes point to, as a batch seldom fits the CPU's cache."""
    env = storage.load(b, known(interface).env_type, _slot(b, index), memory.ENV)
    offsets = types.field_offsets(env.type)[0]
    pointing = [x for x in env.type.fields.items() if isinstance(x[1], types.Array | Reference)]
    for name, kind in pointing[:_MOST_PREFETCHES]:
        words = storage.load(b, kind, env.word, offsets[name] + 1).words
        b.emit(ir.prefetch(words[0] + words[1] if isinstance(kind, types.Array) else words[0]))
    return NONE


@operation()
def leave_env(b: Builder, index: Value) -> Value:
    """Keep what the env still refers to, and free the arena."""
    b.emit(heap.release_arena(_slot(b, index)))
    return NONE


@operation()
def takes_options(b: Builder, interface: Value) -> Value:
    """Tell whether the kernel has `RESET_WITH_OPTIONS`."""
    return const("reset" in known(interface).signature.methods)


@operation()
def has_reset_defaults(b: Builder, interface: Value) -> Value:
    """Tell whether it matters that a reset is `bare`, which is without any arguments."""
    return const(known(interface).signature.has_reset_defaults)


@operation()
def read_action(b: Builder, interface: Value, index: Value) -> Value:
    """Return an env's action, as the sync backend would give it."""
    leaves = enumerate(known(interface).signature.action_dtypes)

    def read_part(space: Any) -> Value:
        if isinstance(space, Dict):
            return records.new_dict(b, {key: read_part(part) for key, part in space.items()})
        if isinstance(space, Tuple):
            return pack(list(map(read_part, space)))
        leaf, dtype = next(leaves)
        row = row_of(b, ("action", leaf), dtype, known_shape(space.shape), index)
        if leaf in known(interface).signature.python_leaves:
            if row.shape:
                return b.call(b.call(getattr, row.value(), "tolist"))
            return b.call(PYTHON_CLASSES[dtype.kind], row.load(b, 0))
        return b.call(np.copy, row.value()) if row.shape else row.load(b, 0)

    return read_part(known(interface).signature.action_space)


@operation(splits=False)
def write_observation(b: Builder, interface: Value, index: Value, observation: Value) -> Value:
    """Write an env's observation, in the dtypes of its space."""

    def write_part(space: Any, value: Value, leaves: Iterator[int]) -> None:
        if issubclass(type(space), Dict | Tuple):
            is_dict = hasattr(space, "keys")
            keys = list(space.keys() if is_dict else range(len(space)))

            def require(holds: Value) -> None:
                parts = f"keys {keys}" if is_dict else f"{len(keys)} parts"
                b.check(scalars.truth(b, holds), InvalidValue, f"observation: expected {parts}")

            require(b.call(isinstance, value, Mapping if is_dict else (Sequence, np.ndarray)))
            for key in keys if is_dict else ():
                require(b.call(operator.contains, value, key))
            if not is_dict:
                require(b.call(operator.eq, b.call(len, value), len(keys)))
            for key in keys:
                write_part(space[key], b.call(operator.getitem, value, key), leaves)
            return
        if isinstance(space, TextChoice):
            number = b.call(deferred.index_of_text, space, value)
            row_of(b, ("observation", next(leaves)), INDEX, (), index).store(b, 0, number)
            return
        if not isinstance(space, ArraySpace):
            raise Unsupported(
                f"a compiled batch's observations are arrays or a TextChoice, and this has {space}"
            )
        dtype = scalars.require_dtype(space.dtype).dtype
        row = row_of(b, ("observation", next(leaves)), dtype, known_shape(space.shape), index)
        with_axes = row._replace(shape=row.shape or [1], strides=row.strides or [1])
        b.call(fill, with_axes.value(), value, not row.shape)

    write_part(known(interface).signature.observation_space, observation, itertools.count())
    return NONE


@operation(splits=False)
def write_reward(b: Builder, interface: Value, index: Value, reward: Value) -> Value:
    """Write an env's reward, which must have the shape of its `reward_space`."""
    shape = known(interface).signature.reward_shape
    row = row_of(b, "rewards", np.dtype(float), known_shape(shape), index)

    def store(each: Value) -> Value:
        row.store(b, 0, rewards.as_number(b, each))
        return NONE

    if shape:
        b.call(_fill_reward, row.value(), reward)
    else:
        b.each_variant(reward, store)
    return NONE


def _fill_reward(row: Any, reward: Any) -> None:
    numbers = np.asarray(reward)
    if np.shape(numbers) != row.shape:
        raise InvalidValue(
            f"reward: expected numbers of shape {row.shape}, as in reward_space, "
            f"found shape {np.shape(numbers)}. A wrapper that changes it needs its own reward_space"
        )
    fill(row, numbers)


@operation()
def fill(b: Builder, row: Value, value: Value, is_scalar: Value = _FALSE) -> Value:
    """Copy a value into a row, which must hold it exactly unless it has floats."""
    target = View.of(row)

    def convert(b: Builder, item: Value) -> Value:
        converted = scalars.cast(b, item, types.scalar_of(target.dtype))
        if target.dtype.kind != "f" and not np.can_cast(item.type.dtype, target.dtype):
            is_whole = scalars.is_unchanged(converted.word, item.word)
            b.check(
                is_whole, InvalidValue, f"an observation does not fit its space's {target.dtype}"
            )
        return converted

    if deferred.is_text(value):  # as the same key of a dict may be, before a wrapper replaces it
        b.fail(InvalidValue, "an observation is text, and its space has numbers")
    b.check(value.type.cls is not NoneType, InvalidValue, "an observation is None")
    source = b.call(as_numpy, value)
    if isinstance(source.type, types.Union):
        return b.call(fill, row, source, is_scalar)
    shape = b.call(np.shape, source) if isinstance(source.type, Array) else const(())
    wanted = const(()) if known(is_scalar) else b.call(np.shape, row)
    is_right = scalars.truth(b, b.call(operator.eq, shape, wanted))
    b.check(is_right, InvalidValue, "an observation does not have the shape of its space")
    elementwise(b, ("observe", target.dtype), convert, [source], row, may_overlap=False)
    return NONE


def leave_for_python(b: Builder, index: Value, path: Any, value: Value) -> Value:
    """Keep a value in an env's slot, from which Python reads a copy after the call."""
    slot = _slot(b, index)

    def create() -> Value:
        storage.store(b, new := records.new_record(b, dict, "extra info"), slot, memory.EXTRA_INFO)
        b.emit(heap.remember(slot + 8 * memory.EXTRA_INFO, 0))
        return new

    record = storage.load(b, b.table.reference(dict, "extra info"), slot, memory.EXTRA_INFO)
    record = b.choose(ir.equal(record.word, 0), create, lambda: record)
    return records.set_field(b, record, path, value)


@operation()
def refuse_final_keys(b: Builder, interface: Value, info: Value) -> Value:
    """Refuse an info that would be merged with what same-step autoreset adds."""
    if Own.FINALS in known(interface).signature.keeps and info.type.cls is dict:
        for key in info.type.fields.keys() & {FINAL_OBS, "final_info"}:
            is_absent = scalars.negate(records.is_set(b, info, key))
            b.require(is_absent, f"same-step autoreset needs the info's key {key!r} for itself")
    return NONE


@operation()
def write_info(
    b: Builder, index: Value, info: Value, method: Value = NONE, may_be_none: Value = _FALSE
) -> Value:
    """Write an env's info into columns. What fits none stays in its slot, for Python to read."""
    if info.type.cls is NoneType and known(may_be_none):
        return NONE
    if info.type.cls is not dict:
        b.fail(TypeError, f"the info: expected a dict, found {types.describe_type(info.type)}")
    # A path's numbers may end in an array of objects, if any info has something else there.
    sorts = b.table.reference(dict, ("sorts of info", known(method)))

    def mark(path: tuple[Any, ...], form: Any, cls: type | None = None) -> InfoColumn:
        is_mixed = isinstance(sorts.fields.get(path), types.Union)
        keeps_class = method != NONE or is_mixed or FINAL_OBS in path
        column = InfoColumn(known(method), path, form, cls if keeps_class else None)
        b.program.facts.setdefault("info_classes", {}).setdefault(column, set()).add(cls)
        row_of(b, column, np.dtype(bool), (), index).store(b, 0, const(True))
        return column

    leave = functools.partial(leave_for_python, b, index)

    def write_value(path: tuple[Any, ...], value: Value) -> Value:
        kind = value.type
        deepest = 8 if method == NONE else 1
        if method == NONE and isinstance(kind, Array) and not kind.shape:  # sync takes its number
            return write_value(path, b.call(arrays.number_of, value))
        if kind.cls is dict and records.has_only_names(kind) and len(path) < deepest:
            if path:
                mark(path, dict)
            for key in list(kind.fields):
                write = functools.partial(write_field, path, value, key)
                b.choose(records.is_set(b, value, key), write, lambda: NONE)
        elif is_number(value):
            number = types.widened(kind)
            column = mark(path, (number.dtype, 0), number.cls)
            row_of(b, (column, "values"), number.dtype, (), index).store(b, 0, value)
        elif isinstance(kind, Const) and isinstance(kind.value, str | Enum | None):
            mark(path, kind)
        elif isinstance(kind, Array) and kind.shape:
            form = kind.dtype, len(kind.shape)
            key = InfoColumn(known(method), path, form), "values"
            row = row_of(b, key, kind.dtype, (None,) * len(kind.shape), index)

            if method != NONE and not kind.is_read_only:
                column = InfoColumn(known(method), path, form)
                place = row_of(
                    b, (column, "places"), np.dtype(np.int64), (len(value.words),), index
                )
                for position, word in enumerate(value.words):
                    place.store(b, position, arrays.integer(word))

            def copy() -> Value:
                mark(path, form)
                return b.call(fill, row._replace(shape=View.of(value).shape).value(), value)

            fits = scalars.all_equal(row.shape, View.of(value).shape)
            if method != NONE:  # whose result also shows its flags and its order in memory
                is_own = ir.less_equal(value.words[0], memory.READ_ONLY)
                is_plain = scalars.negate(
                    scalars.both(
                        scalars.negate(is_own), scalars.negate(View.of(value).is_contiguous(b))
                    )
                )
                fits = scalars.both(fits, not kind.is_read_only, is_plain)
            b.choose(fits, copy, lambda: leave(path, value))
        else:
            leave(path, value)
        return NONE

    def write_field(path: tuple[Any, ...], owner: Value, key: Any) -> Value:
        value = records.read_field(b, owner, key)
        for each in map(types.widened, types.variants_of(value.type)):
            sort = "number" if isinstance(each, types.Scalar) else "other"
            b.table.widen(sorts, (*path, key), Const(sort))
        if method == NONE:
            paths = b.program.facts.setdefault("info_paths", {})
            number = paths.setdefault((*path, key), len(paths))
            places = row_of(b, PLACES, np.dtype(np.int64), (None,), index)
            places.store(b, number, records.order_of(b, owner, const(key)))
        return b.each_variant(value, lambda each: write_value((*path, key), each))

    return write_value((), info)


@operation()
def call_method(b: Builder, interface: Value, number: Value, env: Value, index: Value) -> Value:
    """Call the method with this number, and write its result as an info with the key None."""

    def call(name: str) -> Value:
        holder = env
        while name not in dir(holder.type.cls):  # it is a wrapper
            holder = b.call(getattr, holder, "env")
        # Without effects, Python can make a call again that has met a limit.
        with effects.forbidden(b, name not in MASK_METHODS):
            result = b.call(b.call(getattr, holder, name))
        parts = result.type, *types.parts_of(result.type)
        b.table.shows_space_parts |= any(map(b.table.is_part_of_space, parts))
        with_result = records.new_record(b, dict, ("result", name))
        records.set_field(b, with_result, None, result)
        return b.call(write_info, index, with_result, name)

    methods = enumerate(known(interface).signature.methods)
    cases = [
        (ir.equal(number.word, i), lambda name=name: call(name))
        for i, name in methods
        if name != "reset"
    ]
    return b.branch([*cases, (True, lambda: NONE)])
