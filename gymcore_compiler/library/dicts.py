"""Dicts. A key that is text is a field. Numbers and tuples are found in a list of entries."""

import heapq
import operator
from collections import Counter, OrderedDict, defaultdict
from typing import Annotated, Any, TypeAlias

import numpy as np

from gymcore_compiler.frontend.forms import ABSENT, Anything, Dict, Iterable, constants
from gymcore_compiler.frontend.operations import provided
from gymcore_compiler.frontend.operations.equality import (
    count_key,
    later_mark,
    note_key,
    require_hashable,
    same_key,
    same_or_equal,
)
from gymcore_compiler.frontend.operations.iteration import is_in_any_order
from gymcore_compiler.frontend.operations.records import (
    count_insertion,
    delete_named,
    dict_class,
    get_named,
    has_named,
    is_named,
    may_be_named,
    may_mix_keys,
    names_of,
    order_of,
    set_named,
)
from gymcore_compiler.frontend.operations.refusals import beyond_limit, unsupported, wrong_type
from gymcore_compiler.frontend.operations.registry import implements, operation
from gymcore_compiler.frontend.operations.sequences import stored_item
from gymcore_compiler.frontend.operations.text_keys import (
    as_name,
    has_made_key,
    is_made_text,
    may_have_twin,
)
from gymcore_compiler.frontend.values import pack
from gymcore_compiler.library.lists import require_same_marks
from gymcore_compiler.library.queues import Signed
from gymcore_compiler.runtime.dict_order import PLACES
from gymcore_compiler.runtime.objects import DICT_KIND, ENTRIES, FACTORIES
from gymcore_compiler.runtime.types import DICT_VIEWS

_Factory: TypeAlias = Annotated[Any, constants(*FACTORIES)]
_TWINS = "a dict is asked for a key that equals one of its own, but is of another class"


@implements()
def _find(mapping: Any, key: Any) -> int:
    require_hashable(key)
    if may_have_twin(mapping, key):
        for name in tuple(name for name in names_of(mapping) if name is not ENTRIES):
            if has_named(mapping, name) and same_key(name, key):
                beyond_limit(_TWINS)
    if not has_named(mapping, ENTRIES):
        return -1
    entries = get_named(mapping, ENTRIES)
    # Keys often count up from 0.
    if isinstance(key, int | np.integer) and 0 <= key < len(entries):  # noqa: SIM102
        if same_key(entries[key][0], key):
            return _found(entries, operator.index(key))
    return _search(entries, key)


@implements(splits=False)
def _is_field(mapping: Any, key: Any) -> Any:
    if is_named(key) and may_have_twin(mapping, key) and has_named(mapping, ENTRIES):  # noqa: SIM102
        if _search(get_named(mapping, ENTRIES), key) >= 0:
            beyond_limit(_TWINS)
    return is_named(key)


def _search(entries: Any, key: Any) -> int:
    for index in range(len(entries)):
        if same_key(entries[index][0], key):
            return _found(entries, index)
    return -1


def _found(entries: Any, index: int) -> int:
    if later_mark(stored_item(entries, index)[0]):
        require_same_marks(entries, [entry[0] for entry in entries])
    return index


@implements(dict.__contains__)
def contains(mapping: Dict, key: Anything, /) -> Any:
    if is_made_text(key):
        return has_made_key(mapping, key)
    return has_named(mapping, key) if _is_field(mapping, key) else _find(mapping, key) >= 0


@implements()
def _stored(mapping: Any, key: Any) -> Any:
    if is_made_text(key):
        if key not in mapping:
            raise KeyError(key)
        return _stored(mapping, as_name(mapping, key))
    if _is_field(mapping, key):
        return get_named(mapping, key)
    if (index := _find(mapping, key)) < 0:
        raise KeyError(key)
    return get_named(mapping, ENTRIES)[index][1]


@implements(dict.__getitem__)
def get_item(mapping: Dict, key: Anything, /) -> Any:
    if has_named(mapping, DICT_KIND) and key not in mapping:
        return _missing(mapping, key, get_named(mapping, DICT_KIND))
    return _stored(mapping, key)


@implements()
def _missing(mapping: Any, key: Any, kind: Any) -> Any:
    if kind is Counter:
        return 0
    if kind is OrderedDict:
        raise KeyError(key)
    if is_in_any_order():
        beyond_limit("a defaultdict gets its keys in the order of a set, which compiled code lacks")
    mapping[key] = value = kind()
    return value


@implements(dict.__setitem__, splits=False)
def set_item(mapping: Dict, key: Anything, value: Anything, /) -> None:
    if is_made_text(key):
        mapping[as_name(mapping, key)] = value
    elif _is_field(mapping, key):
        set_named(mapping, key, value)
    elif may_be_named(key):
        mapping[key] = value  # which tells the key's types apart
    elif (index := _find(mapping, key)) < 0:
        _add_entry(mapping, key, value)
    else:
        entries = get_named(mapping, ENTRIES)
        entries[index] = entries[index][0], value


