"""Single envs stepped in a loop, with autoreset. The sync batch is one block, a worker another."""

import copy
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

from gymcore._checks import require_type
from gymcore.core import Env
from gymcore.utils.data import copy_or_share
from gymcore.vector.arguments import ResetRequest
from gymcore.vector.successor import Successor
from gymcore.vector.vector_env import AutoresetMode

#: What snapshots call a batch of blocks, wherever they run. Any can take the state of another.
SNAPSHOT_KIND = "a batch of single envs"
#: The non-empty infos of a call, each with its env's index in the batch.
Infos = list[tuple[int, dict[str, Any]]]


class BlockStep(NamedTuple):
    """The results of a step, apart from the observations, which the block keeps."""

    rewards: list[Any]
    #: A byte for each env, as in a boolean array, so they reach one without being converted.
    terminated: bytearray
    truncated: bytearray
    infos: Infos


class EnvBlock:
    """The envs of a batch from index `first` on, each built by a function in `env_fns`.

    An exception gets a note of its env's index. If one cannot be built, the others are closed.
    Plugins may use `envs`, `call`, `set_attr` and `close`. The rest is internal.
    """

    envs: list[Env]

    def __init__(
        self, env_fns: Iterable[Callable[[], Env]], mode: AutoresetMode, first: int = 0
    ) -> None:
        self.mode, self.first = mode, first
        self.envs = []
        #: How many envs the latest `reset` or `step` got through.
        self.progress = 0
        try:
            for build in env_fns:
                env = build()
                require_type("an env function's result", env, Env, "a gymcore.Env")
                self.envs.append(env)
        except BaseException as error:
            self._blame(error, len(self.envs))
            self.close()
            raise
        self.observations: list[Any] = [None] * len(self.envs)
        self.ended = [False] * len(self.envs)

    def _blame(self, error: BaseException, place: int) -> None:
        error.add_note(f"Raised by env {self.first + place} of the batch.")

    def reset(self, request: ResetRequest) -> Infos:
        """Reset those of this block's envs that `request` names."""
        infos: Infos = []
        self.progress = 0
        for place, env in enumerate(self.envs):
            index = self.first + place
            if request.mask is None or request.mask[index]:
                try:
                    self.observations[place], info = env.reset(
                        seed=request.seed_of(index), options=copy.copy(request.options)
                    )
                except BaseException as error:
                    self._blame(error, place)
                    raise
                self.progress += 1
                self.ended[place] = False
                if type(info) is not dict or info:
                    infos.append((index, info))
        return infos

    def step(self, actions: Iterable[Any]) -> BlockStep:
        """Step each env with its action, or reset it, as the autoreset mode says."""
        observations, ended, count = self.observations, self.ended, len(self.envs)
        rewards: list[Any] = [0.0] * count
        terminations, truncations = bytearray(count), bytearray(count)
        infos: Infos = []
        place = 0
        try:
            # Callers count the actions. Running off an array's end would raise, which is slow.
            for env, action in zip(self.envs, actions, strict=False):
                if ended[place]:
                    seen, info = env.reset()
                    ended[place] = False
                else:
                    seen, rewards[place], terminated, truncated, info = env.step(action)
                    if terminated or truncated:
                        terminations[place], truncations[place] = bool(terminated), bool(truncated)
                        if self.mode is AutoresetMode.SAME_STEP:
                            # Copies, because `reset` may write into the same array or dict.
                            last = {"final_obs": seen, "final_info": info}
                            infos.append((self.first + place, copy_or_share(last)))
                            seen, info = env.reset()
                        else:
                            ended[place] = True
                observations[place] = seen
                if info:
                    infos.append((self.first + place, info))
                place += 1
        except BaseException as error:
            self._blame(error, place)
            raise
        finally:
            self.progress = place
        return BlockStep(rewards, terminations, truncations, infos)

    def call(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Any]:
        """Return each env's attribute `name`, or the result of calling it."""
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
        """Give each env its value, or none if one refuses. Return a function that undoes it."""
        with ExitStack() as undo:
            for place, (env, value) in enumerate(zip(self.envs, values, strict=True)):
                old = [env.get_wrapper_attr(name)] if env.has_wrapper_attr(name) else []
                try:
                    env.set_wrapper_attr(name, value)
                except Exception as error:
                    self._blame(error, place)
                    raise
                if old:
                    undo.callback(env.set_wrapper_attr, name, old[0])
            return undo.pop_all().close

    def save(self) -> list[dict[str, Any]]:
        """Return a record of each env, which any block that holds that env can take over."""
        from gymcore.snapshots import snapshot

        records: list[dict[str, Any]] = []
        try:
            for env, observation, ended in zip(
                self.envs, self.observations, self.ended, strict=True
            ):
                seed = env.first_seed if isinstance(env, Successor) else None
                records.append(
                    {"env": snapshot(env), "observation": observation, "ended": ended, "seed": seed}
                )
        except Exception as error:
            self._blame(error, len(records))
            raise
        return records

    def check_fit(self, records: list[dict[str, Any]]) -> None:
        """Raise if any env is not of its record's kind."""
        from gymcore.snapshots.api import check_fit

        for place, (env, record) in enumerate(zip(self.envs, records, strict=True)):
            try:
                check_fit(env, record["env"])
            except Exception as error:
                self._blame(error, place)
                raise

    def load(self, records: list[dict[str, Any]]) -> None:
        """Take over records from `save`."""
        from gymcore.snapshots import restore

        for place, (env, record) in enumerate(zip(self.envs, records, strict=True)):
            try:
                restore(env, record["env"])
            except Exception as error:
                self._blame(error, place)
                raise
            seen = self.observations[place] = record["observation"]
            self.ended[place] = record["ended"]
            env = env.env if isinstance(env, Successor) else env
            self.envs[place] = (
                env if record["seed"] is None else Successor(env, seen, record["seed"])
            )

    def close(self) -> None:
        """Close every env, even if one of them fails to."""
        with ExitStack() as stack:
            for env in reversed(self.envs):
                stack.callback(env.close)
