"""Taking a generator's items one at a time, for `zip`, which can write out only one generator.

The generator becomes a closure that returns `(item,)`, or None at its end. Its variables lie in
cells. One more has the number of the `yield` to go back to, and each statement before that is
skipped until it is reached.
"""

import ast
import functools
import itertools
from typing import Any

from gymcore_compiler.errors import Unsupported
from gymcore_compiler.frontend import scopes
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.operations import provided
from gymcore_compiler.frontend.operations.registry import operation
from gymcore_compiler.frontend.source import is_generator
from gymcore_compiler.frontend.syntax.variables import new_cell
from gymcore_compiler.frontend.values import Value, const, pack, unpack
from gymcore_compiler.runtime.objects import Source

_PLACE, _RUNNING, _ENDED = "<place>", 0, -1
_PLAIN = "beside another generator, a `yield` must be a statement, and outside any `match`"


@operation(provided.resumable)
def resumable(b: Builder, generator: Value) -> Value:
    """Return the closure for a generator that has not started."""
    source, names = generator.type.cls.source, generator.type.cls.names
    if {"super", *[source.name] * source.is_nested} & {*scopes.free_names(source.node)}:
        raise Unsupported(f"compiled code cannot run {source.name} beside another generator")
    node, assigned = _rewrite(source.node)
    held = dict(zip(names, unpack(generator), strict=True)) | {_PLACE: const(_RUNNING)}
    held |= {name: new_cell(b, (node, name), held.get(name)) for name in assigned}
    closure = Source(
        node, source.function, tuple(held), is_nested=True, generators_own=frozenset(assigned)
    )
    return pack(held.values(), closure)


@functools.lru_cache(1024)
def _rewrite(generator: Any) -> tuple[ast.FunctionDef, list[str]]:
    """Return the closure's function, and the variables that need new cells."""
    body = [ast.If(_is_at(_ENDED), [ast.Return(None)], []), *_Rewriter().block(generator.body)]
    arguments = ast.arguments([], [], None, [], [], None, [])
    node = ast.FunctionDef("<generator>", arguments, [*body, *_end()], [])
    if is_generator(node):
        raise Unsupported(_PLAIN)
    shared = {n for x in scopes.walk_scope(node) if isinstance(x, ast.Nonlocal) for n in x.names}
    assigned = [name for name in scopes.assigned_names(node) if name not in shared]
    node.body.insert(0, ast.Nonlocal(assigned))
    return ast.fix_missing_locations(ast.copy_location(node, generator)), assigned


def _name(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def _assign(name: str, value: ast.expr) -> ast.Assign:
    return ast.Assign([ast.Name(name, ast.Store())], value)


def _go_to(place: int) -> ast.Assign:
    return _assign(_PLACE, ast.Constant(place))


def _is_at(place: int) -> ast.expr:
    return ast.Compare(_name(_PLACE), [ast.Eq()], [ast.Constant(place)])


def _end() -> list[ast.stmt]:
    return [_go_to(_ENDED), ast.Return(None)]


def _may_leave(statement: ast.stmt) -> bool:
    inside = statement, *scopes.walk_scope(statement)
    is_nested = isinstance(statement, ast.FunctionDef)
    return not is_nested and any(
        isinstance(x, ast.Return | ast.Yield | ast.YieldFrom) for x in inside
    )


class _Rewriter:
    """Numbers the `yield`s from 1 in their order, so that those in a statement are a range."""

    def __init__(self) -> None:
        self._count, self._loops = 0, itertools.count()

    def _is_passed(self) -> ast.expr:
        """Return the test that no `yield` after those so far is being looked for."""
        return ast.Compare(_name(_PLACE), [ast.LtE()], [ast.Constant(self._count)])

    def block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        result: list[ast.stmt] = []
        for each in statements:
            body = self._statement(each) if _may_leave(each) else [each]
            guarded = ast.copy_location(ast.If(self._is_passed(), body, []), each)
            result.append(ast.fix_missing_locations(guarded))
        return result

    def _statement(self, node: ast.stmt) -> list[ast.stmt]:
        match node:
            case ast.Return(value):
                return [ast.Expr(value or ast.Constant(None)), *_end()]
            case ast.Expr(ast.YieldFrom() as delegation):
                return self._statement(scopes.as_loop(delegation))
            case ast.Expr(ast.Yield(value)):
                self._count += 1
                result = ast.Return(ast.Tuple([value or ast.Constant(None)], ast.Load()))
                return [ast.If(_name(_PLACE), [_go_to(_RUNNING)], [_go_to(self._count), result])]
            case ast.If(test, body, otherwise):
                body = self.block(body)
                return [ast.If(self._enters(test), body, self.block(otherwise))]
            case ast.While(test, body, otherwise):
                body = self.block(body)
                return [ast.While(self._enters(test), body, self.block(otherwise))]
            case ast.For(target, items, body, otherwise):
                source, row = (f"<{what} {next(self._loops)}>" for what in ("source", "row"))
                start = _assign(source, ast.Call(ast.Constant(provided.puller), [items], []))  # type: ignore[arg-type]
                pull = ast.NamedExpr(ast.Name(row, ast.Store()), ast.Call(_name(source), [], []))
                take = ast.Assign([target], ast.Subscript(_name(row), ast.Constant(0), ast.Load()))
                loop = ast.While(pull, [ast.copy_location(take, target), *body], otherwise)
                return [ast.If(_is_at(_RUNNING), [start], []), *self._statement(loop)]
        raise Unsupported(_PLAIN)

    def _enters(self, test: ast.expr) -> ast.expr:
        """Return the test for the body that has just been rewritten."""
        return ast.IfExp(_name(_PLACE), self._is_passed(), test)