def _add_entry(mapping: Any, key: Any, value: Any) -> None:
    if not has_named(mapping, ENTRIES):
        set_named(mapping, ENTRIES, [])
    note_key(key)
    get_named(mapping, ENTRIES).append((key, value))
    count_key(get_named(mapping, ENTRIES), key, 1)
    place = count_insertion(mapping)
    if may_mix_keys(mapping):
        if not has_named(mapping, PLACES):
            set_named(mapping, PLACES, [])
        get_named(mapping, PLACES).append(place)


@implements(dict.__delitem__)
def delete(mapping: Dict, key: Anything, /) -> None:
    if not (dict_class(mapping) is Counter and key not in mapping):
        _delete(mapping, key)


@implements()
def _delete(mapping: Any, key: Any) -> None:
    if is_made_text(key):
        if key not in mapping:
            raise KeyError(key)
        _delete(mapping, as_name(mapping, key))
    elif _is_field(mapping, key):
        delete_named(mapping, key)
    elif (index := _find(mapping, key)) < 0:
        raise KeyError(key)
    else:
        from_end = index - len(entries := get_named(mapping, ENTRIES))
        if has_named(mapping, PLACES) and -from_end <= len(get_named(mapping, PLACES)):
            del get_named(mapping, PLACES)[from_end]
        count_key(entries, entries[index][0], -1)
        del entries[index]


@implements(dict.get)
def get(mapping: Dict, key: Anything, default: Anything = None, /) -> Any:
    return _stored(mapping, key) if key in mapping else default


@implements(dict.setdefault)
def set_default(mapping: Dict, key: Anything, default: Anything = None, /) -> Any:
    if key in mapping:
        return _stored(mapping, key)
    mapping[key] = default
    return default


@implements(dict.pop)
def pop(mapping: Dict, key: Anything, default: Anything = ABSENT, /) -> Any:
    # An empty dict does not ask whether the key has a hash.
    may_have = is_named(key) or len(mapping) > 0 or dict_class(mapping) is OrderedDict
    if not (may_have and key in mapping):
        if default is ABSENT:
            raise KeyError(key)
        return default
    value = _stored(mapping, key)
    _delete(mapping, key)
    return value


def _define_view(method: Any, cls: Any) -> None:
    @operation(method)
    def view(b: Any, mapping: Dict, /) -> Any:
        return pack([mapping], cls)


for _method, _cls in zip((dict.keys, dict.values, dict.items), DICT_VIEWS, strict=True):
    _define_view(_method, _cls)


@implements(dict.__iter__)
def keys(mapping: Dict, /) -> Any:
    """Return a list of the keys."""
    result: Any = []
    places: Any = []
    if has_named(mapping, ENTRIES):
        for entry in get_named(mapping, ENTRIES):
            result.append(entry[0])
        if may_mix_keys(mapping):
            last = get_named(mapping, PLACES) if has_named(mapping, PLACES) else []
            places = [order_of(mapping, ENTRIES)] * (len(result) - len(last)) + last
    for name in tuple(name for name in names_of(mapping) if name is not ENTRIES):
        if has_named(mapping, name):
            place, index = order_of(mapping, name), len(places)
            while index > 0 and places[index - 1] >= place:
                index -= 1
            places.insert(index, place)
            result.insert(index, name)
    return result


@implements(dict.__len__)
def length(mapping: Dict, /) -> int:
    named = sum(
        tuple(has_named(mapping, name) for name in names_of(mapping) if name is not ENTRIES)
    )
    return named + (len(get_named(mapping, ENTRIES)) if has_named(mapping, ENTRIES) else 0)


@implements(dict.clear)
def clear(mapping: Dict, /) -> None:
    for name in (PLACES, *names_of(mapping)):
        if has_named(mapping, name):
            delete_named(mapping, name)


@implements()
def _copy_key(mapping: Any, other: Any, key: Any) -> None:
    mapping[key] = _stored(other, key) if isinstance(other, dict) else other[key]


@implements()
def _set_all(mapping: Any, other: Any) -> None:
    if isinstance(other, dict):
        for key in keys(other) if names_of(other) else ():
            _copy_key(mapping, other, key)
    elif hasattr(other, "keys"):
        for key in list(other.keys()):
            _copy_key(mapping, other, key)
    else:
        for key, value in other:
            mapping[key] = value


@implements()
def _count_all(counts: Any, other: Any) -> None:
    if isinstance(other, dict):
        is_empty = len(counts) == 0
        for key in keys(other) if names_of(other) else ():
            _add_count(counts, other, key, is_empty)
    elif hasattr(other, "keys"):
        unsupported("compiled code can add only a dict's counts to a Counter")
    elif other is not None:
        for item in other:
            counts[item] = get(counts, item, 0) + 1


@implements()
def _add_count(counts: Any, other: Any, key: Any, is_first: Any) -> None:
    counts[key] = _stored(other, key) if is_first else _stored(other, key) + get(counts, key, 0)


@implements(dict.update)
def update(mapping: Dict, other: Dict | Iterable = (), /, **named: Anything) -> None:
    if dict_class(mapping) is Counter:
        _count_all(mapping, other)
        _count_all(mapping, named)
    else:
        _set_all(mapping, other)
        _set_all(mapping, named)


