"""Under the stand-in, a program gets what it gets from Gymnasium and ale-py."""

import textwrap

import pytest

PROGRAM = """
import zlib
import gymnasium as gym
import numpy as np

def show(*results):
    for each in results:
        if isinstance(each, dict):
            show(*sorted(each), *(each[key] for key in sorted(each)))
        elif isinstance(each, np.ndarray) and each.dtype != object:
            print(each.dtype, each.shape, zlib.crc32(each.tobytes()))
        else:
            print(repr(each))

def play(*args, **kwargs):
    try:
        envs = gym.make_vec(*args, **kwargs)
    except (gym.error.Error, TypeError):
        return print("refused")
    show(type(envs).__name__, envs.observation_space, envs.metadata["autoreset_mode"].value)
    show(*envs.reset(seed=0))
    envs.action_space.seed(0)
    for _ in range(70):
        show(*envs.step(envs.action_space.sample()))
    envs.close()
"""


def both_ways(site, script, before=""):
    """Return what the script prints, which must be the same on Gymnasium."""
    script = PROGRAM + textwrap.dedent(script)
    ours, theirs = (
        site.python("-c", first + script)
        for first in (f"{before}\nimport gymcore.as_gymnasium", "import ale_py")
    )
    assert (ours.returncode, theirs.returncode) == (0, 0), ours.stderr + theirs.stderr
    assert ours.stdout.splitlines() == theirs.stdout.splitlines()
    return ours.stdout


def test_make_vec_gives_what_gymnasiums_does(site):
    script = """
        play("ALE/Asterix-v5", 2, max_num_frames_per_episode=200)
        play("ALE/Asterix-v5", 1, "vector_entry_point", stack_num=2, reward_clipping=False)
        play("ALE/Pong-v5", 1, "sync")
        play("ALE/Pong-v5", 1, wrappers=[gym.wrappers.GrayscaleObservation])
        play("ALE/Pong-v5", 1, obs_type="ram")
        import ale_py
        play(gym.make_vec("ale_py:ALE/Pong-v5", 2, img_width=40).spec)
        play("PongNoFrameskip-v4", 1)
    """
    printed = both_ways(site, script, before="import gymcore; gymcore.spec('ALE/Pong-v5')")
    assert "uint8 (2, 4, 84, 84)" in printed
    assert printed.count("refused") == 2


def test_sound_carries_on_across_episodes_and_snapshots(site):
    script = """
        import sys
        env = gym.make("ALE/LaserGates-v5", sound_obs=True)
        for seed in (0, None, None):
            show(env.reset(seed=seed)[0])
            for step in range(17):
                if step == 5 and "gymcore" in sys.modules:
                    saved = gym.snapshot(env)
                    env.reset()
                    gym.restore(env, saved)
                show(env.step(step % 3)[0])
    """
    assert len(set(both_ways(site, script).splitlines())) > 20


def test_each_batch_keeps_its_autoreset_mode_and_refuses_a_snapshot(site):
    site.run("""
        import gymcore.as_gymnasium as gym
        first, second = (
            gym.make_vec("ALE/Pong-v5", autoreset_mode=mode) for mode in ("SameStep", "NextStep")
        )
        assert first.metadata["autoreset_mode"].value == "SameStep"
        assert gym.vector.VectorEnv.metadata == {}
        with raises(gym.error.SnapshotError):
            gym.snapshot(first)
    """)


@pytest.mark.exhaustive
def test_a_patch_of_ale_pys_own_class_is_refused(site):
    site.run("""
        import gymcore.as_gymnasium as gym
        import ale_py
        env, original = gym.make("ALE/Pong-v5"), ale_py.AtariEnv
        methods = {name: each for name, each in vars(original).items() if callable(each)}
        assert len(methods) > 10
        for name, method in methods.items():
            setattr(original, name, lambda *arguments: None)
            with raises(gym.error.UnsupportedOverride, name, "gymcore_atari.AtariEnv"):
                env.reset()
            setattr(original, name, method)
        env.reset()
        ale_py.env.AtariEnv = type("Mine", (original,), {})
        with raises(gym.error.UnsupportedOverride):
            gym.make("ALE/Pong-v5")
        ale_py.env.AtariEnv = original
        ale_py.roms.get_rom_path = lambda game: "elsewhere.bin"
        with raises(gym.error.DependencyNotInstalled, "elsewhere.bin"):
            gym.make("ALE/Pong-v5")
    """)
