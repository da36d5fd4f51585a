"""Attributes, and the built-in functions that look at types."""

import functools
import inspect
import itertools
import logging
import operator
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Mapping
from enum import Enum
from types import FunctionType, GetSetDescriptorType, MemberDescriptorType, MethodType, ModuleType
from typing import Any

import numpy as np

from gymcore._internal.old_api import AttributeHint
from gymcore_compiler.errors import Unsupported, WrongType
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.operations import (
    arrays,
    deferred,
    descriptors,
    iteration,
    provided,
    records,
    scalars,
)
from gymcore_compiler.frontend.operations.assumptions import (
    IMMUTABLE,
    assume,
    lift,
    note_assumption,
)
from gymcore_compiler.frontend.operations.registry import find_implementation, operation
from gymcore_compiler.frontend.values import (
    NONE,
    Value,
    const,
    is_number,
    known,
    pack,
    require_known,
    unpack,
)
from gymcore_compiler.runtime import types
from gymcore_compiler.runtime.metadata import ClassBody
from gymcore_compiler.runtime.objects import MISSING, is_named_tuple, is_space_class
from gymcore_compiler.runtime.types import BOOL, Array, Const, Reference, Tuple, Union


def get_attribute(b: Builder, owner: Value, name: str) -> Value:
    """Do `owner.name`."""
    kind = owner.type
    if isinstance(kind, Union):
        return b.distribute((getattr, name), [owner], lambda b, each: get_attribute(b, each, name))
    if isinstance(kind, Array) or is_number(owner):
        return _of_array(b, owner, name)
    if isinstance(kind, Const):
        return _of_constant(b, owner, name)
    if kind.cls is super:
        start, owner = unpack(owner)
        classes = owner.type.cls.__mro__
        return _of_class(b, owner, classes[classes.index(known(start)) + 1 :], name)
    if isinstance(kind, Tuple) and name in (fields := types.field_names(kind.cls)):
        return unpack(owner)[fields.index(name)]
    if not isinstance(kind.cls, type):
        raise Unsupported(f"compiled code cannot read .{name} of a function or of text")
    if isinstance(kind, Reference) and b.table.is_record_class(kind.cls):
        return _of_object(b, owner, name)
    if kind.cls is dict:  # or one of the subclasses that are stored as it is
        return _of_class(b, owner, (dict, Counter, OrderedDict, defaultdict, object), name)
    if is_named_tuple(kind.cls) and name in _TUPLE_METHODS:
        return pack([_TUPLE_METHODS[name], owner], MethodType)
    return _of_class(b, owner, (tuple if kind.cls is range else kind.cls).__mro__, name)


@operation(splits=False)
def _replace_fields(b: Builder, owner: Value, /, **changes: Value) -> Value:
    old = dict(zip(owner.type.cls._fields, unpack(owner), strict=True))
    b.check(changes.keys() <= old.keys(), ValueError, "_replace() was given an unknown field")
    return pack((old | changes).values(), owner.type.cls)


@operation()
def _fields_as_dict(b: Builder, owner: Value) -> Value:
    return records.new_dict(b, dict(zip(owner.type.cls._fields, unpack(owner), strict=True)))


_TUPLE_METHODS = {"_replace": _replace_fields, "_asdict": _fields_as_dict}


def _of_array(b: Builder, owner: Value, name: str) -> Value:
    shape = unpack(b.call(np.shape, owner))
    if name == "shape":
        return pack(shape)
    if name in ("ndim", "dtype"):
        return const(len(shape) if name == "ndim" else types.widened(owner.type).dtype)
    if name == "size":
        words = [scalars.index_word(b, each) for each in shape]
        return arrays.integer(arrays.product(b, *words))
    is_pythons = owner.type.cls in (bool, int, float)
    return _of_class(b, owner, owner.type.cls.__mro__ if is_pythons else (np.ndarray,), name)


def _of_constant(b: Builder, owner: Value, name: str) -> Value:
    value = owner.type.value
    if value is None:
        raise WrongType(f"None has no attribute {name!r}")
    if is_space_class(type(value)) and name in ("contains", "__contains__"):
        return pack([provided.space_contains, owner], MethodType)
    if is_space_class(type(value)) and name in ("sample", "np_random", "seed"):
        raise Unsupported("a space has a generator of its own: draw from self.np_random instead")
    if (value is dict and name == "fromkeys") or (
        value is itertools.chain and name == "from_iterable"
    ):
        return const(vars(value)[name])  # which would be bound anew each time
    if isinstance(value, logging.Logger) and inspect.isfunction(getattr(type(value), name, None)):
        return pack([getattr(type(value), name), owner], MethodType)
    is_inert = isinstance(value, (*IMMUTABLE, ModuleType, type, Enum, FunctionType))
    is_inert |= isinstance(value, np.random.RandomState)
    if not (is_inert or is_space_class(type(value))):
        raise Unsupported(f"compiled code cannot use {types.describe_type(owner.type)}")
    return assume(b, value, name)


