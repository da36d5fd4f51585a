"""Type variables with defaults, on Python versions that lack them."""

import typing
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]

if TYPE_CHECKING:
    from typing_extensions import TypeVar as TypeVar

    class DefaultsToAny: ...

else:

    def TypeVar(name, *, default=None, **options):
        return typing.TypeVar(name, **options)

    class DefaultsToAny:
        """Lets `Wrapper[Obs, Act]` leave out trailing type arguments. Goes before `Generic`."""

        __slots__ = ()

        def __class_getitem__(cls, given):
            given = given if isinstance(given, tuple) else (given,)
            return super().__class_getitem__(
                given + (Any,) * (len(cls.__parameters__) - len(given))
            )
