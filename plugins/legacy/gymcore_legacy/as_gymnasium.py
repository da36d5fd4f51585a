"""gymcore in the place of Gymnasium 0.29 and Gym 0.26, for this process and its children.

After `import gymcore_legacy.as_gymnasium as gym`, both `import gymnasium` and `import gym` give it.
"""

import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import gymcore_legacy
from gymcore import stand_in
from gymcore_legacy import gym26

if TYPE_CHECKING:
    from gymcore_legacy import *  # noqa: F403

_PACKAGES = ["gymcore_legacy", "gymcore"]
_LIBRARIES = {
    "gymnasium": (gymcore_legacy.__version__, _PACKAGES),
    "gym": (gym26.__version__, [gym26.__name__, *_PACKAGES]),
}

# One that is imported already goes first, so that its refusal leaves the other alone.
for _name in sorted(_LIBRARIES, key=lambda name: name not in sys.modules):
    stand_in.install(_name, *_LIBRARIES[_name], Path(__file__).with_name("_path"))
sys.modules[__name__] = sys.modules["gymnasium"]

# `Env` is the core's class, so only the stand-in, which is for the whole process, may add to it.
gymcore_legacy.Env.reward_range = (-math.inf, math.inf)  # type: ignore[attr-defined]
