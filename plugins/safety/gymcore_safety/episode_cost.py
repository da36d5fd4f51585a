"""Wrappers that report the total cost of each episode."""

from typing import Any

import numpy as np

import gymcore
from gymcore.utils.pickling import pickled_as
from gymcore.vector import VectorEnv
from gymcore.wrappers.batched import BatchedResults, BatchedWrapper
from gymcore_safety.costs import (
    Array,
    CostReader,
    VectorCostReader,
    batch_costs,
    have_batch_costs_summed,
)

_KEY = "episode_cost"


@pickled_as("gymcore_safety:RecordEpisodeCost")
class RecordEpisodeCost(CostReader):
    """Puts the sum of an episode's costs into `info["episode_cost"]` as it ends.

    Args:
        env: The env to wrap, whose steps have `info["cost"]`.
    """

    def __init__(self, env: gymcore.Env) -> None:
        super().__init__(env)
        #: The cost of the running episode so far.
        self.running_cost = 0.0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Reset the env, and start counting again."""
        result = super().reset(seed=seed, options=options)
        self.running_cost = 0.0
        return result

    def step(self, action: Any) -> Any:
        """Step the env, and report the episode's cost if it has ended."""
        result = self.env.step(action)
        total = self.running_cost + self._read_cost(result)
        self.running_cost = 0.0 if self._has_ended else total
        return (*result[:4], {**result[4], _KEY: total}) if self._has_ended else result


@pickled_as("gymcore_safety:batched episode cost")
class BatchedRecordEpisodeCost(BatchedWrapper, replaces=RecordEpisodeCost):
    """Does the same on whole arrays, so that the wrapper keeps a threaded or a compiled batch."""

    def __init__(self, wrapper: Any, batch: VectorEnv) -> None:
        super().__init__(wrapper, batch)
        self.running_cost = np.zeros(batch.num_envs)
        have_batch_costs_summed(batch)

    def apply(self, results: BatchedResults) -> None:
        """Add the step's costs, and report the episodes that have ended."""
        stepped, ended = results.stepped, results.terminated | results.truncated
        costs = batch_costs(results.infos, stepped, range(len(stepped)))
        totals = self.running_cost + np.where(stepped, costs, 0)
        if ended.any():
            results.add_info({_KEY: totals}, ended)
        self.running_cost = np.where(ended | results.restarted, 0, totals)


@pickled_as("gymcore_safety:VectorRecordEpisodeCost")
class VectorRecordEpisodeCost(VectorCostReader):
    """Puts the total costs of the episodes that end in a step into `infos["episode_cost"]`.

    `infos["_episode_cost"]` marks their envs, in every autoreset mode. An episode that is lost with
    its worker has its cost so far, and is left out if it had taken no step.

    Args:
        env: The vector env to wrap, whose steps have `infos["cost"]`.
    """

    def __init__(self, env: VectorEnv) -> None:
        super().__init__(env)
        #: The cost of each env's running episode so far.
        self.running_cost = np.zeros(self.num_envs)
        #: The envs that have taken a step in it. A worker may be lost before they do.
        self._has_moved = np.zeros(self.num_envs, bool)

    def set_snapshot_state(self, state: dict[str, Any]) -> None:
        """Restore the costs so far."""
        super().set_snapshot_state({"_has_moved": ~state["_resetting"]} | state)  # 0.2 lacks it

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({"_has_moved": ~state["_resetting"]} | state)

    def _note_reset(self, envs: Any, is_pending: bool) -> None:
        super()._note_reset(envs, is_pending)
        self.running_cost[envs], self._has_moved[envs] = 0, False

    def _with_costs(self, result: Any, costs: Array, envs: Array, moved: Array) -> Any:
        totals, ended = self.running_cost[envs] + costs, result[2] | result[3]
        self.running_cost[envs] = np.where(ended, 0, totals)
        played = self._has_moved[envs] | moved
        self._has_moved[envs] = played & ~ended
        if not (reported := ended & played).any():
            return result
        columns = {_KEY: np.where(reported, totals, 0), f"_{_KEY}": reported}
        return *result[:4], result[4] | columns
