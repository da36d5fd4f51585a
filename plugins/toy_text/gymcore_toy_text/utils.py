"""Helpers for code that steps through a transition table itself."""

import numpy as np
from numpy.typing import ArrayLike

from gymcore_toy_text.rules.table import first_above


def categorical_sample(prob_n: ArrayLike, np_random: np.random.Generator) -> int:
    """Return a random index, from one random number, as the envs do.

    Args:
        prob_n: The probability of each index.
        np_random: The generator to draw from.
    """
    return first_above(np.cumsum(np.asarray(prob_n)), np_random.random())


# The envs load later and take it from here. In Gymnasium, too, they have it before any patch.
_categorical_sample = categorical_sample
