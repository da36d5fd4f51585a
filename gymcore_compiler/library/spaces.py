"""What an env may ask of its spaces.

The library has `contains` for gymcore's own classes. Any other is translated as it is written.
"""

import math
from collections import deque
from types import FunctionType
from typing import Annotated, Any, TypeAlias

import numpy as np

from gymcore.discovery.conversion import converted
from gymcore.error import InvalidAction, InvalidValue
from gymcore.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Space, Tuple, flatten
from gymcore.spaces.actions import check_action
from gymcore_compiler.errors import Unsupported
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.forms import Anything, Form
from gymcore_compiler.frontend.operations import provided
from gymcore_compiler.frontend.operations.assumptions import note_assumption
from gymcore_compiler.frontend.operations.callbacks import call_python
from gymcore_compiler.frontend.operations.object_items import category_of
from gymcore_compiler.frontend.operations.refusals import unsupported
from gymcore_compiler.frontend.operations.registry import find_implementation, implements, operation
from gymcore_compiler.frontend.operations.special_methods import note_whole_space
from gymcore_compiler.frontend.source import source_of
from gymcore_compiler.frontend.values import Value, const, known, pack
from gymcore_compiler.library.creation import as_numpy
from gymcore_compiler.runtime import types
from gymcore_compiler.runtime.assumptions import Dispatch, Method
from gymcore_compiler.runtime.deferred import Call
from gymcore_compiler.runtime.objects import is_space_class

_STANDARD = Box, Discrete, MultiDiscrete, MultiBinary, Tuple, Dict
_REFERENCE_LIBRARIES = "gymnasium.spaces.", "gym.spaces."


def _spaces(cls: type) -> Form:
    return Form(
        f"a {cls.__name__}", lambda x: isinstance(x, types.Const) and issubclass(x.cls, cls)
    )


AnySpace: TypeAlias = Annotated[
    Any, Form("a space", lambda kind: isinstance(kind, types.Const) and is_space_class(kind.cls))
]


@operation(provided.space_contains)
def contains(b: Builder, space: Value, x: Value) -> Value:
    own, cls = known(space), space.type.cls
    method = note_assumption(b, cls, "contains")
    operator_method = note_assumption(b, cls, "__contains__")
    is_usual = getattr(operator_method, "__qualname__", "") == "Space.__contains__"
    is_hidden = note_assumption(b, Method(own, "contains"), "is_hidden")
    if is_hidden or not is_usual or not isinstance(method, FunctionType):
        raise Unsupported(f"this {cls.__name__} has a __contains__ or a contains of its own kind")
    if find_implementation(method) or not method.__module__.startswith(_REFERENCE_LIBRARIES):
        return b.call(method, space, x)
    code, variables, length = b.code, b.variables, len(b.code)
    try:
        return b.call(pack([], source_of(method)), space, x)
    except Unsupported:  # as for a list in a Box, of which Gymnasium warns
        b.variables, code[length:] = variables, []
        return call_python(b, pack([space, x], Call(method)), types.BOOL)


@implements()
def has_shape(x: Any, shape: Any) -> Any:
    """Tell whether a value would make an array of numbers with this shape."""
    if isinstance(x, np.ndarray):
        return x.shape == shape
    if category_of(x) != "sequence":
        return category_of(x) == "number" and not shape
    if not shape or len(x) != shape[0]:
        return False
    return _have_shape(x, shape[1:]) if len(x) else len(shape) == 1


def _have_shape(items: Any, shape: Any) -> Any:
    return all(has_shape(each, shape) for each in items)


def _is_within(x: Any, low: Any, high: Any) -> Any:
    return bool(np.all((low <= x) & (x <= high)))


@implements(Box.contains)
def box_contains(space: Annotated[Any, _spaces(Box)], /, x: Anything) -> Any:
    if not has_shape(x, space.shape):
        return False
    if isinstance(x, np.ndarray):
        return np.can_cast(x.dtype, space.dtype) and _is_within(x, space.low, space.high)
    return _box_contains_numbers(space, as_numpy(x))


