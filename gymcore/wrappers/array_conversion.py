"""Converting between array libraries that follow the array API. Needs `gymcore[arrays]`."""

import functools
import numbers
from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import Any, ClassVar

import numpy as np

from gymcore._internal.checks import describe
from gymcore._internal.old_api import refusing_mode
from gymcore._internal.rewards import has_shaped_rewards
from gymcore.core import Env, StepResult, Wrapper
from gymcore.error import InvalidValue
from gymcore.utils import RecordConstructorArgs
from gymcore.utils.extras import require

__all__ = ["ArrayConversion"]


#: The namespace of each type of array that has been met, which is slow to look up.
_namespaces: dict[type, Any] = {}


@functools.cache
def _compat() -> Any:
    return require("array_api_compat", "arrays")


@functools.cache
def module_namespace(xp: ModuleType | str) -> Any:
    """Return the array API namespace of a library, given as a module or by its name."""
    compat = _compat()
    library: Any = require(xp) if isinstance(xp, str) else xp
    try:
        return compat.array_namespace(library.empty(0))
    except (AttributeError, TypeError) as cause:
        raise InvalidValue(f"expected an array library, found {describe(xp)}") from cause


@functools.singledispatch
def array_conversion(value: Any, xp: Any, device: Any = None) -> Any:
    """Convert the arrays and numbers in nested data to `xp`. Anything else stays as it is."""
    xp, kind = module_namespace(xp), type(value)
    if kind is dict:
        return {key: array_conversion(part, xp, device) for key, part in value.items()}
    if kind in _namespaces and (kind is not np.ndarray or value.dtype.kind in "biufc"):
        return _convert_array(value, _namespaces[kind], xp, device)
    if isinstance(value, numbers.Number | np.bool_):
        return xp.asarray(value, device=device)
    if isinstance(value, Mapping):
        return _like(value, {key: array_conversion(x, xp, device) for key, x in value.items()})
    if isinstance(value, tuple | list):
        parts = [array_conversion(part, xp, device) for part in value]
        return value._make(parts) if hasattr(value, "_make") else type(value)(parts)
    if isinstance(value, np.ndarray) and value.dtype.kind == "O":  # as `final_obs` is
        each = (array_conversion(part, xp, device) for part in value.flat)
        return np.fromiter(each, object, value.size).reshape(value.shape)
    is_text = isinstance(value, np.ndarray | np.generic) and value.dtype.kind not in "biufc"
    if is_text or not _compat().is_array_api_obj(value):
        return value
    source = _compat().array_namespace(value)
    if kind is np.ndarray or not isinstance(value, np.ndarray):  # a subclass may hold text next
        _namespaces[kind] = source
    return _convert_array(value, source, xp, device)


def _like(mapping: Any, contents: dict[Any, Any]) -> Any:
    copied = mapping.copy() if isinstance(mapping, dict) else {}
    copied.update(contents)
    return copied


def _convert_array(array: Any, source: Any, xp: Any, device: Any) -> Any:
    compat = _compat()
    if is_tensor := compat.is_torch_array(array):
        array = array.detach()
    if source is not xp:
        if isinstance(array, np.ndarray) and not array.flags.carray:
            # DLPack cannot carry read-only memory, and PyTorch aborts on a negative stride.
            array = np.require(array, requirements=["C", "W"])
        try:  # PyTorch's own ways to and from NumPy share memory too, and are much quicker
            if is_tensor and compat.is_numpy_namespace(xp):
                array = array.cpu().numpy()
            elif type(array) is np.ndarray and compat.is_torch_namespace(xp):
                array = xp.from_numpy(array)
            else:
                array = xp.from_dlpack(array)
        except (BufferError, RuntimeError, TypeError):  # by way of the host, which copies
            array = xp.asarray(np.array(array.cpu() if hasattr(array, "cpu") else array))
    return (
        array
        if device is None or compat.is_numpy_namespace(xp)
        else compat.to_device(array, device)
    )


def recordable(device: Any) -> Any:
    """Return a PyTorch device by its name, which a spec's JSON can hold."""
    return str(device) if type(device).__module__ == "torch" else device


class Converting(RecordConstructorArgs):
    """The two directions of both conversion wrappers. Libraries are kept by name, to pickle."""

    snapshot_keys: ClassVar[Sequence[str] | None] = [
        "_env_device",
        "_env_xp",
        "_target_device",
        "_target_xp",
    ]

    def _connect(self, env_xp: Any, target_xp: Any, env_device: Any, target_device: Any) -> None:
        self._env_xp, self._target_xp = (
            module_namespace(xp).__name__.removeprefix("array_api_compat.")
            for xp in (env_xp, target_xp)
        )
        self._env_device, self._target_device = recordable(env_device), recordable(target_device)
        RecordConstructorArgs.__init__(
            self,
            env_xp=self._env_xp,
            target_xp=self._target_xp,
            env_device=self._env_device,
            target_device=self._target_device,
        )

    def _inward(self, value: Any) -> Any:
        return array_conversion(value, self._env_xp, self._env_device)

    def _outward(self, value: Any) -> Any:
        return array_conversion(value, self._target_xp, self._target_device)


class ArrayConversion(Wrapper, Converting):
    """Converts arrays between the env's array library and the agent's.

    Args:
        env: The env to wrap.
        env_xp: The array library that the env uses, such as `numpy`, `torch` or `jax.numpy`, or its
            name.
        target_xp: The array library that the agent uses.
        env_device: The device for the arrays that go to the env.
        target_device: The device for the arrays that go to the agent.

    Raises:
        DependencyNotInstalled: A library, or the extra `gymcore[arrays]`, is missing.
    """

    strict_actions = False

    def __init__(
        self,
        env: Env,
        env_xp: Any,
        target_xp: Any,
        env_device: Any = None,
        target_device: Any = None,
    ) -> None:
        Wrapper.__init__(self, env)
        self._connect(env_xp, target_xp, env_device, target_device)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        """Reset the env, converting the options and the results."""
        return self._outward(self.env.reset(seed=seed, options=self._inward(options)))

    def step(self, action: Any) -> StepResult[Any]:
        """Step the env. The flags come back as bools, and a reward without a shape as a float."""
        observation, reward, terminated, truncated, info = self.env.step(self._inward(action))
        flags = bool(terminated), bool(truncated)
        is_array = getattr(reward, "shape", ()) and has_shaped_rewards(self.env)
        reward = self._outward(reward) if is_array else float(reward)
        return self._outward(observation), reward, *flags, self._outward(info)

    @refusing_mode
    def render(self) -> Any:
        """Return the env's frame, converted."""
        return self._outward(self.env.render())
