"""Wrappers that change each batch of actions by itself."""

from collections.abc import Callable
from typing import Any

from gymcore.core import ActionWrapper, ActType, ObsType, WrapperActType
from gymcore.spaces import Box, Space
from gymcore.spaces.actions import check_action
from gymcore.spaces.batched_values import stack_values
from gymcore.utils import RecordConstructorArgs
from gymcore.vector.layout import split_actions
from gymcore.vector.vector_env import ArrayType, VectorActionWrapper, VectorEnv
from gymcore.wrappers import transform_action as single
from gymcore.wrappers._values import require_function
from gymcore.wrappers.vector._twins import recordable_class, set_spaces, twin, whole_array_form


class TransformAction(
    VectorActionWrapper[ObsType, WrapperActType, ActType, ArrayType], RecordConstructorArgs
):
    """Applies `func` to each whole batch of actions. Give the space it takes if that differs."""

    def __init__(
        self,
        env: VectorEnv,
        func: Callable[[WrapperActType], ActType],
        action_space: Space | None = None,
        single_action_space: Space | None = None,
    ) -> None:
        require_function("func", func)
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
    """

    def __init__(self, env: VectorEnv, wrapper: Any, **kwargs: Any) -> None:
        RecordConstructorArgs.__init__(self, wrapper=recordable_class(wrapper), **kwargs)
        VectorActionWrapper.__init__(self, env)
        self.wrapper = twin(env, wrapper, ActionWrapper, kwargs)
        set_spaces(self, "action", None, self.wrapper.action_space)
        self._convert = whole_array_form(self.wrapper, "action")
        self._accepted = getattr(self.wrapper, "_accepted", self.single_action_space)

    def actions(self, actions: WrapperActType) -> Any:
        """Return the changed actions, in new arrays of the inner batch's dtype."""
        inner = self.env.single_action_space
        if self._convert is None:
            return stack_values(inner, map(self.wrapper.action, split_actions(self, actions)))
        changed = self._convert(check_action(self._accepted, actions, self.num_envs))
        is_continuous = isinstance(inner, Box) and inner.dtype.kind == "f"
        return changed.astype(inner.dtype, copy=False) if is_continuous else changed


class ClipAction(VectorizeTransformAction[ObsType, WrapperActType, ActType, ArrayType]):
    """Clips Box actions to the envs' bounds, and so takes any."""

    def __init__(self, env: VectorEnv) -> None:
        RecordConstructorArgs.__init__(self)
        super().__init__(env, single.ClipAction)


class RescaleAction(VectorizeTransformAction[ObsType, WrapperActType, ActType, ArrayType]):
    """Takes Box actions within new bounds, and maps them linearly onto the envs'."""

    def __init__(self, env: VectorEnv, min_action: Any, max_action: Any) -> None:
        bounds = {"min_action": min_action, "max_action": max_action}
        RecordConstructorArgs.__init__(self, **bounds)
        super().__init__(env, single.RescaleAction, **bounds)
