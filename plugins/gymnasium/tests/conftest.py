import sys
from pathlib import Path

import pytest

from tests.support.site import Site

REQUIREMENTS = Path(__file__).parent / "requirements"

# A third party's package, which knows only Gymnasium.
THIRD_PARTY = """
import gymnasium
import numpy as np

class Word(gymnasium.Space):
    def __init__(self, words):
        super().__init__(dtype=str)
        self.words = words

    def sample(self):
        return self.words[self.np_random.integers(len(self.words))]

    def contains(self, x):
        return x in self.words

    def __eq__(self, other):
        return isinstance(other, Word) and other.words == self.words

class Walk(gymnasium.Env):
    metadata = {"render_modes": ["ansi"], "render_fps": 4}

    def __init__(self, stride=1.0, render_mode=None):
        self.stride, self.render_mode = stride, render_mode
        self.action_space = gymnasium.spaces.Discrete(2)
        place = gymnasium.spaces.Box(-99, 99, (1,))
        self.observation_space = gymnasium.spaces.Dict(place=place, goal=Word(["east", "west"]))

    def seen(self):
        return {"place": np.array([self.place], np.float32), "goal": self.goal}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = self.np_random.random()
        self.goal = ["east", "west"][self.np_random.integers(2)]
        return self.seen(), {}

    def step(self, action):
        self.place += self.stride * (2 * action - 1)
        return self.seen(), self.earned(), bool(abs(self.place) > 3), False, {"at": self.place}

    def earned(self):
        return float(self.place)

    def render(self):
        return self.goal

class Errand(Walk):
    reward_space = gymnasium.spaces.Box(-99, 99, (2,), np.float64)

    def earned(self):
        return np.array([self.place, -1.0])

gymnasium.register("Walk-v2", "walks:Walk", max_episode_steps=6, kwargs={"stride": 1.5})
gymnasium.register("town/Errand-v0", Errand, max_episode_steps=6, disable_env_checker=True)
"""


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path / "site")
    site.write("walks.py", THIRD_PARTY)
    return site


@pytest.fixture
def walks(site, monkeypatch):
    """Import the third party's package, and forget it afterwards."""
    import gymnasium

    monkeypatch.syspath_prepend(site.folder)
    yield __import__("walks")
    del sys.modules["walks"], gymnasium.registry["Walk-v2"], gymnasium.registry["town/Errand-v0"]


@pytest.fixture
def overlay(overlay):
    """Return a function that installs `requirements/NAME.txt`."""
    return lambda name: overlay(REQUIREMENTS / f"{name}.txt")
