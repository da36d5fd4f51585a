"""Pickles that do not say where a class is defined, so that it can be moved or renamed."""

import copyreg
import importlib
from collections.abc import Callable
from typing import Any, TypeVar

Class = TypeVar("Class", bound=type)
_classes: dict[str, type] = {}
_names: dict[type, str] = {}


def pickled_as(name: str) -> Callable[[Class], Class]:
    """Return a decorator that has a class's instances pickled under a name that never changes.

    Subclasses are not affected. A `__reduce__` must return the class, or one of its class methods.

    Args:
        name: `"module:Class"` for a class that a public module exports. For an internal class it is
            `"package:role"`, with a role in lower case, and a public package in one of whose
            modules the class is defined.
    """

    def register(cls: Class) -> Class:
        _classes[name], _names[cls] = cls, name
        copyreg.pickle(cls, _reduce)
        return cls

    return register


def _reduce(value: Any) -> tuple[Any, ...]:
    cls = type(value)
    create, arguments, *rest = value.__reduce_ex__(2)
    if create is cls:
        return unpickle, (_names[cls], "__init__", *arguments), *rest
    if getattr(create, "__self__", None) is cls:
        return unpickle, (_names[cls], create.__name__, *arguments), *rest
    return unpickle, (_names[cls], "__new__", *arguments[1:]), *rest


def unpickle(name: str, constructor: str, *arguments: Any) -> Any:
    """Create an object of the class that is `pickled_as(name)`. Only pickles call this.

    Args:
        name: The class's name in the pickle.
        constructor: `"__new__"`, `"__init__"` to call the class, or the name of a class method.
        *arguments: The constructor's arguments.
    """
    cls: Any = _classes.get(name) or _import_class(name)
    if constructor == "__new__":
        return cls.__new__(cls, *arguments)
    return (cls if constructor == "__init__" else getattr(cls, constructor))(*arguments)


def _import_class(name: str) -> type:
    import pickle
    import pkgutil

    path, _, member = name.partition(":")
    module = importlib.import_module(path)
    getattr(module, member, None)  # which may be imported at its first use
    # The object that holds an internal one has nearly always had its module imported by now.
    folders = getattr(module, "__path__", ()) if member.islower() else ()
    for each in pkgutil.iter_modules(folders):
        if name not in _classes and each.name != "__main__":
            importlib.import_module(f"{path}.{each.name}")
    if name not in _classes:
        raise pickle.UnpicklingError(f"{path} has no {member!r}: is the pickle of a newer release?")
    return _classes[name]
