"""How the registry's work grows with the number of installed plugins."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import gymcore

IDS_PER_PLUGIN = 5
# A new process for each round, as a plugin is imported only once.
CHILD = """
import sys, time
sys.path.append(sys.argv[1])
import gymcore

for work in (lambda: gymcore.spec("p0/E0-v0"), gymcore.registry.copy, gymcore.registry.clear):
    start = time.process_time()
    work()
    print(time.process_time() - start)
"""


def install(folder, count):
    """Lay out plugins that call `register` as they are imported."""
    for name in (f"p{number}" for number in range(count)):
        (info := folder / f"{name}-1.0.dist-info").mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[gymcore.namespaces]\n{name} = {name}\n")
        calls = (f"gymcore.register('{name}/E{k}-v0', 'a:b')" for k in range(IDS_PER_PLUGIN))
        (folder / f"{name}.py").write_text("\n".join(["import gymcore", *calls]))


def seconds(count, rounds=3):
    """Return the best time of each operation, with no other plugin enabled."""
    others = ",".join(plugin.name for plugin in gymcore.installed_plugins())
    variables = {**os.environ, "GYMCORE_DISABLE_PLUGINS": others}
    with tempfile.TemporaryDirectory() as folder:
        install(Path(folder), count)
        command = [sys.executable, "-c", CHILD, folder]
        runs = [subprocess.check_output(command, env=variables).split() for _ in range(rounds)]
    return [min(map(float, times)) for times in zip(*runs, strict=True)]


def main():
    """Print the table."""
    print("| Plugins | Ids | Find one id | List all | `registry.clear()` |\n" + "|--:" * 5 + "|")
    for count in (10, 100, 1000):
        cells = " | ".join(f"{each * 1000:,.0f} ms" for each in seconds(count))
        print(f"| {count:,} | {count * IDS_PER_PLUGIN:,} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
