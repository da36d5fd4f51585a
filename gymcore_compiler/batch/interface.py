"""What `CompiledVectorEnv` needs from the object that holds its envs and their kernel."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NoReturn, Protocol, TypeAlias

import numpy as np

from gymcore._internal.typing import Array
from gymcore.core import Env
from gymcore.error import NeedsSingleEnvs
from gymcore.spaces import Space
from gymcore.spaces.actions import check_action
from gymcore.spaces.batched_values import leaves
from gymcore.vector.arguments import ResetRequest
from gymcore.vector.array_vector_env import Own
from gymcore.vector.block import EnvBlock
from gymcore_compiler.batch.scheduler import Scheduler

Arrays: TypeAlias = tuple[Array, ...]
#: The shape and the dtype of each of some arrays.
ArrayTypes: TypeAlias = list[tuple[tuple[int, ...], np.dtype[Any]]]
#: The `step_limit` of a batch without a time limit.
NO_LIMIT = 2**63 - 2
#: What a step returns if it has only compiled the envs again, so that `output_types` may be new.
START_AGAIN = -2
#: The class that `tolist` gives for each kind of dtype.
PYTHON_CLASSES = {"b": bool, "i": int, "u": int, "f": float}


class CheckedActions(tuple[Array, ...]):
    """The leaves of some actions that lie in their space."""

    #: The indices of the leaves that were given as lists of Python's numbers.
    python_leaves: tuple[int, ...]

    @classmethod
    def of(cls, arrays: Arrays, python_leaves: tuple[int, ...]) -> "CheckedActions":
        """Mark these leaves among the arrays."""
        actions = cls(arrays)
        actions.python_leaves = python_leaves
        return actions


class NeedsObjects(NeedsSingleEnvs):
    """A call exchanges objects with the program, which only single envs keep up to date."""

    #: What the call returns, if it has been carried out already.
    results: Sequence[Any] | None = None


def need_objects(name: str, results: Sequence[Any] | None = None) -> NoReturn:
    """Raise `NeedsObjects` for an attribute. A user sees it only if the batch is too large."""
    error = NeedsObjects(f"a compiled batch of this size cannot follow edits to {name!r}")
    error.results = results
    try:
        raise error
    finally:
        del error, results  # or the traceback's cycle would hold the envs' objects


class CompiledEnvs(Protocol):
    """The envs of a compiled batch.

    The batch checks arguments and the order of calls, and allocates each call's `outputs`. An error
    from `reset`, `step` or `reset_ended` fails the batch. Any other must change nothing, and so
    must a `NotCompiled` or a `NeedsSingleEnvs` from those.
    """

    #: A single env with the spaces, the metadata and the plain attributes of all.
    prototype: Any
    #: The arrays in `outputs`: the observation's leaves, and then whatever `infos` reads.
    output_types: ArrayTypes
    #: Whether `step` takes actions in the caller's dtypes, and not in those of `action_types`.
    keeps_action_dtypes: bool
    #: Whether the program may have changed something, so that `take_edits` must come first.
    is_following: bool

    @property
    def elapsed_steps(self) -> Array:
        """The steps of each env's episode so far."""

    @property
    def ended(self) -> Array:
        """Which envs await a reset."""

    @property
    def started(self) -> bool:
        """Whether the envs have ever been reset."""

    def note_outer_wrappers(self) -> None:
        """Have an autoreset pass None for the seed and the options, as a wrapper does."""

    def prepare_reset(self, request: ResetRequest) -> Any:
        """Check the options, seed the envs, and return the `options` for `reset`."""

    def reset(
        self, scheduler: Scheduler, mask: Array | None, options: Any, outputs: Arrays
    ) -> None:
        """Reset these envs, or all. The others' outputs get their latest observations."""

    def step(
        self,
        scheduler: Scheduler,
        step_limit: int,
        actions: Arrays,
        results: Arrays,
        outputs: Arrays,
    ) -> int:
        """Reset the envs that have ended, step the others, and return how many end.

        `results` takes the rewards, terminations and truncations. `actions` have `action_types`,
        but their values are unchecked: for a bad one, return `REFUSED` and move no env.
        """

    def reset_ended(self, scheduler: Scheduler, outputs: Arrays) -> None:
        """Reset the envs that have ended, and replace their part of a step's outputs."""

    def keep_own(self, wanted: Own) -> None:
        """Keep more of the results in the envs' own types, from now on."""

    def own_observations(self, observations: Any, mask: Array, wanted: Own) -> Array | None:
        """Return these envs' latest ones as they gave them, or None if the rows are as good."""

    def own_rewards(self, rewards: Array, stepped: Array) -> Any:
        """Return a list of these envs' latest rewards, the class of all, or None if unknown."""

    def restore_final_types(self, finals: Array) -> None:
        """Give the latest step's `final_obs` the types in which the envs returned them."""

    def infos(self, outputs: Arrays, mask: Array | None = None) -> dict[str, Any]:
        """Return the infos of all envs, or a copy of those of some."""

    def call(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Iterable[Any]:
        """Return the result of each env's method, or its attribute.

        Raises:
            NeedsObjects: A result could be edited, or an argument could be kept.
        """

    def has_attribute(self, name: str) -> bool:
        """Tell whether the envs have an attribute."""

    def reads_attribute(self, name: str) -> bool:
        """Tell whether compiled code would notice that the envs have been given an attribute."""

    def copies(self, name: str) -> Iterable[Any]:
        """Return a copy of each env's attribute, which may be read lazily."""

    def set_attr(self, name: str, values: Any) -> None:
        """Give each env its entry of a list or a tuple, or give all of them any other value.

        Raises:
            NeedsObjects: Later edits to a value could not be followed.
        """

    def take_edits(self) -> None:
        """Take over what has been done to the objects that are followed."""

    def latest_observations(self) -> Arrays | None:
        """Return the leaves of the latest observations, if there are any."""

    def single_envs(self) -> list[Env]:
        """Return envs in these states, without the standard wrappers, for Python to go on with."""

    def find_held(
        self, block: EnvBlock, roots: list[Any], is_ignored: Callable[[Any], bool]
    ) -> list[Any]:
        """Return the objects in a block of those that are held elsewhere, and would go stale here.

        `roots` has an entry for each other reference that the caller has to them.
        """

    def resume(
        self, envs: Sequence[Env], observations: Sequence[Any], ended: Sequence[bool]
    ) -> None:
        """Go on from the result of `single_envs`, or raise if it has no compiled form."""

    def render(self, count: int) -> list[Any]:
        """Return the frames of the first `count` envs."""

    def close(self) -> None:
        """Close the single envs that it holds."""

    def save(self) -> dict[str, Any]:
        """Return the envs' state as plain data."""

    def load(self, saved: dict[str, Any]) -> None:
        """Take over the result of `save`."""

    def copy_to_envs(self, envs: Sequence[Env]) -> None:
        """Put each single env, as `make` builds it, into the state that it has here."""

    def copy_from_envs(
        self, envs: Sequence[Env], observations: Sequence[Any], ended: Sequence[bool]
    ) -> None:
        """Go on from these single envs, with their latest observations."""


def action_types(space: Space, count: int) -> ArrayTypes:
    """Return the arrays in which a kernel takes the leaves of `count` actions."""
    return [
        ((count, *leaf.shape), leaf.dtype if leaf.dtype.kind == "f" else np.dtype(np.int64))
        for leaf, _ in leaves(space)
    ]


def convert_actions(space: Space, actions: Any, types: ArrayTypes | None, count: int) -> Arrays:
    """Return a batch of actions as arrays of `types`, or of their own, or raise `InvalidAction`."""
    checked = [array for _, array in leaves(space, check_action(space, actions, count))]
    if types is not None:
        with np.errstate(over="ignore"):
            return tuple(map(np.ascontiguousarray, checked, [dtype for _, dtype in types]))
    arrays = tuple([np.ascontiguousarray(x, x.dtype.newbyteorder("=")) for x in checked])
    pairs = enumerate(zip(leaves(space, actions), arrays, strict=True))
    plain = tuple(index for index, ((_, given), array) in pairs if _is_pythons(given, array))
    return CheckedActions.of(arrays, plain)


def _is_pythons(given: Any, array: Array) -> bool:
    """Tell whether the envs' actions are those of `array.tolist()`, or else the array's rows.

    Raises:
        NeedsObjects: They are neither, as when they mix classes.
    """
    if isinstance(given, np.ndarray) and (type(given), given.dtype) != (np.ndarray, array.dtype):
        need_objects("actions")  # which have a mask, say, or another byte order
    if hasattr(given, "__dlpack__"):  # an array of NumPy's, or of a library like it
        return False
    given = list(given)
    items, classes = given, {*map(type, given)}
    if array.ndim > 1 and classes == {np.ndarray}:
        is_rows = all(each.dtype == array.dtype for each in given)
    else:
        is_rows = array.ndim == 1 and classes == {array.dtype.type}
    if is_rows:
        return False
    for _ in range(array.ndim - 1):
        if classes != {list}:
            need_objects("actions")
        items = list(itertools.chain.from_iterable(items))
        classes = {*map(type, items)}
    if classes - {PYTHON_CLASSES[array.dtype.kind]}:
        need_objects("actions")
    return True


def allocate(types: ArrayTypes) -> Arrays:
    """Return new arrays of these types."""
    return tuple([np.empty(shape, dtype) for shape, dtype in types])


def refuse(what: str) -> NoReturn:
    """Raise the error for something that only single envs can do."""
    raise NeedsSingleEnvs(f"a compiled batch keeps arrays, not single envs, so it cannot {what}")
