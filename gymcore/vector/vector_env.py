"""The contract that every batch of envs keeps, and the base classes of its wrappers."""

from __future__ import annotations

import copy
from enum import Enum
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NoReturn, Self, TypeAlias

from gymcore._checks import describe, require_type
from gymcore._layers import Forwarded, Inherited, Layer, OuterLayer
from gymcore._typing import Array, DefaultsToAny, TypeVar
from gymcore.core import (
    ActType,
    ObsType,
    RenderFrame,
    WrapperActType,
    WrapperObsType,
)
from gymcore.error import InvalidValue
from gymcore.spaces import Space
from gymcore.utils import seeding
from gymcore.vector.infos import add_info, final_observations, with_final_observations

if TYPE_CHECKING:
    from gymcore.envs.registration import EnvSpec

ArrayType = TypeVar("ArrayType", default=Any)
#: What a batch's `step` returns, given the type of its observations and that of its other arrays.
BatchResult: TypeAlias = tuple[ObsType, ArrayType, ArrayType, ArrayType, dict[str, Any]]


class AutoresetMode(Enum):
    """When a batch resets an env whose episode has ended."""

    #: In the following `step`, which ignores that env's action and gives it a reward of zero.
    NEXT_STEP = "NextStep"
    #: At once. The last observation and info go to `infos["final_obs"]` and `["final_info"]`.
    SAME_STEP = "SameStep"
    #: Never. The caller resets it with `reset(options={"reset_mask": mask})`.
    DISABLED = "Disabled"

    @classmethod
    def _missing_(cls, value: object) -> NoReturn:
        known = [mode.value for mode in cls]
        raise InvalidValue(f"autoreset_mode: expected one of {known}, found {describe(value)}")


