"""What one pass over a class produces: functions, and the tables that their numbers refer to."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from gymcore_compiler.classes import memory, types
from gymcore_compiler.classes.errors import Line
from gymcore_compiler.classes.inference import TypeTable
from gymcore_compiler.classes.types import ITEM, Reference, Type

#: Lines of source. A list is spliced in, and a pair is a header with its indented block.
Code = list[Any]


class Value(NamedTuple):
    """A value in generated code: its type, and a variable or a literal for each of its words."""

    type: Any
    words: tuple[str, ...] = ()

    @property
    def word(self) -> str:
        """The word of a value that has one."""
        [word] = self.words
        return word


@dataclass
class Function:
    """A generated function."""

    name: str
    parameters: list[str]
    parameter_words: str
    code: Code
    result: Any
    uses_numpy: bool = False
    draws: bool = False


class Program:
    """The state of one pass. It is sound if the pass has not changed `table`."""

    def __init__(self, table: TypeTable, call: Callable[..., Value], tracked: set[Any]) -> None:
        self.table, self.call = table, call
        #: The variables that are read where they may be unset, and so need a tag for that.
        self.tracked = tracked
        self.functions: dict[Hashable, Function | None] = {}
        #: The calls that are being translated, outermost first.
        self.stack: list[Any] = []
        self.tags: dict[Hashable, int] = {}
        self.lines: dict[Line, int] = {}
        #: An exception's class with its message, or with the type of its arguments.
        self.errors: dict[Any, int] = {error: code for code, error in enumerate(memory.ERRORS)}
        #: The types of the calls, such as `print`, that Python makes after the step.
        self.events: dict[Type, int] = {}
        #: The types of the calls that NumPy makes for the kernel, each with that of its result.
        self.callbacks: dict[tuple[Any, Any], int] = {}
        #: The global lists, arrays and objects by their ids, each with its type and its offset.
        self.constants: dict[int, tuple[Any, Any, int]] = {}
        self.constant_words = 0
        #: The globals and class attributes that were read: a namespace, a name and its value.
        self.assumptions: dict[tuple[int, str], tuple[Any, str, Any]] = {}
        #: The arrays that Python hands to a call, and what `outputs` needs to make them.
        self.buffers: dict[Hashable, int] = {}
        self.layouts = [0]
        self._layouts: dict[tuple[int, ...], int] = {}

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
        if pointers and description not in self._layouts:
            self._layouts[description] = len(self.layouts)
            self.layouts += description
        return self._layouts.get(description, 0)

    def layout_of(self, kind: Reference) -> int:
        """Return the layout of a container's or an object's own block."""
        if kind.cls in types.SEQUENCES:
            return self.layout("iiip")
        fields = (f"i{types.words_of(field)}" for field in kind.fields.values())
        return self.layout("i" + "".join(fields))

    def item_layout(self, kind: Reference) -> int:
        """Return the layout of the block that has a list's items."""
        return self.layout(types.words_of(kind.fields.get(ITEM, types.NEVER)))

    def source(self) -> str:
        """Return all the functions."""
        lines: list[str] = []
        for function in filter(None, self.functions.values()):
            header = f"def {function.name}({', '.join(['c', *function.parameters])}):"
            lines += _lines([(header, function.code)], "")
        return "\n".join(lines)

    def signatures(self) -> dict[str, tuple[str, str, bool]]:
        """Return the machine types of each function, and whether it uses numba's NumPy."""
        return {
            each.name: ("i" + each.parameter_words, types.words_of(each.result), each.uses_numpy)
            for each in filter(None, self.functions.values())
        }


def _lines(code: Code, indent: str) -> Iterator[str]:
    for entry in code:
        if isinstance(entry, str):
            yield indent + entry
        elif isinstance(entry, list):
            yield from _lines(entry, indent)
        else:
            yield indent + entry[0]
            yield from list(_lines(entry[1], indent + "    ")) or [f"{indent}    pass"]
