"""The functions of `gymcore.dynamics`, and a `DynamicsEnv` inside someone's own wrapper."""

from types import FunctionType
from typing import Annotated, Any, TypeAlias

import numpy as np

from gymcore import dynamics, logger
from gymcore.dynamics import DynamicsEnv, values
from gymcore.error import DynamicsError, ResetNeeded
from gymcore.spaces import Dict, Discrete, Tuple
from gymcore.spaces.actions import check_action
from gymcore_compiler.errors import Unsupported
from gymcore_compiler.frontend import forms
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.forms import Anything, Form, Integer, Number
from gymcore_compiler.frontend.operations.assumptions import assume
from gymcore_compiler.frontend.operations.refusals import beyond_limit
from gymcore_compiler.frontend.operations.registry import implements, operation
from gymcore_compiler.frontend.values import Value, const, known, pack
from gymcore_compiler.library.creation import as_numpy
from gymcore_compiler.library.spaces import checked_numbers, has_shape, keys_of, standard_class
from gymcore_compiler.runtime.assumptions import Unchanged
from gymcore_compiler.runtime.types import Reference

Env: TypeAlias = Annotated[
    Any,
    Form("a DynamicsEnv", lambda x: isinstance(x, Reference) and issubclass(x.cls, DynamicsEnv)),
]
Angle: TypeAlias = Number | Annotated[Any, forms.arrays("an array without axes", ranks=[0])]


@operation()
def _rule(b: Builder, env: Value, name: Value) -> Value:
    if any("dynamics" in vars(each) for each in env.type.root.instances.values()):
        raise Unsupported("compiled code takes `dynamics` from the class, and this env has its own")
    assume(b, env.type.cls, "dynamics")
    rule = getattr(env.type.cls.dynamics, known(name))
    if known(name) in ("info", "reset_info_types"):
        b.program.assumptions.add(Unchanged(rule or {}, dict(rule or {})), "info", True)
        return const(tuple((rule or {}).items()))
    if known(name) == "transition_by_type":
        return const(tuple(rule[kind] for kind in (np.float32, np.float64, float)) if rule else ())
    return const(rule)


@operation()
def _default_options(b: Builder, env: Value) -> Value:
    record = env.type.cls.dynamics.options
    return pack([] if record is None else [b.call(record)])


@operation()
def _record_type(b: Builder, space: Value) -> Value:
    return const(values.record_type(tuple(known(space))))


@operation()
def _fields_of(b: Builder, value: Value) -> Value:
    return const(tuple(getattr(value.type.cls, "_fields", ())))


@implements(dynamics.round32)
def round32(x: Number) -> Any:
    with np.errstate(all="ignore"):
        return float(np.float32(float(x)))


# A copy, which is translated and not replaced.
_wrap_exactly = FunctionType(dynamics.wrap_around.__code__, dynamics.wrap_around.__globals__)


@implements()
def _wrap_without_loop(x: Any, low: Any, high: Any) -> Any:
    if not low < high:
        raise ValueError("wrap_around: expected low < high")
    return float(x) if low <= x <= high else low + (x - low) % float(high - low)


@operation(dynamics.wrap_around)
def wrap_around(b: Builder, x: Angle, low: Angle, high: Angle) -> Value:
    return b.call(_wrap_without_loop if b.program.options.is_fast else _wrap_exactly, x, low, high)


@implements(DynamicsEnv.reset)
def reset(env: Env, /, *, seed: Integer | None = None, options: forms.Dict | None = None) -> Any:
    if seed is not None or (options and _rule(env, "options") is not None):
        beyond_limit("in compiled code, dynamics reset without a seed and without options")
    env._terminal_state = None
    env._rule_state = _rule(env, "initial")(env._parameters, env.np_random, *_default_options(env))
    observation, info = env._get_obs(), env._get_info()
    tuple(_cast_info(info, key, kind) for key, kind in _rule(env, "reset_info_types"))  # unrolled
    _refuse_window(env)
    return observation, info


@implements()
def _cast_info(info: Any, key: Any, kind: Any) -> None:
    if key in info and (cast := kind(info[key])) == info[key]:
        info[key] = cast


def _refuse_window(env: Any) -> None:
    if env.render_mode == "human":
        beyond_limit('compiled dynamics do not support render_mode="human"')


