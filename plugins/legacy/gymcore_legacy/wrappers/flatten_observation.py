"""Flattening observations."""

from typing import Any

from gymcore import wrappers
from gymcore_legacy.core import ObservationWrapper


class FlattenObservation(wrappers.FlattenObservation[Any, Any, Any], ObservationWrapper):
    """Turns each observation into a flat array, with discrete parts one-hot."""
