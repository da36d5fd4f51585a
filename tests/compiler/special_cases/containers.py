"""The special cases of lists, dicts, sets and copies."""

import bisect
import dataclasses
import heapq
from collections import Counter

from tests.compiler.arguments import EXAMPLES as COMMON


def _named(*names):
    return [each for each in COMMON if each.name in names]


_NUMBERS = _named("int", "float", "np.int64", "np.float32", "bool", "1")
_LISTS = _named("list of int", "list of float", "list of mixed numbers")
_PAIRS = _named("list of pairs", "pairs", "dict of int", "dict of str", "Counter", "OrderedDict")
_KEYS = _NUMBERS + _named("str", "(int, int)")
_BISECT = bisect.bisect_left, bisect.bisect_right, bisect.insort_left, bisect.insort_right

EXAMPLES = []
ARGUMENTS = {
    (hash, "value"): _named("int", "np.int64", "bool"),
    (Counter.total, "counts"): _named("Counter"),
    **{(each, "obj"): _named("dataclass") for each in (dataclasses.asdict, dataclasses.astuple)},
    **{(each, "other"): _PAIRS for each in (dict, dict.update, dict.__ior__)},
    **{(each, "key"): _KEYS for each in (dict.__getitem__, dict.__delitem__, dict.pop)},
    **{(each, "a"): _LISTS for each in _BISECT},
    **{(each, "x"): _NUMBERS for each in _BISECT},
    **{(each, "item"): _NUMBERS for each in (heapq.heappushpop, heapq.heapreplace)},
    **{(each, "value"): _NUMBERS for each in (list.index, list.remove, set.remove)},
}
USES = {dict.__iter__: "list({})", vars(dict)["fromkeys"]: "(lambda target: {})(dict.fromkeys)"}
