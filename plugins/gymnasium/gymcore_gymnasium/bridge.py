"""What every bridge shares: it is the bottom of one library's stack, and holds the other's."""

import inspect
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, NamedTuple, NoReturn

import gymnasium
import numpy as np

import gymcore
from gymcore.error import SnapshotNotSupported
from gymcore_gymnasium import metadata, spaces, specs

_ABSENT = object()


class Direction(NamedTuple):
    """How things are converted for one library."""

    space: Callable[[Any], Any]
    spec: Callable[[Any], Any]
    metadata: Callable[[Any], Any]
    graph_class: Callable[..., Any]


TO_GYMNASIUM = Direction(
    spaces.space_to_gymnasium,
    specs.spec_to_gymnasium,
    metadata.metadata_to_gymnasium,
    gymnasium.spaces.GraphInstance,
)
TO_GYMCORE = Direction(
    spaces.space_from_gymnasium,
    specs.spec_from_gymnasium,
    metadata.metadata_from_gymnasium,
    gymcore.spaces.GraphInstance,
)


def layers(env: Any) -> Iterator[Any]:
    """Yield the layers of a stack from any library, outermost first."""
    bottom = env.unwrapped
    while env is not bottom and hasattr(env, "env"):
        yield env
        env = env.env
    yield env


class Across:
    """An attribute that is the bridged env's, to read and to write."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, bridge: Any, owner: type | None = None) -> Any:
        return self if bridge is None else getattr(bridge.bridged, self._name)

    def __set__(self, bridge: Any, value: Any) -> None:
        setattr(bridge.bridged.unwrapped, self._name, value)


class ConvertedSpace:
    """One of the bridged env's spaces. It is converted again only if the env replaces it."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, bridge: Any, owner: type | None = None) -> Any:
        if bridge is None:
            return self
        original, known = getattr(bridge.bridged, self._name), bridge._spaces
        if self._name not in known or known[self._name][0] is not original:
            known[self._name] = original, bridge._outward.space(original)
        return known[self._name][1]

    def __set__(self, bridge: Any, space: Any) -> None:
        original = bridge._inward.space(space)
        setattr(bridge.bridged, self._name, original)
        bridge._spaces[self._name] = original, space


class RewardSpace:
    """The reward space of one env: the first of `names` on the outermost layer that has one."""

    def __init__(self, *names: str, is_optional: bool = False) -> None:
        self._names, self._is_optional = names, is_optional

    def __get__(self, bridge: Any, owner: type | None = None) -> Any:
        if bridge is None:
            return self
        for layer in layers(bridge.bridged):
            for name in self._names:
                # Gym's wrappers show their env's attributes, with a warning.
                is_held = inspect.getattr_static(layer, name, _ABSENT) is not _ABSENT
                if is_held and (space := getattr(layer, name, _ABSENT)) is not _ABSENT:
                    if space is None and name == "single_reward_space":
                        continue
                    return bridge._outward.space(space) if spaces.is_space(space) else space
        if self._is_optional:
            return None
        raise AttributeError(f"{bridge.bridged} has no attribute 'reward_space'")

    def __set__(self, bridge: Any, space: Any) -> None:
        name, holder = self._names[0], bridge._holder_of(self._names[0])
        space = bridge._inward.space(space) if spaces.is_space(space) else space
        setattr(bridge.bridged.unwrapped if holder is None else holder, name, space)


