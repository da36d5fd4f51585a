"""The backend `"compiled"`, which is also a default for the envs that are written to compile.

`make_vec` imports this module to ask about any env, so it loads the compiler only to use it.
"""

import dataclasses
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, cast

from gymcore import vector
from gymcore._internal.checks import describe
from gymcore._internal.compilable import is_compilable
from gymcore.core import Env
from gymcore.dynamics import DynamicsEnv
from gymcore.envs.registration import BatchRequest, EnvSpec, making, own_batches, standard_wrappers
from gymcore.envs.registration.entry_points import load_env_creator
from gymcore.error import (
    DependencyNotInstalled,
    DynamicsError,
    NeedsSingleEnvs,
    UnsupportedOverride,
)
from gymcore.vector import VectorEnv
from gymcore.vector.arguments import SPEED_OPTIONS


def make_batch(request: BatchRequest) -> VectorEnv:
    """Compile any env if this backend is named, and otherwise only dynamics and marked classes."""
    if request.mode != "compiled":
        return _make_default(request)
    if not request._is_wrapped:
        return _make_named(request)
    from gymcore.envs.registration import wrapper_stacks  # loads all the batch forms

    made: list[Any] = []

    def make_inner(request: BatchRequest, wrapped: Callable[[], Env] | None = None) -> VectorEnv:
        made.append(inner := _make_named(request, wrapped))
        return inner

    batch = wrapper_stacks.make_batch(request, make_inner, with_inner_wrappers=make_inner)
    if batch is not made[-1]:
        made[-1]._note_outer_wrappers()
    return batch


def _make_named(request: BatchRequest, wrapped: Callable[[], Env] | None = None) -> VectorEnv:
    try:
        standard_wrappers.require_skippable(request)
        return _compile(request, making.load_creator(request.spec), True, wrapped)
    except NeedsSingleEnvs as reason:
        raise DynamicsError(f"{request.spec.id} cannot be compiled: {reason}") from None


def _make_default(request: BatchRequest) -> VectorEnv:
    creator, named = making.load_creator(request.spec), own_batches.entry_point(request.spec)
    if named is not None and (batch := _make_customised(request, creator, named)) is not None:
        return batch
    if is_compilable(creator):
        return _compile(request, creator, True)
    # What a function builds shows only later, which is worth a try if the spec asks for it.
    if issubclass(creator, DynamicsEnv) if isinstance(creator, type) else named is not None:
        return _compile(request, creator, False)
    raise NeedsSingleEnvs(
        f"{describe(creator)} is neither a DynamicsEnv nor marked as compilable, though "
        'vectorization_mode="compiled" may compile it'
    )


def _make_customised(request: BatchRequest, creator: Any, named: Any) -> VectorEnv | None:
    """Build the env's class of batches if a program has changed it. Otherwise return None."""
    if named == "gymcore.vector:CompiledVectorEnv" or (
        load_env_creator(named) is vector.CompiledVectorEnv
    ):
        named = getattr(creator, "__dict__", {}).get("_batch_entry_point")
    if named is None:
        return None
    cls = load_env_creator(named)
    if not (isinstance(cls, type) and issubclass(cls, vector.CompiledVectorEnv)):
        return own_batches.build(request, cls)
    if (method := _find_added_method(cls)) is None:
        return None
    try:
        return own_batches.build(request, cls)
    except (NeedsSingleEnvs, DependencyNotInstalled, DynamicsError) as reason:
        raise UnsupportedOverride(
            f'{method} would have no effect, as {reason}. Pass vectorization_mode="sync" to skip it'
        ) from None


def _find_added_method(cls: type) -> str | None:
    """Name a method of a class of compiled batches that is not from a plain package."""
    from gymcore_compiler.batch.plain import is_plain_code  # a default that declines loads no more

    for base in (each for each in cls.__mro__ if each not in vector.CompiledVectorEnv.__mro__):
        for name, member in vars(base).items():
            if callable(member) and not is_plain_code(member):
                return f"{base.__name__}.{name}"
    return None


def _compile(
    request: BatchRequest, creator: Any, any_class: bool, wrapped: Callable[[], Env] | None = None
) -> VectorEnv:
    """Compile the env, or what `wrapped` builds. Without `any_class` it must be plain dynamics."""
    from gymcore_compiler.backend import require_llvm
    from gymcore_compiler.batch import eligibility

    if not any_class and isinstance(creator, type):
        eligibility.check_class(creator)
    spec, options = request.spec, dict(request.options)
    options.pop("copy", None)  # its arrays are always new
    if options.get("observation_mode") == "same":
        del options["observation_mode"]
    if unknown := sorted(options.keys() - {"autoreset_mode", *SPEED_OPTIONS}):
        raise NeedsSingleEnvs(f"the compiled backend has no option {unknown[0]!r}")
    require_llvm()
    from gymcore_compiler.batch.env import CompiledVectorEnv
    from gymcore_compiler.batch.objects.undo import restore_global_generators

    bare: list[EnvSpec] = []

    def build_env() -> Env:
        env = making.construct(request._new_spec(), creator)
        if not any_class:
            eligibility.check_class(env)
        if not bare:
            bare.append(dataclasses.replace(cast(EnvSpec, env.unwrapped.spec), kwargs=spec.kwargs))
        env.unwrapped.spec = bare[0]  # one for all, as each would cost memory and time
        return env

    if wrapped is not None:  # its wrappers must see the time limit, so that is one of them
        return CompiledVectorEnv(wrapped, request.num_envs, **options)
    limit = spec.max_episode_steps
    batch: CompiledVectorEnv[Any, Any]
    try:
        with ExitStack() as undo:
            restore_global_generators(undo)  # for the constructors that the next backend calls
            batch = CompiledVectorEnv(
                build_env, request.num_envs, max_episode_steps=limit, **options
            )
            undo.pop_all()
    except eligibility.BeyondLimits as reason:
        if request.mode is not None:
            raise
        raise DynamicsError(f"{spec.id} cannot be compiled: {reason}") from None
    wrappers = standard_wrappers.StandardWrappers(not spec.disable_env_checker, spec.order_enforce)
    if wrappers.is_checked or wrappers.is_ordered:
        batch._note_outer_wrappers()
    batch._single_spec = spec
    batch._singles.wrap = wrappers.apply
    batch._singles.require_unpatched = wrappers.require_unpatched
    batch._singles.is_fallback = request.mode is None
    return batch
