"""`async_reset`, `send` and `recv`, on real processes and on shards."""

import ctypes
import multiprocessing
import os
import time
from functools import partial

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import gymcore as gym
from gymcore.error import (
    AlreadyPendingCallError,
    ClosedEnvironmentError,
    InvalidAction,
    InvalidType,
    InvalidValue,
    NoAsyncCallError,
    ResetNeeded,
    WorkerError,
)
from gymcore.spaces import Box, Dict, Discrete, Text, Tuple
from gymcore.vector import AsyncVectorEnv, SyncVectorEnv
from tests.support.compare import assert_same, assert_same_from_here
from tests.support.contract import MODES
from tests.support.envs import SHOP, Sampling, Scripted
from tests.support.first_ready import Player
from tests.support.interrupts import interruptions
from tests.support.processes import die
from tests.vector.test_sharded import COMPILED, REPLACED, Here, sharded

PLAIN, SLOW, RAISE, CRASH, HANG = range(5)


@pytest.fixture(autouse=True)
def _no_process_is_left():
    yield
    assert not multiprocessing.active_children()


class Obedient(gym.Env):
    """Misbehaves as its action says. It observes its episode's seed, if any, and a draw."""

    observation_space, action_space = Box(-1, 2**32, (2,), float), Discrete(5)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.array([-1 if seed is None else seed, self.np_random.random()]), {}

    def step(self, action):
        if action == RAISE:
            raise KeyError("snapped")
        if action == CRASH:
            die()
        time.sleep({SLOW: 0.005, HANG: 1000}.get(action, 0))
        draw = self.np_random.random()
        return np.array([-1, draw]), draw, draw < 0.3, False, {"draw": draw} if draw < 0.6 else {}


def obedient(count=4, batch_size=2, **options):
    return AsyncVectorEnv([Obedient] * count, batch_size=batch_size, **options)


def started(envs):
    envs.reset(seed=0)
    return envs


def alone(build, count, mode="NextStep"):
    return [SyncVectorEnv([build], autoreset_mode=mode) for _ in range(count)]


@pytest.mark.exhaustive
@MODES
@pytest.mark.parametrize("env", [SHOP, "Pendulum-v1"], ids=["shop", "pendulum"])
@pytest.mark.parametrize(
    "options",
    [{}, {"num_workers": 2}, {"num_workers": 3, "shared_memory": False, "max_concurrency": 1}],
    ids=["apart", "together", "piped"],
)
def test_each_envs_episodes_are_those_of_the_single_env(env, mode, options):
    options = options | {"batch_size": 2, "autoreset_mode": mode}
    with gym.make_vec(env, 5, "async", options, max_episode_steps=4) as envs:
        player = Player(envs, alone(partial(gym.make, env, max_episode_steps=4), 5, mode))
        player.reset(seed=3)
        player.play(30)
        player.reset()  # with no seed, so each generator must have taken every step that was sent
        player.play(10)


@MODES
@pytest.mark.parametrize("batch_size", [2, 3])
def test_shards_give_the_same_and_stay_compiled_while_their_envs_go_together(mode, batch_size):
    limit = {"max_episode_steps": 4}
    envs = sharded(count=6, kwargs=limit, num_workers=3, batch_size=batch_size, autoreset_mode=mode)
    player = Player(envs, alone(partial(gym.make, "CartPole-v1", **limit), 6, mode))
    player.reset(seed=3)
    player.play(30)
    assert (envs.local_backends() == (COMPILED,) * 3) == (batch_size == 2)


@pytest.mark.parametrize("shared_memory", [True, False])
def test_values_that_are_no_arrays(shared_memory):
    def build():
        return Sampling(Dict(word=Text(4), pair=Tuple([Discrete(3), Box(0, 1, (2,))])))

    options = {"num_workers": 2, "shared_memory": shared_memory, "on_failure": "restart"}
    with AsyncVectorEnv([build] * 5, batch_size=2, **options) as envs:
        player = Player(envs, alone(build, 5))
        player.reset(seed=0)
        player.play(10)
        gym.restore(envs, gym.snapshot(envs))
        player.play(10)


