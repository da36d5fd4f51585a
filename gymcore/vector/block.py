"""Single envs stepped in a loop, with autoreset. The sync batch is one block, a worker another."""

import copy
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
from numpy import ndarray

from gymcore._internal.references import UNSHARED
from gymcore.core import Env
from gymcore.discovery.conversion import accept
from gymcore.error import InvalidValue
from gymcore.utils.data import copy_arrays, copy_or_share
from gymcore.vector.arguments import ResetRequest
from gymcore.vector.restarted_env import RestartedEnv
from gymcore.vector.rewards import NO_REWARD
from gymcore.vector.vector_env import AutoresetMode

T = TypeVar("T")
#: What snapshots call a batch of blocks, wherever they run. Any can take the state of another.
SNAPSHOT_KIND = "a batch of single envs"
#: The non-empty infos of a call, each with its env's index in the batch.
Infos = list[tuple[int, dict[str, Any]]]
_FIVE_VALUES = (
    "A batch needs step() to return (observation, reward, terminated, truncated, info). "
    "Put a wrapper that returns anything else around the whole batch."
)
_NUMBERS = frozenset({float, int, np.float64, np.float32, np.int64})
_NOTE = "Raised by env {} of the batch."


def blame_env(error: Any, index: int) -> None:
    """Give an exception the `env_index` of the env that raised it, and a note that says so."""
    error.add_note(_NOTE.format(index))
    error.env_index = index


def renumber_env(error: Any, first: int) -> None:
    """Turn the `env_index` of an exception, if it has one, into that in a larger batch."""
    note = _NOTE.format(getattr(error, "env_index", None))
    if note in getattr(error, "__notes__", ()):
        error.__notes__.remove(note)
        blame_env(error, first + error.env_index)


def _innermost(env: Env) -> object:
    """Return the env inside all wrappers, which may be another library's behind an adapter."""
    inner: Any = env.unwrapped
    while hasattr(type(inner), "gymcore_adapted_env"):
        inner = inner.gymcore_adapted_env()
        inner = getattr(inner, "unwrapped", inner)
    return inner


class BlockStep(NamedTuple):
    """The results of a step, apart from the observations, which the block keeps."""

    rewards: list[Any]
    #: A byte for each env, as in a boolean array, so they reach one without being converted.
    terminated: bytearray
    truncated: bytearray
    infos: Infos


