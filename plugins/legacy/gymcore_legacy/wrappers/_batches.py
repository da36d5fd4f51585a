"""For wrappers that go around one env or around a whole batch."""

from typing import Any

from gymcore_legacy.core import Wrapper


class EnvOrBatchWrapper(Wrapper):
    """Has `is_vector_env` and `num_envs`, which is 1 for a single env."""

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self.is_vector_env: bool = getattr(env, "is_vector_env", False)
        self.num_envs: int = getattr(env, "num_envs", 1)
