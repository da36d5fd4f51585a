"""What does not compile, or compiles to something else, is an error that says where and why."""

import numpy as np
import pytest

import gymcore as gym
from gymcore.error import DynamicsError
from tests.support.classes import indent, spec_of, write

TEMPLATE = """
import fractions, time
SHARED = [0]

@dataclasses.dataclass
class Node:
    other: object

class Env(gym.Env):
    action_space, observation_space = spaces.Discrete(2), spaces.Discrete(2)

    def __init__(self):
        self.ratio, self.words, self.count = fractions.Fraction(1, 3), np.array(["a"]), 0
        self.mine = SHARED

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {{}}

    def step(self, action):
        reward = 0.0
{}
        return 0, reward, False, False, {{}}
"""


def compile_step(folder, code):
    module = write(folder, TEMPLATE.format(indent(code, 2)))
    return gym.make_vec(spec_of(module.Env), 2, "compiled")


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("try:\n    pass\nfinally:\n    pass", "no `try`"),
        ("reward = np.random.rand()", "use self.np_random"),
        ("reward = random.random()", "use self.np_random"),
        ("reward = self.action_space.sample()", "draw from self.np_random"),
        ("reward = self.ratio.numerator", "Fraction"),
        ("reward = self.ratio * action", "Fraction"),
        ("reward = float(self.words[action])", "an array of <U1"),
        ("reward = time.time()", "time()"),
        ("reward = np.zeros(action).strides[0]", "cannot read .strides"),
        ("global SHARED", "no `global`"),
        ("reward = [n for n in {action, 5}][0]", "a set's order"),
        ("np.save('file', np.zeros(2))", "save()"),
        ("reward = np.zeros(action, np.complex64).sum()", "complex64"),
        ("SHARED.append(action)", "give each env a copy"),
        ("reward = len(f'{action}')", "text"),
        ("reward = {'a1.0': 1}.get(f'a{action / 1}', 0)", "only one integer"),
        ("reward = len(collections.Counter([action]) - collections.Counter([1]))", "Counters"),
        ("reward = collections.Counter([action]).elements()", "Counter.elements()"),
        ("reward = copy.deepcopy(self).count", "cannot copy Env objects"),
        ("reward = copy.deepcopy(self.np_random).random()", "cannot copy a generator"),
        ("reward = self.__dict__['count']", "no __dict__"),
        ("reward = np.random.default_rng(action).random()", "a generator cannot be made"),
        ("a = Node(Node(None)); copy.deepcopy(a)", "hold others like them"),
        ("reward = float({1: 0}.keys() == (action,))", "only with a set"),
        ("with warnings.catch_warnings():\n    pass", "no `with`"),
    ],
)
def test_the_error_has_the_authors_line_and_the_way_out(code, reason, tmp_path):
    with pytest.raises(DynamicsError) as caught:
        compile_step(tmp_path, code)
    first, place, line, way_out = str(caught.value).splitlines()
    assert first.startswith("Env cannot be compiled: ")
    assert reason in first
    assert str(tmp_path) in place
    assert line.strip() == code.splitlines()[0]
    assert 'vectorization_mode="sync"' in way_out


def test_a_change_to_what_envs_share_is_found_by_the_trial(tmp_path):
    with pytest.raises(DynamicsError, match=r"give each env a copy(?s:.*)mine\[0\] \+= 1"):
        compile_step(tmp_path, "self.mine[0] += 1")


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("reward = len({f'key_{action + 16}': 0})", "from 0 to 16"),
        ("reward = math.hypot(*[1] * (action + 2))", "must give 2 arguments"),
    ],
)
def test_a_value_that_the_code_has_no_branch_for_is_found_by_the_trial(code, reason, tmp_path):
    with pytest.raises(DynamicsError, match=reason):
        compile_step(tmp_path, code)


def test_a_trial_that_python_cuts_short_says_so(tmp_path):
    with pytest.warns(UserWarning, match="raises ValueError.*only 0 of its compiled steps"):
        compile_step(tmp_path, "raise ValueError('illegal')")


def test_an_integer_that_outgrows_64_bits_raises(tmp_path):
    envs = compile_step(tmp_path, "self.count = self.count * 2**40")
    envs.reset()
    envs.set_attr("count", [0, 2**40])
    with pytest.raises(OverflowError, match="64 bits"):
        envs.step(np.zeros(2, int))
