"""Going on after an exception, as `hasattr` does."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

from gymcore_compiler import ir
from gymcore_compiler.errors import Unsupported
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.operations import effects, scalars
from gymcore_compiler.frontend.values import Value
from gymcore_compiler.runtime import memory, types

_RESTORED = memory.LINE, memory.DEPTH, memory.ERROR_SETTINGS, *effects.BOUNDS


def _may_be(error: tuple[Any, Any], cls: type[BaseException]) -> bool:
    raised, kind = error
    if raised is None:  # one of the author's, which is a class or a call of one
        raised = kind.value if isinstance(kind, types.Const) else kind.cls.function
    return issubclass(raised if isinstance(raised, type) else type(raised), cls)


def _show_hidden(b: Builder, last: Any) -> None:
    """Give the lists whose sorts have been left their items back."""
    with b.block(ir.Loop):
        note = b.let(ir.load(ir.STATE, memory.HIDDEN))
        with b.when(ir.equal(note, last)):
            b.emit(ir.Jump.BREAK)
        items = b.let(ir.load(note, 1))
        is_as_it_was = ir.equal(ir.load(note, 3) | ir.load(items, memory.LENGTH), 0)
        b.require(is_as_it_was, "an error that leaves a list half sorted is caught")
        b.emit(ir.store(items, memory.LENGTH, ir.load(note, 2)))
        b.emit(ir.store(ir.STATE, memory.HIDDEN, ir.load(note, 0)))


def catch(
    b: Builder,
    key: Hashable,
    args: Sequence[Value],
    body: Callable[..., Value],
    cls: type[BaseException],
    handler: Callable[[], Value],
) -> Value:
    """Return `body(builder, *args)`, or `handler()` if that raises an exception of this class."""
    function = b.function_for((catch, key), [each.type for each in args], body, "attempt")
    if function.result is None:
        raise Unsupported("a property or a `__getattr__` leads back to itself here")
    result, has_stopped = b.fresh(function.result), b.variable()
    saved = {word: b.let(ir.load(ir.STATE, word)) for word in _RESTORED}
    hidden = b.let(ir.load(ir.STATE, memory.HIDDEN))
    words = (word for each in args for word in each.words)
    b.emit(ir.Let((*result.words, has_stopped), function.instructions(*words, catches=True)))
    b.draws += function.draws

    def handle() -> Value:
        error = b.let(ir.load(ir.STATE, memory.ERROR))
        caught = (number for each, number in b.program.errors.items() if _may_be(each, cls))
        is_another = scalars.both(*(ir.not_equal(error, number) for number in caught))
        b.emit(ir.check(scalars.negate(is_another), error))
        b.code += [ir.store(ir.STATE, *pair) for pair in saved.items()]
        _show_hidden(b, hidden)
        return handler()

    if function.result is types.NEVER:
        return handle()
    return b.choose(has_stopped, handle, lambda: result)
