"""Finding a wrapper's batch form, or the reason why it has none."""

import functools
import gc
from collections import deque
from collections.abc import Callable
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from gymcore._internal import patches
from gymcore._internal.bytecode import assigned_names
from gymcore._internal.checks import describe
from gymcore.core import Env, Wrapper
from gymcore.spaces import Space, TextChoice
from gymcore.spaces.batched_values import leaves
from gymcore.spaces.space import ArraySpace
from gymcore.utils.data import first_difference, same_data
from gymcore.wrappers.batched.base import FORMS, BatchedWrapper
from gymcore.wrappers.batched.transforms import CONVERTERS
from gymcore.wrappers.transform_observation import FilterObservation
from gymcore.wrappers.utils import RunningMeanStd

_IMMUTABLE = (type(None), bool, int, float, str, bytes, np.generic)
_DATA = (*_IMMUTABLE, np.ndarray, np.dtype, set, frozenset, Space, RunningMeanStd)
_NOT_SETTINGS = frozenset(
    {"env", "episode_start_time", "_saved_kwargs", "_cached_spec", "_arguments", "_identity"}
)


def form_of(wrapper: Any) -> type[BatchedWrapper] | None:
    """Return the batch form of the wrapper's own class."""
    cls = type(wrapper)
    if cls in FORMS or "convert_batch" not in vars(cls):
        return FORMS.get(cls)
    for kind, form in CONVERTERS.items():
        inherits = (getattr(cls, name) is getattr(kind, name) for name in ("reset", "step"))
        if issubclass(cls, kind) and all(inherits):
            return form
    return None


def refusal(wrapper: Any) -> str | None:
    """Say why this wrapper cannot run on whole arrays, or return None if it can."""
    if (form := form_of(wrapper)) is None:
        base = next((each for each in type(wrapper).__mro__ if each in FORMS), None)
        return "it has no batch form" + (
            f", and {base.__name__}'s is not inherited" if base else ""
        )
    if patch := form._find_patch(wrapper):
        return f"{patch} has been patched"
    if type(wrapper).render is not Wrapper.render:
        return "it has a render() of its own"
    # An author's own `convert_batch` is written for the observations that the wrapper gets.
    cls = type(wrapper)
    takes_text = form._passes_text or cls not in FORMS or cls is FilterObservation
    observed = (ArraySpace, TextChoice) if takes_text else ArraySpace
    for space, kinds in (
        (wrapper.observation_space, observed),
        (wrapper.env.observation_space, observed),
        (wrapper.action_space, ArraySpace),
    ):
        if not all(isinstance(leaf, kinds) for leaf, _ in leaves(space)):
            return f"the values of {space} are not arrays"
    for name, function in _given_functions(wrapper).items():
        if _reaches_an_env(function):
            return f"its {name} refers to a single env"
    return form._refusal(wrapper)


def _given_functions(wrapper: Any) -> dict[str, Callable[..., Any]]:
    """Return the callables that the wrapper holds, apart from its own methods."""
    return {
        name: value
        for name, value in vars(wrapper).items()
        if callable(value) and name != "env" and getattr(value, "__self__", None) is not wrapper
    }


def _reaches_an_env(function: Any) -> bool:
    """Look through closures and attributes. A global cannot stand for each env, even in sync."""
    waiting, seen = [function], {}
    while waiting:
        if id(each := waiting.pop()) in seen or isinstance(each, type | ModuleType):
            continue
        if isinstance(each, Env):
            return True
        seen[id(each)] = each
        waiting += _captured(each) if type(each) is FunctionType else gc.get_referents(each)
    return False


def _captured(function: FunctionType) -> list[Any]:
    """Return what a function has in its closure and its defaults."""
    defaults = *(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()
    return [*gc.get_referents(*(function.__closure__ or ())), *defaults]


def difference(first: Any, second: Any) -> str | None:
    """Say how two wrappers that were built for two envs differ, or return None if they do not."""
    if type(first) is not type(second):
        return f"a different env gets a {type(second).__name__} in its place"
    own, other = ({**getattr(w, "_saved_kwargs", {}), **vars(w)} for w in (first, second))
    for name in (own.keys() | other.keys()) - _NOT_SETTINGS:
        one, two = own.get(name), other.get(name)
        if callable(one) or callable(two):
            if not _is_same_function(one, two, {id(first): second}):
                return f"each env gets a {name} with state of its own"
        elif not _is_same_setting(one, two, set()):
            return f"its {name} is {describe(one)} for one env, and not for another"
    return None


def _is_same_setting(first: Any, second: Any, seen: set[int]) -> bool:
    if first is second or id(first) in seen:
        return True
    if type(first) is not type(second):
        return False
    if isinstance(first, _DATA):
        return same_data(first, second) or first_difference(first, second) is None  # for NaN
    seen.add(id(first))
    if isinstance(first, list | tuple | deque):
        first, second = (
            {**dict(enumerate(x)), "": getattr(x, "maxlen", 0)} for x in (first, second)
        )
    elif not isinstance(first, dict):
        if callable(first) or isinstance(first, Env) or not getattr(first, "__dict__", None):
            return True  # a generator, say, which a batch form must keep for each env itself
        first, second = vars(first), vars(second)
    return first.keys() == second.keys() and all(
        _is_same_setting(value, second[key], seen) for key, value in list(first.items())
    )


def _is_same_function(first: Any, second: Any, matched: dict[int, Any]) -> bool:
    """Tell whether one function, or one value that it has captured, can stand for another.

    `matched` has the counterpart of each function at hand, so that a recursive one ends.
    """
    if first is second or type(first) is not type(second):
        return first is second
    if id(first) in matched:
        return matched[id(first)] is second
    if patches.is_core_code(first) and type(first) is MethodType:
        owners = first.__self__, second.__self__
        is_own = matched.get(id(owners[0])) is owners[1]
        return first.__func__ is second.__func__ and (is_own or _is_same_setting(*owners, set()))
    if type(first) is MethodType:
        return first.__func__ is second.__func__ and _is_same_function(
            first.__self__, second.__self__, matched
        )
    if type(first) is FunctionType:
        matched[id(first)], code = second, first.__code__
        variables, attributes = (assigned_names(code, op) for op in ("STORE_DEREF", "STORE_ATTR"))
        has_state = variables.intersection(code.co_freevars) or attributes.intersection(vars(first))
        if code is not second.__code__ or has_state:
            return False
        first, second = ((*_captured(each), *vars(each).items()) for each in (first, second))
    elif type(first) is functools.partial:
        first, second = ((each.func, each.args, *each.keywords.items()) for each in (first, second))
    if type(first) is tuple:
        pairs = zip(first, second, strict=True)
        return len(first) == len(second) and all(_is_same_function(*x, matched) for x in pairs)
    return isinstance(first, _IMMUTABLE) and bool(first == second)
