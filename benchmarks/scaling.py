"""CartPole from 1 to 10^6 envs in each library: cost, memory and start-up, with a chart."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from matplotlib.figure import Figure

ROOT = Path(__file__).parents[1]
SIZES = [10**power for power in range(7)]
#: Each library's largest batch. Beyond it, a run takes minutes or many gigabytes.
LARGEST = {
    "gymcore": 10**6,
    "gymcore fast": 10**6,
    "Gymnasium": 10**6,
    "envpool": 10**4,
    "gymnax": 10**6,
    "gymnax scan": 10**5,
}
STYLES = ["C0o-", "C0s--", "C1o-", "C2o-", "C3o-", "C3s--"]


def measure(library, count, **variables):
    """Return the report of one_library.py."""
    python = ROOT / ".venv/gymnax/bin/python" if library.startswith("gymnax") else sys.executable
    command = [python, Path(__file__).with_name("one_library.py"), library, str(count)]
    environment = os.environ | {"JAX_PLATFORMS": "cpu", **variables}
    printed = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout
    return json.loads(printed.splitlines()[-1])


def draw(reports, path):
    """Plot the cost of one env's step against the size of the batch."""
    figure = Figure((7, 4), layout="constrained")
    axes = figure.subplots()
    for (library, each), style in zip(reports.items(), STYLES, strict=True):
        costs = [report["step"] / count * 1e9 for count, report in each.items()]
        axes.loglog(list(each), costs, style, label=library, markersize=4)
    axes.set(xlabel="CartPoles in the batch", ylabel="Nanoseconds for each env's step")
    axes.grid(alpha=0.3)
    axes.legend(frameon=False)
    figure.savefig(path, dpi=100)


def main():
    """Print the table, and write the chart."""
    reports = {library: {} for library in LARGEST}
    for count in SIZES:
        for library, largest in LARGEST.items():
            if count <= largest:
                reports[library][count] = measure(library, count)
    print("| Envs | " + " | ".join(reports) + " |\n" + "|--:" * (len(reports) + 1) + "|")
    for count in SIZES:
        costs = [
            each[count]["step"] / count * 1e9 if count in each else None
            for each in reports.values()
        ]
        best = min(filter(None, costs))
        cells = [f"{cost:,.{cost < 100:d}f} ns" if cost else "" for cost in costs]
        cells = [
            f"**{cell}**" if cost == best else cell for cell, cost in zip(cells, costs, strict=True)
        ]
        print(f"| {count:,} | {' | '.join(cells)} |")
    growth = []
    for each in reports.values():
        less, most = list(each)[-2:]
        growth.append(f"{(each[most]['bytes'] - each[less]['bytes']) / (most - less):,.0f} B")
    print(f"| Memory for each env | {' | '.join(growth)} |")
    first = (f"{each[100]['first']:.2f} s" for each in reports.values())
    print(f"| Import to 50 steps | {' | '.join(first)} |")
    cold = []
    for library in reports:
        with tempfile.TemporaryDirectory() as empty:
            is_ours = library.startswith("gymcore")
            seconds = measure(library, 100, GYMCORE_CACHE_DIR=empty)["first"] if is_ours else None
        cold.append(f"{seconds:.2f} s" if is_ours else "")
    print(f"| The same, first compile | {' | '.join(cold)} |")
    draw(reports, ROOT / "docs/images/scaling.png")


if __name__ == "__main__":
    main()
