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
from gymcore_compiler.batch.columns.holders import is_watched
from gymcore_compiler.batch.columns.methods import use_all
from gymcore_compiler.batch.columns.objects import IN_THE_ARRAYS, SPACES
from gymcore_compiler.batch.columns.parameters import only_stores
from gymcore_compiler.batch.columns.storage import Columns
from gymcore_compiler.batch.eligibility import is_dynamics
from gymcore_compiler.batch.interface import need_objects, refuse
from gymcore_compiler.batch.plain import is_plain_code

# The kernel was built from these, or stands in for the wrappers that have them.
_BUILT_IN = frozenset(
    {"action_space", "observation_space", "dynamics", "render_mode", "metadata", "step", "reset"}
    | {"_max_episode_steps", "_elapsed_steps", "has_reset", "env", "unwrapped"}
)
# Setting one of these touches no other attribute.
_FOR_THE_ARRAYS = DynamicsEnv.full_state, DynamicsEnv.np_random
_ABSENT = object()


def _owners(columns: Columns, name: str) -> set[bool]:
    """Return for each env whether the attribute is in its `__dict__`."""
    if name in field_kinds(columns.record):
        return {False}
    return {name in vars(env) for env in columns.objects.existing}


def runs_own_code(columns: Columns, name: str) -> bool:
    """Tell whether the attribute is a method, a property or the like that the author wrote."""
    first = columns.objects.nearest(0)
    found = inspect.getattr_static(first, name, _ABSENT)
    if found is _ABSENT:
        return hasattr(type(first), "__getattr__")
    if vars(first).get(name, _ABSENT) is found:
        return False
    if isinstance(found, StateView):
        return type(found) is not StateView
    if type(found) is property:
        return not all(is_plain_code(x) for x in (found.fget, found.fset) if x is not None)
    getter = found if inspect.isfunction(found) else getattr(type(found), "__get__", None)
    return getter is not None and not is_plain_code(getter)


def has_attribute(columns: Columns, name: str) -> bool:
    """Tell whether the envs have an attribute, without running a property of the author's."""
    if True in _owners(columns, name):
        return True
    is_declared = inspect.getattr_static(columns.objects.nearest(0), name, _ABSENT) is not _ABSENT
    return (is_declared and runs_own_code(columns, name)) or hasattr(columns.load(0), name)


def is_uneven(columns: Columns, name: str) -> bool:
    """Tell whether only some envs have an attribute of their own by this name."""
    return len(_owners(columns, name)) > 1


def is_method(columns: Columns, name: str) -> bool:
    """Tell whether the envs' attribute `name` is callable, and refuse if they have none."""
    if is_plain(columns, name) and True in _owners(columns, name):
        return any(callable(vars(env).get(name)) for env in columns.objects.existing)
    found = inspect.getattr_static(columns.objects.nearest(0), name, _ABSENT)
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


def is_exact_state(columns: Columns, name: str) -> bool:
    """Tell whether an object that shows this part of the state has an effect only by its edits.

    A single env's step writes each such object back, which an author's view may not do exactly.
    """
    view = inspect.getattr_static(columns.prototype, name, None)
    is_plain_view = type(view) is StateView and all(map(is_plain_code, (view.read, view.write)))
    return is_plain_view and not view.in_place


def kept_objects(columns: Columns, name: str) -> Sequence[Any] | None:
    """Return each env's own object, if the attribute is one that the rules never read."""
    objects = columns.objects
    found = inspect.getattr_static(type(columns.prototype), name, None)
    is_stored = is_plain(columns, name) and (
        True in _owners(columns, name) or not hasattr(found, "__get__")
    )
    if name in IN_THE_ARRAYS or not (is_stored or name in SPACES):
        return None
    values = [getattr(env, name) for env in objects.existing]
    if all(map(is_immutable, values)) or name == "spec":
        return values + values[-1:] * (columns.count - len(values))
    if name == "dynamics" and len({*map(id, values)}) > 1:  # of which the kernel follows the first
        need_objects(name)
    if is_watched(columns.prototype, name) and not all(map(is_read_only, values)):
        need_objects(name)
    if len(values) > 1 and all(each is values[0] for each in values):
        objects.use(0)
        return values[:1] * columns.count
    return [getattr(env, name) for env in objects.use(columns.count)]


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

    return use_all(columns, use)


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
    if name in _BUILT_IN or (name.startswith("_") and hasattr(columns.load(0), name)):
        refuse(f"change {name!r}")
    is_same = each is None
    each = [values] * columns.count if each is None else list(each)
    found = inspect.getattr_static(prototype, name, None)
    if type(found) in (Parameter, StateView) or any(found is x for x in _FOR_THE_ARRAYS):
        columns.store(_with(columns.load(i), name, value) for i, value in enumerate(each))
    elif not is_plain(columns, name):
        use_all(columns, lambda index, env: setattr(env, name, each[index]))
    else:
        _check_ignored(columns, name, each)
        columns.objects.use(0 if is_same else columns.count)
        for env, value in zip(columns.objects.existing, each, strict=False):
            setattr(env, name, value)
    columns.objects.update(prototype)


def _with(env: DynamicsEnv, name: str, value: Any) -> DynamicsEnv:
    setattr(env, name, value)
    return env


def _check_ignored(columns: Columns, name: str, values: list[Any]) -> None:
    """Refuse an attribute that could change what a single env's step does."""
    prototype = columns.prototype
    if callable(getattr(type(prototype), name, None)):
        refuse(f"replace the method {name!r}")
    if is_watched(prototype, name):
        for index, value in enumerate(values):
            if not (is_read_only(value) and is_dynamics(_with(columns.load(index), name, value))):
                refuse(f"follow a change to {name!r}")
