import numpy as np

import gymcore as gym
from gymcore import spaces

ROWS, COLS = 6, 7
ME, RIVAL = 1, -1


class Env(gym.Env):
    """Connect four against an opponent who picks any open column."""

    def __init__(self):
        self.observation_space = spaces.Box(-1, 1, (ROWS, COLS), np.int8)
        self.action_space = spaces.Discrete(COLS)
        self.board = None

    def action_masks(self):
        return self.board[0] == 0

    def drop(self, col, player):
        for row in reversed(range(ROWS)):
            if self.board[row, col] == 0:
                self.board[row, col] = player
                return row, col
        raise RuntimeError(f"column {col} is full")

    def wins(self, row, col):
        player = self.board[row, col]
        for dr, dc in ((0, 1), (1, 0), (1, 1), (1, -1)):
            run = 1
            for sign in (1, -1):
                r, c = row + sign * dr, col + sign * dc
                while 0 <= r < ROWS and 0 <= c < COLS and self.board[r, c] == player:
                    run += 1
                    r += sign * dr
                    c += sign * dc
            if run >= 4:
                return True
        return False

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.board = np.zeros((ROWS, COLS), dtype=np.int8)
        return self.board.copy(), {}

    def step(self, action):
        if not self.action_masks()[action]:
            return self.board.copy(), -1.0, True, False, {"illegal_move": True}
        if self.wins(*self.drop(action, ME)):
            return self.board.copy(), 1.0, True, False, {"winner": "agent"}
        # The board has an even number of cells, so the rival always has a move.
        reply = self.np_random.choice(np.flatnonzero(self.action_masks()))
        if self.wins(*self.drop(reply, RIVAL)):
            return self.board.copy(), -1.0, True, False, {"winner": "opponent"}
        return self.board.copy(), 0.0, not self.action_masks().any(), False, {}
