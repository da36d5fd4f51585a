"""Which bodies an agent sees, and where in its observation each one goes."""

from dataclasses import dataclass

from gymcore.error import InvalidValue
from gymcore.utils.arguments import mismatch, require_choice, require_integer, require_number
from gymcore.utils.pickling import pickled_as
from gymcore_multiagent.mpe.world import World

#: The most agents, landmarks or neighbours that one argument may ask for.
MAX_COUNT = 1000
#: In place of a body, a slot of the observation that holds zeros.
EMPTY = -1


@pickled_as("gymcore_multiagent.mpe:sight")
@dataclass
class Sight:
    """An agent sees the `count` nearest bodies of a kind within `radius`. None sets no limit."""

    count: int | None
    radius: float | None
    #: Whether each body keeps a slot of its own. Otherwise the nearest comes first.
    is_masked: bool

    @property
    def is_limited(self) -> bool:
        """Whether anything can be out of sight."""
        return self.count is not None or self.radius is not None

    def slots(self, world: World, agent: int, bodies: list[int]) -> list[int]:
        """Return the body for each slot, or `EMPTY`. Their number never changes."""
        if self.count is None and self.radius is None:
            return bodies
        ranked = sorted([(world.distance(agent, body), body) for body in bodies])
        size = len(bodies) if self.count is None else self.count
        seen = [body for away, body in ranked[:size] if self.radius is None or away <= self.radius]
        if self.is_masked:
            return [body if body in seen else EMPTY for body in bodies]
        return seen + [EMPTY] * (size - len(seen))


def read_sights(
    num_agent_neighbors: int | None,
    num_landmark_neighbors: int | None,
    radius: float | None,
    knn_mode: str,
) -> tuple[Sight, Sight]:
    """Check an env's arguments, and return the sight of agents and that of landmarks."""
    is_masked = require_choice("knn_mode", knn_mode, ("compact", "masked")) == "masked"
    if radius is not None and (radius := float(require_number("radius", radius))) <= 0:
        raise InvalidValue(mismatch("radius", "a number above 0, or None", radius))

    def sight(name: str, count: int | None) -> Sight:
        return Sight(None if count is None else read_count(name, count), radius, is_masked)

    return (
        sight("num_agent_neighbors", num_agent_neighbors),
        sight("num_landmark_neighbors", num_landmark_neighbors),
    )


def read_count(name: str, count: int, low: int = 1) -> int:
    """Check a number of bodies."""
    return int(require_integer(name, count, low, MAX_COUNT))
