"""Cooperative navigation."""

import math
from typing import Any

import gymcore
from gymcore.utils.arguments import require_number
from gymcore_multiagent.mpe.base import CurriculumEnv, numbered
from gymcore_multiagent.mpe.sight import read_count, read_sights
from gymcore_multiagent.mpe.world import Body

# An agent this near to a landmark occupies it.
_REACH = 0.1


@gymcore.compilable
class SimpleSpreadEnv(CurriculumEnv):
    """`N` agents spread out over `N` landmarks, without bumping into each other."""

    _LAST_STAGE = 1

    def __init__(
        self,
        N: int = 3,
        local_ratio: float = 0.5,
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
        count = read_count("N", N)
        self.local_ratio = float(require_number("local_ratio", local_ratio, 0, 1))
        self._set_up_curriculum(curriculum, terminate_on_success)
        super().__init__(
            numbered("agent", count, Body(0.15, True)),
            [Body(0.05, False)] * count,
            read_sights(num_agent_neighbors, num_landmark_neighbors, radius, knn_mode),
            max_cycles,
            continuous_actions,
            render_mode,
            dynamic_rescaling,
            benchmark_data,
        )

    def start(self, options: dict[str, Any] | None) -> None:
        """Scatter the agents and the landmarks."""
        super().start(options)
        self.world.scatter(self.np_random, 1.0)

    def _features(self, index: int) -> list[float]:
        features = self._own_motion(index)
        for _ in range(2 * len(self._add_surroundings(features, index))):
            features.append(0.0)  # the others' messages, which they never send
        return features

    def _nearest_agent(self, landmark: int) -> float:
        nearest = math.inf
        for index in range(len(self.possible_agents)):
            nearest = min(nearest, self.world.distance(index, landmark))
        return nearest

    def _total_distance(self) -> float:
        total = 0.0
        for landmark in self._landmarks:
            total += self._nearest_agent(landmark)
        return total

    def _occupied(self) -> int:
        return sum(self._nearest_agent(landmark) < _REACH for landmark in self._landmarks)

    def _collisions(self, index: int) -> int:
        return sum(self.world.overlap(index, other) for other in self._others[index])

    def _rewards(self) -> list[float]:
        shared = -self._total_distance() * (1 - self.local_ratio)
        penalty = 0.0 if self.curriculum and self.curriculum_stage == 0 else self.local_ratio
        return [shared - self._collisions(i) * penalty for i in range(len(self.possible_agents))]

    def _is_won(self) -> bool:
        return self.terminate_on_success and self._occupied() == len(self._landmarks)

    def _benchmark(self, index: int) -> list[float]:
        distance, collisions = self._total_distance(), float(self._collisions(index))
        return [-distance - collisions, collisions, distance, float(self._occupied())]
