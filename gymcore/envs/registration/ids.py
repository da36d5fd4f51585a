"""Env ids: `namespace/Name-v1`, where the namespace and the version may be left out."""

import re

from gymcore._internal.checks import describe, require_type
from gymcore.error import InvalidValue

MAX_ID_LENGTH = 256
#: The form of an id, with the groups `namespace`, `name` and `version`.
ENV_ID_RE = re.compile(r"(?:(?P<namespace>[\w:-]+)/)?(?P<name>[\w:.-]+?)(?:-v(?P<version>[0-9]+))?")


def check_id_text(env_id: object) -> None:
    """Refuse what is no string, or is too long to be worth a closer look."""
    require_type("id", env_id, str, "a string")
    if (length := len(str(env_id))) > MAX_ID_LENGTH:
        raise InvalidValue(f"id: expected at most {MAX_ID_LENGTH} characters, found {length}")


def parse_env_id(env_id: str) -> tuple[str | None, str, int | None]:
    """Split an id into its namespace, name and version.

    Args:
        env_id: An id such as `"myproject/Maze-v0"`.

    Returns:
        `(namespace, name, version)`, with None for a part that the id lacks.

    Raises:
        InvalidValue: The id is malformed or too long.
    """
    check_id_text(env_id)
    parts = ENV_ID_RE.fullmatch(env_id)
    if parts is None:
        raise InvalidValue(f"id: expected the form 'namespace/Name-v0', found {describe(env_id)}")
    return parts["namespace"], parts["name"], int(parts["version"]) if parts["version"] else None


def get_env_id(ns: str | None, name: str, version: int | None) -> str:
    """Join a namespace, a name and a version into an id.

    Args:
        ns: The namespace, or None.
        name: The env's name, without a namespace or a version.
        version: The version, or None.
    """
    return ("" if ns is None else f"{ns}/") + name + ("" if version is None else f"-v{version}")
