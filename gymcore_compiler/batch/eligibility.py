"""Whether an env can be compiled without changing its episodes."""

import dis
import inspect
import itertools
import re
from typing import Any, cast

import numpy as np

from gymcore._internal.attributes import snapshot_layout
from gymcore._internal.bytecode import with_nested
from gymcore._internal.checks import describe
from gymcore._internal.patches import find_override
from gymcore._internal.rewards import reward_space_of, shape_of
from gymcore.core import Env
from gymcore.dynamics import DynamicsEnv
from gymcore.error import NeedsSingleEnvs
from gymcore.vector.arguments import MAX_ENVS
from gymcore_compiler.batch.columns.holders import has_own_check
from gymcore_compiler.batch.columns.objects import IN_THE_ARRAYS
from gymcore_compiler.batch.columns.parameters import find_odd_parameter, has_fixed_options
from gymcore_compiler.batch.plain import is_plain_code

RUN_BY_THE_KERNEL = ("step", "reset", "_get_obs", "_get_info")
# These make the usual case quick. One is None if it was patched before this module was imported.
_METHODS = _STEP, _RESET, _GET_OBS, _GET_INFO = [
    None if find_override(DynamicsEnv, DynamicsEnv, name) else getattr(DynamicsEnv, name)
    for name in RUN_BY_THE_KERNEL
]
# A step or a reset uses these too. Compiled code runs a subclass's own only for the first group.
_ONLY_IN_A_CLASS = "__setattr__", "__getattribute__", "__getattr__", "parameters"
# These need an object for each env.
_OF_EACH_ENV = "__del__", "get_snapshot_state", "set_snapshot_state"
_DESCRIPTIONS = "action_space", "observation_space", "render_mode", "metadata", "spec"
_LOADS = "LOAD_FAST", "LOAD_DEREF"
_ONLY_IN_PYTHON = "np_random", "full_state", "_read_action", "_note_termination"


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
    has_own_close = not is_plain_code(type(env).close)
    if not is_dynamics(env) or (has_own_close and num_envs <= MAX_ENVS):
        return False
    if _find_redefined(env, _ONLY_IN_A_CLASS + _OF_EACH_ENV) or snapshot_layout(type(env)).slots:
        return False
    own = cast(DynamicsEnv, env)
    if _find_computed(env, _DESCRIPTIONS) and num_envs <= MAX_ENVS:
        return False
    if shape_of(reward_space_of(env)):  # as a column has one number for each env
        return False
    if not has_no_state(own) or {"_parameters", "_rule_state"} & snapshot_layout(type(env)).skipped:
        return False
    return find_odd_parameter(own.parameters) is None and has_fixed_options(own.dynamics.options)


def has_no_state(env: DynamicsEnv) -> bool:
    """Tell whether an env's constructor has left its state alone."""
    return env._rule_state is None and env._lent is None


def members_of(cls: type) -> dict[str, Any]:
    """Return what a class has under the names that decide whether it can run in columns."""
    names = *_ONLY_IN_A_CLASS, *_OF_EACH_ENV, *_ONLY_IN_PYTHON, "action_space", "observation_space"
    return {name: inspect.getattr_static(cls, name, None) for name in names}


def _check_own_hook(env: DynamicsEnv) -> None:
    """A step asks only one env for its `changed_attribute`, and that one has no state."""
    if not has_own_check(env):
        return
    owner, *_ = (method := type(env).changed_attribute.__code__).co_varnames
    for code in with_nested(method):
        for load, use in itertools.pairwise(dis.get_instructions(code)):
            is_self = load.opname.startswith(_LOADS) and re.search(rf"\b{owner}\b", load.argrepr)
            if is_self and use.opname not in ("LOAD_ATTR", "LOAD_METHOD"):
                raise BeyondLimits(f"{type(env).__name__}.changed_attribute() passes its env on")
        for name in code.co_names:
            is_computed = hasattr(inspect.getattr_static(env, name, None), "__get__")
            if is_computed or name in (*IN_THE_ARRAYS, "getattr", "vars"):
                raise BeyondLimits(f"{type(env).__name__}.changed_attribute() reads {name!r}")


def _find_computed(env: Env, names: tuple[str, ...]) -> str | None:
    """Name one of these attributes that is a property, or the like, of the author's."""
    redefined = (name for name in names if _find_redefined(env, (name,)))
    return next((x for x in redefined if hasattr(inspect.getattr_static(env, x), "__get__")), None)


def _find_redefined(env: Env, names: tuple[str, ...]) -> str | None:
    look_up, cls = inspect.getattr_static, type(env)
    return next((x for x in names if look_up(cls, x, 0) is not look_up(DynamicsEnv, x, 0)), None)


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
    for name in vars(candidate).keys() & _ONLY_IN_PYTHON if candidate is not cls else ():
        raise NeedsSingleEnvs(f"an env overrides {name}, which compiled dynamics skip")
    check_hooks(candidate)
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
        check_hooks(env)


def check_hooks(candidate: Any) -> None:
    """Refuse an env, or a class, for which one of `unused_hooks` has been replaced."""
    if not isinstance(candidate, type):
        candidate._take_attributes()
    for hooks in (candidate._step_hooks, candidate._reset_hooks):
        if hooks is not None and (name := hooks.find_replaced(candidate)):
            raise NeedsSingleEnvs(f"{name} has been replaced, and compiled dynamics would skip it")


def check_first(env: Env) -> None:
    """Refuse a batch's first env if neither layout can run it."""
    if env.render_mode == "human":
        raise NeedsSingleEnvs('a compiled batch does not support render_mode="human"')
    if isinstance(inner := env.unwrapped, DynamicsEnv):  # as a class, it would run the rules too
        check_hooks(inner)
        _check_own_hook(inner)
        if computed := _find_computed(inner, ("dynamics",)):
            raise NeedsSingleEnvs(f"{type(inner).__name__} computes its {computed}")
        if is_dynamics(inner) and (found := _find_redefined(inner, _ONLY_IN_PYTHON)):
            name = type(inner).__name__
            raise NeedsSingleEnvs(f"{name} overrides {found}, which compiled dynamics skip")
