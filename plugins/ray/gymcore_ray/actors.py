"""Ray actors as the hosts of a sharded batch."""

import time
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from gymcore.error import WorkerError
from gymcore.vector.sharded import Hosts
from gymcore_ray import distributions, placement
from gymcore_ray.placement import Resources
from gymcore_ray.session import Session

_START_SECONDS = 60.0
# How often a wait for actors looks again at whether the cluster is large enough.
_POLL_SECONDS = 1.0
# An actor that its node refuses is tried again, and after a while may go to any node.
_RETRY_SECONDS, _PINNED_SECONDS = 0.1, 10.0
_SHUT_DOWN = "Ray has been shut down, and this batch's actors with it"


def _actor_class() -> type:
    # A local class travels by value, so it runs on a node without gymcore, and can say so.
    class GymcoreWorker:
        shard: Any = None

        def describe_node(self, names: list[str]) -> tuple[Any, ...]:
            import os
            import socket
            from importlib import import_module, metadata

            versions: dict[str, str | None] = {}
            for name in names:
                try:
                    versions[name] = metadata.version(name)
                except metadata.PackageNotFoundError:
                    versions[name] = None
            node_id = import_module("ray").get_runtime_context().get_node_id()
            return node_id, socket.gethostname(), os.getpid(), versions

        def answer(self, message: bytes) -> Any:
            if self.shard is None:
                from gymcore.vector.sharded import Shard

                self.shard = Shard()
            return self.shard.answer(message)

    return GymcoreWorker


@dataclass
class Actor:
    """What is known of one actor."""

    handle: Any
    #: The reference to its answer to the latest message.
    answer: Any
    node_id: str | None
    label: str = "an actor that has not started"


