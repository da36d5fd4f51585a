"""What the kernel for an ordinary class and its caller agree on."""

from typing import Any, NamedTuple

import numpy as np

from gymcore.spaces import Space
from gymcore.vector.array_vector_env import Own

#: A higher command calls a method. `RECOVER` only tidies the memory of an env that has raised.
#: `RESET_WITH_OPTIONS` passes an empty dict, as the sync backend does for a mask.
STEP, RESET, RESET_WITH_OPTIONS, RECOVER, FIRST_METHOD = range(5)
#: Stands for the method in the columns of last observations, whose paths are a leaf and its shape.
FINAL = "<final>"
#: The path of a reward that is left whole, as `FINAL` is that of such an observation.
REWARD = "<reward>"
#: The key of an array with a row for each env, which has the place of each key in its info.
PLACES = "<places>"
#: The sync backend keeps whatever an info has under this key as an object.
FINAL_OBS = "final_obs"
# Compiled from the start, as trainers call them at every step. Others are after a few calls.
MASK_METHODS = ("action_masks", "action_mask")


class Signature(NamedTuple):
    """What a kernel is written for, beside its envs."""

    action_space: Space
    observation_space: Space
    reward_shape: tuple[int, ...]
    #: The dtype in which each leaf of the actions comes.
    action_dtypes: tuple[np.dtype[Any], ...]
    #: The methods that `call` runs in compiled code. "reset" stands for `RESET_WITH_OPTIONS`.
    methods: tuple[str, ...]
    #: The leaves of the actions that come as Python's numbers, which promote in their own way.
    python_leaves: tuple[int, ...] = ()
    #: What to keep in the env's own types.
    keeps: Own = Own.NOTHING
    #: Whether the outermost `reset()` is not the same as `reset(seed=None, options=None)`.
    has_reset_defaults: bool = False


class InfoColumn(NamedTuple):
    """The key of a mask of the envs whose info has one kind of value at a path."""

    #: None for a step's or a reset's info, or else the method whose result this is.
    method: str | None
    path: tuple[Any, ...]
    #: A dtype and a number of axes, with its array under `(self, "values")`; a `Const`; or `dict`.
    form: Any
    #: The class of its numbers, where Python's and NumPy's have to be told apart.
    cls: type | None = None
