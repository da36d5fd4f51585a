import copy

import numpy as np
import pytest

import gymcore as gym
from gymcore import wrappers
from tests.support import stacks
from tests.support.compare import assert_same
from tests.support.envs import Scripted

KINDS = pytest.mark.parametrize("is_batch", [False, True])


def normalised(is_batch, obs_rms=None, return_rms=None, **kwargs):
    module = wrappers.vector if is_batch else wrappers
    env = gym.make_vec("Pendulum-v1", 2) if is_batch else gym.make("Pendulum-v1")
    env = module.NormalizeObservation(env, obs_rms=obs_rms, **kwargs)
    env = module.NormalizeReward(env, return_rms=return_rms, **kwargs)
    return module.RecordEpisodeStatistics(env)


def play(env):
    env.action_space.seed(0)
    return [env.reset(seed=0)[0], *(env.step(env.action_space.sample())[:2] for _ in range(20))]


def statistics(env):
    return {name: env.get_wrapper_attr(name) for name in ("obs_rms", "return_rms")}


@KINDS
def test_set_wrapper_attr_freezes_every_normaliser(is_batch):
    env = normalised(is_batch)
    play(env)
    env.set_wrapper_attr("update_running_mean", False)
    before = copy.deepcopy(statistics(env))
    assert_same(play(env), play(env))
    assert statistics(env) == before
    env.set_wrapper_attr("update_running_mean", True)
    play(env)
    assert statistics(env)["obs_rms"].count > before["obs_rms"].count


@KINDS
def test_freezing_an_outer_wrapper_reaches_the_normalisers(is_batch):
    env = normalised(is_batch)
    env.update_running_mean = False
    play(env)
    assert env.get_wrapper_attr("obs_rms").count == env.get_wrapper_attr("return_rms").count < 1


def test_someones_own_normaliser_keeps_its_switch():
    class Own(gym.Wrapper):
        def __init__(self, env):
            super().__init__(env)
            self.update_running_mean = True

    env = Own(normalised(False))
    env.update_running_mean = False
    assert env.update_running_mean is False


@pytest.mark.parametrize("trained_batch", [False, True])
@KINDS
def test_statistics_carry_over_to_evaluation_and_through_json(trained_batch, is_batch):
    training = normalised(trained_batch)
    play(training)
    before = copy.deepcopy(statistics(training))
    evaluation = normalised(is_batch, **statistics(training), update_running_mean=False)
    raw, rms = gym.make("Pendulum-v1").reset(seed=0)[0], before["obs_rms"]
    first = np.atleast_2d(play(evaluation)[0])[0]
    assert_same(first, (raw - rms.mean) / np.sqrt(rms.var + 1e-8))
    assert statistics(training) == before
    saved = gym.EnvSpec.from_json(evaluation.spec.to_json())
    assert_same(play((gym.make_vec if is_batch else gym.make)(saved)), play(evaluation))


def test_statistics_of_another_shape_are_refused():
    with pytest.raises(ValueError, match=r"expected shape \(2,\), found \(3,\)"):
        wrappers.NormalizeObservation(Scripted(), obs_rms=statistics(normalised(False))["obs_rms"])


def test_a_nan_does_not_poison_the_statistics():
    env = wrappers.NormalizeReward(Scripted(reward=np.nan))
    env.reset()
    with pytest.raises(ValueError, match="NaN"):
        env.step(0)
    env.unwrapped.reward = 1.0
    assert np.isfinite(env.step(0)[1])


@pytest.mark.exhaustive
@pytest.mark.parametrize("has_llvmlite", [True, False])
def test_a_tall_batch_is_normalised_accurately(site, has_llvmlite):
    if not has_llvmlite:
        site.write("llvmlite.py", "raise ImportError")
    site.run(
        """
        import numpy as np
        from gymcore.spaces import Box

        class Batch(gym.vector.VectorEnv):
            metadata = {"autoreset_mode": gym.vector.AutoresetMode.NEXT_STEP}

            def __init__(self, x):
                self.num_envs, self.x = len(x), x
                self.single_observation_space = Box(-np.inf, np.inf, x.shape[1:])

        rng = np.random.default_rng(0)
        for shape, dtype in (((), float), ((3,), np.float32), ((20, 7), np.float32), ((2,), int)):
            x = rng.normal(1e5, 3, (1031, *shape)).astype(dtype)
            exact = x.astype(float)
            statistics = gym.wrappers.utils.RunningMeanStd(1e-30, shape)
            wrapper = gym.wrappers.vector.NormalizeObservation(Batch(x), obs_rms=statistics)
            expected = (exact - exact.mean(0)) / exact.std(0)
            np.testing.assert_allclose(wrapper.observations(x), expected, atol=1e-6)
            np.testing.assert_allclose(statistics.var, exact.var(0), rtol=1e-9)
            with raises(ValueError, "NaN"):
                statistics.update(np.where(x == x.max(), np.nan, x))
        """
    )


@pytest.mark.exhaustive
@pytest.mark.parametrize("mode", ["NextStep", "SameStep", "Disabled"])
def test_the_compiled_loops_of_a_tall_batch_equal_numpys(mode):
    def build(rewards):
        envs = gym.make_vec(
            "CartPole-v1", 1100, None, {"autoreset_mode": mode}, max_episode_steps=20
        )
        envs = gym.wrappers.vector.TransformReward(envs, rewards)
        return stacks.wrapped(envs, ["RecordEpisodeStatistics", "NormalizeReward"])

    compiled, plain = build(lambda r: r), build(lambda r: r.astype(int))  # only floats are compiled
    for envs in (compiled, plain):
        envs.reset(seed=0)
        envs.action_space.seed(0)
    assert_same(stacks.play(compiled, 45), stacks.play(plain, 45), rtol=1e-9)
    assert compiled.env.return_queue == plain.env.return_queue
    assert 0 < min(compiled.env.time_queue) <= max(compiled.env.time_queue) < 300


def test_statistics_that_are_fields_of_a_record_array_normalise_a_large_batch():
    envs = gym.wrappers.vector.NormalizeObservation(gym.make_vec("CartPole-v1", 2000))
    fields = np.zeros(4, [("flag", np.uint8), ("mean", float)])
    fields["mean"] = 1, 2, 3, 4
    envs.obs_rms.mean, envs.update_running_mean = fields["mean"], False
    raw, _ = envs.env.reset(seed=0)
    np.testing.assert_allclose(envs.reset(seed=0)[0], raw - [1, 2, 3, 4], rtol=1e-6)
