"""Real packages of envs. They print notices and pick OpenGL backends, so each has a process."""

import textwrap

import pytest

pytestmark = pytest.mark.heavy

HELPERS = """
import gymnasium
import numpy as np
from tests.support.compare import assert_same, assert_same_run

def episode(env):
    env.action_space.seed(0)
    assert env.reset(seed=0)[0] in env.observation_space
    steps = []
    while not steps or not any(steps[-1][2:4]):
        steps.append(env.step(env.action_space.sample()))
        assert steps[-1][0] in env.observation_space
    return steps
"""


@pytest.fixture
def run(site):
    def run(script, **variables):
        source = "import gymcore as gym" + HELPERS + textwrap.dedent(script)
        done = site.python("-c", source, **variables)
        assert done.returncode == 0, done.stderr

    return run


def test_minigrid(run):
    run("""
        env = gym.make("minigrid:MiniGrid-Empty-5x5-v0", render_mode="rgb_array")
        assert episode(env)[-1][0]["mission"] == "get to the green goal square"
        assert env.render().shape == (160, 160, 3) and env.unwrapped.width == 5
        assert_same_run(env, gymnasium.make("MiniGrid-Empty-5x5-v0"), steps=120)
        flat = gym.wrappers.FlattenObservation(gym.wrappers.FilterObservation(env, ["image"]))
        assert episode(flat)[0][0].shape == (147,)

        env_id = "MiniGrid-Fetch-5x5-N2-v0"  # its missions vary
        with gym.make_vec(env_id, 2, "async", {"context": "spawn"}) as envs:
            assert_same_run(envs, gymnasium.make_vec(env_id, 2, "sync"))
    """)


def test_gymnasium_robotics_with_hindsight_replay(overlay):
    script = """
        import gymnasium_robotics
        gym.register_envs(gymnasium_robotics)
        env = gym.wrappers.RecordEpisodeStatistics(gym.make("FetchPickAndPlace-v4"))
        steps = episode(env)
        seen, reward, _, truncated, info = steps[-1]
        assert truncated and len(steps) == info["episode"]["l"] == 50
        compute_reward = env.unwrapped.compute_reward
        assert compute_reward(seen["achieved_goal"], seen["desired_goal"], info) == reward == -1
        assert compute_reward(seen["achieved_goal"], seen["achieved_goal"], info) == 0

        from stable_baselines3 import SAC, HerReplayBuffer
        from gymcore_gymnasium import to_sb3
        makers = [lambda: gym.make("FetchReach-v4")] * 2
        envs = to_sb3(gym.vector.AsyncVectorEnv(makers, context="spawn", num_workers=1))
        model = SAC("MultiInputPolicy", envs, buffer_size=1000, learning_starts=104,
                    batch_size=16, replay_buffer_class=HerReplayBuffer, seed=0)
        model.learn(110)
        assert set(model.replay_buffer.sample(200).rewards.flatten().tolist()) == {0.0, -1.0}
        envs.close()
    """
    overlay("robotics").run(HELPERS + textwrap.dedent(script))


def test_mo_gymnasium_alone_and_in_batches(run):
    run("""
        from gymcore_gymnasium import from_gymnasium
        env_id = "deep-sea-treasure-v0"
        env = gym.make(f"mo_gymnasium:{env_id}")
        assert all(step[1].shape == (2,) and step[1][1] == -1 for step in episode(env))

        import mo_gymnasium
        from mo_gymnasium.wrappers.vector import MOSyncVectorEnv
        theirs = from_gymnasium(MOSyncVectorEnv([lambda: mo_gymnasium.make(env_id)] * 3))
        workers = gym.make_vec(env_id, 3, "async", {"context": "spawn"})
        for envs in (gym.make_vec(env_id, 3), workers):
            assert_same(envs.reset(seed=0)[0], theirs.reset(seed=0)[0])
            theirs.action_space.seed(0)
            treasure = 0
            for _ in range(40):
                actions = theirs.action_space.sample()
                rewards = envs.step(actions)[1]
                assert rewards.shape == (3, 2) and (rewards == theirs.step(actions)[1]).all()
                treasure += rewards[:, 0].sum()
            assert treasure > 0
            envs.close()
    """)


def test_dm_control_through_shimmy(run):
    run(
        """
        env_id = "dm_control/cartpole-balance-v0"
        env = gym.wrappers.FlattenObservation(gym.make(f"shimmy:{env_id}"))
        steps = episode(env)
        assert len(steps) == 1000 and steps[-1][2:4] == (False, True)
        assert 0 < sum(step[1] for step in steps) < 1000
        with gym.make_vec(env_id, 2, "async", {"context": "spawn", "num_workers": 1}) as envs:
            theirs = gymnasium.make(env_id).reset(seed=1)[0]
            assert_same(envs.reset(seed=0)[0]["position"][1], theirs["position"])
        """,
        MUJOCO_GL="disable",
    )


def test_an_installed_package_needs_no_import(site):
    script = """
import sys
import gymcore as gym
gym.make("MiniGrid-FourRooms-v0").reset()
assert not {"highway_env", "mo_gymnasium", "gymnasium_robotics", "shimmy"} & set(sys.modules)

from minigrid.wrappers import ImgObsWrapper
envs = gym.make_vec("MiniGrid-FourRooms-v0", 2, wrappers=[ImgObsWrapper])
assert envs.reset(seed=0)[0].shape == (2, 7, 7, 3)
gym.pprint_registry()
"""
    done = site.python("-c", script, GYMCORE_DISABLE_PLUGINS="", MUJOCO_GL="disable")
    assert done.returncode == 0, done.stderr
    groups = {part.split()[1]: part for part in done.stdout.strip().split("\n\n")}
    examples = {
        "minigrid": "BabyAI-GoToLocal-v0",
        "highway-env": "parking-v0",
        "mo-gymnasium": "minecart-v0",
        "gymnasium-robotics": "PointMaze_UMaze-v3",
        "Shimmy": "dm_control/cartpole-balance-v0",
    }
    assert [name for name, env_id in examples.items() if env_id not in groups[name]] == []


@pytest.mark.parametrize(
    "module", ["minigrid", "highway_env", "mo_gymnasium", "gymnasium_robotics", "shimmy"]
)
def test_each_id_of_a_known_package_leads_to_it(run, module):
    script = f"""
        before = set(gymnasium.registry)
        import {module}
        from gymcore_gymnasium_plugin import ids, packages
        own = [key for key in set(gymnasium.registry) - before if key in ids.listed()]
        own = [key for key in own if ids.listed()[key].startswith({module!r})]
        (known,) = [each for each in packages.installed() if each.module == {module!r}]
        lost = [key for key in own if not key.startswith(known.prefixes)]
        assert own and not lost, lost
    """
    run(script, GYMCORE_DISABLE_PLUGINS="", MUJOCO_GL="disable")
