"""What the kernel for dynamics and its caller agree on."""

from typing import Any, NamedTuple

import numpy as np

from gymcore._internal.typing import Array
from gymcore.dynamics import Dynamics
from gymcore.spaces import Space
from gymcore_compiler.batch.columns.plan import Plan
from gymcore_compiler.batch.columns.tables import TableType

#: `CHECK` only checks a step's actions. Both of the last reset the envs that have ended, and then
#: `RESET` observes all envs, and `RESET_ENDED` at least those.
STEP, CHECK, RESET, RESET_ENDED = range(4)
#: The command, the first and the last env, the `KernelArrays`, the step limit, and then tuples of
#: the actions' leaves, of the rewards and the two flags, and of the outputs.
ARGUMENTS = "iiioiooo"


class KernelArrays(NamedTuple):
    """The arrays of `Columns` as the kernel takes them, with the words of a reset's options."""

    states: Array
    elapsed_steps: Array
    ended: Array
    generators: Array
    scalars: Array
    options: Array
    state_codes: Array
    #: Rows of an address in a function or a global list, and its word. A change refuses a step.
    watched: Array
    #: For each output and each env, the set of the dtypes in its info, if that can vary.
    info_dtypes: Array
    #: For each table, a row of words for each env, or one for all.
    tables: tuple[Array, ...]


class Specialisation(NamedTuple):
    """What a kernel takes as given about the values of the parameters and the options."""

    #: Whether any parameter is stored for each env.
    varies: bool
    #: The values that each string may have, and in fast precision those of the shared switches.
    parameters: tuple[tuple[str, tuple[Any, ...]], ...]
    options: tuple[tuple[str, tuple[Any, ...]], ...]
    tables: tuple[TableType, ...]
    #: The options' defaults that are not of their fields' kinds.
    odd_defaults: tuple[tuple[str, Any], ...]


class Signature(NamedTuple):
    """All that a kernel is written for."""

    dynamics: Dynamics
    record: type
    #: The kind of each parameter and of each option, which their annotations decide.
    kinds: tuple[dict[str, type], ...]
    action_space: Space
    #: The dtype in which each leaf of the actions comes.
    action_dtypes: tuple[np.dtype[Any], ...]
    plan: Plan
    specialisation: Specialisation
    is_fast: bool
    #: The rows of the states with the codes that are in them already. The rules may add more.
    state_codes: tuple[tuple[int, int], ...]
