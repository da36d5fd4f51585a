"""The classes of the tasks."""

from gymcore.utils.pickling import pickled_as
from gymcore_minigrid.tasks.doors import DoorKeyEnv, LockedRoomEnv, RedBlueDoorEnv
from gymcore_minigrid.tasks.exploration import FourRoomsEnv, MemoryEnv, MultiRoomEnv, PlaygroundEnv
from gymcore_minigrid.tasks.maze import MazeEnv
from gymcore_minigrid.tasks.objects import (
    FetchEnv,
    GoToDoorEnv,
    GoToObjectEnv,
    GoToObjectV1Env,
    PutNearEnv,
    PutNearV1Env,
)
from gymcore_minigrid.tasks.open_rooms import (
    CrossingEnv,
    DistShiftEnv,
    DynamicObstaclesEnv,
    EmptyEnv,
    LavaGapEnv,
)
from gymcore_minigrid.tasks.unlocking import (
    KeyCorridorEnv,
    ObstructedDoorEnv,
    ObstructedMazeEnv,
    UnlockEnv,
    UnlockPickupEnv,
)

__all__ = [
    "CrossingEnv",
    "DistShiftEnv",
    "DoorKeyEnv",
    "DynamicObstaclesEnv",
    "EmptyEnv",
    "FetchEnv",
    "FourRoomsEnv",
    "GoToDoorEnv",
    "GoToObjectEnv",
    "GoToObjectV1Env",
    "KeyCorridorEnv",
    "LavaGapEnv",
    "LockedRoomEnv",
    "MazeEnv",
    "MemoryEnv",
    "MultiRoomEnv",
    "ObstructedDoorEnv",
    "ObstructedMazeEnv",
    "PlaygroundEnv",
    "PutNearEnv",
    "PutNearV1Env",
    "RedBlueDoorEnv",
    "UnlockEnv",
    "UnlockPickupEnv",
]

for _name in __all__:
    pickled_as(f"{__name__}:{_name}")(globals()[_name])
