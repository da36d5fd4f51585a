"""Translating the body of a function, which is its statements."""

import ast
import functools
import importlib
import operator
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from gymcore_compiler import ir
from gymcore_compiler.errors import InternalError, Line, Unreachable, Unsupported
from gymcore_compiler.frontend.builder import UNSET, Builder, Condition, Exit, Loop
from gymcore_compiler.frontend.operations import (
    attributes,
    deferred,
    iteration,
    provided,
)
from gymcore_compiler.frontend.operations.scalars import negate, truth
from gymcore_compiler.frontend.source import (
    as_loop,
    assigned_names,
    body_of,
    ignores_order,
    parents_in,
)
from gymcore_compiler.frontend.syntax.comprehensions import (
    Body,
    ComprehensionTranslator,
    may_be_set,
)
from gymcore_compiler.frontend.syntax.expressions import OPERATORS
from gymcore_compiler.frontend.values import NONE, Value, const, known, pack, runtime, unpack
from gymcore_compiler.runtime import signals, types
from gymcore_compiler.runtime.objects import Source, Suspended

# Why a generator has stopped: the loop over it has met `break`, or it has met `return`.
_BROKEN, _RETURNED = 1, 2


class FunctionTranslator(ComprehensionTranslator):
    """Writes out one call of a function, in the builder's own function."""

    def __init__(self, b: Builder, source: Source) -> None:
        super().__init__(b, source)
        self._loops: list[Loop] = []
        self._returns: list[Exit] = []
        if not source.is_library and (function := source.function) not in b.program.sources:
            b.program.sources.add(function)
            for name in ("__code__", "__defaults__", "__kwdefaults__"):
                if getattr(function, name) and not function.__module__.startswith("gymcore."):
                    b.program.assumptions.add(function, name, getattr(function, name))

    def run(self, arguments: dict[str, Value], is_whole_function: bool) -> Value:
        """Translate the body, and return its result."""
        b, node, outer = self.b, self.source.node, self.b.variables
        b.variables = {self.key(name): value for name, value in arguments.items()}
        for name, value in arguments.items():
            self._label(value, name)
        if self.source.is_nested and isinstance(node, ast.FunctionDef):  # which may call itself
            own = pack([arguments[name] for name in self.source.captured], self.source)
            b.variables.setdefault(self.key(node.name), own)
        self._is_whole_function, self._results = is_whole_function, list[tuple[Any, Value]]()
        body = body_of(node)
        try:
            with b.block() as code, suppress(Unreachable):
                self._block([*body, ast.Return(None, lineno=node.end_lineno or 0)])
            if is_whole_function:
                return self._return_from_function(code)
            is_straight = len(self._returns) == 1 and code[-1] is ir.Jump.BREAK
            b.emit(code[:-1] if is_straight else ir.Loop(code) if self._returns else code)
            return b.merge(self._returns)
        finally:
            b.variables = outer

    def _label(self, value: Value, name: str) -> None:
        if not self.source.is_library:
            self.b.label(value, name)

    def _return_from_function(self, code: list[Any]) -> Value:
        b = self.b
        b.emit(code)
        b.returned = b.table.join_all(value.type for _, value in self._results)
        if (assumed := b.table.recursive_results.get(self.source)) is not None:
            b.returned = b.table.join(assumed, types.widened(b.returned))
            b.table.recursive_results[self.source] = b.returned
            b.table.has_changed |= b.returned != assumed
        for place, value in self._results:
            with b.block() as conversion:
                b.emit(ir.Return(b.convert(value, b.returned).words))
            place.append(conversion)
        raise Unreachable

    def _block(self, statements: Sequence[ast.stmt]) -> Value:
        for statement in statements:
            if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant):
                continue
            if not self.source.is_library:
                self.line = Line.of(statement, self.source.function)
                self.mark_line()
            try:
                self.b.guarded(lambda: self.value(statement))  # noqa: B023
            except Unsupported as problem:
                problem.line = problem.line or self.line
                raise
            except (Unreachable, InternalError, RecursionError):
                raise
            except Exception as cause:
                if self.line is None:
                    raise
                raise InternalError(cause, self.line) from cause
        return NONE

    def Return(self, node: ast.Return) -> Value:
        value = NONE if node.value is None else self.value(node.value)
        if not self._is_whole_function:
            self.b.variables = {}
            self.b.leave(self._returns, ir.Jump.BREAK, value)
        self.b.emit(place := list[Any]())
        self._results.append((place, value))
        raise Unreachable

    def Expr(self, node: ast.Expr) -> Value:
        return self.value(node.value)

    def Pass(self, node: ast.Pass) -> Value:
        return NONE

    def FunctionDef(self, node: ast.FunctionDef) -> Value:
        if node.decorator_list:
            raise Unsupported("a nested function cannot have a decorator")
        self.b.variables[self.key(node.name)] = self.Lambda(node)
        return NONE

    def Import(self, node: ast.Import | ast.ImportFrom) -> Value:
        for each in node.names:
            path = node.module or "" if isinstance(node, ast.ImportFrom) else each.name
            path = "." * getattr(node, "level", 0) + path
            try:
                found = importlib.import_module(
                    path, self.source.function.__globals__.get("__package__")
                )
            except ImportError as error:
                self.b.fail(ImportError, str(error))
            name = each.asname or each.name.partition(".")[0]
            if isinstance(node, ast.ImportFrom):
                value = attributes.get_attribute(self.b, const(found), each.name)
            else:
                value = const(found if each.asname else importlib.import_module(name))
            self.b.variables[self.key(name)] = value
        return NONE

    ImportFrom = Import

    def Assign(self, node: ast.Assign) -> Value:
        value = self.value(node.value)
        for target in node.targets:
            self._assign(target, value)
        return NONE

    def AnnAssign(self, node: ast.AnnAssign) -> Value:
        return NONE if node.value is None else self._assign(node.target, self.value(node.value))

    def _assign(self, target: ast.expr, value: Value) -> Value:
        b = self.b
        if isinstance(target, ast.Name):
            b.variables[self.key(target.id)] = value
            self._label(value, target.id)
        elif isinstance(target, ast.Attribute):
            b.call(setattr, self.value(target.value), self.attribute_name(target), value)
        elif isinstance(target, ast.Subscript):
            b.call(operator.setitem, self.value(target.value), self.value(target.slice), value)
        elif isinstance(target, ast.Tuple | ast.List):
            star = next((i for i, x in enumerate(target.elts) if isinstance(x, ast.Starred)), None)
            items = iteration.split(b, value, len(target.elts), star)
            for each, item in zip(target.elts, items, strict=True):
                self._assign(each.value if isinstance(each, ast.Starred) else each, item)
        return NONE

    def AugAssign(self, node: ast.AugAssign) -> Value:
        b, target = self.b, node.target
        update = getattr(operator, f"i{OPERATORS[type(node.op)].__name__.rstrip('_')}")
        if isinstance(target, ast.Name):
            return self._assign(target, b.call(update, self.Name(target), self.value(node.value)))
        owner = self.value(target.value)
        if isinstance(target, ast.Attribute):
            read, write, key = getattr, setattr, const(self.attribute_name(target))
        else:
            read, write, key = operator.getitem, operator.setitem, self.value(target.slice)  # type: ignore[assignment]
        old = b.call(read, owner, key)
        return b.call(write, owner, key, b.call(update, old, self.value(node.value)))

    def Delete(self, node: ast.Delete) -> Value:
        for target in node.targets:
            if isinstance(target, ast.Name):
                self.Name(target)
                self.b.variables[self.key(target.id)] = UNSET
            elif isinstance(target, ast.Subscript):
                self.b.call(operator.delitem, self.value(target.value), self.value(target.slice))
            else:
                raise Unsupported("`del` can only remove a variable, or an item of a container")
        return NONE

    def With(self, node: ast.With) -> Value:
        """Compiled arithmetic gives no warnings, so it is as if under `np.errstate`, to ignore."""
        for item in node.items:
            call = item.context_expr
            if not (
                isinstance(call, ast.Call)
                and known(self.value(call.func)) is np.errstate
                and all(known(self.value(each.value)) == "ignore" for each in call.keywords)
            ):
                raise Unsupported('compiled code has no `with`, except np.errstate to "ignore"')
        return self._block(node.body)

    def If(self, node: ast.If) -> Value:
        then, otherwise = lambda: self._block(node.body), lambda: self._block(node.orelse)
        return self.b.choose(self.condition(node.test), then, otherwise)

    def Match(self, node: ast.Match) -> Value:
        subject = self.value(node.subject)

        def attempt(cases: list[ast.match_case]) -> Value:
            if not cases:
                return NONE
            case, parts = cases[0], [lambda: self._matches(subject, cases[0].pattern)]
            parts += [lambda: self._capture(subject, case.pattern)]
            parts += [lambda: self.value(case.guard)] * (case.guard is not None)
            holds = truth(self.b, self._short_circuit(parts, True))
            return self.b.choose(holds, lambda: self._block(case.body), lambda: attempt(cases[1:]))

        return attempt(node.cases)

    def _matches(self, subject: Value, pattern: ast.pattern) -> Value:
        b = self.b
        if isinstance(pattern, ast.MatchValue):
            return b.call(operator.eq, subject, self.value(pattern.value))
        if isinstance(pattern, ast.MatchSingleton):
            return b.call(operator.is_, subject, pattern.value)
        if isinstance(pattern, ast.MatchOr):
            parts = [functools.partial(self._matches, subject, each) for each in pattern.patterns]
            return self._short_circuit(parts, False)
        if isinstance(pattern, ast.MatchSequence):
            return self._matches_items(subject, pattern.patterns)
        if not isinstance(pattern, ast.MatchAs) or pattern.pattern is not None:
            raise Unsupported("a `case` can only have values, sequences, `|`, a name or `_`")
        return const(True)

    def _capture(self, subject: Value, pattern: ast.pattern) -> Value:
        """Assign the names of a pattern that has matched."""
        if isinstance(pattern, ast.MatchAs) and pattern.name:
            self.b.variables[self.key(pattern.name)] = subject
        elif isinstance(pattern, ast.MatchSequence):
            for index, each in enumerate(pattern.patterns):
                self._capture(self.b.call(operator.getitem, subject, index), each)
        elif assigned_names(pattern):
            raise Unsupported("a `case` cannot have a name on each side of `|`")
        return const(True)

    def _matches_items(self, subject: Value, patterns: list[ast.pattern]) -> Value:
        b = self.b

        def item_matches(index: int) -> Value:
            return self._matches(b.call(operator.getitem, subject, index), patterns[index])

        if any(isinstance(each, ast.MatchStar) for each in patterns):
            raise Unsupported("a `case` cannot have a `*`")
        parts: list[Body] = [
            lambda: b.call(isinstance, subject, (tuple, list, deque, range)),
            lambda: b.call(operator.eq, b.call(len, subject), len(patterns)),
            *(functools.partial(item_matches, index) for index in range(len(patterns))),
        ]
        return self._short_circuit(parts, True)

    def Raise(self, node: ast.Raise) -> Value:
        if node.exc is None:
            raise Unsupported("compiled code has no `try`")
        deferred.raise_value(self.b, self.value(node.exc))

    def Assert(self, node: ast.Assert) -> Value:
        def fail() -> None:
            message = [] if node.msg is None else [self.value(node.msg)]
            deferred.raise_value(self.b, self.b.call(AssertionError, *message))

        if __debug__:
            self._when(negate(self.condition(node.test)), fail)
        return NONE

    def Break(self, node: ast.Break) -> Value:
        self.b.leave(self._loops[-1].breaks, ir.Jump.BREAK)

    def Continue(self, node: ast.Continue) -> Value:
        self.b.leave(self._loops[-1].continues, self._loops[-1].next_iteration)

    def _loop(
        self, names: list[Any], test: Body, body: Body, otherwise: Body, length: Any = None
    ) -> None:
        def iterate(loop: Loop) -> None:
            def finish() -> None:
                otherwise()
                self.b.leave(loop.breaks, ir.Jump.BREAK)

            self._when(negate(test()), finish)
            self._loops.append(loop)
            try:
                body()
            finally:
                self._loops.pop()

        self.b.loop(names, iterate, length, self.source.is_library)

    def _loop_with_else(self, node: ast.While | ast.For, loop: Callable[[Body], None]) -> Value:
        b, flag = self.b, self.key((node, "has ended"))
        b.variables[flag] = const(False)
        loop(lambda: b.variables.update({flag: const(True)}) if node.orelse else None)
        self._when(truth(b, b.variables.pop(flag)), lambda: self._block(node.orelse))
        return NONE

    def While(self, node: ast.While) -> Value:
        names = list(map(self.key, assigned_names(node)))

        def test() -> Condition:
            if not self.source.is_library:
                self.b.emit(signals.poll_signals())
            return self.condition(node.test)

        body = functools.partial(self._block, node.body)
        return self._loop_with_else(node, lambda end: self._loop(names, test, body, end))

    def For(self, node: ast.For) -> Value:
        names = list(map(self.key, assigned_names(node)))
        items = self.operand(node.iter) if self.source.is_library else self.value(node.iter)
        if ignores_order(node) and may_be_set(items):
            owner = self.value(node.body[0].targets[0].value)  # type: ignore[attr-defined]
            if not any(each.cls is dict for each in types.variants_of(owner.type)):
                items = self.b.call(provided.members, items)
        return self._loop_with_else(
            node,
            lambda end: self._for(node.target, items, names, lambda: self._block(node.body), end),
        )

    def _for(self, target: ast.expr, items: Value, names: list[Any], body: Body, end: Body) -> None:
        if iteration.yields_items(items):
            items = self.b.call(items.type.cls.__iter__, items)
        if isinstance(items.type.cls, Suspended):
            return self._for_generator(target, items, names, body, end)
        b, counter = self.b, self.key((target, "position"))
        items = b.call(iter, items)
        b.variables[counter] = const(0)

        def test() -> Condition:
            return truth(b, b.call(iteration.has_item, items, b.variables[counter]))

        def iterate() -> None:
            position = b.variables[counter]
            b.variables[counter] = b.scalar(types.INT, position.word + 1)
            self._assign(target, b.call(iteration.item_at, items, position))
            body()

        if known(length := b.call(len, items)) == 0:
            end()
        else:
            self._loop([*names, counter], test, iterate, end, runtime(length).word)
        del b.variables[counter]

    def _for_generator(
        self, target: ast.expr, generator: Value, names: list[Any], body: Body, end: Body
    ) -> None:
        """Write out the generator's body, with the loop's body in the place of each `yield`."""
        b = self.b

        def consume(item: Value) -> None:
            self._assign(target, item)
            loop = self._once(body)
            for _, variables in loop.breaks:
                variables[inner.stop] = const(_BROKEN)
            b.merge(loop.breaks + loop.continues)

        inner = _GeneratorTranslator(b, generator.type.cls.source, self.key(target), names, consume)
        given = zip(generator.type.cls.names, unpack(generator), strict=True)
        b.variables |= {inner.key(name): value for name, value in given} | {inner.stop: const(0)}
        loop = inner._once(lambda: inner._block(inner.source.node.body))  # type: ignore[arg-type]
        b.merge(loop.breaks + loop.continues)
        self._when(truth(b, b.call(operator.ne, b.variables.pop(inner.stop), _BROKEN)), end)

    def _once(self, body: Body) -> Loop:
        """Write a loop of one iteration, which `break` and `continue` both leave."""
        self._loops.append(loop := Loop(next_iteration=ir.Jump.BREAK))
        try:
            with self.b.block(ir.Loop), suppress(Unreachable):
                body()
                self.b.leave(loop.continues, ir.Jump.BREAK)
        finally:
            self._loops.pop()
        return loop


