"""List the installed envs and wrappers, by plugin."""

import argparse
import contextlib
import sys

from gymcore.envs.registration import registry
from gymcore.envs.registration.listing import format_survey
from gymcore.envs.registration.survey import Survey
from gymcore.error import InvalidValue
from gymcore_tools.cli import common

_TIMEOUT = 30


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("filter", nargs="?", default="", help="text in an id or a plugin's name")
    common.add_json(parser)
    parser.add_argument("--html", metavar="FILE", help="write a page with a video of each env")
    parser.add_argument(
        "--timeout",
        type=common.integer_from(1),
        metavar="SECONDS",
        help=f"how long --html waits for one env (default {_TIMEOUT})",
    )


def execute(arguments: argparse.Namespace) -> int:
    """Print the list, or write it as a page."""
    if arguments.html is None and arguments.timeout is not None:
        raise InvalidValue("--timeout applies only to --html")
    with contextlib.redirect_stdout(sys.stderr):  # some packages print as they are imported
        found = registry._survey()
    wanted = arguments.filter.casefold()
    for names, owners in ((found.envs, found.env_owners), (found.wrapper_owners,) * 2):
        for name in list(names):
            if wanted not in f"{name} {owners[name].name if name in owners else ''}".casefold():
                del names[name]
    if arguments.html is not None:
        _write_page(found, arguments)
    elif arguments.json:
        envs, wrappers = (
            [
                {key: name, "plugin": owners[name].name, "version": owners[name].version}
                if name in owners
                else {key: name, "plugin": None, "version": None}
                for name in sorted(names)
            ]
            for key, names, owners in (
                ("id", found.envs, found.env_owners),
                ("name", found.wrapper_owners, found.wrapper_owners),
            )
        )
        common.print_json({"envs": envs, "wrappers": wrappers, "failures": found.failures})
    elif wanted and not (found.envs or found.wrapper_owners or found.failures):
        print(f"Nothing matches {arguments.filter!r}.")
    else:
        print(format_survey(found))
    return 0


def _write_page(found: Survey, arguments: argparse.Namespace) -> None:
    from gymcore_tools.gallery.page import write_page  # the other commands start quicker without it

    if not found.envs and (arguments.filter or not found.failures):
        wanted = f"matches {arguments.filter!r}" if arguments.filter else "is installed"
        raise InvalidValue(f"no env {wanted}, so no page was written")
    previews = write_page(found, arguments.html, arguments.timeout or _TIMEOUT)
    errors = {env_id: each.error for env_id, each in previews.items() if each.error}
    if arguments.json:
        common.print_json({"file": arguments.html, "envs": list(previews), "errors": errors})
        return
    failed = f" {len(errors):,} failed, and the page says why." if errors else ""
    envs = "1 env" if len(previews) == 1 else f"{len(previews):,} envs"
    print(f"Wrote {envs} to {arguments.html!r}.{failed}")
