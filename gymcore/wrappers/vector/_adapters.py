"""Building a vector wrapper from the single env's wrapper."""

from collections.abc import Callable
from typing import Any

from gymcore import logger
from gymcore._internal import patches
from gymcore._internal.checks import require_callable
from gymcore.core import Env
from gymcore.discovery.conversion import accept, call_wrapper
from gymcore.error import UnsupportedOverride
from gymcore.spaces import Space
from gymcore.spaces.batched_spaces import batch_space
from gymcore.utils.overrides import refuse_overrides
from gymcore.utils.pickling import pickled_as
from gymcore.vector import VectorEnv, VectorWrapper


@pickled_as("gymcore.wrappers.vector:spaces only")
class _SpacesOnly(Env):
    """Has a batch's single spaces and nothing else, for a single env's wrapper to read."""

    def __init__(self, batch: VectorEnv) -> None:
        self.observation_space = batch.single_observation_space
        self.action_space = batch.single_action_space
        if batch.single_reward_space is not None:
            self.reward_space = batch.single_reward_space


def single_wrapper(owner: VectorWrapper, wrapper: Any, kind: type, kwargs: dict[str, Any]) -> Any:
    """Build for `owner` the single env's `wrapper`, which may be given by its `"module:Class"`."""
    refuse_overrides(owner, VectorWrapper, "_SingleEnv", advice="build the wrapper in a function")
    if isinstance(wrapper, str):
        from pkgutil import resolve_name

        wrapper = resolve_name(wrapper)
    require_callable("wrapper", wrapper)
    built = call_wrapper(wrapper, _SpacesOnly(owner.env), **kwargs)
    built = accept("wrapper", built, kind, f"a subclass of {kind.__name__}")
    for method in ("reset", "step"):
        if getattr(type(built), method) is not getattr(kind, method):
            raise UnsupportedOverride(
                f"{type(built).__name__}.{method}() would never be called here, and all envs would "
                "share the wrapper's state: pass it to make_vec(wrappers=[...]) instead"
            )
    return built


def recordable_class(wrapper: Any) -> Any:
    """Return an importable class by its name, which a spec's JSON can hold."""
    if isinstance(wrapper, type) and "<" not in wrapper.__qualname__:
        return f"{wrapper.__module__}:{wrapper.__qualname__}"
    return wrapper


def whole_array_form(wrapper: Any, method: str) -> Callable[[Any], Any] | None:
    """Return the wrapper's `convert_batch`, unless a subclass has changed what `method` does."""
    mro = type(wrapper).__mro__
    owner = next((cls for cls in mro if "convert_batch" in vars(cls)), None)
    if owner is None:
        return None
    for cls in mro[: mro.index(owner)]:
        # An override was written for one env, even if only `convert_batch` calls it.
        if any(callable(getattr(owner, n, None)) for n in vars(cls) if not n.startswith("__")):
            return None
    convert: Callable[[Any], Any] = wrapper.convert_batch
    is_patched = patches.find_patch(wrapper) or not patches.is_unpatched(wrapper, method)
    return None if is_patched else convert


def set_spaces(wrapper: VectorEnv, kind: str, batched: Space | None, single: Space | None) -> None:
    """Set a wrapper's action or observation spaces, from either or both."""
    for name, space in ((f"{kind}_space", batched), (f"single_{kind}_space", single)):
        setattr(wrapper, name, accept(name, space, (Space, type(None)), "a space or None"))
    if batched is None and single is None:
        return
    implied = batch_space(getattr(wrapper, f"single_{kind}_space"), wrapper.num_envs)
    if batched is None:
        setattr(wrapper, f"{kind}_space", implied)
    elif getattr(wrapper, f"{kind}_space") != implied:
        logger.warn(f"{kind}_space is not a batch of single_{kind}_space: pass both, or the latter")
