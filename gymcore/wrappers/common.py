"""Wrappers about the course of an episode. `make` applies the first three."""

from __future__ import annotations

import time
from collections import deque
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from gymcore._internal.base import WrapperBase
from gymcore._internal.checks import require_integer
from gymcore._internal.old_api import refusing_mode
from gymcore._internal.rewards import has_shaped_rewards
from gymcore.core import ActType, Env, ObsType, StepResult, Wrapper
from gymcore.error import InvalidValue, ResetNeeded
from gymcore.spaces.space import Space, as_space
from gymcore.utils import RecordConstructorArgs
from gymcore.utils import passive_env_checker as checks
from gymcore.wrappers._values import NUMBERS, layers, listed, widened

if TYPE_CHECKING:
    from gymcore.envs.registration import EnvSpec


__all__ = [
    "Autoreset",
    "OrderEnforcing",
    "PassiveEnvChecker",
    "RecordEpisodeStatistics",
    "TimeLimit",
]


class TimeLimit(Wrapper[ObsType, ActType, ObsType, ActType], RecordConstructorArgs):
    """Truncates each episode after `max_episode_steps` steps.

    Args:
        env: The env to wrap.
        max_episode_steps: The most steps in an episode.
    """

    snapshot_keys = ["_elapsed_steps", "_max_episode_steps"]

    def __init__(self, env: Env[ObsType, ActType], max_episode_steps: int) -> None:
        self._max_episode_steps = require_integer("max_episode_steps", max_episode_steps, 1)
        self._elapsed_steps = 0
        RecordConstructorArgs.__init__(self, max_episode_steps=self._max_episode_steps)
        Wrapper.__init__(self, env)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ObsType, dict[str, Any]]:
        """Reset the env, and start counting again."""
        result = self.env.reset(seed=seed, options=options)
        self._elapsed_steps = 0
        return result

    def step(self, action: ActType) -> StepResult[ObsType]:
        """Step the env, and set `truncated` once the limit is reached."""
        observation, reward, terminated, truncated, info = self.env.step(action)
        self._elapsed_steps = elapsed = self._elapsed_steps + 1
        return (
            observation,
            reward,
            terminated,
            elapsed >= self._max_episode_steps or truncated,
            info,
        )

    def _record_in(self, spec: EnvSpec) -> None:
        own, inner = self._max_episode_steps, spec.max_episode_steps
        if not spec.additional_wrappers:
            spec.max_episode_steps = min(own, inner or own)
            return
        # A wrapper in between may take several steps at once, so each limit keeps its place.
        if inner is not None and spec._time_limit_index() is None:
            first = TimeLimit.wrapper_spec(max_episode_steps=inner)
            spec.additional_wrappers = (first, *spec.additional_wrappers)
        spec.additional_wrappers += (TimeLimit.wrapper_spec(max_episode_steps=own),)
        spec.max_episode_steps = own


class OrderEnforcing(Wrapper[ObsType, ActType, ObsType, ActType], RecordConstructorArgs):
    """Raises `ResetNeeded` for a `step`, or a `render`, before the first `reset`.

    Args:
        env: The env to wrap.
        disable_render_order_enforcing: Whether to allow `render` before the first `reset`.
    """

    snapshot_keys = ["_disable_render_order_enforcing", "_has_reset"]

    def __init__(
        self, env: Env[ObsType, ActType], disable_render_order_enforcing: bool = False
    ) -> None:
        RecordConstructorArgs.__init__(
            self, disable_render_order_enforcing=disable_render_order_enforcing
        )
        Wrapper.__init__(self, env)
        self._disable_render_order_enforcing = disable_render_order_enforcing
        self._has_reset = False

    @property
    def has_reset(self) -> bool:
        """Whether a `reset` has succeeded."""
        return self._has_reset

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ObsType, dict[str, Any]]:
        """Reset the env, after which it may be stepped."""
        result = self.env.reset(seed=seed, options=options)
        self._has_reset = True
        return result

    def step(self, action: ActType) -> StepResult[ObsType]:
        """Step the env, if it has been reset."""
        if self._has_reset:
            return self.env.step(action)
        raise ResetNeeded("step() was called before the first reset()")

    @refusing_mode
    def render(self) -> Any:
        """Render the env, if it has been reset."""
        if self._has_reset or self._disable_render_order_enforcing:
            return self.env.render()
        raise ResetNeeded("render() was called before the first reset()")

    def _record_in(self, spec: EnvSpec) -> None:
        if self._disable_render_order_enforcing:
            super()._record_in(spec)
        else:
            spec.order_enforce = True


