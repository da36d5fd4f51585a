"""Choosing a camera, and setting up the free one."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gymcore.error import InvalidType, InvalidValue
from gymcore_mujoco.checks import require_count
from gymcore_mujoco.engine import mujoco

FREE = -1
SETTINGS = (
    *("lookat", "distance", "azimuth", "elevation", "orthographic"),
    *("type", "fixedcamid", "trackbodyid"),
)


def find_camera(model: Any, camera_id: int | None, camera_name: str | None) -> int:
    """Return the number of one of the model's cameras, or `FREE`."""
    names = [model.camera(index).name for index in range(model.ncam)]
    if camera_name is not None:
        if camera_id is not None:
            raise InvalidValue("expected camera_id or camera_name, found both")
        if camera_name not in names:
            raise InvalidValue(f"camera_name: expected one of {names}, found {camera_name!r}")
        return names.index(camera_name)
    if camera_id is not None and require_count("camera_id", camera_id, FREE) >= len(names):
        raise InvalidValue(
            f"camera_id: expected {FREE} for the free camera or an index into {names}, "
            f"found {camera_id}"
        )
    return FREE if camera_id is None else int(camera_id)


def followed_body(model: Any) -> int | None:
    """Return the body that carries a camera called "track", which marks a robot that travels."""
    camera = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_CAMERA, "track")
    return None if camera < 0 else int(model.cam_bodyid[camera])


def at_rest(model: Any) -> Any:
    """Return an `MjData` of the pose in which the model was written."""
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    mujoco.mj_comPos(model, data)
    return data


def aim_at_model(camera: Any, model: Any, pose: Any) -> None:
    """Have a free camera look at the middle of the model, from as far as that is large."""
    camera.type = mujoco.mjtCamera.mjCAMERA_FREE
    camera.fixedcamid, camera.distance = FREE, model.stat.extent
    camera.lookat = np.median(pose.geom_xpos, axis=0) if model.ngeom else model.stat.center


def configure(camera: Any, settings: Mapping[str, Any] | None) -> None:
    """Write `default_camera_config` into an `MjvCamera`."""
    if not isinstance(settings, Mapping | None):
        raise InvalidType(f"default_camera_config: expected a dict, found {settings!r}")
    for name, value in (settings or {}).items():
        if name not in SETTINGS:
            raise InvalidValue(
                f"default_camera_config: expected keys in {SETTINGS}, found {name!r}"
            )
        try:
            setattr(camera, name, value)
        except (TypeError, ValueError):
            expected = "three numbers" if name == "lookat" else "a number"
            raise InvalidValue(
                f"default_camera_config[{name!r}]: expected {expected}, found {value!r}"
            ) from None
