"""The pass that turns the tree of `capture` back into objects, beside those that the target holds.

Nothing is changed meanwhile. What must be done to the target is collected in `steps`.
"""

from collections import deque
from collections.abc import Sequence
from typing import Any

from gymcore._internal.attributes import attributes_of, snapshot_layout, was_given
from gymcore._internal.base import EnvBase
from gymcore.snapshots import borrowed, bytecode, engines, identity, in_place, kinds, views
from gymcore.snapshots.errors import Mismatch
from gymcore.snapshots.record import Snapshot
from gymcore.snapshots.rules import NOT_BUILT, REBUILD_RULES
from gymcore.snapshots.rules.hidden import rebuild_hidden
from gymcore.snapshots.rules.randomness import rebuild_space
from gymcore.snapshots.usage import Usage

_MAX_SKIPPED = 2**26


class Rebuild:
    """One pass over a snapshot. It walks layers and attributes, and `rules` does each node."""

    #: The numbers of the objects that an opaque one refers to, so that they must stay in place.
    pinned: Sequence[int] = ()
    rules = REBUILD_RULES
    #: The ids of the target's objects that take the state of another env of its batch.
    taken: Any = frozenset()
    #: Whether to refuse to change an object that the target only borrows.
    keeps_borrowed = True
    #: The layer at hand, and its attribute.
    place: tuple[Any, str] = None, ""
    #: What the snapshot has for that layer.
    saved_state: dict[str, Any] = {}

    def __init__(self, snapshot: Snapshot) -> None:
        self.classes = snapshot._classes
        self.buffers: list[Any] = snapshot._buffers and list(map(views.allocate, snapshot._buffers))
        #: The mutable objects, by the numbers that `Capture` gave them.
        self.built: list[Any] = []
        #: The ids of the target's objects that are restored in place.
        self.reused: set[int] = set()
        #: Whether the objects at hand are a constructor argument's, which its caller may still use.
        self.is_in_place = False
        self.engines: engines.ArrayCache = {}
        self.steps: list[tuple[Any, ...]] = []
        #: Whether a step runs somebody's own `set_snapshot_state`, which may raise.
        self.may_fail = snapshot._is_from_file
        #: The nodes with state inside an object that the target keeps, and those objects.
        self.deferred: list[tuple[kinds.Node, Any, tuple[Any, str]]] = []
        #: What is inside the target's opaque objects, by id.
        self.inside_opaque: dict[int, Any] = {}
        #: The steps that overwrite an object inside an argument or a closure.
        self.writes: list[borrowed.Write] = []
        #: The layers that are restored, and the given envs with the range of their steps.
        self.layers: list[Any] = []
        self.given_envs: list[tuple[Any, slice]] = []

    def add(self, value: Any) -> Any:
        """Number a new object, and return it."""
        self.built.append(value)
        return value

    def reuse(self, value: Any) -> Any:
        """Number an object of the target's, and return it."""
        self.reused.add(id(value))
        self.built.append(value)
        return value

    def can_reuse(self, now: Any, kind: type | None) -> bool:
        """Tell whether `now` is a `kind` that does not stand for another object already."""
        return type(now) is kind and id(now) not in self.reused

    def allocate(self, new: Any, now: Any) -> Any:
        """Return `new`, yet to be filled, or the target's object that it will overwrite."""
        is_in_place = self.is_in_place or len(self.built) in self.pinned
        if is_in_place and self.can_reuse(now, type(new)) and in_place.can_overwrite(now, new):
            self.steps.append((in_place.overwrite, (now, new)))
            self.note_write(now, now, new)
            return self.reuse(now)
        return self.add(new)

    def note_write(self, target: Any, old: Any, new: Any) -> None:
        """Note that the latest step replaces the contents `old` of the target's own object."""
        if self.is_in_place:
            path = f"{type(self.place[0]).__name__}.{self.place[1]}"
            self.writes.append(borrowed.Write(target, old, new, path, self.steps[-1]))

    def defer(self, node: kinds.Node, now: Any) -> None:
        """Have `run` restore the state inside `now`, if the node has any."""
        if node[0] == "hidden":
            self.deferred.append((node, now, self.place))

    def run(self, saved: list[dict[str, Any]], env: Any) -> None:
        """Plan the whole restore."""
        if "pinned" in saved[0]:
            self.pinned = saved[0]["pinned"][1:]
        self.stack(saved, env)
        for (_, _, first, content), now, place in self.deferred:  # which grows meanwhile
            self.place = place
            if not 0 <= first - len(self.built) <= _MAX_SKIPPED:
                raise ValueError("its objects are out of order")
            self.built += [NOT_BUILT] * (first - len(self.built))
            try:
                rebuild_hidden(self, content, now)
            except Mismatch as mismatch:
                mismatch.path = f"{content[0]}{mismatch.path}"
                raise
        for number in self.pinned:
            if number < len(self.built) and id(self.built[number]) not in self.inside_opaque:
                raise Mismatch(
                    f"a {type(self.built[number]).__name__} of its state is shared with an object "
                    "that a snapshot cannot save: give that object a copy"
                )
        if (self.writes or self.given_envs) and self.keeps_borrowed:
            self._skip_borrowed()

    def _skip_borrowed(self) -> None:
        """Drop the steps that would change what the target only borrows, or raise."""
        unwanted = borrowed.check(self.writes, self.layers, self.taken)
        given = [(env, steps, identity.stack_of(env)) for env, steps in reversed(self.given_envs)]
        excluded = {id(layer) for *_, layers in given for layer in layers}
        usage = None
        for env, steps, layers in given:  # the outermost first
            usage = usage or Usage(layer for layer in self.layers if id(layer) not in excluded)
            if usage.is_written(env):
                excluded.difference_update(map(id, layers))
                usage = usage if all(usage.knows(each) for each, *_ in given) else None
            else:  # an env that is only read is not part of this one's state
                unwanted.update(map(id, self.steps[steps]))
        self.steps = [step for step in self.steps if id(step) not in unwanted]

    def stack(self, saved: list[dict[str, Any]], env: Any) -> None:
        """Plan to restore each layer of `env`."""
        layers = identity.stack_of(env, self.reused)
        if (difference := identity.difference(saved, layers)) is not None:
            raise Mismatch(difference)
        self.built += layers
        self.layers += layers
        self.reused.update(map(id, layers))
        # An env that was given is restored in place anyway.
        outer, self.is_in_place = self.is_in_place, False
        for index, layer in enumerate(layers):
            record, name = saved[index], ""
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
            except Mismatch as mismatch:
                mismatch.path = f"{record['kind']}{name and '.'}{name}{mismatch.path}"
                raise
        self.is_in_place = outer

    def state(self, saved: dict[str, Any], owner: Any) -> dict[str, Any]:
        """Plan to do `owner.set_snapshot_state`, and return its argument."""
        if isinstance(owner, EnvBase):
            self.saved_state = saved
        fields, is_complete = self.fields(saved, owner)
        if type(owner).set_snapshot_state is not EnvBase.set_snapshot_state:
            self.may_fail = True
        elif is_complete:  # so the default method would do just this
            self.steps.append((owner.__dict__.update, (fields,)))
            return fields
        self.steps.append((owner.set_snapshot_state, (fields,)))
        return fields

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
            now, outer = live.get(name), self.is_in_place
            if isinstance(owner, EnvBase):
                self.place = owner, name
            if node[0] == "given":
                node, self.is_in_place = (
                    node[1],
                    not isinstance(owner, EnvBase) or was_given(owner, name, now),
                )
            try:
                value = fields[name] = self.rules[node[0]](self, node, now)
            except Mismatch as mismatch:
                mismatch.path = f".{name}{mismatch.path}"
                raise
            self.is_in_place = outer
            if (type(value) is dict or type(value) is list) and not value and kinds.is_window(now):
                fields[name] = now  # a cache of pictures that has been filled since
        for name in live:
            if name not in skipped and name not in saved:
                if kinds.is_window(live[name]) or _is_configuration(owner, name, live[name]):
                    fields[name] = live[name]
                else:
                    is_complete = False
        return fields, is_complete

    def value(self, node: Any, now: Any = None) -> Any:
        """Return what `node` stands for. `now` is what the target has in its place."""
        return self.rules[node[0]](self, node, now) if type(node) is list else node

    def value_with(self, is_in_place: bool, node: Any, now: Any) -> Any:
        """Return what `node` stands for, overwriting the target's objects or not."""
        outer, self.is_in_place = self.is_in_place, is_in_place
        value = self.value(node, now)
        self.is_in_place = outer
        return value

    def items(self, nodes: Sequence[Any], now: Any = None) -> Sequence[Any]:
        """Return what each of `nodes` stands for. `now` is the target's sequence."""
        if type(nodes) is tuple or list not in map(type, nodes):
            return nodes
        live = now if isinstance(now, list | tuple | deque) else ()
        return [
            self.rules[node[0]](self, node, live[index] if index < len(live) else None)
            if type(node) is list
            else node
            for index, node in enumerate(nodes)
        ]


def _is_configuration(owner: Any, name: str, value: Any) -> bool:
    """Tell whether an attribute that the snapshot lacks is a callable that came from outside."""
    if not kinds.is_code_type(type(value)):
        return False
    return kinds.is_stateless(value) or name not in bytecode.reassigned_attributes(type(owner))
