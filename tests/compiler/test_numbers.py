"""Arithmetic gives the bits, the warnings and the errors of Python and of NumPy."""

import itertools
import math
import warnings

import numpy as np
import pytest

from gymcore.error import CompileError
from tests.support.classes import load
from tests.support.kernels import Box, Compiled, find_difference, outcome

NAN, INF, LEAST, MOST = math.nan, math.inf, -(2**63), 2**63 - 1
FLOATS = [0.0, -0.0, 1.0, -2.5, 1e-30, 1e30, 1e-310, 1e300, INF, -INF, NAN]
INTEGERS = [0, 1, -1, 7, 64, 2**53 + 1, -(2**53) - 3, 3 * 2**61 + 1, MOST, LEAST]
RNG = np.random.default_rng(0)


def compile_lines(tmp_path, lines, samples):
    path = tmp_path / f"lines_{len(list(tmp_path.iterdir()))}.py"
    header = "import math\nimport numpy as np\n\n\ndef run(box):\n    x, y = box.x, box.y\n"
    *first, last = lines.split("\n")
    body = "".join(f"    {each}\n" for each in (*first, f"box.result = {last}"))
    path.write_text(header + body, "utf-8")
    function = load(path).run
    return function, Compiled(function, [Box(x=x, y=y) for x, y in samples])


def errors_of(function, box):
    """Return the kinds of floating-point error that NumPy's handler is told of."""
    seen = set()
    outcome(function, box, {"all": "call", "call": lambda kind, _: seen.add(kind)})
    return seen


def require_same(tmp_path, lines, make_pairs, may_overflow=False):
    """`make_pairs` gives fresh values of `x` and `y` each time."""
    function, compiled = compile_lines(tmp_path, lines, make_pairs())
    assert not compiled.calls_python
    for pairs in zip(*(make_pairs() for _ in range(4)), strict=True):
        boxes = [Box(x=x, y=y) for x, y in pairs]
        ours, theirs = outcome(compiled, boxes[0], {}), outcome(function, boxes[1], {})
        if may_overflow and not LEAST <= getattr(boxes[1], "result", 0) <= MOST:
            assert isinstance(ours[1], OverflowError)
            continue
        assert find_difference(ours, theirs) is None, pairs[2]
        assert errors_of(compiled, boxes[2]) == errors_of(function, boxes[3]), pairs[2]


def each_pair(first, second):
    return lambda: list(itertools.product(first, second))


def of(cls, numbers):
    with np.errstate(all="ignore"):
        return list(np.array(numbers).astype(cls))


@pytest.mark.parametrize("cls", [np.float32, np.float64])
@pytest.mark.parametrize(
    "line",
    [
        *(f"x {sign} y" for sign in ("+", "*", "/", "//", "%", "**")),
        "np.maximum(x, y), np.minimum(x, y), np.sqrt(x), np.log(y), np.radians(x)",
        "np.power(x, y)",
        "np.cos(x)",
        "np.array([x, 1]) * np.array([y, 1], x.dtype)",
        "a = np.full(2, x)\na /= y\na",
        "np.exp(np.full(2, x)), np.full(2, x) ** float(y)",
        "np.array([x, x]) @ np.array([y, x]), np.full((2, 2), x) @ np.full(2, y)",
        "np.float32(x), np.float32(float(y))",
        "np.int64(x), np.array([y]).astype(np.int32)",
    ],
)
def test_numpys_floats_and_their_errors(line, cls, tmp_path):
    require_same(
        tmp_path, line, each_pair(of(cls, FLOATS), of(cls, [0.0, -0.0, -1, 0.5, 1e30, INF]))
    )


@pytest.mark.parametrize("cls", [np.int8, np.uint32, np.int64])
@pytest.mark.parametrize(
    "line",
    ["x + y", "x * y", "-x, abs(y)", "x // y, x % y", "x << y, x >> y", "np.array([x]) * y // y"],
)
def test_numpys_integers_wrap_and_warn(line, cls, tmp_path):
    numbers = of(cls, [0, 3, -1, 64, np.iinfo(cls).min, np.iinfo(cls).max])
    require_same(tmp_path, line, each_pair(numbers, numbers))


