"""What the three envs share: a scene for each episode, actions and copies."""

import math
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from gymcore.error import ResetNeeded, UnsupportedOverride
from gymcore.spaces.actions import check_action
from gymcore.utils.overrides import refuse_overrides
from gymcore.utils.rendering import RenderableEnv
from gymcore_box2d.scenes.contacts import Detector, LeggedScene
from gymcore_box2d.scenes.journal import FPS
from gymcore_box2d.scenes.saved import entry, numbers
from gymcore_box2d.scenes.scene import Scene
from gymcore_box2d.scenes.structure import MATERIAL, definition_of, material_of

SceneType = TypeVar("SceneType", bound=Scene)
LeggedType = TypeVar("LeggedType", bound=LeggedScene)
Frame = NDArray[np.uint8]

#: The largest size of an argument that the engine can work with.
LARGEST = 1_000_000
_INTEGERS = frozenset({int, np.int64, np.int32})
_LISTENING = frozenset({"__init__", "BeginContact", "EndContact", "PreSolve", "PostSolve"})


def part_of_scene(name: str, doc: str, is_settable: bool = False) -> Any:
    """Return a property that stands for an attribute of the scene."""

    def write(env: Any, value: Any) -> None:
        if not is_settable:
            raise AttributeError(
                f"{name} cannot be replaced, as reset builds it: change it instead"
            )
        setattr(env._scene, name, value)

    return property(lambda env: getattr(env._scene, name), write, doc=doc)


def is_overridden(instance: object, base: type, *names: str) -> bool:
    """Tell whether any of these methods is another than the one written in `base`."""
    try:
        refuse_overrides(instance, base, *names, advice="")
    except UnsupportedOverride:
        return True
    return False


def refuse_attributes(instance: object, base: type, *names: str, advice: str) -> None:
    """Raise `UnsupportedOverride` if any of these attributes is there, and is not None."""
    given = (name for name in names if getattr(instance, name, None) is not None)
    refuse_overrides(instance, base, *given, advice=advice)


class Box2DEnv(RenderableEnv[Any, Any], Generic[SceneType]):
    """An env whose `reset` builds a new `_scene`, so that no episode depends on the one before."""

    metadata = {"render_modes": ["human", "rgb_array"], "render_fps": FPS}
    snapshot_skips: ClassVar[tuple[str, ...]] = ("_scene",)
    world = part_of_scene("world", "This episode's `b2World`.")

    _scene_type: type[SceneType]
    #: The attributes that hold a fixture's definition, each with the class of its shape.
    _definitions: ClassVar[dict[str, Any]] = {}

    def __init__(self, render_mode: str | None) -> None:
        super().__init__(render_mode)
        self._scene = self._scene_type()

    def _require_scene(self) -> SceneType:
        if not self._scene.is_ready:
            raise ResetNeeded(f"{type(self).__name__} has no episode yet: call reset() first")
        return self._scene

    def _destroy(self) -> None:
        """Take the episode's bodies out of the world."""
        if self._scene.is_ready:
            self._scene.destroy()

    def _renew_scene(self, must_destroy: bool = False) -> SceneType:
        """Start an empty scene. As in Gymnasium, all that is not the episode's stays."""
        if must_destroy or self._scene.has_additions() or is_overridden(self, Box2DEnv, "_destroy"):
            self._destroy()
            self._scene = self._scene.successor(keeps_bodies=True)
        else:
            self._scene = self._scene.successor(keeps_bodies=False)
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
        if self.render_mode == "human":
            advice = 'use render_mode="rgb_array", and show its frames yourself'
            refuse_attributes(self, Box2DEnv, "screen", "clock", advice=advice)
        is_for_window = (mode, self.render_mode) == ("rgb_array", "human")
        return self._draw(self._require_scene(), "human" if is_for_window else mode)

    def get_snapshot_state(self) -> dict[str, Any]:
        """Return the attributes, and under `"box2d"` the layout and the journal of the world."""
        return super().get_snapshot_state() | self._materials() | {"box2d": self._scene.save()}

    def set_snapshot_state(self, state: dict[str, Any]) -> None:
        """Replay the episode in a new world, which takes over only if that was exact."""
        saved, definitions = entry(state, "box2d"), self._read_materials(state)
        scene = self._scene_type() if saved is None else self._scene_type.load(saved)
        attributes = {name: state[name] for name in state if name != "box2d"}
        super().set_snapshot_state(attributes | definitions)
        self._scene = scene

    def _materials(self) -> dict[str, Any]:
        return {name: material_of(getattr(self, name)) for name in self._definitions}

    def _read_materials(self, state: dict[str, Any]) -> dict[str, Any]:
        """Return the definitions. Earlier releases saved none, and had the standard ones."""
        standard = self._scene_type.standard_material
        return {
            name: definition_of(
                numbers(state, name, MATERIAL) if name in state else standard, kind()
            )
            for name, kind in self._definitions.items()
        }

    # A scene copies itself. These two keep a subclass's `EzPickle` from dropping it.
    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | self._materials()

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state | self._read_materials(state))
        self._scene = state["_scene"] or self._scene_type()


class LeggedEnv(Box2DEnv[LeggedType]):
    """A task that is lost when the hull touches the ground."""

    legs = part_of_scene("legs", "The legs' bodies. Those with a foot have `ground_contact`.")
    drawlist = part_of_scene("drawlist", "The bodies to draw. Yours get their `color1`.", True)

    @property
    def game_over(self) -> bool:
        """Whether the hull has touched the ground in this episode."""
        return self._scene.touches is not None and bool(self._scene.touches.crashed)

    @game_over.setter
    def game_over(self, value: bool) -> None:
        if value or self._scene.is_ready:
            self._require_scene().touches.crashed = bool(value)

    def _listen_with(self, detector: Any, standard: type[Detector]) -> None:
        """Install the module's `ContactDetector`, unless the scene's quicker one does the same."""
        if detector is not standard or not _LISTENING.isdisjoint(vars(standard)):
            self._scene.world.contactListener = detector(self)
