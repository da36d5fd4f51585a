"""The oldest release of the engine that is supported, and Fetch on the last that runs it."""

import re
import tomllib
from pathlib import Path

import pytest

HERE = Path(__file__).parent
OLDEST = HERE / "requirements/mujoco-oldest.txt"
FETCH = HERE.parents[1] / "gymnasium/tests/requirements/robotics.txt"
# These are about what only newer releases have: a warning, sleep, and the physics of a stored file.
NEWER_ONLY = "ones_own_model_comes_once or sleeping_model or sample_file"


def test_the_tested_release_is_the_oldest_that_the_plugin_allows():
    project = tomllib.loads((HERE.parent / "pyproject.toml").read_text())["project"]
    [bound] = re.findall(r"mujoco>=([\d.]+)", " ".join(project["dependencies"]))
    assert f"mujoco=={bound}.0" in OLDEST.read_text().split()


@pytest.mark.heavy
def test_the_plugin_on_the_oldest_release(overlay):
    files = [f"test_{name}.py" for name in ("interface", "snapshots", "rendering", "engine_views")]
    files += ["test_parity.py::test_set_state", "test_batch.py::test_arguments"]
    files += ["test_batch.py::test_call_and_get_attr", "test_batch.py::test_render"]
    arguments = [str(HERE / each) for each in files]
    arguments += ["-p", "no:cacheprovider", "-m", "not exhaustive", "-k", f"not ({NEWER_ONLY})"]
    overlay(OLDEST).run(f"""
        import contextlib, sys, mujoco, pytest
        assert mujoco.__version__ == "3.3.0"
        with contextlib.redirect_stdout(sys.stderr):
            sys.exit(pytest.main({arguments!r}))
    """)


@pytest.mark.heavy
def test_fetch_with_hindsight_replay_is_the_same_under_the_stand_in(overlay):
    printed = overlay(FETCH).run(f"""
        import os, subprocess, sys
        os.environ["OMP_NUM_THREADS"] = "1"
        if sys.platform == "linux":
            os.environ["MUJOCO_GL"] = "egl"  # which Gymnasium does not find by itself
        for prefix in ([], ["-m", "gymcore.as_gymnasium"]):
            command = [sys.executable, *prefix, {str(HERE / "fetch_with_her.py")!r}]
            subprocess.run(command, check=True)
    """)
    theirs, ours = (line.split() for line in printed.splitlines() if line.startswith("result "))
    assert (theirs[1:3], ours[1:3]) == (["False", "3.3.7"], ["True", "3.3.7"])
    assert ours[3:] == theirs[3:]
