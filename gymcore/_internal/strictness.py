"""Which envs are known to refuse a bad action before they change."""

from gymcore._internal.attributes import defining_module
from gymcore.core import ActionWrapper, Env, Wrapper


def has_strict_actions(env: Env) -> bool:
    """Tell whether `env` is sure to refuse what `check_action` refuses for its action space.

    Other envs may take actions outside their space, so a batch must pass those on.
    """
    owner = next(cls for cls in type(env).__mro__ if "step" in vars(cls))
    # Asking `vars(env)` would make CPython 3.11 slow at all of the env's attributes from then on.
    if getattr(env.step, "__func__", None) is not vars(owner)["step"]:
        return False
    if not isinstance(env, Wrapper):
        return bool(vars(owner).get("strict_actions") or vars(type(env)).get("strict_actions"))
    author = type(env) if isinstance(env, ActionWrapper) else owner
    is_ours = defining_module(author).startswith("gymcore.")
    is_known = vars(author).get("strict_actions", is_ours)
    return bool(is_known) and has_strict_actions(env.env)
