"""Keeping some parts of an observation."""

import copy
from collections.abc import Sequence
from typing import Any

from gymcore.error import InvalidValue
from gymcore.spaces import Dict
from gymcore.utils import RecordConstructorArgs
from gymcore_legacy.core import ObservationWrapper


class FilterObservation(ObservationWrapper, RecordConstructorArgs):
    """Keeps the given keys of a Dict observation, or all of them, in the env's own order."""

    def __init__(self, env: Any, filter_keys: Sequence[str] | None = None) -> None:
        RecordConstructorArgs.__init__(self, filter_keys=filter_keys)
        super().__init__(env)
        if not isinstance(whole := env.observation_space, Dict):
            raise InvalidValue(f"FilterObservation: expected a Dict space, found {whole}")
        self._filter_keys = tuple(whole if filter_keys is None else filter_keys)
        if unknown := [key for key in self._filter_keys if key not in whole.spaces]:
            raise InvalidValue(f"filter_keys: expected keys from {list(whole)}, found {unknown}")
        self.observation_space = Dict(copy.deepcopy(self._kept(whole)))

    def _kept(self, parts: Any) -> list[tuple[str, Any]]:
        return [pair for pair in parts.items() if pair[0] in self._filter_keys]

    def observation(self, observation: Any) -> Any:
        """Return the parts that are kept, in the same kind of dict."""
        return self._filter_observation(observation)

    def _filter_observation(self, observation: Any) -> Any:
        return type(observation)(self._kept(observation))
