"""The loop that steps or resets lanes, with the time limit and autoreset fused in.

It has two forms, which take the same arguments. Each runs `command` on the lanes from `first` to
`last`. A step returns how many of them have ended, or `REFUSED`.
"""

from typing import Any

from gymcore_compiler._numba.deferred_errors import attempt, raise_if_any
from gymcore_compiler._numba.generator import lane_generator, prefetch
from gymcore_compiler._numba.primitives import (
    assume,
    choose,
    new_flag,
    new_list,
    optimization_barrier,
)
from gymcore_compiler.batch.columns.plan import CHECK, RESET_ENDED, STEP
from gymcore_compiler.batch.scheduler import REFUSED

# A tile stays in the cache from pass to pass. The last one takes in the rest, so that which lanes
# are left over from a vectorised loop does not depend on where a thread's span begins.
_TILE = 2048
_LONGEST_TILE = 2 * _TILE

#: The linker puts the module that `codegen` writes for an env in the place of this.
generated: Any = object()


def advance_scalar(
    command: int,
    first: int,
    last: int,
    lanes: Any,
    step_limit: int,
    actions: Any,
    results: Any,
    outputs: Any,
) -> int:
    """Reset or step each lane in its turn, and observe it."""
    if _has_bad_action(command, first, last, actions):
        return REFUSED
    if command == CHECK:
        return 0
    (rewards, terminated, truncated), num_ended = results, 0
    out_of_bounds = new_flag()  # never set, as this loop's rules raise at once
    shared = generated.read_parameters(lanes.scalars, lanes.tables, 0, out_of_bounds)
    for lane in range(first, last):
        assume(lane >= 0)  # so no index counts from the end
        parameters = _parameters_of(lanes, lane, shared, out_of_bounds)
        if lanes.ended[lane]:
            _reset_lane(lanes, lane, parameters)
            lanes.ended[lane] = False
            if command == STEP:
                rewards[lane], terminated[lane], truncated[lane] = 0.0, False, False
        elif command == STEP:
            num_ended += _step_lane(lanes, lane, parameters, step_limit, actions, results)
        elif command == RESET_ENDED:
            continue
        generated.write_outputs(outputs, lane, parameters, generated.read_state(lanes.states, lane))
    return num_ended


def advance_tiled(
    command: int,
    first: int,
    last: int,
    lanes: Any,
    step_limit: int,
    actions: Any,
    results: Any,
    outputs: Any,
) -> int:
    """Reset, step and observe a tile of lanes in three passes. LLVM can vectorise the last two."""
    if _has_bad_action(command, first, last, actions):
        return REFUSED
    if command == CHECK:
        return 0
    out_of_bounds, listed = new_flag(), new_list(_LONGEST_TILE)
    shared = generated.read_parameters(lanes.scalars, lanes.tables, 0, out_of_bounds)
    end, num_ended = first, 0
    while end < last:
        begin, end = end, end + _TILE if last - end >= _LONGEST_TILE else last
        for index in range(_list_ended(lanes, begin, end, listed)):
            lane = listed[index]
            assume(lane >= 0)
            _reset_lane(lanes, lane, _parameters_of(lanes, lane, shared, out_of_bounds))
            lanes.ended[lane] = command == STEP  # which tells the next pass to skip it
        if command == STEP:
            num_ended += _step_tile(
                lanes, begin, end, shared, step_limit, actions, results, out_of_bounds
            )
        for lane in range(begin, end):  # vectorised only as a loop that writes nothing else
            assume(lane >= 0)
            parameters = _parameters_of(lanes, lane, shared, out_of_bounds)
            state = generated.read_state(lanes.states, lane)
            generated.write_outputs(outputs, lane, parameters, state)
    if out_of_bounds[0]:
        raise IndexError("index is out of bounds")
    return num_ended


def _has_bad_action(command: int, first: int, last: int, actions: Any) -> bool:
    found = False
    if command == STEP or command == CHECK:  # noqa: SIM109
        for lane in range(first, last):
            assume(lane >= 0)
            found |= generated.is_refused(actions, lane)
    return found


def _parameters_of(lanes: Any, lane: int, shared: Any, out_of_bounds: Any) -> Any:
    if generated.PARAMETERS_VARY:
        return generated.read_parameters(lanes.scalars, lanes.tables, lane, out_of_bounds)
    return shared


def _reset_lane(lanes: Any, lane: int, parameters: Any) -> None:
    state = generated.initial(parameters, lane_generator(lanes.generators, lane), lanes.options)
    generated.write_state(lanes.states, lane, state)
    lanes.elapsed_steps[lane] = 0


def _step_lane(
    lanes: Any, lane: int, parameters: Any, step_limit: int, actions: Any, results: Any
) -> Any:
    """Step one lane, and return whether it ends."""
    state, action = generated.read_state(lanes.states, lane), generated.read_action(actions, lane)
    rng = lane_generator(lanes.generators, lane)
    new_state, reward, terminates = generated.transition(parameters, state, action, rng)
    generated.write_state(lanes.states, lane, new_state)
    lanes.elapsed_steps[lane] = elapsed = lanes.elapsed_steps[lane] + 1
    rewards, terminated, truncated = results
    rewards[lane], terminated[lane], truncated[lane] = reward, terminates, elapsed >= step_limit
    lanes.ended[lane] = ends = terminates | (elapsed >= step_limit)
    return ends


def _list_ended(lanes: Any, begin: int, end: int, listed: Any) -> int:
    """List the lanes that await a reset, with no branch to mispredict, and return their number."""
    found = 0
    for lane in range(begin, end):
        assume(lane >= 0)
        listed[found] = lane
        found += lanes.ended[lane]
    for index in range(found):  # unused since their last reset, these have left the cache
        prefetch(lane_generator(lanes.generators, listed[index]))
    return found


def _step_tile(
    lanes: Any,
    begin: int,
    end: int,
    shared: Any,
    step_limit: int,
    actions: Any,
    results: Any,
    out_of_bounds: Any,
) -> int:
    """Step the lanes that were not just reset, without a branch, and return how many end."""
    (rewards, terminated, truncated), error, num_ended = results, 0, 0
    # A mask that LLVM could see through would become masked stores, which some CPUs do slowly.
    every_bit = optimization_barrier(-1)
    for lane in range(begin, end):
        assume(lane >= 0)
        parameters = _parameters_of(lanes, lane, shared, out_of_bounds)
        state = generated.read_state(lanes.states, lane)
        action = generated.read_action(actions, lane)
        moves, was_out_of_bounds = not lanes.ended[lane], out_of_bounds[0]
        lanes.elapsed_steps[lane] = elapsed = lanes.elapsed_steps[lane] + moves
        # Without a store here, LLVM moves the reads above under the call's condition.
        truncated[lane] = truncates = elapsed >= step_limit
        # Most CPUs cannot look up a table for some lanes only. So with such a table, a lane that
        # was just reset takes a step too, and its result or its error is dropped.
        given = parameters, state, action, lane_generator(lanes.generators, lane)
        result, raised = attempt(generated.transition, given, moves | generated.HAS_FLAGGING_TABLE)
        error = max(error, choose(moves, raised, 0))
        out_of_bounds[0] = was_out_of_bounds | choose(moves, out_of_bounds[0], 0)
        moves &= raised == 0
        generated.write_state_bits(lanes.states, lane, result[0], choose(moves, every_bit, 0))
        rewards[lane] = choose(moves, result[1], 0.0)
        terminated[lane] = terminates = result[2] & moves
        lanes.ended[lane] = ends = terminates | truncates
        num_ended += ends
    raise_if_any(error)
    return num_ended
