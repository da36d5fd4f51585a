"""Compiled code on disk: used, never stale, mended when damaged, and private to its user."""

import os
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

WALK = """
    from dataclasses import dataclass
    import gymcore as gym
    from gymcore.dynamics import Dynamics, DynamicsEnv
    import stride

    @dataclass
    class Parameters:
        pace: int = 1

        @property
        def extra(self):
            return 0

    def transition(p, state, action, rng):
        return state + p.pace * stride.length() + p.extra, 0.0, False

    class Base:
        action_space = observation_space = gym.spaces.Discrete(99)

    class Dynamic(Base, DynamicsEnv):
        dynamics = Dynamics(
            parameters=Parameters,
            initial=lambda p, rng: 0,
            transition=transition,
            observation=lambda p, state: state,
        )

    @gym.compilable
    class Plain(Base, gym.Env):
        def __init__(self):
            self.p = Parameters()

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            return 0, {}

        def step(self, action):
            return *transition(self.p, 0, action, None), False, {}
"""
STRIDE = """
    import os
    from size import SIZE, TABLE

    BONUS = int(os.environ.get("BONUS", 0))

    def length(scale=1):
        return max(SIZE * scale, 0) + TABLE[0] + BONUS
"""
FIRST_STEP = """
    envs = gym.make_vec(gym.EnvSpec("Walk-v0", "walk:{cls}", max_episode_steps=9), 2)
    assert type(envs).__name__ == "CompiledVectorEnv"
    envs.reset()
    parts = "frontend", "library", "backend.lowering"
    print(envs.step([0, 0])[0][0], any(f"gymcore_compiler.{{x}}" in sys.modules for x in parts))
"""
#: What a process did to get its kernel.
COMPILED, CACHED = "True", "False"
BOTH_KINDS = pytest.mark.parametrize("cls", ["Dynamic", "Plain"])


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def run(site, cache):
    """Return a function that gives a new process's first step, and whether that compiled."""
    site.write("walk.py", WALK)
    site.write("stride.py", STRIDE)
    site.write("size.py", "SIZE, TABLE = 1, [0]")

    def run(cls="Dynamic", first="pass", **variables):
        script = f"    {first}{FIRST_STEP.format(cls=cls)}"
        step, how = site.run(script, **{"GYMCORE_CACHE_DIR": str(cache)} | variables).split()
        return int(step), how

    return run


def entries(folder):
    return {path.name: path.stat().st_mtime_ns for path in folder.iterdir()}


@BOTH_KINDS
def test_a_cached_start_translates_and_writes_nothing(run, cache, cls):
    assert run(cls) == (1, COMPILED)
    written = entries(cache)
    assert run(cls) == (1, CACHED)
    assert entries(cache) == written != {}


@pytest.mark.exhaustive
@pytest.mark.posix
def test_the_default_folder_is_in_the_users_cache(run, tmp_path):
    home = tmp_path / "home"
    variables = {"GYMCORE_CACHE_DIR": "", "HOME": str(home), "XDG_CACHE_HOME": ""}
    assert [run(**variables), run(**variables)] == [(1, COMPILED), (1, CACHED)]
    folder = home / ("Library/Caches" if sys.platform == "darwin" else ".cache") / "gymcore"
    assert entries(folder)
    assert folder.stat().st_mode & 0o777 == 0o700
    assert run(**variables | {"GYMCORE_CACHE_DIR": "~/my kernels"}) == (1, COMPILED)
    assert entries(home / "my kernels").keys() == entries(folder).keys()


@pytest.mark.exhaustive
@BOTH_KINDS
def test_no_edit_leaves_it_stale(site, run, cls):
    run(cls)
    for name, old, new, step in [
        ("size.py", "1,", "2,", 2),
        ("size.py", "[0]", "[1]", 3),
        ("stride.py", "scale=1", "scale=3", 7),
        ("stride.py", "+ TABLE", "- TABLE", 5),
        ("walk.py", "int = 1", "int = 2", 10),
        ("walk.py", "return 0\n", "return 4\n", 14),
        ("walk.py", "+ p.extra", "- p.extra", 6),
    ]:
        path = site.folder / name
        before = path.stat()
        path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        assert run(cls)[0] == step, new
    assert run(cls, BONUS="10")[0] == 26
    assert run(cls, "import stride; stride.length = lambda: 9")[0] == 14
    assert run(cls) == (6, CACHED)


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    "damage",
    [
        lambda own, other: b"",
        lambda own, other: own[:-5],
        lambda own, other: own[:-9] + bytes([own[-9] ^ 1]) + own[-8:],
        lambda own, other: other,
    ],
    ids=["empty", "cut", "flipped", "swapped"],
)
def test_a_damaged_entry_is_written_again(run, cache, damage):
    run()
    paths = sorted(cache.iterdir())
    contents = [path.read_bytes() for path in paths]
    damaged = list(map(damage, contents, contents[1:] + contents[:1]))
    for path, each in zip(paths, damaged, strict=True):
        path.write_bytes(each)
    assert [run(), run()] == [(1, COMPILED), (1, CACHED)]
    assert not {path.read_bytes() for path in paths} & {
        each for each in damaged if each not in contents
    }


