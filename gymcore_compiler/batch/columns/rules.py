"""The rules as functions of one env's words: what they are given, and what is taken from them."""

import functools
import itertools
import operator
from collections.abc import Callable, Iterator
from types import NoneType
from typing import Any

import numpy as np

from gymcore.dynamics import values
from gymcore.dynamics.records import field_kinds
from gymcore.error import DynamicsError
from gymcore.spaces import Dict, Tuple
from gymcore_compiler import ir
from gymcore_compiler.batch import rewards
from gymcore_compiler.batch.columns.number_classes import CLASSES, LARGEST_WHOLE, code_of, dtype_bit
from gymcore_compiler.batch.columns.plan import Output, scalar_fields, to_word
from gymcore_compiler.batch.columns.signature import Signature
from gymcore_compiler.batch.columns.tables import TableType
from gymcore_compiler.errors import Unsupported
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.operations import arrays, scalars
from gymcore_compiler.frontend.operations.arrays import View
from gymcore_compiler.frontend.operations.registry import implements
from gymcore_compiler.frontend.values import (
    Value,
    const,
    is_number,
    is_tuple,
    pack,
    runtime,
    unpack,
)
from gymcore_compiler.runtime import types
from gymcore_compiler.runtime.objects import is_named_tuple
from gymcore_compiler.runtime.types import BOOL, FLOAT, Array, Scalar

#: Up to this size, an array among the outputs is taken apart, as a loop costs more to enter.
_UNROLLED = 16
DOES_NOT_FIT = "a state entry, an observation or an info field does not fit its type"


def from_word(b: Builder, kind: type, word: Any) -> Value:
    """Return the number that `to_word` stored."""
    if kind is bool:  # LLVM does not know yet that it is 0 or 1
        word = word & 1
    return b.scalar(Scalar(kind), ir.from_bits(word) if kind is float else word)


def as_word(number: Value) -> Any:
    """Undo `from_word`."""
    return ir.bits_of(number.word) if number.type == FLOAT else number.word


def read_record(
    b: Builder,
    record: type,
    word: Callable[[int], Any],
    known: Any,
    tables: dict[str, Value],
    odd_defaults: Any = (),
) -> Value:
    """Return the parameters or the options. `known` has the values that some fields may have."""
    fields, known, kinds = dict(tables), dict(known), scalar_fields(record)
    defaults = {name: (row, x) for row, (name, x) in enumerate(odd_defaults, len(kinds))}
    for row, (name, kind) in enumerate(kinds.items()):
        cases: list[tuple[Any, Callable[[], Value]]] = []
        if name in defaults:
            flag, default = defaults[name]
            cases.append((ir.equal(word(flag), 1), functools.partial(const, default)))
        if name in known:
            cases += [
                (ir.equal(word(row), to_word(kind, x)), functools.partial(const, x))
                for x in known[name]
            ]
        else:
            cases.append((True, functools.partial(from_word, b, kind, word(row))))
        fields[name] = b.branch(cases)
    return pack([fields[name] for name in field_kinds(record)], record)


def table_type(b: Builder, table: TableType) -> Any:
    """Return the type of the words that `tables.lay_out` gives."""
    scalars.require_dtype(table.dtype)
    b.table.has_copies = True
    if not table.shape:
        return table.item
    if table.nesting[0] is np.ndarray:
        return Array(np.dtype(table.dtype.str), table.shape)
    item = table_type(b, table.row)
    if table.is_unpacked:
        return types.Tuple((item,) * (table.shape[0] or 0), table.nesting[0])
    sequence = b.table.reference(list if table.nesting[0] is list else tuple, table)
    if b.table.widen(sequence, types.ITEM, item) != item:  # which is how its items are stored
        raise Unsupported(
            f"a parameter with items of {types.describe_type(item)} is in the same variable or "
            "list as a table of other items. Give them one type, or copy the parameter with list()"
        )
    return sequence


