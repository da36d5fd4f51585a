import gymnasium
import numpy as np
import pytest

import gymcore as gym
from gymcore.error import Error, ResetNeeded
from gymcore.spaces import Box, Dict, Discrete, Tuple
from gymcore.utils import seeding
from gymcore.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit
from tests.support.envs import Scripted


@pytest.mark.parametrize("seed", [0, 2**70, np.uint8(7), np.int64(7)])
def test_a_seed_gives_gymnasiums_generator(seed):
    generator, used = seeding.np_random(seed)
    assert (used, type(used)) == (seed, int)
    assert generator.random() == gymnasium.utils.seeding.np_random(int(seed))[0].random()


@pytest.mark.parametrize("seed", [-1, 1.0, "1", True, [1]])
def test_a_bad_seed_leaves_the_generator_alone(seed):
    env = Scripted()
    env.reset(seed=3)
    with pytest.raises(Error, match="seed: expected"):
        env.reset(seed=seed)
    assert env.np_random_seed == 3


def test_the_generator_is_shared_through_wrappers():
    env = gym.Wrapper(Scripted())
    seed = env.np_random_seed
    assert env.np_random.random() == np.random.default_rng(seed).random()
    env.np_random = generator = np.random.default_rng(0)
    assert (env.unwrapped.np_random, env.np_random_seed) == (generator, -1)


def test_wrappers_inherit_spaces_until_they_set_their_own():
    inner = Scripted()
    env = gym.Wrapper(inner)
    assert env.action_space is inner.action_space
    env.action_space = Discrete(5)
    assert (env.action_space.n, inner.action_space.n) == (5, 2)


def test_wrapper_attributes():
    middle = gym.Wrapper(Scripted())
    env = gym.Wrapper(middle)
    assert env.set_wrapper_attr("length", 9)
    assert env.get_wrapper_attr("length") == env.unwrapped.length == 9
    assert not env.set_wrapper_attr("new", 1, force=False)
    assert not env.has_wrapper_attr("new")
    with pytest.raises(AttributeError, match="'new'"):
        env.get_wrapper_attr("new")
    env.set_wrapper_attr("new", 1)
    assert (env.new, hasattr(middle, "new")) == (1, False)


def test_the_three_wrapper_bases():
    class Shift(gym.ObservationWrapper):
        def observation(self, observation):
            return observation + 10

    class Halve(gym.RewardWrapper):
        def reward(self, reward):
            return reward / 2

    class Lengthen(gym.ActionWrapper):
        def action(self, action):
            self.unwrapped.length = action
            return 0

    with Shift(Halve(Lengthen(Scripted()))) as env:
        assert env.reset()[0].tolist() == [10, 10]
        observation, reward, terminated, *_ = env.step(1)
        assert (observation.tolist(), reward, terminated) == ([11, 11], 0.5, True)
    assert env.unwrapped.closings == 1


def test_type_arguments_may_be_left_out():
    class Typed(gym.Wrapper[int, int]):
        pass

    assert Typed(Scripted()).reset()[1] == {}
    assert gym.vector.VectorEnv[int].__args__[0] is int


def test_time_limit():
    env = TimeLimit(Scripted(length=9), np.int64(2))
    for _ in range(2):
        env.reset()
        assert [env.step(0)[3] for _ in range(2)] == [False, True]


def test_order_is_enforced_until_a_reset_succeeds():
    env = OrderEnforcing(Scripted())
    with pytest.raises(Error):
        env.reset(seed=-1)
    for call in (env.render, lambda: env.step(0)):
        with pytest.raises(ResetNeeded):
            call()
    env.reset()
    assert env.has_reset
    assert env.step(0)[1] == 1


SHARED = np.zeros(2, np.float32)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"observe": lambda env: np.full(2, -1, np.float32)}, "within the observation space"),
        ({"observe": lambda env: np.zeros(2, np.float16)}, "expected dtype float32, found float16"),
        ({"observe": lambda env: [0, 0]}, "expected a NumPy array"),
        ({"observe": lambda env: SHARED}, "reused the observation"),
        ({"reward": np.nan}, "finite number"),
        ({"space": Box(0, 0, (2,)), "observe": lambda env: SHARED.copy()}, "cannot vary"),
        (
            {"space": Dict(a=Tuple([Discrete(2)])), "observe": lambda env: {"a": (2,)}},
            r"\['a'\]\[0\]",
        ),
    ],
)
def test_the_passive_checker_warns(arguments, message):
    def play():
        env = PassiveEnvChecker(Scripted(**arguments))
        env.reset()
        env.step(0)

    with pytest.warns(UserWarning, match=message) as caught:
        play()
    assert caught[0].filename == __file__


def test_the_passive_checker_raises_on_broken_structure():
    spaceless = Scripted()
    del spaceless.action_space
    with pytest.raises(AttributeError, match=r"self\.action_space"):
        PassiveEnvChecker(spaceless)
    with pytest.raises(AssertionError, match=r"keys \['a'\]"):
        PassiveEnvChecker(Scripted(space=Dict(a=Discrete(2)), observe=lambda env: {})).reset()
    with pytest.raises(AssertionError, match="render_mode"):
        PassiveEnvChecker(Scripted(render_mode="ansi")).render()


def test_the_logger_has_levels_and_takes_a_percent_sign(monkeypatch):
    with pytest.warns(UserWarning, match="100% of it"):
        gym.logger.warn("100% of it")
    monkeypatch.setattr(gym.logger, "min_level", gym.logger.ERROR)
    with pytest.warns(UserWarning, match="3 left") as caught:
        gym.logger.warn("unseen"), gym.logger.error("%d left", 3)
    assert len(caught) == 1


def test_checks_hold_under_optimisation(site):
    script = """
        env = gym.make("CartPole-v1")
        env.reset()
        with raises(gym.error.InvalidAction):
            env.step(2)
        with raises(ValueError):
            env.action_space.sample(mask=[1, 1])
    """
    site.run(script, "-O")
