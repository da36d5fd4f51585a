import functools
import os
import shutil
import sys
import tempfile

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.support")

os.environ["SDL_VIDEODRIVER"] = "dummy"
os.environ["SDL_AUDIODRIVER"] = "dummy"
# A list of envs imports these, if `make test-all` has installed them. Their own tests turn them on.
os.environ["GYMCORE_DISABLE_PLUGINS"] = (
    "gymnasium-robotics,highway-env,minigrid,mo-gymnasium,pettingzoo,shimmy"
)

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_configure(config):
    """Give the run an empty cache of compiled code, which xdist's workers inherit."""
    if not hasattr(config, "workerinput"):
        os.environ["GYMCORE_CACHE_DIR"] = folder = tempfile.mkdtemp(prefix="gymcore-tests-")
        config.add_cleanup(functools.partial(shutil.rmtree, folder, ignore_errors=True))


def pytest_runtest_setup(item):
    for marker, is_met in (("posix", os.name == "posix"), ("linux", sys.platform == "linux")):
        if item.get_closest_marker(marker) and not is_met:
            pytest.skip(f"this test needs {marker}")


@pytest.fixture(scope="session")
def overlay(tmp_path_factory):
    """Return a function that installs a requirements file into a folder, once for each file.

    A file beside it, `NAME-build.txt`, names the tools to build those packages with.
    """
    from tests.support.overlay import Overlay

    @functools.cache
    def install(requirements):
        build = requirements.with_stem(f"{requirements.stem}-build")
        tools = install(build) if build.exists() else None
        return Overlay(tmp_path_factory.mktemp(requirements.stem), requirements, tools)

    return install
