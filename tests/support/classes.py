"""Small methods, run in a compiled batch and in Python."""

import copy
import importlib.util
import itertools
import re
import sys
import textwrap
import warnings

import numpy as np

import gymcore as gym
from gymcore.error import DynamicsError
from tests.support.compare import assert_same

HEADER = """
import bisect, heapq, collections, copy, dataclasses, enum, itertools, math, random, warnings
import numpy as np
import gymcore as gym
from gymcore import spaces
"""
_numbers = itertools.count()


def load(path, name=None):
    spec = importlib.util.spec_from_file_location(name or f"class_env_{next(_numbers)}", path)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def write(folder, source):
    path = folder / f"class_env_{next(_numbers)}.py"
    path.write_text(HEADER + source, "utf-8")
    return load(path, path.stem)


def spec_of(cls, limit=None):
    return gym.EnvSpec("Class-v0", cls, max_episode_steps=limit, disable_env_checker=True)


def indent(code, depth):
    return textwrap.indent(textwrap.dedent(code).strip("\n"), "    " * depth) + "\n"


def with_methods(folder, bodies, state="pass", given="", preamble=""):
    """Return a module whose env has a method for each body. The last line of one is its result.

    The trial meets only the first method, so that the others may raise, and are judged here.
    """
    source = textwrap.dedent(preamble) + "\nclass Env(gym.Env):\n"
    source += "    action_space, observation_space = spaces.Discrete(1), spaces.Discrete(1)\n"
    source += "    def __init__(self):\n        self.chosen = -1\n"
    source += "    def reset(self, *, seed=None, options=None):\n        super().reset(seed=seed)\n"
    source += indent(state, 2) + "        return 0, {}\n"
    source += "    def step(self, action):\n        info = {}\n"
    for index in range(len(bodies)):
        source += f"        if self.chosen == {index}: info['m{index}'] = self.m{index}()\n"
    source += "        return 0, 0.0, False, False, info\n"
    for index, body in enumerate(bodies):
        *lines, last = textwrap.dedent(body).strip("\n").splitlines()
        used = [line for line in given.splitlines() if re.search(_name_in(line), body)]
        source += f"    def m{index}(self):\n" + indent("\n".join([*used, *lines]), 2)
        source += f"        return {last}\n"
    return write(folder, source)


def _name_in(assignment):
    return rf"(?<![\w.]){assignment.partition(' ')[0]}\b"


def outcomes(envs, index, steps):
    """Return the results of a method over some steps, and then the error that stopped it."""
    envs.set_attr("chosen", index)
    envs.reset(seed=index)
    results = []
    with warnings.catch_warnings(action="ignore"):
        try:
            for _ in range(steps):
                infos = envs.step(np.zeros(envs.num_envs, int))[4]
                results.append(copy.deepcopy(infos[f"m{index}"]))
        except DynamicsError:
            raise
        except Exception as error:
            return results, error
    return results, None


def require_compiled(envs, in_python=()):
    """Fail unless the functions that go back to Python are just those named in `in_python`.

    The values that the library itself hands to `in_numpy` do not count.
    """
    calls = [(call, line) for call, line in envs.unwrapped._envs.job.python_calls() if call.reason]
    unexpected = [f"{call}\n{line}" for call, line in calls if call.name not in in_python]
    assert not unexpected, "\n".join(unexpected)
    compiled = {*in_python} - {call.name for call, _ in calls}
    assert not compiled, f"these no longer go back to Python: {compiled}"


def require_same(module, bodies, steps=3, rtol=0.0, in_python=None):
    """Fail with each method whose results, or whose error, compiled code does not share."""
    compiled, sync = (gym.make_vec(spec_of(module.Env), 2, mode) for mode in ("compiled", "sync"))
    if in_python is not None:
        require_compiled(compiled, in_python)
    found = []
    for index, body in enumerate(bodies):
        (ours, raised), (theirs, expected) = (outcomes(x, index, steps) for x in (compiled, sync))
        try:
            assert (raised is None) == (expected is None), f"{raised!r} against {expected!r}"
            assert isinstance(expected, type(raised)), f"{raised!r} against {expected!r}"
            assert_same(ours, theirs, rtol=rtol)
            assert_same(compiled.np_random[0].random(), sync.np_random[0].random(), "the generator")
        except AssertionError as difference:
            found.append(f"{body}\n  {difference}")
    if found:
        raise AssertionError("\n\n".join(found))
