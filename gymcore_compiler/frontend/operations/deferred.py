"""Text and exceptions, which Python builds after the step."""

import functools
import inspect
import math
import operator
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from enum import Enum
from types import MethodType, ModuleType, UnionType
from typing import Annotated, Any, NoReturn, TypeAlias

import numpy as np

from gymcore._internal.bytecode import with_nested
from gymcore.spaces import TextChoice
from gymcore_compiler import ir
from gymcore_compiler.errors import SourceNotFound, Unsupported, WrongType
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.forms import Anything, Count, Form, Number
from gymcore_compiler.frontend.operations import (
    callbacks,
    iteration,
    provided,
    scalars,
    special_methods,
    storage,
)
from gymcore_compiler.frontend.operations.effects import changes_state
from gymcore_compiler.frontend.operations.registry import operation
from gymcore_compiler.frontend.program import Context
from gymcore_compiler.frontend.source import source_of
from gymcore_compiler.frontend.values import (
    NONE,
    Value,
    const,
    is_number,
    is_tuple,
    known,
    pack,
    unpack,
)
from gymcore_compiler.runtime import heap, memory, types
from gymcore_compiler.runtime.assumptions import look_up
from gymcore_compiler.runtime.deferred import Call, format_field, is_exception, join_text
from gymcore_compiler.runtime.objects import (
    DICT_KIND,
    ENTRIES,
    MISSING,
    is_same_space,
    is_space_class,
)
from gymcore_compiler.runtime.types import parts_of

Text: TypeAlias = Annotated[
    Any,
    Form("text", lambda kind: is_text(Value(kind)), ("", ".2f", "03d", ">5")),
]
Texts: TypeAlias = Annotated[Any, Form("a TextChoice", lambda kind: kind.cls is TextChoice)]
_ANY_ATTRIBUTE = {"__dict__", "vars", "getattr", "super", "dataclasses"}
_TEXT_METHODS = "__str__", "__repr__", "__format__"


def is_text(value: Value) -> bool:
    """Tell whether a value is a string, known or not."""
    cls = value.type.cls
    return (isinstance(cls, type) and issubclass(cls, str)) or types.is_made_text(value.type)


def _is_function(value: Any) -> bool:
    """Tell whether this can only be called. Other objects that can be called may have operators."""
    if isinstance(value, type | np.ufunc) or type(value) is functools.partial:
        return not special_methods.has_own_operators(value)
    is_bound = not isinstance(getattr(value, "__self__", None), ModuleType | None)
    return inspect.isroutine(value) and not is_bound  # as two bound methods may be equal


def refuse_foreign(*values: Value) -> None:
    """Refuse values that compiled code can only pass on, and that Python might compute with."""
    for value in values:
        kind = value.type
        if is_text(value) and not isinstance(kind, types.Const):
            raise Unsupported(
                "text that is put together at run time can only be kept, shown or raised"
            )
        is_object = isinstance(kind, types.Const) and not types.number_type(kind.value)
        is_plain = is_object and (
            (isinstance(kind.value, Enum) and kind.cls._member_type_ in (object, int, str))
            or kind.value is None
            or kind.cls in (str, np.str_, UnionType, object)
            or _is_function(kind.value)
        )
        if (is_object and not is_plain) or types.is_stored(kind) or isinstance(kind.cls, Call):
            raise Unsupported(f"compiled code cannot use {types.describe_type(kind)}")


def _is_fixed(b: Builder, value: Value) -> bool:
    """Tell whether a value's text is known, and runs none of the author's code."""
    own = (special_methods.find(b, value, name) for name in _TEXT_METHODS)
    return special_methods.is_unchanging(b, value, _TEXT_METHODS) and not any(own)


def _example(b: Builder, value: Value) -> Any:
    """Return a value that text takes or refuses just as it does this one, or `MISSING`."""
    if _is_fixed(b, value):
        return known(value)
    if is_number(value):
        return value.type.cls(1)
    if value.type.cls is tuple and is_tuple(value):
        items = tuple(_example(b, each) for each in unpack(value))
        return MISSING if any(each is MISSING for each in items) else items
    return MISSING


