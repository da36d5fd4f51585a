from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gymcore as gym
from gymcore.error import InvalidType, InvalidValue, UnsupportedOverride
from gymcore_minigrid import MiniGridEnv, actions, cells, tasks
from plugins.minigrid.tests.solver import solve
from tests.support.compare import assert_same

SPECS = [spec for spec in gym.registry.values() if spec.namespace == "MiniGrid"]
ONE_OF_EACH_CLASS = list({spec.entry_point: spec.id for spec in SPECS}.values())


class Drawn(MiniGridEnv):
    def __init__(self, walls, direction):
        super().__init__(["look"], 9, 9, 10)
        self.walls, self.direction = walls, direction

    def layout(self):
        for square in self.walls - {(4, 4)}:
            self.grid[square] = cells.GREY_WALL
        self.agent_pos, self.agent_dir = (4, 4), self.direction


@given(st.sets(st.tuples(st.integers(0, 8), st.integers(0, 8))), st.integers(0, 3))
def test_the_view_turns_and_mirrors_with_the_world(walls, direction):
    def view(squares, facing):
        return Drawn(squares, facing % 4).reset(seed=0)[0]["image"]

    seen = view(walls, direction)
    assert_same(view({(8 - y, x) for x, y in walls}, direction + 1), seen)
    assert_same(view({(x, 8 - y) for x, y in walls}, -direction)[::-1].copy(), seen)


def test_a_wall_hides_what_is_behind_it():
    image = Drawn({(6, y) for y in range(9)}, actions.EAST).reset(seed=0)[0]["image"]
    assert image[..., 0].tolist() == [[cells.UNSEEN] * 4 + [cells.WALL] + [cells.EMPTY] * 2] * 7


def test_a_cell_outside_the_grid_is_refused():
    with pytest.raises(IndexError, match="outside the grid"):
        Drawn({(-1, 3)}, 0).reset()


@pytest.mark.filterwarnings("ignore:.*succeeded")
@pytest.mark.parametrize("env_id", ONE_OF_EACH_CLASS)
def test_a_snapshot_resumes_exactly_in_a_new_env(env_id):
    env, other = (gym.make(env_id, max_steps=25) for _ in range(2))
    env.reset(seed=1)
    policy = solve(env.unwrapped, np.random.default_rng(0))
    for step in range(60):
        if step == 12:
            gym.restore(other, gym.snapshot(env))
        result = env.step(action := next(policy))
        if step >= 12:
            assert_same(other.step(action), result)
        if result[2] or result[3]:
            first, policy = env.reset(), solve(env.unwrapped, np.random.default_rng(step))
            if step >= 12:
                assert_same(other.reset(), first)


def test_a_stored_snapshot_still_opens():
    env = gym.make("MiniGrid/DoorKey-5x5-v0")
    gym.restore(env, gym.Snapshot.load(Path(__file__).with_name("doorkey-1.snapshot")))
    world = env.unwrapped
    assert world.carrying == cells.make(cells.KEY, cells.YELLOW)
    policy = solve(world, np.random.default_rng(0))
    while not (result := env.step(next(policy)))[2]:
        assert not result[3]
    assert result[1] > 0.9


def test_the_ids_of_a_class_share_their_compiled_code():
    names = "DoorKey-5x5-v0", "DoorKey-8x8-v0", "DoorKey-16x16-v0"
    batches = [gym.make_vec(f"MiniGrid/{name}", 2) for name in names]
    assert len({envs._envs._kernel.digest for envs in batches}) == 1


@pytest.mark.parametrize(
    ("name", "argument", "value"),
    [
        ("DoorKey-5x5-v0", "size", 4),
        ("DoorKey-5x5-v0", "size", "8"),
        ("DoorKey-5x5-v0", "agent_view_size", 6),
        ("DoorKey-5x5-v0", "agent_view_size", 63),
        ("DoorKey-5x5-v0", "max_steps", 0),
        ("DoorKey-5x5-v0", "tile_size", 129),
        ("Empty-5x5-v0", "agent_start_pos", (0, 2)),
        ("Empty-5x5-v0", "agent_start_pos", 3),
        ("LavaCrossingS9N1-v0", "size", 8),
        ("LavaGapS5-v0", "obstacle_type", "water"),
        ("GoToObject-8x8-N2-v1", "numObjs", 19),
        ("PutNear-6x6-N2-v1", "numObjs", 1),
        ("MazeS9-v0", "size", 8),
        ("MultiRoom-N6-v0", "maxNumRooms", 5),
        ("ObstructedMaze-1Dl-v0", "blocked", "False"),
    ],
)
def test_a_bad_argument_is_named(name, argument, value):
    with pytest.raises((InvalidType, InvalidValue), match=argument):
        gym.make(f"MiniGrid/{name}", **{argument: value})


@pytest.mark.parametrize(
    ("name", "kwargs", "message"),
    [
        ("Dynamic-Obstacles-5x5-v0", {"size": 4, "n_obstacles": 3}, "no free square"),
        ("MultiRoom-N6-v0", {"width": 4, "height": 4}, "do not fit"),
    ],
)
def test_an_impossible_layout_raises_and_does_not_hang(name, kwargs, message):
    with pytest.raises(InvalidValue, match=message):
        gym.make(f"MiniGrid/{name}", **kwargs).reset(seed=0)


@pytest.mark.parametrize("name", ["_gen_grid", "gen_obs", "get_frame"])
def test_an_override_that_only_the_package_would_call_is_refused(name):
    with pytest.raises(UnsupportedOverride, match=f"Ported.{name} has no effect"):
        type("Ported", (tasks.EmptyEnv,), {name: lambda self, *_: None})()


@pytest.mark.heavy
def test_an_override_reaches_the_default_batch(monkeypatch):
    def rewards_of(envs):
        envs.reset(seed=14)
        return envs.step(np.array([actions.DONE]))[1].tolist()

    class Generous(tasks.GoToObjectV1Env):
        def _reward(self):
            return 2.0

    assert rewards_of(gym.make_vec(gym.EnvSpec("Generous-v0", Generous), 1)) == [2]
    envs = gym.make_vec("MiniGrid/GoToObject-6x6-N2-v1", 1)
    assert rewards_of(envs) == [0.995]
    monkeypatch.setattr(MiniGridEnv, "_reward", lambda self: 3.0)
    assert rewards_of(envs) == [3]


def test_each_action_has_a_key():
    import pygame

    keys = gym.make("MiniGrid/Unlock-v0").unwrapped.get_keys_to_action()
    names = "LEFT", "RIGHT", "UP", "p", "d", "SPACE", "RETURN"
    assert keys == {(getattr(pygame, f"K_{name}"),): action for action, name in enumerate(names)}
    assert len(gym.make("MiniGrid/Dynamic-Obstacles-5x5-v0").unwrapped.get_keys_to_action()) == 3
