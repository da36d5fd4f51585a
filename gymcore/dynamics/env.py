"""The single env that runs dynamics as plain Python."""

import copy
import dataclasses
import inspect
import math
from collections.abc import Mapping
from operator import index
from typing import Any, ClassVar, Self

import numpy as np
from numpy import fromiter, ndarray

from gymcore import logger
from gymcore._internal.attributes import set_pickled_state
from gymcore._internal.checks import did_you_mean
from gymcore._internal.stored import migrate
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
from gymcore.dynamics.views import StateView as StateView
from gymcore.dynamics.views import update_in_place
from gymcore.error import DynamicsError, InvalidType, ResetNeeded
from gymcore.spaces import Space
from gymcore.spaces.actions import check_action
from gymcore.spaces.space import as_space
from gymcore.utils.rendering import RenderableEnv

_INTEGERS = frozenset({int, np.int64, np.int32})
_PLAIN = frozenset({float, int, bool})
_FLOAT32 = np.dtype(np.float32)
_SPACES = "action_space", "observation_space"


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
    #: The methods that `call` may run on a compiled batch, if that backend was named.
    lane_methods: ClassVar[tuple[str, ...]] = ("render", "draw")
    #: For a port of another library's env. It maps `"step"` and `"reset"` to the methods, and the
    #: functions and constants of the class's module, that they use in the original but the rules
    #: do not. While one is replaced, `step_with_hooks` or `reset_with_hooks` runs in the rules'
    #: place, and the env is not compiled.
    unused_hooks: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    _step_hooks: ClassVar[hooks.Hooks | None] = None
    _reset_hooks: ClassVar[hooks.Hooks | None] = None
    _all_hooks: ClassVar[hooks.Hooks | None] = None
    strict_actions = True
    snapshot_skips: ClassVar[tuple[str, ...]] = (
        *("_rule_actions", "_rule_observations", "_choices", "_vector_action", "_shortcut"),
        "_attribute_count",
    )
    state = StateView(lambda state: state, lambda state, value: value)

    _parameters: Any = None
    _rule_state: Any = None  # subclasses of a port may use the name `_state`
    _shortcut: Any = None
    # The length of `__dict__` when it was last found to hide no parameter and replace no hook.
    _attribute_count = 0
    _rule_actions: Any = None
    _rule_observations: Any = None
    # While the user holds the list or array of a `StateView`, this has the state and those objects,
    # and `_rule_state` is None. That keeps the check for edits off the usual path through `step`.
    _lent: tuple[Any, dict[str, Any]] | None = None
    _terminal_state: Any = None

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        cls._bind_parameters()
        if listed := vars(cls).get("unused_hooks"):
            of_step = [name for caller in listed if caller != "reset" for name in listed[caller]]
            if of_step or "changed_attribute" in vars(cls):
                cls._step_hooks = hooks.Hooks(cls, of_step, cls._step_hooks)
            cls._reset_hooks = hooks.Hooks(cls, listed.get("reset", ()), cls._reset_hooks)
            cls._all_hooks = hooks.Hooks(cls, [*of_step, *listed.get("reset", ())], cls._all_hooks)
        for name in cls._reset_hooks.views if cls._reset_hooks else ():
            if name in vars(cls) and not hasattr(vars(cls)[name], "__get__"):
                delattr(cls, name)  # like `state = None`, which the original's instances hide

    def __new__(cls, /, *args: Any, **kwargs: Any) -> Self:
        """Bind the parameters again, in case one was assigned on the class since."""
        cls._bind_parameters()
        env = super().__new__(cls, *args, **kwargs)
        # `step` looks at `__dict__`, and CPython is slower with one that it makes on demand.
        env.__dict__ = dict(vars(env).items())
        return env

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
        self._rule_state = None

    def _migrated(self, state: dict[str, Any]) -> dict[str, Any]:
        is_old = "_rule_state" not in state and "_state" in state
        return migrate("attributes.dynamics_env", state) if is_old else state

    def __setstate__(self, state: Any) -> None:
        if (restore := getattr(super(), "__setstate__", None)) is not None:  # such as EzPickle's
            restore(state)
        else:
            set_pickled_state(self, state)
            if "_rule_state" not in vars(self):
                self.__dict__ = self._migrated(vars(self))

    @property
    def action_space(self) -> Any:
        """The actions that `step` takes."""
        return self._action_space

    @action_space.setter
    def action_space(self, space: Space) -> None:
        self._action_space = as_space("action_space", space)
        self._note_action_space(self._action_space)

    @property
    def observation_space(self) -> Any:
        """The observations that `reset` and `step` give."""
        return self._observation_space

    @observation_space.setter
    def observation_space(self, space: Space) -> None:
        self._observation_space = as_space("observation_space", space)
        self._note_observation_space(self._observation_space)

    def _note_action_space(self, space: Space) -> None:
        if self._applies_to_rules(self._rule_actions, space):
            self._rule_actions = space
            self._choices, self._vector_action = values.action_shortcuts(space)

    def _note_observation_space(self, space: Space) -> None:
        if self._applies_to_rules(self._rule_observations, space):
            self._rule_observations, self._shortcut = space, None

    def _note_class_spaces(self) -> None:
        """Read the spaces that a subclass declares itself, which do not pass the setters."""
        cls = type(self)
        if cls.action_space is not _ACTIONS:
            self._note_action_space(as_space("action_space", self.action_space))
        if cls.observation_space is not _OBSERVATIONS:
            self._note_observation_space(as_space("observation_space", self.observation_space))

    def _applies_to_rules(self, earlier: Space | None, space: Space) -> bool:
        """Tell whether a new space describes the rules' values.

        A subclass with its own methods may offer another space, and convert around `super()`.
        """
        if earlier is None or (type(earlier), earlier.shape) == (type(space), space.shape):
            return True
        if self._reset_hooks is not None and self.dynamics is self._reset_hooks.dynamics:
            return False  # a port's rules, like the original's code, have spaces of one form
        cls = type(self)
        return all(
            getattr(cls, name) is getattr(DynamicsEnv, name)
            for name in ("step", "reset", "_get_obs")
        )

    def _take_attributes(self) -> None:
        """Apply whatever was set without passing a setter: in `__dict__`, or on the class."""
        cls, own = type(self), vars(self)
        if not own.keys().isdisjoint(field_kinds(self.dynamics.parameters)):
            cls._bind_parameters()
        views = self._reset_hooks.views if self._reset_hooks else ()
        for name in list(own):
            found = next((vars(base)[name] for base in cls.__mro__ if name in vars(base)), None)
            if isinstance(found, Parameter | StateView) or (name in views and found is not None):
                setattr(self, name, own[name])
                if inspect.isdatadescriptor(found):
                    own.pop(name, None)
        self._note_class_spaces()

    def _find_replaced(self, watched: hooks.Hooks | None) -> str | None:
        """Apply any new attributes, and name one of these hooks that is replaced."""
        own = vars(self)
        if len(own) != self._attribute_count:
            self._take_attributes()
            if self._reset_hooks is not None:
                self._reset_hooks.require_views(self)
            both = filter(None, (self._step_hooks, self._reset_hooks))
            if own.keys().isdisjoint(set(_SPACES).union(*(each.members for each in both))):
                self._attribute_count = len(own) + ("_attribute_count" not in own)
        if watched is None or (name := watched.find_replaced(self)) is None:
            return None
        if self.dynamics is not watched.dynamics:
            raise hooks.refusal(name, "the env has dynamics of its own, so change those")
        return name

    @property
    def parameters(self) -> Any:
        """The record that the rules receive."""
        return self._parameters

    @property
    def full_state(self) -> Any:
        """The state as the rules see it. Setting it checks and converts each number."""
        if self._rule_state is not None:
            return self._rule_state
        if self._lent is None:
            raise ResetNeeded(f"{type(self).__name__} has no state yet: call reset() first")
        return self._with_edits(*self._lent)

    @full_state.setter
    def full_state(self, state: Any) -> None:
        self._rule_state = values.conform(self._example_state(), state)

    def _with_edits(self, state: Any, held: dict[str, Any]) -> Any:
        edited = state
        for name, value in held.items():
            edited = getattr(type(self), name).write(edited, value)
        return values.conform(state, edited)

    def _example_state(self) -> Any:
        if self._rule_state is not None:
            return self._rule_state
        if self._lent is not None:
            return self._lent[0]
        return self.dynamics._start(self._parameters, np.random.default_rng(0))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ObsType, dict[str, Any]]:
        """Draw an initial state, under `options` if the dynamics declare any."""
        dynamics = self.dynamics
        chosen = read_options(dynamics.options, options)
        cls, watched, is_replaced = type(self), self._reset_hooks, False
        if len(self.__dict__) != self._attribute_count or (
            watched is not None and watched.may_be_replaced(self)
        ):
            is_replaced = self._find_replaced(watched) is not None
        if cls.action_space is not _ACTIONS or cls.observation_space is not _OBSERVATIONS:
            self._note_class_spaces()
        if seed is not None:
            super().reset(seed=seed)
        self._terminal_state = None
        if is_replaced:
            result = self.reset_with_hooks(options)
        else:
            self._rule_state = dynamics._start(self._parameters, self.np_random, chosen)
            result = self._get_obs(), self._get_info()
        if dynamics.reset_info_types is not None:
            for key, kind in dynamics.reset_info_types.items():
                if key in (info := result[1]) and (cast := kind(info[key])) == info[key]:
                    info[key] = cast
        if self.render_mode == "human":
            self.render()
        return result

    def step(self, action: ActType) -> StepResult[ObsType]:
        """Apply the transition. A bad action raises `InvalidAction` and changes nothing."""
        # CPython is quicker with `(f := x.f)(...)` than with `x.f(...)`, where `f` is no method.
        watched = self._step_hooks
        if (
            len(self.__dict__) != self._attribute_count
            or (watched is not None and (_check := watched.may_be_replaced)(self))
        ) and self._find_replaced(watched):
            return self._step_through_hooks(action)
        before, dynamics, held = self._rule_state, self.dynamics, None
        if before is None:
            before, held = self.full_state, self._lent
        move: Any = action
        transition = dynamics.transition
        if type(move) not in _INTEGERS or (move := index(move)) not in self._choices:
            move = self._read_action(action)
            by_type = dynamics.transition_by_type
            if by_type is not None and getattr(action, "dtype", None) is not _FLOAT32:
                transition = by_type[values.number_type(action)]
                move = tuple(np.asarray(action, float).tolist())
        result = transition(self._parameters, before, move, self._np_random or self.np_random)
        try:
            self._rule_state, reward, terminated = result
        except (TypeError, ValueError):
            raise dynamics._misshapen(result) from None
        if terminated:
            self._note_termination(before)
        if held is not None:
            update_in_place(self, held[1])
        if self.render_mode is not None and self.render_mode == "human":
            self.render()
        return self._get_obs(), reward, terminated, False, self._get_info() if dynamics.info else {}

    def _step_through_hooks(self, action: Any) -> StepResult[ObsType]:
        before, move = self.full_state, self._read_action(action)
        action = move if isinstance(move, int) else action
        result = self.step_with_hooks(action)
        if result[2]:
            self._note_termination(before)
        if self.render_mode == "human":
            self.render()
        return result

    def step_with_hooks(self, action: ActType) -> StepResult[ObsType]:
        """Take a step through `unused_hooks`, of which one is replaced. By default, refuse.

        Args:
            action: The action, which has been checked.
        """
        name = self._step_hooks.find_replaced(self) if self._step_hooks else None
        raise hooks.refusal(name, "override `dynamics` or step()")

    def reset_with_hooks(self, options: dict[str, Any] | None) -> tuple[ObsType, dict[str, Any]]:
        """Start an episode through `unused_hooks`, of which one is replaced. By default, refuse.

        Args:
            options: The options of `reset`, which has seeded the generator.
        """
        name = self._reset_hooks.find_replaced(self) if self._reset_hooks else None
        raise hooks.refusal(name, "override `dynamics` or reset()")

    def changed_attribute(self) -> str | None:
        """Name an attribute whose change counts as a replaced hook, or return None.

        A class that lists `unused_hooks` may define this. It is called at every step.
        """
        return None

    def _read_action(self, action: Any) -> Any:
        if type(action) is ndarray and (action.shape, action.dtype) == self._vector_action:
            numbers = (*action.tolist(),)
            if not math.isnan(numbers[0] if len(numbers) == 1 else sum(numbers)):
                return numbers
        values.require_supported("action_space", self._rule_actions)
        return values.to_rules(self._rule_actions, check_action(self._rule_actions, action))

    def _note_termination(self, before: Any) -> None:
        if before == self._terminal_state:
            logger.warn("step() was called after the episode had terminated: call reset() first")
        self._terminal_state = self.full_state if self._rule_state is None else self._rule_state

    def _get_obs(self) -> Any:
        state, observe = self._rule_state, self.dynamics.observation
        observed = observe(self._parameters, self.full_state if state is None else state)
        shortcut = self._shortcut
        if shortcut is type(observed):  # an int, or a tuple of them
            return observed
        if type(shortcut) is tuple and len(observed) == shortcut[1]:
            return fromiter(observed, shortcut[0], shortcut[1])
        observation = values.from_rules(self._rule_observations, observed)
        self._shortcut = values.observation_shortcut(self._rule_observations, observed)
        return observation

    def _get_info(self) -> dict[str, Any]:
        info, parameters, state = {}, self._parameters, self._rule_state
        if state is None:
            state = self.full_state
        for key in (rules := self.dynamics.info):
            value = rules[key](parameters, state)
            if (kind := type(value)) is ndarray:
                value = value.copy()
            elif kind not in _PLAIN and isinstance(value, ndarray | tuple | list):
                value = np.array(value)
            info[key] = value
        return info


_ACTIONS, _OBSERVATIONS = (getattr(DynamicsEnv, name) for name in _SPACES)
_RESERVED = frozenset({"dynamics", *dir(DynamicsEnv)})
