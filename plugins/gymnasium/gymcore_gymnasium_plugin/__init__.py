"""The hooks of gymcore-gymnasium.

Every unknown id and every refused argument is put to them. They must not import Gymnasium for
that, so they are in a package of their own.
"""

import sys
from typing import Any

import gymcore
from gymcore.error import PluginLoadError
from gymcore_gymnasium_plugin import ids


@gymcore.hookimpl
def gymcore_envs() -> list[gymcore.EnvSpec]:
    """Return the specs of the two ids that run an env of the old Gym."""
    return [
        gymcore.EnvSpec(f"GymV{api}Environment-v0", f"gymcore_gymnasium.legacy:make_v{api}")
        for api in (21, 26)
    ]


@gymcore.hookimpl
def gymcore_resolve(env_id: str) -> gymcore.EnvSpec | None:
    """Return the spec of a third party's env in Gymnasium, or of any that is asked for by name."""
    return ids.resolve(env_id)


@gymcore.hookimpl
def gymcore_list_ids() -> dict[str, str]:
    """List what third parties have registered with Gymnasium."""
    return ids.listed()


@gymcore.hookimpl
def gymcore_import_packages() -> list[PluginLoadError]:
    """Import the installed packages of Gymnasium envs."""
    return ids.import_all()


@gymcore.hookimpl
def gymcore_convert(value: object, expected: type) -> Any:
    """Return gymcore's counterpart of an object of Gymnasium's or Gym's."""
    libraries = {base.__module__.partition(".")[0] for base in type(value).__mro__}
    may_be_wrapper = callable(value) and "gymnasium" in sys.modules
    if ids.is_stand_in() and libraries.isdisjoint({"gym", "gymcore_gymnasium"}):
        return None
    if not (may_be_wrapper or libraries & {"gymnasium", "gym", "gymcore_gymnasium"}):
        return None
    from gymcore_gymnasium.arguments import convert_argument

    return convert_argument(value, expected)