class _GeneratorTranslator(FunctionTranslator):
    """Writes out a generator's body for the loop at `site`, which assigns `names`."""

    def __init__(
        self,
        b: Builder,
        source: Source,
        site: Any,
        names: list[Any],
        consume: Callable[..., None],
    ) -> None:
        super().__init__(b, source)
        self._site, self._names, self._consume = site, names, consume
        self.stop = self.key("<stop>")

    def key(self, name: Any) -> Any:
        return self._site, self.source.node, name

    def _leave_if_stopped(self) -> Value:
        self._when(truth(self.b, self.b.variables[self.stop]), lambda: self.Break(ast.Break()))
        return NONE

    def Yield(self, node: ast.Yield) -> Value:
        self._consume(NONE if node.value is None else self.value(node.value))
        return self._leave_if_stopped()

    def YieldFrom(self, node: ast.YieldFrom) -> Value:
        if not isinstance(parents_in(self.source.node)[node], ast.Expr):
            raise Unsupported("`yield from` has no result in compiled code")
        return self.For(as_loop(node))

    def Return(self, node: ast.Return) -> Value:
        self.b.variables[self.stop] = const(_RETURNED)
        return self._leave_if_stopped()

    def _loop_with_else(self, node: ast.While | ast.For, loop: Callable[[Body], None]) -> Value:
        super()._loop_with_else(node, loop)
        return self._leave_if_stopped()

    def _for(self, target: ast.expr, items: Value, names: list[Any], body: Body, end: Body) -> None:
        super()._for(target, items, [*names, *self._names], body, end)

    def _loop(
        self, names: list[Any], test: Body, body: Body, otherwise: Body, length: Any = None
    ) -> None:
        super()._loop([*names, *self._names], test, body, otherwise, length)
