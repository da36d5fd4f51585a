"""Under same-step autoreset, which entries of an info are about the episode that has ended.

For an env that was reset, the top level of a step's infos has both the new episode's info and
what vector wrappers say about the step. Only the batch below the wrappers can tell them apart.
"""

import copy
from typing import Any

from gymcore.utils.pickling import pickled_as
from gymcore.vector import AutoresetMode
from gymcore_gymnasium.bridge import Bridge

Info = dict[str, Any]
#: What a backend itself says about a step.
_BACKEND_KEYS = frozenset({"worker_failed"})


@pickled_as("gymcore_gymnasium:same step infos")
class SameStepInfos:
    """Steps `batch`, and notes the infos of the layer that does its autoreset."""

    def __init__(self, batch: Any) -> None:
        self._batch, self._bottom = batch, _resetting_layer(batch)
        self._infos: Info = {}

    def step(self, actions: Any) -> Any:
        """Return `batch.step(actions)`."""
        if self._bottom is self._batch:
            return self._batch.step(actions)
        # The stack is the user's, so no layer can be put into it.
        own, step = vars(self._bottom), self._bottom.step
        was_patched = "step" in own

        def noting_step(*args: Any, **kwargs: Any) -> Any:
            result = step(*args, **kwargs)
            self._infos = _masks(result[4])
            return result

        own["step"] = noting_step
        try:
            return self._batch.step(actions)
        finally:
            del own["step"]
            if was_patched:
                own["step"] = step

    def separate(self, info: Info, row: int) -> tuple[Info, Info]:
        """Return the last info of the episode that ended in `row`, and the first of the next."""
        final = info.pop("final_info", {})
        of_step = {key: info.pop(key) for key in _BACKEND_KEYS & info.keys()}
        if self._bottom is not self._batch:
            index = row * self._bottom.num_envs // self._batch.num_envs  # a row may be an agent
            for key in [key for key in info if not _has(self._infos, key, index)]:
                # A wrapper that has written to both has meant the top level for the new episode.
                if key not in final or _has(self._infos.get("final_info", {}), key, index):
                    of_step[key] = info.pop(key)
        return {**final, **of_step}, info


def _resetting_layer(batch: Any) -> Any:
    """Return the innermost layer with same-step autoreset, in either library."""
    inner = batch.bridged if isinstance(batch, Bridge) else getattr(batch, "env", None)
    mode = getattr(inner, "metadata", {}).get("autoreset_mode")
    is_same_step = getattr(mode, "value", mode) == AutoresetMode.SAME_STEP.value
    return _resetting_layer(inner) if is_same_step else batch


def _masks(infos: Info) -> Info:
    """Return each key's mask as it is now, or None if all envs have it. Wrappers edit `infos`."""
    if "final_obs" not in infos and "final_info" not in infos:
        return {}
    masks = _copy_masks(infos)
    return masks | {"final_info": _copy_masks(infos.get("final_info", {}))}


def _copy_masks(infos: Info) -> Info:
    return {key: copy.copy(infos.get(f"_{key}")) for key in infos}


def _has(masks: Info, key: str, index: int) -> bool:
    return key in masks and (masks[key] is None or bool(masks[key][index]))
