"""The batch that a spec's `vector_entry_point` names."""

import inspect
from collections.abc import Callable
from typing import Any

from gymcore._internal.checks import require_integer
from gymcore.discovery import aliases, index
from gymcore.discovery.conversion import accept
from gymcore.discovery.families import all_families
from gymcore.envs.registration.batch_request import BatchRequest
from gymcore.envs.registration.entry_points import load_env_creator
from gymcore.envs.registration.specs import EnvSpec
from gymcore.error import NeedsSingleEnvs
from gymcore.vector import VectorEnv
from gymcore.vector.arguments import MAX_ENVS


def entry_point(spec: EnvSpec) -> Any:
    """Return the spec's `vector_entry_point`, or None if that would give another task."""
    is_wrong = _is_another_task(spec) and not _is_written_for_gymnasium()
    return None if is_wrong else spec.vector_entry_point


def find(spec: EnvSpec) -> Callable[..., Any] | None:
    """Return what builds the env's own batch, or None if it has none or leaves it to a backend.

    A spec does the latter by naming a backend's class. Only the backend can tell whether that
    class stands for the spec's single env, and its package may be absent.
    """
    target = entry_point(spec)
    if target is None or (isinstance(target, str) and target.startswith("gymcore.vector:")):
        return None
    creator = load_env_creator(target)
    return None if spec.entry_point and hasattr(creator, "_backend_name") else creator


def is_only_choice(spec: EnvSpec) -> bool:
    """Tell whether no other backend may take the place of the spec's own batch."""
    return spec.entry_point is None or (_is_another_task(spec) and _is_written_for_gymnasium())


def _is_another_task(spec: EnvSpec) -> bool:
    """Tell whether the spec's batch is known to be another task than its single env."""
    name = spec.vector_entry_point
    if not isinstance(name, str) or name.startswith("gymcore"):
        return False
    return any(name in f.other_tasks and index.is_enabled(f.distribution) for f in all_families())


def _is_written_for_gymnasium() -> bool:
    """Tell whether the program runs under the stand-in, and so expects even such a batch."""
    return aliases.stand_ins.get("gymnasium") == ("gymcore",)


def build(request: BatchRequest, creator: Callable[..., Any]) -> VectorEnv:
    """Call a `vector_entry_point`, or decline if it does not take the request's arguments."""
    spec = request.spec
    arguments = {**spec.kwargs, **request.options, "num_envs": request.num_envs}
    if spec.max_episode_steps is not None:
        arguments["max_episode_steps"] = spec.max_episode_steps
    try:
        inspect.signature(creator).bind(**arguments)
    except TypeError as misfit:
        raise NeedsSingleEnvs(f"{spec.id}'s own batch refuses the arguments ({misfit})") from None
    require_integer("num_envs of a batch that is not compiled", request.num_envs, 1, MAX_ENVS)
    batch: VectorEnv = creator(**arguments)
    batch = accept(f"the result of {spec.id}'s vector_entry_point", batch, VectorEnv, "a VectorEnv")
    try:
        batch.unwrapped.spec = spec  # its last chance to say that it does not stand for this env
    except BaseException:
        batch.close()
        raise
    return batch
