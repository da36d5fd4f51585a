"""Choosing some envs' rows of a batch's arrays."""

from typing import Any

import numpy as np

from gymcore._internal.typing import Array
from gymcore.vector.infos import _blank


def as_rows(values: Array, like: Array) -> Array:
    """Shape an entry for each env so that it broadcasts over the rows of `like`."""
    return values if like.ndim == 1 else values.reshape(-1, *(1,) * (like.ndim - 1))


def merged_rows(mask: Array, new: Any, old: Any) -> Any:
    """Return the `new` rows of the envs in `mask`, and the `old` rows of the others."""
    if type(old) is tuple:  # of text
        return tuple(x if is_new else y for is_new, x, y in zip(mask, new, old, strict=True))
    merged, envs = old.copy(), mask.nonzero()[0]
    merged[envs] = new.take(envs, 0)
    return merged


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
            column = merged_rows(rows, column, _blank(len(rows), column.dtype, column.shape[1:]))
        chosen[key], chosen[f"_{key}"] = column, rows
    return chosen
