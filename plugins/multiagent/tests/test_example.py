"""The training example, run as a user runs it, but briefly."""

import re
import subprocess
import sys

import pytest
from matplotlib.image import imread

from tests.support.site import ROOT


@pytest.mark.heavy
def test_a_shared_policy_beats_random_play(tmp_path):
    script, picture = ROOT / "examples/shared_policy_spread.py", tmp_path / "curve.png"
    command = [sys.executable, script, picture, "--steps", "115200"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    random, trained = map(float, re.search(r"random (\S+), trained (\S+)", result.stdout).groups())
    assert trained > random + 4
    assert imread(picture).std() > 0.05
