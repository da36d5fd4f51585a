"""Translating the body of a function, which is its statements."""

import ast
import functools
import importlib
import operator
from collections.abc import Callable, Sequence
from contextlib import suppress
from types import NoneType
from typing import Any

import numpy as np

from gymcore_compiler import ir
from gymcore_compiler.errors import InternalError, Line, Unreachable, Unsupported
from gymcore_compiler.frontend.builder import UNSET, Builder, Condition, Exit, Loop
from gymcore_compiler.frontend.operations import (
    assumptions,
    attributes,
    deferred,
    effects,
    floating_errors,
    iteration,
    provided,
)
from gymcore_compiler.frontend.operations.scalars import negate, truth
from gymcore_compiler.frontend.program import Context
from gymcore_compiler.frontend.scopes import as_loop, assigned_names, parents_in, walk_scope
from gymcore_compiler.frontend.source import body_of
from gymcore_compiler.frontend.syntax import set_marking, set_order
from gymcore_compiler.frontend.syntax.annotations import check_annotations
from gymcore_compiler.frontend.syntax.comprehensions import Body, may_be_set
from gymcore_compiler.frontend.syntax.expressions import OPERATORS
from gymcore_compiler.frontend.syntax.patterns import MatchTranslator
from gymcore_compiler.frontend.syntax.variables import LAST_OF_A_SET
from gymcore_compiler.frontend.values import NONE, Value, const, known, pack, runtime, unpack
from gymcore_compiler.runtime import types
from gymcore_compiler.runtime.assumptions import Imported
from gymcore_compiler.runtime.objects import Source

# Why a generator has stopped: the loop over it has met `break`, or it has met `return`.
_BROKEN, _RETURNED = 1, 2


