"""The latest observations of each env of a batch, for the vector wrapper and the batch forms.

They are kept as a list with an array of shape (envs, length, ...) for each leaf of the space.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from gymcore._internal.typing import Array
from gymcore.spaces import Space
from gymcore.spaces.batched_values import assemble, leaves, stack_values
from gymcore.spaces.space import ArraySpace


def leaf_arrays(space: Space, batch: Any) -> list[Array]:
    """Return an array for each leaf of a batch of observations, of objects if need be."""
    if type(batch) is np.ndarray and space.shape is not None:
        return [batch]
    return [
        part if isinstance(leaf, ArraySpace) else np.fromiter(part, object, len(part))
        for leaf, part in leaves(space, batch)
    ]


def padding_arrays(space: Space, padding: Any) -> list[Array]:
    """Return the leaves of the observation that pads a stack. There are none for None."""
    return [] if padding is None else leaf_arrays(space, stack_values(space, [padding]))


def filled(newest: list[Array], length: int) -> list[Array]:
    """Return stacks that repeat these observations."""
    return [np.repeat(leaf[:, None], length, axis=1) for leaf in newest]


def shifted(
    stacks: list[Array], newest: list[Array], dtype_of: Callable[[Array, Array], Any]
) -> list[Array]:
    """Return new stacks without the oldest observations, in `dtype_of(stack, newest leaf)`."""
    result = []
    for old, leaf in zip(stacks, newest, strict=True):
        new = np.empty(old.shape, dtype_of(old, leaf))
        new[:, :-1], new[:, -1] = old[:, 1:], leaf
        result.append(new)
    return result


def restart(stacks: list[Array], newest: list[Array], padding: list[Array], envs: Array) -> None:
    """Start the stacks of the indices `envs` again. Without `padding`, the first frame pads."""
    for position, stack in enumerate(stacks) if len(envs) else ():
        first = newest[position][envs]
        stack[envs] = (padding[position] if padding else first)[:, None]
        if padding:
            stack[envs, -1] = first


def as_observations(space: Space, stacks: Iterable[Array]) -> Any:
    """Return the stacks as a batch of stacked observations from `space`."""
    # A stack of anything but arrays is a Tuple, and a batch of Tuples is a tuple of batches.
    return assemble(space, (tuple(map(tuple, s.T)) if s.dtype == object else s for s in stacks))
