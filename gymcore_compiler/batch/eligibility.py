"""Whether an env can be compiled without changing its episodes."""

import random
from collections.abc import Callable
from typing import Any

import numpy as np

from gymcore._internal.attributes import attributes_of
from gymcore._internal.checks import describe
from gymcore._internal.patches import find_override, is_core_code
from gymcore.core import Env
from gymcore.dynamics import DynamicsEnv
from gymcore.error import NeedsSingleEnvs
from gymcore.utils.data import same_data
from gymcore.vector.arguments import MAX_ENVS

RUN_BY_THE_KERNEL = ("step", "reset", "_get_obs", "_get_info")
# These make the usual case quick. One is None if it was patched before this module was imported.
_METHODS = _STEP, _RESET, _GET_OBS, _GET_INFO = [
    None if find_override(DynamicsEnv, DynamicsEnv, name) else getattr(DynamicsEnv, name)
    for name in RUN_BY_THE_KERNEL
]
_OWN_BUILDS = 9


class BeyondLimits(NeedsSingleEnvs):
    """The compiler is why an env does not compile, so a default that goes to sync says so."""


def is_dynamics(candidate: Any) -> bool:
    """Tell whether an env, or a class, is compiled from its dynamics."""
    try:
        check_class(candidate)
    except NeedsSingleEnvs:
        return False
    return True


def runs_in_columns(env: Env, num_envs: int) -> bool:
    """Tell whether one env can stand for all. An author's own `close` needs each to be there."""
    has_own_close = not is_core_code(type(env).close, ("gymcore.", "gymcore_"))
    return is_dynamics(env) and not (has_own_close and num_envs <= MAX_ENVS)


def check_info_keys(env: Any, is_same_step: bool) -> None:
    """Refuse dynamics with an info that the sync backend does not merge as it does others."""
    for key in (keys := env.dynamics.info):
        if key == "final_obs" or (is_same_step and key == "final_info") or f"_{key}" in keys:
            raise NeedsSingleEnvs(
                f"a batch has its own use for the info's key {key!r}, or its mask"
            )


def check_class(candidate: Any) -> None:
    """Refuse anything but a `DynamicsEnv`, or its class, that leaves stepping to its dynamics."""
    cls = candidate if isinstance(candidate, type) else type(candidate)
    if not issubclass(cls, DynamicsEnv):
        raise NeedsSingleEnvs(f"{describe(candidate)} is not a DynamicsEnv")
    for name, method in zip(RUN_BY_THE_KERNEL, _METHODS, strict=True):
        on_instance = candidate is not cls and name in vars(candidate)
        is_usual = method is not None and getattr(cls, name) is method
        if on_instance or (not is_usual and find_override(cls, DynamicsEnv, name)):
            raise NeedsSingleEnvs(
                f"{cls.__name__} overrides {name}(), which compiled dynamics skip"
            )
    _check_hooks(candidate)
    goes_by_type = candidate is not cls and cls.dynamics.transition_by_type is not None
    if goes_by_type and candidate.action_space.dtype != np.float32:
        raise NeedsSingleEnvs(f"{cls.__name__} is compiled only with a float32 action space")


def check_unpatched(env: DynamicsEnv, runs_methods: bool = False) -> None:
    """Refuse a patch that came after a batch was built on `env`. It is quick enough for each step.

    Args:
        env: The env that stands for the batch's.
        runs_methods: Whether the batch runs the class's own `step` and `reset`, compiled.
    """
    cls = type(env)
    if not runs_methods and not (
        cls.step is _STEP
        and cls.reset is _RESET
        and cls._get_obs is _GET_OBS
        and cls._get_info is _GET_INFO
    ):
        check_class(env)
    if (hooks := cls._all_hooks) is not None and (_check := hooks.may_be_replaced)(env):
        _check_hooks(env)


def _check_hooks(candidate: Any) -> None:
    if not isinstance(candidate, type):
        candidate._take_attributes()
    for hooks in (candidate._step_hooks, candidate._reset_hooks):
        if hooks is not None and (name := hooks.find_replaced(candidate)):
            raise NeedsSingleEnvs(f"{name} has been replaced, and compiled dynamics would skip it")


def build_prototype(env_fn: Callable[[], Env], num_envs: int) -> Env:
    """Build the first env. Dynamics have only this one, so others must come out as its equals."""
    generators = _global_generators()
    env = env_fn()
    try:
        name = type(env).__name__
        if env.render_mode == "human":
            raise NeedsSingleEnvs('a compiled batch does not support render_mode="human"')
        if isinstance(env.unwrapped, DynamicsEnv):  # as a class, it would run the rules too
            _check_hooks(env.unwrapped)
        if not runs_in_columns(env, num_envs):
            return env
        if env._np_random is not None:
            raise NeedsSingleEnvs(f"{name} uses its generator in its constructor")
        identity = _identity(env)
        builds = min(num_envs, _OWN_BUILDS if _is_own_constructor(env, env_fn) else MAX_ENVS)
        for index in range(1, builds):
            with env_fn() as other:
                is_same = same_data(_identity(other), identity)
            if index in (1, builds - 1):  # reading them takes longer than a build
                is_same = is_same and same_data(_global_generators(), generators)
            if not is_same:
                raise NeedsSingleEnvs(f"{name} may differ each time it is built")
    except BaseException:
        env.close()
        raise
    return env


def _is_own_constructor(env: Env, env_fn: Any) -> bool:
    """Tell whether only a class of gymcore's plugins builds it. None of those counts its calls."""
    cls, entry_point = type(env), getattr(env.spec, "entry_point", None)
    is_direct = cls in (entry_point, getattr(env_fn, "func", env_fn))
    is_named = str(entry_point).endswith(f":{cls.__name__}")
    return cls.__module__.startswith("gymcore_") and (is_direct or is_named)


def _global_generators() -> list[Any]:
    return [hash(random.getstate()[1]), np.random.get_state(legacy=False)]


def _identity(env: Any) -> list[Any]:
    return [
        type(env),
        env.action_space,
        env.observation_space,
        attributes_of(getattr(env, "parameters", env), everything=True),
    ]
