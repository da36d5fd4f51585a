"""What a rule does beside computing: its draws, its prints and its errors."""

import dataclasses
import linecache
import pickle

import cloudpickle
import numpy as np
import pytest

import gymcore as gym
from gymcore.dynamics import Dynamics, DynamicsEnv
from gymcore.spaces import Box
from gymcore.vector import SyncVectorEnv
from tests.dynamics.test_dynamics import Table, define
from tests.support.compare import assert_same, assert_same_run


def shuffled(rng):
    cards = [0, 1, 2, 3, 4, 5, 6]
    rng.shuffle(cards)
    return cards[0] + 7 * cards[3]


SAMPLERS = {
    "random": lambda rng: rng.random() + rng.random(3)[2] + float(rng.random(dtype=np.float32)),
    "uniform": lambda rng: rng.uniform(-2, 5.5) + rng.uniform((0.0, 1.0), 4.0)[1],
    "integers": lambda rng: rng.integers(13) + rng.integers(-5, 2**40, 3)[1],
    "narrow integers": lambda rng: int(rng.integers(0, 200, 5, np.uint8)[4]),
    "normal": lambda rng: rng.normal(3, 0.5) + rng.normal(size=2)[1] + rng.standard_normal(),
    "lognormal": lambda rng: rng.lognormal(0.5, 2.0),
    "exponential": lambda rng: rng.exponential(2.0),
    "gamma": lambda rng: rng.gamma(0.3) + rng.gamma(1.0) + rng.gamma(7.5, 2.0),
    "beta": lambda rng: rng.beta(0.4, 0.6) + rng.beta(2.0, 5.0),
    "poisson": lambda rng: rng.poisson(2) + 100 * rng.poisson(45.5),
    "binomial": lambda rng: rng.binomial(9, 0.3) + 100 * rng.binomial(500, 0.8),
    "geometric": lambda rng: rng.geometric(0.6) + 100 * rng.geometric(0.02),
    "choice": lambda rng: rng.choice(7) + rng.choice((10, 20, 30), p=(0.2, 0.3, 0.5)),
    "choice of several": lambda rng: rng.choice(9, 4, replace=False)[2] + rng.choice(9, 2)[1],
    "shuffle": shuffled,
    "permutation": lambda rng: rng.permutation(9)[4],
    "left to NumPy": lambda rng: rng.laplace() + rng.triangular(0, 1, 3) + rng.dirichlet((1, 2))[0],
}


@pytest.mark.exhaustive
@pytest.mark.smoke
@pytest.mark.parametrize("name", SAMPLERS)
def test_each_sampler_gives_numpys_stream(name):
    sample = SAMPLERS[name]
    spec = define(
        lambda p, state, action, rng: (float(sample(rng)), 0.0, rng.integers(9) == 0),
        lambda p, rng: float(sample(rng)),
    )
    compiled, sync = (gym.make_vec(spec, 16, mode) for mode in ("compiled", "sync"))
    assert_same_run(compiled, sync, 60)
    for ours, theirs in zip(compiled.np_random, sync.np_random, strict=True):
        assert ours.bit_generator.state == theirs.bit_generator.state


@pytest.mark.exhaustive
def test_prints_come_out_as_in_python(capsys):
    def begin(p, rng):
        print("begin", p.table, end="; ")
        return 0.0

    def move(p, state, action, rng):
        print(f"at {state:.1f}", action, sep=", ")
        return state + action, 0.0, state > 1

    printed = []
    for mode in ("compiled", "sync"):
        envs = gym.make_vec(define(move, begin), 3, mode)
        capsys.readouterr()
        envs.reset(seed=0)
        for _ in range(5):
            envs.step([0, 1, 2])
        printed.append(capsys.readouterr().out)
    assert printed[0] == printed[1]
    assert printed[0].startswith("begin (1.0, 2.0); " * 3 + "at 0.0, 0\n")


def multiply(p, state, action, rng):
    return (state[0] * state[1], state[1]), float(action), False


