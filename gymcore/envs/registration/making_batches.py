"""`make_vec`: a batch of envs, on the backend that is asked for or the best that fits."""

import copy
import dataclasses
import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from enum import Enum
from typing import Any, cast

from gymcore import logger, vector
from gymcore._internal.checks import describe, did_you_mean, require_integer, require_type
from gymcore.core import Env
from gymcore.discovery import conversion, index, loading
from gymcore.discovery.conversion import accept, converted
from gymcore.discovery.families import all_families
from gymcore.envs.registration import hints, making, other_tasks, standard_wrappers
from gymcore.envs.registration.entry_points import load_env_creator
from gymcore.envs.registration.specs import EnvSpec
from gymcore.envs.registration.wrapping import WrapperLike, apply_spec, apply_wrapper, find_wrapper
from gymcore.error import (
    DependencyNotInstalled,
    DynamicsError,
    InvalidType,
    InvalidValue,
    NeedsSingleEnvs,
    UnsupportedOverride,
)
from gymcore.utils.record_constructor import WrapperSpec
from gymcore.vector import AutoresetMode, CompiledVectorEnv, SyncVectorEnv, VectorEnv
from gymcore.vector.arguments import MAX_COMPILED_ENVS, MAX_ENVS
from gymcore_compiler._numba import require_numba
from gymcore_compiler.batch import eligibility

# Options that ask for speed alone, and that a batch which falls back to sync can do without.
_COMPILED_ONLY = ("num_threads", "precision")


class VectorizeMode(Enum):
    """The core's backends. Plugins add others, which are named by a string."""

    SYNC = "sync"
    ASYNC = "async"
    VECTOR_ENTRY_POINT = "vector_entry_point"


class _Unset(int):
    """The default `num_envs`, which gives way to the number in a batch's spec."""


_ONE = _Unset(1)


def make_vec(
    id: str | EnvSpec,
    num_envs: int = _ONE,
    vectorization_mode: VectorizeMode | str | None = None,
    vector_kwargs: dict[str, Any] | None = None,
    wrappers: Sequence[WrapperLike] | None = None,
    **kwargs: Any,
) -> VectorEnv:
    """Build a vector env, whose sub-environments step together.

    By default it is compiled, or is the plugin's own, if the arguments allow that, and otherwise it
    is `"sync"`. It never starts a process unless asked to.

    Args:
        id: An id or a spec, as for `make`.
        num_envs: The number of sub-environments, by default one or as many as the spec records.
        vectorization_mode: The backend, which is `"sync"`, `"async"`, `"compiled"`,
            `"vector_entry_point"`, or a plugin's, such as `"ray"`.
        vector_kwargs: Arguments for the backend, such as `autoreset_mode`.
        wrappers: Wrappers for each sub-environment, as callables or by name, innermost first. They
            make the default backend `"sync"`, and run on whole arrays under `"vector_entry_point"`
            or `"compiled"`.
        **kwargs: The other arguments of `make`.

    Returns:
        The vector env, which must be reset before its first step.

    Raises:
        UnregisteredEnv: No env has this id.
        NeedsSingleEnvs: The backend that was asked for cannot take these arguments.
        DynamicsError: The env was to be compiled, and cannot be.
    """
    spec = making.own_spec(id)
    outer_wrappers = spec.kwargs.pop("vector_wrappers", ())
    given = {
        "num_envs": num_envs,
        "vectorization_mode": vectorization_mode,
        "vector_kwargs": vector_kwargs,
        "wrappers": wrappers,
    }
    is_wrapped = bool(spec.kwargs.get("wrappers") or spec.additional_wrappers)
    for key, stored in [(key, spec.kwargs.pop(key)) for key in given if key in spec.kwargs]:
        if given[key] is (_ONE if key == "num_envs" else None):
            # The fastest backend is the default anyway, and gives way if new arguments need that.
            is_default = key == "vectorization_mode" and stored == "vector_entry_point"
            given[key] = None if is_default and not is_wrapped else stored
    limit, unchecked = (
        kwargs.pop(key, spec.kwargs.pop(key, None))
        for key in ("max_episode_steps", "disable_env_checker")
    )
    making.override(spec, limit, unchecked)
    order = _Order.read(spec, kwargs, given["num_envs"], given["vector_kwargs"], given["wrappers"])
    try:
        mode, batch = _build(order, given["vectorization_mode"])
    except TypeError as error:
        hints.refuse_backend_option(error, kwargs)
        raise
    batch.unwrapped.spec = order.record(mode)
    if not isinstance(batch.metadata.get("autoreset_mode"), AutoresetMode):
        logger.warn(f"{batch} should have an AutoresetMode in metadata['autoreset_mode']")
    try:
        return functools.reduce(apply_spec, outer_wrappers, batch)
    except BaseException:
        batch.close()
        raise


