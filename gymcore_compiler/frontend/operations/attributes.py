"""Reading and setting attributes."""

import functools
import inspect
import itertools
import logging
from collections import Counter
from enum import Enum
from types import (
    ClassMethodDescriptorType,
    FunctionType,
    GeneratorType,
    GetSetDescriptorType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Annotated, Any, TypeAlias

import numpy as np

from gymcore._internal.references import ObjectGraph
from gymcore.error import DynamicsError
from gymcore_compiler.errors import NoAttribute, Unsupported
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.forms import Anything, Form, is_fixed_tuple
from gymcore_compiler.frontend.inference import OF_SPACE
from gymcore_compiler.frontend.operations import (
    arrays,
    assumptions,
    classes,
    descriptors,
    iteration,
    provided,
    records,
    scalars,
    special_methods,
)
from gymcore_compiler.frontend.operations.assumptions import assume, lift
from gymcore_compiler.frontend.operations.catching import catch
from gymcore_compiler.frontend.operations.registry import find_implementation, operation
from gymcore_compiler.frontend.operations.special_methods import look_up
from gymcore_compiler.frontend.program import Context
from gymcore_compiler.frontend.values import NONE, Value, const, is_number, known, pack, unpack
from gymcore_compiler.runtime import types
from gymcore_compiler.runtime.assumptions import Method
from gymcore_compiler.runtime.objects import (
    DICT_KIND,
    DRAWS,
    MISSING,
    Source,
    is_named_tuple,
    is_space_class,
)
from gymcore_compiler.runtime.types import BOOL, Array, Const, Tuple, Union, describe_type

Name: TypeAlias = Annotated[
    Any, Form("a name that is written in the code", lambda kind: kind.cls is str, ("x", "shape"))
]
_LAYOUT = "shape", "ndim", "dtype", "size"
_TUPLE_FIELD = type(vars(Value)["type"])

_OF_ITERATORS = {*dir(GeneratorType), *dir(iter([])), *dir(itertools.chain), *dir(enumerate)}


def get_attribute(b: Builder, owner: Value, name: str, is_library: bool = False) -> Value:
    """Do `owner.name`. To the library, Python's numbers have a shape and a dtype too."""
    kind = owner.type
    if isinstance(kind, Union) and name == "flat":  # whose code depends on what stands around it
        return b.each_variant(owner, lambda each: get_attribute(b, each, name, is_library))
    if isinstance(kind, Union):
        key = getattr, name, is_library
        return b.distribute(key, [owner], lambda b, each: get_attribute(b, each, name, is_library))
    if name == "__class__":
        return b.call(type, owner)
    if isinstance(kind, Array) or is_number(owner):
        if not (is_library or hasattr(kind.cls, name)):
            raise NoAttribute(f"{describe_type(kind)} has no attribute {name!r}")
        return _of_array(b, owner, name)
    if special_methods.has_own_class(b, owner):
        return _with_fallback(b, owner, name)
    if isinstance(kind, Const):
        return _of_constant(b, owner, name)
    if kind.cls is super:
        start, instance = unpack(owner)
        return _of_super(b, start, instance, name)
    if isinstance(kind, Tuple) and name in (fields := types.field_names(kind.cls)):
        return unpack(owner)[fields.index(name)]
    if not isinstance(kind.cls, type) or hasattr(kind.cls, "is_temporary"):
        raise Unsupported(f"compiled code cannot read .{name} of {describe_type(kind)}")
    if kind.cls is MethodType and not types.defines(MethodType, name):  # it asks its function
        return get_attribute(b, unpack(owner)[0], name)
    is_counters = name.startswith("__") and name in vars(Counter) and not is_library
    if kind.cls is dict and is_counters and DICT_KIND in kind.fields:
        raise Unsupported(f"compiled code has {name} only for a plain dict: use its operator")
    if kind.cls is dict and not hasattr(dict, name):  # but one of its subclasses may have it
        own = classes.type_of(b, owner)
        return b.each_variant(own, lambda cls: _of_class(b, owner, known(cls).__mro__, name))
    is_search = kind.cls is range and name in ("index", "count")
    return _of_class(b, owner, (tuple if is_search else kind.cls).__mro__, name)


def _with_fallback(b: Builder, owner: Value, name: str) -> Value:
    """Read an attribute of a value whose class is the author's, and may have a `__getattr__`."""
    cls = owner.type.cls
    if special_methods.has_written(b, cls, "__getattribute__"):
        raise Unsupported(f"{cls.__name__} has a __getattribute__ of its own")

    def read(b: Builder, owner: Value) -> Value:
        return (_of_object if special_methods.is_object(b, owner) else _of_value)(b, owner, name)

    is_field = isinstance(owner.type, Tuple) and name in types.field_names(cls)
    if is_field or look_up(b, cls.__mro__, "__getattr__") is MISSING:
        return read(b, owner)
    fallback = special_methods.find(b, owner, "__getattr__")
    found, is_object = look_up(b, cls.__mro__, name), special_methods.is_object(b, owner)

    def fall_back() -> Value:
        """It is unlikely to run, so what it cannot do is refused only then."""
        code, variables, length = b.code, dict(b.variables), len(b.code)
        try:
            return b.call(fallback, owner, name)
        except Unsupported as problem:
            b.variables, code[length:] = variables, []
            b.refuse(f"{cls.__name__}.__getattr__ cannot be compiled: {problem}")

    if is_object and (found is MISSING or isinstance(found, MemberDescriptorType)):
        if (is_set := records.is_set(b, owner, name)) is False:
            return b.call(fallback, owner, name)
        return b.choose(is_set, lambda: records.read_field(b, owner, name), fall_back)
    is_computed = inspect.isdatadescriptor(found) or isinstance(found, functools.cached_property)
    if found is not MISSING and not is_computed:
        return read(b, owner)
    return catch(b, name, [owner], read, AttributeError, fall_back)


def _of_value(b: Builder, owner: Value, name: str) -> Value:
    """Read an attribute of a named tuple, of an enum's member, or of the parameters of dynamics."""
    cls, fields = owner.type.cls, types.field_names(owner.type.cls)
    if b.table.unsure_classes.get(cls):
        raise Unsupported(classes.UNSURE.format(cls.__name__))
    found = special_methods.peek(cls.__mro__, name)
    if isinstance(owner.type, Tuple) and not types.is_record(cls):
        special_methods.look_up_unless_number(b, cls, name)
    if isinstance(owner.type, Const):
        is_code = isinstance(found, property | FunctionType | classmethod | staticmethod)
        if is_code and not isinstance(found, property):
            is_code = not assumptions.note_assumption(b, Method(known(owner), name), "is_hidden")
        if type(found).__module__ == "enum" or not is_code:
            return _of_member(b, owner, name, found)
    elif name in fields and types.is_record(cls) and _is_data_descriptor(found):
        raise Unsupported(f"{cls.__name__}.{name} is both a field and a {type(found).__name__}")
    elif name in fields and (types.is_record(cls) or isinstance(found, _TUPLE_FIELD)):
        return unpack(owner)[fields.index(name)]
    elif name in _TUPLE_METHODS and getattr(found, "__module__", None) == "collections":
        make = getattr(look_up(b, cls.__mro__, "_make"), "__func__", None)
        if not is_fixed_tuple(owner.type) or getattr(make, "__module__", None) != "collections":
            raise Unsupported(f"{name} would use {cls.__name__}'s own ways to give its items")
        return pack([_TUPLE_METHODS[name], owner], MethodType)
    return _of_class(b, owner, cls.__mro__, name)


def _of_member(b: Builder, member: Value, name: str, found: Any) -> Value:
    getter = getattr(found, "fget", None)
    if getter is not None and getter.__module__ != "enum":
        return b.call(getter, member)
    return _assume_attribute(b, known(member), name)


def _of_super(b: Builder, start: Value, owner: Value, name: str) -> Value:
    is_class = isinstance(known(owner), type)
    order = (known(owner) if is_class else owner.type.cls).__mro__
    later = order[order.index(known(start)) + 1 :]
    home = next((each for each in later if name in vars(each)), object)
    if (number := assumptions.read_variable(b, home, name)) is not None:
        look_up(b, later[: later.index(home)], name)
        return number
    if not is_class:
        return _of_class(b, owner, later, name)
    if isinstance(found := look_up(b, later, name), classmethod):
        return pack([found.__func__, owner], MethodType)
    b.check(found is not MISSING, AttributeError, f"no base class has an attribute {name!r}")
    return lift(b, found.__func__ if isinstance(found, staticmethod) else found)


@operation(splits=False)
def _replace_fields(b: Builder, owner: Value, /, **changes: Value) -> Value:
    cls = owner.type.cls
    old = dict(zip(cls._fields, unpack(owner), strict=True))
    try:
        tuple.__new__(cls, old)._replace(**changes)
    except (TypeError, ValueError) as error:  # which of them depends on Python's version
        b.fail(type(error), str(error))
    return pack((old | changes).values(), cls)


@operation()
def _fields_as_dict(b: Builder, owner: Value) -> Value:
    return records.new_dict(b, dict(zip(owner.type.cls._fields, unpack(owner), strict=True)))


_TUPLE_METHODS = {"_replace": _replace_fields, "_asdict": _fields_as_dict}


def _of_array(b: Builder, owner: Value, name: str) -> Value:
    if name not in _LAYOUT:
        is_pythons = owner.type.cls in (bool, int, float)
        is_floats = owner.type.cls is np.float64 and not hasattr(np.ndarray, name)
        home = owner.type.cls if is_pythons else float if is_floats else np.ndarray
        if getattr(home, name, None) is None and getattr(owner.type.cls, name, None) is not None:
            raise Unsupported(f"compiled code cannot read .{name} of NumPy's numbers")
        return _of_class(b, owner, home.__mro__, name)
    shape = unpack(b.call(np.shape, owner))
    if name == "shape":
        return pack(shape)
    if name == "size":
        return arrays.integer(arrays.product(b, *(scalars.index_word(b, each) for each in shape)))
    return const(len(shape) if name == "ndim" else types.widened(owner.type).dtype)


def _of_constant(b: Builder, owner: Value, name: str) -> Value:
    value = owner.type.value
    if value is None and not hasattr(None, name):
        raise NoAttribute(f"None has no attribute {name!r}")
    is_contains = is_space_class(type(value)) and name in ("contains", "__contains__")
    if is_contains and not assumptions.note_assumption(b, Method(value, name), "is_hidden"):
        return pack([provided.space_contains, owner], MethodType)
    if is_space_class(type(value)) and name in ("sample", "np_random", "seed", *DRAWS):
        raise Unsupported("a space has a generator of its own: draw from self.np_random instead")
    if (value is dict and name == "fromkeys") or (
        value is itertools.chain and name == "from_iterable"
    ):
        return const(vars(value)[name])  # which would be bound anew each time
    if isinstance(value, logging.Logger) and inspect.isfunction(getattr(type(value), name, None)):
        if assumptions.note_assumption(b, Method(value, name), "is_hidden"):
            raise Unsupported(f"compiled code cannot call a logger's {name}, which is replaced")
        return pack([look_up(b, type(value).__mro__, name), owner], MethodType)
    is_inert = isinstance(value, (*assumptions.IMMUTABLE, ModuleType, type, Enum, FunctionType))
    is_inert |= isinstance(value, np.random.RandomState)
    if not (is_inert or is_space_class(type(value))):
        raise Unsupported(f"compiled code cannot use {describe_type(owner.type)}")
    getter = getattr(inspect.getattr_static(type(value), name, None), "fget", None)
    if (
        is_space_class(type(value))
        and getter
        and b.table.is_authors(getter.__module__)
        and not _is_a_librarys(getter)
    ):
        look_up(b, type(value).__mro__, name)
        return b.call(getter, owner)
    if isinstance(value, type(Enum)) and name == "__members__":
        return const(value.__members__)
    if (number := assumptions.read_variable(b, value, name)) is not None:
        return number
    if isinstance(value, type) and b.table.is_authors(value.__module__):
        found = look_up(b, value.__mro__, name)
        if isinstance(found, classmethod) and isinstance(found.__func__, FunctionType):
            return pack([found.__func__, owner], MethodType)
        is_computed = hasattr(type(found), "__get__") and b.table.is_authors(type(found).__module__)
        if is_computed or isinstance(getattr(type(value), name, None), property):
            raise Unsupported(f"compiled code cannot compute {value.__name__}.{name} of a class")
    return (_of_space if is_space_class(type(value)) else _assume_attribute)(b, value, name)


def _of_space(b: Builder, space: Any, name: str) -> Value:
    inside = ObjectGraph([getattr(space, name, None)], lambda x: is_space_class(type(x))).objects
    if b.table.is_own_space(space):
        b.table.tables |= {key: OF_SPACE for key, x in inside.items() if type(x) is np.ndarray}
    return assumptions.as_part_of(b, space, _assume_attribute(b, space, name))


def _assume_attribute(b: Builder, owner: Any, name: str) -> Value:
    """Do `assume`, which cannot watch an attribute that is a new object at each look."""
    if (value := getattr(owner, name, MISSING)) is not getattr(owner, name, MISSING):
        found = inspect.getattr_static(owner, name, MISSING)
        code = inspect.getattr_static(owner, "__getattr__", id) if found is MISSING else type(found)
        if b.table.is_authors(code.__module__) and not _is_a_librarys(code):
            raise Unsupported(f"compiled code cannot run {code.__qualname__} for .{name}")
        if type(value) is MethodType:
            look_up(b, type(owner).__mro__, name)
            if hasattr(owner, "__dict__") and not isinstance(owner, type):
                assumptions.note_assumption(b, Method(owner, name), "is_hidden")
    return assume(b, owner, name)


def _is_a_librarys(function: Any) -> bool:
    return function.__module__.partition(".")[0] in ("gymcore", "gymnasium", "gym")


def _of_class(b: Builder, owner: Value, order: tuple[type, ...], name: str) -> Value:
    cls = owner.type.cls
    is_own = order[0] is cls and special_methods.has_own_class(b, owner)
    if is_own and (number := assumptions.read_variable(b, cls, name)) is not None:
        return number
    found = look_up(b, order, name)
    is_empty_slot = isinstance(found, MemberDescriptorType) and special_methods.is_object(b, owner)
    if found is MISSING or is_empty_slot:
        raise NoAttribute(f"{cls.__name__} has no attribute {name!r}")
    if isinstance(found, GetSetDescriptorType | MemberDescriptorType):
        if find_implementation(found) is None:
            raise Unsupported(f"compiled code cannot read .{name} of {cls.__name__} values")
        return b.call(found, owner)
    if type(found) is property:
        getter = _accessor(b, found, "fget")
        b.check(getter is not None, AttributeError, f"{name!r} has no getter")
        return b.call(getter, owner)
    if type(found) is functools.cached_property:
        return _cached(b, owner, found, name)
    if type(found) is staticmethod:
        return lift(b, found.__func__)
    if type(found) is classmethod and isinstance(found.__func__, FunctionType):
        return pack([found.__func__, cls], MethodType)
    if not hasattr(type(found), "__get__"):
        return lift(b, found)
    if callable(found) and not b.table.is_authors(type(found).__module__):
        is_static = isinstance(found, ClassMethodDescriptorType)
        if is_static and cls is dict and DICT_KIND in owner.type.fields:
            raise Unsupported(f"compiled code has {name} only for a plain dict")
        return const(found) if is_static else pack([found, owner], MethodType)
    raise Unsupported(f"{cls.__name__}.{name} is a {type(found).__name__}: use a property")


def _accessor(b: Builder, found: property, name: str) -> Any:
    is_ours = str(getattr(found.fget, "__module__", "")).startswith("gymcore")
    return getattr(found, name) if is_ours else assumptions.note_assumption(b, found, name)


def _cached(b: Builder, owner: Value, found: Any, name: str) -> Value:
    if types.is_record(owner.type.cls) and isinstance(owner.type, Tuple):  # which cannot change
        return b.call(found.func, owner)
    if not (special_methods.is_object(b, owner) and owner.type.cls.__dictoffset__):
        raise Unsupported(f"{owner.type.cls.__name__} cannot keep {name} in compiled code")

    def fill() -> Value:
        with b.only_in(b.program.context & ~(Context.HASHING | Context.SHORT_HASHES)):  # it is kept
            value = b.call(found.func, owner)
        with b.only_in(b.program.context & ~Context.WITHOUT_EFFECTS):  # it is the same at any time
            return records.set_field(b, owner, name, value)

    b.choose(records.is_set(b, owner, name), lambda: NONE, fill)
    return records.read_field(b, owner, name)


def _is_data_descriptor(found: Any) -> bool:
    return inspect.isdatadescriptor(found) and not isinstance(found, MemberDescriptorType)


def _of_object(b: Builder, owner: Value, name: str) -> Value:
    cls = owner.type.cls
    if name == "__dict__":
        raise Unsupported("compiled code has no __dict__: read each attribute by its name")
    if _is_generator_property(cls, name):
        return _generator_of(b, owner)
    found = special_methods.look_up_unless_number(b, cls, name)
    if (described := descriptors.read(b, found, owner, name)) is not None:
        return described
    if _is_data_descriptor(found):
        return _of_class(b, owner, cls.__mro__, name)
    is_set = records.is_set(b, owner, name)
    if is_set is not False and found is MISSING:
        b.check(is_set, AttributeError, f"{cls.__name__} has no attribute {name!r} yet")
        is_set = True
    return b.choose(
        is_set,
        lambda: records.read_field(b, owner, name),
        lambda: _of_class(b, owner, cls.__mro__, name),
    )


def _generator_of(b: Builder, env: Value) -> Value:
    """Python would make a generator for an env that has none."""
    limit = f"{env.type.cls.__name__} has no np_random yet: seed it in Python, or give it one"
    b.require(records.is_set(b, env, "_np_random"), limit)
    generator = records.read_field(b, env, "_np_random")
    b.require(generator != NONE, limit)
    if types.NONE in types.variants_of(generator.type):
        return b.without(generator, types.NONE, DynamicsError, limit)
    return generator


def _is_generator_property(cls: type, name: str) -> bool:
    """The batch gives each env its generator, which its base class would otherwise make."""
    home = next((each for each in cls.__mro__ if name in vars(each)), object)
    is_wrapper = any("class_name" in vars(each) for each in cls.__mro__ if _is_a_librarys(each))
    is_usual = _is_a_librarys(home) and "np_random_seed" in vars(home)
    return name == "np_random" and is_usual and not is_wrapper


@operation(setattr, splits=False)
def set_attribute(b: Builder, owner: Anything, name: Name, value: Anything, /) -> Value:
    """Do `owner.name = value`."""
    if isinstance(owner.type, Union) or isinstance(name.type, Union):
        return b.distribute(setattr, [owner, name, value], set_attribute)
    is_plain = owner.type.cls is SimpleNamespace
    if not is_plain and (own := special_methods.find(b, owner, "__setattr__")) is not None:
        b.call(own, owner, name, value)
        return NONE
    return b.call(set_plainly, owner, name, value)


@operation(object.__setattr__, splits=False)
def set_plainly(b: Builder, owner: Anything, name: Name, value: Anything, /) -> Value:
    """Do `object.__setattr__(owner, name, value)`."""
    cls = owner.type.cls
    if isinstance(owner.type, Union) or isinstance(name.type, Union):
        return b.distribute(set_plainly, [owner, name, value], set_plainly)
    if not special_methods.is_object(b, owner):
        is_closed = isinstance(cls, type) and not cls.__dictoffset__
        is_closed &= DICT_KIND not in getattr(owner.type, "fields", ())
        if is_closed and (is_named_tuple(cls) or not hasattr(cls, known(name))):
            raise NoAttribute(f"{describe_type(owner.type)} cannot be given attributes")
        raise Unsupported("compiled code can set attributes only of the env and of its own objects")
    found = special_methods.look_up_unless_number(b, cls, text := known(name))
    if type(found) is property:
        setter = _accessor(b, found, "fset")
        b.check(setter is not None, AttributeError, f"{text!r} has no setter")
        b.call(setter, owner, value)
        return NONE
    if _is_data_descriptor(found):
        raise Unsupported(f"{cls.__name__}.{text} is a {type(found).__name__}: use a property")
    has_room = bool(cls.__dictoffset__) or isinstance(found, MemberDescriptorType)
    b.check(has_room, AttributeError, f"{cls.__name__} has no slot {text!r}")
    return records.set_field(b, owner, text, value)


@operation(hasattr)
def has_attribute(b: Builder, owner: Anything, name: Name, /) -> Value:
    """Do `hasattr(owner, name)`."""
    if (is_there := _is_there(b, owner, known(name))) is not None:
        return is_there

    def read(b: Builder, owner: Value) -> Value:
        get_attribute(b, owner, known(name))
        return const(True)

    return catch(b, (hasattr, name), [owner], read, AttributeError, lambda: const(False))


def _is_there(b: Builder, owner: Value, name: str) -> Value | None:
    """Tell whether an attribute exists, or return None if it takes the author's code to tell."""
    kind, is_own = owner.type, special_methods.has_own_class(b, owner)
    if assumptions.read_variable(b, kind.cls if is_own else known(owner), name) is not None:
        return const(True)
    if is_own:
        found = look_up(b, kind.cls.__mro__, name)
        is_plain = isinstance(found, FunctionType | staticmethod | classmethod)
        is_plain |= isinstance(found, MemberDescriptorType) or not hasattr(type(found), "__get__")
        is_special = look_up(b, kind.cls.__mro__, "__getattr__") is not MISSING
        is_special |= inspect.isfunction(kind.cls.__getattribute__)
        if is_special or not (is_plain and special_methods.is_object(b, owner)):
            return None
        if found is MISSING or isinstance(found, MemberDescriptorType):
            return b.scalar(BOOL, records.is_set(b, owner, name))
        return const(True)
    if isinstance(kind, Const) and not is_number(owner):
        is_there = hasattr(kind.value, name)
        is_fixed = not hasattr(kind.value, "__dict__") and not hasattr(kind.value, "__slots__")
        if not is_fixed and type(assumptions.note_assumption(b, kind.value, name)) is MethodType:
            look_up(b, type(kind.value).__mro__, name)
        return const(is_there)
    if iteration.is_iterator(owner) and name not in _OF_ITERATORS:
        return const(False)
    if kind.cls in (super, MethodType) or types.is_stored(kind):
        return None

    def ask_class(cls: Any) -> Value:
        is_defined = types.defines(known(cls), name)
        is_from_python = isinstance(kind.cls, Source) and not kind.cls.is_nested
        if not is_defined and (is_from_python or issubclass(known(cls), BaseException)):
            raise Unsupported(f"compiled code cannot tell if a {known(cls).__name__} has {name!r}")
        if is_defined and issubclass(known(cls), np.ndarray | np.generic):
            try:
                return const(hasattr(_like(owner, known(cls)), name))
            except ValueError as error:  # as `mT` needs two axes
                raise Unsupported(f"asking for {name!r} raises: {error}") from None
        return const(is_defined)

    return b.each_variant(b.call(type, owner), ask_class)


def _like(owner: Value, cls: Any) -> Any:
    kind = types.widened(owner.type)
    return np.zeros([1] * len(kind.shape), kind.dtype) if cls is np.ndarray else cls(0)


@operation(getattr, splits=False)
def get_by_name(b: Builder, owner: Anything, name: Name, default: Anything = MISSING, /) -> Value:
    """Do `getattr(owner, name)`."""
    if isinstance(name.type, Union) or (default is not MISSING and isinstance(owner.type, Union)):
        given = [owner, name] + [default] * (default is not MISSING)
        return b.distribute(getattr, given, get_by_name)

    def read(b: Builder, owner: Value) -> Value:
        return get_attribute(b, owner, known(name))

    if default is MISSING:
        return read(b, owner)
    if (is_there := _is_there(b, owner, known(name))) is None:
        return catch(b, (getattr, name), [owner], read, AttributeError, lambda: default)
    return b.choose(scalars.truth(b, is_there), lambda: read(b, owner), lambda: default)
