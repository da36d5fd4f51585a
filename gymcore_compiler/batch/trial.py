"""Whole episodes of a new kernel beside plain Python, before any user relies on it."""

import contextlib
import copy
import io
import logging
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from gymcore._internal.checks import describe
from gymcore._internal.rewards import reward_space_of
from gymcore.error import DynamicsError
from gymcore.spaces import Discrete
from gymcore.spaces.batched_values import assemble, leaves, stack_values, unstack
from gymcore.vector import layout
from gymcore.vector.arguments import ResetRequest
from gymcore.vector.block import EnvBlock
from gymcore.vector.rewards import ShapedRewards
from gymcore_compiler.batch.interface import NO_LIMIT, CompiledEnvs, allocate
from gymcore_compiler.batch.objects.layers import env_name
from gymcore_compiler.batch.observations import ObservationColumns
from gymcore_compiler.batch.scheduler import Scheduler
from gymcore_compiler.runtime.deferred import LogLevel
from gymcore_compiler.runtime.metadata import Kernel

#: The number of envs on each side.
COUNT = 3
_FEWEST_STEPS, _MOST_STEPS = 60, 400
# A float32 has seven digits, and a difference of near numbers shows the error of the larger ones.
_TOLERANCE, _FLOOR = 1e-4, 1e-6


class Sides(NamedTuple):
    """The same envs twice, and what to compare beside a step's results."""

    python: EnvBlock
    compiled: CompiledEnvs
    #: The dtype in which the kernel takes each leaf of the actions.
    action_dtypes: tuple[np.dtype[Any], ...]
    #: For each method or attribute, a function that turns the envs' results into an array.
    calls: Mapping[str, Callable[[list[Any]], Any]]
    #: The time limit, beyond which the envs need not work.
    step_limit: int | None = None


def _drop_record(record: logging.LogRecord) -> bool:
    return False


