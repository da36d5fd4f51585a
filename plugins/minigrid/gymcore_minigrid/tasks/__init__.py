"""The classes of the tasks."""

from gymcore_minigrid.tasks.doors import DoorKeyEnv, LockedRoomEnv, RedBlueDoorEnv
from gymcore_minigrid.tasks.exploration import FourRoomsEnv, MemoryEnv, MultiRoomEnv, PlaygroundEnv
from gymcore_minigrid.tasks.objects import FetchEnv, GoToDoorEnv, GoToObjectEnv, PutNearEnv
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
    "KeyCorridorEnv",
    "LavaGapEnv",
    "LockedRoomEnv",
    "MemoryEnv",
    "MultiRoomEnv",
    "ObstructedDoorEnv",
    "ObstructedMazeEnv",
    "PlaygroundEnv",
    "PutNearEnv",
    "RedBlueDoorEnv",
    "UnlockEnv",
    "UnlockPickupEnv",
]