@pytest.mark.parametrize("line", ["x // y", "x % y", "-x", "abs(x)", "x << y % 70"])
def test_pythons_large_integers(line, tmp_path):
    require_same(tmp_path, line, each_pair(INTEGERS, INTEGERS), may_overflow=True)


def test_large_integers_divide_and_compare_exactly(tmp_path):
    wide = [tuple(each) for each in (RNG.integers(LEAST, MOST, (99, 2)) >> [0, 9]).tolist()]
    require_same(tmp_path, "x / y", lambda: [*wide, *itertools.product(INTEGERS, repeat=2)])
    floats = [2.0**53, -(2.0**53) - 4, 2.0**63, -(2.0**63), NAN]
    mixed = [*INTEGERS, np.int64(2**53 + 1)]
    for integers in (INTEGERS, mixed):
        require_same(tmp_path, "x == y, x < y, y <= x, x > 2.0**53", each_pair(integers, floats))


def test_a_number_that_may_be_pythons_or_numpys_keeps_the_rules_of_each(tmp_path):
    integers = [2, MOST, np.int64(2), np.int64(MOST)]
    require_same(tmp_path, "x * y", each_pair(integers, integers), may_overflow=True)
    floats = [1e300, np.float64(1e300), 2.0]
    require_same(tmp_path, "x * y, np.float32(1 / x)", each_pair(floats, floats))


@pytest.mark.parametrize(
    ("line", "x"), [("x ** 0.5", -1.0), ("x ** (1 / 3)", -8), ("x - np.uint64(2)", np.uint64(1))]
)
def test_a_result_that_compiled_code_has_no_type_for_is_refused(line, x, tmp_path):
    _, compiled = compile_lines(tmp_path, line, [(x, 0)])
    assert isinstance(outcome(compiled, Box(x=x, y=0))[1], CompileError)


def arrays(dtype, *views):
    """Return pairs of positive arrays. Each of `views` takes the two, which are 12 by 12."""
    both = RNG.uniform(0.1, 3, (2, 12, 12)).astype(dtype)
    return lambda: [view(*both.copy()) for view in views]


VECTORS = [
    lambda x, y: (x.ravel(), y.ravel()),
    lambda x, y: (x.ravel()[::-1], y.ravel()),
    lambda x, y: (x.ravel()[::2], y.ravel()[::-2]),
    lambda x, y: (x[0, :1], y[0, :1]),
    lambda x, y: (x[0, :0], y[0, :0]),
]
MATRICES = [
    lambda x, y: (x, y),
    lambda x, y: (x.T, y),
    lambda x, y: (x.T, y.T),
    lambda x, y: (x, x.T),
    lambda x, y: (x[::-1, ::-1], y),
    lambda x, y: (x[:6, :6], y[::2, ::2]),
    lambda x, y: (x[:, :1], y[:1]),
    lambda x, y: (x[:1], y[:, :1]),
    lambda x, y: (x[:1, :1], -0.0 * y[:1, :1]),
    lambda x, y: (x[:3, :3].copy(), y[:3, :3].copy()),
]


@pytest.mark.exhaustive
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("views", [VECTORS, MATRICES], ids=["vectors", "matrices"])
@pytest.mark.parametrize(
    "line",
    [
        "np.exp(x), np.log(y), np.tanh(x), np.sin(y), np.arctan2(x, y), np.cbrt(x), np.hypot(x, 1)",
        "x**y, x**3, x**0.5, x**-1, 2**x, x ** x.dtype.type(2), x ** (y * 0 + 2), np.power(x, 0.5)",
        "np.exp(x, out=x), np.log(y[1:], out=y[:-1])",
        "[(np.exp(a), np.arctan2(a, 2), a**3, a**2, np.power(a, 1.7)) for a in x.ravel()]",
        "[(int(9 * a) ** a, np.int64(9 * a) ** 1.7) for a in x.ravel()]",
    ],
)
def test_ufuncs_give_numpys_bits_for_any_layout(line, views, dtype, tmp_path):
    require_same(tmp_path, line, arrays(dtype, *views))


