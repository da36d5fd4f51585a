"""The stand-in changes the whole process, so each test has one of its own."""

import py_compile
import shutil

import pytest

from tests.support.processes import START_METHODS

STAND_IN = "import gymcore.as_gymnasium as stand_in"

REPORT = """
import sys
import gymnasium

def report():
    return f"{gymnasium.make.__module__[:7]} {gymnasium.__version__}"

if __name__ == "__main__":
    print(report(), sys.argv[1:])
    sys.exit(len(sys.argv) - 1)
"""


def test_every_import_of_gymnasium_gives_gymcores_classes(site):
    site.run("""
        import gymcore.as_gymnasium as stand_in
        import gymnasium, gymnasium.wrappers.vector, gymcore.wrappers.vector
        from gymnasium.envs.classic_control.cartpole import CartPoleEnv
        from gymnasium.spaces.box import Box

        assert stand_in is gymnasium and Box is gym.spaces.Box
        assert gymnasium.wrappers.vector is gym.wrappers.vector
        env = gymnasium.make("CartPole-v1")
        assert isinstance(env, gymnasium.Wrapper) and type(env.unwrapped) is CartPoleEnv
        assert isinstance(gymnasium.make_vec("CartPole-v1", 2), gym.vector.CompiledVectorEnv)
        assert (gymnasium.__version__, gym.__version__) == ("1.4.0", gym.version.__version__)
        assert gym.spaces.box.__spec__.name == "gymcore.spaces.box"
        from gymnasium import *
        assert Env is gym.Env and "make" in dir(gymnasium)
    """)


def test_every_backend_has_a_direct_base_with_gymnasiums_name(site):
    """skrl takes any other class for one of Gym's."""
    site.run("""
        import gymcore.as_gymnasium
        from gymcore.vector.sharded import ShardedVectorEnv
        from gymcore.wrappers.batched.env import WrappedVectorEnv
        from gymcore_classic_control.cartpole import CartPoleVectorEnv
        from gymcore_mujoco import MujocoVectorEnv
        from gymcore_ray.env import RayVectorEnv
        from gymcore_safety.batch import VelocityVectorEnv

        for cls in (
            gym.vector.SyncVectorEnv, gym.vector.AsyncVectorEnv, gym.vector.CompiledVectorEnv,
            ShardedVectorEnv, WrappedVectorEnv, CartPoleVectorEnv, MujocoVectorEnv, RayVectorEnv,
            VelocityVectorEnv,
        ):
            assert any(base.__module__.startswith("gymnasium.") for base in cls.__bases__), cls
    """)


def test_what_gymcore_lacks_is_missing_and_never_the_real_one(site):
    site.run("""
        import gymcore.as_gymnasium
        for name in ("gymnasium.experimental", "gymnasium.envs.phys2d.cartpole", "gymnasium.no.x"):
            with raises(ModuleNotFoundError, "gymnasium."):
                __import__(name)
        files = [getattr(module, "__file__", None) or "" for module in list(sys.modules.values())]
        assert not [file for file in files if "site-packages/gymnasium/" in file]
    """)


def test_a_module_does_not_take_the_place_of_the_function_with_its_name(site):
    site.run("""
        import gymcore.as_gymnasium
        import gymnasium.utils.colorize
        from gymnasium.utils import colorize
        assert "red" in colorize("red", "red")
    """)


def test_a_plain_import_changes_nothing(site):
    site.run("""
        import os
        before = os.environ["PYTHONPATH"]
        gym.make("CartPole-v1")
        assert "gymnasium" not in sys.modules and gym.spaces.Box.__module__.startswith("gymcore.")
        import gymnasium
        assert gymnasium.Env is not gym.Env and os.environ["PYTHONPATH"] == before
    """)


@pytest.mark.parametrize("earlier", ["import gymnasium", "from trainer import report"])
def test_coming_too_late_names_the_line_to_move(site, earlier):
    site.write("trainer.py", REPORT)
    script = site.write("late.py", f"import os\n{earlier}\nimport json\n{STAND_IN}\n")
    message = site.python(str(script)).stderr.splitlines()[-1]
    assert message.startswith("ImportError: gymcore cannot stand in for gymnasium")
    assert f"late.py, move line 4 (`{STAND_IN}`) above line 2 (`{earlier}`)" in message


def test_coming_too_late_leaves_the_real_one(site):
    site.run("""
        import gymnasium
        with raises(ImportError, "Move this import above", "restart the kernel"):
            import gymcore.as_gymnasium
        import gymnasium.wrappers.vector
        assert gymnasium.wrappers.vector.__name__ == "gymnasium.wrappers.vector"
    """)


@pytest.mark.parametrize("target", [["site/trainer.py"], ["-m", "trainer"]])
def test_the_launcher_passes_on_arguments_and_the_exit_status(site, target):
    site.write("trainer.py", REPORT)
    done = site.python("-Werror", "-m", "gymcore.as_gymnasium", *target, "-m", "--help", "a b")
    assert (done.stdout, done.stderr) == ("gymcore 1.4.0 ['-m', '--help', 'a b']\n", "")
    assert done.returncode == 3


