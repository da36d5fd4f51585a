"""gymcore's envs in Gymnasium and its trainers, and Gymnasium's and Gym's envs in gymcore.

Once this package is imported, Gymnasium finds every gymcore env, as `gymcore/CartPole-v1`.
"""

from gymcore_gymnasium.conversion import from_gymnasium, to_gymnasium, to_sb3
from gymcore_gymnasium.legacy import from_gym
from gymcore_gymnasium.registration import publish, register_with_gymnasium, serve_ids

__all__ = [
    "from_gym",
    "from_gymnasium",
    "publish",
    "register_with_gymnasium",
    "to_gymnasium",
    "to_sb3",
]

serve_ids()
