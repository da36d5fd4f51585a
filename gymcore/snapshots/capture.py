"""The pass that copies a stack of live objects into a tree of plain data.

A value in the tree is one of `LEAVES`, or a node: a list whose first entry says what it stands for.
Each mutable object is numbered as it is met, and is `["same", number]` when it is met again.
"""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from gymcore._internal.attributes import attributes_of, cached_by_class, snapshot_layout, was_given
from gymcore._internal.base import EnvBase, Inherited, WrapperBase
from gymcore._internal.checks import require_type
from gymcore.error import SnapshotError
from gymcore.snapshots import engines, identity, kinds, views
from gymcore.snapshots.errors import EngineInside, Uncapturable
from gymcore.snapshots.kinds import CONFIGURATION, LEAVES, STRICT, Node
from gymcore.snapshots.rules import capture_rule
from gymcore.snapshots.rules.callables import capture_code, capture_given_code
from gymcore.snapshots.rules.hidden import capture_hidden
from gymcore.snapshots.rules.instances import capture_unknown
from gymcore.snapshots.rules.randomness import capture_space
from gymcore.snapshots.usage import Usage
from gymcore.spaces import Space

_SPACES = ("observation_space", "action_space")
_BATCH_SPACES = (*_SPACES, "single_observation_space", "single_action_space")
_CONTAINERS = frozenset({"tuple", "list", "dict"})


@cached_by_class
def _layer_layout(cls: Any) -> tuple[list[tuple[str, str]], bool, frozenset[str] | None]:
    """Return how to read a layer of this class.

    That is each space's name and where it is kept if it is not inherited, whether there is a
    generator, and, if its state is simply its other attributes, the ones to skip.
    """
    names = _BATCH_SPACES if hasattr(cls, "close_extras") else _SPACES
    spaces = [(n, f"_{n}" if isinstance(getattr(cls, n, None), Inherited) else n) for n in names]
    layout = snapshot_layout(cls)
    is_plain = cls.get_snapshot_state is EnvBase.get_snapshot_state and not layout.slots
    has_generator = getattr(cls, "_has_own_generator", True) and not issubclass(cls, WrapperBase)
    return spaces, has_generator, layout.skipped if is_plain else None


