"""Strings, as the old libraries drew them."""

from typing import Any

import numpy as np

from gymcore import spaces
from gymcore_legacy._aliases import alias
from gymcore_legacy.spaces._variants import Variant


class Text(spaces.Text, metaclass=Variant):
    """Strings of a bounded length. A seed draws other ones than in the core."""

    def sample(self, mask: Any = None, probability: Any = None) -> str:
        """Draw a string. `mask` is its length and a 0 or 1 for each character."""
        if probability is not None:
            return super().sample(mask, probability)
        characters, bounds = self.character_list, (self.min_length, self.max_length)
        if mask is not None:  # for the core's checks of it
            spaces.Text(bounds[1], min_length=bounds[0], charset=characters, seed=0).sample(mask)
        length, allowed = (None, None) if mask is None else mask
        if length is None:
            length = self.np_random.integers(*bounds, endpoint=True)
        choices = np.arange(len(characters)) if allowed is None else np.flatnonzero(allowed)
        picks = self.np_random.choice(choices, length) if len(choices) else ()
        return "".join(characters[pick] for pick in picks)


alias(__name__, "gymcore.spaces.text")
