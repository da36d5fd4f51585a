"""Whole episodes of a new kernel beside plain Python, before any user relies on it."""

import contextlib
import copy
import dataclasses
import io
import logging
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from enum import Enum
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gymcore._internal.checks import describe
from gymcore._internal.rewards import reward_space_of, shape_of
from gymcore.error import CompileError, DynamicsError
from gymcore.spaces import Discrete, Space
from gymcore.spaces.batched_values import assemble, leaves, stack_values, unstack
from gymcore.vector import layout
from gymcore.vector.arguments import ResetRequest
from gymcore.vector.block import BlockStep, EnvBlock
from gymcore.vector.rewards import ShapedRewards
from gymcore_compiler.batch.interface import NO_LIMIT, Arrays, CompiledEnvs, allocate
from gymcore_compiler.batch.objects.layers import env_name
from gymcore_compiler.batch.observations import ObservationColumns
from gymcore_compiler.batch.scheduler import Scheduler
from gymcore_compiler.errors import InternalError
from gymcore_compiler.runtime.deferred import LogLevel
from gymcore_compiler.runtime.metadata import Kernel, NotCompiled
from gymcore_compiler.runtime.objects import attribute_names

#: The number of envs on each side.
COUNT = 3
_FEWEST_STEPS, _MOST_STEPS = 60, 400
_NUMBERS = "reward", "terminated", "truncated"
# In fast precision, a float32 has seven digits, and a difference of near numbers shows the error
# of the larger ones.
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
    #: Options that the kernel has code for, and with which to reset the envs too.
    options: dict[str, Any] | None = None
    #: Turns the leaves of some actions into Python's actions and the kernel's, if they are special.
    convert: Callable[[Arrays], tuple[Any, Arrays]] | None = None
    #: Whether floats may differ by rounding, as they do in fast precision.
    may_drift: bool = False
    #: Seeds Python's envs in the place of their `reset`, which may do anything with a seed.
    #: They get a seed after all if they raise without one.
    seed: Callable[[int], None] | None = None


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
            self._sides = build(stack)
            self._python, self._compiled, self._dtypes, self._calls, self._step_limit, *_ = (
                self._sides
            )
            self.push(stack.pop_all())
        first = self._python.envs[0]
        self.name = env_name(first)
        self._scheduler, self._outputs = Scheduler(1, COUNT), allocate(self._compiled.output_types)
        self._actions = copy.deepcopy(first.action_space)
        self._columns = ObservationColumns(first.observation_space)
        self._shaped = ShapedRewards.of(reward_space_of(first))
        if self._shaped is not None:
            self._shaped.has_arrays = True  # compiled code takes nothing else
        self._rewards_shape = COUNT, *shape_of(reward_space_of(first))
        self._actions.seed(0)
        self._masks: Any = None
        #: For each result, its items' largest sizes and errors, and the step of the worst.
        self._gaps: dict[tuple[str, Any], tuple[Any, ...]] = {}
        self._largest_observation, self.num_compared = 0.0, 0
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
        if not (isinstance(space, Discrete) and getattr(masks, "shape", None) == (COUNT, space.n)):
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
        needs_seed = self.error is not None and not self.num_compared
        if by_hand := None if needs_seed else self._sides.seed:
            by_hand(seed)
        try:
            self._python.reset(ResetRequest(None if by_hand else seed, None, None))
        except Exception as error:
            self.error = error
            return by_hand is not None and not self.num_compared and self.reset(seed)
        self.end_episodes()  # so that the compiled reset comes first
        if self._sides.options is not None:
            self._reset_with_options(ResetRequest(None, self._sides.options, None))
        return True

    def _reset_with_options(self, request: ResetRequest) -> None:
        self._where, compiled = "a reset", self._compiled
        try:
            infos = self._python.reset(request)
        except Exception as error:
            self.error = error
        else:
            with self._blaming_the_kernel():
                compiled.reset(
                    self._scheduler, None, compiled.prepare_reset(request), self._outputs
                )
            self._compare_all(self._observed(infos), {})
        self.end_episodes()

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
        actions = unstack(space, assemble(space, (each.copy() for each in arrays)))
        if self._sides.convert is not None:
            actions, arrays = self._sides.convert(arrays)
        results = np.empty(self._rewards_shape), np.empty(COUNT, bool), np.empty(COUNT, bool)
        advance = partial(compiled.step, self._scheduler, NO_LIMIT, arrays, results, self._outputs)
        result = None
        try:
            expected = self._expected(result := self._python.step(actions))
        except Exception as error:
            self.error = error
            if result is None:
                self._require_error(advance)
            return False
        with self._blaming_the_kernel():
            advance()
            found = dict(zip(_NUMBERS, results, strict=True))
            for name, gather in self._calls.items():
                found[name] = gather(list(compiled.call(name, (), {})))
        self._compare_all(expected, found)
        self.num_compared += not self._is_resetting
        self._steps += not self._is_resetting
        self._is_resetting, self._has_ended = False, expected["terminated"] | expected["truncated"]
        masks = [expected.get(name) for name in ("action_masks", "action_mask")]
        self._masks = next(
            (x for x in (*masks, expected["info"].get("action_mask")) if x is not None), None
        )
        return True

    @contextlib.contextmanager
    def _blaming_the_kernel(self) -> Iterator[None]:
        try:
            yield
        except (NotCompiled, InternalError):
            raise
        except Exception as error:
            notes = getattr(error, "__notes__", ())
            lines = [note.partition("\n")[2] for note in notes if "File" in note]
            problem = str(error).partition(". To run it uncompiled")[0]
            if not isinstance(error, CompileError):
                problem += ", which Python does not raise"
            raise self._refusal("\n".join([problem, *lines])) from None

    def _require_error(self, advance: Callable[[], int]) -> None:
        """Take a compiled step at which Python has raised."""
        try:
            advance()
        except (NotCompiled, InternalError):
            raise
        except Exception:
            return
        if not self._sides.may_drift:
            raise self._refusal(f"Python raises {self.error!r}, and compiled code does not")

    def _observed(self, infos: Any) -> dict[str, Any]:
        python = self._python
        batch = stack_values(python.envs[0].observation_space, python.observations)
        return {
            "observation": self._columns.arrays(batch),
            "info": layout.stack_infos(infos, COUNT),
        }

    def _expected(self, result: BlockStep) -> dict[str, Any]:
        expected = self._observed(result.infos)
        expected |= zip(_NUMBERS, layout.stack_numbers(result, 0, self._shaped), strict=True)
        calls = self._calls.items()
        return expected | {name: gather(self._python.call(name, (), {})) for name, gather in calls}

    def _compare_all(self, expected: dict[str, Any], found: dict[str, Any]) -> None:
        """Compare the results in `found`, and the observations and infos of the latest call."""
        found["observation"] = list(self._outputs[: len(expected["observation"])])
        found["info"] = self._compiled.infos(self._outputs)
        self._compared: dict[int, Any] = {}
        has_drifted = [
            self._compare(i * (x[0] == "observation"), *x)
            for i, x in enumerate(self._pairs("", expected, found))
        ]
        if any(has_drifted):
            self._align()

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
        elif _has_fields(expected) and type(found) is type(expected):
            if id(expected) not in self._compared:  # which may lead back to itself
                self._compared[id(expected)] = expected
                yield from self._pairs(path, *map(_fields_of, (expected, found)))
        else:
            yield path, expected, found

    def _compare(self, part: int, path: str, expected: Any, found: Any) -> bool:
        """Raise if two results differ by more than they may, and tell whether they differ."""
        theirs, ours = np.asarray(expected), np.asarray(found)
        if theirs.shape != ours.shape:
            raise self._differs(path, expected, found)
        if theirs.dtype != ours.dtype and theirs.dtype.kind in "biuf":
            raise self._differs(f"dtype of {path}", str(theirs.dtype), str(ours.dtype))
        if theirs.dtype.kind != "f":
            # An object that compares by identity is another on each side.
            if not (np.array_equal(theirs, ours) or _are_alike(expected, found)):
                raise self._differs(path, expected, found)
            return False
        is_same = (theirs == ours) & (np.signbit(theirs) == np.signbit(ours))
        is_same |= np.isnan(theirs) & np.isnan(ours)
        if not self._sides.may_drift:
            if not is_same.all():
                raise self._differs(path, expected, found, ~is_same)
            return False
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
        return not is_same.all()

    def _differs(self, path: str, expected: Any, found: Any, wrong: Any = None) -> DynamicsError:
        is_array = isinstance(found, np.ndarray) and found.dtype.kind in "biuf"
        if is_array and np.shape(expected) == found.shape and found.ndim:
            if wrong is None:
                wrong = np.abs(np.nan_to_num(found.astype(float) - expected, nan=np.inf))
            index = np.unravel_index(wrong.argmax(), found.shape)  # which begins with the env's
            path += str(list(map(int, index[1:])) or "")
            expected, found = expected[index].item(), found[index].item()
        return self._refusal(
            f"its {path} is {describe(expected)} as Python, but {describe(found)} compiled"
        )

    def _refusal(self, problem: str) -> DynamicsError:
        return NotCompiled(
            f"{self.name} cannot be compiled: at {self._where} of a trial, {problem}\n"
            'To run it uncompiled, use vectorization_mode="sync".'
        )


def _are_alike(first: Any, second: Any) -> bool:
    cls: Any = type(first)
    return cls.__eq__ is object.__eq__ and cls is type(second)


def _has_fields(value: Any) -> bool:
    """Tell whether it is an object whose own `==` may fail, as for a field that is an array."""
    cls: Any = type(value)
    is_record = dataclasses.is_dataclass(cls) or hasattr(value, "__dict__")
    return is_record and cls.__eq__ is not object.__eq__ and not isinstance(value, Enum | Space)


def _fields_of(value: Any) -> dict[str, Any]:
    return {name: object.__getattribute__(value, name) for name in attribute_names(value)}


def _has_items(value: Any) -> bool:
    return isinstance(value, list | tuple | deque) or getattr(value, "dtype", None) == np.dtype(
        object
    )
