"""Sequences, as the old libraries seeded them."""

from numbers import Integral
from typing import Any

from gymcore import spaces
from gymcore_legacy.spaces._variants import Variant


class Sequence(spaces.Sequence, metaclass=Variant):
    """Sequences of any length, of values from one space."""

    def seed(self, seed: Any = None) -> tuple[Any, ...]:
        """Give the lengths and the values one and the same seed."""
        return super().seed((seed, seed) if isinstance(seed, Integral) else seed)
