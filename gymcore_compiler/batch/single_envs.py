"""Running a compiled batch as single envs, for as long as a program holds a part of one.

Only Python objects can be edited at any time and in any way. So a batch that has to hand one out
moves its episodes into a `SyncVectorEnv`, and moves them back once nothing else refers to it.
"""

import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from gymcore._internal.attributes import attributes_of
from gymcore._internal.bytecode import assigned_by
from gymcore._internal.checks import is_integer
from gymcore._internal.references import ObjectGraph
from gymcore.core import Env, StepResult, Wrapper
from gymcore.error import DynamicsError, InvalidValue, NeedsSingleEnvs
from gymcore.spaces import Space
from gymcore.spaces.batched_values import unstack
from gymcore.utils.data import copy_arrays
from gymcore.utils.pickling import pickled_as
from gymcore.vector.status import BatchStatus
from gymcore.vector.sync_vector_env import SyncVectorEnv
from gymcore.vector.vector_env import AutoresetMode
from gymcore.wrappers.common import OrderEnforcing, PassiveEnvChecker, TimeLimit
from gymcore_compiler.batch.interface import NO_LIMIT, CompiledEnvs
from gymcore_compiler.batch.observations import ObservationColumns
from gymcore_compiler.runtime.comparing import are_alike

#: Puts the standard wrappers around an env, given its time limit.
Wrap = Callable[[Env, int | None], Env]
_LONGEST_WAIT = 1024
_OF_THE_LIMIT = "_max_episode_steps", "_elapsed_steps"
_WRAPPERS = Wrapper, PassiveEnvChecker, OrderEnforcing, TimeLimit
#: The attributes that the standard wrappers have, and do not take from the env.
OF_THE_WRAPPERS = {name for cls in _WRAPPERS for name in assigned_by(cls)} - {*dir(Env)}
OF_THE_WRAPPERS -= {"action_space", "observation_space", "_action_space", "_observation_space"}
OF_THE_WRAPPERS |= {"__dict__", "has_reset", "class_name", "wrapper_spec", "strict_actions"}
OF_THE_WRAPPERS |= {"snapshot_keys", "snapshot_skips", "snapshot_transparent"}
_INHERITED = "_action_space", "_observation_space", "_metadata"
_DESCRIPTIONS = "spec", "_cached_spec"


@pickled_as("gymcore.vector:step limit")
class _StepLimit(Wrapper):
    """The time limit of a batch that was built without `make_vec`, and so has no wrappers."""

    def __init__(self, env: Env, limit: int) -> None:
        super().__init__(env)
        self._max_episode_steps, self._elapsed_steps = limit, 0

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        result = self.env.reset(seed=seed, options=options)
        self._elapsed_steps = 0
        return result

    def step(self, action: Any) -> StepResult[Any]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        self._elapsed_steps += 1
        truncated = truncated or self._elapsed_steps >= self._max_episode_steps
        return observation, reward, terminated, truncated, info


def _limited(env: Env, limit: int | None) -> Env:
    return env if limit is None else _StepLimit(env, limit)


def _pass() -> None:
    pass


def _layers(env: Any) -> list[Any]:
    layers = [env]
    while isinstance(layers[-1], Wrapper):
        layers.append(layers[-1].env)
    return layers


