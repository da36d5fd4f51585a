"""`call` and `set_attr` on the workers, each entered in the journals that restarts rely on."""

from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any

from gymcore.vector.distributed.changes import Change
from gymcore.vector.distributed.serialization import pack
from gymcore.vector.distributed.supervisor import PendingCall, Supervisor


class MethodCall:
    """A `call` of every env, which begins at once."""

    def __init__(
        self, supervisor: Supervisor, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> None:
        self._supervisor, self._name = supervisor, name
        self._first_argument = args[0] if args else kwargs.get("name", kwargs.get("key"))
        self._is_watched = supervisor.recovery.is_enabled and name != "render"
        self._message = message = pack(("call", name, args, kwargs, self._is_watched))
        supervisor.is_calling = True
        self.pending = supervisor.send(dict.fromkeys(range(len(supervisor.shares)), message))

    def finish(self, timeout: float | None) -> tuple[Any, ...]:
        """Wait for each env's result."""
        try:
            self._supervisor.receive(self.pending, timeout)
        finally:
            # A call that is given up counts as stuck, unless it was `close` that ended the wait.
            self._supervisor.is_calling = self._supervisor.is_closed
            if self._is_watched:
                self._note_changes()
        self._supervisor.raise_failure(self.pending)
        return tuple(self.pending.joined())

    def _note_changes(self) -> None:
        """Take apart the answers to a call that is watched."""
        call = self.pending
        for index in call.waiting:
            self._supervisor.recovery.journals[index].note_unanswered(self._name)
        answers, call.results = call.results, {}
        with ExitStack() as stack:  # all of them, even if one cannot be unpickled
            for index, (answer, change) in answers.items():
                stack.callback(self._note_change, index, change)
                stack.callback(self._supervisor.unpack, call, index, answer)

    def _note_change(self, index: int, change: Change) -> None:
        journal, results = self._supervisor.recovery.journals[index], self.pending.results
        journal.note_call(
            self._name, self._first_argument, self._message, change, results.get(index)
        )


def set_attribute(supervisor: Supervisor, name: str, values: Iterable[Any]) -> None:
    """Give each env its value, or none if one refuses."""
    call = supervisor.send(supervisor.to_each(list(values), "set_attr", name))
    try:
        supervisor.receive(call)
    except BaseException:
        _note_attribute(supervisor, call, name)
        raise
    if call.failures:
        # Also those that were too slow to be waited for, which may have set it since.
        reached = call.messages.keys() - {*call.queued, *call.failures}
        supervisor.receive(supervisor.send(dict.fromkeys(reached, pack(("undo",)))))
        supervisor.raise_failure(call)
    _note_attribute(supervisor, call, name)


def _note_attribute(supervisor: Supervisor, call: PendingCall, name: str) -> None:
    for index in call.results.keys() | call.waiting if supervisor.recovery.is_enabled else ():
        supervisor.recovery.journals[index].note_attribute(name, call.messages[index])
