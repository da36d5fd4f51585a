"""Predators and prey."""

import math
from typing import Any

import gymcore
from gymcore_multiagent.mpe.base import CurriculumEnv, numbered
from gymcore_multiagent.mpe.sight import EMPTY, read_count, read_sights
from gymcore_multiagent.mpe.world import Body

_PREDATOR, _PREY = Body(0.075, True, 3.0, 1.0), Body(0.05, True, 4.0, 1.3)
# The prey's pace in each stage of the curriculum.
_PACES = (0.5, 0.75, 1.0)
_TAG_REWARD = 10.0


@gymcore.compilable
class SimpleTagEnv(CurriculumEnv):
    """Slow adversaries chase quick agents around obstacles."""

    _LAST_STAGE = len(_PACES) - 1

    def __init__(
        self,
        num_good: int = 1,
        num_adversaries: int = 3,
        num_obstacles: int = 2,
        max_cycles: int = 25,
        continuous_actions: bool = False,
        render_mode: str | None = None,
        dynamic_rescaling: bool = True,
        benchmark_data: bool = False,
        curriculum: bool = False,
        terminate_on_success: bool = False,
        num_agent_neighbors: int | None = None,
        num_landmark_neighbors: int | None = None,
        radius: float | None = None,
        knn_mode: str = "compact",
    ) -> None:
        self._num_adversaries = read_count("num_adversaries", num_adversaries, 0)
        self._set_up_curriculum(curriculum, terminate_on_success)
        super().__init__(
            numbered("adversary", self._num_adversaries, _PREDATOR)
            | numbered("agent", read_count("num_good", num_good), _PREY),
            [Body(0.2, True)] * read_count("num_obstacles", num_obstacles, 0),
            read_sights(num_agent_neighbors, num_landmark_neighbors, radius, knn_mode),
            max_cycles,
            continuous_actions,
            render_mode,
            dynamic_rescaling,
            benchmark_data,
        )

    def start(self, options: dict[str, Any] | None) -> None:
        """Scatter the bodies, and give the prey the pace of the present stage."""
        super().start(options)
        self.world.scatter(self.np_random, 0.9)
        pace = _PACES[self.curriculum_stage] if self.curriculum else 1.0
        for index in range(self._num_adversaries, len(self.possible_agents)):
            self.world.bodies[index] = Body(
                _PREY.radius, True, _PREY.acceleration * pace, _PREY.max_speed * pace
            )

    def _features(self, index: int) -> list[float]:
        features, velocities = self._own_motion(index), self.world.velocities
        # Only the prey's velocity shows. In order of distance, though, any slot may hold prey.
        is_ranked = self._agent_sight.is_limited and not self._agent_sight.is_masked
        for slot, body in enumerate(self._add_surroundings(features, index)):
            if is_ranked or self._others[index][slot] >= self._num_adversaries:
                is_prey = body != EMPTY and body >= self._num_adversaries
                features.append(velocities.item(body, 0) if is_prey else 0.0)
                features.append(velocities.item(body, 1) if is_prey else 0.0)
        return features

    def _prey(self) -> list[int]:
        return list(range(self._num_adversaries, len(self.possible_agents)))

    def _tags_on(self, prey: int) -> int:
        return sum(self.world.overlap(prey, other) for other in range(self._num_adversaries))

    def _rewards(self) -> list[float]:
        rewards, team_reward = [0.0] * len(self.possible_agents), 0.0
        for prey in self._prey():
            lost = _TAG_REWARD * self._tags_on(prey)
            x, y = self.world.positions.item(prey, 0), self.world.positions.item(prey, 1)
            rewards[prey] -= lost + _edge_penalty(x) + _edge_penalty(y)
            team_reward += lost
        for index in range(self._num_adversaries):
            rewards[index] = team_reward
        return rewards

    def _is_won(self) -> bool:
        return self.terminate_on_success and all(self._tags_on(prey) > 0 for prey in self._prey())

    def _benchmark(self, index: int) -> list[float]:
        if index >= self._num_adversaries:
            return [0.0]
        return [float(sum(self.world.overlap(index, prey) for prey in self._prey()))]


def _edge_penalty(coordinate: float) -> float:
    """Return what it costs the prey to be near the edge or beyond, where it cannot be caught."""
    out = abs(coordinate)
    if out < 1.0:
        return max(out - 0.9, 0.0) * 10
    return min(math.exp(min(2 * out - 2, 3.0)), 10.0)  # the inner bound prevents an overflow
