"""Objects and dicts, which have a field for each name."""

import itertools
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Mapping
from typing import Any

from gymcore_compiler import ir
from gymcore_compiler.errors import Unsupported
from gymcore_compiler.frontend.builder import Builder, Condition
from gymcore_compiler.frontend.operations import scalars, storage
from gymcore_compiler.frontend.operations.registry import operation
from gymcore_compiler.frontend.values import NONE, Value, const, known, pack
from gymcore_compiler.runtime import heap, types
from gymcore_compiler.runtime.dict_order import PLACES
from gymcore_compiler.runtime.objects import DICT_KIND, ENTRIES
from gymcore_compiler.runtime.types import BOOL, INT, NEVER, Const

#: An object's first word has its count of insertions, and above that its hash as a key.
COUNT_BITS = 0xFFFFFFFF


def new_record(b: Builder, cls: Any, site: Any = None) -> Value:
    """Return an empty dict, or an object without attributes."""
    kind = storage.new_reference(b, cls, site)
    size = types.field_offsets(kind)[1]
    block = b.let(heap.allocate(size, b.program.layout_of(kind)))
    b.emit(ir.clear_bytes(block, 8 * size))
    return Value(kind, (block,))


def new_dict(b: Builder, values: Mapping[Any, Value]) -> Value:
    """Return a dict with these named keys."""
    result = new_record(b, dict)
    for key, value in values.items():
        set_field(b, result, key, value)
    return result


def include_all_attributes(b: Builder, kind: Any) -> None:
    """Give a type of objects a field for each attribute, also those that only Python uses."""
    kind.root.is_copied = True
    for instance in list(kind.instances.values()):
        state: Any = object.__getstate__(instance)  # its dict, or that and its slots
        for part in state if isinstance(state, tuple) else [state]:
            for name in part or ():
                b.table.field(kind, name)


def _field_type(b: Builder, owner: Value, key: Any) -> Any:
    kind = owner.type
    return kind.fields.get(key, NEVER) if kind.cls is dict else b.table.field(kind, key)


def is_set(b: Builder, owner: Value, key: Any) -> Condition:
    """Return the condition that a field has a value."""
    if _field_type(b, owner, key) is NEVER:
        return False
    return ir.not_equal(ir.load(owner.word, types.field_offsets(owner.type)[0][key]), 0)


def read_field(b: Builder, owner: Value, key: Any) -> Value:
    """Read a field that is known to have a value."""
    offset, start = types.field_offsets(owner.type)[0][key], len(b.code)
    value = storage.load(b, _field_type(b, owner, key), owner.word, offset + 1)
    _name_field(b, start, owner, key)
    return value


def _name_field(b: Builder, start: int, owner: Value, key: Any) -> None:
    if isinstance(key, str):
        b.comment(start, b.name_of(owner) + (f"[{key!r}]" if owner.type.cls is dict else f".{key}"))


def set_field(b: Builder, owner: Value, key: Any, value: Value) -> Value:
    """Write a field."""
    _field_type(b, owner, key)
    others = owner.type.fields if types.is_named_key(key) else ()
    if any(x in {key} and Const(x) != Const(key) for x in others):
        limit = "a dict has keys that are equal, but of different classes"
        b.require(is_set(b, owner, key), limit)
    kind = b.table.widen(owner.type, key, types.widened(value.type))
    offset, block = types.field_offsets(owner.type)[0][key], owner.word
    owner.type.root.assigned.add(key)
    value, start = b.convert(value, kind), len(b.code)
    storage.store_into(b, owner, value, block, offset + 1)
    _name_field(b, start, owner, key)
    with b.when(ir.equal(ir.load(block, offset), 0)):
        b.emit(ir.store(block, offset, count_insertion(b, owner).word))
    return NONE


@operation()
def count_insertion(b: Builder, owner: Value) -> Value:
    """Return the place of a new key or attribute in their order."""
    b.emit(ir.store(owner.word, 0, count := b.let(ir.load(owner.word, 0) + 1)))
    return Value(INT, (count if owner.type.cls is dict else b.let(count & COUNT_BITS),))