@implements()
def _box_contains_numbers(space: Any, given: Any) -> Any:
    if space.dtype.kind == "f":
        with np.errstate(all="ignore"):
            given = as_numpy(given, space.dtype)
    elif given.dtype.kind == "f":
        if not np.all((np.floor(given) == given) & (given >= -(2.0**63)) & (given < 2.0**63)):
            return False
        given = as_numpy(given, int)
    return _is_within(given, space.low, space.high)


@implements(Discrete.contains)
def discrete_contains(space: Annotated[Any, _spaces(Discrete)], /, x: Anything) -> Any:
    if isinstance(x, np.generic | np.ndarray):
        if x.shape or x.dtype.kind not in "iu" or not np.can_cast(x.dtype, space.dtype):
            return False
    elif not isinstance(x, int):
        return False
    return int(space.start) <= int(x) <= int(space.start) + (int(space.n) - 1)


def _is_array_like(x: Any, shape: Any) -> Any:
    return isinstance(x, np.ndarray | list | tuple | deque | range) and has_shape(x, shape)


@implements(MultiDiscrete.contains)
def multi_discrete_contains(space: Annotated[Any, _spaces(MultiDiscrete)], /, x: Anything) -> Any:
    if not _is_array_like(x, space.shape):
        return False
    if isinstance(x, np.ndarray) and not np.can_cast(x.dtype, space.dtype):
        return False
    return _are_choices(space, MultiDiscrete, as_numpy(x))


@implements()
def _are_choices(space: Any, kind: Any, x: Any) -> Any:
    """Tell whether an array of the space's shape has integers within its bounds."""
    if x.dtype.kind == "f":
        return False
    if kind is Discrete:
        return int(space.start) <= int(x) <= int(space.start) + (int(space.n) - 1)
    if kind is MultiDiscrete:
        return _is_within(x, space.start, space.start + (space.nvec - 1))
    return _is_within(x, space.low, space.high) if kind is Box else _is_within(x, 0, 1)


@implements(MultiBinary.contains)
def multi_binary_contains(space: Annotated[Any, _spaces(MultiBinary)], /, x: Anything) -> Any:
    if not _is_array_like(x, space.shape):
        return False
    values = as_numpy(x)
    return bool(np.all((values == 0) | (values == 1)))


@implements(Tuple.contains)
def tuple_contains(space: Annotated[Any, _spaces(Tuple)], /, x: Anything) -> Any:
    if not (isinstance(x, tuple | list) or (isinstance(x, np.ndarray) and x.ndim)):
        return False
    return len(x) == len(space.spaces) and _parts_contain(space, x, keys_of(space))


@implements(Dict.contains)
def dict_contains(space: Annotated[Any, _spaces(Dict)], /, x: Anything) -> Any:
    return _has_keys(x, keys_of(space)) and _parts_contain(space, x, keys_of(space))


def _has_keys(x: Any, keys: Any) -> Any:
    return isinstance(x, dict) and len(x) == len(keys) and False not in tuple(k in x for k in keys)


def _parts_contain(space: Any, x: Any, keys: Any) -> Any:
    if len(keys) <= 1:
        return not keys or bool(space[keys[0]].contains(x[keys[0]]))
    half = len(keys) // 2  # so that a long space is no deep recursion
    return _parts_contain(space, x, keys[:half]) and _parts_contain(space, x, keys[half:])


@operation()
def keys_of(b: Builder, space: Value) -> Value:
    """Return the keys of a Dict space, or the indices of a Tuple."""
    note_whole_space(b, known(space))
    parts = known(space).spaces
    return const(tuple(range(len(parts)) if isinstance(parts, tuple | list) else parts))


@operation()
def standard_class(b: Builder, space: Value) -> Value:
    """Return the class of gymcore's that a space is taken for, or else None."""
    if not isinstance(known(space), Space):  # whose conversion is a copy
        note_whole_space(b, known(space))
    own = converted(known(space), Space)
    return const(next((cls for cls in _STANDARD if isinstance(own, cls)), None))


