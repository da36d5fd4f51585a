"""Noticing that a chain of objects grows, which only Python can tell to be garbage.

Memory keeps all that came from Python, and so each link that has been hung on to that since.
"""

from typing import Any

from gymcore_compiler.runtime import memory
from gymcore_compiler.runtime.env_memory import EnvMemory
from gymcore_compiler.runtime.types import Reference, Tuple, Union

_STEPS_BETWEEN_LOOKS = 256
_LEAST_BYTES, _GROWTH = 1 << 17, 4


def _may_chain(kind: Any, is_open: dict[int, bool]) -> bool:
    """Tell whether a type leads to one that leads to itself."""
    if isinstance(kind, Union | Tuple):
        parts = kind.variants if isinstance(kind, Union) else kind.items
        return any(_may_chain(each, is_open) for each in parts)
    if not isinstance(kind, Reference):
        return False
    if (key := id(kind.root)) in is_open:
        return is_open[key]
    is_open[key] = True
    found = any(_may_chain(each, is_open) for each in kind.fields.values())
    is_open[key] = False
    return found


class ChainGrowth:
    """Tells when to hand the envs to Python, which is less often the more of them it keeps."""

    def __init__(self) -> None:
        #: The steps until the next `is_due`, which the caller counts down.
        self.steps_left = _STEPS_BETWEEN_LOOKS

    def is_due(self, envs: EnvMemory) -> bool:
        """Tell whether a chain may have grown to several times what Python has last kept."""
        self.steps_left = _STEPS_BETWEEN_LOOKS
        size = int(envs.slots[:, memory.BUDGET].sum())  # about what they keep, less arrays
        is_large = size > _LEAST_BYTES and size > _GROWTH * envs.written_bytes
        return is_large and _may_chain(envs.metadata.facts["env_type"], {})