@dataclasses.dataclass(frozen=True)
class _Order:
    """The checked arguments of `make_vec`."""

    spec: EnvSpec
    kwargs: dict[str, Any]
    num_envs: int
    options: dict[str, Any]
    wrappers: tuple[WrapperLike, ...]

    @classmethod
    def read(
        cls, spec: EnvSpec, kwargs: dict[str, Any], num_envs: Any, options: Any, wrappers: Any
    ) -> "_Order":
        count = require_integer("num_envs", num_envs, 1, MAX_COMPILED_ENVS)
        require_type("vector_kwargs", options, (Mapping, type(None)), "a dict")
        require_type("wrappers", wrappers, (list, tuple, type(None)), "a list")
        return cls(
            spec, kwargs, count, dict(options or {}), tuple(map(_read_wrapper, wrappers or ()))
        )

    def build_env(self) -> Env:
        return functools.reduce(apply_wrapper, self.wrappers, making.make(self.spec, **self.kwargs))

    def with_all_wrappers(self) -> "_Order":
        """Return the same order, with the wrappers of its spec first among `wrappers`."""
        limit = self.spec.max_episode_steps if self.spec._time_limit_index() is None else None
        bare = dataclasses.replace(self.spec, additional_wrappers=(), max_episode_steps=limit)
        wrappers = *self.spec.additional_wrappers, *self.wrappers
        return dataclasses.replace(self, spec=bare, wrappers=wrappers)

    def env_fns(self) -> list[Callable[[], Env]]:
        require_integer("num_envs of a batch that is not compiled", self.num_envs, 1, MAX_ENVS)
        return [functools.partial(_Order.build_env, self)] * self.num_envs

    def single_spec(self) -> EnvSpec:
        spec = copy.deepcopy(self.spec)
        spec.kwargs.update(self.kwargs)
        return spec

    def record(self, mode: str) -> EnvSpec:
        spec = self.single_spec()
        if self.num_envs != 1:
            spec.kwargs["num_envs"] = self.num_envs
        spec.kwargs["vectorization_mode"] = mode
        if self.options:
            spec.kwargs["vector_kwargs"] = dict(self.options)
        if self.wrappers:
            spec.kwargs["wrappers"] = list(self.wrappers)
        return spec


def _read_wrapper(wrapper: Any) -> WrapperLike:
    if isinstance(wrapper, str):
        find_wrapper(wrapper)
    elif not callable(wrapper):
        wrapper = accept("wrappers", wrapper, WrapperSpec, "names, specs or callables")
    return cast(WrapperLike, wrapper)


def _build(order: _Order, mode: Any) -> tuple[str, VectorEnv]:
    if not isinstance(mode, str | None):
        mode = converted(mode, VectorizeMode)
    mode = mode.value if isinstance(mode, VectorizeMode) else mode
    if other_tasks.names_another_task(order.spec):
        if mode in (None, "vector_entry_point") and other_tasks.is_expected():
            return "vector_entry_point", cast(VectorEnv, _build_native(order))  # or an error
        single = dataclasses.replace(order.spec, vector_entry_point=None)
        order = dataclasses.replace(order, spec=single)
    is_wrapped = bool(order.wrappers or order.spec.additional_wrappers)
    if is_wrapped and mode in ("vector_entry_point", "compiled"):
        return _build_wrapped(order, mode)
    if mode is None or mode == "vector_entry_point":
        try:
            batch = _build_native(order)
            if mode is None and isinstance(batch, CompiledVectorEnv):
                batch._singles.is_fallback = True
        except NeedsSingleEnvs:
            if mode is not None or order.spec.entry_point is None:
                raise
            batch = None
        if batch is not None:
            return "vector_entry_point", batch
        mode = "sync"
        if unused := [name for name in _COMPILED_ONLY if name in order.options]:
            logger.warn(f"{order.spec.id} runs on the sync backend here, which has no {unused[0]}")
            for name in unused:
                del order.options[name]
    if mode == "compiled":
        return mode, _build_asked(order)
    if mode == "sync":
        if "batch_size" in order.options:
            raise InvalidType('batch_size needs workers: pass vectorization_mode="async" or "ray"')
        return mode, SyncVectorEnv(order.env_fns(), **order.options)
    if mode == "async":
        return mode, vector.AsyncVectorEnv(order.env_fns(), **order.options)
    backend = _find_backend(mode)
    batch = backend(order.single_spec(), order.num_envs, order.wrappers, **order.options)
    return mode, accept(f"the result of the {mode!r} backend", batch, VectorEnv, "a VectorEnv")


