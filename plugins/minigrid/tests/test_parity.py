"""Every id against the real Minigrid. MINIGRID_SEEDS=50 plays more, and compiles every id."""

import os

import numpy as np
import pytest

import gymcore as gym
from gymcore_compiler import compilation
from gymcore_minigrid import wrappers
from plugins.minigrid.tests.solver import disturb, solve

pytestmark = [pytest.mark.heavy, pytest.mark.filterwarnings("ignore:.*(succeeded|out of date)")]

ALL_SPECS = [spec for spec in gym.registry.values() if spec.namespace == "MiniGrid"]
# The package has retired these, so test_versions.py holds them to recorded episodes.
RETIRED = [x for x in ALL_SPECS if x.name.startswith(("GoToObject", "PutNear")) and x.version == 0]
SPECS = [spec for spec in ALL_SPECS if spec not in RETIRED]
IS_THOROUGH = "MINIGRID_SEEDS" in os.environ
SEEDS = int(os.environ.get("MINIGRID_SEEDS", 2))
ONE_OF_EACH_CLASS = set({spec.entry_point: spec.id for spec in ALL_SPECS}.values())
# A class takes seconds to compile. The others are only translated, unless MINIGRID_SEEDS is set.
CLASSES = "DoorKey", "GoToDoor", "Crossing", "KeyCorridor", "MultiRoom", "Maze"
COMPILED = {
    [spec.id for spec in SPECS if spec.entry_point.endswith(f":{name}Env")][-1] for name in CLASSES
}


def original(env_id, **kwargs):
    import gymnasium
    import minigrid  # noqa: F401

    return gymnasium.make(env_id.replace("/", "-"), **kwargs).unwrapped


def plain(observation, *others):
    image = observation["image"]
    assert image.dtype == np.uint8
    return image.shape, image.tobytes(), observation["direction"], observation["mission"], *others


def play(ours, theirs, seed, random_steps):
    """Compare a solver's episode, and then some random ones. Return each action and its result."""
    rng, record = np.random.default_rng(seed), []
    assert plain(*ours.reset(seed=seed)) == plain(*theirs.reset(seed=seed))
    policy, steps_left = solve(ours, rng), random_steps
    while steps_left:
        action = next(policy) if policy else int(rng.integers(ours.action_space.n))
        steps_left -= policy is None
        result = plain(*theirs.step(action))
        assert plain(*ours.step(action)) == result
        record.append((action, result))
        if result[-3] or result[-2]:
            policy, first = None, plain(theirs.reset()[0], 0, False, False, {})
            assert plain(ours.reset()[0], 0, False, False, {}) == first
            record.append((0, first))
    return record


def replay_compiled(env_id, records, **kwargs):
    envs = gym.make_vec(env_id, len(records), **kwargs)
    assert isinstance(envs, gym.vector.CompiledVectorEnv)
    envs.reset(seed=0)
    for step in range(max(map(len, records))):
        rows = [record[step] if step < len(record) else (0, None) for record in records]
        observations, *numbers, _ = envs.step(np.array([action for action, _ in rows]))
        for index, (_, expected) in enumerate(rows):
            observation = {key: column[index] for key, column in observations.items()}
            assert expected in (None, plain(observation, *(x[index] for x in numbers), {}))


def outcomes(records):
    return {r[-4] > 0 for record in records for _, r in record if r[-3] or r[-2]}


def test_the_ids_are_the_packages():
    import gymnasium
    import minigrid  # noqa: F401

    theirs = {x for x in gymnasium.registry if x.startswith("MiniGrid-") and "WFC" not in x}
    assert {spec.id.replace("/", "-") for spec in SPECS} == theirs
    assert len(SPECS) == 83


@pytest.mark.parametrize("env_id", [spec.id for spec in SPECS])
def test_the_episodes_are_the_packages(env_id):
    ours, theirs = gym.make(env_id).unwrapped, original(env_id)
    assert (ours.max_steps, ours.action_space.n) == (theirs.max_steps, theirs.action_space.n)
    for seed in range(10 * SEEDS):
        assert plain(*ours.reset(seed=seed)) == plain(*theirs.reset(seed=seed))
        assert np.array_equal(ours.grid.encode(), theirs.grid.encode())
        assert ours.np_random.random() == theirs.np_random.random()

    # Some limits are thousands of steps, which random play would need to fail.
    enough = 500 if "Maze-Full" in env_id else 250 if "Maze-2Q" in env_id else 120
    limit = ours.max_steps if IS_THOROUGH else min(ours.max_steps, enough)
    ours.max_steps = theirs.max_steps = limit
    records = [play(ours, theirs, seed, limit * (seed == 0) + 20) for seed in range(SEEDS)]
    wanted = {False} if "Playground" in env_id else {False, True}
    while outcomes(records) != wanted:
        assert len(records) < SEEDS + 20, "success and failure were not both reached"
        records.append(play(ours, theirs, len(records), 1 if False in outcomes(records) else limit))
    if IS_THOROUGH or env_id in COMPILED:
        replay_compiled(env_id, records, max_steps=limit)


