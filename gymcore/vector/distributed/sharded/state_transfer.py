"""Moving episodes between a native batch and single envs, which can do all that it cannot."""

from collections.abc import Sequence
from typing import Any, Protocol, runtime_checkable

from gymcore.core import Env


@runtime_checkable
class StateTransfer(Protocol):
    """What a native batch needs, for a shard to use it. `envs` are as `make` builds them."""

    def copy_to_envs(self, envs: Sequence[Env]) -> None:
        """Put each env, with its wrappers, into the state that it has in the batch."""

    def copy_from_envs(
        self, envs: Sequence[Env], observations: Sequence[Any], ended: Sequence[bool]
    ) -> None:
        """Go on from these envs, which have been reset, or raise `NeedsSingleEnvs`."""
