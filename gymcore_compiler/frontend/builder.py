"""Writing one function: temporaries, branches, loops, conversions and calls of other functions."""

import itertools
import operator
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, NoReturn, TypeAlias

import numpy as np

from gymcore.error import DynamicsError
from gymcore_compiler import ir
from gymcore_compiler.errors import Unreachable, Unsupported, WrongType
from gymcore_compiler.frontend import long_loops
from gymcore_compiler.frontend.program import Context, Function, Program, PythonCall
from gymcore_compiler.frontend.values import (
    NONE,
    Value,
    const,
    kinds_of,
    pack,
    runtime,
    unpack,
    zeros,
)
from gymcore_compiler.ir import STATE, Code, Word
from gymcore_compiler.runtime import memory, signals, types
from gymcore_compiler.runtime.assumptions import RECURSION_LIMIT
from gymcore_compiler.runtime.types import NEVER, Const, Tuple, Union

#: A variable that some ways to here have not set. An untracked one is not even kept on the others.
UNSET, UNTRACKED = Value(Const(object())), Value(Const(object()))
_RESULT = "<result>"
_LOST_STOP = "next() has no item left inside a generator, `map` or the like: give it a default"
_MOST_ROUNDS = 12
_WORK_OF_CALL = 512
# What counts against Python's recursion limit before `step`, and for a call by an operator or so.
_FRAMES_OF_CALLERS, _FRAMES_OF_OTHER_CALL = 100, 4
_TOO_DEEP = (
    f"a function calls itself {memory.MAX_DEPTH:,} times, or so often that Python may raise "
    "RecursionError"
)
_COMPARISONS = {ir.equal: operator.eq, ir.not_equal: operator.ne, ir.less: operator.lt}
_COMPARISONS |= {ir.less_equal: operator.le, ir.greater: operator.gt, ir.greater_equal: operator.ge}
#: A `bool` if it is known, and otherwise a word.
Condition: TypeAlias = Any
Variables = dict[Any, Value]
#: A way out of a branch or a loop: the code to add to, and the variables there.
Exit = tuple[Code, Variables]


def _always_holds(condition: Condition) -> bool:
    """Tell whether a condition is True, or a comparison of literals that holds."""
    if not (isinstance(condition, ir.Apply) and condition.instruction in _COMPARISONS):
        return condition is True
    pair: Any = [float(x.text) if isinstance(x, ir.Float) else x for x in condition.operands]
    is_known = all(isinstance(x, int | float) and abs(x) < 2**63 for x in pair)
    return is_known and _COMPARISONS[condition.instruction](*pair)


def _refusal(limit: str) -> str:
    return f'{limit}. To run it uncompiled, use vectorization_mode="sync".'


@dataclass
class Loop:
    """The ways out of the loop that is being written, and back to its start."""

    breaks: list[Exit] = field(default_factory=list)
    continues: list[Exit] = field(default_factory=list)
    #: What `continue` is written as.
    next_iteration: ir.Jump = ir.Jump.CONTINUE


