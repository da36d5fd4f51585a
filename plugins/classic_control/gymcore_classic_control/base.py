"""What the five envs share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gymcore.dynamics import DynamicsEnv, StateView
from gymcore.error import InvalidValue
from gymcore_classic_control import utils

Observation = NDArray[np.float32]


#: The hooks of a `reset` that takes the options `low` and `high`.
RESET_HOOKS = ("state", "utils.maybe_parse_reset_bounds", "utils.verify_number_and_cast")


def metadata_at(fps: int) -> dict[str, Any]:
    """Return the metadata of an env that is shown at `fps` frames a second."""
    return {"render_modes": ["human", "rgb_array"], "render_fps": fps}


def entries(value: Any, count: int) -> tuple[Any, ...]:
    """Return the numbers of a state that a user has set."""
    if np.array(value, object).shape != (count,):
        raise InvalidValue(f"state: expected {count} numbers, found {value!r}")
    return tuple(value)


def leading_entries(count: int) -> StateView[Any]:
    """Show the first `count` entries of the state as an array. The rest are bookkeeping."""
    return StateView(
        lambda state: np.array(state[:count]),
        lambda state, value: (*entries(value, count), *state[count:]),
    )


def last_entry(unset: float) -> StateView[Any]:
    """Show the last entry of the state, with None in place of the value `unset`."""
    return StateView(
        lambda state: None if state[-1] == unset else state[-1],
        lambda state, value: (*state[:-1], unset if value is None else value),
    )


class ClassicEnv(DynamicsEnv[Observation, Any]):
    """A task with a short vector of floats as its observation."""

    # Gymnasium's envs keep pygame objects here, and subclasses with their own `render` use them.
    screen: Any = None
    clock: Any = None
    isopen = True

    def reset_with_hooks(self, options: dict[str, Any] | None) -> tuple[Any, dict[str, Any]]:
        """Draw a state from the range that the functions in `utils` return."""
        self._draw_first_state(options)
        return self._get_obs(), {}

    def _draw_first_state(self, options: dict[str, Any] | None) -> None:
        record: Any = self.dynamics.options
        bounds = utils.maybe_parse_reset_bounds(options, record.low, record.high)
        self.full_state = self.dynamics.initial(self.parameters, self.np_random, record(*bounds))
