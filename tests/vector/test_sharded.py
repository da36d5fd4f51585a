"""The sharded batch, on hosts that need no cluster."""

import copy
import functools
import pickle
import threading
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gymcore as gym
from gymcore.error import (
    AlreadyPendingCallError,
    ClosedEnvironmentError,
    InvalidAction,
    NoAsyncCallError,
    ResetNeeded,
    SnapshotError,
    WorkerError,
)
from gymcore.spaces import Box, Dict, Discrete, Graph, OneOf, Sequence, Text, Tuple
from gymcore.vector import SyncVectorEnv
from gymcore.vector.sharded import Hosts, Shard, ShardedVectorEnv
from tests.classes.shop import SPEC
from tests.support.compare import assert_same, assert_same_from_here, assert_same_run
from tests.support.contract import MODES, BackendContract, mask
from tests.support.envs import SHOP, Sampling, Scripted, Shop
from tests.support.processes import kill

COMPILED, SYNC = "CompiledVectorEnv", "SyncVectorEnv"
REPLACED = pytest.mark.filterwarnings("ignore:.*being replaced")


class Here(Hosts):
    """Shards in this process. A test loses one by deleting it, or hangs it through `hung`."""

    def __init__(self):
        self.shards, self.answers, self.hung = {}, {}, set()
        self.messages = self.closings = self.stillborn = 0

    def room(self):
        return 2

    def start(self, places):
        for place in places:
            if self.stillborn:
                self.stillborn -= 1
            else:
                self.shards[place] = Shard()

    def send(self, messages):
        for place, message in messages.items():
            self.messages += 1
            shard = self.shards.get(place)
            self.answers[place] = shard.answer(message) if shard else WorkerError("it is gone")

    def receive(self, places, timeout):
        answers = {place: self.answers.pop(place) for place in places if place not in self.hung}
        if not answers:
            time.sleep(timeout)
        return answers

    def stop(self, place):
        self.shards.pop(place, None)
        self.hung.discard(place)

    def describe(self, place):
        return f"host {place}"

    def close(self):
        self.closings += 1


@pytest.fixture
def hosts():
    return Here()


def sharded(env="CartPole-v1", count=4, hosts=None, kwargs=None, **options):
    batch_fn = functools.partial(gym.make_vec, env, **(kwargs or {}))
    envs = ShardedVectorEnv(batch_fn, count, hosts or Here(), **options)
    with gym.make_vec(env, count, "sync", **(kwargs or {})) as sync:
        envs.spec = sync.spec  # as make_vec would
    return envs


def of_envs(env_fns, hosts=None, **options):
    """Return a batch of different envs. The shards are built in order, so each takes the next."""
    of_envs.waiting = list(env_fns)
    return ShardedVectorEnv(next_envs, len(env_fns), hosts or Here(), **options)


def next_envs(count, backend, options):
    return SyncVectorEnv([of_envs.waiting.pop(0) for _ in range(count)], **options)


class Contract(BackendContract):
    vectorization_mode, backend = "sharded", ShardedVectorEnv

    @pytest.fixture(autouse=True)
    def _install_the_backend(self, site, monkeypatch):
        site.install("local_shards", PLUGIN, backends={"sharded": "local_shards:build"})
        monkeypatch.syspath_prepend(site.folder)


PLUGIN = """
import functools
import gymcore
from gymcore.vector.sharded import ShardedVectorEnv
from tests.vector.test_sharded import Here

def build(spec, num_envs, wrappers, fast=True, **options):
    batch_fn = functools.partial(gymcore.make_vec, spec) if fast else (
        lambda count, backend, options: gymcore.make_vec(spec, count, "sync", options)
    )
    return ShardedVectorEnv(batch_fn, num_envs, Here(), **options)
"""


@pytest.mark.exhaustive
class TestCompiledShards(Contract):
    vector_kwargs = {"num_workers": 2}


@pytest.mark.exhaustive
class TestOneShardForEachEnv(Contract):
    vector_kwargs = {"num_workers": 5}


@pytest.mark.exhaustive
class TestShardsOfSingleEnvs(Contract):
    vector_kwargs = {"num_workers": 2, "fast": False}


# Results