class EnvBlock:
    """Holds some or all of a vector env's sub-environments, as single envs.

    An exception gets its env's `env_index`. If one cannot be built, the others are closed.
    Plugins may use `envs`, `call`, `set_attr`, `snapshots`, `restore` and `close`.

    Args:
        env_fns: A function for each sub-environment, which builds it.
        mode: When a sub-environment whose episode has ended is reset.
        first: The index of the first of them in the whole vector env.
    """

    #: The single envs.
    envs: list[Env]
    #: Their latest rewards.
    rewards: Sequence[Any] = ()

    def __init__(
        self, env_fns: Iterable[Callable[[], Env]], mode: AutoresetMode, first: int = 0
    ) -> None:
        self.mode, self.first = mode, first
        self.envs = []
        #: How many envs the latest `reset` or `step` got through.
        self.progress = 0
        seen: dict[int, int] = {}
        try:
            for build in env_fns:
                env = accept("an env function's result", build(), Env, "a gymcore.Env")
                if (earlier := seen.setdefault(id(_innermost(env)), len(self.envs))) < len(
                    self.envs
                ):
                    raise InvalidValue(
                        f"env functions {first + earlier} and {first + len(self.envs)} return the "
                        "same env, which would be stepped twice. Build the env inside the "
                        "function, as in `lambda: make(id)`"
                    )
                self.envs.append(env)
        except BaseException as error:
            self._blame(error, len(self.envs))
            self.close()
            raise
        self.observations: list[Any] = [None] * len(self.envs)
        self.ended = [False] * len(self.envs)

    def _blame(self, error: BaseException, offset: int) -> None:
        blame_env(error, self.first + offset)

    def numbered_from(self, first: int) -> Self:
        """Return this block, which now holds the envs of a larger batch from `first` on."""
        self.first = first
        return self

    def reset(self, request: ResetRequest) -> Infos:
        """Reset those of this block's envs that `request` names."""
        infos: Infos = []
        self.progress = 0
        for offset, env in enumerate(self.envs):
            index = self.first + offset
            if request.mask is None or request.mask[index]:
                try:
                    observation, info = env.reset(
                        seed=request.seed_of(index), options=copy.copy(request.options)
                    )
                    self.observations[offset] = copy_arrays(observation)
                except BaseException as error:
                    self._blame(error, offset)
                    raise
                self.progress += 1
                self.ended[offset] = False
                if type(info) is not dict or info:
                    infos.append((index, info))
        return infos

    def step(self, actions: Iterable[Any]) -> BlockStep:
        """Step each env with its action, or reset it, as the autoreset mode says."""
        observations, ended, count = self.observations, self.ended, len(self.envs)
        rewards: list[Any] = [NO_REWARD] * count
        terminations, truncations = bytearray(count), bytearray(count)
        infos: Infos = []
        offset, references = 0, sys.getrefcount
        try:
            # Callers count the actions. Running off an array's end would raise, which is slow.
            for env, action in zip(self.envs, actions, strict=False):
                if ended[offset]:
                    observation, info = env.reset()
                    ended[offset] = False
                else:
                    observation, reward, terminated, truncated, info = env.step(action)
                    rewards[offset] = reward if type(reward) in _NUMBERS else copy_arrays(reward)
                    if terminated or truncated:
                        terminations[offset], truncations[offset] = (
                            bool(terminated),
                            bool(truncated),
                        )
                        if self.mode is AutoresetMode.SAME_STEP:
                            # Copies, because `reset` may write into the same array or dict.
                            last = {"final_obs": observation, "final_info": info}
                            infos.append((self.first + offset, copy_or_share(last)))
                            observation, info = env.reset()
                        else:
                            ended[offset] = True
                # The next env may write into the same array, as a shared function with `out=` does.
                # Copying every array would slow a batch of light envs by a tenth or more.
                if type(observation) is ndarray:
                    if observation.base is not None or references(observation) != UNSHARED:
                        observation = observation.copy()
                elif type(observation) not in _NUMBERS:
                    observation = copy_arrays(observation)
                observations[offset] = observation
                if info:
                    infos.append((self.first + offset, info))
                offset += 1
        except BaseException as error:
            if isinstance(error, ValueError) and "unpack (expected 5" in str(error):
                error.add_note(_FIVE_VALUES)
            self._blame(error, offset)
            raise
        finally:
            self.progress = offset
        self.rewards = rewards
        return BlockStep(rewards, terminations, truncations, infos)

    def call(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Any]:
        """Return each env's attribute `name`, or the result of calling it.

        Args:
            name: The attribute's name.
            args: The positional arguments, if it is a method.
            kwargs: The keyword arguments.
        """
        results = []
        try:
            for env in self.envs:
                found = env.get_wrapper_attr(name)
                results.append(found(*args, **kwargs) if callable(found) else found)
        except Exception as error:
            self._blame(error, len(results))
            raise
        return results

    def set_attr(self, name: str, values: Sequence[Any]) -> Callable[[], None]:
        """Give each env its value, or none if one refuses. Return a function that undoes it.

        Args:
            name: The attribute's name.
            values: A value for each env.
        """
        with ExitStack() as undo:
            for offset, (env, value) in enumerate(zip(self.envs, values, strict=True)):
                old = [env.get_wrapper_attr(name)] if env.has_wrapper_attr(name) else []
                try:
                    env.set_wrapper_attr(name, value)
                except Exception as error:
                    self._blame(error, offset)
                    raise
                if old:
                    undo.callback(env.set_wrapper_attr, name, old[0])
            return undo.pop_all().close

    def snapshots(self) -> list[Any]:
        """Return plain data with a snapshot of each env, and what it shares with the others."""
        from gymcore.snapshots import batches

        return self._each(batches.save(self.envs, self.first))

    def _plan(self, saved: Sequence[Any], envs: Sequence[Env]) -> list[Callable[[], None]]:
        from gymcore.snapshots import batches

        pairs = [each if type(each) is tuple else (each, None) for each in saved]
        return self._each(batches.plan(envs, pairs, self.first))

    def restore(self, saved: Sequence[Any], envs: Sequence[Env] | None = None) -> None:
        """Take over the result of `snapshots`, or a list with a `Snapshot` of each env.

        Args:
            saved: That result.
            envs: The envs to restore, if those are not the block's own.
        """
        self._each(apply() for apply in self._plan(saved, self.envs if envs is None else envs))

    def _each(self, results: Iterable[T]) -> list[T]:
        """Return a result for each env, and note in an exception which env raised it."""
        done: list[T] = []
        try:
            for result in results:
                done.append(result)
        except Exception as error:
            self._blame(error, len(done))
            raise
        return done

    def save(self) -> list[dict[str, Any]]:
        """Return a record of each env, which any block that holds that env can take over."""
        return [
            {
                "env": saved,
                "shared": shared if shared[1:] else (),
                "observation": observation,
                "ended": ended,
            }
            | {"seed": env.first_seed if isinstance(env, RestartedEnv) else None}
            for env, (saved, shared), observation, ended in zip(
                self.envs, self.snapshots(), self.observations, self.ended, strict=True
            )
        ]

    def check_fit(self, records: list[dict[str, Any]]) -> None:
        """Raise if any env is not of its record's kind."""
        self._plan([(record["env"], record.get("shared")) for record in records], self.envs)

    def load(self, records: list[dict[str, Any]]) -> None:
        """Take over records from `save`."""
        self.restore([(record["env"], record.get("shared")) for record in records])
        for offset, (env, record) in enumerate(zip(self.envs, records, strict=True)):
            observation = self.observations[offset] = record["observation"]
            self.ended[offset] = record["ended"]
            env = env.env if isinstance(env, RestartedEnv) else env
            self.envs[offset] = (
                env if record["seed"] is None else RestartedEnv(env, observation, record["seed"])
            )

    def close(self) -> None:
        """Close every env, even if one of them fails to."""
        with ExitStack() as stack:
            for env in reversed(self.envs):
                stack.callback(env.close)
