"""What threads and vector instructions gain, and how much of it wrappers leave."""

import dataclasses

import gymnasium
import harness
import numpy as np

import gymcore
from gymcore.dynamics import Dynamics, DynamicsEnv


def rates(ours, theirs, steps):
    """Return the rates of two batches."""
    batches = harness.draw_actions(ours.action_space, steps)
    return harness.best_rates(*(harness.stepping_batch(envs, batches) for envs in (ours, theirs)))


def normalised(library):
    """Return 4,096 CartPoles under the wrappers that most training loops use."""
    wrappers = library.wrappers.vector
    envs = wrappers.RecordEpisodeStatistics(library.make_vec("CartPole-v1", 4096))
    return wrappers.NormalizeReward(wrappers.NormalizeObservation(envs))


@dataclasses.dataclass(frozen=True)
class Board:
    """The parameters of `Lights`."""

    side: int = 10


def lit(p, cell):
    """Return a board of four layers, with one cell set."""
    board = np.zeros((10, 10, 4), np.uint8)
    board[cell // p.side, cell % p.side, 0] = 1
    return board


class Lights(DynamicsEnv):
    """Dynamics whose cost is that of their array observation."""

    dynamics = Dynamics(
        parameters=Board,
        initial=lambda p, rng: 0,
        transition=lambda p, cell, action, rng: ((cell + action) % 100, 0.0, False),
        observation=lit,
    )

    def __init__(self):
        super().__init__()
        self.observation_space = gymcore.spaces.Box(0, 1, (10, 10, 4), np.uint8)
        self.action_space = gymcore.spaces.Discrete(2)


def main():
    """Print the table."""
    harness.heading("gymnasium")
    large = (library.make_vec("CartPole-v1", 65_536) for library in (gymcore, gymnasium))
    harness.row("CartPole-v1, 65,536 envs", "Gymnasium's NumPy batch", rates(*large, 60))
    for env_id in ("CartPole-v1", "Pendulum-v1", "Acrobot-v1"):
        both = (
            gymcore.make_vec(env_id, 4096, vector_kwargs={"precision": each, "num_threads": 1})
            for each in ("fast", "exact")
        )
        harness.row(
            f"{env_id}, 4,096 envs, fast, one thread", "Exact, one thread", rates(*both, 201)
        )
    spec, one_thread = gymcore.EnvSpec("Lights-v0", Lights), {"num_threads": 1}
    lights = gymcore.make_vec(spec, 1024, None, one_thread), gymcore.make_vec(spec, 1024, "sync")
    harness.row("Dynamics that observe 10x10x4, 1,024 envs, one thread", "Sync", rates(*lights, 20))
    wrapped = rates(normalised(gymcore), normalised(gymnasium), 200)
    harness.row("CartPole-v1, 4,096 envs, three wrappers", "The same in Gymnasium", wrapped)


if __name__ == "__main__":
    main()
