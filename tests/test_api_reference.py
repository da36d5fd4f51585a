"""The pages in docs/api list every public name, and its docstring describes its parameters."""

import dataclasses
import inspect
import pkgutil
import re
from enum import Enum

from tests.support import surface
from tests.support.site import ROOT

LISTED = [
    name
    for page in sorted(ROOT.glob("docs/api/*.md"))
    for name in re.findall(r"^::: (\S+)", page.read_text("utf-8"), re.M)
]
CALLED_BY_PYTEST = re.compile("test_|pytest_")


def described(thing):
    """Return the names under `Args:` or `Attributes:`, and the fields with a `#:` comment."""
    text = inspect.cleandoc(thing.__doc__ or "")
    sections = re.findall(r"^(?:Args|Attributes):\n((?:    .*\n?)+)", text, re.M)
    names = set(re.findall(r"^    \**(\w+): \S", "".join(sections), re.M))
    if dataclasses.is_dataclass(thing):
        names |= set(re.findall(r"^    #: .*\n    (\w+):", inspect.getsource(thing), re.M))
    return names


def parameters(function):
    names = inspect.signature(function).parameters
    return {name for name in names if name != "self" and name[0] != "_"}


def is_ours(thing):
    return thing.__module__.startswith("gymcore")


def undescribed(name):
    """Yield each parameter that is not described, of a function or a class and its methods."""
    thing = pkgutil.resolve_name(name)
    if inspect.isfunction(thing):
        yield from (f"{name}({each})" for each in parameters(thing) - described(thing))
    if not inspect.isclass(thing) or issubclass(thing, Enum):
        return
    bases = list(filter(is_ours, thing.__mro__))
    constructor = thing.__new__ if issubclass(thing, tuple) else thing.__init__
    if inspect.isfunction(constructor) and name not in surface.RESULTS:
        owner = next((base for base in bases if "__init__" in vars(base)), thing)
        missing = parameters(constructor) - described(thing) - described(owner)
        yield from (f"{name}({each})" for each in missing)
    for member in surface.PUBLIC_MEMBERS.get(name) or {n for base in bases for n in vars(base)}:
        # An override may leave the description to the method that it overrides.
        found = [getattr(base, member, None) for base in bases if member in vars(base)]
        methods = [each for each in found if inspect.isfunction(each) or inspect.ismethod(each)]
        if methods and member[0] != "_" and not CALLED_BY_PYTEST.match(member):
            missing = parameters(methods[0]).difference(*map(described, methods))
            yield from (f"{name}.{member}({each})" for each in missing)


def test_every_parameter_is_described():
    assert len(LISTED) > 250
    assert sorted(each for name in LISTED for each in undescribed(name)) == []


def test_every_public_name_is_listed():
    names = {*surface.exported(), *surface.documented()}
    for path in ROOT.glob("plugins/*/gymcore_*/__init__.py"):
        package = pkgutil.resolve_name(path.parent.name)
        if package.__name__ != "gymcore_legacy":  # whose names are those of Gymnasium 0.29
            names |= {f"{package.__name__}.{each}" for each in getattr(package, "__all__", ())}
    listed = list(map(pkgutil.resolve_name, LISTED))
    things = {name: surface.find(name) for name in sorted(names)}
    assert [n for n, x in things.items() if not inspect.ismodule(x) and x not in listed] == []
