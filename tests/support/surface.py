"""What the core adds to Gymnasium's API. Run this module to print `tests/public_names.txt`.

With the argument `plugins`, it prints `tests/plugin_names.txt`. Both have only what the docs name.
"""

import importlib
import inspect
import pkgutil
import re
import sys
import warnings
from functools import partial
from types import FunctionType, MethodType

import gymnasium

import gymcore
from gymcore._internal.old_api import AttributeHint
from gymcore.discovery.aliases import ALIASES
from tests.support.site import ROOT

# Gymnasium's cannot be imported without a large package, so these have nothing to be compared with.
UNCOMPARED = re.compile("jax|torch|save_video", re.I)
ABSENT = object()
# What the docs exempt: constructors that only gymcore calls, and a class that is public in part.
RESULTS = {
    "gymcore.Snapshot",
    "gymcore.discovery.Plugin",
    "gymcore.testing.Outcome",
    "gymcore.utils.notebook.EpisodeVideo",
    "gymcore.wrappers.batched.BatchedResults",
}
PUBLIC_MEMBERS = {
    "gymcore.vector.block.EnvBlock": {"envs", "call", "set_attr", "snapshots", "restore", "close"}
}
# Members that were released on one class, and have since moved to a base of it.
MOVED_TO_A_BASE = {"gymcore.dynamics.DynamicsEnv": {"draw"}}


def _section(page, heading):
    text = (ROOT / "docs" / page).read_text("utf-8")
    return text.partition(f"## {heading}\n")[2].partition("\n#")[0]


def documented():
    """Return the names that the docs promise beyond Gymnasium's."""
    for_all = _section("architecture.md", "Public names")
    rows = re.findall(r"^\| `(gymcore[\w.]*)` \| (.*?) \|", for_all, re.M)
    names = [f"{module}.{name}" for module, cell in rows for name in re.findall(r"`(\w+)`", cell)]
    for_plugins = _section("plugins.md", "What a plugin may import")
    return names + re.findall(r"^\| `(gymcore[\w.]+)` \|", for_plugins, re.M)


def find(path):
    """Return what `from MODULE import NAME` gives, or a member of that."""
    module, _, name = path.rpartition(".")
    try:
        holder = importlib.import_module(module or name)
    except ModuleNotFoundError:
        holder = find(module)
    if not module or holder is ABSENT:
        return holder
    if (found := getattr(holder, name, ABSENT)) is not ABSENT or not inspect.ismodule(holder):
        return found
    try:
        return importlib.import_module(path)
    except ModuleNotFoundError:
        return ABSENT


def gymnasiums(path):
    """Return what Gymnasium has in the place of gymcore's `path`."""
    try:
        with warnings.catch_warnings(action="ignore"):  # its `play` may warn about matplotlib
            return find(path.replace("gymcore", "gymnasium", 1))
    except gymnasium.error.DependencyNotInstalled:  # it is there, but needs MoviePy, say
        return None


def is_added(path):
    return gymnasiums(path) is ABSENT


def exported():
    """Yield what each public module defines, or lists in its `__all__`."""
    promised = {path.rpartition(".")[0] for path in documented()}
    modules = [each.name for each in pkgutil.walk_packages(gymcore.__path__, "gymcore.")]
    modules += [alias for alias, target in ALIASES.items() if ":" not in target]
    for path in ("gymcore", *modules):
        if "._" in path or UNCOMPARED.search(path):
            continue
        if path not in promised and is_added(path):
            continue
        module = importlib.import_module(path)
        names = getattr(module, "__all__", None)
        if names is None:
            home = module.__name__
            own = [n for n, x in vars(module).items() if getattr(x, "__module__", None) == home]
            # Each error is public. Elsewhere, a module may have helpers for its neighbours.
            is_whole = module is gymcore.error
            names = [n for n in own if is_whole or not is_added(f"{path}.{n}")]
        yield from (f"{path}.{n}" for n in names if n[0] != "_" and not UNCOMPARED.search(n))


