"""What `pip install` would choose on other platforms needs no compiler."""

import os
import subprocess
import sys
import tomllib

import pytest

from tests.support.site import ROOT

pytestmark = pytest.mark.heavy

PLATFORMS = {
    "intel-mac": "x86_64-apple-darwin",
    "arm-mac": "aarch64-apple-darwin",
    "windows": "x86_64-pc-windows-msvc",
    "arm-linux": "aarch64-manylinux_2_28",
}
PLUGINS = {
    path.parent.name: tomllib.loads(path.read_text("utf-8"))["project"]["name"]
    for path in sorted(ROOT.glob("plugins/*/pyproject.toml"))
}
EXTRAS = "[compiled,render,video,images,arrays]"
# The makers of these engines publish no wheel there, as docs/platforms.md says.
NO_WHEEL = {("intel-mac", plugin) for plugin in ("atari", "ray")}


def resolve(plugins, platform, python, extras="", wheels_only=False):
    """Have uv choose the versions for the core and these plugins."""
    command = [sys.executable, "-m", "uv", "pip", "compile", "-", "--quiet", "--no-header"]
    command += ["--no-annotate", "--python", sys.executable]
    command += ["--python-platform", PLATFORMS[platform], "--python-version", python]
    if wheels_only:
        ours = ["gymcore", *PLUGINS.values()]
        command += ["--only-binary=:all:", *(f"--no-binary={name}" for name in ours)]
    return subprocess.run(
        command,
        input="\n".join([f"-e .{extras}", *(f"-e ./plugins/{plugin}" for plugin in plugins)]),
        cwd=ROOT,
        env={**os.environ, "MACOSX_DEPLOYMENT_TARGET": "15.0"},
        capture_output=True,
        text=True,
    )


def assert_installs(*arguments):
    wheels = resolve(*arguments, wheels_only=True)
    assert wheels.returncode == 0, wheels.stderr
    # pip takes the newest version even if it must build it, so an older wheel is no help.
    assert resolve(*arguments).stdout.split() == wheels.stdout.split()
    return wheels.stdout


@pytest.mark.parametrize("platform", PLATFORMS)
@pytest.mark.parametrize("plugin", PLUGINS)
def test_each_plugin_has_wheels(plugin, platform):
    if (platform, plugin) in NO_WHEEL:
        assert "No solution found" in resolve([plugin], platform, "3.11", wheels_only=True).stderr
    else:
        assert_installs([plugin], platform, "3.11")


@pytest.mark.parametrize("python", ["3.13", "3.14"])
@pytest.mark.parametrize("platform", PLATFORMS)
def test_all_plugins_and_extras_install_together(platform, python):
    plugins = [plugin for plugin in PLUGINS if (platform, plugin) not in NO_WHEEL]
    versions = assert_installs(plugins, platform, python, EXTRAS)
    assert ("llvmlite==" in versions) == ((platform, python) != ("intel-mac", "3.14"))
    assert "numba==" not in versions


def test_the_llvmlite_of_intel_macs_gives_the_same_episodes(overlay):
    overlay(ROOT / "tests/requirements/intel-mac.txt").run("""
        import llvmlite
        from tests.support.compare import assert_same_run

        assert llvmlite.__version__ == "0.45.1"
        for env_id in ("CartPole-v1", "Taxi-v4"):
            compiled = gym.make_vec(env_id, 9, "vector_entry_point")
            assert_same_run(compiled, gym.make_vec(env_id, 9, "sync"))
    """)
