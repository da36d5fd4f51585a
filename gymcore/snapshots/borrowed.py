"""Keeping a restore from changing the objects that the target only borrows."""

from collections import defaultdict, deque
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from gymcore._internal.attributes import attributes_of
from gymcore._internal.checks import describe
from gymcore.snapshots import kinds
from gymcore.snapshots.errors import Mismatch
from gymcore.snapshots.usage import Usage


class Write(NamedTuple):
    """A planned change to an object inside an argument or a closure."""

    target: Any
    #: Its contents at present and afterwards, in like forms.
    old: Any
    new: Any
    #: The attribute of a layer that leads to it.
    path: str
    step: Any


def check(writes: list[Write], layers: list[Any], taken: set[int]) -> set[int]:
    """Return the ids of the steps to leave out, as no episode depends on what they would change.

    Raise if one would change an object that the layers read, and are not seen to change.
    `taken` has the ids of objects that take another env's state in the same restore.
    """
    usage, unwanted = None, set()
    for target, old, new, path, step in writes:
        changed = list(_changes(old, new, depth=0))
        if not changed and id(target) not in taken:
            continue
        usage = usage or Usage(layers)
        if usage.is_written(target):
            if id(target) in taken:
                raise refuse_sharing(target, path)
        elif not (found := [(a, b) for a, b in changed if not usage.is_written(a)]):
            continue
        elif all(map(usage.is_unused, (target, *(a for a, _ in changed if usage.knows(a))))):
            unwanted.add(id(step))
        else:
            mismatch = Mismatch(
                f"the {type(target).__name__} that it was given had {describe(found[0][1])} in the "
                f"snapshot, and now has {describe(found[0][0])}. The env is not seen to change it, "
                "so restore() does not either. Change it back first, or name the attribute in "
                "snapshot_skips. If it is state, name it in snapshot_keys, or keep a copy of it"
            )
            mismatch.path = path
            raise mismatch
    return unwanted


def refuse_sharing(target: Any, path: str = "") -> Mismatch:
    """Return the error for an object that envs share here, and did not in the snapshot."""
    mismatch = Mismatch(
        f"this {type(target).__name__} is shared with another env of the batch, and in the "
        "snapshot each had its own. Build the target the same way"
    )
    mismatch.path = path
    return mismatch


def _changes(old: Any, new: Any, depth: int) -> Any:
    """Yield each pair of parts that differ. A part that stays in place has a `Write` of its own."""
    if old is new and depth:
        return
    if type(old) is not type(new) or depth > 32:
        yield old, new
    elif type(old) in kinds.LEAVES:
        if old != new and repr(old) != repr(new):
            yield old, new
    elif isinstance(old, np.ndarray) and not old.dtype.hasobject:
        if (old.shape, old.dtype) != (new.shape, new.dtype) or old.tobytes() != new.tobytes():
            yield old, new
    elif isinstance(old, dict):
        if old.keys() != new.keys() and not isinstance(old, defaultdict):  # to which a read adds
            yield old, new
            return
        for key in old.keys() & new.keys():
            yield from _changes(old[key], new[key], depth + 1)
    elif isinstance(old, list | tuple | deque | np.ndarray):
        parts = [list(each.flat if isinstance(each, np.ndarray) else each) for each in (old, new)]
        if len(parts[0]) != len(parts[1]):
            yield old, new
            return
        for first, second in zip(*parts, strict=True):
            yield from _changes(first, second, depth + 1)
    elif isinstance(old, np.random.Generator):
        if any(_changes(old.bit_generator.state, new.bit_generator.state, depth + 1)):
            yield old, new
    elif kinds.has_only_attributes(type(old)) or hasattr(old, "__dict__"):
        if type(old) is FunctionType or not depth:
            yield from _changes(attributes_of(old), attributes_of(new), depth + 1)
        elif any(_changes(attributes_of(old), attributes_of(new), depth + 1)):
            yield old, new
    elif old != new:
        yield old, new
