"""Wrappers between gymcore's `step` and Safety-Gymnasium's, which returns the cost third."""

from typing import Any

import numpy as np

import gymcore
from gymcore.error import InvalidValue
from gymcore.utils import RecordConstructorArgs
from gymcore.utils.arguments import mismatch
from gymcore.utils.pickling import pickled_as
from gymcore.vector import VectorEnv, VectorWrapper
from gymcore_safety.costs import (
    KEY,
    Array,
    CostReader,
    VectorCostReader,
    as_cost,
    require_dict,
    require_length,
    with_total_cost,
)


@pickled_as("gymcore_safety:SixValueStep")
class SixValueStep(CostReader):
    """Has `step` return `(observation, reward, cost, terminated, truncated, info)`.

    Other wrappers and batches expect five values, so this goes outside all of them.

    Args:
        env: The env to wrap, whose steps have `info["cost"]`.
    """

    def step(self, action: Any) -> Any:
        """Step the env, and return `info["cost"]` after the reward."""
        result = self.env.step(action)
        return *result[:2], self._read_cost(result), *result[2:]


@pickled_as("gymcore_safety:VectorSixValueStep")
class VectorSixValueStep(VectorCostReader):
    """Has a batch's `step` and `recv` return an array of costs after the rewards.

    An env that only resets costs nothing. Other vector wrappers go inside this one.

    Args:
        env: The vector env to wrap, whose steps have `infos["cost"]`.
    """

    def _with_costs(self, result: Any, costs: Array, envs: Array, moved: Array) -> Any:
        return *result[:2], costs, *result[2:]


@pickled_as("gymcore_safety:FiveValueStep")
class FiveValueStep(gymcore.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """Makes an ordinary env of one whose `step` returns a cost, which goes into `info["cost"]`.

    Args:
        env: The env to wrap, whose `step` returns six values.
    """

    strict_actions = True

    def __init__(self, env: gymcore.Env) -> None:
        RecordConstructorArgs.__init__(self)
        gymcore.Wrapper.__init__(self, env)

    def step(self, action: Any) -> Any:
        """Step the env, and move its cost into the info."""
        result = require_length(self.env.step(action), 6, self.env)
        observation, reward, cost, terminated, truncated, info = result
        return observation, reward, terminated, truncated, {**info, KEY: as_cost(cost, self.env)}

    def accumulate_info(self, earlier: dict[str, Any], later: dict[str, Any]) -> dict[str, Any]:
        """Add up the costs of two steps."""
        return with_total_cost(super().accumulate_info(earlier, later), earlier, later)


@pickled_as("gymcore_safety:VectorFiveValueStep")
class VectorFiveValueStep(VectorWrapper[Any, Any, Any, Any, Any], RecordConstructorArgs):
    """Makes an ordinary batch of one whose `step` returns costs, which go into `infos["cost"]`.

    Under same-step autoreset, the cost of an episode's last step goes into `infos["final_info"]`.

    Args:
        env: The vector env to wrap, whose `step` returns six values.
    """

    def __init__(self, env: VectorEnv) -> None:
        RecordConstructorArgs.__init__(self)
        VectorWrapper.__init__(self, env)

    def step(self, actions: Any) -> Any:
        """Step the batch, and move its costs into the infos."""
        return self._moved(self.env.step(actions))

    def recv(self) -> Any:
        """Return the first envs to be ready, with their costs in the infos."""
        return self._moved(super().recv())

    def _moved(self, result: Any) -> Any:
        observations, rewards, given, *flags, infos = require_length(result, 6, self.env)
        costs, count, infos = np.asarray(given), len(rewards), dict(require_dict(infos))
        if costs.shape != (count,) or costs.dtype.kind not in "biuf":
            raise InvalidValue(mismatch(f"the costs of {self.env}", f"{count} numbers", given))
        ended = infos.get("_final_info", np.zeros(count, bool))
        if ended.any():
            infos["final_info"] = infos["final_info"] | _column(costs, ended)
        if not ended.all():
            infos |= _column(costs, ~ended)
        return observations, rewards, *flags, infos


def _column(costs: Array, rows: Array) -> dict[str, Array]:
    return {KEY: np.where(rows, costs.astype(float), 0), f"_{KEY}": rows.copy()}
