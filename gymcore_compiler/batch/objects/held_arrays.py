"""Noticing that the program has reshaped or locked an array of the envs', which it holds."""

from typing import Any

import numpy as np

from gymcore._internal.references import ObjectGraph
from gymcore.spaces import Space
from gymcore_compiler.compilation import load_routine
from gymcore_compiler.runtime.watch import form_words, have_changed


class HeldArrays:
    """The arrays that both `roots` and something else lead to. No memory may have the envs."""

    def __init__(self, roots: list[Any]) -> None:
        def is_left_out(each: Any) -> bool:
            return isinstance(each, Space | np.random.Generator)

        graph = ObjectGraph(roots, is_left_out)
        held = [graph.objects[key] for key in graph.outside_references().keys() - map(id, roots)]
        inside = ObjectGraph(held, lambda x: is_left_out(x) or hasattr(type(x), "unwrapped"))
        self.arrays = [each for each in inside.objects.values() if type(each) is np.ndarray]

    def start(self) -> None:
        """Note their forms, when memory takes those over."""
        self._words = np.concatenate(list(map(form_words, self.arrays)))
        self._compare = load_routine(have_changed, "o")

    def have_changed(self) -> bool:
        """Tell whether any has another form."""
        return bool(self._compare(0, self._words))
