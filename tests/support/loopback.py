"""Running a command with loopback as its only network, or not at all.

Ray asks cloud metadata services whatever its settings, so the tests never start it another way.
`python tests/support/loopback.py COMMAND...` does the same from a shell.
"""

import os
import shutil
import socket
import struct
import subprocess
import sys

SETTINGS = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
_SIOCGIFFLAGS, _SIOCSIFFLAGS, _UP, _REQUEST = 0x8913, 0x8914, 1, struct.Struct("16sH22x")


class NotIsolated(RuntimeError):
    def __init__(self, reason):
        super().__init__(f"this runs only with loopback as its only network, but {reason}")


def _flags(operation, interface, flags=0):
    """Read or set an interface's flags as `ip link` does, on a machine that may not have `ip`."""
    import fcntl

    with socket.socket() as handle:
        request = _REQUEST.pack(interface.encode(), flags)
        return _REQUEST.unpack(fcntl.ioctl(handle, operation, request))[1]


def _other_networks():
    if sys.platform != "linux":
        raise NotIsolated(f"that takes a network namespace of Linux, and this is {sys.platform}")
    names = [name for _, name in socket.if_nameindex() if name != "lo"]
    return [name for name in names if _flags(_SIOCGIFFLAGS, name) & _UP]


def require():
    """Raise unless this process is as `command` would have started it."""
    advice = "Run it through tests/support/loopback.py"
    if others := _other_networks():
        raise NotIsolated(f"this process also has {', '.join(others)}. {advice}")
    if unset := [name for name, value in SETTINGS.items() if os.environ.get(name) != value]:
        raise NotIsolated(f"{unset[0]} is not {SETTINGS[unset[0]]}. {advice}")


def command(words):
    """Return a command that runs `words` in a network of its own, or raise `NotIsolated`."""
    words = ["env", *(f"{name}={value}" for name, value in SETTINGS.items()), *map(str, words)]
    if not _other_networks():  # as in a container without a network, which may forbid `unshare`
        return words
    if not shutil.which("unshare"):
        raise NotIsolated("the program `unshare` is missing. Install util-linux")
    unshare = ["unshare", "--net", *(["--map-root-user"] if os.geteuid() else []), "--"]
    trial = subprocess.run([*unshare, "true"], capture_output=True, text=True)
    if trial.returncode:
        raise NotIsolated(
            f"no network namespace can be made here ({trial.stderr.strip()}). Run it as root, "
            "allow user namespaces, or use a container without a network"
        )
    return [*unshare, sys.executable, "-P", __file__, "--inside", *words]


if __name__ == "__main__":
    if sys.argv[1:2] == ["--inside"]:
        _flags(_SIOCSIFFLAGS, "lo", _UP)
        isolated = sys.argv[2:]
    else:
        try:
            isolated = command(sys.argv[1:])
        except NotIsolated as refusal:
            sys.exit(f"{sys.argv[1]}: {refusal}")
    os.execvp(isolated[0], isolated)
