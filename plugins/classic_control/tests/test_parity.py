"""Episodes equal Gymnasium's to the bit, on the single env and on the compiled batch."""

import copy
import math

import gymnasium
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import gymcore

CART, ROD, ARM = "CartPole-v1", "Pendulum-v1", "Acrobot-v1"
CAR, THROTTLE = "MountainCar-v0", "MountainCarContinuous-v0"


def swing_up(observation):
    angle = math.atan2(observation[1], observation[0])
    if observation[0] > 0.85:
        return np.float32([-10 * angle - 2 * observation[2]])
    energy = observation[2] ** 2 / 30 + observation[0] - 1
    return np.float32([-4 * energy * observation[2]])


# Each reaches states that random actions do not. The continuous ones often exceed their bounds.
POLICIES = {
    CART: lambda observation: int(observation @ [0.1, 0.5, 10, 2] > 0),
    ROD: swing_up,
    ARM: lambda observation: 2 * int(observation[5] > 0),
    CAR: lambda observation: 2 * int(observation[1] >= 0),
    THROTTLE: lambda observation: np.float32(
        [math.copysign(0.8, observation[1]) + 12 * observation[1]]
    ),
}

# id, constructor arguments, attributes set afterwards, reset options
CASES = [
    *((env_id, {}, {}, None) for env_id in POLICIES),
    (CART, {"sutton_barto_reward": True}, {"x_threshold": 0.05}, None),
    (CART, {"max_episode_steps": 17}, {}, {"low": -0.2, "high": 0.15}),
    (CART, {}, {"_sutton_barto_reward": True}, {"low": 0.01, "high": 0.01}),
    (CART, {}, {"gravity": 3, "force_mag": 7.5, "tau": 0.03}, {"high": "0.1"}),
    (CART, {}, {"kinematics_integrator": "semi-implicit", "theta_threshold_radians": 0.04}, {}),
    (CART, {}, {"masscart": 3, "masspole": 0.3, "length": 0.9}, None),
    (CART, {}, {"total_mass": 1.7, "polemass_length": 0.13}, {"unrelated": 1}),
    (ROD, {"g": 9.81}, {}, {"x_init": 0.3, "y_init": 7}),
    (ROD, {"g": 0}, {"max_torque": 0.7, "max_speed": 1.3}, {"x_init": 0}),
    (ROD, {}, {"g": 3.7, "m": 1.3, "l": 0.7, "dt": 0.11}, {"y_init": 2.5}),
    (ARM, {"max_episode_steps": 40}, {"book_or_nips": "nips"}, {"low": -3, "high": 3}),
    (ARM, {}, {"torque_noise_max": 0.4}, None),
    (ARM, {}, {"AVAIL_TORQUE": [-3, 0.1, 2.3], "MAX_VEL_1": 1.5, "MAX_VEL_2": 2.5}, None),
    (ARM, {}, {"LINK_LENGTH_1": 1.3, "LINK_LENGTH_2": 0.7, "LINK_MOI": 0.9, "dt": 0.13}, None),
    (ARM, {}, {"LINK_MASS_1": 0.7, "LINK_MASS_2": 1.1, "LINK_COM_POS_1": 0.3}, {"low": -1}),
    (ARM, {}, {"LINK_COM_POS_2": 0.61, "LINK_MASS_2": 0.83, "LINK_LENGTH_1": 0.77}, None),
    (CAR, {"goal_velocity": 0.06}, {}, {"low": -1.2, "high": 0.5}),
    (CAR, {}, {"force": 0.0017, "gravity": 0.0031, "max_speed": 0.04}, None),
    (CAR, {}, {"min_position": -0.9, "max_position": 0.3, "goal_position": 0.3}, {"low": -0.8}),
    (THROTTLE, {"goal_velocity": 0.069}, {}, {"low": -1.2, "high": 0.5}),
    (THROTTLE, {}, {"power": 0.0021, "min_action": -0.7, "max_action": 0.9}, None),
    (THROTTLE, {}, {"min_position": -0.9, "max_speed": 0.03, "goal_position": 0.1}, {"low": -1}),
    (THROTTLE, {}, {"max_position": 0.3, "goal_position": 0.3}, None),
]
every_case = pytest.mark.parametrize(
    ("env_id", "arguments", "attributes", "options"), CASES, ids=str
)