def build_state(example: Any, numbers: Iterator[Value]) -> Value:
    """Put numbers into the structure of a state."""
    state: Value = values.build_state(example, numbers, lambda like, parts: pack(parts, type(like)))
    return state


def build_action(space: Any, leaves: Iterator[Callable[[int], Value]]) -> Value:
    """Return an action in tuples. Each of `leaves` reads the number at a place of its array."""
    if isinstance(space, Tuple | Dict):
        cls = values.record_type(tuple(space)) if isinstance(space, Dict) else tuple
        return pack([build_action(part, leaves) for part in space._subspaces()], cls)
    read, cls = next(leaves), {"f": float, "b": bool}.get(space.dtype.kind, int)

    def nest(places: Any) -> Value:
        if np.ndim(places):
            return pack(list(map(nest, places)))
        return Value(Scalar(cls), read(int(places)).words)

    return nest(np.arange(np.prod(space.shape, dtype=int)).reshape(space.shape))


def _require_shape(b: Builder, is_right: Any, output: Output | None) -> None:
    if output is None or output.key is None:
        b.check(is_right, DynamicsError, "a state or an observation changed its shape")
    else:
        b.require(is_right, f"compiled dynamics keep the shape of info[{output.key!r}]")


def _parts(
    b: Builder,
    value: Value,
    count: int,
    use: Callable[[list[Value]], Value],
    output: Output | None = None,
) -> Value:
    """Return `use(parts)` for a sequence that must have so many."""

    def take(each: Value) -> Value:
        if is_tuple(each) and len(each.type.items) != count:
            found = len(each.type.items)
            raise Unsupported(f"expected a tuple of {count} entries from a rule, found {found}")
        has_length = scalars.truth(b, b.call(operator.eq, b.call(len, each), count))
        _require_shape(b, has_length, output)
        return use([b.call(operator.getitem, each, index) for index in range(count)])

    return b.each_variant(value, take)


def convert_number(b: Builder, number: Value, target: Scalar) -> Value:
    """Return a number in the type of its column, which must hold it."""
    number = b.call(arrays.number_of, number)
    if target.dtype.kind == "f":
        return scalars.cast(b, number, target)
    for kind in map(types.widened, types.variants_of(number.type)):
        if isinstance(kind, Scalar) and kind.dtype.kind == "f":
            raise Unsupported(
                "expected an integer, found a float. A state entry or an info field keeps the type "
                "that it has after a reset, and an observation that of its space"
            )
    return convert_item(b, scalars.cast(b, number, types.INT), target)


def convert_item(b: Builder, item: Value, target: Scalar) -> Value:
    """Return a number in another type, or raise if that is of integers and does not hold it."""
    converted = scalars.cast(b, item, target)
    if target.dtype.kind != "f" and not np.can_cast(item.type.dtype, target.dtype):
        b.check(scalars.is_unchanged(converted.word, item.word), DynamicsError, DOES_NOT_FIT)
    return converted


def _flat(parts: Any) -> Value:
    return pack([number for part in parts for number in unpack(part)])


def state_codes(b: Builder, row: int) -> list[int]:
    """Return the codes of the classes that a row of the states may hold. The first is 0."""
    return sorted({0, *(code for each, code in _known_codes(b).fields if each == row)})


def note_state_code(b: Builder, row: int, code: int) -> None:
    """Have a row of the states hold a class too, which may take another pass."""
    if code:
        b.table.widen(_known_codes(b), (row, code), types.NONE)


def _known_codes(b: Builder) -> types.Reference:
    return b.table.reference(dict, "state codes")


def in_its_class(b: Builder, number: Value, row: int, code: Callable[[], Any]) -> Value:
    """Return a number of the state in the class that `code()` stands for."""
    if len(codes := state_codes(b, row)) == 1:
        return number
    word = b.let(code())
    cases = [
        (ir.equal(word, each), functools.partial(scalars.cast, b, number, Scalar(CLASSES[each])))
        for each in codes[1:]
    ]
    return b.branch([*cases, (True, lambda: number)])


