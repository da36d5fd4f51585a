import copy

import pytest

import gymcore as gym
from gymcore.error import SnapshotError


@pytest.mark.parametrize(
    "edit",
    [
        lambda env: setattr(env.joints[0], "upperLimit", 0.2),
        lambda env: setattr(env.legs[1].fixtures[0], "friction", 3.0),
        lambda env: setattr(env.terrain[0].fixtures[0], "sensor", True),
        lambda env: setattr(env.terrain[0].fixtures[0].shape, "vertex1", (90, 9)),
        lambda env: setattr(env.terrain[0], "position", (0, 1)),
        lambda env: setattr(env.joints[0], "motorEnabled", False),
        lambda env: setattr(env.hull.fixtures[0].body, "gravityScale", 2.0),
        lambda env: setattr(env.world, "warmStarting", False),
        lambda env: env.world.CreateStaticBody(position=(30, 4)),
    ],
)
def test_an_edit_that_has_moved_nothing_yet_is_not_dropped(edit):
    env = gym.make("BipedalWalker-v3").unwrapped
    env.reset(seed=0)
    edit(env)
    with pytest.raises(SnapshotError, match="not recorded"):
        copy.deepcopy(env)
