"""What a fast batch stands in for: the wrappers that `make` applies, and the sync backend."""

from gymcore._internal import patches
from gymcore.core import Env
from gymcore.envs.registration.batch_request import BatchRequest
from gymcore.error import NeedsSingleEnvs
from gymcore.vector import SyncVectorEnv, VectorEnv
from gymcore.wrappers.common import OrderEnforcing, PassiveEnvChecker, TimeLimit

_SKIPPED = (
    *((cls, name) for cls in (TimeLimit, OrderEnforcing) for name in ("reset", "step")),
    (TimeLimit, "__init__"),
    *((SyncVectorEnv, name) for name in ("reset", "step", "_add_info")),
    (VectorEnv, "_add_info"),
)


def require_skippable(request: BatchRequest) -> None:
    """Decline a request that needs more around each env than a time limit, as `make` applies it."""
    spec = request.spec
    if request._is_wrapped:
        raise NeedsSingleEnvs(f"wrappers go around single envs, and {spec.id}'s own batch has none")
    if str(spec.kwargs.get("render_mode")).endswith("_list"):
        raise NeedsSingleEnvs(f"{spec.id}'s own batch does not collect frames")
    require_unpatched()


def require_unpatched() -> None:
    """Raise `NeedsSingleEnvs` if a method has been patched that a fast batch would not call."""
    for cls, name in _SKIPPED:
        if not patches.is_core_code(getattr(cls, name)):
            raise NeedsSingleEnvs(
                f"{cls.__name__}.{name} has been patched, which a fast batch would skip"
            )


def apply(is_checked: bool, is_ordered: bool, env: Env, limit: int | None) -> Env:
    """Wrap an env from a compiled batch as `make` would have. Its first calls are long past."""
    if is_checked:
        env = checker = PassiveEnvChecker(env)
        checker.checked_reset = checker.checked_step = checker.checked_data_reuse = True
    env = OrderEnforcing(env) if is_ordered else env
    return env if limit is None else TimeLimit(env, limit)
