"""What the sessions that start Ray share. `test_ray.py` runs them."""

import time

import pytest

# Ray leaves its log files and its processes' handles to the garbage collector.
RAYS_WARNINGS = [
    pytest.mark.filterwarnings("ignore::ResourceWarning"),
    pytest.mark.filterwarnings("ignore::FutureWarning:ray"),
]


def eventually(condition):
    """Wait for something that Ray does in the background. The test's time limit bounds this."""
    while not condition():
        time.sleep(0.05)


def is_running(pid):
    try:
        with open(f"/proc/{pid}/stat") as status:
            return status.read().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False
