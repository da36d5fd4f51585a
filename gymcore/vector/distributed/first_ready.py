"""First-ready stepping: the work that envs have been sent, and the results that await a `recv`."""

import copy
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from gymcore._internal.typing import Array
from gymcore.error import InvalidValue
from gymcore.spaces import Space
from gymcore.spaces.batched_values import assemble, leaves, stack_values, unstack
from gymcore.spaces.space import ArraySpace
from gymcore.vector.arguments import ResetRequest
from gymcore.vector.distributed.serialization import pack
from gymcore.vector.distributed.supervisor import PendingCall, Supervisor
from gymcore.vector.infos import add_info, info_of
from gymcore.vector.vector_env import BatchResult


class _Job(NamedTuple):
    """One message's worth of work for some of a worker's envs: a step, or else a reset."""

    envs: list[int]
    reset: ResetRequest | None = None


class FirstReady:
    """A queue of jobs for each worker, and one of finished envs, which none can overtake.

    A worker has one message at a time. Steps that are sent meanwhile go together in its next.
    `actions` has a row for each env if the action space is one array, and `step_message(rows)`
    makes a worker step all of its envs with theirs. `shared` has the shared array, or None, of
    each leaf of the observations and then of the rewards and the two flags.
    """

    def __init__(
        self,
        supervisor: Supervisor,
        space: Space,
        actions: Array | None,
        step_message: Callable[[Array], bytes],
        shared: list[Array | None] | None,
    ) -> None:
        self._supervisor, self._space = supervisor, space
        self._actions, self._step_message = actions, step_message
        self._worker_of = [index for index, envs in enumerate(supervisor.shares) for _ in envs]
        self._leaves, count = [leaf for leaf, _ in leaves(space)], len(self._worker_of)
        # Each env's latest results. They are copies, as a worker rewrites the rows of all its envs.
        self._columns: list[Array] = [
            np.empty((count, *leaf.shape), leaf.dtype)
            if isinstance(leaf, ArraySpace)
            else np.empty(count, object)
            for leaf in self._leaves
        ]
        self._columns.append(np.zeros((count, *supervisor.reward_shape)))
        self._columns += [np.zeros(count, bool), np.zeros(count, bool)]
        self._shared = shared or [None] * len(self._columns)
        pairs = [(a, b) for a, b in zip(self._columns, self._shared, strict=True) if b is not None]
        self._is_plain, self._everyone = isinstance(space, ArraySpace), np.ones(count, bool)
        # Most messages are for all of a worker's envs, and these make that case quick.
        self._envs_of = list(map(list, supervisor.shares))
        self._views = [
            [(own[s.start : s.stop], other[s.start : s.stop]) for own, other in pairs]
            for s in (supervisor.shares if len(pairs) == len(self._columns) else ())
        ]
        self.clear()

    def clear(self) -> None:
        """Forget all work and all results."""
        #: The envs that have been sent work, and whose results have not been taken.
        self.busy = set[int]()
        self._ready: list[int] = []
        self._infos: dict[int, list[Any]] = {}
        self._other_actions: dict[int, Any] = {}
        self._call = PendingCall({})
        self._running: dict[int, _Job] = {}
        self._jobs: list[deque[_Job]] = [deque() for _ in self._supervisor.shares]

    def fits(self, actions: Any, count: int) -> bool:
        """Tell whether these are `count` actions in an array of the space's own dtype."""
        own = self._actions
        if own is None or type(actions) is not np.ndarray:
            return False
        return bool(actions.dtype == own.dtype and actions.shape == (count, *own.shape[1:]))

    def step(self, envs: list[int], actions: Any) -> None:
        """Begin a step of idle envs, with an array that `fits` or a list that nobody changes."""
        if self._actions is None or type(actions) is list:
            self._other_actions.update(zip(envs, actions, strict=True))
        elif envs and envs == self._envs_of[worker := self._worker_of[envs[0]]]:
            (rows := self._actions[envs[0] : envs[-1] + 1])[...] = actions
            self.busy.update(envs)
            self._running[worker] = _Job(envs)
            self._supervisor.send({worker: self._step_message(rows)}, self._call)
            return
        else:
            self._actions[envs] = actions
        self.submit(envs)

    def restart(self, request: ResetRequest) -> None:
        """Forget everything, and begin a reset of all envs."""
        self.clear()
        self.submit(list(range(len(self._worker_of))), request)

    def submit(self, envs: list[int], reset: ResetRequest | None = None) -> None:
        """Queue a `reset` of these idle envs, or else a step."""
        self.busy.update(envs)
        groups: dict[int, list[int]] = {}
        for env in envs:
            groups.setdefault(self._worker_of[env], []).append(env)
        for worker, group in groups.items():
            jobs = self._jobs[worker]
            if jobs and reset is jobs[-1].reset:
                jobs[-1].envs.extend(group)
            else:
                jobs.append(_Job(group, reset))
        self._dispatch([worker for worker in groups if worker not in self._running])

    def _dispatch(self, workers: Iterable[int]) -> None:
        messages = {}
        for worker in workers:
            if jobs := self._jobs[worker]:
                job = self._running[worker] = jobs.popleft()
                job.envs.sort()
                messages[worker] = self._message(job, self._supervisor.shares[worker])
        if messages:
            self._supervisor.send(messages, self._call)

    def _message(self, job: _Job, share: range) -> bytes:
        if job.reset is not None:
            return pack(("reset", job.reset))
        envs, other = job.envs, self._other_actions
        own: Any = self._actions
        offsets = None if len(envs) == len(share) else [env - share.start for env in envs]
        if other and not other.keys().isdisjoint(envs):
            return pack(("step", [other.pop(e) if e in other else own[e] for e in envs], offsets))
        if offsets is None:
            return self._step_message(own[share.start : share.stop])
        return pack(("step", own[envs], offsets))

    def wait(self, count: int | None = None) -> None:
        """Wait until that many envs are ready, or all the busy ones. Raise what an env raised."""
        call, supervisor = self._call, self._supervisor
        wanted = len(self.busy) if count is None else count
        # Look even if there are enough, to give idle workers their next jobs and find hung ones.
        while self._running:
            supervisor.receive(call, count=int(len(self._ready) < wanted), may_repeat=True)
            supervisor.raise_failure(call)
            results, call.results = call.results, {}
            for worker, result in results.items():
                self._store(worker, result)
            self._dispatch(results)
            if len(self._ready) >= wanted:
                return

    def _store(self, worker: int, result: Any) -> None:
        """Keep the results of a worker's job, whose envs are then ready."""
        job, share = self._running.pop(worker), self._supervisor.shares[worker]
        envs, (observed, numbers, infos) = job.envs, result or ((), None, None)
        if self._views and len(envs) == len(share):
            for own, shared in self._views[worker]:
                own[...] = shared
        else:
            sent = [*(observed or [None] * len(self._leaves)), *(numbers or [None] * 3)]
            self._copy_rows(np.array(envs), share.start, sent)
        for column in self._columns[-3:] if job.reset else ():
            column[envs] = 0
        if infos:
            if isinstance(infos, dict):
                infos = [(env, info_of(infos, env - share.start)) for env in envs]
            for env, info in infos:
                self._infos.setdefault(env, []).append(info)
        if (recovery := self._supervisor.recovery).is_enabled:
            observations = unstack(self._space, copy.deepcopy(self._gather(np.array(envs))[0]))
            recovery.note_observations(dict(zip(envs, observations, strict=True)))
            if job.reset is not None:
                recovery.note_reset(job.reset, envs)
            for env in recovery.take_lost(envs):
                self._infos.setdefault(env, []).append({"worker_failed": True})
        self._ready += envs

    def _copy_rows(self, ids: Array, first: int, sent: list[Any]) -> None:
        """Copy from shared memory, or from what was `sent` for the envs from `first` on."""
        for column, shared, part in zip(self._columns, self._shared, sent, strict=True):
            if shared is not None:
                column[ids] = shared.take(ids, 0)
            elif part is not None:
                part = np.fromiter(part, object) if column.dtype == object else part
                column[ids] = part.take(ids - first, 0)

    def _gather(self, ids: Array) -> list[Any]:
        """Return the observations, rewards and two flags of these envs, in new arrays."""
        columns = [column.take(ids, 0) for column in self._columns]
        if self._is_plain:
            return columns
        *parts, rewards, terminated, truncated = columns
        observed = (
            stack_values(leaf, part) if part.dtype == object else part
            for leaf, part in zip(self._leaves, parts, strict=True)
        )
        return [assemble(self._space, observed), rewards, terminated, truncated]

    def take(self, count: int) -> BatchResult[Any, Array]:
        """Wait for that many envs, and return the results of the first, which become idle."""
        self.wait(count)
        envs = self._ready[:count]
        del self._ready[:count]
        self.busy.difference_update(envs)
        infos: dict[str, Any] = {}
        for row, env in enumerate(envs) if self._infos else ():
            for info in self._infos.pop(env, ()):
                add_info(infos, info, row, count)
        if "env_id" in infos:
            raise InvalidValue("an env's info has the key 'env_id', which recv() needs: rename it")
        infos["env_id"], infos["_env_id"] = np.array(envs), self._everyone[:count].copy()
        observations, rewards, terminated, truncated = self._gather(infos["env_id"])
        return observations, rewards, terminated, truncated, infos

    def get_state(self) -> dict[str, Any]:
        """Return the results that have not been taken, without their observations."""
        infos = [self._infos.get(env, []) for env in self._ready]
        return {"envs": self._ready, "numbers": self._columns[-3:], "infos": infos}

    def set_state(self, state: dict[str, Any] | None, observations: Any) -> None:
        """Take over the result of `get_state`, if any, and the observations of the whole batch."""
        self.clear()
        if state is None:
            return
        self._ready, self.busy = state["envs"], set(state["envs"])
        self._infos = dict(zip(self._ready, state["infos"], strict=True))
        saved = [part for _, part in leaves(self._space, observations)] + state["numbers"]
        for column, part in zip(self._columns, saved, strict=True):
            column[...] = np.fromiter(part, object) if column.dtype == object else part
