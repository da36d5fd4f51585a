"""Infos as a list."""

from typing import Any

from gymcore._internal.checks import require_type
from gymcore.core import ActType, ObsType
from gymcore.utils import RecordConstructorArgs
from gymcore.vector.infos import info_of
from gymcore.vector.vector_env import ArrayType, VectorEnv, VectorWrapper


class DictInfoToList(
    VectorWrapper[ObsType, ActType, ObsType, ActType, ArrayType], RecordConstructorArgs
):
    """Returns a list with a dict for each env, in place of a dict of arrays. Apply it last.

    Args:
        env: The vector env to wrap.
    """

    snapshot_keys = []
    #: The size of the partial batch that is being converted.
    _count: int | None = None

    def __init__(self, env: VectorEnv) -> None:
        RecordConstructorArgs.__init__(self)
        VectorWrapper.__init__(self, env)

    def _convert_info_to_list(self, vector_infos: dict[str, Any]) -> list[dict[str, Any]]:
        count = self.num_envs if self._count is None else self._count
        return [info_of(vector_infos, index) for index in range(count)]

    def _listed(self, result: tuple[Any, ...]) -> Any:
        require_type("infos", result[-1], dict, "a dict")
        return *result[:-1], self._convert_info_to_list(result[-1])

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> Any:
        """Reset the batch."""
        return self._listed(self.env.reset(seed=seed, options=options))

    def step(self, actions: ActType) -> Any:
        """Step the batch."""
        return self._listed(self.env.step(actions))

    def recv(self) -> Any:
        """Return the first envs to be ready. Each info has its `"env_id"`."""
        result: Any = super().recv()
        try:
            self._count = len(result[1])
            return self._listed(result)
        finally:
            self._count = None
