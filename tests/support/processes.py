"""What differs between platforms about processes."""

import multiprocessing
import os
import signal
import sys

WINDOWS = sys.platform == "win32"
START_METHODS = multiprocessing.get_all_start_methods()
#: The exit code after `die`. Windows has no signals, and ends the process with this number.
KILLED = signal.SIGTERM.value if WINDOWS else -signal.SIGKILL.value


def die():
    """End this process from outside Python, with no chance to clean up."""
    os.kill(os.getpid(), abs(KILLED))


def kill(process):
    """Kill a worker, and wait until it has gone."""
    process.kill()
    process.join()
