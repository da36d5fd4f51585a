"""Translating comprehensions and generator expressions, which are loops."""

import ast
import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from gymcore_compiler.errors import Unsupported
from gymcore_compiler.frontend.builder import Condition
from gymcore_compiler.frontend.operations import iteration, provided, records, sequences
from gymcore_compiler.frontend.operations.scalars import negate, truth
from gymcore_compiler.frontend.source import (
    as_generator_expression,
    assigned_names,
    ignores_order,
    parents_in,
)
from gymcore_compiler.frontend.syntax.expressions import ExpressionTranslator
from gymcore_compiler.frontend.values import NONE, Value, const, pack
from gymcore_compiler.runtime import types

Body = Callable[[], Any]


class ComprehensionTranslator(ExpressionTranslator):
    """A subclass supplies the statements that a comprehension is made of."""

    def _assign(self, target: ast.expr, value: Value) -> Value:
        raise NotImplementedError

    def _for(self, target: ast.expr, items: Value, names: list[Any], body: Body, end: Body) -> None:
        raise NotImplementedError

    def Break(self, node: ast.Break) -> Value:
        raise NotImplementedError

    def _when(self, condition: Condition, body: Body) -> None:
        def then() -> Value:
            body()
            return NONE

        self.b.choose(condition, then, lambda: NONE)

    @contextmanager
    def _own_variables(self, node: Any) -> Iterator[None]:
        """A comprehension's variables hide those of the function only while it runs."""
        names = [name for each in node.generators for name in assigned_names(each)]
        hidden = {key: self.b.variables.get(key) for key in map(self.key, names)}
        outer, self.locals = self.locals, self.locals | set(names)
        try:
            yield
        finally:
            self.locals = outer
        kept = self.b.variables | hidden
        self.b.variables = {key: value for key, value in kept.items() if value is not None}

    def _generate(self, node: Any, body: Body, depth: int = 0, stop: Any = None) -> None:
        """Run `body` for each iteration of a comprehension, until the variable `stop` is true."""
        if depth == len(node.generators):
            body()
            return
        clause, b = node.generators[depth], self.b

        def iterate(tests: list[ast.expr]) -> None:
            if tests:
                self._when(self.condition(tests[0]), lambda: iterate(tests[1:]))
                return
            self._generate(node, body, depth + 1, stop)
            if stop is not None:
                self._when(truth(b, b.variables[stop]), lambda: self.Break(ast.Break()))

        names = [n for each in node.generators[depth:] for n in assigned_names(each)]
        names = list(map(self.key, dict.fromkeys([*names, *assigned_names(ast.Expr(node))])))
        items = self.value(clause.iter)
        if may_be_set(items) and self._is_order_unseen(node):
            items = b.call(provided.members, items)
        self._for(clause.target, items, names, lambda: iterate(clause.ifs), lambda: None)

    def _is_order_unseen(self, node: Any) -> bool:
        parent: Any = parents_in(self.source.node).get(node)
        is_reduced = isinstance(parent, ast.Call) and parent.args == [node] and not parent.keywords
        name = getattr(parent.func, "id", None) if is_reduced else None
        is_unordered = name in ("any", "all", "min", "max", "set", "sorted", "len")
        is_count = name == "sum" and isinstance(node.elt, ast.Compare | ast.Constant)
        return (is_unordered or is_count or isinstance(node, ast.SetComp)) and ignores_order(node)

    def _collect(self, node: Any, result: Value, add: Any, *parts: ast.expr) -> Value:
        with self._own_variables(node):
            self._generate(node, lambda: self.b.call(add, result, *map(self.value, parts)))
        return result

    def ListComp(self, node: ast.ListComp | ast.GeneratorExp) -> Value:
        return self._collect(node, sequences.build(self.b, list, []), list.append, node.elt)

    def GeneratorExp(self, node: ast.GeneratorExp) -> Value:
        if not self.is_argument(node):
            raise Unsupported("a loop cannot run over a generator expression here: use a list")
        return self.as_list(node, lambda: self.ListComp(node))

    def SetComp(self, node: ast.SetComp) -> Value:
        return self._collect(node, sequences.build(self.b, set, []), set.add, node.elt)

    def DictComp(self, node: ast.DictComp) -> Value:
        result = records.new_record(self.b, dict)
        return self._collect(node, result, operator.setitem, node.key, node.value)

    def call_with_generator(self, function: Any, node: ast.Call) -> Value | None:
        """Translate `any`, `all` and `next`, which stop early, and `tuple`, which may unroll."""
        generator = node.args[0] if node.args else None
        if isinstance(generator, ast.Call) and _stops_early(function) and self._is_lazy(generator):
            generator = as_generator_expression(generator)
        if not isinstance(generator, ast.GeneratorExp):
            return None
        if function is tuple:
            return self._unroll(generator)
        if not _stops_early(function):
            return None
        b, stop, found = self.b, (node, "stop"), (node, "found")
        b.variables[stop], b.variables[found] = const(False), NONE

        def test() -> None:
            if function is next:
                b.variables[found], b.variables[stop] = self.value(generator.elt), const(True)
            else:
                holds = self.condition(generator.elt)
                b.variables[stop] = b.scalar(
                    types.BOOL, holds if function is any else negate(holds)
                )

        with self._own_variables(generator):
            self._generate(generator, test, 0, stop)
        has_stopped, item = truth(b, b.variables.pop(stop)), b.variables.pop(found)
        if function is not next:
            return b.scalar(types.BOOL, has_stopped if function is any else negate(has_stopped))
        if len(node.args) == 1:
            b.check(has_stopped, StopIteration, "")
            return item
        default = self.value(node.args[1])
        return b.choose(has_stopped, lambda: item, lambda: default)

    def _is_lazy(self, call: ast.Call) -> bool:
        """Tell whether a call may make its items as they are asked for. A set's maker does not."""
        return not self.source.is_library and getattr(call.func, "id", None) != "set"

    def _unroll(self, node: ast.GeneratorExp) -> Value | None:
        clause = node.generators[0]
        if len(node.generators) > 1:
            return None
        with self.b.block() as code:
            items = iteration.items_if_fixed(self.b, self.value(clause.iter))
        if items is None or (clause.ifs and not self.source.is_library):
            return None
        self.b.emit(code)
        results = []
        with self._own_variables(node):
            for item in items:
                self._assign(clause.target, item)
                if all(self.condition(each) is True for each in clause.ifs):
                    results.append(self.value(node.elt))
        return pack(results)


def _stops_early(function: Any) -> bool:
    return any(function is each for each in (any, all, next))


def may_be_set(value: Value) -> bool:
    """Tell whether a value may be a set."""
    return any(each.cls in types.SETS for each in types.variants_of(value.type))
