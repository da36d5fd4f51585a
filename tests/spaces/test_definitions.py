from collections import OrderedDict

import numpy as np
import pytest
from hypothesis import given

import gymcore as gym
from gymcore.error import InvalidBound
from gymcore.spaces import (
    Box,
    Dict,
    Discrete,
    Graph,
    GraphInstance,
    MultiBinary,
    MultiDiscrete,
    OneOf,
    Sequence,
    Text,
    Tuple,
)
from gymcore.spaces.utils import is_space_dtype_shape_equiv
from tests.support.strategies import any_spaces


@pytest.mark.parametrize(
    ("build", "error", "message"),
    [
        (lambda: Box(1, 0), InvalidBound, "1.0 > 0.0"),
        (lambda: Box(np.nan, 1), InvalidBound, "NaN"),
        (lambda: Box(np.zeros(2), np.ones(3)), InvalidBound, r"shape \(2,\), found \(3,\)"),
        (lambda: Box(0, 256, dtype=np.uint8), InvalidBound, "fits uint8, found 256"),
        (lambda: Box(300, 400, dtype=np.int8), InvalidBound, "fits int8, found 300"),
        (lambda: Box(0, np.inf, dtype=np.uint8), InvalidBound, "fits uint8, found inf"),
        (lambda: Box(0, 1e40), InvalidBound, "fits float32"),
        (lambda: Box("0", 1), InvalidBound, "a number or an array"),
        (lambda: Box(0, 1, 3), TypeError, "tuple of integers"),
        (lambda: Box(0, 1, dtype=str), ValueError, "dtype"),
        (lambda: Discrete(0), ValueError, "at least 1"),
        (lambda: Discrete(2.0), TypeError, "an integer"),
        (lambda: Discrete(100, start=100, dtype=np.int8), ValueError, "at most 28"),
        (lambda: Discrete(2, seed=-1), gym.error.Error, "seed"),
        (lambda: MultiDiscrete([2, 0]), ValueError, "at least 1"),
        (lambda: MultiDiscrete([2.5]), ValueError, "integers"),
        (lambda: MultiDiscrete([100], np.int8, start=[100]), ValueError, "fit int8"),
        (lambda: MultiBinary([2, 0]), ValueError, "positive"),
        (lambda: Text(2, min_length=3), ValueError, "at least 3"),
        (lambda: Text(2, charset=["ab"]), ValueError, "single characters"),
        (lambda: Tuple([Discrete(2), 3]), TypeError, r"Tuple\[1\]"),
        (lambda: Dict({"a": Discrete(2)}, a=Discrete(2)), ValueError, "twice"),
        (lambda: OneOf([]), ValueError, "at least one"),
        (lambda: Tuple(Discrete(2)), TypeError, "expected several spaces"),
        (lambda: Dict([Discrete(2)]), TypeError, r"expected \(key, space\), found Discrete"),
    ],
)
def test_bad_definitions(build, error, message):
    with pytest.raises(error, match=message):
        build()


def test_infinite_integer_bounds_leave_the_callers_arrays_alone():
    low, high = np.array([-np.inf, 0]), np.array([5, np.inf])
    space = Box(low, high, dtype=np.int64, seed=0)
    assert (low[0], high[1]) == (-np.inf, np.inf)
    assert (space.low.tolist(), space.high.tolist()) == ([-(2**63), 0], [5, 2**63 - 1])
    assert not space.is_bounded("above")
    assert space.sample() in space


def test_equality_has_no_fixed_epsilon():
    assert Box(0, 1e-9) != Box(0, 1e-10)
    assert Box(0, 10**6, dtype=int) != Box(0, 10**6 + 1, dtype=int)
    assert Box(0, 0.1 + 0.2, dtype=float) == Box(0, 0.3, dtype=float)


@given(any_spaces)
def test_contains_answers_for_anything(recipe):
    space = recipe(gym)
    for junk in (None, object(), "?", {"?": 1}, [[1], []], np.array(["a"]), float("nan")):
        assert junk not in space


@pytest.mark.parametrize(
    ("space", "inside", "outside"),
    [
        (Box(0, 1, (2,)), [[0, 0.5], np.float32([1, 1])], [np.zeros(2), [0, 2], [0, np.nan], [0]]),
        (Box(0, 9, (1,), np.uint8), [[3], [3.0]], [[3.5], [259], [-253]]),
        (Discrete(3, start=-1), [-1, np.int8(1), np.array(0)], [2, 1.0, np.array([0]), 2**70]),
        (MultiDiscrete([100], np.int8, start=[28]), [[127], np.int8([28])], [[128], [27], [28.0]]),
        (Text(2, charset="ab"), ["a", "ba"], ["", "abc", "c", b"a"]),
        (OneOf([Discrete(2), Text(1)]), [(0, 1), (1, "a")], [(1, 1), (2, 0), (-1, "a")]),
        (
            Graph(Discrete(2), Discrete(2)),
            [GraphInstance(np.array([0, 1]), np.array([1]), np.array([[0, 1]]))],
            [GraphInstance(np.array([0, 1]), np.array([1]), np.array([[0, 2]]))],
        ),
    ],
)
def test_membership(space, inside, outside):
    assert [value in space for value in inside] == [True] * len(inside)
    assert [value in space for value in outside] == [False] * len(outside)


def test_dict_order():
    pairs = [("b", Discrete(2)), ("a", Discrete(3))]
    assert list(Dict(dict(pairs))) == ["a", "b"]
    unsorted = Dict(pairs), Dict(OrderedDict(pairs)), Dict(dict(pairs), sort_keys=False)
    assert [list(space) for space in (*unsorted, Dict(**dict(pairs)))] == [["b", "a"]] * 4


def test_multi_discrete_indexes_into_spaces():
    space = MultiDiscrete([[2, 3], [4, 5]], start=[[0, 1], [2, 3]])
    assert space[0, 1] == Discrete(3, start=1)
    assert space[1] == MultiDiscrete([4, 5], start=[2, 3])


@pytest.mark.parametrize("nest", [lambda s: Tuple([s]), lambda s: Dict(a=s), lambda s: OneOf([s])])
def test_spaces_nest_64_deep(nest):
    space = Discrete(2)
    for _ in range(64):
        space = nest(space)
    assert space.sample() in space
    with pytest.raises(ValueError, match="64 deep"):
        nest(space)


def test_a_dict_cannot_hold_itself():
    space = Dict()
    with pytest.raises(ValueError, match="itself"):
        space["loop"] = Sequence(space)
    assert not len(space)


def test_shape_and_dtype_equivalence():
    def nested(high, size=2):
        return Dict(a=Tuple([Box(0, high, (size,)), Sequence(Discrete(high))]))

    assert is_space_dtype_shape_equiv(nested(1), nested(5))
    assert not is_space_dtype_shape_equiv(nested(1), nested(1, 3))
    assert not is_space_dtype_shape_equiv(Tuple([Discrete(2)]), OneOf([Discrete(2)]))
