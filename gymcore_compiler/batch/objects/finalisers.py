"""Finding an object whose end the program could see, and that a compiled step may let go of.

Memory keeps all that came from Python until it is read back, so such an object would end late.
"""

import gc
import weakref
from typing import Any

from gymcore._internal.references import ObjectGraph
from gymcore.spaces import Space
from gymcore_compiler.runtime import types
from gymcore_compiler.runtime.env_memory import EnvMemory
from gymcore_compiler.runtime.objects import MISSING, AttributeReader


def _has_visible_end(thing: Any) -> bool:
    return bool(weakref.getweakrefcount(thing)) or hasattr(type(thing), "__del__")


def _replaced_parts(memory: EnvMemory) -> dict[int, list[Any]]:
    """Return, by the id of each object that compiled code changes, what it may take out of that."""
    found, read = {}, AttributeReader()
    for kind, address in (each for originals in memory.originals for each in originals):
        thing, root = memory.objects[address], kind.root
        if kind.cls is dict or kind.cls in types.SEQUENCES:
            found[id(thing)] = gc.get_referents(thing) if root.is_changed else []
        else:
            parts = (read(thing, name) for name in root.assigned)
            found[id(thing)] = [each for each in parts if each is not MISSING]
    return found


def find_dropped(memory: EnvMemory, layers: list[Any]) -> Any | None:
    """Return such an object, if there is one. The `layers` are all the envs and their wrappers."""
    replaced, lasting = _replaced_parts(memory), {*map(id, (*layers, *memory.shared_objects()))}
    parts = [part for each in replaced.values() for part in each]
    graph = ObjectGraph(parts, lambda each: id(each) in lasting or isinstance(each, Space))
    if not (suspects := [each for each in graph.objects.values() if _has_visible_end(each)]):
        return None
    # What an env also has in a place that no step changes does not end.
    whole, waiting = ObjectGraph(layers, lambda _: False), list(lasting)
    while waiting:
        inner = list(whole.children.get(key := waiting.pop(), ()))
        if (own := id(getattr(whole.objects.get(key), "__dict__", None))) in inner:
            inner = [*(x for x in inner if x != own), *whole.children[own]]
        for part in replaced.get(key, ()):
            if id(part) in inner:
                inner.remove(id(part))
        waiting += {*inner} - lasting
        lasting.update(inner)
    return next((each for each in suspects if id(each) not in lasting), None)
