"""Generated functions that move one lane's values between the arrays and the rules.

Only numbers go into the generated text. Every name from an env's author is passed as an object.
"""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from gymcore.dynamics import DynamicsEnv
from gymcore.dynamics.records import field_kinds
from gymcore.dynamics.values import kind_of, record_type
from gymcore.spaces import Dict, Tuple
from gymcore.spaces.batched_spaces import array_bounds
from gymcore.spaces.batched_values import leaves
from gymcore.spaces.box import dtype_range
from gymcore.vector.compiled import primitives
from gymcore.vector.compiled.plan import Output, Plan, scalar_fields, table_fields

_READ = {float: "float_of_word({})", int: "{}", bool: "({} != 0)", str: "string_of_word({})"}
_WRITE = {float: "word_of_float({})", int: "whole({})", bool: "within({}, 0, 1)"}
_UNROLLED = 16


def _tuple(parts: Any) -> str:
    return f"({''.join(f'{part}, ' for part in parts)})"


class Glue:
    """Writes the functions that the kernel calls, for one env."""

    def __init__(self, env: DynamicsEnv, plan: Plan, fixed: dict[str, int], watch: Any) -> None:
        """`fixed` has the words of parameters to compile in, and `watch` is `fast.watched`."""
        self._env, self._plan, self._fixed, self._watch = env, plan, fixed, watch
        shared = (
            "as_float",
            "float_of_word",
            "word_of_float",
            "whole",
            "within",
            "with_shape",
            "borrowed",
            "copy_into",
            "require_shape",
            "string_of_word",
        )
        self._scope = {name: getattr(primitives, name) for name in shared}
        self._scope["__name__"] = __name__
        #: The tables that `watch` is for.
        self.watched = [
            name
            for name in table_fields(env.dynamics.parameters)
            if watch is not None and np.ndim(getattr(env.parameters, name)) == 1
        ]

    def functions(self) -> dict[str, Callable[..., Any]]:
        """Return the functions, under the names that the kernel knows them by."""
        dynamics, state, actions = self._env.dynamics, self._plan.state, self._env.action_space
        options = ""
        if dynamics.options is not None:
            options = ", " + self._record(dynamics.options, "options[{}, 0]", {})
        parameters = self._record(dynamics.parameters, "scalars[{}, column]", self._fixed)
        bodies = {
            "read_parameters(scalars, tables, lane, strayed)": [
                "column = lane if scalars.shape[1] > 1 else 0",
                f"return {parameters}",
            ],
            "start(parameters, rng, options)": [
                f"return {self._name(dynamics.initial)}(parameters, rng{options})"
            ],
            "transition(parameters, state, action, rng)": [
                f"result = {self._name(dynamics.transition)}(parameters, state, action, rng)",
                "return result[0], as_float(result[1]), bool(result[2])",
            ],
            "read_state(states, lane)": [f"return {self._read_state(state, itertools.count())}"],
            "write_state(states, lane, state)": self._write_state(
                state, "state", itertools.count()
            ),
            "write_state_bits(states, lane, state, bits)": self._write_state(
                state, "state", itertools.count(), "{0} ^= ({0} ^ {1}) & bits"
            ),
            "read_action(actions, lane)": [
                f"return {self._read_action(actions, itertools.count())}"
            ],
            "is_refused(actions, lane)": [f"return {' | '.join(['False', *self._refusals()])}"],
            "write_outputs(outputs, lane, parameters, state)": self._write_outputs(),
        }
        for head, body in bodies.items():
            source = f"def {head}:\n" + "".join(f"    {line}\n" for line in [*body, "pass"])
            exec(compile(source, "<gymcore glue>", "exec"), self._scope)
        return {name: self._scope[name] for name in (head.partition("(")[0] for head in bodies)}

    def _name(self, value: Any) -> str:
        name = f"given_{len(self._scope)}"
        self._scope[name] = value
        return name

    def _record(self, record: type, cell: str, fixed: dict[str, int]) -> str:
        fields = {
            name: _READ[kind].format(int(fixed[name]) if name in fixed else cell.format(row))
            for row, (name, kind) in enumerate(scalar_fields(record).items())
        }
        for place, name in enumerate(table_fields(record)):
            fields[name] = f"borrowed(tables[{place}])[lane if len(tables[{place}]) > 1 else 0]"
            if name in self.watched:
                fields[name] = f"{self._name(self._watch)}({fields[name]}, strayed)"
        names = tuple(field_kinds(record))
        return self._name(record_type(names)) + _tuple(fields[name] for name in names)

    def _read_state(self, example: Any, rows: Iterator[int]) -> str:
        if not isinstance(example, tuple):
            return _READ[kind_of(example, "state")].format(f"states[{next(rows)}, lane]")
        builder = self._name(type(example)) if hasattr(example, "_fields") else ""
        return builder + _tuple(self._read_state(part, rows) for part in example)

    def _write_state(
        self, example: Any, value: str, rows: Iterator[int], line: str = "{} = {}"
    ) -> Iterator[str]:
        if not isinstance(example, tuple):
            word = _WRITE[kind_of(example, "state")].format(value)
            yield line.format(f"states[{next(rows)}, lane]", word)
            return
        names = [f"{value}_{place}" for place in range(len(example))]
        yield f"{_tuple(names)} = {value}"  # unpacking does not compile if the length is off
        for part, name in zip(example, names, strict=True):
            yield from self._write_state(part, name, rows, line)

    def _read_action(self, space: Any, places: Iterator[int]) -> str:
        if isinstance(space, Tuple | Dict):
            builder = self._name(record_type(tuple(space))) if isinstance(space, Dict) else ""
            return builder + _tuple(self._read_action(part, places) for part in space._subspaces())
        widen = self._name({"f": np.float64, "b": np.bool_}.get(space.dtype.kind, np.int64))
        cell = f"{widen}({_rows('actions', next(places), space.shape)}[lane{{}}])"

        def nest(index: tuple[int, ...]) -> str:
            if len(index) == len(space.shape):
                return cell.format(_indices(index))
            return _tuple(nest((*index, k)) for k in range(space.shape[len(index)]))

        return nest(())

    def _refusals(self) -> Iterator[str]:
        for place, (space, _) in enumerate(leaves(self._env.action_space)):
            low, high = array_bounds(space)
            for index in np.ndindex(space.shape):
                cell = f"{_rows('actions', place, space.shape)}[lane{_indices(index)}]"
                if space.dtype.kind == "f":
                    yield f"({cell} != {cell})"
                else:
                    yield f"({cell} < {int(low[index])}) | ({cell} > {int(high[index])})"

    def _write_outputs(self) -> Iterator[str]:
        dynamics = self._env.dynamics
        yield f"seen = {self._name(dynamics.observation)}(parameters, state)"
        for place, output in enumerate(self._plan.outputs):
            if output.key is None:
                value = "seen" + "".join(f"[{step}]" for step in output.path)
            else:
                value = f"{self._name(dynamics.info[output.key])}(parameters, state)"
            yield f"value_{place} = {value}"
            yield from _stores(output, place, f"value_{place}", output.example, ())


