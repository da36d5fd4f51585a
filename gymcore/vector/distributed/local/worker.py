"""A worker process: it runs one block of envs, and answers its parent's commands."""

import os
import pickle
import socket
import struct
import sys
import time
from contextlib import suppress
from typing import Any

import numpy as np

from gymcore.spaces import Space
from gymcore.spaces.batched_values import assemble, create_empty_array, leaves, unstack
from gymcore.spaces.space import ArraySpace
from gymcore.vector import layout
from gymcore.vector.block import EnvBlock, Infos
from gymcore.vector.distributed.local import parent_death
from gymcore.vector.distributed.local.channel import Channel, Poller, frame, keep_private
from gymcore.vector.distributed.local.shared_buffers import SharedBuffers
from gymcore.vector.distributed.local.termination import Termination
from gymcore.vector.distributed.recovery import RestartState
from gymcore.vector.distributed.results import PartialResult
from gymcore.vector.distributed.runner import Runner
from gymcore.vector.distributed.serialization import Failure, run_initializers
from gymcore.vector.rewards import ShapedRewards, stack_rewards
from gymcore.vector.vector_env import AutoresetMode

# Waking a sleeping process takes longer than a light step, so a worker stays awake this long.
_SPIN_SECONDS = 300e-6
_PLAIN_REWARDS = frozenset({float, np.float64, np.float32})


def main(
    commands: socket.socket,
    parent: socket.socket,
    control: socket.socket,
    env_fns: Any,
    spins: bool,
) -> None:
    """Serve until `commands` ends, and close the envs. `env_fns` may come later, by message."""
    termination = Termination()
    parent_death.exit_with_parent(parent)
    keep_private(control)
    runner, stuck = LocalRunner(env_fns, control), None
    try:
        try:
            _serve(commands, runner, termination, spins and hasattr(os, "sched_yield"))
        finally:
            termination.is_closing = True
    except SystemExit as error:
        stuck = getattr(error, "env_index", None)
        if not termination.has_abandoned:
            raise
    finally:
        _send_if_open(control, b".")
        failure = None
        try:
            with suppress(SystemExit):
                runner.close_stuck_last(stuck)
        except BaseException as error:
            failure = Failure.of(error, 0)
            commands.close()  # a parent that waits for an answer would not read a long report
        for stream in (sys.stdout, sys.stderr):  # as the process may now be ended by a signal
            with suppress(Exception):
                stream.flush()
        _send_if_open(control, pickle.dumps(failure))
        control.close()
        termination.finish()


def _serve(
    commands: socket.socket, runner: "LocalRunner", termination: Termination, spins: bool
) -> None:
    commands.setblocking(True)
    channel, poller = Channel(commands), Poller(commands.fileno())
    with suppress(EOFError, ConnectionError):
        while not termination.is_terminated:
            for serial, message in channel.receive():
                termination.is_busy = True
                channel.send_now(frame(serial, runner.answer(message)))
                termination.is_busy = False
            if spins:
                until = time.perf_counter() + _SPIN_SECONDS
                os.sched_yield()  # at once, as the parent may be waiting for this core
                while not poller.wait(0) and time.perf_counter() < until:
                    os.sched_yield()


def _send_if_open(control: socket.socket, data: bytes) -> None:
    with suppress(OSError):
        control.sendall(data)


