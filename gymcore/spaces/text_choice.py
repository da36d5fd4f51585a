"""Strings from a fixed list."""

from collections.abc import Iterable
from typing import Any

from gymcore._internal.checks import describe
from gymcore.error import InvalidType, InvalidValue
from gymcore.spaces.discrete import Discrete
from gymcore.spaces.space import Seed
from gymcore.spaces.text import Text
from gymcore.utils.pickling import pickled_as


@pickled_as("gymcore.spaces:TextChoice")
class TextChoice(Text):
    """One string from a fixed list.

    This is the kind of `Text` that a compiled class can observe. Compiled code keeps the index, and
    the vector env looks the strings up at the end of a step.

    Args:
        texts: The strings, in order.
        seed: A seed or a generator for `sample`.

    Raises:
        InvalidValue: There are none, or one is repeated.
    """

    def __init__(self, texts: Iterable[str], *, seed: Seed = None) -> None:
        if isinstance(texts, str | set | frozenset) or not isinstance(texts, Iterable):
            raise InvalidType(f"TextChoice texts: expected a list, found {describe(texts)}")
        self.texts = texts = tuple(texts)
        if not all(isinstance(each, str) for each in texts):
            raise InvalidType(f"TextChoice texts: expected strings, found {describe(texts)}")
        if not texts or len(set(texts)) < len(texts):
            raise InvalidValue(
                f"TextChoice texts: expected strings that all differ, found {describe(texts)}"
            )
        lengths, characters = list(map(len, texts)), set("".join(texts))
        super().__init__(max(lengths), min_length=min(lengths), charset=characters, seed=seed)

    def text_at(self, index: int) -> str:
        """Return `texts[index]`, in a way that compiles.

        Args:
            index: The index, which may not be negative.

        Raises:
            IndexError: It is out of range.
        """
        if not 0 <= index < len(self.texts):
            raise IndexError(f"expected an index from 0 to {len(self.texts) - 1}, found {index}")
        return self.texts[index]

    def sample(self, mask: Any = None, probability: Any = None) -> str:
        """Draw a string. `mask` or `probability` has an entry for each, as in `Discrete`."""
        indices = Discrete(len(self.texts), seed=self.np_random)
        return self.texts[indices.sample(mask, probability)]

    def contains(self, x: Any) -> bool:
        """Tell whether `x` is one of the strings."""
        return isinstance(x, str) and x in self.texts

    def __repr__(self) -> str:
        return f"TextChoice({describe(list(self.texts))})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TextChoice) and self.texts == other.texts
