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
        infos = result[-1]
        listed: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        for key in sorted(infos, key=lambda key: key != "episode"):
            column = infos[key]
            for index in () if key.startswith("_") else np.flatnonzero(infos[f"_{key}"]):
                if isinstance(column, dict):  # the statistics of a batch's episodes
                    listed[index][key] = {name: part[index] for name, part in column.items()}
                else:
                    listed[index][key] = column[index]
        return *result[:-1], listed

    def reset(self, **kwargs: Any) -> Any:
        """Reset the batch."""
        return self._listed(self.env.reset(**kwargs))

    def step(self, action: Any) -> Any:
        """Step the batch."""
        return self._listed(self.env.step(action))
