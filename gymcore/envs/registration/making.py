"""`make`: one env, in the wrappers that its spec asks for."""

import copy
import dataclasses
from collections.abc import Callable, Iterable
from typing import Any

from gymcore import logger, wrappers
from gymcore._internal.checks import describe, did_you_mean, is_integer, require_integer
from gymcore.core import Env, Wrapper
from gymcore.discovery import index, loading
from gymcore.discovery.conversion import accept
from gymcore.envs.registration import plugins
from gymcore.envs.registration.entry_points import load_env_creator
from gymcore.envs.registration.lookup import spec_to_make
from gymcore.envs.registration.specs import EnvSpec
from gymcore.envs.registration.store import registry
from gymcore.envs.registration.wrapping import apply_spec
from gymcore.error import DependencyNotInstalled, Error, InvalidMetadata, UnsupportedMode
from gymcore.wrappers.common import OrderEnforcing, PassiveEnvChecker, TimeLimit


def make(
    id: str | EnvSpec,
    max_episode_steps: int | None = None,
    disable_env_checker: bool | None = None,
    **kwargs: Any,
) -> Env:
    """Build an env, inside the wrappers that its spec asks for.

    An env that renders `"rgb_array"` also gets the modes `"human"` and `"rgb_array_list"`.

    Args:
        id: An id or a spec. An id without a version means the latest, and `"module:Id"` imports the
            module first.
        max_episode_steps: Replaces the spec's time limit. -1 removes it.
        disable_env_checker: Whether to leave out `PassiveEnvChecker`. By default the spec decides.
        **kwargs: Arguments for the env's constructor, which override the spec's.

    Returns:
        The env, which must be reset before its first step.

    Raises:
        UnregisteredEnv: No env has this id.
        DeprecatedEnv: This version has been replaced.
        PluginError: Its plugin fails to load, or several plugins claim it.
        UnsupportedMode: The env has no such `render_mode`.
    """
    spec = own_spec(id, batched=False)
    override(spec, max_episode_steps, disable_env_checker)
    spec.kwargs.update(kwargs)
    creator = load_creator(spec)
    add_render_mode = _adapt_render_mode(spec, creator)
    env = construct(spec, creator)
    try:
        if not spec.disable_env_checker:
            env = PassiveEnvChecker(env)
        if spec.order_enforce:
            env = OrderEnforcing(env)
        if spec.max_episode_steps is not None and spec._time_limit_index() is None:
            env = TimeLimit(env, spec.max_episode_steps)
        for record in spec.additional_wrappers:
            env = apply_spec(env, record)
        return env if add_render_mode is None else add_render_mode(env)
    except BaseException:
        env.close()
        raise


def own_spec(id: str | EnvSpec, *, batched: bool = True) -> EnvSpec:
    """Return a copy of the spec, or of the one that the id names, for the caller to change.

    `batched` says whether it is for the sub-environments of a vector env.
    """
    id = accept("id", id, (str, EnvSpec), "a string or an EnvSpec")
    spec = id if isinstance(id, EnvSpec) else spec_to_make(id)
    return copy.deepcopy(spec.standard_form(batched=batched))


def override(spec: EnvSpec, max_episode_steps: Any, disable_env_checker: Any) -> None:
    """Write the two arguments of `make` that are not the env's own into `spec`."""
    if disable_env_checker is not None:
        spec.disable_env_checker = bool(disable_env_checker)
    if max_episode_steps is None:
        return
    limit = None
    if not (is_integer(max_episode_steps) and max_episode_steps == -1):
        limit = require_integer("max_episode_steps", max_episode_steps, 1)
    if (position := spec._time_limit_index()) is not None:
        stack = spec.additional_wrappers
        # Limits further in go too, or they would end the episode before the new one does.
        inner = [
            each for each in stack[:position] if each.entry_point != stack[position].entry_point
        ]
        replaced = [] if limit is None else [TimeLimit.wrapper_spec(max_episode_steps=limit)]
        spec.additional_wrappers = (*inner, *replaced, *stack[position + 1 :])
    spec.max_episode_steps = limit


def load_creator(spec: EnvSpec) -> Callable[..., Any]:
    """Import what builds the single env."""
    if spec.entry_point is None:
        raise Error(f"{spec.id} has no entry_point, so it exists only as a batch: use make_vec")
    try:
        return load_env_creator(spec.entry_point)
    except Exception as error:
        _raise_if_plugins_own(spec, error)
        error.add_note(f"It was raised while importing {spec.entry_point} for {spec.id}.")
        raise


def _raise_if_plugins_own(spec: EnvSpec, error: Exception) -> None:
    """Raise a `PluginLoadError` if `error` came from importing a plugin's own entry point."""
    if isinstance(error, DependencyNotInstalled) or spec.id in registry._own:
        return
    source = index.owner(*plugins.claim_for(spec.namespace, spec.name))
    registered = None if source is None else plugins.load(source).envs.get(spec.id)
    if source is not None and registered and registered.entry_point == spec.entry_point:
        with loading.reporting_load_errors(source):
            raise error


def construct(spec: EnvSpec, creator: Callable[..., Any]) -> Env:
    """Call the entry point, and give what it returns a spec that would repeat just that."""
    try:
        env: Env = creator(**spec.kwargs)
    except TypeError as error:
        error.add_note(f"{spec.id} was being built with the arguments {describe(spec.kwargs)}.")
        raise
    env = accept(f"the result of {spec.id}'s entry point", env, Env, "a gymcore.Env")
    bare = dataclasses.replace(
        spec,
        max_episode_steps=None,
        order_enforce=False,
        disable_env_checker=True,
        additional_wrappers=(),
    )
    # Wrappers that the entry point applied are part of the env: it would apply them again.
    layer = env
    while isinstance(layer, Wrapper):
        layer._cached_spec, layer = bare, layer.env
    env.unwrapped.spec = bare
    return env


def _adapt_render_mode(spec: EnvSpec, creator: Any) -> Callable[[Env], Env] | None:
    """Ask the env for a mode that it has, and return the wrapper that gives the one wanted."""
    metadata = getattr(creator, "metadata", None)
    if metadata is None or hasattr(metadata, "__get__"):  # it is known only once built
        return None
    if not isinstance(metadata, dict):
        raise InvalidMetadata(f"{spec.id} metadata: expected a dict, found {describe(metadata)}")
    modes, wanted = metadata.get("render_modes"), spec.kwargs.get("render_mode")
    if not isinstance(modes, Iterable):
        logger.warn(f"{spec.id} metadata['render_modes']: expected a list, found {describe(modes)}")
        return None
    if wanted is not None and not isinstance(wanted, str):
        raise UnsupportedMode(f"render_mode: expected one of {[*modes]}, found {describe(wanted)}")
    if wanted is None or wanted in modes:
        return None
    pictures = [mode for mode in ("rgb_array", "rgb_array_list") if mode in modes]
    if wanted == "human" and pictures:
        spec.kwargs["render_mode"] = pictures[0]
        return wrappers.HumanRendering
    if wanted.endswith("_list") and wanted.removesuffix("_list") in modes:
        spec.kwargs["render_mode"] = wanted.removesuffix("_list")
        return wrappers.RenderCollection
    # An env that lists no modes at all may have left them out, and render all the same.
    if modes:
        raise UnsupportedMode(
            f"render_mode: expected one of {[None, *modes]} for {spec.id}, found {wanted!r}."
            + did_you_mean(wanted, modes)
        )
    logger.warn(f"{spec.id} lists no render modes in its metadata, but is given {wanted!r}")
    return None
