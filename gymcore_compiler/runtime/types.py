"""The types of translated code, and the words that a value of each consists of.

A Python number and a NumPy one are different types, because NumPy promotes them differently. Where
a variable may be either, it is a `Union`, whose tag decides at run time. So arithmetic is exact.
"""

import functools
import struct
from collections import deque
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, fields, is_dataclass
from enum import Enum
from pathlib import PurePath
from types import MethodType
from typing import Any, TypeAlias

import numpy as np

from gymcore_compiler.runtime.deferred import Call

#: The Python classes that are stored as a list is.
SEQUENCES = (list, tuple, set, frozenset, deque)
SETS = (set, frozenset)
#: The classes of a dict's views. One is a tuple of the dict, and in a loop also of its keys.
DICT_VIEWS: tuple[type, ...] = (type({}.keys()), type({}.values()), type({}.items()))
#: The key of a sequence's items among its fields.
ITEM = "item"
# Longer axes are not part of a type, so that a larger board needs no other code.
_LONGEST_KNOWN_AXIS = 8


@dataclass(frozen=True)
class Scalar:
    """A `bool`, an `int`, a `float`, or one of NumPy's numbers."""

    cls: Any

    @property
    def is_python(self) -> bool:
        """Whether it gives way to the other operand's dtype."""
        return self.cls in (bool, int, float)

    @property
    def dtype(self) -> np.dtype[Any]:
        """The dtype of an array of it."""
        dtype: np.dtype[Any] = np.dtype(self.cls)
        return dtype


def _identity(value: Any) -> Hashable:
    """Return what tells a constant from all others of its class. A subclass may hold more."""
    cls = type(value)
    if cls in (str, bytes, int, bool) or isinstance(value, np.dtype):
        return value  # type: ignore[no-any-return]
    if cls is float:
        return struct.pack("d", value)
    if cls is range:
        return value.start, value.stop, value.step
    if cls.__module__ == "numpy" and isinstance(value, np.number | np.bool_ | np.str_):
        return value.tobytes()
    return (
        str(value)
        if cls.__module__.startswith("pathlib") and isinstance(value, PurePath)
        else id(value)
    )


class Const:
    """One value that is known while translating. It takes no words."""

    def __init__(self, value: Any) -> None:
        self.value, self.cls = value, type(value)
        self._key = self.cls, _identity(value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Const) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def __reduce__(self) -> tuple[Any, ...]:
        return Const, (self.value,)


@dataclass(frozen=True)
class Tuple:
    """A tuple of known length, or another `cls` of immutable things, such as a slice."""

    items: tuple["Type", ...]
    cls: Any = tuple

    @functools.cached_property
    def words(self) -> str:
        """The letters of `words_of`."""
        return "".join(map(words_of, self.items))


@dataclass(frozen=True)
class Array:
    """A NumPy array. The length of a short axis may be known, and is None otherwise."""

    dtype: np.dtype[Any]
    shape: tuple[int | None, ...]
    #: The attributes among `TypeTable.tables` whose memory it may be.
    tables: frozenset[str] = frozenset()
    #: Whether compiled code has made it a view that cannot be written to, as `broadcast_to` does.
    is_read_only: bool = False
    #: Whether it has no axes and no memory, and the bits of its number are in its offset's place.
    is_inline: bool = False
    cls = np.ndarray


def known_shape(shape: Iterable[int | None]) -> tuple[int | None, ...]:
    """Return the part of an array's shape that its type holds."""
    return tuple(n if n is not None and n <= _LONGEST_KNOWN_AXIS else None for n in shape)


