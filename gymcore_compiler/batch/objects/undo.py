"""Undoing what a trial's envs do to the objects that they share with the program."""

import operator
import random
from collections import deque
from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any

import numpy as np

from gymcore_compiler.runtime.objects import container_class

# A larger array is taken for a table that is only read, and is not worth its copy.
_MOST_BYTES = 1 << 24


def restore_on_exit(stack: ExitStack, objects: Iterable[Any]) -> None:
    """Have `stack` give each object the items or the attributes that it has now."""
    for each in objects:
        if type(each) is np.ndarray:
            if each.flags.writeable and each.nbytes <= _MOST_BYTES:
                stack.callback(_restore_array, each, each.copy())
        elif type(each) is np.random.Generator:
            stack.callback(setattr, each.bit_generator, "state", each.bit_generator.state)
        elif type(each) is random.Random:
            stack.callback(each.setstate, each.getstate())
        elif type(each) is np.random.RandomState:
            stack.callback(each.set_state, each.get_state(legacy=False))
        elif container_class(each) in (dict, list, set, deque):
            stack.callback(_restore_items, each, _items_of(each))
        elif type(attributes := getattr(each, "__dict__", None)) is dict:
            stack.callback(_restore_items, attributes, _items_of(attributes))


def restore_global_generators(stack: ExitStack) -> None:
    """Have `stack` give `random` and `np.random` the states that they have now."""
    stack.callback(random.setstate, random.getstate())
    stack.callback(np.random.set_state, np.random.get_state(legacy=False))


def _items_of(container: Any) -> list[Any]:
    return [*container, *container.values()] if isinstance(container, dict) else [*container]


def _restore_array(array: Any, saved: Any) -> None:
    if array.tobytes() != saved.tobytes():
        array[...] = saved


def _restore_items(container: Any, saved: list[Any]) -> None:
    if len(items := _items_of(container)) == len(saved) and all(map(operator.is_, items, saved)):
        return
    container.clear()
    if isinstance(container, dict):
        for key, value in zip(saved, saved[len(saved) // 2 :], strict=False):
            container[key] = value
    else:
        (container.update if isinstance(container, set) else container.extend)(saved)
