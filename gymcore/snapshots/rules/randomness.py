"""The rules for generators, and for spaces, whose state is their generators."""

import operator
import os
import random
from typing import TYPE_CHECKING, Any

import numpy as np

from gymcore._internal.checks import describe
from gymcore.snapshots import identity
from gymcore.snapshots.errors import Mismatch, Uncapturable
from gymcore.snapshots.kinds import STRICT, Node
from gymcore.spaces import Space

if TYPE_CHECKING:
    from gymcore.snapshots.capture import Capture
    from gymcore.snapshots.rebuild import Rebuild

_BIT_GENERATORS: dict[str, Any] = {
    name: getattr(np.random, name) for name in ("PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64")
}
_KNOWN_BITS = frozenset(_BIT_GENERATORS.values())
_MAX_POOL_SIZE = 1024
_Generator, _PCG64, _SeedSequence = np.random.Generator, np.random.PCG64, np.random.SeedSequence
_seeding = operator.attrgetter("entropy", "spawn_key", "pool_size", "n_children_spawned")


def _sequence_of(bits: np.random.BitGenerator) -> tuple[Any, ...] | None:
    """Return what decides the children that a generator spawns."""
    if type(seeds := bits.seed_seq) is not _SeedSequence:
        return None
    facts: tuple[Any, ...] = _seeding(seeds)
    return facts if type(facts[0]) is int else (np.array(facts[0], object).tolist(), *facts[1:])


def _check_position(state: dict[str, Any]) -> None:
    """NumPy trusts a generator's position in its buffer, and would read outside it."""
    if not (0 <= state["state"].get("pos", 0) <= 624 and 0 <= state.get("buffer_pos", 0) <= 4):
        raise ValueError("a generator's position is outside its buffer")


def capture_generator(capture: "Capture", value: np.random.Generator) -> Node:
    """Save a generator's state, and its seed sequence."""
    bits = value.bit_generator
    if type(bits) not in _KNOWN_BITS:
        raise Uncapturable(bits if capture.policy is STRICT else value)
    capture.number(value)
    first = capture.generators.setdefault(id(bits), value)
    if first is not value and id(first) in capture.numbers:
        return ["same_bits", capture.numbers[id(first)], False]
    return ["Generator", bits.state, _sequence_of(bits)]


def _bits_of(generator: Any) -> Any:
    return getattr(generator, "_bit_generator", None)


def rebuild_same_bits(plan: "Rebuild", node: Node, now: Any) -> Any:
    """Return a generator or a `RandomState` that draws from an earlier one's bit generator."""
    kind: Any = np.random.RandomState if node[2] else _Generator
    bits = _bits_of(plan.built[node[1]])
    if not plan.can_reuse(now, kind) or _bits_of(now) is not bits:
        now = kind(bits)
    if node[2]:
        _check_position(node[2])
        plan.steps.append((now.set_state, (node[2],)))
    return plan.reuse(now)


def _is_free(plan: "Rebuild", now: Any) -> bool:
    """Tell whether no other env of the batch has just been given this generator for itself."""
    return plan.is_in_place or id(now) not in plan.taken


def rebuild_generator(plan: "Rebuild", node: Node, now: Any) -> Any:
    """Return a generator, and plan to set its state."""
    # In place if it can be, as that is quick, and a closure or another env may hold it too.
    _, state, seeds = node
    if type(seeds) is list:  # as a file has it
        seeds = seeds[0], tuple(seeds[1]), *seeds[2:]
    kind = _BIT_GENERATORS[state["bit_generator"]]
    is_reusable = type(now) is _Generator and id(now) not in plan.reused and _is_free(plan, now)
    bits = now.bit_generator if is_reusable else None
    if (
        bits is None
        or type(bits) is not kind
        or id(bits) in plan.reused
        or _sequence_of(bits) != seeds
    ):
        sequence = None
        if seeds is not None:
            entropy, key, pool_size, spawned = seeds
            sequence = np.random.SeedSequence(
                entropy,
                spawn_key=key,
                pool_size=min(pool_size, _MAX_POOL_SIZE),
                n_children_spawned=spawned,
            )
        bits = kind(sequence)
        now = np.random.Generator(bits)
    if kind is not _PCG64:
        _check_position(state)
    plan.reused.add(id(bits))
    plan.steps.append((setattr, (bits, "state", state)))
    if is_reusable and plan.is_in_place:
        plan.note_write(now, bits.state, state)
    return plan.reuse(now)


