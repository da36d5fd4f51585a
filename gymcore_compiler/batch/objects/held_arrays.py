"""Noticing that the program has reshaped or locked an array of the envs', which it holds."""

from typing import Any

import numpy as np

from gymcore._internal.references import ObjectGraph
from gymcore.spaces import Space
from gymcore_compiler.compilation import load_routine
from gymcore_compiler.runtime.watch import form_words, have_changed


class HeldArrays:
    """The arrays that `roots` lead to and something else has too. No memory may have the envs."""

    def __init__(self, roots: list[Any]) -> None:
        graph = ObjectGraph(roots, lambda each: isinstance(each, Space | np.random.Generator))
        held = map(graph.objects.get, graph.outside_references())
        self.arrays = [each for each in held if type(each) is np.ndarray]

    def start(self) -> None:
        """Note their forms, when memory takes those over."""
        self._words = np.concatenate(list(map(form_words, self.arrays)))
        self._compare = load_routine(have_changed, "o")

    def have_changed(self) -> bool:
        """Tell whether any has another form."""
        return bool(self._compare(0, self._words))
