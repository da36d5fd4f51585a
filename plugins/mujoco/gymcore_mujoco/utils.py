"""The engine's own state vector, under Gymnasium's names. Snapshots hold more."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gymcore import Env
from gymcore.error import InvalidValue
from gymcore_mujoco.checks import require_vector
from gymcore_mujoco.engine import mujoco


def get_state(env: Env, state_type: Any = mujoco.mjtState.mjSTATE_FULLPHYSICS) -> NDArray[Any]:
    """Return the parts of the simulation that the `mjtState` bits name, as one vector.

    Args:
        env: A MuJoCo env.
        state_type: The `mjtState` bits that name the parts of the simulation.
    """
    robot: Any = env.unwrapped
    vector = np.zeros(mujoco.mj_stateSize(robot.model, state_type))
    mujoco.mj_getState(robot.model, robot.data, vector, state_type)
    return vector


def set_state(
    env: Env, state: ArrayLike, state_type: Any = mujoco.mjtState.mjSTATE_FULLPHYSICS
) -> NDArray[Any]:
    """Write a vector from `get_state` into the simulation, and return it.

    Args:
        env: A MuJoCo env.
        state: The vector.
        state_type: The `mjtState` bits that name the parts of the simulation.
    """
    robot: Any = env.unwrapped
    size = mujoco.mj_stateSize(robot.model, state_type)
    vector = require_vector("state", state, size).astype(float)
    mujoco.mj_setState(robot.model, robot.data, vector, state_type)
    return vector


def check_mujoco_reset_state(
    env: Env, seed: int = 1234, state_type: Any = mujoco.mjtState.mjSTATE_INTEGRATION
) -> None:
    """Check that a seed gives the same simulation again after the env has been stepped.

    Args:
        env: A MuJoCo env.
        seed: The seed to try.
        state_type: The `mjtState` bits that name the parts of the simulation.

    Raises:
        InvalidValue: The two states differ.
    """
    env.action_space.seed(seed)
    starts = []
    for _ in range(2):
        env.reset(seed=seed)
        starts.append(get_state(env, state_type))
        env.step(env.action_space.sample())
    env.reset(seed=seed)
    if not np.array_equal(starts[0], starts[1]):
        entries = np.flatnonzero(starts[0] != starts[1]).tolist()
        raise InvalidValue(f"two resets with seed {seed} differ in entries {entries} of the state")
