"""Envs of the old Gym, with 0.21's interface or 0.26's."""

import inspect
import sys
from typing import Any

import numpy as np

import gymcore
from gymcore.error import InvalidType, InvalidValue, MissingArgument, UnsupportedMode
from gymcore.utils import seeding
from gymcore.utils.extras import require
from gymcore.utils.pickling import pickled_as
from gymcore.utils.step_api_compatibility import convert_to_terminated_truncated_step_api
from gymcore_gymnasium.bridge import TO_GYMCORE, BridgeToGymcore, EnvBridge

_OLD_METADATA = {"render.modes": "render_modes", "video.frames_per_second": "render_fps"}
_DEFAULT_FPS = 30


def _convert_metadata(metadata: dict[str, Any]) -> dict[str, Any]:
    renamed = {_OLD_METADATA.get(key, key): value for key, value in metadata.items()}
    return {"render_modes": [], "render_fps": _DEFAULT_FPS} | renamed


def _reset_arguments(env: Any) -> set[str]:
    parameters = inspect.signature(env.reset).parameters
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    is_new = takes_any and not hasattr(env, "seed")
    return {*parameters, "seed", "options"} if is_new else set(parameters)


@pickled_as("gymcore_gymnasium:env from gym")
class FromGym(EnvBridge, BridgeToGymcore, gymcore.Env[Any, Any]):
    """The Gym env `bridged`, as a `gymcore.Env`.

    Gym changed `reset`, `step` and `render` in separate releases, so each is judged by itself.
    """

    _outward = TO_GYMCORE._replace(metadata=_convert_metadata, spec=lambda spec: None)
    render_mode: str | None = None
    _stand_in_generator: np.random.Generator | None = None
    _seed: int | None = None

    def __init__(self, env: Any, render_mode: str | None = None) -> None:
        super().__init__(env)
        bottom = env.unwrapped
        if (gym := sys.modules.get("gym")) and hasattr(gym.spaces, "GraphInstance"):
            vars(self)["_inward"] = self._inward._replace(graph_class=gym.spaces.GraphInstance)
        vars(self)["_reset_takes"] = _reset_arguments(bottom)
        vars(self)["_render_takes_mode"] = "mode" in inspect.signature(bottom.render).parameters
        built_with = getattr(env, "render_mode", None)
        known = self.metadata["render_modes"] if self._render_takes_mode else [built_with]
        if render_mode is not None and render_mode not in known:
            advice = "" if self._render_takes_mode else ". Give the mode to gym.make instead"
            raise UnsupportedMode(
                f"render_mode: expected one of {known} for {env}, found {render_mode!r}{advice}"
            )
        self.render_mode = render_mode or built_with

    @property
    def np_random(self) -> np.random.Generator:
        """The env's generator. Gym 0.21 has none, so there it is one with the same seed."""
        own = getattr(self.bridged.unwrapped, "np_random", None)
        if isinstance(own, np.random.Generator):
            return own
        if self._stand_in_generator is None:
            self._stand_in_generator = seeding.np_random(self._seed)[0]
        return self._stand_in_generator

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        self._stand_in_generator, self._seed = generator, None
        if isinstance(getattr(self.bridged.unwrapped, "np_random", None), np.random.Generator):
            self.bridged.unwrapped.np_random = generator

    @property
    def np_random_seed(self) -> int:
        """The last seed that `reset` was given, or -1."""
        return -1 if self._seed is None else self._seed

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> Any:
        """Seed the env in the way that it knows, and reset it."""
        takes, arguments = self._reset_takes, dict[str, Any]()
        if options and "options" not in takes:
            raise InvalidValue(f"options: {self.bridged}'s reset takes none, found {options!r}")
        if options is not None and "options" in takes:
            arguments["options"] = options
        if seed is not None:
            self._stand_in_generator, self._seed = seeding.np_random(seed)
            if "seed" in takes:
                arguments["seed"] = self._seed
            else:
                self.bridged.seed(self._seed)
        if "return_info" in takes:
            arguments["return_info"] = True
        result = self.bridged.reset(**arguments)
        self._show()
        return self._values_out(result if self._has_info(result) else (result, {}))

    def _has_info(self, result: Any) -> bool:
        if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)):
            return False
        return "seed" in self._reset_takes or result not in self.bridged.observation_space

    def step(self, action: Any) -> Any:
        """Step the env. `done` is a truncation if `info["TimeLimit.truncated"]` says so."""
        result = convert_to_terminated_truncated_step_api(super().step(action))
        self._show()
        return result

    def _show(self) -> None:
        if self.render_mode == "human" and self._render_takes_mode:
            self.render()

    def render(self) -> Any:
        """Render the env in `render_mode`."""
        if not self._render_takes_mode:
            return self.bridged.render()
        if self.render_mode is None:
            raise UnsupportedMode("render() needs a mode: call from_gym(env, render_mode=...)")
        frame = self.bridged.render(mode=self.render_mode)
        if self.render_mode == "human":
            return None
        return frame.getvalue() if hasattr(frame, "getvalue") else frame  # some give a StringIO


def is_gym_env(value: Any) -> bool:
    """Tell whether `value` is an env of the old Gym, which is not imported to find out."""
    return any(base.__module__ == "gym.core" for base in type(value).__mro__)


def from_gym(env: Any, render_mode: str | None = None) -> gymcore.Env:
    """Return an env of the old Gym as a `gymcore.Env`, whichever of Gym's interfaces it has.

    Args:
        env: The Gym env.
        render_mode: The mode, for an env whose `render` takes one, as in Gym 0.21.

    Raises:
        InvalidType: It is not a single Gym env.
        UnsupportedMode: It has no such render mode.
    """
    if not is_gym_env(env):
        is_theirs = any(base.__module__ == "gymnasium.core" for base in type(env).__mro__)
        advice = ". A Gymnasium env goes through from_gymnasium" if is_theirs else ""
        raise InvalidType(f"from_gym: expected a gym.Env, found {env!r}{advice}")
    if getattr(env, "is_vector_env", False):
        raise InvalidType(f"from_gym: expected one env, found the batch {env}. Use make_vec")
    return FromGym(env, render_mode)


def _build(env_id: str | None, env: Any, make_kwargs: dict[str, Any]) -> Any:
    if (env_id is None) == (env is None):
        kind = MissingArgument if env is None else InvalidValue
        raise kind("expected either env_id, an id in Gym's registry, or env, a gym.Env")
    if env_id is None:
        return env
    gym = require("gym")
    if "disable_env_checker" in inspect.signature(gym.make).parameters:
        make_kwargs = {"disable_env_checker": True, **make_kwargs}  # it fails on NumPy 2
    return gym.make(env_id, **make_kwargs)


def make_v21(
    env_id: str | None = None,
    make_kwargs: dict[str, Any] | None = None,
    env: Any = None,
    render_mode: str | None = None,
) -> gymcore.Env:
    """Build `GymV21Environment-v0`, from `gym.make(env_id, **make_kwargs)` or from `env`."""
    return from_gym(_build(env_id, env, make_kwargs or {}), render_mode)


def make_v26(
    env_id: str | None = None,
    make_kwargs: dict[str, Any] | None = None,
    env: Any = None,
    render_mode: str | None = None,
) -> gymcore.Env:
    """Build `GymV26Environment-v0`. It is as `make_v21`, but `gym.make` gets the render mode."""
    mode = {} if render_mode is None else {"render_mode": render_mode}
    return from_gym(_build(env_id, env, mode | (make_kwargs or {})), render_mode)
