"""The ids that mean an env of gymcore's own, for resolvers that must not answer for one."""

from gymcore.discovery.families import all_families, without_suffix


def is_reserved(namespace: str | None, name: str) -> bool:
    """Tell whether one of gymcore's own plugins, installed or not, has this namespace or name.

    Args:
        namespace: The namespace of an id, or None.
        name: The name in that id. It counts only if there is no namespace.
    """
    if namespace is not None:
        return any(namespace == family.namespace for family in all_families())
    name = without_suffix(name)
    return any(name in family.envs for family in all_families())
