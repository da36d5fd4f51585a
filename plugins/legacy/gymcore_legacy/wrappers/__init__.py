"""The wrappers of Gymnasium 0.29, with their old names, arguments and arithmetic."""

from gymcore_legacy.wrappers.atari_preprocessing import AtariPreprocessing
from gymcore_legacy.wrappers.autoreset import AutoResetWrapper
from gymcore_legacy.wrappers.clip_action import ClipAction
from gymcore_legacy.wrappers.compatibility import EnvCompatibility
from gymcore_legacy.wrappers.env_checker import PassiveEnvChecker
from gymcore_legacy.wrappers.filter_observation import FilterObservation
from gymcore_legacy.wrappers.flatten_observation import FlattenObservation
from gymcore_legacy.wrappers.frame_stack import FrameStack, LazyFrames
from gymcore_legacy.wrappers.gray_scale_observation import GrayScaleObservation
from gymcore_legacy.wrappers.human_rendering import HumanRendering
from gymcore_legacy.wrappers.normalize import NormalizeObservation, NormalizeReward
from gymcore_legacy.wrappers.order_enforcing import OrderEnforcing
from gymcore_legacy.wrappers.pixel_observation import PixelObservationWrapper
from gymcore_legacy.wrappers.record_episode_statistics import RecordEpisodeStatistics
from gymcore_legacy.wrappers.record_video import RecordVideo, capped_cubic_video_schedule
from gymcore_legacy.wrappers.render_collection import RenderCollection
from gymcore_legacy.wrappers.rescale_action import RescaleAction
from gymcore_legacy.wrappers.resize_observation import ResizeObservation
from gymcore_legacy.wrappers.step_api_compatibility import StepAPICompatibility
from gymcore_legacy.wrappers.time_aware_observation import TimeAwareObservation
from gymcore_legacy.wrappers.time_limit import TimeLimit
from gymcore_legacy.wrappers.transform_observation import TransformObservation
from gymcore_legacy.wrappers.transform_reward import TransformReward
from gymcore_legacy.wrappers.vector_list_info import VectorListInfo

__all__ = [
    "AtariPreprocessing",
    "AutoResetWrapper",
    "ClipAction",
    "EnvCompatibility",
    "FilterObservation",
    "FlattenObservation",
    "FrameStack",
    "GrayScaleObservation",
    "HumanRendering",
    "LazyFrames",
    "NormalizeObservation",
    "NormalizeReward",
    "OrderEnforcing",
    "PassiveEnvChecker",
    "PixelObservationWrapper",
    "RecordEpisodeStatistics",
    "RecordVideo",
    "RenderCollection",
    "RescaleAction",
    "ResizeObservation",
    "StepAPICompatibility",
    "TimeAwareObservation",
    "TimeLimit",
    "TransformObservation",
    "TransformReward",
    "VectorListInfo",
    "capped_cubic_video_schedule",
]
