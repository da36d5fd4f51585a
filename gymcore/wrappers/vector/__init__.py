"""Wrappers that change a whole batch. All work under each autoreset mode and partial resets.

All but `FrameStackObservation`, `HumanRendering` and `RecordVideo` also take first-ready stepping.
"""

from gymcore.wrappers.vector.array_conversion import ArrayConversion
from gymcore.wrappers.vector.common import RecordEpisodeStatistics
from gymcore.wrappers.vector.dict_info_to_list import DictInfoToList
from gymcore.wrappers.vector.jax_to_numpy import JaxToNumpy
from gymcore.wrappers.vector.jax_to_torch import JaxToTorch
from gymcore.wrappers.vector.numpy_to_torch import NumpyToTorch
from gymcore.wrappers.vector.rendering import HumanRendering, RecordVideo
from gymcore.wrappers.vector.stateful_observation import FrameStackObservation, NormalizeObservation
from gymcore.wrappers.vector.stateful_reward import NormalizeReward
from gymcore.wrappers.vector.vectorize_action import (
    ClipAction,
    RescaleAction,
    TransformAction,
    VectorizeTransformAction,
)
from gymcore.wrappers.vector.vectorize_observation import (
    DtypeObservation,
    FilterObservation,
    FlattenObservation,
    GrayscaleObservation,
    RescaleObservation,
    ReshapeObservation,
    ResizeObservation,
    TransformObservation,
    VectorizeTransformObservation,
)
from gymcore.wrappers.vector.vectorize_reward import (
    ClipReward,
    LinearReward,
    TransformReward,
    VectorizeTransformReward,
)

__all__ = [
    "ArrayConversion",
    "ClipAction",
    "ClipReward",
    "DictInfoToList",
    "DtypeObservation",
    "FilterObservation",
    "FlattenObservation",
    "FrameStackObservation",
    "GrayscaleObservation",
    "HumanRendering",
    "JaxToNumpy",
    "JaxToTorch",
    "LinearReward",
    "NormalizeObservation",
    "NormalizeReward",
    "NumpyToTorch",
    "RecordEpisodeStatistics",
    "RecordVideo",
    "RescaleAction",
    "RescaleObservation",
    "ReshapeObservation",
    "ResizeObservation",
    "TransformAction",
    "TransformObservation",
    "TransformReward",
    "VectorizeTransformAction",
    "VectorizeTransformObservation",
    "VectorizeTransformReward",
]
