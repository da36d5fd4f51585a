"""The batch that `make_vec(id, n, "ray")` builds."""

import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import gymcore
from gymcore.error import InvalidType
from gymcore.spaces import Space
from gymcore.vector import AutoresetMode, VectorEnv
from gymcore.vector.sharded import ShardedVectorEnv
from gymcore_ray import distributions, placement
from gymcore_ray.actors import Actors


# skrl knows a vector env by its direct bases.
class RayVectorEnv(ShardedVectorEnv[Any, Any], VectorEnv[Any, Any, Any]):
    """Divides its sub-environments among Ray actors.

    It uses the Ray that has been initialised. Otherwise it starts one, which stops when the last
    such vector env is closed.

    Args:
        spec: The spec of a single env.
        num_envs: The number of sub-environments.
        wrappers: Wrappers for each sub-environment, as for `make_vec`.
        num_workers: The number of actors. `"auto"` is as many as the cluster has room for, or one
            for each of its CPUs.
        resources: What each actor reserves, such as `{"CPU": 2, "GPU": 0.5}`. By default that is
            nothing.
        runtime_env: Ray's `runtime_env` for the actors.
        start_timeout: The seconds to wait for resources and for the actors to start. By default
            they have a minute, and a cluster that is too small is refused at once.
        timeout: The most seconds that any call but `close` may take, or None for no limit.
        on_failure: What happens when a worker dies or times out. `"raise"` raises `WorkerError`,
            and `"restart"` replaces the worker.
        max_restarts: The most workers to replace in all, or None for no limit.
        autoreset_mode: When a sub-environment whose episode has ended is reset.
        observation_mode: `"same"` if all observation spaces are equal, `"different"` if their
            bounds differ, or a pair of the batched space and a single env's.
        copy: Has no effect, as the returned arrays are always new.
        batch_size: Turns on first-ready stepping, in which `recv` returns this many
            sub-environments.
    """

    snapshot_skips = ("_actors",)

    def __init__(
        self,
        spec: gymcore.EnvSpec,
        num_envs: int,
        wrappers: Sequence[Any] = (),
        *,
        num_workers: int | str = "auto",
        resources: Mapping[str, float] | None = None,
        runtime_env: Mapping[str, Any] | None = None,
        start_timeout: float | None = None,
        timeout: float | None = None,
        on_failure: str = "raise",
        max_restarts: int | None = 100,
        autoreset_mode: str | AutoresetMode = AutoresetMode.NEXT_STEP,
        observation_mode: str | tuple[Space, Space] = "same",
        copy: bool = True,
        batch_size: int | None = None,
    ) -> None:
        if not isinstance(spec, gymcore.EnvSpec):
            raise InvalidType(f"spec: expected an EnvSpec, found {spec!r}. make_vec takes ids")
        if not isinstance(runtime_env, Mapping | None):
            raise InvalidType(f"runtime_env: expected a dict, found {runtime_env!r}")
        needs = placement.read_resources(resources)
        self._actors = actors = Actors(
            needs,
            runtime_env,
            placement.read_start_timeout(start_timeout),
            distributions.needed_for(spec, wrappers),
        )
        super().__init__(
            functools.partial(gymcore.make_vec, spec, wrappers=list(wrappers)),
            num_envs,
            actors,
            num_workers=num_workers,
            num_threads=max(math.floor(needs.get("CPU", 1)), 1),
            timeout=timeout,
            on_failure=on_failure,
            max_restarts=max_restarts,
            autoreset_mode=autoreset_mode,
            observation_mode=observation_mode,
            copy=copy,
            batch_size=batch_size,
        )

    @property
    def actors(self) -> list[Any]:
        """Ray's handle of each actor, in the order of their envs."""
        return [actor.handle for actor in self._actors.in_order()]

    @property
    def node_ids(self) -> list[str | None]:
        """The node of each actor, as `ray.nodes()` has it under `"NodeID"`."""
        return [actor.node_id for actor in self._actors.in_order()]
