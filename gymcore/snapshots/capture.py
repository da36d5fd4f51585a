"""The pass that copies a stack of live objects into a tree of plain data.

A value in the tree is one of `LEAVES`, or a node: a list whose first entry says what it stands for.
Each mutable object is numbered as it is met, and is `["same", number]` when it is met again.
"""

from collections.abc import Collection, Iterable
from typing import Any

from gymcore._attributes import attributes_of, cached_by_class, snapshot_layout
from gymcore._checks import require_type
from gymcore._layers import Inherited, Layer, OuterLayer
from gymcore.snapshots import engines, identity, kinds, views
from gymcore.snapshots.kinds import LEAVES, Node
from gymcore.snapshots.problems import Uncapturable
from gymcore.snapshots.rules import capture_rule
from gymcore.snapshots.rules.callables import capture_code
from gymcore.snapshots.rules.randomness import capture_space
from gymcore.spaces import Space

_SPACES = ("observation_space", "action_space")
_BATCH_SPACES = (*_SPACES, "single_observation_space", "single_action_space")
_CONTAINERS = frozenset({"tuple", "list", "dict"})


@cached_by_class
def _manner_of(cls: Any) -> tuple[list[tuple[str, str]], bool, frozenset[str] | None]:
    """Return how to read a layer of this class.

    That is each space's name and where it is kept if it is not inherited, whether there is a
    generator, and, if its state is simply its other attributes, the ones to skip.
    """
    names = _BATCH_SPACES if hasattr(cls, "close_extras") else _SPACES
    spaces = [(n, f"_{n}" if isinstance(getattr(cls, n, None), Inherited) else n) for n in names]
    layout = snapshot_layout(cls)
    is_plain = cls.get_snapshot_state is Layer.get_snapshot_state and not layout.slots
    has_generator = cls._has_own_generator and not issubclass(cls, OuterLayer)
    return spaces, has_generator, layout.skipped if is_plain else None


class Capture:
    """One pass over a stack. It walks layers and attributes, and `rules` does each value."""

    def __init__(self) -> None:
        #: The number of each mutable object by its id, and the objects, so that no id is reused.
        self.numbers: dict[int, int] = {}
        self.met: list[Any] = []
        self.arrays: list[tuple[Any, Node]] = []
        self.has_views = False
        self.classes: dict[str, type] = {}
        self.layers: list[Any] = []
        self.engines: engines.Tables = {}
        #: False inside what a `get_snapshot_state` adds to the attributes, which is always copied.
        self.keeps_views = True

    def number(self, value: Any) -> None:
        """Note a mutable object that is met for the first time."""
        self.numbers[id(value)] = len(self.met)
        self.met.append(value)

    def forget_since(self, met: int, arrays: int) -> None:
        """Go back to when `met` and `arrays` had these lengths."""
        for each in self.met[met:]:
            self.numbers.pop(id(each), None)
        self.layers = [layer for layer in self.layers if id(layer) in self.numbers]
        del self.met[met:], self.arrays[arrays:]

    def stack(self, env: Any) -> list[dict[str, Any]]:
        """Return a record for each layer of a stack, innermost first."""
        numbers, met = self.numbers, self.met
        layers = identity.stack_of(env, numbers)
        for layer in layers:
            numbers[id(layer)] = len(met)
            met.append(layer)
        self.layers += layers
        records = []
        for layer in layers:
            names, has_generator, skipped = _manner_of(type(layer))
            record = (layer._identity or identity.identify(layer)).copy()
            record["spaces"] = spaces = {}
            for name, own in names:
                space = getattr(layer, own, None)
                if space is not None and isinstance(space, Space) and id(space) not in numbers:
                    spaces[name] = capture_space(self, space)
            if has_generator:
                # An unseeded env gets its generator now, so that it repeats itself all the same.
                record["np_random"] = self.value(layer._np_random or layer.np_random)
                record["seed"] = layer._np_random_seed
            if skipped is None:
                record["state"] = self.state(layer)
            else:  # the same, more quickly, as the state is just the layer's `__dict__`
                attributes = layer.__dict__
                record["state"] = fields = {}
                others = []
                for name in attributes:
                    if name not in skipped:
                        fields[name] = value = attributes[name]
                        if type(value) not in LEAVES:
                            others.append(name)
                if others:
                    self._convert(fields, others, layer)
            records.append(record)
        return records

    def state(self, owner: Any) -> dict[str, Any]:
        """Return what stands for the result of `owner.get_snapshot_state()`."""
        state, call = owner.get_snapshot_state(), f"{type(owner).__name__}.get_snapshot_state()"
        require_type(call, state, dict, "a dict")
        for name in state:
            require_type(call, name, str, "strings as its keys")
        fields, attributes, outer = {**state}, attributes_of(owner), self.keeps_views
        try:
            for name, value in state.items():
                if type(value) not in LEAVES:
                    self.keeps_views = attributes.get(name) is value
                    self._convert(fields, (name,), owner)
        finally:
            self.keeps_views = outer
        return fields

    def fields(self, values: dict[str, Any]) -> dict[str, Any]:
        """Return what stands for each attribute of a plain object."""
        fields = values.copy()
        if not LEAVES.issuperset(map(type, values.values())):
            self._convert(fields, values, None)
        return fields

    def _convert(self, fields: dict[str, Any], names: Iterable[str], owner: Any) -> None:
        """Put a node in the place of each of these fields that is no leaf."""
        for name in names:
            value = fields[name]
            if (kind := type(value)) in LEAVES:
                continue
            if kind is tuple and LEAVES.issuperset(map(type, value)):
                fields[name] = ["tuple", value]
                continue
            is_given = isinstance(owner, Layer) and owner._was_given(name, value)
            if is_given and capture_rule(kind) is capture_code:
                fields[name] = ["kept"]
                continue
            mark = len(self.met), len(self.arrays)
            try:
                node = self.value(value)
            except Uncapturable as problem:
                if not is_given:
                    if problem.owner is None:
                        problem.path = f".{name}{problem.path}"
                        problem.owner = None if owner is None else type(owner)
                    raise
                fields[name] = ["kept"]
            else:
                if is_given or node[0] not in _CONTAINERS or not kinds.is_window(value):
                    fields[name] = ["given", node] if is_given else node
                    continue
                fields[name] = ["window"]
            self.forget_since(*mark)

    def value(self, value: Any) -> Any:
        """Return what stands for `value` in the tree."""
        kind: Any = type(value)
        if kind in LEAVES:
            return value
        if id(value) in self.numbers:
            return ["same", self.numbers[id(value)]]
        return capture_rule(kind)(self, value)

    def items(self, values: Collection[Any], keys: Collection[Any] | None = None) -> Any:
        """Return what stands for each of `values`. `keys` name them in an error."""
        if LEAVES.issuperset(map(type, values)):
            return tuple(values)
        items: list[Any] = []
        try:
            for value in values:
                items.append(self.value(value))
        except Uncapturable as problem:
            if problem.owner is None:
                key = len(items) if keys is None else list(keys)[len(items)]
                problem.path = f"[{key!r}]{problem.path}"
            raise
        return items

    def buffers(self) -> list[Any]:
        """Return the memory that the captured arrays share."""
        return views.share(self.arrays) if self.has_views else []