class Survivor(Player):
    """Also follows envs whose workers were lost, whose new seeds show in their observations."""

    def __init__(self, envs, mode):
        super().__init__(envs, alone(Obedient, envs.num_envs, mode))
        self.faults, self.last, self.unseeded = {}, {}, set()
        self.is_same_step = mode == "SameStep"

    def draw(self, env):
        action = self.faults.pop(env, PLAIN)
        # An env that has ended ignores its action, and a new one has no episode to act in.
        return PLAIN if env in self.unseeded and action != SLOW else action

    def expect(self, env, action):
        if env in self.unseeded:
            return None
        result = super().expect(env, PLAIN)
        return None if action in (CRASH, HANG) and result[1][0] else result

    def check(self, env, found):
        observation, reward, terminated, truncated, info = found
        if info.pop("worker_failed", False):
            assert (reward, terminated, truncated) == (0, False, True)
            assert_same(info.get("final_obs", observation), self.last[env])
            self.unseeded.add(env)
            has_begun = self.is_same_step
        else:
            has_begun = env in self.unseeded or observation[0] >= 2**31
        if has_begun:
            assert observation[0] >= 2**31
            assert_same(observation, self.singles[env].reset(seed=int(observation[0]))[0][0])
        if has_begun or env in self.unseeded:
            del self.expected[env]
        else:
            super().check(env, found)
        self.unseeded -= {env} if has_begun else set()
        self.last[env] = observation


SENDS = st.dictionaries(st.integers(0, 4), st.sampled_from([PLAIN, PLAIN, SLOW, SLOW, CRASH]))


@pytest.mark.exhaustive
@REPLACED
@settings(max_examples=20, deadline=None)
@given(
    mode=st.sampled_from(["NextStep", "SameStep", "Disabled"]),
    num_workers=st.integers(1, 5),
    batch_size=st.integers(1, 5),
    sends=st.lists(SENDS, min_size=4, max_size=12),
    hang=st.integers(0, 40),
)
@example(mode="SameStep", num_workers=3, batch_size=2, sends=[{1: CRASH, 0: SLOW}] * 4, hang=0)
def test_any_order_of_sends_crashes_and_hangs(mode, num_workers, batch_size, sends, hang):
    options = {"autoreset_mode": mode, "on_failure": "restart", "timeout": 0.3}
    with obedient(5, batch_size, num_workers=num_workers, **options) as envs:
        player = Survivor(envs, mode)
        player.reset(seed=0)
        for turn, faults in enumerate(sends):
            player.faults = faults | dict.fromkeys(
                player.idle[:1] if turn == hang % 20 else (), HANG
            )
            player.send([env for env in player.faults if env in player.idle])
            if len(player.expected) >= batch_size:
                assert len(player.recv()) == batch_size
            else:
                with pytest.raises(NoAsyncCallError):
                    envs.recv()
        player.faults, waiting = {}, set(range(5))
        while waiting:  # none is starved, not even behind a hung worker
            player.send(player.idle)
            waiting -= set(player.recv())


@REPLACED
@pytest.mark.parametrize("fault", [CRASH, HANG])
def test_others_go_on_until_a_lost_env_comes_back_truncated(fault):
    with obedient(2, 1, timeout=0.5, on_failure="restart") as envs:
        first, _ = envs.reset(seed=0)
        envs.send([fault, PLAIN], [0, 1])
        others = 0
        while (result := envs.recv())[4]["env_id"] == 1:
            envs.send([PLAIN], [1])
            others += 1
        assert_same(result[:4], (first[:1], [0.0], [False], [True]))
        assert result[4]["worker_failed"].tolist() == [True]
        assert envs.restarts == 1
        assert fault == CRASH or others > 1


def play_for_ever(envs):
    while True:
        envs.send([PLAIN], envs.recv()[4]["env_id"])


@pytest.mark.posix
def test_a_death_is_seen_though_its_socket_stays_open_and_other_envs_keep_answering():
    def leave_a_child(env):
        if env.time and (libc := ctypes.CDLL(None)).fork() == 0:
            libc.close(write)
            libc.read(read, ctypes.create_string_buffer(1), 1)  # until the test ends
            libc._exit(0)
        return os._exit(5) if env.time else np.zeros(2, np.float32)

    read, write = os.pipe()
    builders = [Scripted, partial(Scripted, observe=leave_a_child)]
    with (
        open(read),
        open(write, "w"),
        AsyncVectorEnv(builders, context="fork", batch_size=1) as envs,
    ):
        envs.async_reset()
        with pytest.raises(WorkerError, match="status 5"):
            play_for_ever(envs)