class Actors(Hosts):
    """Actors that each reserve `needs`, on nodes that must have the `versions` of distributions."""

    def __init__(
        self,
        needs: Resources,
        runtime_env: Mapping[str, Any] | None,
        start_timeout: float | None,
        versions: dict[str, str],
    ) -> None:
        self._needs, self._start_timeout, self._versions = needs, start_timeout, versions
        self._options = placement.actor_options(needs)
        if runtime_env is not None:
            self._options["runtime_env"] = dict(runtime_env)
        self._actors: dict[int, Actor] = {}
        self._session: Session | None = None

    @property
    def _ray(self) -> Any:
        """Ray, which is started at first use, so that bad arguments are refused before that."""
        if self._session is None:
            self._session = Session()
            self._class = self._session.ray.remote(_actor_class())
        if not self._session.is_alive:
            raise WorkerError(_SHUT_DOWN)
        return self._session.ray

    @property
    def _is_connected(self) -> bool:
        return self._session is not None and self._session.is_alive

    def in_order(self) -> list[Actor]:
        """Return the actors in the order of their envs."""
        return [self._actors[place] for place in sorted(self._actors)]

    def room(self) -> int:
        """Count the actors that suit the cluster, which is at least one."""
        return max(placement.room_for(self._needs or {"CPU": 1}, self._nodes()), 1)

    def _nodes(self) -> placement.Nodes:
        return placement.living_nodes(self._ray)

    def start(self, places: Collection[int]) -> None:
        """Start actors, wait until they run, and check their nodes' distributions."""
        self._require_room(len({*self._actors, *places}), self._nodes())
        self._launch(places, is_pinned=True)
        self._await_start(set(places))

    def _launch(self, places: Collection[int], is_pinned: bool) -> None:
        nodes = self._nodes()
        load = Counter(each.node_id for place, each in self._actors.items() if place not in places)
        for place in places:
            options, node_id = self._options, None
            # With nothing reserved, Ray would choose nodes at random, whatever their size.
            if not self._needs and (node_id := placement.least_loaded(nodes, load)):
                load[node_id] += 1
                affinity = self._ray.util.scheduling_strategies.NodeAffinitySchedulingStrategy
                options = options | {"scheduling_strategy": affinity(node_id, soft=not is_pinned)}
            handle = self._class.options(**options).remote()
            self._actors[place] = Actor(
                handle, handle.describe_node.remote([*self._versions]), node_id
            )

    def _await_start(self, waiting: set[int]) -> None:
        seconds = _START_SECONDS if self._start_timeout is None else self._start_timeout
        began, unplaceable = time.monotonic(), self._ray.exceptions.ActorUnschedulableError
        while waiting:
            left, refused = max(began + seconds - time.monotonic(), 0), []
            for place, answer in self.receive(waiting, min(left, _POLL_SECONDS)).items():
                if not self._needs and isinstance(getattr(answer, "__cause__", None), unplaceable):
                    refused.append(place)
                else:
                    waiting.remove(place)
                    self._note_started(self._actors[place], answer)
            if refused:  # the node has just left, or has just joined and is not known everywhere
                time.sleep(_RETRY_SECONDS)
                self._launch(refused, is_pinned=time.monotonic() - began < _PINNED_SECONDS)
            if waiting:
                self._require_room(len(self._actors), self._nodes())
            if waiting and not left:
                needs, free = self._needs, self._ray.available_resources()
                spare = {name: free.get(name, 0) for name in needs}
                lack = f" Each needs {needs}, and the cluster has {spare} free." if needs else ""
                raise WorkerError(
                    f"{len(waiting)} of {len(self._actors)} actors did not start in {seconds:g} "
                    f"seconds.{lack} To wait longer for resources or for a runtime_env, raise "
                    'vector_kwargs["start_timeout"]'
                )

    def _note_started(self, actor: Actor, answer: Any) -> None:
        if isinstance(answer, WorkerError):
            if not isinstance(answer.__cause__, self._ray.exceptions.RayActorError):
                raise WorkerError(f"an actor cannot start: {answer}") from answer.__cause__
            return  # it has died, which its next message will show
        actor.node_id, host, pid, versions = answer
        actor.label = f"pid {pid} on {host}, node {actor.node_id}"
        distributions.require_same(self._versions, versions, f"{actor.node_id} ({host})")

    def _require_room(self, count: int, nodes: placement.Nodes) -> None:
        if not self._needs or self._start_timeout is not None:
            return
        if (room := placement.room_for(self._needs, nodes)) < count:
            total = {name: sum(has.get(name, 0) for has in nodes.values()) for name in self._needs}
            raise WorkerError(
                f"the cluster has room for {room} actors that need {self._needs}, and the batch "
                f"wants {count}. Its nodes have {total} in all. Ask for less, or give "
                'vector_kwargs["start_timeout"] to wait for new nodes'
            )

    def send(self, messages: Mapping[int, bytes]) -> None:
        """Call each actor once."""
        for place, message in messages.items() if self._is_connected else ():
            actor = self._actors[place]
            actor.answer = actor.handle.answer.remote(message)

    def receive(self, places: Collection[int], timeout: float | None) -> dict[int, Any]:
        """Wait for the actors' answers."""
        if not self._is_connected:
            return dict.fromkeys(places, WorkerError(_SHUT_DOWN))
        ray, awaited = self._ray, {self._actors[place].answer: place for place in places}
        try:  # This returns as soon as any actor has failed.
            return dict(zip(awaited.values(), ray.get([*awaited], timeout=timeout), strict=True))
        except ray.exceptions.RayError:
            return self._collect(awaited)

    def receive_any(self, places: Collection[int], timeout: float | None) -> dict[int, Any]:
        """Wait for the first answer, and return all that are in by then."""
        if not self._is_connected:
            return dict.fromkeys(places, WorkerError(_SHUT_DOWN))
        awaited = {self._actors[place].answer: place for place in places}
        self._ray.wait([*awaited], num_returns=1, timeout=timeout)
        return self._collect(awaited)

    def _collect(self, awaited: dict[Any, int]) -> dict[int, Any]:
        ray, answers = self._ray, {}
        ready, _ = ray.wait([*awaited], num_returns=len(awaited), timeout=0)
        for reference in ready:
            try:
                answers[awaited[reference]] = ray.get(reference)
            except ray.exceptions.RayError as cause:
                answers[awaited[reference]] = loss = WorkerError(" ".join(str(cause).split()))
                loss.__cause__ = cause
        return answers

    def stop(self, place: int) -> None:
        """Kill the actor."""
        if (actor := self._actors.pop(place, None)) is not None and self._is_connected:
            self._ray.kill(actor.handle)

    def describe(self, place: int) -> str:
        """Name the actor's process and node."""
        return self._actors[place].label

    def close(self) -> None:
        """Let go of Ray."""
        if self._session is not None:
            self._session.close()
