"""The shapes, dtypes and items of the values that can become arrays, such as nested lists."""

import itertools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from gymcore_compiler import ir
from gymcore_compiler.errors import Unsupported, WrongType
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.forms import ArrayLike
from gymcore_compiler.frontend.operations import arrays, assignment, scalars, sequences
from gymcore_compiler.frontend.operations.arrays import View, integer, product
from gymcore_compiler.frontend.operations.refusals import beyond_limit
from gymcore_compiler.frontend.operations.registry import implements, operation
from gymcore_compiler.frontend.program import PythonCall
from gymcore_compiler.frontend.values import (
    NONE,
    Value,
    const,
    is_number,
    is_tuple,
    pack,
    runtime,
    unpack,
)
from gymcore_compiler.runtime import types
from gymcore_compiler.runtime.types import ITEM, Array, Const, Reference, Tuple, Union

_RAGGED = "the rows of an array must have one shape"


def _is_list(kind: Any) -> bool:
    """Tell whether a type is that of a sequence whose length is known only at run time."""
    return kind.cls is range or (isinstance(kind, Reference) and kind.cls in types.SEQUENCES)


def _parts(kind: Any) -> tuple[Any, ...]:
    if isinstance(kind, Tuple):
        return kind.items
    return (kind.fields[ITEM],) if _is_list(kind) and ITEM in kind.fields else ()


def depth_of(kind: Any, outer: tuple[Any, ...] = ()) -> int:
    """Return the most axes that an array of such a value may have."""
    if kind in outer:
        raise Unsupported("a list that may hold itself cannot become an array")
    if isinstance(kind, Union):
        return max((depth_of(each, outer) for each in kind.variants), default=0)
    if isinstance(kind, Array):
        return len(kind.shape)
    if not (isinstance(kind, Tuple) or _is_list(kind)):
        return 0
    return 1 + max((depth_of(each, (*outer, kind)) for each in _parts(kind)), default=0)


def _known_shape(kind: Any) -> tuple[int | None, ...] | None:
    """Return the shape of a type whose values are never ragged, with None for unknown lengths."""
    if isinstance(kind, Array):
        return kind.shape
    if not depth_of(kind):
        return ()
    shapes = set(map(_known_shape, kind.variants if isinstance(kind, Union) else _parts(kind)))
    if len(shapes) > 1 or (shape := next(iter(shapes), ())) is None:
        return None
    if isinstance(kind, Union):
        return shape
    return None if None in shape else (None if _is_list(kind) else len(kind.items), *shape)


@operation()
def _first_shape(b: Builder, value: Value) -> Value:
    """Return the shape of an array-like, if all its rows are as the first."""
    kind = value.type
    if isinstance(kind, Array):
        return pack(map(integer, View.of(value).shape))
    if value == NONE or is_number(scalars.as_number(value)):
        return pack([])
    if not (is_tuple(value) or _is_list(kind)) or kind.cls in types.SETS:
        raise Unsupported(f"compiled code has no arrays of {types.describe_type(kind)}")
    length, depth = b.call(len, value) if _parts(kind) else const(0), depth_of(kind)
    if depth == 1:
        return pack([length])
    inner = b.choose(
        scalars.truth(b, length),
        lambda: b.call(_first_shape, b.call(operator.getitem, value, 0)),
        lambda: pack([0] * (depth - 1)),
    )
    return b.call(operator.add, pack([length]), inner)


@operation()
def is_regular(b: Builder, value: Value) -> Value:
    """Tell whether all the rows of an array-like have one shape."""
    if _known_shape(value.type) is not None:
        return const(True)
    if not is_tuple(value):
        return b.call(_has_regular_rows, value)
    rows = unpack(value)
    shape = b.call(_first_shape, rows[0])
    tests = [b.call(is_regular, each) for each in rows]
    tests += [b.call(operator.eq, b.call(_first_shape, each), shape) for each in rows[1:]]
    return b.scalar(types.BOOL, scalars.both(*(scalars.truth(b, each) for each in tests)))


@implements()
def _has_regular_rows(rows: Any) -> bool:
    for row in rows:
        if not is_regular(row) or _first_shape(row) != _first_shape(rows[0]):
            return False
    return True


@operation(np.shape)
def shape_of(b: Builder, a: ArrayLike | None) -> Value:
    """Return the shape of an array, or of the one that nested lists would make."""
    shape: Value = _first_shape(b, a)
    b.check(scalars.truth(b, is_regular(b, a)), ValueError, _RAGGED)
    return shape


