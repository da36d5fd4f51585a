"""One episode's world: built from a layout, moved by rows of inputs, and saved as both."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np

from gymcore.error import SnapshotError
from gymcore_box2d import engine
from gymcore_box2d.engine import Point
from gymcore_box2d.scenes import saved as checks
from gymcore_box2d.scenes import structure
from gymcore_box2d.scenes.journal import Body, Journal, World, read_edits, redo
from gymcore_box2d.scenes.saved import Numbers, Shape

_VELOCITY_ITERATIONS, _POSITION_ITERATIONS = 180, 60
_LAYOUT_LIMIT = 1e6
_INTERRUPTED = (
    "this episode cannot be copied exactly: a step or a change to its Box2D world was interrupted, "
    "as by Ctrl-C. Copies work again after the next reset or restore"
)
_CUSTOM = (
    "this Box2D episode cannot be copied exactly, as its world was built or changed in a way that "
    "is not recorded, such as by an overridden method"
)

Layout = dict[str, Numbers]


class Scene:
    """A world that an env's `reset` fills in stages, each of which adds to the `layout`.

    Nothing in the world refers back to the scene, so its native memory goes as soon as it does.
    """

    #: The arrays of the layout, and those of `_extras`. Both are in users' files.
    layout_shapes: ClassVar[dict[str, Shape]]
    extra_shapes: ClassVar[dict[str, Shape]]
    #: What stands for the arrays that earlier releases did not save. None leaves one out.
    layout_defaults: ClassVar[dict[str, Any]] = {}
    optional_extras: ClassVar[tuple[str, ...]] = ()
    input_count: ClassVar[int]
    gravity: ClassVar[Point]
    #: That of the ground's fixtures.
    standard_material: ClassVar[Numbers] = structure.material_of(engine.Box2D.b2FixtureDef())

    #: Whether it has all that a step needs.
    is_ready = False
    #: Why it cannot be saved, if that is known.
    obstacle: str | None = None
    #: Whether other code helped to build it, so that only a replay shows if it can be saved.
    is_doubtful = False
    #: The contact listener whose doings a replay repeats.
    listener: Any = None
    #: Whatever the drawing keeps from frame to frame.
    artwork: Any = None

    def __init__(self, gravity: Point | None = None, world: World | None = None) -> None:
        gravity = self.gravity if gravity is None else gravity
        self.layout: Layout = {"gravity": np.array(gravity, float)}
        self.world = World(gravity) if world is None else world
        self.world.journal = self._journal = Journal(self.input_count)
        #: Those that move.
        self.bodies: list[Any] = []

    def build(self, layout: Layout) -> None:
        """Go through all the stages."""
        raise NotImplementedError

    def _own_bodies(self) -> list[Any]:
        """Return the bodies that belong to the episode."""
        raise NotImplementedError

    def _details(self) -> list[float]:
        """Return what else must be the same in a copy, beside the world's structure."""
        return []

    def has_additions(self) -> bool:
        """Tell whether the world has bodies or settings that are not the episode's."""
        world = self.world
        return world.bodyCount != len(self._own_bodies()) or not structure.is_plain(world)

    def destroy(self) -> None:
        """Take the episode's bodies out of the world."""
        self.world.contactListener = None
        engine.remove(self.world, self._own_bodies())
        self.bodies, self.is_ready, self.obstacle = [], False, "its bodies were destroyed"

    def successor(self, keeps_bodies: bool) -> Self:
        """Return a scene with this one's gravity, in this world if that has anything to keep."""
        world = self.world
        gravity = world.gravity.x, world.gravity.y
        if not (keeps_bodies and world.bodyCount) and structure.is_plain(world):
            return type(self)(gravity)
        scene = type(self)(gravity, self._give_up_world())
        scene.obstacle = "its world has bodies or settings from before the reset"
        return scene

    def _give_up_world(self) -> World:
        return self.world

    def _track(self, body: Any, kind: type = Body) -> Any:
        body.__class__, body.journal, body.number = kind, self._journal, len(self.bodies)
        self.bodies.append(body)
        return body

    def _apply(self, inputs: Sequence[float]) -> None:
        """Hand one row to the engine, by way of `b2Body`'s own methods, which note nothing."""
        raise NotImplementedError

    def _extras(self) -> dict[str, Any]:
        """Return the state that lives outside the engine."""
        raise NotImplementedError

    def _set_extras(self, extras: dict[str, Numbers]) -> None:
        raise NotImplementedError

    def advance(self, inputs: Sequence[float], time_step: float) -> None:
        """Apply a row of inputs, and let `time_step` seconds pass."""
        journal = self._journal
        if time_step != journal.time_step:
            self.world.time_step = time_step
        row = journal.pack(*inputs)
        journal.unfinished_steps += 1
        journal.rows += row
        self._apply(inputs)
        self.world.Step(time_step, _VELOCITY_ITERATIONS, _POSITION_ITERATIONS)
        journal.unfinished_steps -= 1

    def advance_unrecorded(self, time_step: float, reason: str) -> None:
        """Let time pass for forces that other code has applied."""
        self.obstacle = reason
        self.world.Step(time_step, _VELOCITY_ITERATIONS, _POSITION_ITERATIONS)

    def _motion(self) -> Numbers:
        rows = [(*b.position, b.angle, *b.linearVelocity, b.angularVelocity) for b in self.bodies]
        return np.array(rows, np.float32)

    def _why_unsaved(self) -> str | None:
        if self.obstacle is None and self.world.contactListener is not self.listener:
            return "its world has another contact listener"
        if self.obstacle is None and not self.is_ready:
            is_empty = not self.world.bodyCount and structure.is_plain(self.world)
            return None if is_empty else "its world was changed before a reset had finished"
        return self.obstacle

    def save(self) -> dict[str, Any]:
        """Return plain data from which `load` builds this scene again, or raise if it cannot."""
        journal = self._journal
        if journal.unfinished_edits or self.world.locked:
            raise SnapshotError(_INTERRUPTED)
        if reason := self._why_unsaved():
            raise SnapshotError(f"this Box2D episode cannot be copied exactly, as {reason}")
        if not self.is_ready:
            return {"gravity_of_empty_world": np.array(tuple(self.world.gravity))}
        saved = self._to_data()
        # After an interruption, the engine had often done its work, which a replay shows.
        if journal.unfinished_steps or self.is_doubtful:
            try:
                self.load(saved)
            except SnapshotError:
                raise SnapshotError(_INTERRUPTED if journal.unfinished_steps else _CUSTOM) from None
        return saved

    def _to_data(self) -> dict[str, Any]:
        return {
            "layout": self.layout,
            "inputs": self._journal.inputs(),
            "edits": list(self._journal.edits),
            "motion": self._motion(),
            "structure": structure.checksum(self.world, self._details()),
            "extras": {name: np.array(value, float) for name, value in self._extras().items()},
        }

    @classmethod
    def load(cls, saved: Any) -> Self:
        """Build a scene and replay what was saved. Raise `SnapshotError` unless that is exact."""
        if isinstance(saved, dict) and "gravity_of_empty_world" in saved:
            x, y = checks.numbers(saved, "gravity_of_empty_world", (2,), _LAYOUT_LIMIT).tolist()
            return cls((x, y))
        layout = cls._read_layout(checks.entry(saved, "layout"))
        saved_extras = checks.entry(saved, "extras")
        extras = {
            name: checks.numbers(saved_extras, name, shape)
            for name, shape in cls.extra_shapes.items()
            if name not in cls.optional_extras or name in saved_extras
        }
        inputs = checks.numbers(saved, "inputs", (None, cls.input_count))
        try:
            scene = cls(tuple(layout["gravity"].tolist()))
            scene.build(layout)
            scene._replay(inputs.tolist(), checks.entry(saved, "edits"))
        except (AssertionError, OverflowError, ValueError) as refusal:  # Box2D's own assertions
            raise SnapshotError(f"Box2D refuses the saved state: {refusal}") from refusal
        motion = checks.numbers(saved, "motion", (len(scene.bodies), 6))
        if "structure" in saved:
            is_alike = structure.checksum(scene.world, scene._details()) == saved["structure"]
        else:  # release 0.2 saved sums, and 0.1 nothing
            sums = structure.sums(scene.world)
            is_alike = np.array_equal(sums, saved.get("materials", sums))
        if not (is_alike and np.array_equal(scene._motion(), motion)):
            raise SnapshotError(
                "replaying the saved episode led to another state. Either its Box2D world was "
                "changed in a way that is not recorded (fixtures, joints, added bodies), "
                "or it was saved on a machine that rounds differently"
            )
        scene._set_extras(extras)
        return scene

    @classmethod
    def _read_layout(cls, saved: Any) -> Layout:
        layout = {"gravity": checks.numbers(saved, "gravity", (2,), _LAYOUT_LIMIT)}
        for name, shape in cls.layout_shapes.items():
            if name in saved or name not in cls.layout_defaults:
                layout[name] = checks.numbers(saved, name, shape, _LAYOUT_LIMIT)
            elif (default := cls.layout_defaults[name]) is not None:
                layout[name] = np.array(default, float)
        return layout

    def _replay(self, rows: list[list[float]], saved_edits: Any) -> None:
        edits = read_edits(saved_edits, len(rows), len(self.bodies))
        for step in range(len(rows) + 1):
            for edit in edits.get(step, ()):
                redo(edit, self.world, self.bodies)
            if step < len(rows):
                self.advance(rows[step], self._journal.time_step)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).load, (self.save(),)
