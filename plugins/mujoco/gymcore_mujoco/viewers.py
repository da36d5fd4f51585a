"""Drawing a simulation with the engine's own renderer."""

import weakref
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gymcore.error import InvalidValue
from gymcore.utils.overrides import refuse_overrides
from gymcore_mujoco import cameras, opengl, stand_in
from gymcore_mujoco.engine import mujoco

_MARKER = {"size": (0.01,) * 3, "pos": (0,) * 3, "mat": np.eye(3), "rgba": (1,) * 4}
_NOT_CALLED = ("_get_opengl_backend", "make_context_current", "_legacy_add_marker_to_scene")
OPENGL_ADVICE = "viewers share one OpenGL context, whose backend MUJOCO_GL selects"


class OffScreenViewer:
    """Draws `data` into arrays, through the camera `cam` and with the options `vopt`."""

    def __init__(
        self,
        model: Any,
        data: Any,
        width: int,
        height: int,
        max_geom: int = 1000,
        visual_options: Mapping[int, bool] | None = None,
    ) -> None:
        self.model, self.data = model, data
        #: The body that the free camera moves along the ground with, if any.
        self.followed_body: int | None = None
        self._rest_positions = cameras.at_rest(model).subtree_com[:, :2].copy()
        self.cam, self.pert = mujoco.MjvCamera(), mujoco.MjvPerturb()
        self.vopt = visual_flags(visual_options)
        self.scn = mujoco.MjvScene(model, max_geom)
        self.viewport = mujoco.MjrRect(0, 0, width, height)
        self._markers: list[dict[str, Any]] = []
        self._overlays: dict[int, list[str]] = {}

        grow_buffer(model, width, height)
        context = opengl.shared_context()
        with context.current():
            self.con = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_150)
        self._context: opengl.Context | None = context
        self._release = weakref.finalize(self, context.free, self.con)
        self._init_camera()

    def _init_camera(self) -> None:
        pose = self.data if stand_in.is_active() else cameras.at_rest(self.model)
        cameras.aim_at_model(self.cam, self.model, pose)

    def _set_mujoco_buffer(self) -> None:
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self.con)

    def add_marker(self, **marker: Any) -> None:
        """Add a shape to the next frame, by `type`, `size`, `pos`, `mat`, `rgba` and `label`."""
        if unknown := marker.keys() - {*_MARKER, "type", "label"}:
            raise InvalidValue(f"a marker has no setting {min(unknown)!r}")
        self._markers.append(marker)

    def add_overlay(self, gridpos: int, text1: str, text2: str) -> None:
        """Add a line of two columns to the text in a corner (an `mjtGridPos`) of every frame."""
        left, right = self._overlays.get(int(gridpos), ("", ""))
        self._overlays[int(gridpos)] = [f"{left}{text1}\n", f"{right}{text2}\n"]

    def render(
        self, render_mode: str | None, camera_id: int | None = None, segmentation: bool = False
    ) -> Any:
        """Return the picture, the depth map, or both for `"rgbd_tuple"`.

        With `segmentation`, each pixel of the picture holds the `mjtObj` and the id of what it
        shows, or -1 twice.
        """
        if self._context is None:
            raise InvalidValue("this viewer has been closed")
        refuse_overrides(self, OffScreenViewer, *_NOT_CALLED, advice=OPENGL_ADVICE)
        if camera_id is not None:
            self._choose_camera(camera_id)
        self._compose_scene()
        for flag in (mujoco.mjtRndFlag.mjRND_SEGMENT, mujoco.mjtRndFlag.mjRND_IDCOLOR):
            self.scn.flags[flag] = segmentation
        size = self.viewport.height, self.viewport.width
        colours = None if render_mode == "depth_array" else np.empty((*size, 3), np.uint8)
        depths = None if render_mode == "rgb_array" else np.empty(size, np.float32)
        with self._context.current():
            self._set_mujoco_buffer()
            mujoco.mjr_render(self.viewport, self.scn, self.con)
            self._draw_overlays()
            mujoco.mjr_readPixels(colours, depths, self.viewport, self.con)
        picture = self._segments(colours) if segmentation and colours is not None else colours
        # OpenGL counts rows from the bottom.
        frames = tuple(each[::-1].copy() for each in (picture, depths) if each is not None)
        return frames[0] if len(frames) == 1 else frames

    def _choose_camera(self, camera_id: int) -> None:
        kinds = mujoco.mjtCamera
        if not cameras.FREE <= camera_id < self.model.ncam:
            cameras.find_camera(self.model, camera_id, None)  # which refuses it
        if camera_id != cameras.FREE:
            self.cam.type = kinds.mjCAMERA_FIXED
        elif self.cam.type != kinds.mjCAMERA_TRACKING:
            self.cam.type = kinds.mjCAMERA_FREE
        self.cam.fixedcamid = camera_id

    def _compose_scene(self) -> None:
        markers, self._markers = self._markers, []
        target, body = self.cam.lookat.copy(), self.followed_body
        if body is not None:
            self.cam.lookat[:2] += self.data.subtree_com[body, :2] - self._rest_positions[body]
        everything = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(
            self.model, self.data, self.vopt, self.pert, self.cam, everything, self.scn
        )
        self.cam.lookat = target
        for marker in markers:
            self._add_marker_to_scene(marker)

    def _add_marker_to_scene(self, marker: dict[str, Any]) -> None:
        if self.scn.ngeom >= self.scn.maxgeom:
            raise InvalidValue(f"the markers do not fit in max_geom={self.scn.maxgeom} shapes")
        shape = self.scn.geoms[self.scn.ngeom]
        numbers = {name: np.ravel(marker.get(name, usual)) for name, usual in _MARKER.items()}
        mujoco.mjv_initGeom(shape, marker.get("type", mujoco.mjtGeom.mjGEOM_SPHERE), **numbers)
        shape.label, shape.segid = marker.get("label", ""), -1
        self.scn.ngeom += 1

    def _draw_overlays(self) -> None:
        for corner, (left, right) in self._overlays.items():
            font, columns = mujoco.mjtFont.mjFONT_NORMAL, (left.rstrip("\n"), right.rstrip("\n"))
            mujoco.mjr_overlay(font, corner, self.viewport, *columns, self.con)

    def _segments(self, colours: NDArray[np.uint8]) -> NDArray[np.int32]:
        codes = colours @ np.array([1, 2**8, 2**16])  # a shape's colour is its segid plus one
        owners = np.full((self.scn.ngeom + 1, 2), -1, np.int32)
        for shape in self.scn.geoms[: self.scn.ngeom]:
            if shape.segid >= 0:
                owners[shape.segid + 1] = shape.objtype, shape.objid
        return owners[np.where(codes < len(owners), codes, 0)]

    def free(self) -> None:
        """Release the buffers and the textures."""
        self._release()
        self._context = None

    def close(self) -> None:
        """Do what `free` does."""
        self.free()


def grow_buffer(model: Any, width: int, height: int) -> None:
    """Make the model's offscreen buffer, which bounds each renderer's frames, at least this big."""
    buffer = model.vis.global_
    buffer.offwidth, buffer.offheight = max(buffer.offwidth, width), max(buffer.offheight, height)


def visual_flags(options: Mapping[int, bool] | None) -> Any:
    """Return an `MjvOption` with the `mjtVisFlag`s in `options` switched."""
    chosen = mujoco.MjvOption()
    try:
        for flag, is_on in dict(options or {}).items():
            chosen.flags[flag] = is_on
    except (IndexError, TypeError, ValueError):
        raise InvalidValue(
            f"visual_options: expected a dict from mjtVisFlag to bool, found {options!r}"
        ) from None
    return chosen
