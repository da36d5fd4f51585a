"""The types of a whole program, which widen until they hold all that it can store."""

import itertools
from collections.abc import Container, Hashable, Iterable
from dataclasses import replace
from enum import Enum
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from gymcore._internal.references import is_immutable
from gymcore_compiler.errors import Unsupported
from gymcore_compiler.frontend.source import source_of
from gymcore_compiler.runtime import types
from gymcore_compiler.runtime.objects import (
    MISSING,
    AttributeReader,
    Authors,
    Source,
    code_key,
    container_class,
    is_named_tuple,
    is_same_space,
    is_space_class,
    parts_of_tuple,
    split_dict,
)
from gymcore_compiler.runtime.types import ITEM, NEVER, Array, Const, Reference, Tuple, Type, Union

_MOST_VARIANTS, _MOST_TEXTS = 64, 24
_LONGEST_TUPLE = 16
# Containers that lie deeper than this in others share one type, as the links of a chain must.
_DEEPEST = 12
_NUMBERS = frozenset({bool, int, float})
#: Among an array's tables, if it may be a part of a space.
OF_SPACE = "<space>"


class TooManyValues(Unsupported):
    """More constants meet in one place than compiled code has branches for."""

    #: The attributes that led to them, each as a class and a name. They may be stored instead.
    attributes: frozenset[Hashable] = frozenset()


