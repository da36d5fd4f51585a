"""The globals, class attributes, closure cells and functions that a kernel was made from."""

import builtins
import copyreg
import ctypes
import functools
import keyword
import sys
from collections.abc import Callable, Iterable
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from gymcore._internal.typing import Array
from gymcore_compiler.runtime import types
from gymcore_compiler.runtime.class_watch import ClassWatch, is_versioned
from gymcore_compiler.runtime.objects import MISSING

#: A name in a namespace, as that namespace's id and the name.
Key = tuple[int, str]
_CHECK = """
def bind({}):
    def hold():
        try:
            return True if {} else False
        except (LookupError, AttributeError, NameError, ValueError):  # it has been deleted
            return False
    return hold
"""


def look_up(namespace: Any, name: str) -> Any:
    """Return a global, or an attribute of a module, a class or a closure's cell, or `MISSING`."""
    if type(namespace) is dict:
        is_built_in = name not in namespace and "__builtins__" in namespace
        return (vars(builtins) if is_built_in else namespace).get(name, MISSING)
    try:
        return getattr(namespace, name, MISSING)
    except ValueError:  # an empty cell
        return MISSING


def _find_code_offset() -> int:
    words = memoryview(ctypes.string_at(id(look_up), FunctionType.__basicsize__ // 8 * 8)).cast("Q")
    return 8 * words.tolist().index(id(look_up.__code__))


# Where a function's object points to its code.
_CODE_OFFSET = _find_code_offset()


def _is_the_compilers(namespace: Any) -> bool:
    """Tell whether these are the names of the compiler's own code, which nobody changes."""
    if isinstance(namespace, FunctionType):
        namespace = namespace.__globals__
    elif isinstance(namespace, ModuleType):
        namespace = vars(namespace)
    return type(namespace) is dict and str(namespace.get("__name__")).startswith(
        "gymcore_compiler."
    )


def _is_same_value(new: Any, old: Any) -> bool:
    if type(new) is not type(old):
        return False
    if isinstance(old, tuple) and not type(old).__dictoffset__:
        return len(new) == len(old) and all(map(_is_same_value, new, old))
    if type(old) is slice:
        return _is_same_value((new.start, new.stop, new.step), (old.start, old.stop, old.step))
    return types.Const(new) == types.Const(old)


class Change(NamedTuple):
    """A name that has another value than the kernel was made from."""

    namespace: Any
    name: str
    value: Any

    def __str__(self) -> str:
        if self.name == "cell_contents":
            return "a variable of an enclosing function"
        owner = getattr(self.namespace, "__qualname__", getattr(self.namespace, "__name__", None))
        return self.name if owner is None else f"{owner}.{self.name}"


class Variable(NamedTuple):
    """A number that has changed before, which a kernel therefore reads from its constants."""

    namespace: Any
    name: str
    kind: types.Scalar
    #: Its word among the constants.
    offset: int


class _Check:
    """Writes out the comparisons of some names with their values, as every step begins with them.

    A module's names are read by a function that has them as its globals, which is much quicker.
    """

    def __init__(self, entries: Iterable[tuple[Any, str, Any]], classes: ClassWatch) -> None:
        #: The cell that has each entry's value, by the entry's number.
        self.cells: dict[int, CellType] = {}
        modules: dict[int, tuple[dict[str, Any], list[str], dict[str, Any]]] = {}
        tests, given = list[str](), dict[str, Any](_look_up_=look_up)
        for number, body in enumerate(classes.latest()):
            tests.append(f"_view_{number}[0] == _body_{number}.version")
            given |= {f"_view_{number}": body.view, f"_body_{number}": body}
        for number, (namespace, name, value) in enumerate(entries):
            owner, expected = f"_namespace_{number}", f"_value_{number}"
            is_plain = name.isascii() and name.isidentifier() and not keyword.iskeyword(name)
            is_module = is_plain and type(namespace) is dict and "__builtins__" in namespace
            if is_module and value is not MISSING:
                _, its_tests, its_given = modules.setdefault(id(namespace), (namespace, [], {}))
                its_tests.append(f"{name} is {expected}")
                its_given[expected] = value
                continue
            given |= {owner: namespace, expected: value}
            if is_plain and type(namespace) is not dict and value is not MISSING:
                tests.append(f"{owner}.{name} is {expected}")
            else:
                tests.append(f"_look_up_({owner}, {name!r}) is {expected}")
        for namespace, its_tests, its_given in list(modules.values()) or [({}, [], {})]:
            self.hold = self._function(namespace, its_tests + tests, its_given | given)
            tests, given = ["_others_hold_()"], {"_others_hold_": self.hold}

    def _function(self, namespace: dict[str, Any], tests: list[str], given: dict[str, Any]) -> Any:
        scope: dict[str, Any] = {}
        exec(_CHECK.format(", ".join(given), " and ".join(tests or ["True"])), namespace, scope)
        hold = scope["bind"](*given.values())
        for name, cell in zip(hold.__code__.co_freevars, hold.__closure__ or (), strict=True):
            if name.startswith("_value_"):
                self.cells[int(name.removeprefix("_value_"))] = cell
        return hold


class Assumptions:
    """What each name was bound to."""

    _has_looked = False

    def __init__(self) -> None:
        self._entries: dict[Key, tuple[Any, str, Any]] = {}
        self._check: _Check | None = None
        self._codes: dict[FunctionType, CodeType] = {}
        self._classes = ClassWatch()

    def add(self, namespace: Any, name: str, value: Any) -> None:
        """Note what a name is bound to."""
        if _is_the_compilers(namespace):
            return
        if type(namespace) is FunctionType and name == "__code__":
            self._codes[namespace] = value
        elif is_versioned(namespace, name, value):
            self.add_look_up(namespace.__mro__, name)
        else:
            self._entries[id(namespace), name], self._check = (namespace, name, value), None

    def add_look_up(self, classes: Iterable[type], name: str) -> None:
        """Note what the first of some classes to have a name binds it to, or that none has it."""
        self._classes.add_name(classes, name)
        self._check = None

    def add_class(self, cls: type) -> None:
        """Note a class's special methods and data descriptors."""
        self._classes.add(cls)
        self._check = None

    @property
    def namespaces(self) -> list[Any]:
        """The objects that were looked into."""
        return [namespace for namespace, _, _ in self._entries.values()]

    @property
    def values(self) -> list[Any]:
        """What the names in those were bound to."""
        return [value for _, _, value in self._entries.values()]

    @property
    def hold(self) -> Callable[[], bool]:
        """A function that quickly tells whether each name is bound to the very same object.

        It leaves out the functions' code, which is slow to read: see `code_words`.
        """
        self._check = self._check or _Check(self._entries.values(), self._classes)
        hold: Callable[[], bool] = self._check.hold
        return hold

    def code_words(self) -> Array:
        """Return a row for each function: an address, and what lies there while it has its code."""
        rows = [(id(each) + _CODE_OFFSET, id(code)) for each, code in self._codes.items()]
        return np.array(rows, np.int64).reshape(-1, 2)

    def find_changes(self) -> list[Change]:
        """Return the names that now have other values."""
        codes = self._codes.items()
        changes = [Change(f, "__code__", f.__code__) for f, old in codes if f.__code__ is not old]
        if self._has_looked and self.hold():  # to write the check pays only from the second look on
            return changes
        found = self._classes.find_changes(_is_same_value)
        changes += [Change(cls, name, look_up(cls, name)) for cls, name in found]
        if self._has_looked and self.hold():
            return changes
        self._has_looked, check = True, self._check
        for number, (key, (namespace, name, old)) in enumerate(self._entries.items()):
            if (new := look_up(namespace, name)) is old:
                continue
            if not _is_same_value(new, old):
                changes.append(Change(namespace, name, new))
                continue
            self._entries[key] = namespace, name, new
            if check is not None:
                check.cells[number].cell_contents = new
        return changes

    def __getstate__(self) -> list[Any]:
        return [list(self._entries.values()), self._codes, self._classes]

    def __setstate__(self, state: list[Any]) -> None:
        entries, self._codes, self._classes = state
        self._entries, self._check = {(id(each[0]), each[1]): each for each in entries}, None


class Reducer(NamedTuple):
    """A class for which `copyreg.pickle` can change what a copy is."""

    cls: type

    @property
    def reducer(self) -> Any:
        """The function that is registered for it, or None."""
        return copyreg.dispatch_table.get(self.cls)


class Dispatch(NamedTuple):
    """A class for which a function under `singledispatch` can be given another rule."""

    function: Any
    cls: type

    @property
    def rule(self) -> Any:
        """The one that it has."""
        return self.function.dispatch(self.cls)


class RecursionLimit:
    """The setting of `sys.setrecursionlimit`."""

    __name__ = "sys"
    # A check goes by identity, so each limit is one object.
    _same = staticmethod(functools.cache(int))

    @property
    def recursion_limit(self) -> int:
        """Its value."""
        return self._same(sys.getrecursionlimit())


RECURSION_LIMIT = RecursionLimit()


class Subclass(NamedTuple):
    """A question to which `ABC.register` can change the answer."""

    cls: type
    of: type

    @property
    def is_subclass(self) -> bool:
        """The answer."""
        return issubclass(self.cls, self.of)


class Method(NamedTuple):
    """A method of an object, which an attribute of that one object could hide."""

    owner: Any
    name: str

    @property
    def is_hidden(self) -> bool:
        """Whether one does."""
        return self.name in getattr(self.owner, "__dict__", ())


class Sized(NamedTuple):
    """Some keyword arguments, to which the program may add."""

    arguments: dict[str, Any]

    @property
    def length(self) -> int:
        """Their number."""
        return len(self.arguments)


class Hashed:
    """A constant whose hash differs from process to process, so that a kernel has to read it."""

    def __init__(self, value: Any) -> None:
        self._value, self.hash = value, hash(value)

    def __reduce__(self) -> tuple[Any, ...]:
        return Hashed, (self._value,)


class Imported(NamedTuple):
    """An import inside a function, which finds whatever is in `sys.modules` at the time."""

    name: str

    @property
    def module(self) -> ModuleType | None:
        """What it finds."""
        return sys.modules.get(self.name)


class Unchanged(NamedTuple):
    """The rules of the infos of dynamics, and a copy of them."""

    rules: dict[str, Any]
    copy: dict[str, Any]

    @property
    def info(self) -> bool:
        """Whether they are the same."""
        return list(self.rules.items()) == list(self.copy.items())