@operation()
def insertions(b: Builder, owner: Value) -> Value:
    """Return a number that changes whenever a dict gets a new key."""
    return storage.load(b, INT, owner.word)


def has_only_names(kind: Any) -> bool:
    """Tell whether each field of a type of dicts is a key."""
    return not any(key is ENTRIES or key is DICT_KIND or key is PLACES for key in kind.fields)


def keywords_of(b: Builder, values: Value, is_ordered: bool = False) -> dict[str, Value]:
    """Return the arguments that `**values` stands for, in its order if that can be seen."""
    if values.type.cls is not dict or not has_only_names(values.type):
        raise Unsupported("`**` needs a dict whose keys are written in the code")
    keys = list(values.type.fields)
    for key in keys:
        if isinstance(key, str):
            b.require(is_set(b, values, key), "a dict after `**` must always have the same keys")
        else:
            b.check(scalars.negate(is_set(b, values, key)), TypeError, "keywords must be strings")
    names = [key for key in keys if isinstance(key, str)]
    orders = [order_of(b, values, const(name)).word for name in names] if is_ordered else []
    for pair in itertools.pairwise(orders):
        b.require(ir.less(*pair), "a dict after `**` must always have its keys in the same order")
    return {name: read_field(b, values, name) for name in names}


@operation(splits=False)
def is_named(b: Builder, key: Value) -> Value:
    """Tell whether a dict keeps this key as a field."""
    return const(isinstance(key.type, Const) and types.is_named_key(key.type.value))


@operation(splits=False)
def may_be_named(b: Builder, key: Value) -> Value:
    """Tell whether one of the types that a key may have is text, or that of a named key."""
    return const(
        any(
            types.is_made_text(each) or known(is_named(b, Value(each)))
            for each in types.variants_of(key.type)
        )
    )


@operation()
def may_mix_keys(b: Builder, owner: Value) -> Value:
    """Tell whether a dict may have named keys beside its entries."""
    return const(any(map(types.is_named_key, owner.type.fields)))


@operation()
def dict_class(b: Builder, owner: Value) -> Value:
    """Return `dict`, `Counter`, `OrderedDict` or `defaultdict`."""

    def class_for(kind: Value) -> Value:
        return kind if known(kind) in (Counter, OrderedDict) else const(defaultdict)

    return b.choose(
        is_set(b, owner, DICT_KIND),
        lambda: b.each_variant(read_field(b, owner, DICT_KIND), class_for),
        lambda: const(dict),
    )


@operation()
def names_of(b: Builder, owner: Value) -> Value:
    """Return the named keys that a dict may have, with `ENTRIES` if it may have others."""
    return pack(key for key in owner.type.fields if key is not DICT_KIND and key is not PLACES)


@operation()
def has_named(b: Builder, owner: Value, key: Value) -> Value:
    """Tell whether a dict has a named key."""
    return b.scalar(BOOL, is_set(b, owner, known(key)))


@operation()
def order_of(b: Builder, owner: Value, key: Value) -> Value:
    """Return when a named key was inserted, or 0."""
    return storage.load(b, INT, owner.word, types.field_offsets(owner.type)[0][known(key)])


@operation()
def get_named(b: Builder, owner: Value, key: Value) -> Value:
    """Return the value of a named key."""
    b.check(is_set(b, owner, known(key)), KeyError, str(known(key)))
    return read_field(b, owner, known(key))


@operation(splits=False)
def set_named(b: Builder, owner: Value, key: Value, value: Value) -> Value:
    """Give a named key its value."""
    return set_field(b, owner, known(key), value)


@operation()
def delete_named(b: Builder, owner: Value, key: Value) -> Value:
    """Remove a named key, which the dict must have."""
    b.check(is_set(b, owner, known(key)), KeyError, str(known(key)))
    storage.note_change(b, owner)
    b.emit(ir.store(owner.word, types.field_offsets(owner.type)[0][known(key)], 0))
    return NONE
