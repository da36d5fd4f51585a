"""The record of how a wrapper was built, from which `make` builds it again."""

from dataclasses import dataclass
from typing import Any

from gymcore.utils.data import copy_or_share, same_data
from gymcore.utils.pickling import pickled_as


@pickled_as("gymcore:WrapperSpec")
@dataclass(eq=False)
class WrapperSpec:
    """How to apply a wrapper again.

    Args:
        name: The wrapper's name.
        entry_point: Its path, as `"module:attribute"`.
        kwargs: Its arguments apart from the env, or None if they were not recorded.
    """

    name: str
    entry_point: str
    kwargs: dict[str, Any] | None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, WrapperSpec) and same_data(vars(self), vars(other))


class RecordConstructorArgs:
    """A mixin that puts a wrapper's arguments into `env.spec`.

    Call `RecordConstructorArgs.__init__(self, name=value, ...)` first in the constructor. The
    first call wins, so a subclass's arguments are not replaced by its base's.

    Args:
        **kwargs: The wrapper's arguments, apart from the env. They are copied.
    """

    _saved_kwargs: dict[str, Any]

    def __init__(self, *, _disable_deepcopy: bool = False, **kwargs: Any) -> None:
        if not hasattr(self, "_saved_kwargs"):
            self._saved_kwargs = kwargs if _disable_deepcopy else copy_or_share(kwargs)
