"""The engine's arrays, and copying an env that keeps views of them, such as `get_body_com(...)`.

A plain copy of a view would stop following the simulation. So it travels as its location there.
"""

import functools
from typing import Any

import numpy as np

from gymcore.error import SnapshotError
from gymcore_mujoco.fields import DATA_FIELDS, properties_of


def arrays_of(model: Any, data: Any) -> dict[str, Any]:
    """Return the arrays that stay in one place, by name. Contacts and constraints do not."""
    owners = {"data": data, "model": model, "model.opt": model.opt, "model.stat": model.stat}
    return {
        f"{path}.{field}": array
        for path, owner in owners.items()
        for field in (DATA_FIELDS if owner is data else properties_of(owner))
        if isinstance(array := getattr(owner, field), np.ndarray)
    }


def separate(env: Any) -> dict[str, Any]:
    """Return the env's attributes, with the views moved to the entry `"engine_views"`."""
    arrays = functools.cache(lambda: arrays_of(env.model, env.data))

    def locate(value: Any) -> tuple[Any, ...] | None:
        root = value
        while isinstance(root, np.ndarray):
            root = root.base
        if root is value or root is None:  # no array, or one in NumPy's own memory
            return None
        for name, whole in arrays().items():
            if np.may_share_memory(value, whole):
                offset = value.ctypes.data - whole.ctypes.data
                return name, value.shape, value.dtype, offset, value.strides
        return None

    def holds_a_view(value: Any, depth: int = 4) -> bool:
        if not isinstance(value, dict | list | tuple):
            return locate(value) is not None
        parts = value.values() if isinstance(value, dict) else value
        return depth > 0 and any(holds_a_view(part, depth - 1) for part in parts)

    locations = {name: location for name, value in vars(env).items() if (location := locate(value))}
    rest = {name: value for name, value in vars(env).items() if name not in locations}
    for name, value in rest.items():
        if holds_a_view(value):
            raise SnapshotError(
                f"{type(env).__name__}.{name} has a view of the engine's memory inside it, which "
                "a copy would detach. Make that an attribute of its own, or keep a .copy()"
            )
    return rest | {"engine_views": locations} if locations else rest


def rejoin(state: dict[str, Any]) -> dict[str, Any]:
    """Undo `separate`, with views of the model and the data in `state`."""
    attributes = dict(state)
    if locations := attributes.pop("engine_views", None):
        arrays = arrays_of(state["model"], state["data"])
        for name, (field, shape, dtype, offset, strides) in locations.items():
            attributes[name] = np.ndarray(shape, dtype, arrays[field], offset, strides)
    return attributes
