"""gymcore's own plugins, so that an id or an import of one that is missing can say so.

The facts are in `families.toml`, which making one of gymcore's own envs does not read.
"""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple


class Family(NamedTuple):
    """One of gymcore's own plugins."""

    #: `gymcore.envs.NAME` is its package `gymcore_NAME`.
    name: str
    #: Its folder in `plugins/`, if that has another name.
    folder: str | None = None
    #: The folders of the other plugins that it requires, which pip cannot find by itself.
    needs: Sequence[str] = ()
    #: The names of its envs that have no namespace.
    envs: Sequence[str] = ()
    namespace: str | None = None
    #: The ids in that namespace which another library writes with the namespace as a prefix.
    prefixed_ids: Sequence[str] = ()
    #: Ids that Gymnasium lists though they no longer run. Packages that revive them remove them.
    retired_ids: Sequence[str] = ()
    #: The endings that an env's name may have, each with the arguments that it stands for.
    suffixes: Mapping[str, dict[str, Any]] = {}
    #: The names with such an ending that stand for other arguments.
    exceptions: Mapping[str, dict[str, Any]] = {}
    #: The package whose envs it replaces, so that those are not registered over its own.
    replaces: str | None = None
    #: Other packages' entry points, each with the one of its own that is used instead.
    entry_points: Mapping[str, str] = {}
    #: That package's vector entry points whose task is not that of the single env.
    other_tasks: Sequence[str] = ()
    #: The libraries whose objects it converts.
    converts: Sequence[str] = ()
    #: The values of `vectorization_mode` that it adds.
    backends: Sequence[str] = ()

    @property
    def distribution(self) -> str:
        """The name that pip knows it by."""
        return f"gymcore-{self.name.replace('_', '-')}"

    @property
    def advice(self) -> str:
        """How to get it."""
        folders = " ".join(f"./plugins/{each}" for each in (*self.needs, self.folder or self.name))
        return (
            f"comes with the plugin {self.distribution}, which is not installed. "
            f"In a gymcore checkout, run: pip install . {folders}"
        )


@functools.cache
def all_families() -> tuple[Family, ...]:
    """Return every family."""
    import tomllib
    from importlib.resources import files

    text = (files(__package__) / "families.toml").read_text("utf-8")
    return tuple(Family(name, **fields) for name, fields in tomllib.loads(text).items())


def family_named(name: str) -> Family | None:
    """Return the family whose package is `gymcore_NAME`."""
    return next((family for family in all_families() if family.name == name), None)


def without_suffix(name: str) -> str:
    """Return an env's name without an ending such as `NoFrameskip`."""
    stems = (name.removesuffix(each) for family in all_families() for each in family.suffixes)
    return min(stems, key=len)
