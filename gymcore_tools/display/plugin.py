"""The hook by which a notebook shows gymcore's objects."""

from gymcore.core import Env
from gymcore.discovery import hookimpl
from gymcore.envs.registration.store import Registry
from gymcore_tools.display.reprs import env_html, registry_html


@hookimpl
def gymcore_repr_html(value: object) -> str | None:
    """Return the HTML of an env or of the registry."""
    if isinstance(value, Registry):
        return registry_html(value._survey())
    return env_html(value) if isinstance(value, Env) else None
