"""The calls of first-ready stepping, which check their arguments and pass them to the queues."""

import pickle
from collections.abc import Callable, Iterable
from typing import Any

from gymcore._internal.checks import describe
from gymcore._internal.typing import Array
from gymcore.core import ActType, ObsType
from gymcore.error import (
    AlreadyPendingCallError,
    NoAsyncCallError,
    ResetNeeded,
    UnsupportedOverride,
)
from gymcore.spaces.actions import check_action
from gymcore.spaces.batched_values import create_empty_array
from gymcore.spaces.space import ArraySpace
from gymcore.utils.data import copy_arrays
from gymcore.vector import arguments, layout
from gymcore.vector.distributed.base import WorkerVectorEnv, reports_closing
from gymcore.vector.distributed.first_ready import FirstReady
from gymcore.vector.distributed.serialization import pack
from gymcore.vector.partial_batches import refuse_first_ready
from gymcore.vector.vector_env import BatchResult


class FirstReadyVectorEnv(WorkerVectorEnv[ObsType, ActType]):
    """Adds `async_reset`, `send` and `recv`, which need a `batch_size`."""

    snapshot_keys = []
    #: How many envs `recv` returns.
    batch_size: int | None = None
    _first_ready: FirstReady | None = None

    def _start_first_ready(
        self,
        step_message: Callable[[Array], bytes],
        actions: Array | None = None,
        shared: list[Array | None] | None = None,
    ) -> None:
        if actions is None and isinstance(self.single_action_space, ArraySpace):
            actions = create_empty_array(self.single_action_space, self.num_envs)
        space = self._space_of_results()
        self._first_ready = FirstReady(self._supervisor, space, actions, step_message, shared)

    def _finish_steps(self, call: str) -> None:
        """Check the state, and wait for all that `send` has begun. `recv` still returns it."""
        self._check_state(call)
        if self._first_ready is not None and not self._status.failure:
            self._do_or_require_reset(self._first_ready.wait)

    def _refuse_busy(self, call: str, envs: Iterable[int]) -> None:
        if self._first_ready is not None and (busy := self._first_ready.busy.intersection(envs)):
            raise AlreadyPendingCallError(
                f"{call}: envs {describe(sorted(busy))} are busy until recv() has returned them",
                "send",
            )

    def _check_first_ready(self, call: str, needs_reset: bool = True) -> FirstReady:
        self._check_state(call)
        if needs_reset and self._first_ready and (self._status.failure or not self._status.started):
            arguments.refuse_until_reset(self._status.failure)
        return self._first_ready or refuse_first_ready(self)

    @reports_closing
    def async_reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> None:
        """Begin a reset of every env, or of those in `options["reset_mask"]`, for `recv`.

        Args:
            seed: An integer, which gives sub-environment `i` the seed `seed + i`, or a list with a
                seed or None for each.
            options: Passed to each sub-environment. A boolean array under `"reset_mask"` resets
                only those that it marks.
        """
        queue = self._check_first_ready("async_reset", needs_reset=False)
        request = arguments.read_reset(self.num_envs, seed, options)
        request = pickle.loads(pack(request))  # it may wait, while the caller changes its options
        self._status.check_reset(request.mask)
        envs = self._indices_of(request.mask)
        if request.mask is None:
            self._finish_steps("async_reset")
            self._do_or_require_reset(queue.restart, request)
        else:
            self._refuse_busy("async_reset", envs)
            self._do_or_require_reset(queue.submit, envs, request)
        self._status.note_reset(request.mask)

    @reports_closing
    def send(self, actions: ActType, env_ids: Any) -> None:
        """Begin a step of some sub-environments. If one is refused, none of them steps.

        Args:
            actions: An action for each of `env_ids`.
            env_ids: The indices of the sub-environments, none of which may be busy.
        """
        queue = self._check_first_ready("send")
        envs = arguments.read_env_ids(self.num_envs, env_ids)
        self._refuse_busy("send", envs)
        if self._status.is_disabled and (ended := [i for i in envs if self._status.ended[i]]):
            raise ResetNeeded(
                f"the episodes of envs {describe(ended)} have ended, and autoreset is disabled: "
                'call async_reset(options={"reset_mask": mask}) for them'
            )
        if self._strict_actions and envs:
            check_action(self.single_action_space, actions, len(envs))
        if not queue.fits(actions, len(envs)):
            each = layout.split_actions(self, actions, len(envs))
            actions = copy_arrays(pickle.loads(pack(each)), "C")
        self._do_or_require_reset(queue.step, envs, actions)

    @reports_closing
    def recv(self) -> BatchResult[ObsType, Array]:
        """Return the results of the first `batch_size` envs to be ready, in `infos["env_id"]`."""
        queue, count = self._check_first_ready("recv"), self.batch_size or 0
        if not self._merges_infos():
            raise UnsupportedOverride(
                f"{type(self).__name__}._add_info is written for whole batches, and recv() returns "
                "partial ones: change the infos that recv() returns instead"
            )
        if len(queue.busy) < count:
            raise NoAsyncCallError(
                f"recv() would wait for ever: it returns {count} envs, and {len(queue.busy)} are "
                "busy. send() actions to more of them first",
                "recv",
            )
        result: BatchResult[ObsType, Array] = self._do_or_require_reset(queue.take, count)
        if self._shaped is not None:
            observations, rewards, terminated, truncated, infos = result
            deliver = self._shaped.deliver
            rewards = self._do_or_require_reset(deliver, rewards, infos, infos["env_id"])
            result = observations, rewards, terminated, truncated, infos
        if self._status.is_disabled:
            self._status.ended[result[4]["env_id"]] = result[2] | result[3]
        return result
