"""The particle envs, and the hook that registers them."""

import gymcore

_ENVS = {
    "simple_adversary-v3": "simple_adversary:SimpleAdversaryEnv",
    "simple_spread-v4": "simple_spread:SimpleSpreadEnv",
    "simple_tag-v4": "simple_tag:SimpleTagEnv",
}


@gymcore.hookimpl
def gymcore_envs() -> list[gymcore.EnvSpec]:
    """Return the specs. They have no time limit, as each env has its `max_cycles`."""
    return [gymcore.EnvSpec(f"MPE/{name}", f"{__name__}.{cls}") for name, cls in _ENVS.items()]
