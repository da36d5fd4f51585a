"""Single envs across the bridge."""

from typing import Any

import gymnasium

import gymcore
from gymcore.utils.pickling import pickled_as
from gymcore_gymnasium.bridge import TO_GYMCORE, TO_GYMNASIUM, BridgeToGymcore, EnvBridge


@pickled_as("gymcore_gymnasium:env to gymnasium")
class ToGymnasium(EnvBridge, gymnasium.Env[Any, Any]):
    """The gymcore env `bridged`, as a `gymnasium.Env`."""

    _outward, _inward = TO_GYMNASIUM, TO_GYMCORE

    def gymcore_compilation_target(self) -> Any:
        """Return the env that a compiled Gymnasium wrapper calls."""
        return self.bridged


@pickled_as("gymcore_gymnasium:env from gymnasium")
class FromGymnasium(EnvBridge, BridgeToGymcore, gymcore.Env[Any, Any]):
    """The Gymnasium env `bridged`, as a `gymcore.Env`."""

    def gymcore_compilation_target(self) -> Any:
        """Return the env whose `reset` and `step` a compiled batch runs."""
        env = self.bridged
        while type(env) in (
            gymnasium.wrappers.OrderEnforcing,
            gymnasium.wrappers.PassiveEnvChecker,
        ):
            env = env.env
        return env