def wide(count, precision):
    spec = define(
        multiply,
        lambda p, rng: (1, 1),
        observation=lambda p, state: (state[0], state[0] // 3 * 2),
        seen=Box(-(2**63), 2**63 - 1, (2,), np.int64),
    )
    batches = (
        gym.make_vec(spec, count, "compiled", {"precision": precision}),
        gym.make_vec(spec, count, "sync"),
    )
    for envs in batches:
        envs.reset(seed=0)
    return batches


@pytest.mark.parametrize("precision", ["exact", "fast"])
def test_large_integers_that_fit_are_exact_in_the_vectorised_loop(precision):
    pairs = [(2, 3), (2**40 + 1, 2**22 + 1), (-(2**62), 2), (2**63 - 1, 1), (3037000499,) * 2]
    batches = wide(75, precision)
    for envs in batches:
        envs.set_attr("state", pairs * 15)
    assert_same(*(envs.step(np.arange(75) % 3) for envs in batches))
    assert_same(*(envs.get_attr("state") for envs in batches))


@pytest.mark.parametrize("precision", ["exact", "fast"])
def test_an_integer_that_overflows_there_names_its_env_and_line(precision):
    envs, _ = wide(75, precision)
    envs.set_attr("state", [(2**32, 2**31 - (index != 41)) for index in range(75)])
    with pytest.raises(OverflowError, match="64 bits") as caught:
        envs.step(np.zeros(75, int))
    assert caught.value.env_index == 41
    assert "return (state[0] * state[1], state[1])" in caught.value.__notes__[0]


@pytest.mark.exhaustive
def test_an_error_in_an_observation_names_its_env_and_line():
    def observe(p, state):
        return 1 / (state - 0.5)

    envs = gym.make_vec(define(lambda p, x, a, rng: (x, 0.0, False), observation=observe), 75)
    envs.reset()
    envs.set_attr("state", [0.5 * (index == 66) for index in range(75)])
    with pytest.raises(ZeroDivisionError) as caught:
        envs.step(np.zeros(75, int))
    assert caught.value.env_index == 66
    assert "return 1 / (state - 0.5)" in caught.value.__notes__[0]


def test_rules_without_a_source_warn_and_run_sync_unless_compiling_is_asked_for():
    typed = compile("lambda p, x, action, rng: (x + p.table[1], 0.0, False)", "<stdin>", "eval")
    spec = define(eval(typed, {"__name__": "__main__"}))
    with pytest.warns(UserWarning, match="Defined is not compiled: the source .* cannot be found"):
        envs = gym.make_vec(spec, 2)
    assert isinstance(envs, SyncVectorEnv)
    envs.reset()
    assert envs.step([0, 0])[0].tolist() == [Table.table[1]] * 2
    with (
        pytest.warns(UserWarning, match="source"),
        pytest.raises(gym.error.CompileError, match="cannot be found"),
    ):
        gym.make_vec(spec, 2, "compiled")


def test_a_batch_whose_rules_lose_their_source_in_a_pickle_goes_on_as_python(tmp_path):
    text = "rule = lambda p, x, action, rng: (x + rng.random(), 0.0, False)"
    (cell := tmp_path / "cell").write_text(text)
    exec(compile(text, str(cell), "exec"), names := {"__name__": "__main__"})
    envs = gym.make_vec(define(names["rule"]), 2, "compiled")
    envs.reset(seed=0)
    envs.step([0, 0])
    stored = cloudpickle.dumps(envs)
    cell.unlink()
    linecache.checkcache()

    def play(batch):
        partial = batch.reset(options={"reset_mask": np.array([True, False])})
        return partial, [batch.step([0, 0]) for _ in range(3)]

    expected = play(envs)
    with pytest.warns(UserWarning, match="Defined is not compiled"):
        assert_same(play(pickle.loads(stored)), expected)


@pytest.mark.filterwarnings("ignore:Fragile raises KeyError")  # in the trial of its new kernel
@pytest.mark.parametrize("rule", ["initial", "transition", "observation"])
def test_a_rule_that_a_string_makes_raise_always_gives_its_own_error(rule):
    def check(p, name):
        if p.broken == name:
            raise KeyError("out of order")
        return 0

    class Fragile(DynamicsEnv):
        action_space = observation_space = gym.spaces.Discrete(2)
        dynamics = Dynamics(
            parameters=dataclasses.make_dataclass("Parameters", [("broken", str, "")]),
            initial=lambda p, rng: check(p, "initial"),
            transition=lambda p, state, action, rng: (check(p, "transition"), 0.0, False),
            observation=lambda p, state: check(p, "observation"),
        )

    def play():
        envs.reset()
        envs.step([0, 0])

    envs = gym.make_vec(gym.EnvSpec("Fragile-v0", Fragile), 2, "compiled")
    envs.set_attr("broken", rule)
    with pytest.raises(KeyError, match="out of order"):
        play()
    envs.set_attr("broken", "")
    play()


SCRIPT = """
    import pathlib
    from dataclasses import dataclass
    import cloudpickle
    import gymcore as gym
    from gymcore.dynamics import Dynamics, DynamicsEnv

    @dataclass
    class Parameters:
        pace: int = 3

    class Walk(DynamicsEnv):
        action_space = observation_space = gym.spaces.Discrete(99)
        dynamics = Dynamics(
            parameters=Parameters,
            initial=lambda p, rng: 0,
            transition=lambda p, state, action, rng: (state + p.pace, 0.0, False),
            observation=lambda p, state: state,
        )

    pathlib.Path("spec").write_bytes(cloudpickle.dumps(gym.EnvSpec("Walk-v0", Walk)))
"""


@pytest.mark.exhaustive
def test_a_scripts_rules_compile_in_a_worker_that_gets_them_through_cloudpickle(site):
    done = site.python(str(site.write("train.py", SCRIPT)))
    assert done.returncode == 0, done.stderr
    site.run("""
        import pathlib, pickle
        envs = gym.make_vec(pickle.loads(pathlib.Path("spec").read_bytes()), 2, "compiled")
        envs.reset()
        assert envs.step([0, 0])[0].tolist() == [3, 3]
    """)
