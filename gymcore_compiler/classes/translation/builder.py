"""Writing one function: temporaries, branches, loops, conversions and calls of other functions."""

import itertools
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, NoReturn

import numpy as np

from gymcore_compiler.classes import memory, types
from gymcore_compiler.classes.errors import Unreachable, Unsupported, WrongType
from gymcore_compiler.classes.translation.program import Code, Function, Program, Value
from gymcore_compiler.classes.translation.values import (
    NONE,
    const,
    pack,
    runtime,
    unpack,
    zeros,
)
from gymcore_compiler.classes.types import NEVER, Const, Tuple, Union

#: A variable that some ways to here have not set. An untracked one is not even kept on the others.
UNSET, UNTRACKED = Value(Const(object())), Value(Const(object()))
_RESULT = "<result>"
_MOST_ROUNDS = 12
#: A condition that is known, or an expression.
Condition = bool | str
Variables = dict[Any, Value]
#: A way out of a branch or a loop: the code to add to, and the variables there.
Exit = tuple[Code, Variables]


@dataclass
class Loop:
    """The ways out of the loop that is being written, and back to its start."""

    breaks: list[Exit] = field(default_factory=list)
    continues: list[Exit] = field(default_factory=list)
    #: What `continue` is written as.
    next_turn: str = "continue"