class FunctionTranslator(MatchTranslator):
    """Writes out one call of a function, in the builder's own function."""

    def __init__(self, b: Builder, source: Source) -> None:
        super().__init__(b, source)
        if b.is_in_any_order and not source.is_library and effects.changes_state(source.node):
            raise Unsupported(
                f"the effects of {source.name} would show a set's order: use sorted()"
            )
        self._loops: list[Loop] = []
        self._returns: list[Exit] = []
        #: For each open `with`, the number of loops around it, and what leaving it restores.
        self._settings: list[tuple[int, Any]] = []
        if not source.is_library and (function := source.function) not in b.program.sources:
            b.program.sources.add(function)
            if not str(function.__globals__.get("__name__")).startswith("gymcore."):
                for name in ("__code__", "__defaults__", "__kwdefaults__"):
                    if getattr(function, name):
                        b.program.assumptions.add(function, name, getattr(function, name))
                assumptions.note_items(b, function.__kwdefaults__)

    def run(self, arguments: dict[str, Value], is_whole_function: bool) -> Value:
        """Translate the body, and return its result."""
        b, node, outer = self.b, self.source.node, self.b.variables
        b.variables = {}
        self._begin(arguments)
        self._is_whole_function, self._results = is_whole_function, list[tuple[Any, Value]]()
        body = body_of(node)
        try:
            is_generators = self.source.generators_own is not None
            with b.block() as code, b.in_iterator(is_generators), suppress(Unreachable):
                self._block([*body, ast.Return(None, lineno=node.end_lineno or 0)])
            if is_whole_function:
                return self._return_from_function(code)
            is_straight = len(self._returns) == 1 and code[-1] is ir.Jump.BREAK
            b.emit(code[:-1] if is_straight else ir.Loop(code) if self._returns else code)
            return b.merge(self._returns)
        finally:
            b.variables = outer

    def _begin(self, arguments: dict[str, Value]) -> None:
        node = self.source.node
        if self.source.is_nested and isinstance(node, ast.FunctionDef):  # which may call itself
            own = pack([arguments[name] for name in self.source.captured], self.source)
            is_local = any(node.name in assigned_names(each) for each in node.body)
            arguments = ({} if is_local else {node.name: own}) | arguments
        for name, value in arguments.items():
            self.b.variables.pop(self.key(name), None)
            self.bind(name, value)
        self.make_cells(node, arguments)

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
        self._leave_settings(0)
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
        for annotation in check_annotations(node, self.source.function):
            self.value(annotation)
        return self.bind(node.name, self.closure(node))

    def Nonlocal(self, node: ast.Nonlocal) -> Value:
        for name in node.names:
            self.require_cell(name)
        return NONE

    def _import(self, path: str, names: Sequence[str] = (), level: int = 0) -> Any:
        """Return a module. Those of the `names` that are modules in it are loaded too."""
        try:
            found = importlib.__import__(
                path, self.source.function.__globals__, None, names or ["__name__"], level
            )
        except ImportError as error:
            self.b.fail(type(error), str(error))
        except Exception as error:
            raise Unsupported(f"importing {path} raises {error!r}") from None
        if self.b.table.is_authors(found.__name__):
            assumptions.note_assumption(self.b, Imported(found.__name__), "module")
        return found

    def Import(self, node: ast.Import) -> Value:
        for each in node.names:
            found, name = self._import(each.name), each.asname or each.name.partition(".")[0]
            self.bind(name, const(found if each.asname else self._import(name)))
        return NONE

    def ImportFrom(self, node: ast.ImportFrom) -> Value:
        b, names = self.b, [each.name for each in node.names]
        found = self._import(node.module or "", names, node.level)
        for each in node.names:
            if not hasattr(found, each.name):
                assumptions.note_assumption(b, found, each.name)
                b.fail(ImportError, f"{found.__name__} has no {each.name!r} to import")
            self.bind(
                each.asname or each.name, attributes.get_attribute(b, const(found), each.name)
            )
        return NONE

    def Assign(self, node: ast.Assign) -> Value:
        value = self.value(node.value)
        for target in node.targets:
            self._assign(target, value)
        return NONE

    def AnnAssign(self, node: ast.AnnAssign) -> Value:
        if node.value is not None:
            return self._assign(node.target, self.value(node.value))
        for name in ("value", "slice"):  # Python evaluates all of a target but its last step
            if hasattr(node.target, name):
                self.value(getattr(node.target, name))
        return NONE

    def _assign(self, target: ast.expr, value: Value) -> Value:
        b = self.b
        if isinstance(target, ast.Name):
            self.bind(target.id, value)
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
                self.bind(target.id, UNSET)
            elif isinstance(target, ast.Subscript):
                self.b.call(operator.delitem, self.value(target.value), self.value(target.slice))
            else:
                raise Unsupported("`del` can only remove a variable, or an item of a container")
        return NONE

    def With(self, node: ast.With) -> Value:
        b, (item, *others) = self.b, node.items
        call = item.context_expr
        is_errstate = isinstance(call, ast.Call) and known(self.value(call.func)) is np.errstate
        if not (isinstance(call, ast.Call) and is_errstate) or call.args or item.optional_vars:
            raise Unsupported("compiled code has no `with`, except that of np.errstate")
        settings = {str(each.arg): known(self.value(each.value)) for each in call.keywords}
        if any(isinstance(each, ast.Yield | ast.YieldFrom) for each in walk_scope(node)):
            raise Unsupported("compiled code cannot `yield` under np.errstate")
        self._settings.append((len(self._loops), floating_errors.enter(b, settings)))
        try:
            if others:
                self.With(ast.With(others, node.body))
            else:
                self._block(node.body)
            floating_errors.leave(b, self._settings[-1][1])
        finally:
            self._settings.pop()
        return NONE

    def _leave_settings(self, depth: int) -> None:
        """Leave each `with` that began inside at least this many loops."""
        for loops, token in reversed(self._settings):
            if loops >= depth:
                floating_errors.leave(self.b, token)

    def If(self, node: ast.If) -> Value:
        then, otherwise = lambda: self._block(node.body), lambda: self._block(node.orelse)
        return self.b.choose(self.condition(node.test), then, otherwise)

    def Raise(self, node: ast.Raise) -> Value:
        if node.exc is None:
            raise Unsupported("compiled code has no `try`")
        with self.b.within(Context.RAISED):
            error = self.value(node.exc)
        if node.cause is not None and self.value(node.cause) != NONE:
            raise Unsupported("compiled code has `raise ... from` only with None")
        deferred.raise_value(self.b, error)

    def Assert(self, node: ast.Assert) -> Value:
        def fail() -> None:
            with self.b.within(Context.RAISED):
                message = [] if node.msg is None else [self.value(node.msg)]
                deferred.raise_value(self.b, self.b.call(AssertionError, *message))

        if __debug__:
            self._when(negate(self.condition(node.test)), fail)
        return NONE

    def Break(self, node: ast.Break) -> Value:
        self._leave_settings(len(self._loops))
        self.b.leave(self._loops[-1].breaks, ir.Jump.BREAK)

    def Continue(self, node: ast.Continue) -> Value:
        self._leave_settings(len(self._loops))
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

        test = functools.partial(self.condition, node.test)
        body = functools.partial(self._block, node.body)
        return self._loop_with_else(node, lambda end: self._loop(names, test, body, end))

    def For(self, node: ast.For) -> Value:
        names = list(map(self.key, assigned_names(node)))
        items = self.operand(node.iter) if self.source.is_library else self.value(node.iter)
        is_set = may_be_set(items) and set_order.only_marks_cells(node, self.is_built_in)
        body = functools.partial(self._block, node.body)
        if is_set:
            owner = self.value(node.body[0].targets[0].value)  # type: ignore[attr-defined]
            kinds = types.variants_of(owner.type)
            if all(each.cls in (list, np.ndarray, NoneType) for each in kinds):
                items = self.b.call(provided.members, items)
                body = functools.partial(self._mark, node.body[0], owner)
        with self.b.in_any_order(is_set):
            self._loop_with_else(node, lambda end: self._for(node.target, items, names, body, end))
        for name in assigned_names(node) if is_set else ():
            self.bind(name, LAST_OF_A_SET)
        return NONE

    def _mark(self, node: Any, owner: Value) -> Value:
        """Translate the one assignment of a loop over a set."""
        self.line = Line.of(node, self.source.function)
        self.mark_line()

        def write() -> Value:
            value, key = self.value(node.value), self.value(node.targets[0].slice)
            set_marking.check_calls(self.b, owner)
            set_marking.check_write(owner, key, value)
            return self.b.call(operator.setitem, owner, key, value)

        self.marked = owner
        try:
            return self.b.guarded(write)
        finally:
            self.marked = None

    def _for(self, target: ast.expr, items: Value, names: list[Any], body: Body, end: Body) -> None:
        b, items = self.b, self.b.call(iter, items)

        def run_over(items: Value) -> Value:
            loop = self._for_generator if iteration.has_generator(items) else self._for_positions
            loop(target, items, names, body, end)
            return NONE

        if iteration.has_generator(items):
            b.each_variant(items, run_over)
        else:
            run_over(items)

    def _for_positions(
        self, target: ast.expr, items: Value, names: list[Any], body: Body, end: Body
    ) -> None:
        b, counter = self.b, self.key((target, "position"))
        b.variables[counter] = const(0)

        def test() -> Condition:
            return truth(b, b.call(iteration.has_item, items, b.variables[counter]))

        def iterate() -> None:
            position = b.variables[counter]
            b.variables[counter] = b.scalar(types.INT, position.word + 1)
            self._assign(target, b.call(iteration.item_at, items, position))
            body()

        if known(length := b.call(iteration.count_items, items)) == 0:
            end()
        else:
            self._loop([*names, counter], test, iterate, end, runtime(length).word)
        del b.variables[counter]

    def _for_generator(
        self, target: ast.expr, generator: Value, names: list[Any], body: Body, end: Body
    ) -> None:
        """Write out the generator's body, with the loop's body in the place of each `yield`."""
        b, outer = self.b, self.b.program.context

        def consume(item: Value) -> None:
            with b.only_in(outer):
                self._assign(target, item)
                loop = self._once(body)
            for _, variables in loop.breaks:
                variables[inner.stop] = const(_BROKEN)
            b.merge(loop.breaks + loop.continues)

        inner = _GeneratorTranslator(b, generator.type.cls.source, self.key(target), names, consume)
        given = zip(generator.type.cls.names, unpack(generator), strict=True)
        with b.in_iterator(), effects.forbidden(b, effects.is_first_in_any_order(b, inner.source)):
            inner._begin(dict(given))
            b.variables[inner.stop] = const(0)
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
        if node.value is not None:
            self.value(node.value)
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