def _class_attribute(classes: Any, name: str) -> Any:
    found = next((vars(cls)[name] for cls in classes if name in vars(cls)), MISSING)
    return MISSING if isinstance(found, AttributeHint) else found


def _is_authors_object(b: Builder, value: Value) -> bool:
    kind = value.type
    return (
        b.table.is_record_class(kind.cls)
        if isinstance(kind, Reference)
        else types.is_record(kind.cls)
    )


def _of_class(b: Builder, owner: Value, classes: Any, name: str) -> Value:
    found, cls = _class_attribute(classes, name), owner.type.cls
    if _is_authors_object(b, owner) or (is_named_tuple(cls) and b.table.is_authors(cls.__module__)):
        for each in classes[:-1]:
            if name in vars(each) or each is classes[0]:
                is_bound_anew = isinstance(vars(each).get(name), classmethod)
                note_assumption(b, ClassBody(each) if is_bound_anew else each, name)
        if found is MISSING and hasattr(cls, "__getattr__"):
            return b.call(cls.__getattr__, owner, name)
    b.check(found is not MISSING, AttributeError, f"{cls.__name__} has no attribute {name!r}")
    if isinstance(found, MemberDescriptorType) and find_implementation(found) is None:
        b.fail(AttributeError, f"{cls.__name__} has no attribute {name!r}")
    if isinstance(found, GetSetDescriptorType) and find_implementation(found) is None:
        raise Unsupported(f"compiled code cannot read .{name} of {cls.__name__} values")
    if isinstance(found, property | GetSetDescriptorType | MemberDescriptorType):
        return b.call(found.fget if isinstance(found, property) else found, owner)
    if isinstance(found, functools.cached_property):
        if isinstance(owner.type, Tuple):  # which cannot change
            return b.call(found.func, owner)
        b.choose(
            records.is_set(b, owner, name),
            lambda: NONE,
            lambda: records.set_field(b, owner, name, b.call(found.func, owner)),
        )
        return records.read_field(b, owner, name)
    if isinstance(found, staticmethod):
        return lift(b, found.__func__)
    if isinstance(found, classmethod):
        return pack([found.__func__, cls], MethodType)
    if inspect.isroutine(found) and callable(found):
        return pack([found, owner], MethodType)
    if hasattr(type(found), "__get__"):
        raise Unsupported(f"{cls.__name__}.{name} is a {type(found).__name__}: use a property")
    return lift(b, found)


def _of_object(b: Builder, owner: Value, name: str) -> Value:
    cls = owner.type.cls
    if name == "__class__":
        return const(cls)
    if name == "__dict__":
        raise Unsupported("compiled code has no __dict__: read each attribute by its name")
    if _is_generator_property(cls, name):
        name = "_np_random"
    found = _class_attribute(cls.__mro__, name)
    if isinstance(found, property):
        return _of_class(b, owner, cls.__mro__, name)
    if (described := descriptors.read(b, found, owner, name)) is not None:
        return described
    is_set = records.is_set(b, owner, name)
    if is_set is not False and (found is MISSING or name == "_np_random"):
        b.check(is_set, AttributeError, f"{cls.__name__} has no attribute {name!r} yet")
        is_set = True
    return b.choose(
        is_set,
        lambda: records.read_field(b, owner, name),
        lambda: _of_class(b, owner, cls.__mro__, name),
    )


def _is_generator_property(cls: type, name: str) -> bool:
    """The batch gives each env its generator, which the property would otherwise make."""
    is_wrapper = hasattr(cls, "class_name")
    return name == "np_random" and hasattr(cls, "np_random_seed") and not is_wrapper