def _rows(arrays: str, place: int, shape: tuple[int, ...]) -> str:
    return f"with_shape({arrays}[{place}], {_tuple(shape)})" if shape else f"{arrays}[{place}]"


def _indices(index: tuple[int, ...]) -> str:
    return "".join(f", {k}" for k in index)


def _stores(
    output: Output, place: int, value: str, example: Any, index: tuple[int, ...]
) -> Iterator[str]:
    cell = f"{_rows('outputs', place, output.shape)}[lane{_indices(index)}]"
    if isinstance(example, tuple):
        names = [f"{value}_{k}" for k in range(len(example))]
        yield f"{_tuple(names)} = {value}"
        for k, name in enumerate(names):
            yield from _stores(output, place, name, example[k], (*index, k))
    elif np.ndim(example) and np.size(example) <= _UNROLLED and example.dtype == output.dtype:
        # A short loop costs more to enter than to run.
        yield f"require_shape({value}, {_tuple(example.shape)})"
        for inner in np.ndindex(example.shape):
            entry = f"{value}[{_tuple(inner)}]"
            yield from _stores(output, place, entry, example[inner], (*index, *inner))
    elif np.ndim(example):
        yield f"copy_into({cell}, {value}, {output.dtype.kind != 'f'})"
    elif output.dtype.kind == "f":
        yield f"{cell} = {value}"
    elif output.dtype == np.int64:
        yield f"{cell} = whole({value})"
    else:
        low, high = dtype_range(output.dtype)
        yield f"{cell} = within({value}, {low}, {min(high, 2**63 - 1)})"
