"""One episode's world: built from a layout, moved by rows of inputs, and saved as both."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np

from gymcore.error import SnapshotError
from gymcore_box2d.scenes import saved as checks
from gymcore_box2d.scenes.journal import Body, Journal, World, read_edits, redo
from gymcore_box2d.scenes.saved import Numbers, Shape

FPS = 50
TIME_STEP = 1.0 / FPS
_VELOCITY_ITERATIONS, _POSITION_ITERATIONS = 180, 60
_LAYOUT_LIMIT = 1e6
_INTERRUPTED = (
    "this episode cannot be copied exactly: a step or a change to its Box2D world was interrupted, "
    "as by Ctrl-C. Copies work again after the next reset or restore"
)

Layout = dict[str, Numbers]


class Scene:
    """A subclass fills the world in its constructor, from the layout alone, and defines `_apply`.

    Nothing in the world refers back to the scene, so its native memory goes as soon as it does.
    """

    #: The arrays of the layout, and those of `_extras`. Both are in users' files.
    layout_shapes: ClassVar[dict[str, Shape]]
    extra_shapes: ClassVar[dict[str, Shape]]
    input_count: ClassVar[int]

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.world = World(tuple(layout["gravity"].tolist()))
        self.world.journal = self._journal = Journal(self.input_count)
        #: Those that move.
        self.bodies: list[Any] = []
        #: Whatever the drawing keeps from frame to frame.
        self.artwork: Any = None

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

    def advance(self, inputs: Sequence[float]) -> None:
        """Apply a row of inputs, and let one time step pass."""
        journal = self._journal
        row = journal.pack(*inputs)
        journal.unfinished_steps += 1
        journal.rows += row
        self._apply(inputs)
        self.world.Step(TIME_STEP, _VELOCITY_ITERATIONS, _POSITION_ITERATIONS)
        journal.unfinished_steps -= 1

    def _motion(self) -> Numbers:
        rows = [(*b.position, b.angle, *b.linearVelocity, b.angularVelocity) for b in self.bodies]
        return np.array(rows, np.float32)

    def _materials(self) -> Numbers:
        """Sum up what users tune and the journal does not see, so that a copy without it fails."""
        fixtures = [each for body in self.world.bodies for each in body.fixtures]
        totals = [self.world.bodyCount, self.world.jointCount, len(fixtures)]
        for name in ("friction", "restitution", "density"):
            totals.append(math.fsum(getattr(each, name) for each in fixtures))
        for name in ("lowerLimit", "upperLimit"):
            totals.append(math.fsum(getattr(each, name, 0.0) for each in self.world.joints))
        return np.array(totals, float)

    def save(self) -> dict[str, Any]:
        """Return plain data from which `load` builds this scene again, or raise if it cannot."""
        journal = self._journal
        if journal.unfinished_edits or self.world.locked:
            raise SnapshotError(_INTERRUPTED)
        saved = self._to_data()
        if journal.unfinished_steps:  # often the engine had done its work, which a replay shows
            try:
                self.load(saved)
            except SnapshotError:
                raise SnapshotError(_INTERRUPTED) from None
        return saved

    def _to_data(self) -> dict[str, Any]:
        return {
            "layout": self.layout,
            "inputs": self._journal.inputs(),
            "edits": list(self._journal.edits),
            "motion": self._motion(),
            "materials": self._materials(),
            "extras": {name: np.array(value, float) for name, value in self._extras().items()},
        }

    @classmethod
    def load(cls, saved: Any) -> Self:
        """Build a scene and replay what was saved. Raise `SnapshotError` unless that is exact."""
        layout = {
            name: checks.numbers(checks.entry(saved, "layout"), name, shape, _LAYOUT_LIMIT)
            for name, shape in {"gravity": (2,), **cls.layout_shapes}.items()
        }
        extras = {
            name: checks.numbers(checks.entry(saved, "extras"), name, shape)
            for name, shape in cls.extra_shapes.items()
        }
        inputs = checks.numbers(saved, "inputs", (None, cls.input_count))
        try:
            scene = cls(layout)
            scene._replay(inputs.tolist(), checks.entry(saved, "edits"))
        except (AssertionError, ValueError) as refusal:  # Box2D's own assertions
            raise SnapshotError(f"Box2D refuses the saved state: {refusal}") from refusal
        motion = checks.numbers(saved, "motion", (len(scene.bodies), 6))
        is_alike = "materials" not in saved or np.array_equal(
            scene._materials(), saved["materials"]
        )
        if not (is_alike and np.array_equal(scene._motion(), motion)):
            raise SnapshotError(
                "replaying the saved episode led to another state. Either its Box2D world was "
                "changed in a way that is not recorded (fixtures, joints, added bodies), "
                "or it was saved on a machine that rounds differently"
            )
        scene._set_extras(extras)
        return scene

    def _replay(self, rows: list[list[float]], saved_edits: Any) -> None:
        edits = read_edits(saved_edits, len(rows), len(self.bodies))
        for step in range(len(rows) + 1):
            for edit in edits.get(step, ()):
                redo(edit, self.world, self.bodies)
            if step < len(rows):
                self.advance(rows[step])

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).load, (self.save(),)
