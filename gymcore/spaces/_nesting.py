"""What the spaces that hold other spaces have in common."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from gymcore._internal.checks import describe, is_integer
from gymcore.error import InvalidType, InvalidValue
from gymcore.spaces.space import Space, as_space
from gymcore.utils import seeding

MAX_DEPTH = 64


def read_subspaces(owner: Space, subspaces: Iterable[tuple[object, Any]]) -> tuple[Space, ...]:
    """Return the spaces in `(key, subspace)` pairs, unless they nest too deep or hold `owner`."""
    name = type(owner).__name__
    spaces = tuple(as_space(f"{name}[{key!r}]", space) for key, space in subspaces)
    level = {id(space): space for space in spaces}
    for _ in range(MAX_DEPTH):
        if id(owner) in level:
            raise InvalidValue(f"a {name} space cannot hold itself")
        level = {id(inner): inner for space in level.values() for inner in space._subspaces()}
        if not level:
            return spaces
    raise InvalidValue(f"{name}: expected spaces nested at most {MAX_DEPTH} deep, found more")


def seed_nested(
    owner: Space, subspaces: Sequence[Space], seed: Any, *, draws_itself: bool
) -> tuple[Any, ...]:
    """Seed `subspaces` from None, an integer, or a seed each, and return the seeds used.

    An owner that `draws_itself` (a length, say) has its own seed first in that list.
    """
    count = len(subspaces) + draws_itself
    seeds: list[Any]
    if seed is None:
        seeds = [None] * count
    elif is_integer(seed):
        generator = seeding.np_random(seed)[0]
        seeds = generator.integers(np.iinfo(np.int32).max, size=len(subspaces)).tolist()
        if draws_itself:
            seeds = [seed, *seeds]
        else:
            owner._np_random = generator
    elif not isinstance(seed, list | tuple):
        raise InvalidType(f"seed: expected None, an integer or a seed each, found {describe(seed)}")
    elif len(seed) != count:
        raise InvalidValue(f"seed: expected {count} seeds, found {len(seed)}")
    else:
        seeds = list(seed)
    own = (Space.seed(owner, seeds.pop(0)),) if draws_itself else ()
    return own + tuple(space.seed(each) for space, each in zip(subspaces, seeds, strict=True))
