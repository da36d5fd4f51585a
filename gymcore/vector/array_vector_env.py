"""The base of the batches that keep arrays and no single envs, with their same-step autoreset."""

import enum
from typing import Any

import numpy as np

from gymcore._internal.typing import Array
from gymcore.core import ActType, ObsType
from gymcore.vector.infos import add_infos, final_observations, infos_of
from gymcore.vector.status import BatchStatus
from gymcore.vector.vector_env import Backend


class Own(enum.Flag):
    """What a batch's arrays may lose of the results that single envs give."""

    NOTHING = 0
    #: The dtypes of the observations.
    DTYPES = enum.auto()
    #: All of their types, and the order of their keys: always, or only at the end of an episode.
    OBJECTS = enum.auto()
    FINALS = enum.auto()
    #: The containers of the rewards.
    REWARDS = enum.auto()


class ArrayVectorEnv(Backend[ObsType, ActType]):
    """A batch that steps all of its envs at once, and so can run under batch forms of wrappers.

    A subclass implements `_reset_ended`. Under same-step autoreset, its `step` passes its results
    through `_reset_in_same_step` if any episode has ended. The loop in `EnvBlock.step` specifies
    what must come out.
    """

    _status: BatchStatus

    @property
    def _failure(self) -> str | None:
        """What has stopped a call half-way."""
        return self._status.failure

    def _keep_own(self, wanted: Own) -> None:
        """Prepare for the next two methods, before each call."""

    def _own_observations(self, observations: Any, mask: Array, wanted: Own) -> Array | None:
        """Return these envs' latest ones as they gave them, or None if the rows are as good."""
        return None

    def _own_rewards(self, rewards: Array, stepped: Array) -> Any:
        """Return a list of these envs' latest rewards, the class of all, or None if unknown."""
        return None

    def _set_ended(self, ended: Array) -> None:
        """Have these envs await a reset, and no others, as a wrapper has decided."""
        self._status.ended = ended.copy()

    def _reset_ended(self, observations: Any, ended: Array) -> tuple[Any, dict[str, Any]]:
        """Reset the `ended` envs now, after a step that gave `observations`.

        Return the observations of all envs, in new arrays, and the infos of the resets.
        """
        raise NotImplementedError

    def _reset_in_same_step(
        self, observations: Any, infos: Any, ended: Array
    ) -> tuple[Any, dict[str, Any]]:
        """Reset the `ended` envs, and return a step's observations and infos as they then are."""
        final = {
            "final_obs": final_observations(self._space_of_results(), observations, ended),
            "_final_obs": ended,
            "final_info": self._select_infos(infos, ended),
            "_final_info": ended.copy(),
        }
        observations, infos = self._replace_ended(observations, infos, ended)
        return observations, infos | final

    def _select_infos(self, infos: Any, mask: Array) -> dict[str, Any]:
        """Copy some envs' part of a step's `infos`, which a subclass may have in its own form."""
        return infos_of(infos, mask)

    def _replace_ended(
        self, observations: Any, infos: Any, ended: Array
    ) -> tuple[Any, dict[str, Any]]:
        """Put the results of the `ended` envs' resets in the place of those of their step."""
        others, count = self._select_infos(infos, ~ended), len(ended)
        observations, first = self._reset_ended(observations, ended)
        return observations, add_infos(others, first, np.arange(count), count, ended)
