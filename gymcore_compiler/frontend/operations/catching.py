"""Going on after an exception, as `hasattr` does."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

from gymcore_compiler import ir
from gymcore_compiler.errors import Unsupported
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.operations import scalars
from gymcore_compiler.frontend.values import Value
from gymcore_compiler.runtime import memory, types

_RESTORED = memory.LINE, memory.DEPTH, memory.ERROR_SETTINGS


def _may_be(error: tuple[Any, Any], cls: type[BaseException]) -> bool:
    raised, kind = error
    if raised is None:  # one of the author's, which is a class or a call of one
        raised = kind.value if isinstance(kind, types.Const) else kind.cls.function
    return issubclass(raised if isinstance(raised, type) else type(raised), cls)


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
    words = (word for each in args for word in each.words)
    b.emit(ir.Let((*result.words, has_stopped), function.instructions(*words, catches=True)))
    b.draws += function.draws

    def handle() -> Value:
        error = b.let(ir.load(ir.STATE, memory.ERROR))
        caught = (number for each, number in b.program.errors.items() if _may_be(each, cls))
        is_another = scalars.both(*(ir.not_equal(error, number) for number in caught))
        b.emit(ir.check(scalars.negate(is_another), error))
        b.code += [ir.store(ir.STATE, *pair) for pair in saved.items()]
        return handler()

    if function.result is types.NEVER:
        return handle()
    return b.choose(has_stopped, handle, lambda: result)