def _build_wrapped(order: _Order, mode: str) -> tuple[str, VectorEnv]:
    """Build the batch that `mode` names, under the batch forms of the wrappers."""
    from gymcore.envs.registration.wrapper_stacks import WrapperStack
    from gymcore.wrappers.batched.env import WrappedVectorEnv

    whole = order.with_all_wrappers()
    spec = whole.spec
    if mode == "compiled":  # which may have to compile these envs, and has no use for checks
        spec = dataclasses.replace(spec, disable_env_checker=True, order_enforce=False)
    make = functools.partial(making.make, spec, **whole.kwargs)
    with WrapperStack(make, whole.wrappers, order.num_envs) as stack:
        options = dict(order.options)
        if stack.batched:  # it does the autoreset then
            autoreset_mode = AutoresetMode(options.pop("autoreset_mode", AutoresetMode.NEXT_STEP))
        inner = dataclasses.replace(whole, options=options, wrappers=())
        if not stack.reason:
            built, batch = _build(inner, mode)
        elif mode == "compiled":
            built, batch = mode, _build_asked(inner, stack.build_inner)
        else:
            advice = 'With vectorization_mode="compiled", it may compile'
            raise NeedsSingleEnvs(f"{stack.reason}. {advice}")
    if built == "sync":  # numba is out of order, and there has been a warning
        batch.close()
        for name in _COMPILED_ONLY:
            order.options.pop(name, None)
        return _build(order, built)
    if not stack.batched:
        return mode, batch
    try:
        if not isinstance(batch, CompiledVectorEnv | vector.NativeVectorEnv):
            raise NeedsSingleEnvs(f"{order.spec.id}'s own batch is not a NativeVectorEnv")
        batch.spec = inner.record(mode)
        if (shown := stack.batched[-1].spec) is not None:
            shown.order_enforce = whole.spec.order_enforce
            shown.disable_env_checker = whole.spec.disable_env_checker
        build = stack.build_inner if stack.reason else make
        wrapped: VectorEnv = WrappedVectorEnv(
            batch, stack.batched, stack.others, autoreset_mode, build
        )
        stack.require_unused()
    except BaseException:
        batch.close()
        raise
    return mode, wrapped


def _build_asked(order: _Order, wrapped: Callable[[], Env] | None = None) -> VectorEnv:
    """Compile an env, or what `wrapped` builds, whether or not its author has asked for it."""
    require_numba()
    try:
        _require_bare(order)
        standard_wrappers.require_unpatched()
        return cast(VectorEnv, _build_compiled(order, order.single_spec(), True, wrapped))
    except NeedsSingleEnvs as reason:
        raise DynamicsError(f"{order.spec.id} cannot be compiled: {reason}") from None


def _require_bare(order: _Order) -> None:
    spec = order.single_spec()
    if order.wrappers or spec.additional_wrappers:
        raise NeedsSingleEnvs(f"wrappers go around single envs, and {spec.id}'s own batch has none")
    if str(spec.kwargs.get("render_mode")).endswith("_list"):
        raise NeedsSingleEnvs(f"{spec.id}'s own batch does not collect frames")


def _build_native(order: _Order) -> VectorEnv | None:
    """Build the compiled batch or the plugin's own. None means that numba is out of order."""
    _require_bare(order)
    standard_wrappers.require_unpatched()
    spec = order.single_spec()
    own = None if spec.vector_entry_point is None else load_env_creator(spec.vector_entry_point)
    if own is CompiledVectorEnv and spec.entry_point:
        members = getattr(making.load_creator(spec), "__dict__", {})
        own = load_env_creator(members.get("_batch_entry_point", own))
    if own is None or own is CompiledVectorEnv:
        return _build_compiled(order, spec)
    if not (isinstance(own, type) and issubclass(own, CompiledVectorEnv) and spec.entry_point):
        return _build_own(order, spec, own)
    if (method := _find_added_method(own)) is None:
        return _build_compiled(order, spec)  # which goes by the single env, as the truth
    try:
        return _build_own(order, spec, own)
    except NeedsSingleEnvs as reason:
        raise UnsupportedOverride(
            f'{method} would have no effect, as {reason}. Pass vectorization_mode="sync" to skip it'
        ) from None


