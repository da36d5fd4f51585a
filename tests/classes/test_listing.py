"""What a contributor sees of a kernel: its listing, its calls of Python, a library's typos."""

import re

import pytest

import gymcore as gym
from gymcore.cli import main
from gymcore_compiler.library import reductions
from tests.support.classes import require_compiled, require_same, spec_of, with_methods

BODIES = [
    "self.t += 1\nnp.trapezoid(self.v, dx=0.5), self.t % 4, self.v.copy()",
    "np.trapezoid(np.outer(self.v, self.v)), np.trapezoid(self.v, dx=np.ones((2, 2)))",
    "np.linalg.cond(np.diag(self.v)),",
]
STATE = "self.t, self.v = 0, self.np_random.normal(size=3)"


@pytest.fixture(scope="module")
def module(tmp_path_factory):
    return with_methods(tmp_path_factory.mktemp("listing"), BODIES, STATE)


@pytest.fixture
def info(module, capsys):
    gym.register("Listed-v0", module.Env)

    def run(*arguments):
        assert main(["info", *arguments]) == 0
        return capsys.readouterr().out

    yield run
    del gym.registry["Listed-v0"]


def test_a_listing_says_what_its_numbers_stand_for(info):
    text = info("Listed-v0", "--code")
    for pattern in (
        r"# class_env_\d+.py:\d+  self.t \+= 1",
        r"check\(.*\)  # AttributeError",
        r"= load_i8\(self_\d+, \d+\)  # self.t\n",
        r"store_i8\(.*\)  # self.t\n",
        r"call_address\(.*\)  # calls np.trapezoid in Python: .* only arrays of one axis",
        r"call_address\(.*\)  # calls np.linalg.cond in Python: it has no compiled form",
        r"def copy_as_float64_\d+",
    ):
        assert re.search(pattern, text), pattern
    assert not re.search(r"def each_|check\(\d+ != 0", text)


def test_dynamics_have_a_listing_and_both_have_assembly(info):
    assert re.search(r"def transition_\d+.*\n +# cartpole.py:\d+  ", info("CartPole-v1", "--code"))
    for name in ("CartPole-v1", "Listed-v0"):
        assert re.search(r"^\s+retq?$", info(name, "--code", "assembly"), re.M)


def test_info_names_the_calls_of_python_and_the_backends_that_declined(info):
    text = info("Listed-v0")
    place = r"\(class_env_\d+.py:\d+\)"
    assert re.search(rf"^calls python +np.trapezoid {place}, np.linalg.cond {place}$", text, re.M)
    assert re.search(r"^declined +vector_entry_point: <class '", text, re.M)
    assert "calls python" not in info("CartPole-v1")


def test_a_test_notices_a_call_that_goes_back_to_python(module):
    require_same(module, BODIES, in_python=["np.trapezoid", "np.linalg.cond"])
    envs = gym.make_vec(spec_of(module.Env), 1, "compiled")
    with pytest.raises(AssertionError, match=r"calls np\.trapezoid in Python"):
        require_compiled(envs, ["np.linalg.cond"])
    with pytest.raises(AssertionError, match=r"no longer.*np\.diag"):
        require_compiled(envs, ["np.trapezoid", "np.linalg.cond", "np.diag"])


def test_an_undefined_name_in_the_library_is_blamed_on_the_library(module, monkeypatch):
    job = gym.make_vec(spec_of(module.Env), 1, "compiled")._envs.job
    monkeypatch.delattr(reductions, "unsupported")
    with pytest.raises(RuntimeError, match=r"'unsupported' .*reductions\.py:\d+.* gymcore's"):
        job.listing()
