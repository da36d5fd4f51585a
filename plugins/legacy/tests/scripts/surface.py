"""Prints the public modules of the library, with their names, members and signatures, as JSON.

`surface.py LIBRARY` explores the real one. `surface.py LIBRARY FILE` looks up what FILE lists.
"""

import importlib
import inspect
import json
import pkgutil
import re
import sys
import types

LIBRARY = sys.argv[1]
# These need JAX or mujoco-py, or are not meant for use.
UNEXPLORED = re.compile(r"\.(experimental|phys2d|tabular)\b")


def signature(thing):
    if not (inspect.isfunction(thing) or inspect.isclass(thing)):
        return None
    function = thing.__init__ if inspect.isclass(thing) else thing
    if not inspect.isfunction(function):
        return None
    simple = type(None) | bool | int | float | str
    return [
        [p.name, p.kind.name, None if p.default is p.empty else repr(p.default)]
        if p.default is p.empty or isinstance(p.default, simple)
        else [p.name, p.kind.name, "..."]
        for p in inspect.signature(function).parameters.values()
        if p.name != "self"
    ]


def explore():
    top = importlib.import_module(LIBRARY)
    # Only `save_video` needs MoviePy to be imported.
    sys.modules["moviepy.video.io.ImageSequenceClip"] = types.SimpleNamespace(ImageSequenceClip=0)
    found = pkgutil.walk_packages(top.__path__, f"{LIBRARY}.", onerror=lambda name: None)
    for path in (LIBRARY, *(each.name for each in found if not UNEXPLORED.search(each.name))):
        module = importlib.import_module(path)
        yield path, None
        is_family = path.count(".envs.") and "registration" not in path
        for name, thing in vars(module).copy().items():
            home = getattr(thing, "__module__", None) or ""
            is_code = inspect.isclass(thing) or inspect.isfunction(thing)
            is_own = home.startswith(LIBRARY) if hasattr(module, "__path__") else home == path
            if is_family:  # the plugins' own tests and pages cover what is inside the envs
                if is_own and inspect.isclass(thing) and issubclass(thing, top.Env):
                    yield f"{path}:{name}", None
            elif name[0] != "_" and (
                name in getattr(module, "__all__", ()) or (is_code and is_own)
            ):
                yield f"{path}:{name}", signature(thing)
                if inspect.isclass(thing) and home == path:
                    for member in (each for each in vars(thing) if each[0] != "_"):
                        yield f"{path}:{name}.{member}", signature(getattr(thing, member))


def look_up(paths):
    for path in paths:
        try:
            thing = pkgutil.resolve_name(path) if ":" in path else importlib.import_module(path)
        except (ImportError, AttributeError):
            continue
        yield path, signature(thing)


if len(sys.argv) == 2:
    json.dump(dict(explore()), sys.stdout)
else:
    with open(sys.argv[2]) as listed:
        json.dump(dict(look_up(json.load(listed))), sys.stdout)
