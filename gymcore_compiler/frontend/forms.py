"""The forms of argument that a library function accepts, which are its parameters' annotations.

A call with an argument of any other form is never translated. An annotation is an alias like those
here, `None`, a `Literal`, or several of them joined by `|`.
"""

import functools
import typing
import warnings
from collections import deque
from collections.abc import Callable, Container
from dataclasses import dataclass
from enum import Enum
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeAlias

import numpy as np

from gymcore_compiler.runtime import types
from gymcore_compiler.runtime.objects import Source, is_named_tuple
from gymcore_compiler.runtime.types import ITEM, NEVER, Const, Reference, Scalar, Tuple


@dataclass(frozen=True, eq=False)
class Form:
    """Some types of argument. The tests call a function with examples of each of its forms."""

    name: str
    #: Takes a type that is no union.
    accepts: Callable[[Any], bool]
    #: Constants of this form, for the tests to try beside their own examples.
    examples: tuple[Any, ...] = ()
    #: Whether its integers are counts, indices or axes, so that the tests draw small ones.
    is_small: bool = False


class _Absent:
    """The cache knows a class by its name, unlike a plain object."""


#: The default of a parameter for which None is an argument like any other.
ABSENT: Any = _Absent


def constants(*values: Any) -> Form:
    """Return the form of these very values."""
    kinds = {Const(each) for each in values}
    return Form(" or ".join(map(repr, values)), kinds.__contains__, values)


@functools.cache
def forms_of(annotation: Any) -> tuple[Form, ...]:
    """Return the forms that an annotation states. `Any` and the like state none."""
    origin, parts = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (typing.Union, UnionType):
        return tuple(dict.fromkeys(form for part in parts for form in forms_of(part)))
    if origin is Literal:
        return (constants(*parts),)
    if annotation is None or annotation is NoneType:
        return (_NONE,)
    return parts[1:] if origin is Annotated else ()


def accepts(annotation: Any, kind: Any) -> bool:
    """Tell whether each type that a value may have is of one of an annotation's forms."""
    forms = forms_of(annotation)
    return all(any(form.accepts(each) for form in forms) for each in types.variants_of(kind))


def numbers(name: str, kinds: str, is_small: bool = False) -> Form:
    """Return the form of Python's and NumPy's numbers whose dtype is of one of these kinds."""

    def is_one(kind: Any) -> bool:
        if isinstance(kind, Const) and isinstance(kind.value, Enum) and issubclass(kind.cls, int):
            return "i" in kinds
        return isinstance(kind := types.widened(kind), Scalar) and kind.dtype.kind in kinds

    return Form(name, is_one, is_small=is_small)


def arrays(name: str, kinds: str = "biuf", ranks: Container[int] = range(1, 65)) -> Form:
    """Return the form of the arrays with one of these kinds of dtype, and numbers of axes."""
    return Form(
        name,
        lambda x: isinstance(x, types.Array) and x.dtype.kind in kinds and len(x.shape) in ranks,
    )


def is_fixed_tuple(kind: Any) -> bool:
    """Tell whether a type is that of a tuple whose length is known, and that acts as one."""
    if not (isinstance(kind, Tuple) and (kind.cls is tuple or is_named_tuple(kind.cls))):
        return False
    names = "__iter__", "__len__", "__getitem__"
    return all(getattr(kind.cls, name) is getattr(tuple, name) for name in names)


def tuples(name: str, item: Any, lengths: Container[int] = range(2**16)) -> Form:
    """Return the form of the tuples whose length is known. `item` is an annotation."""

    def is_one(kind: Any) -> bool:
        fits = is_fixed_tuple(kind) and len(kind.items) in lengths
        return fits and all(accepts(item, each) for each in kind.items)

    return Form(name, is_one, is_small=all(form.is_small for form in forms_of(item)))


def containers(name: str, classes: tuple[type, ...], item: Any = None) -> Form:
    """Return the form of lists or the like, whose length is known only at run time."""

    def is_one(kind: Any) -> bool:
        fits = isinstance(kind, Reference) and kind.cls in classes
        return fits and (item is None or accepts(item, kind.fields.get(ITEM, NEVER)))

    is_small = item is not None and all(form.is_small for form in forms_of(item))
    return Form(name, is_one, is_small=is_small)


