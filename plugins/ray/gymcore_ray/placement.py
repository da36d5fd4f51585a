"""What each actor reserves, and where the cluster has room for it."""

import math
from collections import Counter
from collections.abc import Mapping
from numbers import Real
from typing import Any

from gymcore.error import InvalidType, InvalidValue

#: An amount of each resource, under its name in `ray.cluster_resources()`.
Resources = dict[str, float]
#: The resources of each living node, by its id.
Nodes = dict[str, Resources]

# Ray takes these as options of their own, and counts in ten-thousandths.
_OPTIONS = {"CPU": "num_cpus", "GPU": "num_gpus", "memory": "memory"}
_GRAIN = 10_000


def read_resources(resources: Any) -> Resources:
    """Check the option `resources`, and return the amounts above zero."""
    if not isinstance(resources, Mapping | None):
        raise InvalidType(f'resources: expected a dict such as {{"CPU": 2}}, found {resources!r}')
    for name, amount in (resources or {}).items():
        if not isinstance(name, str) or name in ("num_cpus", "num_gpus"):
            raise InvalidValue(f'resources: expected names such as "CPU" and "GPU", found {name!r}')
        if not _is_amount(amount) or 0 < amount < 1 / _GRAIN:
            raise InvalidValue(
                f"resources[{name!r}]: expected 0, or a number from 0.0001 up, found {amount!r}"
            )
    return {name: float(amount) for name, amount in (resources or {}).items() if amount}


def read_start_timeout(seconds: Any) -> float | None:
    """Check the option `start_timeout`."""
    if seconds is not None and not _is_amount(seconds):
        raise InvalidValue(f"start_timeout: expected seconds or None, found {seconds!r}")
    return None if seconds is None else float(seconds)


def _is_amount(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and 0 <= float(value) < math.inf


def living_nodes(ray: Any) -> Nodes:
    """Ask the cluster for its nodes."""
    return {node["NodeID"]: node["Resources"] for node in ray.nodes() if node["Alive"]}


def room_for(needs: Resources, nodes: Nodes) -> int:
    """Count the actors that the nodes could hold when idle. One actor cannot span two."""
    return sum(
        min(round(has.get(name, 0) * _GRAIN) // round(needs[name] * _GRAIN) for name in needs)
        for has in nodes.values()
    )


def least_loaded(nodes: Nodes, load: Counter[str | None]) -> str | None:
    """Return the node on which one more actor would have the most CPU, if any has a CPU."""
    cpus = {node: has["CPU"] for node, has in nodes.items() if has.get("CPU")}
    return max(cpus, key=lambda node: (cpus[node] / (load[node] + 1), node), default=None)


def actor_options(needs: Resources) -> dict[str, Any]:
    """Return the options of a Ray actor that reserves `needs` and nothing else."""
    own = {option: needs[name] for name, option in _OPTIONS.items() if name in needs}
    others = {name: amount for name, amount in needs.items() if name not in _OPTIONS}
    return {"num_cpus": 0, **own, "resources": others}
