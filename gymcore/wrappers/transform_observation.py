"""Wrappers that change each observation by itself.

Where one has a `convert_batch` method, the vector wrapper calls that with whole arrays.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gymcore._internal.checks import (
    describe,
    is_integer,
    require_callable,
    require_integer,
    require_type,
)
from gymcore._internal.typing import Array
from gymcore.core import ActType, Env, ObservationWrapper, ObsType, WrapperObsType
from gymcore.discovery.conversion import accept, converted
from gymcore.error import InvalidType, InvalidValue, UnsupportedMode
from gymcore.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Space, Tuple
from gymcore.spaces.batched_spaces import array_bounds
from gymcore.spaces.batched_values import stack_values, unstack
from gymcore.spaces.box import dtype_range
from gymcore.spaces.utils import flatten, flatten_space
from gymcore.utils import RecordConstructorArgs
from gymcore.utils.extras import require
from gymcore.wrappers._binning import Binning
from gymcore.wrappers._values import opencv, own_frame, require_box, require_env
from gymcore.wrappers.utils import rescale_box

__all__ = [
    "AddRenderObservation",
    "DiscretizeObservation",
    "DtypeObservation",
    "FilterObservation",
    "FlattenObservation",
    "GrayscaleObservation",
    "RescaleObservation",
    "ReshapeObservation",
    "ResizeObservation",
    "TransformObservation",
]


class TransformObservation(
    ObservationWrapper[WrapperObsType, ActType, ObsType], RecordConstructorArgs
):
    """Applies a function to each observation.

    Args:
        env: The env to wrap.
        func: Turns the env's observation into the agent's.
        observation_space: The observations that `func` returns, or None if the space stays the
            same.
    """

    snapshot_keys = ["func"]

    def __init__(
        self,
        env: Env[ObsType, ActType],
        func: Callable[[ObsType], Any],
        observation_space: Space[WrapperObsType] | None,
    ) -> None:
        require_callable("func", func)
        observation_space = accept(
            "observation_space", observation_space, (Space, type(None)), "a space or None"
        )
        RecordConstructorArgs.__init__(
            self, _disable_deepcopy=True, func=func, observation_space=observation_space
        )
        ObservationWrapper.__init__(self, env)
        self.func, self.observation_space = func, observation_space

    def observation(self, observation: ObsType) -> Any:
        """Return `func(observation)`."""
        return self.func(observation)


class FilterObservation(TransformObservation[WrapperObsType, ActType, ObsType]):
    """Keeps only some keys of a Dict observation, or some indices of a Tuple.

    Args:
        env: The env to wrap.
        filter_keys: The keys or the indices to keep.

    Raises:
        InvalidValue: A key is unknown or repeated, or the space is neither a Dict nor a Tuple.
    """

    snapshot_keys = ["_by_name", "filter_keys"]

    def __init__(self, env: Env[ObsType, ActType], filter_keys: Sequence[str | int]) -> None:
        RecordConstructorArgs.__init__(self, filter_keys=filter_keys)
        env = require_env(self, env)
        whole: Any = converted(env.observation_space, Space)
        if not isinstance(whole, Dict | Tuple):
            raise InvalidValue(
                f"FilterObservation: expected a Dict or a Tuple space, found {whole}"
            )
        if isinstance(filter_keys, str) or not isinstance(filter_keys, Sequence):
            raise InvalidType(f"filter_keys: expected a list, found {describe(filter_keys)}")
        self.filter_keys, self._by_name = list(filter_keys), isinstance(whole, Dict)
        known = list(whole) if self._by_name else range(-len(whole), len(whole))
        for key in filter_keys:
            if key not in known or not (self._by_name or is_integer(key)):
                is_right_type = isinstance(key, str) if self._by_name else is_integer(key)
                raise (InvalidValue if is_right_type else InvalidType)(
                    f"filter_keys: expected keys from {known}, found {key!r}"
                )
        if not filter_keys or len(set(filter_keys)) < len(filter_keys):
            raise InvalidValue(f"filter_keys: expected some keys, each once, found {filter_keys}")
        parts = self.convert_batch(whole)
        space = Dict(parts, sort_keys=whole.sort_keys) if isinstance(whole, Dict) else Tuple(parts)
        super().__init__(env, self.convert_batch, space)  # type: ignore[arg-type]

    def convert_batch(self, values: Any) -> Any:
        """Pick the parts.

        Args:
            values: The values, with a leading axis for the sub-environments.
        """
        if self._by_name:
            parts = {}
            for key in self.filter_keys:  # before Python 3.12, a comprehension is a call
                parts[key] = values[key]
            return parts
        return tuple([values[key] for key in self.filter_keys])


class FlattenObservation(TransformObservation[WrapperObsType, ActType, ObsType]):
    """Turns each observation into a flat array, with discrete parts one-hot.

    Args:
        env: The env to wrap.
    """

    snapshot_keys = ["_whole"]

    def __init__(self, env: Env[ObsType, ActType]) -> None:
        RecordConstructorArgs.__init__(self)
        env = require_env(self, env)
        self._whole = converted(env.observation_space, Space)
        super().__init__(env, self._convert, flatten_space(self._whole))

    def _convert(self, observation: Any) -> Any:
        whole = self._whole
        is_array = type(whole) is Box and type(observation) is np.ndarray
        if is_array and observation.dtype == whole.dtype and observation.shape == whole._shape:
            return observation.flatten()  # finding the rule would take as long again
        return flatten(whole, observation)

    def convert_batch(self, values: Any) -> Any:
        """Flatten each observation of a batch.

        Args:
            values: The values, with a leading axis for the sub-environments.
        """
        return _flatten_batch(self._whole, values)


def _flatten_batch(space: Any, batch: Any) -> Any:
    if type(space) in (Box, MultiBinary):
        return np.array(batch, space.dtype).reshape(len(batch), math.prod(space.shape))
    if type(space) in (Discrete, MultiDiscrete):
        low, high = (bound.ravel().astype(np.int64) for bound in array_bounds(space))
        values, ends = (
            np.reshape(batch, (len(batch), -1)).astype(np.int64),
            np.cumsum(high - low + 1),
        )
        if ((low <= values) & (values <= high)).all():  # or else `flatten` reports the stray
            hot = np.zeros((len(batch), ends[-1]), space.dtype)
            np.put_along_axis(hot, values - high + (ends - 1), 1, axis=1)
            return hot
    elif isinstance(space, Tuple | Dict) and space.is_np_flattenable and len(space):
        keys: Any = space.keys() if isinstance(space, Dict) else range(len(space))
        return np.concatenate([_flatten_batch(space[key], batch[key]) for key in keys], axis=1)
    return stack_values(flatten_space(space), [flatten(space, x) for x in unstack(space, batch)])


def _require_image(wrapper: object, space: Any, expected: str, fits: Callable[[Any], bool]) -> Box:
    box = require_box(wrapper, space)
    if not fits(box.shape) or box != Box(0, 255, box.shape, np.uint8):
        raise InvalidValue(
            f"{type(wrapper).__name__}: expected Box(0, 255, {expected}, uint8), found {box}"
        )
    return box


class GrayscaleObservation(TransformObservation[WrapperObsType, ActType, ObsType]):
    """Turns RGB images grey.

    Args:
        env: The env to wrap.
        keep_dim: Whether to keep a last axis of size 1.
    """

    snapshot_keys = ["keep_dim"]

    def __init__(self, env: Env[ObsType, ActType], keep_dim: bool = False) -> None:
        RecordConstructorArgs.__init__(self, keep_dim=keep_dim)
        env = require_env(self, env)
        box = _require_image(self, env.observation_space, "(h, w, 3)", lambda s: s[2:] == (3,))
        self.keep_dim = keep_dim
        space: Any = Box(0, 255, box.shape[:2] + (1,) * bool(keep_dim), np.uint8)
        super().__init__(env, self.convert_batch, space)

    def convert_batch(self, values: Any) -> Array:
        """Weigh the channels by their luminance.

        Args:
            values: The values, with a leading axis for the sub-environments.
        """
        red, green, blue = np.moveaxis(np.asarray(values), -1, 0)
        grey: Array = (red * 0.2125 + green * 0.7154 + blue * 0.0721).astype(np.uint8)
        return grey[..., None] if self.keep_dim else grey


class ResizeObservation(TransformObservation[WrapperObsType, ActType, ObsType]):
    """Resizes images. Needs `gymcore[images]`.

    Args:
        env: The env to wrap.
        shape: The new (height, width).
    """

    snapshot_keys = ["cv2_shape", "shape"]

    def __init__(self, env: Env[ObsType, ActType], shape: tuple[int, int]) -> None:
        RecordConstructorArgs.__init__(self, shape=shape)
        env = require_env(self, env)
        box = _require_image(self, env.observation_space, "(h, w[, c])", lambda s: len(s) in (2, 3))
        require_type("shape", shape, (tuple, list), "(height, width)")
        if len(shape) != 2:
            raise InvalidValue(f"shape: expected (height, width), found {shape}")
        self.shape = tuple(require_integer("shape", size, 1) for size in shape)
        self.cv2_shape = self.shape[::-1]
        require("cv2", "images")
        space: Any = Box(0, 255, self.shape + box.shape[2:], np.uint8)
        super().__init__(env, self._convert, space)

    def _convert(self, image: Any) -> Any:
        cv2 = opencv()
        resized = cv2.resize(image, self.cv2_shape, interpolation=cv2.INTER_AREA)
        return resized.reshape(self.observation_space.shape)


class ReshapeObservation(TransformObservation[WrapperObsType, ActType, ObsType]):
    """Gives Box observations a new shape.

    Args:
        env: The env to wrap.
        shape: The shape, in which one size may be -1.
    """

    snapshot_keys = ["shape"]

    def __init__(self, env: Env[ObsType, ActType], shape: int | tuple[int, ...]) -> None:
        RecordConstructorArgs.__init__(self, shape=shape)
        env = require_env(self, env)
        box = require_box(self, env.observation_space)
        sizes = [
            require_integer("shape", size, -1) for size in np.atleast_1d(np.array(shape, object))
        ]
        try:
            low, high = box.low.reshape(sizes), box.high.reshape(sizes)
        except ValueError:
            raise InvalidValue(f"shape: expected {box.low.size} entries, found {shape}") from None
        self.shape = low.shape
        space: Any = Box(low, high, dtype=box.dtype)
        super().__init__(env, self._convert, space)

    def _convert(self, observation: Any) -> Array:
        if type(observation) is np.ndarray:  # the method is quicker
            return observation.reshape(self.shape)
        return np.reshape(observation, self.shape)

    def convert_batch(self, values: Any) -> Array:
        """Reshape each observation of a batch.

        Args:
            values: The values, with a leading axis for the sub-environments.
        """
        return np.reshape(values, (len(values), *self.shape))


class RescaleObservation(TransformObservation[WrapperObsType, ActType, ObsType]):
    """Maps Box observations linearly onto new bounds. Integers become float32.

    Args:
        env: The env to wrap.
        min_obs: The new lower bound, as a number or an array.
        max_obs: The new upper bound.
    """

    def __init__(self, env: Env[ObsType, ActType], min_obs: Any, max_obs: Any) -> None:
        RecordConstructorArgs.__init__(self, min_obs=min_obs, max_obs=max_obs)
        env = require_env(self, env)
        space: Any
        space, forward, _ = rescale_box(require_box(self, env.observation_space), min_obs, max_obs)
        super().__init__(env, forward, space)

    def convert_batch(self, values: Any) -> Any:
        """Rescale each observation of a batch.

        Args:
            values: The values, with a leading axis for the sub-environments.
        """
        return self.func(values)


class DtypeObservation(TransformObservation[WrapperObsType, ActType, ObsType]):
    """Casts observations to `dtype`. The space becomes a Box, unless it can stay MultiDiscrete.

    Args:
        env: The env to wrap.
        dtype: The new dtype.
    """

    snapshot_keys = ["_may_overflow", "dtype"]

    def __init__(self, env: Env[ObsType, ActType], dtype: Any) -> None:
        RecordConstructorArgs.__init__(self, dtype=dtype)
        env = require_env(self, env)
        old: Any = env.observation_space
        old = accept("DtypeObservation", old, (Box, Discrete, MultiDiscrete, MultiBinary), "arrays")
        self.dtype, is_whole = dtype, np.dtype(dtype).kind in "iu"
        space: Any
        if isinstance(old, MultiDiscrete) and is_whole:
            space = MultiDiscrete(old.nvec, dtype, start=old.start)
        else:
            space = Box(*array_bounds(old), dtype=dtype)
        self._may_overflow = is_whole and isinstance(old, Box) and not old.is_bounded()
        super().__init__(env, self.convert_batch, space)

    def convert_batch(self, values: Any) -> Any:
        """Cast the values.

        Args:
            values: The values, with a leading axis for the sub-environments.
        """
        array = np.asarray(values)
        if self._may_overflow:
            low, high = dtype_range(np.dtype(self.dtype))
            if not ((low <= array) & (array < high + 1)).all():
                raise InvalidValue(f"expected observations that fit {self.observation_space.dtype}")
        return array.astype(self.dtype)[()]


class AddRenderObservation(TransformObservation[WrapperObsType, ActType, ObsType]):
    """Makes the rendered frame the observation, or a part of it.

    It resets the env once, to learn the size of a frame.

    Args:
        env: The env to wrap.
        render_only: Whether the frame is the whole observation. Otherwise that is a Dict.
        render_key: The frame's key in the Dict.
        obs_key: The key of the env's own observation, unless that is a Dict already.

    Raises:
        UnsupportedMode: The env does not render to arrays.
    """

    snapshot_keys = ["_obs_key", "_render_key"]

    def __init__(
        self,
        env: Env[ObsType, ActType],
        render_only: bool = True,
        render_key: str = "pixels",
        obs_key: str = "state",
    ) -> None:
        RecordConstructorArgs.__init__(
            self, render_only=render_only, render_key=render_key, obs_key=obs_key
        )
        env = require_env(self, env)
        if env.render_mode in (None, "human"):
            raise UnsupportedMode(
                f'AddRenderObservation: expected render_mode="rgb_array", found {env.render_mode!r}'
            )
        env.reset()
        frame: Any = env.render()
        require_type("AddRenderObservation", frame, np.ndarray, "an array from render()")
        low, high = (0, 255) if frame.dtype == np.uint8 else dtype_range(frame.dtype)
        space: Any = Box(low, high, frame.shape, frame.dtype)
        old = converted(env.observation_space, Space)
        self._render_key = None if render_only else render_key
        self._obs_key = None if isinstance(old, Dict) else obs_key
        if not render_only:
            parts = old.spaces if isinstance(old, Dict) else {obs_key: old}
            if render_key in parts:
                raise InvalidValue(f"render_key: expected a new key, found {render_key!r}")
            space = Dict({render_key: space, **parts}, sort_keys=getattr(old, "sort_keys", True))
        super().__init__(env, self._convert, space)

    def _convert(self, observation: Any) -> Any:
        frame = own_frame(self.render)
        if self._render_key is None:
            return frame
        parts = observation if self._obs_key is None else {self._obs_key: observation}
        return {self._render_key: frame, **parts}


class DiscretizeObservation(TransformObservation[WrapperObsType, ActType, ObsType], Binning):
    """Makes a Box observation discrete, by reporting which of its equal bins each entry is in.

    Args:
        env: The env to wrap.
        bins: The number of bins, for all entries or for each.
        multidiscrete: Whether to use an index for each entry, in place of one Discrete value for
            all.
    """

    snapshot_keys = ["bin_edges"]

    def __init__(
        self, env: Env[ObsType, ActType], bins: int | tuple[int, ...], multidiscrete: bool = False
    ) -> None:
        RecordConstructorArgs.__init__(self, bins=bins, multidiscrete=multidiscrete)
        env = require_env(self, env)
        space = self._cut(require_box(self, env.observation_space), bins, multidiscrete)
        self.bin_edges = [edges[1:-1] for edges in self._edges]
        super().__init__(env, self._convert, space)

    def _convert(self, observation: Any) -> Any:
        cell = self.convert_batch(observation)
        return cell if self.multidiscrete else int(cell)

    def convert_batch(self, values: Any) -> Any:
        """Return each value's bin. A value beyond the bounds is in the nearest one.

        Args:
            values: The values, with a leading axis for the sub-environments.
        """
        entries = zip(self.bin_edges, self._entries(values), strict=True)
        return self._join([edges.searchsorted(entry, side="right") for edges, entry in entries])

    def revert_observation(self, obs: Any) -> tuple[Array, Array]:
        """Return the lower and the upper bounds of the values that give a discrete observation.

        Args:
            obs: The discrete observation.
        """
        pairs = [edges[i : i + 2] for edges, i in zip(self._edges, self._split(obs), strict=True)]
        lower, upper = np.array(pairs, self._box.dtype).T
        return lower, upper