def _is_nested_numbers(kind: Any, outer: tuple[Any, ...] = ()) -> bool:
    """An item may also be None, as an attribute is before the first reset, but not at run time."""
    if is_fixed_tuple(kind):
        parts = kind.items
    elif isinstance(kind, Reference) and kind.cls in (list, tuple, deque) and kind not in outer:
        parts = (kind.fields.get(ITEM, NEVER),)
    else:
        return kind.cls is range
    return all(
        each == types.NONE
        or isinstance(each, types.Array)
        or accepts(Number, each)
        or _is_nested_numbers(each, (*outer, kind))
        for part in parts
        for each in types.variants_of(part)
    )


def _is_dtype(kind: Any) -> bool:
    if not (isinstance(kind, Const) and isinstance(kind.value, type | str | np.dtype)):
        return False
    try:
        with warnings.catch_warnings(action="error"):  # of a name that is deprecated
            return types.is_supported(np.dtype(kind.value))
    except (TypeError, ValueError, SyntaxError, Warning):
        return False


def _is_callable(kind: Any) -> bool:
    if isinstance(kind, Const):
        return callable(kind.value)
    return isinstance(kind.cls, Source) or types.defines(kind.cls, "__call__")


ANYTHING = Form("anything", lambda kind: True)
FUNCTION = Form("a function", _is_callable)
_NONE = constants(None)
_DTYPES = bool, int, float, np.uint8, np.int8, np.int32, "float32", np.dtype(np.float32)

#: For a value that is only stored or passed on, or that goes to operations that check it.
Anything: TypeAlias = Annotated[Any, ANYTHING]
Bool: TypeAlias = Annotated[Any, numbers("a bool", "b")]
#: A switch that decides the type of a result, and so must be known.
Flag: TypeAlias = Annotated[Any, constants(False, True)]
Integer: TypeAlias = Annotated[Any, numbers("an integer", "iu")]
#: A length, an index or an axis.
Count: TypeAlias = Annotated[Any, numbers("an integer", "iu", is_small=True)]
Counts: TypeAlias = Annotated[Any, tuples("a tuple of integers", Count)]
#: Elsewhere, NumPy takes a list that is written out as it does a tuple.
ONLY_TUPLES = tuples("a tuple of integers", Count)
TupleOfCounts: TypeAlias = Annotated[Any, ONLY_TUPLES]
Float: TypeAlias = Annotated[Any, numbers("a float", "f")]
Number: TypeAlias = Bool | Integer | Float
Array: TypeAlias = Annotated[Any, arrays("an array")]
Vector: TypeAlias = Annotated[Any, arrays("an array of one axis", ranks=[1])]
Matrix: TypeAlias = Annotated[Any, arrays("an array of two axes", ranks=[2])]
Nested: TypeAlias = Annotated[Any, Form("a sequence of numbers or arrays", _is_nested_numbers)]
AnyArray: TypeAlias = Annotated[Any, arrays("an array", ranks=range(65))]
ArrayLike: TypeAlias = AnyArray | Nested | Annotated[Any, numbers("a number", "biuf")]
DType: TypeAlias = Annotated[Any, Form("a dtype that compiled code has", _is_dtype, _DTYPES)]
Function: TypeAlias = Annotated[Any, FUNCTION]
List: TypeAlias = Annotated[Any, containers("a list", (list,))]
Deque: TypeAlias = Annotated[Any, containers("a deque", (deque,))]
Set: TypeAlias = Annotated[Any, containers("a set", types.SETS)]
Dict: TypeAlias = Annotated[Any, containers("a dict", (dict,))]
Rng: TypeAlias = Annotated[Any, containers("a generator", (np.random.Generator,))]
#: For what is only looped over, since the loop itself refuses what it cannot run over.
Iterable: TypeAlias = Annotated[
    Any, Form("an iterable", lambda kind: not isinstance(types.widened(kind), Scalar))
]
