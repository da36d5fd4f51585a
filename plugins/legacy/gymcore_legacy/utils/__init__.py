"""Helpers for env authors and users. All but `env_checker` are the core's own."""

from gymcore.utils import EzPickle, RecordConstructorArgs, colorize
from gymcore_legacy._aliases import alias
from gymcore_legacy.utils import env_checker as env_checker

__all__ = ["EzPickle", "RecordConstructorArgs", "colorize"]

alias(
    __name__,
    "gymcore.utils",
    "colorize env_match ezpickle passive_env_checker performance play record_constructor "
    "save_video seeding step_api_compatibility",
)
