"""`make` and `make_vec`, which leave the building to the core."""

import copy
import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import gymcore
from gymcore import logger
from gymcore.error import InvalidValue
from gymcore.utils.arguments import require_integer
from gymcore.utils.pickling import pickled_as
from gymcore_legacy import wrappers as old_wrappers
from gymcore_legacy._checks import step_limit
from gymcore_legacy.envs.registration.entry_points import load_env_creator, translate
from gymcore_legacy.envs.registration.old_ids import bounded_cartpole, is_cartpole
from gymcore_legacy.envs.registration.specs import EnvSpec
from gymcore_legacy.envs.registration.store import spec_to_make
from gymcore_legacy.vector.async_vector_env import AsyncVectorEnv
from gymcore_legacy.vector.sync_vector_env import SyncVectorEnv

# The wrappers that the core's `make` applies, and their subclasses here, which add no state.
_SUBCLASSES = {
    getattr(gymcore.wrappers, name): getattr(old_wrappers, name)
    for name in (
        *("PassiveEnvChecker", "OrderEnforcing", "TimeLimit"),
        *("HumanRendering", "RenderCollection"),
    )
}


def make(
    id: str | gymcore.EnvSpec,
    max_episode_steps: int | None = None,
    autoreset: bool | None = None,
    apply_api_compatibility: bool | None = None,
    disable_env_checker: bool | None = None,
    **kwargs: Any,
) -> Any:
    """Build the env with this id or spec. `kwargs` go to its constructor.

    `autoreset` adds `AutoResetWrapper`. `apply_api_compatibility` is for an env of Gym 0.21.
    """
    given = spec_to_make(id)
    spec = copy.deepcopy(given)
    records = list(spec.additional_wrappers)
    if spec.autoreset if autoreset is None else autoreset:
        records.insert(0, old_wrappers.AutoResetWrapper.wrapper_spec())
    spec.autoreset = False  # the wrapper says so in the env's spec
    spec.additional_wrappers = tuple(
        dataclasses.replace(each, entry_point=translate(each.entry_point)) for each in records
    )
    is_old = spec.apply_api_compatibility
    is_old = is_old if apply_api_compatibility is None else apply_api_compatibility
    spec.entry_point = _entry_point(spec, is_old, (spec.kwargs | kwargs).get("render_mode"))
    spec.apply_api_compatibility = False  # the entry point sees to it
    # The core copies a spec's arguments, and the env must get the caller's own objects.
    env = gymcore.make(spec, step_limit(max_episode_steps), disable_env_checker, **kwargs)
    for layer in _layers(env):
        if type(layer) in _SUBCLASSES:
            layer.__class__ = _SUBCLASSES[type(layer)]
    if spec.entry_point != given.entry_point:
        for layer in _layers(env):
            vars(layer.spec).update(entry_point=given.entry_point, apply_api_compatibility=is_old)
    return env


def _layers(env: Any) -> Iterator[Any]:
    yield env
    if isinstance(env, gymcore.Wrapper):
        yield from _layers(env.env)


def _entry_point(spec: EnvSpec, is_old: bool, mode: Any) -> Any:
    """Return what the core should call to build the bare env in this render mode."""
    entry_point = translate(spec.entry_point)
    if entry_point is None:
        return None
    if is_old:
        modes = [] if mode is None else [str(mode).removesuffix("_list")]
        return _builder(modes, old_env, load_env_creator(entry_point))
    if is_cartpole(entry_point):
        creator: Any = load_env_creator(entry_point)
        return _builder(creator.metadata["render_modes"], bounded_cartpole, creator)
    if isinstance(mode, str) and _is_unlisted(mode, creator := load_env_creator(entry_point)):
        logger.warn(f"{spec.id} does not list the render mode {mode!r}", stacklevel=3)
        return _builder([mode], creator)
    return entry_point


def _builder(render_modes: list[str], function: Callable[..., Any], *arguments: Any) -> Any:
    """Return a partial from which the core reads these render modes, as it would from a class."""
    build: Any = functools.partial(function, *arguments)
    build.metadata = {"render_modes": render_modes}
    return build