@pytest.mark.exhaustive
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("line", "views"),
    [
        ("x @ y, x.dot(y), np.linalg.norm(x), np.linalg.norm(y, 3)", VECTORS),
        ("x @ y, x @ y[:, 0], x[0] @ y, x.astype(np.float32) @ y", MATRICES),
        ("x.dot(y), x.dot(y[::-1, 0]), x[0].dot(y), np.inner(x, y.T)", MATRICES),
        ("np.linalg.norm(x), np.linalg.norm(y, axis=0), np.trace(x), np.diag(y, 1)", MATRICES),
        ("np.linalg.solve(x, y), np.linalg.solve(x, y[:, 0]), np.linalg.det(x)", MATRICES),
        ("x @= y\nnp.linalg.inv(y)", MATRICES),
    ],
)
def test_products_give_the_bits_of_blas(line, views, dtype, tmp_path):
    require_same(tmp_path, line, arrays(dtype, *views))


@pytest.mark.parametrize(
    "lines",
    [
        "x[1:] += x[:-1]\nx",
        "np.subtract(x, x[::-1], out=x)",
        "a = np.asarray(x[0])\na += y\na, a * 2, np.exp(a), a**2, np.tanh(x[1], out=a), float(a)",
        "np.exp(x, out=np.empty((2, 4), np.float32))",
        "np.add(x[None], y, out=x)",
        "np.add(x, 0.5, out=x.astype(int))",
        "x[:0].astype(np.uint8) + 300",
        "(x > 1) ** 2, (x > 1) + (x > 2), x.astype(np.int8) < 300",
    ],
)
def test_outputs_overlap_broadcast_and_convert_as_in_numpy(lines, tmp_path):
    require_same(tmp_path, lines, lambda: [(np.arange(4.0), 0.5)])


def test_lengths_are_rounded_as_in_python(tmp_path):
    sides = (RNG.normal(size=(60, 2)) * 10.0 ** RNG.integers(-200, 200, (60, 1))).tolist()
    sides += [*itertools.product([0.0, 5e-324, INF, NAN], repeat=2), (3.0, 4.0)]
    line = "math.hypot(x, y), math.hypot(x, y, x), math.dist([x, y], [0, x]), math.hypot(x)"
    require_same(tmp_path, line, lambda: sides)


def test_an_operation_in_place_is_done_before_it_raises(tmp_path):
    _, compiled = compile_lines(tmp_path, "x /= y\n0", [(np.ones(2), np.ones(2))])
    box = Box(x=np.ones(2), y=np.array([0.0, 2.0]))
    with np.errstate(divide="raise"), pytest.raises(FloatingPointError, match="in divide"):
        compiled(box)
    assert box.x.tolist() == [INF, 0.5]


@pytest.mark.parametrize(
    "settings",
    ['all="ignore"', 'divide="ignore"', 'all="ignore", invalid="raise"', 'over="warn"'],
)
def test_errstate_covers_its_block_and_the_calls_in_it(settings, tmp_path):
    lines = f"with np.errstate({settings}):\n    a = np.log(np.full(2, x)), x * x\na, 1 / y"
    numbers = of(float, [0, -1, 1e300])
    require_same(tmp_path, lines, each_pair(numbers, numbers))


def test_each_operation_warns_once_in_a_call(tmp_path):
    lines = "[(np.log(x), np.sqrt(x)) for _ in range(y)]"
    _, compiled = compile_lines(tmp_path, lines, [(1.0, 1)])
    with warnings.catch_warnings(record=True, action="always") as seen:
        for _ in range(2):
            compiled(Box(x=-1.0, y=100))
    expected = [f"invalid value encountered in {name}" for name in ("log", "sqrt")]
    assert [str(each.message) for each in seen] == expected * 2
