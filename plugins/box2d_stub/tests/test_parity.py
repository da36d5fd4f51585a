"""The same seed and actions give exactly Gymnasium's episode."""

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.box2d.bipedal_walker import BipedalWalkerHeuristics
from hypothesis import given, settings
from hypothesis import strategies as st

import gymcore
from gymcore.envs.box2d.lunar_lander import heuristic
from tests.support.compare import assert_same

SEEDS = st.integers(0, 2**64)


def play(ours, theirs, policy, seed=None, steps=10**4, pixels=False):
    """Compare one episode, and return its last step."""
    observation, expected = ours.reset(seed=seed)[0], theirs.reset(seed=seed)[0]
    for step in range(steps):
        if not pixels:
            assert (observation.dtype, observation.tolist()) == (
                expected.dtype,
                expected.tolist(),
            ), step
        action = policy(observation)
        (observation, *rest), (expected, *outcome) = ours.step(action), theirs.step(action)
        assert repr(rest) == repr(outcome), step  # with their types
        if rest[1] or rest[2]:
            break
    assert pixels or observation.tolist() == expected.tolist()
    assert ours.np_random.random() == theirs.np_random.random()
    return rest


def both(env_id, **kwargs):
    return gymcore.make(env_id, **kwargs), gymnasium.make(env_id, **kwargs)


def at_random(env):
    env.action_space.seed(0)
    return lambda observation: env.action_space.sample()


@pytest.mark.parametrize(
    "name",
    ["LunarLander", "LunarLanderContinuous", "BipedalWalker", "BipedalWalkerHardcore", "CarRacing"],
)
def test_specs_and_spaces(name):
    ours, theirs = both(f"{name}-v3")
    for field in ("max_episode_steps", "reward_threshold", "kwargs"):
        assert getattr(ours.spec, field) == getattr(theirs.spec, field)
    assert ours.metadata == theirs.metadata
    assert repr(ours.action_space) == repr(theirs.action_space)
    assert repr(ours.observation_space) == repr(theirs.observation_space)
    assert_same(ours.observation_space.high, theirs.observation_space.high)


@settings(max_examples=12)
@given(
    SEEDS,
    st.fixed_dictionaries(
        {
            "continuous": st.booleans(),
            "gravity": st.floats(-11.9, -1),
            "enable_wind": st.booleans(),
            "wind_power": st.floats(0, 20),
            "turbulence_power": st.floats(0, 2),
        }
    ),
)
def test_lander_with_any_arguments(seed, kwargs):
    ours, theirs = both("LunarLander-v3", **kwargs)
    play(ours, theirs, at_random(ours), seed, 300)
    play(ours, theirs, lambda observation: heuristic(ours, observation), None, 400)


@pytest.mark.parametrize("kwargs", [{}, {"continuous": True}, {"render_mode": "rgb_array"}])
def test_a_landing_and_a_crash(kwargs):
    ours, theirs = both("LunarLander-v3", **kwargs)
    assert play(ours, theirs, lambda observation: heuristic(ours, observation), 1)[:2] == [
        100,
        True,
    ]
    assert play(ours, theirs, at_random(ours))[:2] == [-100, True]


@pytest.mark.parametrize("env_id", ["LunarLanderContinuous-v3", "BipedalWalker-v3"])
@pytest.mark.parametrize(
    "convert",
    [
        lambda values: values,
        lambda values: values.astype(np.float32),
        lambda values: values.tolist(),
        lambda values: list(values.astype(np.float32)),
        lambda values: values.astype(np.float16),
        lambda values: values.round().astype(int),
        lambda values: np.where(abs(values) > 1, values * np.inf, values),
    ],
    ids=["float64", "float32", "list", "list of float32", "float16", "integers", "infinite"],
)
def test_actions_are_not_cast_and_may_be_out_of_bounds(env_id, convert):
    ours, theirs = both(env_id)
    generator, shape = np.random.default_rng(0), ours.action_space.shape
    play(ours, theirs, lambda observation: convert(generator.uniform(-1.5, 1.5, shape)), 0, 80)


@pytest.mark.parametrize("name", ["LunarLander", "LunarLanderContinuous"])
def test_v2_has_the_old_bounds_and_one_warning(name):
    with pytest.warns(DeprecationWarning, match=f"{name}-v3") as warned:
        old = gymcore.make(f"{name}-v2")
    assert len(warned) == 1
    high = np.array([1.5, 1.5, 5, 5, np.pi, 5, 1, 1], np.float32)
    assert_same(old.observation_space.high, high)
    assert_same(old.observation_space.low, -high * (np.arange(8) < 6))
    play(old, gymnasium.make(f"{name}-v3"), at_random(old), 0)


def test_v2_wind_starts_from_the_global_generator_and_blows_on_across_episodes():
    class CarryingOn(np.random.Generator):
        """Answers v3's draws for new phases with the present ones."""

        def integers(self, low, high):
            return phases.pop(0)

    np.random.seed(5)
    with pytest.warns(DeprecationWarning, match="v3"):
        ours = gymcore.make("LunarLander-v2", enable_wind=True)
    phases = np.random.RandomState(5).randint(-9999, 9999, 2).tolist()
    theirs = gymnasium.make("LunarLander-v3", enable_wind=True).unwrapped
    ours.np_random, theirs.np_random = np.random.default_rng(0), CarryingOn(np.random.PCG64(0))
    for _ in range(3):
        play(ours, theirs, at_random(ours))
        phases += theirs.wind_idx, theirs.torque_idx


