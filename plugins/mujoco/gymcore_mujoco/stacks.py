"""Robots inside the wrappers that `make` gives them, which a user may hold and change."""

import functools
import operator
import pickle
import sys
from collections.abc import Sequence
from itertools import chain
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from gymcore import Env, EnvSpec
from gymcore.utils.overrides import find_override
from gymcore.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit
from gymcore_mujoco.robot_batch import RobotBatch

#: From the outside in. Any of them may be missing.
_WRAPPERS = (TimeLimit, OrderEnforcing, PassiveEnvChecker)
_STEP_AND_RESET = operator.attrgetter("step", "reset")
_OPTIONS_IN_RULES = operator.attrgetter("timestep", "disableflags")
_INNER = operator.attrgetter("env")
_LEAVES = (type(None), bool, int, float, str, np.number, np.bool_)


def wrap(env: Env, spec: EnvSpec | None) -> Env:
    """Add the wrappers that `make` would, but for the time limit."""
    if spec is None or not spec.disable_env_checker:
        env = PassiveEnvChecker(env)
    return OrderEnforcing(env) if spec is None or spec.order_enforce else env


def with_time_limit(env: Env, spec: EnvSpec | None, limit: int | None, elapsed: int) -> Env:
    """Set the env's time limit and its count of steps, and add a wrapper for them if need be."""
    if not env.has_wrapper_attr("_max_episode_steps"):
        if limit is None:
            return env
        # Snapshots compare the limit that it was built with, so that is the one `make` would use.
        env = TimeLimit(env, (spec and spec.max_episode_steps) or limit)
    env.set_wrapper_attr("_max_episode_steps", sys.maxsize if limit is None else limit)
    env.set_wrapper_attr("_elapsed_steps", elapsed)
    return env


def may_step(env: Env) -> bool:
    """Tell whether the env has been reset, or has no wrapper that demands it."""
    return not env.has_wrapper_attr("has_reset") or bool(env.get_wrapper_attr("has_reset"))


def is_immutable(value: Any) -> bool:
    """Tell whether `value` is a number, text or None, or a tuple of such."""
    return all(map(is_immutable, value)) if type(value) is tuple else isinstance(value, _LEAVES)


def patched_wrapper() -> str | None:
    """Name one of `make`'s wrappers whose `step` or `reset` has been replaced, if there is one."""
    return _patched_wrapper(*map(_STEP_AND_RESET, _WRAPPERS))


@functools.lru_cache(1)
def _patched_wrapper(*methods: Any) -> str | None:
    """Search, unless the `methods` are those of the last call."""
    for wrapper in _WRAPPERS:
        if find_override(wrapper, wrapper, "step", "reset") or {"step", "reset"} - {*vars(wrapper)}:
            return wrapper.__name__
    return None


def standard_layers(env: Any, kinds: Sequence[type]) -> list[Any] | None:
    """Return the env's layers, if they are `make`'s wrappers around exactly `kinds`."""
    layers = []
    for kind in (*_WRAPPERS, *kinds):
        if type(env) is kind:
            layers.append(env)
            env = vars(env).get("env")
        elif kind not in _WRAPPERS:
            return None
    return layers


class StandardEnvs:
    """Envs whose `step` runs no code of a user's, as they were when `inspect` looked at them."""

    def __init__(self, stacks: list[list[Any]]) -> None:
        self._layers = [layer for stack in stacks for layer in stack]
        self._limits = [stack[0] if type(stack[0]) is TimeLimit else None for stack in stacks]
        self._timed = [limit for limit in self._limits if limit is not None]
        self._attributes = [vars(each) for each in self._layers if type(each) is not TimeLimit]
        self._fingerprint = self._take_fingerprint([stack[0] for stack in stacks])
        robots = [stack[-1] for stack in stacks]
        self._options = [robot.model.opt for robot in robots]
        self._arrays = list(zip(*(robot._arrays_in_rules() for robot in robots), strict=True))
        is_stackable = _have_same_settings(robots) and all(
            type(array) is np.ndarray for array in chain(*self._arrays)
        )
        self._batch = RobotBatch(robots, with_forces=True) if is_stackable else None

    @classmethod
    def inspect(cls, envs: Sequence[Env], kinds: Sequence[type]) -> "StandardEnvs | None":
        """Return None unless each env is a separate, standard one that has been reset."""
        stacks = []
        for env in envs:
            layers = standard_layers(env, kinds)
            if layers is None or layers[-1].render_mode == "human":
                return None
            for layer in layers:
                own, kind = vars(layer), cast(type, type(layer))
                if not (_methods(kind).isdisjoint(own) and own.get("_has_reset", True)):
                    return None
            stacks.append(layers)
        return cls(stacks) if len({id(stack[-1].data) for stack in stacks}) == len(envs) else None

    def _take_fingerprint(self, envs: Sequence[Env]) -> list[Any]:
        # A time limit's values change at each step, and are read there. Its names are enough.
        return [
            *envs,
            *map(type, self._layers),
            *chain.from_iterable(map(dict.values, self._attributes)),
            *chain.from_iterable(map(vars, self._timed)),
            *map(_INNER, self._timed),
        ]

    def is_unchanged(self, envs: Sequence[Env]) -> bool:
        """Tell whether these are the same envs, and no attribute of theirs has been assigned."""
        now = self._take_fingerprint(envs)
        return len(now) == len(self._fingerprint) and all(map(operator.is_, now, self._fingerprint))

    def stacked(self) -> RobotBatch | None:
        """Return the robots as a batch, if one pass through the rules serves all in this step."""
        if self._batch is None or len(set(map(_OPTIONS_IN_RULES, self._options))) > 1:
            return None
        if any(len(set(map(np.ndarray.tobytes, arrays))) > 1 for arrays in self._arrays):
            return None
        self._batch.refresh()
        return self._batch

    def count_step(self, indices: NDArray[Any]) -> list[Any]:
        """Do the work of these envs' time limits, and return whether each truncates."""
        truncated = []
        for limit in map(self._limits.__getitem__, indices.tolist()):
            if limit is not None:
                limit._elapsed_steps += 1
            truncated.append(limit is not None and limit._elapsed_steps >= limit._max_episode_steps)
        return truncated


def _have_same_settings(robots: Sequence[Any]) -> bool:
    settings = [(*robot._settings(), robot.model.nq, robot.model.nv) for robot in robots]
    if not all(map(is_immutable, settings)):  # a list could be edited unnoticed
        return False
    # As bytes, because 0.1 and np.float64(0.1) are equal, yet round a float32 cost differently.
    return len(set(map(pickle.dumps, settings))) == len({r.model.names for r in robots}) == 1


@functools.cache
def _methods(kind: type) -> frozenset[str]:
    return frozenset(name for name in dir(kind) if callable(getattr(kind, name, None)))
