"""What one pass over some code produces: functions, and the tables that their numbers refer to."""

import enum
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from types import FunctionType
from typing import Any, NamedTuple

from gymcore_compiler import ir
from gymcore_compiler.frontend.inference import TypeTable
from gymcore_compiler.frontend.values import Value
from gymcore_compiler.runtime.metadata import Metadata


@dataclass(frozen=True)
class Options:
    """How a whole program is translated."""

    #: Whether floats may round otherwise than Python's, and give infinities where those raise.
    is_fast: bool = False
    #: Whether indices and integers are checked. Only gymcore's own loops do without.
    is_checked: bool = True


class Context(enum.Flag):
    """What a function's code depends on, beside its arguments. Each has its own translation."""

    NONE = 0
    #: It runs for each item of a set.
    IN_ANY_ORDER = enum.auto()
    #: It makes an exception that is raised at once.
    RAISED = enum.auto()
    #: It makes an iterator's item, so that a `StopIteration` would not come out as such.
    IN_ITERATOR = enum.auto()
    #: It may change only what it has made. See `effects.forbidden`.
    WITHOUT_EFFECTS = enum.auto()
    #: It makes a hash that serves only to compare keys, and in the second case a short one.
    HASHING, SHORT_HASHES = enum.auto(), enum.auto()


@dataclass
class Function:
    """A generated function, with the type of its result."""

    instructions: ir.Function
    result: Any = None
    draws: bool = False
    #: The author's name for some of its variables.
    labels: dict[str, str] = field(default_factory=dict)


class PythonCall(NamedTuple):
    """A call back into Python."""

    name: str
    #: Why the library does not serve it. None if the library asks for it, as for some values.
    reason: str | None

    def __str__(self) -> str:
        return f"calls {self.name} in Python: {self.reason or 'the library asks for that'}"


class Program(Metadata):
    """The state of one pass. It is sound if the pass has not changed `table`."""

    def __init__(
        self, table: TypeTable, call: Callable[..., Value], tracked: set[Any], options: Options
    ) -> None:
        super().__init__()
        self.table, self.call, self.options = table, call, options
        #: The variables that are read where they may be unset, and so need a tag for that.
        self.tracked = tracked
        #: The functions by what they were written for. The first is the kernel itself.
        self.functions: dict[Hashable, Function] = {}
        #: The calls that are being translated, outermost first.
        self.stack: list[Any] = []
        self.context = Context.NONE
        #: The functions of Python's that have been translated, other than the compiler's own.
        self.sources: set[FunctionType] = set()
        #: The first word of each of `constants`, by its object's id.
        self.constant_offsets: dict[int, int] = {}
        self.constant_words = 0
        #: The ids of the spaces that it has computed with.
        self.whole_spaces: set[int] = set()
        #: Some statements by their ids, each with what a listing shows beside it.
        self.comments: dict[int, tuple[Any, str | PythonCall]] = {}
        #: Why the call that is being translated goes back to Python.
        self.why_in_python: str | None = None

    def comment_on(self, statement: Any) -> Any:
        """Return a statement's comment or None. It is no part of the instructions or their hash."""
        return self.comments.get(id(statement), (None, None))[1]
