"""Actions for dynamics that have a transition for each type of number."""

from typing import Any

import numpy as np

from gymcore._internal.typing import Array
from gymcore.dynamics import DynamicsEnv, values
from gymcore_compiler.batch.interface import Arrays, convert_actions, refuse


class UncastActions(tuple[Array, ...]):
    """Actions as float64, for another transition than the usual one."""

    transition: Any


def convert_by_type(env: DynamicsEnv, actions: Any, count: int) -> Arrays:
    """Check a batch of actions, and choose the transition that single envs would."""
    by_type, space = env.dynamics.transition_by_type or {}, env.action_space
    [array] = convert_actions(space, actions, None, count)
    rows = actions if isinstance(actions, list | tuple) else [array]
    transition, *others = {by_type[values.number_type(row)] for row in rows}
    if others:
        refuse("take actions of different types in one step")
    if transition is env.dynamics.transition:
        return (array.astype(np.float32),)
    uncast = UncastActions([array.astype(np.float64)])
    uncast.transition = transition
    return uncast
