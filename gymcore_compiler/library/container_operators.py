"""The operators of lists, tuples, sets and dicts."""

import operator
from collections import deque
from typing import Any

from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.operations import equality, provided, scalars
from gymcore_compiler.frontend.operations.refusals import beyond_limit, unsupported, wrong_type
from gymcore_compiler.frontend.operations.registry import implements, operation
from gymcore_compiler.frontend.operations.sequences import new_sequence, reserve
from gymcore_compiler.frontend.values import Value, const, is_tuple, known, unpack
from gymcore_compiler.library import deques, dicts, lists, sets
from gymcore_compiler.runtime.types import DICT_VIEWS

_SET_LIKE: Any = set, frozenset, DICT_VIEWS[0]
_COMPARISONS = operator.eq, operator.lt, operator.le, operator.gt, operator.ge


@implements(provided.apply_operator)
def apply_operator(op: Any, first: Any, second: Any) -> Any:
    if op is operator.ne:
        return not apply_operator(operator.eq, first, second)
    if isinstance(first, set | frozenset) and isinstance(second, set | frozenset):
        return sets.apply_to_sets(op, first, second)
    if isinstance(first, DICT_VIEWS) or isinstance(second, DICT_VIEWS):
        if isinstance(first, _SET_LIKE) and isinstance(second, _SET_LIKE):
            return sets.apply_to_keys(op, first, second)
        return unsupported("compiled code can combine a dict's keys only with a set: use set()")
    if isinstance(first, dict) and isinstance(second, dict):
        return dicts.apply_to_dicts(op, first, second)
    if op is operator.mul and isinstance(first, list | tuple | deque):
        return _repeat(first, operator.index(second))
    if op is operator.mul and isinstance(second, list | tuple | deque):
        return _repeat(second, operator.index(first))
    if _are_both(first, second, list, tuple, deque):
        return _join(first, second) if op is operator.add else _compare(op, first, second)
    if op is not operator.eq:
        return wrong_type(first)
    return _are_both(first, second, range) and _are_same_numbers(first, second)


def _are_both(first: Any, second: Any, cls: Any, *others: Any) -> bool:
    if isinstance(first, cls):
        return isinstance(second, cls)
    return len(others) > 0 and _are_both(first, second, *others)


def _are_same_numbers(first: Any, second: Any) -> bool:
    if (size := len(first)) != len(second):
        return False
    return size == 0 or (first.start == second.start and (size == 1 or first.step == second.step))


def _join(first: Any, second: Any) -> Any:
    if isinstance(first, deque):
        deques.extend(result := first.copy(), second)
    else:
        result = new_sequence(list if isinstance(first, list) else tuple)
        reserve(result, len(first) + len(second))
        lists.extend(result, first)
        lists.extend(result, second)
    return result


def _repeat(items: Any, count: Any) -> Any:
    result = new_sequence(tuple if isinstance(items, tuple) else list)
    for _ in range(count if len(items) else 0):
        for item in items:
            lists.append(result, item)
    return deque(result, items.maxlen) if isinstance(items, deque) else result


def _compare(op: Any, first: Any, second: Any) -> Any:
    if not _is_comparison(op):
        return wrong_type(first)
    if op is operator.eq and not isinstance(first, tuple) and len(first) != len(second):
        return False
    if op is operator.eq and isinstance(first, deque) and first is second:
        return True
    if _is_fixed(first) and _is_fixed(second):
        return _compare_fixed(op, first, second)
    result = _compare_items(op, first, second)
    return bool(result) if isinstance(first, deque) else result


def _compare_items(op: Any, first: Any, second: Any) -> Any:
    ours, theirs = len(first), len(second)
    for index in range(min(ours, theirs)):
        is_equal = equality.same_or_equal(first[index], second[index])
        if len(first) != ours or len(second) != theirs:
            beyond_limit("a list changes its length while it is compared")
        if not is_equal:
            return op is not operator.eq and op(first[index], second[index])
    return op(len(first), len(second))


@operation()
def _is_comparison(b: Builder, op: Value) -> Value:
    return const(known(op) in _COMPARISONS)


@operation()
def _is_fixed(b: Builder, value: Value) -> Value:
    return const(is_tuple(value))


@operation()
def _compare_fixed(b: Builder, op: Value, first: Value, second: Value) -> Value:
    """Do `_compare_items` for tuples whose items each have a type of their own."""

    def compare(left: list[Value], right: list[Value]) -> Value:
        if not (left and right):
            return const(known(op)(len(left), len(right)))
        return b.choose(
            scalars.truth(b, b.call(equality.same_or_equal, left[0], right[0])),
            lambda: compare(left[1:], right[1:]),
            lambda: const(False) if known(op) is operator.eq else b.call(op, left[0], right[0]),
        )

    return compare(unpack(first), unpack(second))


@implements(equality.same_long_key)
def _same_long_key(stored: Any, key: Any) -> Any:
    if len(stored) != len(key):
        return False
    for index in range(len(key)):  # noqa: SIM110
        if not equality.same_key(stored[index], key[index]):
            return False
    return True


@implements(equality.require_hashable_items)
def _require_hashable_items(items: Any) -> None:
    for item in items:
        equality.require_hashable(item)
