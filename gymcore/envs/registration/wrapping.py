"""Applying a wrapper by its name or by its spec."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from gymcore import wrappers as core_wrappers
from gymcore._internal import removed
from gymcore._internal.base import WrapperBase
from gymcore._internal.checks import did_you_mean
from gymcore._internal.stored import migrate
from gymcore.core import Env, Wrapper
from gymcore.discovery import index
from gymcore.discovery.conversion import accept, call_wrapper
from gymcore.envs.registration import hints, plugins
from gymcore.envs.registration.entry_points import load_env_creator
from gymcore.envs.registration.ids import check_id_text
from gymcore.error import InvalidValue, NameNotFound, NamespaceNotFound
from gymcore.utils.data import copy_or_share
from gymcore.utils.record_constructor import WrapperSpec
from gymcore.vector import VectorEnv

EnvT = TypeVar("EnvT", Env, VectorEnv)
WrapperLike = Callable[[Env], Env] | WrapperSpec | str

# Recorded for a wrapper that no import reaches, such as a lambda or a partial.
_BY_NAME = "gymcore:wrap"


def wrap(env: EnvT, name: str, /, **kwargs: Any) -> EnvT:
    """Apply a wrapper by name, and return the wrapped env.

    It is recorded in `env.spec`, so that `make` or `make_vec` applies it again.

    Args:
        env: An env or a vector env.
        name: A plugin's wrapper, as in `"myproject/Double"`, or one of the core's. For a vector
            env, a bare name is looked up in `gymcore.wrappers.vector`.
        **kwargs: The wrapper's arguments.

    Raises:
        NamespaceNotFound: No plugin owns the namespace.
        NameNotFound: There is no wrapper of this name.
    """
    env = accept("wrap", env, (Env, VectorEnv), "an env or a batch, then the wrapper's name")
    found = find_wrapper(name, batched=isinstance(env, VectorEnv))
    return _apply(env, WrapperSpec(name, _entry_point_of(found), kwargs), load_env_creator(found))


def apply_wrapper(env: Env, wrapper: WrapperLike) -> Env:
    """Apply one of the `wrappers` of `make_vec`."""
    if isinstance(wrapper, WrapperSpec):
        return apply_spec(env, wrapper)
    return wrap(env, wrapper) if isinstance(wrapper, str) else call_wrapper(wrapper, env)


def _entry_point_of(wrapper: Any) -> str:
    if isinstance(wrapper, str):
        return wrapper
    with suppress(AttributeError, ImportError):
        path = f"{wrapper.__module__}:{wrapper.__qualname__}"
        if load_env_creator(path) is wrapper:
            return path
    return _BY_NAME


def apply_spec(env: EnvT, record: WrapperSpec) -> EnvT:
    """Apply the wrapper that `record` describes."""
    if record.kwargs is None:
        raise InvalidValue(
            f"the wrapper {record.name} cannot be built again, as its arguments were not recorded. "
            "Leave it out of the spec's additional_wrappers, and apply it yourself afterwards. If "
            "the class is yours, have it inherit gymcore.utils.RecordConstructorArgs"
        )
    if record.entry_point == _BY_NAME:
        return wrap(env, record.name, **record.kwargs)
    if str(record.entry_point).startswith("gymnasium.wrappers."):
        record = migrate("specs.upgrade_wrapper", record, env)
    return _apply(env, record, load_env_creator(record.entry_point))


def _apply(env: EnvT, record: WrapperSpec, build: Callable[..., Any]) -> EnvT:
    kwargs = record.kwargs or {}
    record = WrapperSpec(record.name, record.entry_point, copy_or_share(kwargs))
    wrapped: EnvT = call_wrapper(build, env, **kwargs)
    kind = Env if isinstance(env, Env) else VectorEnv
    wrapped = accept(f"the result of {record.name}", wrapped, kind, f"a gymcore {kind.__name__}")
    if isinstance(wrapped, WrapperBase) and wrapped is not env:
        if wrapped.env is not env and isinstance(wrapped, Wrapper) and env.spec is not None:
            # A function that applies several wrappers is recorded in place of them all.
            spec = wrapped._cached_spec = copy_or_share(env.spec)
            spec.additional_wrappers += (record,)
        elif wrapped.env is env and (
            wrapped.class_name() != record.name or wrapped._record().kwargs is None
        ):
            wrapped._applied_as = record
    return wrapped


def find_wrapper(name: str, *, batched: bool = False) -> str | Callable[..., Any]:
    """Return a named wrapper or its entry point, loading only the plugin that owns it."""
    check_id_text(name)
    namespace, slash, _ = name.partition("/")
    if not slash:
        home: Any = core_wrappers.vector if batched else core_wrappers
        known = [each for each in home.__all__ if each[0].isupper()]
        if name not in known:
            advice = removed.advice(home.__name__, name) or did_you_mean(name, known)
            raise NameNotFound(f"gymcore has no wrapper {name!r}.{advice}")
        found: Callable[..., Any] = getattr(home, name)
        return found
    source = index.owner_after_rescan(index.NAMESPACES, namespace)
    if source is None:
        advice = hints.disabled_advice(index.NAMESPACES, namespace)
        advice = advice or did_you_mean(namespace, index.claimed_names(index.NAMESPACES))
        raise NamespaceNotFound(f"no plugin owns the namespace of the wrapper {name!r}.{advice}")
    offered = plugins.load(source).wrappers
    if name not in offered:
        raise NameNotFound(f"{source.plugin} has no wrapper {name!r}.{did_you_mean(name, offered)}")
    return offered[name]
