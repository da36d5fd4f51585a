"""Finding plugins by their entry points, and loading one when something it claims is used."""

from gymcore.discovery.hooks import hookimpl
from gymcore.discovery.index import Claim, Plugin, installed_plugins, is_disabled

__all__ = ["Claim", "Plugin", "hookimpl", "installed_plugins", "is_disabled"]
