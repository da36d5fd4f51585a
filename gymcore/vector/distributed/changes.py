"""Finding out, in a worker, whether a `call` has changed its envs, which a restart must keep."""

import hashlib
import inspect
import numbers
import pickle
import threading
import weakref
from collections.abc import Callable, Iterator
from types import BuiltinFunctionType, FunctionType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

from gymcore.core import Env
from gymcore.vector.block import EnvBlock
from gymcore.vector.distributed.serialization import pack
from gymcore.vector.restarted_env import RestartedEnv

_KNOWN_BY_IDENTITY = (
    *(type, FunctionType, BuiltinFunctionType, ModuleType, weakref.ref),
    *(type(threading.Lock()), type(threading.RLock())),
)
_IMMUTABLE = numbers.Number, str, bytes, type(None)
_PICKLING_METHODS = "__getstate__", "__reduce__", "__reduce_ex__"
#: An env's offset in its block, the depth of one of its layers, and the name of an attribute there.
Place = tuple[int, int, str]


class Change(NamedTuple):
    """What is known of a method call's effect on one worker's envs."""

    #: Whether their attributes, at any depth, are other than before.
    is_visible: bool = False
    #: If they may have changed, the command that loads their snapshots from after the call.
    checkpoint: bytes | None = None
    #: In its place, an `assign` command for each new value, if assigning those was all.
    assignments: dict[Place, bytes] | None = None
    #: Why there is neither, if the envs may have changed.
    obstacle: str | None = None


def _layers(env: Any) -> Iterator[Any]:
    """Yield the wrappers and the env, and then those of another library behind an adapter."""
    seen = set()
    while hasattr(env, "__dict__") and id(env) not in seen:
        seen.add(id(env))
        if not isinstance(env, RestartedEnv):
            yield env
        is_adapter = hasattr(type(env), "gymcore_adapted_env")
        env = env.gymcore_adapted_env() if is_adapter else vars(env).get("env")


def assign(block: EnvBlock, place: Place, value: Any) -> None:
    """Put a value where a `Change` has found it."""
    offset, depth, name = place
    vars(list(_layers(block.envs[offset]))[depth])[name] = value


def is_method(env: Env, name: str) -> bool:
    """Tell whether `call(name)` would call something, without running a property twice."""
    for layer in _layers(env):
        if (found := inspect.getattr_static(layer, name, inspect)) is not inspect:
            return callable(found) or (hasattr(found, "__get__") and type(found) is not property)
    return True  # it may come from a `__getattr__`


def watch(block: EnvBlock) -> Callable[[], Change]:
    """Return a function that tells how the envs have changed since now."""
    before, _ = _fingerprint(block.envs)
    attributes = {
        (offset, depth): (vars(layer), dict(vars(layer)))
        for offset, env in enumerate(block.envs)
        for depth, layer in enumerate(_layers(env))
    }

    def find_change() -> Change:
        after, is_whole = _fingerprint(block.envs)
        if before == after and is_whole:
            return Change()
        new = find_assigned() if is_whole else None  # first, as a snapshot may fill caches
        if new and all(isinstance(value, _IMMUTABLE) for value in new.values()):
            return _assignments(new)
        try:
            return Change(before != after, pack(("load", block.save())))
        except Exception as error:
            from gymcore.snapshots.api import is_plain

            if new and is_plain(list(new.values())):
                return _assignments(new)
            return Change(before != after, obstacle=str(error))

    def find_assigned() -> dict[Place, Any] | None:
        new = {
            (*where, name): value
            for where, (own, old) in attributes.items()
            for name, value in own.items()
            if name not in old or old[name] is not value
        }
        try:  # Nothing else has changed if the old values give the old digest.
            for offset, depth, name in new:
                own, old = attributes[offset, depth]
                if name in old:
                    own[name] = old[name]
                else:
                    del own[name]
            return new if new and _fingerprint(block.envs)[0] == before else None
        finally:
            for (offset, depth, name), value in new.items():
                attributes[offset, depth][0][name] = value

    return find_change


def _assignments(values: dict[Place, Any]) -> Change:
    commands = {place: pack(("assign", place, value)) for place, value in values.items()}
    return Change(True, assignments=commands)


class _Reader(pickle.Pickler):
    """Writes all that it can see of any objects, to be compared and never loaded."""

    is_whole = True

    def reducer_override(self, value: Any) -> Any:
        if value is int:  # which stands in for the others
            return NotImplemented
        identity = int, (id(value),)
        if isinstance(value, _KNOWN_BY_IDENTITY):
            return identity
        kind = type(value)
        try:
            # A class that pickles in a way of its own may leave state out, as `EzPickle` does.
            if any(type(getattr(kind, name)) is FunctionType for name in _PICKLING_METHODS):
                parts = list(value.items()) if isinstance(value, dict) else None
                return *identity, (vars(value), parts)
            reduced = value.__reduce_ex__(pickle.HIGHEST_PROTOCOL)
        except Exception:
            self.is_whole = False
            return *identity, getattr(value, "__dict__", None)
        return identity if isinstance(reduced, str) else (int, *reduced[1:5])


def _fingerprint(envs: list[Env]) -> tuple[object, bool]:
    """Return a digest of the envs, and whether nothing in them was hidden, as an engine is."""
    digest = hashlib.sha256()
    reader = _Reader(SimpleNamespace(write=digest.update), pickle.HIGHEST_PROTOCOL)
    try:
        reader.dump(envs)
    except Exception:
        return object(), False
    return digest.digest(), reader.is_whole
