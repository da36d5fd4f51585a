"""The `gymcore` command. Each subcommand is a module with `add_arguments` and `execute`."""

import argparse
import os
import sys
import warnings
from collections.abc import Sequence
from typing import Any, NoReturn

from gymcore.error import Error
from gymcore.version import __version__
from gymcore_tools.cli import bench, check, info, listing, new, play, plugins, run

__all__ = ["main"]

_COMMANDS = {
    "list": listing,
    "info": info,
    "run": run,
    "play": play,
    "bench": bench,
    "plugins": plugins,
    "new": new,
    "check": check,
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {_one_line(message)} (see {self.prog} --help)\n")


def _one_line(text: object) -> str:
    return " ".join(str(text).split())


def _show_warning(message: object, *details: Any, **more: Any) -> None:
    print(f"gymcore: warning: {_one_line(message)}", file=sys.stderr)


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="gymcore", description="List, run and check envs, and start a plugin.")
    parser.add_argument("--version", action="version", version=f"gymcore {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    for name, module in _COMMANDS.items():
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.add_argument("--traceback", action="store_true", help="show where an error arose")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status."""
    parser = _parser()
    arguments = parser.parse_args(argv)
    if arguments.command is None:
        parser.print_help()
        return 0
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            status: int = _COMMANDS[arguments.command].execute(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except Exception as error:
        if arguments.traceback:
            raise
        kind = "" if isinstance(error, Error) else f"{type(error).__name__}: "
        print(f"gymcore: error: {kind}{_one_line(error)}", file=sys.stderr)
        return 1
    return status
