"""Spaces of any class, and dynamics under a wrapper, do in compiled code what they do in Python."""

import dataclasses
import warnings

import gymnasium
import numpy as np
import pytest

import gymcore as gym
from gymcore import spaces
from gymcore.dynamics import Dynamics, DynamicsEnv
from gymcore.error import CompileError, DynamicsError, InvalidAction
from gymcore.spaces.actions import check_action
from tests.support.classes import spec_of, write
from tests.support.kernels import Box, Compiled, find_difference, outcome

pytestmark = pytest.mark.exhaustive


class Even(spaces.Discrete):
    def contains(self, x):
        return super().contains(x) and x % 2 == 0


class Discrete(spaces.Box):
    """A space whose name misleads."""


def cases(s):
    """Pair spaces of one library with values, of which some are members."""
    pair = s.Tuple([s.Discrete(3), s.Box(0, 1, (2,))])
    return [
        (s.Discrete(3, dtype=np.int8), [2, 300, np.int8(1), np.int64(1), True, 1.0, None]),
        (s.Box(0, 9, (2,), np.uint8), [[1, 2], [1.5, 2.0], np.array([1, 258]), np.uint8([9, 0])]),
        (s.MultiDiscrete([2, 3]), [[1, 2], [1, 3], [1.0, 2.0], np.ones(2), np.ones(3, int)]),
        (s.MultiBinary(2), [[1, 0], [1, 2], np.ones(2), 1]),
        (pair, [(1, np.zeros(2, "f4")), (1, np.zeros(2)), (1,), (1, np.zeros(2, "f4"), 0)]),
        (s.Dict(a=s.Discrete(2), b=s.Discrete(3)), [{"b": 2, "a": 1}, {"a": 1}, {"a": 2, "b": 0}]),
    ]


SUBCLASSES = [
    (Even(4), [0, 1, 4]),
    (Discrete(0, 1, (1,)), [np.ones(1, "f4"), 0]),
    (spaces.Tuple([Even(4)]), [(1,), (2,)]),
    (spaces.Box(0, 1, (2, 1)), [[[0], [1]], [[0], [1, 1]], "ab"]),
]


@pytest.mark.parametrize(
    "pairs",
    [cases(spaces), cases(gymnasium.spaces), SUBCLASSES],
    ids=["gymcore", "gymnasium", "subclasses"],
)
def test_contains_check_action_and_flatten_are_the_real_ones(pairs, tmp_path):
    values, calls = {}, []
    for index, (space, given) in enumerate(pairs):
        values[f"s{index}"] = space
        for number, value in enumerate(given):
            values[name := f"x{index}_{number}"] = value
            calls.append(f"box.{name} in box.s{index}")
            if number == 1:  # the test of the library's entries tries many more
                calls += [
                    f"{f}(box.s{index}, box.{name})" for f in ("check_action", "spaces.flatten")
                ]
    source = "def run(box):\n"
    for index, call in enumerate(calls):
        source += f"    if box.call == {index}:\n        box.result{index} = {call}\n"
    module = write(tmp_path, source)
    module.check_action = check_action
    compiled = Compiled(module.run, [Box(**values, call=0)])
    for index, call in enumerate(calls):
        results = (outcome(f, Box(**values, call=index), {}) for f in (compiled, module.run))
        assert not (difference := find_difference(*results)), f"{call}\n{difference}"


class Positive(spaces.Discrete):
    def __contains__(self, x):
        return x > 0


class Coded(spaces.Discrete):
    pass


spaces.flatten.register(Coded, lambda space, x: np.array([x]))


def is_member(box):
    box.result = 1 in box.space


def flatten(box):
    box.result = spaces.flatten(box.space, 1)


@pytest.mark.parametrize(("function", "cls"), [(is_member, Positive), (flatten, Coded)])
def test_a_rule_that_is_not_translated_is_refused(function, cls):
    with pytest.raises(CompileError, match="own"):
        Compiled(function, [Box(space=cls(3))])


@dataclasses.dataclass
class Parameters:
    half_at: int = 1000


def move(p, state, action, rng):
    return state + action.size, 0.0, state >= 3


class Counter(DynamicsEnv):
    dynamics = Dynamics(
        parameters=Parameters,
        initial=lambda p, rng: 0,
        transition=move,
        observation=lambda p, state: 0.5 if state == p.half_at else state,
        info={"share": lambda p, state: state + 0.25},
        reset_info_types={"share": int},
    )

    def __init__(self):
        super().__init__()
        self.action_space = spaces.Dict(size=spaces.Discrete(2))
        self.observation_space = spaces.Discrete(99)


class Meddle(gym.Wrapper):
    """Does what `mode` says, which is nothing during the trial."""

    def __init__(self, env):
        super().__init__(env)
        self.mode = 0

    def step(self, action):
        if self.mode == 1:
            return self.env.step({"size": 1, "colour": 0})
        if self.mode == 2:
            self.env.step(action)
        return self.env.step(action)


def play(mode, name, value):
    envs = gym.make_vec(spec_of(Counter), 1, mode, wrappers=[Meddle])
    envs.reset(seed=0)
    envs.set_attr(name, value)
    seen = []
    with warnings.catch_warnings(record=True, action="always") as warned:
        try:
            for _ in range(6):
                observation, _, terminated, _, info = envs.step({"size": np.ones(1, int)})
                seen.append((observation.item(), terminated.item(), info["share"].item()))
        except (InvalidAction, DynamicsError) as error:
            seen.append(type(error))
    return seen, sum("had terminated" in str(each.message) for each in warned)


@pytest.mark.parametrize(
    ("name", "value", "last"),
    [("mode", 0, (1, False, 1.25)), ("mode", 1, InvalidAction), ("half_at", 2, DynamicsError)],
)
def test_wrapped_dynamics_check_what_python_checks(name, value, last):
    seen, _ = found = play("compiled", name, value)
    assert found == play("sync", name, value)
    assert seen[-1] == last


def test_wrapped_dynamics_warn_of_a_step_after_the_end(monkeypatch):
    monkeypatch.setattr(
        Counter, "dynamics", dataclasses.replace(Counter.dynamics, initial=lambda p, rng: 3)
    )
    found = play("compiled", "mode", 2)
    assert found == play("sync", "mode", 2)
    assert found[1] > 0
