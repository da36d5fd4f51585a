"""Envs under each of the wrappers."""

import gymnasium
import numpy as np

import gymcore as gym
from tests.support.envs import SHOP

# The env, and the wrappers to put around it.
STACKS = [
    ("CartPole-v1", [("Autoreset", (), {})]),
    ("CartPole-v1", [("DelayObservation", (2,), {})]),
    ("Blackjack-v1", [("DelayObservation", (1,), {})]),
    ("CartPole-v1", [("DtypeObservation", (np.float64,), {})]),
    ("Taxi-v4", [("DtypeObservation", (np.uint16,), {})]),
    ("Pendulum-v1", [("DiscretizeObservation", (5,), {})]),
    ("Pendulum-v1", [("DiscretizeObservation", ((2, 3, 4), True), {})]),
    ("Blackjack-v1", [("FilterObservation", ([2, 0],), {})]),
    ("Blackjack-v1", [("FlattenObservation", (), {})]),
    ("CartPole-v1", [("FrameStackObservation", (3,), {"padding_type": "zero"})]),
    ("CartPole-v1", [("FrameStackObservation", (2,), {"padding_type": np.float32([1, 2, 0, 3])})]),
    ("Blackjack-v1", [("FrameStackObservation", (2,), {})]),
    ("Pendulum-v1", [("MaxAndSkipObservation", (4,), {})]),
    ("CartPole-v1", [("NormalizeObservation", (1e-4,), {}), ("NormalizeReward", (0.9,), {})]),
    ("CartPole-v1", [("ReshapeObservation", ((2, 1, 2),), {})]),
    ("Pendulum-v1", [("RescaleObservation", (np.float32([0, 1, -2]), 3.5), {})]),
    (
        "CartPole-v1",
        [("TimeAwareObservation", (False, True), {}), ("FilterObservation", (["time"],), {})],
    ),
    ("CartPole-v1", [("TimeAwareObservation", (), {})]),
    ("Pendulum-v1", [("ClipAction", (), {})]),
    ("Pendulum-v1", [("RescaleAction", (0.1, 0.8), {})]),
    ("Pendulum-v1", [("DiscretizeAction", (7,), {})]),
    ("Pendulum-v1", [("DiscretizeAction", ((4,), True), {})]),
    ("CartPole-v1", [("StickyAction", (0.4, (1, 3)), {})]),
    ("CartPole-v1", [("RepeatAction", (3,), {})]),
    ("Pendulum-v1", [("ClipReward", (), {"min_reward": -2})]),
    ("Picture", [("GrayscaleObservation", (True,), {}), ("ResizeObservation", ((5, 3),), {})]),
    ("Picture", [("ResizeObservation", ((9, 4),), {}), ("GrayscaleObservation", (), {})]),
]
VECTOR_FORMS = [
    ("Pendulum-v1", "ClipAction", {}),
    ("Pendulum-v1", "RescaleAction", {"min_action": 0.0, "max_action": 1.0}),
    ("Pendulum-v1", "ClipReward", {"min_reward": -3, "max_reward": 0}),
    ("Pendulum-v1", "DtypeObservation", {"dtype": np.float64}),
    ("Pendulum-v1", "RescaleObservation", {"min_obs": 0, "max_obs": 1}),
    ("CartPole-v1", "ReshapeObservation", {"shape": (2, -1)}),
    ("CartPole-v1", "FrameStackObservation", {"stack_size": 3}),
    (SHOP, "FrameStackObservation", {"stack_size": 3, "padding_type": "zero"}),
    (SHOP, "FilterObservation", {"filter_keys": ["stock", "day"]}),
    (SHOP, "FlattenObservation", {}),
]
# Each of these suits any env, in any order, once the observations are flat.
LAYERS = {
    "DelayObservation": {"delay": 2},
    "FrameStackObservation": {"stack_size": 2},
    "NormalizeObservation": {},
    "NormalizeReward": {},
    "RecordEpisodeStatistics": {},
    "RepeatAction": {"num_repeats": 2},
    "StickyAction": {"repeat_action_probability": 0.4, "repeat_action_duration": 2},
    "TimeLimit": {"max_episode_steps": 5},
}
OUTER = ["FrameStackObservation", "NormalizeObservation", "NormalizeReward"]


def wrapped(env, names):
    for name in names:
        env = gym.wrap(env, name, **LAYERS.get(name, {}))
    return env


def play(env, steps):
    """Step with the env's own action space, whose generator is a part of the state."""
    results = []
    for _ in range(steps):
        *result, info = env.step(env.action_space.sample())
        info.get("episode", {}).pop("t", None)
        info.get("final_info", {}).get("episode", {}).pop("t", None)
        results.append((*result, info))
        ended = result[2] | result[3]
        if isinstance(env, gym.Env) and ended:
            results.append(env.reset())
        elif np.any(ended) and env.metadata["autoreset_mode"].value == "Disabled":
            results.append(env.reset(options={"reset_mask": ended}))
    return results


class Pictures:
    metadata = {"render_modes": ["rgb_array"], "render_fps": 30}

    def __init__(self, spaces):
        self.observation_space = spaces.Box(0, 255, (12, 10, 3), np.uint8)
        self.action_space, self.render_mode = spaces.Discrete(2), "rgb_array"

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.render(), {}

    def step(self, action):
        return self.render(), 0.0, False, False, {}

    def render(self):
        return self.np_random.integers(256, size=(12, 10, 3), dtype=np.uint8)


class OurPictures(Pictures, gym.Env):
    def __init__(self):
        super().__init__(gym.spaces)


class TheirPictures(Pictures, gymnasium.Env):
    def __init__(self):
        super().__init__(gymnasium.spaces)


def build(library, env_id, layers):
    if env_id != "Picture":
        env = library.make(env_id)
    elif library is gym:
        env = gym.make(gym.EnvSpec("Picture-v0", f"{__name__}:OurPictures"))
    else:
        env = TheirPictures()
    for name, args, kwargs in layers:
        env = getattr(library.wrappers, name)(env, *args, **kwargs)
    return env
