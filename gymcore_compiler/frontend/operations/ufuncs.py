"""Ufuncs, and the operators of numbers and arrays."""

import functools
import operator
from typing import Any

import numpy as np

from gymcore_compiler import ir
from gymcore_compiler.errors import WrongType
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.forms import AnyArray, Nested, Number
from gymcore_compiler.frontend.operations import inner_loops, numpy_arithmetic, scalars
from gymcore_compiler.frontend.operations.array_likes import as_numpy, split_on_empty
from gymcore_compiler.frontend.operations.arrays import View
from gymcore_compiler.frontend.operations.broadcasting import elementwise
from gymcore_compiler.frontend.operations.numpy_arithmetic import COMPARISONS, apply_ufunc
from gymcore_compiler.frontend.operations.python_arithmetic import apply_python
from gymcore_compiler.frontend.operations.registry import operation
from gymcore_compiler.frontend.values import NONE, Value, const, is_number, runtime
from gymcore_compiler.runtime import memory, numpy_behaviour, types
from gymcore_compiler.runtime.types import INT, Array, Const, Scalar, Union

OF_OPERATOR: dict[Any, Any] = {
    **{operator.add: np.add, operator.sub: np.subtract, operator.mul: np.multiply},
    **{operator.truediv: np.true_divide, operator.floordiv: np.floor_divide},
    **{operator.mod: np.remainder, operator.pow: np.power, operator.and_: np.bitwise_and},
    **{operator.or_: np.bitwise_or, operator.xor: np.bitwise_xor, operator.matmul: np.matmul},
    **{operator.lshift: np.left_shift, operator.rshift: np.right_shift, abs: np.absolute},
    **{operator.neg: np.negative, operator.pos: np.positive, operator.invert: np.invert},
    **{operator.eq: np.equal, operator.ne: np.not_equal, operator.lt: np.less},
    **{operator.le: np.less_equal, operator.gt: np.greater, operator.ge: np.greater_equal},
}
_WIDE = {np.int64: int, np.float64: float, int: int, float: float}
_ALIKE = np.add, np.subtract, np.multiply, np.negative, np.absolute, *COMPARISONS
#: Those of NumPy's ufuncs that make one number of one or two.
UFUNCS = {
    each
    for each in vars(np).values()
    if isinstance(each, np.ufunc) and each.nout == 1 and not each.signature and each is not np.isnat
}


def as_operand(value: Value) -> Value:
    """Most versions of NumPy take a member of an `IntEnum` for an int64, and not for Python's."""
    if (number := scalars.as_number(value)) == value:
        return value
    is_weak = np.add(np.zeros(1, np.float32), value.type.value).dtype == np.float32
    return number if is_weak else const(np.int64(number.type.value))


def apply_operator(b: Builder, op: Any, values: list[Value]) -> Value:
    """Apply an operator to numbers, or to NumPy's values and what NumPy can make arrays of."""
    ufunc = OF_OPERATOR[op]
    if op is operator.matmul:
        if all(map(is_number, values)):
            raise WrongType("numbers have no matrix product")
        return b.call(np.matmul, *values)
    if not all(map(is_number, values)):
        return _apply_to_arrays(b, ufunc, values)
    if all(each.type.cls in (bool, int, float) for each in values):
        return apply_python(b, ufunc, *values)
    return apply_ufunc(b, ufunc, *values, is_operator=True)


def apply_in_place(b: Builder, op: Any, array: Value, value: Value) -> Value:
    """Do `array += value`, or the like."""
    if op is operator.matmul:
        return b.call(np.ndarray.__imatmul__, array, value)
    if isinstance(value.type, Union):
        return b.distribute(
            (op, "in place"), [array, value], lambda b, *x: apply_in_place(b, op, *x)
        )
    return _apply_to_arrays(b, OF_OPERATOR[op], [array, as_operand(value)], array)


def _apply_to_arrays(b: Builder, ufunc: Any, values: list[Value], out: Value = NONE) -> Value:
    """For some exponents, `**` calls another ufunc than `power`, whose last bits differ."""
    base, exponent, cases = values[0], values[-1], list[Any]()
    if ufunc is np.power and isinstance(base.type, Array) and is_number(exponent):
        shortcuts = numpy_behaviour.power_shortcuts(base.type.dtype, exponent.type.cls)
        for number, shortcut in shortcuts.items():
            call = functools.partial(call_ufunc, b, shortcut, base, out=out)
            if shortcut in UFUNCS and not isinstance(exponent.type, Const):
                cases.append((ir.equal(exponent.word, number), call))
            elif shortcut in UFUNCS and exponent.type.value == number:
                return call()
    return b.branch([*cases, (True, lambda: call_ufunc(b, ufunc, *values, out=out))])


