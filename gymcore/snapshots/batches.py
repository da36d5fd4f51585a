"""Snapshots of the envs of one process, which keep what those envs share.

Each env has a whole snapshot of its own, so that it can go to any worker. Beside it is a list of
runs `(number, env, its number, length, changes)`: from `number` on, its objects are those of an
earlier `env`, and `changes` says whether the envs write to them.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from gymcore.snapshots import api, kinds, views
from gymcore.snapshots.capture import Capture
from gymcore.snapshots.codec import SHARED_RUNS, TABLES
from gymcore.snapshots.errors import Mismatch
from gymcore.snapshots.rebuild import Rebuild
from gymcore.snapshots.record import Snapshot
from gymcore.snapshots.rules import REBUILD_RULES
from gymcore.snapshots.usage import Usage
from gymcore.spaces import Space

Runs = tuple[Any, ...]
#: These nodes have no number, so the next one is that of something inside them.
_UNNUMBERED = frozenset({"tuple", "namedtuple", "frozenset", "same"})


def _without_spaces(objects: list[Any]) -> Iterator[tuple[int, Any]]:
    """Yield the numbered objects, but for spaces, which stay the target's own."""
    generators = {id(each._np_random) for each in objects if isinstance(each, Space)}
    for number, each in enumerate(objects):
        if not isinstance(each, Space) and id(each) not in generators:
            yield number, each


class _SharingCapture(Capture):
    """Takes over the copies and the nodes that earlier envs have made of the same objects."""

    def __init__(self, copies: dict[Any, Any], nodes: dict[int, Any]) -> None:
        super().__init__()
        self.copies, self._nodes = copies, nodes

    def value(self, value: Any) -> Any:
        before = len(self.arrays), len(self.deferred)
        node = super().value(value)
        # The nodes of arrays, and of what is deferred, may still change in place.
        is_final = before == (len(self.arrays), len(self.deferred))
        if is_final and type(node) is list and node[0] in TABLES:
            earlier = self._nodes.setdefault(id(value), (node, value))[0]
            with suppress(ValueError):
                return earlier if earlier == node else node
        return node


def save(envs: Sequence[Any], first: int) -> Iterator[tuple[Snapshot, Runs]]:
    """Yield the snapshot of each env, the first of which has the index `first`, and its runs."""
    owners: dict[Any, tuple[int, int, Any]] = {}
    copies: dict[Any, Any] = {}
    nodes: dict[int, Any] = {}
    for index, env in enumerate(envs, first):
        capture = _SharingCapture(copies, nodes)
        saved = api.snapshot_with(env, capture)
        runs: list[tuple[int, int, int, int, bool]] = []
        usage = None
        for number, each in _without_spaces(capture.objects):
            owner, there, _ = owners.setdefault(views.identity_of(each), (index, number, each))
            if owner == index:
                continue
            usage = usage or Usage(capture.layers)
            changes = usage.is_written(each) and not _is_frozen(each, capture.layers)
            start, *rest, length, flag = runs[-1] if runs else (0, -1, 0, 0, False)
            if (start + length, *rest, flag) == (number, owner, there - length, changes):
                runs[-1] = start, owner, there - length, length + 1, changes
            else:
                runs.append((number, owner, there, 1, changes))
        _reuse_nodes(saved, capture.layers, nodes)
        yield saved, (SHARED_RUNS, *runs)


def _is_frozen(value: Any, layers: list[Any]) -> bool:
    if isinstance(value, np.ndarray):
        return not value.flags.writeable
    return any(each is value for layer in layers for each in kinds.only_read_by(layer))


def _reuse_nodes(saved: Snapshot, layers: list[Any], nodes: dict[int, Any]) -> None:
    """Have attributes that are one object in several envs be one node, which a file holds once."""
    for record, layer in zip(saved._layers, layers, strict=False):
        attributes, fields = getattr(layer, "__dict__", {}), record["state"]
        for name, node in fields.items():
            if type(node) is list and (value := attributes.get(name)) is not None:
                earlier = nodes.setdefault(id(value), (node, value))[0]
                # It has arrays that are not the same. Before 2.2, NumPy only warns of an empty one.
                with suppress(ValueError, DeprecationWarning):
                    if earlier is not node and earlier == node:
                        fields[name] = earlier


class _SharingRebuild(Rebuild):
    """Gives an env the objects that were built for an earlier one, where the two had the same."""

    def __init__(
        self, snapshot: Snapshot, runs: Runs, earlier: dict[int, Rebuild], taken: set[int]
    ) -> None:
        super().__init__(snapshot)
        self.taken = self._all_taken = taken
        self._shared: dict[int, tuple[Any, bool]] = {}
        for number, env, there, length, changes in runs[1:]:
            if env in earlier:
                found = earlier[env].built[there : there + length]
                self._shared |= {n: (each, changes) for n, each in enumerate(found, number)}
            elif changes:
                raise Mismatch(
                    f"it shares an object that they change with env {env}, which is in another "
                    "process here. Restore the snapshot into the sync backend"
                )
        if self._shared:
            self.rules = {name: self._sharing(rule) for name, rule in REBUILD_RULES.items()}

    @staticmethod  # as a cycle would seem to hold the envs until it is collected
    def _sharing(rule: Callable[..., Any]) -> Callable[..., Any]:
        def apply(plan: Any, node: Any, now: Any) -> Any:
            number = len(plan.built)
            shared, changes = plan._shared.get(number, (None, False))
            if shared is None or (plan.is_in_place and not changes):
                return rule(plan, node, now)
            is_apart = type(now) is type(shared) and id(now) not in plan._all_taken
            if plan.is_in_place and is_apart and id(shared) in plan._all_taken:
                raise Mismatch(
                    f"the snapshot's envs were given one {type(now).__name__}, which they change, "
                    "and these each have their own. Build the target the same way"
                )
            if node[0] == "array":
                return plan.add(shared)
            steps, writes, taken = len(plan.steps), len(plan.writes), plan.taken
            if node[0] not in _UNNUMBERED:
                plan.taken = set()
            value, plan.taken = rule(plan, node, now), taken
            if number >= len(plan.built) or plan.built[number] is not value:
                return value
            del plan.steps[steps:], plan.writes[writes:]
            plan.given_envs = [each for each in plan.given_envs if each[1].stop <= steps]
            plan.built[number] = shared
            return shared

        return apply


def plan(
    envs: Sequence[Any], saved: Sequence[tuple[Snapshot, Runs | None]], first: int
) -> Iterator[Callable[[], None]]:
    """Yield for each env a function that restores it, or raise. Nothing changes before that.

    The runs are None in a snapshot from before they were recorded.
    """
    earlier: dict[int, Rebuild] = {}
    taken, buffers = set[int](), dict[int, Any]()

    def start(runs: Runs | None, snapshot: Snapshot) -> Rebuild:
        rebuild = _SharingRebuild(snapshot, runs or (), earlier, set() if runs is None else taken)
        pairs = zip(snapshot._buffers, rebuild.buffers, strict=True)
        rebuild.buffers = [buffers.setdefault(id(each), new) for each, new in pairs]
        return rebuild

    for index, (env, (snapshot, runs)) in enumerate(zip(envs, saved, strict=True), first):
        earlier[index] = rebuild = api.plan_restore(env, snapshot, partial(start, runs))
        generators = {id(each._np_random) for each in rebuild.built if isinstance(each, Space)}
        taken.update(rebuild.reused - generators)
        yield partial(api.apply, env, snapshot, rebuild)
