"""Distributions on disk, and Python processes that see them."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).parents[2]

ENV_MODULE = """
import gymcore as gym

class Tiny(gym.Env):
    observation_space = gym.spaces.Discrete(2)
    action_space = gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return 1, 1.0, False, False, {}

class Scale(gym.RewardWrapper):
    def __init__(self, env, factor=2):
        super().__init__(env)
        self.factor = factor

    def reward(self, reward):
        return reward * self.factor
"""

PRELUDE = """
import sys, warnings
from contextlib import contextmanager
import gymcore as gym

@contextmanager
def raises(kind, *words):
    try:
        yield
    except kind as error:
        assert all(word in str(error) for word in words), error
        raises.error = error
    else:
        raise SystemExit(f"no {kind.__name__}")

@contextmanager
def warns(*words):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield
    texts = [str(each.message) for each in caught]
    assert len(texts) == 1 and all(word in texts[0] for word in words), texts
"""


def listing(package, *ids):
    """Return a plugin module that lists these ids through the hook."""
    return (
        "import gymcore\n@gymcore.hookimpl\ndef gymcore_envs():\n"
        f"    return [gymcore.EnvSpec(each, '{package}.envs:Tiny') for each in {ids!r}]\n"
    )


class Site:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()

    def write(self, path, text):
        file = self.folder / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(textwrap.dedent(text), "utf-8")
        return file

    def install(self, package, source=None, *, name=None, requires="gymcore>=0.1", **groups):
        """Lay out a distribution as pip does. Each group is a list of names, or a dict."""
        groups = groups or {"namespaces": [package]}
        source = listing(package, f"{package}/Tiny-v0") if source is None else source
        self.write(f"{package}/__init__.py", source)
        self.write(f"{package}/envs.py", ENV_MODULE)
        name = name or f"{package}-dist"
        info = f"{name.replace('-', '_')}-1.2.dist-info"
        headers = f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.2\nRequires-Dist: {requires}\n"
        self.write(f"{info}/METADATA", headers)
        lines = []
        for group, claims in groups.items():
            claims = claims if isinstance(claims, dict) else dict.fromkeys(claims, package)
            lines += [f"[gymcore.{group}]", *(f"{key} = {value}" for key, value in claims.items())]
        return self.write(f"{info}/entry_points.txt", "\n".join(lines))

    def python(self, *arguments, **variables):
        path = os.pathsep.join([str(self.folder), str(ROOT)])
        return subprocess.run(
            [sys.executable, *arguments],
            env={**os.environ, "PYTHONPATH": path, "PYTHONDONTWRITEBYTECODE": "1", **variables},
            cwd=self.folder.parent,
            capture_output=True,
            text=True,
            timeout=200,
        )

    def run(self, script, *flags, **variables):
        """Run a script in a new process, require it to succeed, and return what it printed."""
        done = self.python("-Werror", *flags, "-c", PRELUDE + textwrap.dedent(script), **variables)
        assert done.returncode == 0, done.stderr
        return done.stdout
