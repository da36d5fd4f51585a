"""Stable-Baselines3 is imported inside the tests, as it is installed only for the heavy ones."""

import gymnasium
import numpy as np
import pytest

import gymcore as gym
from gymcore.error import InvalidType, InvalidValue, NeedsSingleEnvs
from gymcore_gymnasium import from_gymnasium, to_gymnasium, to_sb3
from tests.support.compare import assert_same
from tests.support.envs import SHOP, Sampling

pytestmark = pytest.mark.heavy
each_backend = pytest.mark.parametrize("backend", [None, "sync", "async"])
FAMILIES = ["CartPole-v1", "Pendulum-v1", "Taxi-v4", "LunarLander-v3", "Hopper-v5", "ALE/Pong-v5"]
# The process has PyTorch's threads, and perhaps JAX's, so it must not fork.
OPTIONS = {"async": {"context": "spawn", "num_workers": 1}}


@pytest.fixture(autouse=True)
def _one_thread():
    import torch

    torch.set_num_threads(1)  # on a busy machine, more make these small networks far slower


def build(env_id, backend=None, mode="NextStep", **kwargs):
    options = {"autoreset_mode": mode, **OPTIONS.get(backend, {})}
    return to_sb3(gym.make_vec(env_id, 3, backend, options, **kwargs))


def dummy(env_id, **kwargs):
    from stable_baselines3.common.vec_env import DummyVecEnv

    return DummyVecEnv([lambda: to_gymnasium(gym.make(env_id, **kwargs))] * 3)


def assert_same_as(envs, expected, steps=60):
    """Compare all that comes back, and return how many episodes were truncated and terminated."""
    for each in (envs, expected, expected.action_space):
        each.seed(0)
    assert_same(envs.reset(), expected.reset())
    results, endings = [], [0, 0]
    for _ in range(steps):
        actions = np.array([expected.action_space.sample() for _ in range(3)], None)
        results.append((envs.step(actions), expected.step(actions)))
        assert_same(envs.reset_infos, expected.reset_infos)
    for found, wanted in results:  # only now, to see that no step has changed an earlier result
        for info in (*found[3], *wanted[3]):
            info.get("episode", {}).pop("t", None)
        assert_same(found, wanted)
        for index in np.flatnonzero(found[2]):
            endings[not found[3][index]["TimeLimit.truncated"]] += 1
    envs.close()
    return endings


@pytest.mark.filterwarnings("ignore:We recommend you to use a symmetric")
@pytest.mark.parametrize("env_id", FAMILIES)
def test_its_checker_accepts_each_family(env_id):
    from stable_baselines3.common.env_checker import check_env

    with to_gymnasium(gym.make(env_id)) as env:
        check_env(env)


@each_backend
@pytest.mark.parametrize("mode", ["NextStep", "SameStep", "Disabled"])
def test_it_gives_what_its_own_loop_gives(backend, mode):
    envs = build("CartPole-v1", backend, mode, max_episode_steps=16)
    assert min(assert_same_as(envs, dummy("CartPole-v1", max_episode_steps=16))) > 0


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize("env_id", ["Taxi-v4", "Hopper-v5", "Blackjack-v1"])
def test_infos_and_other_observations_are_split_by_env(env_id, mode):
    envs = build(env_id, None, mode, max_episode_steps=9)
    assert sum(assert_same_as(envs, dummy(env_id, max_episode_steps=9), 30)) > 0


def test_dict_observations_and_a_batch_that_reuses_its_arrays():
    from stable_baselines3.common.vec_env import DummyVecEnv

    def make():
        env = gym.make(SHOP)
        return gym.wrappers.TransformAction(env, lambda a: (a, [0.5]), gym.spaces.Discrete(3))

    envs = to_sb3(gym.vector.SyncVectorEnv([make] * 3, copy=False))
    assert sum(assert_same_as(envs, DummyVecEnv([lambda: to_gymnasium(make())] * 3))) > 0