@pytest.mark.exhaustive
@MODES
@pytest.mark.parametrize("env", ["Acrobot-v1", "Blackjack-v1", "FrozenLake-v1"])
def test_any_number_of_shards_equals_sync_with_one_message_each_a_step(env, mode):
    limit = {"max_episode_steps": 5}
    for workers in (1, 3, 7):
        hosts = Here()
        envs = sharded(env, 7, hosts, limit, num_workers=workers, autoreset_mode=mode)
        assert_same_run(envs, gym.make_vec(env, 7, "sync", {"autoreset_mode": mode}, **limit), 15)
        envs.reset()
        before = hosts.messages
        envs.step(envs.action_space.sample())
        assert hosts.messages - before == workers
        assert envs.local_backends() == (COMPILED,) * workers


@pytest.mark.parametrize(
    "space",
    [
        Text(5),
        Dict(a=Text(3), b=Tuple([Discrete(3), Box(0, 1, (2,))])),
        Sequence(Discrete(3)),
        OneOf([Discrete(2), Box(0, 1)]),
        Graph(Box(0, 1, (2,)), Discrete(2)),
    ],
    ids=lambda space: type(space).__name__,
)
def test_spaces_that_are_not_arrays(space):
    env_fns = [lambda: Sampling(copy.deepcopy(space))] * 3
    options = {"autoreset_mode": "SameStep"}
    assert_same_run(of_envs(env_fns, **options), SyncVectorEnv(env_fns, **options), 12)


VALUES = st.sampled_from([0, 0.75, True, "x", None, 2**60, np.ones(2), np.int8(3), {"in": 1}])


@given(
    st.lists(st.dictionaries(st.sampled_from("ab"), VALUES), min_size=2, max_size=5),
    st.integers(2, 5),
)
def test_infos_of_any_types_join_as_sync_stacks_them(infos, workers):
    env_fns = [functools.partial(Scripted, info, length=2) for info in infos]
    envs = of_envs(env_fns, num_workers=workers, autoreset_mode="SameStep")
    assert_same_run(envs, SyncVectorEnv(env_fns, autoreset_mode="SameStep"), 2)


def test_spaces_may_differ_only_if_that_is_asked_for():
    env_fns = [functools.partial(Scripted, space=Box(0, high, (2,))) for high in (5, 5, 6, 6)]
    with pytest.raises(RuntimeError, match="env 2: expected"):
        of_envs(env_fns)
    envs = of_envs(env_fns, observation_mode="different")
    assert envs.observation_space.high[:, 0].tolist() == [5, 5, 6, 6]


def test_a_step_in_two_halves():
    envs, sync = sharded(), gym.make_vec("CartPole-v1", 4, "sync")
    assert_same_run(envs, sync, 1)
    with pytest.raises(NoAsyncCallError):
        envs.step_wait()
    envs.step_async([1] * 4)
    for call in (envs.reset, envs.render, lambda: gym.snapshot(envs)):
        with pytest.raises(AlreadyPendingCallError):
            call()
    assert_same(envs.step_wait(), sync.step([1] * 4))


# Between the fast batch and single envs


@pytest.mark.exhaustive
@MODES
@pytest.mark.parametrize("env", [SHOP, "FrozenLake-v1", "Pendulum-v1"], ids=["Shop", "Lake", "Pen"])
def test_snapshots_pass_between_any_workers_and_backends_and_stay_compiled(env, mode, tmp_path):
    limit, options = {"max_episode_steps": 4}, {"autoreset_mode": mode}
    unbroken, previous = (gym.make_vec(env, 5, "sync", options, **limit) for _ in range(2))
    assert_same_run(previous, unbroken, 2)
    for workers in (2, 5, None, 1, 3):
        envs = gym.make_vec(env, 5, "sync", options, **limit)
        if workers:
            envs = sharded(env, 5, None, limit, num_workers=workers, **options)
        gym.snapshot(previous).save(tmp_path / "saved")
        gym.restore(envs, gym.Snapshot.load(tmp_path / "saved"))
        assert_same_from_here(envs, unbroken, 3)
        assert envs.np_random_seed == unbroken.np_random_seed
        assert not workers or set(envs.local_backends()) == {COMPILED}
        previous = envs


