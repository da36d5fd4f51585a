"""Ending a worker when its parent ends, however that happens and whatever the worker is doing."""

import os
import signal
import socket
import sys
import threading
from contextlib import suppress

from gymcore.vector.distributed.local.channel import keep_private


def exit_with_parent(parent: socket.socket) -> None:
    """Die as soon as the other end of `parent` closes. Nothing is ever sent on it."""
    keep_private(parent)
    if sys.platform == "linux":
        import fcntl

        # The kernel does the killing, so it works in native code that holds the GIL. Unlike
        # PR_SET_PDEATHSIG, it follows the parent process and not the thread that forked.
        fcntl.fcntl(parent, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(parent, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(parent, fcntl.F_SETFL, os.O_ASYNC | os.O_NONBLOCK)
        with suppress(BlockingIOError):
            os.read(parent.fileno(), 1)
            os._exit(1)  # the parent was gone already
    else:
        threading.Thread(target=_exit_at_end, args=(parent,), daemon=True).start()


def _exit_at_end(parent: socket.socket) -> None:
    with suppress(OSError):
        parent.recv(1)
    os._exit(1)
