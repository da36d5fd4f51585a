"""Generated functions that move one lane's values between the arrays and the rules.

Only numbers go into the generated text. Every name from an env's author is passed as an object.
"""

import itertools
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import numpy as np

from gymcore.dynamics import DynamicsEnv
from gymcore.dynamics.records import field_kinds
from gymcore.dynamics.values import build_state, record_type
from gymcore.spaces import Dict, Tuple
from gymcore.spaces.batched_spaces import array_bounds
from gymcore.spaces.batched_values import leaves
from gymcore.spaces.box import dtype_range
from gymcore_compiler._numba import fast, primitives, semantics
from gymcore_compiler.batch.columns.plan import Output, Plan, scalar_fields, table_fields

_READ = {float: "float_of_word({})", int: "{}", bool: "({} != 0)", str: "string_of_word({})"}
_WRITE = {float: "word_of_float({})", int: "whole({})", bool: "within({}, 0, 1)"}
_UNROLLED = 16


def _tuple(parts: Any) -> str:
    return f"({''.join(f'{part}, ' for part in parts)})"


class CodeGenerator:
    """Writes the functions that the kernel calls, for one env."""

    def __init__(
        self, env: DynamicsEnv, plan: Plan, constants: dict[str, int], flags_tables: bool
    ) -> None:
        """`constants` has the words of parameters to compile in. See also `fast.flagging`."""
        self._env, self._plan, self._constants = env, plan, constants
        self._module = ModuleType(__name__)
        self._scope = vars(self._module)
        self._scope |= {name: value for name, value in vars(primitives).items() if name[0] != "_"}
        self._flagging = [
            name
            for name in table_fields(type(env.parameters))
            if flags_tables and np.ndim(getattr(env.parameters, name)) == 1
        ]

    def module(self, parameters_vary: bool) -> ModuleType:
        """Return the module that the kernel knows as `generated`."""
        dynamics, actions = self._env.dynamics, self._env.action_space
        options = ""
        if dynamics.options is not None:
            options = ", " + self._record(dynamics.options, "options[{}, 0]", {})
        record = type(self._env.parameters)
        parameters = self._record(record, "scalars[{}, column]", self._constants)
        bodies = {
            "read_parameters(scalars, tables, lane, out_of_bounds)": [
                "column = lane if scalars.shape[1] > 1 else 0",
                f"return {parameters}",
            ],
            "initial(parameters, rng, options)": [
                f"return {self._name(dynamics.initial)}(parameters, rng{options})"
            ],
            "transition(parameters, state, action, rng)": [
                f"result = {self._name(dynamics.transition)}(parameters, state, action, rng)",
                "return result[0], as_float(result[1]), bool(result[2])",
            ],
            "read_state(states, lane)": [f"return {self._read_state()}"],
            "write_state(states, lane, state)": self._write_state("{0} = {1}"),
            "write_state_bits(states, lane, state, bits)": self._write_state(
                "{0} ^= ({0} ^ {1}) & bits"
            ),
            "read_action(actions, lane)": [
                f"return {self._read_action(actions, itertools.count())}"
            ],
            "is_refused(actions, lane)": [f"return {' | '.join(['False', *self._refusals()])}"],
            "write_outputs(outputs, lane, parameters, state)": self._write_outputs(),
        }
        for head, body in bodies.items():
            source = f"def {head}:\n" + "".join(f"    {line}\n" for line in [*body, "pass"])
            exec(compile(source, "<gymcore codegen>", "exec"), self._scope)
        self._scope.update(PARAMETERS_VARY=parameters_vary, HAS_FLAGGING_TABLE=bool(self._flagging))
        return self._module

    def _name(self, value: Any) -> str:
        name = f"given_{len(self._scope)}"
        self._scope[name] = value
        return name

    def _record(self, record: type, cell: str, constants: dict[str, int]) -> str:
        fields = {
            name: _READ[kind].format(constants.get(name, cell.format(row)))
            for row, (name, kind) in enumerate(scalar_fields(record).items())
        }
        for slot, name in enumerate(table_fields(record)):
            fields[name] = f"borrowed(tables[{slot}])[lane if len(tables[{slot}]) > 1 else 0]"
            if field_kinds(record)[name] is not np.ndarray:
                fields[name] = f"{self._name(semantics.as_sequence)}({fields[name]})"
            if name in self._flagging:
                fields[name] = f"{self._name(fast.flagging)}({fields[name]}, out_of_bounds)"
        names = tuple(field_kinds(record))
        return self._name(record_type(names)) + _tuple(fields[name] for name in names)

    def _read_state(self) -> str:
        def join(example: Any, parts: list[str]) -> str:
            builder = self._name(type(example)) if hasattr(example, "_fields") else ""
            return builder + _tuple(parts)

        kinds = enumerate(self._plan.state_kinds)
        numbers = (_READ[kind].format(f"states[{row}, lane]") for row, kind in kinds)
        return str(build_state(self._plan.state, numbers, join))

    def _write_state(self, assignment: str) -> Iterator[str]:
        names = (f"number_{row}" for row in itertools.count())
        targets = build_state(self._plan.state, names, lambda example, parts: _tuple(parts))
        yield f"{targets} = state"  # unpacking does not compile if a length is off
        for row, kind in enumerate(self._plan.state_kinds):
            yield assignment.format(f"states[{row}, lane]", _WRITE[kind].format(f"number_{row}"))

    def _read_action(self, space: Any, slots: Iterator[int]) -> str:
        if isinstance(space, Tuple | Dict):
            builder = self._name(record_type(tuple(space))) if isinstance(space, Dict) else ""
            return builder + _tuple(self._read_action(part, slots) for part in space._subspaces())
        widen = self._name({"f": np.float64, "b": np.bool_}.get(space.dtype.kind, np.int64))
        cell = f"{widen}({_rows('actions', next(slots), space.shape)}[lane{{}}])"

        def nest(index: tuple[int, ...]) -> str:
            if len(index) == len(space.shape):
                return cell.format(_indices(index))
            return _tuple(nest((*index, k)) for k in range(space.shape[len(index)]))

        return nest(())

    def _refusals(self) -> Iterator[str]:
        for slot, (space, _) in enumerate(leaves(self._env.action_space)):
            low, high = array_bounds(space)
            for index in np.ndindex(space.shape):
                cell = f"{_rows('actions', slot, space.shape)}[lane{_indices(index)}]"
                if space.dtype.kind == "f":
                    yield f"({cell} != {cell})"
                else:
                    yield f"({cell} < {int(low[index])}) | ({cell} > {int(high[index])})"

    def _write_outputs(self) -> Iterator[str]:
        dynamics = self._env.dynamics
        yield f"observation = {self._name(dynamics.observation)}(parameters, state)"
        for slot, output in enumerate(self._plan.outputs):
            if output.key is None:
                value = "observation" + "".join(f"[{step}]" for step in output.path)
            else:
                value = f"{self._name(dynamics.info[output.key])}(parameters, state)"
            yield f"value_{slot} = {value}"
            yield from _stores(output, slot, f"value_{slot}", output.example, ())


