"""The ids that mean an env of gymcore's own, for resolvers that must not answer for one."""

from gymcore.discovery.families import FAMILIES


def is_reserved(namespace: str | None, name: str) -> bool:
    """Tell whether one of gymcore's own plugins, installed or not, has this namespace or name.

    The name counts only in an id that has no namespace.
    """
    if namespace is not None:
        return any(namespace == family.namespace for family in FAMILIES)
    return any(name in family.envs.split() for family in FAMILIES)
