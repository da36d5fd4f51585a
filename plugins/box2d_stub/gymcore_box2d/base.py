"""What the three envs share: a scene for each episode, actions and copies."""

import math
from operator import attrgetter
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from gymcore.error import ResetNeeded
from gymcore.spaces.actions import check_action
from gymcore.utils.rendering import RenderableEnv
from gymcore_box2d.scenes.saved import entry
from gymcore_box2d.scenes.scene import FPS, Scene

SceneType = TypeVar("SceneType", bound=Scene)
Frame = NDArray[np.uint8]

#: The largest size of an argument that the engine can work with.
LARGEST = 1_000_000
_INTEGERS = frozenset({int, np.int64, np.int32})


def part_of_scene(path: str, doc: str) -> Any:
    """Return a property that shows an attribute of the scene, and None before the first reset."""
    read = attrgetter(path)
    return property(lambda env: None if env._scene is None else read(env._scene), doc=doc)


class Box2DEnv(RenderableEnv[Any, Any], Generic[SceneType]):
    """An env whose `reset` builds a new `_scene`, so that no episode depends on the one before."""

    metadata = {"render_modes": ["human", "rgb_array"], "render_fps": FPS}
    snapshot_skips: ClassVar[tuple[str, ...]] = ("_scene",)
    world = part_of_scene("world", "This episode's `b2World`.")

    _scene_type: type[SceneType]

    def __init__(self, render_mode: str | None) -> None:
        super().__init__(render_mode)
        self._scene: SceneType | None = None

    def _require_scene(self) -> SceneType:
        if self._scene is None:
            raise ResetNeeded(f"{type(self).__name__} has no world yet: call reset() first")
        return self._scene

    def _read_choice(self, action: Any, space: Any, count: int) -> int:
        if type(action) in _INTEGERS and 0 <= (choice := int(action)) < count:
            return choice
        return int(check_action(space, action))

    def _read_controls(self, action: Any, space: Any) -> Any:
        """Return a list of floats. They keep the action's precision, and may be out of bounds."""
        if type(action) is np.ndarray and action.shape == space.shape and action.dtype.kind == "f":
            controls = action.tolist()
            if not math.isnan(sum(controls)):
                return controls
        return check_action(space, action).astype(float).tolist()

    def _draw(self, scene: SceneType, mode: str) -> Frame:
        raise NotImplementedError

    def draw(self, mode: str) -> Frame:
        """Return a picture of the present state. A window may get a larger one."""
        is_for_window = (mode, self.render_mode) == ("rgb_array", "human")
        return self._draw(self._require_scene(), "human" if is_for_window else mode)

    def get_snapshot_state(self) -> dict[str, Any]:
        """Return the attributes, and under `"box2d"` the layout and the journal of the world."""
        scene = None if self._scene is None else self._scene.save()
        return super().get_snapshot_state() | {"box2d": scene}

    def set_snapshot_state(self, state: dict[str, Any]) -> None:
        """Replay the episode in a new world, which takes over only if that was exact."""
        saved = entry(state, "box2d")
        scene = None if saved is None else self._scene_type.load(saved)
        super().set_snapshot_state({name: state[name] for name in state if name != "box2d"})
        self._scene = scene

    # A scene copies itself. These two keep a subclass's `EzPickle` from dropping it.
    def __getstate__(self) -> dict[str, Any]:
        return dict(vars(self))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)


class LeggedEnv(Box2DEnv[SceneType]):
    """A task that is lost when the hull touches the ground."""

    legs = part_of_scene("legs", "The legs' bodies. Those with a foot have `ground_contact`.")

    @property
    def game_over(self) -> bool:
        """Whether the hull has touched the ground in this episode."""
        scene: Any = self._scene
        return scene is not None and scene.touches.crashed

    @game_over.setter
    def game_over(self, value: bool) -> None:
        scene: Any = self._scene
        if value or scene is not None:
            scene = self._require_scene()
            scene.touches.crashed = bool(value)
