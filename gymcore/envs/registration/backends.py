"""Asking backends for a batch: the one that is named, or else the first that can serve it."""

import functools
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from gymcore import logger, vector
from gymcore._internal.checks import describe, did_you_mean, require_integer
from gymcore.core import Env
from gymcore.discovery import conversion, index, loading
from gymcore.discovery.families import all_families
from gymcore.envs.registration import hints, own_batches
from gymcore.envs.registration.batch_request import BatchRequest, MakeBatch
from gymcore.envs.registration.standard_wrappers import require_skippable
from gymcore.error import (
    CompileError,
    DependencyNotInstalled,
    InvalidType,
    InvalidValue,
    NeedsSingleEnvs,
    PluginError,
)
from gymcore.vector import VectorEnv
from gymcore.vector.arguments import MAX_ENVS, SPEED_OPTIONS

_OWN = "vector_entry_point"


class _Unusable(NeedsSingleEnvs):
    """A default backend fails to load, lacks a package or cannot compile. The user is told."""


def serve(request: BatchRequest) -> VectorEnv:
    """Build the batch, and record in it which backend did that and which declined."""
    if request.mode not in (None, _OWN):
        return _record(_find(request.mode)(request._copy()), request, request.mode, {})
    if own_batches.is_only_choice(request.spec):
        return _record(_make_own(request._copy()), request, _OWN, {})

    backends = _installed_defaults(built_in=False) if request.mode is None else {}
    declined: dict[str, str] = {}
    problems = []
    for name, make_batch in (backends | {_OWN: _make_own}).items():
        try:
            batch = make_batch(request._copy())
        except NeedsSingleEnvs as error:
            declined[name] = str(error.args[0]) if error.args else "it gives no reason"
            if isinstance(error, _Unusable):
                problems.append(declined[name])
            elif request.mode is not None:
                raise
        else:
            break
    else:
        name, request = "sync", _without_speed_options(request)
        batch = _make_sync(request)
    try:
        for problem in problems:  # only now, since the env itself may be what lacks a package
            _warn_once(f"Batches run on the {name} backend, because {problem}")
    except BaseException:
        batch.close()
        raise
    return _record(batch, request, name, declined)


def _record(
    batch: VectorEnv, request: BatchRequest, mode: str, declined: dict[str, str]
) -> VectorEnv:
    batch.unwrapped.spec = request._batch_spec(mode)
    batch.unwrapped.declined_backends = declined
    return batch


@functools.cache
def _warn_once(message: str) -> None:
    logger.warn(message)


def _without_speed_options(request: BatchRequest) -> BatchRequest:
    if unused := [name for name in SPEED_OPTIONS if name in request.options]:
        logger.warn(f"{request.spec.id} runs on the sync backend here, which has no {unused[0]}")
    return request._copy(options={k: v for k, v in request.options.items() if k not in unused})


def _make_sync(request: BatchRequest) -> VectorEnv:
    if "batch_size" in request.options:
        raise InvalidType('batch_size needs workers: pass vectorization_mode="async" or "ray"')
    return vector.SyncVectorEnv(_env_fns(request), **request.options)


def _make_async(request: BatchRequest) -> VectorEnv:
    return vector.AsyncVectorEnv(_env_fns(request), **request.options)


def _env_fns(request: BatchRequest) -> list[Callable[[], Env]]:
    require_integer("num_envs of a batch that is not compiled", request.num_envs, 1, MAX_ENVS)
    return [request.build_env] * request.num_envs


def _make_own(request: BatchRequest) -> VectorEnv:
    """Build the batch that the spec names. An env that has none may get a built-in plugin's."""
    if request.mode == _OWN and request._is_wrapped:
        from gymcore.envs.registration import wrapper_stacks  # loads all the batch forms

        return wrapper_stacks.make_batch(request, _make_own)
    require_skippable(request)
    if (creator := own_batches.find(request.spec)) is not None:
        return own_batches.build(request, creator)
    reason = NeedsSingleEnvs(f"{request.spec.id} has no batch of its own")
    for make_batch in _installed_defaults(built_in=True).values():
        try:
            return make_batch(request)
        except NeedsSingleEnvs as error:
            reason = error
    try:
        raise reason
    finally:
        del reason  # its traceback holds this frame, and with it any env that was tried


_CORE: dict[str, MakeBatch] = {"sync": _make_sync, "async": _make_async}


def _installed_defaults(built_in: bool) -> dict[str, MakeBatch]:
    """Return the default backends of the core's distribution, or of all others, by name."""
    names = [
        name
        for name in index.claimed_names(index.DEFAULT_BACKENDS)
        for source in index.claimants(index.DEFAULT_BACKENDS, name)
        if (source.plugin._key == index.CORE) == built_in and name not in (*_CORE, _OWN)
    ]
    return {name: functools.partial(_ask_default, name) for name in names}


def _ask_default(name: str, request: BatchRequest) -> VectorEnv:
    require_skippable(request)
    try:
        return _find(name)(request)
    except (DependencyNotInstalled, PluginError) as problem:
        raise _Unusable(str(problem)) from None
    except CompileError as problem:
        if request.mode is not None or request.num_envs > MAX_ENVS:
            raise
        raise _Unusable(str(problem).partition("\nTo run it uncompiled")[0]) from None


def _find(mode: Any) -> MakeBatch:
    if isinstance(mode, str):
        if mode in _CORE:
            return _CORE[mode]
        if (source := index.owner_after_rescan(index.BACKENDS, mode)) is not None:
            return functools.partial(_ask_plugin, mode, loading.import_backend(source))
    known = [*_CORE, _OWN, *index.claimed_names(index.BACKENDS)]
    advice = hints.disabled_advice(index.BACKENDS, str(mode)) or did_you_mean(str(mode), known)
    for family in all_families():
        if not advice and str(mode) in family.backends:
            advice = f" It {family.advice}"
    if not advice and not _installed_defaults(built_in=True):
        advice = " gymcore's built-in backend is missing: install gymcore again, with pip"
    found = describe(mode) + conversion.advice(mode)
    raise InvalidValue(f"vectorization_mode: expected one of {known}, found {found}.{advice}")


def _ask_plugin(name: str, target: Any, request: BatchRequest) -> VectorEnv:
    wanted = request.spec.kwargs.get("render_mode")
    original = request if wanted is None else request._copy()  # the backend may edit its own
    if callable(target):
        batch = target(request.spec, request.num_envs, request.wrappers, **request.options)
    else:
        batch = target.make_batch(request)
    what = f"the result of the {name!r} backend"
    accepted: VectorEnv = conversion.accept(what, batch, VectorEnv, "a VectorEnv")
    if wanted not in (None, found := accepted.render_mode):
        with ExitStack() as on_failure:
            on_failure.callback(accepted.close)
            with original.build_env() as env:  # the env or a wrapper may change the mode too
                if found != env.render_mode:
                    raise NeedsSingleEnvs(f"the {name!r} backend ignores render_mode={wanted!r}")
            on_failure.pop_all()
    return accepted
