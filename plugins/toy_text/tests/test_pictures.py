"""The "rgb_array" and "human" modes."""

import subprocess
import sys

import gymnasium
import numpy as np
import pygame
import pytest

import gymcore

IDS = ["FrozenLake-v1", "FrozenLake8x8-v1", "CliffWalking-v1", "Taxi-v4", "Blackjack-v1"]


def started(env_id, lib=gymcore, **kwargs):
    env = lib.make(env_id, render_mode="rgb_array", **kwargs)
    env.reset(seed=0)
    return env


@pytest.mark.parametrize(
    ("env_id", "kwargs"),
    [*((env_id, {}) for env_id in IDS), ("FrozenLake-v1", {"desc": ["SFFFFHFFFFG"] * 3})],
)
def test_frames_are_new_arrays_of_gymnasiums_size(env_id, kwargs):
    with started(env_id, **kwargs) as ours, started(env_id, gymnasium, **kwargs) as theirs:
        frame = ours.render()
        assert (frame.shape, frame.dtype) == (theirs.render().shape, np.uint8)
        kept = frame.copy()
        frame[:] = 0
        assert np.array_equal(ours.render(), kept)


@pytest.mark.parametrize("env_id", ["FrozenLake-v1", "CliffWalking-v1", "Taxi-v4"])
def test_every_state_has_its_own_picture(env_id):
    env, pictures = started(env_id), set()
    for state in range(env.observation_space.n):
        env.unwrapped.s = state
        pictures.add(hash(env.render().tobytes()))
    assert len(pictures) == env.observation_space.n


def test_the_walker_is_drawn_in_its_own_square():
    env = started("FrozenLake-v1", desc=["SFF", "FFG"], is_slippery=False)
    env.step(1)
    before = env.render()
    env.step(2)
    rows, columns = np.nonzero((env.render() != before).any(axis=2))
    assert set(zip(rows // 64, columns // 64, strict=True)) == {(1, 0), (1, 1)}


def test_a_lake_with_more_tiles_than_pixels_is_drawn():
    assert started("FrozenLake-v1", desc=["S" + "F" * 600 + "G"]).render().shape == (64, 512, 3)


def test_the_card_table_shows_all_but_the_hidden_card():
    env = started("Blackjack-v1")

    def picture(player, dealer, suit="S"):
        game = env.unwrapped
        game.player, game.dealer, game.dealer_top_card_suit = player, dealer, suit
        return env.render().tobytes()

    pictures = {picture([5, 6], [2, 3], suit) for suit in "CDHS"}
    pictures |= {picture(player, [4, 3]) for player in ([5, 6], [1, 6], [1] * 22)}
    assert len(pictures) == 7
    assert picture([5, 6], [2, 9]) in pictures


@pytest.mark.exhaustive
@pytest.mark.parametrize("env_id", IDS)
def test_a_batch_draws_what_single_envs_draw(env_id):
    envs, env = gymcore.make_vec(env_id, 2, render_mode="rgb_array"), started(env_id)
    envs.reset(seed=0)
    envs.step([1, 0])
    env.step(1)
    assert np.array_equal(envs.render()[0], env.render())


@pytest.mark.parametrize("env_id", IDS)
def test_human_mode_shows_the_picture(env_id, monkeypatch):
    windows, open_window = [], pygame.Window

    def open_and_keep(*args, **kwargs):
        windows.append(open_window(*args, **kwargs))
        return windows[-1]

    monkeypatch.setattr(pygame, "Window", open_and_keep)
    with gymcore.make(env_id, render_mode="human") as env:
        env.reset(seed=0)
        (window,) = windows
        shown = pygame.surfarray.array3d(window.get_surface()).swapaxes(0, 1)
    assert np.array_equal(shown, started(env_id).render())


def test_only_pictures_need_pygame():
    script = f"""
import sys
sys.modules["pygame"] = None
import gymcore
for env_id in {IDS}:
    env = gymcore.make(env_id, render_mode="ansi")
    env.reset()
    assert env.render()
assert "llvmlite" not in sys.modules
env.unwrapped.draw("rgb_array")
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "DependencyNotInstalled" in run.stderr.splitlines()[-1]
    assert "gymcore[render]" in run.stderr
