"""A robot's constructor arguments, from its table of defaults."""

import inspect
from collections.abc import Iterable
from typing import Any

from gymcore.utils.arguments import require_bool, require_number
from gymcore_mujoco import checks

#: Every version takes these, and hands them to `MujocoEnv`.
ENGINE_ARGUMENTS = ("xml_file", "frame_skip", "default_camera_config")


def signature_of(defaults: dict[str, Any], names: Iterable[str]) -> inspect.Signature:
    """Return the signature that has `names` in order, then keywords for `MujocoEnv`."""
    parameter = inspect.Parameter
    kinds: dict[str, Any] = dict.fromkeys(names, parameter.POSITIONAL_OR_KEYWORD)
    kinds |= {name: parameter.KEYWORD_ONLY for name in ENGINE_ARGUMENTS if name not in kinds}
    named = [parameter(name, kind, default=defaults[name]) for name, kind in kinds.items()]
    return inspect.Signature([*named, parameter("kwargs", parameter.VAR_KEYWORD)])


def checked(name: str, value: Any, default: Any) -> Any:
    """Return an argument, once it is known to be of the same kind as its default."""
    if isinstance(default, bool):
        return require_bool(name, value)
    if isinstance(default, tuple):
        return checks.require_range(name, value)
    if isinstance(default, float):
        require_number(name, value, 0 if name == "reset_noise_scale" else None)
    return value  # not cast, since a float32 weight gives other rewards than a float
