"""Wrappers that change a batch's observations by what came before."""

from typing import Any

import numpy as np

from gymcore._internal.typing import Array
from gymcore.core import ActType, ObsType, WrapperObsType
from gymcore.utils import RecordConstructorArgs
from gymcore.utils.pickling import pickled_as
from gymcore.vector.arguments import refuse_until_reset
from gymcore.vector.infos import final_observations, with_final_observations
from gymcore.vector.vector_env import (
    ArrayType,
    BatchResult,
    VectorEnv,
    VectorObservationWrapper,
    VectorWrapper,
)
from gymcore.wrappers import _frame_stacks as stacking
from gymcore.wrappers._normalising import ObservationNormaliser, given_statistics
from gymcore.wrappers.stateful_observation import FrameStacking
from gymcore.wrappers.utils import RunningMeanStd
from gymcore.wrappers.vector._adapters import set_spaces
from gymcore.wrappers.vector._episodes import Episodes


class NormalizeObservation(
    ObservationNormaliser,
    VectorObservationWrapper[Array, ActType, Array, ArrayType],
    RecordConstructorArgs,
):
    """Shifts and scales observations by their running mean and variance, `obs_rms`.

    All sub-environments share the statistics. Each new observation is counted once, and `final_obs`
    is normalised but not counted.

    Args:
        env: The vector env to wrap.
        epsilon: Is added to the variance, to avoid dividing by zero.
        obs_rms: Statistics to use, such as those of another wrapper. They are shared, not copied.
        update_running_mean: Whether to update the statistics. Pass False to evaluate a trained
            agent.
    """

    snapshot_keys = ["_episodes"]
    row_wise = True
    #: Marks the observations at hand that have not been counted yet, unless that is all of them.
    _new_rows: Array | None = None

    def __init__(
        self,
        env: VectorEnv,
        epsilon: float = 1e-8,
        *,
        obs_rms: RunningMeanStd | None = None,
        update_running_mean: bool = True,
    ) -> None:
        carried = given_statistics("obs_rms", obs_rms, update_running_mean)
        RecordConstructorArgs.__init__(self, epsilon=epsilon, **carried)
        VectorObservationWrapper.__init__(self, env)
        self._start(epsilon, update_running_mean)
        space = self._start_observations(self.env.single_observation_space, obs_rms)
        set_spaces(self, "observation", None, space)
        self._episodes = Episodes(self.env)

    def observations(self, observations: Array) -> Array:
        """Learn from a batch, and return it normalised."""
        if self._new_rows is None:
            self._learn(observations)
        elif self._new_rows.any():
            self._learn(observations[self._new_rows])
        return self._normalised(observations)

    def _with_new_rows(self, observations: Array, rows: Array) -> Array:
        """Call `observations`, which a subclass may override, and have it learn from `rows`."""
        try:
            self._new_rows = rows
            return self.observations(observations)
        finally:
            self._new_rows = None

    def _final_observations(self, observations: Array) -> Array:
        return self._with_new_rows(observations, np.zeros(len(observations), bool))

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Reset the batch, and learn from the envs that were reset."""
        (observations, infos), chosen = self._episodes.reset(self.env, seed, options)
        if chosen.all():
            return self.observations(observations), infos
        return self._with_new_rows(observations, chosen), infos

    def async_reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> None:
        """Begin a reset. `recv` returns only new observations, so all of those count."""
        super().async_reset(seed=seed, options=options)


@pickled_as("gymcore.wrappers.vector:FrameStackObservation")
class FrameStackObservation(
    VectorWrapper[WrapperObsType, ActType, ObsType, ActType, ArrayType],
    FrameStacking,
    RecordConstructorArgs,
):
    """Stacks each sub-environment's latest observations, oldest first, along a new second axis.

    The results are those of the single env's `FrameStackObservation` on each env.

    Args:
        env: The vector env to wrap.
        stack_size: The number of observations.
        padding_type: What fills the stack at the start of an episode. It is `"reset"` for the first
            observation, `"zero"` for blank ones, or an observation of your own.
    """

    snapshot_keys = ["_episodes", "_padding", "_single", "_stacks"]

    def __init__(self, env: VectorEnv, stack_size: int, *, padding_type: Any = "reset") -> None:
        RecordConstructorArgs.__init__(self, stack_size=stack_size, padding_type=padding_type)
        VectorWrapper.__init__(self, env)
        self._single = self.env.single_observation_space
        stacked = self._read_arguments(self._single, stack_size, padding_type)
        set_spaces(self, "observation", None, stacked)
        self._episodes = Episodes(self.env)
        #: An array of shape (envs, stack_size, ...) for each leaf of the space.
        self._stacks: list[Array] = []
        self._padding = stacking.padding_arrays(self._single, self.padding_value)

    def _restart(self, newest: list[Array], mask: Array) -> Any:
        """Start the stacks of the envs in `mask` afresh, and return a copy of all of them."""
        stacking.restart(self._stacks, newest, self._padding, mask.nonzero()[0])
        return stacking.as_observations(self._single, (stack.copy() for stack in self._stacks))

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[WrapperObsType, dict[str, Any]]:
        """Reset the batch, and fill the stacks of the envs that were reset."""
        (observations, infos), chosen = self._episodes.reset(self.env, seed, options)
        newest = stacking.leaf_arrays(self._single, observations)
        self._stacks = self._stacks or stacking.filled(newest, self.stack_size)
        return self._restart(newest, chosen), infos

    def step(self, actions: ActType) -> BatchResult[WrapperObsType, ArrayType]:
        """Step the batch, and add its observations to the stacks."""
        if not self._stacks:
            refuse_until_reset(None)
        observations, rewards, terminated, truncated, infos = self.env.step(actions)
        restarted = self._episodes.restarted(*self._episodes.note_step(terminated, truncated))
        space = self._single
        last = newest = stacking.leaf_arrays(space, observations)
        if "final_obs" in infos:
            last = stacking.leaf_arrays(space, with_final_observations(space, observations, infos))
        self._stacks = stacking.shifted(self._stacks, last, np.result_type)
        if "final_obs" in infos:
            stacks = stacking.as_observations(space, self._stacks)
            final = final_observations(self.single_observation_space, stacks, infos["_final_obs"])
            infos = {**infos, "final_obs": final}
        return self._restart(newest, restarted), rewards, terminated, truncated, infos
