"""A method that the old libraries call takes effect when it is replaced, or raises."""

import gc
import importlib

import numpy as np
import pytest

import gymcore_legacy as gym
from gymcore.error import UnsupportedOverride
from gymcore_legacy import wrappers
from gymcore_legacy.wrappers import normalize
from gymcore_legacy.wrappers.pixel_observation import PixelObservationWrapper

each_batch = pytest.mark.parametrize("batch", [gym.vector.SyncVectorEnv, gym.vector.AsyncVectorEnv])


def pole():
    return gym.make("CartPole-v1", 1, render_mode="rgb_array")


def replacing(base, name, method):
    return type("Mine", (base,), {name: method})


@each_batch
def test_a_batch_merges_each_envs_info_with_its_own_method(batch):
    class Mine(batch):
        def _add_info(self, infos, info, env_num):
            return super()._add_info(infos, {**info, "index": env_num}, env_num)

        def _init_info_arrays(self, dtype):
            return super()._init_info_arrays(np.int8 if dtype is int else dtype)

    with Mine([pole] * 2) as envs:
        for infos in (envs.reset()[1], envs.step([0, 0])[4]):
            assert (infos["index"].tolist(), infos["index"].dtype) == ([0, 1], np.int8)
    assert infos["_final_observation"].all()


def fail(self, *args):
    raise LookupError("mine")


@each_batch
def test_a_batch_runs_its_own_check_of_the_spaces(batch):
    with pytest.raises(LookupError, match="mine"):
        replacing(batch, "_check_spaces", fail)([pole])


def test_an_async_batch_calls_or_refuses_its_helpers():
    for name in ("_poll", "_raise_if_errors"):
        with pytest.raises(UnsupportedOverride, match=name):
            replacing(gym.vector.AsyncVectorEnv, name, fail)([pole])
    envs = replacing(gym.vector.AsyncVectorEnv, "_assert_is_running", fail)([pole])
    with envs, pytest.raises(LookupError, match="mine"):
        envs.reset()


def test_a_batch_that_is_collected_closes():
    closed = []
    replacing(gym.vector.SyncVectorEnv, "close_extras", lambda self: closed.append(1))([pole])
    gc.collect()
    assert closed == [1]


def pixels():
    return PixelObservationWrapper(pole())


def batch_of_one():
    return gym.vector.SyncVectorEnv([pole])


@pytest.mark.parametrize(
    ("wrapper", "inner", "name", "value", "read"),
    [
        (wrappers.FilterObservation, pixels, "_filter_observation", 5, lambda got: got[0]),
        (PixelObservationWrapper, pole, "_add_pixel_observation", 5, lambda got: got[0]),
        (PixelObservationWrapper, pole, "_render", np.ones(1), lambda got: got[0]["pixels"]),
        (wrappers.VectorListInfo, batch_of_one, "_convert_info_to_list", 5, lambda got: got[1]),
        (wrappers.VectorListInfo, batch_of_one, "_process_episode_statistics", 5, lambda g: g[1]),
    ],
)
def test_a_wrapper_uses_its_own_helper(wrapper, inner, name, value, read):
    assert read(replacing(wrapper, name, lambda *_: value)(inner()).reset()) is value


def test_lazy_frames_use_their_own_helper():
    frames = replacing(wrappers.LazyFrames, "_check_decompress", lambda self, frame: frame + 1)
    assert np.array(frames([np.zeros(1)] * 2)).tolist() == [[1], [1]]


def test_statistics_use_the_modules_function(monkeypatch):
    monkeypatch.setattr(normalize, "update_mean_var_count_from_moments", lambda *_: (0.0, 4.0, 1))
    env = wrappers.NormalizeReward(pole(), epsilon=0)
    env.reset()
    assert env.step(0)[1] == 0.5


@pytest.mark.parametrize(
    "path",
    [
        "vector.async_vector_env._worker_shared_memory",
        "vector.sync_vector_env.concatenate",
        "gym26.wrappers.normalize.RunningMeanStd",
        "gym26.wrappers.record_episode_statistics.add_vector_episode_statistics",
        "envs.registration.registry",
    ],
)
def test_replacing_what_is_never_read_is_refused(path):
    module, _, name = path.rpartition(".")
    with pytest.raises(UnsupportedOverride, match=name):
        setattr(importlib.import_module(f"gymcore_legacy.{module}"), name, fail)
