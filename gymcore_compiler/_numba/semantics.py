"""Python's meaning for code to which numba gives another: it is matched, or it is refused."""

import importlib
import operator
import random
from typing import Any, ClassVar

import numpy as np
from numba import njit, types
from numba.core import compiler, ir
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.errors import TypingError
from numba.core.ir_utils import get_definition, guard
from numba.core.typed_passes import NopythonTypeInference
from numba.core.untyped_passes import InlineClosureLikes
from numba.extending import intrinsic, models, overload, register_model

from gymcore.dynamics import arithmetic
from gymcore.error import DynamicsError
from gymcore_compiler._numba import primitives

try:
    HAS_BLAS = bool(importlib.import_module("scipy.linalg.cython_blas"))  # which numba's `@` calls
except ImportError:
    HAS_BLAS = False

_INTEGERS = types.Integer | types.Boolean
_INLINED: dict[str, Any] = {"jit_options": {"forceinline": True, "_nrt": True}, "strict": False}


def checked_power(x: Any, y: Any) -> Any:
    """Return `x ** y`. Compiled, an integer to a negative power raises, and is not rounded to 0."""
    return x**y


def exact_power(x: Any, y: Any) -> Any:
    """Return `checked_power(x, y)`, for floats from the C library as in Python."""
    return x**y


_c_power = njit(primitives.REPLACEMENTS[arithmetic.power], forceinline=True)


def _float_power(x: Any, y: Any) -> Any:
    if x == 0 and y < 0:
        raise ZeroDivisionError("division by zero, in a negative power of 0")
    return _c_power(x, y)


def _integer_power(x: Any, y: Any) -> Any:
    if y < 0:
        raise DynamicsError("a compiled integer has no negative powers: make the base a float")
    return x**y


@overload(checked_power, **_INLINED)  # type: ignore[untyped-decorator]
def _checked_power(x: Any, y: Any) -> Any:
    are_integers = isinstance(x, _INTEGERS) and isinstance(y, _INTEGERS)
    return _integer_power if are_integers else lambda x, y: x**y


@overload(exact_power, **_INLINED)  # type: ignore[untyped-decorator]
def _exact_power(x: Any, y: Any) -> Any:
    if types.float64 in (x, y) and all(isinstance(n, _INTEGERS | types.Float) for n in (x, y)):
        return _float_power
    return _checked_power(x, y)


def matmul(x: Any, y: Any) -> Any:
    """Return `x @ y`. numba's own needs SciPy, and floats of one type."""
    return x @ y


@overload(matmul, strict=False, jit_options={"_nrt": True})  # type: ignore[untyped-decorator]
def _matmul(x: Any, y: Any) -> Any:
    if not all(isinstance(each, types.Array) and each.ndim in (1, 2) for each in (x, y)):
        raise TypingError(f"a rule must use @ on arrays of one or two axes, found {x} and {y}")
    is_contiguous = "A" not in (x.layout, y.layout)
    if HAS_BLAS and is_contiguous and x.dtype == y.dtype and isinstance(x.dtype, types.Float):
        return lambda x, y: x @ y
    dtype = np.result_type(str(x.dtype), str(y.dtype)).type

    def inner(x: Any, y: Any) -> Any:
        if len(x) != len(y):
            raise ValueError("@: the shapes of the arrays do not match")
        total = dtype(0)
        for k in range(len(x)):
            total = dtype(total + dtype(x[k]) * dtype(y[k]))
        return total

    def by_rows(x: Any, y: Any) -> Any:
        product = np.empty(x.shape[:1] + y.shape[1:], dtype)
        for row in range(len(x)):
            product[row] = matmul(x[row], y)
        return product

    return by_rows if x.ndim == 2 else inner if y.ndim == 1 else lambda x, y: matmul(y.T, x)


class SequenceParameter(types.Array):  # type: ignore[misc]
    """A list or a tuple among the parameters, or a part of one. It is held as an array."""

    def __init__(self, array: Any) -> None:
        name = f"list or tuple ({array.dtype}, {array.ndim}d, {array.layout})"
        super().__init__(array.dtype, array.ndim, array.layout, True, name, array.aligned)

    def copy(self, *args: Any, **kwargs: Any) -> Any:
        """Return the type of a row or a slice, or of a new array."""
        array = super().copy(*args, **kwargs)
        return array if array.mutable else SequenceParameter(array)


