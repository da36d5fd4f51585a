"""Check an env, or all of a plugin, and say how to mend each failure."""

import argparse
import textwrap
from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING

from gymcore_tools.cli import common

if TYPE_CHECKING:
    from gymcore_tools.testing import Outcome

_MARKS = {"passed": "ok", "failed": "FAILED", "not applicable": "-"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    common.add_env(parser, "ID|DISTRIBUTION", "an env id, or the name of an installed plugin")
    parser.add_argument(
        "--steps",
        type=common.integer_from(1),
        default=100,
        metavar="N",
        help="random steps in most checks (default 100)",
    )
    common.add_json(parser)


def execute(arguments: argparse.Namespace) -> int:
    """Run the checks. The exit status is 1 if any fails."""
    from gymcore_tools.testing import run_checks

    outcomes = run_checks(arguments.id, steps=arguments.steps, kwargs=dict(arguments.set))
    found = list(outcomes) if arguments.json else _print_as_they_come(outcomes)
    counts = Counter(each.status for each in found)
    if arguments.json:
        rows = [{k: v for k, v in vars(each).items() if k != "error"} for each in found]
        common.print_json({"passed": not counts["failed"], "checks": rows})
    else:
        print("\n" + ", ".join(f"{count} {status}" for status, count in counts.items()))
    if arguments.traceback and counts["failed"]:
        raise next(each.error for each in found if each.error is not None)
    return int(counts["failed"] > 0)


def _print_as_they_come(outcomes: Iterable["Outcome"]) -> list["Outcome"]:
    found: list[Outcome] = []
    said: set[str | None] = set()
    for outcome in outcomes:
        if not found or found[-1].target != outcome.target:
            print(outcome.target)
            said.clear()
        found.append(outcome)
        line, details = f"  {_MARKS[outcome.status]:<8}{outcome.check}", []
        if outcome.status == "not applicable" or outcome.reason in said:
            line += f" ({'as above' if outcome.reason in said else outcome.reason})"
        elif outcome.status == "failed":
            details = [str(outcome.reason), f"To mend it: {outcome.advice}."]
        details += [f"Warning: {each}" for each in outcome.warnings if each not in said]
        said.update(outcome.warnings, [outcome.reason] if outcome.reason else [])
        print("\n".join([line, *(textwrap.indent(each, " " * 10) for each in details)]), flush=True)
    return found