def assert_same_observation(env_id, ours, theirs, fresh=False):
    assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
    if env_id == ARM and fresh:
        np.testing.assert_array_max_ulp(ours, theirs, 1)
    else:
        assert ours.tolist() == theirs.tolist()


class Pair:
    """Our env and Gymnasium's, compared at every call."""

    def __init__(self, env_id, attributes=None, **arguments):
        self.env_id = env_id
        self.envs = [
            library.make(env_id, disable_env_checker=True, **arguments)
            for library in (gymcore, gymnasium)
        ]
        for name, value in (attributes or {}).items():
            self.set(name, value)

    def set(self, name, value):
        for env in self.envs:
            setattr(env.unwrapped, name, copy.deepcopy(value))

    def get(self, name):
        ours, theirs = (getattr(env.unwrapped, name) for env in self.envs)
        assert np.asarray(ours).tolist() == np.asarray(theirs).tolist()
        return ours

    def reset(self, **arguments):
        ours, theirs = (env.reset(**arguments) for env in self.envs)
        assert_same_observation(self.env_id, ours[0], theirs[0], fresh=True)
        assert ours[1] == theirs[1]
        self.get("state")
        return theirs[0]

    def step(self, action, theirs=None):
        ours = self.envs[0].step(action)
        theirs = self.envs[1].step(action if theirs is None else theirs)
        assert_same_observation(self.env_id, ours[0], theirs[0])
        assert ours[1:] == theirs[1:]
        assert list(map(type, ours)) == list(map(type, theirs))
        self.get("state")
        return ours

    def play(self, **arguments):
        observation, steps = self.reset(**arguments), []
        while not (steps and any(steps[-1][2:4])):
            steps.append(self.step(POLICIES[self.env_id](observation)))
            observation = steps[-1][0]
        return steps


@every_case
def test_single_env(env_id, arguments, attributes, options):
    pair = Pair(env_id, attributes, **arguments)
    for seed in (3, None, 2**40):
        pair.play(seed=seed, options=options)


def compare_batches(env_id, ours, theirs, options=None, steps=230):
    assert isinstance(ours, gymcore.vector.CompiledVectorEnv)
    found, observation = (envs.reset(seed=11, options=options)[0] for envs in (ours, theirs))
    assert_same_observation(env_id, found, observation, fresh=True)
    fresh = [False] * ours.num_envs
    for _ in range(steps):
        actions = np.array([POLICIES[env_id](row) for row in observation])
        found, *our_rest, _ = ours.step(actions)
        observation, *their_rest, _ = theirs.step(actions)
        for row in zip(found, observation, fresh, strict=True):
            assert_same_observation(env_id, *row)
        assert [part.tolist() for part in our_rest] == [part.tolist() for part in their_rest]
        fresh = their_rest[1] | their_rest[2]
    assert_array_equal(ours.get_attr("state"), theirs.get_attr("state"))


@every_case
def test_compiled_batch(env_id, arguments, attributes, options):
    ours = gymcore.make_vec(env_id, 3, **arguments)
    theirs = gymnasium.make_vec(env_id, 3, "sync", **arguments)
    for name, value in attributes.items():
        ours.set_attr(name.lstrip("_"), [value] * 3)
        theirs.set_attr(name, [value] * 3)
    compare_batches(env_id, ours, theirs, options, steps=510 if env_id == CART else 230)


def test_envs_with_their_own_parameters():
    batches = gymcore.make_vec(CART, 3), gymnasium.make_vec(CART, 3, "sync")
    for envs in batches:
        envs.set_attr("gravity", [1.6, 9.8, 240.0])
        envs.set_attr("kinematics_integrator", ["euler", "other", "euler"])
    compare_batches(CART, *batches)


