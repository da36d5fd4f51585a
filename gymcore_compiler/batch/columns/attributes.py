"""`call`, `get_attr` and `set_attr` on columns, answered as single envs would answer them."""

import copy
import inspect
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from gymcore._internal.references import is_immutable
from gymcore.dynamics import DynamicsEnv, StateView
from gymcore.dynamics.records import field_kinds
from gymcore.utils.data import copy_or_share
from gymcore.vector.arguments import read_values
from gymcore_compiler.batch.columns.storage import IN_THE_ARRAYS, SPACES, Columns
from gymcore_compiler.batch.interface import refuse

# The kernel was built from these, or stands in for the wrappers that have them.
_BUILT_IN = frozenset(
    {"action_space", "observation_space", "dynamics", "render_mode", "spec", "step", "reset"}
    | {"_max_episode_steps", "_elapsed_steps", "has_reset", "env", "unwrapped"}
)


def is_method(columns: Columns, name: str) -> bool:
    """Tell whether the envs' attribute `name` is callable, and refuse if they have none."""
    if name in ("env", "unwrapped") or not hasattr(env := columns.load(0), name):
        refuse(f"find an attribute {name!r} in its {type(columns.prototype).__name__} envs")
    return callable(getattr(env, name))


def get_attr(columns: Columns, name: str) -> Iterable[Any]:
    """Return a copy of each env's attribute. The usual ones need no single env for that."""
    each, found = range(columns.count), inspect.getattr_static(columns.prototype, name, None)
    if name in field_kinds(columns.record):
        return columns.parameter(name, each)
    if name == "np_random_seed":
        return map(columns.generators.seed_of, each)
    if columns.started and type(found) is StateView:
        return map(found.read, columns.full_states(each))
    if columns.started and found is DynamicsEnv.full_state:
        return columns.full_states(each)
    return (copy_or_share(getattr(columns.load(index), name)) for index in each)


def is_plain(columns: Columns, name: str) -> bool:
    """Tell whether setting the attribute only stores the value."""
    return not inspect.isdatadescriptor(inspect.getattr_static(columns.prototype, name, None))


def is_state(columns: Columns, name: str) -> bool:
    """Tell whether the attribute shows a part of the state."""
    return type(inspect.getattr_static(columns.prototype, name, None)) is StateView


def changes_in_place(columns: Columns, name: str) -> bool:
    """Tell whether a single env's step writes into the object that shows this part of the state."""
    return is_state(columns, name) and bool(getattr(type(columns.prototype), name).in_place)


def kept_objects(columns: Columns, name: str) -> Sequence[Any] | None:
    """Return each env's own object, if the attribute is one that the rules never read."""
    prototype = columns.prototype
    if name in SPACES:
        return columns.spaces(name)
    if name in columns.extras:
        return columns.extras[name]
    found = inspect.getattr_static(prototype, name, None)
    is_on_class = name not in vars(prototype) and not hasattr(found, "__get__")
    return [found] * columns.count if is_on_class or name in ("spec", "metadata") else None


def is_followable(columns: Columns, name: str, value: Any) -> bool:
    """Tell whether a single env would keep `value` itself, and it is plain data."""
    setattr(env := columns.load(0), name, value)
    return getattr(env, name, None) is value and type(value) in (np.ndarray, list, tuple, dict)


def call_method(
    columns: Columns, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> list[Any]:
    """Call one of the env's `lane_methods` on each env."""
    if name not in columns.prototype.lane_methods:
        refuse(f"call {name}() on its envs")
    return _on_each(columns, lambda index, env: getattr(env, name)(*args, **kwargs))


def set_attr(columns: Columns, name: str, values: Any) -> None:
    """Give each env its value of `name`, or all of them the same one."""
    prototype, each = columns.prototype, read_values(columns.count, name, values)
    if name in field_kinds(columns.record) and not hasattr(columns.record, "__post_init__"):
        columns.set_parameter(name, [values] if each is None else each)
        return
    if name in _BUILT_IN or (name.startswith("_") and hasattr(prototype, name)):
        refuse(f"change {name!r}")
    each = [values] * columns.count if each is None else list(each)
    if is_plain(columns, name):
        if callable(getattr(prototype, name, None)) and name not in vars(prototype):
            refuse(f"replace the method {name!r}")
        if prototype._step_hooks and prototype._step_hooks.asks_the_env and name in vars(prototype):
            env = copy.copy(prototype)
            for value in {id(value): value for value in each}.values():
                setattr(env, name, value)
                if env.changed_attribute() or not is_immutable(value):
                    refuse(f"follow a change to {name!r}")
        columns.extras[name] = each
        return
    _on_each(columns, lambda index, env: setattr(env, name, each[index]))


def _on_each(columns: Columns, use: Callable[[int, DynamicsEnv], Any]) -> list[Any]:
    """Use each env as a single env, and keep whatever that assigns."""
    results: list[Any] = []
    assigned: dict[str, dict[int, Any]] = {}

    def used_envs() -> Iterator[DynamicsEnv]:
        for index in range(columns.count):
            env = columns.load(index)
            before = dict(vars(env))
            results.append(use(index, env))
            for key, value in vars(env).items():
                if value is not before.get(key) and key not in IN_THE_ARRAYS:
                    assigned.setdefault(key, {})[index] = value
            yield env

    columns.store(used_envs())
    for key, new in assigned.items():
        old = columns.extras.get(key) or [getattr(columns.prototype, key, None)] * columns.count
        columns.extras[key] = [new.get(index, value) for index, value in enumerate(old)]
    return results
