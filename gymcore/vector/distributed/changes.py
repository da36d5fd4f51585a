"""Finding out, in a worker, whether a `call` has changed its envs, which a restart must keep."""

import inspect
import numbers
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from gymcore.core import Env
from gymcore.vector.block import EnvBlock
from gymcore.vector.distributed.fingerprints import fingerprint, variable_digests
from gymcore.vector.distributed.serialization import pack
from gymcore.vector.restarted_env import RestartedEnv

_IMMUTABLE = numbers.Number, str, bytes, type(None)
#: An env's offset in its block, the depth of one of its layers, and the name of an attribute there.
Place = tuple[int, int, str]


class Change(NamedTuple):
    """What is known of a method call's effect on one worker's envs."""

    #: Whether their attributes, at any depth, are other than before.
    is_visible: bool = False
    #: If they may have changed, the command that loads their snapshots from after the call.
    checkpoint: bytes | None = None
    #: An `assign` command for each new value that can be kept as it is.
    assignments: dict[Place, bytes] | None = None
    #: Why those two do not keep the effect, if the envs may have changed.
    obstacle: str | None = None
    #: A class attribute or a global that has changed, which nothing keeps.
    variable: str | None = None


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


def watch(block: EnvBlock, method: str) -> Callable[[], Change]:
    """Return a function that tells what a call of `method` has changed since now."""
    layers = [layer for env in block.envs for layer in _layers(env)]
    before, _, classes = fingerprint(block.envs)
    variables = variable_digests(layers, classes, method)
    attributes = {
        (offset, depth): (vars(layer), dict(vars(layer)))
        for offset, env in enumerate(block.envs)
        for depth, layer in enumerate(_layers(env))
    }

    def find_change() -> Change:
        now = variable_digests(layers, classes, method)
        changed = {name for name, _ in now.items() ^ variables.items()}
        return find_own_change()._replace(variable=min(changed, default=None))

    def find_own_change() -> Change:
        after, is_whole, _ = fingerprint(block.envs)
        if before == after and is_whole:
            return Change()
        new = {
            (*where, name): value
            for where, (own, old) in attributes.items()
            for name, value in own.items()
            if name not in old or old[name] is not value
        }
        is_all = is_whole and is_only_change(new)  # first, as a snapshot may fill caches
        # These also go beside a snapshot, which may leave an attribute out.
        simple = {place: value for place, value in new.items() if isinstance(value, _IMMUTABLE)}
        if is_all and len(simple) == len(new):
            return Change(True, assignments=_assignments(new))
        try:
            return Change(before != after, pack(("load", block.save())), _assignments(simple))
        except Exception as error:
            from gymcore.snapshots.api import is_plain

            if is_all and is_plain(list(new.values())):
                return Change(True, assignments=_assignments(new))
            return Change(before != after, obstacle=str(error))

    def is_only_change(new: dict[Place, Any]) -> bool:
        try:  # Nothing else has changed if the old values give the old digest.
            for offset, depth, name in new:
                own, old = attributes[offset, depth]
                if name in old:
                    own[name] = old[name]
                else:
                    del own[name]
            return bool(new) and fingerprint(block.envs).digest == before
        finally:
            for (offset, depth, name), value in new.items():
                attributes[offset, depth][0][name] = value

    return find_change


def _assignments(values: dict[Place, Any]) -> dict[Place, bytes]:
    return {place: pack(("assign", place, value)) for place, value in values.items()}
