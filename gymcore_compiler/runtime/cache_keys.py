"""The keys in a `functools.lru_cache`, which takes 1 and 1.0 for the same."""

import gc
from typing import Any

import numpy as np


class CacheKeys:
    """A cached function that compiled code calls with numbers of these `classes`."""

    def __init__(self, function: Any, classes: list[type]) -> None:
        self._function, self._classes = function, classes
        self.__qualname__ = f"the cache of {function.__qualname__}"
        tables = (each for each in gc.get_referents(function) if type(each) is dict)
        self._table = next(each for each in tables if each is not vars(function))
        #: The newest key at the latest look, and the answer then.
        self._latest: tuple[Any, bool] = None, True

    def __reduce__(self) -> tuple[Any, ...]:
        return CacheKeys, (self._function, self._classes)

    @property
    def are_alike(self) -> bool:
        """Whether Python has stored no result for numbers of other classes."""
        if (newest := next(reversed(self._table), None)) is not self._latest[0]:
            found = (_classes_in(key, True) for key in list(self._table) if isinstance(key, tuple))
            is_alike = (_numbers(x) != _numbers(self._classes) or x == self._classes for x in found)
            self._latest = newest, all(is_alike)
        return self._latest[1]


def _numbers(classes: list[type]) -> int:
    return sum(not issubclass(cls, tuple) for cls in classes)


def _classes_in(key: Any, is_outermost: bool = False) -> list[type]:
    if isinstance(key, tuple):
        own = [type(key)] * (type(key) is not tuple and not is_outermost)
        return own + [cls for each in key for cls in _classes_in(each)]
    return [type(key)] * isinstance(key, int | float | np.generic)
