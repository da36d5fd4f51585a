"""Show each installed plugin's version, location, claims and state."""

import argparse
import textwrap
from collections import defaultdict

from gymcore.discovery import index
from gymcore_tools import health
from gymcore_tools.cli import common


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    common.add_json(parser)


def execute(arguments: argparse.Namespace) -> int:
    """Load each plugin that is not disabled, and print the report."""
    with index.one_scan():
        found = [(plugin, *health.diagnose(plugin)) for plugin in index.known_plugins()]
    if arguments.json:
        rows = [
            {
                "name": plugin.name,
                "version": plugin.version,
                "location": plugin.location,
                "claims": [claim._asdict() for claim in plugin.claims],
                "state": state,
                "reason": reason,
            }
            for plugin, state, reason in found
        ]
        common.print_json({"plugins": rows})
        return 0
    blocks = []
    for plugin, state, reason in found:
        claims = defaultdict(list)
        for claim in plugin.claims:
            claims[claim.group.removeprefix("gymcore.")].append(claim.name)
        lines = {"reason": reason, "location": plugin.location}
        lines |= {group: ", ".join(names) for group, names in claims.items()}
        width = max(12, *(len(label) + 2 for label in lines))
        rest = (
            textwrap.fill(
                text,
                100,
                initial_indent=f"  {label:<{width}}",
                subsequent_indent=" " * (width + 2),
                break_long_words=False,
                break_on_hyphens=False,
            )
            for label, text in lines.items()
            if text
        )
        blocks.append("\n".join([f"{plugin}: {state}", *rest]))
    print("\n\n".join(blocks) or "No plugins are installed. `gymcore new NAME` writes one.")
    return 0
