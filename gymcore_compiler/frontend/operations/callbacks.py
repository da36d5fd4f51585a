"""Calls that compiled code hands back to NumPy: those of functions that have no compiled form.

The type of the result is that of a call with made-up arguments, and each real call is checked.
"""

import itertools
import math
import time
import warnings
from typing import Any

import numpy as np

from gymcore_compiler import ir
from gymcore_compiler.errors import Unsupported
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.operations import storage
from gymcore_compiler.frontend.operations.arrays import View
from gymcore_compiler.frontend.operations.draws import note_draw
from gymcore_compiler.frontend.operations.registry import operation
from gymcore_compiler.frontend.program import PythonCall
from gymcore_compiler.frontend.values import NONE, Value, is_tuple, known, pack, unpack
from gymcore_compiler.runtime import heap, memory, types
from gymcore_compiler.runtime.deferred import Call
from gymcore_compiler.runtime.types import ITEM, Array, Const, Reference, Scalar, Tuple

# These act on files, on NumPy's settings, or on an array's own shape or memory.
_EFFECTS = ("npyio", "ufunc_config", "arrayprint", "records", "testing")
_METHODS_WITH_EFFECTS = {"tofile", "dump", "resize", "setflags", "spawn", "fromfile"}
# The lengths and the numbers to make arguments of, where they are not known. None is 1 / length.
_LENGTHS, _NUMBERS = (2, 3, 1, 256), (1, None, 0, 2)


def is_numpys(function: Any) -> bool:
    """Tell whether this is a function of NumPy's or of `math` that acts only on its arguments."""
    if getattr(function, "__name__", "") in _METHODS_WITH_EFFECTS:
        return False
    is_clock = function is time.perf_counter  # which RecordEpisodeStatistics reads
    if is_clock or getattr(function, "__self__", None) is math:
        return True
    # `numba.vectorize` keeps its ufunc in an attribute.
    owners = function, getattr(function, "__self__", None), getattr(function, "ufunc", None)
    if any(isinstance(each, np.ufunc) for each in owners):
        return True
    name = getattr(function, "__name__", "")
    if any(vars(cls).get(name) is function for cls in (np.ndarray, np.random.Generator)):
        return True
    module = str(getattr(function, "__module__", ""))
    own = getattr(getattr(function, "__wrapped__", function), "__globals__", {}).get("__name__", "")
    is_pure = not any(word in f"{module} {own}" for word in (*_EFFECTS, "random"))
    return module.partition(".")[0] == "numpy" and is_pure and not isinstance(function, type)


@operation()
def in_numpy(b: Builder, function: Value, *args: Value, **keywords: Value) -> Value:
    """Have Python make a call while the kernel waits."""
    call = pack([*args, *keywords.values()], Call(known(function), tuple(keywords)))
    return call_python(b, call, _result_type(call.type))


@operation()
def reshape_in_numpy(b: Builder, array: Value, like: Value) -> Value:
    """Have NumPy give an array the shape of another."""
    return call_python(b, pack([array, b.call(np.shape, like)], Call(np.reshape)), like.type)


def call_python(b: Builder, call: Value, kind: Any) -> Value:
    """Have Python make a call, whose result has the type `kind`."""
    for each in unpack(call):
        if each.type.cls is np.random.Generator:
            note_draw(b, each)
        elif isinstance(each.type, Array) and (
            kind == types.NONE or "out" in call.type.cls.keywords
        ):
            b.table.written_tables |= each.type.tables
    tables = frozenset().union(*(getattr(each, "tables", ()) for each in call.type.items))
    number = b.program.callbacks.setdefault((call.type, kind), len(b.program.callbacks))
    block = b.let(heap.allocate(max(len(call.words), len(types.words_of(kind))), 0))
    storage.store(b, call, block)
    b.emit(ir.store(ir.STATE, memory.IS_ANSWERED, 0))
    b.emit(ir.call_address(ir.load(ir.STATE, memory.CALLBACK), number, block))
    b.comment(-1, PythonCall(_name_of(call.type.cls.function), b.program.why_in_python))
    b.emit(ir.check(ir.load(ir.STATE, memory.IS_ANSWERED), memory.RAISED_IN_PYTHON))
    return _keep(b, storage.load(b, kind, block), tables)


