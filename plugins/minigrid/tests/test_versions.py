"""The versions that the package has retired keep their episodes."""

import hashlib
import json

import numpy as np
import pytest

import gymcore as gym
from gymcore_minigrid.actions import DONE, PICKUP
from plugins.minigrid.tests.solver import disturb

# Recorded from Minigrid 3.3.0, for the actions of `disturb`.
DIGESTS = {
    "GoToObject-6x6-N2": "4752de4674a27dec",
    "GoToObject-8x8-N2": "4090f260d880fc5f",
    "PutNear-6x6-N2": "57c2b305a360541d",
    "PutNear-8x8-N3": "a226c75161c8462c",
}


def digest_of(env):
    digest = hashlib.sha256()
    for seed in range(40):
        env.reset(seed=seed)
        for action in disturb(env.unwrapped, np.random.default_rng(seed)):
            seen, reward, *flags, _ = env.step(action)
            rest = seen["direction"], seen["mission"], reward, *flags
            digest.update(seen["image"].tobytes() + repr(rest).encode())
            if any(flags):
                break
    return digest.hexdigest()[:16]


@pytest.mark.parametrize("name", DIGESTS)
def test_version_0_is_outdated_and_keeps_its_episodes(name):
    with pytest.warns(DeprecationWarning, match=f"succeeded by MiniGrid/{name}-v1"):
        env = gym.make(f"MiniGrid/{name}-v0")
    assert digest_of(env) == DIGESTS[name]


@pytest.mark.parametrize(("task", "count"), [("GoToObject", 2), ("PutNear", 3)])
def test_a_stored_spec_of_version_0_keeps_its_episodes(task, count):
    name = f"{task}-8x8-N{count}"
    stored = {
        "id": f"MiniGrid/{name}-v0",
        "entry_point": f"gymcore_minigrid.tasks:{task}Env",
        "kwargs": {"size": 8, "numObjs": count},
        "additional_wrappers": [],
    }
    assert digest_of(gym.make(gym.EnvSpec.from_json(json.dumps(stored)))) == DIGESTS[name]


def test_version_1_does_not_pay_for_a_target_that_was_taken():
    env = gym.make("MiniGrid/GoToObject-6x6-N2-v1")
    for actions, reward in (([DONE], 0.995), ([PICKUP, DONE], 0)):
        env.reset(seed=14)
        assert [env.step(action)[1:3] for action in actions][-1] == (reward, True)
