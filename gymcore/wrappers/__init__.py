"""Wrappers that change one env. Those for a batch are in `gymcore.wrappers.vector`.

Each module is imported when one of its wrappers is first asked for, to keep start-up short.
"""

import importlib
from typing import TYPE_CHECKING, Any

from gymcore._internal import removed

if TYPE_CHECKING:
    from gymcore.wrappers import vector as vector
    from gymcore.wrappers.array_conversion import *
    from gymcore.wrappers.atari_preprocessing import *
    from gymcore.wrappers.common import *
    from gymcore.wrappers.jax_to_numpy import *
    from gymcore.wrappers.jax_to_torch import *
    from gymcore.wrappers.numpy_to_torch import *
    from gymcore.wrappers.rendering import *
    from gymcore.wrappers.stateful_action import *
    from gymcore.wrappers.stateful_observation import *
    from gymcore.wrappers.stateful_reward import *
    from gymcore.wrappers.transform_action import *
    from gymcore.wrappers.transform_observation import *
    from gymcore.wrappers.transform_reward import *

_CONTENTS = {
    "array_conversion": "ArrayConversion",
    "atari_preprocessing": "AtariPreprocessing",
    "common": "Autoreset OrderEnforcing PassiveEnvChecker RecordEpisodeStatistics TimeLimit",
    "jax_to_numpy": "JaxToNumpy",
    "jax_to_torch": "JaxToTorch",
    "numpy_to_torch": "NumpyToTorch",
    "rendering": "AddWhiteNoise HumanRendering ObstructView RecordVideo RenderCollection",
    "stateful_action": "RepeatAction StickyAction",
    "stateful_observation": "DelayObservation FrameStackObservation MaxAndSkipObservation "
    "NormalizeObservation TimeAwareObservation",
    "stateful_reward": "NormalizeReward",
    "transform_action": "ClipAction DiscretizeAction RescaleAction TransformAction",
    "transform_observation": "AddRenderObservation DiscretizeObservation DtypeObservation "
    "FilterObservation FlattenObservation GrayscaleObservation RescaleObservation "
    "ReshapeObservation ResizeObservation TransformObservation",
    "transform_reward": "ClipReward LinearReward TransformReward",
    "utils": "",
    "vector": "",
}
_HOMES = {name: module for module, names in _CONTENTS.items() for name in names.split()}

if not TYPE_CHECKING:
    __all__ = [*sorted(_HOMES), "vector"]


def __getattr__(name: str) -> Any:
    if name in _CONTENTS:
        return importlib.import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise removed.missing(__name__, name)
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES, "vector"})