def _with_code(b: Builder, row: int, column: Scalar, number: Value) -> Value:
    """Return a number as its column has it, and the code of its class."""
    if number.type == types.NONE:  # as from an option whose test for None tells nothing of its type
        b.refuse("expected a number in the state, found None")
    if not is_number(number):
        raise Unsupported(
            f"expected a number in the state, found {types.describe_type(number.type)}"
        )
    kind, converted = types.widened(number.type), convert_number(b, number, column)
    code = code_of(kind.cls, column.cls) or 0
    if kind.dtype.kind == "f" and b.program.options.is_fast:
        code = 0
    elif kind.dtype.kind in "iu" and column == FLOAT:
        is_small = ir.less_unsigned(runtime(number).word + LARGEST_WHOLE, 2 * LARGEST_WHOLE)
        b.require(is_small, "a float of the state has been given an integer beyond 2**53")
    elif kind.dtype.kind in "iu" and column == BOOL:
        raise Unsupported("a state entry is a bool after a reset, and an integer later")
    note_state_code(b, row, code)
    return runtime(pack([converted, code]))


def _numbers_of_state(b: Builder, state: Value, example: Any, row: int = 0) -> Value:
    """Return a pair for each number from this row on: itself, and the code of its class."""
    if not isinstance(example, tuple):
        convert_one = functools.partial(_with_code, b, row, Scalar(type(example)))
        return pack([b.each_variant(state, convert_one)])
    sizes = (len(list(values.flatten_state(part, part))) for part in example)
    rows = list(itertools.accumulate(sizes, initial=row))

    def convert(parts: list[Value]) -> Value:
        each = zip(parts, example, rows, strict=False)
        return _flat(_numbers_of_state(b, *facts) for facts in each)

    for cls in {each.cls for each in types.variants_of(state.type)} - {type(example)}:
        if isinstance(cls, type) and not issubclass(cls, tuple | NoneType):
            raise Unsupported(f"expected a tuple in the state, found a value of {cls.__name__}")
        for named in filter(is_named_tuple, (cls, type(example))):
            b.table.has_changed |= named not in b.table.unsure_classes
            b.table.unsure_classes.setdefault(named, named is type(example))
    return _parts(b, state, len(example), convert)


def initial(signature: Signature, b: Builder, *given: Value) -> Value:
    """Return the numbers of a first state."""
    state = b.call(signature.dynamics.initial, *given)
    return runtime(_numbers_of_state(b, state, signature.plan.state))


def transition(signature: Signature, b: Builder, *given: Value) -> Value:
    """Return the numbers of the next state, the reward, and whether the episode terminates."""

    def convert(parts: list[Value]) -> Value:
        state, reward, terminates = parts
        numbers = _numbers_of_state(b, state, signature.plan.state)
        flag, reward = (
            b.scalar(BOOL, scalars.truth(b, terminates)),
            b.each_variant(reward, functools.partial(rewards.as_number, b)),
        )
        classes = (each.cls for each in types.variants_of(reward.type))
        b.program.facts.setdefault("reward_classes", set()).update(classes)
        return runtime(pack([numbers, scalars.cast(b, reward, FLOAT), flag]))

    return _parts(b, b.call(signature.dynamics.transition, *given), 3, convert)


def outputs(signature: Signature, b: Builder, *given: Value) -> Value:
    """Return for each output the set of its dtypes, and its pieces: numbers or arrays, in order."""
    dynamics, results = signature.dynamics, []
    observation = b.call(dynamics.observation, *given)
    for number, output in enumerate(signature.plan.outputs):
        value = observation if output.key is None else b.call(dynamics.info[output.key], *given)
        for depth, key in enumerate(output.path):
            paths = (
                x.path for x in signature.plan.outputs if x.path[:depth] == output.path[:depth]
            )
            keys = {path[depth] for path in paths if len(path) > depth}
            value = b.each_variant(value, functools.partial(_part, b, keys, key))
        pieces = _pieces(b, value, output, output.shape)
        dtypes = const(0) if output.key is None else _dtypes_in(b, value, output, number)
        results.append(pack([dtypes, pieces]))
    return runtime(pack(results))


