"""A simulation as plain data, by the names of the engine's fields, so that it outlasts a release.

The engine's own state vector is not enough. After a step, `xpos` and the other derived fields lag
one time step behind `qpos`, and the next reward is measured from them. So they are saved too.
"""

import functools
import math
import zlib
from typing import Any

import numpy as np

from gymcore.error import SnapshotError
from gymcore_mujoco.engine import mujoco
from gymcore_mujoco.fields import DATA_FIELDS, MODEL_FIELDS, blank_data

#: The model's fields as they were compiled, to tell what has been changed since.
Parameters = dict[str, bytes]

# Integrators' work space, which holds whatever was in memory until they use it.
_SCRATCH = frozenset({"qH", "qHDiagInv", "qDeriv", "qLU"})
# Matrices that each step computes anew, and that some releases store densely and others sparsely.
_MATRICES = frozenset({"M", "qM", "qLD", "ten_J", "actuator_moment", "flexedge_J", "bvh_aabb_dyn"})
_SLEEP = int(getattr(mujoco.mjtEnableBit, "mjENBL_SLEEP", 0))  # which MuJoCo 3.3 lacks
_MODEL_FIELDS = sorted({*MODEL_FIELDS, "hfield_data", "stat.meaninertia"})
# Other integers of a model are addresses or sizes, which must never come from a file.
_TUNABLE_INTEGERS = ("contype", "conaffinity", "_group", "_priority", "_sameframe")
_FINGERPRINT_FIELDS = (
    *(
        "actuator_ctrlrange",
        "actuator_gear",
        "body_mass",
        "body_pos",
        "dof_armature",
        "dof_damping",
    ),
    *("geom_friction", "geom_size", "jnt_range", "jnt_stiffness", "opt.gravity", "opt.timestep"),
)


def capture(model: Any, data: Any, compiled: Parameters) -> dict[str, Any]:
    """Return the simulation, with the fields of the model that differ from `compiled`."""
    if model.opt.enableflags & _SLEEP:
        raise SnapshotError(
            "the model has sleep enabled, which keeps state where a snapshot cannot reach. "
            "Turn that off, or use copy.deepcopy"
        )
    arrays = {name: array for name in _data_fields() if (array := getattr(data, name)).size}
    tuned, rebuilt = _changes(model, compiled)
    return {
        "time": data.time,
        "fields": " ".join(arrays),
        "sizes": np.array([array.size for array in arrays.values()]),
        "values": np.concatenate(list(arrays.values()), axis=None, dtype=float),
        "contact_forces": np.array(_contact_forces(data)),
        "model": tuned,
        "structure": rebuilt,
        "design": _fingerprint(compiled),
    }


def restore(model: Any, data: Any, compiled: Parameters, saved: Any) -> None:
    """Write the result of `capture` into the engine. It is checked first, as a file may hold it."""
    try:
        time, forces = float(saved["time"]), np.asarray(saved["contact_forces"], float).ravel()
        arrays = _read_data(data, saved)
        design = _fingerprint(compiled)
        for name, total in saved.get("design", {}).items():
            if not math.isclose(total, design.get(name, total), rel_tol=1e-6):
                raise SnapshotError(
                    f"the snapshot is of another model: its file gave another {name}"
                )
        parameters = _read_model(model, compiled, saved)
    except (AttributeError, LookupError, TypeError, ValueError) as cause:
        raise SnapshotError(f"the snapshot's engine state is malformed: {cause!r}") from cause
    for name, value in parameters.items():
        _assign(model, name, value)

    def write() -> None:
        data.time = time
        for name, array in arrays.items():
            getattr(data, name)[...] = array

    mujoco.mj_resetData(model, data)
    write()
    mujoco.mj_forward(model, data)  # for the fields that are addresses, or vary in size
    present_pose = data.geom_xpos.copy()
    write()
    if not np.array_equal(present_pose, data.geom_xpos) and data.xquat.any():
        _find_contacts_again(model, data, forces)


def _fingerprint(compiled: Parameters) -> dict[str, float]:
    """Sum up what the model's file says, in a way that rounding in the compiler does not upset."""
    names = [name for name in _FINGERPRINT_FIELDS if name in compiled]
    fields = {name: np.abs(np.frombuffer(compiled[name])) for name in names}
    return {name: float(x @ np.arange(1.0, len(x) + 1)) for name, x in fields.items()}


