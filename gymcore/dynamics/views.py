"""Attributes of a single env that show parts of its state."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

import numpy as np

T = TypeVar("T")


class StateView(Generic[T]):
    """An env's attribute that shows a part of its state, and changes the state when it is set.

    If the value is a list or an array, edits in place count too, up to the next step or reset.
    That includes one that was assigned. Before the first reset the attribute is None.

    Args:
        read: `read(state)` returns the attribute's value.
        write: `write(state, value)` returns a new state.
        in_place: Whether the value is a list that steps update in place, up to the next reset.
    """

    in_place = False

    def __init__(
        self, read: Callable[[Any], T], write: Callable[[Any, Any], Any], *, in_place: bool = False
    ) -> None:
        self.read, self.write, self.in_place = read, write, in_place

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, env: Any, owner: type | None = None) -> Any:
        if env is None:
            return self
        if self.name in env.__dict__:  # it was set there, as by `vars(env).update(config)`
            self.__set__(env, env.__dict__[self.name])
        if env._rule_state is None and env._lent is None:
            return None
        state = env.full_state
        held = env._lent[1] if env._rule_state is None and env._lent else {}
        if self.name in held:
            return held[self.name]
        value = self.read(state)
        if isinstance(value, list | np.ndarray):
            env._rule_state, env._lent = None, (state, {**held, self.name: value})
        return value

    def __set__(self, env: Any, value: Any) -> None:
        held = env._lent[1] if env._rule_state is None and env._lent else {}
        if value is None and self.name == "state":
            env._rule_state = env._lent = None
        elif env._rule_state is not None or held or value is not None:
            # Whatever was done to this view's earlier object is overruled.
            others = {name: each for name, each in held.items() if name != self.name}
            state = env._example_state()
            env.full_state = self.write(env._with_edits(state, others) if others else state, value)
            others = _still_shown(env, others)
            if isinstance(value, list | np.ndarray):
                others[self.name] = value
            if others:
                env._rule_state, env._lent = None, (env._rule_state, others)
        env.__dict__.pop(self.name, None)


def _still_shown(env: Any, held: dict[str, Any]) -> dict[str, Any]:
    """Return those of the objects that users hold which agree with the env's new state."""
    return {
        name: value
        for name, value in held.items()
        if np.array_equal(value, getattr(type(env), name).read(env._rule_state))
    }


def update_in_place(env: Any, held: dict[str, Any]) -> None:
    """After a step, bring up to date the lists that users hold of `in_place` views."""
    lists = {}
    for name, value in held.items():
        if (view := getattr(type(env), name)).in_place and isinstance(value, list):
            value[:], lists[name] = view.read(env._rule_state), value
    if lists:
        env._rule_state, env._lent = None, (env._rule_state, lists)
