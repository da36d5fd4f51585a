import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gymcore.error import InvalidAction
from gymcore.spaces import Discrete
from gymcore.spaces.actions import check_action


@given(
    start=st.integers(-3, 124),
    odd=st.integers(-2, 4),
    count=st.sampled_from([1, 2, 128, 129]),
    dtype=st.sampled_from([np.int16, np.int64]),
)
def test_a_batch_of_choices_passes_just_if_each_is_in_the_space(start, odd, count, dtype):
    space, actions = Discrete(4, start=start, dtype=np.int8), np.full(count, start, dtype)
    actions[-1] += odd
    if 0 <= odd < 4:
        assert check_action(space, actions, count) is actions
    else:
        with pytest.raises(InvalidAction, match=rf"actions\[{count - 1}\]"):
            check_action(space, actions, count)
