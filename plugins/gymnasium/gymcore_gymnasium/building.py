"""The entry points of converted specs. Saved specs name them, so they keep their names.

Each builds something in the library that it is named for, and hands it to the other. The other
library then adds the checker, the time limit and the rest, as its spec says.
"""

import functools
from typing import Any

import gymnasium
from gymnasium.envs import registration as theirs

import gymcore
from gymcore.envs.registration import load_env_creator
from gymcore.error import InvalidValue
from gymcore_gymnasium.conversion import from_gymnasium, to_gymnasium
from gymcore_gymnasium.metadata import our_mode

_BARE = {"order_enforce": False, "disable_env_checker": True}
_MAKE_ARGUMENTS = ("id", "max_episode_steps", "disable_env_checker")
_SYNC_OPTIONS = ("autoreset_mode", "copy", "observation_mode")


def _make_bare(library: Any, spec_class: Any, origin: dict[str, Any], kwargs: Any) -> Any:
    if "batch" in origin:
        raise InvalidValue(f"expected the spec of one env, found a batch of {origin['id']}")
    # An env's own argument with one of these names reaches it only through the spec.
    own = {name: kwargs.pop(name) for name in _MAKE_ARGUMENTS if name in kwargs}
    return library.make(spec_class(**origin, **_BARE, kwargs=own), **kwargs)


def _batch_spec(spec_class: Any, origin: dict[str, Any], limit: int | None) -> Any:
    fields = dict(origin)
    options, wrappers = fields.pop("batch", {}), tuple(fields.pop("wrappers", ()))
    return spec_class(
        **fields,
        max_episode_steps=None if limit == -1 else limit,
        disable_env_checker=True,
        kwargs=dict(options),
        additional_wrappers=wrappers,
    )


def gymcore_env(gymcore_origin: dict[str, Any], **kwargs: Any) -> Any:
    """Build a gymcore env for `gymnasium.make`."""
    return to_gymnasium(_make_bare(gymcore, gymcore.EnvSpec, gymcore_origin, kwargs))


def gymnasium_env(gymnasium_origin: dict[str, Any], **kwargs: Any) -> Any:
    """Build a Gymnasium env for `gymcore.make`."""
    return from_gymnasium(_make_bare(gymnasium, theirs.EnvSpec, gymnasium_origin, kwargs))


def gymcore_wrapper(env: Any, entry_point: str, kwargs: dict[str, Any]) -> Any:
    """Apply a gymcore wrapper to a Gymnasium env."""
    return to_gymnasium(load_env_creator(entry_point)(from_gymnasium(env), **kwargs))


def gymnasium_wrapper(env: Any, entry_point: str, kwargs: dict[str, Any]) -> Any:
    """Apply a Gymnasium wrapper to a gymcore env."""
    wrapper: Any = theirs.load_env_creator(entry_point)
    return from_gymnasium(wrapper(env=to_gymnasium(env), **kwargs))


def gymcore_batch(
    num_envs: int,
    gymcore_origin: dict[str, Any],
    max_episode_steps: int | None = None,
    autoreset_mode: Any = None,
    **kwargs: Any,
) -> Any:
    """Build gymcore's fastest batch for `gymnasium.make_vec`."""
    spec = _batch_spec(gymcore.EnvSpec, gymcore_origin, max_episode_steps)
    if autoreset_mode is not None:
        options = spec.kwargs.get("vector_kwargs", {})
        spec.kwargs["vector_kwargs"] = {**options, "autoreset_mode": our_mode(autoreset_mode)}
    return to_gymnasium(gymcore.make_vec(spec, num_envs, **kwargs))


def gymnasium_batch(
    num_envs: int,
    gymnasium_origin: dict[str, Any],
    max_episode_steps: int | None = None,
    **kwargs: Any,
) -> Any:
    """Build a batch of a Gymnasium env for `gymcore.make_vec`.

    It is a loop over single envs where there are any, since only then is env `i` sure to be the
    single env seeded with `seed + i`.
    """
    if "batch" in gymnasium_origin or gymnasium_origin["entry_point"] is None:
        spec = _batch_spec(theirs.EnvSpec, gymnasium_origin, max_episode_steps)
        return from_gymnasium(gymnasium.make_vec(spec, num_envs, **kwargs))
    options = {name: kwargs.pop(name) for name in _SYNC_OPTIONS if name in kwargs}
    fields = {**gymnasium_origin, "entry_point": f"{__name__}:gymnasium_env"}
    fields |= {"vector_entry_point": None, "kwargs": {"gymnasium_origin": gymnasium_origin}}
    single = gymcore.EnvSpec(
        **fields, max_episode_steps=max_episode_steps, disable_env_checker=True
    )
    build_env = functools.partial(gymcore.make, single, **kwargs)
    return gymcore.vector.SyncVectorEnv([build_env] * num_envs, **options)
