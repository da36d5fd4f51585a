"""A worker's side of a batch: it holds some of the envs, and answers the supervisor's commands."""

import copy
import pickle
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from gymcore.error import WorkerError
from gymcore.spaces import Space
from gymcore.spaces.batched_values import create_empty_array, leaves
from gymcore.spaces.space import ArraySpace
from gymcore.vector import layout
from gymcore.vector.arguments import ResetRequest
from gymcore.vector.block import BlockStep, EnvBlock, Infos, renumber_env
from gymcore.vector.distributed.changes import Change, is_method, watch
from gymcore.vector.distributed.results import PartialResult
from gymcore.vector.distributed.serialization import Failure, pack, pack_data
from gymcore.vector.rewards import NO_REWARD, ShapedRewards

_RESULT_NAMES = {"build": "spaces or metadata", "save": "snapshot"}


class Runner:
    """The envs `rows` of a batch. A message is the name of a method, and its arguments."""

    rows: range
    _observation_space: Space
    _shaped: ShapedRewards | None = None

    def __init__(self) -> None:
        self._block: Any = None
        self._undo: Callable[[], None] | None = None

    def answer(self, message: bytes) -> bytes:
        """Carry out a message, and return the answer, which may hold an exception.

        An empty message is a step whose actions lie in shared memory. An empty answer is None.
        """
        try:
            command, *arguments = pickle.loads(message) if message else ("step_shared",)
            result = getattr(self, command)(*arguments)
            return b"" if result is None else self._pack(command, arguments, result)
        except SystemExit:
            raise
        except BaseException as error:
            return pickle.dumps(Failure.of(error, self._progress()))

    def _progress(self) -> int:
        """Return how many envs the latest reset or step may have changed."""
        return 0 if self._block is None else int(self._block.progress)

    def _pack(self, command: str, arguments: list[Any], result: Any) -> bytes:
        is_step = type(result) is PartialResult
        dump = pack_data if is_step else pack
        try:
            return dump(tuple(result) if is_step else result)
        except Exception:
            if not is_step:
                name = _RESULT_NAMES.get(command) or repr(arguments[0])
                _name_unpicklable(dump, name, enumerate(result, self.rows.start))
            elif isinstance(result.infos, list):
                _name_unpicklable(dump, "info", result.infos)
                observations = enumerate(self._block.observations, self.rows.start)
                _name_unpicklable(dump, "observation", observations)
            _name_unpicklable(dump, "results", [(f"{self.rows[0]} to {self.rows[-1]}", result)])
            raise

    def _single_envs(self, to_change: bool = True) -> EnvBlock:
        """Return the single envs, in their present state."""
        block: EnvBlock = self._block
        return block

    def reset(self, request: ResetRequest) -> PartialResult | None:
        """Reset those of the envs that the whole batch's `request` names."""
        return self._report(None, self._block.reset(request))

    def step(self, actions: Any, offsets: list[int] | None = None) -> PartialResult | None:
        """Step the envs, or those at `offsets`, with an action for each. Report all of them."""
        result = self._block.step(actions) if offsets is None else self._step_some(actions, offsets)
        numbers = layout.stack_numbers(result, self.rows.start, self._shaped)
        return self._report(numbers, result.infos)

    def _step_some(self, actions: Any, offsets: list[int]) -> BlockStep:
        block, count = self._block, len(self.rows)
        part = copy.copy(block).numbered_from(0)
        part.envs, part.observations, part.ended = (
            [each[offset] for offset in offsets]
            for each in (block.envs, block.observations, block.ended)
        )
        try:
            some = part.step(actions)
        except BaseException as error:
            renumber_env(error, self.rows[offsets[part.progress]] - part.progress)
            raise
        infos = [(self.rows[offsets[row]], info) for row, info in some.infos]
        result = BlockStep([NO_REWARD] * count, bytearray(count), bytearray(count), infos)
        for row, offset in enumerate(offsets):
            block.observations[offset], block.ended[offset] = (
                part.observations[row],
                part.ended[row],
            )
            for whole, column in zip(result[:3], some[:3], strict=True):
                whole[offset] = column[row]
        return result

    def _report(self, numbers: Any, infos: Infos) -> PartialResult | None:
        return PartialResult(self._columns(self._stack_observations()), numbers, infos)

    def _stack_observations(self, out: Any = None) -> Any:
        space = self._observation_space
        out = create_empty_array(space, len(self.rows), np.empty) if out is None else out
        return layout.stack_observations(space, self._block.observations, out, self.rows.start)

    def _columns(self, batch: Any) -> list[Any]:
        """Return each leaf's array, or each env's value where only the space can stack those."""
        space = self._observation_space
        columns = [column for _, column in leaves(space, batch)]
        for index, (leaf, _) in enumerate(leaves(space)):
            if not isinstance(leaf, ArraySpace):
                columns[index] = [[*leaves(space, o)][index][1] for o in self._block.observations]
        return columns

    def call(
        self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any], is_watched: bool = False
    ) -> list[Any] | tuple[bytes, Change]:
        """Return each env's attribute `name`, or the result of calling it.

        If it `is_watched`, return that as an answer, and how the call has changed the envs.
        """
        block = self._single_envs()
        if not is_watched:
            return block.call(name, args, kwargs)
        is_called = any(is_method(env, name) for env in block.envs)
        find_change = watch(block, name) if is_called else Change
        try:
            answer = self._pack("call", [name], block.call(name, args, kwargs))
        except Exception as error:
            answer = pickle.dumps(Failure.of(error, 0))
        return answer, find_change()

    def set_attr(self, name: str, values: list[Any]) -> None:
        """Give each env its value, or none if one refuses."""
        self._undo = None  # so that a refusal leaves no earlier call to be undone
        self._undo = self._single_envs().set_attr(name, values)

    def undo(self) -> None:
        """Undo the latest `set_attr`, which another worker has refused."""
        if self._undo is not None:
            self._undo()

    def save(self) -> list[dict[str, Any]]:
        """Return a record of each env, as the sync backend would."""
        return self._single_envs(to_change=False).save()

    def check_fit(self, records: list[dict[str, Any]]) -> None:
        """Raise if any env is not of its record's kind."""
        self._single_envs(to_change=False).check_fit(records)

    def load(self, records: list[dict[str, Any]]) -> None:
        """Take over records from `save`."""
        self._single_envs().load(records)

    def ping(self) -> None:
        """Do nothing. The answer shows that every earlier call has finished."""

    def close(self) -> None:
        """Close the envs, if they have been built."""
        if self._block is not None:
            self._block.close()


def _name_unpicklable(dump: Callable[[Any], bytes], what: str, values: Iterable[Any]) -> None:
    for index, value in values:
        try:
            dump(value)
        except Exception as cause:
            raise WorkerError(
                f"the {what} of env {index} cannot be pickled by its worker: {cause}"
            ) from cause
