"""Under the stand-in, spaces and base classes have Gymnasium's module names.

Pickles of them then load without gymcore, and skrl, which goes by those names, knows our envs.
"""

import importlib
from types import ModuleType
from typing import Any

from gymcore import core, spaces
from gymcore._internal.attributes import defining_module
from gymcore.vector import native, vector_env
from gymcore.vector.distributed import env as distributed


def _alias(module: str) -> str:
    return module.replace("gymcore", "gymnasium", 1)


class _PickledByAlias(ModuleType):
    """cloudpickle stores the modules that a script's own functions use, as a policy's may."""

    def __reduce__(self) -> tuple[Any, ...]:
        return importlib.import_module, (_alias(self.__name__),)


def use_gymnasium_names() -> None:
    """Give these classes, and the functions and modules of spaces, their paths in Gymnasium."""
    spaces.__class__ = _PickledByAlias
    for name in spaces.__all__:
        member = getattr(spaces, name)
        importlib.import_module(defining_module(member)).__class__ = _PickledByAlias
        _rename(member)
    for module in (core, vector_env, native, distributed):
        for member in list(vars(module).values()):
            if isinstance(member, type) and issubclass(member, core.Env | vector_env.VectorEnv):
                _rename(member)


def _rename(member: Any) -> None:
    home = defining_module(member)
    # pickle and inspect look for it there, where another stand-in may have a class of its own.
    found: object = getattr(importlib.import_module(_alias(home)), member.__name__, None)
    if id(found) == id(member):
        member._defined_in, member.__module__ = home, _alias(home)
