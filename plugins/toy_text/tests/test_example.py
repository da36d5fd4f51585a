"""The Q-learning example, run as a user runs it."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from matplotlib.image import imread

SCRIPT = Path(__file__).parents[3] / "examples" / "q_learning_taxi.py"


def run(*arguments):
    command = [sys.executable, "-W", "error", SCRIPT, *arguments]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.exhaustive
def test_it_learns_to_drive_and_plots_the_curve(tmp_path):
    result = run(tmp_path / "curve.png")
    assert result.returncode == 0, result.stderr
    assert float(re.search(r"episodes: (\S+)", result.stdout)[1]) > 7.5
    assert imread(tmp_path / "curve.png").std() > 0.05


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("name", "cause"),
    [("nowhere/curve.png", "there is no folder"), ("curve.pgn", "like curve.png"), ("", "a file")],
)
def test_an_unusable_output_is_reported_before_training(tmp_path, name, cause):
    result = run(tmp_path / name)
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr
