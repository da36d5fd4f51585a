"""A function of each observation."""

from collections.abc import Callable
from typing import Any

from gymcore.utils import RecordConstructorArgs
from gymcore.utils.arguments import require_callable
from gymcore_legacy.core import ObservationWrapper


class TransformObservation(ObservationWrapper, RecordConstructorArgs):
    """Applies `f` to each observation."""

    def __init__(self, env: Any, f: Callable[[Any], Any]) -> None:
        require_callable("f", f)
        RecordConstructorArgs.__init__(self, _disable_deepcopy=True, f=f)
        super().__init__(env)
        self.f = f

    def observation(self, observation: Any) -> Any:
        """Return `f(observation)`."""
        return self.f(observation)