@pytest.mark.parametrize("name", ["GoToObject-6x6-N2", "PutNear-6x6-N2"])
def test_a_target_that_is_moved_or_gone_counts_as_in_the_package(name):
    env_id = f"MiniGrid/{name}-v1"
    ours, old, theirs = gym.make(env_id), gym.make(f"MiniGrid/{name}-v0"), original(env_id)
    records, corrected = [], set()
    for seed in range(100):
        records.append([])
        ours.reset(seed=seed), old.reset(seed=seed), theirs.reset(seed=seed)
        for action in disturb(ours.unwrapped, np.random.default_rng(seed)):
            result = plain(*theirs.step(action))
            assert plain(*ours.step(action)) == result
            records[-1].append((action, result))
            corrected.add(np.sign(result[-4] - old.step(action)[1]))
            if result[-3] or result[-2]:
                break
    assert corrected == ({-1, 0, 1} if "GoTo" in name else {-1, 0})
    replay_compiled(env_id, records)


@pytest.mark.parametrize("env_id", sorted(ONE_OF_EACH_CLASS - COMPILED))
def test_the_compiler_takes_the_other_classes(env_id, monkeypatch):
    class Translated(Exception):
        pass

    def stop(job):
        job.write()
        raise Translated

    monkeypatch.setattr(compilation.Job, "cached", lambda job: None)
    monkeypatch.setattr(compilation.Job, "compile", stop)
    with pytest.raises(Translated):
        gym.make_vec(env_id, 1)


@pytest.mark.parametrize(
    ("name", "kwargs"),
    [
        ("DoorKey-8x8-v0", {"size": 11, "agent_view_size": 3}),
        ("DoorKey-8x8-v0", {"see_through_walls": True}),
        ("MultiRoom-N6-v0", {"minNumRooms": 1, "width": 20, "agent_view_size": 11}),
        ("Empty-8x8-v0", {"agent_start_pos": (3, 4), "agent_start_dir": 2}),
        ("DistShift1-v0", {"width": 11, "height": 5, "agent_start_pos": None}),
        ("Dynamic-Obstacles-5x5-v0", {"n_obstacles": 9}),
        ("FourRooms-v0", {"agent_pos": (9, 9), "goal_pos": (2, 3)}),
        ("KeyCorridorS4R3-v0", {"obj_type": "key", "num_rows": 4, "num_cols": 4}),
        ("LockedRoom-v0", {"size": 14}),
        ("LavaCrossingS9N1-v0", {"size": 13, "num_crossings": 40}),
        ("MazeS9-v0", {"size": 5}),
        ("MazeLavaS9-v0", {"size": 21}),
        ("MemoryS7-v0", {"random_length": True}),
        ("PutNear-8x8-N3-v1", {"numObjs": 4}),
        ("RedBlueDoors-6x6-v0", {"size": 5}),
        ("ObstructedMaze-Full-v1", {"num_quarters": 3, "key_in_box": False}),
    ],
)
def test_arguments_mean_what_they_do_in_the_package(name, kwargs):
    env_id, kwargs = f"MiniGrid/{name}", {"max_steps": 40, **kwargs}
    ours, theirs = gym.make(env_id, **kwargs).unwrapped, original(env_id, **kwargs)
    for seed in range(3 * SEEDS):
        play(ours, theirs, seed, 10)
        assert np.array_equal(ours.grid.encode(), theirs.grid.encode())


@pytest.mark.parametrize("name", ["FullyObsWrapper", "OneHotPartialObsWrapper"])
def test_the_views_are_the_packages(name):
    import minigrid.wrappers

    env_id = "MiniGrid/KeyCorridorS3R2-v0"
    ours = getattr(wrappers, name)(gym.make(env_id))
    theirs = getattr(minigrid.wrappers, name)(original(env_id))
    assert plain(*ours.reset(seed=0)) == plain(*theirs.reset(seed=0))
    for action in np.random.default_rng(0).integers(7, size=100):
        assert plain(*ours.step(action)) == plain(*theirs.step(action))
