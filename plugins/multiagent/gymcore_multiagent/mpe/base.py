"""What the particle envs share: their actions, observations and time limit."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gymcore.spaces import Box, Discrete, Space
from gymcore.utils.arguments import require_bool, require_integer
from gymcore_multiagent.env import MultiAgentEnv
from gymcore_multiagent.mpe import drawing
from gymcore_multiagent.mpe.sight import EMPTY, Sight
from gymcore_multiagent.mpe.world import Body, World

# Stay, left, right, down and up.
_DIRECTIONS = ((0.0, 0.0), (-1.0, 0.0), (1.0, 0.0), (0.0, -1.0), (0.0, 1.0))
_NO_THRUST, _FULL_THRUST = np.float32(0), np.float32(1)


class ParticleEnv(MultiAgentEnv):
    """Agents that push themselves about a `world`. Methods with an `index` count bodies in it."""

    metadata = {"render_modes": ["human", "rgb_array"], "render_fps": 10}

    def __init__(
        self,
        agents: dict[str, Body],
        landmarks: list[Body],
        sights: tuple[Sight, Sight],
        max_cycles: int,
        continuous_actions: bool,
        render_mode: str | None,
        dynamic_rescaling: bool,
        benchmark_data: bool,
    ) -> None:
        self.max_cycles = int(require_integer("max_cycles", max_cycles, 1))
        self.continuous_actions = bool(require_bool("continuous_actions", continuous_actions))
        self.dynamic_rescaling = bool(require_bool("dynamic_rescaling", dynamic_rescaling))
        self.benchmark_data = bool(require_bool("benchmark_data", benchmark_data))
        bodies, count = [*agents.values(), *landmarks], len(agents)
        self.world = World(bodies, np.zeros((len(bodies), 2)), np.zeros((count, 2)))
        self.steps = 0
        self._agent_sight, self._landmark_sight = sights
        self._landmarks = list(range(count, len(bodies)))
        self._others = [[other for other in range(count) if other != i] for i in range(count)]
        sizes = {agent: len(self._features(index)) for index, agent in enumerate(agents)}
        self.state_space = _unbounded(sum(sizes.values()))
        action_spaces: dict[str, Space[Any]] = {
            agent: Box(0, 1, (5,)) if continuous_actions else Discrete(5) for agent in agents
        }
        super().__init__({a: _unbounded(n) for a, n in sizes.items()}, action_spaces, render_mode)

    def _features(self, index: int) -> list[float]:
        """Return the numbers that an agent observes."""
        raise NotImplementedError

    def _rewards(self) -> list[float]:
        raise NotImplementedError

    def _benchmark(self, index: int) -> list[float]:
        raise NotImplementedError

    def _is_won(self) -> bool:
        return False

    def _goal(self) -> int | None:
        """Return the landmark to draw as the goal."""
        return None

    def start(self, options: dict[str, Any] | None) -> None:
        """Restart the clock. A subclass places the bodies."""
        self.steps = 0

    def play(self, actions: dict[str, Any]) -> list[float]:
        """Push each agent, and move the world on."""
        forces = np.empty((len(self.possible_agents), 2))
        for index, agent in enumerate(self.possible_agents):
            x, y = self._direction(actions[agent])
            acceleration = self.world.bodies[index].acceleration
            forces[index, 0], forces[index, 1] = x * acceleration, y * acceleration
        self.world.advance(forces)
        self.steps += 1
        if self._is_won():
            self.terminate()
        elif self.steps >= self.max_cycles:
            self.truncate()
        return self._rewards()

    def _direction(self, action: Any) -> tuple[float, float]:
        if not self.continuous_actions:
            return _DIRECTIONS[int(action)]
        # The bounds' dtype turns integers into floats, and leaves a float32 action as it is.
        thrust = np.minimum(np.maximum(action, _NO_THRUST), _FULL_THRUST)
        return float(thrust[2] - thrust[1]), float(thrust[4] - thrust[3])

    def observe(self, agent: str) -> NDArray[np.float32]:
        """Return what `agent` sees."""
        return np.array(self._features(self.possible_agents.index(agent)), np.float32)

    def _own_motion(self, index: int) -> list[float]:
        moving, at = self.world.velocities, self.world.positions
        return [moving.item(index, 0), moving.item(index, 1), at.item(index, 0), at.item(index, 1)]

    def _add_surroundings(self, features: list[float], index: int) -> list[int]:
        """Add the offsets of the landmarks and of the other agents. Return those agents' slots."""
        others = self._agent_sight.slots(self.world, index, self._others[index])
        for slots in (self._landmark_sight.slots(self.world, index, self._landmarks), others):
            for body in slots:
                x, y = (0.0, 0.0) if body == EMPTY else self.world.offset(index, body)
                features.append(x)
                features.append(y)
        return others

    def agent_info(self, agent: str) -> dict[str, Any] | None:
        """Return the agent's `benchmark_data`, if the env was asked for that."""
        if not self.benchmark_data:
            return None
        return {"benchmark_data": np.array(self._benchmark(self.possible_agents.index(agent)))}

    def state(self) -> NDArray[np.float32]:
        """Return all the observations, joined."""
        return np.concatenate([self.observe(agent) for agent in self.possible_agents])

    def draw(self, mode: str) -> NDArray[np.uint8]:
        """Return a picture of the world."""
        return drawing.draw(self.world, self.possible_agents, self._goal(), self.dynamic_rescaling)


class CurriculumEnv(ParticleEnv):
    """A particle env that has easier stages, which count if `curriculum` is true."""

    _LAST_STAGE: int
    curriculum_stage: int

    def _set_up_curriculum(self, curriculum: bool, terminate_on_success: bool) -> None:
        self.curriculum = bool(require_bool("curriculum", curriculum))
        self.terminate_on_success = bool(require_bool("terminate_on_success", terminate_on_success))
        self.curriculum_stage = 0

    def set_curriculum_stage(self, stage: int) -> None:
        """Go to `stage`, or to the nearest that there is."""
        self.curriculum_stage = min(max(int(require_integer("stage", stage)), 0), self._LAST_STAGE)

    def advance_curriculum(self) -> None:
        """Go to the next stage, if there is one."""
        self.curriculum_stage = min(self.curriculum_stage + 1, self._LAST_STAGE)


def numbered(name: str, count: int, body: Body) -> dict[str, Body]:
    """Return `count` like agents, called `name_0` and so on."""
    return {f"{name}_{number}": body for number in range(count)}


def _unbounded(size: int) -> Box:
    return Box(-np.inf, np.inf, (size,), np.float32)
