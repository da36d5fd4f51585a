"""Messages over a socket. Each has a serial number, which its answer repeats, and a body.

Ctrl-C is raised between two of Python's instructions. So each transfer is one chain of built-in
calls, which also does the buffer's bookkeeping, and no interrupt can lose or repeat a byte.
"""

import os
import select
import socket
import struct
import weakref
from collections.abc import Callable
from typing import Any

_HEADER = struct.Struct("=IQ")
_HEADER_SIZE = _HEADER.size
_ONE_HEADER, _CHUNK, _LONG_CHUNK = (_HEADER_SIZE,), (1 << 16,), (1 << 20,)
# Sending to a dead peer must raise, even in a program that has SIGPIPE turned back on.
_QUIETLY = getattr(socket, "MSG_NOSIGNAL", 0)
_private: weakref.WeakSet[socket.socket] = weakref.WeakSet()


def frame(serial: int, body: bytes = b"") -> bytes:
    """Return a message as it goes over the socket."""
    return _HEADER.pack(serial, len(body)) + body


def keep_private(connection: socket.socket) -> None:
    """Keep a socket out of child processes. A copy there would hide this process's death."""
    connection.set_inheritable(False)
    _private.add(connection)


def _close_private() -> None:
    for connection in list(_private):
        connection.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_close_private)


class Channel:
    """One end of a connection. It never blocks if its socket does not."""

    def __init__(self, connection: socket.socket) -> None:
        self.socket = connection
        keep_private(connection)
        self._inbox = bytearray()
        #: What the socket has not taken yet. `flush` tries again.
        self.outbox = bytearray()

    def send(self, message: bytes) -> None:
        """Queue a message, and send as much as the socket takes."""
        self.outbox += message
        self.flush()

    def flush(self) -> None:
        """Send more of the outbox."""
        sent: Any = map(self.socket.send, (self.outbox,), (_QUIETLY,))
        try:  # noqa: SIM105 (`suppress` is slow)
            any(map(self.outbox.__delitem__, map(slice, sent)))
        except BlockingIOError:
            pass

    def send_now(self, message: bytes) -> None:
        """Send on a socket that blocks, or just a header to a peer that has read all the rest."""
        try:  # noqa: SIM105
            self.socket.sendall(message, _QUIETLY)
        except ConnectionError:  # which the next read will show
            pass

    def take(self, expected: bytes) -> bool | None:
        """Read the next message if it is this empty one, or return None if there is none yet."""
        inbox = self._inbox
        try:
            any(map(inbox.extend, map(self.socket.recv, _ONE_HEADER)))
        except OSError:
            return None
        if inbox != expected:
            return False
        inbox.clear()
        return True

    def receive(self) -> list[tuple[int, bytes]]:
        """Read once, and return the messages that this completes. Raise `EOFError` at the end."""
        inbox, before = self._inbox, len(self._inbox)
        try:
            any(map(inbox.extend, map(self.socket.recv, _LONG_CHUNK if before else _CHUNK)))
        except BlockingIOError:
            return []
        if len(inbox) == before:
            raise EOFError
        messages = []
        while len(inbox) >= _HEADER_SIZE:
            serial, length = _HEADER.unpack_from(inbox)
            if len(inbox) < (end := _HEADER_SIZE + length):
                break
            messages.append((serial, bytes(inbox[_HEADER_SIZE:end]) if length else b""))
            del inbox[:end]
        return messages


class Poller:
    """Waits for any of several sockets to have something to read, or room to write."""

    def __init__(self, *numbers: int) -> None:
        self._writing: dict[int, bool] = {}
        self._poll = select.poll() if hasattr(select, "poll") else None
        #: `wait(milliseconds)` returns a pair for each ready socket, with its number first.
        self.wait: Callable[[float], list[tuple[int, int]]] = (
            self._select if self._poll is None else self._poll.poll
        )
        for number in numbers:
            self.add(number)

    def add(self, number: int, writing: bool = False) -> None:
        """Watch a socket, or change whether room to write counts."""
        self._writing[number] = writing
        if self._poll is not None:
            self._poll.register(number, select.POLLIN | select.POLLOUT * writing)

    def remove(self, number: int) -> None:
        """Stop watching a socket."""
        if self._writing.pop(number, None) is not None and self._poll is not None:
            self._poll.unregister(number)

    def _select(self, milliseconds: float) -> list[tuple[int, int]]:
        writers = [number for number, writing in self._writing.items() if writing]
        ready = select.select(self._writing, writers, (), milliseconds / 1000)
        return [(number, 0) for number in {*ready[0], *ready[1]}]
