from collections import namedtuple
from enum import IntEnum

import gymcore as gym
from gymcore import spaces

Card = namedtuple("Card", "rank suit")


class Call(IntEnum):
    LOWER = 0
    HIGHER = 1
    BANK = 2


class Deck:
    def __init__(self, rng):
        self.cards = [Card(rank, suit) for suit in "CDHS" for rank in range(13)]
        rng.shuffle(self.cards)

    def __len__(self):
        return len(self.cards)

    def draw(self):
        return self.cards.pop()


class Env(gym.Env):
    """Guess the next card to grow a pot, and bank it before a wrong guess wipes it out."""

    def __init__(self, lives=3):
        self.max_lives = lives
        self.action_space = spaces.Discrete(len(Call))
        self.observation_space = spaces.Tuple(
            (spaces.Discrete(13), spaces.Discrete(52), spaces.Discrete(lives + 1))
        )

    @property
    def observation(self):
        return (self.showing.rank, self.pot, self.lives)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.deck = Deck(self.np_random)
        self.showing = self.deck.draw()
        self.pot, self.lives = 0, self.max_lives
        return self.observation, {}

    def step(self, action):
        assert self.action_space.contains(action)
        call = Call(action)
        previous, self.showing = self.showing, self.deck.draw()
        reward = 0
        if call is Call.BANK:
            reward, self.pot = self.pot**2, 0
        elif self.showing.rank != previous.rank:
            if (self.showing.rank > previous.rank) == (call is Call.HIGHER):
                self.pot += 1
            else:
                self.pot = 0
                self.lives -= 1
        over = self.lives == 0 or not self.deck
        return self.observation, float(reward), over, False, {"cards_left": len(self.deck)}
