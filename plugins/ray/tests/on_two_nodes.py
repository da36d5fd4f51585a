"""The backend on one real cluster of two nodes. `test_ray.py` runs this."""

import os
import signal
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import ray
from ray.cluster_utils import Cluster

import gymcore as gym
from gymcore.error import PluginError, ResetNeeded, WorkerError
from gymcore_ray import RayVectorEnv
from plugins.ray.tests.inside import RAYS_WARNINGS, eventually, is_running
from tests.support import loopback
from tests.support.compare import assert_same, assert_same_from_here, assert_same_run
from tests.support.contract import BackendContract
from tests.support.first_ready import Player
from tests.support.shaped import ORCHARD
from tests.support.site import Site

pytestmark = RAYS_WARNINGS
STILL = np.zeros((4, 1), np.float32)


class TwoNodes:
    def __init__(self):
        # These make Ray notice a dead node in two seconds, and not in twenty.
        checks = {"period_ms": 500, "initial_delay_ms": 0, "failure_threshold": 4}
        config = {f"health_check_{name}": value for name, value in checks.items()}
        head = {"num_cpus": 1, "include_dashboard": False, "_system_config": config}
        self.cluster = Cluster(initialize_head=True, head_node_args=head | self.SMALL)
        self.add_second()

    SMALL = {"object_store_memory": 100 * 2**20}

    def add_second(self):
        self.second = self.cluster.add_node(num_cpus=1, resources={"licence": 1}, **self.SMALL)

    def remove_second(self):
        self.cluster.remove_node(self.second, allow_graceful=False)
        self.second = None


@pytest.fixture(scope="module")
def _cluster():
    loopback.require()
    nodes = TwoNodes()
    ray.init(nodes.cluster.address)
    yield nodes
    ray.shutdown()
    nodes.cluster.shutdown()


@pytest.fixture(autouse=True)
def nodes(_cluster):
    if _cluster.second is None:
        eventually(lambda: sum(node["Alive"] for node in ray.nodes()) == 1)
        _cluster.add_second()
    return _cluster


class TestContract(BackendContract):
    vectorization_mode, backend = "ray", RayVectorEnv


def local_env():
    """Return the spec of an env whose class travels by value, as a script's does."""

    class Moody(gym.Env):
        observation_space, action_space = gym.spaces.Discrete(100), gym.spaces.Discrete(4)

        def __init__(self, folder=None):
            self.folder, self.pid = folder, os.getpid()
            self.flavour = os.environ.get("FLAVOUR")

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            return int(self.np_random.integers(100)), {}

        def step(self, action):
            if action == 1:
                raise KeyError("snapped")
            if action == 2:
                time.sleep(1000)
            if action == 3:
                raise SystemExit
            return int(self.np_random.integers(100)), 1.0, False, False, {}

        def close(self):
            if self.folder:
                Path(self.folder, str(self.pid)).touch()

    return gym.EnvSpec("Moody-v0", Moody)


def test_by_default_actors_cover_the_cpus_reserve_nothing_and_run_compiled(nodes):
    with gym.make_vec("CartPole-v1", 1000, "ray") as envs:
        assert sorted(envs.node_ids) == sorted(n["NodeID"] for n in ray.nodes() if n["Alive"])
        assert envs.local_backends() == ("CompiledVectorEnv",) * 2
        assert ray.available_resources()["CPU"] == 2
        assert_same_run(envs, gym.make_vec("CartPole-v1", 1000), 30)
    assert ray.is_initialized()


def test_rewards_keep_their_shape():
    with gym.make_vec(ORCHARD, 3, "ray", {"num_workers": 2}) as envs:
        assert_same_run(envs, gym.make_vec(ORCHARD, 3, "sync"), 12)
        assert envs.step(envs.action_space.sample())[1].shape == (3, 2, 3)


def test_a_snapshot_passes_between_any_numbers_of_actors_and_to_sync():
    arguments = {"wrappers": ["NormalizeObservation", lambda env: gym.wrappers.ClipAction(env)]}
    unbroken, sync = (gym.make_vec("Pendulum-v1", 5, "sync", **arguments) for _ in range(2))
    assert_same_run(sync, unbroken, 3)
    saved = gym.snapshot(sync)
    for workers in (1, 4):
        with gym.make_vec("Pendulum-v1", 5, "ray", {"num_workers": workers}, **arguments) as envs:
            assert max(Counter(envs.node_ids).values()) == (workers + 1) // 2
            gym.restore(envs, saved)
            assert_same_from_here(envs, unbroken, 5)
            saved = gym.snapshot(envs)
    gym.restore(sync, saved)
    assert_same_from_here(sync, unbroken, 5)


