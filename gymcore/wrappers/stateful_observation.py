"""Wrappers that change an observation by what came before it."""

import sys
from collections import deque
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from gymcore._internal.checks import describe, require_integer
from gymcore._internal.references import UNSHARED
from gymcore.core import (
    ActType,
    Env,
    ObservationWrapper,
    ObsType,
    StepResult,
    Wrapper,
    WrapperObsType,
)
from gymcore.discovery.conversion import converted
from gymcore.error import InvalidValue
from gymcore.spaces import Box, Dict, Space, Tuple, flatten, flatten_space
from gymcore.spaces.batched_spaces import batch_space
from gymcore.spaces.batched_values import stack_values
from gymcore.spaces.space import as_space
from gymcore.utils import RecordConstructorArgs
from gymcore.utils.overrides import refuse_overrides
from gymcore.wrappers._multi_step import MultiStep
from gymcore.wrappers._normalising import ObservationNormaliser, given_statistics
from gymcore.wrappers._values import Unused, kept, layers, widened
from gymcore.wrappers.common import TimeLimit
from gymcore.wrappers.utils import RunningMeanStd, create_zero_array

__all__ = [
    "DelayObservation",
    "FrameStackObservation",
    "MaxAndSkipObservation",
    "NormalizeObservation",
    "TimeAwareObservation",
]

_OVERRIDE_OBSERVATION = "override observation() instead"


class DelayObservation(ObservationWrapper[ObsType, ActType, ObsType], RecordConstructorArgs):
    """Returns each observation some steps late. Until then, an episode has blank ones.

    Args:
        env: The env to wrap.
        delay: The number of steps.
    """

    snapshot_keys = ["delay", "observation_queue"]

    def __init__(self, env: Env[ObsType, ActType], delay: int) -> None:
        RecordConstructorArgs.__init__(self, delay=delay)
        ObservationWrapper.__init__(self, env)
        self.delay = require_integer("delay", delay, 0)
        self.observation_queue: deque[Any] = deque()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ObsType, dict[str, Any]]:
        """Reset the env, and drop the observations that were waiting."""
        first, info = self.env.reset(seed=seed, options=options)
        self.observation_queue.clear()
        return self.observation(first), info

    def observation(self, observation: Any) -> Any:
        """Queue `observation`, and return the one that is due."""
        waiting = self.observation_queue
        waiting.append(observation.copy() if type(observation) is np.ndarray else kept(observation))
        if len(waiting) > self.delay:
            return waiting.popleft()
        return create_zero_array(self.observation_space)