def _dtypes(kind: Any) -> list[np.dtype[Any]]:
    """Return the dtypes that an array of such a value may have."""
    if isinstance(kind, Union):
        return list(dict.fromkeys(each for variant in kind.variants for each in _dtypes(variant)))
    if isinstance(kind, Const):
        kind = runtime(scalars.as_number(Value(kind))).type
    if isinstance(kind, Array | types.Scalar):
        return [kind.dtype]
    if kind == types.NONE:
        return []
    if not (depth_of(kind) and kind.cls not in types.SETS):
        raise Unsupported(f"compiled code has no arrays of {types.describe_type(kind)}")
    found, *others = list(filter(None, map(_dtypes, _parts(kind)))) or [[np.dtype(float)]]
    for other in others if isinstance(kind, Tuple) else [found] * 2:
        pairs = itertools.product(found, other)
        found = list(dict.fromkeys(np.promote_types(*pair) for pair in pairs))
    return found


def _item_dtypes(kind: Any) -> set[str]:
    parts = kind.variants if isinstance(kind, Union) else _parts(kind)
    return set().union(*map(_item_dtypes, parts)) if parts else {x.name for x in _dtypes(kind)}


@operation(splits=False)
def _possible_dtypes(b: Builder, value: Value) -> Value:
    # Only for these does the order of promotion matter, which is not the same in all functions.
    names = _item_dtypes(value.type) if depth_of(value.type) > 1 else set()
    if names >= {"uint16", "float32"} and names & {"int8", "int16"}:
        raise Unsupported("rows that mix uint16, float32 and int8 or int16 need a stated dtype")
    if not (dtypes := _dtypes(value.type)):
        raise WrongType("expected numbers, found None")
    return pack(dtypes)


@implements(splits=False)
def dtype_of(value: Any) -> Any:
    """Return the dtype of `as_numpy(value)`, which may depend on what its items are at run time."""
    dtypes = _possible_dtypes(value)
    return dtypes[0] if len(dtypes) == 1 else _find_dtype(value)


@implements()
def _find_dtype(value: Any) -> Any:
    dtypes = _possible_dtypes(value)
    if len(dtypes) == 1 or len(value) == 0:
        return dtypes[0]
    dtype = dtype_of(value[0])
    for item in value:
        dtype = np.promote_types(dtype, dtype_of(item))
    return dtype


@operation(splits=False)
def is_fixed(b: Builder, value: Value) -> Value:
    """Tell whether a value is a tuple whose length is known."""
    return const(is_tuple(value))


@operation()
def is_known(b: Builder, value: Value) -> Value:
    """Tell whether a number is known while translating."""
    return const(isinstance(value.type, Const))


@operation()
def as_numpy(b: Builder, a: Value, dtype: Value = NONE) -> Value:
    """Do `np.asarray`, but give one of NumPy's numbers in place of an array without axes.

    A list that is empty has the dtype and the axes that its items would have had.
    """
    a = scalars.as_number(arrays.number_of(b, a))
    if a == NONE:
        raise WrongType("expected numbers, found None")
    if not (is_number(a) or isinstance(a.type, Array)):
        return b.call(
            _from_nested, a, b.call(dtype_of, a) if dtype == NONE else dtype, dtype == NONE
        )
    own = types.widened(a.type).dtype
    wanted = own if dtype == NONE else arrays.read_dtype(dtype)
    if is_number(a):
        return b.call(wanted.type, a)
    return a if wanted == own else b.call(assignment.copy_of, a, wanted)


@implements()
def _from_nested(value: Any, dtype: Any, is_inferred: Any) -> Any:
    result = _filled(_first_shape(value), dtype, value)
    if _has_inner_list(value, is_inferred) and len(result) and result.size == 0:
        beyond_limit("compiled code cannot tell what array empty lists in a list make")
    return result


@operation()
def _has_inner_list(b: Builder, value: Value, is_inferred: Value) -> Value:
    """Tell whether a value holds lists that give another dtype or fewer axes if they are empty."""
    kinds = list(_parts(value.type))
    while kinds:
        if _differs_if_empty(kind := kinds.pop(), is_inferred.type.value):
            return const(True)
        kinds += kind.variants if isinstance(kind, Union) else _parts(kind)
    return const(False)


