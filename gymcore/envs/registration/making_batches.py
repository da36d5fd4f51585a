"""`make_vec`: a batch of envs, on the backend that is asked for or the best that fits."""

import functools
from collections.abc import Mapping, Sequence
from enum import Enum
from typing import Any, cast

from gymcore import logger
from gymcore._internal.checks import require_integer, require_type
from gymcore._internal.stored import former_names
from gymcore.discovery.conversion import accept, converted
from gymcore.envs.registration import backends, hints, making
from gymcore.envs.registration.batch_request import BatchRequest
from gymcore.envs.registration.specs import EnvSpec
from gymcore.envs.registration.wrapping import WrapperLike, apply_spec, find_wrapper
from gymcore.utils.record_constructor import WrapperSpec
from gymcore.vector import AutoresetMode, VectorEnv
from gymcore.vector.arguments import MAX_COMPILED_ENVS

__getattr__ = former_names(__name__)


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

    By default it uses the first backend that can serve the arguments: a plugin's default backend,
    the env's own or compiled batch, and last `"sync"`. The result's `declined_backends` says why
    the earlier ones could not. It never starts a process unless asked to.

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
    spec.kwargs.update(kwargs)
    request = _read_request(spec, kwargs, **given)
    try:
        batch = backends.serve(request)
    except TypeError as error:
        hints.refuse_backend_option(error, kwargs)
        raise
    if not isinstance(batch.metadata.get("autoreset_mode"), AutoresetMode):
        logger.warn(f"{batch} should have an AutoresetMode in metadata['autoreset_mode']")
    try:
        return functools.reduce(apply_spec, outer_wrappers, batch)
    except BaseException:
        batch.close()
        raise


def _read_request(
    spec: EnvSpec,
    kwargs: dict[str, Any],
    num_envs: Any,
    vectorization_mode: Any,
    vector_kwargs: Any,
    wrappers: Any,
) -> BatchRequest:
    count = require_integer("num_envs", num_envs, 1, MAX_COMPILED_ENVS)
    require_type("vector_kwargs", vector_kwargs, (Mapping, type(None)), "a dict")
    require_type("wrappers", wrappers, (list, tuple, type(None)), "a list")
    each = tuple(map(_read_wrapper, wrappers or ()))
    mode = vectorization_mode
    if not isinstance(mode, str | None):
        mode = converted(mode, VectorizeMode)
    mode = mode.value if isinstance(mode, VectorizeMode) else mode
    return BatchRequest(spec, kwargs, count, dict(vector_kwargs or {}), each, mode)


def _read_wrapper(wrapper: Any) -> WrapperLike:
    if isinstance(wrapper, str):
        find_wrapper(wrapper)
    elif not callable(wrapper):
        wrapper = accept("wrappers", wrapper, WrapperSpec, "names, specs or callables")
    return cast(WrapperLike, wrapper)
