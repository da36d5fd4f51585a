"""An env with its wrappers as compiled code sees it, which is without any bridges."""

import functools
import gc
import inspect
from collections.abc import Callable, Container, Iterable
from contextlib import suppress
from types import CellType, FunctionType, MethodType
from typing import Any

import numpy as np

from gymcore._internal.attributes import attributes_of
from gymcore._internal.bytecode import assigned_names, with_nested
from gymcore._internal.references import ObjectGraph, is_immutable
from gymcore.dynamics import DynamicsEnv
from gymcore_compiler.backend.fingerprint import is_core
from gymcore_compiler.batch.objects.copies import copy_values, never_finalise
from gymcore_compiler.runtime.objects import MISSING, PARAMETER_RECORDS, across_bridges
from gymcore_compiler.runtime.types import DICT_VIEWS
from gymcore_compiler.runtime.writer import root_of

CACHED = type(functools.cache(abs))
_LOOK_UPS = {"getattr", "hasattr", "setattr", "vars", "__dict__"}
_WITHOUT_A_BLOCK = tuple, CellType, MethodType, *DICT_VIEWS


def layers_of(env: Any) -> list[Any]:
    """Return the wrappers, outermost first, and then the env."""
    layers = [across_bridges(env)]
    while layers[-1] is not layers[-1].unwrapped:
        layers.append(across_bridges(layers[-1].env))
    return layers


def env_name(env: Any) -> str:
    """Return the name of the class inside the wrappers."""
    return type(layers_of(env)[-1]).__name__


def add_generators(envs: Iterable[Any]) -> Callable[[], None]:
    """Make the generators that envs lack, as compiled code cannot. The result removes them."""
    inner = (layers_of(env)[-1] for env in envs)
    lacking = [(x, dict(attributes_of(x, everything=True))) for x in inner if x._np_random is None]
    for each, _ in lacking:
        each.np_random  # noqa: B018

    def remove() -> None:
        for each, before in lacking:
            for name in ("_np_random", "_np_random_seed"):
                if name in before:
                    object.__setattr__(each, name, before[name])
                else:
                    with suppress(AttributeError):
                        object.__delattr__(each, name)

    return remove


def prepare(env: Any) -> None:
    """Do for an env what compiled code cannot: read an edited state."""
    inner = layers_of(env)[-1]
    if isinstance(inner, DynamicsEnv):
        PARAMETER_RECORDS.add(type(inner.parameters))
        if inner._rule_actions is None or inner._rule_observations is None:  # before any reset
            inner._note_class_spaces()
        if inner._lent is not None:
            inner._rule_state, inner._lent = inner.full_state, None


def copy_state(
    source: Any, target: Any, shared: Iterable[Any] = (), for_trial: bool = False
) -> None:
    """Give the layers that two envs have in common the source's state, but share `shared`."""
    pairs = list(zip(layers_of(source)[::-1], layers_of(target)[::-1], strict=False))
    memo = {id(each): each for each in shared} | {id(one): other for one, other in pairs}
    prepare(source)
    values: dict[tuple[int, str], Any] = {}
    for depth, (one, other) in enumerate(pairs):
        if one is other:
            continue
        skipped = {"spec", "action_space", "observation_space", *["env"] * bool(depth)}
        own = attributes_of(one, everything=True)
        values |= {(depth, name): each for name, each in own.items() if name not in skipped}
        if type(one) is type(other):
            for name in attributes_of(other).keys() - own.keys() - skipped:
                object.__delattr__(other, name)
    for (depth, name), value in copy_values(values, memo, for_trial).items():
        object.__setattr__(pairs[depth][1], name, value)


def copy_env(env: Any, shared: Iterable[Any], for_trial: bool = False) -> Any | None:
    """Return a copy for which no constructor runs, or None if an attribute cannot be copied."""
    prepare(env)
    layers = layers_of(env)
    blanks = [object.__new__(type(each)) for each in layers]
    if for_trial:
        never_finalise(blanks)
    specs = [getattr(each, "__dict__", {}).get("spec") for each in layers]
    memo = {id(x): x for x in (*shared, *specs)} | dict(zip(map(id, layers), blanks, strict=True))
    values: dict[Any, Any] = {
        (depth, name): value
        for depth, each in enumerate(layers)
        for name, value in attributes_of(each, everything=True).items()
    }
    if len(copies := copy_values(values | {"whole": env}, memo, for_trial)) <= len(values):
        return None
    for depth, name in values:
        if name in getattr(layers[depth], "__dict__", ()):
            vars(blanks[depth])[name] = copies[depth, name]
        else:
            object.__setattr__(blanks[depth], name, copies[depth, name])
    return copies["whole"]