class LocalRunner(Runner):
    """Adds the commands of the set-up, and moves arrays through shared memory if there is any."""

    def __init__(self, env_fns: Any, control: socket.socket) -> None:
        super().__init__()
        self._env_fns, self._control = env_fns, control
        self._buffers: Any = None

    def prepare(self, initializers: list[bytes], env_fns: bytes) -> list[Any]:
        """Do the imports that a forked worker has inherited."""
        run_initializers(initializers)
        self._env_fns = pickle.loads(env_fns)
        return []

    def build(self, mode: AutoresetMode, rows: range) -> list[layout.EnvDescription]:
        """Build the envs, and describe them."""
        # One at a time, so that if a later one fails, the earlier ones close with no time limit.
        self.rows, self._block = rows, EnvBlock([], mode, rows.start)
        for index, env_fn in zip(rows, self._env_fns, strict=True):
            self._block.envs += EnvBlock([env_fn], mode, index).envs
        built, self._block = iter(self._block.envs), None
        self._block = EnvBlock([built.__next__] * len(rows), mode, rows.start)
        descriptions = list(map(layout.EnvDescription.of, self._block.envs))
        self._shaped = ShapedRewards.of(descriptions[0].reward_space)
        return descriptions

    def attach(
        self,
        observation_space: Space,
        action_space: Space,
        reward_shape: tuple[int, ...],
        num_envs: int,
        is_shared: bool,
        state: RestartState | None,
    ) -> list[Any]:
        """Learn the batch's spaces, open the shared memory, and perhaps replace lost envs."""
        self._observation_space, self._action_space = observation_space, action_space
        if is_shared:
            [file] = socket.recv_fds(self._control, 1, 1)[1]
            spaces = observation_space, action_space
            self._open(SharedBuffers(*spaces, reward_shape, num_envs, file))
        if state is not None:
            state.apply_to(self._block)
        return []

    def _open(self, buffers: SharedBuffers) -> None:
        buffers.close()
        self._buffers, self._slice = buffers, slice(self.rows.start, self.rows.stop)
        space, count = self._observation_space, len(self.rows)
        self._is_all_shared = all(each is not None for each in buffers.observations)
        parts = (
            create_empty_array(leaf, count) if shared is None else shared[self._slice]
            for (leaf, _), shared in zip(leaves(space), buffers.observations, strict=True)
        )
        self._out = assemble(space, parts)
        self._numbers = [each[self._slice].data.cast("B") for each in buffers.numbers]
        self._pack_rewards = struct.Struct(f"{count}d").pack
        is_plain = isinstance(self._action_space, ArraySpace)
        self._plain_actions = buffers.actions(None)[0][self._slice] if is_plain else None

    def step_shared(self, form: list[Any] | None = None) -> PartialResult | None:
        """Step with the actions in shared memory. They are copied, as an env may keep its own."""
        if form is None and self._plain_actions is not None:
            return self.step(self._plain_actions.copy())
        space = self._action_space
        batch = assemble(space, (part[self._slice].copy() for part in self._buffers.actions(form)))
        return self.step(batch if isinstance(space, ArraySpace) else unstack(space, batch))

    def step(self, actions: Any, offsets: list[int] | None = None) -> PartialResult | None:
        """Step the envs, or those at `offsets`, with an action for each."""
        if self._buffers is None:
            return super().step(actions, offsets)
        result = self._block.step(actions) if offsets is None else self._step_some(actions, offsets)
        rewards, terminated, truncated = self._numbers
        if self._shaped is not None:
            rewards[:] = self._shaped.stack(result.rewards, result.infos, self.rows.start).tobytes()
        elif _PLAIN_REWARDS.issuperset(map(type, result.rewards)):
            rewards[:] = self._pack_rewards(*result.rewards)
        else:
            rewards[:] = stack_rewards(result.rewards, self.rows.start).tobytes()
        terminated[:], truncated[:] = result.terminated, result.truncated
        return self._report(None, result.infos)

    def _report(self, numbers: Any, infos: Infos) -> PartialResult | None:
        if self._buffers is None:
            return super()._report(numbers, infos)
        batch = self._stack_observations(self._out)
        if self._is_all_shared:
            return PartialResult([], None, infos) if infos else None
        columns = zip(self._columns(batch), self._buffers.observations, strict=True)
        return PartialResult([c if shared is None else None for c, shared in columns], None, infos)

    def close_stuck_last(self, stuck: int | None) -> None:
        """Close the envs, and env `stuck` last, as what hung its step may hang its `close`."""
        if stuck is not None and stuck in self.rows and self._block is not None:
            envs, offset = self._block.envs, stuck - self.rows.start
            self._block.envs = envs[:offset] + envs[offset + 1 :] + envs[offset : offset + 1]
        self.close()
