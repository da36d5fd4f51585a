"""Finding the arrays of a snapshot that share memory."""

import itertools
from collections import defaultdict
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds


def root_of(array: Any) -> Any:
    """Return the array that this is a view of, or itself."""
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array


def share(arrays: list[tuple[Any, list[Any]]]) -> list[Any]:
    """Make the nodes of arrays that overlap into views, and return each stretch that they share."""
    families = defaultdict(list)
    for array, node in arrays:
        if array.size:
            root = root_of(array)
            families[id(root)].append((*byte_bounds(array), array, node, root))
    buffers: list[Any] = []
    for family in families.values():
        family.sort(key=lambda member: member[:2])
        if all(one[1] <= next_one[0] for one, next_one in itertools.pairwise(family)):
            continue
        root, start, stop = family[0][4], family[0][0], max(member[1] for member in family)
        first = byte_bounds(root)[0]
        for _, _, array, node, _ in family:
            offset = array.__array_interface__["data"][0] - start
            empty = np.empty(0, array.dtype)
            node[:] = ["view", len(buffers), offset, empty, array.shape, array.strides]
        buffers.append(root.ravel("K").view(np.uint8)[start - first : stop - first].copy())
    return buffers