def test_a_snapshot_that_one_shard_cannot_take_changes_none():
    wrapped = functools.partial(gym.wrappers.TimeLimit, Scripted(), 5)
    envs, twin = of_envs([Scripted] * 4), SyncVectorEnv([Scripted] * 4)
    assert_same_run(envs, twin, 2)
    with pytest.raises(SnapshotError, match=r"(?s)TimeLimit.*env 3"):
        gym.restore(envs, gym.snapshot(SyncVectorEnv([Scripted] * 3 + [wrapped])))
    assert_same_from_here(envs, twin, 5)


def test_a_new_attribute_outlasts_the_moves():
    envs, sync = sharded(), gym.make_vec("CartPole-v1", 4, "sync")
    envs.reset()
    for label in ("first", "second"):
        envs.set_attr("label", label)
        envs.step([0] * 4)
        gym.restore(sync, gym.snapshot(envs))
        assert envs.get_attr("label") == sync.get_attr("label") == (label,) * 4
        assert envs.local_backends() == (COMPILED, COMPILED)


class Auditable(Shop):
    def audit(self):
        self.audits = getattr(self, "audits", 0) + 1
        self.price = self.price + self.np_random.random()
        return self.audits


def test_what_compiled_envs_refuse_is_done_on_single_envs_which_then_compile_again():
    spec = gym.EnvSpec("Auditable-v0", Auditable, max_episode_steps=7)
    envs, sync = sharded(spec), gym.make_vec(spec, 4, "sync")
    assert_same_run(envs, sync, 3)
    for audits in (1, 2):
        assert envs.call("audit") == sync.call("audit") == (audits,) * 4
        assert_same_from_here(envs, sync, 9)
        assert envs.local_backends() == (COMPILED, COMPILED)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("_max_episode_steps", [7, 7, 2, 3]),
        ("demand", [np.ones((2, 3), np.int8)] * 3 + [np.ones((2, 5), np.int8)]),
        (
            "np_random",
            [np.random.Generator(b(1)) for b in [np.random.PCG64] * 3 + [np.random.SFC64]],
        ),
    ],
)
def test_a_shard_that_cannot_be_compiled_stays_on_single_envs(name, values):
    options = {"autoreset_mode": "SameStep"}
    envs, sync = sharded(SHOP, **options), gym.make_vec(SHOP, 4, "sync", options)
    assert_same_run(envs, sync, 1)
    for each in (envs, sync):
        each.set_attr(name, copy.deepcopy(values))
    assert_same_from_here(envs, sync, 20)
    assert envs.local_backends() == (COMPILED, SYNC)


class OwnBatch(SyncVectorEnv):
    def __init__(self, num_envs, max_episode_steps, num_threads=64, **options):
        super().__init__(
            [lambda: OWN.make(max_episode_steps=max_episode_steps)] * num_envs, **options
        )
        self.num_threads = num_threads
        self.set_attr("threads", num_threads)


class HandingBatch(OwnBatch):
    def copy_to_envs(self, envs):
        for own, env in zip(self.envs, envs, strict=True):
            gym.restore(env, gym.snapshot(own))

    def copy_from_envs(self, envs, observations, ended):
        records = [
            {"env": gym.snapshot(env), "observation": seen, "ended": has_ended, "seed": None}
            for env, seen, has_ended in zip(envs, observations, ended, strict=True)
        ]
        self.set_snapshot_state(
            {"envs": records, "progress": {"started": True, "interruption": None}}
        )


OWN = gym.EnvSpec("Own-v0", Shop, max_episode_steps=3)


@MODES
@pytest.mark.parametrize(("own", "used"), [(OwnBatch, SYNC), (HandingBatch, "HandingBatch")])
def test_a_plugins_batch_is_used_if_it_can_hand_its_envs_over(own, used, mode):
    spec = gym.EnvSpec("Own-v0", Shop, max_episode_steps=3, vector_entry_point=own)
    envs, new = (sharded(spec, num_workers=n, num_threads=3, autoreset_mode=mode) for n in (2, 3))
    sync = gym.make_vec(spec, 4, "sync", {"autoreset_mode": mode})
    assert_same_run(envs, sync, 3)
    gym.restore(new, gym.snapshot(envs))
    assert_same_from_here(new, sync, 9)
    assert new.local_backends() == (used,) * 3
    assert own is OwnBatch or envs.get_attr("threads") == (3,) * 4


