"""Arguments and output that several commands share."""

import argparse
import ast
import json
from collections.abc import Callable
from typing import Any

from gymcore.error import InvalidValue


def add_json(parser: argparse.ArgumentParser) -> None:
    """Add `--json`."""
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def add_env(
    parser: argparse.ArgumentParser, name: str = "ID", what: str = "an env id, such as CartPole-v1"
) -> None:
    """Add an env's id, and `--set` for its arguments."""
    parser.add_argument("id", metavar=name, help=what)
    parser.add_argument(
        "--set",
        metavar="KEY=VALUE",
        type=_setting,
        action="append",
        default=[],
        help="an argument for the env: JSON, a Python literal or plain text (repeatable)",
    )


def env_settings(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return what `--set` gives to the envs of a batch."""
    settings = dict(arguments.set)
    if taken := settings.keys() & {"num_envs", "vectorization_mode", "vector_kwargs"}:
        raise InvalidValue(f"--set takes the env's own arguments, and {min(taken)} is the batch's")
    return settings


def _setting(text: str) -> tuple[str, Any]:
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals or not key.isidentifier():
        raise argparse.ArgumentTypeError(f"expected KEY=VALUE, found {text!r}")
    words = {"true": True, "false": False, "none": None, "inf": float("inf"), "-inf": -float("inf")}
    if value.lower() in words:
        return key, words[value.lower()]
    for parse in (json.loads, ast.literal_eval):
        try:
            return key, parse(value)
        except (ValueError, SyntaxError, TypeError, RecursionError):
            continue
    return key, value


def integer_from(lowest: int) -> Callable[[str], int]:
    """Return an argument type for integers of at least `lowest`."""

    def read(text: str) -> int:
        try:
            if int(text) >= lowest:
                return int(text)
        except ValueError:
            pass
        raise argparse.ArgumentTypeError(f"expected an integer from {lowest} up, found {text!r}")

    return read


def print_json(data: Any) -> None:
    """Print strict JSON, with anything that it cannot hold as text."""
    loose = json.dumps(data, default=str)
    print(json.dumps(json.loads(loose, parse_constant=str), indent=2))


def print_table(rows: dict[str, Any]) -> None:
    """Print labels and values in two columns."""
    width = max(map(len, rows))
    for label, value in rows.items():
        print(f"{label:<{width}}  {' '.join(str(value).split())}")


def reason_of(error: Exception) -> str:
    """Return an error's message, without the advice to use the sync backend."""
    return str(error.args[0]).partition("\nTo run it uncompiled")[0]