def find_unused(env: Any, used: Container[int]) -> list[Any]:
    """Return what an env and its `used` objects refer to, and that is not used itself."""
    inner, seen, unused, waiting = layers_of(env)[-1], set[int](), [], layers_of(env)
    while waiting:
        if id(each := waiting.pop()) in seen or is_immutable(each):
            continue
        seen.add(id(each))
        if type(each) is np.ndarray:
            unused += [each] * (id(root_of(each)) not in used)
        elif type(each) is FunctionType:
            waiting += each.__closure__ or ()
        elif id(each) in used or isinstance(each, _WITHOUT_A_BLOCK) or _is_around(each, inner):
            own = getattr(each, "__dict__", {})
            parts = () if isinstance(each, np.random.Generator) else gc.get_referents(each)
            waiting += [*own.values(), *(x for x in parts if x is not own)]
        else:
            unused.append(each)
    return unused


def _is_around(thing: Any, inner: Any) -> bool:
    return hasattr(type(thing), "unwrapped") and layers_of(thing)[-1] is inner


def seed_generators(envs: Iterable[Any], kept: Iterable[Any], seed: int) -> None:
    """Give envs, and the envs inside them, generators. They share what is `kept` with others."""
    ids = set(map(id, kept))
    for index, env in enumerate(envs):
        for each in ObjectGraph([env], lambda x: id(x) in ids).objects.values():
            if hasattr(type(each), "unwrapped") and layers_of(each) == [each]:
                each._np_random = np.random.default_rng(seed + index)


def method_caches(env: Any) -> list[Any]:
    """Return an env's methods under `functools.cache`, whose keys hold it and do no harm."""
    classes = {base for layer in layers_of(env) for base in type(layer).__mro__}
    return [each for cls in classes for each in vars(cls).values() if type(each) is CACHED]


def has_reset_defaults(env: Any) -> bool:
    """Tell whether an env may tell `reset()` from `reset(seed=None, options=None)`."""
    try:
        parameters = inspect.signature(env.reset, follow_wrapped=False).parameters
    except (TypeError, ValueError):
        return False
    found = (parameters.get(name) for name in ("seed", "options"))
    return any(each is None or each.default is not None for each in found)


def replaced_methods(env: Any) -> set[str]:
    """Return the names of the methods that an env or one of its wrappers has of its own."""
    return {
        name
        for layer in layers_of(env)
        for name in getattr(layer, "__dict__", ())
        if callable(getattr(type(layer), name, None))
    }


def mentions(env: Any, name: str) -> bool:
    """Tell whether a method of an env or its wrappers may set or look for a missing attribute."""
    classes = {base for layer in layers_of(env) for base in type(layer).__mro__}
    members = (x for cls in classes if not is_core(cls.__module__) for x in vars(cls).values())
    codes = filter(None, (getattr(getattr(x, "fget", x), "__code__", None) for x in members))
    return any(
        name in assigned_names(x, "STORE_ATTR")
        or (name in x.co_consts and _LOOK_UPS & {*x.co_names})
        for code in codes
        for x in with_nested(code)
    )


def defines(env: Any, name: str) -> bool:
    """Tell, without running a property, whether an env or a wrapper has an attribute."""
    return any(inspect.getattr_static(x, name, MISSING) is not MISSING for x in layers_of(env))


def runs_code(env: Any, name: str) -> bool:
    """Tell whether `call(name)` would run a method or a property."""
    found = (inspect.getattr_static(each, name, None) for each in layers_of(env))
    is_code = any(callable(each) or hasattr(each, "__get__") for each in found)
    return is_code or not defines(env, name)  # which leaves it to `__getattr__`


def holds_callable(env: Any, name: str) -> bool:
    """Tell whether an env or one of its wrappers has something callable of its own."""
    return any(callable(getattr(each, "__dict__", {}).get(name)) for each in layers_of(env))


def is_plain_method(env: Any, name: str) -> bool:
    """Tell whether the first layer that has this name has a method that needs no arguments."""
    holders = (x for x in layers_of(env) if hasattr(type(x), name) or name in dir(x))
    holder = next(holders, None)
    function = getattr(type(holder), name, None)
    code = getattr(function, "__code__", None)
    return code is not None and code.co_argcount - len(function.__defaults__ or ()) == 1  # type: ignore[union-attr]
