"""An env's renderer: its settings, and a viewer and a window that open at first use."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gymcore.error import UnsupportedMode
from gymcore.utils.overrides import refuse_assignments
from gymcore.utils.window import Window
from gymcore_mujoco import cameras, stand_in
from gymcore_mujoco.checks import require_count
from gymcore_mujoco.engine import mujoco
from gymcore_mujoco.viewers import OPENGL_ADVICE, OffScreenViewer, grow_buffer, visual_flags

__all__ = ["MujocoRenderer", "OffScreenViewer"]

RENDER_MODES = ("human", "rgb_array", "depth_array", "rgbd_tuple")


class MujocoRenderer:
    """Draws a simulation. A frame depends on the state and the settings, not on earlier frames.

    Args:
        model: The `MjModel`.
        data: Its `MjData`.
        default_cam_config: The `MjvCamera` fields of the free camera.
        width: The width of a frame in pixels, by default that of the model's offscreen buffer.
        height: Its height.
        max_geom: The most shapes in a frame.
        camera_id: The number of one of the model's cameras, or -1 for a free camera that keeps
            still.
        camera_name: The name of one of the model's cameras. With neither, the camera is free, and
            follows a robot that travels.
        visual_options: Whether each `mjtVisFlag` is on.
    """

    def __init__(
        self,
        model: Any,
        data: Any,
        default_cam_config: Mapping[str, Any] | None = None,
        width: int | None = None,
        height: int | None = None,
        max_geom: int = 1000,
        camera_id: int | None = None,
        camera_name: str | None = None,
        visual_options: Mapping[int, bool] | None = None,
    ) -> None:
        self.model, self.data = model, data
        buffer = model.vis.global_
        self.width = require_count("width", buffer.offwidth if width is None else width)
        self.height = require_count("height", buffer.offheight if height is None else height)
        grow_buffer(model, self.width, self.height)  # now, for a user's own `mujoco.Renderer`
        self.max_geom = require_count("max_geom", max_geom)
        self.camera_id = cameras.find_camera(model, camera_id, camera_name)
        # Tried out now, so that a mistake shows when the env is built and not hours later.
        cameras.configure(mujoco.MjvCamera(), default_cam_config)
        visual_flags(visual_options)
        self.default_cam_config = default_cam_config
        #: The most frames a second that the window shows.
        self.fps: float = 60
        self.viewer: OffScreenViewer | None = None
        self._viewers: dict[str | None, OffScreenViewer] = {}
        self._model_in_view = model
        #: The model and the data that the env which built this had at the latest frame, if one did.
        self._env_simulation: tuple[Any, Any] | None = None
        self._follows = camera_id is None and not stand_in.is_active()
        self._vopt = dict(visual_options or {})
        self._window = Window("gymcore")

    def render(self, render_mode: str | None) -> Any:
        """Return a frame in any of the modes, whichever the env was built with.

        Args:
            render_mode: The mode. `"human"` shows the frame in a window, and returns None.

        Raises:
            UnsupportedMode: There is no such mode.
        """
        viewer = self._get_viewer(render_mode)
        if render_mode != "human":
            return viewer.render(render_mode, self.camera_id)
        self._window.show(viewer.render("rgb_array", self.camera_id), self.fps)
        return None

    def _get_viewer(self, render_mode: str | None) -> OffScreenViewer:
        if render_mode not in RENDER_MODES:
            raise UnsupportedMode(
                f"render_mode: expected one of {list(RENDER_MODES)}, found {render_mode!r}"
            )
        viewer = self._viewers.get(render_mode)
        if viewer is not None and self.model is not self._model_in_view:
            self._close_viewers()
        elif viewer is None and self._viewers:  # one serves all modes, unless a user adds another
            return self._get_viewer(next(iter(self._viewers)))
        if not self._viewers:
            self.viewer = OffScreenViewer(
                self.model, self.data, self.width, self.height, self.max_geom, self._vopt
            )
            self.viewer.followed_body = cameras.followed_body(self.model) if self._follows else None
            self._set_cam_config()
            self._viewers[render_mode] = self.viewer
        self.viewer, self._model_in_view = self._viewers[render_mode], self.model
        self.viewer.data = self.data
        return self.viewer

    def _set_cam_config(self) -> None:
        assert self.viewer is not None
        cameras.configure(self.viewer.cam, self.default_cam_config)

    def _close_viewers(self) -> None:
        viewers, self._viewers, self.viewer = self._viewers, {}, None
        for viewer in viewers.values():
            viewer.close()

    def close(self) -> None:
        """Release the window and the viewer. The next frame opens them again."""
        self._window.close()
        self._close_viewers()

    def __getstate__(self) -> dict[str, Any]:
        state: dict[str, Any] = vars(self) | {
            "viewer": None,
            "_viewers": {},
            "_model_in_view": None,
        }
        if self.viewer is not None:  # the copy opens its own, with the changes made to this one
            camera = {name: getattr(self.viewer.cam, name) for name in cameras.SETTINGS}
            state["default_cam_config"] = camera | {"lookat": np.array(camera["lookat"])}
            state["_vopt"] = dict(enumerate(self.viewer.vopt.flags.tolist()))
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Earlier releases pickled neither of these.
        vars(self).update({"_viewers": {}, "_env_simulation": (state["model"], state["data"])})
        vars(self).update(state)
        self._model_in_view = self.model


def follow_env(renderer: Any, model: Any, data: Any) -> None:
    """Have an env's own renderer draw these, if the env has replaced its simulation by them."""
    known = getattr(renderer, "_env_simulation", None)
    if known is not None and (known[0] is not model or known[1] is not data):
        renderer.model, renderer.data = renderer._env_simulation = model, data


refuse_assignments(
    __name__,
    *("_ALL_RENDERERS", "_import_egl", "_import_glfw", "_import_osmesa"),
    advice=OPENGL_ADVICE,
)
refuse_assignments(
    __name__,
    *("BaseRender", "WindowViewer", "_MUJOCO_MARKER_LEGACY_MODE", "_MUJOCO_CAMERA_LEGACY_MODE"),
    advice="OffScreenViewer draws the frames of every mode, so replace that",
)
