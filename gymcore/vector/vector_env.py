"""The contract that every batch of envs keeps, and the base classes of its wrappers."""

from __future__ import annotations

import copy
from enum import Enum
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeAlias

from gymcore._internal.base import EnvBase, Forwarded, Inherited, WrapperBase
from gymcore._internal.checks import describe
from gymcore._internal.typing import Array, DefaultsToAny, TypeVar
from gymcore.core import (
    ActType,
    ObsType,
    RenderFrame,
    WrapperActType,
    WrapperObsType,
)
from gymcore.discovery.conversion import accept, advice, converted
from gymcore.error import InvalidValue
from gymcore.spaces import Space
from gymcore.utils import seeding
from gymcore.utils.data import copy_or_share
from gymcore.vector.infos import add_info, final_observations, with_final_observations
from gymcore.vector.partial_batches import check_wrapper
from gymcore.vector.rewards import ShapedRewards

if TYPE_CHECKING:
    from gymcore.envs.registration import EnvSpec

ArrayType = TypeVar("ArrayType", default=Any)
#: What a batch's `step` returns, given the type of its observations and that of its other arrays.
BatchResult: TypeAlias = tuple[ObsType, ArrayType, ArrayType, ArrayType, dict[str, Any]]


class AutoresetMode(Enum):
    """When a vector env resets a sub-environment whose episode has ended."""

    #: In the following `step`, which ignores that env's action and gives it a reward of zero.
    NEXT_STEP = "NextStep"
    #: At once. The last observation and info go to `infos["final_obs"]` and `["final_info"]`.
    SAME_STEP = "SameStep"
    #: Never. The caller resets it with `reset(options={"reset_mask": mask})`.
    DISABLED = "Disabled"

    @classmethod
    def _missing_(cls, value: object) -> Any:
        if isinstance(mode := converted(value, cls), cls):
            return mode
        known, found = [mode.value for mode in cls], describe(value) + advice(value)
        raise InvalidValue(f"autoreset_mode: expected one of {known}, found {found}")


