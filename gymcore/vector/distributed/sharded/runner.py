"""The envs of one shard, on the best local backend."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, Protocol, runtime_checkable

import numpy as np

from gymcore.core import Env
from gymcore.error import InvalidAction, NeedsSingleEnvs, ResetNeeded
from gymcore.spaces.batched_values import leaves, unstack
from gymcore.utils.data import copy_arrays
from gymcore.vector.arguments import ResetRequest
from gymcore.vector.block import EnvBlock, Infos, renumber_env
from gymcore.vector.distributed.recovery import RestartState
from gymcore.vector.distributed.results import PartialResult
from gymcore.vector.distributed.runner import Runner
from gymcore.vector.distributed.serialization import run_initializers
from gymcore.vector.layout import EnvDescription
from gymcore.vector.restarted_env import RestartedEnv
from gymcore.vector.rewards import ShapedRewards
from gymcore.vector.sync_vector_env import SyncVectorEnv
from gymcore.vector.vector_env import AutoresetMode, VectorEnv

#: Takes `num_envs`, `vectorization_mode` and `vector_kwargs`, as `make_vec` does after the id.
BatchFn = Callable[..., VectorEnv]


@runtime_checkable
class StateTransfer(Protocol):
    """What a native batch needs, for a shard to use it. `envs` are as `make` builds them."""

    def copy_to_envs(self, envs: Sequence[Env]) -> None:
        """Put each env, with its wrappers, into the state that it has in the batch."""

    def copy_from_envs(
        self, envs: Sequence[Env], observations: Sequence[Any], ended: Sequence[bool]
    ) -> None:
        """Go on from these envs, which have been reset, or raise `NeedsSingleEnvs`."""


class Shard:
    """One worker's part of a `ShardedVectorEnv`. Its first message tells it which envs to build."""

    def __init__(self) -> None:
        self._runner = ShardRunner()

    def answer(self, message: bytes) -> bytes:
        """Carry out a message, and return the answer. An exception goes into the answer too.

        Messages are pickles, so they must come from the batch and from nobody else.

        Args:
            message: The bytes that `Hosts.send` was given for this worker.
        """
        return self._runner.answer(message) or pickle.dumps(None)


