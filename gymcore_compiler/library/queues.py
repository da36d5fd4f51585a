"""`heapq` and `bisect`. A heap is left in the order in which Python leaves it."""

import bisect
import heapq
from typing import Any

from gymcore_compiler.frontend.operations.registry import implements


def _lift(heap: Any, index: int, top: int) -> None:
    while index > top and heap[index] < heap[(index - 1) // 2]:
        parent = (index - 1) // 2
        heap[index], heap[parent], index = heap[parent], heap[index], parent


def _sink(heap: Any, top: int) -> None:
    """Move an item all the way down along the smaller children, and then up to where it belongs."""
    index = top
    while (child := 2 * index + 1) < len(heap):
        child += child + 1 < len(heap) and not heap[child] < heap[child + 1]
        heap[index], heap[child], index = heap[child], heap[index], child
    _lift(heap, index, top)


@implements(heapq.heappush, splits=False)
def push(heap: Any, item: Any) -> None:
    heap.append(item)
    _lift(heap, len(heap) - 1, 0)


@implements(heapq.heappop)
def pop(heap: Any) -> Any:
    item = heap.pop()
    if heap:
        item, heap[0] = heap[0], item
        _sink(heap, 0)
    return item


@implements(heapq.heapify)
def heapify(heap: Any) -> None:
    for top in range(len(heap) // 2 - 1, -1, -1):
        _sink(heap, top)


@implements(heapq.nsmallest)
def smallest(n: Any, iterable: Any, key: Any = None) -> Any:
    return sorted(iterable, key=key)[: max(n, 0)]


@implements(heapq.nlargest)
def largest(n: Any, iterable: Any, key: Any = None) -> Any:
    return sorted(iterable, key=key, reverse=True)[: max(n, 0)]


def _position(items: Any, value: Any, is_right: bool) -> int:
    low, high = 0, len(items)
    while low < high:
        middle = (low + high) // 2
        is_before = value < items[middle] if is_right else not items[middle] < value
        low, high = (low, middle) if is_before else (middle + 1, high)
    return low


@implements(bisect.bisect_left)
def first_position(a: Any, x: Any) -> int:
    return _position(a, x, False)


@implements(bisect.bisect_right)
def last_position(a: Any, x: Any) -> int:
    return _position(a, x, True)


@implements(bisect.insort_right)
def insert_in_order(a: Any, x: Any) -> None:
    a.insert(_position(a, x, True), x)
