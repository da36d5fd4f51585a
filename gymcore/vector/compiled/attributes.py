"""`call`, `get_attr` and `set_attr` on lanes, answered as single envs would answer them."""

import inspect
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from gymcore.dynamics import DynamicsEnv, StateView
from gymcore.dynamics.records import field_kinds
from gymcore.utils.data import copy_or_share
from gymcore.vector.arguments import read_values
from gymcore.vector.compiled.interface import refuse
from gymcore.vector.compiled.lanes import IN_THE_ARRAYS, Lanes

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
    if not inspect.isdatadescriptor(inspect.getattr_static(prototype, name, None)):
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
