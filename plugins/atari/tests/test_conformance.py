import pytest

from gymcore.testing import Conformance


@pytest.mark.exhaustive
class TestConformance(Conformance):
    target = ["ALE/Pong-v5", "Breakout-v4"]
    steps = 12
    kwargs = {"max_num_frames_per_episode": 30}