def test_a_launched_script_finds_its_neighbours(site):
    site.write("project/neighbour.py", "NAME = 'next door'")
    site.write("project/main.py", "import neighbour; print(neighbour.NAME, __name__, __file__)")
    done = site.python("-m", "gymcore.as_gymnasium", "site/project/main.py")
    assert done.stdout == f"next door __main__ {site.folder / 'project/main.py'}\n"


@pytest.mark.parametrize(
    ("words", "message"),
    [([], "SCRIPT | MODULE"), (["trainer"], "write -m before"), (["-m", "nil"], "No module named")],
)
def test_the_launcher_says_what_it_lacks(site, words, message):
    done = site.python("-m", "gymcore.as_gymnasium", *words)
    assert done.returncode
    assert message in done.stderr


CHILDREN = """
import multiprocessing, subprocess, sys
import gymnasium, trainer

def make():
    env = gymnasium.make("CartPole-v1")
    env.report = trainer.report
    return env

if __name__ == "__main__":
    for method in multiprocessing.get_all_start_methods():
        with multiprocessing.get_context(method).Pool(1) as pool:
            print(pool.apply(trainer.report))
        with gymnasium.vector.AsyncVectorEnv([make], context=method) as envs:
            print(*envs.call("report"))
    print(subprocess.check_output([sys.executable, "-m", "trainer"], text=True)[:13])
"""


@pytest.mark.exhaustive
@pytest.mark.parametrize("is_launched", [False, True])
def test_children_follow_under_every_start_method(site, is_launched):
    site.write("trainer.py", REPORT)
    site.write("main.py", CHILDREN if is_launched else f"{STAND_IN}\n{CHILDREN}")
    done = site.python(*["-m", "gymcore.as_gymnasium"] * is_launched, "site/main.py")
    assert done.stdout.splitlines() == ["gymcore 1.4.0"] * (1 + 2 * len(START_METHODS)), done.stderr


def test_ale_py_leaves_our_atari_ids_alone(site):
    site.run("""
        import gymcore.as_gymnasium as gymnasium
        import ale_py
        gymnasium.register_envs(ale_py)
        for env_id in ("ALE/Pong-v5", "PongNoFrameskip-v4", "ale_py:Pong-v4"):
            assert type(gymnasium.make(env_id).unwrapped).__module__.startswith("gymcore_atari")
        assert "PongNoFrameskip-v4" in list(gymnasium.registry)
    """)


def test_without_our_atari_ale_py_brings_its_own(site):
    site.run(
        """
        import gymcore.as_gymnasium as gymnasium
        import ale_py
        env = gymnasium.make("ALE/Pong-v5")
        assert isinstance(env.unwrapped, ale_py.AtariEnv) and env.reset(seed=0)[0].any()
        """,
        GYMCORE_DISABLE_PLUGINS="gymcore-atari",
    )


def test_a_package_can_revive_a_retired_id(site):
    site.run("""
        import gymcore.as_gymnasium as gymnasium
        assert gymnasium.registry.pop("Reacher-v2").id == "Reacher-v2"
        gymnasium.register("Reacher-v2", "gymnasium.envs.classic_control:CartPoleEnv")
        assert gymnasium.spec("Reacher-v2").entry_point.endswith("CartPoleEnv")
        with raises(gymnasium.error.DeprecatedEnv, "Hopper-v5"):
            gymnasium.make("Hopper-v2")
    """)


def test_snapshots_pass_between_the_two_worlds(site):
    build = """
        env = gym.wrappers.FrameStackObservation(gym.make("CartPole-v1"), 2)
        env.unwrapped.spare = gym.spaces.Dict(a=gym.spaces.Text(3), b=gym.spaces.Box(0, 1))
    """
    save = "env.reset(seed=0); gym.snapshot(env).save('state.zip'); print(env.step(0)[0])"
    load = "gym.restore(env, gym.Snapshot.load('state.zip')); print(env.step(0)[0])"
    for first, second in (("", STAND_IN), (STAND_IN, "")):
        expected = site.run(f"\n        {first}{build}    {save}")
        assert site.run(f"\n        {second}{build}    {load}") == expected


AFTERWARDS = """
import atexit, os, pickle, sys

class Mine: ...

atexit.register(lambda: print(len(pickle.dumps(Mine())), sys.argv, sys.path[0]))
print(__package__, __spec__ and __spec__.name, __file__, type(__builtins__), sorted(globals()))
"""


@pytest.mark.parametrize(
    "target", ["site/app/__main__.py", "site/app", "app.zip", "app.pyc", "-m app"]
)
def test_a_launched_program_is_main_as_under_python_even_after_its_last_line(site, target):
    script = site.write("app/__main__.py", AFTERWARDS)
    shutil.make_archive(site.folder.parent / "app", "zip", script.parent)
    py_compile.compile(script, site.folder.parent / "app.pyc")
    expected = site.python(*target.split())
    done = site.python("-m", "gymcore.as_gymnasium", *target.split())
    assert len(expected.stdout.splitlines()) == 2, expected.stderr
    assert (done.stdout, done.stderr) == (expected.stdout, "")
