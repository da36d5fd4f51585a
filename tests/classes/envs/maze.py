import numpy as np

import gymcore as gym
from gymcore import spaces

MOVES = {"N": (-1, 0), "E": (0, 1), "S": (1, 0), "W": (0, -1)}
TILES = {" ": 0, "#": 1, "k": 2, "D": 3, "@": 4}


class Env(gym.Env):
    """Fetch the key, then reach the door, in a maze dug afresh for each episode."""

    metadata = {"render_modes": ["ansi"]}

    def __init__(self, size=9, render_mode=None):
        assert size % 2 == 1, "walls and passages alternate, so size must be odd"
        self.size = size
        self.render_mode = render_mode
        self.action_space = spaces.Discrete(4)
        self.observation_space = spaces.Box(0, 4, (size, size), np.uint8)

    def dig(self):
        grid = [["#"] * self.size for _ in range(self.size)]
        grid[1][1] = " "
        stack = [(1, 1)]
        while stack:
            r, c = stack[-1]
            ahead = [(r + 2 * dr, c + 2 * dc) for dr, dc in MOVES.values()]
            ahead = [
                (y, x)
                for y, x in ahead
                if 0 < y < self.size and 0 < x < self.size and grid[y][x] == "#"
            ]
            if not ahead:
                stack.pop()
                continue
            y, x = ahead[self.np_random.integers(len(ahead))]
            grid[y][x] = grid[(r + y) // 2][(c + x) // 2] = " "
            stack.append((y, x))
        return grid

    def picture(self):
        rows = [row[:] for row in self.grid]
        rows[self.row][self.col] = "@"
        return rows

    def encode(self):
        return np.array([[TILES[ch] for ch in row] for row in self.picture()], dtype=np.uint8)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.grid = self.dig()
        free = [(r, c) for r, row in enumerate(self.grid) for c, ch in enumerate(row) if ch == " "]
        start, key, door = (free[i] for i in self.np_random.choice(len(free), 3, replace=False))
        self.row, self.col = start
        self.grid[key[0]][key[1]] = "k"
        self.grid[door[0]][door[1]] = "D"
        self.has_key = False
        self.moves_left = 180
        return self.encode(), {}

    def step(self, action):
        dr, dc = MOVES["NESW"[action]]
        self.moves_left -= 1
        tile = self.grid[self.row + dr][self.col + dc]
        if tile != "#":
            self.row += dr
            self.col += dc
        reward, escaped = -0.01, False
        match tile:
            case "k":
                self.has_key, reward = True, 0.5
                self.grid[self.row][self.col] = " "
            case "D" if self.has_key:
                reward, escaped = 1.0, True
        return self.encode(), reward, escaped, self.moves_left == 0, {"has_key": self.has_key}

    def render(self):
        return "\n".join(map("".join, self.picture()))
