"""`snapshot` and `restore`."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from gymcore._checks import require_type
from gymcore._layers import Layer
from gymcore.error import SnapshotError
from gymcore.snapshots.capture import Capture
from gymcore.snapshots.identity import stack_of
from gymcore.snapshots.problems import Misfit, Uncapturable
from gymcore.snapshots.rebuild import Rebuild
from gymcore.snapshots.record import Snapshot

if TYPE_CHECKING:
    from gymcore.core import Env
    from gymcore.vector import VectorEnv

_MALFORMED = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)


def snapshot(env: "Env | VectorEnv") -> Snapshot:
    """Capture an env or a batch, with all its wrappers and generators, for `restore`.

    State that cannot be captured raises `SnapshotError`, which names the attribute.
    """
    require_type("snapshot", env, Layer, "an env or a batch")
    capture = Capture()
    try:
        layers = capture.stack(env)
    except Uncapturable as problem:
        owner = (problem.owner or type(env.unwrapped)).__name__
        kind = f"{problem.kind.__module__}.{problem.kind.__qualname__}".removeprefix("builtins.")
        raise SnapshotError(
            f"{owner}{problem.path or '.np_random'} is a {kind}, which a snapshot cannot hold. "
            f"Write get_snapshot_state() and set_snapshot_state(state) on {owner} or on that "
            "value's class. If it has no bearing on episodes, name the attribute in "
            f"{owner}.snapshot_skips"
        ) from None
    except RecursionError:
        raise SnapshotError(f"the state of {env} is nested too deeply for a snapshot") from None
    return Snapshot(layers, capture.buffers(), capture.classes)


def restore(env: "Env | VectorEnv", snapshot: Snapshot) -> None:
    """Put an env or a batch into the state of `snapshot`, or raise and leave it as it was.

    It must be of the same kind as the one captured. It need not have been reset.
    """
    require_type("restore", env, Layer, "an env or a batch, then the snapshot")
    require_type("snapshot", snapshot, Snapshot, "a Snapshot")
    plan = _plan(env, snapshot)
    undo = _backup(env) if plan.may_fail else None
    try:
        _carry_out(plan)
    except BaseException as error:
        if undo is not None:
            with suppress(Exception):  # the first error is the one to report
                undo()
        if snapshot._is_from_file and isinstance(error, _MALFORMED):
            raise SnapshotError(f"the snapshot's state does not suit {env}: {error!r}") from error
        raise


def check_fit(env: "Env | VectorEnv", snapshot: Snapshot) -> None:
    """Raise what `restore` would, short of running any `set_snapshot_state`."""
    require_type("snapshot", snapshot, Snapshot, "a Snapshot")
    _plan(env, snapshot)


def is_plain(value: Any) -> bool:
    """Tell whether `value` can be rebuilt from a snapshot alone, with no object to go by."""
    capture = Capture()
    try:
        node = capture.value(value)
        Rebuild(Snapshot([], capture.buffers(), capture.classes)).value(node)
    except (Uncapturable, Misfit):
        return False
    return True


def _backup(env: Any) -> Callable[[], None]:
    """Return a function that puts `env` back as it is now."""
    with suppress(Exception):
        earlier = snapshot(env)
        return lambda: _carry_out(_plan(env, earlier))
    # An engine may have no state to give before its first reset. Its attributes are what there is.
    attributes = [(layer, dict(vars(layer))) for layer in stack_of(env)]

    def put_back() -> None:
        for layer, own in attributes:
            object.__setattr__(layer, "__dict__", own)

    return put_back


def _plan(env: Any, saved: Snapshot) -> Rebuild:
    try:
        plan = Rebuild(saved)
        plan.stack(saved._layers, env)
    except Misfit as misfit:
        raise SnapshotError(f"{misfit.path}{misfit.path and ': '}{misfit}") from None
    except _MALFORMED as cause:
        if not saved._is_from_file:
            raise
        raise SnapshotError(f"the snapshot's file was damaged: {cause!r}") from cause
    return plan


def _carry_out(plan: Rebuild) -> None:
    for function, arguments in plan.steps:
        function(*arguments)
