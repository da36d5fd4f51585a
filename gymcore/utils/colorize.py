"""Coloured text for terminals."""

from gymcore.error import InvalidValue

_COLORS = ("gray", "red", "green", "yellow", "blue", "magenta", "cyan", "white", "crimson")
color2num = {name: code for code, name in enumerate(_COLORS, start=30)}


def colorize(string: str, color: str, bold: bool = False, highlight: bool = False) -> str:
    """Return text inside the ANSI codes that colour it in a terminal.

    Args:
        string: The text.
        color: The name of a colour, such as `"red"`.
        bold: Whether to make it bold.
        highlight: Whether to colour the background in place of the text.
    """
    if color not in color2num:
        raise InvalidValue(f"color: expected one of {', '.join(color2num)}, found {color!r}")
    code = color2num[color] + 10 * bool(highlight)
    return f"\x1b[{code}{';1' if bold else ''}m{string}\x1b[0m"
