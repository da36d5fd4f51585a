"""The usual preparation of Atari games."""

from gymcore import wrappers
from gymcore_legacy.core import Wrapper


class AtariPreprocessing(wrappers.AtariPreprocessing, Wrapper):  # type: ignore[misc]
    """Random idle starts, frame skipping, and small grey frames. Needs `gymcore[images]`."""
