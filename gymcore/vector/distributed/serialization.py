"""Pickling what passes between the parent and its workers, exceptions included."""

import io
import pickle
import traceback
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import cloudpickle

from gymcore._internal import worker_initializers
from gymcore.error import WorkerError


def pack(value: Any) -> bytes:
    """Pickle anything that can be: by reference where that works, and otherwise by value."""
    try:
        return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    except (pickle.PicklingError, AttributeError):
        return bytes(cloudpickle.dumps(value))


class _ClassesByValue(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type):
            try:
                pickle.dumps(value)
            except (pickle.PicklingError, AttributeError):
                return pickle.loads, (cloudpickle.dumps(value),)
        return NotImplemented


def pack_data(value: Any) -> bytes:
    """Pickle results. A script's own classes are fine, but a closure would arrive cut loose."""
    try:
        return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    except (pickle.PicklingError, AttributeError):
        buffer = io.BytesIO()
        _ClassesByValue(buffer, pickle.HIGHEST_PROTOCOL).dump(value)
        return buffer.getvalue()


def pack_initializers() -> list[bytes]:
    """Return what a worker that is not forked must call, to know the ids registered here."""
    packed = []
    for source in worker_initializers.sources:
        for initializer in source():
            with suppress(Exception):  # what cannot be pickled is missed only if it is used
                packed.append(cloudpickle.dumps(initializer))
    return packed


def run_initializers(packed: list[bytes]) -> None:
    """Call, in a worker, what `pack_initializers` returned."""
    for initializer in packed:
        with suppress(Exception):  # it may be of an env that this batch does not use
            pickle.loads(initializer)()


class WorkerTraceback(Exception):
    """The cause of an error that a worker raised. Its text is the traceback there."""


class Failure(NamedTuple):
    """An exception on its way to the parent, in as many forms as it may take to rebuild it."""

    #: How many envs the call had changed before it failed.
    progress: int
    pickled: bytes | None
    pickled_class: bytes | None
    class_name: str
    #: In a forked worker, this is the address of the parent's class too.
    class_address: int
    text: str
    notes: list[str]
    env_index: int | None
    trace: str

    @classmethod
    def of(cls, error: BaseException, progress: int) -> "Failure":
        """Describe `error`."""
        kind, text = type(error), "(its text cannot be shown)"
        with suppress(Exception):
            text = str(error)
        notes = list(map(str, getattr(error, "__notes__", ())))
        trace = "".join(traceback.format_exception(error)).rstrip()
        return cls(
            progress,
            _try_pack(error),
            _try_pack(kind),
            kind.__qualname__,
            id(kind),
            text,
            notes,
            getattr(error, "env_index", None),
            trace,
        )

    def rebuild(self) -> BaseException:
        """Return the exception, as its own type if this process can have that."""
        kinds = (k for k in _subclasses(BaseException) if id(k) == self.class_address)
        kind = next((k for k in kinds if k.__qualname__ == self.class_name), None)
        kind = kind or _try_unpack(self.pickled_class)
        error: Any = _try_unpack(self.pickled)
        with suppress(Exception):
            if type(error) is not kind and type(error).__name__ == kind.__name__:
                error.__class__ = kind  # a local class came by value, as a copy of itself
        if not _has_text(error, self.text) and not (type(error) is kind and " at 0x" in self.text):
            with suppress(Exception):  # its constructor takes other arguments than it passes on
                attributes, error = getattr(error, "__dict__", {}), kind.__new__(kind)
                vars(error).update(attributes)
                error.args = (self.text,)
            if not isinstance(error, BaseException) or not _has_text(
                error, self.text, repr(self.text)
            ):
                error = WorkerError(f"{self.class_name}: {self.text}")
        error.__notes__ = list(self.notes)
        if self.env_index is not None:
            error.env_index = self.env_index
        error.__cause__ = WorkerTraceback(f"\n{self.trace}")
        rebuilt: BaseException = error
        return rebuilt


def _has_text(error: Any, *texts: str) -> bool:
    with suppress(Exception):
        return isinstance(error, BaseException) and str(error) in texts
    return False


def _subclasses(kind: type) -> Iterator[Any]:
    yield kind
    children: list[type] = type.__subclasses__(kind)
    for child in children:
        yield from _subclasses(child)


def _try_pack(value: Any) -> bytes | None:
    with suppress(Exception):
        return pack(value)
    return None


def _try_unpack(pickled: bytes | None) -> Any:
    with suppress(Exception):
        return None if pickled is None else pickle.loads(pickled)
    return None
