"""Reductions have NumPy's bits, layout, errors and warnings, however an array lies in memory."""

import itertools

import numpy as np
import pytest

from tests.support.classes import write
from tests.support.kernels import Box, Compiled, find_difference, outcome

pytestmark = pytest.mark.exhaustive


def require_equal(folder, calls, make_boxes, errstates=(None,)):
    """Compare each call on each box. The first boxes have the types of all."""
    source = "def run(box):\n    a, k = box.a, box.k\n"
    for index, call in enumerate(calls):
        source += f"    if box.call == {index}:\n        box.result{index} = {call}\n"
    run = write(folder, source).run
    compiled = Compiled(run, [Box(**each, call=0) for each in make_boxes()])
    assert not compiled.calls_python
    for (index, call), settings in itertools.product(enumerate(calls), errstates):
        for ours, theirs in zip(make_boxes(), make_boxes(), strict=True):
            found = outcome(compiled, Box(**ours, call=index), settings)
            difference = find_difference(found, outcome(run, Box(**theirs, call=index), settings))
            assert not difference, f"{call}, {ours['a'].shape}, {ours['a'].strides}\n{difference}"


def layouts(shapes, dtype):
    """Yield arrays with their axes in each order: whole, with gaps, reversed and broadcast."""
    rng = np.random.default_rng(0)
    for shape in shapes:
        for k, order in enumerate(itertools.permutations(range(len(shape)))):
            numbers = rng.normal(0, 2.0**55 if dtype is int else 1, [n + 1 for n in shape])
            inner = numbers.astype(dtype)[tuple(map(slice, shape))]
            for view in (inner.copy(), inner, inner.copy()[::-1]):
                yield {"a": view.transpose(order), "k": k % 2 - 1}
            repeated = np.lib.stride_tricks.as_strided(inner, shape, (0, *inner.strides[1:]))
            yield {"a": repeated.transpose(order), "k": 0}


@pytest.mark.parametrize("dtype", [np.float32, int])
def test_a_matrix_is_reduced_in_the_order_of_its_strides(dtype, tmp_path):
    calls = ["a.mean()", "a.mean(k, np.float64)", "a.std(1, keepdims=True)"]
    calls += ["a.sum(k)", "a.argmax()", "a.cumsum(0)", "(1 + a / 99).prod()"]
    shapes = [(9, 20), (140, 1), (3, 2), (12, 150)]
    require_equal(tmp_path, calls, lambda: layouts(shapes, dtype))


def test_more_axes_are_reduced_in_numpys_order(tmp_path):
    calls = [
        "a.sum()",
        "a.sum(k)",
        "a.sum((0, 2))",
        "a.sum((2, 1), keepdims=True)",
        "a.sum((0, 1))",
    ]
    calls += ["a.max(1)", "a.any(0)", "a.argmin(1)"]
    shapes = [(9, 3, 10), (10, 9, 1), (9, 1, 10)]
    require_equal(tmp_path, calls, lambda: layouts(shapes, float))


def test_long_rows_are_added_in_numpys_buffers(tmp_path):
    calls = ["a.sum()", "a.sum(1)", "a.sum(dtype=np.float32)", "a.mean(1, np.float32)"]
    boxes = lambda: itertools.islice(layouts([(2, 8300)], float), 7)  # noqa: E731
    require_equal(tmp_path, calls, boxes)


def test_rare_values_and_bad_axes(tmp_path):
    calls = ["a.sum()", "a.sum(k)", "a.max()", "a.min(0)", "a.max(k)", "a.mean()", "a.mean(1)"]
    calls += ["a.var(0, ddof=2)", "a.argmax(k)", "a.sum((0, -2))", "a.any(2)", "np.median(a)"]
    calls += ["np.average(a, weights=a)", "a.prod()", "np.quantile(a, 0.75)"]
    calls += ["a.sum(dtype=np.float32)"]
    rows = [[-0.0] * 18, [0.0, -0.0] * 9, [-0.0, 0.0] * 9, [1, np.nan, 3, 2], [1e308] * 4]
    rows += [[np.inf, -np.inf], [1e-200] * 4, []]

    def boxes():
        for row, k in itertools.product(rows, (1, -3)):
            yield {"a": np.array(row, float).reshape(2, len(row) // 2), "k": k}

    require_equal(tmp_path, calls, boxes, [{}, {"all": "raise"}])
