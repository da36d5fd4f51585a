"""RLlib, the old Gyms and Gymnasium 1.0, each laid over the project's own packages."""

import pytest

from tests.support import loopback
from tests.support.examples import running_examples

pytestmark = pytest.mark.heavy


def test_rllib_trains_for_one_iteration(overlay):
    with running_examples("docs/gymnasium.md", __file__) as [example]:
        script = f"""
import gymnasium, ray

assert gymnasium.__version__ == "1.2.2"
ray.init("local", num_cpus=1, include_dashboard=False, object_store_memory=100_000_000)
try:
    exec({example!r})
finally:
    ray.shutdown()
assert result["env_runners"]["num_env_steps_sampled"] >= 256
assert result["env_runners"]["episode_return_mean"] == -1  # so it got the example's argument
assert result["learners"]["default_policy"]["total_loss"] != 0
"""
        overlay("rllib").run(script, through=loopback.command)


OLD_GYM = """
import gym as old, gymcore as gym, numpy as np
from gymcore.utils.env_checker import check_env
from gymcore_gymnasium import from_gym, from_gymnasium, to_gymnasium
from tests.support.compare import assert_same, assert_same_run

def ending(env, act):
    env.reset(seed=0)
    for count in range(1, 300):
        *_, terminated, truncated, info = env.step(act)
        if terminated or truncated:
            return count, terminated, truncated, info

# Four values, with seed() and render(mode). Gym 0.26 has envs like this too.
class Dice(old.Env):
    metadata = {"render.modes": ["ansi", "human"], "video.frames_per_second": 7}
    action_space = old.spaces.MultiBinary(2)
    observation_space = old.spaces.Tuple(
        [old.spaces.MultiDiscrete([6]), old.spaces.Dict(luck=old.spaces.Discrete(2))]
    )
    rng, shown = np.random.RandomState(), 0

    def seed(self, seed=None):
        self.rng = np.random.RandomState(seed)

    def reset(self):
        return self.rng.randint(6, size=1), {"luck": 1}

    def step(self, action):
        return self.reset(), 1.0, bool(action[0]), {"TimeLimit.truncated": bool(action[1])}

    def render(self, mode="human"):
        self.shown += 1
        return f"dice in {mode}"

dice = gym.make("GymV21Environment-v0", env=Dice(), render_mode="ansi")
assert_same(dice.reset(seed=3), ((np.random.RandomState(3).randint(6, size=1), {"luck": 1}), {}))
assert dice.step([1, 0])[2:] == (True, False, {}) and dice.step([1, 1])[2:] == (False, True, {})
assert dice.render() == "dice in ansi" and dice.metadata["render_fps"] == 7
shown = from_gym(Dice(), "human")
shown.reset(), shown.step([0, 0])
assert shown.unwrapped.shown == 2
with raises(gym.error.UnsupportedMode, "'rgb_array'"):
    from_gym(Dice(), "rgb_array")
with raises(ValueError, "takes none"):
    dice.reset(options={"loaded": True})
with raises(TypeError, "goes through from_gym"):
    from_gymnasium(Dice())

car = gym.make(ID, env_id="MountainCar-v0")
assert car.observation_space == gym.make("MountainCar-v0").observation_space
assert ending(car, 1) == (200, False, True, {})
pole = gym.make(ID, env_id="CartPole-v1")
assert ending(pole, 1)[1:3] == (True, False) and pole.np_random_seed == 0
pole.set_wrapper_attr("gravity", 1.0)
assert pole.unwrapped.bridged.unwrapped.gravity == 1.0
lake = gym.make(ID, env_id="FrozenLake-v1", make_kwargs={"map_name": "8x8"}, render_mode="ansi")
lake.reset(seed=0)
assert lake.observation_space.n == 64 and "FFFFFFFF" in lake.render()
check_env(from_gym(old.make("CartPole-v1").unwrapped), skip_render_check=True)
with gym.make_vec(ID, 2, "async", {"context": "spawn"}, env_id="CartPole-v1") as envs:
    assert_same_run(envs, gym.make_vec(ID, 2, env_id="CartPole-v1"))
"""


def test_gym_0_21(overlay):
    overlay("gym-0.21").run(f"""ID = "GymV21Environment-v0"{OLD_GYM}
assert old.__version__ == "0.21.0"
reference = old.make("CartPole-v1")
reference.seed(4)
assert_same(from_gym(old.make("CartPole-v1")).reset(seed=4), (reference.reset(), {{}}))
""")


def test_gym_0_26(overlay):
    overlay("gym-0.26").run(f"""ID = "GymV26Environment-v0"{OLD_GYM}
assert old.__version__ == "0.26.2"
assert_same_run(gym.make(ID, env_id="CartPole-v1"), gym.make("CartPole-v1"))
assert (pole.reset(options={{"low": 0.1, "high": 0.11}})[0] >= 0.1).all()

class Lenient(Dice):
    seed = property()  # it has none

    def reset(self, **kwargs):
        return super().reset(), kwargs

assert from_gym(Lenient()).reset(seed=2, options={{}})[1] == {{"seed": 2, "options": {{}}}}
with raises(gym.error.UnsupportedMode, "Give the mode to gym.make"):
    from_gym(old.make("CartPole-v1"), "rgb_array")
""")


def test_gymnasium_1_0(overlay):
    overlay("gymnasium-1.0").run("""
        import gc, gymnasium, numpy as np
        from gymnasium.utils.env_checker import check_env
        from gymcore_gymnasium import from_gymnasium, to_gymnasium
        from hypothesis import given, settings
        from tests.support.compare import assert_same_run
        from tests.support.strategies import fixed_spaces

        assert gymnasium.__version__ == "1.0.0"
        check_env(to_gymnasium(gym.make("CartPole-v1")))
        assert_same_run(gymnasium.make("gymcore/CartPole-v1"), gym.make("gymnasium/CartPole-v1"))
        env = gymnasium.make("gymcore/CartPole-v1")
        env.set_wrapper_attr("gravity", 1.0)
        assert env.unwrapped.bridged.gravity == 1.0
        env = gym.make("gymnasium/CartPole-v1")
        assert env.set_wrapper_attr("gravity", 2.0) and env.unwrapped.bridged.gravity == 2.0

        theirs = from_gymnasium(gymnasium.make_vec("CartPole-v1", 3, "sync"))
        assert theirs.metadata["autoreset_mode"] is gym.vector.AutoresetMode.NEXT_STEP
        assert_same_run(gymnasium.make_vec("gymcore/CartPole-v1", 3), theirs)
        with raises(ValueError, "reset_mask", "1.1 or later"):
            theirs.reset(options={"reset_mask": np.array([True, False, False])})
        with raises(gym.error.UnsupportedMode, "SameStep", "1.1 or later"):
            gymnasium.make_vec("gymcore/CartPole-v1", 3, autoreset_mode="SameStep")
        ours = gym.make_vec("CartPole-v1", 3)
        to_gymnasium(ours)
        gc.collect()
        assert not ours.closed

        @settings(derandomize=True, database=None, deadline=None, max_examples=50)
        @given(fixed_spaces)
        def round_trip(recipe):
            try:
                assert from_gymnasium(to_gymnasium(recipe(gym))) == recipe(gym)
            except gym.error.InvalidValue as refusal:
                assert "needs a later Gymnasium" in str(refusal)

        round_trip()
    """)
