import functools
import gzip
import io
import json
import os
import random
import signal
import zipfile
from collections import defaultdict

import pytest

import gymcore as gym
from gymcore.error import InvalidType, SnapshotError
from tests.snapshots.holder import holding
from tests.support.compare import assert_same
from tests.support.site import ROOT
from tests.support.stacks import LAYERS, OUTER, play, wrapped

pytestmark = pytest.mark.smoke

SAMPLES = {
    "single": lambda: wrapped(gym.make("CartPole-v1"), ["TimeAwareObservation", *LAYERS]),
    "tables": lambda: gym.make("FrozenLake-v1"),
    "compiled": lambda: wrapped(
        gym.make_vec("Pendulum-v1", 2), [*OUTER, "RecordEpisodeStatistics"]
    ),
    "sync": lambda: gym.make_vec("Blackjack-v1", 2, "sync"),
}


def started(name):
    env = SAMPLES[name]()
    env.reset(seed=1)
    env.action_space.seed(1)
    play(env, 12)
    return env


def sample(name):
    return ROOT / f"tests/samples/snapshot-1-{name}.zip"


@pytest.mark.parametrize("name", SAMPLES)
def test_files_of_version_1_resume(name):
    new = SAMPLES[name]()
    gym.restore(new, gym.Snapshot.load(sample(name)))
    assert_same(play(new, 30), play(started(name), 30), rtol=1e-5)


def test_the_nodes_that_only_version_1_has_are_restored():
    env = holding(log=(log := []), add=functools.partial(log.insert, 5))
    env.visits = defaultdict(lambda: 3)
    gym.restore(env, gym.Snapshot.load(sample("nodes")))
    env.add(2)
    assert env.log == [2, 1]
    assert env.depths.filled().tolist() == [1, -1]
    assert (env.visits["a"], env.visits["b"]) == (1, 3)


def shared_counts():
    counts = [0]
    return holding(counts=counts, add=functools.partial(list.append, counts))


def test_a_file_of_version_2_resumes():
    path, env = ROOT / "tests/samples/snapshot-2-partial.zip", shared_counts()
    with zipfile.ZipFile(path) as archive:
        assert json.loads(archive.read("format.json"))["version"] == 2
    gym.restore(env, gym.Snapshot.load(path))
    env.add(2)
    assert env.counts == [0, 1, 2]


def rewrite(source, target, **changes):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(
                name, changes.get(name.partition(".")[0], lambda data: data)(old.read(name))
            )
    return target


def test_a_newer_version_is_refused(tmp_path):
    path = rewrite(sample("single"), tmp_path / "new", format=lambda data: data.replace(b"1", b"4"))
    with pytest.raises(SnapshotError, match=r"version 4.*up to 3"):
        gym.Snapshot.load(path)


def test_a_file_that_unpacks_past_the_limit_is_refused(tmp_path):
    path = rewrite(sample("single"), tmp_path / "big", data=lambda data: bytes(10**7))
    assert path.stat().st_size < 10**5
    with pytest.raises(SnapshotError, match=r"unpacks to 10,.*limit is 1,000,000"):
        gym.Snapshot.load(path, max_bytes=10**6)


@pytest.mark.parametrize(
    "state",
    [
        b"[" * 10**6,
        b"{}",
        b'{"$": ["snapshot", [], []]}',
        b'{"$": ["array", "|O", [1], "C"]}',
        b'{"$": ["array", "<f8", [1000000000000], "C"]}',
        b'{"$": ["array", "|V0", [1000000000000], "C"]}',
    ],
    ids=lambda state: state[:30].decode(),
)
def test_a_state_that_is_none_is_refused(tmp_path, state):
    with pytest.raises(SnapshotError, match="damaged"):
        gym.Snapshot.load(rewrite(sample("single"), tmp_path / "odd", state=lambda data: state))


def test_bytes_are_the_contents_of_a_file(tmp_path):
    env, new = started("sync"), SAMPLES["sync"]()
    saved = gym.snapshot(env)
    saved.save(tmp_path / "saved")
    assert saved.to_bytes() == (tmp_path / "saved").read_bytes()
    gym.restore(new, gym.Snapshot.from_bytes(memoryview(saved.to_bytes())))
    assert_same(play(new, 9), play(env, 9))


@pytest.mark.parametrize(("opener", "mode"), [(open, "wb"), (open, "ab"), (gzip.open, "wb")])
def test_open_files_are_used_from_their_position_and_stay_open(tmp_path, opener, mode):
    saved = gym.snapshot(started("single"))
    with opener(tmp_path / "saved", mode) as file:
        file.write(b"run 7\n")
        saved.save(file)
        assert not file.closed
    with opener(tmp_path / "saved", "rb") as file:
        file.readline()
        assert gym.Snapshot.load(file).to_bytes() == saved.to_bytes()
        assert not file.closed


def test_a_snapshot_passes_through_a_pipe():
    saved, (source, sink) = gym.snapshot(gym.make("CartPole-v1")), os.pipe()
    with open(sink, "wb", buffering=0) as file:
        saved.save(file)
    with open(source, "rb", buffering=0) as file:
        assert gym.Snapshot.load(file).to_bytes() == saved.to_bytes()


