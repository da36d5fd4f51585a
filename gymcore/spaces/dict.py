"""Spaces under names."""

from collections import OrderedDict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from gymcore._internal.checks import describe, is_integer, require_type
from gymcore.error import InvalidType, InvalidValue
from gymcore.spaces._masks import chosen, sample_part
from gymcore.spaces._nesting import read_subspaces, seed_nested
from gymcore.spaces.space import Space, T_co


class Dict(Space[dict[str, T_co]], Mapping[str, Space[T_co]]):
    """Dicts with one value from each named space. Seeding and flattening follow the keys' order.

    Args:
        spaces: The spaces by key, as a mapping or a list of pairs.
        seed: A seed or a generator for `sample`, or a dict with a seed for each key.
        sort_keys: Whether to sort the keys of a plain mapping. An `OrderedDict`, a list of pairs
            and keyword arguments always keep their order.
        **spaces_kwargs: More spaces, by key.

    Raises:
        InvalidValue: A key is given twice.
    """

    def __init__(
        self,
        spaces: Mapping[str, Space[T_co]] | Sequence[tuple[str, Space[T_co]]] | None = None,
        seed: Any = None,
        *,
        sort_keys: bool = True,
        **spaces_kwargs: Space[T_co],
    ) -> None:
        spaces = {} if spaces is None else spaces
        require_type("Dict spaces", spaces, (Mapping, Sequence), "a mapping or a list of pairs")
        pairs = list(spaces.items() if isinstance(spaces, Mapping) else spaces)
        for pair in pairs:
            if not isinstance(pair, tuple | list) or len(pair) != 2:
                raise InvalidType(f"Dict spaces: expected (key, space), found {describe(pair)}")
        if sort_keys and isinstance(spaces, Mapping) and not isinstance(spaces, OrderedDict):
            with suppress(TypeError):  # keys of mixed types have no order
                pairs = sorted(pairs, key=lambda pair: pair[0])
        self.sort_keys = sort_keys
        self.spaces: dict[str, Space[T_co]] = {}
        for key, space in (*pairs, *spaces_kwargs.items()):
            if key in self.spaces:
                raise InvalidValue(f"Dict: expected each key once, found {key!r} twice")
            self.spaces[key] = space
        self.spaces = dict(zip(self, read_subspaces(self, self.spaces.items()), strict=True))
        super().__init__(seed=seed)

    def _subspaces(self) -> Iterable[Space]:
        return self.spaces.values()

    @property
    def is_np_flattenable(self) -> bool:
        """Whether every part flattens to an array."""
        return all(part.is_np_flattenable for part in self.values())

    def seed(self, seed: Any = None) -> dict[str, Any]:
        """Seed the parts from one integer, or from a dict with a seed for each."""
        if isinstance(seed, Mapping):
            seed = self._in_order("seed", seed)
        elif seed is not None and not is_integer(seed):
            raise InvalidType(f"seed: expected None, an integer or a dict, found {describe(seed)}")
        used = seed_nested(self, list(self.values()), seed, draws_itself=False)
        return dict(zip(self, used, strict=True))

    def sample(
        self, mask: Mapping[str, Any] | None = None, probability: Mapping[str, Any] | None = None
    ) -> dict[str, T_co]:
        """Draw each part. `mask` or `probability` is a dict with an entry, or None, for each."""
        name, given = chosen(mask, probability)
        parts = [None] * len(self) if given is None else self._in_order(name, given)
        return {
            key: sample_part(space, name, part, key)
            for (key, space), part in zip(self.spaces.items(), parts, strict=True)
        }

    def _in_order(self, name: str, given: Any) -> list[Any]:
        if not isinstance(given, Mapping) or given.keys() != self.spaces.keys():
            raise InvalidValue(f"{name}: expected the keys {list(self)}, found {describe(given)}")
        return [given[key] for key in self]

    def contains(self, x: Any) -> bool:
        """Tell whether `x` is a dict with exactly these keys, and values in their spaces."""
        if not isinstance(x, dict) or x.keys() != self.spaces.keys():
            return False
        return all(space.contains(x[key]) for key, space in self.items())

    def to_jsonable(self, sample_n: Sequence[Any]) -> dict[str, Any]:
        """Turn a list of dicts into one column of data for each key."""
        return {key: self[key].to_jsonable([value[key] for value in sample_n]) for key in self}

    def from_jsonable(self, sample_n: Any) -> list[dict[str, T_co]]:
        """Turn columns of data back into dicts."""
        # JSON turns keys that are numbers into strings.
        columns = (self[k].from_jsonable(sample_n[k if k in sample_n else str(k)]) for k in self)
        return [dict(zip(self, row, strict=True)) for row in zip(*columns, strict=True)]

    def keys(self) -> Any:
        """Return a view of the names. (`in` on the space itself tests a value, not a name.)"""
        return self.spaces.keys()

    def __setstate__(self, state: Any) -> None:
        super().__setstate__(state)
        self.spaces = dict(self.spaces)  # two OrderedDicts would compare their order too
        vars(self).setdefault("sort_keys", True)

    def __getitem__(self, key: str) -> Space[T_co]:
        return self.spaces[key]

    def __setitem__(self, key: str, value: Space[Any]) -> None:
        [self.spaces[key]] = read_subspaces(self, [(key, value)])

    def __iter__(self) -> Iterator[str]:
        return iter(self.spaces)

    def __len__(self) -> int:
        return len(self.spaces)

    def __repr__(self) -> str:
        return f"Dict({', '.join(f'{key!r}: {space}' for key, space in self.items())})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Dict) and other.spaces == self.spaces
