"""The three ways to start: the runner, the import that stands in, and the plain import."""

import pytest

CHILDREN = """
import multiprocessing, subprocess, sys
import gym, gymnasium

def report():
    import gym, gymnasium
    return gymnasium.__version__, gym.__version__, gym.make.__module__.split(".")[0]

def build():
    return gymnasium.wrappers.RecordEpisodeStatistics(gymnasium.make("CartPole-v1", 2))

if __name__ == "__main__":
    method = sys.argv[1]
    with multiprocessing.get_context(method).Pool(1) as pool:
        print(*pool.apply(report))
    envs = gymnasium.vector.AsyncVectorEnv([build] * 2, context=method)
    envs.reset(seed=0)
    envs.step([0, 1])
    print([info["episode"]["r"].item() for info in envs.step([0, 1])[4]["final_info"]], flush=True)
    envs.close()
    subprocess.run([sys.executable, "-c", "import gym; print(gym.__version__)"], check=True)
"""


def output(done):
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


@pytest.mark.exhaustive
@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_the_runner_reaches_child_processes(site, method):
    done = site.python("-m", "gymcore_legacy", site.write("train.py", CHILDREN), method)
    assert output(done) == ["0.29.1 0.26.2 gymcore_legacy", "[2.0, 2.0]", "0.26.2"]


def test_the_runner_passes_on_arguments_and_the_exit_status(site):
    site.write("tool.py", "import sys, gym; print(sys.argv[1:], gym.__version__); sys.exit(3)")
    done = site.python("-m", "gymcore_legacy", "-m", "tool", "--help", "a b")
    assert (done.returncode, done.stdout) == (3, "['--help', 'a b'] 0.26.2\n")


def test_one_import_stands_in_for_both_libraries(site):
    site.run("""
        import gymcore_legacy.as_gymnasium as old
        import gym as gym26, gymnasium, gymcore, gymcore_legacy
        from gym.envs.classic_control.cartpole import CartPoleEnv
        from gym.wrappers.frame_stack import LazyFrames
        from gymnasium.spaces.box import Box

        assert old is gymnasium and gymcore.__version__ != old.__version__ == "0.29.1"
        assert Box is gym26.spaces.Box is gymcore.spaces.Box
        assert LazyFrames is gymcore_legacy.wrappers.LazyFrames
        assert type(old.make("CartPole-v1").unwrapped) is CartPoleEnv
        assert CartPoleEnv().reward_range == (-float("inf"), float("inf"))
        for library, shape in (gymnasium, (1,)), (gym26, ()):
            env = library.wrappers.RecordEpisodeStatistics(library.make("CartPole-v1", 1))
            env.reset()
            assert env.step(0)[4]["episode"]["r"].shape == shape
    """)


def test_the_plain_import_changes_nothing_outside_it(site):
    site.run("""
        import os
        before = list(sys.path), dict(os.environ)
        import gymcore_legacy as old
        assert (sys.path, os.environ) == before
        assert old.make("CartPole-v1").gravity == 9.8
        assert not hasattr(gym.make("CartPole-v1"), "gravity")
        assert not hasattr(gym.Env, "reward_range")
        assert not {"gymnasium", "gym", "pygame", "cv2", "av", "llvmlite"} & set(sys.modules)
        import gymnasium
        assert gymnasium.__version__.startswith("1.")
    """)


@pytest.mark.parametrize(
    ("first", "words"),
    [
        ("gymnasium", "already imported"),
        ("gym", "already imported"),
        ("gymcore.as_gymnasium", "gymcore already does"),
    ],
)
def test_a_refused_stand_in_leaves_the_process_as_it_was(site, first, words):
    site.write("gym.py", "")
    site.run(f"""
        import os, {first}
        def state():
            return list(sys.path), dict(os.environ), {{"gym", "gymnasium"}} & set(sys.modules)
        before = state()
        with raises(ImportError, {words!r}):
            import gymcore_legacy.as_gymnasium
        assert state() == before
    """)


