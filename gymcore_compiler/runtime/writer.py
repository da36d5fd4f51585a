"""Putting Python's objects into memory, where a kernel finds them."""

import ctypes
import struct
from collections import deque
from collections.abc import Sequence
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import byte_bounds

from gymcore._internal.typing import Array
from gymcore_compiler.runtime import generators, memory, types
from gymcore_compiler.runtime.matching import TypeMismatch, matches
from gymcore_compiler.runtime.metadata import Metadata
from gymcore_compiler.runtime.objects import (
    MISSING,
    AttributeReader,
    Rows,
    attribute_names,
    is_space_class,
    parts_of_tuple,
    split_dict,
)
from gymcore_compiler.runtime.types import ITEM, NEVER, Const, Reference, Scalar, Tuple, Union
from gymcore_compiler.runtime.watch import Watch

_CHUNK_WORDS = 1 << 15
_to_bytes, _to_word = struct.Struct("=d").pack, struct.Struct("=q").unpack


def read_words(address: int, count: int) -> list[int]:
    """Return the words at an address."""
    return memoryview(ctypes.string_at(address, 8 * count)).cast("q").tolist()


def root_of(array: Any) -> Any:
    """Return the array that this is a view of, or itself."""
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array


def may_change(kind: Any) -> bool:
    """Tell whether compiled code can change what a value of this type refers to."""
    waiting, visited = [kind], set[int]()
    while waiting:
        if isinstance(kind := waiting.pop(), Union | Tuple):
            waiting += kind.variants if isinstance(kind, Union) else kind.items
        elif isinstance(kind, Reference) and id(root := kind.root) not in visited:
            if root.is_changed:
                return True
            visited.add(id(root))
            waiting += root.fields.values()
    return False


class Facts(NamedTuple):
    """What holds for all blocks of one type."""

    may_change: bool
    layout: int
    item_layout: int
    #: Where each field begins, and the words of the whole.
    offsets: dict[Any, int]
    size: int


