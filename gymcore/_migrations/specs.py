"""What specs saved by Gymnasium 0.29 have, and later ones lack."""

from typing import Any

from gymcore._internal.checks import is_integer
from gymcore.error import InvalidValue
from gymcore.utils.record_constructor import WrapperSpec

_ADVICE = "Open the spec with gymcore_legacy, which has the API of Gymnasium 0.29"
#: The class that took over from each wrapper, if one does the same to an episode.
_WRAPPERS = {
    "autoreset:AutoResetWrapper": None,
    "clip_action:ClipAction": "ClipAction",
    "env_checker:PassiveEnvChecker": "PassiveEnvChecker",
    "filter_observation:FilterObservation": "FilterObservation",
    "flatten_observation:FlattenObservation": "FlattenObservation",
    "frame_stack:FrameStack": "FrameStackObservation",
    "gray_scale_observation:GrayScaleObservation": "GrayscaleObservation",
    "human_rendering:HumanRendering": "HumanRendering",
    "normalize:NormalizeObservation": "NormalizeObservation",
    "normalize:NormalizeReward": "NormalizeReward",
    "order_enforcing:OrderEnforcing": "OrderEnforcing",
    "pixel_observation:PixelObservationWrapper": None,
    "record_episode_statistics:RecordEpisodeStatistics": "RecordEpisodeStatistics",
    "record_video:RecordVideo": "RecordVideo",
    "render_collection:RenderCollection": "RenderCollection",
    "rescale_action:RescaleAction": "RescaleAction",
    "resize_observation:ResizeObservation": "ResizeObservation",
    "step_api_compatibility:StepAPICompatibility": None,
    "time_aware_observation:TimeAwareObservation": None,
    "time_limit:TimeLimit": "TimeLimit",
}
_RENAMED_ARGUMENTS = {"num_stack": "stack_size", "deque_size": "buffer_length"}


def drop_flags(data: dict[str, Any]) -> None:
    """Remove the two fields that Gymnasium 1.0 dropped from a spec's JSON, if they are off."""
    for name in ("autoreset", "apply_api_compatibility"):
        if data.pop(name, False):
            raise InvalidValue(f"it sets {name}, which Gymnasium 1.0 removed. {_ADVICE}")


def upgrade_wrapper(record: WrapperSpec, env: Any) -> WrapperSpec:
    """Return the record of today's wrapper for one of Gymnasium 0.29, and any other as it is."""
    if (path := str(record.entry_point).removeprefix("gymnasium.wrappers.")) not in _WRAPPERS:
        return record
    if (name := _WRAPPERS[path]) is None:
        raise InvalidValue(f"Gymnasium 1.0 removed or changed the wrapper {record.name}. {_ADVICE}")
    kwargs = {_RENAMED_ARGUMENTS.get(key, key): v for key, v in (record.kwargs or {}).items()}
    kwargs.pop("lz4_compress", None)  # which only saved memory
    if name == "ResizeObservation" and (shape := kwargs.get("shape")) is not None:
        kwargs["shape"] = (shape, shape) if is_integer(shape) else tuple(shape)
    if name == "FilterObservation" and kwargs.get("filter_keys") is None:
        kwargs["filter_keys"] = list(env.observation_space)
    return WrapperSpec(name, f"gymcore.wrappers:{name}", kwargs)
