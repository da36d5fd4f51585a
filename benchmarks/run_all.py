"""Runs the benchmarks one after another, and writes what they print into the docs.

A page has `<!-- NAME -->` and `<!-- end -->` around the place for `benchmarks/NAME.py`.
"""

import os
import platform
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

ROOT = Path(__file__).parents[1]
PLACE = re.compile(r"^<!-- (\w+) -->$", re.M)
PACKAGES = (
    "numpy",
    "llvmlite",
    "gymnasium",
    "envpool",
    "mujoco",
    "ale-py",
    "stable-baselines3",
    "ray",
)


def machine():
    """Describe the hardware and the packages."""
    cpus = Path("/proc/cpuinfo").read_text()
    model = re.search(r"model name\s*: (.*)", cpus)
    widest = next((name for name in ("avx512f", "avx2") if name in cpus), platform.machine())
    gymnax = (
        (ROOT / "benchmarks/requirements-gymnax.txt").read_text().replace("==", " ").splitlines()
    )
    return (
        f"{os.cpu_count()} cores of {model[1] if model else 'a CPU'} ({widest}), Python "
        f"{platform.python_version()}.\n"
        f"{', '.join([*(f'{name} {version(name)}' for name in PACKAGES), *gymnax])}.\n"
    )


def results(name):
    """Run a script, show its output as it comes, and return that without its own heading."""
    lines = []
    command = [sys.executable, "-u", ROOT / f"benchmarks/{name}.py"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as script:
        for line in script.stdout:
            print(line, end="", flush=True)
            lines += [] if re.match(r"\d+ cores, |numpy \d", line) else [line]
    if script.returncode:
        raise SystemExit(f"benchmarks/{name}.py failed, and its figures are left as they were")
    return "".join(lines).strip() + "\n"


def main(only):
    """Fill each place, or those that are named."""
    places = [
        (page, found[1])
        for page in sorted(ROOT.glob("docs/*.md"))
        for found in PLACE.finditer(page.read_text())
        if found[1] != "end"
    ]
    if unknown := set(only) - {name for _, name in places}:
        raise SystemExit(f"expected some of {[name for _, name in places]}, found {min(unknown)!r}")
    for page, name in places:
        if name == "machine" or not only or name in only:
            text = machine() if name == "machine" else results(name)
            head, _, rest = page.read_text().partition(f"<!-- {name} -->\n")
            page.write_text(
                f"{head}<!-- {name} -->\n\n{text}\n{rest[rest.index('<!-- end -->') :]}"
            )


if __name__ == "__main__":
    main(sys.argv[1:])
