"""Runs the tests that start JAX in a process of their own, since it makes later forks unsafe."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.heavy
def test_with_torch_and_jax():
    tests = Path(__file__).with_name("with_torch_and_jax.py")
    result = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", tests],
        env={name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert re.search(r"^\d+ passed in", result.stdout, re.MULTILINE), result.stdout