class VectorEnv(EnvBase, DefaultsToAny, Generic[ObsType, ActType, ArrayType]):
    """Several sub-environments that take a batch of actions and give a batch of results.

    The `single_` spaces describe one env, and the other two the whole batch. In `infos`, each
    key holds an array with an entry for each env, and `"_" + key` marks the envs that gave it.
    `metadata["autoreset_mode"]` says what happens when an episode ends.
    """

    num_envs: int
    single_action_space: Space
    single_observation_space: Space
    action_space: Space
    observation_space: Space
    #: One env's `reward_space`, if it has one. Rewards then have the shape `(num_envs, *shape)`.
    single_reward_space: Space | None = None
    metadata: dict[str, Any] = {}
    render_mode: str | None = None
    spec: EnvSpec | None = None
    #: The backends that `make_vec` asked before the one that built this, and why each declined.
    declined_backends: dict[str, str] = {}
    closed = False
    snapshot_skips: ClassVar[tuple[str, ...]] = (
        *("closed", "declined_backends", "single_action_space", "single_observation_space"),
        *("_single_action_space", "_single_observation_space"),
        *("single_reward_space", "_single_reward_space"),
    )

    def reset(  # type: ignore[return]
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[ObsType, dict[str, Any]]:
        """Reset the sub-environments.

        Args:
            seed: An integer, which gives sub-environment `i` the seed `seed + i`, or a list with a
                seed or None for each.
            options: Passed to each sub-environment. A boolean array under `"reset_mask"` resets
                only those that it marks.

        Returns:
            The batch of observations, and the infos.
        """
        if seed is not None:
            self._np_random, self._np_random_seed = seeding.np_random(seed)

    def step(self, actions: ActType) -> BatchResult[ObsType, ArrayType]:
        """Step each sub-environment.

        Args:
            actions: A member of `action_space`, with a row for each sub-environment.

        Returns:
            `(observations, rewards, terminated, truncated, infos)`, with a row for each.

        Raises:
            ResetNeeded: A reset is due, as after an episode's end with autoreset disabled.
        """
        raise NotImplementedError(f"{type(self).__name__} does not define step()")

    if TYPE_CHECKING:  # At run time these would hide those that a bridge forwards, as to ale-py's.

        def async_reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> None:
            """Begin a reset, whose results `recv` returns.

            Args:
                seed: An integer, which gives sub-environment `i` the seed `seed + i`, or a list
                    with a seed or None for each.
                options: Passed to each sub-environment. A boolean array under `"reset_mask"` resets
                    only those that it marks.
            """

        def send(self, actions: ActType, env_ids: Any) -> None:
            """Begin a step of some sub-environments, whose results `recv` returns.

            Args:
                actions: An action for each of `env_ids`.
                env_ids: The indices of the sub-environments, none of which may be busy.
            """

        def recv(self) -> BatchResult[ObsType, ArrayType]:
            """Return the results of the first envs to be ready, which `infos["env_id"]` names."""

    def render(self) -> tuple[RenderFrame, ...] | None:
        """Return a frame for each env."""
        raise NotImplementedError(f"{type(self).__name__} does not define render()")

    def call(self, name: str, /, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Call a method of each sub-environment, or read an attribute of each.

        Args:
            name: The name of the method or the attribute.
            *args: The method's positional arguments.
            **kwargs: Its keyword arguments.

        Returns:
            A tuple with each sub-environment's result.
        """
        raise NotImplementedError(f"{type(self).__name__} does not define call()")

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """Return an attribute of each sub-environment. A method is called.

        Args:
            name: The attribute's name.
        """
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Set an attribute of each sub-environment.

        Args:
            name: The attribute's name.
            values: A list or a tuple with a value for each, or anything else as the value for all.
        """
        raise NotImplementedError(f"{type(self).__name__} does not define set_attr()")

    def close(self, **kwargs: Any) -> None:
        """Release the envs, by calling `close_extras` once.

        Args:
            **kwargs: The backend's options, such as `timeout` for worker processes.
        """
        if not self.closed:
            self.close_extras(**kwargs)
            self.closed = True

    def close_extras(self, **kwargs: Any) -> None:
        """Release what a subclass holds.

        Args:
            **kwargs: The options that `close` was given.
        """

    @property
    def unwrapped(self) -> VectorEnv[Any, Any, Any]:
        """The batch at the bottom of the stack of wrappers."""
        return self

    def _add_info(
        self, vector_infos: dict[str, Any], env_info: dict[str, Any], env_num: int
    ) -> dict[str, Any]:
        return add_info(vector_infos, env_info, env_num, self.num_envs)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        label = "" if self.spec is None else f"{self.spec.id}, "
        return f"{type(self).__name__}({label}num_envs={self.num_envs})"


#: The method as it is before any patch, which a backend may skip in favour of a quicker way.
ADD_INFO = VectorEnv._add_info


class Backend(VectorEnv[ObsType, ActType, Array], Generic[ObsType, ActType]):
    """A vector env of NumPy arrays, whose sub-environments each have a generator and frames.

    A subclass implements `reset`, `step`, `call` and `set_attr`. The last two then serve
    `np_random`, `np_random_seed` and `render`.
    """

    snapshot_skips: ClassVar[tuple[str, ...]] = ("num_envs", "_shown_and_built", "_shaped")
    _has_own_generator = False
    _shaped: ShapedRewards | None = None
    _shown_and_built: tuple[Space | None, Space | None] = None, None

    def _show_observation_space(self, space: Space) -> None:
        """Offer a copy of the envs' space, so that an edit, as of its dtype, changes no result."""
        self.single_observation_space = copy_or_share(space)
        self._shown_and_built = self.single_observation_space, space

    def _space_of_results(self) -> Space:
        """Return the envs' observation space, unless another has been assigned to the batch."""
        (shown, built), present = self._shown_and_built, self.single_observation_space
        return built if present is shown and built is not None else present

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

    def get_snapshot_state(self) -> dict[str, Any]:
        """Return the state, and whether envs that declare arrays of rewards have given numbers."""
        state = super().get_snapshot_state()
        return state | {"$numbers": True} if self._shaped and self._shaped.has_numbers else state

    def set_snapshot_state(self, state: dict[str, Any]) -> None:
        """Take over the result of `get_snapshot_state`."""
        if state.pop("$numbers", False) and self._shaped is not None:
            self._shaped.has_numbers = True
        super().set_snapshot_state(state)


class VectorWrapper(
    WrapperBase,
    VectorEnv[WrapperObsType, WrapperActType, ArrayType],
    Generic[WrapperObsType, WrapperActType, ObsType, ActType, ArrayType],
):
    """A vector env around another, `self.env`, to which it passes whatever it does not override.

    One that overrides `reset` or `step` refuses first-ready stepping, unless it also overrides
    `async_reset`, `send` or `recv` to do the same work there.

    Args:
        env: The vector env to wrap.
    """

    #: True on a class whose `observations`, `actions` or `rewards` treats all rows alike, and so
    #: can take the partial batches of first-ready stepping.
    row_wise: ClassVar[bool] = False
    single_action_space: Any = Inherited()
    single_observation_space: Any = Inherited()
    single_reward_space: Any = Inherited()
    action_space: Any = Inherited()
    observation_space: Any = Inherited()
    metadata: Any = Inherited()
    num_envs: Any = Forwarded()
    render_mode: Any = Forwarded()
    closed: Any = Forwarded()
    declined_backends: Any = Forwarded()
    np_random: Any = Forwarded()
    np_random_seed: Any = Forwarded()

    def __init__(self, env: VectorEnv[ObsType, ActType, ArrayType]) -> None:
        name = f"{type(self).__name__} env"
        self.env: VectorEnv[Any, Any, Any] = accept(
            name, env, VectorEnv, "a gymcore.vector.VectorEnv"
        )

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[WrapperObsType, dict[str, Any]]:
        """Reset the inner batch."""
        return self.env.reset(seed=seed, options=options)

    def step(self, actions: WrapperActType) -> BatchResult[WrapperObsType, ArrayType]:
        """Step the inner batch."""
        return self.env.step(actions)

    def _first_ready_env(self) -> VectorEnv[Any, Any, Any]:
        check_wrapper(self)
        return self.env

    def async_reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> None:
        """Begin a reset of the inner batch, whose results `recv` returns.

        Args:
            seed: An integer, which gives sub-environment `i` the seed `seed + i`, or a list with a
                seed or None for each.
            options: Passed to each sub-environment. A boolean array under `"reset_mask"` resets
                only those that it marks.
        """
        self._first_ready_env().async_reset(seed=seed, options=options)

    def send(self, actions: WrapperActType, env_ids: Any) -> None:
        """Begin a step of some sub-environments, whose results `recv` returns.

        Args:
            actions: An action for each of `env_ids`.
            env_ids: The indices of the sub-environments, none of which may be busy.
        """
        self._first_ready_env().send(actions, env_ids)

    def recv(self) -> BatchResult[WrapperObsType, ArrayType]:
        """Return the results of the first envs of the inner batch to be ready."""
        return self._first_ready_env().recv()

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

    Args:
        env: The vector env to wrap.
    """

    def observations(self, observations: ObsType) -> WrapperObsType:
        """Return the changed observations.

        Args:
            observations: The inner vector env's batch of observations.
        """
        raise NotImplementedError(f"{type(self).__name__} does not define observations()")

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[WrapperObsType, dict[str, Any]]:
        """Reset the inner batch and change its observations."""
        first, infos = self.env.reset(seed=seed, options=options)
        return self.observations(first), infos

    def step(self, actions: ActType) -> BatchResult[WrapperObsType, ArrayType]:
        """Step the inner batch and change its observations, the final ones included."""
        return self._change_observations(self.env.step(actions))

    def recv(self) -> BatchResult[WrapperObsType, ArrayType]:
        """Return the first envs to be ready, with their observations changed."""
        return self._change_observations(super().recv())

    def _change_observations(
        self, result: BatchResult[Any, ArrayType]
    ) -> BatchResult[WrapperObsType, ArrayType]:
        batch, rewards, terminated, truncated, infos = result
        if "final_obs" not in infos:
            return self.observations(batch), rewards, terminated, truncated, infos
        ending = with_final_observations(self.env.single_observation_space, batch, infos)
        changed, last = self.observations(batch), self._final_observations(ending)
        final = final_observations(self.single_observation_space, last, infos["_final_obs"])
        infos = {**infos, "final_obs": final}
        return changed, rewards, terminated, truncated, infos

    def _final_observations(self, observations: ObsType) -> WrapperObsType:
        return self.observations(observations)


class VectorActionWrapper(VectorWrapper[ObsType, WrapperActType, ObsType, ActType, ArrayType]):
    """Changes each batch of actions. Implement `actions`.

    Args:
        env: The vector env to wrap.
    """

    def actions(self, actions: WrapperActType) -> ActType:
        """Return the actions to pass to the inner vector env.

        Args:
            actions: The agent's batch of actions.
        """
        raise NotImplementedError(f"{type(self).__name__} does not define actions()")

    def step(self, actions: WrapperActType) -> BatchResult[ObsType, ArrayType]:
        """Step the inner batch with the changed actions."""
        return self.env.step(self.actions(actions))

    def send(self, actions: WrapperActType, env_ids: Any) -> None:
        """Begin a step of these envs with the changed actions."""
        self._first_ready_env().send(self.actions(actions), env_ids)


class VectorRewardWrapper(VectorWrapper[ObsType, ActType, ObsType, ActType, ArrayType]):
    """Changes each batch of rewards. Implement `rewards`.

    Args:
        env: The vector env to wrap.
    """

    def rewards(self, rewards: ArrayType) -> ArrayType:
        """Return the changed rewards.

        Args:
            rewards: The inner vector env's batch of rewards.
        """
        raise NotImplementedError(f"{type(self).__name__} does not define rewards()")

    def step(self, actions: ActType) -> BatchResult[ObsType, ArrayType]:
        """Step the inner batch and change its rewards."""
        observations, rewards, terminated, truncated, infos = self.env.step(actions)
        return observations, self.rewards(rewards), terminated, truncated, infos

    def recv(self) -> BatchResult[ObsType, ArrayType]:
        """Return the first envs to be ready, with their rewards changed."""
        observations, rewards, terminated, truncated, infos = super().recv()
        return observations, self.rewards(rewards), terminated, truncated, infos