@pytest.mark.exhaustive
def test_any_entry_or_the_whole_folder_may_be_deleted(run, cache):
    run()
    names = sorted(entries(cache))
    for name in names:
        (cache / name).unlink()
        assert run()[0] == 1
        assert sorted(entries(cache)) == names
    shutil.rmtree(cache)
    assert run() == (1, COMPILED)


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    "change",
    [
        "import llvmlite.binding as llvm; llvm.get_host_cpu_name = lambda: 'x86-64' "
        "if llvm.get_process_triple().startswith('x86') else 'generic'",
        "import llvmlite; llvmlite.__version__ += '.1'",
        "import numpy; numpy.__version__ += '.1'",
    ],
    ids=["cpu", "llvmlite", "numpy"],
)
def test_another_cpu_or_version_has_its_own_entries(run, change):
    run()
    assert [run(first=change), run(first=change)] == [(1, COMPILED), (1, CACHED)]
    assert run() == (1, CACHED)


WARNS = """
    with warns("other users", "GYMCORE_CACHE_DIR"):
        gym.make_vec(gym.EnvSpec("Walk-v0", "walk:Dynamic"), 2).reset()
        gym.make_vec(gym.EnvSpec("Walk-v0", "walk:Plain"), 2).reset()"""


@pytest.mark.exhaustive
@pytest.mark.posix
@pytest.mark.parametrize("mode", [0o770, 0o707, 0o1777], ids=oct)
def test_a_folder_that_others_can_write_to_is_neither_read_nor_written(run, cache, mode):
    run(first="import walk; gym.make_vec(gym.EnvSpec('Walk-v0', walk.Plain), 2)")
    written = entries(cache)
    cache.chmod(mode)
    assert run(first=WARNS) == (1, COMPILED)
    assert entries(cache) == written


@pytest.mark.exhaustive
@pytest.mark.posix
@pytest.mark.parametrize("mode", [0o664, 0o646], ids=oct)
def test_a_file_that_others_can_write_to_is_replaced(run, cache, mode):
    run()
    for path in cache.iterdir():
        path.chmod(mode)
    assert run(first="import os; os.umask(0)") == (1, COMPILED)
    assert {path.stat().st_mode & 0o022 for path in cache.iterdir()} == {0}
    assert run() == (1, CACHED)


@pytest.mark.exhaustive
@pytest.mark.posix
def test_another_users_folder_is_not_used(run, cache):
    run()
    if os.geteuid() == 0:  # whose folders anyone may use, and who can give one away
        os.chown(cache, 1, -1)
    assert run(first=f"import os; os.geteuid = lambda: {os.geteuid() + 2}{WARNS}") == (1, COMPILED)


@pytest.mark.exhaustive
def test_beyond_256_mib_the_entries_that_were_used_longest_ago_go(run, cache):
    run()
    used, now = list(cache.iterdir()), time.time()
    for path in used:
        os.utime(path, (now - 9000, now - 9000))
    fillers = [Path(cache, f"{age}{used[0].suffix}") for age in range(1, 7)]
    notes = cache / "notes.txt"
    for age, path in enumerate([*fillers, notes], 1):
        with open(path, "wb") as file:
            file.truncate(64 * 2**20)
        os.utime(path, (now - 100 * age, now - 100 * age))
    assert run() == (1, CACHED)  # which makes its entries the latest
    assert run("Plain") == (1, COMPILED)
    assert [path.exists() for path in fillers] == [True] * 3 + [False] * 3
    assert notes.exists()
    assert run() == (1, CACHED)


@pytest.mark.exhaustive
def test_a_folder_that_cannot_be_made_is_done_without(run, site):
    file = site.write("a file", "notes")
    for folder in (file, file / "cache"):
        assert run(GYMCORE_CACHE_DIR=str(folder)) == (1, COMPILED)
    assert file.read_text("utf-8") == "notes"


@pytest.mark.exhaustive
@pytest.mark.posix
def test_a_folder_that_cannot_be_written_is_still_read(run, cache):
    run()
    written = entries(cache)
    cache.chmod(0o500)
    # That does not stop root, but a limit on the size of files does.
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))"
    assert [run(first=limit), run("Plain", limit)] == [(1, CACHED), (1, COMPILED)]
    assert entries(cache) == written
    cache.chmod(0o700)


@pytest.mark.exhaustive
def test_processes_may_fill_it_at_once(run, site, cache, tmp_path):
    site.write(
        "together.py",
        f"""
        import os, pathlib, time
        arrived = pathlib.Path({str(tmp_path)!r})
        (arrived / f"{{os.getpid()}}.ready").touch()
        while len(list(arrived.glob("*.ready"))) < 3:
            time.sleep(0.001)
        """,
    )
    with ThreadPoolExecutor(3) as pool:
        runs = [pool.submit(run, first="import walk, together") for _ in range(3)]
    assert [each.result()[0] for each in runs] == [1] * 3
    assert run() == (1, CACHED)
    run(GYMCORE_CACHE_DIR=str(tmp_path / "alone"))
    assert entries(cache).keys() == entries(tmp_path / "alone").keys()