class Trial(contextlib.ExitStack):
    """Some envs as Python, and the same ones compiled. It is silent until it is closed.

    Args:
        kernel: The kernel to compare.
        build: Builds the envs, and may leave it to the stack that it is given to close them.
    """

    def __init__(self, kernel: Kernel, build: Callable[[contextlib.ExitStack], Sides]) -> None:
        super().__init__()
        self.kernel = kernel
        with contextlib.ExitStack() as stack:
            stack.enter_context(warnings.catch_warnings(action="ignore"))
            stack.enter_context(contextlib.redirect_stdout(io.StringIO()))
            for each in kernel.metadata.assumptions.namespaces:
                if isinstance(each, LogLevel):  # a change of level would compile it again
                    each.log.addFilter(_drop_record)
                    stack.callback(each.log.removeFilter, _drop_record)
            self._python, self._compiled, self._dtypes, self._calls, self._step_limit = build(stack)
            self.push(stack.pop_all())
        first = self._python.envs[0]
        self.name = env_name(first)
        self._scheduler, self._outputs = Scheduler(1, COUNT), allocate(self._compiled.output_types)
        self._actions = copy.deepcopy(first.action_space)
        self._columns = ObservationColumns(first.observation_space)
        self._shaped = ShapedRewards.of(reward_space_of(first))
        if self._shaped is not None:
            self._shaped.has_arrays = True  # compiled code takes nothing else
        self._actions.seed(0)
        self._masks: Any = None
        #: For each result, its items' largest sizes and errors, and the step of the worst.
        self._gaps: dict[tuple[str, Any], tuple[Any, ...]] = {}
        self._largest_observation, self.num_compared = 0.0, 0
        #: The first result that differed in its last bits.
        self.drift: str | None = None
        #: What Python has last raised. Random actions may go where no agent does.
        self.error: Exception | None = None

    @property
    def is_cut_short(self) -> bool:
        """Whether Python has raised so often that few steps were compared."""
        return self.num_compared < _FEWEST_STEPS and self.error is not None

    def play_episodes(self) -> None:
        """Play until each env has ended an episode. One that runs for long is cut short."""
        has_ended = np.zeros(COUNT, bool)
        for step in range(_MOST_STEPS) if self.reset(0) else ():
            if self.num_compared >= _FEWEST_STEPS and has_ended.all():
                break
            if self.step(self.draw(), step):
                has_ended |= self._has_ended
            elif not self.reset(step + 1):
                break
            if self._step_limit is not None and self._steps >= self._step_limit:
                has_ended[:] = True
                self.end_episodes()
            elif step == _MOST_STEPS - _FEWEST_STEPS:
                self.end_episodes()
        self.judge_rounding()

    def draw(self, held: Any = None) -> Any:
        """Return a batch of random actions, or those that are `held`, within the envs' masks."""
        space, masks = self._actions, self._masks
        if not (isinstance(space, Discrete) and np.shape(masks) == (COUNT, space.n)):
            return (
                stack_values(space, [space.sample() for _ in range(COUNT)])
                if held is None
                else held
            )
        drawn = np.array([space.sample(mask=np.int8(1) * (mask != 0)) for mask in masks])
        return (
            drawn
            if held is None
            else np.where(masks[range(COUNT), held - space.start], held, drawn)
        )

    def judge_rounding(self) -> None:
        """Raise if a float has been off by more than rounding explains at its largest size."""
        floor = _FLOOR * min(self._largest_observation, 1)
        for (path, _), (scale, gap, where, expected, found) in self._gaps.items():
            if (gap > _TOLERANCE * scale + floor).any():
                self._where = where
                raise self._differs(path, expected, found)

    def reset(self, seed: int) -> bool:
        """Start the envs, and tell whether Python could."""
        try:
            self._python.reset(ResetRequest(seed, None, None))
        except Exception as error:
            self.error = error
            return False
        self.end_episodes()  # so that the compiled reset comes first
        return True

    def end_episodes(self) -> None:
        """Have the next step reset all envs, as a time limit does."""
        self._python.ended, self._is_resetting, self._steps = [True] * COUNT, True, 0
        self._align()

    def _align(self) -> None:
        """Start the compiled envs from the Python ones, so that small differences do not grow."""
        python = self._python
        self._compiled.copy_from_envs(python.envs, python.observations, python.ended)

    def step(self, batch: Any, step: int) -> bool:
        """Take a step and compare the results, and tell whether Python could take it."""
        space, compiled = self._actions, self._compiled
        pairs = zip(leaves(space, batch), self._dtypes, strict=True)
        arrays = tuple(np.ascontiguousarray(part, dtype) for (_, part), dtype in pairs)
        self._where = f"step {step}"
        try:
            expected = self._step_python(arrays)
        except Exception as error:
            self.error = error
            return False
        results = np.empty_like(expected["reward"]), np.empty(COUNT, bool), np.empty(COUNT, bool)
        try:
            compiled.step(self._scheduler, NO_LIMIT, arrays, results, self._outputs)
            observations = list(self._outputs[: len(expected["observation"])])
            found = {"observation": observations, "info": compiled.infos(self._outputs)}
            found |= dict(zip(("reward", "terminated", "truncated"), results, strict=True))
            for name, gather in self._calls.items():
                found[name] = gather(list(compiled.call(name, (), {})))
        except DynamicsError:
            raise
        except Exception as error:
            lines = [
                note.partition("\n")[2]
                for note in getattr(error, "__notes__", ())
                if "File" in note
            ]
            raise self._refusal(
                "\n".join([f"{error}, which Python does not raise", *lines])
            ) from None
        has_drifted = [
            self._compare(i * (x[0] == "observation"), *x)
            for i, x in enumerate(self._pairs("", expected, found))
        ]
        if any(has_drifted):
            self._align()
        self.num_compared += not self._is_resetting
        self._steps += not self._is_resetting
        self._is_resetting, self._has_ended = False, expected["terminated"] | expected["truncated"]
        masks = [expected.get(name) for name in ("action_masks", "action_mask")]
        self._masks = next(
            (x for x in (*masks, expected["info"].get("action_mask")) if x is not None), None
        )
        return True

    def _step_python(self, arrays: Any) -> dict[str, Any]:
        python, space = self._python, self._python.envs[0].observation_space
        result = python.step(
            unstack(self._actions, assemble(self._actions, (a.copy() for a in arrays)))
        )
        observations = self._columns.arrays(stack_values(space, python.observations))
        expected = {"observation": observations, "info": layout.stack_infos(result.infos, COUNT)}
        numbers = layout.stack_numbers(result, 0, self._shaped)
        expected |= zip(("reward", "terminated", "truncated"), numbers, strict=True)
        calls = self._calls.items()
        return expected | {name: gather(python.call(name, (), {})) for name, gather in calls}

    def _pairs(self, path: str, expected: Any, found: Any) -> Iterator[tuple[str, Any, Any]]:
        if isinstance(expected, dict) and isinstance(found, dict):
            if expected.keys() != found.keys():
                raise self._differs(f"keys in {path}", list(expected), list(found))
            is_timed = {*"rlt"} <= expected.keys()  # by RecordEpisodeStatistics
            for key in (key for key in expected if not (is_timed and key == "t")):
                yield from self._pairs(
                    f"{path}[{key!r}]" if path else key, expected[key], found[key]
                )
        elif _has_items(expected) and _has_items(found) and len(expected) == len(found):
            for pair in zip(expected, found, strict=True):
                yield from self._pairs(path, *pair)
        else:
            yield path, expected, found

    def _compare(self, part: int, path: str, expected: Any, found: Any) -> bool:
        """Raise if two results differ by more than rounding, and tell whether they differ."""
        theirs, ours = np.asarray(expected), np.asarray(found)
        if ours.dtype.kind == "f" and theirs.dtype.kind in "biu":  # as a column of floats has them
            theirs = theirs.astype(ours.dtype)
        if theirs.shape != ours.shape or (theirs.dtype.kind == "f") != (ours.dtype.kind == "f"):
            raise self._differs(path, expected, found)
        if theirs.dtype.kind != "f":
            if not np.array_equal(theirs, ours):
                raise self._differs(path, expected, found)
            return False
        is_same = (theirs == ours) | (np.isnan(theirs) & np.isnan(ours))
        if not (is_same | (np.isfinite(theirs) & np.isfinite(ours))).all():
            raise self._differs(path, expected, found)
        theirs, ours = (
            np.atleast_1d(np.nan_to_num(x.astype(float), False, 0, 0, 0)) for x in (theirs, ours)
        )
        size, gap = (np.abs(each).max(0, initial=0) for each in (theirs, theirs - ours))
        if path == "observation":
            self._largest_observation = max(self._largest_observation, size.max(initial=0))
        key, worst = (path, (part, theirs.shape)), (self._where, theirs, ours)
        scale, old, *earlier = self._gaps.get(key, (0, np.zeros(1), *worst))
        worst = worst if gap.max(initial=0) > old.max(initial=0) else tuple(earlier)
        self._gaps[key] = np.maximum(scale, size), np.maximum(old, gap), *worst
        if is_same.all():
            return False
        self.drift = self.drift or path
        return True

    def _differs(self, path: str, expected: Any, found: Any) -> DynamicsError:
        if isinstance(found, np.ndarray) and np.shape(expected) == found.shape and found.ndim:
            gaps = np.abs(np.nan_to_num(found.astype(float) - expected, nan=np.inf))
            index = np.unravel_index(gaps.argmax(), found.shape)  # which begins with the env's
            path += str(list(map(int, index[1:])) or "")
            expected, found = expected[index].item(), found[index].item()
        return self._refusal(
            f"its {path} is {describe(expected)} as Python, but {describe(found)} compiled"
        )

    def _refusal(self, problem: str) -> DynamicsError:
        return DynamicsError(
            f"{self.name} cannot be compiled: at {self._where} of a trial, {problem}\n"
            'To run it uncompiled, use vectorization_mode="sync".'
        )


def _has_items(value: Any) -> bool:
    return isinstance(value, list | tuple) or getattr(value, "dtype", None) == np.dtype(object)
