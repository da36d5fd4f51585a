"""Spaces, and the values in them, from one library to the other."""

import copy
import functools
import inspect
from collections.abc import Callable
from types import ModuleType
from typing import Any

import gymnasium
import numpy as np

import gymcore
from gymcore.error import InvalidType, InvalidValue
from gymcore.utils.pickling import pickled_as

_LIBRARIES = {"gymcore", "gymnasium", "gym"}
_KINDS = {"Box", "Discrete", "MultiDiscrete", "MultiBinary", "Text"}
_NESTING_KINDS = {"Dict", "Tuple", "OneOf", "Sequence", "Graph"}


class _StandIn:
    """A custom space as the other library sees it. All that it does, `original` does."""

    def __init__(self, original: Any) -> None:
        self.original = original
        self._shape, self.dtype = original.shape, original.dtype

    @property
    def np_random(self) -> Any:
        return self.original.np_random

    @property
    def is_np_flattenable(self) -> bool:
        return bool(self.original.is_np_flattenable)

    def sample(self, *args: Any, **kwargs: Any) -> Any:
        # Containers pass `mask=None` or `probability=None`, which a custom space may not take.
        given = {name: value for name, value in kwargs.items() if value is not None}
        return self.original.sample(*args, **given)

    def seed(self, seed: Any = None) -> Any:
        return self.original.seed(seed)

    def contains(self, x: Any) -> bool:
        return bool(self.original.contains(x))

    def to_jsonable(self, sample_n: Any) -> Any:
        return self.original.to_jsonable(sample_n)

    def from_jsonable(self, sample_n: Any) -> Any:
        return self.original.from_jsonable(sample_n)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "original":
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")
        return getattr(self.original, name)

    def __eq__(self, other: object) -> bool:
        return bool(self.original == (other.original if isinstance(other, _StandIn) else other))

    def __repr__(self) -> str:
        return repr(self.original)


@pickled_as("gymcore_gymnasium:space from gymnasium")
class SpaceFromGymnasium(_StandIn, gymcore.Space[Any]):
    """A custom space of Gymnasium's or Gym's, `original`, as a `gymcore.Space`."""


@pickled_as("gymcore_gymnasium:space to gymnasium")
class SpaceToGymnasium(_StandIn, gymnasium.Space[Any]):
    """A custom space of gymcore's, `original`, as a `gymnasium.Space`."""


def space_to_gymnasium(space: Any) -> Any:
    """Return an equal Gymnasium space, whose samples carry on from those of `space`."""
    return _convert(space, gymnasium, SpaceToGymnasium)


def space_from_gymnasium(space: Any) -> Any:
    """Return an equal gymcore space for one of Gymnasium's or Gym's."""
    return _convert(space, gymcore, SpaceFromGymnasium)


def _lend_flattening(stand_in: type, utils: Any, home: Any, convert: Callable[[Any], Any]) -> None:
    """Let `utils` flatten a stand-in by the rules that the original has in its own library."""
    utils.flatdim.register(stand_in, lambda space: home.flatdim(space.original))
    utils.flatten.register(stand_in, lambda space, x: home.flatten(space.original, x))
    utils.unflatten.register(stand_in, lambda space, x: home.unflatten(space.original, x))
    utils.flatten_space.register(
        stand_in, lambda space: convert(home.flatten_space(space.original))
    )


_lend_flattening(SpaceFromGymnasium, gymcore.spaces, gymnasium.spaces, space_from_gymnasium)
_lend_flattening(SpaceToGymnasium, gymnasium.spaces, gymcore.spaces, space_to_gymnasium)


def is_space(value: Any) -> bool:
    """Tell whether `value` is a space of gymcore's, Gymnasium's or Gym's."""
    return any(base.__name__ == "Space" for base in _library_classes(value))


def _library_classes(value: Any) -> list[type]:
    return [cls for cls in type(value).__mro__ if cls.__module__.partition(".")[0] in _LIBRARIES]


def _kind_of(space: Any) -> str | None:
    """Name the standard space that behaves as `space` does. None means that it is a custom one."""
    for base in _library_classes(space):
        if base.__name__ in _KINDS or base.__name__ in _NESTING_KINDS:
            methods = ("sample", "contains")
            is_alike = all(getattr(type(space), name) is getattr(base, name) for name in methods)
            return base.__name__ if is_alike else None
    return None