def _find_added_method(cls: type) -> str | None:
    """Name a method of a class of compiled batches that neither gymcore nor its plugins wrote."""
    for base in cls.__mro__:
        for name, member in vars(base).items() if base not in CompiledVectorEnv.__mro__ else ():
            source = getattr(member, "__globals__", {}).get("__name__", "")
            if callable(member) and not source.startswith(("gymcore.", "gymcore_")):
                return f"{base.__name__}.{name}"
    return None


def _build_own(order: _Order, spec: EnvSpec, own: Callable[..., Any]) -> VectorEnv:
    arguments = {**spec.kwargs, **order.options, "num_envs": order.num_envs}
    if spec.max_episode_steps is not None:
        arguments["max_episode_steps"] = spec.max_episode_steps
    try:
        inspect.signature(own).bind(**arguments)
    except TypeError as misfit:
        raise NeedsSingleEnvs(f"{spec.id}'s own batch refuses the arguments ({misfit})") from None
    require_integer("num_envs of a batch that is not compiled", order.num_envs, 1, MAX_ENVS)
    batch: VectorEnv = own(**arguments)
    batch = accept(f"the result of {spec.id}'s vector_entry_point", batch, VectorEnv, "a VectorEnv")
    try:
        batch.unwrapped.spec = spec  # its last chance to say that it does not stand for this env
    except BaseException:
        batch.close()
        raise
    return batch


def _build_compiled(
    order: _Order, spec: EnvSpec, is_asked: bool = False, wrapped: Callable[[], Env] | None = None
) -> VectorEnv | None:
    creator = making.load_creator(spec)
    takes_classes = is_asked or eligibility.is_compilable(creator)
    if not takes_classes and (isinstance(creator, type) or spec.vector_entry_point is None):
        eligibility.check_class(creator)
    options = dict(order.options)
    options.pop("copy", None)  # its arrays are always new
    if options.get("observation_mode") == "same":
        del options["observation_mode"]
    if unknown := sorted(options.keys() - {"autoreset_mode", *_COMPILED_ONLY}):
        raise NeedsSingleEnvs(f"the compiled backend has no option {unknown[0]!r}")
    try:
        require_numba("classes" if eligibility.is_compilable(creator) else "compiler")
    except DependencyNotInstalled as problem:
        _warn_once(f"Batches run on the slower sync backend, because {problem}")
        return None

    def build_env() -> Env:
        env = making.construct(order.single_spec(), creator)
        if not takes_classes:
            eligibility.check_class(env)
        env.unwrapped.spec = spec  # a lane stands for the env with its standard wrappers
        return env

    if wrapped is not None:  # its wrappers must see the time limit, so that is one of them
        return CompiledVectorEnv(wrapped, order.num_envs, **options)
    limit = spec.max_episode_steps
    batch: CompiledVectorEnv[Any, Any]
    batch = CompiledVectorEnv(build_env, order.num_envs, max_episode_steps=limit, **options)
    batch._singles.wrap = functools.partial(
        standard_wrappers.apply, not spec.disable_env_checker, spec.order_enforce
    )
    batch._singles.require_unpatched = standard_wrappers.require_unpatched
    return batch


@functools.cache
def _warn_once(message: str) -> None:
    logger.warn(message)


def _find_backend(mode: Any) -> Callable[..., VectorEnv]:
    source = index.owner_after_rescan(index.BACKENDS, mode) if isinstance(mode, str) else None
    if source is not None:
        return loading.import_callable(source)
    known = [
        "sync",
        "async",
        "compiled",
        "vector_entry_point",
        *index.claimed_names(index.BACKENDS),
    ]
    advice = hints.disabled_advice(index.BACKENDS, str(mode)) or did_you_mean(str(mode), known)
    for family in all_families():
        if not advice and str(mode) in family.backends:
            advice = f" It {family.advice}"
    found = describe(mode) + conversion.advice(mode)
    raise InvalidValue(f"vectorization_mode: expected one of {known}, found {found}.{advice}")
