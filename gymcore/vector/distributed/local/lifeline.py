"""Ending a worker when its parent ends, however that happens and whatever the worker is doing."""

import os
import signal
import socket
import sys
import threading
from contextlib import suppress

from gymcore.vector.distributed.local.channel import keep_private


def hold(lifeline: socket.socket) -> None:
    """Die as soon as the other end of `lifeline` closes. Nothing is ever sent on it."""
    keep_private(lifeline)
    if sys.platform == "linux":
        import fcntl

        # The kernel does the killing, so it works in native code that holds the GIL. Unlike
        # PR_SET_PDEATHSIG, it follows the parent process and not the thread that forked.
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC | os.O_NONBLOCK)
        with suppress(BlockingIOError):
            os.read(lifeline.fileno(), 1)
            os._exit(1)  # the parent was gone already
    else:
        threading.Thread(target=_exit_at_end, args=(lifeline,), daemon=True).start()


def _exit_at_end(lifeline: socket.socket) -> None:
    with suppress(OSError):
        lifeline.recv(1)
    os._exit(1)
