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

    def __init__(self, env: VectorEnv) -> None:
        RecordConstructorArgs.__init__(self)
        VectorWrapper.__init__(self, env)

    def _listed(self, result: tuple[Any, ...], count: int) -> Any:
        require_type("infos", result[-1], dict, "a dict")
        return *result[:-1], [info_of(result[-1], index) for index in range(count)]

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> Any:
        """Reset the batch."""
        return self._listed(self.env.reset(seed=seed, options=options), self.num_envs)

    def step(self, actions: ActType) -> Any:
        """Step the batch."""
        return self._listed(self.env.step(actions), self.num_envs)

    def recv(self) -> Any:
        """Return the first envs to be ready. Each info has its `"env_id"`."""
        result: Any = super().recv()
        return self._listed(result, len(result[1]))
