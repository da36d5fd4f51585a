"""The infos of a batch: an array for each key, with a mask of the envs that gave it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gymcore._internal.checks import describe
from gymcore._internal.typing import Array
from gymcore.error import InvalidType, InvalidValue
from gymcore.spaces import Dict, Discrete, Space, Tuple
from gymcore.spaces.space import ArraySpace

_PLAIN = {float: np.dtype(float), bool: np.dtype(bool)}
# The types whose own dtype is the one that `add_info` gives their column.
_NUMBERS: dict[type, Any] = {int: np.int64, float: float, bool: bool}
_NUMBERS |= {kind: kind for kind in (np.float64, np.float32, np.int64, np.bool_)}


def add_info(infos: dict[str, Any], info: Any, index: int, num_envs: int) -> dict[str, Any]:
    """Add one sub-environment's info to the vector env's infos, and return those.

    An array that cannot hold the new value is replaced by a wider one.

    Args:
        infos: The infos so far, which begin as an empty dict.
        info: The sub-environment's info.
        index: The index of the sub-environment.
        num_envs: The number of sub-environments.

    Raises:
        InvalidValue: It has both a key and that key's mask, `"_" + key`.
    """
    if type(info) is not dict and not isinstance(info, Mapping):
        raise InvalidType(f"the info of env {index}: expected a dict, found {describe(info)}")
    for key, value in info.items():
        mask_key = f"_{key}"
        if mask_key in info:
            raise InvalidValue(f"the info key {mask_key!r} would hide the batch's mask for {key!r}")
        column = infos.get(key)
        if column is None:
            infos[key] = None
            infos[mask_key] = np.zeros(num_envs, bool)
        given = infos[mask_key]
        if key != "final_obs" and isinstance(value, dict) and not isinstance(column, np.ndarray):
            infos[key] = add_info(column or {}, value, index, num_envs)
        else:
            infos[key] = column = _room_for(None if key == "final_obs" else value, column, given)
            column[index] = value
        given[index] = True
    return infos


def merge_alike(infos: list[tuple[int, Any]], num_envs: int) -> dict[str, Any] | None:
    """Do `add_info` for each index and info, if every env gives the same keys and kinds of number.

    A column is then built at once, which is several times as quick. Otherwise this returns None.
    """
    if len(infos) != num_envs or type(first := infos[0][1]) is not dict:
        return None
    keys, rows = list(first), list[Any]()
    for index, info in infos:
        if index != len(rows) or type(info) is not dict or list(info) != keys:
            return None
        rows.append(info.values())
    merged, everyone = {}, np.empty(num_envs, bool)
    everyone.fill(True)
    for key, column in zip(keys, zip(*rows, strict=True), strict=True):
        dtype, mask_key = _NUMBERS.get(type(column[0])), f"_{key}"
        if (
            dtype is None
            or len({*map(type, column)}) > 1
            or mask_key in first
            or key == "final_obs"
        ):
            return None
        try:
            merged[key], merged[mask_key] = np.array(column, dtype), everyone.copy()
        except OverflowError:
            return None
    return merged


def add_infos(
    infos: dict[str, Any], given: Any, indices: Array, num_envs: int, chosen: Array | None = None
) -> dict[str, Any]:
    """Do `add_info` for the envs `indices`, or for those of them that the mask `chosen` marks.

    `given` is a list with a dict for each, or is laid out as the infos of a batch of just them.
    """
    if not isinstance(given, dict):
        for row, (index, info) in enumerate(zip(indices.tolist(), given, strict=True)):
            if chosen is None or chosen[row]:
                add_info(infos, info, index, num_envs)
        return infos
    if not given:
        return infos
    mask_keys, everyone = {f"_{key}" for key in given}, np.zeros(num_envs, bool)
    is_whole = chosen is None and len(indices) == num_envs and mask_keys.isdisjoint(given)
    everyone[... if is_whole else indices] = True
    for key, column in given.items():
        if key in mask_keys:
            continue
        mask_key, mask, rows = f"_{key}", everyone.copy(), chosen
        if is_whole and not isinstance(column, dict):
            infos[key], infos[mask_key] = _read_column(key, column, indices).copy(), mask
            continue
        if mask_key in given:
            rows = _read_column(mask_key, given[mask_key], indices).astype(bool)
            rows = rows if chosen is None else rows & chosen
        if rows is not None:
            mask[indices] = rows
            if not np.count_nonzero(rows):
                continue
        whole = infos.get(key)
        _add_column(infos, key, column, indices, rows, num_envs)
        infos[mask_key] = mask if whole is None else mask | infos[mask_key]
    return infos


def _read_column(key: str, values: Any, indices: Array) -> Array:
    column = np.asarray(values)
    if not column.ndim or len(column) != len(indices):
        expected = f"a row for each of {len(indices)} envs"
        raise InvalidValue(f"infos[{key!r}]: expected {expected}, found {describe(values)}")
    # `add_info` keeps an env's string as an object.
    return column.astype(object) if column.dtype.kind in "US" and column.ndim == 1 else column


def _add_column(
    infos: dict[str, Any], key: str, column: Any, indices: Array, rows: Array | None, num_envs: int
) -> None:
    """Add `column`, which has a row for each of `indices`, or only the `rows` that a mask marks."""
    whole = infos.get(key)
    if isinstance(column, dict) and not isinstance(whole, np.ndarray):
        infos[key] = add_infos(whole or {}, column, indices, num_envs, rows)
        return
    column = column if isinstance(column, dict) else _read_column(key, column, indices)
    if whole is not None and _form(whole) != _form(column):  # the envs disagree on this key's type
        for row in range(len(indices)) if rows is None else np.flatnonzero(rows).tolist():
            add_info(infos, {key: _row_of(column, row)}, indices[row], num_envs)
    else:
        if whole is None:
            whole = infos[key] = _blank(num_envs, column.dtype, column.shape[1:])
        if rows is not None:
            indices, column = indices[rows], column[rows]
        whole[indices] = column


def _blank(num_envs: int, dtype: np.dtype[Any], shape: tuple[int, ...]) -> Array:
    """Return a column that no env has given yet: of None for objects, and otherwise of zeros."""
    return (np.empty if dtype.kind == "O" else np.zeros)((num_envs, *shape), dtype)


def _row_of(column: Any, index: int) -> Any:
    return info_of(column, index) if isinstance(column, dict) else column[index]


def _form(column: Any) -> Any:
    return None if isinstance(column, dict) else (column.dtype, column.shape[1:])


def _room_for(value: Any, column: Any, given: Array) -> Array:
    """Return `column`, or a new one with its entries, that holds `value` without loss."""
    dtype, shape = _layout(value)
    if column is None:
        return _blank(len(given), dtype, shape)
    if isinstance(column, np.ndarray):
        if column.dtype == object and column.ndim == 1:
            return column
        if column.shape[1:] == shape:
            if column.dtype == dtype:
                return column
            if (wider := _common_dtype(column, dtype, value)) is not None:
                return column.astype(wider, copy=False)
    objects = np.empty(len(given), object)
    for index in np.flatnonzero(given).tolist():
        objects[index] = _row_of(column, index)
    return objects


def _layout(value: Any) -> tuple[np.dtype[Any], tuple[int, ...]]:
    if type(value) in _PLAIN:
        return _PLAIN[type(value)], ()
    if isinstance(value, np.ndarray | np.number | np.bool_):
        return value.dtype, value.shape
    fits = type(value) is int and -(2**63) <= value < 2**63
    return np.dtype(np.int64 if fits else object), ()


def _common_dtype(column: Array, dtype: np.dtype[Any], value: Any) -> np.dtype[Any] | None:
    kinds = {column.dtype.kind, dtype.kind}
    if not (kinds <= set("biufc") or kinds == {"U"} or kinds == {"S"}):
        return None
    wider = np.result_type(column.dtype, dtype)
    for part in (column, np.asarray(value)):
        is_rounded = wider.kind in "fc" and part.dtype.kind in "iu" and part.size
        if is_rounded and max(int(part.max()), -int(part.min())) > 2**53:
            return None
    return wider


def info_of(infos: dict[str, Any], index: int) -> dict[str, Any]:
    """Return the info of env `index` alone. A key without a mask is everyone's."""
    masks = {f"_{key}" for key in infos}
    return {
        key: _row_of(column, index)
        for key, column in infos.items()
        if key not in masks and (f"_{key}" not in infos or infos[f"_{key}"][index])
    }


