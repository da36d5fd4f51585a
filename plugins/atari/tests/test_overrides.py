"""Each method and attribute that ale-py's env and Gymnasium's wrapper use has the same effect."""

import ast
import functools
import inspect

import ale_py
import gymnasium
import numpy as np
import pytest

import gymcore as gym
from gymcore_atari import AtariEnv
from gymcore_atari.wrappers import EpisodicLife, FireOnReset
from tests.support.compare import assert_same

PAIRS = (AtariEnv, gym.wrappers), (ale_py.AtariEnv, gymnasium.wrappers)
Action = ale_py.Action


def members_read_by(cls):
    """Return the methods and the other attributes of `self` that the class reads once built."""
    (tree,) = ast.parse(inspect.getsource(cls)).body
    methods = [each for each in tree.body if isinstance(each, ast.FunctionDef)]
    read = {
        node.attr
        for method in methods
        for node in ast.walk(method)
        if method.name != "__init__"
        and isinstance(node, ast.Attribute)
        and isinstance(node.ctx, ast.Load)
        and ast.unparse(node.value) == "self"
    }
    names = {method.name for method in methods if method.name not in ("__init__", "ale")}
    return sorted(names), read - names


def run(env, action=1):
    results = [env.reset(seed=0)]
    return results + [env.step(action) for _ in range(12)]


def noting(method, name, calls):
    @functools.wraps(method)
    def noted(*args, **kwargs):
        calls.append(name)
        return method(*args, **kwargs)

    return noted


@pytest.mark.parametrize("place", ["subclass", "class", "instance"])
@pytest.mark.parametrize("layer", [0, 1], ids=["env", "wrapper"])
def test_overrides_are_called_in_gymnasiums_order(layer, place, monkeypatch):
    names = members_read_by((ale_py.AtariEnv, gymnasium.wrappers.AtariPreprocessing)[layer])[0]
    assert "_get_obs" in names
    logs = []
    for game_class, wrappers in PAIRS:
        classes, calls = [game_class, wrappers.AtariPreprocessing], []
        if place == "subclass":
            classes[layer] = type("Mine", (classes[layer],), {})
        game = classes[0]("pong", frameskip=1, continuous=True)
        layers = game, classes[1](game, noop_max=0)
        layers[1].reset(seed=0)
        holder = layers[layer] if place == "instance" else classes[layer]
        # One at a time, as an overridden `step` would hide a fast path that skips the others.
        for name in names:
            method = noting(getattr(holder, name), name, calls)
            is_static = place != "instance" and name == "map_action_idx"
            with monkeypatch.context() as patch:
                patch.setattr(holder, name, staticmethod(method) if is_static else method)
                layers[1].reset(seed=0 if name.endswith("_game") else None)
                layers[1].step(np.ones(3, np.float32))
        logs.append(calls)
    assert logs[0] == logs[1]
    assert "_get_obs" in logs[0]


def test_the_observation_is_built_before_the_info():
    class Counting(AtariEnv):
        count = 0

        def _get_obs(self):
            self.count += 1
            return super()._get_obs()

        def _get_info(self):
            return {"count": self.count}

    game = Counting("pong", frameskip=1)
    assert game.step(0)[4] == {"count": 1}
    assert gym.wrappers.AtariPreprocessing(game).step(0)[4] == {"count": 5}


ENV_CHANGES = {
    "_action_set": [Action.NOOP, Action.LEFT],
    "_frameskip": (2, 6),
    "_game": "boxing",
    "_game_difficulty": 1,
    "_game_mode": 1,
    "_obs_type": "ram",
    "continuous": True,
    "continuous_action_threshold": 0.99,
    "render_mode": "rgb_array",
    "sound_obs": True,
}
WRAPPER_CHANGES = {
    "frame_skip": 1,
    "grayscale_newaxis": True,
    "noop_max": 9,
    "scale_obs": True,
    "screen_size": (42, 168),
    "terminal_on_life_loss": True,
    "lives": 7,
    "obs_buffer": None,
}