def _convert(space: Any, library: ModuleType, stand_in: type[_StandIn]) -> Any:
    if isinstance(space, library.Space):
        return space
    if isinstance(space, _StandIn):
        return _convert(space.original, library, stand_in)
    if not is_space(space):
        raise InvalidType(f"expected a space, found {space!r}")
    if (kind := _kind_of(space)) is None:
        return stand_in(space)
    convert = functools.partial(_convert, library=library, stand_in=stand_in)
    build = getattr(library.spaces, kind)
    arguments = _arguments(kind, space, convert)
    if kind == "Discrete" and not _takes(build, "dtype"):  # early in Gymnasium 1
        if arguments.pop("dtype") != np.int64:
            raise InvalidValue(f"{space} of {space.dtype} needs a later Gymnasium, or np.int64")
    elif kind == "Dict" and _takes(build, "sort_keys"):
        arguments["sort_keys"] = getattr(space, "sort_keys", True)
    converted = build(**arguments, seed=_generator_of(space))
    if kind == "Box":  # an integer Box stores an infinite bound as its dtype's limit
        converted.bounded_below = np.array(space.bounded_below)
        converted.bounded_above = np.array(space.bounded_above)
    return converted


@functools.cache
def _takes(build: Callable[..., Any], name: str) -> bool:
    return name in inspect.signature(build).parameters


def _arguments(kind: str, space: Any, convert: Callable[[Any], Any]) -> dict[str, Any]:
    """Return the constructor's arguments. Those with a default here are missing in old Gyms."""
    match kind:
        case "Box":
            low, high = np.array(space.low), np.array(space.high)
            return {"low": low, "high": high, "shape": space.shape, "dtype": space.dtype}
        case "Discrete":
            start = int(getattr(space, "start", 0))
            return {"n": int(space.n), "start": start, "dtype": space.dtype}
        case "MultiDiscrete":
            return {
                "nvec": space.nvec,
                "dtype": space.dtype,
                "start": getattr(space, "start", None),
            }
        case "MultiBinary":
            return {"n": space.n}
        case "Text":
            lengths = {"max_length": space.max_length, "min_length": space.min_length}
            return {**lengths, "charset": "".join(space.character_list)}
        case "Dict":  # pairs keep their order, which flattening goes by
            return {"spaces": [(key, convert(part)) for key, part in space.spaces.items()]}
        case "Sequence":
            return {"space": convert(space.feature_space), "stack": getattr(space, "stack", False)}
        case "Graph":
            edges = None if space.edge_space is None else convert(space.edge_space)
            return {"node_space": convert(space.node_space), "edge_space": edges}
        case _:
            return {"spaces": [convert(part) for part in space.spaces]}


def _generator_of(space: Any) -> np.random.Generator | None:
    # Asking a Gymnasium container for a generator that it lacks would reseed its parts.
    own = space.np_random if isinstance(space, gymcore.Space) else vars(space).get("_np_random")
    return copy.deepcopy(own) if type(own) is np.random.Generator else None


def holds_graphs(space: Any) -> bool:
    """Tell whether values of `space` need converting. Only graphs have a class in each library."""
    match _kind_of(space):
        case "Dict":
            return any(map(holds_graphs, space.spaces.values()))
        case "Tuple" | "OneOf":
            return any(map(holds_graphs, space.spaces))
        case "Sequence":
            return holds_graphs(space.feature_space)
        case kind:
            return kind == "Graph"


def recast_graphs(value: Any, graph_class: Callable[..., Any]) -> Any:
    """Return `value`, with each graph in it as a `graph_class`."""
    recast = functools.partial(recast_graphs, graph_class=graph_class)
    if isinstance(value, tuple) and type(value).__name__ == "GraphInstance":
        return graph_class(*map(recast, value))
    if type(value) in (tuple, list):
        return type(value)(map(recast, value))
    if isinstance(value, dict):
        return {key: recast(part) for key, part in value.items()}
    if isinstance(value, np.ndarray) and value.dtype == object and value.ndim == 1:
        return np.fromiter(map(recast, value), object, len(value))
    return value
