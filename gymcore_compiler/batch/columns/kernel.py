"""The loop that steps or resets envs whose states lie in columns, with the time limit fused in.

A step returns how many episodes have ended, or `REFUSED`. Rules that draw or allocate run env by
env. Others run in passes over a tile of envs, of which LLVM can vectorise the last two.
"""

import functools
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from gymcore.dynamics.values import flatten_state
from gymcore.spaces.batched_spaces import array_bounds
from gymcore.spaces.batched_values import leaves
from gymcore_compiler import ir, listing
from gymcore_compiler.batch.columns import rules
from gymcore_compiler.batch.columns.plan import table_fields
from gymcore_compiler.batch.columns.signature import (
    ARGUMENTS,
    CHECK,
    RESET,
    STEP,
    KernelArrays,
    Signature,
)
from gymcore_compiler.batch.scheduler import REFUSED
from gymcore_compiler.errors import Unreachable
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.inference import TypeTable
from gymcore_compiler.frontend.operations import arrays, storage
from gymcore_compiler.frontend.operations.broadcasting import elementwise
from gymcore_compiler.frontend.program import Function, Options, Program
from gymcore_compiler.frontend.values import Value, unpack
from gymcore_compiler.ir import LOADS, STATE, STORES, equal, load, select, store
from gymcore_compiler.runtime import generators, heap, memory, types
from gymcore_compiler.runtime.objects import Authors
from gymcore_compiler.translation import translate

# A tile stays in the cache from pass to pass. The last one takes in the rest, so that which envs
# are in the scalar tail of a vectorised loop does not depend on where a thread's span begins.
_TILE = memory.SCRATCH_WORDS
# In `truncated`, this marks an env whose step in a vectorised loop may have raised.
_DOUBTFUL = 2
_load_flag, _store_flag = LOADS["u1"], STORES["u1"]


def translate_dynamics(authors: Authors, varying: frozenset[Any], signature: Signature) -> Program:
    """Translate the kernel."""

    def main(b: Builder, *given: Value) -> Value:
        return Value(types.INT, (_Writer(b, signature, *(each.word for each in given)).write(),))

    table = TypeTable(authors, varying)
    table.inlines_numbers = True
    return translate(table, ARGUMENTS, main, Options(is_fast=signature.is_fast))


def _may_always_raise(write: Callable[..., None]) -> Callable[..., None]:
    """Go on with the rest of the kernel after a rule that always raises."""

    def write_what_is_reached(*args: Any, **kwargs: Any) -> None:
        with suppress(Unreachable):
            write(*args, **kwargs)

    return write_what_is_reached


def _has_loop(function: ir.Function) -> bool:
    """Tell whether a function, or one that it calls, has a loop."""
    waiting = [each.code for each in (function, *listing.callees(function))]
    while waiting:
        for node in waiting.pop():
            if isinstance(node, ir.Loop | ir.For):
                return True
            if isinstance(node, list | tuple):
                waiting.append(list(node))
    return False


