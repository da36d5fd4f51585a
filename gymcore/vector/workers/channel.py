"""Messages over a socket. Each has a kind, a serial number that its reply repeats, and a body."""

import os
import select
import socket
import struct
import weakref
from collections.abc import Callable
from enum import IntEnum
from typing import Any

_HEADER = struct.Struct("=BIQ")
_HEADER_SIZE = _HEADER.size
_CHUNK = 1 << 16
# Sending to a dead peer must raise, even in a program that has SIGPIPE turned back on.
_QUIETLY = getattr(socket, "MSG_NOSIGNAL", 0)


class Kind(IntEnum):
    """What a message asks for or reports."""

    DONE, FAILED, START, BUILD, ATTACH, RESET, STEP, CALL, SET, UNDO, SAVE, FIT, LOAD, CLOSE = (
        range(14)
    )


def bare(kind: int, serial: int) -> bytes:
    """Return a message that has no body."""
    return _HEADER.pack(kind, serial, 0)


_private: weakref.WeakSet[socket.socket] = weakref.WeakSet()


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
        #: What `send` has not got rid of yet. `flush` tries again.
        self.outbox: Any = b""
        #: The transfers begun and not ended. If an interrupt leaves one, bytes may be missing.
        self.torn = 0

    def send(self, kind: int, serial: int, body: bytes = b"") -> None:
        """Queue a message, and send as much as the socket takes."""
        message = _HEADER.pack(kind, serial, len(body)) + body
        self.outbox = bytes(self.outbox) + message if self.outbox else message
        self.flush()

    def reply(self, kind: int, serial: int, body: bytes) -> None:
        """Send a whole message, on a socket that blocks."""
        self.socket.sendall(_HEADER.pack(kind, serial, len(body)) + body, _QUIETLY)

    def post(self, message: bytes) -> None:
        """Send a bare message to a peer that has read all others. If it is dead, reading tells."""
        try:  # noqa: SIM105 (`suppress` is slow)
            self.socket.send(message, _QUIETLY)
        except ConnectionError:
            pass

    def take(self, expected: bytes) -> bool | None:
        """Read the next message if it is this bare one, or return None if there is none yet.

        Any other must have a body, and is left.
        """
        self.torn += 1
        try:
            data = self.socket.recv(_HEADER_SIZE)
        except OSError:
            data = b""
        if data != expected:
            self._inbox += data
        self.torn -= 1
        return data == expected if data else None

    def flush(self) -> None:
        """Send more of the outbox."""
        pending = self.outbox
        # A short message goes whole or not at all, and an interrupt must not send it twice.
        is_long = len(pending) > 512
        self.outbox, self.torn = b"", self.torn + is_long
        try:
            sent = self.socket.send(pending, _QUIETLY)
        except BlockingIOError:
            sent = 0
        if sent < len(pending):
            self.outbox = memoryview(pending)[sent:]
        self.torn -= is_long

    def receive(self) -> list[tuple[int, int, bytes]]:
        """Read once, and return the messages that this completes. Raise `EOFError` at the end."""
        inbox = self._inbox
        self.torn += 1
        try:
            data = self.socket.recv(1 << 20 if inbox else _CHUNK)
        except BlockingIOError:
            self.torn -= 1
            return []
        if not data:
            raise EOFError
        if len(data) == _HEADER_SIZE and not inbox and not (head := _HEADER.unpack(data))[2]:
            self.torn -= 1
            return [(head[0], head[1], b"")]
        inbox += data
        messages = []
        while len(inbox) >= _HEADER_SIZE:
            kind, serial, length = _HEADER.unpack_from(inbox)
            if len(inbox) < (end := _HEADER_SIZE + length):
                break
            messages.append((kind, serial, bytes(memoryview(inbox)[_HEADER_SIZE:end])))
            del inbox[:end]
        self.torn -= 1
        return messages


class Watch:
    """Waits for any of several sockets to have something to read, or room to write."""

    def __init__(self) -> None:
        self._writing: dict[int, bool] = {}
        self._poll = select.poll() if hasattr(select, "poll") else None
        #: `wait(milliseconds)` returns a pair for each ready socket, with its number first.
        self.wait: Callable[[float], list[tuple[int, int]]] = (
            self._select if self._poll is None else self._poll.poll
        )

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
