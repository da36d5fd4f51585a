"""Calling a class, and the methods that `dataclass` writes, which have no source."""

import dataclasses
import enum
import functools
import inspect
import operator
import sys
from types import SimpleNamespace
from typing import Any

from gymcore_compiler.errors import Unsupported, WrongType
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.operations import (
    assumptions,
    attributes,
    deferred,
    equality,
    records,
    scalars,
    special_methods,
)
from gymcore_compiler.frontend.operations.registry import bind_arguments
from gymcore_compiler.frontend.values import NONE, Value, const, is_number, is_tuple, known, pack
from gymcore_compiler.runtime.objects import MISSING, is_named_tuple

Keywords = dict[str, Value]
_COMPARES_EACH_FIELD = sys.version_info >= (3, 13)


def bind(name: str, signature: inspect.Signature, args: Any, keywords: Keywords) -> dict[str, Any]:
    """Return the arguments that a call gives, by their parameters' names."""
    try:
        return bind_arguments(signature, args, keywords)
    except TypeError as cause:
        raise WrongType(f"{name}(): {cause}") from None


def construct(b: Builder, cls: Any, args: list[Value], keywords: Keywords) -> Value | None:
    """Do `cls(...)`, or return None for a class that is not the author's to translate."""
    if issubclass(cls, BaseException):
        return deferred.defer(b, cls, args, keywords)
    if issubclass(cls, enum.Enum):
        if type(cls).__call__ is not enum.EnumType.__call__:
            raise Unsupported(f"{cls.__name__} has a metaclass that finds its members")
        return _enum_member(b, cls, *bind(cls.__name__, _ENUM_CALL, args, keywords).values())
    if not (is_named_tuple(cls) or b.table.is_record_class(cls)):
        return None
    new = special_methods.look_up(b, cls.__mro__, "__new__")
    written = getattr(new, "__func__", new)
    if inspect.isfunction(written) and "_tuple_new" not in written.__globals__:
        raise Unsupported(f"{cls.__name__} has a __new__ of its own")
    has_finaliser = special_methods.look_up(b, cls.__mro__, "__del__") is not MISSING
    if inspect.isfunction(type(cls).__call__) or has_finaliser:
        raise Unsupported(f"{cls.__name__} has a __del__, or a metaclass that makes its objects")
    special_methods.look_up(b, (cls,), "__abstractmethods__")
    if inspect.isabstract(cls):
        raise WrongType(f"{cls.__name__} is abstract")
    if is_named_tuple(cls):
        assumptions.note_assumption(b, cls.__new__, "__defaults__")
        signature = inspect.signature(cls.__new__)
        given = bind(cls.__name__, signature, [cls, *args], keywords)
        fields = list(signature.parameters.values())[1:]
        result = pack((given.get(x.name) or assumptions.lift(b, x.default) for x in fields), cls)
    else:
        result = records.new_record(b, cls)
    if cls is SimpleNamespace and not args:
        for name, value in keywords.items():
            records.set_field(b, result, name, value)
    elif (initialise := special_methods.find(b, result, "__init__")) is not None:
        if b.call(initialise, result, *args, **keywords) != NONE:
            raise Unsupported(f"{cls.__name__}.__init__ must return None")
    elif (args or keywords) and not is_named_tuple(cls):
        raise WrongType(f"{cls.__name__}() takes no arguments")
    return result


_ENUM_CALL = inspect.signature(lambda value: None)


def _enum_member(b: Builder, cls: Any, value: Value) -> Value:
    def find(value: Value, members: list[Any]) -> Value:
        if isinstance(known(value), cls):
            return value
        if not members:
            missing = special_methods.look_up(b, cls.__mro__, "_missing_")
            if missing is not vars(enum.Enum)["_missing_"]:
                b.refuse(f"compiled code has only the members that {cls.__name__} lists")
            b.fail(ValueError, f"the value is not a member of {cls.__name__}")
        # Python looks it up in a dict, where `np.float32(0.1)` is not 0.1.
        is_key = (is_number(value) or is_tuple(value)) and equality.is_always_hashable(value.type)
        test = equality.same_key if is_key else operator.eq
        (key, member), *others = members
        is_equal = b.call(test, assumptions.lift(b, key), value)
        first = functools.partial(const, member)
        return b.choose(scalars.truth(b, is_equal), first, lambda: find(value, others))

    if issubclass(cls, enum.Flag) and type(known(value)) is int:
        try:
            return const(cls(known(value)))
        except ValueError as error:
            b.fail(ValueError, str(error))
    # A member is found by the values that it was entered under, and else by its `_value_`.
    listed = {id(each): each for each in cls.__members__.values()}
    members = [pair for pair in cls._value2member_map_.items() if id(pair[1]) in listed]
    if issubclass(cls, enum.Flag):  # whose map grows as it is used
        members = [(key, each) for key, each in members if key == each._value_]
    entered = {id(each) for _, each in members}
    others = [(each._value_, each) for key, each in listed.items() if key not in entered]

    def look_through(value: Value) -> Value:
        """Python compares with the other members only a value that has no hash."""
        has_hash = equality.is_always_hashable(value.type) or value.type.cls is frozenset
        if others and not has_hash and value.type.cls.__hash__ is not None:
            raise Unsupported(f"{cls.__name__} has values without a hash: look for the member")
        return find(value, members if has_hash else members + others)

    return b.each_variant(value, look_through)