@pytest.mark.parametrize(("env_id", "limit"), [("CartPole-v1", 500), (ROD, 200)])
def test_balancing_lasts_until_the_time_limit(env_id, limit):
    steps = Pair(env_id).play(seed=0)
    assert (len(steps), *steps[-1][2:4]) == (limit, False, True)
    assert steps[-1][1] > -0.01


@pytest.mark.parametrize(("env_id", "least_reward"), [(ARM, 0), (CAR, -1), (THROTTLE, 99)])
def test_swinging_reaches_the_goal(env_id, least_reward):
    _, reward, terminated, truncated, _ = Pair(env_id).play(seed=0)[-1]
    assert (terminated, truncated) == (True, False)
    assert reward >= least_reward


@pytest.mark.parametrize("env_id", [CAR, THROTTLE])
def test_the_wall_stops_the_car(env_id):
    steps = Pair(env_id).play(seed=0, options={"low": 0.3, "high": 0.3})
    assert np.float32([-1.2, 0]).tolist() in [observation.tolist() for observation, *_ in steps]


@pytest.mark.parametrize("env_id", list(POLICIES))
@given(seed=st.integers(0, 2**64), numbers=st.lists(st.floats(-1.2, 1.2), min_size=4, max_size=4))
def test_random_actions_from_any_state(env_id, seed, numbers):
    pair = Pair(env_id)
    pair.reset(seed=seed)
    pair.set("state", np.array(numbers[: len(pair.get("state"))]))
    space = pair.envs[1].action_space
    space.seed(seed)
    for _ in range(4):
        if pair.step(space.sample())[2]:
            break


def test_state_edited_in_place(env_id):
    pair = Pair(env_id)
    observation = pair.reset(seed=1)
    for env in pair.envs:
        env.unwrapped.state[1] = 0.03125
    assert pair.get("state")[1] == 0.03125
    for _ in range(3):
        observation = pair.step(POLICIES[env_id](observation))[0]


@pytest.mark.parametrize("env_id", [CART, ROD, ARM, CAR])
@pytest.mark.parametrize("kind", [list, tuple])
def test_state_set_to_plain_numbers(env_id, kind):
    pair = Pair(env_id)
    observation = pair.reset(seed=1)
    pair.set("state", kind([0.1, 0, 0.02, -1][: len(pair.get("state"))]))
    action = POLICIES[env_id](observation)
    pair.step(action.tolist() if env_id == ROD else action)


def test_an_assigned_state_can_be_edited(env_id):
    pair = Pair(env_id)
    observation = pair.reset(seed=1)
    for env in pair.envs:
        env.unwrapped.state = state = np.zeros(len(env.unwrapped.state))
        state[0] = 0.125
    pair.step(POLICIES[env_id](observation))


def test_continuous_car_restored_from_an_observation():
    pair = Pair(THROTTLE)
    for observation, *_ in pair.play(seed=1)[:-1]:
        pair.set("state", observation)
        pair.step(np.float32([0.3]))
        assert pair.get("state").dtype == np.float32


@pytest.mark.parametrize("sutton_barto_reward", [False, True])
def test_steps_beyond_termination(sutton_barto_reward):
    pair = Pair(CART, sutton_barto_reward=sutton_barto_reward)
    pair.reset(seed=0)
    while not pair.step(1)[2]:
        assert pair.get("steps_beyond_terminated") is None
    assert pair.get("steps_beyond_terminated") == 0
    with pytest.warns(UserWarning, match="terminated"):
        pair.step(1)
    assert pair.get("steps_beyond_terminated") == 1
    pair.set("steps_beyond_terminated", None)
    assert pair.step(1)[1] == (-1 if sutton_barto_reward else 1)
    pair.reset()
    assert pair.get("steps_beyond_terminated") is None


def test_last_torque():
    pair = Pair(ROD)
    pair.reset(seed=0)
    for torque, applied in [(0.3, np.float32(0.3)), (-9, -2), (math.inf, 2)]:
        pair.step(np.float32([torque]))
        assert pair.get("last_u") == applied
    pair.set("last_u", 1.5)
    assert pair.get("last_u") == 1.5
    pair.reset()
    assert pair.get("last_u") is None