class TimeAwareObservation(
    ObservationWrapper[WrapperObsType, ActType, ObsType], RecordConstructorArgs
):
    """Adds the number of steps taken so far to each observation.

    A Dict gains a key, a Tuple gains a last part, and anything else becomes a Dict of `"obs"` and
    `"time"`.

    Args:
        env: The env to wrap.
        flatten: Whether to flatten the result into one array.
        normalize_time: Whether to give the time as a fraction of the time limit.
        dict_time_key: The key that a Dict gains.

    Raises:
        InvalidValue: The env has no time limit, or its Dict has that key already.
    """

    snapshot_keys = [
        "_clock",
        "_key",
        "_timed",
        "flatten",
        "max_timesteps",
        "normalize_time",
        "timesteps",
    ]
    #: `Dict`, `Tuple` or `Space`, for the inner env's observations. It is found at the first one.
    _inner_kind: type | None = None
    _append_data_func = Unused(_OVERRIDE_OBSERVATION)
    _obs_postprocess_func = Unused(_OVERRIDE_OBSERVATION)
    _time_preprocess_func = Unused(_OVERRIDE_OBSERVATION)

    def __init__(
        self,
        env: Env[ObsType, ActType],
        flatten: bool = True,
        normalize_time: bool = False,
        *,
        dict_time_key: str = "time",
    ) -> None:
        RecordConstructorArgs.__init__(
            self, flatten=flatten, normalize_time=normalize_time, dict_time_key=dict_time_key
        )
        ObservationWrapper.__init__(self, env)
        unused = "_append_data_func", "_obs_postprocess_func", "_time_preprocess_func"
        refuse_overrides(self, TimeAwareObservation, *unused, advice=_OVERRIDE_OBSERVATION)
        limit = None if self.env.spec is None else self.env.spec.max_episode_steps
        limits = (
            each._max_episode_steps for each in layers(self.env) if isinstance(each, TimeLimit)
        )
        if (limit := limit or next(limits, None)) is None:
            raise InvalidValue("TimeAwareObservation needs a time limit: apply TimeLimit first")
        self.max_timesteps, self.timesteps = limit, 0
        self.flatten, self.normalize_time, self._key = flatten, normalize_time, dict_time_key
        self._clock = Box(0, 1) if normalize_time else Box(0, limit, dtype=np.int32)
        inner = as_space("observation_space", self.env.observation_space)
        self._timed: Space
        if isinstance(inner, Dict):
            if dict_time_key in inner.spaces:
                raise InvalidValue(f"dict_time_key: expected a new key, found {dict_time_key!r}")
            self._timed = Dict({dict_time_key: self._clock, **inner}, sort_keys=inner.sort_keys)
        elif isinstance(inner, Tuple):
            self._timed = Tuple([*inner, self._clock])
        else:
            self._timed = Dict(obs=inner, time=self._clock)
        self.observation_space = flatten_space(self._timed) if flatten else self._timed

    def observation(self, observation: Any) -> Any:
        """Return `observation` with the time."""
        elapsed = self.timesteps / self.max_timesteps if self.normalize_time else self.timesteps
        timed = self._with_time(observation, np.array([elapsed], self._clock.dtype))
        return flatten(self._timed, timed) if self.flatten else timed

    def _with_time(self, observation: Any, time: Any) -> Any:
        """Join an observation and a time, or a batch of each."""
        if self._inner_kind is None:
            inner = converted(self.env.observation_space, Space)
            self._inner_kind = next((k for k in (Dict, Tuple) if isinstance(inner, k)), Space)
        if self._inner_kind is Dict:
            return {self._key: time, **observation}
        if self._inner_kind is Tuple:
            return *observation, time
        return {"obs": observation, "time": time}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[WrapperObsType, dict[str, Any]]:
        """Reset the env and the clock."""
        first, info = self.env.reset(seed=seed, options=options)
        self.timesteps = 0
        return self.observation(first), info

    def step(self, action: ActType) -> StepResult[WrapperObsType]:
        """Step the env and the clock."""
        observation, reward, terminated, truncated, info = self.env.step(action)
        self.timesteps += 1
        return self.observation(observation), reward, terminated, truncated, info


class FrameStacking:
    """The arguments of both frame stacks."""

    snapshot_keys: ClassVar[Sequence[str] | None] = ["padding_type", "padding_value", "stack_size"]

    def _read_arguments(self, space: Space, stack_size: int, padding_type: Any) -> Space:
        self.stack_size = require_integer("stack_size", stack_size, 1)
        is_named = isinstance(padding_type, str) and padding_type in ("reset", "zero")
        if not is_named and padding_type not in space:
            raise InvalidValue(
                'padding_type: expected "reset", "zero" or an observation, '
                f"found {describe(padding_type)}"
            )
        self.padding_type: str = padding_type if is_named else "_custom"
        self.padding_value = None if is_named else kept(padding_type)
        if self.padding_type == "zero":
            self.padding_value = create_zero_array(space)
        return batch_space(space, self.stack_size)


