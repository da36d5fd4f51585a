"""Snapshots, `deepcopy` and `pickle` continue exactly, though the engine hides its caches."""

import copy
import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gymcore
from gymcore.envs.box2d import LunarLander
from gymcore.envs.box2d.lunar_lander import heuristic
from gymcore.error import ResetNeeded, SnapshotError
from gymcore.utils import EzPickle
from tests.support.compare import assert_same, assert_same_from_here
from tests.support.interrupts import interruptions

SAMPLES = Path(__file__).parent / "samples"


def advance(env, steps, seed=0):
    env.action_space.seed(seed)
    for _ in range(steps):
        if any(env.step(env.action_space.sample())[2:4]):
            env.reset()
    return env


def started(env_id, steps, seed=0, **kwargs):
    env = gymcore.make(env_id, **kwargs)
    env.reset(seed=seed)
    return advance(env, steps, seed)


def restored(env):
    twin = gymcore.make(env.spec)
    gymcore.restore(twin, gymcore.snapshot(env))
    return twin


COPIERS = [restored, copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))]


@settings(max_examples=20)
@given(
    st.sampled_from(["LunarLander-v3", "BipedalWalker-v3", "BipedalWalkerHardcore-v3"]),
    st.sampled_from(COPIERS),
    st.integers(0, 300),
    st.integers(0, 1000),
)
def test_any_stopping_point_in_any_episode(env_id, copier, steps, seed):
    env = started(env_id, steps, seed, max_episode_steps=110)
    assert_same_from_here(copier(env), env, 50)


@pytest.mark.parametrize("copier", COPIERS)
def test_a_copy_draws_the_same_frame(env_id, copier):
    env = started(env_id, 70, render_mode="rgb_array", max_episode_steps=40)
    frame = env.render()
    twin = copier(env)
    assert_same(twin.render(), frame)
    assert_same_from_here(twin, env, 15)


def test_a_landed_lander_falls_asleep_on_the_same_step():
    env = gymcore.make("LunarLander-v3", enable_wind=True, wind_power=5.0)
    observation = env.reset(seed=0)[0]
    while not observation[6:].all():
        observation = env.step(heuristic(env, observation))[0]
    twin, ended = restored(env), False
    while not ended:
        _, reward, ended, *_ = result = env.step(0)
        assert_same(twin.step(0), result)
    assert reward == 100


def test_parameters_and_the_generator_may_be_used_mid_episode():
    env = started("LunarLander-v3", 10, enable_wind=True)
    env.np_random.random(3)
    env.unwrapped.wind_power = 2.0
    advance(env, 10)
    assert_same_from_here(restored(env), env)


@pytest.mark.parametrize(
    "edit",
    [
        lambda env: setattr(env.lander, "position", (8, 9)),
        lambda env: setattr(env.lander, "angle", 0.3),
        lambda env: setattr(env.lander, "mass", 9),
        lambda env: setattr(env.lander, "fixedRotation", True),
        lambda env: setattr(env.legs[1], "linearVelocity", env.lander.linearVelocity * 2),
        lambda env: setattr(env.legs[0], "ground_contact", True),
        lambda env: setattr(env.world, "gravity", (1, -3)),
        lambda env: setattr(env, "game_over", True),
        lambda env: env.lander.ApplyForceToCenter((300, 0), True),
        lambda env: env.lander.ApplyForce((30, 0), point=(0, 0), wake=True),
        lambda env: env.lander.ApplyAngularImpulse(0.5, True),
        lambda env: env.lander.ApplyLinearImpulse(env.lander.linearVelocity, (10, 10), True),
    ],
)
def test_edits_between_steps_are_replayed(edit):
    env, untouched = started("LunarLander-v3", 10), started("LunarLander-v3", 10)
    edit(env.unwrapped)
    at_once = restored(env)
    result = env.step(0)
    assert str(result) != str(untouched.step(0))
    assert_same(at_once.step(0), result)
    assert_same_from_here(restored(restored(env)), env, 10)


def test_edits_to_the_car_and_the_road_are_kept():
    env = started("CarRacing-v3", 5)
    env.unwrapped.car.wheels[2].omega = 90.0
    env.unwrapped.car.wheels[3].wheel_rad, env.unwrapped.car.hull.color = 0.9, (0, 0, 1)
    for tile in env.unwrapped.road:
        tile.road_friction = 0.7
    env.step(np.array([np.inf, 1, -np.inf]))
    assert_same_from_here(restored(env), env, 20)


