"""What a worker process that is not forked must take over from its parent."""

from collections.abc import Callable

#: Each source returns functions for the worker to call. The registry adds one for its ids.
sources: list[Callable[[], list[Callable[[], None]]]] = []
