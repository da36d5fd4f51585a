"""`snapshot` and `restore`."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from gymcore._internal.base import EnvBase
from gymcore._internal.checks import require_type
from gymcore.discovery.conversion import accept
from gymcore.error import SnapshotError
from gymcore.snapshots import kinds, undo
from gymcore.snapshots.capture import Capture
from gymcore.snapshots.errors import EngineInside, Mismatch, Uncapturable
from gymcore.snapshots.rebuild import Rebuild
from gymcore.snapshots.record import Snapshot

if TYPE_CHECKING:
    from gymcore.core import Env
    from gymcore.vector import VectorEnv

_MALFORMED_ERRORS = (
    ArithmeticError,
    AttributeError,
    LookupError,
    RecursionError,
    TypeError,
    ValueError,
)


def snapshot(env: "Env | VectorEnv") -> Snapshot:
    """Capture the state of an env, with all its wrappers and generators, for `restore`.

    Args:
        env: An env or a vector env. It is not changed.

    Returns:
        The snapshot.

    Raises:
        SnapshotError: Some state cannot be captured. The message names the attribute.
    """
    return snapshot_with(accept("snapshot", env, EnvBase, "an env or a batch"), Capture())


def snapshot_with(env: Any, capture: Capture) -> Snapshot:
    """Do what `snapshot` does, in the given pass."""
    try:
        return _capture(env, capture)
    except Uncapturable as error:
        owner = (error.owner or type(env.unwrapped)).__name__
        kind = f"{error.kind.__module__}.{error.kind.__qualname__}".removeprefix("builtins.")
        raise SnapshotError(
            f"{owner}{error.path or '.np_random'} is a {kind}, which a snapshot cannot hold. "
            f"Write get_snapshot_state() and set_snapshot_state(state) on {owner} or on that "
            "value's class. If it has no bearing on episodes, name the attribute in "
            f"{owner}.snapshot_skips"
        ) from None
    except EngineInside as error:
        owner = type(env.unwrapped).__name__
        raise SnapshotError(
            f"{env} uses a {error.kind.__module__}.{error.kind.__qualname__} inside an argument or "
            "a closure, which a snapshot cannot hold. Write get_snapshot_state() and "
            f"set_snapshot_state(state) on {owner} or on the class that holds it. If it has no "
            "bearing on episodes, name the attribute in snapshot_skips"
        ) from None
    except RecursionError:
        raise SnapshotError(f"the state of {env} is nested too deeply for a snapshot") from None


def _capture(env: Any, capture: Capture) -> Snapshot:
    layers = capture.stack(env)
    if capture.deferred or capture.inside_opaque:
        capture.finish(layers)
    return Snapshot(layers, capture.buffers(), capture.classes)


def restore(env: "Env | VectorEnv", snapshot: Snapshot) -> None:
    """Put an env into the state of a snapshot, or raise and leave it as it was.

    Args:
        env: An env or a vector env, built like the one that was captured. It need not have been
            reset.
        snapshot: The state to restore.

    Raises:
        SnapshotError: The snapshot is of another kind of env, or is damaged.
    """
    env = accept("restore", env, EnvBase, "an env or a batch, then the snapshot")
    apply(env, snapshot, plan_restore(env, snapshot))


def apply(env: Any, snapshot: Snapshot, plan: Rebuild) -> None:
    """Carry out the result of `plan_restore`, or raise and leave the env as it was."""
    if not plan.may_fail:
        _apply_whole(plan)
        return
    roll_back = _backup(env, plan)
    try:
        _apply(plan)
    except BaseException as error:
        try:
            roll_back()
        except Exception as second:  # the first error is the one to report
            if repr(second) != repr(error):
                error.add_note(f"The env could not be put back either, so reset() it: {second!r}")
        if snapshot._is_from_file and isinstance(error, _MALFORMED_ERRORS):
            raise SnapshotError(f"the snapshot's state does not suit {env}: {error!r}") from error
        raise


def is_plain(value: Any) -> bool:
    """Tell whether `value` can be rebuilt from a snapshot alone, with no object to go by."""
    capture = Capture()
    try:
        node = capture.value(value)
        Rebuild(Snapshot([], capture.buffers(), capture.classes)).value(node)
    except (Uncapturable, EngineInside, Mismatch):
        return False
    return True


def _backup(env: Any, plan: Rebuild) -> Callable[[], None]:
    """Return a function that puts `env` back as it is before `plan` is applied."""
    earlier, capture = None, Capture()
    # An engine may have no state to give before its first reset. Its attributes are what there is.
    with suppress(Exception):
        try:
            earlier = _capture(env, capture)
        except (Uncapturable, EngineInside):
            capture = Capture()
            capture.policy = kinds.IGNORED
            earlier = _capture(env, capture)
    inverses = [undo.inverse(step, everything=earlier is None) for step in plan.steps]

    def roll_back() -> None:
        # These come first, since they bring back the objects that a snapshot does not hold.
        for inverse in reversed(inverses):
            inverse()
        if earlier is not None:
            _apply(plan_restore(env, earlier, _unchecked))

    return roll_back


def _unchecked(saved: Snapshot) -> Rebuild:
    plan = Rebuild(saved)
    plan.keeps_borrowed = False  # they are only put back
    return plan


def plan_restore(
    env: Any, saved: Snapshot, start: Callable[[Snapshot], Rebuild] = Rebuild
) -> Rebuild:
    """Return the steps of a restore, or raise what it would, short of any `set_snapshot_state`."""
    require_type("snapshot", saved, Snapshot, "a Snapshot")
    try:
        plan = start(saved)
        plan.run(saved._layers, env)
    except Mismatch as mismatch:
        raise SnapshotError(f"{mismatch.path}{mismatch.path and ': '}{mismatch}") from None
    except _MALFORMED_ERRORS as cause:
        if not saved._is_from_file:
            raise
        raise SnapshotError(f"the snapshot's file was damaged: {cause!r}") from cause
    return plan


def _apply(plan: Rebuild) -> None:
    for function, arguments in plan.steps:
        function(*arguments)


def _apply_whole(plan: Rebuild) -> None:
    """Apply steps that only assign, and so can be repeated if Ctrl-C comes between two."""
    try:
        _apply(plan)
    except BaseException:
        _apply(plan)
        raise
