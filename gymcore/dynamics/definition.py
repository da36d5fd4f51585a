"""The contract that an env's rules keep."""

import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gymcore._internal.checks import describe
from gymcore.dynamics.records import field_kinds
from gymcore.dynamics.values import NUMBER_TYPES, USE_A_CLASS
from gymcore.error import DynamicsError


@dataclass(frozen=True, kw_only=True, eq=False)
class Dynamics:
    """An env's rules: a record of parameters, and pure functions over numbers and tuples.

    The state is a float, an int, a bool, or tuples of them, with the same types throughout an
    episode. The functions may call other plain functions and the `math` module, and may read
    the parameters' arrays. They draw only from `rng`, one number at a time, with `random`,
    `uniform`, `integers`, `normal` or `choice`.

    Raises:
        DynamicsError: A rule is not a function, or a record is not a dataclass of the allowed
            types.
    """

    #: A dataclass with fields of type float, int, bool, str, list or array. Each field becomes
    #: an attribute of the env.
    parameters: type
    #: `initial(parameters, rng)` returns a state. It also receives `options`, if declared.
    initial: Callable[..., Any]
    #: `transition(parameters, state, action, rng)` returns `(state, reward, terminated)`.
    transition: Callable[[Any, Any, Any, Any], tuple[Any, float, bool]]
    #: `observation(parameters, state)` returns numbers in the shape of the observation space.
    observation: Callable[[Any, Any], Any]
    #: For each info key, a function `(parameters, state)` that returns a number or an array.
    info: Mapping[str, Callable[[Any, Any], Any]] = field(default_factory=dict)
    #: A dataclass of numbers with defaults, which `reset(options=...)` fills in.
    options: type | None = None
    #: For a port whose original computes in the precision of its action, which is a vector. It
    #: maps `np.float32` to `transition`, and `np.float64` and `float` to the transitions for those
    #: numbers, which are not cast. Integers count as the float that they are promoted to.
    transition_by_type: Mapping[type, Callable[..., Any]] | None = None
    #: For a port whose original gives an info another type at a reset, such as `{"prob": int}`.
    reset_info_types: Mapping[str, type] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.info, Mapping):
            raise DynamicsError(
                f"Dynamics info: expected a dict of functions, found {describe(self.info)}"
            )
        rules = {name: getattr(self, name) for name in ("initial", "transition", "observation")}
        rules |= {f"info[{key!r}]": rule for key, rule in self.info.items()}
        for name, rule in rules.items():
            if not callable(rule):
                raise DynamicsError(f"Dynamics {name}: expected a function, found {describe(rule)}")
        if (by_type := self.transition_by_type) is not None:
            if not isinstance(by_type, Mapping) or by_type.keys() != NUMBER_TYPES:
                raise DynamicsError(
                    "Dynamics transition_by_type: expected the keys np.float32, np.float64 and "
                    f"float, found {describe(by_type)}"
                )
            if by_type[np.float32] is not self.transition:  # as after `dataclasses.replace`
                object.__setattr__(self, "transition_by_type", None)
        for key in self.info:
            if f"_{key}" in self.info:
                raise DynamicsError(f"the info key '_{key}' would hide a batch's mask for {key!r}")
        for record in (self.parameters, self.options) if self.options else (self.parameters,):
            if not (isinstance(record, type) and dataclasses.is_dataclass(record)):
                raise DynamicsError(f"Dynamics: expected a dataclass, found {describe(record)}")
            field_kinds(record)

    def _misshapen(self, result: Any) -> DynamicsError:
        """Return the error for a `transition` that did not return three things."""
        code = getattr(self.transition, "__code__", None)
        place = f'\n  File "{code.co_filename}", line {code.co_firstlineno}' if code else ""
        return DynamicsError(
            f"transition: expected (state, reward, terminated), found {describe(result)}. "
            f"For truncation or a step's own info, {USE_A_CLASS}{place}"
        )

    def _start(self, parameters: Any, rng: np.random.Generator, options: Any = None) -> Any:
        """Call `initial`, with the default options if none are given."""
        if self.options is None:
            return self.initial(parameters, rng)
        return self.initial(parameters, rng, self.options() if options is None else options)