class ShardRunner(Runner):
    """Runs its envs in a native batch, compiled or a plugin's, whenever it can.

    For a snapshot, a restart, `call` and `set_attr`, they move to single envs and back. So those
    are the sync backend's own code, whatever each shard runs on.
    """

    _native: Any = None
    _is_native = _may_return_to_native = _has_native_moved = False
    #: The native batch's latest observations.
    _observations: Any = None

    def build(
        self,
        initializers: list[bytes],
        batch_fn: bytes,
        options: dict[str, Any],
        rows: range,
        state: RestartState | None,
    ) -> list[EnvDescription]:
        """Build the envs `rows`, perhaps in the place of lost ones, and describe them."""
        run_initializers(initializers)
        self.rows, self._batch_fn, self._options = rows, pickle.loads(batch_fn), options
        num_threads, self._ended = options.pop("num_threads"), np.zeros(len(rows), bool)
        best = self._make(len(rows), None)
        if isinstance(best, StateTransfer) and hasattr(best, "num_threads"):
            best.close()  # type: ignore[attr-defined]
            # By default it would use every core of a machine that other shards are on.
            best = self._make(len(rows), None, num_threads=num_threads)
        try:
            descriptions = self._use_batch(best)
        except BaseException:
            best.close()
            raise
        mode, first = options["observation_mode"], descriptions[0]
        self._observation_space = mode[1] if isinstance(mode, tuple) else first.observation_space
        self._action_space, self._shaped = first.action_space, ShapedRewards.of(first.reward_space)
        if state is not None:
            state.apply_to(self._single_envs())
        return descriptions

    def _make(self, count: int, backend: str | None, **more: Any) -> Any:
        with self._renumbering():
            return self._batch_fn(count, backend, self._options | more)

    @contextmanager
    def _renumbering(self) -> Iterator[None]:
        """A local batch counts its envs from 0, and the user from the start of the whole."""
        try:
            yield
        except Exception as error:
            renumber_env(error, self.rows.start)
            raise

    def _use_batch(self, best: Any) -> list[EnvDescription]:
        if isinstance(best, StateTransfer):
            with self._make(1, "sync") as one:
                [sample] = one.envs
                self._native, self._is_native = best, True
                return [EnvDescription.of(sample)] * len(self.rows)
        if type(best) is SyncVectorEnv:
            self._block = best._block.numbered_from(self.rows.start)
        else:
            best.close()
        return list(map(EnvDescription.of, self._single_envs().envs))

    def backend(self) -> list[str]:
        """Name the class of the batch that steps the envs at present."""
        self._return_to_native()
        return [type(self._native).__name__ if self._is_native else SyncVectorEnv.__name__]

    def _single_envs(self, to_change: bool = True) -> EnvBlock:
        if self._block is None:
            self._block = self._make(len(self.rows), "sync")._block.numbered_from(self.rows.start)
        block: EnvBlock = self._block
        if self._is_native:
            self._native.copy_to_envs(block.envs)
            block.ended, block.observations = self._ended.tolist(), [None] * len(self.rows)
            if self._observations is not None:
                block.observations = unstack(self._observation_space, self._observations)
        if to_change:
            self._is_native, self._may_return_to_native = False, self._native is not None
        return block

    def _report(self, numbers: Any, infos: Infos) -> PartialResult | None:
        result = super()._report(numbers, infos)
        self._return_to_native()
        return result

    def _return_to_native(self) -> None:
        """Go back to the native batch, once each env is in an episode of its own."""
        if not self._may_return_to_native:
            return
        block: EnvBlock = self._block
        if any(observation is None for observation in block.observations) or any(
            isinstance(env, RestartedEnv) and env.first_seed is not None for env in block.envs
        ):
            return
        block.envs = [env.env if isinstance(env, RestartedEnv) else env for env in block.envs]
        self._may_return_to_native = False  # a refusal stands until something else changes the envs
        with suppress(NeedsSingleEnvs):
            self._native.copy_from_envs(block.envs, block.observations, block.ended)
            self._observations, self._ended = self._stack_observations(), np.array(block.ended)
            self._is_native = True

    def _progress(self) -> int:
        return len(self.rows) * self._has_native_moved if self._is_native else super()._progress()

    @contextmanager
    def _moving_native(self) -> Iterator[None]:
        self._has_native_moved = True
        try:
            with self._renumbering():
                yield
        except Exception as error:
            status = getattr(self._native, "_status", None)
            is_intact = status is not None and status.failure is None
            self._has_native_moved = not (
                is_intact or isinstance(error, InvalidAction | ResetNeeded)
            )
            raise

    def _native_result(self, numbers: Any, infos: dict[str, Any]) -> PartialResult:
        columns = [column for _, column in leaves(self._observation_space, self._observations)]
        return PartialResult(columns, numbers, infos)

    def reset(self, request: ResetRequest) -> PartialResult | None:
        """Reset those of the envs that the whole batch's `request` names."""
        if not self._is_native:
            return super().reset(request)
        rows, options = slice(self.rows.start, self.rows.stop), request.options
        mask = np.ones_like(self._ended) if request.mask is None else request.mask[rows]
        if not mask.any():
            return self._native_result(None, {})
        if not mask.all():
            options = {**(options or {}), "reset_mask": mask}
        seed = request.seed[rows] if isinstance(request.seed, list) else request.seed_of(rows.start)
        with self._moving_native():
            self._observations, infos = self._native.reset(seed=seed, options=options)
        self._ended = self._ended & ~mask
        return self._native_result(None, infos)

    def step(self, actions: Any, offsets: list[int] | None = None) -> PartialResult | None:
        """Step single envs, or those at `offsets`, with an action for each."""
        if self._is_native:
            self._single_envs()
            self._may_return_to_native = False  # the next actions will likely be in this form too
        return super().step(actions, offsets)

    def step_batch(self, actions: Any) -> PartialResult | None:
        """Step with a batch of actions."""
        self._return_to_native()
        if not self._is_native:
            return super().step(unstack(self._action_space, copy_arrays(actions)))
        with self._moving_native():
            self._observations, *numbers, infos = self._native.step(actions)
        if self._options["autoreset_mode"] is not AutoresetMode.SAME_STEP:
            self._ended = numbers[1] | numbers[2]
        return self._native_result(numbers, infos)

    def close(self) -> None:
        """Close the envs, in both of their forms."""
        with ExitStack() as stack:
            stack.callback(super().close)
            if self._native is not None:
                self._native.close()