class _Writer:
    def __init__(self, b: Builder, signature: Signature, *words: Any) -> None:
        self._b, self._signature = b, signature
        self._command, self._first, self._last, own, self._limit, actions, results, outputs = words
        self._is_step = b.let(equal(self._command, STEP))
        objects = KernelArrays(*self._items(own, len(KernelArrays._fields)))
        self._data = KernelArrays._make([*map(self._data_of, objects[:-1]), ()])
        self._state_stride, self._scalar_stride, self._count = (
            self._length(each, 1) for each in (objects.states, objects.scalars, objects.info_dtypes)
        )
        self._num_watched = self._length(objects.watched, 0)
        for row, code in signature.state_codes:
            rules.note_state_code(b, row, code)
        tables = self._items(objects.tables, len(signature.specialisation.tables))
        self._tables = [(self._data_of(each), self._length(each, 0)) for each in tables]
        self._actions, self._outputs, (self._rewards, self._terminated, self._truncated) = (
            list(map(self._data_of, self._items(each, count)))
            for each, count in (
                (actions, len(signature.action_dtypes)),
                (outputs, len(signature.plan.outputs)),
                (results, 3),
            )
        )
        example = signature.plan.state
        self._kinds = [kind for _, kind, _ in flatten_state(example, example)]
        self._shared = None if signature.specialisation.varies else self._read_parameters(0)
        self._num_ended = b.variable()

    # ---- One env's values ----

    def _items(self, objects: Any, count: int) -> list[Any]:
        return [self._b.let(load(objects, memory.TUPLE_ITEMS + k)) for k in range(count)]

    def _data_of(self, array: Any) -> Any:
        return self._b.let(load(array, memory.ARRAY_DATA))

    def _length(self, array: Any, axis: int) -> Any:
        return self._b.let(load(load(array, memory.ARRAY_SHAPE), axis))

    def _read_parameters(self, env: Any) -> Value:
        b, signature, tables = self._b, self._signature, {}
        described = zip(signature.specialisation.tables, self._tables, strict=True)
        for name, (table, (data, rows)) in zip(
            table_fields(signature.record), described, strict=True
        ):
            kind, row = rules.table_type(b, table), select(ir.greater(rows, 1), env, 0)
            tables[name] = storage.load(
                b, kind, b.let(data + row * (8 * len(types.words_of(kind))))
            )
        stride = self._scalar_stride
        column = b.let(select(ir.greater(stride, 1), env, 0))
        return rules.read_record(
            b,
            signature.record,
            lambda row: load(self._data.scalars, stride * row + column),
            signature.specialisation.parameters,
            tables,
        )

    def _parameters(self, env: Any) -> Value:
        return self._shared or self._read_parameters(env)

    def _state_place(self, row: int, env: Any) -> tuple[Any, Any]:
        return self._data.states, self._state_stride * row + env

    def _code_place(self, row: int, env: Any) -> tuple[Any, Any]:
        return self._data.state_codes, self._state_stride * row + env

    def _state(self, env: Any) -> Value:
        b, numbers = self._b, []
        for row, kind in enumerate(self._kinds):
            number = rules.from_word(b, kind, load(*self._state_place(row, env)))
            code = functools.partial(_load_flag, *self._code_place(row, env))
            numbers.append(rules.in_its_class(b, number, row, code))
        return rules.build_state(self._signature.plan.state, iter(numbers))

    def _write_state(self, env: Any, numbers: Value, mask: Any = None) -> None:
        def write(dtype: str, place: tuple[Any, Any], word: Any) -> None:
            if mask is not None:
                old = self._b.let(LOADS[dtype](*place))
                word = old ^ ((old ^ word) & mask)
            self._b.emit(STORES[dtype](*place, word))

        for row, (number, code) in enumerate(map(unpack, unpack(numbers))):
            write("i8", self._state_place(row, env), rules.as_word(number))
            if len(rules.state_codes(self._b, row)) > 1:
                write("u1", self._code_place(row, env), code.word)

    def _generator(self, env: Any) -> Value:
        address = self._b.let(self._data.generators + env * (8 * generators.WORDS))
        return Value(self._b.table.reference(np.random.Generator, "column"), (address,))

    def _action_leaves(self, env: Any) -> list[Callable[[int], Value]]:
        def read(data: Any, dtype: Any, size: int, place: int) -> Value:
            return arrays.View(dtype, data, 0, [], []).load(self._b, env * size + place)

        sizes = (math.prod(leaf.shape) for leaf, _ in leaves(self._signature.action_space))
        each = zip(self._actions, self._signature.action_dtypes, sizes, strict=True)
        return [functools.partial(read, *facts) for facts in each]

    def _step_arguments(self, env: Any) -> list[Value]:
        action = rules.build_action(self._signature.action_space, iter(self._action_leaves(env)))
        return [self._parameters(env), self._state(env), action, self._generator(env)]

    # ---- Calls of the rules ----

    def _function(self, rule: Callable[..., Value], args: Sequence[Value]) -> Function:
        body = functools.partial(rule, self._signature)
        return self._b.function_for(rule, [each.type for each in args], body, rule.__name__)

    def _call(self, rule: Callable[..., Value], args: Sequence[Value], is_rare: bool) -> Value:
        function = self._function(rule, args)
        if not is_rare:
            return self._b.call_function(function, args)

        def body(b: Builder, *given: Value) -> Value:
            return b.call_function(function, given)

        kinds = [each.type for each in args]
        apart = self._b.function_for((rule, "rare"), kinds, body, f"rare_{rule.__name__}")
        apart.instructions.inline = False
        return self._b.call_function(apart, args)

    def _speculate(
        self, rule: Callable[..., Value], args: Sequence[Value], is_due: Any = None
    ) -> tuple[Value, Any]:
        """Return a rule's result, and whether it may have raised. Both are idle unless `is_due`."""
        b, function = self._b, self._function(rule, args)
        result, is_doubtful = b.fresh(function.result), b.variable()
        words = (word for each in args for word in each.words)
        call, targets = (
            function.instructions(*words, speculative=True),
            (*result.words, is_doubtful),
        )
        if is_due is None or not _has_loop(function.instructions):
            b.emit(ir.Let(targets, call))
            return result, is_doubtful
        # A loop need not end for an action that Python would never have been given.
        b.emit(ir.Assign(targets, tuple(ir.as_word(0, each.kind) for each in targets)))
        with b.when(is_due):
            b.emit(ir.Let(found := tuple(b.variable(each.kind) for each in targets), call))
            b.emit(ir.Assign(targets, found))
        return result, is_doubtful

    def _preview(self, rule: Callable[..., Value], arguments: Callable[[Any], Any]) -> Function:
        with self._b.block():
            return self._function(rule, arguments(self._b.variable()))

    # ---- What is done to one env ----

    def _enter(self, env: Any) -> None:
        self._b.emit(store(STATE, memory.ENV_INDEX, env))

    def _leave(self, rule: Callable[..., Value], args: Sequence[Value]) -> None:
        if heap.allocate.function in listing.callees(self._function(rule, args).instructions):
            self._b.emit(heap.clear_arena())

    @_may_always_raise
    def _reset(self, env: Any) -> None:
        b, signature = self._b, self._signature
        args = [self._parameters(env), self._generator(env)]
        if (record := signature.dynamics.options) is not None:
            word = functools.partial(load, self._data.options)
            known = signature.specialisation
            args.append(rules.read_record(b, record, word, known.options, {}, known.odd_defaults))
        self._write_state(env, self._call(rules.initial, args, is_rare=False))
        self._leave(rules.initial, args)
        b.emit(store(self._data.elapsed_steps, env, 0))

    def _write_results(self, env: Any, reward: Any, terminates: Any, truncates: Any) -> None:
        self._b.code += [
            STORES["f8"](self._rewards, env, reward),
            _store_flag(self._terminated, env, terminates),
            _store_flag(self._truncated, env, truncates),
        ]

    def _note_end(self, env: Any, ends: Any) -> None:
        self._b.emit(_store_flag(self._data.ended, env, ends := self._b.let(ends)))
        self._b.emit(ir.Assign((self._num_ended,), (self._num_ended + ends,)))

    @_may_always_raise
    def _step(self, env: Any, is_rare: bool = False) -> None:
        b, args = self._b, self._step_arguments(env)
        numbers, reward, terminates = unpack(self._call(rules.transition, args, is_rare))
        self._write_state(env, numbers)
        self._leave(rules.transition, args)
        elapsed = b.let(load(self._data.elapsed_steps, env) + 1)
        b.emit(store(self._data.elapsed_steps, env, elapsed))
        truncates = b.let(ir.greater_equal(elapsed, self._limit))
        self._write_results(env, reward.word, terminates.word, truncates)
        self._note_end(env, truncates | terminates.word)

    def _observe_arguments(self, env: Any) -> list[Value]:
        return [self._parameters(env), self._state(env)]

    @_may_always_raise
    def _observe(self, env: Any, is_rare: bool = False) -> None:
        args = self._observe_arguments(env)
        self._write_outputs(env, self._call(rules.outputs, args, is_rare))
        self._leave(rules.outputs, args)

    def _write_outputs(self, env: Any, results: Value) -> None:
        b, outputs = self._b, self._signature.plan.outputs
        for number, (dtypes, pieces) in enumerate(map(unpack, unpack(results))):
            output, data = outputs[number], self._outputs[number]
            if number in b.program.facts.get("varying_infos", ()):
                cell = self._count * number + env
                b.emit(STORES["u2"](self._data.info_dtypes, cell, dtypes.word))
            place, dtype = b.let(env * math.prod(output.shape)), output.dtype
            for piece in unpack(pieces):
                if not isinstance(piece.type, types.Array):
                    b.emit(STORES[dtype.str[1:]](data, place, piece.word))
                    place += 1
                    continue
                shape = list(output.shape[-len(piece.type.shape) :])
                start = b.let(data + place * dtype.itemsize)
                row = arrays.View(dtype, memory.EXTERNAL, start, shape, arrays.c_strides(b, shape))
                convert = functools.partial(rules.convert_item, target=types.scalar_of(dtype))
                elementwise(b, ("output", dtype), convert, [piece], row.value(), may_overlap=False)
                place += math.prod(shape)

    # ---- The loops ----

    def write(self) -> Any:
        """Write the kernel, and return its result."""
        b = self._b
        with b.when(ir.less_equal(self._command, CHECK)):
            self._check_actions()
        b.emit(ir.If(equal(self._command, CHECK), [ir.Return((0,))], []))
        b.emit(ir.Assign((self._num_ended,), (0,)))
        transition = self._preview(rules.transition, self._step_arguments)
        if transition.result is types.NEVER or listing.has_effects(transition.instructions):
            self._env_by_env()
        else:
            self._tile_by_tile()
        rows = range(len(self._kinds))
        b.program.facts["state_codes"] = {(i, x) for i in rows for x in rules.state_codes(b, i)}
        return self._num_ended

    def _check_actions(self) -> None:
        b, found = self._b, self._b.variable()
        b.emit(ir.Assign((found,), (0,)))
        with b.count(0, select(equal(self._first, 0), self._num_watched, 0)) as row:
            address, word = (load(self._data.watched, 2 * row + k) for k in range(2))
            b.emit(ir.If(ir.not_equal(load(address, 0), word), [ir.Return((REFUSED,))], []))
        with b.count(self._first, self._last, is_parallel=True) as env:
            spaces = (leaf for leaf, _ in leaves(self._signature.action_space))
            for space, read in zip(spaces, self._action_leaves(env), strict=True):
                bounds = zip(
                    *(np.ravel(each).tolist() for each in array_bounds(space)), strict=True
                )
                for place, (low, high) in enumerate(bounds):
                    word = read(place).word
                    if space.dtype.kind == "f":
                        is_bad = ir.not_equal(word, word)
                    else:
                        is_bad = ir.less(word, int(low)) | ir.greater(
                            word, min(int(high), 2**63 - 1)
                        )
                    b.emit(ir.Assign((found,), (found | is_bad,)))
        b.emit(ir.If(found, [ir.Return((REFUSED,))], []))

    def _env_by_env(self) -> None:
        b = self._b
        with b.count(self._first, self._last) as env:
            self._enter(env)
            with b.block() as reset:
                self._reset(env)
                b.emit(_store_flag(self._data.ended, env, 0))
                with b.when(self._is_step):
                    self._write_results(env, 0.0, 0, 0)
            with b.block() as step:
                self._step(env)
            skip = ir.If(ir.not_equal(self._command, RESET), [ir.Jump.CONTINUE], [])
            otherwise = ir.If(self._is_step, step, [skip])
            b.emit(ir.If(_load_flag(self._data.ended, env), reset, [otherwise]))
            self._observe(env)

    def _tile_by_tile(self) -> None:
        b, end = self._b, self._b.variable()
        b.emit(ir.Assign((end,), (self._first,)))
        with b.block(ir.Loop):
            b.emit(ir.If(equal(end, self._last), [ir.Jump.BREAK], []))
            b.emit(ir.Let((begin := b.variable(),), end))
            is_last = ir.less(self._last - begin, 2 * _TILE)
            b.emit(ir.Assign((end,), (select(is_last, self._last, begin + _TILE),)))
            self._reset_tile(begin, end)
            with b.when(self._is_step):
                self._step_tile(begin, end)
            self._observe_tile(begin, end)

    def _reset_tile(self, begin: Any, end: Any) -> None:
        """List the envs that await a reset, with no branch to mispredict, and then reset them."""
        b, found, listed = self._b, self._b.variable(), STATE + 8 * memory.SCRATCH
        b.emit(ir.Assign((found,), (0,)))
        with b.count(begin, end) as env:
            b.emit(STORES["u4"](listed, found, env))
            b.emit(ir.Assign((found,), (found + _load_flag(self._data.ended, env),)))
        with b.count(0, found) as place:  # unused since their last reset, these have left the cache
            b.emit(ir.prefetch(self._generator(LOADS["u4"](listed, place)).word))
        with b.count(0, found) as place:
            self._enter(env := b.let(LOADS["u4"](listed, place)))
            self._reset(env)
            b.emit(_store_flag(self._data.ended, env, self._is_step))  # for the next pass to skip

    def _step_tile(self, begin: Any, end: Any) -> None:
        """Step all envs without a branch, and drop the results of those that were just reset."""
        b, has_doubts = self._b, self._b.variable()
        # A mask that LLVM could see through would become masked stores, which some CPUs do slowly.
        every_bit = b.let(ir.opaque(-1))
        b.emit(ir.Assign((has_doubts,), (0,)))
        with b.count(begin, end, is_parallel=True) as env:
            is_due = b.let(equal(_load_flag(self._data.ended, env), 0))
            args = self._step_arguments(env)
            result, is_doubtful = self._speculate(rules.transition, args, is_due)
            numbers, reward, terminates = unpack(result)
            is_doubtful = b.let(is_doubtful & is_due)
            moves = b.let(is_due ^ is_doubtful)
            self._write_state(env, numbers, b.let(select(moves, every_bit, 0)))
            elapsed = b.let(load(self._data.elapsed_steps, env) + moves)
            b.emit(store(self._data.elapsed_steps, env, elapsed))
            truncates = b.let(ir.greater_equal(elapsed, self._limit) & moves)
            terminates = b.let(moves & terminates.word)
            marked = truncates | is_doubtful * _DOUBTFUL
            self._write_results(env, select(moves, reward.word, 0.0), terminates, marked)
            self._note_end(env, truncates | terminates)
            b.emit(ir.Assign((has_doubts,), (has_doubts | is_doubtful,)))
        with b.when(has_doubts), b.count(begin, end) as env:  # noqa: SIM117
            with b.when(equal(_load_flag(self._truncated, env), _DOUBTFUL)):
                self._enter(env)
                self._step(env, is_rare=True)

    def _observe_tile(self, begin: Any, end: Any) -> None:
        b, function = self._b, self._preview(rules.outputs, self._observe_arguments)
        is_pure = function.result is not types.NEVER and "p" not in types.words_of(function.result)
        is_pure = is_pure and not listing.has_effects(function.instructions)
        b.emit(ir.Assign((has_doubts := b.variable(),), (int(not is_pure),)))
        if is_pure:
            with b.count(begin, end, is_parallel=True) as env:
                results, is_doubtful = self._speculate(rules.outputs, self._observe_arguments(env))
                self._write_outputs(env, results)
                b.emit(ir.Assign((has_doubts,), (has_doubts | is_doubtful,)))
        with b.when(has_doubts), b.count(begin, end) as env:
            self._enter(env)
            self._observe(env, is_rare=is_pure)
