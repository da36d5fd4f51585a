"""Text and exceptions, which Python builds after the step."""

import ast
import operator
from collections.abc import Mapping, Sequence
from enum import Enum
from types import UnionType
from typing import Annotated, Any, NoReturn, TypeAlias

import numpy as np

from gymcore.spaces import TextChoice
from gymcore_compiler import ir
from gymcore_compiler.errors import Unsupported, WrongType
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.forms import Anything, Count, Form, Number
from gymcore_compiler.frontend.operations import (
    iteration,
    provided,
    scalars,
    special_methods,
    storage,
)
from gymcore_compiler.frontend.operations.registry import operation
from gymcore_compiler.frontend.values import Value, const, is_number, is_tuple, known, pack, unpack
from gymcore_compiler.runtime import heap, memory, types
from gymcore_compiler.runtime.deferred import Call, format_field, is_exception
from gymcore_compiler.runtime.objects import MISSING

Text: TypeAlias = Annotated[
    Any,
    Form("text", lambda kind: is_text(Value(kind)), ("", ".2f", "03d", ">5")),
]
Texts: TypeAlias = Annotated[Any, Form("a TextChoice", lambda kind: kind.cls is TextChoice)]


def is_text(value: Value) -> bool:
    """Tell whether a value is a string, known or not."""
    cls = value.type.cls
    return (isinstance(cls, type) and issubclass(cls, str)) or getattr(
        cls, "is_text", False
    ) is True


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
            or callable(kind.value)
        )
        if (is_object and not is_plain) or types.is_stored(kind) or isinstance(kind.cls, Call):
            raise Unsupported(f"compiled code cannot use {types.describe_type(kind)}")


def _is_fixed(b: Builder, value: Value) -> bool:
    """Tell whether a value's text is known, and runs none of the author's code."""
    names = "__str__", "__repr__", "__format__"
    own = (special_methods.find(b, value, name) for name in names)
    return special_methods.is_unchanging(b, value) and not any(own)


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
    examples = [MISSING] if is_exception(function) else [_example(b, each) for each in values]
    if all(each is not MISSING for each in examples):
        try:  # a wrong format raises here, whether or not anything reads the text
            text = call(*examples)
        except (ArithmeticError, LookupError, TypeError, ValueError) as error:
            b.fail(type(error), str(error))
        if all(known(each) is not MISSING for each in values):
            return const(text)
    return pack([as_it_is_now(b, each) for each in values], call)


def apply_operator(b: Builder, op: Any, operands: list[Value]) -> Value | None:
    """Return the text that an operator makes, or None if it makes none."""
    texts, last = list(map(is_text, operands)), operands[-1]
    is_repeated = op is operator.mul and any(texts) and any(map(is_number, operands))
    is_joined = op is operator.add and all(texts)
    if len(operands) == 1 or not (is_repeated or is_joined or (op is operator.mod and texts[0])):
        return None
    return defer(b, op, [operands[0], last])


def as_it_is_now(b: Builder, value: Value) -> Value:
    """Return a value whose text stays the same, whatever the step goes on to change."""
    if iteration.is_iterator(value):
        raise Unsupported("compiled code cannot show an iterator: make it a list")
    is_raised = any(isinstance(node, ast.Raise | ast.Assert) for node in b.program.stack)
    if not is_raised and any(x.cls in types.SETS for x in (value.type, *_parts(value.type))):
        raise Unsupported("a set's order is not known in compiled code: show sorted() of it")
    return b.call(provided.copy_for_text, value) if "p" in types.words_of(value.type) else value


def _own_text(b: Builder, value: Value, name: str, *args: Value) -> Value | None:
    """Run the author's method now, if it may read other objects. Its text's copy lacks those."""
    cls, find = value.type.cls, special_methods.find
    if not special_methods.is_object(b, value):
        return None
    if name == "__format__" and args == (const(""),) and cls.__format__ is object.__format__:
        name, args = "__str__", ()
    if name == "__str__" and cls.__str__ is object.__str__:
        name = "__repr__"
    holds_objects = any(special_methods.is_object(b, Value(x)) for x in _parts(value.type))
    if not (holds_objects and _is_written(b, getattr(cls, name))):
        return None
    text = b.call(find(b, value, name), value, *args)
    if not all(is_text(Value(each)) for each in types.variants_of(text.type)):
        raise WrongType(f"{name} must return a str, not {types.describe_type(text.type)}")
    return text


def _parts(kind: Any) -> set[Any]:
    """Return the types of all that a value may hold, however deep."""
    found, pending = set[Any](), [kind]
    while pending:
        kind = pending.pop()
        fields = getattr(kind, "fields", {}).values()
        new = {*fields, *getattr(kind, "variants", getattr(kind, "items", ()))} - found
        found |= new
        pending += new
    return found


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
    if text.type.cls == Call(TextChoice.text_at) and known(unpack(text)[0]) == known(space):
        return unpack(text)[1]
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
    with b.block() as details:
        storage.store(b, error, block := b.let(heap.allocate(len(error.words), 0)))
        b.emit(ir.store(ir.STATE, memory.ERROR_VALUE, block))
    b.fail(None, error.type, details)
