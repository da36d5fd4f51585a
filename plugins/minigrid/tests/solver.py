"""A policy that looks at the whole grid, and finishes most episodes of every task."""

from collections import deque

from gymcore_minigrid import cells, tasks
from gymcore_minigrid.actions import DONE, DROP, FORWARD, LEFT, PICKUP, RIGHT, TOGGLE, offset_of
from gymcore_minigrid.cells import BALL, BOX, DOOR, EMPTY, KEY, LOCKED, MARKED, color_of, kind_of


def routes_from(env):
    """Return the squares that lead to each square in reach, nearest first."""
    routes, waiting = {env.agent_pos: ()}, deque([env.agent_pos])
    while waiting:
        for there in neighbours(here := waiting.popleft()):
            if there not in routes:
                routes[there] = (*routes[here], there)
                if env.grid[there] in (EMPTY, cells.make(DOOR, color_of(env.grid[there]))):
                    waiting.append(there)
    del routes[env.agent_pos]
    return routes


def neighbours(square):
    return [(square[0] + dx, square[1] + dy) for dx, dy in map(offset_of, range(4))]


def wishes(env, rng):
    """Yield tests of a square and its cell, each with the action to take there, best first."""
    held = env.carrying

    def is_by_a_door(square):
        return any(kind_of(env.grid[each]) == DOOR for each in neighbours(square))

    if isinstance(env, tasks.MemoryEnv):
        yield lambda at, cell: at == env.success_pos, FORWARD
    if isinstance(env, tasks.GoToDoorEnv | tasks.GoToObjectEnv):
        yield lambda at, cell: at == env.target_pos, DONE
    if isinstance(env, tasks.PutNearEnv) and held != EMPTY:
        yield lambda at, cell: cell == EMPTY and at in neighbours(env.target_pos), DROP
    if isinstance(env, tasks.FetchEnv | tasks.PutNearEnv):
        yield lambda at, cell: cell == env.target, PICKUP
    if isinstance(env, tasks.RedBlueDoorEnv):
        yield lambda at, cell: cell == cells.make(DOOR, cells.RED, cells.CLOSED), TOGGLE
    yield lambda at, cell: cell == cells.GREEN_GOAL, FORWARD
    if held == EMPTY:
        yield lambda at, cell: cell & MARKED, PICKUP
    if kind_of(held) == KEY:
        yield lambda at, cell: cell == cells.make(DOOR, color_of(held), LOCKED), TOGGLE
    yield lambda at, cell: cells.state_of(cell) == cells.CLOSED, TOGGLE
    if held != EMPTY:
        yield lambda at, cell: cell == EMPTY and not is_by_a_door(at) and rng.random() < 0.5, DROP
        yield lambda at, cell: cell == EMPTY and rng.random() < 0.5, DROP
    yield lambda at, cell: kind_of(cell) == BALL and is_by_a_door(at), PICKUP
    yield lambda at, cell: kind_of(cell) == BOX, TOGGLE
    locks = {
        color for _, color, state in env.grid.encode().reshape(-1, 3).tolist() if state == LOCKED
    }
    yield lambda at, cell: kind_of(cell) == KEY and color_of(cell) in locks, PICKUP


def disturb(env, rng):
    """Yield actions that take, move or open the object at `target_pos`, and then try to win."""
    is_put_near = isinstance(env, tasks.PutNearEnv)
    meddling = TOGGLE if is_put_near else PICKUP
    for action in solve(env, rng, lambda *_: [(lambda at, cell: at == env.target_pos, meddling)]):
        yield action
        if action == meddling:
            break
    if not is_put_near:
        yield from [*rng.choice([LEFT, FORWARD, DROP], 4).tolist(), DONE]
    yield from solve(env, rng)


def solve(env, rng, wishes=wishes):
    """Yield actions, each of which must be taken before the next is asked for."""
    while True:
        routes = routes_from(env)
        found = (
            (route, action)
            for test, action in wishes(env, rng)
            for at, route in routes.items()
            if test(at, env.grid[at])
        )
        route, action = next(found, ((), int(rng.integers(env.action_space.n))))
        for square in route:
            while env.front_pos != square:
                yield LEFT if neighbours(env.agent_pos)[env.agent_dir - 1] == square else RIGHT
            if square == route[-1]:
                yield action
            elif cells.is_walkable(env.grid[square]):
                yield FORWARD
            if env.agent_pos != square:
                break
        if not route:
            yield action
