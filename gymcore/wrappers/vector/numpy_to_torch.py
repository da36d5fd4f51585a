"""Gives a batch that uses NumPy a PyTorch interface."""

from typing import Any

from gymcore.utils import RecordConstructorArgs
from gymcore.vector import VectorEnv
from gymcore.wrappers.array_conversion import recordable
from gymcore.wrappers.vector.array_conversion import ArrayConversion


class NumpyToTorch(ArrayConversion):
    """Gives a batch that uses NumPy a PyTorch interface.

    Args:
        env: The vector env to wrap.
        device: The device for the tensors that go to the agent.
    """

    snapshot_keys = ["device"]

    def __init__(self, env: VectorEnv, device: Any = None) -> None:
        RecordConstructorArgs.__init__(self, device=recordable(device))
        super().__init__(env, "numpy", "torch", target_device=device)
        self.device = device
