"""The private buffers of Gymnasium's sync batch, for subclasses with a `step` of their own."""

from functools import cached_property
from typing import Any

import numpy as np

from gymcore._internal.typing import Array
from gymcore.spaces import Space
from gymcore.spaces.batched_values import create_empty_array
from gymcore.vector.block import EnvBlock


class StepBuffers:
    """MO-Gymnasium's batch writes into these. Each is made at first use, and ours reads none."""

    num_envs: int
    single_observation_space: Space
    _block: EnvBlock

    @cached_property
    def _observations(self) -> Any:
        return create_empty_array(self.single_observation_space, self.num_envs)

    @cached_property
    def _rewards(self) -> Array:
        return np.zeros(self.num_envs)

    @cached_property
    def _terminations(self) -> Array:
        return np.zeros(self.num_envs, bool)

    @cached_property
    def _truncations(self) -> Array:
        return np.zeros(self.num_envs, bool)

    @property
    def _autoreset_envs(self) -> Array:
        return np.array(self._block.ended)

    @_autoreset_envs.setter
    def _autoreset_envs(self, ended: Array) -> None:
        self._block.ended = list(map(bool, ended))
