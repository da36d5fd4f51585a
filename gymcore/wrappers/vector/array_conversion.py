"""Converting a batch between array libraries. Needs `gymcore[arrays]`."""

from typing import Any

from gymcore.vector import VectorEnv, VectorWrapper
from gymcore.wrappers.array_conversion import Converting


class ArrayConversion(VectorWrapper, Converting):
    """Converts arrays between the vector env's array library and the agent's. Apply it last.

    Args:
        env: The vector env to wrap.
        env_xp: The array library that the env uses, such as `numpy`, `torch` or `jax.numpy`, or its
            name.
        target_xp: The array library that the agent uses.
        env_device: The device for the arrays that go to the env.
        target_device: The device for the arrays that go to the agent.

    Raises:
        DependencyNotInstalled: A library, or the extra `gymcore[arrays]`, is missing.
    """

    def __init__(
        self,
        env: VectorEnv,
        env_xp: Any,
        target_xp: Any,
        env_device: Any = None,
        target_device: Any = None,
    ) -> None:
        VectorWrapper.__init__(self, env)
        self._connect(env_xp, target_xp, env_device, target_device)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> Any:
        """Reset the batch, converting the options and the results."""
        return self._outward(self.env.reset(seed=seed, options=self._inward(options)))

    def step(self, actions: Any) -> Any:
        """Step the batch, converting the actions and the results."""
        return self._outward(self.env.step(self._inward(actions)))

    def async_reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> None:
        """Begin a reset, converting the options."""
        super().async_reset(seed=seed, options=self._inward(options))

    def send(self, actions: Any, env_ids: Any) -> None:
        """Begin a step of these envs, converting the actions."""
        super().send(self._inward(actions), env_ids)

    def recv(self) -> Any:
        """Return the first envs to be ready, converting the results."""
        return self._outward(super().recv())
