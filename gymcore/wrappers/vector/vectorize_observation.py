"""Wrappers that change each batch of observations by itself."""

from collections.abc import Callable, Sequence
from typing import Any

from gymcore._internal.checks import require_callable
from gymcore._internal.patches import is_unpatched
from gymcore.core import ActType, ObservationWrapper, ObsType, WrapperObsType
from gymcore.spaces import Space
from gymcore.spaces.batched_values import stack_values, unstack
from gymcore.utils import RecordConstructorArgs
from gymcore.vector.vector_env import ArrayType, VectorEnv, VectorObservationWrapper
from gymcore.wrappers import transform_observation as single
from gymcore.wrappers.vector._adapters import (
    recordable_class,
    set_spaces,
    single_wrapper,
    whole_array_form,
)


class TransformObservation(
    VectorObservationWrapper[WrapperObsType, ActType, ObsType, ArrayType], RecordConstructorArgs
):
    """Applies a function to each whole batch of observations.

    Args:
        env: The vector env to wrap.
        func: Turns the env's batch into the agent's.
        observation_space: The batches that `func` returns, if the space changes.
        single_observation_space: The same for one sub-environment. It is enough to give this.
    """

    snapshot_keys = ["func"]
    row_wise = True

    def __init__(
        self,
        env: VectorEnv,
        func: Callable[[ObsType], Any],
        observation_space: Space | None = None,
        single_observation_space: Space | None = None,
    ) -> None:
        require_callable("func", func)
        RecordConstructorArgs.__init__(
            self,
            _disable_deepcopy=True,
            func=func,
            observation_space=observation_space,
            single_observation_space=single_observation_space,
        )
        VectorObservationWrapper.__init__(self, env)
        set_spaces(self, "observation", observation_space, single_observation_space)
        self.func = func

    def observations(self, observations: ObsType) -> Any:
        """Return `func(observations)`."""
        return self.func(observations)


class VectorizeTransformObservation(
    VectorObservationWrapper[WrapperObsType, ActType, ObsType, ArrayType], RecordConstructorArgs
):
    """Applies a stateless `ObservationWrapper` class, built with `kwargs`, to a batch.

    If the class has a `convert_batch` method, that gets whole arrays. Otherwise it is a loop.

    Args:
        env: The vector env to wrap.
        wrapper: The class.
        **kwargs: Its arguments, apart from the env.
    """

    snapshot_keys = ["_convert", "wrapper"]
    row_wise = True

    def __init__(self, env: VectorEnv, wrapper: Any, **kwargs: Any) -> None:
        RecordConstructorArgs.__init__(self, wrapper=recordable_class(wrapper), **kwargs)
        VectorObservationWrapper.__init__(self, env)
        self.wrapper = single_wrapper(self, wrapper, ObservationWrapper, kwargs)
        set_spaces(self, "observation", None, self.wrapper.observation_space)
        self._convert = whole_array_form(self.wrapper, "observation")

    def observations(self, observations: ObsType) -> Any:
        """Change each observation of the batch."""
        if self._convert is not None and is_unpatched(self.wrapper, "observation"):
            return self._convert(observations)
        each = unstack(self.env.single_observation_space, observations)
        return stack_values(self.single_observation_space, map(self.wrapper.observation, each))


class _Vectorized(VectorizeTransformObservation[WrapperObsType, ActType, ObsType, ArrayType]):
    """The vector form of one of the core's wrappers, whose spec records only its arguments."""

    def __init__(self, env: VectorEnv, wrapper: type, **kwargs: Any) -> None:
        RecordConstructorArgs.__init__(self, **kwargs)
        super().__init__(env, wrapper, **kwargs)


class FilterObservation(_Vectorized[WrapperObsType, ActType, ObsType, ArrayType]):
    """Keeps only some keys of Dict observations, or some indices of Tuples.

    Args:
        env: The vector env to wrap.
        filter_keys: The keys or the indices to keep.
    """

    def __init__(self, env: VectorEnv, filter_keys: Sequence[str | int]) -> None:
        super().__init__(env, single.FilterObservation, filter_keys=filter_keys)


class FlattenObservation(_Vectorized[WrapperObsType, ActType, ObsType, ArrayType]):
    """Turns each env's observation into a flat array, with discrete parts one-hot.

    Args:
        env: The vector env to wrap.
    """

    def __init__(self, env: VectorEnv) -> None:
        super().__init__(env, single.FlattenObservation)


class GrayscaleObservation(_Vectorized[WrapperObsType, ActType, ObsType, ArrayType]):
    """Turns RGB images grey.

    Args:
        env: The vector env to wrap.
        keep_dim: Whether to keep a last axis of size 1.
    """

    def __init__(self, env: VectorEnv, keep_dim: bool = False) -> None:
        super().__init__(env, single.GrayscaleObservation, keep_dim=keep_dim)


class ResizeObservation(_Vectorized[WrapperObsType, ActType, ObsType, ArrayType]):
    """Resizes images. Needs `gymcore[images]`.

    Args:
        env: The vector env to wrap.
        shape: The new (height, width).
    """

    def __init__(self, env: VectorEnv, shape: tuple[int, int]) -> None:
        super().__init__(env, single.ResizeObservation, shape=shape)


class ReshapeObservation(_Vectorized[WrapperObsType, ActType, ObsType, ArrayType]):
    """Gives each env's Box observation a new shape.

    Args:
        env: The vector env to wrap.
        shape: The shape of one observation, in which one size may be -1.
    """

    def __init__(self, env: VectorEnv, shape: int | tuple[int, ...]) -> None:
        super().__init__(env, single.ReshapeObservation, shape=shape)


class RescaleObservation(_Vectorized[WrapperObsType, ActType, ObsType, ArrayType]):
    """Maps Box observations linearly onto new bounds. Integers become float32.

    Args:
        env: The vector env to wrap.
        min_obs: The new lower bound, as a number or an array.
        max_obs: The new upper bound.
    """

    def __init__(self, env: VectorEnv, min_obs: Any, max_obs: Any) -> None:
        super().__init__(env, single.RescaleObservation, min_obs=min_obs, max_obs=max_obs)


class DtypeObservation(_Vectorized[WrapperObsType, ActType, ObsType, ArrayType]):
    """Casts observations to `dtype`.

    Args:
        env: The vector env to wrap.
        dtype: The new dtype.
    """

    def __init__(self, env: VectorEnv, dtype: Any) -> None:
        super().__init__(env, single.DtypeObservation, dtype=dtype)
