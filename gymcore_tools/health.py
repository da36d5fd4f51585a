"""Whether a plugin can be used, and if not, why."""

from gymcore.discovery import index, loading
from gymcore.discovery.index import Plugin, sources_of
from gymcore.envs.registration import plugins, resolvers
from gymcore.error import PluginError

FINE, DISABLED, BROKEN, IN_CONFLICT = "fine", "disabled", "broken", "in conflict"


def diagnose(plugin: Plugin) -> tuple[str, str | None]:
    """Return the plugin's state and the reason for it. This loads it, unless it is disabled."""
    if plugin.disabled:
        return DISABLED, f"{index.DISABLE_VARIABLE} names it"
    try:
        if plugin.unreadable:
            raise index.unreadable_error(plugin)
        for source in sources_of(plugin, index.NAMESPACES, index.ENVS):
            plugins.load(source)
        for source in sources_of(plugin, index.RESOLVERS):
            resolvers.ask(source, "NobodyHasThis-v0")
        for source in sources_of(plugin, index.CONVERTERS, index.DISPLAYS):
            loading.hooks_of(source)
        for source in sources_of(plugin, index.BACKENDS):
            loading.import_backend(source)
    except PluginError as failure:
        return BROKEN, str(failure)
    try:
        for group, name, _ in plugin.claims:
            if group in (index.NAMESPACES, index.ENVS, index.BACKENDS):  # others are not exclusive
                index.owner(group, name)
    except PluginError as conflict:
        return IN_CONFLICT, str(conflict)
    return FINE, None
