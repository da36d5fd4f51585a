"""The checks that Gymnasium 0.29 made of an env, which are fewer than the core's."""

from gymcore import Env, logger
from gymcore.error import InvalidType
from gymcore.utils import env_checker as checks
from gymcore.utils import passive_env_checker as passive
from gymcore.utils.env_checker import (
    check_reset_options,
    check_reset_return_info_deprecation,
    check_reset_return_type,
    check_seed_deprecation,
    check_space_limit,
    data_equivalence,
)

__all__ = [
    "check_env",
    "check_reset_options",
    "check_reset_return_info_deprecation",
    "check_reset_return_type",
    "check_reset_seed",
    "check_seed_deprecation",
    "check_space_limit",
    "data_equivalence",
]

check_reset_seed = checks.check_reset_seed_determinism


def check_env(env: Env, warn: bool | None = None, skip_render_check: bool = False) -> None:
    """Check the env's spaces, its `reset`, one `step` and its rendering. `warn` has no effect.

    Unlike the core's, it does not require that steps repeat for a seed or return new objects.
    """
    if not isinstance(env, Env):
        raise InvalidType(f"check_env: expected a gymcore.Env, found {env!r}")
    if env.unwrapped is not env:
        logger.warn(f"{env} has wrappers, which may hide faults: pass env.unwrapped", stacklevel=2)
    passive.check_action_space(env.action_space)
    passive.check_observation_space(env.observation_space)
    for kind, space in ("action", env.action_space), ("observation", env.observation_space):
        check_space_limit(space, kind)
    for check in (
        *(check_seed_deprecation, check_reset_return_info_deprecation, check_reset_return_type),
        *(check_reset_seed, check_reset_options, passive.env_reset_passive_checker),
    ):
        check(env)
    passive.env_step_passive_checker(env, env.action_space.sample())
    if skip_render_check:
        return
    if env.render_mode is not None:
        passive.env_render_passive_checker(env)
    if env.spec is not None:
        for mode in env.metadata.get("render_modes", ()):
            with env.spec.make(render_mode=mode) as rendered:
                rendered.reset()
                passive.env_render_passive_checker(rendered)
