"""The special cases of arithmetic, `math` and linear algebra."""

import numpy as np

from tests.compiler.arguments import Example


def _array(dtype, *shape):
    return Example(f"{dtype}{shape}", lambda s: s.array(dtype, len(shape), shape))


_TRIPLES = [_array(x, *shape) for x in ("f8", "f4", "i1") for shape in ((3,), (2, 3))]
EXAMPLES = []
ARGUMENTS = {(np.cross, "a"): _TRIPLES, (np.cross, "b"): _TRIPLES}
USES = {}
