"""Stepping an env without building an observation that nothing would read."""

from collections.abc import Callable
from functools import lru_cache, partial
from types import FunctionType, MethodType
from typing import Any

from gymcore.wrappers.common import (
    OrderEnforcing,
    PassiveEnvChecker,
    RecordEpisodeStatistics,
    TimeLimit,
)
from gymcore.wrappers.rendering import RecordVideo, RenderCollection

Outcome = tuple[Any, bool, bool, dict[str, Any]]

#: Wrappers whose `step` hands the observation on without reading it.
_NOT_READING = frozenset(
    {
        OrderEnforcing,
        PassiveEnvChecker,
        RecordEpisodeStatistics,
        RecordVideo,
        RenderCollection,
        TimeLimit,
    }
)


def unobserved_step(env: Any) -> Callable[[Any], Outcome]:
    """Return a function that does `env.step(action)[1:]`, for as long as no layer is changed.

    An env with `step_unobserved` builds no observation, if it is certain that nothing reads one.
    """
    inner, is_bare, is_checking = env, True, False
    while _has_own_step(inner):
        if (kind := type(inner)) not in _NOT_READING:
            if is_bare:
                return inner.step_unobserved  # type: ignore[no-any-return]
            if is_checking:
                break
            return partial(_step_through, env, inner)
        if kind is PassiveEnvChecker:
            is_checking = is_checking or not inner.checked_data_reuse
        elif not (kind is OrderEnforcing and inner._has_reset):
            is_bare = False
        inner = inner.env
    return lambda action: env.step(action)[1:]


def _has_own_step(env: Any) -> bool:
    """Tell whether `env.step` is one that we know, and is not overridden or patched."""
    step, kind = env.step, env.__class__
    return type(step) is MethodType and step.__self__ is env and _is_known(step.__func__, kind)


@lru_cache(1024)
def _is_known(step: Any, kind: Any) -> bool:
    """Tell whether `step` was written in a listed wrapper, or beside `step_unobserved`."""
    owner = next(base for base in kind.__mro__ if "step" in vars(base))
    beside = vars(owner).get("reset" if kind in _NOT_READING else "step_unobserved")
    if not (type(step) is type(beside) is FunctionType):
        return False
    # A patch may have taken the function's name, with `functools.wraps`, but not its code's.
    place = beside.__code__.co_qualname.removesuffix(beside.__code__.co_name)
    return step.__code__.co_qualname == f"{place}step" and step.__globals__ is beside.__globals__


def _step_through(env: Any, inner: Any, action: Any) -> Outcome:
    """Step the wrappers of `env`, with None in place of the observation of `inner`."""
    try:
        inner.step = lambda action: (None, *inner.step_unobserved(action))
        return env.step(action)[1:]  # type: ignore[no-any-return]
    finally:
        del inner.step
