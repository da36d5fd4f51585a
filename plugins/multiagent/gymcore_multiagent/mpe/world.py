"""Discs of unit mass on a plane, with drag and soft contacts."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gymcore.utils.pickling import pickled_as

TIME_STEP, DAMPING = 0.1, 0.25
CONTACT_FORCE, CONTACT_MARGIN = 100.0, 0.001
# From this gap on, a contact's force is below 1e-22.
_CONTACT_RANGE = 50 * CONTACT_MARGIN


@pickled_as("gymcore_multiagent.mpe:body")
class Body(NamedTuple):
    """An agent or a landmark."""

    radius: float
    is_solid: bool
    acceleration: float = 5.0
    max_speed: float = math.inf


@pickled_as("gymcore_multiagent.mpe:world")
@dataclass
class World:
    """The agents come first, and have a velocity each. The landmarks after them never move."""

    bodies: list[Body]
    positions: NDArray[np.float64]
    velocities: NDArray[np.float64]

    def offset(self, origin: int, target: int) -> tuple[float, float]:
        """Return where one body is, as seen from another."""
        at = self.positions
        return at.item(target, 0) - at.item(origin, 0), at.item(target, 1) - at.item(origin, 1)

    def distance(self, first: int, second: int) -> float:
        """Return the distance between two centres."""
        x, y = self.offset(first, second)
        return math.sqrt(x * x + y * y)

    def overlap(self, first: int, second: int) -> bool:
        """Tell whether two discs overlap."""
        return self.distance(first, second) < self.bodies[first].radius + self.bodies[second].radius

    def scatter(self, generator: np.random.Generator, landmark_range: float) -> None:
        """Put each body at rest in a random place."""
        self.velocities.fill(0.0)
        for index in range(len(self.bodies)):
            bound = 1.0 if index < len(self.velocities) else landmark_range
            self.positions[index, 0] = generator.uniform(-bound, bound)
            self.positions[index, 1] = generator.uniform(-bound, bound)

    def advance(self, forces: NDArray[np.float64]) -> None:
        """Move on by one time step. The contacts' forces are added to the agents' `forces`."""
        self._add_contacts(forces)
        for agent in range(len(forces)):
            x, y = self.velocities.item(agent, 0), self.velocities.item(agent, 1)
            self.positions[agent, 0] += x * TIME_STEP
            self.positions[agent, 1] += y * TIME_STEP
            x = x * (1 - DAMPING) + forces.item(agent, 0) * TIME_STEP
            y = y * (1 - DAMPING) + forces.item(agent, 1) * TIME_STEP
            speed, limit = math.sqrt(x * x + y * y), self.bodies[agent].max_speed
            if speed > limit:
                x, y = x / speed * limit, y / speed * limit
            self.velocities[agent, 0], self.velocities[agent, 1] = x, y

    def _add_contacts(self, forces: NDArray[np.float64]) -> None:
        for agent in range(len(forces)):
            body = self.bodies[agent]
            for other in range(agent + 1, len(self.bodies)):
                if not (body.is_solid and self.bodies[other].is_solid):
                    continue
                x, y = self.offset(other, agent)
                distance = math.sqrt(x * x + y * y)
                gap = distance - (body.radius + self.bodies[other].radius)
                if gap > _CONTACT_RANGE or distance == 0:  # discs on one spot have no direction
                    continue
                depth = _softplus(-gap / CONTACT_MARGIN) * CONTACT_MARGIN
                x, y = CONTACT_FORCE * x / distance * depth, CONTACT_FORCE * y / distance * depth
                forces[agent, 0] += x
                forces[agent, 1] += y
                if other < len(forces):
                    forces[other, 0] -= x
                    forces[other, 1] -= y


def _softplus(value: float) -> float:
    return max(value, 0.0) + math.log1p(math.exp(-abs(value)))