class Builder:
    """Writes one function. A variable is bound to a `Value`, whose words never change."""

    def __init__(self, program: Program) -> None:
        self.program, self.table = program, program.table
        self.code: Code = []
        self.variables: Variables = {}
        #: The type of the function's result, if its body has written `return` statements.
        self.returned: Any = NEVER
        #: The words that are known to point to a global.
        self.global_words: set[Word] = set()
        #: The words that are known to be the blocks of new arrays.
        self.new_blocks: set[Word] = set()
        #: The number of places so far that draw random numbers.
        self.draws = 0
        #: The latest call of a function by its name, and what it adds to Python's depth.
        self.plain_call: tuple[Any, int] = None, 0
        self._names = itertools.count()
        self._function: Function | None = None

    def call(self, function: Any, /, *args: Any, **kwargs: Any) -> Value:
        """Translate a call. Anything that is no `Value` is a constant."""
        keywords = {name: const(value) for name, value in kwargs.items()}
        return self.program.call(self, const(function), list(map(const, args)), keywords)

    @property
    def is_in_any_order(self) -> bool:
        """Whether this code runs for each item of a set."""
        return Context.IN_ANY_ORDER in self.program.context

    @contextmanager
    def only_in(self, context: Context) -> Iterator[None]:
        """Write code in a context."""
        outer, self.program.context = self.program.context, context
        try:
            yield
        finally:
            self.program.context = outer

    def within(self, more: Context, is_so: bool = True) -> AbstractContextManager[None]:
        """Write code in the present context, and if it `is_so` in another too."""
        return self.only_in(self.program.context | (more if is_so else Context.NONE))

    @contextmanager
    def in_any_order(self, is_so: bool = True) -> Iterator[None]:
        """Write a loop over a set, and refuse the effects that would show its order."""
        draws = self.draws
        with self.within(Context.IN_ANY_ORDER, is_so):
            yield
        if is_so and self.draws > draws:
            raise Unsupported("a set's order is not known in compiled code: use sorted()")

    def in_iterator(self, is_so: bool = True) -> AbstractContextManager[None]:
        """Write the code that makes an iterator's item."""
        return self.within(Context.IN_ITERATOR, is_so and self.table.raises_stop)

    def prepare_stop(self) -> None:
        """Prepare to raise `StopIteration`, which would end an iterator or become another error."""
        self.table.has_changed |= not self.table.raises_stop
        self.table.raises_stop = True
        self.require(Context.IN_ITERATOR not in self.program.context, _LOST_STOP)

    def emit(self, statement: Any) -> None:
        """Add a statement."""
        self.code.append(statement)

    def comment(self, start: int, text: str | PythonCall) -> None:
        """Have a listing show a text beside the statements of this block from `start` on."""
        self.program.comments |= {id(each): (each, text) for each in self.code[start:]}

    def name_of(self, value: Value) -> str:
        """Return the author's name for a value of one word, or else nothing."""
        labels = self._function.labels if self._function else {}
        return labels.get(getattr(value.word, "name", ""), "")

    def variable(self, kind: str = "i") -> ir.Variable:
        """Return a new variable."""
        return ir.Variable(f"t{next(self._names)}", kind)

    def label(self, value: Value, name: str) -> None:
        """Have a listing show the author's name for a value, unless it has one already."""
        if self._function is None:
            return
        fields = types.field_names(value.type.cls) if isinstance(value.type, Tuple) else ()
        for field_name, part in zip(fields, unpack(value), strict=False) if fields else ():
            self.label(part, field_name)
        for word in value.words:
            if isinstance(word, ir.Variable):
                self._function.labels.setdefault(word.name, name)

    def let(self, word: Word) -> Any:
        """Return a variable that holds the value of an expression, or a literal as it is."""
        if not isinstance(word, ir.Apply | ir.Call):
            return word
        self.emit(ir.Let((variable := self.variable(word.kind),), word))
        return variable

    def scalar(self, kind: Any, expression: Condition) -> Value:
        """Return the number that an expression gives."""
        if isinstance(expression, bool):
            return const(kind.cls(expression))
        word = self.let(ir.as_word(expression, kinds_of(kind)))
        if kind.cls is np.uint64:  # which is held as an int64
            self.require(ir.greater_equal(word, 0), "a uint64 must be below 2**63 in compiled code")
        return Value(kind, (word,))

    def fresh(self, kind: Any) -> Value:
        """Return new variables for a value of this type."""
        return Value(kind, tuple(map(self.variable, kinds_of(kind))))

    def check(self, condition: Condition, error: type[BaseException], message: str) -> None:
        """Raise at run time unless the condition holds."""
        if condition is False:
            self.fail(error, message)
        if not _always_holds(condition) and self.program.options.is_checked:
            self.emit(ir.check(condition, self.program.error(error, message)))

    def position(self, index: Word, length: Word) -> Any:
        """Return an index, which may count from the end, as one within `length`, or raise."""
        return self.let(ir.position(index, length) if self.program.options.is_checked else index)

    def fail(self, error: Any, detail: Any, details: Code | None = None) -> NoReturn:
        """Raise at run time."""
        self.emit(ir.Stop(self.program.error(error, detail), details or []))
        raise Unreachable

    def refuse(self, limit: str) -> NoReturn:
        """Raise `CompileError` at run time, where Python would carry on."""
        self.fail(DynamicsError, _refusal(limit))

    def require(self, condition: Condition, limit: str) -> None:
        """Refuse at run time unless the condition holds."""
        self.check(condition, DynamicsError, _refusal(limit))

    @contextmanager
    def block(self, statement: Callable[[Code], Any] | None = None) -> Iterator[Code]:
        """Write the body of `statement(body)`. Without that, the caller places the code."""
        outer, self.code = self.code, []
        if statement is not None:
            outer.append(statement(self.code))
        try:
            yield self.code
        finally:
            self.code = outer

    def when(self, condition: Word) -> AbstractContextManager[Code]:
        """Write the body of an `if`, which must set no variable of Python's."""
        return self.block(lambda body: ir.If(condition, body, []))

    @contextmanager
    def count(self, first: Word, last: Word, is_parallel: bool = False) -> Iterator[Any]:
        """Write the body of an `ir.For`, which must set no variable of Python's."""
        counter, place = self.variable(), self.code
        try:
            with self.block() as body:
                yield counter
        finally:
            loop = ir.For(counter, first, last, body, is_parallel)
            place += long_loops.guard_count(loop) if self.program.options.is_checked else [loop]

    def charge(self, count: Word, work: int) -> None:
        """Count the instructions of a loop in C, so that Ctrl-C soon ends a loop around it."""
        if self.program.options.is_checked:
            self.emit(long_loops.Charge(count, work))

    def guarded(self, body: Callable[[], Value]) -> Value:
        """Return `body()`, with what is a `TypeError` in Python as one at run time."""
        try:
            return body()
        except WrongType as error:
            self.fail(error.raises, str(error))

    def choose(
        self, condition: Condition, then: Callable[[], Value], otherwise: Callable[[], Value]
    ) -> Value:
        """Write an `if` with an `else`, and return the value of the branch that is taken."""
        if isinstance(condition, bool):
            return then() if condition else otherwise()
        return self.branch([(condition, then), (True, otherwise)])

    def branch(self, cases: Sequence[tuple[Any, Callable[[], Value]]]) -> Value:
        """Write a chain of branches. The last is taken whatever its condition."""
        if len(cases) == 1:
            return cases[0][1]()
        before, exits, place = self.variables, [], self.code
        for index, (condition, body) in enumerate(cases):
            self.variables = dict(before)
            with self.block() as code, suppress(Unreachable):
                exits.append(self.exit(self.guarded(body)))
            rest: Code = []
            place.append(code if index == len(cases) - 1 else ir.If(condition, code, rest))
            place = rest
        return self.merge(exits)

    def exit(self, result: Value = NONE) -> Exit:
        """Mark a way out, where `merge` will add its assignments."""
        self.emit(assignments := list[Any]())
        return assignments, {**self.variables, _RESULT: result}

    def merge(self, exits: Sequence[Exit]) -> Value:
        """Go on where these ways meet, and return their result."""
        if not exits:
            raise Unreachable
        merged, differing = {}, {}
        for name in dict.fromkeys(name for _, variables in exits for name in variables):
            values = [variables.get(name, UNSET) for _, variables in exits]
            if all(value == values[0] for value in values):
                merged[name] = values[0]
            elif UNTRACKED in values or (UNSET in values and name not in self.program.tracked):
                merged[name] = UNTRACKED
            else:
                differing[name] = self.fresh(self.table.join_all(value.type for value in values))
        for each in exits:
            self._assign(each, differing)
        self.variables = merged | differing
        return self.variables.pop(_RESULT)

    def _assign(self, way: Exit, targets: Variables) -> None:
        """Give the targets the values that their variables have on one way, all at once."""
        with self.block() as code:
            values = [self.convert(way[1].get(n, UNSET), each.type) for n, each in targets.items()]
            names = [word for target in targets.values() for word in target.words]
            words = [word for value in values for word in value.words]
            pairs = [pair for pair in zip(names, words, strict=True) if pair[0] != pair[1]]
            code += [ir.Assign(*zip(*pairs, strict=True))] if pairs else []
        way[0].append(code)

    def loop(
        self,
        names: Iterable[Any],
        body: Callable[[Loop], None],
        length: Word | None,
        is_library: bool,
    ) -> None:
        """Write an endless loop that assigns `names`, again and again until their types hold.

        `length` is the number of iterations that it is about to make, if that is known. Only a
        literal is a promise, as the body may make a list longer. The blocks that the loop allocates
        may move at the start of an iteration, and only `names` and other blocks follow them.
        """
        entry, kinds, names = self.exit(), {}, list(names)
        for name in names:
            value = self.variables.get(name, UNSET)
            if value != UNTRACKED and (value != UNSET or name in self.program.tracked):
                kinds[name] = types.widened(value.type)
        before = self.variables | dict.fromkeys(names, UNTRACKED)
        for _ in range(_MOST_ROUNDS):
            carried, loop = {name: self.fresh(kind) for name, kind in kinds.items()}, Loop()
            self.variables = before | carried
            with self.block() as code, suppress(Unreachable):
                try:
                    body(loop)
                except WrongType as error:  # which a loop without iterations does not meet
                    self.fail(error.raises, str(error))
                loop.continues.append(self.exit())
            wider = {
                name: self.table.join_all([kind, *(way[1][name].type for way in loop.continues)])
                for name, kind in kinds.items()
            }
            if wider == kinds:
                break
            kinds = wider
        else:
            raise Unsupported("a variable gets a new type in every iteration of this loop")
        for way in (entry, *loop.continues):
            self._assign(way, carried)
        if self.program.options.is_checked:
            words = (zip(x.words, types.words_of(x.type), strict=True) for x in carried.values())
            pointers = [word for word, letter in itertools.chain(*words) if letter == "p"]
            self.code += long_loops.guard_loop(code, length, is_library, pointers, self.variable)
        else:
            self.emit(ir.Loop(code))
        self.merge(loop.breaks)

    def leave(self, exits: list[Exit], statement: ir.Jump, result: Value = NONE) -> NoReturn:
        """Write `break` or `continue`."""
        exits.append(self.exit(result))
        self.emit(statement)
        raise Unreachable

    def is_variant(self, value: Value, variant: Any) -> Any:
        """Return the condition that a union holds this variant."""
        return ir.equal(value.words[0], self.program.tag(variant))

    def as_variant(self, value: Value, variant: Any) -> Value:
        """Return a union as the variant that it is known to hold."""
        return Value(
            variant, tuple(value.words[i] for i in types.variant_positions(value.type, variant))
        )

    def without(self, value: Value, variant: Any, error: Any, message: str) -> Value:
        """Return a union without one variant, and raise at run time if it holds that."""
        self.check(ir.not_equal(value.words[0], self.program.tag(variant)), error, message)
        rest = tuple(each for each in value.type.variants if each != variant)
        return (
            self.as_variant(value, rest[0]) if len(rest) == 1 else Value(Union(rest), value.words)
        )

    def each_variant(self, value: Value, body: Callable[[Value], Value]) -> Value:
        """Write a branch for each type that a value may have."""
        if not isinstance(value.type, Union):
            return body(value)
        return self.branch(
            [
                (self.is_variant(value, each), lambda each=each: body(self.as_variant(value, each)))
                for each in value.type.variants
            ]
        )

    def convert(self, value: Value, target: Any) -> Value:
        """Return a value as one of a wider type."""
        kind = value.type
        if kind == target:
            return value
        if isinstance(target, Union):
            return self._to_union(value, target)
        if isinstance(kind, Tuple):
            items = zip(unpack(value), target.items, strict=True)
            return pack([self.convert(*pair) for pair in items], kind.cls)
        return Value(target, runtime(value).words)

    def _to_union(self, value: Value, target: Union) -> Value:
        wanted = {types.family(variant): variant for variant in target.variants}
        words = zeros(target)
        if not isinstance(value.type, Union):
            variant = wanted[types.family(value.type)]
            words[0], given = self.program.tag(variant), self.convert(value, variant).words
            for position, word in zip(types.variant_positions(target, variant), given, strict=True):
                words[position] = word
            return Value(target, tuple(words))
        if any(isinstance(v, Tuple) and v != wanted[types.family(v)] for v in value.type.variants):
            return self.each_variant(value, lambda each: self._to_union(each, target))
        own, theirs = types.words_of(value.type), types.words_of(target)
        words[0] = value.words[0]
        for index, code in enumerate(own[1:], 1):
            words[theirs.index(code, 1) + index - own.index(code, 1)] = value.words[index]
        return Value(target, tuple(words))

    def outline(
        self, key: Hashable, args: Sequence[Value], body: Callable[..., Value], name: str = ""
    ) -> Value:
        """Call a function that does `body(builder, *args)`, written once for these types."""
        function = self.function_for(key, [each.type for each in args], body, name)
        if function.result is None:
            if function is not self._function:
                name = function.instructions.name.rpartition("_")[0]
                raise Unsupported(f"{name} calls itself by way of another function: use a loop")
            return self._recurse(key, function, args)
        self.draws += function.draws
        return self.call_function(function, args)

    def function_for(
        self, key: Hashable, kinds: Sequence[Any], body: Callable[..., Value], name: str = ""
    ) -> Function:
        """Return the function that `outline` calls. Its result is None until it is written."""
        functions = self.program.functions
        key = key, self.program.context, self.program.why_in_python, *kinds
        if key not in functions:
            name = f"{name if name.isidentifier() and name.isascii() else 'f'}_{len(functions)}"
            inner = Builder(self.program)
            given = list(map(inner.fresh, kinds))
            parameters = tuple(word for each in given for word in each.words)
            rounding = ir.Rounding.FAST if self.program.options.is_fast else ir.Rounding.EXACT
            functions[key] = Function(ir.Function(name, parameters, rounding=rounding))
            try:
                inner._define(functions[key], lambda: body(inner, *given))
            except BaseException:
                del functions[key]
                raise
        return functions[key]

    def _define(self, function: Function, body: Callable[[], Value]) -> None:
        self._function = function
        with suppress(Unreachable):
            result = self.guarded(body)
            self.returned = result.type
            self.emit(ir.Return(result.words))
        function.instructions.code, function.instructions.results = (
            self.code,
            kinds_of(self.returned),
        )
        function.result, function.draws = self.returned, self.draws > 0

    def _recurse(self, key: Hashable, function: Function, args: Sequence[Value]) -> Value:
        limit, (node, frames) = RECURSION_LIMIT.recursion_limit, self.plain_call
        self.program.assumptions.add(RECURSION_LIMIT, "recursion_limit", limit)
        frames = frames if node is self.program.stack[-1] else _FRAMES_OF_OTHER_CALL
        depth = self.let(ir.load(STATE, memory.DEPTH))
        most = min(limit - _FRAMES_OF_CALLERS, frames * memory.MAX_DEPTH)
        self.require(ir.less(depth, most), _TOO_DEEP)
        self.code += ir.store(STATE, memory.DEPTH, depth + frames), signals.charge(_WORK_OF_CALL)
        kind = self.table.recursive_results.setdefault(key, NEVER)
        function.instructions.results, function.instructions.inline = kinds_of(kind), False
        result = self.call_function(Function(function.instructions, kind), args)
        self.emit(ir.store(STATE, memory.DEPTH, depth))
        return result

    def call_function(self, function: Function, args: Sequence[Value]) -> Value:
        """Write a call of a generated function."""
        result = self.fresh(function.result)
        call = function.instructions(*(word for each in args for word in each.words))
        self.emit(ir.Let(result.words, call) if result.words else call)
        if function.result is NEVER:
            self.fail(*memory.ERRORS[0])
        return result

    def distribute(self, key: Hashable, args: Sequence[Value], body: Callable[..., Value]) -> Value:
        """Do `body(builder, *args)` for whichever variants the unions among `args` hold."""
        args = [self._without_none(args, index, body) for index in range(len(args))]
        if not any(isinstance(each.type, Union) for each in args):
            return body(self, *args)

        def split(b: Builder, *given: Value) -> Value:
            for index, each in enumerate(given):
                if isinstance(each.type, Union):
                    rest = given[index + 1 :]
                    return b.each_variant(each, lambda v: split(b, *given[:index], v, *rest))  # noqa: B023
            return body(b, *given)

        return self.outline(("variants", key), args, split, getattr(key, "__name__", ""))

    def _without_none(self, args: Sequence[Value], index: int, body: Callable[..., Value]) -> Value:
        """An attribute that is None until the first reset needs only a check, and no branches."""
        value = args[index]
        if not (isinstance(value.type, Union) and types.NONE in value.type.variants):
            return value
        firsts = [self.fresh(types.variants_of(each.type)[-1]) for each in args]
        try:
            Builder(self.program)._try(body, [*firsts[:index], NONE, *firsts[index + 1 :]])
        except WrongType as error:
            if sum(isinstance(each.type, Union) for each in args) == 1:
                return self.without(value, types.NONE, error.raises, str(error))
        return value

    def _try(self, body: Callable[..., Value], args: Sequence[Value]) -> None:
        with suppress(Unreachable):
            body(self, *args)
