"""The random generators of a compiled batch, as arrays."""

import os
from typing import Any

import numpy as np

from gymcore._internal.checks import describe
from gymcore._internal.typing import Array
from gymcore.vector.arguments import ResetRequest
from gymcore_compiler.batch.columns.plan import GENERATOR_WORDS
from gymcore_compiler.batch.interface import refuse

_WORD = 2**64


class Generators:
    """A PCG64 generator for each of `count` lanes, and the seeds that they came from."""

    def __init__(self, count: int) -> None:
        self.words = np.zeros((count, GENERATOR_WORDS), np.uint64)
        self.seeds = np.zeros((count, 2), np.uint64)
        #: The seeds that two words cannot hold: huge ones, and -1 for an assigned generator.
        self.odd_seeds: dict[int, int] = {}
        self.seeded = False

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A copy has its own arrays, though `copy.copy` or pickle shares them or locks them.
        vars(self).update(state, words=state["words"].copy(), seeds=state["seeds"].copy())

    def seed(self, request: ResetRequest) -> None:
        """Seed the lanes that `request` gives a seed, and from the system any never seeded."""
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
            each = ((lane, request.seed_of(lane)) for lane in np.flatnonzero(chosen).tolist())
            given = {lane: seed for lane, seed in each if seed is not None}
            chosen = np.zeros(count, bool)
            chosen[list(given)] = True
            self.seeds[chosen, 0] = [seed % _WORD for seed in given.values()]
            self.seeds[chosen, 1] = [seed // _WORD % _WORD for seed in given.values()]
            self._start_from_seeds(chosen)
            for lane, seed in given.items():
                if seed >= _WORD**2:
                    self.store(lane, np.random.default_rng(seed), seed)

    def ensure_seeded(self) -> None:
        """Give every lane a seed from the system, unless they have seeds."""
        if not self.seeded:
            self.seeds[:] = np.frombuffer(os.urandom(self.seeds.nbytes), np.uint64).reshape(-1, 2)
            self._start_from_seeds(np.ones(len(self.seeds), bool))

    def _start_from_seeds(self, chosen: Array) -> None:
        from gymcore_compiler._numba.generator import seeder  # which imports numba

        seeder()(self.words, self.seeds, chosen)
        self.odd_seeds = {lane: seed for lane, seed in self.odd_seeds.items() if not chosen[lane]}
        self.seeded = True

    def seed_of(self, lane: int) -> int:
        """Return the lane's `np_random_seed`."""
        self.ensure_seeded()
        low, high = self.seeds[lane].tolist()
        return int(self.odd_seeds.get(lane, high * _WORD + low))

    def load(self, lane: int) -> np.random.Generator:
        """Return a copy of the lane's generator."""
        self.ensure_seeded()
        state_low, state_high, step_low, step_high, spare = self.words[lane].tolist()
        bits = np.random.PCG64(0)
        bits.state = {
            "bit_generator": "PCG64",
            "state": {"state": state_high * _WORD + state_low, "inc": step_high * _WORD + step_low},
            "has_uint32": spare >> 32,
            "uinteger": spare & 0xFFFFFFFF,
        }
        return np.random.Generator(bits)

    def store(self, lane: int, generator: Any, seed: int) -> None:
        """Give the lane the state of `generator`, and the `np_random_seed` `seed`."""
        if not isinstance(getattr(generator, "bit_generator", None), np.random.PCG64):
            refuse(f"draw from {describe(generator)}, only from PCG64")
        if seed != self.seed_of(lane):
            self.odd_seeds[lane] = seed
        saved = generator.bit_generator.state
        state, step = (divmod(saved["state"][key], _WORD)[::-1] for key in ("state", "inc"))
        self.words[lane] = (*state, *step, saved["has_uint32"] << 32 | saved["uinteger"])