def test_an_edit_that_cannot_be_replayed_is_refused_and_changes_nothing():
    source = started("LunarLander-v3", 0)
    source.unwrapped.legs[0].joint.motorSpeed = 5.0
    saved = gymcore.snapshot(advance(source, 10))
    target, witness = started("LunarLander-v3", 5, seed=1), started("LunarLander-v3", 5, seed=1)
    with pytest.raises(SnapshotError, match="not recorded"):
        gymcore.restore(target, saved)
    assert_same_from_here(target, witness)
    with pytest.raises(SnapshotError, match="not recorded"):
        copy.deepcopy(source)

    gymcore.restore(source, gymcore.snapshot(witness))
    assert_same_from_here(source, witness)


class Counting(LunarLander, EzPickle):
    def __init__(self):
        super().__init__()
        EzPickle.__init__(self)
        self.steps = 0

    def step(self, action):
        self.steps += 1
        self.lander.ApplyTorque(self.np_random.normal(), True)
        return super().step(action)


def test_a_subclass_keeps_its_attributes_and_its_forces():
    env, blank = Counting(), Counting()
    env.reset(seed=0)
    gymcore.restore(blank, gymcore.snapshot(advance(env, 20)))
    twins = blank, copy.deepcopy(env)
    assert [twin.steps for twin in twins] == [21, 21]
    assert_same(blank.step(2), env.step(2))
    twins[1].step(2)
    assert_same_from_here(twins[1], env)


def test_a_snapshot_from_before_the_first_reset(env_id):
    used = started(env_id, 1).unwrapped
    gymcore.restore(used, gymcore.snapshot(gymcore.make(env_id).unwrapped))
    with pytest.raises(ResetNeeded):
        used.step(used.action_space.sample())


@pytest.mark.parametrize(
    ("env_id", "path", "value"),
    [
        ("LunarLander-v3", ["inputs"], np.zeros((3, 9), np.float32)),
        ("LunarLander-v3", ["inputs"], np.full((3, 10), np.nan, np.float32)),
        ("LunarLander-v3", ["inputs"], np.zeros((3, 10), np.float32)),
        ("LunarLander-v3", ["layout"], None),
        ("LunarLander-v3", ["layout", "heights"], np.full(11, 1e20)),
        ("LunarLander-v3", ["motion"], "text"),
        ("LunarLander-v3", ["edits"], [(0, 0, "DestroyFixture", [])]),
        ("LunarLander-v3", ["edits"], [(0, 3, "angle", [0.0])]),
        ("LunarLander-v3", ["edits"], [(99, 0, "angle", [0.0])]),
        ("LunarLander-v3", ["edits"], [(0, 0, "position", [0.0])]),
        ("LunarLander-v3", ["edits"], [(0, 0, "angle", [np.nan])]),
        ("BipedalWalker-v3", ["layout", "blocks"], np.zeros((1, 4, 2))),
        ("BipedalWalker-v3", ["layout", "blocks"], np.zeros((1, 40, 2))),
        ("CarRacing-v3", ["layout", "track"], np.zeros((0, 4))),
        ("CarRacing-v3", ["layout", "track"], np.zeros((9, 4))),
        ("CarRacing-v3", ["extras", "tiles"], np.zeros((3, 2))),
    ],
)
def test_damaged_state_is_refused(env_id, path, value):
    env, witness = started(env_id, 3).unwrapped, started(env_id, 3).unwrapped
    state = copy.deepcopy(env.get_snapshot_state())
    holder = state["box2d"] if len(path) == 1 else state["box2d"][path[0]]
    holder[path[-1]] = value
    with pytest.raises(SnapshotError):
        env.set_snapshot_state(state)
    assert_same_from_here(env, witness, 3)


@pytest.mark.parametrize("env_id", ["LunarLander-v3", "BipedalWalkerHardcore-v3", "CarRacing-v3"])
def test_files_from_release_0_1_continue(env_id):
    env = gymcore.make(env_id)
    gymcore.restore(env, gymcore.Snapshot.load(SAMPLES / f"{env_id}.snapshot"))
    assert_same_from_here(env, started(env_id, 40), 20)


@pytest.mark.parametrize("env_id", ["LunarLander-v3", "BipedalWalker-v3"])
def test_a_snapshot_after_ctrl_c_is_refused_or_continues(env_id):
    env, other, refusals = gymcore.make(env_id).unwrapped, gymcore.make(env_id).unwrapped, []
    action = 2 if env_id == "LunarLander-v3" else np.ones(4, np.float32)
    env.reset(seed=0)
    start = gymcore.snapshot(env)

    def work():
        env.legs[0].angularDamping = 3.0
        env.step(action)

    for _ in interruptions(work):
        try:
            saved = gymcore.snapshot(env)
        except SnapshotError as error:
            refusals.append(str(error))
        else:
            gymcore.restore(other, saved)
            assert_same(other.step(action), env.step(action))
        gymcore.restore(env, start)
    assert refusals
    assert all("interrupted" in each for each in refusals)