def defer(
    b: Builder, function: Any, args: Sequence[Value], keywords: Mapping[str, Value] = {}
) -> Value:
    """Return the result of a call that only Python can make. Known text is made at once."""
    call, values = Call(function, tuple(keywords)), [*args, *keywords.values()]
    pattern = known(args[0]) if function is operator.mod else getattr(function, "__self__", None)
    kinds = (x for each in values for x in (each.type, *parts_of(each.type)))
    if (
        isinstance(pattern, str)
        and re.search(r"%\(|\{\w*\[", pattern)
        and any(DICT_KIND in getattr(x, "fields", ()) for x in kinds)
    ):
        raise Unsupported("a format could add a key to a defaultdict here: pass the item itself")
    if isinstance(pattern, str) and re.search(r"\{\w*\.", pattern) and function is not operator.mod:
        for each in map(known, values):
            if isinstance(each, type | ModuleType) or is_space_class(type(each)):
                raise Unsupported("a format would read this attribute too early: pass its value")
    examples = [MISSING] if is_exception(function) else [_example(b, each) for each in values]
    if is_exception(function):
        _refuse_effects(b, [function.__init__])
        if not _is_raised(b):  # its constructor may raise by itself
            _require_lasting(function, values)
            callbacks.call_python(b, pack([pack(values, call)], Call(callable)), types.BOOL)
    if all(each is not MISSING for each in examples):
        try:  # a wrong format raises here, whether or not anything reads the text
            text = call(*examples)
        except (ArithmeticError, LookupError, TypeError, ValueError) as error:
            b.fail(type(error), str(error))
        if all(known(x) is not MISSING for x in values) and not _has_settings(function, values):
            return const(text)
    if not (is_exception(function) or _is_raised(b)):
        _check_format(b, call, pack(values))
    reads_attributes = function.__name__ == "format" and "." in str(function.__self__)
    return pack([as_it_is_now(b, each, reads_attributes) for each in values], call)


def _require_lasting(cls: type, values: list[Value]) -> None:
    """Refuse an exception that is not raised at once, unless making it later gives the same."""
    kinds = [x for each in values for x in (each.type, *parts_of(each.type))]
    is_text_or_number = all(
        is_text(x) or not isinstance(x.type, types.Reference | types.Array)
        for x in map(Value, kinds)
    )
    if special_methods.has_written_operators(cls, ("__bool__", "__len__", "__new__")):
        raise Unsupported(f"raise a {cls.__name__} where it is made, as it has special methods")
    if cls is OSError or not (is_text_or_number or all(map(is_text, values))):
        raise Unsupported("raise this exception where it is made, or give it only text and numbers")


def _has_settings(function: Any, values: list[Value]) -> bool:
    """Tell whether a text may depend on NumPy's print options."""
    pattern = known(values[0]) if function is operator.mod else getattr(function, "__self__", "")
    has_repr = function is repr or (function is format_field and values[1] != const(-1))
    has_repr |= isinstance(pattern, str) and bool(re.search(r"[%!][^%a-z]*[hl]?[ra]", pattern))
    given = unpack(values[1]) if function is operator.mod and is_tuple(values[1]) else values
    kinds = [x for each in given for x in (*parts_of(each.type), *[each.type] * has_repr)]
    return any(isinstance(x.cls, type) and issubclass(x.cls, np.generic) for x in kinds)


def _check_format(b: Builder, call: Call, given: Value) -> Value:
    """Have Python make a text at once if that may raise, as nothing may ever read it."""
    values = unpack(given)
    if call.function is chr:
        is_code = ir.less_unsigned(scalars.index_word(b, values[0]), sys.maxunicode + 1)
        b.check(is_code, ValueError, "there is no such character")
    elif False in (outcomes := _outcomes(b, call, values)):
        if True in outcomes and _has_union(given.type):
            return _split_union(b, given, lambda each: _check_format(b, call, each))
        callbacks.call_python(b, pack([pack(values, call)], Call(len)), types.INT)
    return NONE


def _has_union(kind: Any) -> bool:
    is_plain = isinstance(kind, types.Tuple) and kind.cls is tuple
    return isinstance(kind, types.Union) or (is_plain and any(map(_has_union, kind.items)))


def _split_union(b: Builder, value: Value, use: Callable[[Value], Value]) -> Value:
    """Do `use(value)` for each variant of the first union in a value."""
    if isinstance(value.type, types.Union):
        return b.each_variant(value, use)
    items = unpack(value)
    at = next(index for index, each in enumerate(items) if _has_union(each.type))
    return _split_union(b, items[at], lambda x: use(pack([*items[:at], x, *items[at + 1 :]])))