class PassiveEnvChecker(Wrapper[ObsType, ActType, ObsType, ActType], RecordConstructorArgs):
    """Checks the env's spaces, and the results of its first calls. After that it only forwards.

    Args:
        env: The env to wrap.

    Raises:
        AttributeError: The env lacks one of its two spaces.
    """

    snapshot_transparent = True

    def __init__(self, env: Env[ObsType, ActType]) -> None:
        RecordConstructorArgs.__init__(self)
        Wrapper.__init__(self, env)
        for name in ("action_space", "observation_space"):
            if not hasattr(self.env, name):
                raise AttributeError(f"{type(env).__name__} must set self.{name} in its __init__")
            if not isinstance(space := getattr(self.env, name), Space):
                setattr(self, name, as_space(name, space))  # the env keeps the other library's
        checks.check_action_space(self.action_space)
        checks.check_observation_space(self.observation_space)
        self.checked_reset = self.checked_step = self.checked_render = False
        self.checked_data_reuse = self.close_called = False
        self._previous_data: tuple[Any, Any] | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ObsType, dict[str, Any]]:
        """Reset the env, and check the first result."""
        if self.checked_reset:
            return self.env.reset(seed=seed, options=options)
        result = checks.env_reset_passive_checker(self.env, seed=seed, options=options)
        self.checked_reset = True
        is_pair = isinstance(result, tuple) and len(result) == 2
        self._previous_data = result if is_pair else None
        return cast("tuple[ObsType, dict[str, Any]]", result)

    def step(self, action: ActType) -> StepResult[ObsType]:
        """Step the env, and check the first two results."""
        if self.checked_data_reuse:
            return self.env.step(action)
        result: StepResult[ObsType]
        if self.checked_step:
            result, earlier = self.env.step(action), "step"
        else:
            result, earlier = checks.env_step_passive_checker(self.env, action), "reset"
        data = result[0], result[-1]
        if self._previous_data is not None:
            checks.env_data_reuse_passive_checker(self._previous_data, data, earlier, "step")
        self._previous_data = None if self.checked_step else data
        self.checked_data_reuse, self.checked_step = self.checked_step, True
        return result

    @refusing_mode
    def render(self) -> Any:
        """Render the env, and check the first frame."""
        if self.checked_render:
            return self.env.render()
        frame = checks.env_render_passive_checker(self.env)
        self.checked_render = True
        return frame

    def close(self) -> None:
        """Close the env."""
        again, self.close_called = self.close_called, True
        try:
            self.env.close()
        except Exception as error:
            if again:
                error.add_note(
                    "The env had been closed already. A second close() must be harmless."
                )
            raise

    def _record_in(self, spec: EnvSpec) -> None:
        spec.disable_env_checker = False


class Autoreset(Wrapper[ObsType, ActType, ObsType, ActType], RecordConstructorArgs):
    """Resets the env in the step after an episode ends. That step's action is ignored.

    Args:
        env: The env to wrap.
    """

    snapshot_keys = ["_zeros", "autoreset"]
    _is_shaped = False
    #: The reward for the reset that is due, if rewards are arrays.
    _zeros: Any = None

    def __init__(self, env: Env[ObsType, ActType]) -> None:
        RecordConstructorArgs.__init__(self)
        Wrapper.__init__(self, env)
        self.autoreset, self._is_shaped = False, has_shaped_rewards(self.env)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ObsType, dict[str, Any]]:
        """Reset the env, in place of any reset that was due."""
        result = self.env.reset(seed=seed, options=options)
        self.autoreset = False
        return result

    def step(self, action: ActType) -> StepResult[ObsType]:
        """Step the env, or reset it and give a reward of zero."""
        if self.autoreset:
            first, info = self.reset()
            return first, 0.0 if self._zeros is None else self._zeros, False, False, info
        result = self.env.step(action)
        self.autoreset = bool(result[2] or result[3])
        if self.autoreset and self._is_shaped and np.ndim(last := np.asarray(result[1])):
            self._zeros = np.zeros_like(last)
        return result


