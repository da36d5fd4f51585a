"""Vector rewards as infos, for a batch of envs that declare no `reward_space`."""

from typing import Any, Self

import numpy as np

import gymcore
from gymcore.error import InvalidValue
from gymcore.utils import RecordConstructorArgs
from gymcore.vector import VectorEnv, VectorWrapper

_KEY = "reward_in_transit"


class RewardToInfo(gymcore.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """Goes around each env of a batch, under `RewardsFromInfo`.

    Args:
        env: The env to wrap.
    """

    def __init__(self, env: gymcore.Env) -> None:
        RecordConstructorArgs.__init__(self)
        gymcore.Wrapper.__init__(self, env)

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        """Step the env, and give a vector reward in the info, with zero in its place."""
        observation, reward, terminated, truncated, info = self.env.step(action)
        if not np.asarray(reward).shape:
            return observation, reward, terminated, truncated, info
        return observation, 0.0, terminated, truncated, {**info, _KEY: np.array(reward, float)}

    def accumulate_info(self, earlier: dict[str, Any], later: dict[str, Any]) -> dict[str, Any]:
        """Sum the rewards in two infos, and leave their other entries to the env."""
        info = super().accumulate_info(earlier, later)
        return {**info, _KEY: earlier[_KEY] + later.get(_KEY, 0)} if _KEY in earlier else info


class RewardsFromInfo(VectorWrapper[Any, Any, Any, Any, Any], RecordConstructorArgs):
    """Gives a batch of `RewardToInfo` envs its rewards back, with a row for each env.

    Args:
        env: A vector env that was built with `wrappers=[RewardToInfo]`.
    """

    snapshot_skips = ("_is_recorded",)

    def __init__(self, env: VectorEnv[Any, Any, Any]) -> None:
        RecordConstructorArgs.__init__(self)
        VectorWrapper.__init__(self, env)
        if not all(f"<{RewardToInfo.__name__}<" in each for each in env.call("__str__")):
            raise InvalidValue(f"expected a batch built with wrappers=[RewardToInfo], found {env}")
        self._shape: tuple[int, ...] | None = None  # known from the first vector on
        self._is_recorded = True

    @classmethod
    def unrecorded(cls, env: VectorEnv[Any, Any, Any]) -> Self:
        """Wrap `env` in an entry point, which would apply the wrapper again if the spec did too.

        Args:
            env: The vector env to wrap.
        """
        wrapper = cls(env)
        wrapper._is_recorded = False
        return wrapper

    @property
    def spec(self) -> gymcore.EnvSpec | None:  # type: ignore[override]
        """The spec from which `make_vec` builds this batch."""
        return super().spec if self._is_recorded else self.env.spec

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        """Step the batch. An env that was only reset has a reward of zeros."""
        observations, rewards, terminated, truncated, infos = self.env.step(actions)
        parts = [infos := dict(infos)]
        if "final_info" in infos:
            infos["final_info"] = dict(infos["final_info"])
            parts.append(infos["final_info"])
        columns = [(part.pop(_KEY), part.pop(f"_{_KEY}")) for part in parts if _KEY in part]
        if self._shape is None and columns:
            self._shape = columns[0][0].shape
        if self._shape is not None:
            rewards = np.zeros(self._shape)
            for column, given in columns:
                if column.dtype == object or column.shape != self._shape:
                    raise InvalidValue(f"rewards: expected vectors of one shape, found {column}")
                rewards[given] = column[given]
        return observations, rewards, terminated, truncated, infos
