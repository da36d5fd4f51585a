"""Finding a wrapper's batch form, or the reason why it has none."""

import dis
import functools
import gc
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from gymcore._internal.checks import describe
from gymcore.core import Env, Wrapper
from gymcore.spaces import Space, TextChoice
from gymcore.spaces.batched_values import leaves
from gymcore.spaces.space import ArraySpace
from gymcore.utils.data import same_data
from gymcore.wrappers.batched import patches
from gymcore.wrappers.batched.base import FORMS, BatchedWrapper
from gymcore.wrappers.batched.transforms import CONVERTERS
from gymcore.wrappers.transform_observation import FilterObservation
from gymcore.wrappers.utils import RunningMeanStd

_IMMUTABLE = (type(None), bool, int, float, str, bytes, np.generic)
_DATA = (*_IMMUTABLE, np.ndarray, np.dtype, tuple, list, Space, RunningMeanStd)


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
    functions = _given_functions(first)
    own, other = ({**getattr(w, "_saved_kwargs", {}), **vars(w)} for w in (first, second))
    own.pop("episode_start_time", None)
    for name, value in own.items():
        if name in functions and not patches.is_core_code(value):
            if not _is_same_function(value, other.get(name)):
                return f"each env gets a {name} with state of its own"
        elif isinstance(value, _DATA) and not same_data(value, other.get(name)):
            return f"its {name} is {describe(value)} for one env, and not for another"
    return None


def _is_same_function(first: Any, second: Any) -> bool:
    """Tell whether one function, or one value that it has captured, can stand for another."""
    if first is second or type(first) is not type(second):
        return first is second
    if type(first) is FunctionType:
        code = first.__code__
        assigns = any(
            each.opname == "STORE_DEREF" and each.argval in code.co_freevars
            for each in dis.get_instructions(code)
        )
        parts = (tuple(_captured(each)) for each in (first, second))
        return code is second.__code__ and not assigns and _is_same_function(*parts)
    if type(first) is functools.partial:
        parts = ((each.func, each.args, *each.keywords.items()) for each in (first, second))
        return _is_same_function(*parts)
    if type(first) is tuple:
        return len(first) == len(second) and all(map(_is_same_function, first, second))
    return isinstance(first, _IMMUTABLE) and bool(first == second)