def _rows(arrays: str, slot: int, shape: tuple[int, ...]) -> str:
    return f"with_shape({arrays}[{slot}], {_tuple(shape)})" if shape else f"{arrays}[{slot}]"


def _indices(index: tuple[int, ...]) -> str:
    return "".join(f", {k}" for k in index)


def _stores(
    output: Output, slot: int, value: str, example: Any, index: tuple[int, ...]
) -> Iterator[str]:
    cell = f"{_rows('outputs', slot, output.shape)}[lane{_indices(index)}]"
    if isinstance(example, tuple):
        names = [f"{value}_{k}" for k in range(len(example))]
        yield f"{_tuple(names)} = {value}"
        for k, name in enumerate(names):
            yield from _stores(output, slot, name, example[k], (*index, k))
    elif np.ndim(example) and np.size(example) <= _UNROLLED and example.dtype == output.dtype:
        # A short loop costs more to enter than to run.
        yield f"require_shape({value}, {_tuple(example.shape)})"
        for inner in np.ndindex(example.shape):
            entry = f"{value}[{_tuple(inner)}]"
            yield from _stores(output, slot, entry, example[inner], (*index, *inner))
    elif np.ndim(example):
        yield f"copy_into({cell}, {value}, {output.dtype.kind != 'f'})"
    elif output.dtype.kind == "f":
        yield f"{cell} = {value}"
    elif output.dtype == np.int64:
        yield f"{cell} = whole({value})"
    else:
        low, high = dtype_range(output.dtype)
        yield f"{cell} = within({value}, {low}, {min(high, 2**63 - 1)})"
