"""The loop over a batch's envs."""

from collections.abc import Mapping, Sequence
from typing import Any

from gymcore_compiler.batch.objects import kept
from gymcore_compiler.batch.objects.buffers import (
    Interface,
    call_method,
    enter_env,
    has_reset_defaults,
    leave_env,
    prefetch_env,
    read,
    read_action,
    refuse_final_keys,
    takes_options,
    write,
    write_info,
    write_observation,
    write_reward,
)
from gymcore_compiler.batch.objects.layers import layers_of
from gymcore_compiler.batch.objects.own_types import keep_observation, keep_reward
from gymcore_compiler.batch.objects.signature import (
    FIRST_METHOD,
    RECOVER,
    RESET,
    RESET_WITH_OPTIONS,
    STEP,
    Signature,
)
from gymcore_compiler.errors import Unsupported
from gymcore_compiler.frontend.inference import TooManyValues, TypeTable
from gymcore_compiler.frontend.program import Options, Program
from gymcore_compiler.frontend.values import runtime
from gymcore_compiler.runtime.objects import Authors
from gymcore_compiler.runtime.types import Reference
from gymcore_compiler.translation import translate


def translate_class(
    authors: Authors,
    varying: frozenset[Any],
    envs: Sequence[Any],
    signature: Signature,
    tables: Mapping[str, Any],
) -> Program:
    """Translate `advance` for these envs."""
    stored: frozenset[Any] = frozenset()
    while True:
        try:
            return _translate(TypeTable(authors, varying, stored), envs, signature, tables)
        except TooManyValues as problem:
            if problem.attributes <= stored:
                raise
            stored |= problem.attributes


def _translate(
    table: TypeTable, envs: Sequence[Any], signature: Signature, tables: Mapping[str, Any]
) -> Program:
    table.compares_arrays = True  # as Python may, once it has the envs
    table.tables = {id(array): name for name, array in tables.items()}
    env_type = table.join_all(map(table.type_of, envs))
    if not isinstance(env_type, Reference):
        raise Unsupported("its envs must be of one class, with no base from a library")
    interface = Interface(signature, env_type)
    program = translate(
        table, "iiii", lambda b, *given: runtime(b.call(advance, interface, *given)), Options()
    )
    kept.require_readable(env_type, table.reference(dict, "extra info"))
    unread = tables.keys() - table.reference(type(layers_of(envs[0])[-1])).fields.keys()
    moved = kept.moved_spaces(env_type, table.reference(dict, "extra info"))
    program.facts |= {
        "env_type": env_type,
        "moved_spaces": moved,
        "moved_globals": [each for each in moved if each in table.global_spaces],
        "keeps_parts_of_spaces": kept.keeps_parts_of_spaces(table, env_type),
        "moved_functions": kept.moved_functions(env_type, table.reference(dict, "extra info")),
        "shows_arrays": kept.shows_arrays(env_type),
        "extra_info": table.reference(dict, "extra info"),
        "unshared_tables": table.written_tables | unread | kept.viewed_tables(env_type),
        "lines": list(program.lines) if tables else [],
    }
    return program


def advance(interface: Any, command: int, first: int, last: int, step_limit: int) -> int:
    """Run a command on a range of envs, and return how many episodes a step has ended."""
    num_ended = 0
    for index in range(first, last):
        if RESET <= command <= RESET_WITH_OPTIONS and not read("chosen", index):
            continue
        if index + 1 < last:
            prefetch_env(interface, index + 1)
        env = enter_env(interface, index)
        if command >= FIRST_METHOD:
            call_method(interface, command - FIRST_METHOD, env, index)
        elif command == STEP and not read("ended", index):
            num_ended += _step(interface, env, index, step_limit)
        elif takes_options(interface) and command == RESET_WITH_OPTIONS:
            _begin(interface, index, env.reset(seed=None, options={}))
        elif has_reset_defaults(interface) and command != RECOVER and read("bare", index):
            _begin(interface, index, env.reset())
        elif command != RECOVER:
            _begin(interface, index, env.reset(seed=None, options=None))
        leave_env(index)
    return num_ended


def _begin(interface: Any, index: int, result: Any) -> None:
    observation, info = result
    write_observation(interface, index, observation)
    keep_observation(interface, index, observation, False)
    refuse_final_keys(interface, info)
    write_info(index, info)
    write("elapsed", index, 0)
    write("ended", index, False)


def _step(interface: Any, env: Any, index: int, step_limit: int) -> bool:
    observation, reward, terminated, truncated, info = env.step(read_action(interface, index))
    write_observation(interface, index, observation)
    write_info(index, info, None, True)
    elapsed = read("elapsed", index) + 1
    terminated, truncated = bool(terminated), bool(truncated or elapsed >= step_limit)
    keep_observation(interface, index, observation, terminated | truncated)
    if not (terminated | truncated):
        refuse_final_keys(interface, info)
    write("elapsed", index, elapsed)
    write_reward(interface, index, reward)
    keep_reward(interface, index, reward)
    write("terminated", index, terminated)
    write("truncated", index, truncated)
    write("ended", index, terminated | truncated)
    return terminated | truncated
