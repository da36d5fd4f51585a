"""Following where episodes begin, under any autoreset mode."""

import copy
from typing import Any

import numpy as np

from gymcore import logger
from gymcore._internal.checks import require_type
from gymcore._internal.typing import Array
from gymcore.utils.pickling import pickled_as
from gymcore.vector import AutoresetMode, VectorEnv


@pickled_as("gymcore.wrappers.vector:episodes")
class Episodes:
    """Tells a stateful wrapper which envs a call has restarted."""

    def __init__(self, env: VectorEnv) -> None:
        if "autoreset_mode" not in env.metadata:
            logger.warn(f"{env} has no metadata['autoreset_mode'], so next-step is assumed")
        self.mode = AutoresetMode(env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
        self.is_same_step = self.mode is AutoresetMode.SAME_STEP
        #: The envs whose episodes ended in the latest step, and have not been reset since.
        self.ended = np.zeros(env.num_envs, bool)

    def reset(
        self, env: VectorEnv, seed: Any, options: dict[str, Any] | None
    ) -> tuple[tuple[Any, dict[str, Any]], Array]:
        """Reset `env`, and return its result and the envs that were restarted."""
        # Someone's own batch may take the mask out of the options, as Gymnasium's do.
        result = env.reset(seed=seed, options=copy.copy(options))
        chosen = self._chosen(options)
        self.ended = self.ended & ~chosen
        return result, chosen

    def _chosen(self, options: dict[str, Any] | None) -> Array:
        if options is not None and "reset_mask" in options:
            return np.array(options["reset_mask"], bool)
        return np.ones_like(self.ended)

    def note_async_reset(self, options: dict[str, Any] | None) -> Array:
        """Return the envs that are being reset. `note_recv` will report them as only reset."""
        chosen = self._chosen(options)
        self.ended = self.ended | chosen
        return chosen

    def note_recv(self, terminated: Any, truncated: Any, infos: Any) -> tuple[Array, Array, Array]:
        """Return the envs of a partial batch, and for its rows what `note_step` does."""
        require_type("infos", infos, dict, "a dict, so put DictInfoToList outside this wrapper")
        envs, done = infos["env_id"], np.logical_or(terminated, truncated)
        resetting = self.ended[envs]
        self.ended[envs] = False if self.is_same_step else done
        return envs, resetting, done

    def note_step(self, terminated: Any, truncated: Any) -> tuple[Array, Array]:
        """Return the envs that this step only reset, and those whose episodes it ended."""
        resetting, done = self.ended, np.logical_or(terminated, truncated)
        self.ended = np.zeros_like(done) if self.is_same_step else done.copy()
        return resetting, done

    def get_snapshot_state(self) -> dict[str, Any]:
        """Return the envs that await a reset."""
        return {"ended": self.ended}

    def set_snapshot_state(self, state: dict[str, Any]) -> None:
        """Take over the envs that await a reset."""
        self.ended = state["ended"]

    def restarted(self, resetting: Array, done: Array) -> Array:
        """Return the envs whose observation, after that step, is the first of an episode."""
        return done if self.is_same_step else resetting
