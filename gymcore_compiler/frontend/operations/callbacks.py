"""Calls that compiled code hands back to NumPy: those of functions that have no compiled form.

The type of the result is that of a call with made-up arguments, and each real call is checked.
"""

import inspect
import math
import sys
import time
from collections.abc import Hashable
from types import FunctionType
from typing import Any

import numpy as np

from gymcore_compiler import ir
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.inference import OF_SPACE
from gymcore_compiler.frontend.operations import arrays, effects, examples, sequences, storage
from gymcore_compiler.frontend.operations.arrays import View
from gymcore_compiler.frontend.operations.draws import note_draw
from gymcore_compiler.frontend.operations.registry import operation
from gymcore_compiler.frontend.program import PythonCall
from gymcore_compiler.frontend.values import Value, is_number, is_tuple, known, pack, unpack
from gymcore_compiler.runtime import heap, memory, types
from gymcore_compiler.runtime.callbacks import NEW, ListOf, has_memory
from gymcore_compiler.runtime.deferred import Call
from gymcore_compiler.runtime.types import NEVER, Array, Reference, Tuple, Union

# These act on files, on NumPy's settings, or on an array's own shape or memory.
_EFFECTS = ("npyio", "ufunc_config", "arrayprint", "records", "testing")
_FUNCTIONS_WITH_EFFECTS = np.fromfile, np.require
_METHODS_WITH_EFFECTS = {"tofile", "dump", "resize", "setflags", "spawn"}
_METHODS_WITH_EFFECTS |= {"__setstate__", "__init__", "__setattr__"}
# Python's own functions of numbers, and the clock that RecordEpisodeStatistics reads.
_PYTHONS = round, pow, divmod, time.perf_counter


def is_numpys(function: Any) -> bool:
    """Tell whether this is a function of numbers or arrays that acts only on its arguments."""
    if not (callable(function) and isinstance(function, Hashable)):
        return False
    name = getattr(function, "__name__", "")
    if name in _METHODS_WITH_EFFECTS and vars(np).get(name) is not function:
        return False
    if any(function is each for each in _FUNCTIONS_WITH_EFFECTS):
        return False
    if any(function is each for each in _PYTHONS) or getattr(function, "__self__", None) is math:
        return True
    for ufunc in (function, getattr(function, "__self__", None)):
        if isinstance(ufunc, np.ufunc):  # one from `frompyfunc` has only a loop over objects
            return any("O" not in each for each in ufunc.types) or _is_exported(ufunc)
    cls = getattr(function, "__objclass__", np.random.Generator)
    is_numeric = cls in (int, float, np.ndarray, np.random.Generator) or issubclass(cls, np.generic)
    if is_numeric and vars(cls).get(name) is function:
        return True
    module = str(getattr(function, "__module__", ""))
    own = getattr(getattr(function, "__wrapped__", function), "__globals__", {}).get("__name__", "")
    is_pure = not any(word in f"{module} {own}" for word in (*_EFFECTS, "random"))
    is_own = own.partition(".")[0] in ("numpy", "") and _is_exported(function)
    return module.partition(".")[0] == "numpy" and is_pure and is_own


def _is_exported(function: Any) -> bool:
    """Tell whether NumPy has this very function, and not only a wrapper of the author's code."""
    if isinstance(function, type | np.vectorize):
        return False
    home = sys.modules.get(str(getattr(function, "__module__", "")), np)
    if type(function) is FunctionType:
        return str(function.__globals__.get("__name__")).startswith("numpy") and (
            not function.__closure__ or getattr(home, function.__name__, None) is function
        )
    return any(each is function for module in (home, np) for each in vars(module).values())


def _pack_call(function: Any, args: Any, keywords: dict[str, Value]) -> Value:
    if getattr(function, "__objclass__", None) is np.ndarray and args and is_number(args[0]):
        # The front end looks for the methods of NumPy's numbers among those of its arrays.
        function = getattr(args[0].type.cls, function.__name__, function)
    call = pack([*args, *keywords.values()], Call(function, tuple(keywords)))
    examples.require_plain(Tuple(call.type.items))
    return call


@operation()
def in_numpy(b: Builder, function: Value, /, *args: Value, **keywords: Value) -> Value:
    """Have Python make a call while the kernel waits."""
    call = _pack_call(known(function), args, keywords)
    if call.type.cls.function is np.random.Generator.shuffle and sequences.is_list(args[1]):
        order = b.call(np.arange, b.call(len, args[1]))  # Python would shuffle a copy of the list
        in_numpy(b, function, args[0], order, *args[2:], **keywords)
        return b.call(_reorder, args[1], order)
    return call_python(b, call, examples.result_type(b.table, call.type))


def _reorder(items: Any, order: Any) -> None:
    old = list(items)
    for index in range(len(order)):
        items[index] = old[order[index]]


@operation()
def in_numpy_like(
    b: Builder, like: Value, function: Value, /, *args: Value, **named: Value
) -> Value:
    """Do `in_numpy` for a call whose result is known to have the type of a value."""
    return call_python(b, _pack_call(known(function), args, named), types.widened(like.type))


