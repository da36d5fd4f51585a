"""The order in which the axes of a new array lie in memory, which NumPy takes from its inputs.

Each input votes on each pair of axes: to keep them in C's order, or to swap them. All its votes are
the bits of one word. NumPy then sorts the axes by insertion, where one vote to keep decides.
"""

import itertools
from collections.abc import Sequence
from typing import Any

from gymcore_compiler import ir
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.values import Value, pack
from gymcore_compiler.runtime.types import INT

#: The most axes whose votes fit into a word.
MOST_AXES = 8
TOO_MANY_AXES = f"an array with more than {MOST_AXES} axes must lie in C's order in compiled code"


def _bit(outer: int, inner: int) -> int:
    """Return where the vote to keep a pair is. That to swap it is the next bit."""
    return inner * (inner - 1) + 2 * outer


def _call(b: Builder, key: Any, words: Sequence[Any], body: Any) -> list[Any]:
    """Call a function of integers that is written once, as most arrays never need it."""

    def write(b: Builder, *given: Value) -> Value:
        return pack(Value(INT, (b.let(x),)) for x in body(b, [each.word for each in given]))

    function = b.function_for(key, [INT] * len(words), write, key[0])
    function.instructions.inline = False
    return list(b.call_function(function, [Value(INT, (each,)) for each in words]).words)


def votes_of(b: Builder, shape: list[Any], strides: list[Any], rank: int, is_ufunc: bool) -> Any:
    """Return an input's votes on the last of `rank` axes. In a ufunc, a stride of 0 has none."""
    count = len(shape)

    def vote(b: Builder, words: list[Any]) -> list[Any]:
        steps = [b.let(ir.select(ir.less(s, 0), -s, s)) for s in words[count:]]
        counts = [ir.not_equal(n, 1) for n in words[:count]]
        if is_ufunc:
            counts = [each & ir.not_equal(s, 0) for each, s in zip(counts, steps, strict=True)]
        return [
            sum(
                (counts[i] & counts[j])
                << (ir.less(steps[i], steps[j]) + _bit(i + rank - count, j + rank - count))
                for i, j in itertools.combinations(range(count), 2)
            )
        ]

    return _call(b, ("order_votes", rank, is_ufunc), [*shape, *strides], vote)[0]


def strides_by(b: Builder, votes: Any, shape: list[Any], is_ufunc: bool) -> list[Any]:
    """Return the strides of a new array. A ufunc sorts its axes from the last one."""
    axes = range(len(shape))[:: -1 if is_ufunc else 1]

    def sort(b: Builder, words: list[Any]) -> list[Any]:
        votes, *lengths = words
        places: dict[int, Any] = {}
        for new in axes:
            said = {old: b.let((votes >> _bit(*sorted((old, new)))) & 3) for old in places}
            barrier, place = -1, len(places)
            for old, at in places.items():
                barrier = b.let(ir.select(said[old] & ir.greater(at, barrier), at, barrier))
            for old, at in places.items():
                passes = ir.equal(said[old], 2) & ir.greater(at, barrier) & ir.less(at, place)
                place = b.let(ir.select(passes, at, place))
            places = {old: b.let(ir.greater_equal(at, place) + at) for old, at in places.items()}
            places[new] = place
        is_inside, strides = ir.less if is_ufunc else ir.greater, [1] * len(lengths)
        for i, j in itertools.permutations(axes, 2):
            strides[i] = b.let(
                ir.select(is_inside(places[j], places[i]), lengths[j], 1) * strides[i]
            )
        return strides

    return _call(b, ("order_strides", is_ufunc), [votes, *shape], sort)
