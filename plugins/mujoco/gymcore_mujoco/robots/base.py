"""What the standard robots share: arguments from a table, and the course of a step.

A batch runs these same methods once for all its envs, on a robot whose `data` has their arrays
stacked on a first axis. So rules index from the end (`qpos[..., 2:]`), take single entries as
`qpos.T[0]`, and combine tests with `&`. Only `reset_model` and its helpers always see one env.
"""

import copy
import inspect
import sys
from typing import Any, ClassVar

import numpy as np

from gymcore.core import StepResult
from gymcore.error import InvalidValue
from gymcore.spaces import Box
from gymcore.spaces.actions import check_action
from gymcore_mujoco import patches
from gymcore_mujoco.mujoco_env import MujocoEnv
from gymcore_mujoco.robots.arguments import ENGINE_ARGUMENTS, checked, signature_of
from gymcore_mujoco.robots.arrays import as_floats, sum_of_squares

Info = dict[str, Any]
#: The reward, whether the task has ended, and the info.
Outcome = tuple[Any, Any, Info]


@patches.STANDARD_CLASSES.record
class Robot(MujocoEnv):
    """A standard robot. `class AntEnv(Ant, version=5)` makes one version of it.

    Each argument in its table becomes an attribute with a leading underscore.
    """

    strict_actions = True
    _version: ClassVar[int]
    #: The arguments of v5, in order. A version that lacks one keeps it at its default.
    _defaults: ClassVar[dict[str, Any]]
    #: The arguments of v4, in order, and the defaults in which it differs.
    _v4_arguments: ClassVar[tuple[str, ...]] = ()
    _v4_defaults: ClassVar[dict[str, Any]] = {}
    #: Whether the first velocities get Gaussian noise, and not uniform.
    _gaussian_start: ClassVar[bool] = False
    #: Whether a rule reads `cfrc_ext`, which takes the engine a pass of its own.
    _reads_contact_forces: ClassVar[bool] = False

    _signature: ClassVar[inspect.Signature]
    #: The globals of the version's module.
    _constants: ClassVar[dict[str, Any]]
    _parameters: ClassVar[tuple[str, ...]]
    _ctrl_cost_weight: float
    _reset_noise_scale: float

    def __init_subclass__(cls, version: int | None = None, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if version is not None:
            cls._set_version(version)
        if cls.__module__.startswith("gymcore_mujoco."):
            patches.STANDARD_CLASSES.record(cls)

    @classmethod
    def _set_version(cls, version: int) -> None:
        names = cls._v4_arguments if version == 4 else cls._defaults
        cls._version = version
        cls._defaults = cls._defaults | (cls._v4_defaults if version == 4 else {})
        cls._constants = vars(sys.modules[cls.__module__])
        cls._signature = signature_of(cls._current_defaults(), names)
        cls._parameters = tuple(name for name in cls._defaults if name not in ENGINE_ARGUMENTS)
        for name in {*cls._parameters} - {*names}:  # for a subclass with an `__init__` of its own
            setattr(cls, f"_{name}", cls._defaults[name])

        def __init__(self: Robot, *args: Any, **kwargs: Any) -> None:
            super(cls, self).__init__(*args, **kwargs)

        # So that help() and configuration tools see this version's arguments.
        own = inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD)
        __init__.__signature__ = inspect.Signature([own, *cls._signature.parameters.values()])  # type: ignore[attr-defined]
        cls.__init__ = __init__  # type: ignore[method-assign]

    @classmethod
    def _current_defaults(cls) -> dict[str, Any]:
        if cls._defaults["default_camera_config"] is None:
            return cls._defaults
        return cls._defaults | {"default_camera_config": cls._constants["DEFAULT_CAMERA_CONFIG"]}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        given = self._current_defaults() | self._signature.bind(*args, **kwargs).arguments
        rendering = given.get("kwargs", {})
        if unknown := rendering.keys() - _RENDERING:
            raise TypeError(
                f"{type(self).__name__} has no argument {min(unknown)!r} in v{self._version}: "
                f"expected any of {[*self._signature.parameters][:-1] + sorted(_RENDERING)}"
            )
        for name in self._parameters:
            setattr(self, f"_{name}", checked(name, given[name], self._defaults[name]))
        xml_file, frame_skip, camera = (given[name] for name in ENGINE_ARGUMENTS)
        super().__init__(
            xml_file, frame_skip, None, default_camera_config=copy.deepcopy(camera), **rendering
        )
        self._check_model()
        sizes = {name: part.size for name, part in self._observation_parts().items()}
        self.observation_structure = self._structure(sizes)
        self.observation_space = Box(-np.inf, np.inf, (sum(sizes.values()),), np.float64)

    def step(self, action: Any) -> StepResult[Any]:
        """Hold the controls at `action` for `frame_skip` time steps."""
        # An array of floats needs just the check that `do_simulation` makes before it begins.
        if type(action) is not np.ndarray or action.dtype.kind != "f":
            action = as_floats(check_action(self.action_space, action))
        before = self._tracked_position()
        self.do_simulation(action, self.frame_skip)
        observation = self._get_obs()
        reward, terminated, info = self._outcome(before, action, observation)
        if self.render_mode == "human":
            self.render()
        return observation, reward, bool(terminated), False, info

    def reset_model(self) -> Any:
        """Start near `init_qpos` and `init_qvel`."""
        self.set_state(*self._draw_start())
        return self._get_obs()

    def control_cost(self, action: Any) -> Any:
        """Return what the effort of `action` costs."""
        return self._ctrl_cost_weight * sum_of_squares(action)

    def _draw_start(self) -> tuple[Any, Any]:
        scale, size = self._reset_noise_scale, self.model.nv
        qpos = self.init_qpos + self._uniform(scale, self.model.nq)
        if self._gaussian_start:
            return qpos, self.init_qvel + scale * self.np_random.standard_normal(size)
        return qpos, self.init_qvel + self._uniform(scale, size)

    def _uniform(self, bound: float, size: int) -> Any:
        return self.np_random.uniform(-bound, bound, size)

    def _get_obs(self) -> Any:
        return np.concatenate([*self._observation_parts().values()], axis=-1)

    def _observation_parts(self) -> dict[str, Any]:
        """Return the parts of the observation, by name."""
        return {"qpos": self.data.qpos, "qvel": self.data.qvel}

    def _structure(self, sizes: dict[str, int]) -> dict[str, int]:
        """Return `observation_structure`, given the sizes of the observation's parts."""
        return sizes

    def _check_model(self) -> None:
        """Refuse a model that lacks something which the rules read."""

    def _tracked_position(self) -> Any:
        """Return a copy of the position that `_outcome` needs from before the step, if any."""

    def _outcome(self, before: Any, action: Any, observation: Any) -> Outcome:
        """Return the results of the step that has just been simulated."""
        raise NotImplementedError

    def _settings(self) -> list[Any]:
        """Return the attributes that the rules read. Envs must agree on them to be stacked."""
        return [self.frame_skip, *(getattr(self, f"_{name}") for name in self._parameters)]

    def _arrays_in_rules(self) -> list[Any]:
        """Return the arrays outside `data` that the rules read, on which they must agree too."""
        return []

    def _require_body(self, body: int | str) -> None:
        try:
            self.model.body(body)
        except (LookupError, TypeError):
            names = [self.model.body(index).name for index in range(self.model.nbody)]
            raise InvalidValue(
                f"{self.fullpath}: expected a body {body!r}, found only {names}"
            ) from None


_RENDERING = {*inspect.signature(MujocoEnv).parameters} - {
    "model_path",
    "observation_space",
    *ENGINE_ARGUMENTS,
}
