"""Each env's own spaces, which a batch of dynamics makes only when they are needed."""

import copy
import secrets
from collections.abc import Iterator, Sequence
from typing import Any

from gymcore.dynamics import DynamicsEnv
from gymcore.spaces import Space

SPACES = "action_space", "observation_space"


def _parts_of(space: Any) -> list[Any]:
    return [space, *(part for each in space._subspaces() for part in _parts_of(each))]


class EnvSpaces:
    """The spaces of `count` envs like `prototype`, all of which have the `shared` ones."""

    def __init__(self, prototype: DynamicsEnv, count: int, shared: Sequence[Space]) -> None:
        self._prototype, self._count, self._shared = prototype, count, shared
        #: By name, those that have been made.
        self.lent: dict[str, list[Any]] = {}
        #: By name, the spaces as a constructor leaves them.
        self.new = self._copy({name: getattr(prototype, name) for name in SPACES})
        #: What the seeds of the unseeded ones come from, once a snapshot has to repeat them.
        self.seed: int | None = None

    def _copy(self, spaces: dict[str, Any]) -> dict[str, Any]:
        return copy.deepcopy(spaces, {id(each): each for each in self._shared})

    def __getitem__(self, name: str) -> list[Any]:
        if name not in self.lent:
            first, second = ({*map(id, _parts_of(each))} for each in self.new.values())
            names = [name] if first.isdisjoint(second) else SPACES  # so that copies share alike
            own = {x: self.new[x] for x in names if not self._is_on_class(x)}
            others = [self._copy(own) for _ in range(1, self._count)]
            for each in names:
                space = getattr(self._prototype, each)
                self.lent[each] = [space, *(other.get(each, space) for other in others)]
                if self.seed is not None:
                    self._rewind(each)
        return self.lent[name]

    def _is_on_class(self, name: str) -> bool:
        return getattr(type(self._prototype), name) is getattr(self._prototype, name)

    def _numbered(self, name: str) -> Iterator[tuple[int, Any]]:
        """Yield each part of each env's space, with the seed that it has if nothing gave it one."""
        parts = (part for each in self[name] for part in _parts_of(each))
        for number, part in enumerate(parts):
            yield ((self.seed or 0) + 2 * number + SPACES.index(name)) % 2**63, part

    def _rewind(self, name: str) -> None:
        """Give the spaces the generators that they have until they are lent."""
        usual = _parts_of(self.new[name])
        # The batch has the first env's action space, and saves its generators itself.
        others = [*_parts_of(self._prototype.action_space), *usual]
        others += _parts_of(self[name][0]) if self._is_on_class(name) else ()
        kept = set(map(id, others))
        for (seed, part), new in zip(self._numbered(name), usual * self._count, strict=False):
            if id(part) not in kept:
                part._np_random = copy.deepcopy(new._np_random)
                part._promised_seed = None if self.seed is None else seed

    def save(self) -> dict[str, Any]:
        """Return their part of a snapshot: a generator or a seed for each part that is lent."""
        if self.seed is None:
            self.seed = secrets.randbits(63)
        generators: dict[str, list[Any]] = {name: [] for name in self.lent}
        for name, each in generators.items():
            for seed, part in self._numbered(name):
                if part._np_random is None and part._promised_seed is None:
                    part._promised_seed = seed
                each.append(copy.deepcopy(part._np_random) or part._promised_seed)
        return {"space_seed": self.seed} | ({"space_generators": generators} if generators else {})

    def load(self, saved: dict[str, Any]) -> None:
        """Take over the result of `save`."""
        self.seed, generators = saved.get("space_seed"), saved.get("space_generators", {})
        for name in self.lent.keys() - generators.keys():
            self._rewind(name)
        for name, each in generators.items():
            for (_, part), stored in zip(self._numbered(name), each, strict=True):
                is_seed = isinstance(stored, int)
                part._np_random = None if is_seed else stored
                part._promised_seed = stored if is_seed else None
