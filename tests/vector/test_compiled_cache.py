"""Compiled loops on disk: used, never stale, and mended when damaged."""

import pytest

WALK = """
    from dataclasses import dataclass
    import gymcore as gym
    from gymcore.dynamics import Dynamics, DynamicsEnv
    import stride

    @dataclass
    class Parameters:
        pass

    class Walk(DynamicsEnv):
        dynamics = Dynamics(
            parameters=Parameters,
            initial=lambda p, rng: 0,
            transition=lambda p, state, action, rng: (state + stride.length(), 0.0, False),
            observation=lambda p, state: state,
        )

        def __init__(self):
            super().__init__()
            self.action_space = self.observation_space = gym.spaces.Discrete(99)
"""
FIRST_STEP = """
    envs = gym.make_vec(gym.EnvSpec("Walk-v0", "walk:Walk"), 2)
    assert type(envs).__name__ == "CompiledVectorEnv"
    envs.reset()
    print(envs.step([0, 0])[0][0])
"""


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def run(site, cache):
    """Return a function that gives a new process's first step, and the entries that it wrote."""
    site.write("walk.py", WALK)
    site.write("stride.py", "from size import SIZE\ndef length(): return SIZE")
    site.write("size.py", "SIZE = 1")

    def entries():
        return {(path, path.stat().st_mtime_ns) for path in cache.rglob("*.nbc")}

    def run(first="", **variables):
        before = entries()
        script = f"    {first}{FIRST_STEP}"
        printed = site.run(script, **{"NUMBA_CACHE_DIR": str(cache)} | variables)
        return int(printed), len(entries() - before)

    return run


@pytest.mark.exhaustive
def test_the_cache_is_used_and_an_edit_anywhere_invalidates_it(site, run):
    assert [run(), run()] == [(1, 2), (1, 0)]  # the loop, and the function that seeds
    site.write("size.py", "SIZE = 2")
    assert run() == (2, 1)
    site.write("stride.py", "from size import SIZE\ndef length(): return SIZE * 3")
    assert run() == (6, 1)


@pytest.mark.exhaustive
def test_a_damaged_entry_is_written_again(run, cache):
    run()
    loop, seeding = sorted(cache.rglob("*.nbc"))
    whole = loop.read_bytes()
    loop.write_bytes(whole[:4096] + bytes(4096) + whole[8192:])
    seeding.write_bytes(seeding.read_bytes()[:-100])
    assert [run(), run()] == [(1, 2), (1, 0)]
    loop.write_bytes(seeding.read_bytes())  # sound, but the code of another function
    seeding.write_bytes(b"")
    assert run() == (1, 2)


@pytest.mark.exhaustive
def test_another_cpu_or_numba_has_its_own_entries(run):
    run()
    assert run(NUMBA_CPU_NAME="generic") == (1, 2)
    assert run("import numba; numba.__version__ += '.1'") == (1, 2)


@pytest.mark.exhaustive
def test_a_cache_that_cannot_be_written_is_done_without(run, site):
    assert run(NUMBA_CACHE_DIR=str(site.write("a file", ""))) == (1, 0)
