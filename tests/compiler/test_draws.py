"""Each sampler against NumPy's over millions of draws, and the generator's state after them."""

import enum
import itertools

import numpy as np
import pytest

from tests.support.classes import write
from tests.support.kernels import Box, Compiled, find_difference, outcome

NAN, INF, TINY, HUGE = np.nan, np.inf, 5e-324, 1e300
#: For each call, its usual parameters, and then extreme and bad ones.
SAMPLERS = {
    "random(n)": [(0, 0)],
    "random(n, np.float32)": [(0, 0)],
    "standard_normal(n)": [(0, 0)],
    "standard_normal(n, np.float32)": [(0, 0)],
    "uniform(x, y, n)": [(-0.3, 0.7), (1.0, 1.0), (-HUGE, HUGE), (0.0, -0.0), (-1e308, 1e308), (0.0, NAN)],
    "normal(x, y, n)": [(0.1, 0.7), (-0.0, 0.0), (HUGE, 1e308), (0.0, NAN), (0.0, -0.0), (INF, INF)],
    "lognormal(x, y, n)": [(0.1, 0.7), (700.0, 9.0), (-740.0, 3.0), (0.0, -1.0)],
    "exponential(x, n)": [(0.7, 0), (0.0, 0), (1e308, 0), (TINY, 0), (NAN, 0), (-0.0, 0)],
    "gamma(x, y, n)": [(2.5, 0.7), (0.3, 1.0), (1.0, 2.0), (0.0, 1.0), (TINY, HUGE), (HUGE, 1.0), (NAN, 1.0), (-1.0, 1.0)],
    "beta(x, y, n)": [(2.0, 3.5), (0.5, 0.5), (1e-200, 1e-200), (HUGE, 0.1), (NAN, 1.0), (0.0, 1.0)],
    "poisson(x, n)": [(10.0, 0), (9.99, 0), (0.0, 0), (TINY, 0), (1e6, 0), (9.223372006484771e18, 0), (9.223372006484772e18, 0), (NAN, 0)],
    "geometric(x, n)": [(0.2, 0), (0.5, 0), (1.0, 0), (1e-300, 0), (0.0, 0), (NAN, 0)],
    "binomial(x, y, n)": [(900, 0.7), (9, 0.3), (0, 0.5), (5, 1.0), (2**62, 0.5), (2**62, 1e-18), (-1, 0.5), (1, NAN)],
    "integers(x, y, n)": [(0, 6), (0, 3 * 2**30), (0, 2**32 - 1), (0, 2**32), (0, 2**32 + 1), (-(2**63), 2**63 - 1), (4, 5), (4, 4)],
    "integers(x, y, n, np.int32, True)": [(-5, 2**30), (-(2**31), 2**31 - 1), (0, 2**31), (3, 3)],
    "integers(x, y, n, np.uint16)": [(0, 40_000), (0, 2**16), (-1, 5), (0, 2**16 + 1)],
    "integers(x, y, n, np.int8)": [(-100, 50), (-128, 128), (7, 8), (0, 129)],
    "integers(x, y, n, bool)": [(0, 2), (1, 2), (0, 3)],
    "integers(x, np.arange(n) + y)": [(0, 1), (-5, 2**32 - 9), (2, 1)],
    "choice(x, n)": [(7, 0), (2**40, 0), (0, 0)],
    "choice(3, n, p=[x, y, 0.5])": [(0.2, 0.3), (0.0, 0.5), (0.2, 0.3 + 1e-8), (0.2, 0.3001), (-0.5, 1.0), (NAN, 0.5)],
    "choice(x * n, n, False, shuffle=y > 0)": [(60, 1), (49, 1), (49, 0), (19, 0), (1, 1), (0, 1)],
    "choice(n, n // x, False, np.arange(n) / (n * (n - 1) // 2))": [(4, 0), (2, 0), (1, 0)],
    "permutation(n)": [(0, 0)],
}  # fmt: skip
USUAL, EXTREME = 2_000_000, 100_000


