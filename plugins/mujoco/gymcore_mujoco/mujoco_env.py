"""The base class of every env on the engine, the standard robots and users' own."""

import os
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

import gymcore
from gymcore.error import InvalidAction, InvalidValue, UnsupportedMode
from gymcore.spaces import Box, Space
from gymcore.utils.arguments import require_choice
from gymcore.utils.overrides import refuse_assignments
from gymcore_mujoco import divergence, mujoco_rendering, patches, saving, stand_in, views
from gymcore_mujoco.checks import require_count, require_vector
from gymcore_mujoco.engine import mujoco
from gymcore_mujoco.models import compile_model, expand_model_path
from gymcore_mujoco.mujoco_rendering import RENDER_MODES

__all__ = ["DEFAULT_SIZE", "MujocoEnv", "expand_model_path"]

DEFAULT_SIZE = 480
refuse_assignments(__name__, "DEFAULT_SIZE", advice="pass width and height to the env")


@patches.STANDARD_CLASSES.record
class MujocoEnv(gymcore.Env[Any, Any]):
    """An env around one simulation: the `MjModel` in `model`, and its `MjData` in `data`.

    A subclass implements `reset_model` and `step`, usually with `set_state` and `do_simulation`. It
    inherits an action space of the actuators' ranges, rendering, and snapshots and copies that
    continue exactly.

    Args:
        model_path: An MJCF file, or the name of a standard one.
        frame_skip: How many of the model's time steps a step lasts.
        observation_space: The space, or None to assign it once the model has been loaded.
        render_mode: One of `metadata["render_modes"]`, or None.
        width: The width of a frame, in pixels.
        height: Its height.
        camera_id: The number of one of the model's cameras, or -1 for a free camera that keeps
            still.
        camera_name: The name of one of the model's cameras. With neither, the camera is free, and
            follows a robot that travels.
        default_camera_config: The `MjvCamera` fields of the free camera.
        max_geom: The most shapes in a frame.
        visual_options: Whether each `mjtVisFlag` is on.
    """

    metadata: dict[str, Any] = {"render_modes": list(RENDER_MODES)}
    snapshot_skips = (
        "model",
        "data",
        "_compiled",
        "fullpath",
        "mujoco_renderer",
        "width",
        "height",
        "camera_id",
        "camera_name",
        "max_geom",
        "_batch_index",
        "_copied_generator",
    )
    #: Which env of a threaded batch this is, for warnings.
    _batch_index: int | None = None
    #: In a copy made under the stand-in, the generator that came from the original.
    _copied_generator: np.random.Generator | None = None

    def __init__(
        self,
        model_path: str | os.PathLike[str],
        frame_skip: int,
        observation_space: Space[Any] | None,
        render_mode: str | None = None,
        width: int = DEFAULT_SIZE,
        height: int = DEFAULT_SIZE,
        camera_id: int | None = None,
        camera_name: str | None = None,
        default_camera_config: dict[str, Any] | None = None,
        max_geom: int = 1000,
        visual_options: dict[int, bool] | None = None,
    ) -> None:
        modes = dict.fromkeys([None, *self.metadata.get("render_modes", ()), *RENDER_MODES])
        self.render_mode = require_choice("render_mode", render_mode, modes, error=UnsupportedMode)
        self.frame_skip = require_count("frame_skip", frame_skip)
        self.width, self.height = width, height
        self.camera_id, self.camera_name = camera_id, camera_name
        self.fullpath = expand_model_path(model_path)
        self.model, self.data = self._initialize_simulation()
        self._compiled = saving.parameters_of(self.model)
        self.init_qpos: NDArray[np.float64] = self.data.qpos.copy()
        self.init_qvel: NDArray[np.float64] = self.data.qvel.copy()
        self._set_frame_rate()
        if observation_space is not None:
            self.observation_space = observation_space
        self._set_action_space()
        self.mujoco_renderer = mujoco_rendering.MujocoRenderer(  # which a user may have replaced
            self.model,
            self.data,
            default_camera_config,
            width,
            height,
            max_geom,
            camera_id,
            camera_name,
            visual_options,
        )
        self.mujoco_renderer._env_simulation = self.model, self.data

    def _initialize_simulation(self) -> tuple[Any, Any]:
        model = compile_model(self.fullpath)
        return model, mujoco.MjData(model)

    def _set_frame_rate(self) -> None:
        rate = max(round(1 / self.dt), 1)
        if (declared := self.metadata.get("render_fps", rate)) != rate:
            raise InvalidValue(
                f"metadata['render_fps']: expected {rate}, as a step lasts {self.dt:g} s, "
                f"found {declared}. Leave it out, and it is filled in"
            )
        self.metadata = {**self.metadata, "render_fps": rate}

    def _set_action_space(self) -> Box:
        ranges = self.model.actuator_ctrlrange.astype(np.float32)
        if unbounded := np.flatnonzero(~ranges.any(axis=1)).tolist():
            names = [self.model.actuator(index).name or index for index in unbounded]
            gymcore.logger.warn(
                f"{self.fullpath}: the actuators {names} have no ctrlrange, so their part of the "
                "action space is Box(0, 0), and every sampled or clipped action is 0. Give each "
                'a range, such as ctrlrange="-1 1"'
            )
        self.action_space = space = Box(ranges[:, 0], ranges[:, 1], dtype=np.float32)
        return space

    @property
    def dt(self) -> float:
        """The simulated seconds in one step."""
        return float(self.model.opt.timestep * self.frame_skip)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Clear the simulation, and let `reset_model` pose the robot."""
        if self._copied_generator is not None:
            if self._np_random is self._copied_generator:  # or all copies would play alike
                self._np_random = self._np_random_seed = None
            self._copied_generator = None
        super().reset(seed=seed)
        mujoco.mj_resetData(self.model, self.data)
        start = self.reset_model(), self._get_reset_info()
        if self.render_mode == "human":
            self.render()
        return start

    def reset_model(self) -> Any:
        """Put the robot in its first state, and return the first observation."""
        raise NotImplementedError(f"{type(self).__name__} does not define reset_model()")

    def _get_reset_info(self) -> dict[str, Any]:
        return {}

    def set_state(self, qpos: ArrayLike, qvel: ArrayLike) -> None:
        """Set the joints' positions and velocities, and work out what follows from them.

        That is not all of the engine's state: to resume an episode exactly, take a snapshot.

        Args:
            qpos: The positions, of length `model.nq`.
            qvel: The velocities, of length `model.nv`.
        """
        # Copies, because either may be a view of the other's destination.
        positions = require_vector("qpos", qpos, self.model.nq).copy()
        velocities = require_vector("qvel", qvel, self.model.nv).copy()
        self.data.qpos[:], self.data.qvel[:] = positions, velocities
        mujoco.mj_forward(self.model, self.data)

    def do_simulation(self, ctrl: ArrayLike, n_frames: int) -> None:
        """Advance the simulation with constant controls.

        Args:
            ctrl: The control of each actuator.
            n_frames: How many of the model's time steps to take.

        Raises:
            InvalidAction: The controls are not a valid vector of that length.
        """
        controls = require_vector("action", ctrl, len(self.data.ctrl), InvalidAction)
        self._step_mujoco_simulation(controls, n_frames)
        if self.data.time < divergence.suspect_time(self.model, n_frames):
            divergence.warn_if_diverged(self)

    def _step_mujoco_simulation(self, ctrl: NDArray[Any], n_frames: int) -> None:
        model, data = self.model, self.data
        data.ctrl[:] = ctrl
        mujoco.mj_step(model, data, n_frames)
        mujoco.mj_rnePostConstraint(model, data)  # fills cfrc_ext, which stepping leaves out

    def get_body_com(self, body_name: str | int) -> NDArray[np.float64]:
        """Return a live view of where a body's frame is in the world.

        Args:
            body_name: The body's name or number.
        """
        position: NDArray[np.float64] = self.data.xpos[..., self.model.body(body_name).id, :]
        return position

    def state_vector(self) -> NDArray[np.float64]:
        """Return a copy of the joints' positions, followed by their velocities."""
        return np.concatenate((self.data.qpos, self.data.qvel), axis=-1)

    def render(self) -> Any:
        """Return a picture, a depth map or both, or show the picture in a window."""
        if self.render_mode is None:
            gymcore.logger.warn('render() needs a mode: pass render_mode="rgb_array" to make')
            return None
        renderer = self.mujoco_renderer
        mujoco_rendering.follow_env(renderer, self.model, self.data)
        renderer.fps = self.metadata.get("render_fps", 1 / self.dt)
        return renderer.render(self.render_mode)

    def close(self) -> None:
        """Release the window and the viewer."""
        if (renderer := getattr(self, "mujoco_renderer", None)) is not None:
            renderer.close()

    def get_snapshot_state(self) -> dict[str, Any]:
        """Return the attributes, the simulation, and the changes made to the model."""
        engine = saving.capture(self.model, self.data, self._compiled)
        return super().get_snapshot_state() | {"engine": engine}

    def set_snapshot_state(self, state: dict[str, Any]) -> None:
        """Put back what `get_snapshot_state` returned."""
        attributes = dict(state)
        saving.restore(self.model, self.data, self._compiled, attributes.pop("engine", None))
        super().set_snapshot_state(attributes)
        vars(self).pop("_copied_generator", None)

    def get_engine_arrays(self) -> dict[str, NDArray[Any]]:
        """Return the arrays of `model` and `data`, so that snapshots know the views of them."""
        return views.arrays_of(self.model, self.data)

    # The engine's objects copy exactly. These come before the pair of EzPickle, which subclasses
    # written for Gymnasium mix in, and which would start the episode afresh.
    def __getstate__(self) -> dict[str, Any]:
        state = views.separate(self)
        if stand_in.is_active() and self._np_random is not None:
            state["_copied_generator"] = self._np_random
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(views.rejoin(state))
