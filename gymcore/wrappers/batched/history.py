"""Batch forms of the wrappers that show earlier observations, or the time."""

from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np

from gymcore._internal.typing import Array
from gymcore.spaces.batched_values import assemble, create_empty_array, unstack
from gymcore.utils.data import copy_arrays
from gymcore.utils.pickling import pickled_as
from gymcore.vector import VectorEnv
from gymcore.vector.array_vector_env import Own
from gymcore.vector.copies import read_only
from gymcore.vector.infos import final_observations
from gymcore.wrappers import _frame_stacks as stacking
from gymcore.wrappers import stateful_observation as single
from gymcore.wrappers.batched import own_values
from gymcore.wrappers.batched.base import BatchedResults, BatchedWrapper
from gymcore.wrappers.transform_observation import _flatten_batch
from gymcore.wrappers.utils import create_zero_array


class _History(BatchedWrapper):
    """Keeps each env's latest observations, oldest first."""

    def _start(self, length: int, padding: Any) -> None:
        """Without a `padding`, an episode's first observation fills its history."""
        space = self.wrapper.env.observation_space
        blank = stacking.leaf_arrays(space, create_empty_array(space, self.batch.num_envs))
        #: An array of shape (envs, length, ...) for each leaf of the space.
        self._frames = stacking.filled(blank, length)
        self._padding = stacking.padding_arrays(space, padding)
        self._seen = np.zeros(self.batch.num_envs, np.int64)

    def _push(self, results: BatchedResults) -> list[Array]:
        newest = stacking.leaf_arrays(self.wrapper.env.observation_space, results.observations)
        is_new = results.stepped | results.restarted
        starting, resting = results.restarted.nonzero()[0], (~is_new).nonzero()[0]
        before, self._frames = self._frames, stacking.shifted(self._frames, newest, self._dtype)
        stacking.restart(self._frames, newest, self._padding, starting)
        for old, new in zip(before, self._frames, strict=True) if len(resting) else ():
            new[resting] = old[resting]
        self._seen[starting] = 0
        self._seen += is_new
        return self._frames

    def _dtype(self, frames: Array, newest: Array) -> Any:
        return frames.dtype

    def _queues(self, lengths: Array, maxlen: int | None) -> list[deque[Any]]:
        """Return copies of so many of each env's latest observations."""
        space, size = self.wrapper.env.observation_space, self._frames[0].shape[1]
        latest = (
            assemble(space, (leaf[env, size - length :].copy() for leaf in self._frames))
            for env, length in enumerate(lengths.tolist())
        )
        return [read_only("queue", deque(unstack(space, each), maxlen)) for each in latest]


@pickled_as("gymcore.wrappers.batched:frame stack")
class FrameStackObservation(_History, replaces=single.FrameStackObservation):
    """Stacks each env's latest observations."""

    def __init__(self, wrapper: Any, batch: VectorEnv) -> None:
        super().__init__(wrapper, batch)
        self._start(wrapper.stack_size, wrapper.padding_value)

    def _needs(self, outer: Own) -> Own:
        return Own.NOTHING  # as it casts

    def apply(self, results: BatchedResults) -> None:
        """Add the observations to the stacks."""
        stacks = iter(self._push(results))
        results.observations = assemble(self.wrapper.env.observation_space, stacks)

    def get_attr(self, name: str) -> Sequence[Any]:
        """Return each env's attribute. Its queue is a copy."""
        if name == "obs_queue":
            size = self.wrapper.stack_size
            return self._queues((self._seen > 0) * size, size)
        return super().get_attr(name)


@pickled_as("gymcore.wrappers.batched:delay")
class DelayObservation(_History, replaces=single.DelayObservation):
    """Shows the oldest of each env's latest observations."""

    #: Each env's queue of its own observations, once the rows would have lost some of one.
    _own: list[list[Any]] | None = None

    def __init__(self, wrapper: Any, batch: VectorEnv) -> None:
        super().__init__(wrapper, batch)
        self._start(wrapper.delay + 1, create_zero_array(wrapper.env.observation_space))

    def _dtype(self, frames: Array, newest: Array) -> Any:
        return newest.dtype  # unlike a stack, a queue does not cast to the space's dtype

    def _needs(self, outer: Own) -> Own:
        return outer

    def _apply_to_own(self, results: BatchedResults, own: Array, outer: Own) -> None:
        space, delay = self.wrapper.env.observation_space, self.wrapper.delay
        if self._own is None:
            self._own = [
                list(map(copy_arrays, each)) for each in self.get_attr("observation_queue")
            ]
        new, due = results.stepped | results.restarted, []
        for env in np.flatnonzero(new).tolist():
            queue = self._own[env] = [*self._own[env] * (not results.restarted[env]), own[env]]
            due.append(queue.pop(0) if len(queue) > delay else create_zero_array(space))
        self._push(results)
        results.observations = own_values.stack(space, due, new)[0]
        results._own_observations = own_values.as_objects(due, new)

    def apply(self, results: BatchedResults) -> None:
        """Queue the observations, and show those that are due."""
        space = self.wrapper.env.observation_space
        if self._own is not None:
            own = final_observations(
                space, results.observations, results.stepped | results.restarted
            )
            return self._apply_to_own(results, own, Own.OBJECTS)
        results.observations = assemble(space, (leaf[:, 0] for leaf in self._push(results)))
        return None

    def set_snapshot_state(self, state: dict[str, Any]) -> None:
        """Restore the queues."""
        super().set_snapshot_state({"_own": None} | state)

    def get_attr(self, name: str) -> Sequence[Any]:
        """Return each env's attribute. Its queue is a copy."""
        if name == "observation_queue" and self._own is not None:
            return [read_only("queue", deque(copy_arrays(each))) for each in self._own]
        if name == "observation_queue":
            return self._queues(np.minimum(self._seen, self.wrapper.delay), None)
        return super().get_attr(name)


@pickled_as("gymcore.wrappers.batched:time aware")
class TimeAwareObservation(BatchedWrapper, replaces=single.TimeAwareObservation):
    """Adds each env's clock to its observation."""

    def __init__(self, wrapper: Any, batch: VectorEnv) -> None:
        super().__init__(wrapper, batch)
        self.timesteps = np.zeros(batch.num_envs, np.int64)
        self.max_timesteps = np.full(batch.num_envs, wrapper.max_timesteps)

    def apply(self, results: BatchedResults) -> None:
        """Step the clocks, and show them."""
        wrapper = self.wrapper
        timed = wrapper._with_time(results.observations, self._advance(results))
        results.observations = _flatten_batch(wrapper._timed, timed) if wrapper.flatten else timed

    def _needs(self, outer: Own) -> Own:
        return Own.NOTHING if self.wrapper.flatten else outer

    def _apply_to_own(self, results: BatchedResults, own: Array, outer: Own) -> None:
        new, wrapper = results.stepped | results.restarted, self.wrapper
        times = self._advance(results)[new]
        own_values.set_observations(
            results, wrapper, list(map(wrapper._with_time, own[new], times))
        )

    def _advance(self, results: BatchedResults) -> Array:
        steps = self.timesteps
        steps += results.stepped
        steps[results.restarted] = 0
        elapsed = steps / self.max_timesteps if self.wrapper.normalize_time else steps
        return elapsed.astype(self.wrapper._clock.dtype)[:, None]
