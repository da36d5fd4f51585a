"""The arrays that hold a batch of dynamics, and single envs that are made from them."""

import copy
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from gymcore._internal.checks import describe
from gymcore._internal.typing import Array
from gymcore.dynamics import DynamicsEnv, values
from gymcore.dynamics.records import TABLES, coerce, field_kinds
from gymcore_compiler.batch.columns.generators import Generators
from gymcore_compiler.batch.columns.number_classes import (
    LARGEST_WHOLE,
    code_of,
    codes_in,
    with_classes,
)
from gymcore_compiler.batch.columns.objects import EnvObjects, shallow_copy, strip
from gymcore_compiler.batch.columns.parameters import find_odd_parameter, is_plain_table
from gymcore_compiler.batch.columns.plan import (
    Plan,
    from_words,
    record_words,
    scalar_fields,
    table_fields,
    to_word,
)
from gymcore_compiler.batch.columns.tables import (
    Nesting,
    TableType,
    item_codes,
    nesting_of,
    rebuild,
)
from gymcore_compiler.batch.interface import Arrays, refuse
from gymcore_compiler.runtime.comparing import are_alike

# A kernel has a branch for each value of a string.
_MOST_STRINGS = 32


class Columns:
    """Every env's state, generator and parameters. The `objects` have their other attributes.

    A parameter that all envs share is stored once: `scalars` then has one column, and a table
    has one entry along its first axis.
    """

    def __init__(self, prototype: DynamicsEnv, plan: Plan, objects: EnvObjects) -> None:
        self.prototype, self.plan, self.objects = prototype, plan, objects
        count = self.count = objects.count
        # Rows a large power of two apart would all compete for the same cache sets.
        padded = count + 8 * (count % 512 == 0)
        #: A row of words for each number of the state.
        self.states = np.zeros((len(plan.state_kinds), padded), np.int64)
        #: The code of each of those numbers' classes.
        self.state_codes = np.zeros(self.states.shape, np.uint8)
        self.elapsed_steps, self.ended = np.zeros(count, np.int64), np.zeros(count, bool)
        self.generators = Generators(count)
        self.started = False
        parameters = prototype.parameters
        self.scalars = record_words(parameters)
        names = table_fields(type(parameters))
        self.tables = tuple(np.array([getattr(parameters, name)], order="C") for name in names)
        #: The classes that each table was given in, by its name.
        self.nestings = {name: _common_nesting(name, [getattr(parameters, name)]) for name in names}
        self.first_nestings = self.nestings
        #: The codes of the classes of each table's items, or None, by its name.
        self.table_codes = {
            name: item_codes(name, [getattr(parameters, name)], table, self.nestings[name])
            for name, table in zip(names, self.tables, strict=True)
        }
        #: The strings behind the hashes in `scalars`.
        given = (getattr(parameters, name) for name in field_kinds(type(parameters)))
        self.strings = {to_word(str, each): each for each in given if type(each) is str}
        #: The leaves of the latest observations, if the envs may have been changed since.
        self.observations: Arrays | None = None

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        # A copy has its own arrays, though `copy.copy` or pickle shares them or locks them.
        for name in ("states", "state_codes", "elapsed_steps", "ended", "scalars"):
            setattr(self, name, getattr(self, name).copy())

    @property
    def ages(self) -> Array:
        """Two arrays in their stored form: the elapsed steps, inverted where an env has ended."""
        return np.where(self.ended, ~self.elapsed_steps, self.elapsed_steps)

    @ages.setter
    def ages(self, ages: Array) -> None:
        self.elapsed_steps, self.ended = np.maximum(ages, ~ages), ages < 0

    @property
    def record(self) -> type:
        """The class of the parameters."""
        return type(self.prototype.parameters)

    @property
    def varies(self) -> bool:
        """Whether any parameter is stored for each env."""
        return self.scalars.shape[1] > 1 or any(len(table) > 1 for table in self.tables)

    def known_values(self, with_switches: bool) -> tuple[tuple[str, tuple[Any, ...]], ...]:
        """Return the values of each string, and also of the shared bools and zeros.

        Those tend to turn code off, and a fast kernel is vectorised only if it knows that.
        """
        known = []
        for (name, kind), row in zip(scalar_fields(self.record).items(), self.scalars, strict=True):
            if kind is str:
                known.append((name, tuple(self.strings[w] for w in sorted(set(row.tolist())))))
            elif with_switches and (kind is bool or row[0] == 0) and (row == row[0]).all():
                known.append((name, tuple(from_words(kind, row[:1]))))
        return tuple(known)

    def table_types(self) -> tuple[TableType, ...]:
        """Return what a kernel knows of each table."""
        return tuple(
            map(TableType.of, self.tables, self.nestings.values(), self.table_codes.values())
        )

    def unusual_codes(self) -> tuple[tuple[int, int], ...]:
        """Return each row of the states with each code in it, but for 0."""
        rows = enumerate(self.state_codes) if self.state_codes.any() else ()
        return tuple((row, code) for row, codes in rows for code in codes_in(codes) if code)

    def take_parameters(self, other: "Columns", envs: Any) -> None:
        """Give each env the parameters that the other columns have for one of these envs."""

        def pick(array: Any, axis: int = 0) -> Any:
            is_shared = array is None or array.shape[axis] == 1
            return array if is_shared else array.take(envs, axis)

        self.scalars, self.tables = pick(other.scalars, 1), tuple(map(pick, other.tables))
        self.table_codes = {name: pick(codes) for name, codes in other.table_codes.items()}
        self.nestings, self.strings = other.nestings, other.strings

    def parameter(self, name: str, envs: range) -> Iterable[Any]:
        """Return a copy of one parameter for each of these envs."""
        kind = field_kinds(self.record)[name]
        if kind in TABLES:
            table = self.tables[table_fields(self.record).index(name)]
            nesting, codes = self.nestings[name], self.table_codes[name]
            rows = (index % len(table) for index in envs)
            return (rebuild(table[i], nesting, None if codes is None else codes[i]) for i in rows)
        row = self.scalars[list(scalar_fields(self.record)).index(name)]
        words = row[envs.start : envs.stop] if len(row) > 1 else row.repeat(len(envs))
        return [self.strings[w] for w in words.tolist()] if kind is str else from_words(kind, words)

    def set_parameter(self, name: str, given: Sequence[Any]) -> None:
        """Give a parameter one value for all envs, or a value for each."""
        kind = field_kinds(self.record)[name]
        if all(value is given[0] for value in given):
            given = given[:1]
        given = [coerce(name, kind, value) for value in given]
        if kind in TABLES:
            if not all(map(is_plain_table, given)):
                refuse(f"keep the classes or the order in memory of {name!r}")
            index, tables = table_fields(self.record).index(name), list(self.tables)
            tables[index] = _stack_tables(name, given, like=tables[index])
            nesting = _common_nesting(name, given)
            codes = item_codes(name, given, tables[index], nesting)
            self.nestings = self.nestings | {name: nesting}
            self.table_codes = self.table_codes | {name: codes}
            self.tables = tuple(tables)
            return
        row = [to_word(kind, value) for value in given]
        if kind is str:
            if len(set(row)) > _MOST_STRINGS:
                refuse(f"give {name!r} more than {_MOST_STRINGS} different values")
            self.strings = self.strings | dict(zip(row, given, strict=True))
        row = row if len(set(row)) > 1 else row[:1]
        self.scalars = self.scalars.repeat(self.count if len(row) > self.scalars.shape[1] else 1, 1)
        self.scalars[list(scalar_fields(self.record)).index(name)] = row

    def full_states(self, envs: range) -> list[Any]:
        """Return the states of these envs, as the rules see them."""
        rows = self.states[:, envs.start : envs.stop]

        def join(example: Any, columns: list[Any]) -> Any:
            parts = zip(*columns, strict=True) if columns else [()] * len(envs)
            return map(example._make, parts) if hasattr(example, "_make") else parts

        columns = map(from_words, self.plan.state_kinds, rows)
        if (codes := self.state_codes[:, envs.start : envs.stop]).any():
            columns = map(with_classes, columns, codes)
        return list(values.build_state(self.plan.state, columns, join))

    def load(self, index: int) -> DynamicsEnv:
        """Return a stand-in for the env, to read. Setting its attributes leaves the env alone."""
        return self.fill(shallow_copy(self.objects.nearest(index)), index)

    def fill(self, env: DynamicsEnv, index: int) -> DynamicsEnv:
        """Give an env copies of what the arrays have for `index`, and return it."""
        strip(env)
        alone = range(index, index + 1)
        env._np_random_seed = self.generators.seed_of(index)
        env._np_random = self.generators.load(index)
        env._parameters = object.__new__(self.record)  # whose constructor has had these values
        for name in field_kinds(self.record):
            object.__setattr__(env._parameters, name, *self.parameter(name, alone))
        if self.started:
            [env._rule_state] = self.full_states(alone)
        return env

    def store(self, envs: Iterable[Any]) -> None:
        """Take over the states, generators and parameters of an env for each env, all or none.

        No env is kept, since each has its own copy of every table.
        """
        new, generators = copy.copy(self), {}
        new.generators, kinds = copy.copy(self.generators), field_kinds(self.record)
        parameters: dict[str, list[Any]] = {name: [] for name in kinds}
        for index, env in enumerate(envs):
            if odd := find_odd_parameter(env.parameters):
                refuse(f"hold the parameters' {odd!r} as it is")
            bits = getattr(env.np_random, "bit_generator", env.np_random)
            if id(bits) in generators:
                refuse("share one generator between envs")
            generators[id(bits)] = bits
            new.generators.store(index, env.np_random, env.np_random_seed)
            if self.started:
                if env._rule_state is None and env._lent is None:
                    refuse("hold an env that has no state")
                numbers = list(values.flatten_state(self.plan.state, env.full_state))
                new.state_codes[:, index] = [_state_code(*each) for each in numbers]
                new.states[:, index] = [to_word(kind, number) for _, kind, number in numbers]
            elif env._rule_state is not None or env._lent is not None:
                refuse("take a state before its first reset")
            for name, each in parameters.items():
                value = getattr(env.parameters, name)
                if kinds[name] in TABLES:
                    value = coerce(name, kinds[name], value)
                    value = each[-1] if each and are_alike(value, each[-1]) else value
                each.append(value)
        for name, each in parameters.items():
            new.set_parameter(name, each)
        vars(self).update(vars(new))


def _state_code(path: str, kind: type, number: Any) -> int:
    """Return the code of a number's class, or refuse one that its column does not hold."""
    code, found = code_of(type(number), kind), values.kind_of(number, path)
    limit = LARGEST_WHOLE if kind is float else 2**63
    is_huge = found is int and not -limit <= int(number) < limit
    if code is None or is_huge or not np.can_cast(found, kind):
        refuse(f"hold {describe(number)} in {path}")
    return code


def _common_nesting(name: str, tables: Sequence[Any]) -> Nesting:
    nesting, *others = {nesting_of(each) for each in {id(x): x for x in tables}.values()}
    if others or nesting is None:
        refuse(f"mix lists, tuples and arrays among the rows of {name!r}")
    return nesting


def _stack_tables(name: str, tables: Sequence[Any], like: Array) -> Array:
    if len({np.shape(table) for table in tables}) > 1:
        refuse(f"give {name!r} a different shape in each env")
    if len({each.dtype for each in tables if isinstance(each, np.ndarray)}) > 1:
        refuse(f"give {name!r} a different dtype in each env")
    stacked = np.array(tables, order="C")
    if stacked.ndim != like.ndim:
        refuse(f"change {name!r} from {like.ndim - 1}-dimensional values")
    return stacked
