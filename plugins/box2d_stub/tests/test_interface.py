import gc
import importlib.metadata
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from packaging.requirements import Requirement

import gymcore
from gymcore.envs.box2d import BipedalWalker, CarRacing, LunarLander, lunar_lander
from gymcore.envs.box2d.car_dynamics import Car
from gymcore.testing import Conformance
from gymcore_box2d.engine import Box2D
from tests.support.compare import assert_same, assert_same_run


class TestConformance(Conformance):
    target = "gymcore-box2d"
    steps = 20


@pytest.mark.parametrize("env_id", ["LunarLander-v3", "CarRacing-v3"])
def test_workers_give_what_the_default_batch_gives(env_id):
    batch = gymcore.make_vec(env_id, 3, max_episode_steps=8)
    with gymcore.make_vec(env_id, 3, "async", {"num_workers": 2}, max_episode_steps=8) as workers:
        assert_same_run(workers, batch, 20)


def test_threads_build_their_worlds_side_by_side():
    def first_observations(kind):
        env = kind()
        return [env.reset(seed=seed)[0] for seed in range(40)]

    kinds, interval = [LunarLander, BipedalWalker] * 2, sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            together = list(pool.map(first_observations, kinds))
    finally:
        sys.setswitchinterval(interval)
    assert_same(together, list(map(first_observations, kinds)))


def test_a_world_is_freed_at_the_next_reset_without_the_collector(env_id):
    env = gymcore.make(env_id, render_mode="rgb_array").unwrapped
    env.reset(seed=0)
    env.render()
    world = weakref.ref(env.world)
    gc.disable()
    try:
        env.reset()
        assert world() is None
    finally:
        gc.enable()


def test_a_body_from_an_earlier_episode_stays_readable():
    env = LunarLander()
    env.reset(seed=0)
    old, position = env.lander, tuple(env.lander.position)
    for _ in range(5):
        env.reset()
    assert tuple(old.position) == position != tuple(env.lander.position)


def test_the_engines_power_can_be_patched(monkeypatch):
    coasting, powerless = LunarLander(), LunarLander()
    assert_same(coasting.reset(seed=0), powerless.reset(seed=0))
    monkeypatch.setattr(lunar_lander, "MAIN_ENGINE_POWER", 0.0)
    assert_same(powerless.step(2)[0], coasting.step(0)[0])


def test_the_lidar_sees_a_body_that_a_user_adds():
    env = BipedalWalker()
    assert env.reset(seed=0)[0][-1] == 1
    x, y = env.hull.position
    env.world.CreateStaticBody(position=(x + 3, y), shapes=Box2D.b2PolygonShape(box=(0.1, 2)))
    assert env.step(np.zeros(4))[0][-1] == pytest.approx(0.56, abs=0.02)


def test_the_lidar_goes_by_the_category_that_a_fixture_has_now():
    env = BipedalWalker()
    assert env.reset(seed=0)[0][14] == pytest.approx(env.lidar[0].fraction) != 1
    assert env.lidar[0].p2[1] == pytest.approx(env.terrain_y[10], abs=0.01)
    for body in env.terrain:
        body.fixtures[0].filterData = Box2D.b2Filter(categoryBits=2)
    assert env.step(np.zeros(4))[0][14] == 1


def test_a_car_drives_in_a_world_of_ones_own():
    world = Box2D.b2World((0, 0))
    car = Car(world, 0.0, 0.0, 0.0)
    for _ in range(50):
        car.gas(0.3)
        car.step(0.02)
        world.Step(0.02, 180, 60)
    assert car.hull.position.y > 5 > 0.01 > abs(car.hull.position.x)
    car.destroy()
    assert world.bodyCount == 0


def test_only_a_verbose_track_prints(capsys):
    CarRacing().reset(seed=0)
    assert capsys.readouterr().out == ""
    env = CarRacing(verbose=True)
    env.reset(seed=0)
    assert f"{len(env.track)} tiles" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("python", "system", "machine", "engine"),
    [
        ("3.11", "linux", "x86_64", "Box2D"),
        ("3.13", "darwin", "arm64", "Box2D"),
        ("3.12", "win32", "AMD64", "Box2D"),
        ("3.11", "linux", "aarch64", "ufal.pybox2d"),
        ("3.14", "linux", "x86_64", "ufal.pybox2d"),
    ],
)
def test_each_platform_gets_one_engine(python, system, machine, engine):
    platform = {"python_version": python, "sys_platform": system, "platform_machine": machine}
    needs = map(Requirement, importlib.metadata.requires("gymcore-box2d"))
    chosen = [need.name for need in needs if need.marker and need.marker.evaluate(platform)]
    assert [name.lower().replace("-", ".") for name in chosen] == [engine.lower()]
