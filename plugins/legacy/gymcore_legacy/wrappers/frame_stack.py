"""Stacks of the latest observations, which share their frames until they are read."""

import copy
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gymcore.error import InvalidValue
from gymcore.spaces import Box
from gymcore.utils import RecordConstructorArgs
from gymcore.utils.arguments import require_integer
from gymcore.utils.extras import require
from gymcore_legacy._checks import require_box
from gymcore_legacy.core import ObservationWrapper


@dataclass(init=False, repr=False, eq=False)  # which is how a snapshot can rebuild one
class LazyFrames:
    """Frames that become one array in `np.array(stack)`. `lz4_compress` needs the package lz4."""

    __slots__ = ("_frames", "dtype", "frame_shape", "lz4_compress", "shape")
    __hash__ = None  # type: ignore[assignment]

    _frames: Sequence[Any]
    dtype: Any
    frame_shape: tuple[int, ...]
    lz4_compress: bool
    shape: tuple[int, ...]

    def __init__(self, frames: Sequence[Any], lz4_compress: bool = False) -> None:
        self.frame_shape, self.dtype = frames[0].shape, frames[0].dtype
        self.shape, self.lz4_compress = (len(frames), *self.frame_shape), lz4_compress
        if lz4_compress:
            frames = [require("lz4.block").compress(frame.tobytes()) for frame in frames]
        self._frames = frames

    def _check_decompress(self, frame: Any) -> Any:
        if not self.lz4_compress:
            return frame
        return np.ndarray(self.frame_shape, self.dtype, require("lz4.block").decompress(frame))

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, int | np.integer):
            return self._check_decompress(self._frames[int(index)])
        if isinstance(index, slice):
            return np.array(list(map(self._check_decompress, self._frames[index])))
        return self[:][index]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.asarray(self[:], dtype)

    def __len__(self) -> int:
        return len(self._frames)

    def __eq__(self, other: object) -> Any:
        return self.__array__() == other


class FrameStack(ObservationWrapper, RecordConstructorArgs):
    """Gives the latest `num_stack` observations as `LazyFrames`. A reset repeats the first."""

    def __init__(self, env: Any, num_stack: int, lz4_compress: bool = False) -> None:
        RecordConstructorArgs.__init__(self, num_stack=num_stack, lz4_compress=lz4_compress)
        super().__init__(env)
        box = require_box(self, env.observation_space)
        self.num_stack = require_integer("num_stack", num_stack, 1, error=InvalidValue)
        self.lz4_compress = lz4_compress
        if lz4_compress:
            require("lz4.block")
        self.frames: deque[Any] = deque(maxlen=self.num_stack)
        low, high = (np.stack([bound] * self.num_stack) for bound in (box.low, box.high))
        self.observation_space = Box(low, high, dtype=box.dtype)

    def observation(self, observation: Any) -> LazyFrames:
        """Return the stack of `frames`, whatever `observation` is."""
        return LazyFrames(list(self.frames), self.lz4_compress)

    def reset(self, **kwargs: Any) -> Any:
        """Reset the env, and fill the stack with its first observation."""
        first, info = self.env.reset(**kwargs)
        self.frames.extend([copy.copy(first)] * self.num_stack)
        return self.observation(first), info

    def step(self, action: Any) -> Any:
        """Step the env, and push its observation onto the stack."""
        latest, *rest = self.env.step(action)
        self.frames.append(copy.copy(latest))  # the env may reuse its array
        return self.observation(latest), *rest