def _name_of(function: Any) -> str:
    name = getattr(function, "__qualname__", getattr(function, "__name__", "a function"))
    if isinstance(owner := getattr(function, "__self__", None), np.ufunc):
        return f"np.{owner.__name__}.{function.__name__}"
    module = "numpy" if isinstance(function, np.ufunc) else getattr(function, "__module__", None)
    path = [each for each in (module or "builtins").split(".") if not each.startswith("_")]
    return ".".join([*path, name]).replace("numpy.", "np.").removeprefix("builtins.")


def hand_over(b: Builder, why: str, function: Any, args: Any, keywords: dict[str, Value]) -> Value:
    """Do `in_numpy` for a call that the library does not serve, and keep the reason."""
    b.program.why_in_python = why
    try:
        return b.call(in_numpy, function, *args, **keywords)
    finally:
        b.program.why_in_python = None


def _keep(b: Builder, result: Value, tables: frozenset[str]) -> Value:
    """Copy the new arrays of a result, which Python keeps only until the next call."""
    if is_tuple(result):
        return pack([_keep(b, each, tables) for each in unpack(result)], result.type.cls)
    if not isinstance(result.type, Array):
        return result
    view = View.of(result)._replace(tables=tables)
    borrowed = view._replace(block=memory.EXTERNAL).value()
    return b.choose(ir.less(view.block, 0), lambda: b.call(np.copy, borrowed), view.value)


def _result_type(call: Tuple) -> Any:
    name, problem = getattr(call.cls.function, "__name__", "this function"), None
    for number, length in itertools.product(_NUMBERS, _LENGTHS):
        arguments = [_example(each, length, number) for each in call.items]
        try:
            with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
                result = call.cls(*arguments)
        except Exception as error:
            problem = problem or error
        else:
            return _type_of(name, result)
    raise Unsupported(f"compiled code cannot tell what NumPy's {name} returns here ({problem})")


def _example(kind: Any, length: int, number: int | None) -> Any:
    if isinstance(kind, types.Union):
        return _example(kind.variants[-1], length, number)
    if isinstance(kind, Const) and (isinstance(kind.value, type) or not callable(kind.value)):
        return kind.value
    if isinstance(kind, Scalar):
        return kind.cls(1 / length if number is None else number)
    if isinstance(kind, Array):
        shape = [length if n is None else n for n in kind.shape]
        array = np.full(shape, 1 / max(shape[-1], 1) if number is None else number, kind.dtype)
        return array + np.eye(*shape, dtype=kind.dtype) if len(shape) == 2 and number else array
    if isinstance(kind, Tuple) and kind.cls in (tuple, slice, range):
        items = [_example(each, length, number) for each in kind.items]
        return tuple(items) if kind.cls is tuple else kind.cls(*items)
    if isinstance(kind, Reference) and kind.cls in types.SEQUENCES and kind.cls not in types.SETS:
        item = kind.fields.get(ITEM, types.FLOAT)
        return kind.cls([_example(item, length, number) for _ in range(length)])
    if kind.cls is np.random.Generator:
        return np.random.default_rng(0)
    raise Unsupported(f"compiled code cannot hand {types.describe_type(kind)} to NumPy")


def _type_of(name: str, result: Any) -> Any:
    if result is None:
        return NONE.type
    if isinstance(result, tuple | list):
        cls = type(result) if hasattr(result, "_fields") else tuple
        return Tuple(tuple(_type_of(name, each) for each in result), cls)
    if type(result) is np.ndarray and result.ndim and types.is_supported(result.dtype):
        return Array(np.dtype(result.dtype.str), (None,) * result.ndim)
    if number := types.number_type(result[()] if type(result) is np.ndarray else result):
        return number
    found = getattr(result, "dtype", type(result).__name__)
    raise Unsupported(f"NumPy's {name} returns {found} values, which compiled code does not have")