@implements(DynamicsEnv.step)
def step(env: Env, /, action: Anything) -> Any:
    p, before, by_type = env._parameters, _state_of(env), _rule(env, "transition_by_type")
    move = _read_action(env._rule_actions, action)
    if len(by_type) == 0 or (isinstance(action, np.ndarray) and action.dtype == np.float32):
        result = _rule(env, "transition")(p, before, move, env.np_random)
    else:
        move, first = _as_tuples(np.asarray(action, float), env._rule_actions.shape), action[0]
        if isinstance(action, list | tuple) and type(first) in (float, int, bool):
            result = by_type[2](p, before, move, env.np_random)
        elif isinstance(first, np.float32):
            result = by_type[0](p, before, move, env.np_random)
        else:
            result = by_type[1](p, before, move, env.np_random)
    if not isinstance(result, tuple | list | np.ndarray) or len(result) != 3:
        raise DynamicsError(f"transition: expected (state, reward, terminated), found {result!r}")
    env._rule_state, reward, terminated = result
    if terminated:
        if before == env._terminal_state:
            logger.warn("step() was called after the episode had terminated: call reset() first")
        env._terminal_state = env._rule_state
    _refuse_window(env)
    return env._get_obs(), reward, terminated, False, env._get_info() if _rule(env, "info") else {}


@implements()
def _require_state(state: Any) -> Any:
    if state is None:
        raise ResetNeeded("the env has no state yet: call reset() first")
    return state


def _state_of(env: Any) -> Any:
    return _require_state(env._rule_state)


@implements()
def _read_action(space: Any, action: Any) -> Any:
    if (kind := standard_class(space)) is None:
        raise DynamicsError(f"action_space: dynamics cannot have {space}")
    if kind is Dict or kind is Tuple:
        return _to_rules(space, check_action(space, action))
    return _to_rules(space, checked_numbers(space, kind, action))


@implements()
def _to_rules(space: Any, action: Any) -> Any:
    if standard_class(space) is None:
        raise DynamicsError(f"action_space: dynamics cannot have {space}")
    if not isinstance(space, Dict | Tuple):
        with np.errstate(over="ignore"):
            return _as_tuples(as_numpy(action, space.dtype), space.shape)
    parts = tuple(_to_rules(space[key], action[key]) for key in keys_of(space))
    return parts if isinstance(space, Tuple) else _record_type(space)(*parts)


def _as_tuples(array: Any, shape: Any) -> Any:
    if not shape:
        return array.item()
    return tuple(_as_tuples(array[k], shape[1:]) for k in range(shape[0]))


@implements(DynamicsEnv._get_obs)
def observe(env: Env, /) -> Any:
    observed = _rule(env, "observation")(env._parameters, _state_of(env))
    return _from_rules(env._rule_observations, observed)


@implements()
def _from_rules(space: Any, value: Any) -> Any:
    if isinstance(space, Dict):
        keys, fields = keys_of(space), _fields_of(value)
        if len(keys) != len(fields) or False in tuple(key in fields for key in keys):
            _refuse_observation(space, value)
        return dict(tuple((key, _from_rules(space[key], getattr(value, key))) for key in keys))
    if isinstance(space, Tuple):
        if not isinstance(value, tuple) or len(value) != len(space.spaces):
            _refuse_observation(space, value)
        return tuple(_from_rules(space[index], value[index]) for index in keys_of(space))
    if not has_shape(value, space.shape):
        _refuse_observation(space, value)
    if space.dtype.kind == "f":
        return np.array(value, space.dtype)
    if isinstance(space, Discrete) and type(value) is int:
        return value
    given = as_numpy(value)
    with np.errstate(invalid="ignore"):
        if given.dtype != space.dtype and np.any(as_numpy(given, space.dtype) != given):
            _refuse_observation(space, value)
    return int(given) if isinstance(space, Discrete) else np.array(given, space.dtype)


def _refuse_observation(space: Any, value: Any) -> None:
    raise DynamicsError(f"observation: expected a value for {space}, found {value!r}")


@implements(DynamicsEnv._get_info)
def describe(env: Env, /) -> Any:
    p, state = env._parameters, _state_of(env)
    info: Any = {}
    tuple(_add_info(info, key, rule(p, state)) for key, rule in _rule(env, "info"))  # unrolled
    return info


@implements()
def _add_info(info: Any, key: Any, value: Any) -> None:
    if isinstance(value, np.ndarray):
        value = value.copy()
    info[key] = np.array(value) if isinstance(value, tuple | list) else value