def _draw(function, x, y, n, seed):
    box = Box(rng=np.random.default_rng(seed), x=x, y=y, n=n, result=np.zeros(0))
    box.rng.integers(2, size=seed % 2, dtype=np.int32)  # which leaves half a word waiting
    try:
        function(box)
    except (ValueError, OverflowError) as error:
        return type(error), box.rng.bit_generator.state
    # Both signs of a NaN are the same NaN.
    bits = np.where(box.result != box.result, 0, box.result).tobytes()
    return box.result.dtype, hash(bits), np.isnan(box.result).sum(), box.rng.bit_generator.state


@pytest.mark.exhaustive
@pytest.mark.parametrize("call", SAMPLERS)
def test_a_sampler_gives_numpys_stream(call, tmp_path):
    source = f"def run(box):\n    x, y, n = box.x, box.y, box.n\n    box.result = box.rng.{call}\n"
    run, (x, y) = write(tmp_path, source).run, SAMPLERS[call][0]
    compiled = Compiled(run, [Box(rng=np.random.default_rng(), x=x, y=y, n=1, result=np.zeros(0))])
    assert not compiled.calls_python
    for seed, (x, y) in enumerate(SAMPLERS[call]):
        n = EXTREME if seed else USUAL
        assert _draw(compiled, x, y, n, seed) == _draw(run, x, y, n, seed), (x, y)


class Move(enum.Enum):
    UP, DOWN = 1, 2


CALLS = """
rng.random(()), rng.normal(size=()), rng.integers(5, size=()), rng.choice(v, ()), rng.choice(4, ())
rng.integers(0, 0, 0), rng.choice(0, 0), rng.normal(v[:0], 1), rng.integers(v[:0].astype(int), -1)
rng.normal(m.T, 1), rng.integers(m.T.astype(int) + 1), rng.uniform(v, m + 9, (2, 2, 3))
rng.integers(2, dtype=bool), rng.integers(9, dtype=int), rng.integers(-2.5, 7.5), rng.random(dtype="f4")
rng.integers([200, 100], dtype=np.uint8), rng.integers([5, 6], size=1), rng.binomial(2.5, 0.5)
rng.choice(m), rng.choice(m.T, 2), rng.choice([1, 2.5]), rng.choice(box.mixed), rng.choice(range(2, 9))
rng.choice(["a", "bc"]), rng.choice(box.words), rng.choice(box.moves), rng.choice([None, 1])
{"a": 1, "b": 2}[rng.choice(box.words)], rng.choice(box.words) == "a", f"{rng.choice(box.words)!r}"
rng.choice(3, p=np.float32([0.1, 0.2, 0.7001])), rng.choice(5, replace=False)
rng.shuffle(m.T), rng.shuffle(m, 1), rng.shuffle(v[::-1]), rng.shuffle(m[:, :0]), rng.shuffle(box.words)
rng.permutation(m.T), rng.permutation(box.mixed), rng.permutation(m[:, :0]), rng.permutation(-1)
rng.normal(0, [1, 1, -1])
rng.uniform([0, 0], [1, np.inf])
rng.normal(m, 1, 3)
rng.integers([5, 0])
rng.choice(3, p=[0.1, 0.2, 0.7001])
rng.choice([[1, 2], [3]])
rng.shuffle(np.broadcast_to(v, (2, 3)))
rng.shuffle(m, 2)
""".strip().splitlines()


@pytest.mark.exhaustive
def test_results_and_errors_are_numpys_and_an_error_draws_nothing(tmp_path):
    def box(call, seed=0):
        given = {"v": np.arange(3.0), "m": np.arange(6.0).reshape(2, 3), "mixed": [1, 0.5, True]}
        given |= {"words": ["a", "b"], "moves": list(Move)}
        return Box(rng=np.random.default_rng(seed), call=call, **given)

    source = "def run(box):\n    rng, v, m = box.rng, box.v, box.m\n"
    for index, call in enumerate(CALLS):
        source += f"    if box.call == {index}:\n        box.result{index} = {call}\n"
    run = write(tmp_path, source).run
    compiled = Compiled(run, [box(0)])
    for (index, call), seed in itertools.product(enumerate(CALLS), range(4)):
        ours, theirs = box(index, seed), box(index, seed)
        difference = find_difference(outcome(compiled, ours), outcome(run, theirs))
        assert not difference, f"{call}\n{difference}"
        assert ours.rng.bit_generator.state == theirs.rng.bit_generator.state, call