def _outcomes(b: Builder, call: Call, values: list[Value]) -> set[bool]:
    """Return True if a call makes a text of some values of these types, and False if it may not."""
    function, found = call.function, set[bool]()
    if function in (str, repr, join_text) or (function is format_field and values[2] == const("")):
        return {True}
    specs = {format_field: values[2:], operator.mod: values[:1]}.get(function, [])
    if any(known(each) is MISSING for each in specs):
        return {False}
    for case in _extremes(b, pack(values).type):
        try:
            call(*case)
            found.add(True)
        except Exception:
            found.add(False)
    return found


def _extremes(b: Builder, kind: Any) -> list[Any]:
    """Return the values of a type that a format is likeliest to reject. Others count as objects."""
    if isinstance(kind, types.Union):
        return [value for each in kind.variants for value in _extremes(b, each)]
    if not types.words_of(kind) and _is_fixed(b, Value(kind)):
        return [known(Value(kind))]
    if isinstance(kind, types.Scalar):
        return [kind.cls({"f": math.nan, "i": -1}.get(kind.dtype.kind, 1))]
    if is_tuple(Value(kind)):  # each extreme once, beside the last of the other items
        choices = [_extremes(b, each) or [None] for each in kind.items]
        usual = [next((x for x in reversed(each) if x is not None), None) for each in choices]
        rows = [(*usual[:i], x, *usual[i + 1 :]) for i, each in enumerate(choices) for x in each]
        return rows or [()]
    if kind.cls is tuple:
        return [(), *((each,) for each in _extremes(b, kind.fields.get(types.ITEM, types.NEVER)))]
    return [""] if is_text(Value(kind)) else [object()]


def _is_raised(b: Builder) -> bool:
    return Context.RAISED in b.program.context


def _refuse_effects(b: Builder, functions: list[Any]) -> None:
    """Python calls these functions only after the step, if at all."""
    for function in functions:
        if _is_written(b, function):
            with suppress(SourceNotFound):
                if changes_state(source_of(function).node):
                    raise Unsupported(f"{function.__qualname__} must have no effects here")


def _behind_text(b: Builder, kind: Any) -> list[Any]:
    """Return the author's functions that may run for an object's text, going by their names."""
    classes = [x.cls for x in (kind, *parts_of(kind)) if special_methods.is_object(b, Value(x))]
    return [each for each in _reach_of_text(b, kind.cls, classes)[0] if _is_written(b, each)]


def _reach_of_text(b: Builder, cls: type, classes: list[Any]) -> tuple[list[Any], set[str]]:
    """Return the functions that a class's text may call, and the names that they may read.

    Any name may be that of an attribute of `classes`, or of a module or a class that is named.
    """
    own = [getattr(cls, x) for x in _TEXT_METHODS if getattr(cls, x) is not getattr(object, x)]
    found, names, owners = list[Any](), set[str](), list(classes)
    while own:
        for each in own:
            found.append(each)
            for code in with_nested(each.__code__) if _is_written(b, each) else ():
                texts = " ".join(x for x in code.co_consts if isinstance(x, str))
                names |= {*code.co_names, *re.findall(r"\.(\w+)", texts)}
                used = [each.__globals__.get(name) for name in code.co_names]
                used += [look_up(cell, "cell_contents") for cell in each.__closure__ or ()]
                owners += [x for x in used if _is_code(b, x) and x not in owners]
        used = [inspect.getattr_static(x, name, None) for x in owners for name in sorted(names)]
        owners += [x for x in used if _is_code(b, x) and x not in owners]
        methods = (getattr(x, "fget", getattr(x, "__func__", x)) for x in used if _is_method(x))
        reached = [*filter(inspect.isfunction, owners), *methods]
        own = [each for each in dict.fromkeys(reached) if each not in found]
    return found, names


def _is_code(b: Builder, thing: Any) -> bool:
    """Tell whether this is a function, or a module or a class of the author's."""
    if isinstance(thing, ModuleType | type):
        return b.table.is_authors(getattr(thing, "__module__", thing.__name__))
    return inspect.isfunction(thing)


def _is_method(thing: Any) -> bool:
    is_data = inspect.ismemberdescriptor(thing) or inspect.isgetsetdescriptor(thing)
    return types.defines(type(thing), "__get__") and not is_data


def apply_operator(b: Builder, op: Any, operands: list[Value]) -> Value | None:
    """Return the text that an operator makes, or None if it makes none."""
    texts, last = list(map(is_text, operands)), operands[-1]
    is_repeated = op is operator.mul and any(texts) and any(map(is_number, operands))
    is_joined = op is operator.add and all(texts)
    if len(operands) == 1 or not (is_repeated or is_joined or (op is operator.mod and texts[0])):
        return None
    return defer(b, op, [operands[0], last])