class Capture:
    """One pass over a stack. It walks layers and attributes, and `rules` does each value."""

    #: What becomes of an object of no known kind.
    policy: str | None = STRICT
    #: How many files, threads and the like have been met.
    resources = 0
    #: The copies of memory that earlier envs of a batch have made, by address and layout.
    copies: dict[Any, Any] | None = None
    _usage: Usage | None = None

    def __init__(self) -> None:
        #: The number of each mutable object by its id, and the objects, so that no id is reused.
        self.numbers: dict[int, int] = {}
        self.objects: list[Any] = []
        self.arrays: list[tuple[Any, Node]] = []
        self.has_views = False
        self.classes: dict[str, type] = {}
        self.layers: list[Any] = []
        self.engines: engines.ArrayCache = {}
        #: False inside what a `get_snapshot_state` adds to the attributes, which is always copied.
        self.keeps_views = True
        #: The objects that the target keeps, and their nodes, for `finish` to look inside.
        self.deferred: list[tuple[Any, Node]] = []
        self.explored: set[int] = set()
        #: What is inside the objects that have only a checksum, by id.
        self.inside_opaque: dict[int, Any] = {}
        #: The first generator that was met of each bit generator, by the id of that.
        self.generators: dict[int, Any] = {}

    def number(self, value: Any) -> None:
        """Note a mutable object that is met for the first time."""
        self.numbers[id(value)] = len(self.objects)
        self.objects.append(value)

    def mark(self) -> tuple[int, int, int]:
        """Return how far the pass has come, for `rollback`."""
        return len(self.objects), len(self.arrays), len(self.deferred)

    def rollback(self, mark: tuple[int, int, int]) -> None:
        """Forget all that has been met since `mark`."""
        objects, arrays, deferred = mark
        for each in self.objects[objects:]:
            self.numbers.pop(id(each), None)
        self.layers = [layer for layer in self.layers if id(layer) in self.numbers]
        del self.objects[objects:], self.arrays[arrays:], self.deferred[deferred:]

    def stack(self, env: Any) -> list[dict[str, Any]]:
        """Return a record for each layer of a stack, innermost first."""
        numbers, objects = self.numbers, self.objects
        layers = identity.stack_of(env, numbers)
        for layer in layers:
            numbers[id(layer)] = len(objects)
            objects.append(layer)
        self.layers += layers
        records = []
        for layer in layers:
            names, has_generator, skipped = _layer_layout(type(layer))
            record = identity.identify(layer).copy()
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
            is_given = isinstance(owner, EnvBase) and was_given(owner, name, value)
            if is_given and capture_rule(kind) is capture_code:
                fields[name] = capture_given_code(self, value)
                continue
            mark = len(self.objects), len(self.arrays), len(self.deferred)
            try:
                node = self.value(value)
            except Uncapturable as error:
                if not is_given:
                    if error.owner is None:
                        error.path = f".{name}{error.path}"
                        error.owner = None if owner is None else type(owner)
                    raise
                self.rollback(mark)
                fields[name] = self.defer(value)
                continue
            if is_given or node[0] not in _CONTAINERS or not kinds.is_window(value):
                fields[name] = ["given", node] if is_given else node
            else:
                self.rollback(mark)
                fields[name] = ["window"]

    def value(self, value: Any) -> Any:
        """Return what stands for `value` in the tree."""
        kind: Any = type(value)
        if kind in LEAVES:
            return value
        if id(value) in self.numbers:
            return ["same", self.numbers[id(value)]]
        if self.policy is STRICT:
            return capture_rule(kind)(self, value)
        if self.is_skipped(value):
            return ["kept"]
        try:
            return capture_rule(kind)(self, value)
        except Uncapturable as error:
            if error.value is not value:
                raise
        return capture_unknown(self, value)

    def attempt(self, value: Any) -> Any:
        """Return what stands for `value`, or None if it is not plain data."""
        mark = self.mark()
        try:
            with self.using(STRICT):
                return self.value(value)
        except Uncapturable:
            self.rollback(mark)
            return None

    @contextmanager
    def using(self, policy: str | None) -> Iterator[None]:
        """Change the policy for a while."""
        outer, self.policy = self.policy, policy
        try:
            yield
        finally:
            self.policy = outer

    def is_skipped(self, value: Any) -> bool:
        """Tell whether `value` is the process's, or is in an attribute that a layer skips."""
        if isinstance(value, Space) or type(value) is tuple:
            return False
        for layer in self.layers:
            skipped = snapshot_layout(type(layer)).skipped
            if any(each is value and name in skipped for name, each in vars(layer).items()):
                return True
        return kinds.is_shared_service(value) and not kinds.is_resource_type(type(value))

    def is_argument(self, value: Any) -> bool:
        """Tell whether a layer's constructor was given `value`, or one of its methods."""
        for layer in self.layers:
            for name, each in vars(layer).items() if layer._arguments is not None else ():
                is_its_method = isinstance(each, kinds.METHODS) and each.__self__ is value
                if (each is value or is_its_method) and was_given(layer, name, each):
                    return True
        return any(was_given(layer, "", value) for layer in self.layers)

    def is_read(self, value: Any) -> bool:
        """Tell whether the code of the layers may reach `value`."""
        if self._usage is None:
            self._usage = Usage(self.layers)
        return self._usage.is_read(value)

    def copy_of(self, array: Any) -> Any:
        """Return a copy of an array. Envs of one batch that have the same array get one copy."""
        if self.copies is None:
            return array.copy("A")
        key = views.identity_of(array)
        if key not in self.copies:
            self.copies[key] = array.copy("A"), array  # which keeps its address from being reused
        return self.copies[key][0]

    def defer(self, value: Any, name: str | None = None) -> Node:
        """Return the node of an object that the target keeps. `finish` adds the state inside it."""
        self.deferred.append((value, node := ["kept", name]))
        return node

    def finish(self, records: list[dict[str, Any]]) -> None:
        """Save the state inside what was deferred, once `stack` has returned `records`."""
        is_backup, self.policy = self.policy is kinds.IGNORED, CONFIGURATION
        for value, node in self.deferred:  # which grows meanwhile
            mark = self.mark()
            try:
                content = capture_hidden(self, value)
            except (Uncapturable, RecursionError, SnapshotError, EngineInside) as error:
                if not is_backup and self.is_read(value):
                    raise (
                        error if isinstance(error, EngineInside) else EngineInside(value)
                    ) from None
                content = None
            if content is None:
                self.rollback(mark)
            else:
                node[:] = ["hidden", node[1], mark[0], content]
        # A copy of one of these would be cut off from the opaque object that refers to it.
        if pinned := self.inside_opaque.keys() & self.numbers.keys():
            numbers = sorted(self.numbers[key] for key in pinned)
            records[0]["pinned"] = ["pinned", *numbers]

    def items(self, values: Collection[Any], keys: Collection[Any] | None = None) -> Any:
        """Return what stands for each of `values`. `keys` name them in an error."""
        if LEAVES.issuperset(map(type, values)):
            return tuple(values)
        items: list[Any] = []
        try:
            for value in values:
                items.append(self.value(value))
        except Uncapturable as error:
            if error.owner is None:
                key = len(items) if keys is None else list(keys)[len(items)]
                error.path = f"[{key!r}]{error.path}"
            raise
        return items

    def buffers(self) -> list[Any]:
        """Return the memory that the captured arrays share."""
        return views.share(self.arrays, self.copies) if self.has_views else []
