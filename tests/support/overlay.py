"""Packages that conflict with the project's pins, in a folder that goes before its own."""

import os
import subprocess
import sys
import textwrap

from tests.support.site import PRELUDE, ROOT


class Overlay:
    def __init__(self, folder, requirements, tools=None):
        self.folder = folder
        command = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]
        command += ["--target", folder, "-r", requirements]
        command += ["--no-build-isolation"] if tools else []
        variables = {**os.environ, "PYTHONPATH": str(tools.folder) if tools else ""}
        done = subprocess.run(command, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    def run(self, script, through=list):
        """Run a script that sees these packages, require it to succeed, and return its output."""
        variables = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, (self.folder, ROOT)))}
        variables.pop("PYTHONDONTWRITEBYTECODE", None)  # or each run would compile them anew
        command = through([sys.executable, "-c", PRELUDE + textwrap.dedent(script)])
        done = subprocess.run(
            command, env=variables, cwd=self.folder, capture_output=True, text=True, timeout=240
        )
        assert done.returncode == 0, done.stderr
        return done.stdout