def as_it_is_now(b: Builder, value: Value, reads_attributes: bool = False) -> Value:
    """Return a value whose text stays the same, whatever the step goes on to change."""
    if iteration.is_iterator(value):
        raise Unsupported("compiled code cannot show an iterator: make it a list")
    is_raised, kinds = _is_raised(b), {value.type, *parts_of(value.type)}
    if not is_raised and any(each.cls in types.SETS for each in kinds):
        raise Unsupported("a set's order is not known in compiled code: show sorted() of it")
    if "p" not in types.words_of(value.type):
        return value
    if not is_raised and any(map(functools.partial(_hides_objects, b), kinds)):
        raise Unsupported("compiled code cannot show objects in a key, a slice or a method")
    shown = [x for x in _objects_in(b, value.type) if reads_attributes or shows_fields(x.cls)]
    inner = {y for x in shown if reads_attributes or shows_objects(b, x) for y in parts_of(x)}
    for kind in (*shown, *(x for x in inner if special_methods.is_object(b, Value(x)))):
        _refuse_effects(b, _behind_text(b, kind))
    has_cycle = any(each in parts_of(each) for each in inner)
    if has_cycle and not is_raised:
        raise Unsupported("compiled code cannot show objects that refer to others like them")
    return b.call(provided.copy_for_text, value, reads_attributes, not has_cycle)


def _hides_objects(b: Builder, kind: Any) -> bool:
    """Tell whether a value's text shows something that can change, and is not copied for it."""
    if isinstance(kind, types.Tuple) and kind.cls is slice:
        return any(isinstance(x, types.Reference | types.Array) for x in parts_of(kind))
    if kind.cls is MethodType:
        return any(shows_fields(each.cls) for each in _objects_in(b, kind))
    entries = kind.fields.get(ENTRIES, types.NEVER) if kind.cls is dict else types.NEVER
    pairs = (x for each in types.variants_of(entries) for x in each.fields.values())
    keys = (pair.items[0] for each in pairs for pair in types.variants_of(each))
    shown = (each for key in keys for each in _objects_in(b, key) if shows_fields(each.cls))
    return not all(map(_is_frozen, shown))


def _is_frozen(kind: Any) -> bool:
    """Tell whether a type is that of frozen dataclasses, with nothing in them that can change."""
    objects = (x for x in (kind, *parts_of(kind)) if isinstance(x, types.Reference | types.Array))
    return all(getattr(vars(x.cls).get("__dataclass_params__"), "frozen", False) for x in objects)


def _objects_in(b: Builder, kind: Any, outer: tuple[Any, ...] = ()) -> set[Any]:
    """Return the types of the objects that a value is, or has in its containers."""
    if special_methods.is_object(b, Value(kind)):
        return {kind}
    parts = (
        *getattr(kind, "fields", {}).values(),
        *getattr(kind, "variants", getattr(kind, "items", ())),
    )
    return {x for each in parts if each not in outer for x in _objects_in(b, each, (*outer, kind))}


def shows_objects(b: Builder, kind: Any) -> bool:
    """Tell whether an object's text may depend on the objects that it refers to."""
    holders = {name for name, each in kind.fields.items() if _objects_in(b, each)}
    functions, names = _reach_of_text(b, kind.cls, [kind.cls])
    is_known = all(_is_written(b, each) for each in functions)
    return bool(holders) and not (is_known and names.isdisjoint(holders | _ANY_ATTRIBUTE))


def shows_fields(cls: Any) -> bool:
    """Tell whether the text of a class's objects may depend on their attributes."""
    return any(getattr(cls, name) is not getattr(object, name) for name in _TEXT_METHODS)


def _own_text(b: Builder, value: Value, name: str, *args: Value) -> Value | None:
    """Run the author's method now. One that does not compile is left to Python if it can be."""
    cls, find = value.type.cls, special_methods.find
    if not special_methods.is_object(b, value):
        return None
    if name == "__format__" and args == (const(""),) and cls.__format__ is object.__format__:
        name, args = "__str__", ()
    if name == "__str__" and cls.__str__ is object.__str__:
        name = "__repr__"
    if not _is_written(b, getattr(cls, name)):
        return None
    code, variables, length = b.code, dict(b.variables), len(b.code)
    try:
        text = b.call(find(b, value, name), value, *args)
    except Unsupported:
        b.variables, code[length:] = variables, []
        return None
    if not all(is_text(Value(each)) for each in types.variants_of(text.type)):
        raise WrongType(f"{name} must return a str, not {types.describe_type(text.type)}")
    return text