class SingleEnvs:
    """Moves the episodes of a compiled batch into `batch`, and back."""

    def __init__(self) -> None:
        #: The sync batch that has the episodes, or None while they are compiled.
        self.batch: SyncVectorEnv[Any, Any] | None = None
        self.wrap: Wrap = _limited
        #: Raises `NeedsSingleEnvs` if code that single envs would run has been patched.
        self.require_unpatched: Callable[[], None] = _pass
        #: Whether to use single envs also for what a compiled batch refuses.
        self.is_fallback = False
        #: Each env's value of the attributes that its outermost wrapper has been given.
        self.added: dict[str, list[Any]] = {}
        #: Each env's layers as they were built, and the attributes of the wrappers among them.
        self._stacks: list[list[Any]] = []
        self._wrappers: list[frozenset[str]] = []
        #: An object that was held at the last look, in a list, and its references then.
        self._held: list[Any] = []
        self._references = 0
        self._wait = self._steps = 0
        self._cost, self._left_at = 0.0, -np.inf

    def has_wrappers(self, limit: int | None) -> bool:
        """Tell whether single envs get any wrapper."""
        standard = getattr(self.wrap, "__self__", None)
        return limit is not None or (
            standard is not None and (standard.is_checked or standard.is_ordered)
        )

    def is_on_a_wrapper(self, name: str) -> bool:
        """Tell whether the attribute is that of a standard wrapper, which only single envs have."""
        return self.is_fallback and name in OF_THE_WRAPPERS

    def refuse_wrappers_attribute(
        self, name: str, args: tuple[Any, ...], limit: int | None
    ) -> None:
        """Raise for a call that names such an attribute, itself or as `get_wrapper_attr` does."""
        if args and name.endswith("_wrapper_attr") and isinstance(args[0], str):
            name = args[0]
        if self.is_on_a_wrapper(name) or (limit is not None and name in _OF_THE_LIMIT):
            raise NeedsSingleEnvs(f"{name!r} belongs to a wrapper, and a compiled batch has none")

    def drop(self) -> None:
        """Let go of the single envs."""
        self.batch, self._stacks, self._held = None, [], []

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_held": [], "_left_at": -np.inf}

    def build(
        self, envs: CompiledEnvs, status: BatchStatus, limit: int | None, mode: AutoresetMode
    ) -> SyncVectorEnv[Any, Any]:
        """Return a sync batch that would go on as `envs` do."""
        observations, bare = envs.latest_observations(), envs.single_envs()
        singles = [self.wrap(env, limit) for env in bare]
        for env, steps in zip(singles, envs.elapsed_steps.tolist(), strict=True):
            if limit is not None:
                env.set_wrapper_attr("_elapsed_steps", steps)
            env.set_wrapper_attr("_has_reset", status.started, force=False)
        batch: SyncVectorEnv[Any, Any] = SyncVectorEnv._of_running(singles, mode)
        batch._block.ended = envs.ended.tolist()
        if observations is not None:
            space = envs.prototype.observation_space
            each = unstack(space, ObservationColumns(space).batch(observations))
            batch._block.observations = copy_arrays(each)
        batch._status.restore(status.started, status.failure, envs.ended)
        return batch

    def enter(
        self, envs: CompiledEnvs, status: BatchStatus, limit: int | None, mode: AutoresetMode
    ) -> SyncVectorEnv[Any, Any]:
        """Move the episodes into single envs."""
        start = time.perf_counter()
        batch = self.build(envs, status, limit, mode)
        self._stacks = list(map(_layers, batch.envs))
        depth = len(self._stacks[0]) - len(_layers(envs.prototype))
        self._wrappers = [frozenset(attributes_of(each)) for each in self._stacks[0][:depth]]
        added, self.added = self.added, {}
        for name, values in added.items():
            for env, value in zip(batch.envs, values, strict=True):
                setattr(env, name, value)
        # A program that asks again and again is better served by staying.
        is_repeated = start - self._left_at < 4 * self._cost
        self._wait = min(2 * self._wait + 1, _LONGEST_WAIT) if is_repeated else 0
        self.batch, self._steps, self._cost = batch, 0, time.perf_counter() - start
        return batch

    def is_due(self) -> bool:
        """Count a step, and tell whether it is worth looking if the episodes can move back."""
        self._steps += 1
        if self._steps <= self._wait:
            return False
        return not self._held or sys.getrefcount(self._held[0]) != self._references

    def leave(self, envs: CompiledEnvs, status: BatchStatus, limit: int | None) -> bool:
        """Move the episodes back, unless something is held or has no compiled form."""
        start = time.perf_counter()
        self._held = []
        self._held = self._find_held(envs)
        if self._held:
            self._references = sys.getrefcount(self._held[0])
        else:
            try:
                self.copy_back(envs, status, limit)
            except (NeedsSingleEnvs, DynamicsError, InvalidValue):
                pass
            else:
                self.drop()
                self._left_at = time.perf_counter()
                self._cost += self._left_at - start
                return True
        self._steps, self._wait = 0, min(2 * self._wait + 1, _LONGEST_WAIT)
        return False

    def _find_held(self, envs: CompiledEnvs) -> list[Any]:
        """Return an object of the envs' that the program can still edit, or nothing."""
        assert self.batch is not None
        # No step reads a space or a spec again, and programs tend to keep them.
        described = {
            id(vars(layer).get(name))
            for stack in self._stacks
            for layer in stack
            for name in _DESCRIPTIONS
        }
        # These are to leave the envs, so what they lead to counts as held.
        _added = [self._given_to(stack[0]) for stack in self._stacks if self._wrappers]
        return envs.find_held(
            self.batch._block,
            [self._stacks],
            lambda each: id(each) in described or isinstance(each, Space),
        )[:1]

    def copy_back(
        self, envs: CompiledEnvs, status: BatchStatus, limit: int | None, stays: bool = False
    ) -> None:
        """Put `envs` into the state of the single envs, or raise if they cannot hold that.

        Unless the batch `stays` with its single envs, those must not be used afterwards.
        """
        assert self.batch is not None
        block = self.batch._block
        if self.batch._status.failure or any(each is None for each in block.observations):
            raise NeedsSingleEnvs("the envs have not all been reset")
        self.require_unpatched()
        if len(block.envs) != len(self._stacks):
            raise NeedsSingleEnvs("the list of envs has been changed")
        for env, stack in zip(block.envs, self._stacks, strict=True):
            if list(map(id, _layers(env))) != list(map(id, stack)):
                raise NeedsSingleEnvs("an env has been replaced or wrapped")
            self._check_wrappers(stack, limit)
        each = [self._given_to(env) if self._wrappers else {} for env in block.envs]
        if any(own.keys() != each[0].keys() for own in each):
            raise NeedsSingleEnvs("only some of the wrappers have an attribute")
        if any(isinstance(x, Env) for x in ObjectGraph(each, lambda _: False).objects.values()):
            raise NeedsSingleEnvs("an attribute of a wrapper leads to an env")
        take = envs.copy_from_envs if stays else envs.resume
        take(block.envs, block.observations, block.ended)
        self.added = {name: [own[name] for own in each] for name in each[0]}
        status.restore(True, None, block.ended)

    def _given_to(self, outermost: Any) -> dict[str, Any]:
        return {k: x for k, x in attributes_of(outermost).items() if k not in self._wrappers[0]}

    def _check_wrappers(self, stack: list[Any], limit: int | None) -> None:
        """Refuse any change, other than new attributes of the outermost."""
        for wrapper, built in zip(stack, self._wrappers, strict=False):
            for name, value in attributes_of(wrapper).items():
                if name in built:
                    if not _fits_arrays(name, value, limit):
                        raise NeedsSingleEnvs(f"a wrapper's {name!r} has been changed")
                elif callable(value) or wrapper is not stack[0] or stack[1].has_wrapper_attr(name):
                    raise NeedsSingleEnvs(f"a wrapper has been given {name!r}")
            if any(vars(wrapper).get(name) is not None for name in _INHERITED):
                raise NeedsSingleEnvs("a wrapper has been given a space or metadata")
            if _has_own_spec(wrapper):
                raise NeedsSingleEnvs("a wrapper's spec has been changed")


def _has_own_spec(wrapper: Any) -> bool:
    if (kept := wrapper._cached_spec) is None:
        return False
    wrapper._cached_spec = None
    usual, wrapper._cached_spec = wrapper.spec, kept
    return not are_alike(kept, usual)


def _fits_arrays(name: str, value: Any, limit: int | None) -> bool:
    """Tell whether a compiled batch can stand for a standard wrapper that has this attribute."""
    if name == "_elapsed_steps":
        return is_integer(value) and 0 <= int(value) < NO_LIMIT
    return bool(value == limit if name == "_max_episode_steps" else name != "_has_reset" or value)