@operation(setattr, splits=False)
def set_attribute(b: Builder, owner: Value, name: Value, value: Value) -> Value:
    """Do `owner.name = value`."""
    kind = owner.type
    if isinstance(kind, Union) or isinstance(name.type, Union):
        return b.distribute(setattr, [owner, name, value], set_attribute)
    if not (isinstance(kind, Reference) and b.table.is_record_class(kind.cls)):
        if kind == types.NONE:
            raise WrongType("None has no attributes")
        raise Unsupported("compiled code can set attributes only of the env and of its own objects")
    if kind.cls.__setattr__ is not object.__setattr__ and isinstance(
        kind.cls.__setattr__, FunctionType
    ):
        raise Unsupported(f"{kind.cls.__name__} has a __setattr__ of its own")
    text = require_known(name, "an attribute's name")
    if isinstance(found := _class_attribute(kind.cls.__mro__, text), property):
        return b.call(found.fset, owner, value)
    if hasattr(type(found), "__set__") and not isinstance(found, MemberDescriptorType):
        raise Unsupported(f"{kind.cls.__name__}.{text} is a {type(found).__name__}: use a property")
    return records.set_field(b, owner, text, value)


@operation(hasattr)
def has_attribute(b: Builder, owner: Value, name: Value) -> Value:
    """Do `hasattr(owner, name)`."""
    kind, text = owner.type, require_known(name, "an attribute's name")
    if isinstance(kind, Const):
        if isinstance(kind.value, ModuleType | type | FunctionType):
            note_assumption(b, kind.value, text)
        return const(hasattr(kind.value, text))
    if isinstance(kind, Tuple) and text in types.field_names(kind.cls):
        return const(True)
    found = _class_attribute(kind.cls.__mro__, text)
    is_object = isinstance(kind, Reference) and b.table.is_record_class(kind.cls)
    if is_object and (found is MISSING or isinstance(found, MemberDescriptorType)):
        return b.scalar(BOOL, records.is_set(b, owner, text))
    return const(found is not MISSING)


@operation(getattr, splits=False)
def get_by_name(b: Builder, owner: Value, name: Value, *default: Value) -> Value:
    """Do `getattr(owner, name)`."""
    if isinstance(name.type, Union) or (default and isinstance(owner.type, Union)):
        return b.distribute(getattr, [owner, name, *default], get_by_name)
    text = require_known(name, "an attribute's name")
    has_it = scalars.truth(b, has_attribute(b, owner, name)) if default else True
    return b.choose(has_it, lambda: get_attribute(b, owner, text), lambda: default[0])


@operation()
def is_object(b: Builder, value: Value) -> Value:
    """Tell whether a value is an instance of one of the author's classes."""
    return const(isinstance(value.type, Reference) and b.table.is_record_class(value.type.cls))


@operation(super)
def to_super(b: Builder, start: Value, owner: Value) -> Value:
    """Do `super(cls, self)`."""
    return pack([start, owner], super)


@operation(type)
def type_of(b: Builder, value: Value) -> Value:
    """Do `type(value)`."""
    if deferred.is_text(value):
        return const(str)
    return const(value.type.cls if isinstance(value.type.cls, type) else FunctionType)


@operation(isinstance)
def is_instance(b: Builder, value: Value, classes: Value) -> Value:
    """Do `isinstance(value, classes)`."""
    return const(issubclass(known(type_of(b, value)), require_known(classes, "a class")))


@operation(operator.contains, splits=False)
def contains(b: Builder, container: Value, item: Value) -> Value:
    """Do `item in container`."""
    kind = container.type
    if isinstance(kind, Union) or (isinstance(item.type, Union) and isinstance(kind, Const)):
        return b.distribute(operator.contains, [container, item], contains)
    if isinstance(kind, Const) and is_space_class(kind.cls):
        return b.call(provided.space_contains, container, item)
    if isinstance(kind, Const) and kind.value is not None:
        if isinstance(kind.value, Mapping) or known(item) is MISSING:
            raise Unsupported(f"compiled code cannot look into {types.describe_type(kind)}")
        return const(known(item) in kind.value)
    has_only_items = iteration.yields_items(container) and not hasattr(kind.cls, "__contains__")
    if kind.cls in types.DICT_VIEWS or has_only_items:
        return b.call(list.__contains__, b.call(list, container), item)
    if isinstance(kind, Array):
        return b.call(np.any, b.call(operator.eq, container, item))
    if isinstance(kind, Reference) and kind.cls not in types.SEQUENCES:
        return b.call(kind.cls.__contains__, container, item)
    if not (isinstance(kind, Tuple) and kind.cls is tuple):
        return b.call(list.__contains__, container, item)
    tests = [scalars.truth(b, b.call(operator.eq, each, item)) for each in unpack(container)]
    return b.scalar(BOOL, scalars.negate(scalars.both(*map(scalars.negate, tests))))