class Reference:
    """A pointer to a list, a dict, a generator or an object of the author's.

    The types of its fields widen as code that stores into them is met. Two types that the same
    variable may hold are merged into one, which `root` then is for both.
    """

    def __init__(self, cls: Any) -> None:
        self.cls = cls
        self.merged_into: Reference | None = None
        self.own_fields: dict[Any, Type] = {}
        #: The author's objects of this class. Only the attributes that code uses become fields.
        self.instances: dict[int, Any] = {}
        #: Whether compiled code creates or changes any, and the fields that it assigns.
        self.is_changed = False
        self.assigned: set[Any] = set()
        #: Whether it copies any, so that each attribute must be a field.
        self.is_copied = False

    @property
    def root(self) -> "Reference":
        """The type that stands for all that have been merged with this one."""
        root = self
        while root.merged_into is not None:
            root = root.merged_into
        if root is not self:
            self.merged_into = root
        return root

    @property
    def fields(self) -> "dict[Any, Type]":
        """The type of each attribute, of each named key, or of the `ITEM`s."""
        return self.root.own_fields

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Reference) and self.root is other.root

    def __hash__(self) -> int:
        return hash(self.cls)

    def __reduce__(self) -> tuple[Any, ...]:
        return Reference, (self.cls,), vars(self) | {"instances": {}}


class Union:
    """One of several types, of which no two are of one `family`."""

    cls = object

    def __init__(self, variants: "tuple[Type, ...]") -> None:
        self.variants = variants

    @functools.cached_property
    def words(self) -> str:
        """The letters of `words_of`: the tag, and room for any variant, with zeros in the rest."""
        each = [words_of(variant) for variant in self.variants]
        return "i" + "".join(c * max(w.count(c) for w in each) for c in "pif") if each else ""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Union) and set(self.variants) == set(other.variants)

    def __hash__(self) -> int:
        return hash(frozenset(self.variants))


Type: TypeAlias = Scalar | Const | Tuple | Array | Reference | Union
#: The type of what is never stored, and of code that is never reached.
NEVER = Union(())
BOOL, INT, FLOAT = Scalar(bool), Scalar(int), Scalar(float)
NONE = Const(None)


@dataclass(frozen=True)
class Stored:
    """The class of a tuple that has the number of one of Python's objects in `EnvMemory.stored`."""

    #: The object's own class.
    of: type

    @property
    def is_text(self) -> bool:
        """Whether the object is a string."""
        return self.of is str


def stored(cls: type) -> Tuple:
    """Return the type of those objects of a class that compiled code can only pass on."""
    return Tuple((INT,), Stored(cls))


def is_stored(kind: Any) -> bool:
    """Tell whether this is such a type."""
    return isinstance(kind.cls, Stored)


def is_made_text(kind: Any) -> bool:
    """Tell whether this is the type of a string that is not known while translating."""
    return isinstance(kind.cls, Stored | Call) and kind.cls.is_text


def defines(cls: Any, *names: str) -> bool:
    """Tell whether a class's objects get one of some attributes from it.

    `hasattr` would also find those of its metaclass, and an enum has a `dir` of its own.
    """
    return isinstance(cls, type) and any(name in vars(x) for x in cls.__mro__ for name in names)


STORED_TEXT = stored(str)


def is_supported(dtype: np.dtype[Any]) -> bool:
    """Tell whether generated code has this dtype."""
    return dtype.kind in "biuf" and dtype.isnative and dtype.str[1:] not in ("f2", "f16")


def scalar_of(dtype: Any) -> Scalar:
    """Return the type of an array's items. NumPy has several classes for some, such as longlong."""
    return Scalar(np.dtype(np.dtype(dtype).str).type)


def number_type(value: Any) -> Scalar | None:
    """Return the type of a number, or None for anything else."""
    if type(value) in (bool, int, float):
        return Scalar(type(value))
    is_numpys = isinstance(value, np.generic) and type(value) is value.dtype.type
    if is_numpys and is_supported(value.dtype):
        return scalar_of(value.dtype)
    return None


def widened(kind: Any) -> Any:
    """Return the type without the numbers that are known in it."""
    if isinstance(kind, Const):
        return number_type(kind.value) or kind
    if isinstance(kind, Tuple) and not keeps_constants(kind.cls):
        return Tuple(tuple(map(widened, kind.items)), kind.cls)
    return kind


def keeps_constants(cls: Any) -> bool:
    """Tell whether the known numbers in such a tuple stay known, wherever it is passed."""
    return cls in (slice, range) or is_record(cls)