def _is_written(b: Builder, method: Any) -> bool:
    """Tell whether a method is the author's, and not one that a dataclass or the like was given."""
    code = getattr(method, "__code__", None)
    module = getattr(method, "__globals__", {}).get("__name__")
    return (
        code is not None and b.table.is_authors(module) and "__create_fn__" not in code.co_qualname
    )


def _is_among_several(b: Builder, value: Value) -> bool:
    kinds = types.variants_of(value.type)
    are_known = all(isinstance(each, types.Const) for each in kinds)
    return len(kinds) > 1 and (
        are_known or any(special_methods.is_object(b, Value(x)) for x in kinds)
    )


@operation(str, splits=False)
def to_text(b: Builder, object: Number | Anything = const("")) -> Value:  # noqa: B008
    """Do `str(object)`."""
    if _is_among_several(b, object):
        return b.each_variant(object, lambda each: to_text(b, each))
    return _own_text(b, object, "__str__") or defer(b, str, [object])


@operation(repr, splits=False)
def to_representation(b: Builder, value: Number | Anything, /) -> Value:
    """Do `repr(value)`."""
    if _is_among_several(b, value):
        return b.each_variant(value, lambda each: to_representation(b, each))
    return _own_text(b, value, "__repr__") or defer(b, repr, [value])


@operation(format, splits=False)
def formatted(b: Builder, value: Number | Anything, spec: Text = const(""), /) -> Value:  # noqa: B008
    """Do `format(value, spec)`."""
    return field(b, value, const(-1), spec)


def field(b: Builder, value: Value, conversion: Value, spec: Value) -> Value:
    """Return one field of an f-string."""
    if _is_among_several(b, value):
        return b.each_variant(value, lambda each: field(b, each, conversion, spec))
    name = {ord("r"): "__repr__", ord("s"): "__str__", ord("a"): "__repr__"}.get(known(conversion))
    if name is None and (text := _own_text(b, value, "__format__", spec)) is not None:
        return text
    if name is not None and (text := _own_text(b, value, name)) is not None:
        if known(conversion) == ord("a"):
            raise Unsupported("compiled code has `!a` only for Python's own values")
        value, conversion = text, const(-1)
    return defer(b, format_field, [value, conversion, spec])


@operation(TextChoice.text_at)
def text_at(b: Builder, space: Texts, index: Count) -> Value:
    """Return one of a space's strings, as its index."""
    word, count = scalars.index_word(b, index), len(known(space).texts)
    b.check(ir.less_unsigned(word, count), IndexError, "the space has no text at the index")
    return pack([space, Value(types.INT, (word,))], Call(TextChoice.text_at))


@operation()
def index_of_text(b: Builder, space: Value, text: Value) -> Value:
    """Return the index of an observed string in its space."""
    if text.type.cls == Call(TextChoice.text_at):
        origin, index = unpack(text)
        origins = [each.value for each in types.variants_of(origin.type)]
        for each in (known(space), *origins):
            special_methods.note_whole_space(b, each)
        if all(is_same_space(each, known(space)) for each in origins):
            return index
    special_methods.note_whole_space(b, known(space))
    b.check(is_text(text), ValueError, "an observation is no text, and its space has strings")
    if known(text) is MISSING:
        raise Unsupported("observed text must be a literal, or come from its space's text_at")
    b.check(known(text) in known(space), ValueError, "an observed text is not in its space")
    return const(known(space).texts.index(known(text)))


def raise_value(b: Builder, error: Value) -> NoReturn:
    """Raise an exception, or a class of them."""
    if isinstance(error.type, types.Union):
        b.each_variant(error, lambda each: raise_value(b, each))
    kind = error.type
    made = kind.cls.function if isinstance(kind.cls, Call) else known(error)
    if types.is_stored(kind):
        refuse_foreign(error)
    if not (is_exception(made) or isinstance(made, BaseException)):
        raise WrongType(f"{types.describe_type(kind)} is no exception")
    if issubclass(made if is_exception(made) else type(made), StopIteration):
        b.prepare_stop()
    with b.block() as details:
        storage.store(b, error, block := b.let(heap.allocate(len(error.words), 0)))
        b.emit(ir.store(ir.STATE, memory.ERROR_VALUE, block))
    b.fail(None, error.type, details)