def call_python(b: Builder, call: Value, kind: Any) -> Value:
    """Have Python make a call, whose result has the type `kind`. For `NEVER`, it is to raise."""
    arrays.require_memory(b, call)
    tables = _tables_in(call.type)
    if OF_SPACE in tables and call.type.cls.function in (np.shares_memory, np.may_share_memory):
        b.table.shows_space_parts = True
    for each in unpack(call):
        if each.type.cls is np.random.Generator:
            note_draw(b, each)
    may_have_output = b.program.why_in_python and len(call.type.items) > 1  # by its position
    if kind == types.NONE or may_have_output or _has_output(call.type):
        b.table.written_tables |= tables
    for output in _outputs(call, kind):
        is_foreign = examples.may_change(output.type) or arrays.FOREIGN in _tables_in(output.type)
        b.require(not is_foreign, arrays.FOREIGN_WRITE)
        if types.words_of(output.type):
            effects.note_store(b, output.words[0] if isinstance(output.type, Array) else 0)
    number = b.program.callbacks.setdefault((call.type, kind), len(b.program.callbacks))
    size = len(types.words_of(kind))
    block = b.let(heap.allocate(max(len(call.words), size + 2), 0))
    storage.store(b, call, block)
    b.emit(ir.store(ir.STATE, memory.IS_ANSWERED, 0))
    b.emit(ir.call_address(ir.load(ir.STATE, memory.CALLBACK), number, block))
    why = None if kind is NEVER else b.program.why_in_python  # an error need not be quick
    b.comment(-1, PythonCall(_name_of(call.type.cls.function), why))
    b.emit(ir.check(ir.load(ir.STATE, memory.IS_ANSWERED), memory.RAISED_IN_PYTHON))
    if kind is NEVER:
        b.fail(*memory.ERRORS[0])
    result = storage.load(b, kind, block)
    if not has_memory(kind):
        return result
    address, count = (b.let(ir.load(block, size + each)) for each in range(2))
    new = b.let(heap.allocate((count + 7) >> 3, 0))
    b.emit(ir.copy_bytes(new, address, count))
    if OF_SPACE in tables and not examples.may_return_view(call.type):
        tables -= {OF_SPACE}
    return _keep(b, result, new, tables)


def _tables_in(kind: Any, outer: tuple[Any, ...] = ()) -> frozenset[str]:
    if isinstance(kind, Array):
        return kind.tables
    parts = getattr(kind, "variants", getattr(kind, "items", ()))
    if isinstance(kind, Reference) and kind.cls in types.SEQUENCES and kind not in outer:
        parts = kind.fields.values()
    return frozenset().union(*(_tables_in(each, (*outer, kind)) for each in parts))


def _outputs(call: Value, kind: Any) -> list[Value]:
    """Return the arguments that a call, whose result has the type `kind`, is to write into."""
    function, names, given = call.type.cls.function, call.type.cls.keywords, unpack(call)
    count = len(given) - len(names)
    found = [x for name, x in zip(names, given[count:], strict=True) if name == "out"]
    if isinstance(function, np.ufunc):
        found += given[function.nin : count]
    elif kind == types.NONE:  # as `np.copyto` and `shuffle` do
        found += [each for each in given if each.type.cls is not np.random.Generator][:1]
    else:
        found += given[_place_of_output(function, count) : count][:1]
        options: dict[str, Any] = dict(
            zip(_positional_names(function) or (), given[:count], strict=False)
        )
        options |= zip(names, given[count:], strict=True)
        options = {name: known(x) for name, x in options.items()}
        is_in_place = function is np.nan_to_num and options.get("copy", True) is not True
        found += given[: is_in_place or options.get("overwrite_input", False) is not False]
    return [x for each in found for x in (unpack(each) if is_tuple(each) else [each])]


def _positional_names(function: Any) -> list[str] | None:
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):  # older NumPy does not describe its functions in C
        return None
    return [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]


def _place_of_output(function: Any, count: int) -> int:
    """Return which of `count` arguments may be a function's `out`, or else `count`."""
    if (names := _positional_names(function)) is None:
        return max(count - 1, 2)
    return names.index("out") if "out" in names else count


def _has_output(call: Tuple) -> bool:
    """Tell whether a call that returns something may also write into an argument."""
    function, keywords = call.cls.function, call.cls.keywords
    is_given = isinstance(function, np.ufunc) and len(call.items) - len(keywords) > function.nin
    return is_given or not {"out", "copy", "overwrite_input", "inplace"}.isdisjoint(keywords)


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


def _keep(b: Builder, result: Value, new: Any, tables: frozenset[str]) -> Value:
    """Return a result whose new arrays and lists lie in the block `new`, as an ordinary value."""
    kind = result.type
    if not has_memory(kind):
        return result
    if isinstance(kind, Union):
        return b.each_variant(result, lambda each: _keep(b, each, new, tables))
    if isinstance(kind, Array):
        view = View.of(result)
        block = b.let(ir.select(ir.equal(view.block, NEW), new, view.block))
        return view._replace(block=block, tables=tables | view.tables).value()
    if not isinstance(kind.cls, ListOf):
        return pack([_keep(b, each, new, tables) for each in unpack(result)], kind.cls)
    items, item = sequences.build(b, list, [], site=(*b.program.stack, kind)), kind.cls.item
    if item is not NEVER:
        (start, count), size = result.words, 8 * len(types.words_of(item))
        with b.count(0, count) as index:
            given = storage.load(b, item, b.let(new + start + index * size))
            b.call(list.append, items, _keep(b, given, new, tables))
    return items
