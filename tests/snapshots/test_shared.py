"""What the envs of a batch share is saved once, and is shared again after a restore."""

import io
import json
import pickle
import zipfile

import numpy as np
import pytest

import gymcore as gym
from gymcore.error import SnapshotError
from tests.snapshots.test_files import rewrite
from tests.support.compare import assert_same_from_here
from tests.support.site import ROOT

PRICES = np.random.default_rng(0).random(20_000)
ROUTES = [{"from": number, "by": [number, -number]} for number in range(2000)]


class Market(gym.Env):
    observation_space = action_space = gym.spaces.Discrete(2)

    def __init__(self, table=None):
        self.prices, self.orders, self.table = PRICES.copy(), [0.0], table

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return 0, {}

    def step(self, action):
        self.time += 1
        self.orders[0] += self.np_random.random()
        return 0, self.prices[self.time] + self.orders[0], False, False, {}


MARKET = gym.EnvSpec("Market-v0", Market)
WAYS = {
    "memory": lambda saved: saved,
    "pickle": lambda saved: pickle.loads(pickle.dumps(saved)),
    "file": lambda saved: gym.Snapshot.from_bytes(saved.to_bytes()),
}
SHARED = {"orders": lambda: np.zeros(1), "np_random": lambda: np.random.default_rng(3)}


def started(mode="sync", count=3, options=None, **kwargs):
    envs = gym.make_vec(MARKET, count, mode, options, **kwargs)
    envs.reset(seed=0)
    return envs


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("name", SHARED)
@pytest.mark.parametrize("who", ["source", "target", "both"])
def test_envs_share_what_they_shared_and_nothing_else(way, name, who):
    source, target = started(), started()
    for envs in {"source": [source], "target": [target], "both": [source, target]}[who]:
        shared, own = SHARED[name](), SHARED[name]()
        envs.set_attr(name, [shared, own, shared])
    source.step([0] * 3)
    gym.restore(target, WAYS[way](gym.snapshot(source)))
    first, second, third = target.get_attr(name)
    assert (first is second, first is third) == (False, who != "target")
    assert_same_from_here(target, source, 4)


def test_state_that_envs_share_is_refused_where_they_cannot():
    source = started(table={"read": "only"})
    with started("async", options={"num_workers": 2}, table={"read": "only"}) as workers:
        gym.restore(workers, gym.snapshot(source))
        assert_same_from_here(workers, source, 2)
        source.set_attr("orders", np.zeros(1))
        with pytest.raises(SnapshotError, match="with env 0, which is in another process"):
            gym.restore(workers, gym.snapshot(source))


@pytest.mark.parametrize("mode", ["sync", "vector_entry_point"])
@pytest.mark.parametrize("id", ["Pendulum-v1", "Hopper-v5"])
def test_shared_statistics_are_shared_again(id, mode):
    source, target, apart = (
        gym.make_vec(id, 3, mode, wrappers=[gym.wrappers.NormalizeObservation]) for _ in range(3)
    )
    source.set_attr("obs_rms", source.get_attr("obs_rms")[0])
    for envs in source, apart:
        envs.reset(seed=0)
    gym.restore(target, WAYS["file"](gym.snapshot(source)))
    assert_same_from_here(target, source, 4)
    if mode == "sync":
        with pytest.raises(SnapshotError, match="in the snapshot each had its own"):
            gym.restore(target, gym.snapshot(apart))
    else:
        gym.restore(target, gym.snapshot(apart))
        assert_same_from_here(target, apart, 4)


def test_a_simulator_that_envs_were_given_must_be_shared_in_the_target_too():
    class Pool:
        count = 0

        def draw(self):
            self.count += 1
            return self.count

    class Drawing(Market):
        def step(self, action):
            return 0, self.table.draw(), False, False, {}

    def build(pools):
        return gym.vector.SyncVectorEnv([lambda pool=pool: Drawing(pool) for pool in pools])

    source, target = build([Pool()] * 2), build([Pool()] * 2)
    source.reset(seed=0)
    source.step([0, 0])
    with pytest.raises(SnapshotError, match="these each have their own"):
        gym.restore(build([Pool(), Pool()]), gym.snapshot(source))
    gym.restore(target, gym.snapshot(source))
    assert target.step([0, 0])[1].tolist() == [3, 4]


def test_the_robots_of_a_threaded_batch_share_again():
    source, target = (gym.make_vec("Hopper-v5", 2) for _ in range(2))
    source.reset(seed=0)
    source.set_attr("np_random", np.random.default_rng(0))
    gym.restore(target, gym.snapshot(source))
    assert (target.reset()[0] == source.reset()[0]).all()


@pytest.mark.parametrize(
    "table",
    [
        lambda: PRICES,
        lambda: ROUTES,
        lambda: {"prices": PRICES, "latest": PRICES[-5:]},
        lambda: PRICES.tobytes(),
        lambda: [each.copy() for each in np.split(PRICES, 200)],
    ],
    ids=["array", "objects", "view", "bytes", "small arrays"],
)
def test_a_table_that_envs_are_given_is_saved_once(table):
    def size(count):
        envs = started(count=count, table=table())
        envs.set_attr("prices", np.zeros(9))
        data = gym.snapshot(envs).to_bytes()
        gym.restore(envs, gym.Snapshot.from_bytes(data))
        return len(data)

    assert size(16) < 1.5 * size(1)


def test_a_compiled_batch_keeps_one_copy_of_its_table():
    source, target = (started("compiled", 16) for _ in range(2))
    data = gym.snapshot(source).to_bytes()
    assert len(data) < 1.5 * PRICES.nbytes
    gym.restore(target, gym.Snapshot.from_bytes(data))
    tables = target.get_attr("prices")
    assert all(table is tables[0] and not table.flags.writeable for table in tables)
    assert_same_from_here(target, source, 3)


def sample_batch():
    envs = started(count=2)
    envs.set_attr("prices", PRICES[:200].copy())
    envs.set_attr("orders", np.zeros(1))
    envs.step([0, 0])
    return envs


def test_the_sample_of_version_3_continues():
    path, target = ROOT / "tests/samples/snapshot-3-shared.zip", started(count=2)
    with zipfile.ZipFile(path) as archive:
        assert json.loads(archive.read("format.json"))["version"] == 3
    gym.restore(target, gym.Snapshot.load(path))
    assert_same_from_here(target, sample_batch(), 4)


@pytest.mark.parametrize(
    "repeats", ['[{"$":["again",0]},{"$":["again",0]}]', '{"$":["keep",[{"$":["again",0]}]]}']
)
def test_a_file_cannot_grow_by_repeating_its_values(tmp_path, repeats):
    source = io.BytesIO(gym.snapshot(sample_batch()).to_bytes())
    old = b'{"$":["again",0]}'
    path = rewrite(source, tmp_path / "new", state=lambda text: text.replace(old, repeats.encode()))
    with pytest.raises(SnapshotError, match="kept value"):
        gym.Snapshot.load(path)
