"""MO-Gymnasium's envs in gymcore's batches. It picks an OpenGL backend, so it has a process."""

import pytest

pytestmark = pytest.mark.heavy

SCRIPT = """
import random
import warnings

import gymnasium
import mo_gymnasium as mo
import numpy as np
import pytest
from mo_gymnasium.wrappers.vector import MORecordEpisodeStatistics, MOSyncVectorEnv

import gymcore as gym
from gymcore_gymnasium import from_gymnasium, to_gymnasium
from tests.support.compare import assert_same

warnings.simplefilter("ignore")
COMPILED = '''
    breakable-bottles-v0 deep-sea-treasure-v0 fishwood-v0 fruit-tree-v0 mo-mountaincar-v0
    mo-mountaincarcontinuous-v0 water-reservoir-v0
'''.split()
REFUSED = {
    "four-room-v0": "global generator",
    "minecart-v0": "scipy",
    "resource-gathering-v0": "array of <U2",
    "mo-lunar-lander-v3": "Box2D",
    "mo-hopper-v5": "mujoco",
    "mo-reacher-v4": "mujoco",
}


def play(envs, actions):
    random.seed(0)
    np.random.seed(0)
    first = envs.reset(seed=0)[0]
    steps = [envs.step(each)[:4] for each in actions]
    # Its own batch rounds rewards to float32.
    return first, [(step[0], step[1].astype(np.float32), *step[2:]) for step in steps]


for env_id in [*COMPILED, *REFUSED]:
    theirs = MOSyncVectorEnv([lambda: mo.make(env_id, max_episode_steps=25)] * 3)
    theirs.action_space.seed(0)
    actions = [theirs.action_space.sample() for _ in range(60)]
    expected = play(theirs, actions)
    for backend in (None, "compiled") if env_id in COMPILED else (None,):
        with gym.make_vec(env_id, 3, backend, max_episode_steps=25) as envs:
            assert envs.single_reward_space == from_gymnasium(theirs).single_reward_space
            assert_same(play(envs, actions), expected, f"{env_id} on {backend}")
    if env_id in REFUSED:
        with pytest.raises(gym.error.DynamicsError, match=f"(?s){REFUSED[env_id]}.*line .*sync"):
            gym.make_vec(env_id, 3, "compiled")

# Its LinearReward gives numbers, and leaves the reward_space as it was.
treasure, weight = "deep-sea-treasure-v0", np.array([0.75, 0.25])
own = gym.wrappers.vector.LinearReward(gym.make_vec(treasure, 3), weight)
for backend in ("sync", "async"):
    wrappers = [lambda env: mo.wrappers.LinearReward(to_gymnasium(env), weight)]
    with gym.make_vec(treasure, 3, backend, wrappers=wrappers) as envs:
        assert_same(play(envs, [[1, 3, 0]] * 9), play(own, [[1, 3, 0]] * 9))

envs = MORecordEpisodeStatistics(to_gymnasium(gym.make_vec(treasure, 3)))
envs.reset(seed=0)
assert envs.step([1, 0, 0])[4]["episode"]["r"][0] == pytest.approx([0.7, -1])
"""


def test_its_envs_equal_its_own_batch_and_compile_or_say_why_not(site):
    done = site.python("-c", SCRIPT, MUJOCO_GL="disable")
    assert done.returncode == 0, done.stderr
