"""Arrays that are live views of an engine's memory, such as a wrapper's `data.qpos[:3]`.

A copy of one would stop following the simulation. So it is saved as its location in one of the
arrays that an env names in `get_engine_arrays`.
"""

from contextlib import suppress
from typing import Any

import numpy as np

from gymcore._internal.base import EnvBase, WrapperBase
from gymcore.error import NeedsSingleEnvs
from gymcore.snapshots.errors import Mismatch
from gymcore.snapshots.kinds import Node
from gymcore.snapshots.views import root_of

#: The result of `_arrays_of` by a layer's id, kept for one pass, as an engine has hundreds.
ArrayCache = dict[int, dict[str, Any]]


def _arrays_of(layer: Any) -> dict[str, Any]:
    """Return the arrays of a layer's engine, or of all the engines in a batch, by name."""
    if hasattr(type(layer), "get_engine_arrays"):
        arrays: dict[str, Any] = layer.get_engine_arrays()
        return arrays
    return {
        f"envs[{index}].{name}": array
        for index, env in enumerate(single_envs(layer))
        for name, array in _arrays_of(env.unwrapped).items()
    }


def single_envs(layer: Any) -> list[Any]:
    """Return the envs of a batch that has them in this process."""
    envs = None
    if hasattr(type(layer), "_envs_in_use"):  # asking for its `envs` would make them
        envs = layer._envs_in_use()
    elif hasattr(type(layer), "close_extras") and not isinstance(layer, WrapperBase):
        with suppress(NeedsSingleEnvs):
            envs = getattr(layer, "envs", None)
    return [env for env in envs if isinstance(env, EnvBase)] if isinstance(envs, list) else []


def _look_up(layer: Any, known: ArrayCache) -> dict[str, Any]:
    if id(layer) not in known:
        known[id(layer)] = _arrays_of(layer)
    return known[id(layer)]


def locate(array: Any, layers: list[Any], known: ArrayCache) -> tuple[Any, Node] | None:
    """Return the layer whose engine `array` is a view into, if any, and its location there."""
    if root_of(array).flags.owndata:
        return None
    for layer in layers:
        for name, whole in _look_up(layer, known).items():
            if np.may_share_memory(array, whole):
                offset = array.ctypes.data - whole.ctypes.data
                return layer, [name, offset, np.empty(0, array.dtype), array.shape, array.strides]
    return None


def view(layer: Any, location: Node, known: ArrayCache) -> Any:
    """Return a view of the location that `locate` gave, in the engine of `layer`."""
    name, offset, empty, shape, strides = location
    if (whole := _look_up(layer, known).get(name)) is None:
        raise Mismatch(f"it was a view of the engine's {name}, which this env does not expose")
    try:
        return np.ndarray(shape, empty.dtype, whole, offset, strides)  # which checks the bounds
    except (TypeError, ValueError):
        raise Mismatch(f"it was a view of the engine's {name}, which is smaller here") from None
