"""Where a batch is in its life, and so which calls it must refuse."""

import numpy as np

from gymcore._internal.typing import Array
from gymcore.utils.pickling import pickled_as
from gymcore.vector.arguments import refuse_ended, refuse_until_reset
from gymcore.vector.vector_env import AutoresetMode


@pickled_as("gymcore.vector:status")
class BatchStatus:
    """Whether a batch has started, which envs have ended, and whether a call failed."""

    def __init__(self, num_envs: int, mode: AutoresetMode) -> None:
        self.started = False
        #: What stopped a call half-way. Only a reset of all envs clears it.
        self.failure: str | None = None
        #: The envs that await a reset. A backend that does autoreset elsewhere, as in its workers,
        #: need only keep this while autoreset `is_disabled`.
        self.ended = np.zeros(num_envs, bool)
        self.is_disabled = mode is AutoresetMode.DISABLED

    def check_reset(self, mask: Array | None) -> None:
        """Refuse to reset only some envs while the others have no observations."""
        if mask is not None and (self.failure or not self.started):
            refuse_until_reset(self.failure)

    def check_step(self, needs_reset: bool = True) -> None:
        """Refuse a step that would give stale results. Single envs judge their first one."""
        if self.failure or (needs_reset and not self.started):
            refuse_until_reset(self.failure)
        if self.is_disabled and self.ended.any():
            refuse_ended(np.flatnonzero(self.ended).tolist())

    def note_reset(self, mask: Array | None) -> None:
        """Note that these envs, or all, have been reset."""
        self.ended = np.zeros_like(self.ended) if mask is None else self.ended & ~mask
        self.started, self.failure = True, None

    def note_failure(self, error: BaseException) -> None:
        """Note that `error` has stopped a call after some envs had moved."""
        self.failure = repr(error)

    def restore(self, started: bool, failure: str | None, ended: object) -> None:
        """Take over the status of another batch."""
        self.started, self.failure, self.ended = started, failure, np.array(ended, bool)
