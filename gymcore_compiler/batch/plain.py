"""The packages that promise, with `__plain_envs__`, that copies can stand for their envs."""

import sys
from types import FunctionType
from typing import Any


def is_plain_module(name: str) -> bool:
    """Tell whether a module is in such a package, or in the core."""
    package = str(name).partition(".")[0]
    return package == "gymcore" or getattr(sys.modules.get(package), "__plain_envs__", 0) is True


def is_plain_code(method: Any) -> bool:
    """Tell whether a function or a method is written in one. `functools.wraps` cannot fake that."""
    function = getattr(method, "__func__", method)
    return type(function) is FunctionType and is_plain_module(function.__globals__["__name__"])


def is_plain_class(cls: type) -> bool:
    """Tell whether a class is from one, and has not been given a method from elsewhere."""
    own = [each for each in cls.__mro__ if each.__module__ not in ("builtins", "typing", "abc")]
    functions = (x for each in own for x in vars(each).values() if type(x) is FunctionType)
    return is_plain_module(cls.__module__) and all(map(is_plain_code, functions))