def is_record(cls: Any) -> bool:
    """Tell whether a `Tuple` of this class is the parameters or the options of dynamics."""
    return isinstance(cls, type) and is_dataclass(cls)


def field_names(cls: Any) -> tuple[str, ...]:
    """Return the names of the items in a `Tuple` of this class, if they have any."""
    if cls in (range, slice):
        return "start", "stop", "step"
    return (
        tuple(each.name for each in fields(cls)) if is_record(cls) else getattr(cls, "_fields", ())
    )


def variants_of(kind: Type) -> tuple[Any, ...]:
    """Return the types that a value may have at run time."""
    return kind.variants if isinstance(kind, Union) else (kind,)


def parts_of(kind: Any) -> set[Any]:
    """Return the types of all that a value may hold, however deep."""
    found, pending = set[Any](), [kind]
    while pending:
        kind = pending.pop()
        fields = getattr(kind, "fields", {}).values()
        new = {*fields, *getattr(kind, "variants", getattr(kind, "items", ()))} - found
        found |= new
        pending += new
    return found


def family(kind: Any) -> Hashable:
    """Return what types share that join into one type, and not into a union."""
    if isinstance(kind, Const):
        return number_type(kind.value) or kind
    if isinstance(kind, Tuple):
        is_method = kind.cls is MethodType and isinstance(kind.items[0], Const)
        return kind.cls, kind.items[0] if is_method else len(kind.items)
    if isinstance(kind, Array):
        return kind.dtype, len(kind.shape), kind.is_read_only, kind.is_inline, Array
    return kind.cls if isinstance(kind, Reference) else kind  # type: ignore[no-any-return]


def words_of(kind: Any) -> str:
    """Return a letter for each word: "p" for a pointer, "i" for an integer, "f" for a float."""
    if isinstance(kind, Scalar):
        return "f" if kind.dtype.kind == "f" else "i"
    if isinstance(kind, Tuple | Union):
        return kind.words
    if isinstance(kind, Array):
        return "pi" + "ii" * len(kind.shape) + "i"
    return "p" if isinstance(kind, Reference) else ""


def variant_positions(union: Union, variant: Type) -> list[int]:
    """Return where the words of a variant lie among those of the union."""
    words = words_of(union)
    free = {code: iter([i for i, c in enumerate(words) if c == code and i]) for code in "pif"}
    return [next(free[code]) for code in words_of(variant)]


def field_offsets(record: Reference) -> tuple[dict[Any, int], int]:
    """Return where each field of a dict or an object begins, and the size of the whole.

    The first word counts insertions. A field is its place in their order, or 0, and then its value.
    """
    offsets, size = {}, 1
    for key, kind in record.fields.items():
        offsets[key] = size
        size += 1 + len(words_of(kind))
    return offsets, size


def is_named_key(key: Any) -> bool:
    """Tell whether a dict keeps this key as a field, and not in its list of entries."""
    return (
        key is None
        or isinstance(key, str)
        or (isinstance(key, Enum) and not isinstance(key, int | float))
    )


_STAND_INS = {"Source": "a function", "Call": "text or an exception", "ListDisplay": "list"}


def describe_type(kind: Any) -> str:
    """Put a type into words."""
    if isinstance(kind, Union):
        return " or ".join(map(describe_type, kind.variants))
    if isinstance(kind, Array):
        return f"a {len(kind.shape)}-D {kind.dtype} array"
    if isinstance(kind, Const) and isinstance(kind.value, np.ndarray):
        return f"an array of {kind.value.dtype}"
    if isinstance(kind, Const) and isinstance(kind.value, type):
        return f"the class {kind.value.__name__}"
    cls = kind.cls.of if is_stored(kind) else kind.cls
    cls = cls if isinstance(cls, type) else type(cls)
    if cls.__module__.startswith("gymcore_compiler."):
        return _STAND_INS.get(cls.__name__, "an iterator")
    package = cls.__module__.partition(".")[0]
    is_known = package in ("builtins", "__main__") or isinstance(kind, Reference)
    return "None" if kind == NONE else cls.__name__ if is_known else f"{package}'s {cls.__name__}"
