"""Physical deception."""

from typing import Any

import gymcore
from gymcore_multiagent.mpe.base import ParticleEnv, numbered
from gymcore_multiagent.mpe.sight import read_count, read_sights
from gymcore_multiagent.mpe.world import Body

_ADVERSARY = 0


@gymcore.compilable
class SimpleAdversaryEnv(ParticleEnv):
    """`N` agents know which of `N` landmarks is the `goal`, and hide that from an adversary."""

    def __init__(
        self,
        N: int = 2,
        max_cycles: int = 25,
        continuous_actions: bool = False,
        render_mode: str | None = None,
        dynamic_rescaling: bool = True,
        benchmark_data: bool = False,
        num_agent_neighbors: int | None = None,
        num_landmark_neighbors: int | None = None,
        radius: float | None = None,
        knn_mode: str = "compact",
    ) -> None:
        count, body = read_count("N", N), Body(0.15, False)
        #: The goal's index among the world's bodies.
        self.goal = count + 1
        super().__init__(
            numbered("adversary", 1, body) | numbered("agent", count, body),
            [Body(0.08, False)] * count,
            read_sights(num_agent_neighbors, num_landmark_neighbors, radius, knn_mode),
            max_cycles,
            continuous_actions,
            render_mode,
            dynamic_rescaling,
            benchmark_data,
        )

    def start(self, options: dict[str, Any] | None) -> None:
        """Choose the goal, and scatter the bodies."""
        super().start(options)
        self.goal = self._landmarks[int(self.np_random.integers(len(self._landmarks)))]
        self.world.scatter(self.np_random, 1.0)

    def _features(self, index: int) -> list[float]:
        x, y = self.world.offset(index, self.goal)
        features = [] if index == _ADVERSARY else [x, y]
        self._add_surroundings(features, index)
        return features

    def _rewards(self) -> list[float]:
        team = self._others[_ADVERSARY]
        theirs = self.world.distance(_ADVERSARY, self.goal)
        ours = min(self.world.distance(index, self.goal) for index in team)
        return [-theirs] + [theirs - ours] * len(team)

    def _benchmark(self, index: int) -> list[float]:
        targets = [self.goal] if index == _ADVERSARY else [*self._landmarks, self.goal]
        distances = [self.world.distance(index, target) for target in targets]
        return [distance * distance for distance in distances]

    def _goal(self) -> int:
        return self.goal