class VectorEnv(Layer, DefaultsToAny, Generic[ObsType, ActType, ArrayType]):
    """`num_envs` envs that take a batch of actions and give a batch of results.

    The `single_` spaces describe one env, and the other two the whole batch. In `infos`, each
    key holds an array with an entry for each env, and `"_" + key` marks the envs that gave it.
    `metadata["autoreset_mode"]` says what happens when an episode ends.
    """

    num_envs: int
    single_action_space: Space
    single_observation_space: Space
    action_space: Space
    observation_space: Space
    metadata: dict[str, Any] = {}
    render_mode: str | None = None
    spec: EnvSpec | None = None
    closed = False
    snapshot_skips: ClassVar[tuple[str, ...]] = (
        *("closed", "single_action_space", "single_observation_space"),
        *("_single_action_space", "_single_observation_space"),
    )

    def reset(  # type: ignore[return]
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[ObsType, dict[str, Any]]:
        """Reset the envs, and return their observations and infos.

        With an integer `seed`, env `i` gets `seed + i`; a list gives each its own seed or None.
        A boolean array in `options["reset_mask"]` resets only some envs.
        """
        if seed is not None:
            self._np_random, self._np_random_seed = seeding.np_random(seed)

    def step(self, actions: ActType) -> BatchResult[ObsType, ArrayType]:
        """Step each env, and return `(observations, rewards, terminated, truncated, infos)`."""
        raise NotImplementedError(f"{type(self).__name__} does not define step()")

    def render(self) -> tuple[RenderFrame, ...] | None:
        """Return a frame for each env."""
        raise NotImplementedError(f"{type(self).__name__} does not define render()")

    def call(self, name: str, /, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Call a method of each env and return the results, or return an attribute of each."""
        raise NotImplementedError(f"{type(self).__name__} does not define call()")

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """Return an attribute of each env. A method is called."""
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Set an attribute of each env. A list or a tuple gives each env its own value."""
        raise NotImplementedError(f"{type(self).__name__} does not define set_attr()")

    def close(self, **kwargs: Any) -> None:
        """Release the envs, by calling `close_extras` once."""
        if not self.closed:
            self.close_extras(**kwargs)
            self.closed = True

    def close_extras(self, **kwargs: Any) -> None:
        """Release what a subclass holds."""

    @property
    def unwrapped(self) -> VectorEnv[Any, Any, Any]:
        """The batch at the bottom of the stack of wrappers."""
        return self

    def _add_info(
        self, vector_infos: dict[str, Any], env_info: dict[str, Any], env_num: int
    ) -> dict[str, Any]:
        return add_info(vector_infos, env_info, env_num, self.num_envs)

    def _snapshot_facts(self) -> dict[str, Any]:
        mode = getattr(self.metadata.get("autoreset_mode"), "value", None)
        return super()._snapshot_facts() | {"num_envs": int(self.num_envs), "autoreset_mode": mode}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        label = "" if self.spec is None else f"{self.spec.id}, "
        return f"{type(self).__name__}({label}num_envs={self.num_envs})"


class Backend(VectorEnv[ObsType, ActType, Array], Generic[ObsType, ActType]):
    """A batch of NumPy arrays in which each env has a generator and frames of its own.

    A subclass implements `reset`, `step`, `call` and `set_attr`. The last two then serve
    `np_random`, `np_random_seed` and `render`.
    """

    _has_own_generator = False

    @property
    def np_random(self) -> Any:
        """Each env's generator: a copy, unless the envs are objects in this process."""
        return self.get_attr("np_random")

    @np_random.setter
    def np_random(self, generators: Any) -> None:
        self.set_attr("np_random", generators)

    @property
    def np_random_seed(self) -> Any:
        """Each env's seed."""
        return self.get_attr("np_random_seed")

    def render(self) -> tuple[Any, ...]:
        """Return each env's frame."""
        return self.call("render")


class VectorWrapper(
    OuterLayer,
    VectorEnv[WrapperObsType, WrapperActType, ArrayType],
    Generic[WrapperObsType, WrapperActType, ObsType, ActType, ArrayType],
):
    """A batch around another, `self.env`, to which it passes whatever it does not override."""

    single_action_space: Any = Inherited()
    single_observation_space: Any = Inherited()
    action_space: Any = Inherited()
    observation_space: Any = Inherited()
    metadata: Any = Inherited()
    num_envs: Any = Forwarded()
    render_mode: Any = Forwarded()
    closed: Any = Forwarded()
    np_random: Any = Forwarded()
    np_random_seed: Any = Forwarded()

    def __init__(self, env: VectorEnv[ObsType, ActType, ArrayType]) -> None:
        require_type(f"{type(self).__name__} env", env, VectorEnv, "a gymcore.vector.VectorEnv")
        self.env: VectorEnv[Any, Any, Any] = env

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[WrapperObsType, dict[str, Any]]:
        """Reset the inner batch."""
        return self.env.reset(seed=seed, options=options)

    def step(self, actions: WrapperActType) -> BatchResult[WrapperObsType, ArrayType]:
        """Step the inner batch."""
        return self.env.step(actions)

    def render(self) -> tuple[RenderFrame, ...] | None:
        """Render the inner batch."""
        return self.env.render()

    def call(self, name: str, /, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Call a method of each env of the inner batch."""
        return self.env.call(name, *args, **kwargs)

    def set_attr(self, name: str, values: Any) -> None:
        """Set an attribute of each env of the inner batch."""
        self.env.set_attr(name, values)

    def close(self, **kwargs: Any) -> None:
        """Close the inner batch."""
        self.env.close(**kwargs)

    def close_extras(self, **kwargs: Any) -> None:
        """Release what the inner batch holds."""
        self.env.close_extras(**kwargs)

    @property
    def unwrapped(self) -> VectorEnv[Any, Any, Any]:
        """The batch at the bottom of the stack of wrappers."""
        return self.env.unwrapped

    @property
    def spec(self) -> EnvSpec | None:  # type: ignore[override]
        """The inner batch's spec with this wrapper added, so that `make_vec` rebuilds the stack."""
        spec = copy.deepcopy(self.env.spec)
        if spec is not None:
            spec.kwargs.setdefault("vector_wrappers", []).append(self._record())
        return spec

    def __repr__(self) -> str:
        return f"<{type(self).__name__}, {self.env}>"


class VectorObservationWrapper(VectorWrapper[WrapperObsType, ActType, ObsType, ActType, ArrayType]):
    """Changes each batch of observations. Implement `observations`.

    Under same-step autoreset, a step that ends episodes calls it once more, for `final_obs`.
    """

    def observations(self, observations: ObsType) -> WrapperObsType:
        """Return what the agent sees in place of a whole batch."""
        raise NotImplementedError(f"{type(self).__name__} does not define observations()")

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[WrapperObsType, dict[str, Any]]:
        """Reset the inner batch and change its observations."""
        first, infos = self.env.reset(seed=seed, options=options)
        return self.observations(first), infos

    def step(self, actions: ActType) -> BatchResult[WrapperObsType, ArrayType]:
        """Step the inner batch and change its observations, the final ones included."""
        seen, rewards, terminated, truncated, infos = self.env.step(actions)
        if "final_obs" not in infos:
            return self.observations(seen), rewards, terminated, truncated, infos
        ending = with_final_observations(self.env.single_observation_space, seen, infos)
        changed, last = self.observations(seen), self._final_observations(ending)
        final = final_observations(self.single_observation_space, last, infos["_final_obs"])
        infos = {**infos, "final_obs": final}
        return changed, rewards, terminated, truncated, infos

    def _final_observations(self, observations: ObsType) -> WrapperObsType:
        return self.observations(observations)


class VectorActionWrapper(VectorWrapper[ObsType, WrapperActType, ObsType, ActType, ArrayType]):
    """Changes each batch of actions. Implement `actions`."""

    def actions(self, actions: WrapperActType) -> ActType:
        """Return what the inner batch receives in place of `actions`."""
        raise NotImplementedError(f"{type(self).__name__} does not define actions()")

    def step(self, actions: WrapperActType) -> BatchResult[ObsType, ArrayType]:
        """Step the inner batch with the changed actions."""
        return self.env.step(self.actions(actions))


class VectorRewardWrapper(VectorWrapper[ObsType, ActType, ObsType, ActType, ArrayType]):
    """Changes each batch of rewards. Implement `rewards`."""

    def rewards(self, rewards: ArrayType) -> ArrayType:
        """Return what the agent earns in place of `rewards`."""
        raise NotImplementedError(f"{type(self).__name__} does not define rewards()")

    def step(self, actions: ActType) -> BatchResult[ObsType, ArrayType]:
        """Step the inner batch and change its rewards."""
        observations, earned, terminated, truncated, infos = self.env.step(actions)
        return observations, self.rewards(earned), terminated, truncated, infos
