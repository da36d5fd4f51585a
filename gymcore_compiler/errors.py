"""Why code cannot be translated."""

import ast
import linecache
from pathlib import Path
from types import FunctionType
from typing import NamedTuple

import gymcore

_PACKAGE = Path(gymcore.__file__).parent


class Line(NamedTuple):
    """A line of the author's."""

    file: str
    number: int
    #: Where its statement ends, or that statement's header.
    last: int
    function: str
    module: str

    @classmethod
    def of(cls, statement: ast.stmt, function: FunctionType) -> "Line":
        """Return the line on which a statement begins."""
        first, body = statement.lineno, getattr(statement, "body", None)
        last = body[0].lineno - 1 if body else getattr(statement, "end_lineno", None) or first
        file, module = function.__code__.co_filename, str(function.__globals__.get("__name__"))
        return cls(file, first, max(first, last), function.__qualname__, module)

    @property
    def is_authors(self) -> bool:
        """Whether it is outside gymcore, whose base classes are translated too."""
        return not Path(self.file).is_relative_to(_PACKAGE)

    def __str__(self) -> str:
        text = linecache.getline(self.file, self.number).strip()
        return f'  File "{self.file}", line {self.number}, in {self.function}\n    {text}'


class Unsupported(Exception):
    """The code is sound Python, but has no compiled form."""

    line: Line | None = None


class SourceNotFound(Unsupported):
    """A function has no source to translate, as when it was typed at Python's prompt."""


class InternalError(RuntimeError):
    """The compiler has a fault. It is no `CompileError`, so that nothing takes it for a refusal."""

    def __init__(self, cause: object, line: Line | None = None) -> None:
        super().__init__(cause, line)

    def __str__(self) -> str:
        cause, line = self.args
        return (
            f"gymcore's compiler has failed with {cause!r}. That is a fault of gymcore's, and not "
            'of the env: please report it, and meanwhile use vectorization_mode="sync".'
        ) + ("" if line is None else f"\n{line}")


class WrongType(Exception):
    """Python would raise a `TypeError` here, so compiled code does, if it ever gets here."""

    raises: type[Exception] = TypeError


class NoAttribute(WrongType):
    """The same for an `AttributeError`."""

    raises = AttributeError


class NotModelled(WrongType):
    """Python might go on here, but is unlikely to get here. So the refusal comes at run time."""

    raises = gymcore.error.DynamicsError


class Unreachable(Exception):
    """The code that would follow is never run, as after `return` or `raise`."""
