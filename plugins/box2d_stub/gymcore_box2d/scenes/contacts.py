"""Listening to contacts, and what the two scenes with legs have in common."""

import operator
from typing import Any

from gymcore_box2d.engine import Box2D
from gymcore_box2d.scenes.journal import Body
from gymcore_box2d.scenes.saved import Numbers
from gymcore_box2d.scenes.scene import Scene


class Listener(Box2D.b2ContactListener):  # type: ignore[misc]
    """Hears only the start and the end of a contact.

    It knows bodies by their hashes, which are their addresses: the binding's `==` is slow, and a
    reference to a body would tie the world into a cycle.
    """

    # Box2D calls these for each contact in each step. A builtin is the cheapest way to do nothing.
    PreSolve = PostSolve = staticmethod(operator.is_)

    @staticmethod
    def bodies_of(contact: Any) -> tuple[int, int]:
        """Return the hashes of the two bodies."""
        return hash(contact.fixtureA.body), hash(contact.fixtureB.body)


class Touches(Listener):
    """Whether the hull has hit anything, and whether each foot's last event was a landing."""

    def __init__(self, hull: Any, feet: list[Any]) -> None:
        super().__init__()
        self._hull = hash(hull)
        self._feet = {hash(foot): side for side, foot in enumerate(feet)}
        self.crashed = False
        self.grounded = [False, False]

    def BeginContact(self, contact: Any) -> None:
        """Note a crash or a landing."""
        for body in self.bodies_of(contact):
            if body in self._feet:
                self.grounded[self._feet[body]] = True
            elif body == self._hull:
                self.crashed = True

    def EndContact(self, contact: Any) -> None:
        """Note a lifted foot. It counts as lifted even if it still touches another edge."""
        for body in self.bodies_of(contact):
            if body in self._feet:
                self.grounded[self._feet[body]] = False


class Detector(Listener):
    """Gymnasium's listener, for a program to extend. It hands each event to the env's `Touches`."""

    def __init__(self, env: Any) -> None:
        super().__init__()
        self.env = env

    def BeginContact(self, contact: Any) -> None:
        """Set `game_over` if the hull touches, and `ground_contact` if a foot does."""
        self.env._scene.touches.BeginContact(contact)

    def EndContact(self, contact: Any) -> None:
        """Clear `ground_contact` of a foot that lifts."""
        self.env._scene.touches.EndContact(contact)


class Foot(Body):
    """A body whose contact with the ground is observed."""

    touches: Touches
    side: int

    @property
    def ground_contact(self) -> bool:
        """Whether it is on the ground."""
        return self.touches.grounded[self.side]

    @ground_contact.setter
    def ground_contact(self, value: bool) -> None:
        self.touches.grounded[self.side] = bool(value)


class LeggedScene(Scene):
    """A hull that must not touch the ground, on two feet that may."""

    extra_shapes = {"touches": (3,)}
    gravity = 0.0, -10.0
    touches: Any = None
    legs: Any = None
    #: The bodies to draw.
    drawlist: Any = None

    def _listen(self, hull: Any, feet: list[Any]) -> None:
        self.world.contactListener = self.listener = self.touches = Touches(hull, feet)
        self.is_ready = True
        for side, foot in enumerate(feet):
            foot.touches, foot.side = self.touches, side

    def _extras(self) -> dict[str, Any]:
        return {"touches": (self.touches.crashed, *self.touches.grounded)}

    def _set_extras(self, extras: dict[str, Numbers]) -> None:
        self.touches.crashed, *self.touches.grounded = map(bool, extras["touches"])
