"""Gives a batch that uses JAX a NumPy interface."""

from gymcore.utils import RecordConstructorArgs
from gymcore.vector import VectorEnv
from gymcore.wrappers.vector.array_conversion import ArrayConversion


class JaxToNumpy(ArrayConversion):
    """Gives a batch that uses JAX a NumPy interface.

    Args:
        env: The vector env to wrap.
    """

    def __init__(self, env: VectorEnv) -> None:
        RecordConstructorArgs.__init__(self)
        super().__init__(env, "jax.numpy", "numpy")