@pytest.mark.parametrize(("fault", "error"), [(CRASH, WorkerError), (HANG, TimeoutError)])
def test_without_restarts_a_loss_raises_though_other_envs_keep_answering(fault, error):
    envs = started(obedient(2, 1, timeout=0.3))
    envs.send([PLAIN, fault], [0, 1])
    with pytest.raises(error, match="worker of env 1"):
        play_for_ever(envs)
    envs.close(terminate=True)


def test_a_long_pause_of_the_caller_is_no_time_out():
    image = Box(0, 255, (2000, 2000), np.uint8)  # too large for a socket
    build = partial(Scripted, space=image, observe=lambda _: np.zeros(image.shape, np.uint8))
    with AsyncVectorEnv([build], shared_memory=False, batch_size=1, timeout=0.8) as envs:
        envs.async_reset()
        time.sleep(0.9)
        assert envs.recv()[0].shape == (1, *image.shape)


def test_envs_come_back_in_the_order_in_which_they_were_ready():
    envs = sharded(count=4, hosts=(hosts := Here()), num_workers=4, batch_size=1)
    envs.async_reset()
    hosts.hung, order = {0}, []
    for turn in range(10):
        hosts.hung -= {0} if turn == 4 else set()
        order += envs.recv()[4]["env_id"].tolist()
        envs.send([0], order[-1:])
    assert order[:4] == [1, 2, 3, 1]
    assert sorted(order[4:8]) == [0, 1, 2, 3]


def test_an_envs_exception_names_it_and_a_reset_revives_the_batch():
    with started(obedient(6, 1, num_workers=2)) as envs:
        envs.send([PLAIN, RAISE], [3, 5])
        with pytest.raises(KeyError, match="env 5") as caught:
            envs.recv()
        assert caught.value.env_index == 5
        for call in (envs.recv, partial(envs.send, [0], [0]), partial(envs.step, [0] * 6)):
            with pytest.raises(ResetNeeded, match="snapped"):
                call()
        player = Player(envs, alone(Obedient, 6))
        player.draw = lambda env: PLAIN
        player.reset(seed=1)
        player.play(12)


def test_a_refused_call_loses_nothing():
    options = {"batch_size": 2, "num_workers": 2, "autoreset_mode": "Disabled"}
    with gym.make_vec("CartPole-v1", 5, "async", options, max_episode_steps=1) as envs:
        for call in (envs.recv, partial(envs.send, [0], [0])):
            with pytest.raises(ResetNeeded):
                call()
        build = partial(gym.make, "CartPole-v1", max_episode_steps=1)
        player = Player(envs, alone(build, 5, "Disabled"))
        player.reset(seed=0)
        (one, other, *_), [busy] = player.recv() + player.recv(), player.expected
        for error, text, actions, ids in [
            (AlreadyPendingCallError, rf"\[{busy}\] are busy", [0, 0], [one, busy]),
            *((InvalidValue, "env_ids", [0, 0], [one, bad]) for bad in (one, -1, 5)),
            *((InvalidType, "env_ids", [0], bad) for bad in (one, [1.0], [True], [[one]], "0")),
            (InvalidType, "env_ids", [0] * 5, np.ones(5, bool)),
            *((InvalidAction, "actions", bad, [one, other]) for bad in ([0], [0, 2], [0, 0.5], 0)),
            (InvalidAction, "actions", [0], []),
        ]:
            with pytest.raises(error, match=text):
                envs.send(actions, ids)
        with pytest.raises(NoAsyncCallError, match="2 envs, and 1 are busy"):
            envs.recv()
        with pytest.raises(InvalidValue, match="seed"):
            envs.async_reset(seed=-1)
        for call in (
            partial(envs.step, [0] * 5),
            partial(envs.reset, options={"reset_mask": np.arange(5) == one}),
            partial(envs.async_reset, options={"reset_mask": np.arange(5) == busy}),
        ):
            with pytest.raises(AlreadyPendingCallError, match="busy"):
                call()
        player.send([one])
        player.recv()
        with pytest.raises(ResetNeeded, match="async_reset"):
            envs.send([0, 0], [other, one])
        player.play(10)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_actions_that_wait_for_a_busy_worker_are_copies_in_their_own_dtype(dtype):
    options = {"batch_size": 3, "num_workers": 1}
    with started(gym.make_vec("Pendulum-v1", 3, "async", options)) as envs:
        actions = np.array([[0.1], [0.2], [0.3]], dtype)
        expected = started(gym.make_vec("Pendulum-v1", 3, "sync")).step(actions.copy())
        for env in range(3):
            envs.send(actions[env : env + 1], [env])
            actions[env] = 0
        assert_same(envs.recv()[:4], expected[:4])