def apply_to_unions(b: Builder, op: Any, values: list[Value]) -> Value | None:
    """Apply an operator to numbers of several types without a branch, or else return None.

    Python's 64-bit numbers compute as NumPy's do, apart from their errors and their comparisons of
    large integers with floats. So little but the result's tag depends on theirs.
    """
    ufunc, values = OF_OPERATOR[op], list(map(runtime, values))
    each = [{_WIDE.get(v.cls) for v in types.variants_of(value.type)} for value in values]
    if ufunc not in _ALIKE or any(len(classes) > 1 or None in classes for classes in each):
        return None
    plain = [Value(Scalar(cls), v.words[-1:]) for v, [cls] in zip(values, each, strict=True)]
    numpys = [Value(types.scalar_of(v.type.cls), v.words) for v in plain]
    if any(not isinstance(v.type, Union) and not v.type.is_python for v in values):
        return apply_ufunc(b, ufunc, *numpys, is_operator=True)
    pairs = zip(values, plain, strict=True)
    is_python = scalars.both(
        *(b.is_variant(v, p.type) for v, p in pairs if isinstance(v.type, Union))
    )
    result = apply_ufunc(b, ufunc, *numpys, is_operator=True, warns=scalars.negate(is_python))
    word, own, tag = result.word, Scalar(type(result.type.cls().item())), b.program.tag
    if own == INT:
        wraps = numpy_arithmetic.overflows(ufunc, own.dtype, [v.word for v in plain], word)
        b.check(scalars.negate(scalars.both(is_python, wraps)), *memory.ERRORS[memory.OVERFLOW])
    elif ufunc in COMPARISONS and each[0] != each[1]:
        word = b.let(ir.select(is_python, runtime(apply_python(b, ufunc, *plain)).word, word))
    chosen = b.let(ir.select(is_python, tag(own), tag(result.type)))
    return Value(Union((own, result.type)), (chosen, word))


def call_ufunc(b: Builder, ufunc: Any, *operands: Value, out: Value = NONE) -> Value:
    """Call a ufunc of NumPy's."""

    def with_arrays(given: list[Value]) -> Value:
        values = [each if is_number(each) else b.call(as_numpy, each) for each in given]
        if any(isinstance(each.type, Union) for each in values):
            return b.call(ufunc, *values, out=out)
        return _call_ufunc(b, ufunc, values, out)

    # Beside a row of several items, an empty list is an error whatever its type.
    lengths = [x.type.shape[-1] for x in (*operands, out) if getattr(x.type, "shape", ())]
    if any(each not in (None, 0, 1) for each in lengths):
        return with_arrays(list(operands))
    return split_on_empty(b, list(operands), with_arrays)


def _call_ufunc(b: Builder, ufunc: Any, values: list[Value], out: Value) -> Value:
    if out == NONE and all(map(is_number, values)):
        return apply_ufunc(b, ufunc, *values)
    dtypes = numpy_arithmetic.resolve(b, ufunc, values)
    if out != NONE:
        if not np.can_cast(dtypes[-1], out.type.dtype, "same_kind"):
            numpy_arithmetic.fail_as_numpy(b, ufunc, values, out)
        ranks = (len(each.type.shape) for each in values if isinstance(each.type, Array))
        fits = max(ranks, default=0) <= len(View.of(out).shape)
        b.check(fits, ValueError, "an operand has more axes than the output")
    values = [
        numpy_arithmetic.as_operand(b, each, dtype) if is_number(each) else each
        for each, dtype in zip(values, dtypes, strict=False)
    ]
    if numpy_arithmetic.find_rule(b, ufunc, dtypes[0]) is None:
        return inner_loops.apply_loop(b, ufunc, dtypes, values, out)

    def compute(b: Builder, *items: Value) -> Value:
        return apply_ufunc(b, ufunc, *items)

    test = functools.partial(numpy_arithmetic.is_suspect, ufunc, dtypes[-1], [])
    test_floats = test if dtypes[-1].kind == "f" else None
    return elementwise(b, ufunc, compute, values, out, is_suspect=test_floats)


def _define_ufunc(ufunc: Any) -> None:
    def of_one(
        b: Builder, x: Number | AnyArray | Nested, /, *, out: AnyArray | None = NONE
    ) -> Value:
        return call_ufunc(b, ufunc, as_operand(x), out=const(out))

    def of_two(
        b: Builder,
        x1: Number | AnyArray | Nested,
        x2: Number | AnyArray | Nested,
        /,
        *,
        out: AnyArray | None = NONE,
    ) -> Value:
        return call_ufunc(b, ufunc, as_operand(x1), as_operand(x2), out=const(out))

    operation(ufunc)(of_one if ufunc.nin == 1 else of_two)


for _ufunc in sorted(UFUNCS, key=lambda each: each.__name__):
    _define_ufunc(_ufunc)