def test_a_walk_to_the_finish():
    ours, theirs = both("BipedalWalker-v3")
    reward, terminated, *_ = play(ours, theirs, BipedalWalkerHeuristics().step_heuristic, 6)
    assert terminated
    assert reward > -100


@pytest.mark.parametrize("seed", range(3))
def test_a_used_walker_matches_a_new_one(seed):
    ours, theirs = both("BipedalWalkerHardcore-v3")
    ours.reset(seed=99)
    for _ in range(100):
        ours.step(np.ones(4))
    play(ours, theirs, BipedalWalkerHeuristics().step_heuristic, seed, 400)


@settings(max_examples=60)
@given(SEEDS, st.booleans())
def test_any_course(seed, hardcore):
    ours, theirs = (env.unwrapped for env in both("BipedalWalker-v3", hardcore=hardcore))
    play(ours, theirs, at_random(ours), seed, 1)
    assert (ours.terrain_x, ours.terrain_y) == (theirs.terrain_x, theirs.terrain_y)
    shapes = [[body.fixtures[0].shape.vertices for body in env.terrain] for env in (ours, theirs)]
    assert shapes[0] == shapes[1]


def test_the_walkers_gravity_outlasts_a_reset():
    ours, theirs = both("BipedalWalker-v3")
    ours.reset()
    ours.unwrapped.world.gravity = theirs.unwrapped.world.gravity = 0, -3
    play(ours, theirs, at_random(ours), 0, 30)


def cars(**kwargs):
    """Gymnasium's drawing takes 99% of its time, so its car draws only while `draws` is set."""
    ours, theirs = (env.unwrapped for env in both("CarRacing-v3", **kwargs))
    theirs.draws, draw = False, theirs._render
    theirs._render = lambda mode: draw(mode) if theirs.draws else None
    return ours, theirs


def follow_the_track(env):
    hull, track = env.car.hull, np.array(env.track)
    here, line = complex(*hull.position), track[:, 2] + 1j * track[:, 3]
    ahead = line[(abs(line - here).argmin() + 3) % len(line)]
    bearing = np.angle((ahead - here) / (1j * np.exp(1j * hull.angle)))
    speed = hull.linearVelocity.length
    return np.array([np.clip(-bearing, -1, 1), 0.3 * (speed < 40), 0.3 * (speed > 45)], np.float32)


def motion(env):
    bodies = env.car.hull, *env.car.wheels
    spins = [(wheel.omega, wheel.phase, len(wheel.tiles)) for wheel in env.car.wheels]
    return [(*body.position, body.angle, *body.linearVelocity) for body in bodies], spins


@settings(max_examples=15)
@given(SEEDS)
def test_any_track_and_its_colours(seed):
    ours, theirs = cars(domain_randomize=True)
    for arguments in ({"seed": seed}, {"options": {"randomize": False}}):
        ours.reset(**arguments)
        theirs.reset(**arguments)
        assert ours.track == theirs.track
        for name in ("road_color", "bg_color", "grass_color"):
            assert_same(getattr(ours, name), getattr(theirs, name))


def test_a_whole_lap():
    ours, theirs = cars()
    last = play(ours, theirs, lambda observation: follow_the_track(ours), 0, pixels=True)
    assert last[1:] == [True, False, {"lap_finished": True}]
    assert ours.tile_visited_count == len(ours.track)
    assert motion(ours) == motion(theirs)


def test_driving_off_the_field():
    ours, theirs = cars()
    last = play(ours, theirs, lambda observation: np.array([0, 0.4, 0]), 0, pixels=True)
    assert last == [-100, True, False, {"lap_finished": False}]


def test_lap_complete_percent():
    ours, theirs = cars(lap_complete_percent=0.0)
    assert play(ours, theirs, at_random(ours), 0, 1, pixels=True)[3] == {"lap_finished": True}


@pytest.mark.parametrize("continuous", [True, False])
def test_wild_driving_over_two_episodes(continuous):
    ours, theirs = cars(continuous=continuous)
    generator = np.random.default_rng(0)

    def policy(observation):
        if continuous:
            return generator.uniform([-1.5, -0.2, -4], [1.5, 1.5, 1.2])
        return generator.choice(5, p=[0.1, 0.1, 0.15, 0.6, 0.05])

    for seed in (4, None):
        play(ours, theirs, policy, seed, 200, pixels=True)
        assert motion(ours) == motion(theirs)


@pytest.mark.parametrize(("seed", "domain_randomize"), [(0, False), (1, True)])
def test_the_observation_is_close_to_gymnasiums(seed, domain_randomize):
    ours, theirs = cars(domain_randomize=domain_randomize)
    theirs.draws = True
    pairs = [(ours.reset(seed=seed)[0], theirs.reset(seed=seed)[0])]
    for step in range(400):
        theirs.draws, action = step % 12 == 0, follow_the_track(ours)
        pairs.append((ours.step(action)[0], theirs.step(action)[0]))
    gaps = np.array([abs(a.astype(int) - b) for a, b in pairs if b is not None])
    assert gaps.mean() < 1
    assert gaps.mean((1, 2, 3)).max() < 2
    # The gauges and the car are too small to show in the mean of a whole frame.
    assert gaps[:, 84:, 12:].mean() < 0.6
    assert gaps[5:, 66:78, 44:52].mean() < 7
