import functools
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.support.site import Site

HERE = Path(__file__).parent
VARIABLES = {
    "OMP_NUM_THREADS": "1",
    # The old emulator comes without games, so it gets those of today's.
    "ALE_PY_ROM_DIR": str(Path(find_spec("ale_py").origin).with_name("roms")),
}


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path / "site")


@pytest.fixture(scope="session")
def installed(overlay):
    """Return the folder that holds the packages of `requirements/NAME.txt`."""
    return lambda name: overlay(HERE / "requirements" / f"{name}.txt").folder


@pytest.fixture(scope="session")
def on_both(installed, tmp_path_factory):
    """Run a file of `scripts/` on the real library and under the runner. Return both outputs."""

    @functools.cache
    def run(requirements, script, *arguments):
        started = []
        for runner, folders in ([], [requirements, "lz4"]), (["-m", "gymcore_legacy"], ["lz4"]):
            path = os.pathsep.join(str(installed(name)) for name in folders)
            folder = tmp_path_factory.mktemp("run")
            with open(folder / "out", "w") as out, open(folder / "err", "w") as err:
                process = subprocess.Popen(
                    [sys.executable, *runner, HERE / "scripts" / script, *arguments],
                    env={**os.environ, "PYTHONPATH": path, **VARIABLES},
                    cwd=folder,
                    stdout=out,
                    stderr=err,
                )
            started.append((process, folder))
        try:
            codes = [process.wait(200) for process, _ in started]
        finally:
            for process, _ in started:
                process.kill()
        assert codes == [0, 0], [(folder / "err").read_text() for _, folder in started]
        return tuple((folder / "out").read_text() for _, folder in started)

    return run
