"""The contract between an agent and an env, and the base classes of wrappers."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Generic, Self, SupportsFloat, TypeAlias

from gymcore._internal import old_api
from gymcore._internal.base import EnvBase, Forwarded, Inherited, WrapperBase
from gymcore._internal.typing import Array, DefaultsToAny, TypeVar
from gymcore.discovery.conversion import accept, repr_html
from gymcore.spaces import Space
from gymcore.utils import seeding
from gymcore.utils.data import copy_or_share

if TYPE_CHECKING:
    from gymcore.envs.registration import EnvSpec

ObsType = TypeVar("ObsType", default=Any)
ActType = TypeVar("ActType", default=Any)
WrapperObsType = TypeVar("WrapperObsType", default=Any)
WrapperActType = TypeVar("WrapperActType", default=Any)
RenderFrame: TypeAlias = str | Array | tuple[Array, Array]
#: What `step` returns: the observation, the reward, terminated, truncated and the info.
StepResult: TypeAlias = tuple[ObsType, SupportsFloat, bool, bool, dict[str, Any]]


class Env(EnvBase, DefaultsToAny, Generic[ObsType, ActType]):
    """An environment, in which an agent observes, acts and is rewarded, one episode at a time.

    A subclass sets `action_space` and `observation_space`, and implements `reset` and `step`.
    If it can draw itself, it lists `render_modes` and `render_fps` in `metadata`, takes a
    `render_mode` argument and implements `render`.

    Attributes:
        action_space: The actions that `step` takes.
        observation_space: The observations that `reset` and `step` return.
        metadata: Facts about the class, such as `render_modes` and `render_fps`.
        render_mode: What `render` returns, or None for no rendering.
        spec: The spec that `make` built the env from, or None.
    """

    action_space: Space[ActType]
    observation_space: Space[ObsType]
    metadata: dict[str, Any] = {"render_modes": []}
    render_mode: str | None = None
    spec: EnvSpec | None = None

    #: Set this in a class whose `step` begins with `spaces.actions.check_action`. A batch of
    #: such envs checks all its actions first, so that one bad action advances none of them.
    #: A wrapper may set it if its `step` begins by handing the action on as it is.
    strict_actions = False

    def reset(  # type: ignore[return]
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ObsType, dict[str, Any]]:
        """Start an episode.

        An override calls `super().reset(seed=seed)` before it draws any random number.

        Args:
            seed: Restarts `np_random`. Without one the generator carries on, so seed once, at the
                first reset.
            options: Settings for this episode. Each env defines its own.

        Returns:
            The first observation and an info dict.
        """
        if seed is not None:
            self._np_random, self._np_random_seed = seeding.np_random(seed)

    def step(self, action: ActType) -> StepResult[ObsType]:
        """Take one action.

        `terminated` means that the task itself has ended, so no more reward can follow.
        `truncated` means that it was cut short, by a time limit for example. After either,
        call `reset`. Return new objects each time, because callers keep them.

        Args:
            action: A member of `action_space`.

        Returns:
            `(observation, reward, terminated, truncated, info)`.
        """
        raise NotImplementedError(f"{type(self).__name__} does not define step()")

    def render(self) -> RenderFrame | list[RenderFrame] | None:
        """Draw the present state in the `render_mode` that the env was built with.

        `"rgb_array"` gives a uint8 array of shape (height, width, 3) and `"ansi"` a string.
        In `"human"` mode the env shows itself at every step, and this returns None.
        """
        raise NotImplementedError(f"{type(self).__name__} does not define render()")

    def close(self) -> None:
        """Release windows, files and connections. Closing twice is harmless."""

    def accumulate_info(self, earlier: dict[str, Any], later: dict[str, Any]) -> dict[str, Any]:
        """Return one info for two steps in a row, for a wrapper that takes several at a time.

        By default it is the later one. Override this if an entry counts something or reports an
        event, call `super()` for the other entries, and change neither argument.

        Args:
            earlier: The info of the first step, or of several that were accumulated already.
            later: The info of the step after it.
        """
        return later

    @property
    def unwrapped(self) -> Env[Any, Any]:
        """The env at the bottom of the stack of wrappers."""
        return self

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __str__(self) -> str:
        label = " instance" if self.spec is None else f"<{self.spec.id}>"
        return f"<{type(self).__name__}{label}>"

    def _repr_html_(self) -> str | None:
        return repr_html(self)


class Wrapper(
    WrapperBase,
    Env[WrapperObsType, WrapperActType],
    Generic[WrapperObsType, WrapperActType, ObsType, ActType],
):
    """An env around another, `self.env`, to which it passes whatever it does not override.

    Assign `action_space`, `observation_space` or `metadata` to change them. Other attributes of
    the inner env are reached through `get_wrapper_attr` or `unwrapped`.

    Args:
        env: The env to wrap.
    """

    action_space: Any = Inherited()
    observation_space: Any = Inherited()
    metadata: Any = Inherited()
    render_mode: Any = Forwarded()
    np_random: Any = Forwarded()
    np_random_seed: Any = Forwarded()
    _np_random: Any = Forwarded()
    _action_space = _observation_space = _metadata = None
    _cached_spec: EnvSpec | None = None

    def __init__(self, env: Env[ObsType, ActType]) -> None:
        self.env: Env[Any, Any] = accept(f"{type(self).__name__} env", env, Env, "a gymcore.Env")

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[WrapperObsType, dict[str, Any]]:
        """Reset the inner env."""
        return self.env.reset(seed=seed, options=options)

    def step(self, action: WrapperActType) -> StepResult[WrapperObsType]:
        """Step the inner env."""
        return self.env.step(action)

    @old_api.refusing_mode
    def render(self) -> RenderFrame | list[RenderFrame] | None:
        """Render the inner env."""
        return self.env.render()

    def close(self) -> None:
        """Close the inner env."""
        self.env.close()

    def accumulate_info(self, earlier: dict[str, Any], later: dict[str, Any]) -> dict[str, Any]:
        """Accumulate two infos as the inner env does."""
        return self.env.accumulate_info(earlier, later)

    @property
    def unwrapped(self) -> Env[Any, Any]:
        """The env at the bottom of the stack of wrappers."""
        return self.env.unwrapped

    @property
    def spec(self) -> EnvSpec | None:
        """The inner env's spec with this wrapper added, so that `make` rebuilds the stack."""
        if self._cached_spec is None and (inner := self.env.spec) is not None:
            spec = copy_or_share(inner)
            self._record_in(spec)
            self._cached_spec = spec
        return self._cached_spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        self._cached_spec = spec

    def _record_in(self, spec: EnvSpec) -> None:
        spec.additional_wrappers += (self._record(),)

    def __str__(self) -> str:
        return f"<{type(self).__name__}{self.env}>"

    def __repr__(self) -> str:
        return str(self)

    def __dir__(self) -> list[str]:
        return old_api.without_hints(self, super().__dir__())


