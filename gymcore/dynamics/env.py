"""The single env that runs dynamics as plain Python."""

import copy
import dataclasses
import inspect
import math
from collections.abc import Callable, Mapping
from operator import index
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np
from numpy import fromiter, ndarray

from gymcore import logger
from gymcore._internal.checks import did_you_mean
from gymcore.core import ActType, ObsType, StepResult
from gymcore.dynamics import hooks, values
from gymcore.dynamics.definition import Dynamics
from gymcore.dynamics.records import (
    Parameter,
    coerce_fields,
    field_kinds,
    read_options,
    settable_fields,
)
from gymcore.error import DynamicsError, InvalidType, ResetNeeded
from gymcore.spaces import Space
from gymcore.spaces.actions import check_action
from gymcore.spaces.space import as_space
from gymcore.utils.rendering import RenderableEnv

T = TypeVar("T")
_INTEGERS = frozenset({int, np.int64, np.int32})
_PLAIN = frozenset({float, int, bool})


class StateView(Generic[T]):
    """An env's attribute that shows a part of its state, and changes the state when it is set.

    If the value is a list or an array, edits in place count too, up to the next step or reset.
    Before the first reset the attribute is None.

    Args:
        read: `read(state)` returns the attribute's value.
        write: `write(state, value)` returns a new state.
    """

    def __init__(self, read: Callable[[Any], T], write: Callable[[Any, Any], Any]) -> None:
        self.read, self.write = read, write

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, env: "DynamicsEnv | None", owner: type | None = None) -> Any:
        if env is None:
            return self
        if env._state is None and env._lent is None:
            return None
        state = env.full_state
        lent = env._lent[1] if env._state is None and env._lent else {}
        if self.name in lent:
            return lent[self.name]
        value = self.read(state)
        if isinstance(value, list | np.ndarray):
            env._state, env._lent = None, (state, {**lent, self.name: value})
        return value

    def __set__(self, env: "DynamicsEnv", value: Any) -> None:
        if value is None and self.name == "state":
            env._state = env._lent = None
        elif env._state is None and env._lent is not None:
            state, lent = env._lent  # whatever was done to this view's own object is overruled
            env.full_state = self.write(
                env._with_edits(state, {k: v for k, v in lent.items() if k != self.name}), value
            )
        elif env._state is not None or value is not None:
            env.full_state = self.write(env._example_state(), value)