def test_misused_files_and_bytes_are_explained():
    saved, written = gym.snapshot(started("single")), io.BytesIO()
    saved.save(written)
    data, load, from_bytes = written.getvalue(), gym.Snapshot.load, gym.Snapshot.from_bytes
    for call, error, text in [
        (lambda: load(written), SnapshotError, r"seek\(0\)"),
        (lambda: load(io.BytesIO(data * 2)), SnapshotError, "another snapshot"),
        (lambda: load(io.BytesIO(bytes(10**5)), max_bytes=99), SnapshotError, "raise max_bytes"),
        (lambda: load(data), InvalidType, "from_bytes"),
        (lambda: load(io.StringIO()), InvalidType, "'rb'"),
        (lambda: saved.save(io.StringIO()), InvalidType, "'wb'"),
        (lambda: saved.save(None), InvalidType, "a path or a binary file"),
        (lambda: from_bytes("saved.zip"), InvalidType, "to_bytes"),
        (lambda: from_bytes(data[:-9]), SnapshotError, "cut short"),
        (lambda: from_bytes(data, max_bytes=99), SnapshotError, "raise max_bytes"),
    ]:
        with pytest.raises(error, match=text):
            call()


def test_a_missing_file_or_folder_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match="nothing"):
        gym.Snapshot.load(tmp_path / "nothing")
    with pytest.raises(FileNotFoundError, match=r"nowhere[/\\]+saved'"):
        gym.snapshot(gym.make("CartPole-v1")).save(tmp_path / "nowhere/saved")


def test_damaged_bytes_are_refused_or_harmless(tmp_path):
    rng, whole, path = random.Random(0), sample("single").read_bytes(), tmp_path / "damaged"
    gym.Snapshot.load(sample("single")).save(tmp_path / "expected")
    refused = 0
    for _ in range(1500):
        data, start = bytearray(whole), rng.randrange(len(whole))
        stop = rng.choice([start, start + 1, start + 1, start + 9, len(whole)])
        data[start:stop] = rng.randbytes(rng.choice([0, 1, 1, 1, 9]))
        path.write_bytes(data)
        try:
            gym.Snapshot.load(path).save(path)
        except SnapshotError:
            refused += 1
        else:
            assert path.read_bytes() == (tmp_path / "expected").read_bytes()
    assert refused > 1000


def entries(tree):
    for key, part in tree.items() if isinstance(tree, dict) else enumerate(tree):
        yield tree, key
        if isinstance(part, dict | list):
            yield from entries(part)


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", ["single", "compiled", "sync"])
def test_an_edited_state_restores_or_is_refused_and_changes_nothing(tmp_path, name):
    rng, env, refused = random.Random(0), started(name), 0
    junk = [None, -1, 2**70, 1.5, "", "same", "os:system", [], {}, ["same", 99], ["kept"], [[]]]
    saved, expected = gym.snapshot(env), play(env, 3)

    def edit(data):
        tree = json.loads(data)
        holder, key = rng.choice(list(entries(tree)))
        holder[key] = rng.choice(junk)
        return json.dumps(tree)

    for _ in range(200):
        gym.restore(env, saved)
        try:
            gym.restore(env, gym.Snapshot.load(rewrite(sample(name), tmp_path / "x", state=edit)))
        except SnapshotError:
            refused += 1
            assert_same(play(env, 3), expected)
    assert refused > 50


def test_loading_and_restoring_import_nothing(site):
    site.write("parts.py", "import dataclasses\n@dataclasses.dataclass\nclass Part:\n    x: int")
    own = "env = gym.make('CartPole-v1')\n"
    site.run(own + "import parts; env.part = parts.Part(1); gym.snapshot(env).save('saved')")
    site.run(
        own + "saved = gym.Snapshot.load('saved')\n"
        "with raises(gym.error.SnapshotError, 'parts:Part', 'imported'): gym.restore(env, saved)\n"
        "assert 'parts' not in sys.modules\n"
        "import parts; gym.restore(env, saved); assert env.part == parts.Part(1)"
    )


@pytest.mark.parametrize("how", ["SIG_IGN", "SIG_DFL"], ids=["full disk", "killed"])
@pytest.mark.posix
def test_a_failed_save_leaves_the_earlier_file(site, how):
    path = site.folder / "saved"
    gym.snapshot(gym.make("CartPole-v1")).save(path)
    earlier = path.read_bytes()
    done = site.python(
        "-c",
        "import resource, signal, sys, numpy, gymcore as gym\n"
        "env = gym.make('CartPole-v1'); env.big = numpy.ones(10**6)\n"
        f"signal.signal(signal.SIGXFSZ, signal.{how})\n"
        "resource.setrlimit(resource.RLIMIT_CORE, (0, 0))\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (10**5, 10**5))\n"
        "gym.snapshot(env).save(sys.argv[1])",
        str(path),
    )
    assert path.read_bytes() == earlier
    if how == "SIG_DFL":
        assert done.returncode == -signal.SIGXFSZ
    else:
        assert "File too large" in done.stderr
        assert list(site.folder.iterdir()) == [path]
