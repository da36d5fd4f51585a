"""Wrappers that repeat actions."""

from typing import Any

from gymcore._internal.checks import describe, is_integer, require_integer
from gymcore._internal.strictness import has_strict_actions
from gymcore.core import ActionWrapper, ActType, Env, ObsType, StepResult, Wrapper
from gymcore.error import InvalidBound, InvalidValue
from gymcore.spaces.actions import check_action
from gymcore.utils import RecordConstructorArgs
from gymcore.wrappers._multi_step import MultiStep
from gymcore.wrappers._values import kept, require_chance, widened

__all__ = ["RepeatAction", "StickyAction"]


class StickyAction(ActionWrapper[ObsType, ActType, ActType], RecordConstructorArgs):
    """By chance, sends the previous action again in place of the new one.

    Args:
        env: The env to wrap.
        repeat_action_probability: The chance of that at each step.
        repeat_action_duration: The steps that the action then repeats for, as a number or as (low,
            high) to draw from.
    """

    snapshot_keys = [
        "_is_strict",
        "last_action",
        "num_repeats",
        "repeat_action_duration_range",
        "repeat_action_probability",
        "repeats_taken",
    ]

    def __init__(
        self,
        env: Env[ObsType, ActType],
        repeat_action_probability: float,
        repeat_action_duration: int | tuple[int, int] = 1,
    ) -> None:
        RecordConstructorArgs.__init__(
            self,
            repeat_action_probability=repeat_action_probability,
            repeat_action_duration=repeat_action_duration,
        )
        ActionWrapper.__init__(self, env)
        require_chance("repeat_action_probability", repeat_action_probability)
        span: Any = repeat_action_duration
        span = (span, span) if is_integer(span) else span
        if not isinstance(span, tuple | list) or len(span) != 2:
            raise InvalidValue(
                f"repeat_action_duration: expected one or two, found {describe(span)}"
            )
        shortest, longest = (require_integer("repeat_action_duration", each, 1) for each in span)
        if shortest > longest:
            raise InvalidBound(f"repeat_action_duration: expected low <= high, found {span}")
        self.repeat_action_probability = repeat_action_probability
        self.repeat_action_duration_range = shortest, longest
        self._is_strict = has_strict_actions(self.env)
        self.last_action: Any = None
        self.num_repeats = self.repeats_taken = 0

    @property
    def is_sticky_actions(self) -> bool:
        """Whether the next action is sure to be replaced."""
        return self.repeats_taken < self.num_repeats

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ObsType, dict[str, Any]]:
        """Reset the env, and forget the previous action."""
        result = self.env.reset(seed=seed, options=options)
        self.last_action, self.num_repeats, self.repeats_taken = None, 0, 0
        return result

    def action(self, action: ActType) -> Any:
        """Return `action`, or the previous one."""
        if self._is_strict:  # before any draw, and even if the env would never see it
            check_action(self.action_space, action)
        if not self.is_sticky_actions:
            self.num_repeats = self.repeats_taken = 0
            if (
                self.last_action is None
                or self.np_random.random() >= self.repeat_action_probability
            ):
                self.last_action = kept(action)
                return action
            shortest, longest = self.repeat_action_duration_range
            self.num_repeats = int(self.np_random.integers(shortest, longest, endpoint=True))
        self.repeats_taken += 1
        return kept(self.last_action)


class RepeatAction(Wrapper[ObsType, ActType, ObsType, ActType], MultiStep, RecordConstructorArgs):
    """Takes each action `num_repeats` times, or until the episode ends, and sums the rewards.

    The info is that of the last step, apart from what the env's `accumulate_info` carries over.

    Args:
        env: The env to wrap.
        num_repeats: The steps that each action lasts.
    """

    snapshot_keys = ["num_repeats"]

    def __init__(self, env: Env[ObsType, ActType], num_repeats: int) -> None:
        RecordConstructorArgs.__init__(self, num_repeats=num_repeats)
        Wrapper.__init__(self, env)
        self.num_repeats = require_integer("num_repeats", num_repeats, 1)
        self._find_accumulation()

    def step(self, action: ActType) -> StepResult[ObsType]:
        """Step the env several times, and return the last observation and the infos as one."""
        total_reward, so_far = 0.0, None
        for _ in range(self.num_repeats):
            observation, reward, terminated, truncated, info = self.env.step(action)
            if self._summed_infos is not None:
                info = so_far = self._accumulated(so_far, info)
            total_reward = total_reward + (reward if type(reward) is float else widened(reward))
            if terminated or truncated:
                break
        return observation, total_reward, terminated, truncated, info
