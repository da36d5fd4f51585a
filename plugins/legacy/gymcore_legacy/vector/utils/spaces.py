"""The spaces of batches."""

from gymcore.spaces import Box, Discrete, MultiBinary, MultiDiscrete
from gymcore.vector.utils import batch_space, iterate

__all__ = ["BaseGymSpaces", "batch_space", "iterate"]

#: The spaces whose batch is one array.
BaseGymSpaces = Box, Discrete, MultiDiscrete, MultiBinary