def _arguments(function):
    if inspect.isclass(function):
        function = function.__init__
    if not isinstance(function, FunctionType | MethodType | partial):
        return []
    parameters = inspect.signature(function).parameters.values()
    named = [p.name for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
    return [name for name in named if name != "self" and name[0] != "_"]


def _members(cls):
    """Return the names in the bodies of a class and of those of its bases that are the core's."""
    bases = [base for base in cls.__mro__ if base.__module__.startswith("gymcore")]
    names = {n for base in bases for n in (*vars(base), *inspect.get_annotations(base))}
    hints = {n for base in bases for n, x in vars(base).items() if isinstance(x, AttributeHint)}
    return {name for name in names - hints if name[0] != "_"}


def _has_member(theirs, name):
    if theirs is ABSENT:
        return False
    bases = [base for base in theirs.__mro__ if base.__module__.startswith("gymnasium")]
    attribute = re.compile(rf"self\.{name}\b|^    {name}:", re.M)
    return hasattr(theirs, name) or any(attribute.search(inspect.getsource(b)) for b in bases)


def _line(path, ours, theirs, is_new):
    arguments = [name for name in _arguments(ours) if name not in _arguments(theirs)]
    if arguments and path not in RESULTS:
        yield f"{path}({'' if is_new else '..., '}{', '.join(arguments)})"
    elif is_new:
        yield path


def additions():
    """Return a line for each added name or member, and for each function with added arguments."""
    promised = documented()
    # A thing with several paths is described once, at one that Gymnasium has if there is any.
    paths = sorted({*exported(), *promised}, key=lambda p: (is_added(p), p.count("."), p))
    classes = {find(path) for path in paths if inspect.isclass(find(path))}
    lines, seen = [], []
    for path in paths:
        ours, theirs = find(path), gymnasiums(path)
        is_repeat = any(ours is each for each in seen)
        if not is_repeat:
            lines += _line(path, ours, theirs, theirs is ABSENT)
        elif path in promised:
            lines.append(path)
        seen.append(ours)
        if inspect.isclass(ours) and not is_repeat:
            inherited = {n for base in ours.__mro__[1:] if base in classes for n in _members(base)}
            members = (_members(ours) - inherited) | MOVED_TO_A_BASE.get(path, set())
            for name in members & PUBLIC_MEMBERS.get(path, members):
                pair = getattr(ours, name, None), getattr(theirs, name, None)
                lines += _line(f"{path}.{name}", *pair, not _has_member(theirs, name))
    return sorted(lines)


def plugin_exports():
    """Return a line for each name in a plugin's `__all__`, and for its own classes' members."""
    lines = []
    for folder in sorted(ROOT.glob("plugins/*/gymcore_*")):
        package = importlib.import_module(folder.name)
        for name in getattr(package, "__all__", ()):
            thing, path = getattr(package, name), f"{folder.name}.{name}"
            lines += _line(path, thing, None, True)
            is_own = inspect.isclass(thing) and thing.__module__.startswith(folder.name)
            for member in [each for each in vars(thing) if each[0] != "_"] if is_own else ():
                lines += _line(f"{path}.{member}", getattr(thing, member, None), None, True)
    return sorted(lines)


def in_the_docs(lines):
    """Leave out the names and members that no page mentions."""
    pages = (ROOT / "README.md", *ROOT.glob("docs/**/*.md"))
    words = {word for page in pages for word in re.findall(r"\w+", page.read_text("utf-8"))}
    return [line for line in lines if line.partition("(")[0].rpartition(".")[2] in words]


def pinned(file):
    return (ROOT / "tests" / file).read_text("utf-8").splitlines()


if __name__ == "__main__":
    print(*in_the_docs(plugin_exports() if "plugins" in sys.argv else additions()), sep="\n")
