"""A translation's tables as bytes, in which the env's own objects are named by their numbers."""

import functools
import importlib
import io
import linecache
import pickle
import sys
from collections.abc import Iterable
from types import FunctionType, ModuleType
from typing import Any

from gymcore_compiler.backend.fingerprint import Fingerprint, digest_of, module_namespace
from gymcore_compiler.runtime.metadata import Metadata
from gymcore_compiler.runtime.types import Scalar


def _text_digest(file: str) -> str:
    return digest_of(linecache.getlines(file))


def _origins(metadata: Metadata) -> list[Any]:
    """Describe the assumed functions, as one is pickled by its name and may load as a patch."""
    return [
        [type(each).__name__, getattr(getattr(each, "__code__", None), "co_filename", None)]
        + [str(getattr(each, name, None)) for name in ("__module__", "__name__")]
        for each in metadata.assumptions.values
        if callable(each)
    ]


# These classes are made only once. One that had captured a fingerprint would keep the env's objects
# until the next collection, and the batch would take that for the program's holding them.


@functools.cache
def _pickler_class() -> Any:
    import cloudpickle  # which is slow to import, and which loading seldom needs

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def __init__(self, file: io.BytesIO, fingerprint: Fingerprint) -> None:
            super().__init__(file)
            self._fingerprint = fingerprint

        def persistent_id(self, thing: Any) -> int | str | tuple[str] | None:
            if (number := self._fingerprint.number_of(thing)) is not None:
                return number
            if isinstance(thing, type | FunctionType) and not self._fingerprint.covers(thing):
                raise pickle.PicklingError
            if type(thing) is ModuleType and sys.modules.get(thing.__name__) is thing:
                return (thing.__name__,)
            return module_namespace(thing)

    return Pickler


class _Unpickler(pickle.Unpickler):
    def __init__(self, contents: bytes, fingerprint: Fingerprint) -> None:
        super().__init__(io.BytesIO(contents))
        self._fingerprint = fingerprint

    def persistent_load(self, name: int | str | tuple[str]) -> Any:
        if isinstance(name, int):
            return self._fingerprint.objects[name]
        if isinstance(name, tuple):
            return importlib.import_module(name[0])
        return vars(importlib.import_module(name))


def dumps(
    fingerprint: Fingerprint,
    digest: str,
    metadata: Metadata,
    sources: Iterable[FunctionType],
    met: Iterable[Any],
) -> bytes | None:
    """Return the tables of the kernel `digest`, which was made from `sources` and `met`.

    Return None if the fingerprint's key does not stand for all of those.
    """
    objects = (value for value, kind in metadata.constants if not isinstance(kind, Scalar))
    is_placed = all(fingerprint.number_of(each) is not None for each in objects)
    if not (is_placed and all(map(fingerprint.covers, (*sources, *met)))):
        return None
    files = {file: _text_digest(file) for file in {each.__code__.co_filename for each in sources}}
    buffer = io.BytesIO()
    try:
        _pickler_class()(buffer, fingerprint).dump((files, _origins(metadata), digest, metadata))
    except Exception:  # pickling can raise anything
        return None
    return buffer.getvalue()


def loads(fingerprint: Fingerprint, contents: bytes) -> tuple[str, Metadata] | None:
    """Undo `dumps`, or return None if a source file or a global has changed since."""
    try:
        files, origins, digest, metadata = _Unpickler(contents, fingerprint).load()
    except Exception:  # a name that it holds may be gone
        return None
    is_current = all(_text_digest(file) == old for file, old in files.items())
    is_current = is_current and origins == _origins(metadata)
    return (digest, metadata) if is_current and not metadata.assumptions.find_changes() else None
