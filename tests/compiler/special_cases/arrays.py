"""The special cases of making, indexing and rearranging arrays."""

import numpy as np

from tests.compiler.arguments import Example, constant


def _below(count):
    return Example(f"below {count}", lambda s: int(s.rng.integers(count)))


def _parts(*dtypes, rank):
    return Example(f"{dtypes}[{rank}]", lambda s: tuple(s.array(x, rank) for x in dtypes))


_AXES = [constant(0), constant(-1), constant(1), _below(2)]
_PARTS = [
    _parts("f4", "f4", rank=1),
    _parts("i2", "u2", "f4", rank=2),
    _parts("f8", "?", rank=3),
    Example("list of matrices", lambda s: [s.array("f4", 2) for _ in range(s.length(3))]),
]
_JOINS = np.vstack, np.hstack, np.dstack, np.column_stack
_SHAPES = [constant(-1), constant((-1,)), constant((1, -1)), constant((-1, 3)), constant((3, -1))]
_DIMS = [constant((4, 5)), Example("dims", lambda s: (s.length(9) + 3, 20))]

EXAMPLES = []
ARGUMENTS = {
    **{(each, "arrays"): _PARTS for each in (np.concatenate, np.stack)},
    **{(each, "tup"): _PARTS for each in _JOINS},
    **{(each, "axis"): _AXES for each in (np.concatenate, np.stack, np.roll, np.take, np.delete)},
    **{(each, "axis"): _AXES for each in (np.insert, np.repeat, np.diff, np.flip, np.append)},
    (np.reshape, "shape"): _SHAPES,
    (np.ndarray.reshape, "first"): _SHAPES,
    (np.rot90, "axes"): [constant((0, 1)), constant((-1, 0))],
    (np.broadcast_to, "shape"): [Example("shape", lambda s: (2, *(s.length(4),) * 3))],
    (np.unravel_index, "shape"): _DIMS,
    (np.ravel_multi_index, "dims"): _DIMS,
    (np.ravel_multi_index, "multi_index"): [constant((1, 2)), _parts("i8", "u1", rank=1)],
}
_FILLED = "(array := {}, array.fill(0))[0]"
USES = {np.empty: _FILLED, np.empty_like: _FILLED, np.ndarray.flat: "list({})"}
