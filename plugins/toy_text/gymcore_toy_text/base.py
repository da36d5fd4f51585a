"""What the table-driven envs share."""

from typing import Any

import numpy as np

from gymcore import logger
from gymcore.core import RenderFrame, StepResult
from gymcore.dynamics import DynamicsEnv, StateView
from gymcore.spaces import Discrete
from gymcore_toy_text import checks
from gymcore_toy_text.rules import table
from gymcore_toy_text.tables import Outcome, Starts, Table, Transitions

# As pygame numbers them.
_ARROWS = {"right": 1073741903, "left": 1073741904, "down": 1073741905, "up": 1073741906}
#: Gymnasium's envs draw from their tables through a function of their own modules.
TABLE_HOOKS = {
    "step": ("categorical_sample",),
    "reset": ("categorical_sample", "P", "initial_state_distrib", "lastaction", "s"),
}


def entry(index: int) -> StateView[Any]:
    """Show one entry of the state."""
    return StateView(
        lambda state: state[index],
        lambda state, value: (*state[:index], value, *state[index + 1 :]),
    )


class BuiltIntoP:
    """An argument that is kept for reference. Changing it later does nothing, so that warns."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name, self._kept = name, f"_{name}"

    def __get__(self, env: Any, owner: type | None = None) -> Any:
        return self if env is None else getattr(env, self._kept)

    def __set__(self, env: Any, value: Any) -> None:
        if not np.array_equal(getattr(env, self._kept, value), value):
            logger.warn(
                f"{self._name} was built into P, so setting it changes no step: "
                "pass it to make(), or assign a new P"
            )
        setattr(env, self._kept, value)


class TableEnv(DynamicsEnv[int, int]):
    """An env that steps through the table `P`, from a state drawn by `initial_state_distrib`."""

    dynamics = table.DYNAMICS
    metadata = {"render_modes": ["human", "ansi", "rgb_array"], "render_fps": 4}
    lane_methods = (*DynamicsEnv.lane_methods, "get_keys_to_action")
    #: The key for each action, in order: an arrow's name, or a letter.
    _keys: tuple[str, ...] = ()
    _state_number, _action_number = entry(0), entry(1)

    def __init__(
        self, render_mode: str | None, transitions: Table, starts: np.ndarray, **parameters: Any
    ) -> None:
        """Take the table, and a truth value for each state that says if episodes start there."""
        super().__init__(render_mode, **parameters)
        self.P = transitions
        self.initial_state_distrib = starts.ravel() / starts.sum()
        self.nS, self.nA = len(transitions), len(transitions[0])
        self.observation_space = Discrete(self.nS)
        self.action_space = Discrete(self.nA)

    def reset_with_hooks(self, options: dict[str, Any] | None) -> tuple[int, dict[str, Any]]:
        """Draw a state with the module's `categorical_sample`."""
        self.full_state = self._draw_start(), table.NO_ACTION, 1.0
        return self._get_obs(), self._get_info()

    def step_with_hooks(self, action: int) -> StepResult[int]:
        """Draw an outcome with the module's `categorical_sample`."""
        chance, state, reward, terminated = self._draw_outcome(action)
        self.full_state = state, action, chance
        return self._get_obs(), reward, terminated, False, self._get_info()

    def _draw_start(self) -> int:
        return self._sample_index(self.initial_state_distrib)

    def _draw_outcome(self, action: int) -> Outcome:
        outcomes = self.P[self.s][action]
        return outcomes[self._sample_index([outcome[0] for outcome in outcomes])]

    def _sample_index(self, chances: Any) -> int:
        raise NotImplementedError

    def get_keys_to_action(self) -> dict[tuple[int, ...], int]:
        """Map keys to actions, for `gymcore.utils.play`."""
        return {(_ARROWS.get(key) or ord(key),): action for action, key in enumerate(self._keys)}

    def draw(self, mode: str) -> RenderFrame:
        """Return the present state as text or as a picture."""
        frame: RenderFrame = self._render_text() if mode == "ansi" else self._render_gui(mode)
        return frame

    # Gymnasium's names, which subclasses override and call.
    def _render_text(self) -> str:
        raise NotImplementedError

    def _render_gui(self, mode: str) -> Any:
        return DynamicsEnv.render(self) if mode == self.render_mode == "human" else self._picture()

    def _picture(self) -> RenderFrame:
        raise NotImplementedError

    @property
    def P(self) -> Table:
        """`P[state][action]` lists `(probability, next state, reward, terminated)`. Edits count."""
        record = self.parameters
        if isinstance(record.transitions, np.ndarray):  # this is one env of a compiled batch
            record.transitions = Transitions.unpack(record.transitions)
        source: Table = record.transitions.source
        return source

    @P.setter
    def P(self, transitions: Table) -> None:
        self.parameters.transitions = Transitions(transitions)

    @property
    def initial_state_distrib(self) -> Any:
        """Each state's chance of being an episode's first. Edits count."""
        record = self.parameters
        if isinstance(record.starts, np.ndarray):
            record.starts = Starts.unpack(record.starts)
        return record.starts.source

    @initial_state_distrib.setter
    def initial_state_distrib(self, chances: Any) -> None:
        self.parameters.starts = Starts(chances)

    @property
    def s(self) -> Any:
        """The present state, which is also the observation. None before the first reset."""
        return self._state_number

    @s.setter
    def s(self, state: int) -> None:
        self._state_number = checks.integer("s", state, 0, self.observation_space.n - 1)

    @property
    def lastaction(self) -> Any:
        """The episode's latest action, or None if it has had none."""
        return None if self._action_number == table.NO_ACTION else self._action_number

    @lastaction.setter
    def lastaction(self, action: int | None) -> None:
        if action is not None:
            self._action_number = checks.integer("lastaction", action, 0, self.action_space.n - 1)
        elif self._action_number is not None:
            self._action_number = table.NO_ACTION
