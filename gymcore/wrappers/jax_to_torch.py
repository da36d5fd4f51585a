"""Gives an env that uses JAX a PyTorch interface."""

from functools import partial
from typing import Any

from gymcore.core import Env
from gymcore.utils import RecordConstructorArgs
from gymcore.wrappers.array_conversion import ArrayConversion, array_conversion, recordable

__all__ = ["JaxToTorch"]

jax_to_torch = partial(array_conversion, xp="torch")
torch_to_jax = partial(array_conversion, xp="jax.numpy")


class JaxToTorch(ArrayConversion):
    """Gives an env that uses JAX a PyTorch interface.

    Args:
        env: The env to wrap.
        device: The device for the tensors that go to the agent.
    """

    snapshot_keys = ["device"]

    def __init__(self, env: Env, device: Any = None) -> None:
        RecordConstructorArgs.__init__(self, device=recordable(device))
        super().__init__(env, "jax.numpy", "torch", target_device=device)
        self.device = device
