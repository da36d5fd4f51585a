"""What a loop needs in case it runs for long: a way for Ctrl-C to end it, and to free its garbage.

Both cost a little, and keep a loop from being vectorised, so each loop gets only what it needs.
Work is counted in instructions, roughly.
"""

import enum
import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from gymcore_compiler import ir
from gymcore_compiler.runtime import compaction, heap, memory, signals

# Less work than this is not charged.
_LEAST_CHARGE = 1 << 13
# A loop that may charge counts as this much in the loop around it, for the times that it does not.
_UNCHARGED = 1 << 11
_C_CALL, _UNKNOWN_SIZE = 20, 512
_MOST_UNCOLLECTED = 8


class _Does(enum.Flag):
    NOTHING = 0
    LOAD = enum.auto()
    SET_FIELD = enum.auto()
    AUTHORS_CODE = enum.auto()
    #: A list's earlier blocks are smaller together than the one that it has.
    GROW_LIST = enum.auto()
    REMEMBER = enum.auto()
    ALLOCATE = enum.auto()
    CLEAR_ARENA = enum.auto()


class _Cost(NamedTuple):
    work: int
    does: _Does = _Does.NOTHING


class _Repeated(list[Any]):
    """The body of a loop that runs at most this many `times`, and charges nothing."""

    times = 1


_RECURSIVE = _Cost(_UNCHARGED, _Does.AUTHORS_CODE | _Does.ALLOCATE)
_costs: weakref.WeakKeyDictionary[ir.Function, _Cost] = weakref.WeakKeyDictionary()
_LOADS = set(ir.LOADS.values())


def _total(nodes: Iterable[Any], work: int = 0, does: _Does = _Does.NOTHING) -> _Cost:
    for node in nodes:
        if not isinstance(node, ir.Variable | int):
            cost = _cost(node)
            work += cost.work
            does = does | cost.does if cost.does else does
    return _Cost(work, does)


def _cost(node: Any) -> _Cost:
    match node:
        case ir.Apply(instruction, operands):
            does = _Does.LOAD if instruction in _LOADS else _Does.NOTHING
            if instruction is ir.store and isinstance(operands[1], int):
                does = _Does.SET_FIELD
            return _total(operands, _work_of(instruction, operands), does)
        case ir.Let(_, value):
            return _cost(value)
        case ir.Call(function, operands):
            return _total(operands, *_cost_of_function(function))
        case ir.If(ir.Apply(ir.rarely), _, otherwise):
            return _total(otherwise, 1)
        case ir.If(condition, then, otherwise):
            first, second = _total(then), _total(otherwise)
            return _total([condition], max(first.work, second.work), first.does | second.does)
        case ir.Assign(_, parts) | ir.Return(parts) | ir.Loop(parts) | ir.For(body=parts):
            return _total(parts, 1)
        case ir.AtLine():
            return _Cost(0, _Does.AUTHORS_CODE)
        case list():
            cost = _total(node)
            return _Cost(cost.work * getattr(node, "times", 1), cost.does)
    return _Cost(0)


def _work_of(instruction: ir.Instruction, operands: Sequence[Any]) -> int:
    if instruction in (signals.charge, signals.charge_endless):
        return _UNCHARGED
    if instruction in (ir.copy_bytes, ir.clear_bytes):
        return 1 + operands[-1] // 64 if isinstance(operands[-1], int) else _UNKNOWN_SIZE
    if instruction.name.startswith("call_"):
        return _UNKNOWN_SIZE
    return 1 if instruction.library is None else _C_CALL


def _cost_of_function(function: ir.Function) -> _Cost:
    if not _costs:
        for each, does in (
            (heap.allocate, _Does.ALLOCATE),
            (heap.remember, _Does.REMEMBER),
            (heap.grow_list, _Does.GROW_LIST),
            (heap.clear_arena, _Does.CLEAR_ARENA),
            (heap.release_arena, _Does.CLEAR_ARENA),
        ):
            _costs[each.function] = _Cost(10, does)
    if not function.code:  # as it is still being written
        return _RECURSIVE
    if function not in _costs:
        _costs[function] = _RECURSIVE
        _costs[function] = _total(function.code, 1)
    return _costs[function]


