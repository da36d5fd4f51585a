"""Wrappers that change each batch of actions by itself."""

from collections.abc import Callable
from typing import Any

from gymcore._internal.checks import require_callable
from gymcore._internal.patches import is_unpatched
from gymcore.core import ActionWrapper, ActType, ObsType, WrapperActType
from gymcore.spaces import Box, Space
from gymcore.spaces.actions import check_action
from gymcore.spaces.batched_values import stack_values
from gymcore.utils import RecordConstructorArgs
from gymcore.utils.data import copy_arrays
from gymcore.vector.arguments import read_env_ids
from gymcore.vector.layout import split_actions
from gymcore.vector.vector_env import ArrayType, VectorActionWrapper, VectorEnv
from gymcore.wrappers import transform_action as single
from gymcore.wrappers.vector._adapters import (
    recordable_class,
    set_spaces,
    single_wrapper,
    whole_array_form,
)


class TransformAction(
    VectorActionWrapper[ObsType, WrapperActType, ActType, ArrayType], RecordConstructorArgs
):
    """Applies a function to each whole batch of actions.

    Args:
        env: The vector env to wrap.
        func: Turns the agent's batch into the env's.
        action_space: The batches that `func` takes, if the space changes.
        single_action_space: The same for one sub-environment. It is enough to give this.
    """

    snapshot_keys = ["func"]
    row_wise = True

    def __init__(
        self,
        env: VectorEnv,
        func: Callable[[WrapperActType], ActType],
        action_space: Space | None = None,
        single_action_space: Space | None = None,
    ) -> None:
        require_callable("func", func)
        RecordConstructorArgs.__init__(
            self,
            _disable_deepcopy=True,
            func=func,
            action_space=action_space,
            single_action_space=single_action_space,
        )
        VectorActionWrapper.__init__(self, env)
        set_spaces(self, "action", action_space, single_action_space)
        self.func = func

    def actions(self, actions: WrapperActType) -> ActType:
        """Return `func(actions)`."""
        return self.func(actions)


class VectorizeTransformAction(
    VectorActionWrapper[ObsType, WrapperActType, ActType, ArrayType], RecordConstructorArgs
):
    """Applies a stateless `ActionWrapper` class, built with `kwargs`, to a batch.

    If the class has a `convert_batch` method, that gets whole arrays. Otherwise it is a loop.

    Args:
        env: The vector env to wrap.
        wrapper: The class.
        **kwargs: Its arguments, apart from the env.
    """

    snapshot_keys = ["_accepted", "_convert", "wrapper"]
    row_wise = True
    #: The size of the partial batch that is being sent.
    _count: int | None = None

    def __init__(self, env: VectorEnv, wrapper: Any, **kwargs: Any) -> None:
        RecordConstructorArgs.__init__(self, wrapper=recordable_class(wrapper), **kwargs)
        VectorActionWrapper.__init__(self, env)
        self.wrapper = single_wrapper(self, wrapper, ActionWrapper, kwargs)
        set_spaces(self, "action", None, self.wrapper.action_space)
        self._convert = whole_array_form(self.wrapper, "action")
        self._accepted = getattr(self.wrapper, "_accepted", self.single_action_space)

    def actions(self, actions: WrapperActType) -> Any:
        """Return the changed actions, in new arrays of the inner batch's dtype."""
        inner = self.env.single_action_space
        count = self.num_envs if self._count is None else self._count
        if self._convert is None or not is_unpatched(self.wrapper, "action"):
            return stack_values(
                inner, map(self.wrapper.action, split_actions(self, copy_arrays(actions), count))
            )
        changed = self._convert(check_action(self._accepted, actions, count))
        is_continuous = isinstance(inner, Box) and inner.dtype.kind == "f"
        return changed.astype(inner.dtype, copy=False) if is_continuous else changed

    def send(self, actions: WrapperActType, env_ids: Any) -> None:
        """Begin a step of these envs with the changed actions."""
        try:
            self._count = len(read_env_ids(self.num_envs, env_ids))
            super().send(actions, env_ids)
        finally:
            self._count = None


class ClipAction(VectorizeTransformAction[ObsType, WrapperActType, ActType, ArrayType]):
    """Clips Box actions to the envs' bounds, so the agent's actions may be of any size.

    Args:
        env: The vector env to wrap.
    """

    def __init__(self, env: VectorEnv) -> None:
        RecordConstructorArgs.__init__(self)
        super().__init__(env, single.ClipAction)


class RescaleAction(VectorizeTransformAction[ObsType, WrapperActType, ActType, ArrayType]):
    """Takes Box actions within new bounds, and maps them linearly onto the envs'.

    Args:
        env: The vector env to wrap.
        min_action: The new lower bound, as a number or an array.
        max_action: The new upper bound.
    """

    def __init__(self, env: VectorEnv, min_action: Any, max_action: Any) -> None:
        bounds = {"min_action": min_action, "max_action": max_action}
        RecordConstructorArgs.__init__(self, **bounds)
        super().__init__(env, single.RescaleAction, **bounds)
