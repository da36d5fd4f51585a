"""NumPy's searches, order statistics and the like: the real ones' bits, dtypes and errors."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gymcore as gym
from tests.support.classes import outcomes, require_compiled, spec_of, with_methods

SEARCHES = """
np.searchsorted(up, b), up.searchsorted(b, "right"), np.searchsorted(a, b), np.searchsorted(a, q)
np.digitize(b, up), np.digitize(q, up[::-1], right=True), np.digitize(b, up, k > 0)
np.digitize(b, a),
np.interp(b, up, a), np.interp(q, up, a, left=-1, right=k), np.interp(b, a, up)
np.interp(a, up, b),
"""
STATISTICS = """
np.unique(a), np.median(a), np.unique(m), np.median(m)
np.quantile(a, q), np.percentile(a, [0, 37, 50, 100]), np.percentile(a, 25)
"""
PRODUCTS = """
np.convolve(a, b, "valid"), np.convolve(a, b), np.convolve(a, b, mode="same")
np.kron(a, b), np.kron(m, m.T), np.tril(m), np.triu(m, k), np.tril(a, k=k)
np.bincount(n), np.bincount(n, minlength=k)
np.bincount(n[: len(a)], a),
"""
INTEGRALS = """
np.trapezoid(a), np.trapezoid(a, dx=q), np.trapezoid(a, dx=k), np.trapezoid(a > 0)
np.trapezoid(a, up), np.trapezoid([q, k, 1], x=(0, 1, 3))
np.trapezoid(a, b),
"""
# The functions that the library has for some dtypes only.
IN_PYTHON = {
    (STATISTICS, "ff"): ["np.quantile", "np.percentile"],
    (PRODUCTS, "dd"): ["np.convolve"],
    (PRODUCTS, "ff"): ["np.convolve"],
}
GIVEN = """\
a = self.a[: self.lengths[0]]
b = self.b[: self.lengths[1]]
n = self.n[: self.lengths[2]]
up = np.sort(self.a[: self.lengths[0]]) + 0  # as the two zeros have no set order
m = self.a[:6].reshape(2, 3)
q = self.q
k = self.k
"""
LONGEST = 14
SPECIAL = st.sampled_from([0.0, -0.0, 1.0, np.inf, -np.inf, np.nan])
FRACTIONS = st.integers(-900, 900).map(lambda n: n / 7)
FLOATS = st.lists(FRACTIONS, max_size=LONGEST) | st.lists(FRACTIONS | SPECIAL, max_size=6)
INTEGERS = st.lists(st.integers(-3, 3) | st.integers(-128, 127), max_size=LONGEST)
COUNTED = st.lists(st.integers(-1, 30), max_size=LONGEST)


def attributes(dtypes, a, b, n, q, k):
    arrays = (
        np.array(x + [1] * LONGEST)[:LONGEST].astype(t)
        for x, t in zip((a, b, n), (*dtypes, int), strict=True)
    )
    lengths = np.array([len(a), len(b), len(n)])
    return dict(zip("abn", arrays, strict=True), lengths=lengths, q=q, k=k)


def bits(envs, index, values):
    """Return a method's results, in a form that tells the two zeros apart, and its error."""
    for name, value in values.items():
        envs.set_attr(name, [value])
    results, error = outcomes(envs, index, 1)
    parts = [np.asarray(part) for infos in results for part in infos[0]]
    return [(each.dtype, each.shape, repr(each.tolist())) for each in parts], type(error)


@pytest.mark.exhaustive
@pytest.mark.parametrize("dtypes", ["dd", "bB", "ff"], ids=["float64", "bytes", "float32"])
@pytest.mark.parametrize(
    "lines",
    [SEARCHES, STATISTICS, PRODUCTS, INTEGRALS],
    ids=["searches", "statistics", "products", "integrals"],
)
def test_each_equals_numpys(lines, dtypes, tmp_path):
    bodies = lines.strip().splitlines()
    cls = with_methods(tmp_path, bodies, given=GIVEN).Env
    cls.__init__ = lambda env: vars(env).update(attributes(dtypes, [], [], [], 0.5, 0), chosen=-1)
    compiled, sync = (gym.make_vec(spec_of(cls), 1, mode) for mode in ("compiled", "sync"))
    require_compiled(compiled, IN_PYTHON.get((lines, dtypes), ()))
    items = FLOATS if dtypes[0] in "df" else INTEGERS

    @settings(max_examples=150)
    @given(items, items, COUNTED, st.floats(-0.1, 1.1), st.integers(-2, 4))
    def compare(a, b, n, q, k):
        values = attributes(dtypes, a, b, n, q, k)
        for index, body in enumerate(bodies):
            assert bits(compiled, index, values) == bits(sync, index, values), body

    compare()
