"""AsyncVectorEnv at work. Its failures are in test_async_failures.py."""

import multiprocessing
import os
import sys
import threading
import time
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gymcore as gym
from gymcore import error
from gymcore.spaces import Box, Dict, Space, Text
from gymcore.vector import AsyncVectorEnv, SyncVectorEnv
from tests.support.compare import assert_same, assert_same_run
from tests.support.contract import BackendContract
from tests.support.envs import SHOP, Sampling, Scripted
from tests.support.processes import START_METHODS
from tests.support.strategies import any_spaces


@pytest.mark.exhaustive
class TestAProcessEach(BackendContract):
    vectorization_mode, backend = "async", AsyncVectorEnv


@pytest.mark.exhaustive
class TestTwoWorkers(TestAProcessEach):
    vector_kwargs = {"num_workers": 2, "on_failure": "restart"}


@pytest.mark.exhaustive
class TestOneAtATimeThroughPipes(TestAProcessEach):
    vector_kwargs = {"shared_memory": False, "max_concurrency": 1, "num_workers": 2}


@pytest.mark.exhaustive
@settings(max_examples=30)
@given(any_spaces, st.booleans(), st.integers(1, 3), st.sampled_from(["NextStep", "SameStep"]))
def test_any_space_equals_sync(recipe, shared, workers, mode):
    builders = [lambda: Sampling(recipe(gym))] * 3
    with AsyncVectorEnv(builders, shared, num_workers=workers, autoreset_mode=mode) as envs:
        assert_same_run(envs, SyncVectorEnv(builders, autoreset_mode=mode), 6)


class Anything(Space):
    def contains(self, x):
        return True

    def __eq__(self, other):
        return isinstance(other, Anything)


def test_text_and_custom_observations_change_beside_shared_arrays():
    def build():
        space = Dict(text=Text(9, min_length=0), own=Anything(), image=Box(0, 9, (2,)))
        return Scripted(
            space=space,
            observe=lambda e: {"text": "a" * e.time, "own": {e.time}, "image": [e.time] * 2},
        )

    with AsyncVectorEnv([build] * 2) as envs:
        envs.reset()
        seen = [envs.step([0, 0])[0] for _ in range(2)]
    assert [(each["text"], each["own"]) for each in seen] == [
        (("a",) * 2, ({1},) * 2),
        (("aa",) * 2, ({2},) * 2),
    ]


class Echo(Scripted):
    def __init__(self):
        super().__init__(length=99)
        self.action_space, self.actions = Box(-1, 1, (2,)), []

    def step(self, action):
        self.actions.append(action)
        return super().step(action)


def test_envs_get_their_actions_uncast_and_may_keep_them():
    batches = [np.full((2, 2), 0.1, dtype) for dtype in (np.float32, float, int)]
    batches += [[[1, 2], [3, 4]], np.arange(2.0), np.zeros((2, 9))]
    with AsyncVectorEnv([Echo] * 2) as envs:
        sync = SyncVectorEnv([Echo] * 2)
        for each in (envs, sync):
            each.reset()
            for actions in batches:
                each.step(actions)
        assert_same(envs.get_attr("actions"), sync.get_attr("actions"))


@pytest.mark.exhaustive
@pytest.mark.parametrize("context", START_METHODS)
@pytest.mark.smoke
def test_start_methods_with_lambdas_plugins_and_ids_registered_at_run_time(site, context):
    site.install("extra")
    script = f"""
        import dataclasses, threading
        from tests.support.compare import assert_same_run

        @dataclasses.dataclass
        class Note:
            gravity: float

        class Own(gym.envs.classic_control.CartPoleEnv):
            def step(self, action):
                return *super().step(action)[:4], {{"note": Note(self.gravity)}}

        class Refusal(Exception):
            pass

        def refuse():
            raise Refusal("no")

        gym.register("Own-v0", Own, max_episode_steps=4)
        gym.register("Unpicklable-v0", Own, kwargs={{"lock": threading.Lock()}})
        options = {{"context": {context!r}, "num_workers": 2}}
        with gym.vector.AsyncVectorEnv([lambda: gym.make("Own-v0")] * 3, **options) as envs:
            assert_same_run(envs, gym.make_vec("Own-v0", 3), 9)
        wrappers = [lambda env: gym.Wrapper(env)]
        with gym.make_vec("extra/Tiny-v0", 2, "async", options, wrappers) as envs:
            assert envs.reset()[0].tolist() == [0, 0]
        with raises(Refusal, "no"):
            gym.vector.AsyncVectorEnv([refuse], **options)
    """
    site.run(script)