@operation()
def _filled(b: Builder, shape: Value, dtype: Value, value: Value) -> Value:
    result: Value = arrays.empty(b, shape, dtype)
    fill_from(b, View.of(result), value)
    return result


def fill_from(b: Builder, view: View, value: Value, may_overlap: bool = False) -> Value:
    """Write an array-like into an array row by row, or raise if it has another shape."""
    kinds = types.variants_of(value.type)
    if len(kinds) > 1 and (view.shape or depth_of(value.type) or types.NONE in kinds):
        return b.each_variant(value, lambda each: fill_from(b, view, each, may_overlap))
    b.check(bool(view.shape) == bool(depth_of(value.type)), ValueError, _RAGGED)
    if not view.shape:
        b.require(value != NONE, "compiled code has no arrays with None among their items")
        view.store(b, 0, assignment.as_item(b, value, view.dtype))
    elif isinstance(value.type, Array):
        shape = View.of(value).shape
        is_alike = len(shape) == len(view.shape) and scalars.all_equal(shape, view.shape)
        b.check(is_alike, ValueError, _RAGGED)
        if may_overlap:
            return b.call(assignment.assign, view.value(), value)
        assignment.copy_items(b, view, value)
    else:
        b.check(ir.equal(runtime(b.call(len, value)).word, view.shape[0]), ValueError, _RAGGED)
        for index, item in enumerate(unpack(value) if is_tuple(value) else ()):
            fill_from(b, _row(b, view, index), item, may_overlap)
        if not is_tuple(value):
            b.call(_fill_rows, view.value(), value, may_overlap)
    return NONE


def _row(b: Builder, view: View, index: Any) -> View:
    moved = view.moved(b, product(b, index, view.strides[0]), is_seen=len(view.shape) > 1)
    return moved._replace(shape=view.shape[1:], strides=view.strides[1:])


@implements()
def _fill_rows(result: Any, rows: Any, may_overlap: Any) -> None:
    for index, row in enumerate(rows):
        _fill_row(result, index, row, may_overlap)


@operation(splits=False)
def _fill_row(b: Builder, array: Value, index: Value, row: Value, may_overlap: Value) -> Value:
    view = View.of(array)
    target = _row(b, view, b.position(runtime(index).word, view.shape[0]))
    return fill_from(b, target, row, may_overlap.type.value)


def _differs_if_empty(kind: Any, is_dtype_inferred: bool = True) -> bool:
    """An empty list makes a float64 array of one axis, whatever its items would have been."""
    if not _is_list(kind) or kind.cls in types.SETS or not _parts(kind):
        return False
    return depth_of(kind) > 1 or (is_dtype_inferred and _dtypes(kind) != [np.dtype(float)])


@operation()
def exact_array(b: Builder, a: Value) -> Value:
    """Do `as_numpy`, but with NumPy's type also for a list that is empty."""
    return split_on_empty(b, [a], lambda given: b.call(as_numpy, *given))


def split_on_empty(
    b: Builder, values: list[Value], call: Callable[[list[Value]], Value], start: int = 0
) -> Value:
    """Do `call(values)` for a function that makes arrays of lists.

    Where a list is empty, and that changes the type of its array, a list without a type of item
    takes its place.
    """
    kinds = (types.variants_of(each.type) for each in values)
    due = [k for k, each in enumerate(kinds) if k >= start and any(map(_is_numbers_if_any, each))]
    if not due:
        return call(values)
    index = due[0]

    def go_on(value: Value) -> Value:
        return split_on_empty(b, [*values[:index], value, *values[index + 1 :]], call, index + 1)

    def if_empty() -> Value:
        comments, count = b.program.comments, len(b.program.comments)
        try:
            return go_on(sequences.build(b, list, [], site=(*b.program.stack, "empty")))
        except Unsupported as problem:
            b.refuse(f"compiled code cannot make this call with an empty list: {problem}")
        finally:  # what goes to Python from here does so for one value, and not for a form
            for key, (statement, text) in list(comments.items())[count:]:
                if isinstance(text, PythonCall):
                    comments[key] = statement, text._replace(reason=None)

    def split(value: Value) -> Value:
        if not _is_numbers_if_any(value.type):
            return go_on(value)
        return b.choose(scalars.truth(b, b.call(len, value)), lambda: go_on(value), if_empty)

    return b.each_variant(values[index], split)


def _is_numbers_if_any(kind: Any) -> bool:
    try:
        return _differs_if_empty(kind)
    except Unsupported:  # it has other things than numbers
        return False