class Writer:
    """Writes some envs for a kernel. Arrays are not copied, and what envs share is there once.

    An env's block has one more word, which points to a list of all that came from Python with it.
    Python may still use any of that, so it is kept and read back even if the env has let go of it.
    """

    def __init__(self, metadata: Metadata, env_type: Any, envs: Sequence[Any]) -> None:
        self.slots = np.zeros((len(envs), memory.SLOT_WORDS), np.int64)
        self.slots[:, memory.EPOCH] = memory.FIRST_EPOCH
        # Envs that free their garbage in different steps can use each other's blocks.
        self.slots[:, memory.BUDGET] = np.arange(len(envs)) % 8 * memory.LEAST_BUDGET
        self.metadata, self._own_attribute = metadata, AttributeReader()
        #: The spaces that have been written, and the ids of those that the kernel has.
        self._spaces: dict[int, Any] = {}
        self._constant_spaces: set[int] = set()
        self._facts: dict[int, Facts] = {}
        self._variants: dict[int, tuple[dict[int, Any], Union]] = {}
        #: What several envs have, with its type if it has a block.
        self._shared: dict[int, tuple[Any, Reference | None]] = {}
        # What envs share shows only when the second has it. They are then written again, and the
        # first two mostly show it all.
        for count in (2, len(envs)) if len(envs) > 8 else (len(envs),):
            is_final = self._write_all(env_type, envs[:count])
        if not is_final:
            self._write_all(env_type, envs)
        self.layouts = np.array(metadata.layouts, np.int64)

    def _write_all(self, env_type: Reference, envs: Sequence[Any]) -> bool:
        """Write the constants and the envs, and tell whether all that they share was known."""
        #: The object that each block came from, and each array by its place in memory.
        self.objects: dict[int, Any] = {}
        self.arrays: dict[tuple[int, ...], Any] = {}
        #: For each env, the types and the addresses of those blocks that compiled code may change.
        self.originals: list[list[tuple[Reference, int]]] = [[] for _ in envs]
        #: The objects that compiled code only passes on.
        self.stored: list[Any] = []
        #: The local functions, by their env's index or None, their type and what they capture.
        self.functions: dict[tuple[Any, ...], Any] = {}
        #: The functions and the tuples that lie in memory as values, though Python can edit them.
        self._values: list[Any] = []
        self._closures: dict[tuple[Any, ...], Any] = {}
        self._stored_numbers: dict[int, int] = {}
        self._blocks: dict[tuple[int, int], int] = {}
        self._kinds: dict[int, Reference] = {}
        #: By an env's index and the id of a space that the kernel has, the env's own.
        self.own_spaces: dict[tuple[int | None, int], Any] = {}
        self._states: dict[int, tuple[Any, bool]] = {}
        self._owners: dict[int, Any] = {}
        self._pending: list[tuple[Any, Reference, Array]] = []
        #: Each array with its root and its env, and the ids of the roots that several envs reach.
        self._views: list[tuple[Any, int | None, Any]] = []
        self._divided: set[int] = set()
        self._chunks: list[Array] = []
        self._used = self._room = 0
        self.watch, known = Watch(), list(self._shared.values())
        self._owner: int | None = None
        words = [w for value, kind in self.metadata.constants for w in self._whole(value, kind)]
        self.constants = np.array([*words, 0], np.int64)
        #: What several envs have, and compiled code would refuse to change.
        self.contested: list[Any] = []
        for thing, kind in known:
            self._owners[id(thing)] = None, thing
            if kind is not None:
                self._whole(thing, kind)
                if self.facts_of(kind).may_change or kind.cls is np.random.Generator:
                    self.contested.append(thing)
        for index, env in enumerate(envs):
            self._owner = index
            self.slots[index, memory.ENV] = self._write_env(env, env_type, self.originals[index])
        self._share_overlapping()
        return len(known) == len(self._shared)

    def _share_overlapping(self) -> None:
        """Take an array for shared if several envs reach one part of it. Each may have a row."""
        views = [each for each in self._views if id(each[0]) in self._divided]
        spans = [(byte_bounds(array), root, owner) for root, owner, array in views]
        latest: dict[int, tuple[int, int | None]] = {}
        for (low, high), root, owner in sorted(spans, key=lambda span: span[0]):
            end, other = latest.get(id(root), (low, owner))
            if owner is None or (low < end and owner != other):
                self._shared[id(root)] = root, None
            if high > end or id(root) not in latest:
                latest[id(root)] = high, owner
        self._views = []

    def _write_env(self, env: Any, kind: Reference, originals: list[tuple[Any, int]]) -> int:
        if not matches(env, kind):
            raise TypeMismatch
        address = self._block(env, kind, is_env=True)
        block = self._pending[-1][-1] if self._pending else None  # or else it is shared
        self._whole(env, kind)
        if block is not None:
            block[-1], listed = self._allocate(len(originals), self.metadata.layout("p"), False)
            listed[:] = [each for _, each in originals]
        return address

    def _whole(self, value: Any, kind: Any) -> list[int]:
        """Return a value's words, and write all that it leads to."""
        words = self._words(value, kind)
        while self._pending:
            self._fill(*self._pending.pop())
        return words

    def shared_objects(self) -> list[Any]:
        """Return what no env has for itself."""
        return [thing for owner, thing in self._owners.values() if owner is None]

    def all_objects(self) -> list[Any]:
        """Return the objects and the arrays that have been written."""
        return [thing for _, thing in self._owners.values()]

    def own_objects(self) -> dict[int, Any]:
        """Return by their ids the objects that have been written, and are one env's own."""
        return {key: thing for key, (owner, thing) in self._owners.items() if owner is not None}

    def is_shared(self, thing: Any) -> bool:
        """Tell whether an object that has been written is no env's own."""
        return self._owners[id(thing)][0] is None

    def _claim(self, thing: Any, kind: Reference | None = None) -> bool:
        """Note that the env which is being written has an object, and tell whether it is shared."""
        owner = self._owners.setdefault(id(thing), (self._owner, thing))[0]
        if owner not in (None, self._owner):
            self._shared[id(thing)] = thing, kind
        return owner is None

    def _words(self, value: Any, kind: Any) -> list[int]:
        if isinstance(kind, Union):
            found = [each for each in kind.variants if matches(value, each)]
            if len(found) > 1 and is_space_class(type(value)):
                named = self.metadata.facts.get("moved_globals", ())
                found.sort(key=lambda each: (each != Const(value), each in named))
            if not found:
                raise TypeMismatch
            tag = self.metadata.tag(min(found, key=types.is_stored))
            variant, positions = self.variants_by_tag(kind)[tag]
            words = [tag] + [0] * (len(kind.words) - 1)
            for position, word in zip(positions, self._words(value, variant), strict=True):
                words[position] = word
            return words
        if not matches(value, kind):
            raise TypeMismatch
        if isinstance(kind, Scalar):
            return [number_word(value, kind)]
        if isinstance(kind, Reference):
            return [self._block(value, kind)]
        if isinstance(kind, Tuple):
            return self._stored(value) if types.is_stored(kind) else self._tuple_words(value, kind)
        if not isinstance(kind, Const):
            return self._array_words(value, kind)
        if is_space_class(kind.cls):
            self._spaces |= {id(value): value, id(kind.value): kind.value}
            self._constant_spaces.add(id(kind.value))
            if self._owner is None:  # so that the program has it
                self._constant_spaces.add(id(value))
            own = self.own_spaces.setdefault((self._owner, id(kind.value)), value)
            if own is not value and kind in self.metadata.facts.get("moved_spaces", ()):
                raise TypeMismatch("it moves a space, and has another that is just like it")
            if value is not kind.value and kind in self.metadata.facts.get("moved_globals", ()):
                raise TypeMismatch("it moves a global space, and has another that is just like it")
            if value is not kind.value and self.metadata.facts.get("keeps_parts_of_spaces"):
                raise TypeMismatch("it keeps a part of a space, such as its `low`: keep a copy")
        return []

    def _stored(self, value: Any) -> list[int]:
        if (number := self._stored_numbers.setdefault(id(value), len(self.stored))) == len(
            self.stored
        ):
            self.stored.append(value)
        return [number]

    def _tuple_words(self, value: Any, kind: Tuple) -> list[int]:
        pairs = zip(parts_of_tuple(value), kind.items, strict=True)
        words = [word for pair in pairs for word in self._words(*pair)]
        if isinstance(value, tuple) and type(value).__dictoffset__ and self._owner is None:
            self.watch.add_container(vars(value))
        if type(value) is FunctionType or type(value).__dictoffset__:
            self._values.append(value)
        if type(value) is FunctionType:
            is_twin = self._closures.setdefault((self._owner, kind.cls, *words), value) is not value
            is_twin |= self._closures.get((None, kind.cls, *words), value) is not value
            if self._owner is None and value is not kind.cls.function:
                for name in ("__code__", "__defaults__", "__kwdefaults__"):
                    self.watch.add_attribute(value, name)
            if is_twin and kind.cls in self.metadata.facts.get("moved_functions", ()):
                raise TypeMismatch(
                    "it moves functions, and has two with the same code and variables"
                )
            for owner in (self._owner, None):
                self.functions[owner, kind.cls, *words] = value
            for cell in value.__closure__ or ():
                if self._claim(cell) or len(self.slots) == 1:
                    self.watch.add_attribute(cell, "cell_contents")
        return words

    def _array_words(self, array: Any, kind: Any) -> list[int]:
        lengths = zip(kind.shape, array.shape, strict=True)
        if any(known not in (None, length) for known, length in lengths):
            raise TypeMismatch
        address, is_read_only = array.__array_interface__["data"]
        root = root_of(array)
        owner = self._owners.setdefault(id(root), (self._owner, root))[0]
        self._views.append((root, self._owner, array))
        if owner not in (None, self._owner):
            self._divided.add(id(root))
        if is_shared := owner is None:
            self.watch.add_form(array)
        block = memory.READ_ONLY if is_shared or is_read_only else memory.EXTERNAL
        rest = [*array.shape, *(stride // array.itemsize for stride in array.strides), id(array)]
        self.arrays[kind.dtype.num, address, *rest] = array
        return [block, address - block, *rest]

    def _allocate(self, size: int, layout: int, is_shared: bool) -> tuple[int, Array]:
        if self._used + memory.HEADER + size > self._room:
            self._used, self._room = 0, max(_CHUNK_WORDS, memory.HEADER + size)
            self._chunks.append(np.zeros(self._room, np.int64))
            self._base = self._chunks[-1].ctypes.data
        start, chunk = self._used + memory.HEADER, self._chunks[-1]
        mark = memory.SHARED if is_shared else memory.FIRST_EPOCH
        chunk[start - memory.ARENA_HEADER : start], self._used = (size, layout, mark), start + size
        return self._base + 8 * start, chunk[start : start + size]

    def variants_by_tag(self, union: Union) -> dict[int, tuple[Any, list[int]]]:
        """Return each variant of a union, with where its words lie."""
        if id(union) not in self._variants:  # to compare unions would take as long as this
            tag, positions = self.metadata.tag, types.variant_positions
            found = {tag(each): (each, positions(union, each)) for each in union.variants}
            self._variants[id(union)] = found, union
        return self._variants[id(union)][0]

    def facts_of(self, kind: Reference) -> Facts:
        """Return what holds for all blocks of a type."""
        if (key := id(kind.root)) not in self._facts:  # the hashes of types are too much alike
            changes, metadata = may_change(kind), self.metadata
            is_generator = kind.cls is np.random.Generator
            is_traced = changes and not is_generator
            layouts = (
                (metadata.layout_of(kind), metadata.item_layout(kind)) if is_traced else (0, 0)
            )
            offsets, size = types.field_offsets(kind)
            if is_generator or kind.cls in types.SEQUENCES:
                size = generators.WORDS if is_generator else memory.LIST_WORDS
            self._facts[key] = Facts(changes, *layouts, offsets, size)
        return self._facts[key]

    def _block(self, value: Any, kind: Reference, is_env: bool = False) -> int:
        """Return the address of an object's block, which `_whole` goes on to fill."""
        is_shared, facts = self._claim(value, kind), self.facts_of(kind)
        if (key := (id(value), id(kind.root))) in self._blocks:
            return self._blocks[key]
        known = self._kinds.setdefault(id(value), kind)
        if known != kind and (facts.may_change or self.facts_of(known).may_change):
            raise TypeMismatch
        self._require_own_state(value, kind.cls, facts.may_change)
        layout = self.metadata.layout_of(kind, "p") if is_env else facts.layout
        address, block = self._allocate(facts.size + is_env, layout, is_shared)
        self._blocks[key], self.objects[address] = address, value
        self._pending.append((value, kind, block))
        if facts.may_change and self._owner is not None and not is_shared:
            self.originals[self._owner].append((kind, address))
        # With one env, there is no telling its own from what its constructor was given.
        elif is_shared or len(self.slots) == 1:
            self._add_to_watch(value, kind)
        return address

    def _require_own_state(self, value: Any, cls: Any, may_change: bool) -> None:
        """Two blocks cannot stand for one bit generator, or for an object and its `__dict__`."""
        is_generator = cls is np.random.Generator
        state = (
            value.bit_generator
            if is_generator
            else value
            if cls is dict
            else getattr(value, "__dict__", None)
        )
        if state is not None and cls not in types.SEQUENCES:
            other, changes = self._states.setdefault(id(state), (value, may_change))
            if other is not value and (is_generator or changes or may_change):
                raise TypeMismatch("two of its objects share one __dict__, or one bit generator")

    def _add_to_watch(self, value: Any, kind: Reference) -> None:
        if type(value) is Rows:
            return
        if kind.cls in (list, set, deque, dict):
            self.watch.add_container(value)
        elif kind.cls not in (tuple, frozenset, np.random.Generator):
            self.watch.add_object(value, kind.fields)

    def _fill(self, value: Any, kind: Reference, block: Array) -> None:
        owner, is_shared = self._owner, self.is_shared(value)
        self._owner = None if is_shared else owner
        if kind.cls in (dict, *types.SETS) and not all(
            map(value.__contains__, filter(_may_be_edited, value))
        ):
            raise TypeMismatch(
                "an object has changed its hash while it is in a set, or a dict's key"
            )
        if kind.cls in types.SEQUENCES:
            item = kind.fields.get(ITEM, NEVER)
            words, previous, latest = list[int](), MISSING, list[int]()
            for each in value:
                if each is not previous:
                    previous, latest = each, self._words(each, item)
                words += latest
            start, items = self._allocate(len(words), self.facts_of(kind).item_layout, is_shared)
            bound = getattr(value, "maxlen", None)
            items[:] = words
            block[: memory.FIRST] = len(value), len(value), -1 if bound is None else bound, start
        elif kind.cls is np.random.Generator:
            block.view(np.uint64)[:] = generators.words_of(value)
        else:
            block[: self.facts_of(kind).size] = self._field_words(value, kind)
        self._owner = owner

    def _field_words(self, value: Any, kind: Reference) -> list[int]:
        if kind.cls is dict:
            fields = split_dict(value)
            if not fields.keys() <= kind.fields.keys():
                raise TypeMismatch
            classes = {key: type(key) for key in kind.fields}
            if any(type(key) is not classes[key] for key in fields):
                raise TypeMismatch("its dicts have keys that are equal but of different classes")
        else:
            if kind.root.is_copied and not kind.fields.keys() >= attribute_names(value):
                raise TypeMismatch
            fields = {
                k: x for k in kind.fields if (x := self._own_attribute(value, k)) is not MISSING
            }
        order, words = {key: number for number, key in enumerate(fields, 1)}, [len(fields)]
        for key, field in kind.fields.items():
            if key in fields:
                words += order[key], *self._words(fields[key], field)
            else:
                words += [0] * (1 + len(types.words_of(field)))
        return words


def number_word(value: Any, kind: Scalar) -> int:
    """Return the word that stands for a number."""
    return int(_to_word(_to_bytes(value))[0] if kind.dtype.kind == "f" else value)


def _may_be_edited(key: Any) -> bool:
    return type(key) not in (str, int)
