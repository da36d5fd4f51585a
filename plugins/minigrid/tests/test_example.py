"""The PPO example, run as a user runs it."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[3] / "examples" / "torch_ppo_minigrid.py"


@pytest.mark.heavy
def test_it_learns_and_plots_the_curve(tmp_path):
    command = [sys.executable, "-W", "error", SCRIPT, tmp_path / "curve.png", "--steps", "80000"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert float(re.search(r"episodes: (\S+)", result.stdout)[1]) > 0.9
    assert (tmp_path / "curve.png").stat().st_size > 10_000
