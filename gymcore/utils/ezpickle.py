"""Pickling by calling the constructor again."""

from typing import Any


class EzPickle:
    """A mixin for envs that hold something unpicklable, such as a simulator.

    Call `EzPickle.__init__(self, ...)` with the constructor's arguments. A copy is a newly built
    env: the episode in progress is not carried over.

    Args:
        *args: The positional arguments that a copy is built with.
        **kwargs: Its keyword arguments.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self._ezpickle_args, self._ezpickle_kwargs = args, kwargs

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("_ezpickle_args", "_ezpickle_kwargs")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        type(self).__init__(self, *state["_ezpickle_args"], **state["_ezpickle_kwargs"])
