"""Warning of a simulation that has blown up, which the engine passes off as an ordinary step."""

import math
from typing import Any

import numpy as np

from gymcore import logger
from gymcore_mujoco.engine import mujoco

_NO_RESTART = int(mujoco.mjtDisableBit.mjDSBL_AUTORESET)
_COUNTERS = {
    "position": int(mujoco.mjtWarning.mjWARN_BADQPOS),
    "velocity": int(mujoco.mjtWarning.mjWARN_BADQVEL),
    "acceleration": int(mujoco.mjtWarning.mjWARN_BADQACC),
}


def suspect_time(model: Any, frames: int) -> float:
    """Return the `data.time` below which a step of `frames` time steps needs `warn_if_diverged`.

    The engine restarts a diverged simulation from time 0, unless the model has turned that off.
    """
    options = model.opt
    return math.inf if options.disableflags & _NO_RESTART else (frames + 0.5) * options.timestep


def warn_if_diverged(env: Any) -> None:
    """Warn if the step that `env` has just taken diverged, given that its time is suspect."""
    data, counts = env.data, env.data.warning.number.tolist()
    causes = [cause for cause, index in _COUNTERS.items() if counts[index]]
    if not causes:
        return
    effect = "MuJoCo has restarted it from the model's default pose, in mid-episode"
    if env.model.opt.disableflags & _NO_RESTART:
        if (abs(np.concatenate((data.qpos, data.qvel, data.qacc))) <= mujoco.mjMAXVAL).all():
            return  # the counts are of an earlier step
        effect = "Its state means nothing until it is reset"
    name = type(env).__name__ if env.spec is None else env.spec.id
    if env._batch_index is not None:
        name += f" (env {env._batch_index} of the batch)"
    logger.warn(
        f"The simulation of {name} has diverged: a joint's {causes[0]} was huge or not a number. "
        f"{effect}. Look for extreme states or forces, or use a smaller model.opt.timestep"
    )