@operation()
def _is_flattened_as_usual(b: Builder, space: Value, kind: Value) -> Value:
    """Tell whether nobody has registered another rule for a space."""
    cls, usual = space.type.cls, flatten.dispatch(known(kind) or object)
    is_usual = note_assumption(b, Dispatch(flatten, cls), "rule") is (
        usual if issubclass(cls, Space) else flatten.dispatch(object)
    )
    return const(is_usual and known(kind) is not None and usual.__module__ == flatten.__module__)


def _refuse_action(space: Any, action: Any) -> None:
    raise InvalidAction(f"action: expected a value in {space}, found {action!r}")


@implements(check_action)
def checked_action(space: AnySpace, action: Anything) -> Any:
    kind = standard_class(space)
    if kind is None:
        return action
    if kind is Dict:
        if category_of(action) != "object" or not _has_keys(action, keys_of(space)):
            _refuse_action(space, action)
        checked: Any = {}
        tuple(_check_entry(space, action, key, checked) for key in keys_of(space))  # unrolled
        return checked
    if kind is Tuple:
        if category_of(action) == "text":
            unsupported("compiled code does not take text for the parts of an action")
        if category_of(action) != "sequence" or has_shape(action, ()):
            _refuse_action(space, action)
        if len(action) != len(space.spaces):
            _refuse_action(space, action)
        return tuple(check_action(space[k], action[k]) for k in keys_of(space))
    return np.asarray(checked_numbers(space, kind, action))


@implements()
def checked_numbers(space: Any, kind: Any, action: Any) -> Any:
    """Do `check_action` for a space of arrays, but give a number for one without axes."""
    if not has_shape(action, space.shape):
        _refuse_action(space, action)
    array = action if isinstance(action, np.ndarray) else as_numpy(action)
    if np.any(array != array) if space.dtype.kind == "f" else not _are_choices(space, kind, array):
        _refuse_action(space, action)
    return array


@implements()
def _check_entry(space: Any, action: Any, key: Any, checked: Any) -> None:
    checked[key] = check_action(space[key], action[key])


@implements(flatten)
def flattened(space: AnySpace, /, x: Anything) -> Any:
    kind = standard_class(space)
    if not _is_flattened_as_usual(space, kind):
        unsupported(
            "compiled code can flatten only array spaces, Tuple and Dict, by their own rules"
        )
    if kind is Tuple and len(x) != len(space.spaces):
        raise InvalidValue(f"flatten: expected {len(space.spaces)} parts, found {x!r}")
    if kind is Tuple or kind is Dict:
        parts = tuple(flatten(space[key], x[key]) for key in keys_of(space))
        return np.concatenate(parts) if parts else np.zeros(0, np.float32)
    if category_of(x) not in ("number", "sequence"):
        if kind is Box or kind is MultiBinary:
            unsupported("compiled code can flatten only numbers")
        raise InvalidValue(f"flatten: expected a member of {space}, found {x!r}")
    if kind is Discrete or kind is MultiDiscrete:
        return _one_hot(space, space.n if kind is Discrete else space.nvec, np.ravel(x))
    if (flat := np.ravel(x)).size != math.prod(space.shape):
        raise InvalidValue(f"expected {math.prod(space.shape)} entries, found {flat.size}")
    return flat.astype(space.dtype)


@implements()
def _one_hot(space: Any, counts: Any, values: Any) -> Any:
    sizes, starts = np.ravel(counts), np.ravel(space.start)
    if values.dtype.kind == "f" or len(values) != len(sizes):
        raise InvalidValue(f"flatten: expected a member of {space}, found {values}")
    hot, end = np.zeros(int(sizes.sum()), space.dtype), 0
    for index, value in enumerate(values):
        start, size = int(starts[index]), int(sizes[index])
        if not start <= int(value) <= start + (size - 1):
            raise InvalidValue(f"flatten: expected a member of {space}, found {values}")
        hot[end + (int(value) - start)], end = 1, end + size
    return hot