def _repeated(body: ir.Code, times: Any) -> ir.Code:
    result = _Repeated(body)
    result.times = max(times, 0)
    return result


def _is_short(length: Any, work: int) -> bool:
    return isinstance(length, int) and length * work <= _LEAST_CHARGE


class Charge(list[Any]):
    """The code that charges for all iterations of a loop before it begins."""

    def __init__(self, length: Any, work: int) -> None:
        is_long = ir.greater(length, _LEAST_CHARGE // work)
        super().__init__([ir.If(is_long, [signals.charge(ir.multiply(length, work))], [])])
        self.length, self.work = length, work


def _nested_charge(loop: ir.For) -> Charge | None:
    """Return the charge of a loop that is all of this one's body, and is always as long."""

    def varies(word: Any) -> bool:
        return word == loop.counter or any(map(varies, getattr(word, "operands", ())))

    match loop.body:
        case [Charge() as inner, ir.For()] if not varies(inner.length):
            return inner
    return None


def _charge_now_and_then(counter: Any, work: int, charge: ir.Instruction) -> Any:
    period = max(1 << (_LEAST_CHARGE // work).bit_length(), 4)
    return ir.If(ir.equal(counter & period - 1, period - 1), [charge(period * work)], [])


def guard_count(loop: ir.For) -> ir.Code:
    """Return the code for a counted loop, whose length is that of something in memory."""
    length = loop.last if loop.first == 0 else loop.last - loop.first
    if (inner := _nested_charge(loop)) is not None:  # one test serves all of an array's axes
        total = ir.multiply(length, inner.length)
        return [Charge(total, inner.work), loop._replace(body=loop.body[1:])]
    work, does = _total(loop.body, 1)
    if _is_short(length, work):
        return [loop._replace(body=[_repeated(loop.body, length)])]
    if _Does.AUTHORS_CODE in does and not loop.is_parallel:
        charge = _charge_now_and_then(loop.counter, work, signals.charge)
        return [loop._replace(body=[charge, loop.body])]
    return [Charge(length, work), loop]


def guard_loop(
    body: ir.Code,
    length: Any,
    is_library: bool,
    pointers: Sequence[ir.Variable],
    new_variable: Callable[[], ir.Variable],
) -> ir.Code:
    """Return the code for any other loop. `pointers` are those that it carries round."""
    work, does = _total(body, 1)
    does |= _Does.NOTHING if is_library else _Does.AUTHORS_CODE
    start: ir.Code = []
    head: ir.Code = []
    if is_short := _is_short(length, work):
        body = _repeated(body, length)
    elif length is not None and does == _Does.LOAD:  # it runs over an array or a list
        start.append(Charge(length, work))
    else:
        counter = new_variable()
        charge = signals.charge_endless if length is None and not is_library else signals.charge
        start.append(ir.Assign((counter,), (0,)))
        head += _charge_now_and_then(counter, work, charge), ir.Assign((counter,), (counter + 1,))
    has_garbage = _Does.ALLOCATE in does or (_Does.REMEMBER | _Does.AUTHORS_CODE) in does
    has_garbage &= not (is_short and length <= _MOST_UNCOLLECTED)
    if has_garbage and _Does.CLEAR_ARENA not in does:
        before, due, young = new_variable(), new_variable(), new_variable()
        extra = ir.load(ir.STATE, memory.EXTRA_BYTES)
        start += ir.Let((before,), extra), ir.Assign((due,), (before * 2 + memory.LEAST_GARBAGE,))
        collect = [
            signals.charge(signals.BUDGET),  # since large arrays are more work than they count for
            ir.Let((young,), compaction.begin(before)),
            *(ir.Assign((each,), (compaction.forward(young, each),)) for each in pointers),
            ir.Assign((due,), (compaction.finish(young),)),
        ]
        head.append(ir.If(ir.rarely(ir.greater(extra, due)), collect, []))
    return [*start, ir.Loop([*head, body])]
