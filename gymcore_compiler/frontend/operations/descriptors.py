"""gymcore's own descriptors, as the code that reading one comes to."""

from typing import Any

from gymcore._internal.base import Forwarded, Inherited
from gymcore.dynamics.env import StateView
from gymcore.dynamics.records import Parameter
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.operations import records
from gymcore_compiler.frontend.values import NONE, Value
from gymcore_compiler.runtime.types import Array, Reference


def read(b: Builder, descriptor: Any, owner: Value, name: str) -> Value | None:
    """Do `owner.name`, or return None if the descriptor is someone else's."""
    if isinstance(descriptor, Inherited) and records.is_set(b, owner, f"_{name}") is not False:
        own = b.call(getattr, owner, f"_{name}")
        kinds = getattr(own.type, "variants", None)
        if kinds is not None and len(kinds) == 2 and NONE.type in kinds:  # which it always has set
            return b.without(own, NONE.type, AttributeError, f"the wrapper has no {name}")
        if own != NONE:
            return own
    if isinstance(descriptor, Inherited | Forwarded):
        return b.call(getattr, b.call(getattr, owner, "env"), name)
    if isinstance(descriptor, Parameter):
        return b.call(getattr, b.call(getattr, owner, "_parameters"), name)
    if isinstance(descriptor, StateView):
        view = b.call(descriptor.read, b.call(getattr, owner, "_rule_state"))
        if isinstance(view.type, Array | Reference):  # an edit of it would have to reach the state
            b.global_words.add(view.words[0])
        return view
    return None
