"""Which of a compiled class's objects the program may hold while the envs run compiled."""

import weakref
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gymcore._internal.references import ObjectGraph, is_immutable
from gymcore.core import Env
from gymcore.envs.registration import EnvSpec
from gymcore.spaces import Space
from gymcore.vector.block import EnvBlock
from gymcore_compiler.batch.objects import layers
from gymcore_compiler.batch.references import shared_between
from gymcore_compiler.runtime.metadata import Kernel


def stays_current(value: Any) -> bool:
    """Tell whether compiled code works on this very object, or never reads it again."""
    if type(value) is np.ndarray:
        return not value.dtype.hasobject
    return type(value) not in (dict, list) and isinstance(value, Space)  # which is slow to ask


def is_plain_data(value: Any) -> bool:
    """Tell whether an env may keep `value` without the batch having to look at it again."""
    return not callable(value) and (is_immutable(value) or stays_current(value))


def with_contents(values: Sequence[Any]) -> list[Any]:
    """Return some objects and all that is inside them, apart from what stays current."""
    return list(ObjectGraph(list(values), stays_current).objects.values())


def _globals_read_by(kernel: Kernel | None) -> set[int]:
    """Return their ids, and those of all that is inside them. Memory watches these."""
    values = [value for value, _ in kernel.metadata.constants] if kernel else []
    return set(ObjectGraph(values, lambda x: isinstance(x, Env) or stays_current(x)).objects)


def holders_in(graph: ObjectGraph) -> Counter[int]:
    """Count the other references to each object. A weak one can read or edit it too."""
    weak = zip(graph.objects, map(weakref.getweakrefcount, graph.objects.values()), strict=True)
    return Counter(graph.outside_references()) + Counter({key: n for key, n in weak if n})


class Holders:
    """What held the envs' objects before the batch exchanged any, against which to tell new ones.

    `roots` has an entry for each reference that the batch itself has to `envs`.
    """

    def __init__(self, envs: Sequence[Any], roots: list[Any]) -> None:
        graph = ObjectGraph(roots, stays_current)
        found = holders_in(graph)
        found.pop(id(envs), None)
        # This record is one more reference.
        self._usual = {key: (graph.objects[key], count + 1) for key, count in found.items()}
        self._methods = set[str]().union(*map(layers.replaced_methods, envs))

    def __setstate__(self, state: dict[str, Any]) -> None:
        # In a copy, whoever holds an object was copied along with it, and may go on to edit it.
        vars(self).update(state, _usual={id(x): (x, 1) for x, _ in state["_usual"].values()})

    def find_new(
        self,
        block: EnvBlock,
        roots: list[Any],
        kernel: Kernel | None,
        is_ignored: Callable[[Any], bool],
    ) -> list[Any]:
        """Return the objects of single envs in `block` that have been taken hold of since."""
        watched = _globals_read_by(kernel)
        roots.append(block)

        def is_left_out(each: Any) -> bool:  # a spec has its env's arguments, as it had at first
            is_other = is_ignored(each) and not isinstance(each, EnvSpec)
            return is_other or id(each) in watched or stays_current(each)

        graph = ObjectGraph(roots, is_left_out)
        counts = holders_in(graph).items()
        held = {key for key, count in counts if count > self._usual.get(key, (0, 0))[1]}
        held -= {id(block), *(key for key in held if isinstance(graph.objects[key], EnvSpec))}
        # Memory also watches what several envs have.
        return [graph.objects[key] for key in held and held - shared_between(graph, block.envs)]

    def has_new_methods(self, envs: Sequence[Any]) -> bool:
        """Tell whether an env has been given a method of its own, which the kernel would skip."""
        return any(layers.replaced_methods(each) - self._methods for each in envs)

    def are_usual(self, objects: list[Any], kernel: Kernel | None) -> bool:
        """Tell whether the envs shared these objects from the start."""
        return {*map(id, objects)} <= self._usual.keys() | _globals_read_by(kernel)
