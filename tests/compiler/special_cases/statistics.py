"""The special cases of reductions, searches, draws, spaces and dynamics."""

import numpy as np
from numpy.random import Generator

import gymcore as gym
from gymcore import spaces
from gymcore.dynamics import DynamicsEnv, wrap_around
from gymcore.spaces.actions import check_action
from gymcore_compiler.batch.objects.layers import prepare
from tests.compiler.arguments import Example, constant


def _space(space):
    return Example(repr(space), lambda _: space, True)


def _env(name):
    def make(source):
        env = gym.make(name).unwrapped
        env.reset(seed=source.usual_length)
        env.step(np.zeros(env.action_space.shape, env.action_space.dtype)[()])
        prepare(env)
        return env

    return Example(name, make)


def _sorted(dtype):
    return Example(f"sorted {dtype}", lambda s: np.sort(s.array(dtype, 1)))


def _probabilities(dtype):
    def make(source):
        weights = source.rng.random(source.length()).astype(dtype)
        return weights / weights.sum()

    return Example(f"probabilities of {dtype}", make)


SPACES = [
    spaces.Box(-3, 5, (3,)),
    spaces.Box(-20, 40, (), np.int16),
    spaces.Box(0, 3, (2,), np.uint8),
    spaces.Discrete(4, start=-1),
    spaces.Discrete(3, dtype=np.int8),
    spaces.MultiDiscrete([3, 4], start=[-1, 0]),
    spaces.MultiBinary(3),
    spaces.Tuple([spaces.Discrete(4), spaces.Box(-2, 2, ())]),
    spaces.Dict(a=spaces.Discrete(30), b=spaces.Box(-9, 9, ()), c=spaces.Discrete(3)),
]
_MEMBERS = [
    Example("small int", lambda s: int(s.rng.integers(-2, 4))),
    Example("small pair", lambda s: tuple(s.rng.integers(-1, 4, 2).tolist())),
    Example("small list", lambda s: s.rng.integers(0, 3, s.length()).tolist()),
    Example("small float32", lambda s: s.rng.integers(0, 3, s.length()).astype(np.float32)),
    Example("small int8", lambda s: s.rng.integers(0, 3, s.length()).astype(np.int8)),
    Example("small dict", lambda s: {key: int(s.rng.integers(4)) for key in "abc"}),
]
_ACTIONS = [_MEMBERS[0], Example("a torque", lambda s: s.array("f4", 1, (1,)))]
_SORTED = [*map(_sorted, ("f8", "f4", "i8")), constant((0, 0.5, 2))]
_FRACTIONS = [
    Example("fraction", lambda s: float(s.rng.random())),
    Example("fractions", lambda s: s.rng.random(s.length())),
    constant((0.0, 0.25, 1.0)),
]
_AXES = list(map(constant, (0, -1, 1, (0,), (1, 0), (0, 2))))
_REDUCTIONS = ["sum", "prod", "mean", "var", "std", "any", "all", "max", "min", "argmax", "cumsum"]

EXAMPLES = [*map(_space, SPACES), *map(_env, ("CartPole-v1", "Pendulum-v1", "Blackjack-v1"))]
ARGUMENTS = {
    **{(getattr(x, name), "axis"): _AXES for x in (np, np.ndarray) for name in _REDUCTIONS},
    **{(each, "a"): _SORTED for each in (np.searchsorted, np.ndarray.searchsorted)},
    (Generator.shuffle, "axis"): _AXES[:3],
    (np.digitize, "bins"): _SORTED,
    (np.interp, "xp"): _SORTED,
    **{(each, "q"): _FRACTIONS for each in (np.quantile, np.percentile)},
    **{(each, "p"): _FRACTIONS for each in (Generator.binomial, Generator.geometric)},
    (Generator.choice, "p"): [*map(_probabilities, ("f8", "f4")), constant((0.25, 0.0, 0.75))],
    **{(type(each).contains, "x"): _MEMBERS for each in SPACES},
    (spaces.flatten, "x"): _MEMBERS,
    (check_action, "action"): _MEMBERS,
    (DynamicsEnv.step, "action"): _ACTIONS,
    (wrap_around, "low"): [constant(-1), constant(-2.5)],
}
USES = {}
