"""What needs no Ray, and the sessions that run the rest with loopback as their only network."""

import os
import re
import secrets
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest

import gymcore as gym
from gymcore.error import Error
from tests.support import loopback
from tests.support.examples import running_examples
from tests.support.site import ROOT, Site

HERE = Path(__file__).parent


def test_it_is_listed_and_without_ray_says_what_to_install(tmp_path):
    Site(tmp_path / "site").run("""
        sys.modules["ray"] = None
        [plugin] = [each for each in gym.installed_plugins() if each.name == "gymcore-ray"]
        assert [claim[:2] for claim in plugin.claims] == [("gymcore.backends", "ray")]
        with raises(gym.error.DependencyNotInstalled, "pip install ray"):
            gym.make_vec("CartPole-v1", 2, "ray")
    """)


@pytest.mark.parametrize(
    "bad",
    [
        *({"num_workers": each} for each in (0, 1.5, True, "all")),
        *({"resources": each} for each in (2, {"num_cpus": 1}, {1: 1})),
        *({"resources": {"CPU": each}} for each in (-1, "1", True, 1e-9, float("nan"))),
        *({"start_timeout": each} for each in (-1, "1", float("inf"))),
        {"runtime_env": "conda"},
        {"timeout": -1},
        {"on_failure": "retry"},
        {"max_restarts": -1},
        {"batch_size": 3},
        {"autoreset_mode": "Sometimes"},
        {"observation_mode": "any"},
    ],
    ids=str,
)
def test_a_bad_option_is_refused_before_ray_is_imported(bad, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(Error, match=f"^{next(iter(bad))}.*: expected"):
        gym.make_vec("CartPole-v1", 2, "ray", bad)


def run_apart(*arguments):
    """Run Python in a network of its own, and leave none of Ray's processes or files behind."""
    variables = {k: v for k, v in os.environ.items() if not k.startswith(("RAY_", "PYTEST_"))}
    variables["RAY_AUTH_TOKEN"] = secrets.token_hex()  # or Ray would write one into the home folder
    variables["RAY_worker_niceness"] = "0"  # or a busy machine would starve the actors
    # Ray's sockets go into this folder, and tmp_path is too long for them.
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        tempfile.TemporaryFile("w+") as output,
        subprocess.Popen(
            loopback.command([sys.executable, *arguments]),
            cwd=ROOT,
            env=variables | {"RAY_TMPDIR": folder, "PYTHONPATH": str(ROOT)},
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        ) as process,
    ):
        try:
            process.wait()
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        output.seek(0)
        text = output.read()
    assert process.returncode == 0, text[-20_000:]
    return text


@pytest.mark.heavy
@pytest.mark.timeout(1500)
@pytest.mark.parametrize("session", ["on_two_nodes.py", "on_its_own.py"])
def test_with_ray(session):
    text = run_apart("-m", "pytest", "-q", "-p", "no:cacheprovider", HERE / session)
    assert re.search(r"^\d+ passed in", text, re.MULTILINE), text[-20_000:]


@pytest.mark.heavy
@pytest.mark.parametrize("page", ["docs/ray.md", "plugins/ray/README.md"])
def test_the_examples_run(page, tmp_path):
    with running_examples(page, __file__) as blocks:
        (tmp_path / "page.py").write_text("\n".join(blocks))
        run_apart(tmp_path / "page.py")
