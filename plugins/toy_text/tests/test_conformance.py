import pytest

from gymcore.testing import Conformance


@pytest.mark.exhaustive
class TestConformance(Conformance):
    target = "gymcore-toy-text"
