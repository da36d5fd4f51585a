"""The registry as text."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from gymcore._internal.checks import require_integer
from gymcore.envs.registration.specs import EnvSpec
from gymcore.envs.registration.store import registry
from gymcore.envs.registration.survey import Survey

_OWN = "registered by this program"


def pprint_registry(
    print_registry: Mapping[str, EnvSpec] = registry,
    *,
    num_cols: int = 3,
    exclude_namespaces: Collection[str] | None = None,
    disable_print: bool = False,
) -> str | None:
    """Print the envs and wrappers of each plugin, then any that failed to load.

    Args:
        print_registry: The specs to list, by id.
        num_cols: The number of columns.
        exclude_namespaces: Namespaces, distributions, and families such as `"toy_text"`, to leave
            out.
        disable_print: Whether to return the text in place of printing it.

    Returns:
        The text with `disable_print`, and otherwise None.
    """
    found = registry._survey()
    if print_registry is not registry:
        found = Survey(dict(print_registry), found.env_owners, {}, [])
    if isinstance(exclude_namespaces, str):
        exclude_namespaces = [exclude_namespaces]
    text = format_survey(found, num_cols, exclude_namespaces or ())
    if disable_print:
        return text
    print(text)
    return None


def format_survey(found: Survey, num_cols: int = 3, excluded: Collection[str] = ()) -> str:
    """Lay out a survey in a section for each plugin."""
    require_integer("num_cols", num_cols, 1)
    sections: dict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for kind, names, owners in (
        (0, found.envs, found.env_owners),
        (1, found.wrapper_owners, found.wrapper_owners),
    ):
        for name in sorted(names):
            plugin = owners.get(name)
            labels = {name.rpartition("/")[0]}
            if plugin is not None:
                labels |= {plugin.name, plugin.name.removeprefix("gymcore-").replace("-", "_")}
            if labels.isdisjoint(excluded):
                sections[_OWN if plugin is None else str(plugin)][kind].append(name)
    blocks = []
    for title in sorted(sections, key=lambda title: (title == _OWN, title)):
        envs, wrappers = sections[title]
        width = max(map(len, envs), default=0) + 2
        rows = [envs[start : start + num_cols] for start in range(0, len(envs), num_cols)]
        lines = ["".join(name.ljust(width) for name in row).rstrip() for row in rows]
        lines += [f"wrappers: {', '.join(wrappers)}"] if wrappers else []
        blocks.append("\n".join([f"===== {title} =====", *lines]))
    if found.failures:
        blocks.append("\n".join(["===== unavailable =====", *map(str, found.failures)]))
    return "\n\n".join(blocks) or "No envs are installed. They come with plugins: see the README."
