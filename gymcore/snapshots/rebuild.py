"""The pass that turns the tree of `capture` back into objects, beside those that the target holds.

Nothing is changed meanwhile. What must be done to the target is collected in `steps`.
"""

from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np

from gymcore._attributes import attributes_of, snapshot_layout
from gymcore._layers import Layer
from gymcore.snapshots import engines, identity, kinds, refilling
from gymcore.snapshots.problems import Misfit
from gymcore.snapshots.record import Snapshot
from gymcore.snapshots.rules import REBUILD_RULES
from gymcore.snapshots.rules.randomness import rebuild_space


class Rebuild:
    """One pass over a snapshot. It walks layers and attributes, and `rules` does each node."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.classes = snapshot._classes
        self.buffers = snapshot._buffers and list(map(np.copy, snapshot._buffers))
        #: The mutable objects, by the numbers that `Capture` gave them.
        self.built: list[Any] = []
        #: The ids of the target's objects that are restored in place.
        self.reused: set[int] = set()
        #: Whether the objects at hand are a constructor argument's, which its caller may still use.
        self._is_lent = False
        self.engines: engines.Tables = {}
        self.steps: list[tuple[Any, ...]] = []
        #: Whether a step runs somebody's own `set_snapshot_state`, which may raise.
        self.may_fail = snapshot._is_from_file

    def keep(self, value: Any) -> Any:
        """Number a new object, and return it."""
        self.built.append(value)
        return value

    def reuse(self, value: Any) -> Any:
        """Number an object of the target's, and return it."""
        self.reused.add(id(value))
        self.built.append(value)
        return value

    def is_free(self, now: Any, kind: type | None) -> bool:
        """Tell whether `now` is a `kind` that does not stand for another object already."""
        return type(now) is kind and id(now) not in self.reused

    def place(self, new: Any, now: Any) -> Any:
        """Return `new`, yet to be filled, or else a lent object that will get its contents."""
        if self._is_lent and self.is_free(now, type(new)) and refilling.can_refill(now, new):
            self.steps.append((refilling.refill, (now, new)))
            return self.reuse(now)
        return self.keep(new)

    def stack(self, saved: list[dict[str, Any]], env: Any) -> None:
        """Plan to restore each layer of `env`."""
        layers = identity.stack_of(env, self.reused)
        if (difference := identity.difference(saved, layers)) is not None:
            raise Misfit(difference)
        self.built += layers
        self.reused.update(map(id, layers))
        self._is_lent = False  # an env that was given is restored in place anyway
        for place, layer in enumerate(layers):
            record, name = saved[place], ""
            try:
                if record["spaces"]:
                    for name, node in record["spaces"].items():
                        rebuild_space(self, node, getattr(layer, name, None))
                    name = ""
                if "np_random" in record:
                    generator = self.value(record["np_random"], layer._np_random)
                    if generator is not layer._np_random or record["seed"] != layer._np_random_seed:
                        seeded = {"_np_random": generator, "_np_random_seed": record["seed"]}
                        self.steps.append((layer.__dict__.update, (seeded,)))
                self.state(record["state"], layer)
            except Misfit as misfit:
                misfit.path = f"{record['kind']}{name and '.'}{name}{misfit.path}"
                raise

    def state(self, saved: dict[str, Any], owner: Any) -> None:
        """Plan to do `owner.set_snapshot_state`."""
        fields, is_complete = self.fields(saved, owner)
        if type(owner).set_snapshot_state is not Layer.set_snapshot_state:
            self.may_fail = True
        elif is_complete:  # so the default method would do just this
            self.steps.append((owner.__dict__.update, (fields,)))
            return
        self.steps.append((owner.set_snapshot_state, (fields,)))

    def fields(self, saved: dict[str, Any], owner: Any) -> tuple[dict[str, Any], bool]:
        """Return the attributes for `owner`, and whether they cover all in its `__dict__`."""
        layout = snapshot_layout(type(owner))
        skipped, slots = layout.skipped, layout.slots
        live = attributes_of(owner, everything=True) if slots else getattr(owner, "__dict__", {})
        fields, is_complete = saved.copy(), not slots
        for name in saved:
            if type(node := saved[name]) is not list:
                if node is None and (now := live.get(name)) is not None and kinds.is_window(now):
                    fields[name] = now
                continue
            if node[0] == "tuple" and type(node[1]) is tuple:  # of leaves alone
                fields[name] = node[1]
                continue
            now, outer = live.get(name), self._is_lent
            if node[0] == "given":
                node, self._is_lent = node[1], owner._was_given(name, now)
            try:
                value = fields[name] = REBUILD_RULES[node[0]](self, node, now)
            except Misfit as misfit:
                misfit.path = f".{name}{misfit.path}"
                raise
            self._is_lent = outer
            if (type(value) is dict or type(value) is list) and not value and kinds.is_window(now):
                fields[name] = now  # a cache of pictures that has been filled since
        for name in live:
            if name not in skipped and name not in saved:
                if kinds.is_window(live[name]) or kinds.is_code_type(type(live[name])):
                    fields[name] = live[name]
                else:
                    is_complete = False
        return fields, is_complete

    def value(self, node: Any, now: Any = None) -> Any:
        """Return what `node` stands for. `now` is what the target has in its place."""
        return REBUILD_RULES[node[0]](self, node, now) if type(node) is list else node

    def items(self, nodes: Sequence[Any], now: Any = None) -> Sequence[Any]:
        """Return what each of `nodes` stands for. `now` is the target's sequence."""
        if type(nodes) is tuple or list not in map(type, nodes):
            return nodes
        live = now if isinstance(now, list | tuple | deque) else ()
        return [
            REBUILD_RULES[node[0]](self, node, live[place] if place < len(live) else None)
            if type(node) is list
            else node
            for place, node in enumerate(nodes)
        ]
