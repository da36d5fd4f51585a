"""The infos of a batch: an array for each key, with a mask of the envs that gave it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gymcore._checks import describe
from gymcore._typing import Array
from gymcore.error import InvalidType, InvalidValue
from gymcore.spaces import Dict, Discrete, Space, Tuple
from gymcore.spaces.space import ArraySpace

_PLAIN = {float: np.dtype(float), bool: np.dtype(bool)}


def add_info(infos: dict[str, Any], info: Any, index: int, num_envs: int) -> dict[str, Any]:
    """Put the `info` of env `index` into the batch's `infos`, which begin empty, and return those.

    An array that cannot hold the new value is replaced by a wider one.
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


def _room_for(value: Any, column: Any, given: Array) -> Array:
    """Return `column`, or a new one with its entries, that holds `value` without loss."""
    dtype, shape = _layout(value)
    if column is None:
        empty = np.empty if dtype.kind == "O" else np.zeros
        return empty((len(given), *shape), dtype)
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
        objects[index] = info_of(column, index) if isinstance(column, dict) else column[index]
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
    """Take the info of env `index` back out of `infos`. A key without a mask is everyone's."""
    masks = {f"_{key}" for key in infos}
    return {
        key: info_of(column, index) if isinstance(column, dict) else column[index]
        for key, column in infos.items()
        if key not in masks and (f"_{key}" not in infos or infos[f"_{key}"][index])
    }


def final_observations(space: Space, batch: Any, ended: Array) -> Array:
    """Return `infos["final_obs"]`: a copy of each ended env's observation, None elsewhere.

    `space` is one env's, `batch` holds all the observations, and `ended` is a boolean mask.
    """
    indices = np.flatnonzero(ended)
    final = np.empty(len(ended), object)
    final[indices] = np.fromiter(_take(space, batch, indices), object, len(indices))
    return final


def _take(space: Space, batch: Any, indices: Array) -> Any:
    if isinstance(space, Tuple) and len(space):
        return zip(*(_take(s, batch[i], indices) for i, s in enumerate(space)), strict=True)
    if isinstance(space, Dict) and len(space):
        rows = zip(*(_take(space[key], batch[key], indices) for key in space), strict=True)
        return (dict(zip(space, row, strict=True)) for row in rows)
    if isinstance(space, ArraySpace):
        return batch[indices].tolist() if isinstance(space, Discrete) else batch[indices]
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