def test_resources_and_runtime_env_reach_the_actors_and_close_ends_them(nodes, tmp_path):
    options = {"resources": {"licence": 0.5}, "runtime_env": {"env_vars": {"FLAVOUR": "mint"}}}
    with gym.make_vec(local_env(), 4, "ray", options, folder=str(tmp_path)) as envs:
        assert envs.node_ids == [nodes.second.node_id] * 2
        assert envs.get_attr("flavour") == ("mint",) * 4
        pids = set(envs.get_attr("pid"))
        busy = {"resources": {"licence": 1}, "start_timeout": 2}
        with pytest.raises(WorkerError, match=r"did not start in 2 seconds.*'licence': 0\} free"):
            gym.make_vec("CartPole-v1", 1, "ray", busy)
    assert {int(file.name) for file in tmp_path.iterdir()} == pids
    eventually(lambda: not any(map(is_running, pids)))
    eventually(lambda: ray.available_resources().get("licence") == 1)


@pytest.mark.parametrize(
    ("options", "room"),
    [
        ({"resources": {"GPU": 1}}, 0),
        ({"resources": {"CPU": 2}}, 0),  # the cluster has two, but no node has
        ({"resources": {"CPU": 0.3}, "num_workers": 7}, 6),
    ],
)
def test_resources_that_the_cluster_cannot_supply_are_an_error(options, room):
    with pytest.raises(WorkerError, match=f"room for {room} actors that need"):
        gym.make_vec("CartPole-v1", 8, "ray", options)


def test_a_runtime_env_that_fails_is_an_error():
    broken = {"runtime_env": {"py_modules": ["file:///no/such/package.zip"]}, "num_workers": 1}
    with pytest.raises(WorkerError, match=r"cannot start.*package\.zip"):
        gym.make_vec("CartPole-v1", 2, "ray", broken)


def test_a_plugin_that_is_missing_or_of_another_version_names_the_node(
    nodes, tmp_path, monkeypatch
):
    ours, theirs = Site(tmp_path / "ours"), Site(tmp_path / "theirs")
    ours.install("mine")
    metadata = theirs.install("mine").with_name("METADATA")
    metadata.write_text(metadata.read_text().replace("1.2", "1.3"))
    monkeypatch.syspath_prepend(ours.folder)

    def make(site, env="mine/Tiny-v0", **kwargs):
        variables = {"PYTHONPATH": str(site.folder)} if site else {}
        options = {"resources": {"licence": 1}, "runtime_env": {"env_vars": variables}}
        return gym.make_vec(env, 2, "ray", options, **kwargs)

    node = nodes.second.node_id
    with pytest.raises(PluginError, match=rf"node {node} \(.+\) lacks mine-dist 1\.2"):
        make(None)
    with pytest.raises(PluginError, match=rf"node {node} \(.+\) has mine-dist 1\.3, not 1\.2"):
        make(theirs)
    scale = gym.envs.registration.WrapperSpec("Scale", "mine.envs:Scale", {})
    with pytest.raises(PluginError, match="lacks mine-dist"):
        make(None, "CartPole-v1", wrappers=[scale])
    with make(ours) as envs:
        assert_same_run(envs, gym.make_vec("mine/Tiny-v0", 2), 2)


def test_a_node_with_another_gymcore_says_so_without_importing_it(tmp_path):
    site = Site(tmp_path / "site")
    site.write("gymcore/__init__.py", "raise ImportError")
    site.write("gymcore-0.0.1.dist-info/METADATA", "Name: gymcore\nVersion: 0.0.1\n")
    variables = {"PYTHONPATH": str(site.folder)}
    options = {"num_workers": 1, "runtime_env": {"env_vars": variables}}
    with pytest.raises(PluginError, match=r"has gymcore 0\.0\.1, not"):
        gym.make_vec("CartPole-v1", 2, "ray", options)


def test_an_exception_a_hang_and_an_exit_in_an_env():
    with gym.make_vec(local_env(), 4, "ray", {"timeout": 30, "on_failure": "restart"}) as envs:
        envs.reset(seed=0)
        with pytest.raises(KeyError, match=f"(?s)snapped.*env 3.*node {envs.node_ids[1]}"):
            envs.step([0, 0, 0, 1])
        with pytest.raises(ResetNeeded):
            envs.step([0] * 4)
        envs.reset()
        hung = envs.get_attr("pid")[0]
        envs.step_async([2, 0, 0, 0])
        with pytest.warns(UserWarning, match="envs 0 to 1.*did not answer in 2 seconds"):
            assert envs.step_wait(2)[3].tolist() == [True, True, False, False]
        eventually(lambda: not is_running(hung))
        with pytest.warns(UserWarning, match="envs 2 to 3.*was lost"):
            assert envs.step([0, 0, 3, 0])[3].tolist() == [False, False, True, True]


