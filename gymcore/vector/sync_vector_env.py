"""A batch that steps its envs one after another, in this process."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from gymcore._internal.checks import require_integer
from gymcore._internal.stored import migrate
from gymcore._internal.typing import Array
from gymcore.core import ActType, Env, ObsType
from gymcore.error import InvalidAction, ResetNeeded
from gymcore.spaces import Space
from gymcore.spaces.actions import check_action
from gymcore.spaces.batched_values import create_empty_array
from gymcore.utils.data import copy_arrays
from gymcore.vector import arguments, layout
from gymcore.vector._subclass_support import StepBuffers
from gymcore.vector.block import SNAPSHOT_KIND, EnvBlock, Infos
from gymcore.vector.status import BatchStatus
from gymcore.vector.vector_env import ADD_INFO, AutoresetMode, Backend, BatchResult

__all__ = ["SyncVectorEnv"]


class SyncVectorEnv(Backend[ObsType, ActType], StepBuffers):
    """Steps its sub-environments one after another, in this process. They are in `envs`.

    If one raises after others have stepped, the vector env must be reset before it steps again.

    Args:
        env_fns: A function for each sub-environment, which builds it.
        copy: Whether each call returns new arrays of observations, in place of reusing the same
            ones.
        observation_mode: `"same"` if all observation spaces are equal, `"different"` if their
            bounds differ, or a pair of the batched space and a single env's.
        autoreset_mode: When a sub-environment whose episode has ended is reset.
    """

    _snapshot_kind = SNAPSHOT_KIND
    snapshot_keys = []

    def __init__(
        self,
        env_fns: Iterable[Callable[[], Env]],
        copy: bool = True,
        observation_mode: str | tuple[Space, Space] = "same",
        autoreset_mode: str | AutoresetMode = AutoresetMode.NEXT_STEP,
    ) -> None:
        self.env_fns = list(env_fns)
        require_integer("num_envs", len(self.env_fns), 1, arguments.MAX_ENVS)
        observation_mode = layout.read_observation_mode(observation_mode)
        self.copy, self.observation_mode = copy, observation_mode
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self._block = EnvBlock(self.env_fns, self.autoreset_mode)
        try:
            descriptions = list(map(layout.EnvDescription.of, self.envs))
            layout.adopt(self, descriptions, observation_mode, self.autoreset_mode)
        except BaseException:
            self._block.close()
            raise
        self._finish(descriptions)

    @classmethod
    def _of_running(cls, envs: list[Env], mode: AutoresetMode) -> "SyncVectorEnv[Any, Any]":
        """Return a batch of envs that were alike when they were built, despite later edits."""
        batch = object.__new__(cls)
        batch.env_fns, batch.copy, batch.observation_mode = [], True, "same"
        batch.autoreset_mode = mode
        batch._block = EnvBlock([[env].pop for env in envs], mode)
        descriptions = [layout.EnvDescription.of(envs[0])] * len(envs)
        layout.adopt(batch, descriptions, "same", mode)
        batch._finish(descriptions)
        return batch

    def _finish(self, descriptions: list[layout.EnvDescription]) -> None:
        self._strict_actions = all(each.strict_actions for each in descriptions)
        self._buffer = (
            None if self.copy else create_empty_array(self._space_of_results(), self.num_envs)
        )
        self._status = BatchStatus(self.num_envs, self.autoreset_mode)

    @property
    def envs(self) -> list[Env]:
        """The single envs."""
        return self._block.envs

    @envs.setter
    def envs(self, envs: list[Env]) -> None:
        self._block.envs = envs

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[ObsType, dict[str, Any]]:
        """Reset every env, or those in `options["reset_mask"]`."""
        request = arguments.read_reset(self.num_envs, seed, options)
        self._status.check_reset(request.mask)
        try:
            infos = self._block.reset(request)
            result = self._stack_observations(), self._stack_infos(infos, request.mask)
        except BaseException as error:
            if self._block.progress:
                self._status.note_failure(error)
            raise
        self._status.note_reset(request.mask)
        return result

    def step(self, actions: ActType) -> BatchResult[ObsType, Array]:
        """Step the envs one after another."""
        block, status = self._block, self._status
        status.check_step(needs_reset=False)
        if self._strict_actions:
            check_action(self.single_action_space, actions, self.num_envs)
        # An env may edit its own, and the last bits of a sum depend on the order in memory.
        each = layout.split_actions(self, copy_arrays(actions, "C"))
        try:
            result = block.step(each)
            status.started = True
            if status.is_disabled:
                status.ended = np.array(block.ended)
            rewards, terminated, truncated = layout.stack_numbers(result, 0, self._shaped)
            infos = self._stack_infos(result.infos, None)
            if self._shaped is not None:
                rewards = self._shaped.deliver(rewards, infos)
            return self._stack_observations(), rewards, terminated, truncated, infos
        except BaseException as error:
            if block.progress or not isinstance(error, InvalidAction | ResetNeeded):
                status.note_failure(error)
            raise

    def _stack_infos(self, infos: Infos, mask: Array | None) -> dict[str, Any]:
        """Merge the infos of the envs in `mask`, or of all."""
        add = self._add_info
        if getattr(add, "__func__", None) is ADD_INFO:
            return layout.stack_infos(infos, self.num_envs)
        # An override is called as Gymnasium calls it, which is for an empty info too.
        given: dict[int, list[dict[str, Any]]] = {}
        for index, info in infos:
            given.setdefault(index, []).append(info)
        merged: dict[str, Any] = {}
        for index in range(self.num_envs) if mask is None else np.flatnonzero(mask).tolist():
            own = given.get(index, [])
            if not own or list(own[-1]) == ["final_obs", "final_info"]:
                own.append({})
            for info in own:
                merged = add(merged, info, index)
        return merged

    def _stack_observations(self) -> Any:
        space, out = self._space_of_results(), self._buffer
        if out is None:
            out = create_empty_array(space, self.num_envs, np.empty)
        batch = layout.stack_observations(space, self._block.observations, out)
        return layout.detach(space, batch) if self.copy else batch

    def call(self, name: str, /, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Call a method of each env and return the results, or return an attribute of each."""
        return tuple(self._block.call(name, args, kwargs))

    def set_attr(self, name: str, values: Any) -> None:
        """Set an attribute of each env. A list or a tuple gives each env its own value."""
        each = arguments.read_values(self.num_envs, name, values)
        self._block.set_attr(name, [values] * self.num_envs if each is None else each)

    def get_snapshot_state(self) -> dict[str, Any]:
        """Return a snapshot of each env, with its last observation and any pending autoreset."""
        progress = {"started": self._status.started, "interruption": self._status.failure}
        return super().get_snapshot_state() | {"envs": self._block.save(), "progress": progress}

    def set_snapshot_state(self, state: dict[str, Any]) -> None:
        """Restore the state of a sync or an async batch."""
        self._block.load(state.pop("envs"))
        progress = state.pop("progress")
        self._status.restore(progress["started"], progress["interruption"], self._block.ended)
        super().set_snapshot_state(state)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state if "_status" in state else migrate("attributes.sync_batch", state))

    def close_extras(self, **kwargs: Any) -> None:
        """Close each env."""
        self._block.close()
