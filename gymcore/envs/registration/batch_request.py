"""What `make_vec` asks of a backend."""

import copy
import dataclasses
import functools
from collections.abc import Callable
from typing import Any, Self

from gymcore.core import Env
from gymcore.envs.registration import making
from gymcore.envs.registration.specs import EnvSpec
from gymcore.envs.registration.wrapping import WrapperLike, apply_wrapper
from gymcore.utils.pickling import pickled_as
from gymcore.vector import VectorEnv


@pickled_as("gymcore.envs.registration:BatchRequest")
@dataclasses.dataclass(frozen=True)
class BatchRequest:
    """The checked arguments of `make_vec`, which a backend's `make_batch` serves or declines.

    Attributes:
        spec: The spec of one sub-environment, with its time limit and all of its arguments.
        kwargs: Those of `spec.kwargs` that were passed to `make_vec`. They are never copied.
        num_envs: The number of sub-environments.
        options: The `vector_kwargs`.
        wrappers: What goes around each sub-environment, outside the spec's `additional_wrappers`.
        mode: The `vectorization_mode`, which is None if `make_vec` is looking for a default.
    """

    spec: EnvSpec
    kwargs: dict[str, Any]
    num_envs: int
    options: dict[str, Any]
    wrappers: tuple[WrapperLike, ...]
    mode: str | None = None

    def build_env(self) -> Env:
        """Build a sub-environment as the sync backend does, with all of its wrappers."""
        env = making.make(self._spec_to_copy(), **self.kwargs)
        return functools.reduce(apply_wrapper, self.wrappers, env)

    def _spec_to_copy(self) -> EnvSpec:
        """Return the spec without the values of `kwargs`, which all sub-environments share."""
        spec = copy.copy(self.spec)
        spec.kwargs = spec.kwargs | dict.fromkeys(self.kwargs)
        return spec

    def _new_spec(self) -> EnvSpec:
        spec = copy.deepcopy(self._spec_to_copy())
        spec.kwargs.update(self.kwargs)
        return spec

    def _copy(self, **changes: Any) -> Self:
        """Return a request that a backend can edit without affecting the next backend's."""
        own = {"spec": self._new_spec(), "kwargs": dict(self.kwargs), "options": dict(self.options)}
        fields: dict[str, Any] = own | changes
        return dataclasses.replace(self, **fields)

    @property
    def _is_wrapped(self) -> bool:
        return bool(self.wrappers or self.spec.additional_wrappers)

    def _batch_spec(self, mode: str) -> EnvSpec:
        """Return the spec from which `make_vec` builds this batch again, on the backend `mode`."""
        spec = self._new_spec()
        if self.num_envs != 1:
            spec.kwargs["num_envs"] = self.num_envs
        spec.kwargs["vectorization_mode"] = mode
        if self.options:
            spec.kwargs["vector_kwargs"] = dict(self.options)
        if self.wrappers:
            spec.kwargs["wrappers"] = list(self.wrappers)
        return spec


#: A backend. It declines a request by raising `NeedsSingleEnvs` with its reason.
MakeBatch = Callable[[BatchRequest], VectorEnv]
