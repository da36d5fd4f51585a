"""Helpers for starting worker processes."""

import os
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Generic

from gymcore._internal.typing import TypeVar
from gymcore.core import Env

EnvT = TypeVar("EnvT", bound=Env, covariant=True, default=Env)


class CloudpickleWrapper(Generic[EnvT]):
    """Carries a function that `pickle` cannot, such as a lambda, to another process.

    Args:
        fn: The function. Calling the wrapper calls it.
    """

    def __init__(self, fn: Callable[[], EnvT]) -> None:
        self.fn = fn

    def __call__(self) -> EnvT:
        """Call the function."""
        return self.fn()

    def __getstate__(self) -> bytes:
        import cloudpickle

        return bytes(cloudpickle.dumps(self.fn))

    def __setstate__(self, pickled: bytes) -> None:
        self.fn = pickle.loads(pickled)


@contextmanager
def clear_mpi_env_vars() -> Iterator[None]:
    """Hide MPI's variables for a while, so that a new process does not join the MPI job."""
    names = [name for name in os.environ if name.startswith(("OMPI_", "PMI_"))]
    hidden = {name: os.environ.pop(name) for name in names}
    try:
        yield
    finally:
        os.environ.update(hidden)
