import copy
import json
import pickle

import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gymcore as gym
from gymcore.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Sequence, Text, Tuple
from tests.support.compare import assert_same
from tests.support.strategies import Recipe, any_spaces, array_products

pytestmark = pytest.mark.smoke


@settings(max_examples=200)
@given(any_spaces, st.integers(0, 2**64))
def test_samples_equal_gymnasiums(recipe, seed):
    ours, theirs = recipe(gym), recipe(gymnasium)
    assert repr(ours) == repr(theirs)
    assert ours.seed(seed) == theirs.seed(seed)
    for _ in range(3):
        sample = ours.sample()
        assert_same(sample, theirs.sample())
        assert sample in ours


@given(any_spaces)
def test_the_seeds_returned_repeat_the_samples(recipe):
    space = recipe(gym)
    seeds = space.seed()
    first = space.sample()
    assert space.seed(seeds) == seeds
    assert_same(space.sample(), first)


@given(any_spaces)
def test_copies_are_equal_and_sample_alike(recipe):
    space = recipe(gym)
    space.seed(np.int64(4))
    copies = copy.deepcopy(space), pickle.loads(pickle.dumps(space))
    expected = space.sample()
    for twin in copies:
        assert twin == space
        assert_same(twin.sample(), expected)


@settings(max_examples=150)
@given(any_spaces)
def test_json_round_trip(recipe):
    space = recipe(gym)
    space.seed(0)
    values = [space.sample() for _ in range(2)]
    assert_same(space.from_jsonable(json.loads(json.dumps(space.to_jsonable(values)))), values)


@given(array_products)
def test_json_is_gymnasiums(recipe):
    space = recipe(gym)
    values = [space.sample() for _ in range(2)]
    assert space.to_jsonable(values) == recipe(gymnasium).to_jsonable(values)


def ones(*flags):
    return np.array(flags, np.int8)


THREE, CHANCES = Recipe("Discrete", 3, start=-1), np.array([0.2, 0.0, 0.8])
MASKED = [
    (THREE, ones(1, 0, 1), CHANCES),
    (THREE, ones(0, 0, 0), np.array([0.0, 1.0, 0.0])),
    (Recipe("MultiBinary", 3), ones(0, 1, 2), CHANCES),
    (Recipe("MultiDiscrete", [[3], [3]]), ((ones(0, 1, 1),),) * 2, ((CHANCES,),) * 2),
    (Recipe("Text", 5, charset="abc"), (None, ones(1, 0, 1)), (4, CHANCES)),
    (Recipe("Tuple", [THREE, THREE]), (None, ones(1, 1, 0)), (CHANCES, None)),
    (
        Recipe("Dict", {"b": THREE, "a": THREE}),
        {"a": None, "b": ones(1, 1, 0)},
        {"a": CHANCES, "b": None},
    ),
    (Recipe("OneOf", [THREE, THREE]), (ones(1, 1, 0), None), (None, CHANCES)),
    (Recipe("Sequence", THREE), (np.array([0, 2, 5]), ones(1, 0, 1)), (3, CHANCES)),
    (Recipe("Sequence", THREE, stack=True), (2, None), (None, CHANCES)),
    (Recipe("Graph", THREE, THREE), ((ones(1, 0, 1),) * 10, ones(0, 1, 1)), (None, CHANCES)),
]


@pytest.mark.parametrize(("recipe", "mask", "probability"), MASKED)
def test_masks_and_probabilities_equal_gymnasiums(recipe, mask, probability):
    ours, theirs = recipe(gym), recipe(gymnasium)
    ours.seed(3)
    theirs.seed(3)
    for arguments in [{"mask": mask}, {"probability": probability}] * 8:
        assert_same(ours.sample(**arguments), theirs.sample(**arguments))
    with pytest.raises(ValueError, match="found both"):
        ours.sample(mask, probability)


@pytest.mark.parametrize(
    ("space", "arguments", "message"),
    [
        (Discrete(2), {"mask": [1, 0]}, "dtype int8"),
        (Discrete(2), {"mask": ones(1)}, r"shape \(2,\), found .* \(1,\)"),
        (Discrete(2), {"mask": ones(1, 2)}, "from 0 to 1, found 2"),
        (Discrete(2), {"probability": np.array([0.5, 0.6])}, "sum of 1"),
        (Discrete(2), {"probability": np.array([np.nan, 1])}, "found nan"),
        (MultiBinary(1), {"mask": ones(3)}, "from 0 to 2"),
        (Box(0, 1), {"mask": ones(1)}, "cannot be sampled"),
        (Text(2, charset="a"), {"mask": (3, None)}, "at most 2"),
        (Text(2, charset="a"), {"mask": (None, ones(0))}, "an allowed character"),
        (Sequence(Discrete(2)), {"mask": (-1, None)}, "at least 0"),
        (Dict(a=Discrete(2)), {"mask": {"b": None}}, r"keys \['a'\]"),
        (
            Dict(a=Tuple([MultiDiscrete([2])])),
            {"mask": {"a": ((ones(1),),)}},
            r"mask\['a'\]\[0\]\[0\]",
        ),
    ],
)
def test_bad_masks_are_refused(space, arguments, message):
    with pytest.raises(ValueError, match=message) as caught:
        space.sample(**arguments)
    assert isinstance(caught.value, AssertionError)  # which is what Gymnasium raises


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int64, np.uint64, np.float32, np.float64])
def test_a_box_over_a_whole_dtype_samples_across_it(dtype):
    limits = np.iinfo(dtype) if np.issubdtype(dtype, np.integer) else np.finfo(dtype)
    space = Box(limits.min, limits.max, (200,), dtype, seed=0)
    sample = space.sample()
    assert sample in space
    assert sample.max() > limits.max / 2 > sample.min()


def test_an_empty_stack_keeps_its_shape():
    space = Sequence(Box(0, 1, (2,)), stack=True)
    empty = space.sample(mask=(0, None))
    assert empty.shape == space.from_jsonable(space.to_jsonable([empty]))[0].shape == (0, 2)


def test_samples_do_not_depend_on_hash_order(site):
    script = "print(gym.spaces.Text(9, charset=set('abcdefgh'), seed=0).sample())"
    assert site.run(script, PYTHONHASHSEED="1") == site.run(script, PYTHONHASHSEED="2")