def test_a_gymnasium_batch_is_taken_too():
    assert_same_as(to_sb3(gymnasium.make_vec("CartPole-v1", 3, "sync")), dummy("CartPole-v1"))


def test_it_works_under_vec_normalize_and_vec_monitor():
    from stable_baselines3.common.vec_env import VecMonitor, VecNormalize

    stacks = [VecNormalize(VecMonitor(make("CartPole-v1"))) for make in (build, dummy)]
    assert sum(assert_same_as(*stacks)) > 0


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_our_episode_statistics_arrive_with_the_episode(mode):
    batch = gym.make_vec(
        "Pendulum-v1", 2, vector_kwargs={"autoreset_mode": mode}, max_episode_steps=3
    )
    envs = to_sb3(gym.wrappers.vector.RecordEpisodeStatistics(batch))
    envs.reset()
    infos = [envs.step(np.zeros((2, 1)))[3][1] for _ in range(6)]
    assert [info.get("episode", {}).get("l") for info in infos] == [None, None, 3] * 2


def test_evaluate_policy_sees_the_same_episodes():
    from stable_baselines3 import PPO
    from stable_baselines3.common.evaluation import evaluate_policy
    from stable_baselines3.common.vec_env import VecMonitor

    model, results = PPO("MlpPolicy", build("CartPole-v1"), seed=0), []
    for make in (build, dummy):
        envs = VecMonitor(make("CartPole-v1"))
        envs.seed(1)
        results.append(evaluate_policy(model, envs, 9, return_episode_rewards=True))
    assert results[0] == results[1]
    assert results[0][0] == results[0][1]  # a dummy step would add to the length, but earn nothing


def test_each_env_may_have_its_own_options():
    options = [{"low": 0.1, "high": 0.11}, {}, {"low": -0.11, "high": -0.1}]
    envs, expected = build("CartPole-v1"), dummy("CartPole-v1")
    for chosen in (options, options[0]):
        for each in (envs, expected):
            each.seed(5)
            each.set_options(chosen)
        assert_same(envs.reset(), expected.reset())
        assert_same(envs.reset(), expected.reset())


@each_backend
def test_attributes_of_chosen_envs(backend):
    envs = build(SHOP, backend)
    envs.reset()
    envs.set_attr("price", 5.0, indices=[2])
    assert envs.get_attr("price") == [2.0, 2.0, 5.0]
    assert envs.get_attr("price", -1) == [5.0]
    assert (envs.has_attr("price"), envs.has_attr("colour")) == (True, False)
    assert envs.has_attr("restock")
    assert len(envs.env_method("restock", 1)) == 3
    if backend == "sync":
        envs.env_method("restock", amount=4, indices=0)
    else:
        with pytest.raises(NeedsSingleEnvs, match="only in all of its envs"):
            envs.env_method("restock", amount=4, indices=0)
    stocks = [state.stock for state in envs.get_attr("state")]
    assert stocks == [4 if backend == "sync" else 1, 1, 1]
    envs.close()


@pytest.mark.parametrize("backend", ["sync", "async"])
def test_wrappers_are_seen_on_both_sides_of_a_bridge(backend):
    def clipped(env):
        return from_gymnasium(gymnasium.wrappers.ClipReward(to_gymnasium(env), 0, 1))

    envs = build("CartPole-v1", backend, wrappers=[clipped])
    assert envs.env_is_wrapped(gymnasium.wrappers.ClipReward) == [True] * 3
    assert envs.env_is_wrapped(gym.wrappers.TimeLimit, 0) == [True]
    assert envs.env_is_wrapped(gym.wrappers.ClipAction) == [False] * 3
    envs.close()


def test_rendering_tiles_the_frames():
    envs = build("CartPole-v1", render_mode="rgb_array")
    envs.reset()
    height, width, _ = envs.get_images()[0].shape
    assert envs.render().shape == (2 * height, 2 * width, 3)