# Failures


class Fragile(Scripted):
    def step(self, action):
        if action:
            raise KeyError("snapped")
        return super().step(action)


def test_an_exception_keeps_its_type_and_names_its_env_and_a_reset_revives_the_batch():
    envs = of_envs([Fragile] * 4, on_failure="restart")
    envs.reset()
    with pytest.raises(KeyError, match="snapped") as caught:
        envs.step([0, 0, 0, 1])
    assert caught.value.env_index == 3
    assert caught.value.__notes__ == [
        "Raised by env 3 of the batch.",
        "It came from the worker of envs 2 to 3 (host 1).",
    ]
    assert "in step" in str(caught.value.__cause__)
    with pytest.raises(ResetNeeded, match="snapped"):
        envs.step([0] * 4)
    envs.reset()
    assert envs.step([0] * 4)[1].tolist() == [1] * 4
    with pytest.raises(InvalidAction, match="expected 4"):
        envs.step(np.zeros(5, int))
    assert envs.restarts == 0


def test_a_constructor_that_raises_is_named_and_everything_is_closed(hosts):
    first = Scripted()
    with pytest.raises(ZeroDivisionError, match="Raised by env 3"):
        of_envs([lambda: first, Scripted, Scripted, lambda: 1 / 0], hosts)
    assert (first.closings, hosts.closings, hosts.shards) == (1, 1, {})


@pytest.mark.parametrize(
    "bad",
    [{"num_workers": 0}, {"num_workers": "all"}, {"timeout": -1}, {"on_failure": "retry"}],
    ids=str,
)
def test_a_bad_option_is_refused_before_anything_starts(hosts, bad):
    with pytest.raises(ValueError, match=f"{next(iter(bad))}: expected"):
        sharded(hosts=hosts, **bad)
    assert (hosts.messages, hosts.closings) == (0, 1)


def test_what_cannot_be_pickled_is_named_and_loses_nothing():
    envs = of_envs([Scripted] * 3 + [lambda: Scripted({"lock": threading.Lock()})])
    with pytest.raises(WorkerError, match="the info of env 3 cannot be pickled"):
        envs.reset()
    with pytest.raises(WorkerError, match="the 'info' of env 3 cannot be pickled"):
        envs.get_attr("info")
    envs, sync = sharded(), gym.make_vec("CartPole-v1", 4)
    assert_same_run(envs, sync, 2)
    with pytest.raises(TypeError, match="pickle"):
        envs.reset(options={"lock": threading.Lock()})
    with pytest.raises(TypeError, match=r"gymcore\.snapshot"):
        pickle.dumps(envs)
    assert_same_from_here(envs, sync, 2)


def test_a_lost_shard_ruins_the_batch_which_still_closes(hosts):
    envs = sharded(hosts=hosts)
    envs.reset()
    del hosts.shards[1]
    with pytest.raises(WorkerError, match=r"envs 2 to 3 \(host 1\) was lost: it is gone"):
        envs.step([0] * 4)
    with pytest.raises(WorkerError, match=r"only be closed.*it is gone"):
        envs.reset()
    envs.close()
    assert (hosts.closings, hosts.shards) == (1, {})
    with pytest.raises(ClosedEnvironmentError):
        envs.reset()


def test_a_late_shard_times_out_and_a_reset_revives_the_batch(hosts):
    envs = sharded(hosts=hosts, timeout=0.01)
    envs.reset()
    hosts.hung.add(0)
    with pytest.raises(TimeoutError, match=r"envs 0 to 1.*0.01 seconds"):
        envs.step([0] * 4)
    hosts.hung.clear()
    with pytest.raises(ResetNeeded):
        envs.step([0] * 4)
    assert_same_run(envs, gym.make_vec("CartPole-v1", 4), 3)
    hosts.hung.add(1)
    with pytest.warns(UserWarning, match="envs 2 to 3.*closing took over"):
        envs.close(timeout=0.01)