def test_a_death_is_raised_while_another_actor_hangs_and_close_ends_both():
    envs = gym.make_vec(local_env(), 2, "ray")
    envs.reset()
    pids = envs.get_attr("pid")
    envs.step_async([2, 2])
    os.kill(pids[1], signal.SIGKILL)
    with pytest.raises(WorkerError, match=rf"env 1 \(pid {pids[1]} on .*was lost"):
        envs.step_wait()
    envs.close(timeout=0.2)  # as on "async", only an env that is slow to close gets a warning
    eventually(lambda: not is_running(pids[0]))


def test_first_ready_episodes_are_those_of_the_single_envs():
    limit, options = {"max_episode_steps": 5}, {"autoreset_mode": "SameStep"}
    singles = [gym.make_vec("CartPole-v1", 1, "sync", options, **limit) for _ in range(5)]
    with gym.make_vec("CartPole-v1", 5, "ray", options | {"batch_size": 2}, **limit) as envs:
        player = Player(envs, singles)
        player.reset(seed=0)
        player.play(40)


@pytest.mark.filterwarnings("ignore:.*being replaced")
def test_first_ready_goes_on_while_an_actor_hangs_and_is_replaced():
    options = {"batch_size": 1, "timeout": 2, "on_failure": "restart"}
    with gym.make_vec(local_env(), 2, "ray", options) as envs:
        first, _ = envs.reset(seed=0)
        envs.send([2, 0], [0, 1])
        others = 0
        while (result := envs.recv())[4]["env_id"] == 1:
            envs.send([0], [1])
            others += 1
        assert others > 1
        assert_same(result[:4], (first[:1], [0.0], [False], [True]))
        assert result[4]["worker_failed"].tolist() == [True]


def kill_the_actor(envs, nodes):
    ray.kill(envs.actors[envs.node_ids.index(nodes.second.node_id)])


def remove_the_node(envs, nodes):
    nodes.remove_second()


BLOWS = pytest.mark.parametrize("blow", [kill_the_actor, remove_the_node])


def running(nodes, **options):
    """Return a batch in mid-run, one to compare it with, and its envs on the second node."""
    envs = gym.make_vec("Pendulum-v1", 4, "ray", options, max_episode_steps=-1)
    envs.set_attr("g", [1, 2, 3, 4])
    plain = gym.make_vec("Pendulum-v1", 4, max_episode_steps=-1)
    plain.set_attr("g", [1, 2, 3, 4])
    assert_same_run(envs, plain, 5)
    return envs, plain, np.repeat([node == nodes.second.node_id for node in envs.node_ids], 2)


def step_until_the_loss(envs, plain):
    """An actor may answer a few more times before the blow reaches it."""
    last = plain.get_attr("state")
    while True:
        results, expected = envs.step(STILL), plain.step(STILL)
        if results[4]:
            return results, expected, last
        assert_same(results, expected)
        last = plain.get_attr("state")


@BLOWS
def test_a_loss_raises_by_default(nodes, blow):
    envs, plain, _ = running(nodes)
    node = nodes.second.node_id
    with envs:
        blow(envs, nodes)
        with pytest.raises(WorkerError, match=rf"worker of envs . to . \(.*{node}\) was lost"):
            step_until_the_loss(envs, plain)
        with pytest.raises(WorkerError, match="only be closed"):
            envs.reset()


@BLOWS
def test_a_loss_is_survived_with_restarts(nodes, blow):
    envs, plain, lost = running(nodes, on_failure="restart")
    with envs:
        blow(envs, nodes)
        with pytest.warns(UserWarning, match="was lost.*being replaced"):
            results, expected, states = step_until_the_loss(envs, plain)
        observations, rewards, _, truncated, infos = results
        assert infos["worker_failed"].tolist() == truncated.tolist() == lost.tolist()
        assert rewards[lost].tolist() == [0, 0]
        assert_same(observations[lost, 2], np.float32(states)[lost, 1])
        assert_same(observations[~lost], expected[0][~lost])

        observations, expected = envs.step(STILL)[0], plain.step(STILL)[0]
        seeds = [
            seed if gone else None for seed, gone in zip(envs.np_random_seed, lost, strict=True)
        ]
        assert_same(observations, plain.reset(seed=seeds, options={"reset_mask": lost})[0])
        assert_same_from_here(envs, plain, 10)
        assert envs.local_backends() == ("CompiledVectorEnv",) * 2
        assert set(envs.node_ids) <= {node["NodeID"] for node in ray.nodes() if node["Alive"]}


def test_a_restart_that_the_remaining_nodes_have_no_room_for_is_an_error(nodes):
    envs, plain, _ = running(nodes, on_failure="restart", resources={"CPU": 1})
    with envs:
        nodes.remove_second()
        with (
            pytest.warns(UserWarning, match="being replaced"),
            pytest.raises(WorkerError, match=r"room for 1 actors.*wants 2"),
        ):
            step_until_the_loss(envs, plain)
