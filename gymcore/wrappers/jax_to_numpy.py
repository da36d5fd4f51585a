"""Gives an env that uses JAX a NumPy interface."""

from functools import partial

from gymcore.core import Env
from gymcore.utils import RecordConstructorArgs
from gymcore.wrappers.array_conversion import ArrayConversion, array_conversion

__all__ = ["JaxToNumpy"]

jax_to_numpy = partial(array_conversion, xp="numpy")
numpy_to_jax = partial(array_conversion, xp="jax.numpy")


class JaxToNumpy(ArrayConversion):
    """Gives an env that uses JAX a NumPy interface.

    Args:
        env: The env to wrap.
    """

    def __init__(self, env: Env) -> None:
        RecordConstructorArgs.__init__(self)
        super().__init__(env, "jax.numpy", "numpy")
