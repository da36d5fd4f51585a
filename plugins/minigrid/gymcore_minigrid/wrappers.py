"""Other views of the world, each of which keeps a compiled batch."""

from typing import Any

import numpy as np

import gymcore
from gymcore import spaces
from gymcore.error import InvalidType
from gymcore.utils.arguments import require_integer
from gymcore_minigrid import cells, drawing
from gymcore_minigrid.world import MiniGridEnv, Observation

_FIRST_COLOR = len(cells.KIND_NAMES)
_FIRST_STATE = _FIRST_COLOR + len(cells.COLORS)
_CHANNELS = _FIRST_STATE + cells.LOCKED + 1


class _View(gymcore.ObservationWrapper[Any, Any, Observation]):
    unwrapped: MiniGridEnv

    def __init__(self, env: gymcore.Env) -> None:
        super().__init__(env)
        space = self.env.observation_space
        if not (isinstance(self.unwrapped, MiniGridEnv) and isinstance(space, spaces.Dict)):
            raise InvalidType(
                f"{type(self).__name__}: expected an env of the MiniGrid/ namespace that still has "
                f"its Dict of observations, found {env}"
            )
        self._parts: dict[str, Any] = dict(space.spaces)

    def _replace(self, key: str, space: spaces.Space) -> None:
        self.observation_space = spaces.Dict({**self._parts, key: space})

    def _replace_image(self, *shape: int) -> None:
        self._replace("image", spaces.Box(0, 255, shape, np.uint8))

    def _require_cells(self) -> int:
        """Return the size of the view, unless another wrapper has replaced it."""
        size, image = self.unwrapped.agent_view_size, self._parts["image"]
        if image.shape != (size, size, 3) or _has_replaced_image(self.env):
            raise InvalidType(
                f"{type(self).__name__}: expected the agent's view as the image, found {image}. "
                "Apply it before other wrappers that change the image"
            )
        return size


def _has_replaced_image(env: gymcore.Env) -> bool:
    """Look for the wrappers whose image may have the view's shape by chance."""
    while isinstance(env, gymcore.Wrapper):
        if isinstance(env, FullyObsWrapper | _Pixels):
            return True
        env = env.env
    return False


class ImgObsWrapper(_View):
    """Observe the image alone.

    Args:
        env: A MiniGrid env that still has its Dict of observations.
    """

    def __init__(self, env: gymcore.Env) -> None:
        super().__init__(env)
        self.observation_space = self._parts["image"]

    def observation(self, observation: Observation) -> Any:
        """Return the image."""
        return observation["image"]

    def convert_batch(self, observations: Observation) -> Any:
        """Return each env's image.

        Args:
            observations: The batch of observations.
        """
        return observations["image"]


class MissionIndexWrapper(_View):
    """Observe the mission as its index in the env's `mission_space.texts`.

    Args:
        env: A MiniGrid env that still has its Dict of observations.
    """

    def __init__(self, env: gymcore.Env) -> None:
        super().__init__(env)
        self._replace("mission", spaces.Discrete(len(self.unwrapped.mission_space.texts)))

    def observation(self, observation: Observation) -> Observation:
        """Replace the mission."""
        return {**observation, "mission": self.unwrapped.mission_index}


class FullyObsWrapper(_View):
    """Observe the whole grid. The agent's square has `AGENT`, `RED` and its direction.

    Args:
        env: A MiniGrid env that still has its Dict of observations.
    """

    def __init__(self, env: gymcore.Env) -> None:
        super().__init__(env)
        self._replace_image(self.unwrapped.width, self.unwrapped.height, 3)

    def observation(self, observation: Observation) -> Observation:
        """Replace the image."""
        world = self.unwrapped
        image, (x, y) = world.grid.encode(), world.agent_pos
        image[x, y, 0], image[x, y, 1], image[x, y, 2] = cells.AGENT, cells.RED, world.agent_dir
        return {**observation, "image": image}


class OneHotPartialObsWrapper(_View):
    """Observe the view with a channel for each of 11 kinds, 6 colours and 3 states.

    Args:
        env: A MiniGrid env that still has its Dict of observations.
    """

    def __init__(self, env: gymcore.Env) -> None:
        super().__init__(env)
        size = self._require_cells()
        self._replace_image(size, size, _CHANNELS)

    def observation(self, observation: Observation) -> Observation:
        """Replace the image."""
        view = observation["image"]
        image = np.zeros((len(view), len(view), _CHANNELS), np.uint8)
        for x in range(len(view)):
            for y in range(len(view)):
                image[x, y, view[x, y, 0]] = 1
                image[x, y, _FIRST_COLOR + view[x, y, 1]] = 1
                image[x, y, _FIRST_STATE + view[x, y, 2]] = 1
        return {**observation, "image": image}


class _Pixels(_View):
    snapshot_skips = ("_tiles",)

    def __init__(self, env: gymcore.Env, tile_size: int) -> None:
        super().__init__(env)
        self.tile_size = require_integer("tile_size", tile_size, 1, drawing.MAX_TILE_SIZE)
        self._tiles = drawing.tiles_of_size(self.tile_size)


class RGBImgObsWrapper(_Pixels):
    """Observe a picture of the whole grid, with `tile_size` pixels along each square.

    Args:
        env: A MiniGrid env that still has its Dict of observations.
        tile_size: The pixels along a square.
    """

    def __init__(self, env: gymcore.Env, tile_size: int = 8) -> None:
        super().__init__(env, tile_size)
        world = self.unwrapped
        self._replace_image(world.height * self.tile_size, world.width * self.tile_size, 3)

    def observation(self, observation: Observation) -> Observation:
        """Replace the image."""
        return {**observation, "image": self.unwrapped._draw_grid(self._tiles)}


class RGBImgPartialObsWrapper(_Pixels):
    """Observe a picture of the view, with `tile_size` pixels along each square.

    Args:
        env: A MiniGrid env that still has its Dict of observations.
        tile_size: The pixels along a square.
    """

    def __init__(self, env: gymcore.Env, tile_size: int = 8) -> None:
        super().__init__(env, tile_size)
        side = self._require_cells() * self.tile_size
        self._replace_image(side, side, 3)

    def observation(self, observation: Observation) -> Observation:
        """Replace the image."""
        return {**observation, "image": drawing.draw_view(self._tiles, observation["image"])}
