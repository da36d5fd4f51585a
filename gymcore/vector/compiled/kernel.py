"""The loop that steps or resets lanes, with the time limit and autoreset fused in.

It has two forms. In the plain one, each lane in its turn is reset or stepped, and observed. The
other works `IN_PASSES` over a tile of lanes, so that LLVM can vectorise all but the first pass:
it resets the lanes that have ended, steps the others, and then observes every lane.
"""

from typing import Any

from gymcore.vector.compiled.deferring import attempt, raise_if_any
from gymcore.vector.compiled.generator import lane_generator, prefetch
from gymcore.vector.compiled.plan import (
    CHECK,
    MARKED,
    REFUSED,
    RESET_ENDED,
    RESET_MARKED,
    STEP,
)
from gymcore.vector.compiled.primitives import assume, choose, hidden, new_flag, new_list

# A tile stays in the cache from pass to pass. The last one takes in the rest, so that which lanes
# are left over from a vectorised loop does not depend on where a thread's span begins.
_TILE = 2048
_LONGEST_TILE = 2 * _TILE
# The age of a lane between the pass that resets it and the pass that steps the others.
_JUST_RESET = -1

# Linked in for each batch: three switches, and the functions of `glue`.
PARAMETERS_VARY = IN_PASSES = False
# Most CPUs cannot look up a table for some lanes only. So if a fast kernel has one, a lane that was
# just reset takes a step too, and drops its result or its error.
STEPS_ALL = False
transition: Any = None
start: Any = None
read_parameters: Any = None
read_state: Any = None
write_state: Any = None
write_state_bits: Any = None
read_action: Any = None
is_refused: Any = None
write_outputs: Any = None


def advance(
    command: int,
    first: int,
    last: int,
    step_limit: int,
    states: Any,
    ages: Any,
    generators: Any,
    scalars: Any,
    tables: Any,
    options: Any,
    actions: Any,
    rewards: Any,
    terminated: Any,
    truncated: Any,
    outputs: Any,
) -> int:
    """Run `command` on a range of lanes, and return how many have ended and await a reset."""
    if command == STEP or command == CHECK:  # noqa: SIM109
        refused = False
        for lane in range(first, last):
            assume(lane >= 0)  # so no index counts from the end
            refused |= is_refused(actions, lane)
        if refused or command == CHECK:
            return REFUSED if refused else 0
    waiting, strayed, listed = 0, new_flag(), new_list(_LONGEST_TILE)
    parameters = read_parameters(scalars, tables, 0, strayed)
    # A mask that LLVM could see through would become masked stores, which some CPUs do slowly.
    end, every_bit = first, hidden(-1)
    while end < last:
        begin, end = end, end + _TILE if IN_PASSES and last - end >= _LONGEST_TILE else last
        turns = _list_ended(ages, generators, begin, end, listed) if IN_PASSES else end - begin
        for turn in range(turns):
            lane = listed[turn] if IN_PASSES else begin + turn
            assume(lane >= 0)
            if PARAMETERS_VARY:
                parameters = read_parameters(scalars, tables, lane, strayed)
            age, rng = ages[lane], lane_generator(generators, lane)
            if age < 0 and (command != RESET_MARKED or age == MARKED):
                write_state(states, lane, start(parameters, rng, options))
                ages[lane] = _JUST_RESET if IN_PASSES and command == STEP else 0
                if not IN_PASSES and command == STEP:
                    rewards[lane], terminated[lane], truncated[lane] = 0.0, False, False
            elif not IN_PASSES and command == STEP:
                state, reward, done = transition(
                    parameters, read_state(states, lane), read_action(actions, lane), rng
                )
                write_state(states, lane, state)
                age += 1
                late = age >= step_limit
                rewards[lane], terminated[lane], truncated[lane] = reward, done, late
                over = done | late
                ages[lane] = ~age if over else age
                waiting += over
            elif command == RESET_ENDED:
                continue
            else:
                waiting += age < 0
            if not IN_PASSES:
                write_outputs(outputs, lane, parameters, read_state(states, lane))
        if IN_PASSES and command == STEP:
            error = 0
            for lane in range(begin, end):
                assume(lane >= 0)
                if PARAMETERS_VARY:
                    parameters = read_parameters(scalars, tables, lane, strayed)
                now, action = read_state(states, lane), read_action(actions, lane)
                moves, age, had_strayed = ages[lane] != _JUST_RESET, ages[lane] + 1, strayed[0]
                # Without a store here, LLVM moves the reads above under the call's condition.
                truncated[lane] = late = age >= step_limit
                given = parameters, now, action, lane_generator(generators, lane)
                result, raised = attempt(transition, given, moves | STEPS_ALL)
                error = max(error, choose(moves, raised, 0))
                strayed[0] = had_strayed | choose(moves, strayed[0], 0)
                moves &= raised == 0
                write_state_bits(states, lane, result[0], choose(moves, every_bit, 0))
                rewards[lane] = choose(moves, result[1], 0.0)
                terminated[lane] = ends = result[2] & moves
                ages[lane] = choose(ends | late, ~age, age)
                waiting += ends | late
            raise_if_any(error)
        if IN_PASSES:  # LLVM vectorises this only in a loop that writes nothing else
            for lane in range(begin, end):
                assume(lane >= 0)
                if PARAMETERS_VARY:
                    parameters = read_parameters(scalars, tables, lane, strayed)
                write_outputs(outputs, lane, parameters, read_state(states, lane))
    if strayed[0]:
        raise IndexError("index is out of bounds")
    return waiting


def _list_ended(ages: Any, generators: Any, begin: int, end: int, listed: Any) -> int:
    """List the lanes that await a reset, with no branch to mispredict, and return their number."""
    found = 0
    for lane in range(begin, end):
        assume(lane >= 0)
        listed[found] = lane
        found += ages[lane] < 0
    for place in range(found):  # unused since their last reset, these have left the cache
        prefetch(lane_generator(generators, listed[place]))
    return found