class TypeTable:
    """Joins types, and finds those of objects.

    Args:
        authors: Whose code is translated.
        varying: The numbers to read at run time, each as its namespace's id and its name.
        stored: The attributes whose strings and foreign objects are only passed on.
    """

    def __init__(
        self, authors: Authors, varying: Container[Any] = (), stored: Container[Any] = ()
    ) -> None:
        self.varying, self._stored = varying, stored
        self.is_authors, self.is_record_class = authors.wrote, authors.is_record_class
        #: Whether a type has widened, so that code which has been generated may be wrong.
        self.has_changed = False
        #: Whether arrays without axes may do without memory. The first that needs some ends that.
        self.inlines_numbers = False
        #: Whether anything may ask if two arrays are one object.
        self.compares_arrays = False
        #: Whether anything may raise `StopIteration`.
        self.raises_stop = False
        #: Whether some lists and arrays are copies, which have lost their identity.
        self.has_copies = False
        #: The named tuples that a state of dynamics is only at times. True marks its usual class.
        self.unsure_classes: dict[type, bool] = {}
        #: The names of some arrays by their ids, and those that the code may write into.
        self.tables: dict[int, str] = {}
        self.written_tables: set[str] = set()
        #: The result of each function that calls itself, as far as it is known.
        self.recursive_results: dict[Hashable, Type] = {}
        self._references: dict[Hashable, Reference] = {}
        self._own_attribute = AttributeReader()
        self._sources: dict[Hashable, Source] = {}
        self._spaces: dict[Any, list[Const]] = {}
        #: The objects yet to look into. Each has its type, the attribute that leads to it, and
        #: its depth in containers, which is None for the object that has that attribute.
        self._pending: list[tuple[Any, Reference, Any, int | None]] = []
        #: The attribute and the depth that are being looked into.
        self._attribute: Any = None
        self._depth = 0
        self._attributes_of: dict[Const, Hashable] = {}
        self._met: dict[int, tuple[Any, Type]] = {}
        #: The objects that have become constants, by their ids.
        self.constants_met: dict[int, Any] = {}
        #: The classes that have been met, or whose instances have.
        self.classes: dict[type, None] = {}
        #: The spaces that code has named, and for which an equal one cannot stand.
        self.global_spaces: set[Const] = set()
        #: The types of what has been read from spaces, and whether any's identity may show.
        self.space_parts: list[Any] = []
        self.shows_space_parts = False

    def forget_objects(self) -> None:
        """Let go of the envs' objects once their types are known, as a kernel outlives them."""
        for _, kind in self._met.values():
            if isinstance(kind, Reference):
                kind.instances.clear()
        self._met.clear()

    def is_part_of_space(self, kind: Any) -> bool:
        """Tell whether a value may be an editable part of a space, which stands for each env's."""
        if isinstance(kind, Array):
            return OF_SPACE in kind.tables
        is_foreign = isinstance(kind, Const) and not is_immutable(kind.value)
        return (is_foreign or isinstance(kind, Reference)) and kind in self.space_parts

    def is_own_space(self, space: Any) -> bool:
        """Tell whether a space may stand for others, such as each env's own."""
        kind = Const(space)
        return kind in self.space_parts or any(kind in each for each in self._spaces.values())

    def reference(self, cls: Any, site: Hashable = None) -> Reference:
        """Return the type of the containers that are made at one place, or of a class's objects."""
        if (cls, site) not in self._references:
            self._references[cls, site] = Reference(cls)
        return self._references[cls, site].root

    def join(self, first: Any, second: Any) -> Any:
        """Return the narrowest type that holds both."""
        if first == second or second is NEVER:
            return first
        if first is NEVER:
            return second
        variants: dict[Hashable, Any] = {}
        for kind in (*types.variants_of(first), *types.variants_of(second)):
            other = variants.setdefault(types.family(kind), kind)
            variants[types.family(kind)] = other if other == kind else self._merge(other, kind)
        if len(variants) > _MOST_VARIANTS:
            kinds = dict.fromkeys(map(types.describe_type, variants.values()))
            problem = TooManyValues(
                f"too many different values of {', '.join(kinds)} meet in one place"
            )
            constants = (each for each in variants.values() if isinstance(each, Const))
            problem.attributes = frozenset(filter(None, map(self._attributes_of.get, constants)))
            raise problem
        if len(variants) == 1:
            return next(iter(variants.values()))
        return Union(tuple(map(types.widened, variants.values())))

    def join_all(self, kinds: Iterable[Type]) -> Any:
        """Join any number of types."""
        joined = NEVER
        for kind in kinds:
            joined = self.join(joined, kind)
        return joined

    def _merge(self, first: Any, second: Any) -> Any:
        if isinstance(first, Tuple):
            return Tuple(tuple(map(self.join, first.items, second.items)), first.cls)
        if isinstance(first, Array):
            shape = zip(first.shape, second.shape, strict=True)
            lengths = tuple(a if a == b else None for a, b in shape)
            return replace(first, shape=lengths, tables=first.tables | second.tables)
        if not isinstance(first, Reference):
            return types.widened(first)
        first, second = first.root, second.root
        second.merged_into, self.has_changed = first, True
        first.is_changed |= second.is_changed
        for key, kind in second.own_fields.items():
            self.widen(first, key, kind)
        return first.root

    def widen(self, owner: Reference, key: Any, kind: Type) -> Any:
        """Let a field hold `kind` too, and return the field's type."""
        before = owner.fields.get(key)
        joined = self.join(before or NEVER, kind)
        if before is None or joined != before:
            # Joining may have merged `owner` into a type whose field is wider still.
            owner.fields[key] = self.join(owner.fields.get(key, NEVER), joined)
            self.has_changed = True
        return owner.fields[key]

    def field(self, owner: Reference, name: str) -> Any:
        """Return the type of an attribute of the author's objects, which is a field from now on."""
        if name not in owner.fields:
            self.widen(owner, name, NEVER)
            place = owner.cls, name
            self._pending += [(each, owner, place, None) for each in owner.instances.values()]
            self._look_into_pending()
        return owner.fields[name]

    def _look_into_pending(self) -> None:
        for value, owner, attribute, depth in self._pending:  # which grows meanwhile
            self._attribute, self._depth = attribute, depth or 0
            if depth is None:
                self._note_attribute(owner, value, attribute[1])
            elif owner.cls is dict:
                for key, item in split_dict(value).items():
                    self.widen(owner, key, self._type_of(item))
            elif value:
                numbers = {type(each): each for each in value if type(each) in _NUMBERS}
                others = (each for each in value if type(each) not in _NUMBERS)
                kinds = map(self._type_of, itertools.chain(numbers.values(), others))
                self.widen(owner, ITEM, self.join_all(kinds))
        self._pending, self._attribute, self._depth = [], None, 0

    def _note_attribute(self, owner: Reference, instance: Any, name: str) -> None:
        if (value := self._own_attribute(instance, name)) is not MISSING:
            held = types.variants_of(owner.fields[name])
            if type(value) is str and len(held) >= _MOST_TEXTS and Const(value) not in held:
                self.widen(owner, name, types.STORED_TEXT)  # each env has a message of its own
                return
            # A switch is part of the type, so that the code which it turns off need not compile.
            self.widen(owner, name, Const(value) if type(value) is bool else self._type_of(value))

    def type_of(self, value: Any) -> Any:
        """Return the type of one of Python's objects, and widen the types of all that it holds."""
        kind = self._type_of(value)
        self._look_into_pending()
        return kind

    def _type_of(self, value: Any) -> Any:
        if (number := types.number_type(value)) is not None:
            return number
        self.classes.setdefault(value if isinstance(value, type) else type(value))
        if value is None or isinstance(value, str | Enum | type | ModuleType):
            kind: Any = Const(value)
        elif id(value) in self._met:
            kind = self._met[id(value)][1]
        else:
            self._met[id(value)] = value, (kind := self._find_type(value))
        if not isinstance(kind, Const):
            return kind
        if value is not None and not isinstance(value, type):
            if self._attribute in self._stored:
                return types.stored(type(value))
            self._attributes_of[kind] = self._attributes_of.get(kind) or self._attribute
        self.constants_met[id(kind.value)] = kind.value
        return kind

    def _find_type(self, value: Any) -> Any:
        cls = type(value)
        is_array = cls is np.ndarray and types.is_supported(value.dtype)
        if is_array and not any(stride % value.itemsize for stride in value.strides):
            tables = frozenset(filter(None, [self.tables.get(id(value))]))
            return Array(np.dtype(value.dtype.str), types.known_shape(value.shape), tables)
        is_named = is_named_tuple(cls) and not getattr(value, "__dict__", None)
        is_short = cls is tuple and len(value) <= _LONGEST_TUPLE
        if is_named or is_short or cls in (range, slice, *types.DICT_VIEWS):
            return Tuple(tuple(map(self._type_of, parts_of_tuple(value))), cls)
        if cls is FunctionType:
            return self._function_type(value)
        if cls is MethodType:
            return Tuple((Const(value.__func__), self._type_of(value.__self__)), MethodType)
        if cls is np.random.Generator and type(value.bit_generator) is np.random.PCG64:
            return self.reference(cls)
        if container_class(value) in (dict, *types.SEQUENCES):
            return self._container_type(value)
        if self.is_record_class(cls):
            owner = self.reference(cls)
            owner.instances[id(value)] = value
            self._pending += [(value, owner, (cls, name), None) for name in owner.fields]
            return owner
        return self._space(value) if is_space_class(cls) else Const(value)

    def _function_type(self, function: Any) -> Any:
        """Each env has its own lambdas, and those of one code are a tuple of what they capture."""
        names, self._met[id(function)] = function.__code__.co_freevars, (function, Const(function))
        is_local = "<locals>" in function.__qualname__ and self.is_authors(function.__module__)
        if not is_local or "__class__" in names or hasattr(function, "__wrapped__"):
            return Const(function)
        try:
            if (source := self._sources.get(key := code_key(function))) is None:
                source = self._sources[key] = replace(source_of(function), captured=names)
            cells = parts_of_tuple(function)
        except (Unsupported, ValueError):  # it has no source, or an empty cell
            return Const(function)
        return Tuple(tuple(map(self._type_of, cells)), source)

    def _container_type(self, value: Any) -> Reference:
        cls, depth = container_class(value), self._depth + 1
        owner = self.reference(cls, "deep") if depth > _DEEPEST else Reference(cls)
        self._pending.append((value, owner, self._attribute, depth))
        return owner

    def _space(self, space: Any) -> Const:
        """Each env has spaces of its own, and the equal ones of an attribute are one constant."""
        alike = self._spaces.setdefault((type(space), self._attribute), [])
        for known in alike:
            if is_same_space(space, known.value):
                return known
        if len(alike) <= _MOST_VARIANTS:  # more are stored or refused, and need not be searched
            alike.append(Const(space))
        return Const(space)