def test_an_old_package_registers_its_envs_only_for_an_unknown_id(site):
    entries = site.install("attic", "", requires="gym")
    entries.write_text("[gym.envs]\nAttic = attic.old:register\n")
    site.write(
        "attic/old.py", "import gym\ndef register(): gym.register('Tiny-v0', 'attic.envs:Tiny')"
    )
    site.run("""
        import gymcore_legacy.as_gymnasium as old
        with warns("CartPole-v1"):
            old.make("CartPole")
        with raises(old.error.DeprecatedEnv):
            old.make("Pendulum-v0")
        assert "attic.old" not in sys.modules
        warnings.simplefilter("ignore")  # other installed packages load too
        assert old.make("Attic/Tiny-v0").reset() == (0, {})
    """)


def install_old_package(site, group, source=""):
    entries = site.install("attic", "", requires="gym")
    entries.write_text(f"[{group}.envs]\n__root__ = attic.old:register\n")
    function = "def register(): [gym.register(n, 'attic.envs:Tiny') for n in ('A-v0', 'B-v0')]"
    site.write("attic/old.py", f"import gym\n{source}\n{function}")


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    "found",
    [
        "'A-v0' in old.registry",
        "'A-v0' in [*iter(old.registry)]",
        "'A-v0' in old.pprint_registry(disable_print=True)",
    ],
)
def test_an_old_packages_ids_are_in_the_registry_before_any_make(site, found):
    install_old_package(site, "gym", "'A-v0' in gym.registry")
    site.run(f"import gymcore_legacy.as_gymnasium as old, attic.old; assert {found}")


@pytest.mark.parametrize("group", ["gym", "gymnasium"])
def test_an_old_package_does_not_replace_the_users_spec(site, group):
    install_old_package(site, group)
    site.run("""
        import gymcore_legacy.as_gymnasium as old
        old.register("A-v0", "attic.envs:Tiny", max_episode_steps=4)
        assert "B-v0" in old.registry
        with raises(old.error.NameNotFound):
            old.make("Nothing-v0")
        assert old.spec("A-v0").max_episode_steps == 4
    """)


@pytest.mark.parametrize("group", ["gym", "gymnasium"])
def test_an_old_package_can_be_turned_off(site, group):
    install_old_package(site, group)
    script = """
        import gymcore_legacy.as_gymnasium as old
        with raises(old.error.NameNotFound):
            old.make("A-v0")
        assert "attic.old" not in sys.modules
    """
    site.run(script, GYMCORE_DISABLE_PLUGINS="attic-dist,highway-env")


@pytest.mark.heavy
def test_stable_baselines_trains_with_worker_processes(site):
    script = """
        import gymnasium as gym
        from stable_baselines3 import PPO
        from stable_baselines3.common.env_util import make_vec_env
        from stable_baselines3.common.vec_env import SubprocVecEnv

        if __name__ == "__main__":
            envs = make_vec_env("LunarLander-v2", 1, seed=0, vec_env_cls=SubprocVecEnv)
            model = PPO("MlpPolicy", envs, n_steps=256, n_epochs=1, seed=0).learn(256)
            print(gym.__version__, model.num_timesteps, len(model.ep_info_buffer) > 0)
            envs.close()
    """
    done = site.python("-m", "gymcore_legacy", site.write("train.py", script))
    assert output(done) == ["0.29.1 256 True"]


@pytest.mark.heavy
@pytest.mark.parametrize("module", ["gymcore_legacy", "gymcore_legacy.as_gymnasium"])
def test_another_packages_env_needs_no_import(site, module):
    script = f"""
        import {module} as gym
        envs = gym.vector.make("MiniGrid-Empty-5x5-v0", 2, False, max_steps=1)
        envs.reset(seed=0)
        print(envs.step([2, 0])[4]["final_observation"][1]["direction"], *envs.get_attr("width"))
    """
    done = site.python(site.write("play.py", script), GYMCORE_DISABLE_PLUGINS="")
    assert output(done)[-1] == "3 5 5"
