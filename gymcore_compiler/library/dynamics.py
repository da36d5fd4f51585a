"""The functions of `gymcore.dynamics`, and a `DynamicsEnv` inside someone's own wrapper."""

from types import FunctionType
from typing import Any

import numpy as np

from gymcore import dynamics
from gymcore.dynamics import DynamicsEnv, values
from gymcore.spaces import Dict, Discrete, Tuple
from gymcore.spaces.actions import check_action
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.operations.assumptions import assume
from gymcore_compiler.frontend.operations.registry import implements, operation
from gymcore_compiler.frontend.values import Value, const, known, pack


@operation()
def _rule(b: Builder, env: Value, name: Value) -> Value:
    assume(b, env.type.cls, "dynamics")
    rule = getattr(env.type.cls.dynamics, known(name))
    if known(name) == "info":
        return const(tuple(rule.items()))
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
def _keys(b: Builder, space: Value) -> Value:
    return const(
        tuple(known(space).keys() if isinstance(known(space), Dict) else range(len(known(space))))
    )


@implements(dynamics.round32)
def round32(x: Any) -> Any:
    return float(np.float32(x))


# A copy, which is translated and not replaced.
_wrap_exactly = FunctionType(dynamics.wrap_around.__code__, dynamics.wrap_around.__globals__)


@implements()
def _wrap_without_loop(x: Any, low: Any, high: Any) -> Any:
    if not low < high:
        raise ValueError("wrap_around: expected low < high")
    return float(x) if low <= x <= high else low + (x - low) % float(high - low)


@operation(dynamics.wrap_around)
def wrap_around(b: Builder, x: Value, low: Value, high: Value) -> Value:
    return b.call(_wrap_without_loop if b.program.options.is_fast else _wrap_exactly, x, low, high)


@implements(DynamicsEnv.reset)
def reset(env: Any, *, seed: Any = None, options: Any = None) -> Any:
    if seed is not None or options:
        raise NotImplementedError("in compiled code, dynamics reset without a seed and options")
    env._rule_state = _rule(env, "initial")(env._parameters, env.np_random, *_default_options(env))
    info: Any = {}
    _ = tuple(
        _add_info(info, key, _reset_type(env, key)(rule(env._parameters, env._rule_state)))
        for key, rule in _rule(env, "info")
    )
    return env._get_obs(), info


@operation()
def _reset_type(b: Builder, env: Value, key: Value) -> Value:
    return const((env.type.cls.dynamics.reset_info_types or {}).get(known(key), _unchanged))


def _unchanged(value: Any) -> Any:
    return value


@implements(DynamicsEnv.step)
def step(env: Any, action: Any) -> Any:
    move = _to_rules(env._rule_actions, action)
    p, state, by_type = env._parameters, env._rule_state, _rule(env, "transition_by_type")
    if len(by_type) == 0 or isinstance(action[0], np.float32):
        result = _rule(env, "transition")(p, state, move, env.np_random)
    elif isinstance(action[0], np.generic):
        result = by_type[1](p, state, _as_tuples(np.asarray(action, np.float64)), env.np_random)
    else:
        result = by_type[2](p, state, _as_tuples(np.asarray(action, np.float64)), env.np_random)
    env._rule_state, reward, terminated = result
    return env._get_obs(), reward, terminated, False, env._get_info()


@implements()
def _to_rules(space: Any, action: Any) -> Any:
    if not isinstance(space, Dict | Tuple):
        return _as_tuples(check_action(space, action).astype(space.dtype))
    parts = tuple(_to_rules(space[key], action[key]) for key in _keys(space))
    return parts if isinstance(space, Tuple) else _record_type(space)(*parts)


def _as_tuples(array: Any) -> Any:
    return tuple(_as_tuples(each) for each in array) if array.ndim else array.item()


@implements(DynamicsEnv._get_obs)
def observe(env: Any) -> Any:
    return _from_rules(
        env._rule_observations, _rule(env, "observation")(env._parameters, env._rule_state)
    )


@implements()
def _from_rules(space: Any, value: Any) -> Any:
    if isinstance(space, Dict):
        return dict(tuple((k, _from_rules(space[k], getattr(value, k))) for k in _keys(space)))
    if isinstance(space, Tuple):
        return tuple(_from_rules(space[index], value[index]) for index in _keys(space))
    return int(value) if isinstance(space, Discrete) else np.array(value, space.dtype)


@implements(DynamicsEnv._get_info)
def describe(env: Any) -> Any:
    info: Any = {}
    _ = tuple(
        _add_info(info, key, rule(env._parameters, env._rule_state))
        for key, rule in _rule(env, "info")
    )
    return info


@implements()
def _add_info(info: Any, key: Any, value: Any) -> None:
    info[key] = np.array(value) if isinstance(value, np.ndarray | tuple | list) else value
