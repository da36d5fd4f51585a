"""An env's renderer: its settings, and a viewer and a window that open at first use."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gymcore.error import UnsupportedMode
from gymcore.utils.window import Window
from gymcore_mujoco import cameras
from gymcore_mujoco.checks import require_count
from gymcore_mujoco.engine import mujoco
from gymcore_mujoco.viewers import OffScreenViewer, grow_buffer, visual_flags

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
        self._follows = camera_id is None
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
        if self.viewer is not None and self.viewer.model is not self.model:
            self._close_viewer()
        if self.viewer is None:
            viewer = OffScreenViewer(
                self.model, self.data, self.width, self.height, self.max_geom, self._vopt
            )
            cameras.configure(viewer.cam, self.default_cam_config)
            viewer.followed_body = cameras.followed_body(self.model) if self._follows else None
            self.viewer = viewer
        self.viewer.data = self.data
        return self.viewer

    def _close_viewer(self) -> None:
        viewer, self.viewer = self.viewer, None
        if viewer is not None:
            viewer.close()

    def close(self) -> None:
        """Release the window and the viewer. The next frame opens them again."""
        self._window.close()
        self._close_viewer()

    def __getstate__(self) -> dict[str, Any]:
        state = vars(self) | {"viewer": None}
        if self.viewer is not None:  # the copy opens its own, with the changes made to this one
            camera = {name: getattr(self.viewer.cam, name) for name in cameras.SETTINGS}
            state["default_cam_config"] = camera | {"lookat": np.array(camera["lookat"])}
            state["_vopt"] = dict(enumerate(self.viewer.vopt.flags.tolist()))
        return state