class FrameStackObservation(
    Wrapper[WrapperObsType, ActType, ObsType, ActType], FrameStacking, RecordConstructorArgs
):
    """Stacks the latest observations, oldest first, along a new first axis.

    Args:
        env: The env to wrap.
        stack_size: The number of observations.
        padding_type: What fills the stack at the start of an episode. It is `"reset"` for the first
            observation, `"zero"` for blank ones, or an observation of your own.
    """

    snapshot_keys = ["obs_queue"]

    def __init__(
        self, env: Env[ObsType, ActType], stack_size: int, *, padding_type: Any = "reset"
    ) -> None:
        RecordConstructorArgs.__init__(self, stack_size=stack_size, padding_type=padding_type)
        Wrapper.__init__(self, env)
        self.observation_space = self._read_arguments(
            self.env.observation_space, stack_size, padding_type
        )
        self.obs_queue: deque[Any] = deque(maxlen=self.stack_size)

    def _push(self, observation: Any, *, starts: bool) -> Any:
        if starts or not self.obs_queue:
            padding = observation if self.padding_type == "reset" else self.padding_value
            self.obs_queue.extend([padding] * self.stack_size)
        self.obs_queue.append(observation)
        space = self.env.observation_space
        if type(space) is Box:
            try:
                stack = np.array([*self.obs_queue])  # NumPy is slow to read a deque
                if stack.dtype == space.dtype and stack.shape[1:] == space._shape:
                    return stack
            except ValueError:  # which the general way explains
                pass
        return stack_values(space, self.obs_queue)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[WrapperObsType, dict[str, Any]]:
        """Reset the env, and fill the stack."""
        first, info = self.env.reset(seed=seed, options=options)
        return self._push(kept(first), starts=True), info

    def step(self, action: ActType) -> StepResult[WrapperObsType]:
        """Step the env, and add its observation to the stack."""
        observation, reward, terminated, truncated, info = self.env.step(action)
        return self._push(kept(observation), starts=False), reward, terminated, truncated, info


class NormalizeObservation(
    ObservationNormaliser,
    ObservationWrapper[WrapperObsType, ActType, ObsType],
    RecordConstructorArgs,
):
    """Shifts and scales observations by their running mean and variance, `obs_rms`.

    Args:
        env: The env to wrap.
        epsilon: Is added to the variance, to avoid dividing by zero.
        obs_rms: Statistics to use, such as those of another wrapper. They are shared, not copied.
        update_running_mean: Whether to update the statistics. Pass False to evaluate a trained
            agent.
    """

    def __init__(
        self,
        env: Env[ObsType, ActType],
        epsilon: float = 1e-8,
        *,
        obs_rms: RunningMeanStd | None = None,
        update_running_mean: bool = True,
    ) -> None:
        carried = given_statistics("obs_rms", obs_rms, update_running_mean)
        RecordConstructorArgs.__init__(self, epsilon=epsilon, **carried)
        ObservationWrapper.__init__(self, env)
        self._start(epsilon, update_running_mean)
        self.observation_space = self._start_observations(self.env.observation_space, obs_rms)

    def observation(self, observation: ObsType) -> Any:
        """Learn from `observation`, and return it normalised."""
        self._learn(np.asarray(observation)[None])
        return self._normalised(observation)


class MaxAndSkipObservation(
    Wrapper[WrapperObsType, ActType, ObsType, ActType], MultiStep, RecordConstructorArgs
):
    """Repeats each action, and returns the maximum of the last two observations.

    The info is that of the last step, apart from what the env's `accumulate_info` carries over.

    Args:
        env: The env to wrap.
        skip: The steps that each action lasts, which is at least 2.
    """

    snapshot_keys = ["_skip"]

    def __init__(self, env: Env[ObsType, ActType], skip: int = 4) -> None:
        RecordConstructorArgs.__init__(self, skip=skip)
        Wrapper.__init__(self, env)
        self._skip = require_integer("skip", skip, 2)
        if self.env.observation_space.shape is None:
            raise InvalidValue(
                f"MaxAndSkipObservation: expected arrays, found {self.env.observation_space}"
            )
        self._find_accumulation()

    def step(self, action: ActType) -> StepResult[Any]:
        """Step the env until `skip` steps or the episode's end, and sum the rewards."""
        earlier, total_reward, dtype = None, 0.0, self.env.observation_space.dtype
        so_far = None
        for steps_left in reversed(range(self._skip)):
            observation, reward, terminated, truncated, info = self.env.step(action)
            if self._summed_infos is not None:
                info = so_far = self._accumulated(so_far, info)
            total_reward = total_reward + (reward if type(reward) is float else widened(reward))
            if terminated or truncated or not steps_left:
                break
            # The next step may be the last, and may write into an array that the env still has.
            # Copying every image would cost more than all else here.
            is_new = type(observation) is np.ndarray and observation.base is None
            is_ours = is_new and sys.getrefcount(observation) == UNSHARED
            earlier = np.asarray(observation, dtype) if is_ours else np.array(observation, dtype)
        latest = np.asarray(observation, dtype)
        brightest = np.maximum(latest if earlier is None else earlier, latest)
        return brightest, total_reward, terminated, truncated, info