def infos_of(infos: dict[str, Any], mask: Array) -> dict[str, Any]:
    """Return a copy of the infos of the envs in `mask`. A reset may overwrite the originals."""
    chosen, masks = {}, {f"_{key}" for key in infos}
    for key, column in infos.items():
        if key in masks:
            continue
        given = infos.get(f"_{key}")
        rows = mask.copy() if given is None else given & mask
        if not (count := np.count_nonzero(rows)):
            continue
        if isinstance(column, dict):
            column = infos_of(column, rows)
        elif given is not None and count == np.count_nonzero(given):
            column = column.copy()
        else:
            whole, envs = column, rows.nonzero()[0]
            column = _blank(len(rows), whole.dtype, whole.shape[1:])
            column[envs] = whole.take(envs, 0)
        chosen[key], chosen[f"_{key}"] = column, rows
    return chosen


def sort_keys(infos: dict[str, Any]) -> None:
    """Put the keys in the order in which a sync batch meets them, which is env by env."""
    masks = {key: infos[mask] for key in infos if (mask := f"_{key}") in infos}
    places = {
        key: (mask.argmax(), key not in ("final_obs", "final_info")) for key, mask in masks.items()
    }
    for key in sorted(places, key=places.__getitem__):
        infos[key], infos[f"_{key}"] = infos.pop(key), infos.pop(f"_{key}")


