"""What `import gym` gives under the stand-in: Gym 0.26, where it differs from Gymnasium 0.29."""

import gymcore_legacy
from gymcore_legacy._aliases import alias
from gymcore_legacy.gym26 import version as version
from gymcore_legacy.gym26 import wrappers as wrappers

__version__ = version.VERSION

alias(__name__, gymcore_legacy.__name__)
