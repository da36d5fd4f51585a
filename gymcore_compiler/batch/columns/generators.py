"""The random generators of a compiled batch, as arrays."""

import os
from typing import Any

import numpy as np

from gymcore._internal.checks import describe
from gymcore._internal.typing import Array
from gymcore.vector.arguments import ResetRequest
from gymcore_compiler.batch.interface import refuse
from gymcore_compiler.runtime import generators

_WORD = 2**64
_FACTS = "entropy", "spawn_key", "pool_size", "n_children_spawned"


class Generators:
    """A PCG64 generator for each of `count` envs, and the seeds that they came from."""

    def __init__(self, count: int) -> None:
        self.words = np.zeros((count, generators.WORDS), np.uint64)
        self.seeds = np.zeros((count, 2), np.uint64)
        #: The seeds that two words cannot hold: huge ones, and -1 for an assigned generator.
        self.odd_seeds: dict[int, int] = {}
        #: What decides a generator's children, unless it is a new `SeedSequence` of its seed.
        self.sequences: dict[int, dict[str, Any]] = {}
        self.seeded = False

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A copy has its own arrays, though `copy.copy` or pickle shares them or locks them.
        vars(self).update(state, words=state["words"].copy(), seeds=state["seeds"].copy())
        self.odd_seeds, self.sequences = dict(self.odd_seeds), dict(self.sequences)

    def seed(self, request: ResetRequest) -> None:
        """Seed the envs that `request` gives a seed, and from the system any never seeded."""
        count, seeds = len(self.words), request.seed
        chosen = np.ones(count, bool) if request.mask is None else request.mask
        if isinstance(seeds, int) and seeds + count <= _WORD:
            consecutive = np.arange(count, dtype=np.uint64) + np.uint64(seeds)
            np.copyto(self.seeds[:, 0], consecutive, where=chosen)
            self.seeds[chosen, 1] = 0
            self._start_from_seeds(chosen)
            return
        self.ensure_seeded()
        if seeds is not None:
            each = ((index, request.seed_of(index)) for index in np.flatnonzero(chosen).tolist())
            given = {index: seed for index, seed in each if seed is not None}
            chosen = np.zeros(count, bool)
            chosen[list(given)] = True
            self.seeds[chosen, 0] = [seed % _WORD for seed in given.values()]
            self.seeds[chosen, 1] = [seed // _WORD % _WORD for seed in given.values()]
            self._start_from_seeds(chosen)
            for index, seed in given.items():
                if seed >= _WORD**2:
                    self.store(index, np.random.default_rng(seed), seed)

    def ensure_seeded(self) -> None:
        """Give every env a seed from the system, unless they have seeds."""
        if not self.seeded:
            self.seeds[:] = np.frombuffer(os.urandom(self.seeds.nbytes), np.uint64).reshape(-1, 2)
            self._start_from_seeds(np.ones(len(self.seeds), bool))

    def _start_from_seeds(self, chosen: Array) -> None:
        from gymcore_compiler import compilation  # the batch's class must import without llvmlite

        seed = compilation.load_routine(generators.seed_generators, "ooo")
        seed(0, self.words, self.seeds, np.ascontiguousarray(chosen))
        self.odd_seeds = {
            index: seed for index, seed in self.odd_seeds.items() if not chosen[index]
        }
        self.sequences = {index: x for index, x in self.sequences.items() if not chosen[index]}
        self.seeded = True

    def seed_of(self, index: int) -> int:
        """Return the env's `np_random_seed`."""
        self.ensure_seeded()
        low, high = self.seeds[index].tolist()
        return int(self.odd_seeds.get(index, high * _WORD + low))

    def load(self, index: int) -> np.random.Generator:
        """Return a copy of the env's generator."""
        seed, words = self.seed_of(index), self.words[index].tolist()
        # An old snapshot has no sequence for a generator that was assigned.
        facts = self.sequences.get(index) or {"entropy": words if seed < 0 else seed}
        return generators.set_words(np.random.default_rng(np.random.SeedSequence(**facts)), words)

    def store(self, index: int, generator: Any, seed: int) -> None:
        """Give the env the state of `generator`, and the `np_random_seed` `seed`."""
        bits: Any = getattr(generator, "bit_generator", None)
        classes = tuple(map(type, (generator, bits, getattr(bits, "seed_seq", None))))
        if classes != (np.random.Generator, np.random.PCG64, np.random.SeedSequence):
            refuse(f"draw from {describe(generator)}, only from PCG64")
        if seed != self.seed_of(index):
            self.odd_seeds[index] = seed
        self.words[index] = generators.words_of(generator)
        entropy, *others = (getattr(bits.seed_seq, name) for name in _FACTS)
        facts = np.array(entropy, object).tolist(), *others
        if facts == (seed, (), 4, 0):
            self.sequences.pop(index, None)
        else:
            self.sequences[index] = dict(zip(_FACTS, facts, strict=True))
