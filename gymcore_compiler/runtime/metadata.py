"""What Python must know about a kernel to run it: the things that its numbers stand for."""

import dataclasses
import itertools
import operator
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

from gymcore_compiler.errors import Line
from gymcore_compiler.runtime import memory, types
from gymcore_compiler.runtime.objects import MISSING
from gymcore_compiler.runtime.types import ITEM, Reference, Type


def look_up(namespace: Any, name: str) -> Any:
    """Return a global, or an attribute of a module, a class or a closure's cell, or `MISSING`."""
    if type(namespace) is dict:
        return namespace.get(name, MISSING)
    return getattr(namespace, name, MISSING)


class ClassBody:
    """A class whose attributes are read as they are written, for a method that is bound anew."""

    def __init__(self, cls: type) -> None:
        self._cls, self.__qualname__ = cls, cls.__qualname__

    def __getattr__(self, name: str) -> Any:
        members = vars(vars(self).get("_cls", object))
        if name not in members:
            raise AttributeError(name)
        return members[name]


def _is_same_value(new: Any, old: Any) -> bool:
    if type(new) is not type(old):
        return False
    if isinstance(old, tuple):
        return len(new) == len(old) and all(map(_is_same_value, new, old))
    is_plain = type(old) in (str, range, slice) or types.number_type(old) is not None
    return new is old or (is_plain and repr(new) == repr(old))  # unlike ==, right for NaN and -0.0


class Assumptions:
    """The globals, class attributes, closure cells and functions that a kernel was made from."""

    def __init__(self) -> None:
        self._entries: dict[tuple[int, str], tuple[Any, str, Any]] = {}
        self._columns: list[Any] | None = None

    def add(self, namespace: Any, name: str, value: Any) -> None:
        """Note what a name is bound to."""
        self._entries[id(namespace), name], self._columns = (namespace, name, value), None

    @property
    def namespaces(self) -> list[Any]:
        """The objects that were looked into."""
        return [namespace for namespace, _, _ in self._entries.values()]

    def find_change(self) -> str | None:
        """Return a name that now has another value, or None."""
        if self._columns is None:
            entries = list(self._entries.values())
            readers = [dict.get if type(each[0]) is dict else getattr for each in entries]
            self._columns = [readers, *([each[k] for each in entries] for k in range(3))]
        readers, namespaces, names, values = self._columns
        # A class's every step begins with this, so it has no loop in Python.
        now = map(operator.call, readers, namespaces, names, itertools.repeat(MISSING))
        if all(map(operator.is_, now, values)):
            return None
        for namespace, name, old in list(self._entries.values()):
            if not _is_same_value(new := look_up(namespace, name), old):
                owner = getattr(namespace, "__qualname__", getattr(namespace, "__name__", None))
                return name if owner is None else f"{owner}.{name}"
            self.add(namespace, name, new)
        return None

    def __getstate__(self) -> list[Any]:
        return [list(self._entries.values())]

    def __setstate__(self, state: list[Any]) -> None:
        self._entries, self._columns = {(id(each[0]), each[1]): each for each in state[0]}, None


@dataclass
class Metadata:
    """The tables that a kernel's numbers refer to. The cache stores it beside the machine code."""

    tags: dict[Hashable, int] = field(default_factory=dict)
    lines: dict[Line, int] = field(default_factory=dict)
    #: An exception's class with its message, or None with the type of its value.
    errors: dict[Any, int] = field(
        default_factory=lambda: {error: code for code, error in enumerate(memory.ERRORS)}
    )
    #: The types of the calls, such as `print`, that Python makes after the step.
    events: dict[Type, int] = field(default_factory=dict)
    #: The types of the calls that NumPy makes for the kernel, each with that of its result.
    callbacks: dict[tuple[Any, Any], int] = field(default_factory=dict)
    #: The global lists, arrays and objects, each with its type. They lie one after another.
    constants: list[tuple[Any, Any]] = field(default_factory=list)
    assumptions: Assumptions = field(default_factory=Assumptions)
    #: The arrays that Python hands to a call, each with its place among them.
    buffers: dict[Hashable, int] = field(default_factory=dict)
    #: The descriptions of blocks' pointers, and where each begins among them.
    layouts: list[int] = field(default_factory=lambda: [0])
    layout_starts: dict[tuple[int, ...], int] = field(default_factory=dict)
    #: Whatever else the kernel's caller has learnt from translating it.
    facts: dict[str, Any] = field(default_factory=dict)

    def metadata(self) -> "Metadata":
        """Return these tables alone, without what a subclass adds."""
        return Metadata(*(getattr(self, each.name) for each in dataclasses.fields(Metadata)))

    def tag(self, kind: Any) -> int:
        """Return the number of a variant, which is the same in every union."""
        return self.tags.setdefault(types.family(kind), len(self.tags))

    def error(self, cls: Any, detail: Any) -> int:
        """Return the number of an error."""
        return self.errors.setdefault((cls, detail), len(self.errors))

    def buffer(self, key: Hashable) -> int:
        """Return the place of an array among those that a call gets."""
        return self.buffers.setdefault(key, len(self.buffers))

    def layout(self, words: str) -> int:
        """Return the number of the description of a block's pointers, or 0 if it has none."""
        pointers = [index for index, code in enumerate(words) if code == "p"]
        description = (len(words), len(pointers), *pointers)
        if pointers and description not in self.layout_starts:
            self.layout_starts[description] = len(self.layouts)
            self.layouts += description
        return self.layout_starts.get(description, 0)

    def layout_of(self, kind: Reference) -> int:
        """Return the layout of a container's or an object's own block."""
        if kind.cls in types.SEQUENCES:
            return self.layout("iiipi")
        fields = (f"i{types.words_of(field)}" for field in kind.fields.values())
        return self.layout("i" + "".join(fields))

    def item_layout(self, kind: Reference) -> int:
        """Return the layout of the block that has a list's items."""
        return self.layout(types.words_of(kind.fields.get(ITEM, types.NEVER)))


@dataclass
class Kernel:
    """Machine code, with its tables."""

    #: Takes the address of a thread's state and the kernel's own arguments, and may raise `Stop`.
    function: Callable[..., int]
    metadata: Metadata
    #: A hash of the instructions.
    digest: str
