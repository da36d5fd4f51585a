"""What single envs and batches share: a generator, and attributes through a stack of wrappers."""

import sys
from contextlib import suppress
from typing import Any, ClassVar

import numpy as np

from gymcore._internal.snapshot_mixin import SnapshotMixin
from gymcore.utils import seeding
from gymcore.utils.record_constructor import WrapperSpec


class EnvBase(SnapshotMixin):
    """An env, a batch, or a wrapper of either."""

    _np_random: np.random.Generator | None = None
    _np_random_seed: int | None = None
    # Snapshots hold generators and spaces apart, and the rest is configuration.
    #: The attributes and constructor arguments that snapshots ignore. A subclass's are added.
    snapshot_skips: ClassVar[tuple[str, ...]] = (
        *("spec", "metadata", "render_mode", "_np_random", "_np_random_seed"),
        *("action_space", "observation_space", "_action_space", "_observation_space"),
        *("_ezpickle_args", "_ezpickle_kwargs", "_saved_kwargs"),
    )

    @property
    def np_random(self) -> np.random.Generator:
        """The generator that all of the env's randomness should come from."""
        if self._np_random is None:
            self._np_random, self._np_random_seed = seeding.np_random()
        return self._np_random

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        self._np_random, self._np_random_seed = generator, -1

    @property
    def np_random_seed(self) -> int:
        """The seed of `np_random`, or -1 if a generator was assigned and its seed is unknown."""
        if self._np_random is None:
            self._np_random, self._np_random_seed = seeding.np_random()
        return -1 if self._np_random_seed is None else self._np_random_seed

    def has_wrapper_attr(self, name: str) -> bool:
        """Tell whether the env or any of its wrappers has an attribute.

        Args:
            name: The attribute's name.
        """
        return hasattr(self, name)

    def get_wrapper_attr(self, name: str) -> Any:
        """Return an attribute from the outermost wrapper that has it, or else from the env.

        Args:
            name: The attribute's name.

        Raises:
            AttributeError: Neither the env nor a wrapper has it.
        """
        return getattr(self, name)

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> bool:
        """Set an attribute on the outermost wrapper that has it, or else on the env.

        Args:
            name: The attribute's name.
            value: Its new value.
            force: Whether to create it on this object if nothing in the stack has it.

        Returns:
            Whether it was set.
        """
        if not force and not hasattr(self, name):
            return False
        setattr(self, name, value)
        return True


class Inherited:
    """A wrapper's attribute that is the inner env's until the wrapper is given its own."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name, self._own = name, f"_{name}"

    def __get__(self, wrapper: Any, owner: type | None = None) -> Any:
        if wrapper is None:
            return self
        own = getattr(wrapper, self._own, None)
        return getattr(wrapper.env, self._name) if own is None else own

    def __set__(self, wrapper: Any, value: Any) -> None:
        setattr(wrapper, self._own, value)


class Forwarded:
    """A wrapper's attribute that is always the inner env's, to read and to write."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, wrapper: Any, owner: type | None = None) -> Any:
        return self if wrapper is None else getattr(wrapper.env, self._name)

    def __set__(self, wrapper: Any, value: Any) -> None:
        setattr(wrapper.env, self._name, value)


class _NormalisationSwitch:
    """Passes `env.update_running_mean = False` on to the wrapper further in that normalises."""

    def __get__(self, wrapper: Any, owner: type | None = None) -> Any:
        if wrapper is None or "update_running_mean" not in vars(wrapper):
            raise AttributeError("this wrapper has no attribute 'update_running_mean'")
        return vars(wrapper)["update_running_mean"]

    def __set__(self, wrapper: Any, value: Any) -> None:
        inner = getattr(wrapper, "env", None)
        # A wrapper that sets the attribute on itself is a normaliser of someone's own.
        is_own = (
            "update_running_mean" in vars(wrapper)
            or sys._getframe(1).f_locals.get("self") is wrapper
        )
        if is_own or inner is None or not inner.has_wrapper_attr("update_running_mean"):
            vars(wrapper)["update_running_mean"] = value
        else:
            inner.set_wrapper_attr("update_running_mean", value)


class WrapperBase(EnvBase):
    """A wrapper, of an env or of a batch."""

    env: Any
    #: Set by `wrap` on a wrapper that does not record its own name and arguments.
    _applied_as: WrapperSpec | None = None
    #: True for a wrapper that only shows, records or checks. Snapshots ignore it.
    snapshot_transparent: ClassVar[bool] = False
    update_running_mean: Any = _NormalisationSwitch()
    snapshot_skips: ClassVar[tuple[str, ...]] = ("env", "_metadata", "_cached_spec", "_applied_as")

    def has_wrapper_attr(self, name: str) -> bool:
        """Tell whether any layer of the stack has the attribute `name`."""
        return hasattr(self, name) or self.env.has_wrapper_attr(name)

    def get_wrapper_attr(self, name: str) -> Any:
        """Return `name` from the outermost layer of the stack that has it."""
        with suppress(AttributeError):
            return getattr(self, name)
        try:
            return self.env.get_wrapper_attr(name)
        except AttributeError:
            raise AttributeError(f"no layer of {self} has the attribute {name!r}") from None

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> bool:
        """Set `name` on the outermost layer that has it. If none has, `force` creates it here."""
        if not hasattr(self, name) and self.env.set_wrapper_attr(name, value, force=False):
            return True
        return super().set_wrapper_attr(name, value, force=force)

    @classmethod
    def wrapper_spec(cls, **kwargs: Any) -> WrapperSpec:
        """Return a spec of this wrapper, for `register(additional_wrappers=...)`.

        Args:
            **kwargs: The wrapper's arguments, apart from the env.
        """
        return WrapperSpec(cls.class_name(), f"{cls.__module__}:{cls.__qualname__}", kwargs)

    @classmethod
    def class_name(cls) -> str:
        """Return the name under which specs list this wrapper."""
        return cls.__name__

    def _record(self) -> WrapperSpec:
        if self._applied_as is not None:
            return self._applied_as
        record, saved = self.wrapper_spec(), getattr(self, "_saved_kwargs", None)
        record.kwargs = None if saved is None else {k: v for k, v in saved.items() if k != "env"}
        return record
