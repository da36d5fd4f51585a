"""The wheels of a release, and the names that its plugins promise."""

import json
import re
import subprocess
import sys
import tomllib

import pytest

import gymcore
from tests.support import surface
from tests.support.site import ROOT

PROJECTS = [
    tomllib.loads(path.read_text("utf-8"))["project"]
    for path in sorted(ROOT.glob("plugins/*/pyproject.toml"))
]
PLAY = """
import sys, gymcore, gymcore_compiler, gymcore_ray, gymcore_tools
for package in (gymcore, gymcore_compiler, gymcore_tools):
    assert package.__file__.startswith(sys.prefix)
assert "Observations" in gymcore.make("CartPole-v1")._repr_html_()
assert type(gymcore.make_vec("CartPole-v1", 2, "compiled")) is gymcore.vector.CompiledVectorEnv
for env_id in sys.argv[1:]:
    env = gymcore.make(env_id)
    env.reset(seed=0)
    env.step(env.action_space.sample())
"""


def test_all_distributions_have_the_version_at_the_top_of_the_changelog():
    assert {project["version"] for project in PROJECTS} == {gymcore.__version__}
    changelog = (ROOT / "CHANGELOG.md").read_text("utf-8")
    assert re.findall(r"^## (?!Unreleased)(\S+)", changelog, re.M)[0] == gymcore.__version__


@pytest.mark.linux  # where every plugin is installed
def test_no_plugin_loses_a_documented_name_or_changes_its_arguments():
    assert sorted({*surface.pinned("plugin_names.txt")} - {*surface.plugin_exports()}) == []


@pytest.mark.heavy
@pytest.mark.linux
def test_the_wheels_work_outside_the_checkout(tmp_path):
    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    run("make", "-C", ROOT, "dist", f"DIST={tmp_path / 'dist'}")
    wheels, python = sorted(tmp_path.glob("dist/*.whl")), tmp_path / "venv/bin/python"
    assert len(wheels) == len(PROJECTS) + 1
    run(sys.executable, "-m", "venv", "--without-pip", "venv")
    pins = (
        "--constraint",
        ROOT / "requirements-dev.txt",
        "--constraint",
        ROOT / "requirements-ray.txt",
    )
    wanted = [f"{path}[compiled]" if path.name.startswith("gymcore-") else path for path in wheels]
    run(sys.executable, "-m", "uv", "pip", "install", "--python", python, *pins, *wanted)
    rows = json.loads(run(python, "-I", "-m", "gymcore", "list", "--json"))["envs"]
    newest = {row["plugin"]: row["id"] for row in rows}
    assert {"gymcore-atari", "gymcore-box2d", "gymcore-mujoco", "gymcore-toy-text"} < newest.keys()
    newest.pop("gymcore-gymnasium", None)  # whose ids need what Gymnasium's own envs do
    run(python, "-I", "-c", PLAY, *newest.values())
    run(python.with_name("gymcore"), "new", "maze")
