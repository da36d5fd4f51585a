"""The special cases of built-in functions, operators and iterators."""

import functools
import itertools
import logging
import operator
import sys

import numpy as np

from gymcore import logger
from gymcore.spaces import TextChoice
from tests.compiler.arguments import Example, Job, Thing, constant, double, is_odd

_CHAIN_OF = vars(itertools.chain)["from_iterable"]
_THING = Example("object", lambda s: Thing(s.number(int)))
_ROWS = Example("list of pairs", lambda s: s.items(lambda s: (s.number(int), 1)))
_ITEMS = [Example("list of int", lambda s: s.items(lambda s: int(s.rng.integers(9)))), _ROWS]
_OF_ONE, _OF_TWO = [constant(double), constant(is_odd)], [constant(operator.add), constant(max)]


EXAMPLES = [constant(TextChoice(["up", "down"])), constant(sys.__stderr__)]
ARGUMENTS = {
    **{(operator.attrgetter, name): [constant("shape")] for name in ("first", "rest")},
    (super, "start"): [constant(Thing)],
    (super, "owner"): [_THING],
    (itertools.starmap, "function"): _OF_TWO,
    (itertools.starmap, "iterable"): [_ROWS],
    (_CHAIN_OF, "iterables"): [_ROWS],
    (functools.reduce, "function"): _OF_TWO,
    (functools.partial, "function"): [constant(max)],
    (functools.partial, "first"): [constant(1), constant(5)],
    (itertools.accumulate, "func"): _OF_TWO,
    (itertools.combinations, "r"): [constant(2), constant(0)],
    (itertools.product, "repeat"): [constant(0), constant(1)],
    (itertools.permutations, "r"): [constant(2)],
    (isinstance, "value"): [Example("dataclass", lambda s: Job(1, [])), *_ITEMS],
    **{(each, "function"): _OF_ONE for each in (map, filter)},
    **{(each, "key"): _OF_ONE for each in (min, max, sorted)},
    **{(each, "owner"): [_THING] for each in (getattr, hasattr, setattr, object.__setattr__)},
    **{(each, "name"): [constant("a")] for each in (getattr, hasattr)},
}
_ITERATORS = [iter, enumerate, zip, map, filter, reversed, np.ndindex, np.ndenumerate]
_ITERATORS += [getattr(itertools, name) for name in dir(itertools) if not name.startswith("_")]
_LEVELS = "debug", "info", "warning", "error", "critical"


def _with_format(place):
    """Have a log's message show the arguments that are given by position."""

    def write(*arguments):
        shown = [each for each in arguments[place:] if "=" not in each]
        return f"target({', '.join([*arguments[:place], repr('%s' * len(shown)), *shown])})"

    return write


USES = {
    # Some have very many items.
    **dict.fromkeys(_ITERATORS, "[x for _, x in zip(range(50), {})]"),
    _CHAIN_OF: lambda rows: f"list(itertools.chain.from_iterable({rows}))",
    super: "{}.__repr__ is None",
    functools.partial: "{}(3, 4)",
    **{getattr(logging, name): _with_format(0) for name in _LEVELS},
    **{getattr(logging.Logger, name): _with_format(1) for name in _LEVELS},
    logging.Logger.log: _with_format(2),
    logger.warn: _with_format(0),
    operator.itemgetter: "{}([5, 6, 7])",
    operator.attrgetter: "{}(np.zeros(2))",
    next: lambda first, *rest: f"target({', '.join([f'iter({first})', *rest])})",
}
