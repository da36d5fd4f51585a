"""The data of a snapshot, apart from the methods that read and write files."""

from typing import Any


class Tree:
    """A record for each layer of a stack, and the buffers that its arrays share."""

    __slots__ = ("_buffers", "_classes", "_is_from_file", "_layers")

    def __init__(
        self,
        layers: list[dict[str, Any]],
        buffers: list[Any],
        classes: dict[str, type] | None = None,
        is_from_file: bool = False,
    ) -> None:
        self._layers, self._buffers = layers, buffers
        # A class that is defined inside a function cannot be found by its name.
        self._classes = classes or {}
        self._is_from_file = is_from_file
