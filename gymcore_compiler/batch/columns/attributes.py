"""`call`, `get_attr` and `set_attr` on lanes, answered as single envs would answer them."""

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
from gymcore_compiler.batch.columns.storage import IN_THE_ARRAYS, SPACES, Lanes
from gymcore_compiler.batch.interface import refuse

# The kernel was built from these, or stands in for the wrappers that have them.
_BUILT_IN = frozenset(
    {"action_space", "observation_space", "dynamics", "render_mode", "spec", "step", "reset"}
    | {"_max_episode_steps", "_elapsed_steps", "has_reset", "env", "unwrapped"}
)


def is_method(lanes: Lanes, name: str) -> bool:
    """Tell whether the lanes' attribute `name` is callable, and refuse if they have none."""
    if name in ("env", "unwrapped") or not hasattr(env := lanes.load(0), name):
        refuse(f"find an attribute {name!r} in its {type(lanes.prototype).__name__} envs")
    return callable(getattr(env, name))


def get_attr(lanes: Lanes, name: str) -> Iterable[Any]:
    """Return a copy of each lane's attribute. The usual ones need no single env for that."""
    each, found = range(lanes.count), inspect.getattr_static(lanes.prototype, name, None)
    if name in field_kinds(lanes.record):
        return lanes.parameter(name, each)
    if name == "np_random_seed":
        return map(lanes.generators.seed_of, each)
    if lanes.started and type(found) is StateView:
        return map(found.read, lanes.full_states(each))
    if lanes.started and found is DynamicsEnv.full_state:
        return lanes.full_states(each)
    return (copy_or_share(getattr(lanes.load(lane), name)) for lane in each)


def is_plain(lanes: Lanes, name: str) -> bool:
    """Tell whether setting the attribute only stores the value."""
    return not inspect.isdatadescriptor(inspect.getattr_static(lanes.prototype, name, None))


def is_state(lanes: Lanes, name: str) -> bool:
    """Tell whether the attribute shows a part of the state."""
    return type(inspect.getattr_static(lanes.prototype, name, None)) is StateView


def changes_in_place(lanes: Lanes, name: str) -> bool:
    """Tell whether a single env's step writes into the object that shows this part of the state."""
    return is_state(lanes, name) and bool(getattr(type(lanes.prototype), name).in_place)


def kept_objects(lanes: Lanes, name: str) -> Sequence[Any] | None:
    """Return each lane's own object, if the attribute is one that the rules never read."""
    prototype = lanes.prototype
    if name in SPACES:
        return lanes.spaces(name)
    if name in lanes.extras:
        return lanes.extras[name]
    found = inspect.getattr_static(prototype, name, None)
    is_on_class = name not in vars(prototype) and not hasattr(found, "__get__")
    return [found] * lanes.count if is_on_class or name in ("spec", "metadata") else None


def is_followable(lanes: Lanes, name: str, value: Any) -> bool:
    """Tell whether a single env would keep `value` itself, and it is plain data."""
    setattr(env := lanes.load(0), name, value)
    return getattr(env, name, None) is value and type(value) in (np.ndarray, list, tuple, dict)


def call_method(
    lanes: Lanes, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> list[Any]:
    """Call one of the env's `lane_methods` on each lane."""
    if name not in lanes.prototype.lane_methods:
        refuse(f"call {name}() on its envs")
    return _on_each(lanes, lambda lane, env: getattr(env, name)(*args, **kwargs))


def set_attr(lanes: Lanes, name: str, values: Any) -> None:
    """Give each lane its value of `name`, or all of them the same one."""
    prototype, each = lanes.prototype, read_values(lanes.count, name, values)
    if name in field_kinds(lanes.record) and not hasattr(lanes.record, "__post_init__"):
        lanes.set_parameter(name, [values] if each is None else each)
        return
    if name in _BUILT_IN or (name.startswith("_") and hasattr(prototype, name)):
        refuse(f"change {name!r}")
    each = [values] * lanes.count if each is None else list(each)
    if is_plain(lanes, name):
        if callable(getattr(prototype, name, None)) and name not in vars(prototype):
            refuse(f"replace the method {name!r}")
        if prototype._step_hooks and prototype._step_hooks.asks_the_env and name in vars(prototype):
            env = copy.copy(prototype)
            for value in {id(value): value for value in each}.values():
                setattr(env, name, value)
                if env.changed_attribute() or not is_immutable(value):
                    refuse(f"follow a change to {name!r}")
        lanes.extras[name] = each
        return
    _on_each(lanes, lambda lane, env: setattr(env, name, each[lane]))


def _on_each(lanes: Lanes, use: Callable[[int, DynamicsEnv], Any]) -> list[Any]:
    """Use each lane as a single env, and keep whatever that assigns."""
    results: list[Any] = []
    assigned: dict[str, dict[int, Any]] = {}

    def used_envs() -> Iterator[DynamicsEnv]:
        for lane in range(lanes.count):
            env = lanes.load(lane)
            before = dict(vars(env))
            results.append(use(lane, env))
            for key, value in vars(env).items():
                if value is not before.get(key) and key not in IN_THE_ARRAYS:
                    assigned.setdefault(key, {})[lane] = value
            yield env

    lanes.store(used_envs())
    for key, new in assigned.items():
        old = lanes.extras.get(key) or [getattr(lanes.prototype, key, None)] * lanes.count
        lanes.extras[key] = [new.get(lane, value) for lane, value in enumerate(old)]
    return results
