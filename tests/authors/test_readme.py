"""The README's first example, with the packages that it says are installed."""

import re
from importlib.metadata import distributions

from gymcore.cli import main
from tests.support.examples import fences, running_examples


def test_a_third_partys_env_is_made_and_listed_as_shown(site, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["new", "myproject"]) == 0
    options = "--quiet", "--no-deps", "--no-build-isolation", "--target", str(site.folder)
    done = site.python("-m", "pip", "install", *options, "./myproject")
    assert done.returncode == 0, done.stderr

    others = {each.name for each in distributions()} - {"gymcore", "gymcore-classic-control"}
    with running_examples("README.md", __file__) as [code]:
        done = site.python("-Werror", "-c", code, GYMCORE_DISABLE_PLUGINS=",".join(others))
        assert done.returncode == 0, done.stderr
    [shown] = [body for opening, body in fences("README.md") if opening == "```text"]
    versions = re.compile(r"\d+\.\d+\.\d+")
    assert versions.sub("", done.stdout) == versions.sub("", shown)
