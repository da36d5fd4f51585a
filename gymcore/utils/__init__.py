"""Helpers for env authors and users."""

import importlib
from types import ModuleType

from gymcore.discovery import aliases as _aliases
from gymcore.utils import seeding as seeding
from gymcore.utils.colorize import colorize
from gymcore.utils.ezpickle import EzPickle
from gymcore.utils.record_constructor import RecordConstructorArgs

__all__ = ["EzPickle", "RecordConstructorArgs", "colorize"]

# These are imported at first use, so that `gymcore.utils.save_video` needs no import of its own.
_MODULES = ("save_video", "step_api_compatibility")


def __getattr__(name: str) -> ModuleType:
    if name in _MODULES:
        return importlib.import_module(f"{__name__}.{name}")
    module: ModuleType = _aliases.attribute(__name__, name)
    return module
