"""The conversions on the real PyTorch and JAX. `test_array_conversion.py` runs this."""

import importlib
import pickle

import numpy as np
import pytest

import gymcore as gym
from gymcore import wrappers
from gymcore.wrappers.array_conversion import array_conversion
from tests.support.compare import assert_same
from tests.support.envs import Scripted
from tests.vector.test_sharded import sharded


@pytest.fixture
def torch():
    return importlib.import_module("torch")


@pytest.fixture
def jax():
    return importlib.import_module("jax")


def test_numpy_to_torch(torch):
    env = wrappers.NumpyToTorch(gym.make("Pendulum-v1"), torch.device("cpu"))
    env = gym.make(gym.EnvSpec.from_json(env.spec.to_json()))
    plain = gym.make("Pendulum-v1")
    assert_same(*(each.reset(seed=0, options={"x_init": 0.5})[0] for each in (env, plain)))
    result = pickle.loads(pickle.dumps(env)).step(torch.tensor([0.5], requires_grad=True))
    assert (type(result[0]), type(result[1]), type(result[2])) == (torch.Tensor, float, bool)
    assert_same(result, plain.step(np.float32([0.5])))


@pytest.mark.parametrize("mode", ["NextStep", "SameStep", "Disabled"])
def test_a_batch_in_torch(torch, mode):
    plain, inner = (
        gym.make_vec("Taxi-v4", 2, vector_kwargs={"autoreset_mode": mode}, max_episode_steps=1)
        for _ in range(2)
    )
    envs = gym.make_vec(gym.EnvSpec.from_json(wrappers.vector.NumpyToTorch(inner).spec.to_json()))
    assert_same(envs.reset(seed=0), plain.reset(seed=0))
    result = envs.step(torch.tensor([0, 1]))
    assert all(isinstance(part, torch.Tensor) for part in (*result[:4], result[4]["action_mask"]))
    assert_same(result, plain.step([0, 1]))
    chosen = [True, False]
    assert_same(
        envs.reset(options={"reset_mask": torch.tensor(chosen)}),
        plain.reset(options={"reset_mask": np.array(chosen)}),
    )


def test_a_first_ready_batch_in_torch(torch):
    envs = wrappers.vector.NumpyToTorch(sharded(count=2, batch_size=1))
    plain = gym.make_vec("CartPole-v1", 2, "sync")
    envs.async_reset(seed=0)
    plain.reset(seed=0)
    *_, infos = [envs.recv() for _ in range(2)][-1]
    envs.send(torch.tensor([1]), infos["env_id"])
    observations = envs.recv()[0]
    assert isinstance(observations, torch.Tensor)
    assert_same(observations, plain.step([0, 1])[0][1:])


def test_jax_envs(torch, jax):
    def in_jax(env, module):
        return module.ArrayConversion(env, np, jax.numpy)

    for module, make, action in (
        (wrappers, lambda: gym.make("Pendulum-v1"), [0.5]),
        (wrappers.vector, lambda: gym.make_vec("Pendulum-v1", 2), [[0.5], [1.0]]),
    ):
        plain = make()
        plain.reset(seed=0)
        expected = plain.step(action)[0]
        for env, given, kind in (
            (in_jax(make(), module), jax.numpy.array(action), jax.Array),
            (module.JaxToNumpy(in_jax(make(), module)), np.float32(action), np.ndarray),
            (module.JaxToTorch(in_jax(make(), module)), torch.tensor(action), torch.Tensor),
        ):
            assert isinstance(env.reset(seed=0)[0], kind)
            observation = env.step(given)[0]
            assert isinstance(observation, kind)
            assert_same(observation, expected)


@pytest.mark.parametrize("library", ["torch", "jax.numpy"])
def test_awkward_values(library):
    frozen = np.arange(3, dtype=np.float32)
    frozen.flags.writeable = False
    data = {
        "text": "left alone",
        "none": None,
        7: (frozen, frozen.copy()[::-1], np.array(2, np.int32)),
        "scalars": [np.True_, np.float32(0.5)],
        "names": np.array(["a", "b"]),
    }
    assert_same(array_conversion(array_conversion(data, library), np), data)


def test_check_env_takes_a_jax_env(jax):
    env = Scripted(observe=lambda env: jax.numpy.zeros(2))
    env.metadata = {"jax": True}
    gym.utils.env_checker.check_env(env, skip_render_check=True)
    assert env.time > 0
