"""The operators of lists, tuples, sets and dicts."""

import dataclasses
import operator
from collections import deque
from typing import Any

from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.operations import equality, provided
from gymcore_compiler.frontend.operations.attributes import is_object
from gymcore_compiler.frontend.operations.refusals import unsupported, wrong_type
from gymcore_compiler.frontend.operations.registry import implements, operation
from gymcore_compiler.frontend.values import Value, const, pack
from gymcore_compiler.library.lists import members
from gymcore_compiler.runtime.types import DICT_VIEWS

_KEYS: Any = DICT_VIEWS[0]


@operation()
def _compared_fields(b: Builder, value: Value) -> Value:
    """Return what a dataclass compares, or None for an object that is equal only to itself."""
    cls = value.type.cls
    if not (dataclasses.is_dataclass(cls) and cls.__eq__ is not object.__eq__):
        return const(None)
    return pack([b.call(getattr, value, f.name) for f in dataclasses.fields(cls) if f.compare])


@implements(provided.apply_operator)
def apply_operator(op: Any, first: Any, second: Any) -> Any:
    if isinstance(first, _KEYS) or isinstance(second, _KEYS):
        if isinstance(first, _KEYS | set) and isinstance(second, _KEYS | set):
            return op(set(first), set(second))
        return unsupported("compiled code can combine a dict's keys only with a set: use set()")
    is_alike = type(first) is type(second) or (
        isinstance(first, tuple) and isinstance(second, tuple)
    )
    if op is operator.ne:
        return not first == second  # noqa: SIM201
    if op is operator.eq:
        return is_alike and _are_equal(first, second)
    if op is operator.mul and isinstance(first, list | tuple):
        return _repeat(first, second)
    if op is operator.mul and isinstance(second, list | tuple):
        return _repeat(second, first)
    if is_alike and is_object(first) and _compared_fields(first) is not None:
        return op(_compared_fields(first), _compared_fields(second))
    if is_alike and isinstance(first, set | dict):
        return _combine(op, first, second)
    if not (is_alike and isinstance(first, list | tuple)):
        return wrong_type(first)
    if op is operator.add:
        joined = [*first, *second]
        return joined if isinstance(first, list) else tuple(joined)
    return _compare(op, first, second)


def _repeat(items: Any, count: Any) -> Any:
    result = [item for _ in range(count) for item in items]
    return result if isinstance(items, list) else tuple(result)


def _are_equal(first: Any, second: Any) -> Any:
    if is_object(first):
        fields = _compared_fields(first)
        return first is second if fields is None else fields == _compared_fields(second)
    if not isinstance(first, list | tuple | deque | set | dict):
        return first is second
    if len(first) != len(second):
        return False
    if isinstance(first, set):
        return all(item in second for item in members(first))
    if isinstance(first, dict):
        return all(key in second and second[key] == item for key, item in first.items())
    return all(first[index] == second[index] for index in range(len(first)))


def _compare(op: Any, first: Any, second: Any) -> Any:
    for x, y in zip(first, second):  # noqa: B905
        if x != y:
            return bool(op(x, y))
    return op(len(first), len(second))


def _combine(op: Any, first: Any, second: Any) -> Any:
    if op is operator.or_:
        result = first.copy()
        result.update(second)
        return result
    if isinstance(first, dict):
        return unsupported("compiled code has no arithmetic of whole Counters: use each count")
    if op is operator.and_:
        return {item for item in members(first) if item in second}
    if op is operator.sub:
        return {item for item in members(first) if item not in second}
    if op is operator.le:
        return all(item in second for item in members(first))
    if op is operator.xor:
        return (first - second) | (second - first)
    if op is operator.lt:
        return len(first) < len(second) and first <= second
    if op is operator.ge:
        return second <= first
    return second < first if op is operator.gt else wrong_type(first)


@implements(equality.same_long_key)
def _same_long_key(stored: Any, key: Any) -> Any:
    return len(stored) == len(key) and all(
        equality.same_key(stored[index], key[index]) for index in range(len(key))
    )