def call_generated(b: Builder, function: Any, args: list[Value], keywords: Keywords) -> Value:
    """Translate a call of such a function."""
    name, owner = function.__name__, args[0]
    homes = (x for x in owner.type.cls.__mro__ if vars(x).get(name) is function)
    if (cls := next(homes, None)) is None:
        raise Unsupported(f"compiled code calls a dataclass's {name} only for its own objects")
    if name == "__init__":
        for defaults in ("__defaults__", "__kwdefaults__"):
            assumptions.note_assumption(b, function, defaults)
        assumptions.note_items(b, function.__kwdefaults__)
        signature = inspect.signature(function)
        if any(x.init and x.name not in signature.parameters for x in dataclasses.fields(cls)):
            raise Unsupported(f"a field of {cls.__name__} has been edited, or another class has it")
        given = bind(cls.__name__, signature, args, keywords)
        for each in signature.parameters.values():  # whose default is not always its field's
            if each.name not in given and type(each.default).__module__ != "dataclasses":
                given[each.name] = assumptions.lift(b, each.default)
        return _initialise(b, cls, owner, given)
    if name == "__setattr__":
        is_frozen = owner.type.cls is cls or known(args[1]) in (
            x.name for x in dataclasses.fields(cls)
        )
        b.check(not is_frozen, dataclasses.FrozenInstanceError, f"{cls.__name__} is frozen")
        later = (mro := owner.type.cls.__mro__)[mro.index(cls) + 1 :]
        return b.call(special_methods.look_up(b, later, name), *args)
    if name not in ("__eq__", "__lt__", "__le__", "__gt__", "__ge__"):
        raise Unsupported(f"compiled code cannot call a dataclass's {name}")
    return b.each_variant(args[1], lambda other: _compare(b, cls, name, owner, other))


def _initialise(b: Builder, cls: Any, owner: Value, given: Keywords) -> Value:
    fields = dataclasses.fields(cls)
    assign = object.__setattr__ if cls.__dataclass_params__.frozen else setattr
    for field in fields:
        if field.init and field.name in given:
            b.call(assign, owner, field.name, given[field.name])
        elif field.default_factory is not dataclasses.MISSING:
            cells, names, *_ = inspect.getclosurevars(cls.__init__)
            if not any(x is field.default_factory for x in (*cells.values(), *names.values())):
                raise Unsupported(f"{cls.__name__}'s field {field.name} has been edited")
            b.call(assign, owner, field.name, b.call(field.default_factory))
        elif field.default is not dataclasses.MISSING and (field.init or "__slots__" in vars(cls)):
            b.call(assign, owner, field.name, assumptions.lift(b, field.default))
    if "__post_init__" in cls.__init__.__code__.co_names:
        taken = inspect.signature(cls.__init__).parameters
        only_passed = [
            x for x in cls.__dataclass_fields__.values() if x not in fields and x.name in taken
        ]
        values = [given.get(x.name) or assumptions.lift(b, x.default) for x in only_passed]
        b.call(attributes.get_attribute(b, owner, "__post_init__"), *values)
    return NONE


def _compare(b: Builder, cls: Any, name: str, first: Value, second: Value) -> Value:
    if second.type.cls is not first.type.cls:
        return special_methods.DECLINED
    names = [each.name for each in dataclasses.fields(cls) if each.compare]
    if {*names} != {*vars(cls)[name].__code__.co_names} & cls.__dataclass_fields__.keys():
        raise Unsupported(f"a field of {cls.__name__} has been edited, or another class has it")
    ours, theirs = ([attributes.get_attribute(b, x, n) for n in names] for x in (first, second))
    if name != "__eq__" or not _COMPARES_EACH_FIELD:
        return b.call(getattr(operator, name), pack(ours), pack(theirs))

    def are_equal(pairs: list[tuple[Value, Value]]) -> Value:
        result = b.call(operator.eq, *pairs[0]) if pairs else const(True)
        if len(pairs) < 2:
            return result
        return b.choose(scalars.truth(b, result), lambda: are_equal(pairs[1:]), lambda: result)

    is_same = special_methods.is_object(b, first) and scalars.all_equal(first.words, second.words)
    return b.choose(
        is_same, lambda: const(True), lambda: are_equal([*zip(ours, theirs, strict=True)])
    )


def replace(b: Builder, original: Value, changes: Keywords) -> Value:
    """Do `dataclasses.replace(original, **changes)`."""
    cls = original.type.cls
    if not (special_methods.is_object(b, original) and dataclasses.is_dataclass(cls)):
        raise Unsupported("compiled code has dataclasses.replace only for the env's own objects")
    fields, taken = dataclasses.fields(cls), inspect.signature(original.type.cls).parameters
    if any(not x.init and x.name in changes for x in fields) or taken.keys() - {
        x.name for x in fields
    }:
        raise Unsupported("compiled code has dataclasses.replace only for plain fields")
    kept = (x.name for x in fields if x.init and x.name not in changes)
    return b.call(cls, **changes, **{x: attributes.get_attribute(b, original, x) for x in kept})
