"""How an env's values lie in the arrays of a batch, learned from one interpreted step."""

import copy
import hashlib
import math
import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from gymcore._internal.checks import describe
from gymcore._internal.typing import Array
from gymcore.dynamics import DynamicsEnv, values
from gymcore.dynamics.records import TABLES, field_kinds
from gymcore.error import DynamicsError, InvalidValue
from gymcore.spaces import Dict, Tuple
from gymcore.spaces.actions import check_action
from gymcore.spaces.batched_spaces import array_bounds
from gymcore.spaces.batched_values import leaves
from gymcore_compiler.batch.columns.effects import unnoticed
from gymcore_compiler.batch.columns.parameters import odd_defaults
from gymcore_compiler.batch.eligibility import BeyondLimits

# An action becomes a tuple, and the time to compile grows steeply with a tuple's length.
MAX_ACTION_SIZE = 128
_MOST_TRIES = 100


class Output(NamedTuple):
    """One array that the kernel fills."""

    #: The info key, or None for a part of the observation.
    key: str | None
    #: The keys that lead to this part within the observation's space.
    path: tuple[Any, ...]
    shape: tuple[int, ...]
    dtype: np.dtype[Any]


class Plan(NamedTuple):
    """The structure of an env's state, and the arrays that a step returns."""

    #: A state of zeros.
    state: Any
    outputs: tuple[Output, ...]

    @property
    def state_kinds(self) -> list[type]:
        """The kind of each number of the state."""
        return [kind for _, kind, _ in values.flatten_state(self.state, self.state)]

    @classmethod
    def of(cls, env: DynamicsEnv) -> "Plan":
        """Try each rule once. That reports most mistakes as Python would, before compiling."""
        with unnoticed(env.dynamics):
            return cls._try_rules(env)

    @classmethod
    def _try_rules(cls, env: DynamicsEnv) -> "Plan":
        values.require_supported("action_space", env.action_space)
        values.require_supported("observation_space", env.observation_space)
        if sum(math.prod(space.shape) for space, _ in leaves(env.action_space)) > MAX_ACTION_SIZE:
            raise BeyondLimits(f"a compiled action has at most {MAX_ACTION_SIZE} numbers")
        both = *leaves(env.action_space), *leaves(env.observation_space)
        if any(space.dtype == np.float16 for space, _ in both):
            raise BeyondLimits("compiled code has no float16")
        for space, _ in leaves(env.action_space):
            if space.dtype == np.uint64 and (np.asarray(array_bounds(space)[1]) >= 2**63).any():
                raise BeyondLimits("a compiled action is less than 2**63")
        if env.dynamics.options is not None and table_fields(env.dynamics.options):
            raise BeyondLimits("a compiled option is a number or a string")
        dynamics, parameters, rng = env.dynamics, env.parameters, np.random.default_rng(0)
        state = dynamics._start(parameters, rng)
        actions = copy.deepcopy(env.action_space)
        actions.seed(0)
        for is_last in [False] * _MOST_TRIES + [True]:
            action = values.to_rules(actions, check_action(actions, actions.sample()))
            try:
                result = dynamics.transition(parameters, state, action, rng)
                break
            except Exception:  # the rules may forbid this action
                if is_last:
                    raise
        if not isinstance(result, tuple) or len(result) != 3:
            raise dynamics._misshapen(result)
        _check_same_types(state, result[0])
        observation = dynamics.observation(parameters, state)
        values.from_rules(env.observation_space, observation)
        outputs = list(_observation_outputs(env.observation_space, observation, ()))
        for key, rule in dynamics.info.items():
            example = rule(parameters, state)
            array = np.asarray(example)
            if array.dtype.kind not in "biuf":
                raise DynamicsError(f"info[{key!r}]: expected numbers, found {describe(example)}")
            outputs.append(Output(key, (), array.shape, array.dtype))
        zeros = (kind(0) for _, kind, _ in values.flatten_state(state, state))
        return cls(values.build_state(state, zeros), tuple(outputs))


def _check_same_types(before: Any, after: Any) -> None:
    try:
        numbers = list(values.flatten_state(before, after))
    except InvalidValue as cause:
        raise DynamicsError(f"transition must keep the structure from initial. {cause}") from None
    for (path, kind, first), (*_, then) in zip(
        values.flatten_state(before, before), numbers, strict=True
    ):
        if not np.can_cast(wider := values.kind_of(then, path), kind):
            raise DynamicsError(
                f"{path} is {first!r} from initial but {then!r} from transition: "
                f"make it {wider.__name__} in both, as in {wider(first)!r}"
            )


def _observation_outputs(space: Any, observation: Any, path: tuple[Any, ...]) -> Iterator[Output]:
    if isinstance(space, Tuple | Dict):
        for key, index in values.parts_of(space, observation, "observation"):
            yield from _observation_outputs(space[key], observation[index], (*path, key))
    else:
        yield Output(None, path, space.shape, space.dtype)


# Every number of a state or a record is stored as one 64-bit word.


def to_word(kind: type, value: Any) -> int:
    """Return a float's bits, a string's hash, or the integer itself."""
    if kind is float:
        return int(struct.unpack("=q", struct.pack("=d", value))[0])
    if kind is str:
        return int.from_bytes(hashlib.sha256(value.encode()).digest()[:8], "little", signed=True)
    return int(value)


def from_words(kind: type, words: Array) -> list[Any]:
    """Return the floats, ints or bools that `to_word` stored."""
    numbers: list[Any] = (words.view(float) if kind is float else words.astype(kind)).tolist()
    return numbers


def scalar_fields(record: type | None) -> dict[str, type]:
    """Return the fields that are stored as words, in their order there."""
    kinds = {} if record is None else field_kinds(record)
    return {name: kind for name, kind in kinds.items() if kind not in TABLES}


def table_fields(record: type) -> list[str]:
    """Return the fields that are stored as arrays, in their order there."""
    return [name for name, kind in field_kinds(record).items() if kind in TABLES]


def record_words(record: Any) -> Array:
    """Return the words of a parameter record, as a column."""
    kinds = scalar_fields(type(record))
    words = [to_word(kind, getattr(record, name)) for name, kind in kinds.items()]
    return np.array(words, np.int64).reshape(-1, 1)


def option_words(options: Any) -> Array:
    """Return the words of the options, and for each of the `odd_defaults` whether it is in use."""
    record = None if options is None else type(options)
    is_default = {name: getattr(options, name) is x for name, x in odd_defaults(record).items()}
    words = [
        0 if is_default.get(name) else to_word(kind, getattr(options, name))
        for name, kind in scalar_fields(record).items()
    ]
    return np.array([*words, *is_default.values()], np.int64).reshape(-1, 1)
