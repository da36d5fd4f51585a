"""Giving gymcore to code that imports another library. See `gymcore.as_gymnasium`."""

from gymcore.stand_in.imports import install
from gymcore.stand_in.launcher import run
from gymcore.stand_in.registering import preserve_specs

__all__ = ["install", "preserve_specs", "run"]
