"""Each public name of the real libraries exists, and takes the calls that it took."""

import json
import re
from pathlib import Path

import pytest

from tests.support.site import Site

pytestmark = pytest.mark.heavy

SCRIPT = Path(__file__).with_name("scripts") / "surface.py"
REAL = {"gymnasium": "gymnasium-0.29", "gym": "gym-0.26"}

# The envs of mujoco-py, which have no version or `_v3` in their module's name.
MUJOCO_PY = re.compile(
    r"envs\.mujoco(:(?!MujocoEnv)|\.(?!\w+_v4|mujoco_)|\.mujoco_env:(Base|MuJoCoPy))", re.I
)
ABSENT = {
    "both": """
        .error:APIConnectionError .error:APIError .error:AuthenticationError
        .error:InvalidRequestError .error:RateLimitError .error:UnregisteredBenchmark
        .spaces.box:get_precision .spaces.box:is_float_integer
        .utils.passive_env_checker:check_space .vector.sync_vector_env:SyncVectorEnv.seed
    """,
    "gymnasium": ":experimental .vector:Env",
    "gym": """
        .core:ActionWrapper.reverse_action .envs.registration:load_env_plugins .spaces.box:get_inf
        .wrappers.record_episode_statistics:add_vector_episode_statistics
    """,
}
# The core's own functions, with an argument that has moved or has another name.
CHANGED = {
    "gymnasium": {".spaces.graph:Graph.sample", ".utils.env_match:check_environments_match"},
    "gym": {".spaces.graph:Graph.sample", ".envs.registration:parse_env_id"},
}


@pytest.fixture(scope="module", params=REAL)
def surfaces(request, installed, tmp_path_factory):
    library, site = request.param, Site(tmp_path_factory.mktemp("surface") / "site")
    real = site.python(SCRIPT, library, PYTHONPATH=str(installed(REAL[library])))
    assert real.returncode == 0, real.stderr
    ours = site.python("-m", "gymcore_legacy", SCRIPT, library, site.write("real", real.stdout))
    assert ours.returncode == 0, ours.stderr
    return library, *(
        {path.removeprefix(library): found for path, found in json.loads(done.stdout).items()}
        for done in (real, ours)
    )


def test_the_names_exist(surfaces):
    library, real, ours = surfaces
    assert len(real) > 600
    absent = {path for path in real.keys() - ours.keys() if not MUJOCO_PY.search(path)}
    assert absent == {*ABSENT["both"].split(), *ABSENT[library].split()}


def takes_the_same_calls(old, new):
    """Each named argument keeps its place and its default. None may stand for any default."""
    defaults = {name: default for name, _, default in new}
    takes_any = any(kind == "VAR_KEYWORD" for _, kind, _ in new)
    for index, (name, kind, default) in enumerate(old):
        if kind == "POSITIONAL_OR_KEYWORD" and [each[0] for each in new[index:][:1]] != [name]:
            return False
        if kind == "KEYWORD_ONLY" and name not in defaults and not takes_any:
            return False
        if default is not None and defaults.get(name, default) not in (default, "None"):
            return False
    required = {name for name, kind, default in new if default is None and "VAR" not in kind}
    passed_on = any(kind == "VAR_POSITIONAL" for _, kind, _ in old)
    return passed_on or required <= {name for name, _, default in old if default is None}


def test_the_signatures_take_the_old_calls(surfaces):
    library, real, ours = surfaces
    both = [path for path in ours if real[path] is not None and ours[path] is not None]
    assert len(both) > 250
    changed = {path for path in both if not takes_the_same_calls(real[path], ours[path])}
    assert changed == CHANGED[library]
