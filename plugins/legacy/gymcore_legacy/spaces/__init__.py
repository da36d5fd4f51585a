"""The core's spaces, under their old paths. `Text` and `Sequence` draw their old samples."""

from gymcore.spaces import (
    Box,
    Dict,
    Discrete,
    Graph,
    GraphInstance,
    MultiBinary,
    MultiDiscrete,
    Space,
    Tuple,
    flatdim,
    flatten,
    flatten_space,
    unflatten,
)
from gymcore_legacy._aliases import alias
from gymcore_legacy.spaces.sequence import Sequence
from gymcore_legacy.spaces.text import Text

__all__ = [
    "Box",
    "Dict",
    "Discrete",
    "Graph",
    "GraphInstance",
    "MultiBinary",
    "MultiDiscrete",
    "Sequence",
    "Space",
    "Text",
    "Tuple",
    "flatdim",
    "flatten",
    "flatten_space",
    "unflatten",
]

alias(
    __name__,
    "gymcore.spaces",
    "box dict discrete graph multi_binary multi_discrete space tuple utils",
)