register_model(SequenceParameter)(models.ArrayModel)


@intrinsic  # type: ignore[untyped-decorator]
def as_sequence(typing: Any, array: Any) -> Any:
    """Return the array as a `SequenceParameter`."""
    return SequenceParameter(array)(array), lambda context, builder, signature, args: args[0]


@intrinsic  # type: ignore[untyped-decorator]
def _as_plain_array(typing: Any, array: Any) -> Any:
    return types.Array.copy(array)(array), lambda context, builder, signature, args: args[0]


def _asarray(a: Any, dtype: Any = None) -> Any:
    return np.asarray(a, dtype)


@overload(_asarray, **_INLINED)  # type: ignore[untyped-decorator]
def _overload_asarray(a: Any, dtype: Any = None) -> Any:
    if isinstance(a, SequenceParameter):  # which numba would return as it is
        return lambda a, dtype=None: np.asarray(_as_plain_array(a), dtype)
    return lambda a, dtype=None: np.asarray(a, dtype)


def _assignments(state: Any) -> list[Any]:
    blocks = state.func_ir.blocks.values()
    found = (each for block in blocks for each in block.find_insts(ir.Assign))
    return [each for each in found if isinstance(each.value, ir.Expr)]


@register_pass(mutates_CFG=False, analysis_only=False)
class _ReplaceOperators(FunctionPass):  # type: ignore[misc]
    _name = "gymcore_replace_operators"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        operators = state.pipeline.operators
        for statement in _assignments(state):
            value = statement.value
            if value.op == "binop":
                value.fn = operators.get(value.fn, value.fn)
            elif value.op == "inplace_binop":  # which uses this one for all but arrays
                value.immutable_fn = operators.get(value.immutable_fn, value.immutable_fn)
            elif value.op == "getattr" and value.attr == "asarray":
                owner = guard(get_definition, state.func_ir, value.value)
                if getattr(owner, "value", None) is np:
                    statement.value = ir.Global("asarray", _asarray, value.loc)
        return True


@register_pass(mutates_CFG=False, analysis_only=True)
class _RefuseOtherMeanings(FunctionPass):  # type: ignore[misc]
    _name = "gymcore_refuse_other_meanings"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for value in (statement.value for statement in _assignments(state)):
            if value.op == "call":
                function = getattr(state.typemap[value.func.name], "typing_key", None)
                problem = _problem(function, [state.typemap[each.name] for each in value.args])
            elif value.op in ("unary", "binop", "inplace_binop"):
                operands = [value.value] if value.op == "unary" else [value.lhs, value.rhs]
                kinds = [state.typemap[each.name] for each in operands]
                problem = _problem(value.fn, kinds, is_operator=True)
            else:
                continue
            if problem:
                raise TypingError(problem, loc=value.loc)
        return False


def _problem(function: Any, operands: list[Any], is_operator: bool = False) -> str | None:
    """Say why compiled code would not do as Python does, for a function of these types."""
    home = getattr(function, "__module__", None) or ""
    owner = getattr(function, "__self__", None)
    if home.startswith("numpy.random") or isinstance(owner, random.Random | np.random.RandomState):
        return "a rule must draw from its rng, as no seed reaches a global generator"
    if function is operator.invert and isinstance(operands[0], types.Boolean):
        return "a rule must write `not` for a bool, as Python's ~True is -2"
    arrays = [each for each in operands if isinstance(each, types.Array)]
    if not arrays or not all(isinstance(each, SequenceParameter) for each in arrays):
        return None  # beside an array, NumPy converts a list
    if function is operator.contains and arrays[0].ndim == 1:
        return None
    if is_operator or function is bool:
        return (
            "a rule must index or loop over a list or tuple parameter, as operators would treat "
            "it as an array. For arithmetic on all entries, declare it as np.ndarray"
        )
    return None


class Pipeline(compiler.CompilerBase):  # type: ignore[misc]
    """numba's usual passes, and the two above."""

    #: The functions that take the places of operators.
    operators: ClassVar[dict[Any, Any]] = {operator.pow: exact_power, operator.matmul: matmul}

    def define_pipelines(self) -> list[Any]:
        """Return the one pipeline."""
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(_ReplaceOperators, InlineClosureLikes)
        passes.add_pass_after(_RefuseOtherMeanings, NopythonTypeInference)
        passes.finalize()
        return [passes]
