"""An env with its wrappers as compiled code sees it, which is without any bridges."""

import inspect
from collections.abc import Iterable
from typing import Any

from gymcore._internal.attributes import attributes_of
from gymcore.dynamics import DynamicsEnv
from gymcore_compiler.batch.objects.copies import copy_values
from gymcore_compiler.runtime.objects import PARAMETER_RECORDS, across_bridges


def layers_of(env: Any) -> list[Any]:
    """Return the wrappers, outermost first, and then the env."""
    layers = [across_bridges(env)]
    while layers[-1] is not layers[-1].unwrapped:
        layers.append(across_bridges(layers[-1].env))
    return layers


def env_name(env: Any) -> str:
    """Return the name of the class inside the wrappers."""
    return type(layers_of(env)[-1]).__name__


def prepare(env: Any) -> None:
    """Do for an env what compiled code cannot: make its generator, and read an edited state."""
    inner = layers_of(env)[-1]
    inner.np_random  # noqa: B018
    if isinstance(inner, DynamicsEnv):
        PARAMETER_RECORDS.add(type(inner.parameters))
        if inner._lent is not None:
            inner._rule_state, inner._lent = inner.full_state, None


def copy_state(source: Any, target: Any, shared: Iterable[Any] = ()) -> None:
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
    for (depth, name), value in copy_values(values, memo).items():
        object.__setattr__(pairs[depth][1], name, value)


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


def runs_code(env: Any, name: str) -> bool:
    """Tell whether `call(name)` would run a method or a property."""
    found = (inspect.getattr_static(each, name, None) for each in layers_of(env))
    return any(callable(each) or hasattr(each, "__get__") for each in found)


def is_plain_method(env: Any, name: str) -> bool:
    """Tell whether the first layer that has this name has a method that needs no arguments."""
    holder = next((each for each in layers_of(env) if name in dir(each)), None)
    function = getattr(type(holder), name, None)
    code = getattr(function, "__code__", None)
    return code is not None and code.co_argcount - len(function.__defaults__ or ()) == 1  # type: ignore[union-attr]