class DynamicsEnv(RenderableEnv[ObsType, ActType]):
    """An env whose `reset` and `step` come from its `dynamics`, so `make_vec` can compile it.

    A subclass sets `dynamics`. Its constructor calls this one with any parameters that are off
    their defaults, and then sets the two spaces. To be rendered, it implements `draw`.

    Each parameter is an attribute, to be set on an env or overridden in a subclass. A subclass
    that overrides `step` or `reset` is an ordinary env, and is not compiled.

    Args:
        render_mode: One of `metadata["render_modes"]`, or None.
        **parameters: Values for fields of `dynamics.parameters`.

    Raises:
        DynamicsError: The class has no `dynamics`.
        InvalidType: A parameter is unknown.
    """

    dynamics: ClassVar[Dynamics]
    #: The methods that `call` may run on a compiled batch. They may change the state and the
    #: parameters, but nothing else.
    lane_methods: ClassVar[tuple[str, ...]] = ("render", "draw")
    #: For a port of another library's env. It maps each method to the helpers that it calls in the
    #: original, and not in the port. Overriding or patching one of those gives a warning, at the
    #: latest on `reset`. `"__init__"` lists helpers that only the port's constructor calls.
    unused_hooks: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    _hooks: ClassVar[list[hooks.Hook]] = []
    strict_actions = True
    snapshot_skips: ClassVar[tuple[str, ...]] = (
        *("_rule_actions", "_rule_observations", "_choices", "_vector_action", "_shortcut"),
    )
    state = StateView(lambda state: state, lambda state, value: value)

    _parameters: Any = None
    _state: Any = None
    _rule_actions: Any = None
    _rule_observations: Any = None
    # While a view's list or array is with the user, `_state` is None and the state is here, with
    # those objects. That keeps the check for edits off the usual path through `step`.
    _lent: tuple[Any, dict[str, Any]] | None = None
    _terminal_state: Any = None

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        cls._bind_parameters()
        cls._hooks = hooks.collect(cls)

    def __new__(cls, /, *args: Any, **kwargs: Any) -> Self:
        """Bind the parameters again, in case one was assigned on the class since."""
        cls._bind_parameters()
        return super().__new__(cls, *args, **kwargs)

    @classmethod
    def _bind_parameters(cls) -> None:
        for field in (
            dataclasses.fields(cls.dynamics.parameters) if hasattr(cls, "dynamics") else ()
        ):
            if field.name in _RESERVED:
                raise DynamicsError(f"a parameter cannot be called {field.name!r}: envs use that")
            found = inspect.getattr_static(cls, field.name, dataclasses.MISSING)
            if found is dataclasses.MISSING:
                setattr(cls, field.name, Parameter(field.name, field.default, declared=True))
            elif not isinstance(found, Parameter):
                setattr(cls, field.name, Parameter(field.name, found, declared=False))
            elif found.declared and found.default is not field.default:
                setattr(cls, field.name, Parameter(field.name, field.default, declared=True))

    def __init__(self, render_mode: str | None = None, **parameters: Any) -> None:
        name = type(self).__name__
        if not isinstance(getattr(self, "dynamics", None), Dynamics):
            raise DynamicsError(f"{name} needs a class attribute `dynamics = Dynamics(...)`")
        super().__init__(render_mode)
        if self._hooks:
            hooks.note_construction(type(self))
            hooks.warn_of_replaced(self)
        record = self.dynamics.parameters
        kinds = field_kinds(record)
        for key in parameters:
            if key not in kinds:
                raise InvalidType(f"{name} has no parameter {key!r}.{did_you_mean(key, kinds)}")
        defaults = {
            key: getattr(type(self), key)
            for key in settable_fields(record)
            if hasattr(type(self), key)
        }
        self._parameters = record(**coerce_fields(record, copy.deepcopy(defaults | parameters)))
        self._state = None

    @property
    def action_space(self) -> Any:
        """The actions that `step` takes."""
        return self._action_space

    @action_space.setter
    def action_space(self, space: Space) -> None:
        space = as_space("action_space", space)
        self._action_space = space
        if self._speaks_for_the_rules(self._rule_actions, space):
            self._rule_actions = space
            self._choices, self._vector_action = values.action_shortcuts(space)

    @property
    def observation_space(self) -> Any:
        """The observations that `reset` and `step` give."""
        return self._observation_space

    @observation_space.setter
    def observation_space(self, space: Space) -> None:
        space = as_space("observation_space", space)
        self._observation_space = space
        if self._speaks_for_the_rules(self._rule_observations, space):
            self._rule_observations = space
            self._shortcut: Any = None

    def _speaks_for_the_rules(self, earlier: Space | None, space: Space) -> bool:
        """A subclass with its own `step` may offer other spaces, and convert around `super()`."""
        cls = type(self)
        converts = cls.step is not DynamicsEnv.step or cls.reset is not DynamicsEnv.reset
        is_alike = (type(earlier), getattr(earlier, "shape", None)) == (type(space), space.shape)
        return earlier is None or is_alike or not converts

    @property
    def parameters(self) -> Any:
        """The record that the rules receive."""
        return self._parameters

    @property
    def full_state(self) -> Any:
        """The state as the rules see it. Setting it checks and converts each number."""
        if self._state is not None:
            return self._state
        if self._lent is None:
            raise ResetNeeded(f"{type(self).__name__} has no state yet: call reset() first")
        return self._with_edits(*self._lent)

    @full_state.setter
    def full_state(self, state: Any) -> None:
        self._state = values.conform(self._example_state(), state)

    def _with_edits(self, state: Any, lent: dict[str, Any]) -> Any:
        edited = state
        for name, value in lent.items():
            edited = getattr(type(self), name).write(edited, value)
        return values.conform(state, edited)

    def _example_state(self) -> Any:
        if self._state is not None:
            return self._state
        if self._lent is not None:
            return self._lent[0]
        return self.dynamics._start(self._parameters, np.random.default_rng(0))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ObsType, dict[str, Any]]:
        """Draw an initial state, under `options` if the dynamics declare any."""
        dynamics = self.dynamics
        chosen = read_options(dynamics.options, options)
        if self._hooks:
            hooks.warn_of_replaced(self)
        if seed is not None:
            super().reset(seed=seed)
        self._state = dynamics._start(self._parameters, self.np_random, chosen)
        self._terminal_state = None
        if self.render_mode == "human":
            self.render()
        return self._get_obs(), self._get_info()

    def step(self, action: ActType) -> StepResult[ObsType]:
        """Apply the transition. A bad action raises `InvalidAction` and changes nothing."""
        before, dynamics = self._state, self.dynamics
        if before is None:
            before = self.full_state
        move: Any = action
        if type(move) not in _INTEGERS or (move := index(move)) not in self._choices:
            move = self._read_action(action)
        result = dynamics.transition(
            self._parameters, before, move, self._np_random or self.np_random
        )
        try:
            self._state, reward, terminated = result
        except (TypeError, ValueError):
            raise dynamics._misshapen(result) from None
        if terminated:
            self._note_termination(before)
        if self.render_mode == "human":
            self.render()
        return self._get_obs(), reward, terminated, False, self._get_info() if dynamics.info else {}

    def _read_action(self, action: Any) -> Any:
        if type(action) is np.ndarray and (action.shape, action.dtype) == self._vector_action:
            numbers = tuple(action.tolist())
            if not math.isnan(sum(numbers)):
                return numbers
        values.require_supported("action_space", self._rule_actions)
        return values.to_rules(self._rule_actions, check_action(self._rule_actions, action))

    def _note_termination(self, before: Any) -> None:
        if before is self._terminal_state:
            logger.warn("step() was called after the episode had terminated: call reset() first")
        self._terminal_state = self._state

    def _get_obs(self) -> Any:
        state = self._state
        observed = self.dynamics.observation(
            self._parameters, self.full_state if state is None else state
        )
        shortcut = self._shortcut
        if shortcut is type(observed):  # an int, or a tuple of them
            return observed
        if type(shortcut) is tuple and len(observed) == shortcut[1]:
            return fromiter(observed, shortcut[0], shortcut[1])
        observation = values.from_rules(self._rule_observations, observed)
        self._shortcut = values.observation_shortcut(self._rule_observations, observed)
        return observation

    def _get_info(self) -> dict[str, Any]:
        info, parameters, state = {}, self._parameters, self._state
        for key, rule in self.dynamics.info.items():
            value = rule(parameters, state)
            if (kind := type(value)) is ndarray:
                value = value.copy()
            elif kind not in _PLAIN and isinstance(value, ndarray | tuple | list):
                value = np.array(value)
            info[key] = value
        return info


_RESERVED = frozenset({"dynamics", *dir(DynamicsEnv)})