def capture_random_state(capture: "Capture", value: np.random.RandomState) -> Node:
    """Save a `RandomState`."""
    capture.number(value)
    first = capture.generators.setdefault(id(_bits_of(value)), value)
    if first is not value and id(first) in capture.numbers:
        return ["same_bits", capture.numbers[id(first)], value.get_state(legacy=False)]
    return ["RandomState", value.get_state(legacy=False)]


def rebuild_random_state(plan: "Rebuild", node: Node, now: Any) -> Any:
    """Return a `RandomState`, and plan to set its state."""
    name = node[1]["bit_generator"]
    is_reusable = (
        plan.can_reuse(now, np.random.RandomState) and id(_bits_of(now)) not in plan.reused
    )
    if (
        not (is_reusable and _is_free(plan, now))
        or now.get_state(legacy=False)["bit_generator"] != name
    ):
        now = np.random.RandomState(_BIT_GENERATORS[name](0))
    plan.reused.add(id(_bits_of(now)))
    _check_position(node[1])
    plan.steps.append((now.set_state, (node[1],)))
    return plan.reuse(now)


def capture_random(capture: "Capture", value: random.Random) -> Node:
    """Save a `random.Random`."""
    capture.number(value)
    return ["Random", *value.getstate()]


def rebuild_random(plan: "Rebuild", node: Node, now: Any) -> Any:
    """Return a `random.Random`, and plan to set its state."""
    now = now if plan.can_reuse(now, random.Random) and _is_free(plan, now) else random.Random(0)
    plan.steps.append((now.setstate, ((node[1], tuple(node[2]), node[3]),)))
    return plan.reuse(now)


def capture_space(capture: "Capture", space: Space) -> Node:
    """Save a space's signature, its generator or the seed of that, and its subspaces."""
    capture.number(space)
    generator: Any = space._np_random
    if generator is None:  # making one is slow, and most spaces are never sampled
        if space._promised_seed is None:
            space._promised_seed = int.from_bytes(os.urandom(16))
        generator = space._promised_seed
    else:
        generator = capture.value(generator)
    parts = [*map(capture.value, inner)] if (inner := space._subspaces()) else []
    return ["space", space._signature or identity.signature(space), generator, parts]


def rebuild_space(plan: "Rebuild", node: Node, now: Any) -> Any:
    """Return the target's space if it is alike, and plan to restore its generators."""
    _, signature, generator, parts = node
    live = [*now._subspaces()] if isinstance(now, Space) else None
    if (
        live is None
        or (now._signature or identity.signature(now)) != signature
        or len(live) != len(parts)
    ):
        kind, shape, _ = signature
        saved = (
            f"Discrete({shape[0]})" if kind == "Discrete" else f"a {kind} of shape {tuple(shape)}"
        )
        raise Mismatch(f"the snapshot has another space, {saved}, and this has {describe(now)}")
    plan.reuse(now)
    if type(generator) is int and generator >= 0:
        if now._promised_seed != generator or now._np_random is not None:
            plan.steps.append(
                (vars(now).update, ({"_promised_seed": generator, "_np_random": None},))
            )
    elif (built := plan.value_with(False, generator, now._np_random)) is not now._np_random:
        plan.steps.append((setattr, (now, "_np_random", built)))
    if parts:
        plan.items(parts, live)
    return now
