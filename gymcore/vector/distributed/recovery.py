"""Carrying on after a worker is lost: what its envs report, and how they are seeded."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from gymcore import logger
from gymcore._internal.checks import describe, require_integer
from gymcore.error import InvalidValue, WorkerError
from gymcore.spaces import Space
from gymcore.spaces.batched_values import unstack
from gymcore.vector.arguments import ResetRequest
from gymcore.vector.block import EnvBlock
from gymcore.vector.distributed.journal import Journal, replay
from gymcore.vector.restarted_env import RestartedEnv


class RestartState(NamedTuple):
    """What a new worker takes over from a lost one."""

    #: Each env's last good observation, or None if there had been no reset.
    observations: list[Any] | None
    seeds: list[int]
    changes: list[bytes]

    def apply_to(self, block: EnvBlock) -> None:
        """Make the new envs of `block` take the place of the lost ones."""
        for change in self.changes:
            replay(change, block)
        # A checkpoint also has the episodes of its time, which are long gone.
        block.envs = [env.env if isinstance(env, RestartedEnv) else env for env in block.envs]
        block.observations, block.ended = [None] * len(block.envs), [False] * len(block.envs)
        if self.observations is not None:
            block.envs = list(map(RestartedEnv, block.envs, self.observations, self.seeds))
            block.observations = list(self.observations)


class Recovery:
    """What a batch must remember to replace its workers. With `on_failure="raise"`, nothing."""

    def __init__(self, num_envs: int, on_failure: str, max_restarts: int | None) -> None:
        if on_failure not in ("raise", "restart"):
            raise InvalidValue(
                f'on_failure: expected "raise" or "restart", found {describe(on_failure)}'
            )
        if max_restarts is not None:
            require_integer("max_restarts", max_restarts, 0)
        self.is_enabled, self.max_restarts = on_failure == "restart", max_restarts
        self.restarts = 0
        self.note_batch(None)
        #: By the index of the worker.
        self.journals: defaultdict[int, Journal] = defaultdict(Journal)
        #: The envs whose loss the next step will report.
        self.lost = np.zeros(num_envs, bool)
        self._seeds: list[int | None] = [None] * num_envs
        self._losses = [0] * num_envs

    def note_batch(self, observations: Any) -> None:
        """Keep a batch of observations that no worker can have half-written, or None."""
        self._batch, self._newer = observations, dict[int, Any]()

    def note_observations(self, observations: dict[int, Any]) -> None:
        """Keep newer observations of some envs."""
        self._newer |= observations

    def note_reset(self, request: ResetRequest, envs: list[int]) -> None:
        """Note that these envs have been reset."""
        self.lost[envs] = False
        for index in envs:
            if (seed := request.seed_of(index)) is not None:
                self._seeds[index] = seed

    def get_state(self) -> dict[str, Any]:
        """Return what decides the results of later losses, for a snapshot."""
        return {"seeds": self._seeds, "lives": self._losses, "lost": self.lost}

    def set_state(self, state: dict[str, Any] | None) -> None:
        """Take over the result of `get_state`, or None from a batch that kept no such record."""
        if state is None:
            self._seeds, self._losses = [None] * len(self.lost), [0] * len(self.lost)
            self.lost = np.zeros_like(self.lost)
            return
        self._seeds, self._losses, self.lost = state["seeds"], state["lives"], state["lost"]

    def report(self, infos: dict[str, Any]) -> None:
        """Mark, in the infos of a step, the envs that have been lost since the one before."""
        if self.lost.any():
            infos |= {"worker_failed": self.lost.copy(), "_worker_failed": self.lost.copy()}
            self.lost[:] = False

    def take_lost(self, envs: list[int]) -> list[int]:
        """Return those of these envs whose loss has not been reported, and count it as reported."""
        lost = [index for index in envs if self.lost[index]]
        self.lost[lost] = False
        return lost

    def plan_restart(
        self, cause: WorkerError, worker: int, envs: range, observation_space: Space
    ) -> RestartState:
        """Return what a lost worker's replacement takes over, or raise if there is to be none."""
        if not self.is_enabled:
            raise cause
        if self.max_restarts is not None and self.restarts >= self.max_restarts:
            raise type(cause)(
                f"max_restarts={self.max_restarts} is used up, and {cause}"
            ) from cause
        if (missing := self.journals[worker].missing) is not None:
            raise type(cause)(
                f"{cause}. New envs might lack the parameters of the old ones, as {missing}"
            ) from cause
        self.restarts += 1
        self.lost[envs.start : envs.stop] = True
        logger.warn(f"{cause}. It is being replaced (restart {self.restarts})")
        last = (
            {} if self._batch is None else dict(enumerate(unstack(observation_space, self._batch)))
        )
        last |= self._newer
        return RestartState(
            [last[index] for index in envs] if envs.start in last else None,
            list(map(self._new_seed, envs)),
            self.journals[worker].entries,
        )

    def _new_seed(self, index: int) -> int:
        # It depends on nothing but this env's seed and its losses. It has 32 bits, which any
        # engine takes, and the top one set, which keeps it clear of the seeds that people choose.
        self._losses[index] += 1
        sequence = np.random.SeedSequence(
            self._seeds[index], spawn_key=(index, self._losses[index])
        )
        return int(sequence.generate_state(1)[0]) | 1 << 31