def _find_contacts_again(model: Any, data: Any, forces: Any) -> None:
    """Rebuild `data.contact` for the lagging pose, for envs that read it before they step."""
    mujoco.mj_collision(model, data)
    mujoco.mj_makeConstraint(model, data)
    data.efc_force[:] = 0
    if (rows := _contact_forces(data)).shape == forces.shape:  # another release may find others
        rows[:] = forces


def _contact_forces(data: Any) -> Any:
    addresses = data.contact.efc_address
    return data.efc_force[addresses[addresses >= 0].min(initial=data.nefc) :]


@functools.cache
def _data_fields() -> list[str]:
    return [
        name
        for name in sorted(DATA_FIELDS - _SCRATCH)
        if isinstance(array := getattr(blank_data(), name), np.ndarray)
        and (array.dtype.kind == "f" or name == "eq_active")
    ]


def _read_data(data: Any, saved: Any) -> dict[str, Any]:
    names, sizes = saved["fields"].split(), [int(size) for size in saved["sizes"]]
    values = np.asarray(saved["values"], float)
    if values.shape != (sum(sizes),) or not {"qpos", "qvel"} <= {*names}:
        raise ValueError("its fields and their values disagree")
    known, arrays = set(_data_fields()), {}
    for name, part in zip(names, np.split(values, np.cumsum(sizes[:-1])), strict=True):
        # Another release of the engine may lack the field, or lay it out in another way.
        if name in known and (name not in _MATRICES or part.size == getattr(data, name).size):
            arrays[name] = _shaped(f"data.{name}", part, getattr(data, name))
    return arrays


def _shaped(name: str, value: Any, like: Any) -> Any:
    array = np.asarray(value, like.dtype)
    if array.size != like.size:
        raise SnapshotError(
            f"the snapshot is of another model: {name} has {array.size} entries there, "
            f"and {like.size} here"
        )
    return array.reshape(like.shape)


def parameters_of(model: Any) -> Parameters:
    """Return a copy of the model's fields, but for its meshes and textures."""
    return {name: raw for name in _MODEL_FIELDS if (raw := _field(model, name).tobytes())}


def _field(model: Any, name: str) -> Any:
    group, _, member = name.partition(".")
    return np.asarray(getattr(getattr(model, group), member)) if member else getattr(model, name)


def _assign(model: Any, name: str, value: Any) -> None:
    group, _, member = name.rpartition(".")
    if value.ndim:
        _field(model, name)[...] = value
    else:
        setattr(getattr(model, group), member, value.item())


def _is_tunable(name: str, field: Any) -> bool:
    is_flag = field.dtype == np.uint8 and name != "body_simple"  # MuJoCo 3 has bytes for bools
    return is_flag or field.dtype.kind in "fb" or "." in name or name.endswith(_TUNABLE_INTEGERS)


def _changes(model: Any, compiled: Parameters) -> tuple[dict[str, Any], dict[str, int]]:
    """Return the changed fields that may be restored, and a checksum of each of the others."""
    tuned, rebuilt = {}, {}
    for name, original in compiled.items():
        field = _field(model, name)
        if (raw := field.tobytes()) != original:
            if _is_tunable(name, field):
                tuned[name] = field.copy()
            else:
                rebuilt[name] = zlib.crc32(raw)
    return tuned, rebuilt


def _read_model(model: Any, compiled: Parameters, saved: Any) -> dict[str, Any]:
    """Return what to assign, so that the model has the saved changes and no others."""
    tuned, rebuilt = _changes(model, compiled)
    if differing := rebuilt.items() ^ saved["structure"].items():
        raise SnapshotError(
            f"model.{min(differing)[0]} differs between the snapshot's env and this one, and a "
            "snapshot does not change a model's structure: change it the same way first"
        )
    wanted = {name: np.frombuffer(compiled[name], field.dtype) for name, field in tuned.items()}
    parameters = {}
    for name, value in (wanted | saved["model"]).items():
        if name not in compiled or not _is_tunable(name, field := _field(model, name)):
            raise SnapshotError(f"the snapshot sets model.{name}, which this model cannot take")
        parameters[name] = _shaped(f"model.{name}", value, field)
    return parameters