old_api.add_attribute_hints(Wrapper)


class ObservationWrapper(Wrapper[WrapperObsType, ActType, ObsType, ActType]):
    """Changes each observation. Implement `observation`, and set `observation_space` to match.

    Args:
        env: The env to wrap.
    """

    def observation(self, observation: ObsType) -> WrapperObsType:
        """Return the changed observation.

        Args:
            observation: The inner env's observation.
        """
        raise NotImplementedError(f"{type(self).__name__} does not define observation()")

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[WrapperObsType, dict[str, Any]]:
        """Reset the inner env and change its first observation."""
        first, info = self.env.reset(seed=seed, options=options)
        return self.observation(first), info

    def step(self, action: ActType) -> StepResult[WrapperObsType]:
        """Step the inner env and change its observation."""
        observation, reward, terminated, truncated, info = self.env.step(action)
        return self.observation(observation), reward, terminated, truncated, info


class ActionWrapper(Wrapper[ObsType, WrapperActType, ObsType, ActType]):
    """Changes each action. Implement `action`, and set `action_space` to what it accepts.

    Args:
        env: The env to wrap.
    """

    def action(self, action: WrapperActType) -> ActType:
        """Return the action to pass to the inner env.

        Args:
            action: The agent's action.
        """
        raise NotImplementedError(f"{type(self).__name__} does not define action()")

    def step(self, action: WrapperActType) -> StepResult[ObsType]:
        """Step the inner env with the changed action."""
        return self.env.step(self.action(action))


class RewardWrapper(Wrapper[ObsType, ActType, ObsType, ActType]):
    """Changes each reward. Implement `reward`.

    Args:
        env: The env to wrap.
    """

    def reward(self, reward: SupportsFloat) -> SupportsFloat:
        """Return the changed reward.

        Args:
            reward: The inner env's reward.
        """
        raise NotImplementedError(f"{type(self).__name__} does not define reward()")

    def step(self, action: ActType) -> StepResult[ObsType]:
        """Step the inner env and change its reward."""
        observation, reward, terminated, truncated, info = self.env.step(action)
        return observation, self.reward(reward), terminated, truncated, info
