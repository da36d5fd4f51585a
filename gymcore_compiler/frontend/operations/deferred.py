"""Text and exceptions, which Python builds after the step."""

from collections.abc import Mapping, Sequence
from enum import Enum
from typing import Any, NoReturn

from gymcore.spaces import TextChoice
from gymcore_compiler import ir
from gymcore_compiler.errors import Unsupported
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.operations import provided, scalars, storage
from gymcore_compiler.frontend.operations.registry import operation
from gymcore_compiler.frontend.values import Value, const, known, pack, unpack
from gymcore_compiler.runtime import heap, memory, types
from gymcore_compiler.runtime.deferred import Call, is_exception
from gymcore_compiler.runtime.objects import MISSING


def is_text(value: Value) -> bool:
    """Tell whether a value is a string, known or not."""
    cls = value.type.cls
    return cls is str or getattr(cls, "is_text", False) is True


def refuse_foreign(*values: Value) -> None:
    """Refuse values that compiled code can only pass on, and that Python might compute with."""
    for kind in (each.type for each in values):
        if isinstance(kind.cls, Call) or kind == types.STORED_TEXT:
            raise Unsupported(
                "text that is put together at run time can only be kept, shown or raised"
            )
        is_object = isinstance(kind, types.Const) and not types.number_type(kind.value)
        if is_object and not (isinstance(kind.value, str | Enum | None) or callable(kind.value)):
            raise Unsupported(f"compiled code cannot use {types.describe_type(kind)}")


def defer(
    b: Builder, function: Any, args: Sequence[Value], keywords: Mapping[str, Value] = {}
) -> Value:
    """Return the result of a call that only Python can make. Known text is made at once."""
    call, values = Call(function, tuple(keywords)), [*args, *keywords.values()]
    if not is_exception(function) and all(known(each) is not MISSING for each in values):
        return const(call(*map(known, values)))
    return pack([as_it_is_now(b, each) for each in values], call)


def as_it_is_now(b: Builder, value: Value) -> Value:
    """Return a value whose text stays the same, whatever the step goes on to change."""
    return b.call(provided.copy_for_text, value) if "p" in types.words_of(value.type) else value


def _define_text(function: Any) -> None:
    operation(function, splits=False)(lambda b, *args: defer(b, function, args))


for _function in (str, repr, format):
    _define_text(_function)


@operation(TextChoice.text_at)
def text_at(b: Builder, space: Value, index: Value) -> Value:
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
    with b.block() as details:
        storage.store(b, error, block := b.let(heap.allocate(len(error.words), 0)))
        b.emit(ir.store(ir.STATE, memory.ERROR_VALUE, block))
    b.fail(None, error.type, details)