def test_every_attribute_is_covered():
    assert members_read_by(ale_py.AtariEnv)[1] == {*ENV_CHANGES, "ale", "np_random"}
    others = {"ale", "env", "grayscale_obs"}
    assert members_read_by(gymnasium.wrappers.AtariPreprocessing)[1] == {*WRAPPER_CHANGES, *others}


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", ENV_CHANGES)
def test_an_attribute_of_the_env(name):
    results = []
    for game_class, _ in PAIRS:
        game = game_class("pong", continuous=name == "continuous_action_threshold")
        setattr(game, name, ENV_CHANGES[name])
        if name == "continuous":
            game.action_space = gym.spaces.Box(-4, 4, (3,))
        action = np.full(3, 0.9, np.float32) if game.continuous else 1
        results.append(
            (run(game, action), game.get_action_meanings(), game.render_mode and game.render())
        )
    assert_same(*results)


def test_attributes_of_the_wrapper_in_mid_episode():
    results = []
    for game_class, wrappers in PAIRS:
        env = wrappers.AtariPreprocessing(game_class("enduro", frameskip=1), noop_max=0)
        results.append(played := run(env))
        for name, value in WRAPPER_CHANGES.items():
            if name == "obs_buffer":  # which shows if the step ends before its frames are read
                env.frame_skip, env.lives = 4, 7
                played.append(env.step(1))
                env.obs_buffer[1][:50], env.lives = 255, 7
            else:
                setattr(env, name, value)
            played += env.step(1), env.step(1)
        played += run(env)
    assert_same(*results)


def test_a_subclass_edits_the_frames():
    results = []
    for game_class, wrappers in PAIRS:

        class Masked(wrappers.AtariPreprocessing):
            def _get_obs(self):
                for frame in self.obs_buffer:
                    frame[:30] = 0
                return super()._get_obs()

        results.append(run(Masked(game_class("pong", frameskip=1))))
    assert_same(*results)
    assert not results[0][-1][0][:10].any()


def test_results_have_ale_pys_types():
    def types(env):
        first, later = env.reset(seed=0)[1], env.step(1)
        return [
            type(each) for each in (*first.values(), *first["seeds"], *later, *later[4].values())
        ]

    ours, theirs = (
        types(game := game_class("pong", frameskip=1)) + types(wrappers.AtariPreprocessing(game))
        for game_class, wrappers in PAIRS
    )
    assert ours == theirs


class Costly(gym.Wrapper):
    """Charges for each frame, in a dict that it uses again."""

    def step(self, action):
        *results, info = self.env.step(action)
        vars(self).setdefault("info", {}).update(info, cost=1)
        return *results, self.info

    def accumulate_info(self, earlier, later):
        return {**later, "cost": earlier["cost"] + later["cost"]}


def test_the_infos_of_several_steps_accumulate():
    env = gym.wrappers.AtariPreprocessing(Costly(AtariEnv("breakout", frameskip=1)))
    info = env.reset(seed=0)[1]
    assert info["cost"] == info["episode_frame_number"] > 1
    assert env.step(0)[4]["cost"] == 4
    assert FireOnReset(env).reset()[1]["cost"] >= 8


def test_an_outer_wrapper_can_have_an_entry_summed():
    env = gym.wrappers.AtariPreprocessing(gym.make("BreakoutNoFrameskip-v4"))
    env.sum_info("lives")
    env.reset()
    assert env.step(0)[4]["lives"] == 4 * 5


@pytest.mark.parametrize("wrapper", [EpisodicLife, FireOnReset])
def test_a_game_that_ends_within_a_reset_is_reported(wrapper):
    limited = gym.wrappers.TimeLimit(AtariEnv("breakout"), 2)
    env = wrapper(gym.wrappers.RecordEpisodeStatistics(limited))
    info = env.reset()[1]
    if wrapper is EpisodicLife:
        env.step(0)
        info = env.reset()[1]
    assert info["episode"]["l"] == 2
