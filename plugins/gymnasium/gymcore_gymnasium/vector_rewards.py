"""What two removed wrappers load as, from the specs, pickles and snapshots that name them here.

They carried arrays of rewards through the infos. A batch now passes those on itself, for envs that
declare a `reward_space`, so these change no step.
"""

from functools import partial
from typing import Any

import numpy as np

import gymcore
from gymcore.vector import SyncVectorEnv, VectorWrapper


class RewardToInfo(gymcore.Wrapper[Any, Any, Any, Any]):
    """Went around each env."""


class RewardsFromInfo(VectorWrapper[Any, Any, Any, Any, Any]):
    """Went around the batch."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Declare the shape that the rewards have had, and batch the same envs again with it."""
        vars(self).update(state)
        old, shape = self.unwrapped, vars(self).pop("_shape", None)
        if not isinstance(old, SyncVectorEnv) or old.single_reward_space is not None:
            return
        envs: list[Any] = old.envs if shape else []
        for env in envs:
            env.reward_space = gymcore.spaces.Box(-np.inf, np.inf, shape[1:], np.float64)
        builders = [partial(next, iter(old.envs))] * old.num_envs
        new: Any = SyncVectorEnv(builders, old.copy, old.observation_mode, old.autoreset_mode)
        new.set_snapshot_state(old.get_snapshot_state())
        new.env_fns, new.spec, new.action_space = old.env_fns, old.spec, old.action_space
        vars(old).update(vars(new))
