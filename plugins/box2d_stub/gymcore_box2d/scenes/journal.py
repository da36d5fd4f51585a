"""All that was done to a world since it was built.

Box2D does not show its contact caches, so the only exact copy of a world is one to which the same
things have been done. The journal holds what the engine was given, not the agent's actions: its
replay does not depend on the env's generator, parameters or subclass.
"""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from gymcore.error import SnapshotError
from gymcore_box2d.engine import Box2D
from gymcore_box2d.scenes.saved import Numbers

#: Steps before it, the body's number or `WORLD`, a property or method, and the values as floats.
Edit = tuple[int, int, str, list[float]]
WORLD = -1
FPS = 50

# The parameters of all that users may do to a body, or to the world, between steps.
_PROPERTIES = {
    **dict.fromkeys(("position", "linearVelocity", "localCenter"), ("vector",)),
    **dict.fromkeys(("angle", "angularVelocity", "mass", "inertia"), ("number",)),
    **dict.fromkeys(("linearDamping", "angularDamping", "gravityScale"), ("number",)),
    **dict.fromkeys(("awake", "sleepingAllowed", "fixedRotation", "bullet"), ("flag",)),
}
_METHODS = {
    "ApplyForce": ("force", "point", "wake"),
    "ApplyForceToCenter": ("force", "wake"),
    "ApplyTorque": ("torque", "wake"),
    "ApplyLinearImpulse": ("impulse", "point", "wake"),
    "ApplyAngularImpulse": ("impulse", "wake"),
}
_BODY_EDITS: dict[str, tuple[str, ...]] = {**_PROPERTIES, **_METHODS}
_WORLD_EDITS: dict[str, tuple[str, ...]] = {"gravity": ("vector",), "time_step": ("number",)}


class Journal:
    """A row of `width` inputs for each step, and the edits that users made between steps."""

    def __init__(self, width: int) -> None:
        self._row = struct.Struct(f"{width}f")  # float32, which is all that Box2D keeps
        self.pack = self._row.pack
        self.rows = bytearray()
        self.edits: list[Edit] = []
        self.time_step = 1.0 / FPS
        #: The steps and edits that began and did not end, as after Ctrl-C.
        self.unfinished_steps = self.unfinished_edits = 0

    @contextmanager
    def editing(self) -> Iterator[None]:
        """Count an edit as unfinished until it has been both made and noted, or refused."""
        self.unfinished_edits += 1
        try:
            yield
        except (AssertionError, TypeError, ValueError):
            self.unfinished_edits -= 1
            raise
        self.unfinished_edits -= 1

    def inputs(self) -> Numbers:
        """Return the rows as a new array."""
        return np.frombuffer(bytes(self.rows), np.float32).reshape(-1, self._row.size // 4)

    def note(self, target: int, name: str, values: list[float]) -> None:
        """Add an edit, after the steps so far."""
        self.edits.append((len(self.rows) // self._row.size, target, name, values))


def _width(name: str, parameter: str) -> int:
    is_vector = parameter in ("vector", "force", "point", "impulse")
    return 2 if is_vector and name != "ApplyAngularImpulse" else 1


def _flatten(name: str, parameters: tuple[str, ...], given: dict[str, Any]) -> list[float]:
    values: list[Any] = []
    for parameter in parameters:
        value = given[parameter]
        if _width(name, parameter) == 1:
            values.append(value)
        else:  # the binding takes None for a zero vector
            values.extend((0, 0) if value is None else value)
    return [float(value) for value in values]


def _noted_property(base: Any, name: str, parameters: tuple[str, ...]) -> property:
    plain = getattr(base, name)

    def write(self: Any, value: Any) -> None:
        with self.journal.editing():
            plain.fset(self, value)
            self.journal.note(self.number, name, _flatten(name, parameters, {parameters[0]: value}))

    return property(plain.fget, write)


def _noted_method(name: str, parameters: tuple[str, ...]) -> Any:
    plain = getattr(Box2D.b2Body, name)

    def call(self: Any, *args: Any, **kwargs: Any) -> None:
        given = dict(zip(parameters, args, strict=False)) | kwargs
        # Read first: an argument may be a view of the velocity that the call changes.
        values = _flatten(name, parameters, given) if given.keys() == set(parameters) else []
        with self.journal.editing():
            plain(self, *args, **kwargs)
            self.journal.note(self.number, name, values)

    return call


class World(Box2D.b2World):  # type: ignore[misc]
    """A world that notes changes to its gravity and its time step in its `journal`."""

    journal: Journal
    number = WORLD
    gravity = _noted_property(Box2D.b2World, "gravity", _WORLD_EDITS["gravity"])

    @property
    def time_step(self) -> float:
        """The seconds that a step of its scene lasts."""
        return self.journal.time_step

    @time_step.setter
    def time_step(self, seconds: float) -> None:
        with self.journal.editing():
            self.journal.time_step = seconds
            self.journal.note(WORLD, "time_step", [float(seconds)])


class Body(Box2D.b2Body):  # type: ignore[misc]
    """A body that notes in its `journal` how it is moved, pushed or changed."""

    journal: Journal
    number: int


for _name, _parameters in _PROPERTIES.items():
    setattr(Body, _name, _noted_property(Box2D.b2Body, _name, _parameters))
for _name, _method_parameters in _METHODS.items():
    setattr(Body, _name, _noted_method(_name, _method_parameters))


def redo(edit: Edit, world: World, bodies: list[Any]) -> None:
    """Make an edit that `read_edits` has passed."""
    _, target, name, values = edit
    owner, known = (world, _WORLD_EDITS) if target == WORLD else (bodies[target], _BODY_EDITS)
    rest = iter(values)
    arguments: list[Any] = []
    for parameter in known[name]:
        if _width(name, parameter) == 2:
            arguments.append((next(rest), next(rest)))
        else:
            arguments.append(bool(next(rest)) if parameter in ("flag", "wake") else next(rest))
    if name in _METHODS:
        getattr(owner, name)(*arguments)
    else:
        setattr(owner, name, *arguments)


def read_edits(saved: Any, steps: int, bodies: int) -> dict[int, list[Edit]]:
    """Return saved edits by the number of steps before them, or raise `SnapshotError`."""
    by_step: dict[int, list[Edit]] = {}
    for edit in saved if isinstance(saved, list) else [saved]:
        match edit:
            case (int(step), int(target), str(name), list(values)) if (
                0 <= step <= steps
                and WORLD <= target < bodies
                and name in (known := _WORLD_EDITS if target == WORLD else _BODY_EDITS)
                and len(values) == sum(_width(name, parameter) for parameter in known[name])
                and all(isinstance(value, float) and abs(value) <= 1e30 for value in values)
            ):
                by_step.setdefault(step, []).append((step, target, name, values))
            case _:
                raise SnapshotError(f"the saved Box2D state has an unusable edit: {edit!r:.200}")
    return by_step
