"""The envs in a kernel's memory, and whether Python has since edited what they came from."""

import bisect
import ctypes
import functools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from gymcore._internal.references import ObjectGraph
from gymcore_compiler.runtime import memory, types
from gymcore_compiler.runtime.assumptions import look_up
from gymcore_compiler.runtime.matching import TypeMismatch, matches
from gymcore_compiler.runtime.metadata import Metadata
from gymcore_compiler.runtime.writer import Writer, number_word, read_words, root_of

free = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)(("PyMem_RawFree", ctypes.pythonapi))


class EnvMemory(Writer):
    """Some envs as a kernel has them. It frees the blocks that the kernel has given them."""

    def __init__(self, metadata: Metadata, env_type: Any, envs: Sequence[Any]) -> None:
        super().__init__(metadata, env_type, envs)
        #: Whether the kernel reads a space of the envs'.
        self.has_spaces = bool(self._spaces)
        for key in self._constant_spaces:
            self.watch.add_space(self._spaces.pop(key))
        self._other_spaces, self._spaces = list(self._spaces.values()), {}
        self.watch.start()
        self._variables = list(metadata.variables.values())
        self._numbers: list[Any] = [object()] * len(self._variables)
        if not self._read_variables():
            raise TypeMismatch
        #: Whether `is_outdated` has anything to look at.
        self.is_watching = bool(self.watch or self._numbers)

    def watch_held_spaces(self, envs: Sequence[Any]) -> None:
        """One space stands for all that are equal to it, which an edit to any of them would end."""

        def is_generator(each: Any) -> bool:
            return isinstance(each, np.random.Generator)

        others, self._other_spaces = self._other_spaces, []
        graph = ObjectGraph(others, is_generator)
        if not (suspects := graph.outside_references().keys()):
            return
        del graph, others
        # An env may have several ways to a space, and this memory has one as well.
        graph = ObjectGraph([*envs, *self.own_spaces.values()], is_generator)
        for key in suspects & graph.outside_references().keys():
            self.watch.add_space(graph.objects[key])
        self.watch.start()
        self.is_watching = bool(self.watch or self._numbers)

    def watch_objects(self, things: Sequence[Any]) -> str | None:
        """Watch some of the envs' own objects, or name the class of one that the kernel changes."""
        for thing in (self._states.get(id(each), [each])[0] for each in things):
            if (kind := self._kinds.get(id(thing))) is not None and not self.is_shared(thing):
                if self.facts_of(kind).may_change:
                    return type(thing).__name__
                self._add_to_watch(thing, kind)
        if things:
            self.watch.start()
            self.is_watching = bool(self.watch or self._numbers)
        return None

    def may_change(self, thing: Any) -> bool:
        """Tell whether the kernel makes or changes objects of the type that it has this one as."""
        return id(thing) in self._kinds and self.facts_of(self._kinds[id(thing)]).may_change

    def with_parts(self, ids: Iterable[int]) -> set[int]:
        """Add to some objects' ids those of their dicts and bit generators, which memory copies."""
        ids = set(ids)
        return ids | {key for key, (thing, _) in self._states.items() if id(thing) in ids}

    def used_ids(self) -> set[int]:
        """Return the ids of the envs' own objects that the kernel uses."""
        values = [x for each in self._values for x in (id(each), id(vars(each)))]
        return self.with_parts(self.own_objects()).union(values)

    def is_outdated(self) -> bool:
        """Take over changed numbers, and tell whether Python has edited what the envs share."""
        if self._numbers and not self._read_variables():
            return True
        return bool(self.watch) and self.watch.has_changed()

    def _read_variables(self) -> bool:
        """Bring the numbers among the constants up to date, or return False if one does not fit."""
        for index, (namespace, name, kind, offset) in enumerate(self._variables):
            if (new := look_up(namespace, name)) is not self._numbers[index]:
                if types.number_type(new) is None or not matches(new, kind):
                    return False
                self.constants[offset], self._numbers[index] = number_word(new, kind), new
        return True

    def release(self) -> None:
        """Let go of Python's objects at once, though a cycle may keep this memory for longer."""
        slots = self.slots
        vars(self).clear()
        self.slots = slots

    def __del__(self) -> None:
        for block in self.slots[:, memory.BLOCKS].tolist():
            while block:
                start, block = block - 8 * memory.HEADER, read_words(block + 8 * memory.NEXT, 1)[0]
                free(start)

    @functools.cached_property
    def _roots(self) -> list[tuple[int, Any]]:
        roots = {
            byte_bounds(root)[0]: root for root in map(root_of, self.arrays.values()) if root.size
        }
        return sorted(roots.items(), key=lambda pair: pair[0])

    def find_root(self, address: int) -> tuple[Any, int]:
        """Return an array of Python's that has an address, and where it begins."""
        index = bisect.bisect(self._roots, address, key=lambda pair: pair[0]) - 1
        while index and byte_bounds(self._roots[index][1])[1] <= address:  # they may overlap
            index -= 1
        start, root = self._roots[index]
        return root, start

    def is_locked(self, address: int) -> bool:
        """Tell whether memory that compiled code may not write to is read-only for Python too."""
        root = self.find_root(address)[0] if self._roots else None
        return root is not None and not (root.flags.writeable and self.is_shared(root))

    @property
    def written_bytes(self) -> int:
        """The memory that the objects from Python take."""
        return sum(chunk.nbytes for chunk in self._chunks) - 8 * (self._room - self._used)