class Bridge:
    """Shows `bridged`, an env or a batch with all its wrappers, to the other library.

    It is its own `unwrapped`, so attributes that it lacks are read and written across.
    """

    _outward: ClassVar[Direction]
    _inward: ClassVar[Direction]

    bridged: Any
    _spec: Any
    metadata: dict[str, Any]
    action_space: Any = ConvertedSpace()
    observation_space: Any = ConvertedSpace()
    reward_space: Any = RewardSpace("reward_space")
    render_mode: Any = Across()
    np_random: Any = Across()
    np_random_seed: Any = Across()

    def __init__(self, env: Any) -> None:
        vars(self).update(bridged=env, _spaces={}, _spec=None)
        vars(self)["metadata"] = self._outward.metadata(env.metadata)
        both = (self.action_space, self.observation_space)
        vars(self)["_has_graphs"] = any(map(spaces.holds_graphs, both))

    @property
    def spec(self) -> Any:
        """The spec from which this side's `make` or `make_vec` builds the same thing."""
        if self._spec is None and (original := self.bridged.spec) is not None:
            self._spec = self._outward.spec(original)
        return self._spec

    @spec.setter
    def spec(self, spec: Any) -> None:
        self._spec = spec

    @property
    def _np_random(self) -> Any:  # both libraries' checkers read it
        return self.np_random

    @_np_random.setter
    def _np_random(self, generator: Any) -> None:
        self.np_random = generator

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> Any:
        """Reset the bridged env."""
        if isinstance(seed, np.ndarray | np.integer):  # Gymnasium takes only Python's integers
            seed = seed.tolist()
        return self._values_out(self.bridged.reset(seed=seed, options=options))

    def step(self, action: Any) -> Any:
        """Step the bridged env."""
        if not self._has_graphs:
            return self.bridged.step(action)
        action = spaces.recast_graphs(action, self._inward.graph_class)
        return self._values_out(self.bridged.step(action))

    def _values_out(self, result: Any) -> Any:
        if not self._has_graphs:
            return result
        return spaces.recast_graphs(result, self._outward.graph_class)

    def render(self) -> Any:
        """Render the bridged env."""
        return self.bridged.render()

    def close(self, **kwargs: Any) -> None:
        """Close the bridged env."""
        self.bridged.close(**kwargs)

    def _is_own(self, name: str) -> bool:
        # `env` is how code walks down a stack, and must not lead it into another library's.
        is_special = name in ("bridged", "env") or name.startswith("__")
        return is_special or name in vars(self) or hasattr(type(self), name)

    def _holder_of(self, name: str) -> Any:
        """Return the outermost layer on the other side that has `name`, or None."""
        having = [layer for layer in layers(self.bridged) if hasattr(layer, name)]
        for layer in having[:-1]:  # Gym's wrappers show their env's attributes, and hold none
            if inspect.getattr_static(layer, name, _ABSENT) is not _ABSENT:
                return layer
        return having[-1] if having else None

    def has_wrapper_attr(self, name: str) -> bool:
        """Tell whether the bridge, or any layer across it, has the attribute `name`."""
        return hasattr(self, name)

    def get_wrapper_attr(self, name: str) -> Any:
        """Return `name` from the bridge, or from the outermost layer across it that has it."""
        holder = None if self._is_own(name) else self._holder_of(name)
        return getattr(self if holder is None else holder, name)

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> bool:
        """Set `name` on the outermost layer that has it. If none has, `force` creates it."""
        if not force and not hasattr(self, name):
            return False
        holder = None if self._is_own(name) else self._holder_of(name)
        if holder is None:
            setattr(self, name, value)
        elif hasattr(holder, "set_wrapper_attr"):
            holder.set_wrapper_attr(name, value)
        else:
            setattr(holder, name, value)
        return True

    def _nearest_to_bottom(self, name: str) -> Any:
        """Return the layer that `unwrapped.NAME` means: the env, unless only a wrapper has it."""
        bottom = self.bridged.unwrapped
        holder = None if hasattr(bottom, name) else self._holder_of(name)
        return bottom if holder is None else holder

    def __getattr__(self, name: str) -> Any:
        if self._is_own(name):
            return object.__getattribute__(self, name)  # for its own error
        return getattr(self._nearest_to_bottom(name), name)

    def __setattr__(self, name: str, value: Any) -> None:
        if self._is_own(name):
            object.__setattr__(self, name, value)
        else:
            setattr(self._nearest_to_bottom(name), name, value)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}{self.bridged}>"

    def __str__(self) -> str:
        return repr(self)


class EnvBridge(Bridge):
    """A bridge that holds a single env."""

    def accumulate_info(self, earlier: dict[str, Any], later: dict[str, Any]) -> dict[str, Any]:
        """Accumulate two infos as the outermost layer across the bridge that says how."""
        for layer in layers(self.bridged):
            if hasattr(type(layer), "accumulate_info") or "accumulate_info" in vars(layer):
                accumulated: dict[str, Any] = layer.accumulate_info(earlier, later)
                return accumulated
        return later

    def gymcore_adapted_env(self) -> Any:
        """Return the bridged env, so that a batch can tell if it is given the same one twice."""
        return self.bridged


class BridgeToGymcore(Bridge):
    """A bridge that holds an env of Gymnasium's or Gym's."""

    _outward, _inward = TO_GYMCORE, TO_GYMNASIUM

    def get_snapshot_state(self) -> NoReturn:
        """Refuse, since nothing says what the state of another library's env is."""
        raise SnapshotNotSupported(f"{self.bridged} is not a gymcore env, so it has no snapshots")
