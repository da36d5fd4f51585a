"""The memory that the parent and its workers share.

It is a file without a name, so it ends with the last process that has it. On Linux it does not lie
in /dev/shm, whose size Docker limits. Its pages are claimed at once: a shortage is then an error
here, and not a SIGBUS later.
"""

import math
import mmap
import os
import socket
import tempfile
from typing import Any

import numpy as np

from gymcore._internal.typing import Array
from gymcore.spaces import Space
from gymcore.spaces.batched_values import leaves
from gymcore.spaces.space import ArraySpace

IS_SUPPORTED = hasattr(socket, "send_fds")
_ALIGNMENT = 64
_WIDEST = 8  # bytes for each number of an action, which keeps the dtype that it came in


class SharedBuffers:
    """Arrays over the shared file. Without a `file`, it makes one."""

    def __init__(
        self,
        observation_space: Space,
        action_space: Space,
        reward_shape: tuple[int, ...],
        num_envs: int,
        file: int | None = None,
    ) -> None:
        observed = [space for space, _ in leaves(observation_space)]
        acted: list[Any] = [space for space, _ in leaves(action_space)]
        if not all(isinstance(space, ArraySpace) for space in acted):
            acted = []
        wanted: list[tuple[tuple[int, ...], Any]] = [(reward_shape, float), ((), bool), ((), bool)]
        wanted += [
            (space.shape, space.dtype) for space in observed if isinstance(space, ArraySpace)
        ]
        wanted += [((_WIDEST * math.prod(space.shape),), np.uint8) for space in acted]
        offsets = [0]
        for shape, dtype in wanted:
            size = num_envs * math.prod(shape) * np.dtype(dtype).itemsize
            offsets.append(offsets[-1] + size + -size % _ALIGNMENT)
        self.file = _create(offsets[-1]) if file is None else file
        try:
            memory = mmap.mmap(self.file, offsets[-1])
        except BaseException:
            self.close()
            raise
        arrays = (
            np.ndarray((num_envs, *shape), dtype, memory, offset)
            for (shape, dtype), offset in zip(wanted, offsets, strict=False)
        )
        #: The rewards and the two flags.
        self.numbers = next(arrays), next(arrays), next(arrays)
        #: For each leaf of the observation space, its array, or None if it goes by message.
        self.observations = [next(arrays) if isinstance(s, ArraySpace) else None for s in observed]
        self._action_bytes = [array.ravel() for array in arrays]
        #: The dtype and the shape that each leaf of a batch of actions has in its space.
        self.usual_form = [(space.dtype, (num_envs, *space.shape)) for space in acted]
        self._usual_actions = self._views(self.usual_form)

    def write_actions(self, parts: list[Any]) -> list[Any] | None:
        """Write the leaves of a batch of actions if they fit, and then return their form."""
        if not 0 < len(parts) == len(self._action_bytes) or not all(
            type(part) is np.ndarray
            and part.dtype.kind in "biuf"
            and part.shape[:1] == self.numbers[1].shape
            and part.nbytes <= room.size
            for part, room in zip(parts, self._action_bytes, strict=True)
        ):
            return None
        form = [(part.dtype, part.shape) for part in parts]
        arrays = self.actions(None if form == self.usual_form else form)
        for shared, part in zip(arrays, parts, strict=True):
            shared[...] = part
        return form

    def actions(self, form: list[Any] | None) -> list[Array]:
        """Return the leaves of the actions, with these dtypes and shapes or else the usual ones."""
        return self._usual_actions if form is None else self._views(form)

    def _views(self, form: list[Any]) -> list[Array]:
        pairs = zip(form, self._action_bytes, strict=True)
        return [np.ndarray(shape, dtype, room) for (dtype, shape), room in pairs]

    def close(self) -> None:
        """Give up the file. The arrays stay valid for as long as anything holds them."""
        file, self.file = self.file, -1
        if file >= 0:
            os.close(file)


def _create(size: int) -> int:
    if hasattr(os, "memfd_create"):
        file = os.memfd_create("gymcore")
    else:
        with tempfile.TemporaryFile() as temporary:
            file = os.dup(temporary.fileno())
    try:
        if hasattr(os, "posix_fallocate"):
            os.posix_fallocate(file, 0, size)
        else:
            with open(file, "wb", closefd=False) as zeros:
                zeros.write(bytes(size))
    except BaseException:
        os.close(file)
        raise
    return file