ACTION_FORMS = {
    "float64": lambda x: np.array([x]),
    "list": lambda x: [x],
    "tuple of float32": lambda x: (np.float32(x),),
    "list of float64": lambda x: [np.float64(x)],
    "list of int": lambda x: [round(x)],
    "int8": lambda x: np.int8([round(x)]),
    "huge": lambda x: [x * 1e40],
}


def in_form(form, env_id, observation):
    return ACTION_FORMS[form](float(np.clip(POLICIES[env_id](observation)[0], -9, 9)) / 1.1)


@pytest.mark.parametrize("env_id", [ROD, THROTTLE])
@pytest.mark.parametrize("form", ACTION_FORMS)
def test_continuous_actions_keep_their_precision(env_id, form):
    for attributes in ({}, {"max_speed": 0.03}):
        pair = Pair(env_id, attributes)
        observation = pair.reset(seed=5)
        for _ in range(150):
            observation, _, terminated, *_ = pair.step(in_form(form, env_id, observation))
            observation = pair.reset() if terminated else observation


class Passing(gymcore.ActionWrapper):
    def action(self, action):
        return action


@pytest.mark.parametrize("env_id", [ROD, THROTTLE])
@pytest.mark.parametrize("is_class", [False, pytest.param(True, marks=pytest.mark.exhaustive)])
def test_a_batch_keeps_the_precision_of_its_actions(env_id, is_class):
    arguments = {"vectorization_mode": "compiled", "wrappers": [Passing]} if is_class else {}
    ours, theirs = gymcore.make_vec(env_id, 2, **arguments), gymnasium.make_vec(env_id, 2, "sync")
    ours.reset(seed=5)
    observations = theirs.reset(seed=5)[0]
    for form in [*ACTION_FORMS] * 3 + ["float64"] * 100:
        actions = [in_form(form, env_id, row) for row in observations]
        if is_class:
            actions = np.array(actions)
        elif form == "tuple of float32":
            actions[0] = [0.1]
        found, expected = ours.step(actions), theirs.step(actions)
        np.testing.assert_equal(found, expected)
        observations = expected[0]


@pytest.mark.parametrize("env_id", [CART, ARM, CAR])
@pytest.mark.parametrize("action", [True, np.int8(0), np.uint8(0), np.array(1)], ids=repr)
def test_discrete_actions_of_any_integer_type(env_id, action):
    pair = Pair(env_id)
    pair.reset(seed=5)
    pair.step(action, theirs=int(action))


@pytest.mark.exhaustive
def test_class_attributes_of_a_subclass():
    overrides = {
        "LINK_MASS_2": 0.6,
        "MAX_VEL_1": 2,
        "AVAIL_TORQUE": [-2, 0, 2],
        "book_or_nips": "nips",
    }
    ours, theirs = (
        type("Light", (type(library.make(ARM).unwrapped),), dict(overrides))
        for library in (gymcore, gymnasium)
    )
    assert_array_equal(ours().observation_space.high, theirs().observation_space.high)
    pair = Pair(ARM)
    pair.envs = [
        gymcore.wrappers.TimeLimit(ours(), 200),
        gymnasium.wrappers.TimeLimit(theirs(), 200),
    ]
    pair.play(seed=0)
    batches = (
        gymcore.vector.CompiledVectorEnv(ours, 2),
        gymnasium.vector.SyncVectorEnv([theirs] * 2),
    )
    compare_batches(ARM, *batches)
    assert gymcore.make(ARM).unwrapped.LINK_MASS_2 == 1


def test_torques_edited_in_place_stay_with_their_env():
    pair = Pair(ARM)
    pair.envs[0].unwrapped.AVAIL_TORQUE[2] = 1.7
    pair.envs[1].unwrapped.AVAIL_TORQUE = [-1.0, 0.0, 1.7]
    pair.play(seed=0)
    assert gymcore.make(ARM).unwrapped.AVAIL_TORQUE == [-1, 0, 1]
