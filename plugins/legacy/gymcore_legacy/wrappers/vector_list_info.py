"""A batch's infos as a list."""

from typing import Any

import numpy as np

from gymcore.error import InvalidType
from gymcore.utils import RecordConstructorArgs
from gymcore_legacy.wrappers._batches import EnvOrBatchWrapper


class VectorListInfo(EnvOrBatchWrapper, RecordConstructorArgs):
    """Returns a list with a dict for each env, in place of a dict of arrays. Apply it last."""

    def __init__(self, env: Any) -> None:
        RecordConstructorArgs.__init__(self)
        super().__init__(env)
        if not self.is_vector_env:
            raise InvalidType(f"VectorListInfo: expected a batch, found {env}")

    def _listed(self, result: tuple[Any, ...]) -> Any:
        return *result[:-1], self._convert_info_to_list(dict(result[-1]))

    def _convert_info_to_list(self, infos: dict[str, Any]) -> Any:
        listed = self._process_episode_statistics(infos, [{} for _ in range(self.num_envs)])
        for key in infos:
            if not key.startswith("_"):
                _hand_out(key, infos[key], infos[f"_{key}"], listed)
        return listed

    def _process_episode_statistics(self, infos: dict[str, Any], list_info: Any) -> Any:
        """Move the batch's episode statistics from `infos` into `list_info`, and return that."""
        if "episode" in infos:
            _hand_out("episode", infos.pop("episode"), infos.pop("_episode"), list_info)
        return list_info

    def reset(self, **kwargs: Any) -> Any:
        """Reset the batch."""
        return self._listed(self.env.reset(**kwargs))

    def step(self, action: Any) -> Any:
        """Step the batch."""
        return self._listed(self.env.step(action))


def _hand_out(key: str, column: Any, mask: Any, listed: list[dict[str, Any]]) -> None:
    for index in np.flatnonzero(mask):
        if isinstance(column, dict):
            listed[index][key] = {name: part[index] for name, part in column.items()}
        else:
            listed[index][key] = column[index]
