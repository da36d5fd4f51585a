"""Typed and random FrozenLake maps."""

import numpy as np
import pytest
from gymnasium.envs.toy_text import frozen_lake as reference
from hypothesis import given
from hypothesis import strategies as st

from gymcore.envs.toy_text.frozen_lake import MAPS, FrozenLakeEnv, generate_random_map, is_valid
from gymcore.error import InvalidType, InvalidValue

CLEAN = ["SFF", "FHG"]


@pytest.mark.parametrize(
    "desc",
    [
        ["sff", "fHg"],
        [" SFF ", "", "F H\tG", "  "],
        "\n    SFF\n    FHG\n",
        "\ufeffSFF\r\n\r\nF\u00a0HG\r\n",
        b"SFF\nFHG",
        ["SFF\n", "FHG\n"],
        ["SFF\nFHG"],
        (b"SFF", b"FHG"),
        [list(row) for row in CLEAN],
        np.array(CLEAN),
        np.array([list(row) for row in CLEAN]),
        np.asarray(CLEAN, "c"),
    ],
)
def test_an_untidy_map_means_the_clean_one(desc):
    ours, theirs = FrozenLakeEnv(desc=desc), reference.FrozenLakeEnv(desc=CLEAN)
    np.testing.assert_array_equal(ours.desc, theirs.desc, strict=True)
    assert ours.P == theirs.P


@given(st.data())
def test_case_and_blanks_never_matter(data):
    blanks = st.text(" \t", max_size=2)
    lines = []
    for row in MAPS["4x4"]:
        lines += data.draw(st.lists(blanks, max_size=1))
        lines.append(
            "".join(data.draw(blanks) + data.draw(st.sampled_from(c + c.lower())) for c in row)
        )
    desc = data.draw(st.sampled_from([lines, "\n".join(lines), "\r\n".join(lines)]))
    assert FrozenLakeEnv(desc=desc).desc.tobytes() == b"SFFFFHFHFFFHHFFG"


@pytest.mark.parametrize(
    ("desc", "message"),
    [
        (["SFF", "FH", "FFG"], "row 2: expected 3 tiles.*'FH'"),
        ("\nSF\n\nFHF\nFFG", "row 1: expected 3 tiles"),
        (["SFF", "FXG"], "row 2, column 2: expected S, F, H or G, found 'X'"),
        (["\u017fFG"], "row 1, column 1"),  # its upper case is S
        ([b"SF", b"\xffG"], "row 2, column 1"),
        (["FFF", "FHG"], "rows 1 to 2: expected a start"),
        ([], "at least one row"),
        (" \n", "at least one row"),
    ],
)
def test_a_bad_map_gives_the_row(desc, message):
    with pytest.raises(InvalidValue, match=message):
        FrozenLakeEnv(desc=desc)


@pytest.mark.parametrize("desc", [4, [[0, 1]], ["SF", None], {"SF", "HG"}, [[["S"]]]])
def test_what_is_no_map_is_refused(desc):
    with pytest.raises(InvalidType, match="desc: expected rows of letters"):
        FrozenLakeEnv(desc=desc)


def test_a_lake_may_be_one_tile_wide():
    env = FrozenLakeEnv(desc=["S", "G"], is_slippery=False)
    env.reset(seed=0)
    assert env.step(1)[:3] == (1, 1, True)


def test_a_map_added_to_maps_can_be_named(monkeypatch):
    assert MAPS == reference.MAPS
    monkeypatch.setitem(MAPS, "tiny", ["SG"])
    assert FrozenLakeEnv(map_name="tiny").observation_space.n == 2


@given(st.integers(2, 10), st.floats(0.5, 1.2), st.integers(0, 2**32))
def test_random_maps_are_gymnasiums(size, p, seed):
    assert generate_random_map(size, p, seed) == reference.generate_random_map(size, p, seed)


@given(st.lists(st.text("FFHG", min_size=4, max_size=4), min_size=4, max_size=4))
def test_is_valid_agrees_with_gymnasium(rows):
    board = ["S" + rows[0][1:], *rows[1:]]
    assert is_valid(board, 4) == reference.is_valid(board, 4)


@pytest.mark.parametrize(
    ("size", "p", "message"),
    [
        (1, 0.8, "size"),
        (2.5, 0.8, "size"),
        (10**6, 0.8, "size"),
        (4, -0.1, "p: expected 0 to 1"),
        (4, float("nan"), "p: expected 0 to 1"),
        (4, 0, "too little ice"),
        (8, 0.01, "too little ice"),
        (300, 0.4, "too little ice"),
    ],
)
def test_a_hopeless_search_ends_in_an_error(size, p, message):
    with pytest.raises(InvalidValue, match=message):
        generate_random_map(size, p, seed=0)