def _is_unlisted(mode: str, creator: Any) -> bool:
    """Tell whether the core would refuse the mode, which used to be worth only a warning."""
    metadata = getattr(creator, "metadata", None)
    modes = metadata.get("render_modes") if isinstance(metadata, dict) else None
    sources = {mode, mode.removesuffix("_list")}
    if mode == "human":
        sources |= {"rgb_array", "rgb_array_list"}
    return isinstance(modes, list | tuple | set) and sources.isdisjoint(modes)


def old_env(old_entry_point: Any, render_mode: str | None = None, **kwargs: Any) -> Any:
    """Build an env of Gym 0.21 inside `EnvCompatibility`. Saved specs name this function."""
    return old_wrappers.EnvCompatibility(load_env_creator(old_entry_point)(**kwargs), render_mode)


# The core reads these, to provide their `_list` forms.
vars(old_env)["metadata"] = {"render_modes": ["human", "rgb_array", "depth_array", "ansi"]}


def env_functions(
    id: str | gymcore.EnvSpec,
    num_envs: int,
    wrappers: Sequence[Callable[[Any], Any]],
    kwargs: dict[str, Any],
) -> list[Callable[[], Any]]:
    """Return a function for each env of a batch. Only the first env is checked."""
    spec = spec_to_make(id)
    first = _EnvFunction(spec, wrappers, kwargs)
    others = _EnvFunction(spec, wrappers, kwargs | {"disable_env_checker": True})
    return [first, *[others] * (require_integer("num_envs", num_envs, 1, error=InvalidValue) - 1)]


@pickled_as("gymcore_legacy.envs.registration:env function")
@dataclasses.dataclass(frozen=True, eq=False)
class _EnvFunction:
    spec: EnvSpec
    wrappers: Sequence[Callable[[Any], Any]]
    kwargs: Any

    def __call__(self) -> Any:
        return _build(self.spec, self.wrappers, self.kwargs)


# Older pickles name this function.
def _build(spec: EnvSpec, wrappers: Sequence[Callable[[Any], Any]], kwargs: Any) -> Any:
    return functools.reduce(lambda env, wrapper: wrapper(env), wrappers, make(spec, **kwargs))


def make_vec(
    id: str | gymcore.EnvSpec,
    num_envs: int = 1,
    vectorization_mode: str = "async",
    vector_kwargs: dict[str, Any] | None = None,
    wrappers: Sequence[Callable[[Any], Any]] | None = None,
    **kwargs: Any,
) -> Any:
    """Build a batch that is `"async"`, `"sync"`, or `"custom"` for the spec's own.

    `kwargs` go to each env, `wrappers` around it, and `vector_kwargs` to the batch.
    """
    spec = copy.deepcopy(spec_to_make(id))
    spec.kwargs.update(kwargs)
    options = dict(vector_kwargs or {})
    if vectorization_mode in ("sync", "async"):
        batch_class = SyncVectorEnv if vectorization_mode == "sync" else AsyncVectorEnv
        batch = batch_class(env_functions(spec, num_envs, wrappers or (), kwargs), **options)
    elif vectorization_mode == "custom":
        batch = _build_custom(spec, num_envs, wrappers, options)
    else:
        raise InvalidValue(
            'vectorization_mode: expected "async", "sync" or "custom", '
            f"found {vectorization_mode!r}"
        )
    batch.unwrapped.spec = spec
    return batch


def _build_custom(spec: EnvSpec, num_envs: int, wrappers: Any, options: dict[str, Any]) -> Any:
    if wrappers:
        raise InvalidValue('wrappers go around single envs, and a "custom" batch has none')
    if spec.vector_entry_point is None or str(spec.vector_entry_point).startswith("gymcore"):
        raise InvalidValue(
            f'{spec.id} has no "custom" batch with the old API: use "sync", or for a compiled '
            "batch, gymcore.make_vec"
        )
    creator = load_env_creator(spec.vector_entry_point)
    return creator(num_envs=num_envs, max_episode_steps=spec.max_episode_steps, **options)
