"""An array's `flat`, which compiled code has only to index it or to loop over it at once."""

import ast
from typing import Any

import numpy as np

from gymcore_compiler.errors import Unsupported
from gymcore_compiler.frontend import forms
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.forms import Array
from gymcore_compiler.frontend.operations import callbacks, indexing
from gymcore_compiler.frontend.operations.array_likes import as_numpy
from gymcore_compiler.frontend.operations.callbacks import in_numpy_like
from gymcore_compiler.frontend.operations.floating_errors import is_rare
from gymcore_compiler.frontend.operations.refusals import beyond_limit
from gymcore_compiler.frontend.operations.registry import implements, operation
from gymcore_compiler.frontend.operations.views import may_overlap, try_shape
from gymcore_compiler.frontend.values import Value, is_tuple, pack, unpack
from gymcore_compiler.library.indices import Slice
from gymcore_compiler.library.rearranging import ManyCounts
from gymcore_compiler.runtime.callbacks import read_flat, write_flat

# Python's functions that only take the items, and those of them that take all at once.
_EAGER = "list", "tuple", "set", "sorted", "sum", "min", "max", "any", "all", "len"
_LAZY = "enumerate", "zip", "map", "filter"
# NumPy's that only read them. Others may give a view or a read-only copy, even `np.array`.
_READING = {"sum", "prod", "mean", "average", "std", "var", "median", "ptp", "any", "all"}
_READING |= {"min", "max", "amin", "amax", "argmin", "argmax", "count_nonzero", "nonzero", "dot"}
_READING |= {"cumsum", "cumprod", "sort", "argsort", "unique", "bincount", "fromiter", "isin"}
_READING |= {"array_equal", "allclose", "isclose", "where", "append", "size", "shape", "ndim"}


@operation(np.ndarray.flat)
def flat(b: Builder, a: Array, /) -> Value:
    stack: list[Any] = [None, None, *b.program.stack]
    outer, node = stack[-2:]
    inside = ast.walk(outer) if isinstance(outer, ast.AST) else ()
    parent: Any = next((x for x in inside if node in ast.iter_child_nodes(x)), None)
    if isinstance(parent, ast.Subscript) and parent.value is node:
        return pack([a], np.flatiter)
    name = getattr(parent.func, "id", None) if isinstance(parent, ast.Call) else None
    owner = getattr(getattr(getattr(parent, "func", None), "value", None), "id", None)
    is_unpacked = isinstance(parent, ast.Assign) and isinstance(parent.targets[0], ast.Tuple)
    is_read_by_numpy = owner in ("np", "numpy") and _only_reads(parent, node)
    if name in _EAGER or is_read_by_numpy or is_unpacked or isinstance(parent, ast.Starred):
        return b.call(np.ravel, a)
    is_searched = isinstance(parent, ast.Compare) and isinstance(parent.ops[-1], ast.In | ast.NotIn)
    if is_searched and parent.comparators[-1] is node:
        return b.call(iter, b.call(np.ravel, a))
    if name in _LAZY or isinstance(parent, ast.For | ast.comprehension):
        return b.call(_live_view, a)
    raise Unsupported("compiled code can only index .flat, or loop over it: use ravel()")


def _only_reads(call: Any, argument: Any) -> bool:
    function = vars(np).get(call.func.attr)
    inputs = call.args[: function.nin] if isinstance(function, np.ufunc) else ()
    return call.func.attr in _READING or argument in inputs


@implements()
def _live_view(a: Any) -> Any:
    is_view, view = try_shape(a, (-1,))
    if not is_view:
        beyond_limit("compiled code cannot loop over the .flat of such a view: use ravel()")
    return view


def _is_plain(key: Value) -> bool:
    return forms.accepts(forms.Count | Slice | ManyCounts, key.type) and not is_tuple(key)


@operation(indexing.get_from_flat)
def _get(b: Builder, owner: Value, key: Value) -> Value:
    if _is_plain(key):
        return b.call(_read, *unpack(owner), key)
    return callbacks.hand_over(b, "the index is rare", read_flat, [*unpack(owner), key], {})


@implements()
def _read(a: Any, key: Any) -> Any:
    found = a.reshape(-1)[key]
    return found.copy() if isinstance(key, slice) else found


@operation(indexing.set_in_flat)
def _set(b: Builder, owner: Value, key: Value, value: Value) -> Value:
    given = [*unpack(owner), key, value]
    if _is_plain(key) and forms.accepts(forms.ArrayLike, value.type):
        return b.call(_write, *given)
    return b.call(in_numpy_like, None, write_flat, *given)


@implements()
def _write(a: Any, key: Any, value: Any) -> None:
    """NumPy repeats values that are too few, and reads them and the indices as it writes."""
    is_view, view = try_shape(a, (-1,))
    is_single = isinstance(key, int | np.integer)
    if np.ndim(value) > (0 if is_single else 1) or is_rare(
        not is_view
        or may_overlap(a, key)
        or may_overlap(a, value)
        or (np.ndim(value) > 0 and len(value) != len(view[key]))
    ):
        in_numpy_like(None, write_flat, a, key, value)
    else:
        view[key] = value if is_single else as_numpy(value, a.dtype)
