"""Helpers for env authors and users."""

import importlib
from types import ModuleType

from gymcore.utils import seeding as seeding
from gymcore.utils.colorize import colorize
from gymcore.utils.ezpickle import EzPickle
from gymcore.utils.record_constructor import RecordConstructorArgs

__all__ = ["EzPickle", "RecordConstructorArgs", "colorize"]

# These are imported at first use, so that `gymcore.utils.play.play` needs no import of its own.
_MODULES = (
    "env_checker",
    "env_match",
    "notebook",
    "performance",
    "play",
    "save_video",
    "step_api_compatibility",
)


def __getattr__(name: str) -> ModuleType:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module(f"{__name__}.{name}")
