"""The MiniGrid example's whole PPO training, on gymcore's batch and on the real Minigrid."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

EXAMPLE = Path(__file__).parents[1] / "examples/torch_ppo_minigrid.py"


def train(folder, *options):
    """Run the example, and return the seconds of its training and its rate of success."""
    command = [sys.executable, EXAMPLE, Path(folder, "curve.png"), *options]
    variables = os.environ | {"GYMCORE_CACHE_DIR": folder, "TQDM_DISABLE": "1"}
    output = subprocess.check_output(command, env=variables, text=True)
    seconds, success = re.search(r"took (\S+) s\n.*: (\S+)", output).groups()
    return float(seconds), float(success)


def main():
    """Print the table."""
    with tempfile.TemporaryDirectory() as folder:
        runs = {
            "Minigrid, sync": train(folder, "--package"),
            "gymcore, with its first compile": train(folder),
            "gymcore, from the cache": train(folder),
        }
    print("| Envs | Training | Rate of success | Ratio |\n|---|--:|--:|--:|")
    for name, (seconds, success) in runs.items():
        ratio = runs["Minigrid, sync"][0] / seconds
        print(f"| {name} | {seconds:.1f} s | {success:.3f} | {ratio:.1f}x |")


if __name__ == "__main__":
    main()