@implements(dict)
def to_dict(other: Dict | Iterable = ABSENT, /, **named: Anything) -> Any:
    if other is ABSENT:
        return named
    result: Any = {}
    _set_all(result, other)
    _set_all(result, named)
    return result


@implements(dict.__ior__)
def updated(mapping: Dict, other: Dict | Iterable, /) -> Any:
    _set_all(mapping, other)
    return mapping


@implements(dict.copy)
def copy_dict(mapping: Dict, /) -> Any:
    result: Any = {}
    _set_all(result, mapping)
    if has_named(mapping, DICT_KIND):
        set_named(result, DICT_KIND, get_named(mapping, DICT_KIND))
    return result


@implements(OrderedDict)
def to_ordered_dict(other: Dict | Iterable = (), /, **named: Anything) -> Any:
    result: Any = {}
    set_named(result, DICT_KIND, OrderedDict)
    _set_all(result, other)
    _set_all(result, named)
    return result


@implements(defaultdict)
def to_default_dict(factory: _Factory, /) -> Any:
    result: Any = {}
    set_named(result, DICT_KIND, factory)
    return result


@implements(vars(defaultdict)["default_factory"])
def factory_of(mapping: Dict, /) -> Any:
    if dict_class(mapping) is not defaultdict:
        raise AttributeError("only a defaultdict has a default_factory")
    return get_named(mapping, DICT_KIND)


@implements(Counter)
def to_counter(items: Dict | Iterable | None = None, /) -> Any:
    result: Any = {}
    set_named(result, DICT_KIND, Counter)
    if isinstance(items, dict):
        _set_all(result, items)
    else:
        _count_all(result, items)
    return result


@implements(Counter.most_common)
def most_common(counts: Dict, /, n: Signed | None = None) -> Any:
    if n is None:
        return sorted(counts.items(), key=lambda pair: pair[1], reverse=True)
    return heapq.nlargest(n, list(counts.items()), key=lambda pair: pair[1])


@implements()
def _combine_count(counts: Any, other: Any, key: Any, op: Any) -> None:
    if op is operator.add:
        counts[key] += _stored(other, key)
    elif op is operator.sub:
        counts[key] -= _stored(other, key)
    elif op(count := other[key], counts[key]):
        counts[key] = count


def _combine_counts(counts: Any, other: Any, source: Any, op: Any) -> Any:
    """Do an operator in place for each key of `source`, and keep only the counts above 0."""
    for key in keys(source) if names_of(source) else ():
        _combine_count(counts, other, key, op)
    for key in keys(counts) if names_of(counts) else ():
        if not counts[key] > 0:
            _delete(counts, key)
    return counts


@implements(provided.update_counts)
def update_counts(counts: Any, op: Any, other: Any) -> Any:
    if not isinstance(other, dict):
        unsupported("compiled code can combine a Counter only with a dict")
    if op is operator.and_:
        return _combine_counts(counts, other, counts, operator.lt)
    if op is operator.or_:
        return _combine_counts(counts, other, other, operator.gt)
    return _combine_counts(counts, other, other, op)


@implements(Counter.total)
def total_count(counts: Dict, /) -> Any:
    return sum(counts.values())


@implements(vars(dict)["fromkeys"], splits=False)
def from_keys(keys: Iterable, value: Anything = None, /) -> Any:
    return {key: value for key in keys}  # noqa: C420


_WHOLE_COUNTERS = "compiled code has no arithmetic of whole Counters: use each count"


def apply_to_dicts(op: Any, first: Any, second: Any) -> Any:
    """Apply an operator other than `!=` to two dicts."""
    if dict_class(first) is Counter and dict_class(second) is Counter:
        return _has_counts_of(first, second) if op is operator.eq else unsupported(_WHOLE_COUNTERS)
    if op is operator.eq:
        return len(first) == len(second) and _has_items_of(second, first)
    if op is not operator.or_:
        return wrong_type(first)
    result: Any = {}
    _set_all(result, first)
    _set_all(result, second)
    if has_named(first, DICT_KIND) and dict_class(first) is not Counter:
        set_named(result, DICT_KIND, get_named(first, DICT_KIND))
    elif has_named(second, DICT_KIND) and dict_class(second) is not Counter:
        set_named(result, DICT_KIND, get_named(second, DICT_KIND))
    return result


def _has_counts_of(first: Any, second: Any) -> bool:
    for key in keys(first) + keys(second):  # noqa: SIM110
        if not first[key] == second[key]:  # noqa: SIM201
            return False
    return True


def _has_items_of(mapping: Any, other: Any) -> bool:
    for key in keys(other):
        if not _has_item_of(mapping, other, key):
            return False
    is_ordered = dict_class(mapping) is OrderedDict and dict_class(other) is OrderedDict
    return not is_ordered or keys(other) == keys(mapping)


@implements()
def _has_item_of(mapping: Any, other: Any, key: Any) -> bool:
    return key in mapping and same_or_equal(_stored(other, key), _stored(mapping, key))
