"""Choosing some envs' rows of a batch's arrays."""

from typing import Any

from gymcore._internal.typing import Array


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
