"""What Python must know about a kernel to run it: the things that its numbers stand for."""

import dataclasses
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

from gymcore.error import DynamicsError
from gymcore_compiler.errors import Line
from gymcore_compiler.runtime import memory, types
from gymcore_compiler.runtime.assumptions import Assumptions, Key, Variable
from gymcore_compiler.runtime.types import ITEM, Reference, Type


class NotCompiled(DynamicsError):
    """A kernel has been refused, or has failed its trial. No env has moved, so Python can go on."""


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
    #: Those of the constants that are numbers, which Python keeps up to date.
    variables: dict[Key, Variable] = field(default_factory=dict)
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

    def layout_of(self, kind: Reference, more: str = "") -> int:
        """Return the layout of a container's or an object's own block, with `more` words after."""
        if kind.cls in types.SEQUENCES:
            return self.layout("iiipi".ljust(memory.LIST_WORDS, "i"))
        fields = (f"i{types.words_of(field)}" for field in kind.fields.values())
        return self.layout("i" + "".join(fields) + more)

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