def test_other_calls_wait_for_busy_envs_whose_results_are_kept():
    with gym.make_vec("CartPole-v1", 4, "async", {"batch_size": 2, "num_workers": 1}) as envs:
        player = Player(envs, alone(partial(gym.make, "CartPole-v1"), 4))
        player.reset(seed=0)
        player.play(3)
        for env in player.idle:
            player.send([env])
        for each in (envs, *player.singles):
            each.set_attr("gravity", 1.0)
        assert_same(envs.get_attr("state"), [each.get_attr("state")[0] for each in player.singles])
        player.play(6)
        sync = gym.make_vec("CartPole-v1", 4, "sync")
        sync.set_attr("gravity", 1.0)
        assert_same(envs.reset(seed=1), sync.reset(seed=1))
        assert_same_from_here(envs, sync, 5)
        envs.async_reset()
    with pytest.raises(ClosedEnvironmentError):
        envs.recv()


def test_a_snapshot_holds_the_results_that_were_not_received(tmp_path):
    options = {"batch_size": 2, "autoreset_mode": "SameStep"}
    with gym.make_vec(SHOP, 5, "async", options | {"num_workers": 2}) as envs:
        player = Player(envs, alone(partial(gym.make, SHOP), 5, "SameStep"))
        player.reset(seed=0)
        player.play(16)
        gym.snapshot(envs).save(tmp_path / "saved")
    saved = gym.Snapshot.load(tmp_path / "saved")
    with gym.make_vec(SHOP, 5, "async", options) as player.envs:
        player.envs.async_reset()
        gym.restore(player.envs, saved)
        player.play(15)
    sync = gym.make_vec(SHOP, 5, "sync", {"autoreset_mode": "SameStep"})
    gym.restore(sync, saved)
    with pytest.raises(ResetNeeded, match="batch_size"):
        sync.step(sync.action_space.sample())


def test_after_ctrl_c_anywhere_no_call_hangs_and_a_reset_revives_the_batch():
    def work():
        envs.send(np.zeros(2, int), [0, 1])
        envs.recv()

    with obedient(2, 2) as envs:
        first, sync = envs.reset(seed=0), started(SyncVectorEnv([Obedient] * 2))
        expected = sync.step([0, 0])[0]
        for _ in interruptions(work):
            try:
                observations, *_, infos = envs.recv()
            except (ResetNeeded, NoAsyncCallError):
                pass
            else:
                assert_same(observations, expected[infos["env_id"]])
            assert_same(envs.reset(seed=0), first)


def test_close_does_not_wait_for_a_hung_env():
    envs = started(obedient())
    envs.send([HANG], [0])
    envs.close(timeout=0.2)
    assert not any(process.is_alive() for process in envs.processes)


def test_what_cannot_work_is_refused():
    for bad in (0, 5, 1.5, True):
        with pytest.raises(gym.error.Error, match="batch_size"):
            obedient(4, bad)
    with obedient(1, None) as envs, pytest.raises(NotImplementedError, match="batch_size"):
        envs.async_reset()
    with AsyncVectorEnv([partial(Scripted, {"env_id": "mine"})], batch_size=1) as envs:
        envs.async_reset()
        with pytest.raises(InvalidValue, match="env_id"):
            envs.recv()


@pytest.mark.parametrize("mode", [None, "sync"])
def test_a_batch_without_workers_names_those_that_have_them(mode):
    with pytest.raises(TypeError, match=r'batch_size.*"async"'):
        gym.make_vec("CartPole-v1", 4, mode, {"batch_size": 2})
