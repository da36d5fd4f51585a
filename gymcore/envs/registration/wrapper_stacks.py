"""Splitting a batch's wrappers into those that run on whole arrays, and those inside them."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

from gymcore._internal.checks import describe
from gymcore.core import Env, Wrapper
from gymcore.envs.registration.wrapping import WrapperLike, apply_wrapper
from gymcore.error import SnapshotError
from gymcore.snapshots import snapshot
from gymcore.utils.data import first_difference
from gymcore.wrappers.batched import matching

# How often a function is applied again, to see whether it gives every env the same wrappers.
_OTHER_BUILDS = 8


@dataclasses.dataclass
class WrapperStack:
    """The longest outer run of wrappers that have batch forms, and the rest."""

    #: That run around one env, innermost first, and the same around another.
    batched: list[Any] = dataclasses.field(default_factory=list)
    others: list[Any] = dataclasses.field(default_factory=list)
    #: What builds the rest around a single env, in the form of `wrappers=`.
    inner: tuple[WrapperLike, ...] = ()
    #: Names the outermost of the rest, and says why it cannot run on whole arrays.
    reason: str = ""


def split_wrappers(env: Env, wrappers: Sequence[WrapperLike], num_envs: int) -> WrapperStack:
    """Build `wrappers` around `env`, and read the result. A function may apply any number."""
    stack, bare = WrapperStack(), env
    for position, entry in enumerate(wrappers):
        # A class may still be given arguments by a partial, but those are the same for all envs.
        is_class = isinstance(getattr(entry, "func", entry), type)
        is_trusted = is_class and getattr(entry, "func", entry).__module__.startswith("gymcore.")
        before = None if is_trusted else _state_of(bare)
        below, env = env, apply_wrapper(env, entry)
        layers = others = _layers(env, below)
        if layers is None or others is None:
            reason = f"{_name(entry)} is from another library, or replaces the env it is given"
            stack = WrapperStack(inner=tuple(wrappers[: position + 1]), reason=reason)
            continue
        reasons = list(map(matching.refusal, layers))
        if layers and not reasons[-1]:
            for _ in range(min(num_envs - 1, 1 if is_trusted else _OTHER_BUILDS)):
                others = _compare(layers, _layers(apply_wrapper(below, entry), below), reasons)
        if (last := max((i for i, x in enumerate(reasons) if x), default=None)) is not None:
            outer = len(layers) - last - 1
            rest = functools.partial(_apply_partly, entry, outer) if outer else entry
            name = type(layers[last]).__name__
            reason = f"{name} cannot run on whole arrays, as {reasons[last]}"
            stack = WrapperStack([], [], (*wrappers[:position], rest), reason)
            layers, others = layers[last + 1 :], others[last + 1 :]
        elif not is_trusted and (before is None or first_difference(before, _state_of(bare))):
            change = "may change" if before is None else "changes"
            reason = f"{_name(entry)} {change} the env that it is given"
            rest = functools.partial(_apply_partly, entry, len(layers))
            stack = WrapperStack([], [], (*wrappers[:position], rest), reason)
        stack.batched += layers
        stack.others += others
    return stack


def _compare(layers: list[Any], others: list[Any] | None, reasons: list[str | None]) -> list[Any]:
    """Add to `reasons` where another env's wrappers differ, and return those."""
    if others is None or len(others) != len(layers):
        reasons[-1] = "another env gets other wrappers"
        return layers
    for index, pair in enumerate(zip(layers, others, strict=True)):
        reasons[index] = reasons[index] or matching.difference(*pair)
    return others


def _layers(env: Any, below: Env) -> list[Any] | None:
    """Return the wrappers from `below` out to `env`, or None if they are not around it."""
    layers: list[Any] = []
    while env is not below:
        if not isinstance(env, Wrapper):
            return None
        layers.insert(0, env)
        env = env.env
    return layers


def _apply_partly(entry: WrapperLike, outer: int, env: Env) -> Env:
    """Apply `entry`, and take off so many of the wrappers again."""
    wrapped: Any = apply_wrapper(env, entry)
    for _ in range(outer):
        wrapped = wrapped.env
    inner: Env = wrapped
    return inner


def _state_of(env: Env) -> Any:
    """Return data that shows a change to the env, or None if snapshots cannot hold it."""
    spaces: list[Any] = [env.observation_space, env.action_space]
    for space in spaces:  # deriving a space from one makes its generator, which is no change
        spaces += space._subspaces() if space.np_random else ()
    try:
        saved = snapshot(env)
    except SnapshotError:
        return None
    return saved._layers, saved._buffers


def _name(entry: Callable[..., Any] | Any) -> str:
    return f"the wrapper {getattr(entry, '__name__', None) or describe(entry)}"
