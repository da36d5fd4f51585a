"""Translating `match`."""

import ast
import functools
import operator
from collections import deque
from collections.abc import Sequence

from gymcore_compiler.errors import Unsupported
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.forms import is_fixed_tuple
from gymcore_compiler.frontend.operations import classes
from gymcore_compiler.frontend.operations.scalars import truth
from gymcore_compiler.frontend.scopes import assigned_names
from gymcore_compiler.frontend.syntax.comprehensions import Body, ComprehensionTranslator
from gymcore_compiler.frontend.values import NONE, Value, const

_SEQUENCE_FLAG = 1 << 5


class MatchTranslator(ComprehensionTranslator):
    """A subclass supplies the statements of each case."""

    def _block(self, statements: Sequence[ast.stmt]) -> Value:
        raise NotImplementedError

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
            self.bind(pattern.name, subject)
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
            lambda: b.each_variant(subject, functools.partial(_is_sequence, b)),
            lambda: b.call(operator.eq, b.call(len, subject), len(patterns)),
            *(functools.partial(item_matches, index) for index in range(len(patterns))),
        ]
        return self._short_circuit(parts, True)


def _is_sequence(b: Builder, value: Value) -> Value:
    """Python marks the classes that such a pattern takes, those that are only registered too."""
    cls = value.type.cls
    if not (isinstance(cls, type) and cls.__flags__ & _SEQUENCE_FLAG):
        classes.note_registered(b, cls, Sequence)
        return const(False)
    if not (cls in (tuple, list, deque, range) or is_fixed_tuple(value.type)):
        raise Unsupported(f"a `case` would use {cls.__name__}'s own ways to give its items")
    return const(True)
