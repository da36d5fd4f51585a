"""Strings over a set of characters."""

import string
from collections.abc import Iterable
from typing import Any

import numpy as np

from gymcore._internal.checks import describe, require_integer
from gymcore._internal.stored import migrate
from gymcore._internal.typing import Array
from gymcore.error import InvalidValue
from gymcore.spaces._masks import check_mask, check_parts, check_probability, chosen, inside
from gymcore.spaces.space import Seed, Space

alphanumeric = frozenset(string.ascii_letters + string.digits)


class Text(Space[str]):
    """Strings of a bounded length.

    Args:
        max_length: The most characters.
        min_length: The fewest.
        charset: The characters allowed. Masks and flattening number them in the order given, or in
            sorted order for a set.
        seed: A seed or a generator for `sample`.
    """

    def __init__(
        self,
        max_length: int,
        *,
        min_length: int = 1,
        charset: Iterable[str] = alphanumeric,
        seed: Seed = None,
    ) -> None:
        self.min_length = require_integer("Text min_length", min_length, 0)
        self.max_length = require_integer("Text max_length", max_length, self.min_length)
        unique = list(dict.fromkeys(charset))
        for each in unique:
            if not isinstance(each, str) or len(each) != 1:
                raise InvalidValue(f"Text charset: expected single characters, found {each!r}")
        if not unique and self.max_length:
            raise InvalidValue("Text charset: expected at least one character, found none")
        self._set_characters(sorted(unique) if isinstance(charset, set | frozenset) else unique)
        super().__init__(None, str, seed)

    def _set_characters(self, characters: Iterable[str]) -> None:
        # These have Gymnasium's names, so that each library reads the other's pickles.
        self._char_list = tuple(characters)
        self._char_set = frozenset(self._char_list)
        self._char_str = "".join(sorted(self._char_list))
        self._char_index = {each: index for index, each in enumerate(self._char_list)}

    def __setstate__(self, state: Any) -> None:
        super().__setstate__(state)
        if "_alphabet" in vars(self):
            migrate("attributes.text_space", self)

    @property
    def character_set(self) -> frozenset[str]:
        """The allowed characters."""
        return self._char_set

    @property
    def character_list(self) -> tuple[str, ...]:
        """The allowed characters, in the order that numbers them."""
        return self._char_list

    @property
    def characters(self) -> str:
        """The allowed characters, sorted into a string."""
        return self._char_str

    def character_index(self, char: str) -> np.int32:
        """Return the index of a character in `character_list`.

        Args:
            char: The character.

        Raises:
            KeyError: It is not one of the space's.
        """
        return np.int32(self._char_index[char])

    @property
    def is_np_flattenable(self) -> bool:
        """Always true: a string flattens to padded character numbers."""
        return True

    def sample(
        self,
        mask: tuple[int | None, Array | None] | None = None,
        probability: tuple[int | None, Array | None] | None = None,
    ) -> str:
        """Draw a string.

        `mask` or `probability` is a pair: the length, and an array with an entry for each
        character as in `Discrete`. Either part may be None.
        """
        name, parts = chosen(mask, probability)
        length, weights = check_parts(name, parts, 2)
        count = len(self._char_list)
        if length is not None:
            length = require_integer(f"{name}[0]", length, self.min_length, self.max_length)
        if weights is None:
            weights = np.ones(count)
        else:
            with inside(name, 1):
                weights = (check_mask if name == "mask" else check_probability)(weights, (count,))
        if self.min_length and not weights.any():
            raise InvalidValue(
                f"{name}[1]: expected an allowed character, found {describe(weights)}"
            )
        if length is None:
            length = self.np_random.integers(self.min_length, self.max_length, endpoint=True)
        if not weights.any():
            return ""
        picks = self.np_random.choice(count, length, p=weights / weights.sum())
        return "".join(self._char_list[pick] for pick in picks)

    def contains(self, x: Any) -> bool:
        """Tell whether `x` is a string of an allowed length with only allowed characters."""
        if not isinstance(x, str) or not self.min_length <= len(x) <= self.max_length:
            return False
        return self._char_set.issuperset(x)

    def __repr__(self) -> str:
        return f"Text({self.min_length}, {self.max_length}, charset={self.characters})"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Text) or self.characters != other.characters:
            return False
        return (self.min_length, self.max_length) == (other.min_length, other.max_length)
