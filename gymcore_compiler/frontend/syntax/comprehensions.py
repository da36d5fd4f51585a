"""Translating comprehensions and generator expressions, which are loops."""

import ast
import copy
import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from gymcore_compiler import ir
from gymcore_compiler.errors import Unsupported
from gymcore_compiler.frontend import scopes
from gymcore_compiler.frontend.builder import Builder, Condition
from gymcore_compiler.frontend.operations import iteration, provided, records, sequences
from gymcore_compiler.frontend.operations.catching import catch
from gymcore_compiler.frontend.operations.scalars import both, negate, truth
from gymcore_compiler.frontend.syntax import set_order
from gymcore_compiler.frontend.syntax.expressions import ExpressionTranslator
from gymcore_compiler.frontend.values import NONE, Value, const, known, pack, unpack
from gymcore_compiler.runtime import memory, types
from gymcore_compiler.runtime.objects import MISSING, Suspended

Body = Callable[[], Any]
_MAY_STOP_FIRST = (
    "any() or all() raises for one item, and the order of a set, which compiled code lacks, "
    "decides whether Python stops before it: use sorted()"
)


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
        names = scopes.own_names(node)
        hidden = {key: self.b.variables.pop(key, None) for key in map(self.key, sorted(names))}
        outer, self.locals = self.locals, self.locals | names
        try:
            self.make_cells(node, {})
            yield
        finally:
            self.locals = outer
        kept = self.b.variables | hidden
        self.b.variables = {key: value for key, value in kept.items() if value is not None}

    def _generate(self, node: Any, first: Value, body: Body, stop: Any = None) -> None:
        """Run `body` for each iteration of a comprehension, until the variable `stop` is true."""
        b, is_unordered = self.b, self._is_unordered(node)

        def loop(depth: int) -> None:
            if depth == len(node.generators):
                body()
                return
            clause = node.generators[depth]
            items = self.value(clause.iter) if depth else first
            is_set = is_unordered and may_be_set(items)

            def iterate(tests: list[ast.expr]) -> None:
                if tests:
                    self._when(self.condition(tests[0]), lambda: iterate(tests[1:]))
                    return
                loop(depth + 1)
                if stop is not None and not is_set:  # any of a set's items may be the one to raise
                    self._when(truth(b, b.variables[stop]), lambda: self.Break(ast.Break()))

            names = [n for each in node.generators[depth:] for n in scopes.assigned_names(each)]
            keys = list(map(self.key, dict.fromkeys([*names, *scopes.named_expressions(node)])))
            if is_set:
                self.over_sets.add(node)
                items = b.call(provided.members, items)
            if stop is not None and is_unordered and (is_set or len(node.generators) > 1):
                keys.append(stop)
            with b.in_any_order(is_set):
                self._for(clause.target, items, keys, lambda: iterate(clause.ifs), lambda: None)

        is_lazy = isinstance(node, ast.GeneratorExp) and not self.source.is_library
        with self._own_variables(node), b.in_iterator(is_lazy):
            loop(0)

    def _is_unordered(self, node: Any) -> bool:
        parent = scopes.parents_in(self.source.node).get(node)
        return set_order.is_unordered(node, parent, self.is_built_in)

    def _collect(self, node: Any, first: Value, result: Value, add: Any, *parts: ast.expr) -> Value:
        self._generate(node, first, lambda: self.b.call(add, result, *map(self.value, parts)))
        return result

    def _first(self, node: Any) -> Value:
        """Translate the one part of a comprehension that runs outside it, and at once."""
        return self.value(node.generators[0].iter)

    def _as_list(self, node: ast.ListComp | ast.GeneratorExp, first: Value) -> Value:
        b = self.b
        result = self._collect(node, first, sequences.build(b, list, []), list.append, node.elt)
        if node in self.over_sets:
            function = known(self.value(scopes.parents_in(self.source.node)[node].func))
            if function in (min, max, sorted, set, frozenset):
                b.call(provided.require_any_order, function, result)
        return result

    def ListComp(self, node: ast.ListComp) -> Value:
        result = self._as_list(node, first := self._first(node))
        [clause, *others], kind = node.generators, first.type
        is_argument = isinstance(scopes.parents_in(self.source.node).get(node), ast.Call)
        is_plain = kind.cls in (range, tuple, np.ndarray) and not (others or clause.ifs)
        if is_argument and is_plain and known(self.b.call(len, first)) not in (0, MISSING):
            self.filled.append(result)
        return result

    def GeneratorExp(self, node: ast.GeneratorExp) -> Value:
        b, first = self.b, self._first(node)
        has_sets = may_be_set(first) or len(node.generators) > 1
        is_argument = isinstance(scopes.parents_in(self.source.node).get(node), ast.Call)
        if (has_sets and self._is_unordered(node)) or (self.source.is_library and is_argument):
            return b.call(iter, self._as_list(node, first))
        if scopes.named_expressions(node):
            raise Unsupported("a generator expression cannot have `:=` here: use a list")
        items, function = b.call(iter, first), self.closure(scopes.as_function(node))
        source = function.type.cls
        names = scopes.FIRST_ITERABLE, *source.captured
        return pack([items, *unpack(function)], Suspended(source, names))

    def SetComp(self, node: ast.SetComp) -> Value:
        first, result = self._first(node), sequences.build(self.b, set, [])

        def add() -> None:
            item, is_new = self.value(node.elt), isinstance(node.elt, ast.BinOp | ast.UnaryOp)
            if node in self.over_sets:
                self.b.call(provided.add_in_any_order, result, item, is_new)
            else:
                self.b.call(set.add, result, item)

        self._generate(node, first, add)
        return result

    def DictComp(self, node: ast.DictComp) -> Value:
        first, result = self._first(node), records.new_record(self.b, dict)
        return self._collect(node, first, result, operator.setitem, node.key, node.value)

    def call_with_generator(self, function: Any, node: ast.Call) -> Value | None:
        """Write a generator expression out in place, for `any`, `all`, `next` and `tuple`."""
        generator, rest = next(iter(node.args), None), node.args[1:]
        if not isinstance(generator, ast.GeneratorExp) or node.keywords:
            return None
        if function is tuple and not rest:
            return self._as_tuple(generator)
        is_plain = all(isinstance(each, ast.Constant) for each in rest) and len(rest) <= (
            function is next
        )
        if not (is_plain and any(function is each for each in (any, all, next))):
            return None
        b, first = self.b, self._first(generator)
        code, variables, length = b.code, dict(b.variables), len(b.code)
        result = self._search(function, node, first)
        if generator not in self.over_sets:
            return result
        b.variables, code[length:] = variables, []
        return self._search_set(function, node, first)

    def _search_set(self, function: Any, node: ast.Call, first: Value) -> Value:
        """Do `_search` in a function of its own, whose errors are refusals."""
        used = {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
        held = {self.key(name): self._held(name) for name in sorted(used & self.locals)}

        def body(b: Builder, first: Value, *values: Value) -> Value:
            inner = copy.copy(self)
            inner.b, inner.marked, b.variables = b, None, dict(zip(held, values, strict=True))
            return inner._search(function, node, first)

        def refuse() -> Value:
            error = self.b.let(ir.load(ir.STATE, memory.ERROR))
            for number in (memory.OVERFLOW, memory.RAISED_IN_PYTHON):  # a limit, or maybe Ctrl-C
                self.b.emit(ir.check(ir.not_equal(error, number), number))
            self.b.refuse(_MAY_STOP_FIRST)

        return catch(self.b, (node, *held), [first, *held.values()], body, Exception, refuse)

    def _search(self, function: Any, node: ast.Call, first: Value) -> Value:
        b, stop, found = self.b, (node, "stop"), (node, "found")
        generator: Any = node.args[0]
        rest = node.args[1:]
        b.variables[stop], b.variables[found] = const(False), NONE

        def test() -> None:
            if function is next:
                b.variables[found], b.variables[stop] = self.value(generator.elt), const(True)
            else:
                holds = self.condition(generator.elt)
                is_decisive = holds if function is any else negate(holds)
                if generator in self.over_sets:
                    was_open = negate(truth(b, b.variables[stop]))
                    is_decisive = negate(both(was_open, negate(is_decisive)))
                b.variables[stop] = b.scalar(types.BOOL, is_decisive)

        self._generate(generator, first, test, stop)
        has_stopped, item = truth(b, b.variables.pop(stop)), b.variables.pop(found)
        if function is not next:
            return b.scalar(types.BOOL, has_stopped if function is any else negate(has_stopped))
        if not rest:
            return b.choose(has_stopped, lambda: item, self._stop)
        return b.choose(has_stopped, lambda: item, lambda: self.value(rest[0]))

    def _stop(self) -> Value:
        self.b.prepare_stop()
        self.b.fail(StopIteration, "")

    def _as_tuple(self, node: ast.GeneratorExp) -> Value:
        """Return a tuple whose length is known, where that of its source is."""
        b, clause, first = self.b, node.generators[0], self.b.call(iter, self._first(node))
        is_plain = len(node.generators) == 1 and (self.source.is_library or not clause.ifs)
        if not is_plain or (count := iteration.fixed_count(b, first)) is None:
            return b.call(tuple, self._as_list(node, first))
        results = []
        with self._own_variables(node), b.in_iterator(not self.source.is_library):
            for index in range(count):
                self._assign(clause.target, b.call(iteration.item_at, first, index))
                if all(self.condition(each) is True for each in clause.ifs):
                    results.append(self.value(node.elt))
        return pack(results)


def may_be_set(value: Value) -> bool:
    """Tell whether a value may be a set."""
    return any(each.cls in types.SETS for each in types.variants_of(value.type))
