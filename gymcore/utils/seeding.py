"""The one way in which a seed becomes a generator."""

from typing import SupportsIndex, cast

import numpy as np

from gymcore._internal.checks import require_integer

RNG = RandomNumberGenerator = np.random.Generator


def np_random(seed: SupportsIndex | None = None) -> tuple[np.random.Generator, int]:
    """Return a PCG64 generator and its seed.

    Args:
        seed: An integer from 0 up, or None to draw one from the operating system.
    """
    sequence = np.random.SeedSequence(None if seed is None else require_integer("seed", seed, 0))
    return np.random.default_rng(sequence), cast(int, sequence.entropy)