@pytest.mark.exhaustive
@MODES
@REPLACED
@pytest.mark.parametrize("wrappers", [[], ["ClipAction"]], ids=["compiled", "sync"])
def test_restarts_give_the_results_of_async(hosts, mode, wrappers):
    options = {"num_workers": 2, "on_failure": "restart", "autoreset_mode": mode}
    kwargs = {"wrappers": wrappers, "max_episode_steps": 9}
    envs = sharded("Pendulum-v1", 4, hosts, kwargs, timeout=0.01, **options)
    with gym.make_vec("Pendulum-v1", 4, "async", options, **kwargs) as workers:

        def lose(place, hang=False):
            hosts.hung.add(place) if hang else hosts.shards.pop(place)
            kill(workers.processes[place])

        for each in (envs, workers):
            each.set_attr("g", [1, 2, 3, 4])
        assert_same_run(envs, workers, 2, seed=3)
        lose(1)
        assert_same_from_here(envs, workers, 3)
        lose(0, hang=True)
        lose(1)
        assert_same(*(each.reset(options=mask(0, 1, 1, 0)) for each in (envs, workers)))
        # The losses of envs 0 and 3 are still to be reported, and the snapshots know it.
        ours, theirs = gym.snapshot(envs), gym.snapshot(workers)
        gym.restore(envs, theirs)
        gym.restore(workers, ours)
        assert_same_from_here(envs, workers, 12)
        lose(0)
        assert_same_from_here(envs, workers, 3)
        assert envs.np_random_seed == workers.np_random_seed
        assert envs.restarts == workers.restarts == 4
    assert envs.get_attr("g") == (1, 2, 3, 4)
    assert envs.local_backends() == (SYNC if wrappers else COMPILED,) * 2


@REPLACED
def test_an_attribute_that_is_set_after_a_restart_is_in_snapshots(hosts):
    envs, new = (sharded(hosts=each, on_failure="restart") for each in (hosts, None))
    envs.reset()
    del hosts.shards[0]
    envs.set_attr("label", "kept")
    gym.restore(new, gym.snapshot(envs))
    assert new.get_attr("label") == ("kept",) * 4


@pytest.mark.exhaustive
@REPLACED
@pytest.mark.parametrize(("hangs", "restarts"), [(True, 1), (False, 2)], ids=["hang", "crash"])
@pytest.mark.parametrize("command", ["call", "set_attr", "save"])
def test_a_call_that_always_fails_does_not_use_up_the_restarts(command, hangs, restarts):
    class Fragile(Here):
        def send(self, messages):
            if 0 in messages and pickle.loads(messages[0])[0] == command:
                self.hung.add(0) if hangs else self.shards.pop(0)
            super().send(messages)

    envs = sharded(hosts=Fragile(), on_failure="restart", max_restarts=5, timeout=0.01)
    envs.reset()
    calls = {
        "call": lambda: envs.call("gravity"),
        "set_attr": lambda: envs.set_attr("gravity", 3.0),
        "save": lambda: gym.snapshot(envs),
    }
    with pytest.raises(WorkerError, match="envs 0 to 1"):
        calls[command]()
    assert envs.restarts == restarts
    assert envs.step([0] * 4)[4]["worker_failed"].tolist() == [True, True, False, False]


@REPLACED
def test_a_replacement_that_dies_is_replaced_up_to_max_restarts(hosts):
    envs = sharded(hosts=hosts, on_failure="restart", max_restarts=3)
    envs.reset()
    del hosts.shards[0]
    hosts.stillborn = 1
    assert envs.step([0] * 4)[4]["worker_failed"].tolist() == [True, True, False, False]
    assert envs.restarts == 2
    del hosts.shards[0]
    hosts.stillborn = 1
    with pytest.raises(WorkerError, match=r"max_restarts=3.*it is gone"):
        envs.step([0] * 4)


def test_a_compilable_class_moves_to_single_envs_for_a_snapshot_and_back():
    envs, sync = sharded(SPEC), gym.make_vec(SPEC, 4, "sync")
    assert_same_run(envs, sync, 5)
    saved, saved_sync = gym.snapshot(envs), gym.snapshot(sync)
    assert_same_from_here(envs, sync, 7)
    gym.restore(envs, saved)
    gym.restore(sync, saved_sync)
    assert_same_from_here(envs, sync, 20)
    assert set(envs.local_backends()) == {COMPILED}