def _part(b: Builder, keys: set[Any], key: Any, whole: Value) -> Value:
    """Return a part of an observation for a `Dict` or a `Tuple`, which must have just these."""
    if isinstance(key, str):
        fields = types.field_names(whole.type.cls) if is_tuple(whole) else ()
        b.check(
            set(fields) == keys,
            DynamicsError,
            f"observation: expected a NamedTuple with the fields {sorted(keys)}",
        )
        return unpack(whole)[fields.index(key)]
    problem = f"observation: expected a tuple of {len(keys)} parts"
    b.check(scalars.truth(b, b.call(isinstance, whole, tuple)), DynamicsError, problem)
    is_whole = scalars.truth(b, b.call(operator.eq, b.call(len, whole), len(keys)))
    b.check(is_whole, DynamicsError, problem)
    return b.call(operator.getitem, whole, key)


def _dtypes_in(b: Builder, info: Value, output: Output, number: int) -> Value:
    """Return the set of the dtypes in an info, and note the output if it is not always its own."""
    if isinstance(kind := types.widened(info.type), types.Union):
        return b.each_variant(info, lambda each: _dtypes_in(b, each, output, number))
    if is_tuple(info):
        parts = (runtime(_dtypes_in(b, each, output, number)).word for each in unpack(info))
        return b.scalar(types.INT, functools.reduce(operator.or_, parts, 0))
    if not isinstance(kind, Scalar | Array):
        return _dtypes_in(b, b.call(np.asarray, info), output, number)
    if not np.can_cast(kind.dtype, output.dtype):
        raise Unsupported(
            f"info[{output.key!r}] is of {output.dtype} after a reset, and may be of {kind.dtype} "
            "later: give it one type"
        )
    if kind.dtype.kind in "iu" and kind.dtype.itemsize == 8 and output.dtype.kind == "f":
        is_small = b.call(_are_small if isinstance(kind, Array) else _is_small, info)
        problem = f"info[{output.key!r}] is a float, and has been given an integer beyond 2**53"
        b.require(scalars.truth(b, is_small), problem)
    if kind.dtype != output.dtype:
        b.program.facts.setdefault("varying_infos", set()).add(number)
    return const(dtype_bit(kind.dtype))


@implements()
def _is_small(number: Any) -> Any:
    return -LARGEST_WHOLE <= int(number) <= LARGEST_WHOLE


@implements()
def _are_small(array: Any) -> Any:
    return np.all(np.abs(array.astype(float)) < LARGEST_WHOLE)


@implements()
def _convert_array(array: Any, dtype: Any) -> Any:
    if dtype.kind == "f" or array.dtype == dtype:
        return np.asarray(array, dtype)
    with np.errstate(invalid="ignore"):
        converted = np.asarray(array, dtype)
    if not np.array_equal(converted, array):
        raise DynamicsError(DOES_NOT_FIT)
    return converted


def _pieces(b: Builder, value: Value, output: Output, shape: tuple[int, ...]) -> Value:
    target = scalars.require_dtype(output.dtype)
    if not shape:
        return pack([convert_number(b, value, target)])
    if not is_tuple(value):
        value = b.call(np.asarray, value)
        if isinstance(value.type, types.Union):
            value = b.each_variant(value, lambda each: b.call(_convert_array, each, output.dtype))
        view = View.of(value)
        is_right = len(view.shape) == len(shape) and scalars.all_equal(view.shape, shape)
        _require_shape(b, is_right, output)
        if np.prod(shape) > _UNROLLED:
            return pack([view._replace(shape=list(shape)).value()])
        places = (sum(map(operator.mul, index, view.strides)) for index in np.ndindex(shape))
        return pack([convert_item(b, view.load(b, place), target) for place in places])
    return _parts(
        b,
        value,
        shape[0],
        lambda rows: _flat(_pieces(b, row, output, shape[1:]) for row in rows),
        output,
    )
