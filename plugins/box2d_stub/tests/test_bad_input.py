import os
import subprocess
import sys

import numpy as np
import pytest

import gymcore
from gymcore.envs.box2d import BipedalWalker, CarRacing, LunarLander
from gymcore.error import InvalidAction, InvalidType, InvalidValue, ResetNeeded, UnsupportedMode
from tests.support.compare import assert_same, assert_same_from_here


@pytest.mark.parametrize(
    ("build", "actions"),
    [
        (LunarLander, [4, -1, np.int64(4), 1.0, [1], "1", None]),
        (lambda: LunarLander(continuous=True, enable_wind=True), [0, [0], np.array([0, np.nan])]),
        (BipedalWalker, [np.zeros(3), np.zeros((1, 4)), np.full(4, np.nan), np.zeros(4, complex)]),
        (CarRacing, [None, 1, np.zeros(4), [0, np.nan, 0], ["a", "b", "c"]]),
        (lambda: CarRacing(continuous=False), [5, -1, 0.5, np.zeros(3), None]),
    ],
)
def test_a_bad_action_changes_nothing(build, actions):
    env, witness = build(), build()
    assert_same(env.reset(seed=0), witness.reset(seed=0))
    for action in actions:
        with pytest.raises(InvalidAction, match="expected"):
            env.step(action)
    assert_same_from_here(env, witness, 5)


def test_an_unsigned_action_fires_the_same_engine():
    env, witness = LunarLander(), LunarLander()
    assert_same(env.reset(seed=0), witness.reset(seed=0))
    assert_same(env.step(np.uint8(1)), witness.step(1))


@pytest.mark.parametrize(
    ("kind", "name", "value", "error"),
    [
        (LunarLander, "gravity", 0, InvalidValue),
        (LunarLander, "gravity", -12, InvalidValue),
        (LunarLander, "gravity", np.nan, InvalidValue),
        (LunarLander, "gravity", "-10", InvalidType),
        (LunarLander, "wind_power", np.inf, InvalidValue),
        (LunarLander, "turbulence_power", None, InvalidType),
        (LunarLander, "continuous", "False", InvalidType),
        (LunarLander, "render_mode", "state_pixels", UnsupportedMode),
        (BipedalWalker, "hardcore", "no", InvalidType),
        (CarRacing, "lap_complete_percent", np.nan, InvalidValue),
        (CarRacing, "render_mode", ["human"], UnsupportedMode),
    ],
)
def test_a_bad_argument_is_named(kind, name, value, error):
    with pytest.raises(error, match=name):
        kind(**{name: value})


@pytest.mark.parametrize("name", ["wind_power", "turbulence_power"])
def test_an_unusual_wind_warns(name):
    with pytest.warns(UserWarning, match=name):
        assert getattr(LunarLander(**{name: 25}), name) == 25


@pytest.mark.parametrize("options", [[], {"randomize": "no"}])
def test_bad_options_leave_the_episode_alone(options):
    env, witness = CarRacing(domain_randomize=True), CarRacing(domain_randomize=True)
    assert_same(env.reset(seed=0), witness.reset(seed=0))
    with pytest.raises(InvalidType, match="options"):
        env.reset(seed=1, options=options)
    assert_same(env.reset(), witness.reset())


def test_before_the_first_reset(env_id):
    env = gymcore.make(env_id, render_mode="rgb_array").unwrapped
    assert env.world.bodyCount == 0
    with pytest.raises(ResetNeeded):
        env.step(env.action_space.sample())
    with pytest.raises(ResetNeeded):
        env.render()


def run(script, path=None):
    variables = os.environ | ({} if path is None else {"PYTHONPATH": str(path)})
    command = [sys.executable, "-W", "error", "-c", script]
    return subprocess.run(command, env=variables, capture_output=True, text=True)


def test_the_engine_loads_late_and_under_warnings_as_errors():
    done = run(
        "import sys, gymcore, gymcore_box2d\n"
        "gymcore.spec('CarRacing-v3')\n"
        "print('Box2D' in sys.modules)\n"
        "gymcore.make('LunarLander-v3').reset()\n"
        "print('Box2D' in sys.modules, 'pygame' in sys.modules, 'gymnasium' in sys.modules)"
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "False\nTrue False False\n", "")


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import _no_such_library", "_no_such_library"),
        ("raise AttributeError('RAND_LIMIT')", "RAND_LIMIT"),
        ("__version__ = '2.3.5'", "found 2.3.5"),
    ],
)
def test_an_unusable_engine_says_how_to_get_one(tmp_path, source, cause):
    (tmp_path / "Box2D.py").write_text(source)
    done = run("import gymcore; gymcore.make('LunarLander-v3')", tmp_path)
    message = done.stderr.partition("gymcore.error.DependencyNotInstalled")[2]
    assert cause in message
    assert "Box2D==2.3.10" in message
