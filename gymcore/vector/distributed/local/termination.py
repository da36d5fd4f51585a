"""The signals that end a worker, which it turns into a chance to close its envs."""

import os
import signal
import sys
from typing import Any

#: Makes a worker give up the call that it is stuck in. Programs seldom use this one themselves.
ABANDON: int | None = getattr(signal, "SIGVTALRM", None)
# How long a call may go on after SIGTERM.
_CALL_SECONDS = 2


class Termination:
    """Handles a worker's signals, by raising `SystemExit` at most once."""

    def __init__(self) -> None:
        #: The worker sets these while it carries out a call, and from when it closes its envs.
        self.is_busy = self.is_closing = False
        self.is_terminated = self.has_abandoned = False
        # Ctrl-C reaches the whole process group, and is the parent's to report. A handler, unlike
        # SIG_IGN, is not inherited by programs that the envs run.
        signal.signal(signal.SIGINT, lambda *_: None)
        if sys.platform != "win32":
            signal.signal(signal.SIGTERM, self._terminate)
            signal.signal(signal.SIGVTALRM, self._abandon)
            os.register_at_fork(after_in_child=self._leave_child_alone)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGINT})

    def _leave_child_alone(self) -> None:
        if signal.getsignal(signal.SIGTERM) == self._terminate:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)

    def _terminate(self, *_: Any) -> None:
        """A job scheduler sends SIGTERM to the workers too, and not only to their parent."""
        if self.is_closing or self.is_terminated:
            return
        self.is_terminated = True
        if not self.is_busy:
            raise SystemExit
        signal.signal(signal.SIGALRM, self._abandon)
        signal.alarm(_CALL_SECONDS)

    def _abandon(self, *_: Any) -> None:
        if self.is_busy and not (self.is_closing or self.has_abandoned):
            self.has_abandoned = True
            raise SystemExit

    def finish(self) -> None:
        """Die of SIGTERM if that is what ended the work, so that the parent can say so."""
        if self.is_terminated:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            signal.raise_signal(signal.SIGTERM)
