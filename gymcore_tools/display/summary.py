"""What a notebook or a gallery says about an env, as short plain text."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from gymcore.spaces import Box, Dict, Tuple

if TYPE_CHECKING:
    from gymcore.core import Env

_MAX_CHARACTERS, _MAX_SPACE_CHARACTERS = 400, 60


@dataclass(frozen=True)
class Summary:
    """An env's description, spaces and step limit."""

    description: str
    observation_space: str
    action_space: str
    max_episode_steps: int | None


def summarize(env: Env) -> Summary:
    """Return the summary of an env, without calling `reset`, `step` or `render`."""
    observations, actions = (
        one_line(_space_text(getattr(env, name, "not set")))
        for name in ("observation_space", "action_space")
    )
    limit = None if env.spec is None else env.spec.max_episode_steps
    return Summary(_description(env), observations, actions, limit)


def one_line(value: object) -> str:
    """Return `value` as one line of limited length that any page can hold."""
    text = " ".join(str(value).split())
    text = text if len(text) <= _MAX_CHARACTERS else f"{text[: _MAX_CHARACTERS - 1]}…"
    return text.encode(errors="backslashreplace").decode()


def terminal_text(frame: str) -> str:
    """Return an `"ansi"` frame without its colour codes."""
    return re.sub(r"\x1b\[[\d;]*[A-Za-z]", "", frame).encode(errors="backslashreplace").decode()


def error_text(error: BaseException) -> str:
    """Return an error's class and message."""
    return one_line(f"{type(error).__name__}: {error}".removesuffix(": "))


def _description(env: Env) -> str:
    """Return the first paragraph of the class's docstring that is not a Markdown heading."""
    inner: Any = env.unwrapped
    if hasattr(type(inner), "gymcore_compilation_target"):  # a bridge to another library's env
        inner = inner.gymcore_compilation_target().unwrapped
    lines = (line.strip() for line in (type(inner).__doc__ or "").splitlines())
    text = "\n".join("" if line.startswith("#") else line for line in lines)
    return one_line(text.strip().partition("\n\n")[0])


def _space_text(space: object) -> str:
    """Return a space's `repr`, with each long part shortened. A long `Box` keeps its shape."""
    if isinstance(space, Dict):
        parts = (f"{key!r}: {_space_text(part)}" for key, part in space.spaces.items())
        return f"Dict({', '.join(parts)})"
    if isinstance(space, Tuple):
        return f"Tuple({', '.join(map(_space_text, space.spaces))})"
    text = " ".join(str(space).split())
    if len(text) <= _MAX_SPACE_CHARACTERS:
        return text
    if isinstance(space, Box):
        return f"Box(…, {space.shape}, {space.dtype})"
    return f"{text[:_MAX_SPACE_CHARACTERS]}…)"