class Builder:
    """Writes one function. A variable is bound to a `Value`, whose words never change."""

    def __init__(self, program: Program) -> None:
        self.program, self.table = program, program.table
        self.code: Code = []
        self.variables: Variables = {}
        #: The type of the function's result, if its body has written `return` statements.
        self.returned: Any = NEVER
        #: The words that are known to point to a global.
        self.global_words: set[str] = set()
        #: The number of places so far that draw random numbers.
        self.draws = 0
        self._names = itertools.count()
        #: The function's key in `program.functions`, and its name.
        self._key: Any = None
        self._name = ""

    def call(self, function: Any, /, *args: Any, **kwargs: Any) -> Value:
        """Translate a call. Anything that is no `Value` is a constant."""
        keywords = {name: const(value) for name, value in kwargs.items()}
        return self.program.call(self, const(function), list(map(const, args)), keywords)

    def emit(self, line: Any) -> None:
        """Add a line."""
        self.code.append(line)

    def name(self) -> str:
        """Return a new variable."""
        return f"t{next(self._names)}"

    def let(self, expression: str) -> str:
        """Return a variable that holds the value of an expression."""
        if expression.isalnum():
            return expression
        self.emit(f"{(name := self.name())} = {expression}")
        return name

    def scalar(self, kind: Any, expression: Condition) -> Value:
        """Return the number that an expression gives."""
        if isinstance(expression, bool):
            return const(kind.cls(expression))
        word = self.let(expression)
        if kind.cls is np.uint64:  # which is held as an int64
            self.check(
                f"{word} >= 0", OverflowError, "a uint64 has wrapped around, or is 2**63 or more"
            )
        return Value(kind, (word,))

    def fresh(self, kind: Any) -> Value:
        """Return new variables for a value of this type."""
        return Value(kind, tuple(self.name() for _ in types.words_of(kind)))

    def check(self, condition: Condition, error: type[BaseException], message: str) -> None:
        """Raise at run time unless the condition holds."""
        if condition is False:
            self.fail(error, message)
        if condition is not True:
            self.emit(f"check(c, {condition}, {self.program.error(error, message)})")

    def fail(self, error: Any, detail: Any) -> NoReturn:
        """Raise at run time."""
        self.emit(f"store_i8(c, {memory.ERROR}, {self.program.error(error, detail)})")
        self.emit("raise Stop")
        raise Unreachable

    @contextmanager
    def block(self, header: str | None = None) -> Iterator[Code]:
        """Write into a block under `header`. Without one, the caller places or drops the code."""
        outer, self.code = self.code, []
        if header is not None:
            outer.append((header, self.code))
        try:
            yield self.code
        finally:
            self.code = outer

    def guarded(self, body: Callable[[], Value]) -> Value:
        """Return `body()`, with what is a `TypeError` in Python as one at run time."""
        try:
            return body()
        except WrongType as error:
            self.fail(TypeError, str(error))

    def choose(
        self, condition: Condition, then: Callable[[], Value], otherwise: Callable[[], Value]
    ) -> Value:
        """Write an `if` with an `else`, and return the value of the branch that is taken."""
        if isinstance(condition, bool):
            return then() if condition else otherwise()
        return self.branch([(condition, then), ("", otherwise)])

    def branch(self, cases: Sequence[tuple[str, Callable[[], Value]]]) -> Value:
        """Write a chain of branches. The last is taken whatever its condition."""
        if len(cases) == 1:
            return cases[0][1]()
        before, exits = self.variables, []
        for index, (condition, body) in enumerate(cases):
            header = "else:" if index == len(cases) - 1 else f"{'el' * bool(index)}if {condition}:"
            self.variables = dict(before)
            with self.block(header), suppress(Unreachable):
                exits.append(self.exit(self.guarded(body)))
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
            assigned = {name for name, _ in pairs}
            saved = {word: self.let(f"({word})") for _, word in pairs if word in assigned}
            code += [f"{name} = {saved.get(word, word)}" for name, word in pairs]
        way[0].append(code)

    def loop(self, names: Iterable[Any], body: Callable[[Loop], None]) -> None:
        """Write an endless loop that assigns `names`, again and again until their types hold."""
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
                body(loop)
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
        self.emit(("while True:", code))
        self.merge(loop.breaks)

    def leave(self, exits: list[Exit], statement: str, result: Value = NONE) -> NoReturn:
        """Write `break` or `continue`."""
        exits.append(self.exit(result))
        self.emit(statement)
        raise Unreachable

    def is_variant(self, value: Value, variant: Any) -> str:
        """Return the condition that a union holds this variant."""
        return f"{value.words[0]} == {self.program.tag(variant)}"

    def as_variant(self, value: Value, variant: Any) -> Value:
        """Return a union as the variant that it is known to hold."""
        return Value(
            variant, tuple(value.words[i] for i in types.variant_positions(value.type, variant))
        )

    def without(self, value: Value, variant: Any, error: Any, message: str) -> Value:
        """Return a union without one variant, and raise at run time if it holds that."""
        self.check(f"{value.words[0]} != {self.program.tag(variant)}", error, message)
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
        words = zeros(types.words_of(target))
        if not isinstance(value.type, Union):
            variant = wanted[types.family(value.type)]
            words[0], given = str(self.program.tag(variant)), self.convert(value, variant).words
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
        functions, key = self.program.functions, (key, *(each.type for each in args))
        if key not in functions:
            functions[key] = None
            name = f"{name if name.isidentifier() and name.isascii() else 'f'}_{len(functions)}"
            try:
                (inner := Builder(self.program))._key = key
                functions[key] = inner.define(name, [a.type for a in args], body)
            except BaseException:
                del functions[key]
                raise
        if (function := functions[key]) is None:
            if key != self._key:
                raise Unsupported(f"{name} calls itself by way of another function: use a loop")
            return self._recurse(key[0], args)
        self.draws += function.draws
        return self._call_function(function.name, function.result, args)

    def _recurse(self, key: Hashable, args: Sequence[Value]) -> Value:
        depth = self.let(f"load_i8(c, {memory.DEPTH})")
        self.check(f"{depth} < {memory.MAX_DEPTH}", RecursionError, "too many nested calls")
        self.emit(f"store_i8(c, {memory.DEPTH}, {depth} + 1)")
        result = self._call_function(
            self._name, self.table.recursive_results.setdefault(key, NEVER), args
        )
        self.emit(f"store_i8(c, {memory.DEPTH}, {depth})")
        return result

    def _call_function(self, name: str, kind: Any, args: Sequence[Value]) -> Value:
        result = self.fresh(kind)
        call = f"{name}({', '.join(['c', *(w for each in args for w in each.words)])})"
        self.emit(f"{', '.join(result.words)} = {call}" if result.words else call)
        if kind is NEVER:
            self.emit("raise Stop")
            raise Unreachable
        return result

    def define(self, name: str, kinds: Sequence[Any], body: Callable[..., Value]) -> Function:
        """Write this builder's function."""
        self._name, parameters = name, list(map(self.fresh, kinds))
        with suppress(Unreachable):
            result = self.guarded(lambda: body(self, *parameters))
            self.returned = result.type
            self.emit(f"return {', '.join(result.words)}")
        names = [word for each in parameters for word in each.words]
        words = "".join(map(types.words_of, kinds))
        return Function(name, names, words, self.code, self.returned, draws=self.draws > 0)

    def run_ahead(self, items: Callable[[], Value]) -> Value:
        """Return `items()`, which makes a list at once of what Python would make bit by bit."""
        before, result = self.draws, items()
        if self.draws > before:
            raise Unsupported(
                "compiled code would run this generator to its end first, and so change the order "
                "of its random draws: loop over it directly, or make it a list"
            )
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
                return self.without(value, types.NONE, TypeError, str(error))
        return value

    def _try(self, body: Callable[..., Value], args: Sequence[Value]) -> None:
        with suppress(Unreachable):
            body(self, *args)
