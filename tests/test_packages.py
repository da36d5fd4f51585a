"""The core without the compiler and the tools, and the paths by which it serves them."""

import importlib
import pickle
import shutil
import sysconfig
import textwrap
from pathlib import Path

import pytest

import gymcore as gym
from gymcore.discovery.aliases import ALIASES
from tests.support.site import PRELUDE, ROOT

MODULES = {alias: target for alias, target in ALIASES.items() if ":" not in target}
BATCH = """
    import numpy as np
    with gym.make_vec("CartPole-v1", 2) as envs:
        assert type(envs) is gym.vector.SyncVectorEnv
        envs = gym.wrappers.vector.NormalizeReward(envs)
        gym.wrappers.utils.RunningMeanStd().update(np.ones(5000))  # enough for a compiled loop
        envs.reset(seed=0)
        saved, rewards = gym.snapshot(envs), envs.step([0, 1])[1]
        gym.restore(envs, saved)
        assert (envs.step([0, 1])[1] == rewards).all()
"""


def run_copy(site, packages, script, with_metadata):
    """Run a script on a copy of these packages, with no trace of the checkout."""
    plugin = ROOT / "plugins/classic_control/gymcore_classic_control"
    for folder in (*(ROOT / each for each in packages), plugin):
        shutil.copytree(folder, site.folder / folder.name)
    # `-S` keeps the editable installs out, so the libraries and the metadata are linked in.
    kept = ("gymcore_classic_control-", "gymcore-")[: 1 + with_metadata]
    for path in Path(sysconfig.get_path("purelib")).iterdir():
        if not path.name.startswith("gymcore") or path.name.startswith(kept):
            (site.folder / path.name).symlink_to(path)
    script = PRELUDE + textwrap.dedent(script)
    done = site.python("-S", "-Werror", "-c", script, PYTHONPATH=str(site.folder))
    assert done.returncode == 0, done.stderr


@pytest.mark.posix
@pytest.mark.parametrize("with_metadata", [True, False])
def test_the_core_runs_without_the_other_two_packages(site, with_metadata):
    script = """
    from importlib.util import find_spec
    assert not find_spec("gymcore_compiler") and not find_spec("gymcore_tools")
    from gymcore import *
    from gymcore.vector import *
    env = make("CartPole-v1")
    env.reset(seed=0)
    assert env.step(0)[1] == 1 and env._repr_html_() is None
    with make_vec("CartPole-v1", 2, "async") as envs:
        assert envs.reset(seed=0)[0].shape == (2, 4)
    with raises(gym.error.Error, "compile", "install"):
        make_vec("CartPole-v1", 2, "compiled")
    with raises(ImportError, "gymcore_compiler", "install gymcore again"):
        from gymcore.vector import CompiledVectorEnv
    with raises(AttributeError, "gymcore_tools", "install gymcore again"):
        gym.utils.play
    with raises(ImportError, "gymcore_tools", "install gymcore again"):
        import gymcore.testing
    """
    run_copy(site, ["gymcore"], script.rstrip() + BATCH, with_metadata)


@pytest.mark.posix
def test_a_folder_without_metadata_still_serves_the_documented_paths(site):
    script = """
    from gymcore.testing import Conformance
    from gymcore.vector import CompiledVectorEnv
    with raises(gym.error.Error, "compile", "install"):
        gym.make_vec("CartPole-v1", 2, "compiled")
    """
    packages = ["gymcore", "gymcore_compiler", "gymcore_tools"]
    run_copy(site, packages, script.rstrip() + BATCH, with_metadata=False)


def test_a_single_env_loads_neither_package(site):
    site.run("""
        env = gym.make("CartPole-v1")
        env.reset(seed=0)
        env.step(0)
        assert not {"gymcore_compiler", "gymcore_tools"} & set(sys.modules)
    """)


def test_a_sync_batch_loads_only_what_it_uses(site):
    site.run("""
        gym.make_vec("CartPole-v1", 64, "sync").reset(seed=0)
        unused = "snapshots", "_migrations", "stand_in", "vector.distributed", "vector.native"
        assert not {f"gymcore.{name}" for name in unused} & set(sys.modules)
        assert not {"cloudpickle", "multiprocessing", "tomllib", "tqdm"} & set(sys.modules)
        wrappers = {name for name in sys.modules if name.startswith("gymcore.wrappers.")}
        assert wrappers == {"gymcore.wrappers.common", "gymcore.wrappers._values"}
    """)


@pytest.mark.parametrize(("alias", "target"), MODULES.items())
def test_an_alias_is_the_module_itself_for_python_and_for_type_checkers(alias, target):
    assert importlib.import_module(alias) is importlib.import_module(target)
    stub = ROOT.joinpath(*alias.split(".")).with_suffix(".pyi")
    assert stub.read_text("utf-8") == f"from {target} import *\n"


def test_the_stand_in_serves_the_same_paths(site):
    site.run("""
        import gymcore.as_gymnasium
        from gymnasium.utils.env_checker import check_env
        from gymnasium.vector import *
        import gymnasium.utils.play
        assert check_env is gym.utils.env_checker.check_env
        assert gymnasium.utils.play.play is gym.utils.play.play
        assert CompiledVectorEnv is gym.vector.CompiledVectorEnv
        with raises(ImportError, "FrameStackObservation"):
            from gymnasium.wrappers import FrameStack
    """)


def test_a_pickle_finds_a_tools_class_under_its_old_path():
    assert pickle.loads(b"cgymcore.testing.running\nOutcome\n.") is gym.testing.Outcome


def test_the_built_in_plugins_are_neither_listed_nor_disabled(monkeypatch):
    monkeypatch.setenv("GYMCORE_DISABLE_PLUGINS", "gymcore")
    assert "gymcore" not in [plugin.name for plugin in gym.installed_plugins()]
    assert "Observations" in gym.make("CartPole-v1")._repr_html_()


def test_another_plugins_display_goes_before_the_built_in_one(site):
    source = """
        import gymcore
        @gymcore.hookimpl
        def gymcore_repr_html(value):
            return "<b>mine</b>" if isinstance(value, gymcore.Env) else None
    """
    site.install("shiny", source, displays=["any"])
    site.run("""
        assert gym.make("CartPole-v1")._repr_html_() == "<b>mine</b>"
        assert "CartPole-v1" in gym.registry._repr_html_()
    """)


def test_a_tools_warning_points_at_the_callers_line():
    with pytest.warns(UserWarning, match="infinite") as caught:
        gym.utils.env_checker.check_space_limit(gym.spaces.Box(0, float("inf")), "observation")
    assert caught[0].filename == __file__
