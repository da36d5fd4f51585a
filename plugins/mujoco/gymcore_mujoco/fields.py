"""The names of the engine's fields, which differ between its releases."""

import functools
import importlib
import re
from typing import Any

import numpy as np

from gymcore_mujoco.engine import VERSION, mujoco

# Releases before 4.2 have no lists of their own. These patterns cover those from 3.3 on.
_REALLOCATED = re.compile(
    r"(i?efc|efm|island|ifrc|map)_|iacc|iM|iLD|(dof|tree)_island|tendon_efcadr"
)
_ASSETS = re.compile(r"(mesh|tex|skin|hfield|oct)_|bvh_(child|depth|nodeid)")


def properties_of(owner: Any) -> list[str]:
    """Return the names of the public fields of one of the engine's objects."""
    members = vars(type(owner)).items()
    return [name for name, member in members if isinstance(member, property) and name[0] != "_"]


@functools.cache
def blank_data() -> Any:
    """Return the `MjData` of an empty model, which shows each field's type."""
    return mujoco.MjData(mujoco.MjModel.from_xml_string("<mujoco/>"))


def _arrays_of(owner: Any, excluded: re.Pattern[str]) -> frozenset[str]:
    names = (name for name in properties_of(owner) if not excluded.match(name))
    return frozenset(name for name in names if isinstance(getattr(owner, name), np.ndarray))


def _list_fields() -> tuple[frozenset[str], frozenset[str]]:
    if VERSION >= (4, 2):
        lists = importlib.import_module("mujoco.batch")
        return lists.DATA_FIELDS, lists.MODEL_FIELDS
    data = blank_data()
    options = {f"opt.{name}" for name in properties_of(data.model.opt)}
    return _arrays_of(data, _REALLOCATED), _arrays_of(data.model, _ASSETS) | options


#: The fields of `MjData` whose memory stays in one place, and those of `MjModel` but its assets.
DATA_FIELDS, MODEL_FIELDS = _list_fields()
