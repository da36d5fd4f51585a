"""Each check finds its fault, and says how to mend it."""

import json
import random
import threading
from dataclasses import dataclass, field

import numpy as np
import pytest

import gymcore as gym
from gymcore.cli import main
from gymcore.dynamics import Dynamics, DynamicsEnv
from gymcore.spaces import Box, Discrete, MultiDiscrete
from gymcore.testing import Conformance, run_checks
from tests.support.site import listing


class Walk(gym.Env):
    metadata = {"render_modes": ["ansi"], "render_fps": 4}
    observation_space, action_space = Box(-np.inf, np.inf, (1,)), Discrete(2)

    def __init__(self, render_mode=None, **unused):
        self.render_mode = render_mode

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.time = self.np_random.random(), 0
        return self.seen(), {}

    def step(self, action):
        self.place, self.time = self.place + self.np_random.random(), self.time + 1
        return self.seen(), 1.0, self.time >= 9, False, {}

    def seen(self):
        return np.float32([self.place])

    def render(self):
        return str(self.place)


class ForgetsSuper(Walk):
    def reset(self, *, seed=None, options=None):
        return super().reset()


class DrawsGlobally(Walk):
    def seen(self):
        return np.float32([random.random()])


class LeavesItsSpaceLate(Walk):
    observation_space = Box(0, 4, (1,))


class ClaimsStrictness(Walk):
    strict_actions = True


class RendersAtRandom(Walk):
    def render(self):
        return str(self.np_random.random())


class LacksAMode(Walk):
    metadata = {"render_modes": ["ansi", "rgb_array"], "render_fps": 4}


class Forgetful(Walk, gym.utils.EzPickle):
    def __init__(self, render_mode=None):
        gym.utils.EzPickle.__init__(self, render_mode)
        Walk.__init__(self, render_mode)
        self.place = self.time = 0


class Locked(Walk):
    def __init__(self, render_mode=None):
        super().__init__(render_mode)
        self.lock = threading.Lock()


class SharesItsPlace(Walk):
    shared = [0.0]
    place = property(lambda self: self.shared[0], lambda self, x: self.shared.__setitem__(0, x))


@dataclass
class Ladder:
    rewards: np.ndarray = field(default_factory=lambda: np.ones(30))
    tallest: int = 99


def climb(p, height, action, rng):
    height = height + 1 if action[0] else 0
    return height, p.rewards[height], False  # a random walk hardly ever gets this high


class Climbs(DynamicsEnv):
    dynamics = Dynamics(
        parameters=Ladder, initial=lambda p, rng: 0, transition=climb, observation=lambda p, s: s
    )

    def __init__(self, **parameters):
        super().__init__(**parameters)
        self.observation_space, self.action_space = Discrete(self.tallest), MultiDiscrete([2])


def failures(env, **options):
    gym.register("Checked-v0", f"{__name__}:{env.__name__}", max_episode_steps=50, **options)
    return {each.check: each for each in run_checks("Checked-v0") if each.status == "failed"}


def test_a_sound_env_passes():
    assert failures(Walk) == {}


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("env", "check", "words"),
    [
        (ForgetsSuper, "api", "the same seed"),
        (DrawsGlobally, "seeding", "self.np_random"),
        (LeavesItsSpaceLate, "spaces", "not in Box"),
        (ClaimsStrictness, "bad_actions", "check_action"),
        (RendersAtRandom, "rendering", "changes the episode"),
        (LacksAMode, "rendering", "rgb_array"),
        (Forgetful, "pickling", "EzPickle"),
        (Locked, "snapshots", "Locked.lock"),
        (SharesItsPlace, "snapshots", "does not resume"),
        (SharesItsPlace, "batch", "not the single env"),
    ],
)
def test_a_fault_is_found(env, check, words):
    outcome = failures(env)[check]
    assert words in f"{outcome.reason} {outcome.advice}"


def test_an_argument_that_json_cannot_hold_is_found():
    assert list(failures(Walk, kwargs={"bonus": print})) == ["spec"]


def test_a_nondeterministic_env_is_not_compared():
    assert failures(DrawsGlobally, nondeterministic=True) == {}


@pytest.mark.exhaustive
def test_a_rare_index_out_of_range_is_found_with_its_line():
    [(check, outcome)] = failures(Climbs).items()
    assert check == "rules"
    assert "IndexError" in outcome.reason
    assert f'File "{__file__}"' in outcome.reason
    assert "p.rewards[height]" in outcome.reason


def test_a_rare_observation_outside_the_space_is_found():
    found = failures(Climbs, kwargs={"rewards": np.ones(99), "tallest": 30})
    assert "not in Discrete(30)" in found["rules"].reason


def test_the_suite_fails_as_the_command_does(capsys):
    gym.register("Locked-v0", Locked)
    with pytest.raises(AssertionError, match=r"(?s)Locked\.lock.*To mend it"):
        Conformance().test_snapshots("Locked-v0")
    assert main(["check", "Locked-v0"]) == 1
    assert "FAILED  snapshots" in capsys.readouterr().out
    assert main(["check", "Locked-v0", "--json"]) == 1
    report = json.loads(capsys.readouterr().out)
    tests = {name.removeprefix("test_") for name in dir(Conformance) if name.startswith("test_")}
    assert {row["check"] for row in report["checks"]} == tests - {"claims"}
    assert report["passed"] is False


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("source", "claims", "words"),
    [
        (None, ["mine", "idle"], "claims 'idle'"),
        (listing("mine", "other/Tiny-v0"), ["mine"], "without claiming"),
        (listing("missing", "mine/Tiny-v0"), ["mine"], "missing.envs:Tiny"),
    ],
)
def test_claims_are_held_against_what_is_registered(site, source, claims, words):
    site.install("mine", source, namespaces=claims)
    done = site.python("-m", "gymcore", "check", "Mine_Dist", "--json")
    first = json.loads(done.stdout)["checks"][0]
    assert (done.returncode, first["check"], first["status"]) == (1, "claims", "failed")
    assert words in first["reason"]


def test_an_unknown_target_gets_both_hints(capsys):
    assert main(["check", "gymcore-toytext"]) == main(["check", "Cartpole-v1"]) == 1
    plugin, env = capsys.readouterr().err.splitlines()
    assert "'gymcore-toy-text'" in plugin
    assert "'CartPole-v1'" in env


def test_plugins_shows_each_state(site):
    site.install("good")
    site.install("off")
    site.install("bad", "raise RuntimeError('no licence')")
    site.install("worse", "x = 1", backends={"far": "worse:x"})
    for name in ("one", "two"):
        site.install(name, listing(name, "same/Tiny-v0"), namespaces=["same"])
    text, data = (
        site.python("-m", "gymcore", "plugins", *flag, GYMCORE_DISABLE_PLUGINS="off-dist").stdout
        for flag in ((), ("--json",))
    )
    rows = {row["name"].removesuffix("-dist"): row for row in json.loads(data)["plugins"]}
    states = [rows[name]["state"] for name in ("good", "off", "bad", "worse", "one", "two")]
    assert states == ["fine", "disabled", "broken", "broken", "in conflict", "in conflict"]
    assert "no licence" in rows["bad"]["reason"]
    assert (rows["good"]["version"], rows["good"]["location"]) == ("1.2", str(site.folder))
    assert rows["good"]["claims"] == [
        {"group": "gymcore.namespaces", "name": "good", "value": "good"}
    ]
    assert "one-dist 1.2: in conflict" in text
