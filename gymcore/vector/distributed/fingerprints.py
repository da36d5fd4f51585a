"""Digests of what a method may change: objects, and the class attributes and globals it names."""

import csv
import hashlib
import io
import logging
import pickle
import random
import sys
import threading
import weakref
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from gymcore.core import Env
from gymcore.spaces import Space

_KNOWN_BY_IDENTITY = (
    *(type, FunctionType, BuiltinFunctionType, ModuleType, weakref.ref, logging.Logger),
    *(type(threading.Lock()), type(threading.RLock()), type(csv.writer(io.StringIO()))),
)
_FILES = io.TextIOWrapper, io.BufferedReader, io.BufferedWriter, io.BufferedRandom, io.FileIO
_PICKLING_METHODS = "__getstate__", "__reduce__", "__reduce_ex__"
_SAMPLERS = Space, np.random.Generator, np.random.RandomState, random.Random


class Fingerprint(NamedTuple):
    """What could be read of an object."""

    digest: object
    #: Whether nothing in it was hidden, as an engine is.
    is_whole: bool
    #: The classes of the objects in it.
    classes: set[type]


class _Reader(pickle.Pickler):
    """Writes all that it can see of any objects, to be compared and never loaded."""

    is_whole = True
    classes: set[type]

    def reducer_override(self, value: Any) -> Any:
        if value is int:  # which stands in for the others
            return NotImplemented
        identity = int, (id(value),)
        if isinstance(value, _KNOWN_BY_IDENTITY) or value is sys.stdout or value is sys.stderr:
            return identity
        self.classes.add(kind := type(value))
        try:
            # What is written to a file is no parameter, unlike what is written to a pipe.
            if isinstance(value, _FILES) and (value.closed or value.seekable()):
                return *identity, None if value.closed or value.writable() else value.tell()
            if isinstance(value, Env):  # whose pickle may be only its constructor's arguments
                return *identity, object.__getstate__(value)
            reduced = value.__reduce_ex__(pickle.HIGHEST_PROTOCOL)
            if isinstance(reduced, str):
                return identity
            _, arguments, state, items, pairs = (*reduced, None, None, None)[:5]
            # A class's own way of pickling may leave attributes out, or add what none holds.
            if any(type(getattr(kind, name)) is FunctionType for name in _PICKLING_METHODS):
                return (
                    int,
                    (id(kind),),
                    (arguments, state, object.__getstate__(value)),
                    items,
                    pairs,
                )
        except Exception:
            self.is_whole = False
            return *identity, getattr(value, "__dict__", None)
        return int, arguments, state, items, pairs


def fingerprint(value: Any) -> Fingerprint:
    """Read `value`, at any depth."""
    digest = hashlib.sha256()
    reader = _Reader(SimpleNamespace(write=digest.update), pickle.HIGHEST_PROTOCOL)
    reader.classes = set()
    try:
        reader.dump(value)
    except Exception:
        return Fingerprint(object(), False, reader.classes)
    return Fingerprint(digest.digest(), reader.is_whole, reader.classes)


def variable_digests(
    layers: Iterable[Any], classes: Iterable[type], method: str
) -> dict[str, object]:
    """Return a digest of each class attribute, global and closed-over variable that `method` names.

    That includes the functions that it names in turn, in the packages of the `layers` and in code
    that is not installed. `classes` are those of the objects whose methods it may call.
    """
    own_classes = {kind for each in layers for kind in type(each).__mro__}
    packages = {_package(_module(kind)) for kind in own_classes}

    def is_users(module: str) -> bool:
        package = _package(module)
        if package.partition("_")[0] == "gymcore" or package in sys.stdlib_module_names:
            return False
        file = getattr(sys.modules.get(package), "__file__", None) or ""
        return package in packages or "-packages" not in file

    scopes: dict[object, tuple[str, Mapping[str, Any]]] = {}
    names, seen, digests = {method}, set[tuple[object, str]](), dict[str, object]()

    def follow(value: Any) -> None:
        if isinstance(value, type):
            bases = (base for base in value.__mro__ if is_users(_module(base)))
            scopes.update({id(base): (base.__qualname__, vars(base)) for base in bases})
        elif isinstance(value, ModuleType) and is_users(value.__name__):
            scopes[id(vars(value))] = value.__name__, vars(value)
        elif isinstance(value, staticmethod | classmethod):
            follow(value.__func__)
        elif isinstance(value, property):
            follow(value.fset)
        elif isinstance(value, FunctionType):
            follow(getattr(value, "__wrapped__", None))
            if is_users(module := str(value.__globals__.get("__name__"))):
                names.update(_names_in(value.__code__))
                scopes[id(value.__globals__)] = module, value.__globals__
                scopes[value] = value.__qualname__, _closure(value)

    for kind in classes:
        follow(kind)
    for kind in own_classes:  # `setattr` can change their data without naming it
        for name, value in vars(kind).items() if id(kind) in scopes else ():
            if not (name.startswith("__") or hasattr(type(value), "__get__")):
                names.add(name)
    while new := {(key, n) for key, (_, own) in scopes.items() for n in names if n in own} - seen:
        seen |= new
        for key, name in new:
            label, value = f"{scopes[key][0]}.{name}", scopes[key][1][name]
            follow(value)
            # A draw, as from a space that is a class attribute, changes no parameter.
            found = fingerprint(id(value) if isinstance(value, _SAMPLERS) else value)
            digests[label] = found.digest
            for kind in found.classes:
                follow(kind)
    return digests


def _module(kind: type) -> str:
    return str(getattr(kind, "__module__", "builtins"))  # an extension's class may have none


def _package(module: str) -> str:
    return module.partition(".")[0]


def _names_in(code: CodeType) -> Iterator[str]:
    yield from (*code.co_names, *code.co_freevars)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _closure(function: FunctionType) -> dict[str, Any]:
    values = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # it has no value yet
            values[name] = cell.cell_contents
    return values
