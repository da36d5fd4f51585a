"""A function of each reward."""

from collections.abc import Callable
from typing import Any

from gymcore.utils import RecordConstructorArgs
from gymcore.utils.arguments import require_callable
from gymcore_legacy.core import RewardWrapper


class TransformReward(RewardWrapper, RecordConstructorArgs):
    """Applies `f` to each reward."""

    def __init__(self, env: Any, f: Callable[[Any], Any]) -> None:
        require_callable("f", f)
        RecordConstructorArgs.__init__(self, _disable_deepcopy=True, f=f)
        super().__init__(env)
        self.f = f

    def reward(self, reward: Any) -> Any:
        """Return `f(reward)`."""
        return self.f(reward)
