"""Dicts. A key that is text is a field. Numbers and tuples are found in a list of entries."""

import operator
from collections import Counter, OrderedDict, defaultdict
from typing import Any

import numpy as np

from gymcore_compiler.frontend.operations.records import (
    delete_named,
    get_named,
    has_named,
    is_named,
    names_of,
    order_of,
    set_named,
)
from gymcore_compiler.frontend.operations.refusals import unsupported
from gymcore_compiler.frontend.operations.registry import implements, operation
from gymcore_compiler.frontend.operations.text_keys import as_name, has_made_key, is_made_text
from gymcore_compiler.frontend.values import pack
from gymcore_compiler.library import lists
from gymcore_compiler.runtime.objects import DICT_KIND, ENTRIES, FACTORIES
from gymcore_compiler.runtime.types import DICT_VIEWS


@implements()
def _find(mapping: Any, key: Any) -> int:
    if not has_named(mapping, ENTRIES):
        return -1
    entries = get_named(mapping, ENTRIES)
    # Keys often count up from 0.
    if isinstance(key, int | np.integer) and 0 <= key < len(entries) and entries[key][0] == key:
        return operator.index(key)
    return _search(entries, key)


def _search(entries: Any, key: Any) -> int:
    for index in range(len(entries)):
        if entries[index][0] == key:
            return index
    return -1


@implements(dict.__contains__)
def contains(mapping: Any, key: Any) -> Any:
    if is_made_text(key):
        return has_made_key(mapping, key)
    return has_named(mapping, key) if is_named(key) else _find(mapping, key) >= 0


@implements(dict.__getitem__)
def get_item(mapping: Any, key: Any) -> Any:
    if is_made_text(key):
        return mapping[as_name(mapping, key)]
    if has_named(mapping, DICT_KIND) and key not in mapping:
        if (kind := get_named(mapping, DICT_KIND)) is Counter:
            return 0
        if kind is not OrderedDict:
            mapping[key] = kind()
    if is_named(key):
        return get_named(mapping, key)
    if (index := _find(mapping, key)) < 0:
        raise KeyError(key)
    return get_named(mapping, ENTRIES)[index][1]


@implements(dict.__setitem__, splits=False)
def set_item(mapping: Any, key: Any, value: Any) -> None:
    if is_made_text(key):
        mapping[as_name(mapping, key)] = value
        return
    if is_named(key):
        set_named(mapping, key, value)
        return
    if not has_named(mapping, ENTRIES):
        set_named(mapping, ENTRIES, [])
    entries, index = get_named(mapping, ENTRIES), _find(mapping, key)
    if index < 0:
        entries.append((key, value))
    else:
        entries[index] = entries[index][0], value


@implements(dict.__delitem__)
def delete(mapping: Any, key: Any) -> None:
    if is_made_text(key):
        del mapping[as_name(mapping, key)]
    elif is_named(key):
        delete_named(mapping, key)
    elif (index := _find(mapping, key)) < 0:
        raise KeyError(key)
    else:
        del get_named(mapping, ENTRIES)[index]


@implements(dict.get)
def get(mapping: Any, key: Any, default: Any = None) -> Any:
    return mapping[key] if key in mapping else default  # noqa: SIM401


@implements(dict.setdefault)
def set_default(mapping: Any, key: Any, default: Any = None) -> Any:
    if key not in mapping:
        mapping[key] = default
    return mapping[key]


@implements(dict.pop)
def pop(mapping: Any, key: Any, *default: Any) -> Any:
    if key not in mapping:
        if not default:
            raise KeyError(key)
        return default[0]
    value = mapping[key]
    del mapping[key]
    return value


def _define_view(method: Any, cls: Any) -> None:
    operation(method)(lambda b, mapping: pack([mapping], cls))


for _method, _cls in zip((dict.keys, dict.values, dict.items), DICT_VIEWS, strict=True):
    _define_view(_method, _cls)


@implements(dict.__iter__)
def keys(mapping: Any) -> Any:
    names = [name for name in names_of(mapping) if has_named(mapping, name)]
    result, may_be_mixed = [], False
    for index in lists.sorted_order([order_of(mapping, name) for name in names], False):
        if may_be_mixed:  # the entries have one place in the order, which is that of the first
            raise ValueError("in compiled code, a dict's text keys must come before its others")
        result += (found := _keys_under(mapping, names[index]))
        may_be_mixed = len(found) > 1
    return result


@implements()
def _keys_under(mapping: Any, name: Any) -> Any:
    return [entry[0] for entry in get_named(mapping, name)] if name is ENTRIES else [name]


@implements(dict.__len__)
def length(mapping: Any) -> int:
    named = sum(
        tuple(has_named(mapping, name) for name in names_of(mapping) if name is not ENTRIES)
    )
    return named + (len(get_named(mapping, ENTRIES)) if has_named(mapping, ENTRIES) else 0)


@implements(dict.clear)
def clear(mapping: Any) -> None:
    for name in names_of(mapping):
        if has_named(mapping, name):
            delete_named(mapping, name)


@implements()
def _copy_key(mapping: Any, other: Any, key: Any) -> None:
    mapping[key] = other[key]


@implements(dict.update)
def update(mapping: Any, other: Any = (), /, **named: Any) -> None:
    if has_named(mapping, DICT_KIND) and get_named(mapping, DICT_KIND) is Counter:
        unsupported("compiled code cannot update a Counter as a whole: add to each count")
    if isinstance(other, dict):
        for key in other:
            _copy_key(mapping, other, key)
    else:
        for key, value in other:
            mapping[key] = value
    for key in named if names_of(named) else ():
        _copy_key(mapping, named, key)


@implements(dict)
def to_dict(other: Any = None, /, **named: Any) -> Any:
    if other is None:
        return named
    result: Any = {}
    result.update(other, **named)
    return result


@implements(dict.__ior__)
def updated(mapping: Any, other: Any) -> Any:
    mapping.update(other)
    return mapping


@implements(dict.copy)
def copy_dict(mapping: Any) -> Any:
    result: Any = {}
    for key in mapping:
        _copy_key(result, mapping, key)
    if has_named(mapping, DICT_KIND):
        set_named(result, DICT_KIND, get_named(mapping, DICT_KIND))
    return result


@implements(OrderedDict)
def to_ordered_dict(other: Any = None, /, **named: Any) -> Any:
    set_named(result := dict(other, **named), DICT_KIND, OrderedDict)
    return result


@implements(defaultdict)
def to_default_dict(factory: Any) -> Any:
    if factory not in FACTORIES:
        unsupported("a defaultdict needs int, float, bool, list, set or dict as its factory")
    result: Any = {}
    set_named(result, DICT_KIND, factory)
    return result


@implements(Counter)
def to_counter(items: Any = ()) -> Any:
    result: Any = dict(items) if isinstance(items, dict) else {}
    set_named(result, DICT_KIND, Counter)
    for item in () if isinstance(items, dict) else items:
        result[item] += 1
    return result


@implements(Counter.most_common)
def most_common(counts: Any, n: Any = None) -> Any:
    pairs = sorted(counts.items(), key=lambda pair: pair[1], reverse=True)
    return pairs if n is None else pairs[: max(n, 0)]


@implements(Counter.total)
def total_count(counts: Any) -> Any:
    return sum(counts.values())


@implements(vars(dict)["fromkeys"], splits=False)
def from_keys(keys: Any, value: Any = None) -> Any:
    return {key: value for key in keys}  # noqa: C420
