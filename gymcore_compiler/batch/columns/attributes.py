"""`call`, `get_attr` and `set_attr` on columns, answered as single envs would answer them."""

import functools
import inspect
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from gymcore._internal.references import ObjectGraph, is_immutable, is_read_only
from gymcore.dynamics import DynamicsEnv, StateView
from gymcore.dynamics.records import Parameter, field_kinds
from gymcore.utils.data import copy_or_share
from gymcore.vector.arguments import read_values
from gymcore_compiler.batch.columns.methods import OnEach
from gymcore_compiler.batch.columns.parameters import only_stores
from gymcore_compiler.batch.columns.spaces import SPACES
from gymcore_compiler.batch.columns.storage import Columns, is_unset, shallow_copy
from gymcore_compiler.batch.interface import refuse
from gymcore_compiler.batch.plain import is_plain_code

# The kernel was built from these, or stands in for the wrappers that have them.
_BUILT_IN = frozenset(
    {"action_space", "observation_space", "dynamics", "render_mode", "spec", "step", "reset"}
    | {"_max_episode_steps", "_elapsed_steps", "has_reset", "env", "unwrapped"}
)
_ABSENT = object()


def runs_own_code(columns: Columns, name: str) -> bool:
    """Tell whether the attribute is a method, a property or the like that the author wrote."""
    prototype = columns.prototype
    found = inspect.getattr_static(prototype, name, _ABSENT)
    if found is _ABSENT and name not in columns.extras:
        return hasattr(type(prototype), "__getattr__")
    if name in columns.extras or name in vars(prototype):
        return False
    if type(found) is property:
        return not all(is_plain_code(x) for x in (found.fget, found.fset) if x is not None)
    getter = found if inspect.isfunction(found) else getattr(type(found), "__get__", None)
    return getter is not None and not is_plain_code(getter)


def has_attribute(columns: Columns, name: str) -> bool:
    """Tell whether the envs have an attribute, without running a property of the author's."""
    if name in columns.extras and not all(map(is_unset, columns.extras[name])):
        return True
    is_declared = inspect.getattr_static(columns.prototype, name, _ABSENT) is not _ABSENT
    return (is_declared and runs_own_code(columns, name)) or hasattr(columns.load(0), name)


def is_uneven(columns: Columns, name: str) -> bool:
    """Tell whether only some envs have an attribute of their own by this name."""
    return len({*map(is_unset, columns.extras.get(name, ()))}) > 1


def is_method(columns: Columns, name: str) -> bool:
    """Tell whether the envs' attribute `name` is callable, and refuse if they have none."""
    found = inspect.getattr_static(columns.prototype, name, _ABSENT)
    if found is not _ABSENT and runs_own_code(columns, name):
        return callable(found) or isinstance(found, classmethod | functools.partialmethod)
    if name in ("env", "unwrapped") or not hasattr(env := columns.load(0), name):
        refuse(f"find an attribute {name!r} in its {type(columns.prototype).__name__} envs")
    return callable(getattr(env, name))


def is_parameter(columns: Columns, name: str) -> bool:
    """Tell whether the attribute is a parameter, which a value set on the class since may hide."""
    found = inspect.getattr_static(columns.prototype, name, None)
    return name in field_kinds(columns.record) and isinstance(found, Parameter)


def get_attr(columns: Columns, name: str) -> Iterable[Any]:
    """Return a copy of each env's attribute. The usual ones need no single env for that."""
    each, found = range(columns.count), inspect.getattr_static(columns.prototype, name, None)
    if is_parameter(columns, name):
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
        return columns.spaces[name]
    if name in columns.extras:
        if not any(map(is_unset, each := columns.extras[name])):
            return each
        return [getattr(columns.load(index), name) for index in range(columns.count)]
    found = inspect.getattr_static(prototype, name, None)
    is_on_class = name not in vars(prototype) and not hasattr(found, "__get__")
    is_common = any(each is found for each in columns.borrowed) and is_read_only(found)
    return [found] * columns.count if is_on_class or is_common or name == "spec" else None


def may_affect_steps(columns: Columns, name: str) -> bool:
    """Tell whether a change to the attribute may keep a single env's step from using its rules."""
    hooks = columns.prototype._step_hooks
    return bool(hooks and hooks.asks_the_env and name in vars(columns.prototype))


def is_own_object(columns: Columns, name: str) -> bool:
    """Tell whether the attribute is an object that each env's constructor builds for itself."""
    return not is_immutable(vars(columns.prototype).get(name))


def is_followable(columns: Columns, name: str, value: Any) -> bool:
    """Tell whether a single env would keep `value` itself, and it is plain data."""
    setattr(env := columns.load(0), name, value)
    return getattr(env, name, None) is value and type(value) in (np.ndarray, list, tuple, dict)


def call_method(
    columns: Columns, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> list[Any]:
    """Call a method of each env, or read a property."""
    is_own = runs_own_code(columns, name)

    def use(index: int, env: DynamicsEnv) -> Any:
        result = found(*args, **kwargs) if callable(found := getattr(env, name)) else found
        exchanged = _parts_of([result, *args, *kwargs.values()] * is_own)
        if exchanged and exchanged & _parts_of([env._parameters, env._np_random]):
            refuse(f"follow edits to what {name!r} keeps or returns")
        return result

    return OnEach(columns, use).use_all()


def _parts_of(values: list[Any]) -> set[int]:
    return set(ObjectGraph(values, lambda _: False).objects)


def sets_with_own_code(columns: Columns, name: str) -> bool:
    """Tell whether the author's code could keep or share an object as the attribute is set."""
    if name in field_kinds(columns.record):
        return bool(columns.tables) and not only_stores(columns.record)
    return runs_own_code(columns, name) and not is_plain(columns, name)


def set_attr(columns: Columns, name: str, values: Any) -> None:
    """Give each env its value of `name`, or all of them the same one."""
    prototype, each = columns.prototype, read_values(columns.count, name, values)
    if name in field_kinds(columns.record) and only_stores(columns.record):
        columns.set_parameter(name, [values] if each is None else each)
        return
    if name in _BUILT_IN or (name.startswith("_") and hasattr(prototype, name)):
        refuse(f"change {name!r}")
    each = [values] * columns.count if each is None else list(each)
    if is_plain(columns, name):
        if callable(getattr(prototype, name, None)) and name not in vars(prototype):
            refuse(f"replace the method {name!r}")
        if may_affect_steps(columns, name):
            env = shallow_copy(prototype)
            for value in {id(value): value for value in each}.values():
                setattr(env, name, value)
                if env.changed_attribute() or not is_read_only(value):
                    refuse(f"follow a change to {name!r}")
        columns.extras[name] = each
        return
    OnEach(columns, lambda index, env: setattr(env, name, each[index])).use_all()
