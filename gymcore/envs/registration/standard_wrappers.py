"""What a fast batch stands in for: the wrappers that `make` applies, and the sync backend."""

from dataclasses import dataclass

from gymcore._internal import patches
from gymcore._internal.stored import former_names
from gymcore.core import Env
from gymcore.envs.registration.batch_request import BatchRequest
from gymcore.error import NeedsSingleEnvs
from gymcore.utils.pickling import pickled_as
from gymcore.vector import SyncVectorEnv, VectorEnv
from gymcore.wrappers.common import OrderEnforcing, PassiveEnvChecker, TimeLimit

_SKIPPED = {
    TimeLimit: ("reset", "step", "__init__"),
    OrderEnforcing: ("reset", "step"),
    SyncVectorEnv: ("reset", "step", "_add_info"),
    VectorEnv: ("_add_info",),
}


def require_skippable(request: BatchRequest) -> None:
    """Decline a request that needs more around each env than a time limit, as `make` applies it."""
    if request._is_wrapped:
        raise NeedsSingleEnvs("wrappers run on the sync backend, unless another one is named")
    if str(request.spec.kwargs.get("render_mode")).endswith("_list"):
        raise NeedsSingleEnvs("a fast batch does not collect frames")
    require_unpatched()


def require_unpatched() -> None:
    """Raise `NeedsSingleEnvs` if a method has been patched that a fast batch would not call."""
    for cls, names in _SKIPPED.items():
        if name := patches.find_override(cls, cls, *names):
            raise NeedsSingleEnvs(
                f"{cls.__name__}.{name} has been patched, which a fast batch would skip"
            )


@pickled_as("gymcore.envs.registration:standard wrappers")
@dataclass(frozen=True)
class StandardWrappers:
    """The wrappers that `make` would have put around the envs of a compiled batch."""

    is_checked: bool
    is_ordered: bool

    def apply(self, env: Env, limit: int | None) -> Env:
        """Wrap one of those envs. Its first calls are long past."""
        if self.is_checked:
            env = checker = PassiveEnvChecker(env)
            checker.checked_reset = checker.checked_step = checker.checked_data_reuse = True
        env = OrderEnforcing(env) if self.is_ordered else env
        return env if limit is None else TimeLimit(env, limit)

    def require_unpatched(self) -> None:
        """Call the function of this name. As a method, it pickles without its module's name."""
        require_unpatched()


__getattr__ = former_names(__name__)
