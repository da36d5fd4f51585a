"""PettingZoo's envs in gymcore, and gymcore's in PettingZoo.

They need the extra `pettingzoo`, so what imports that is itself imported at first use.
"""

import importlib
import pkgutil
from typing import Any, Literal

import gymcore
from gymcore.error import DependencyNotInstalled, InvalidType
from gymcore.utils.arguments import mismatch, require_choice
from gymcore_multiagent.env import MultiAgentEnv

Api = Literal["aec", "parallel"]


def _load(module: str) -> Any:
    try:
        return importlib.import_module(f"{__name__}.{module}")
    except ModuleNotFoundError as missing:
        raise DependencyNotInstalled(
            f"The bridge to PettingZoo needs {missing.name}. In a gymcore checkout, run: "
            'pip install . ./plugins/gymnasium "./plugins/multiagent[pettingzoo]"'
        ) from missing


def from_pettingzoo(env: Any) -> MultiAgentEnv:
    """Return a PettingZoo env as a gymcore env.

    Args:
        env: A `ParallelEnv`, or an `AECEnv`, of which a step is then one agent's turn.
    """
    converted: MultiAgentEnv = _load("inbound").convert(env)
    return converted


def to_pettingzoo(env: gymcore.Env, api: Api | None = None) -> Any:
    """Return a multi-agent env as PettingZoo's `ParallelEnv` or `AECEnv`.

    Args:
        env: The env, with any wrappers that keep its spaces keyed by agent.
        api: `"aec"` or `"parallel"`. The default is the first only for a turn-based env.
    """
    require_choice("api", api, (None, "aec", "parallel"))
    if not (isinstance(env, gymcore.Env) and env.has_wrapper_attr("possible_agents")):
        raise InvalidType(mismatch("to_pettingzoo", "one gymcore env with possible_agents", env))
    outbound = _load("outbound")
    parallel = outbound.ToParallel(env)
    is_aec = parallel.turn_based if api is None else api == "aec"
    return outbound.ToAEC(parallel) if is_aec else parallel


def make_registered(
    creators: dict[str, dict[str, Any]], api: Api | None = None, **kwargs: Any
) -> MultiAgentEnv:
    """Build an env of PettingZoo's registry, by default through its Parallel API if it has one."""
    require_choice("api", api, (None, *creators))
    creator = creators[api or ("parallel" if "parallel" in creators else "aec")]
    build = creator["entry_point"]
    try:
        build = pkgutil.resolve_name(build) if isinstance(build, str) else build
    except ModuleNotFoundError as missing:
        raise DependencyNotInstalled(
            f"{build} needs {missing.name}, which comes with one of PettingZoo's extras, such as "
            "pettingzoo[classic]"
        ) from missing
    return from_pettingzoo(build(**creator["kwargs"] | kwargs))