def test_a_policys_bits_are_valid_actions():
    envs = to_sb3(gym.vector.SyncVectorEnv([lambda: Sampling(gym.spaces.MultiBinary(2))]))
    envs.reset()
    assert envs.step(np.ones((1, 2), np.float32))[0].shape == (1, 2)


def test_what_it_cannot_train_on_is_refused(walks):
    with pytest.raises(InvalidType, match=r"takes one as to_gymnasium\(env\)"):
        to_sb3(gym.make("CartPole-v1"))
    with pytest.raises(InvalidType, match="Build it first"):
        to_sb3("CartPole-v1")
    envs = build("town/Errand-v0")
    envs.reset()
    with pytest.raises(InvalidValue, match=r"one number per env, found shape \(3, 2\)"):
        envs.step(np.zeros(3, int))


def test_a_saved_model_loads_without_gymcore(site, tmp_path):
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import VecNormalize

    envs = VecNormalize(build("Pendulum-v1"))
    model = PPO("MlpPolicy", envs, n_steps=64, n_epochs=1).learn(192)
    model.save(tmp_path / "model.zip")
    envs.save(tmp_path / "statistics.pkl")
    script = """if True:
        import sys

        class Uninstalled:
            def find_spec(self, name, path=None, target=None):
                if name.startswith("gymcore"):
                    raise SystemExit(f"{name} was imported")

        sys.meta_path.insert(0, Uninstalled())
        from stable_baselines3 import PPO
        from stable_baselines3.common.env_util import make_vec_env
        from stable_baselines3.common.vec_env import VecNormalize

        envs = VecNormalize.load("statistics.pkl", make_vec_env("Pendulum-v1"))
        print(PPO.load("model.zip", envs).predict([1, 0, 0], deterministic=True)[0].item())
    """
    done = site.python("-c", script)
    assert done.returncode == 0, done.stderr
    assert float(done.stdout) == pytest.approx(model.predict([1, 0, 0], deterministic=True)[0][0])


@pytest.mark.parametrize(
    ("env_id", "name", "backend"),
    [
        *(("CartPole-v1", "force_mag", backend) for backend in (None, "sync", "async")),
        ("Hopper-v5", "_ctrl_cost_weight", None),
    ],
)
def test_wrapper_attributes_work_through_env_method(env_id, name, backend):
    envs, expected = build(env_id, backend), dummy(env_id)
    for each in (envs, expected):
        assert each.env_method("set_wrapper_attr", name, 20.0) == [True] * 3
        assert each.env_method("set_wrapper_attr", name, value=5.0, indices=[1]) == [True]
        assert each.env_method("get_wrapper_attr", name, indices=[2, 1]) == [20.0, 5.0]
        assert each.env_method("has_wrapper_attr", name, indices=0) == [True]
        assert each.env_method("set_wrapper_attr", "nothing", 1, force=False) == [False] * 3
        assert each.env_method("has_wrapper_attr", "nothing") == [False] * 3
        with pytest.raises(AttributeError, match="nothing"):
            each.env_method("get_wrapper_attr", "nothing")
    assert_same_as(envs, expected, 20)


@each_backend
def test_a_snapshot_fits_into_a_torch_checkpoint(backend, tmp_path):
    import torch
    from stable_baselines3.common.vec_env import VecNormalize

    envs, new, actions = (
        build("CartPole-v1", backend),
        build("CartPole-v1", backend),
        np.ones(3, int),
    )
    envs.reset()
    envs.step(actions)
    torch.save({"envs": gym.snapshot(envs).to_bytes()}, tmp_path / "checkpoint")
    gym.restore(new, gym.Snapshot.from_bytes(torch.load(tmp_path / "checkpoint")["envs"]))
    for _ in range(15):
        assert_same(new.step(actions), envs.step(actions))
    for each in (envs, new):
        each.set_options([{"low": -0.01 * n, "high": 0.01} for n in (1, 2, 3)])
    assert_same(new.reset(), envs.reset())
    with pytest.raises(InvalidType, match="VecNormalize"):
        gym.snapshot(VecNormalize(envs))
    envs.close()
    new.close()
