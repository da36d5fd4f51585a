"""The batch that the user of a sharded backend holds."""

import atexit
import weakref
from typing import Any

import numpy as np

from gymcore._internal.checks import require_integer
from gymcore.core import ActType, ObsType
from gymcore.spaces import Space
from gymcore.spaces.batched_values import assemble, leaves
from gymcore.spaces.space import ArraySpace
from gymcore.vector import arguments, layout
from gymcore.vector.distributed.env import DistributedVectorEnv
from gymcore.vector.distributed.hosts import Hosts
from gymcore.vector.distributed.recovery import Recovery
from gymcore.vector.distributed.serialization import pack
from gymcore.vector.distributed.sharded.runner import BatchFn
from gymcore.vector.distributed.sharded.supervisor import ShardSupervisor
from gymcore.vector.vector_env import AutoresetMode


class ShardedVectorEnv(DistributedVectorEnv[ObsType, ActType]):
    """Divides its sub-environments among workers, each of which runs a vector env of its own.

    A worker gets one message per step. The results and snapshots are those of `AsyncVectorEnv`.

    Args:
        batch_fn: Builds a worker's vector env, given `(count, vectorization_mode, vector_kwargs)`,
            as `functools.partial(gymcore.make_vec, spec)` does.
        num_envs: The number of sub-environments.
        hosts: Starts the workers and carries their messages. The vector env closes it, also if it
            fails to be built.
        num_workers: The number of workers, or `"auto"` for `hosts.room()`.
        num_threads: The most threads that a worker uses.
        timeout: The most seconds that any call but `close` may take, or None for no limit.
        on_failure: What happens when a worker dies or times out. `"raise"` raises `WorkerError`,
            and `"restart"` replaces the worker.
        max_restarts: The most workers to replace in all, or None for no limit.
        autoreset_mode: When a sub-environment whose episode has ended is reset.
        observation_mode: `"same"` if all observation spaces are equal, `"different"` if their
            bounds differ, or a pair of the batched space and a single env's.
        copy: Has no effect, as the returned arrays are always new.
        batch_size: Turns on first-ready stepping, in which `recv` returns this many
            sub-environments.
    """

    snapshot_keys = []

    def __init__(
        self,
        batch_fn: BatchFn,
        num_envs: int,
        hosts: Hosts,
        *,
        num_workers: int | str = "auto",
        num_threads: int = 1,
        timeout: float | None = None,
        on_failure: str = "raise",
        max_restarts: int | None = 100,
        autoreset_mode: str | AutoresetMode = AutoresetMode.NEXT_STEP,
        observation_mode: str | tuple[Space, Space] = "same",
        copy: bool = True,
        batch_size: int | None = None,
    ) -> None:
        try:
            count = require_integer("num_envs", num_envs, 1, arguments.MAX_ENVS)
            self.batch_size = arguments.read_batch_size(batch_size, count)
            self.autoreset_mode = AutoresetMode(autoreset_mode)
            observation_mode = layout.read_observation_mode(observation_mode)
            recovery = Recovery(count, on_failure, max_restarts)
            seconds = arguments.read_timeout(timeout)
            options = {
                "autoreset_mode": self.autoreset_mode,
                "observation_mode": observation_mode,
                "num_threads": require_integer("num_threads", num_threads, 1),
            }
            is_auto = isinstance(num_workers, str) and num_workers == "auto"
            workers = arguments.read_workers(hosts.room() if is_auto else num_workers, count)
            shares = layout.share_out(count, workers)
            supervisor = ShardSupervisor(batch_fn, options, hosts, shares, recovery, seconds)
        except BaseException:
            hosts.close()
            raise
        self._start(supervisor, observation_mode)
        # Exit handlers run last to first, so this comes before that of the hosts' own library.
        atexit.register(self._finalizer)
        weakref.finalize(self, atexit.unregister, self._finalizer).atexit = False
        if self.batch_size is not None:
            self._start_first_ready(lambda actions: pack(("step_batch", actions)))

    def local_backends(self) -> tuple[str, ...]:
        """Ask each worker for the name of the class of batch that steps its envs at present."""
        self._finish_steps("local_backends")
        return tuple(self._run(self._supervisor.to_all("backend")).joined())

    def _step_messages(self, actions: Any) -> dict[int, bytes]:
        """Send a share of the arrays where that is safe, which a compiled batch takes as it is."""
        space = self.single_action_space
        if not all(isinstance(leaf, ArraySpace) for leaf, _ in leaves(space)):
            return super()._step_messages(actions)
        if not self._strict_actions:
            layout.split_actions(self, actions)  # refuses a wrong number
            if not all(type(column) is np.ndarray for _, column in leaves(space, actions)):
                return super()._step_messages(actions)
        columns = [c if isinstance(c, np.ndarray) else list(c) for _, c in leaves(space, actions)]
        shares = self._supervisor.shares
        batches = (assemble(space, (c[envs.start : envs.stop] for c in columns)) for envs in shares)
        return {index: pack(("step_batch", batch)) for index, batch in enumerate(batches)}
