"""Rendered frames as observations."""

import copy
from collections import OrderedDict
from typing import Any

import numpy as np

from gymcore.error import InvalidType, InvalidValue
from gymcore.spaces import Box, Dict
from gymcore.utils import RecordConstructorArgs
from gymcore_legacy.core import ObservationWrapper

STATE_KEY = "state"


class PixelObservationWrapper(ObservationWrapper, RecordConstructorArgs):
    """Gives a dict with a rendered frame under each of `pixel_keys`. Building it resets the env.

    Unless `pixels_only`, the dict also has the env's own parts, or its Box under `"state"`.
    `render_kwargs` may have the arguments of `render` for each key.
    """

    def __init__(
        self,
        env: Any,
        pixels_only: bool = True,
        render_kwargs: dict[str, dict[str, Any]] | None = None,
        pixel_keys: tuple[str, ...] = ("pixels",),
    ) -> None:
        RecordConstructorArgs.__init__(
            self, pixel_keys=pixel_keys, pixels_only=pixels_only, render_kwargs=render_kwargs
        )
        super().__init__(env)
        given, own = copy.deepcopy(render_kwargs or {}), env.observation_space
        if strays := given.keys() - set(pixel_keys):
            raise InvalidValue(f"render_kwargs: expected keys from {pixel_keys}, found {strays}")
        if not env.render_mode:
            raise AttributeError('the env renders nothing: make it with render_mode="rgb_array"')
        if not isinstance(own, Box | Dict):
            raise InvalidValue(f"PixelObservationWrapper: expected a Box or a Dict, found {own}")
        self._pixels_only, self._has_parts = pixels_only, isinstance(own, Dict)
        self._render_kwargs = {key: given.get(key, {}) for key in pixel_keys}
        #: Frames that were taken from an env in a `_list` mode, and that `render` still owes.
        self.render_history: list[Any] = []
        parts = self._own_parts(copy.deepcopy(own))
        if taken := parts.keys() & set(pixel_keys):
            raise InvalidValue(f"pixel_keys: expected new keys, found {taken} in the observation")
        env.reset()
        parts.update((key, _space_of(frame)) for key, frame in self._frames().items())
        self.observation_space = Dict(parts)

    def _own_parts(self, whole: Any) -> OrderedDict[str, Any]:
        parts = whole if self._has_parts else {STATE_KEY: whole}
        return OrderedDict(() if self._pixels_only else parts.items())

    def _frames(self) -> dict[str, Any]:
        frames = {key: self._render(**arguments) for key, arguments in self._render_kwargs.items()}
        return {
            key: (frame or self.render_history)[-1] if isinstance(frame, list) else frame
            for key, frame in frames.items()
        }

    def _render(self, *args: Any, **kwargs: Any) -> Any:
        frames = self.env.render(*args, **kwargs)
        if isinstance(frames, list):
            self.render_history += frames
        return frames

    def _add_pixel_observation(self, wrapped_observation: Any) -> Any:
        return self._own_parts(wrapped_observation) | self._frames()

    def observation(self, observation: Any) -> Any:
        """Return the frames, after any of the env's own parts."""
        return self._add_pixel_observation(observation)

    def render(self, *args: Any, **kwargs: Any) -> Any:
        """Return what the env would have, had no frames been taken from it."""
        frames, owed, self.render_history = (
            self.env.render(*args, **kwargs),
            self.render_history,
            [],
        )
        return owed + frames if isinstance(frames, list) else frames


def _space_of(frame: Any) -> Box:
    if not isinstance(frame, np.ndarray) or frame.dtype.kind not in "iuf":
        raise InvalidType(f"render(): expected an array of numbers, found {type(frame).__name__}")
    low, high = (-np.inf, np.inf) if frame.dtype.kind == "f" else (0, 255)
    return Box(low, high, frame.shape, frame.dtype)