def final_observations(space: Space, batch: Any, ended: Array) -> Array:
    """Return `infos["final_obs"]`: a copy of each ended env's observation, None elsewhere.

    Args:
        space: The observation space of one sub-environment.
        batch: The observations of all of them.
        ended: Marks those whose episodes have ended.
    """
    indices = np.asarray(ended).nonzero()[0]
    final = np.empty(len(ended), object)
    final[indices] = np.fromiter(_take(space, batch, indices), object, len(indices))
    return final


def _take(space: Space, batch: Any, indices: Array) -> Any:
    if isinstance(space, ArraySpace):
        return batch[indices].tolist() if isinstance(space, Discrete) else batch[indices]
    if isinstance(space, Tuple) and len(space):
        return zip(*(_take(s, batch[i], indices) for i, s in enumerate(space)), strict=True)
    if isinstance(space, Dict) and len(space):
        keys = [key for key in batch if key in space.spaces]  # a wrapper may have its own order
        rows = zip(*(_take(space[key], batch[key], indices) for key in keys), strict=True)
        return (dict(zip(keys, row, strict=True)) for row in rows)
    return [batch if isinstance(space, Tuple | Dict) else batch[i] for i in indices]


def with_final_observations(space: Space, batch: Any, infos: dict[str, Any]) -> Any:
    """Return a copy of `batch` in which each ended env shows its `infos["final_obs"]`."""
    indices = np.flatnonzero(infos["_final_obs"])
    return _put(space, batch, indices, list(infos["final_obs"][indices]))


def _put(space: Space, batch: Any, indices: Array, values: list[Any]) -> Any:
    if isinstance(space, Tuple | Dict):
        keys: Any = space.keys() if isinstance(space, Dict) else range(len(space))
        parts = {k: _put(space[k], batch[k], indices, [v[k] for v in values]) for k in keys}
        return parts if isinstance(space, Dict) else tuple(parts.values())
    if isinstance(space, ArraySpace):
        changed = np.array(batch)
        changed[indices] = values
        return changed
    replaced = dict(zip(indices.tolist(), values, strict=True))
    return tuple(replaced.get(index, old) for index, old in enumerate(batch))