def test_the_number_of_workers():
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    for given_number, expected in ((None, {5}), (2, {2}), (9, {5}), ("auto", range(1, cores + 1))):
        with AsyncVectorEnv([Scripted] * 5, num_workers=given_number) as envs:
            assert len({process.pid for process in envs.processes}) in expected
        assert not any(process.is_alive() for process in envs.processes)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"worker": print}, "private protocol"),
        ({"num_workers": 0}, "num_workers"),
        ({"num_workers": "all"}, "auto"),
        ({"timeout": -1}, "timeout"),
        ({"on_failure": "ignore"}, "restart"),
        ({"max_restarts": -1}, "max_restarts"),
        ({"max_concurrency": 0}, "max_concurrency"),
        ({"context": "thread"}, "thread"),
    ],
)
def test_bad_options_start_no_process(options, message):
    with pytest.raises(ValueError, match=message):
        AsyncVectorEnv([Scripted], **options)
    assert not multiprocessing.active_children()


def test_calls_in_two_halves():
    with gym.make_vec(SHOP, 2, "async") as envs:
        with pytest.raises(error.NoAsyncCallError):
            envs.step_wait()
        envs.reset_async(seed=0)
        with pytest.raises(error.AlreadyPendingCallError) as caught:
            envs.call("price")
        assert caught.value.name == "reset"
        assert_same(envs.reset_wait(30), gym.make_vec(SHOP, 2).reset(seed=0))
        envs.call_async("restock", amount=3)
        assert len(envs.call_wait()) == 2
        envs.step_async(envs.action_space.sample())
    with pytest.raises(error.ClosedEnvironmentError):
        envs.step_wait()


def test_without_copy_the_observations_are_the_shared_ones_and_outlive_close():
    with AsyncVectorEnv([Scripted] * 2, copy=False) as envs:
        first = envs.reset()[0]
        envs.step([0, 0])
    assert first.tolist() == [[1, 1], [1, 1]]


def test_differing_spaces():
    builders = [partial(Scripted, space=Box(0, high, (2,))) for high in (1, 2)]
    with pytest.raises(RuntimeError, match="env 1"):
        AsyncVectorEnv(builders)
    with AsyncVectorEnv(builders, observation_mode="different") as envs:
        assert envs.observation_space.high.tolist() == [[1, 1], [2, 2]]


@pytest.mark.smoke
def test_large_messages_in_both_directions():
    large = np.arange(3_000_000)
    with AsyncVectorEnv([Scripted] * 3, timeout=60) as envs:
        envs.set_attr("info", {"large": large})
        envs.reset()
        assert (envs.step([0, 0, 0])[4]["large"] == large).all()


@pytest.mark.linux
def test_an_idle_pool_sleeps():
    def times_woken(process):
        with open(f"/proc/{process.pid}/schedstat") as statistics:
            return statistics.read()

    with AsyncVectorEnv([Scripted], num_workers="auto") as envs:
        envs.reset()
        time.sleep(0.5)
        before = times_woken(envs.processes[0])
        time.sleep(0.3)
        assert times_woken(envs.processes[0]) == before


def test_workers_outlive_the_thread_that_made_them():
    made = []
    thread = threading.Thread(target=lambda: made.append(AsyncVectorEnv([Scripted])))
    thread.start()
    thread.join()
    with made[0] as envs:
        assert envs.reset()[0].shape == (1, 2)


@pytest.mark.linux
def test_envs_are_closed_and_nothing_is_left_open(tmp_path):
    class Tidy(Scripted):
        def close(self):
            (tmp_path / str(os.getpid())).touch()

    before = len(os.listdir("/proc/self/fd"))
    closed, dropped = (AsyncVectorEnv([Tidy] * 2) for _ in range(2))
    closed.close()
    del dropped
    assert len(list(tmp_path.iterdir())) == 4
    assert len(os.listdir("/proc/self/fd")) == before
