"""The loop over a batch's envs."""

from typing import Any

from gymcore_compiler.classes.operations.buffers import (
    begin_turn,
    call_method,
    end_turn,
    read,
    read_action,
    write,
    write_info,
    write_observation,
    write_reward,
)

#: A higher command calls a method. `RECOVER` only ends the turn of an env that has raised.
STEP, RESET, RECOVER, FIRST_METHOD = range(4)


def advance(interface: Any, command: int, first: int, last: int, step_limit: int) -> int:
    """Run a command on a range of envs, and return how many episodes a step has ended."""
    num_ended = 0
    for index in range(first, last):
        if command == RESET and not read("chosen", index):
            continue
        env = begin_turn(interface, index)
        if command >= FIRST_METHOD:
            call_method(interface, command - FIRST_METHOD, env, index)
        elif command == STEP and not read("ended", index):
            num_ended += _step(interface, env, index, step_limit)
        elif command != RECOVER:
            _reset(interface, env, index)
        end_turn(index)
    return num_ended


def _reset(interface: Any, env: Any, index: int) -> None:
    observation, info = env.reset(seed=None, options=None)
    write_observation(interface, index, observation)
    write_info(index, info)
    write("elapsed", index, 0)
    write("ended", index, False)


def _step(interface: Any, env: Any, index: int, step_limit: int) -> bool:
    observation, reward, terminated, truncated, info = env.step(read_action(interface, index))
    write_observation(interface, index, observation)
    write_info(index, info)
    elapsed = read("elapsed", index) + 1
    terminated, truncated = bool(terminated), bool(truncated or elapsed >= step_limit)
    write("elapsed", index, elapsed)
    write_reward(interface, index, reward)
    write("terminated", index, terminated)
    write("truncated", index, truncated)
    write("ended", index, terminated | truncated)
    return terminated | truncated
