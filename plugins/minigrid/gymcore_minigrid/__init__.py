"""The MiniGrid tasks, and the world that they share."""

from gymcore_minigrid.rooms import Rooms
from gymcore_minigrid.world import MiniGridEnv

__all__ = ["MiniGridEnv", "Rooms"]
