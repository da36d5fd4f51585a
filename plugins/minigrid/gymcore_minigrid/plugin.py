"""The ids of this plugin."""

from collections.abc import Iterator
from typing import Any

import gymcore


def _tasks() -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Yield each id, with its class and its arguments."""
    for n in (5, 6, 8, 16):
        yield f"Empty-{n}x{n}-v0", "Empty", {"size": n}
        yield f"DoorKey-{n}x{n}-v0", "DoorKey", {"size": n}
        crowd = {"size": n, "n_obstacles": n // 2}
        yield f"Dynamic-Obstacles-{n}x{n}-v0", "DynamicObstacles", crowd
        if n <= 6:
            anywhere = {"agent_start_pos": None}
            yield f"Empty-Random-{n}x{n}-v0", "Empty", {"size": n, **anywhere}
            yield f"Dynamic-Obstacles-Random-{n}x{n}-v0", "DynamicObstacles", {**crowd, **anywhere}
    for n, count in ((9, 1), (9, 2), (9, 3), (11, 5)):
        lines = {"size": n, "num_crossings": count}
        yield f"LavaCrossingS{n}N{count}-v0", "Crossing", lines
        yield f"SimpleCrossingS{n}N{count}-v0", "Crossing", {**lines, "obstacle_type": "wall"}
    for n in (5, 6, 7):
        yield f"LavaGapS{n}-v0", "LavaGap", {"size": n}
    for n in (9, 11, 15):
        yield f"MazeS{n}-v0", "Maze", {"size": n, "obstacle_type": "wall"}
        yield f"MazeLavaS{n}-v0", "Maze", {"size": n, "obstacle_type": "lava"}
    yield "DistShift1-v0", "DistShift", {"strip2_row": 2}
    yield "DistShift2-v0", "DistShift", {"strip2_row": 5}
    for name, sizes in (
        ("Fetch", ((5, 2), (6, 2), (8, 3))),
        ("GoToObject", ((6, 2), (8, 2))),
        ("PutNear", ((6, 2), (8, 3))),
    ):
        for n, count in sizes:
            yield f"{name}-{n}x{n}-N{count}-v0", name, {"size": n, "numObjs": count}
            if name != "Fetch":
                yield f"{name}-{n}x{n}-N{count}-v1", f"{name}V1", {"size": n, "numObjs": count}
    for n in (5, 6, 8):
        yield f"GoToDoor-{n}x{n}-v0", "GoToDoor", {"size": n}
    for n in (6, 8):
        yield f"RedBlueDoors-{n}x{n}-v0", "RedBlueDoor", {"size": n}
    for n, rows in ((3, 1), (3, 2), (3, 3), (4, 3), (5, 3), (6, 3)):
        yield f"KeyCorridorS{n}R{rows}-v0", "KeyCorridor", {"room_size": n, "num_rows": rows}
    for n in (7, 9, 11, 13):
        yield f"MemoryS{n}-v0", "Memory", {"size": n}
    for n in (13, 17):
        yield f"MemoryS{n}Random-v0", "Memory", {"size": n, "random_length": True}
    # N4-S5-v0 does have six rooms, which is why there is a v1.
    for name, count, n in (
        ("N2-S4-v0", 2, 4),
        ("N4-S5-v0", 6, 5),
        ("N4-S5-v1", 4, 5),
        ("N6-v0", 6, 10),
    ):
        chain = {"minNumRooms": count, "maxNumRooms": count, "maxRoomSize": n}
        yield f"MultiRoom-{name}", "MultiRoom", chain
    for name in ("FourRooms", "LockedRoom", "Playground", "Unlock", "UnlockPickup"):
        yield f"{name}-v0", name, {}
    yield "BlockedUnlockPickup-v0", "UnlockPickup", {"blocked": True}
    yield from _obstructed_mazes()


def _obstructed_mazes() -> Iterator[tuple[str, str, dict[str, Any]]]:
    one_side = {"agent_room": (2, 1), "num_quarters": 1, "num_rooms_visited": 4}
    for letters in ("l", "lh", "lhb"):
        hurdles = {"key_in_box": "h" in letters, "blocked": "b" in letters}
        yield f"ObstructedMaze-1D{letters}-v0", "ObstructedDoor", hurdles
        yield f"ObstructedMaze-2D{letters}-v0", "ObstructedMaze", {**one_side, **hurdles}
    yield "ObstructedMaze-2Dlhb-v1", "ObstructedMaze", {**one_side, "keys_last": True}
    mazes: dict[str, dict[str, Any]] = {
        "1Q": {"num_quarters": 1, "num_rooms_visited": 5},
        "2Q": {"agent_room": (2, 1), "num_quarters": 2, "num_rooms_visited": 11},
        "Full": {},
    }
    for name, maze in mazes.items():
        yield f"ObstructedMaze-{name}-v0", "ObstructedMaze", maze
        yield f"ObstructedMaze-{name}-v1", "ObstructedMaze", {**maze, "keys_last": True}
    from_the_middle = {**mazes["2Q"], "agent_room": (1, 1), "keys_last": True}
    yield "ObstructedMaze-2Q-v2", "ObstructedMaze", from_the_middle


@gymcore.hookimpl
def gymcore_envs() -> list[gymcore.EnvSpec]:
    """Return the specs."""
    return [
        gymcore.EnvSpec(f"MiniGrid/{name}", f"gymcore_minigrid.tasks:{task}Env", kwargs=arguments)
        for name, task, arguments in _tasks()
    ]