class EpisodeLog(WrapperBase):
    """The returns, lengths and durations of the latest episodes, for both statistics wrappers."""

    snapshot_keys = ["_stats_key", "episode_count", "length_queue", "return_queue", "time_queue"]
    #: The attribute that holds the clock's reading when the episodes began.
    _START = "episode_start_time"

    def get_snapshot_state(self) -> dict[str, Any]:
        """Return the state, with the episodes' ages: another process has another clock."""
        state = super().get_snapshot_state()
        return state | {self._START: time.perf_counter() - state[self._START]}

    def set_snapshot_state(self, state: dict[str, Any]) -> None:
        """Restore the state. The time since the snapshot does not count."""
        super().set_snapshot_state(state | {self._START: time.perf_counter() - state[self._START]})

    def _start_log(self, buffer_length: int | None, stats_key: str) -> None:
        if buffer_length is not None:
            buffer_length = require_integer("buffer_length", buffer_length, 0)
        self._stats_key = stats_key
        self.episode_count = 0
        self.return_queue: deque[Any] = deque(maxlen=buffer_length)
        self.length_queue: deque[Any] = deque(maxlen=buffer_length)
        self.time_queue: deque[Any] = deque(maxlen=buffer_length)

    def _log(self, info: Any, returns: Any, lengths: Any, seconds: Any) -> None:
        if self._stats_key in info:
            raise InvalidValue(
                f"the info already has {self._stats_key!r}, from another RecordEpisodeStatistics "
                "perhaps: pass a different stats_key"
            )
        self.episode_count += len(returns)
        kept = slice(-(self.return_queue.maxlen or 0), None)
        queues = self.return_queue, self.length_queue, self.time_queue
        for queue, values in zip(queues, (returns, lengths, seconds), strict=True):
            queue.extend(values[kept] if type(values) is list else listed(values[kept]))


class RecordEpisodeStatistics(
    Wrapper[ObsType, ActType, ObsType, ActType], EpisodeLog, RecordConstructorArgs
):
    """Puts `{"r": return, "l": length, "t": seconds}` into `info[stats_key]` as an episode ends.

    The latest `buffer_length` of each are in `return_queue`, `length_queue` and `time_queue`.

    Args:
        env: The env to wrap.
        buffer_length: How many episodes the queues keep.
        stats_key: The key in the info.
    """

    snapshot_keys = ["_has_ended", "episode_lengths", "episode_returns", "episode_start_time"]

    def __init__(
        self, env: Env[ObsType, ActType], buffer_length: int = 100, stats_key: str = "episode"
    ) -> None:
        RecordConstructorArgs.__init__(self, buffer_length=buffer_length, stats_key=stats_key)
        Wrapper.__init__(self, env)
        self._start_log(buffer_length, stats_key)
        self._start_episode()

    def _start_episode(self) -> None:
        self.episode_returns: Any = 0.0
        self.episode_lengths, self.episode_start_time = 0, time.perf_counter()
        self._has_ended = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ObsType, dict[str, Any]]:
        """Reset the env, and start counting again."""
        result = self.env.reset(seed=seed, options=options)
        self._start_episode()
        return result

    def step(self, action: ActType) -> StepResult[ObsType]:
        """Step the env, and report the episode if it has ended."""
        only_resets = self._has_ended and any(isinstance(each, Autoreset) for each in layers(self))
        observation, reward, terminated, truncated, info = self.env.step(action)
        if only_resets:
            self._start_episode()
            return observation, reward, terminated, truncated, info
        wide = float(reward) if type(reward) in NUMBERS else widened(reward)
        self.episode_returns = self.episode_returns + wide
        self.episode_lengths += 1
        if terminated or truncated:
            self._has_ended = True
            seconds = round(time.perf_counter() - self.episode_start_time, 6)
            self._log(info, [self.episode_returns], [self.episode_lengths], [seconds])
            report = {"r": self.episode_returns, "l": self.episode_lengths, "t": seconds}
            info = {**info, self._stats_key: report}
        return observation, reward, terminated, truncated, info
