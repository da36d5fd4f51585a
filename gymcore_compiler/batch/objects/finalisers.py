"""Finding an object whose end the program could see, and that a compiled step may let go of.

Memory keeps all that came from Python until it is read back, so such an object would end late.
"""

import gc
import weakref
from collections import Counter
from types import FunctionType
from typing import Any

from gymcore._internal.references import ObjectGraph
from gymcore.spaces import Space
from gymcore_compiler.runtime import types
from gymcore_compiler.runtime.env_memory import EnvMemory
from gymcore_compiler.runtime.objects import MISSING, AttributeReader, is_refilled


def _has_visible_end(thing: Any) -> bool:
    return bool(weakref.getweakrefcount(thing)) or hasattr(type(thing), "__del__")


def _replaced_parts(memory: EnvMemory) -> dict[int, list[Any]]:
    """Return, by the id of each object that compiled code changes, what it may take out of that."""
    found, read = {}, AttributeReader()
    for kind, address in (each for originals in memory.originals for each in originals):
        thing, root = memory.objects[address], kind.root
        if kind.cls is dict or kind.cls in types.SEQUENCES:
            found[id(thing)] = gc.get_referents(thing) if is_refilled(kind) else []
        else:
            parts = (read(thing, name) for name in root.assigned)
            found[id(thing)] = [each for each in parts if each is not MISSING]
    return found


def _children(graph: ObjectGraph, key: int) -> list[int]:
    """Return the ids of what an object refers to, whether or not CPython has made it a dict."""
    inner, own = graph.children.get(key, []), id(getattr(graph.objects.get(key), "__dict__", None))
    return [*(x for x in inner if x != own), *(graph.children[own] if own in inner else ())]


def _find_suspects(memory: EnvMemory, lasting: set[int]) -> tuple[set[int], dict[int, list[int]]]:
    """Return the ids of such objects among the replaced parts, and the ids of those parts."""
    replaced = _replaced_parts(memory)
    parts = [part for each in replaced.values() for part in each]
    graph = ObjectGraph(parts, lambda each: id(each) in lasting or isinstance(each, Space))
    if not (suspects := {key for key, each in graph.objects.items() if _has_visible_end(each)}):
        return suspects, {}
    return suspects, {key: list(map(id, each)) for key, each in replaced.items()}


def find_dropped(memory: EnvMemory, layers: list[Any]) -> str | None:
    """Name the class of such an object, if any. `layers` are all the envs and their wrappers."""
    lasting = {*map(id, (*layers, *memory.shared_objects()))}
    suspects, replaced = _find_suspects(memory, lasting)
    if not suspects:
        return None
    # An object lasts if the program has it, as it has each logger, or if an env has it in a place
    # that no step changes. Of the objects that the kernel may know, a count tells nothing.
    whole, written = ObjectGraph(layers, lambda _: False), {*map(id, memory.all_objects())}
    known = memory.with_parts(written).union(*(_children(whole, key) for key in written))
    functions = [x for x in map(whole.objects.get, known) if type(x) is FunctionType]
    defaults = [x for f in functions for x in (f.__defaults__, f.__kwdefaults__)]
    known |= {key for each in defaults for key in (id(each), *whole.children.get(id(each), ()))}
    lasting |= whole.outside_references().keys() - known
    waiting = list(lasting)
    while waiting:
        inner = Counter(_children(whole, key := waiting.pop())) - Counter(replaced.get(key, ()))
        waiting += inner.keys() - lasting
        lasting.update(inner)
    return next((type(whole.objects.get(key)).__name__ for key in suspects - lasting), None)
