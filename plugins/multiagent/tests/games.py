"""Small multi-agent envs, as their authors would write them."""

import numpy as np

import gymcore as gym
from gymcore.spaces import Box, Discrete
from gymcore_multiagent import MultiAgentEnv


class Nim(MultiAgentEnv):
    """Take one to three sticks in turn. Who takes the last one wins."""

    turn_based = True

    def __init__(self):
        agents = ("player_1", "player_0")  # not in sorted order
        super().__init__({a: Discrete(10) for a in agents}, {a: Discrete(3) for a in agents})

    def start(self, options):
        self.sticks, self.turn = int(self.np_random.integers(5, 10)), "player_1"

    def play(self, actions):
        mover = self.possible_agents.index(self.turn)
        self.sticks = max(self.sticks - 1 - int(actions[self.turn]), 0)
        self.turn = self.possible_agents[1 - mover]
        if self.sticks:
            return [0.0, 0.0]
        self.terminate()
        return [1.0, -1.0] if mover == 0 else [-1.0, 1.0]

    def observe(self, agent):
        return np.int64(self.sticks)

    def legal_action_mask(self, agent):
        return (np.arange(3) < self.sticks).astype(np.int8)


class Race(MultiAgentEnv):
    """Both take from piles of their own at once. The second player must always take three."""

    def __init__(self, agents=("player_1", "player_0")):
        super().__init__({a: Discrete(10) for a in agents}, {a: Discrete(3) for a in agents})

    def start(self, options):
        self.piles = self.np_random.integers(5, 10, 2)

    def play(self, actions):
        taken = np.array([1 + actions[agent] for agent in self.possible_agents])
        self.piles = np.maximum(self.piles - taken, 0)
        if not self.piles.all():
            self.terminate()
        return self.piles == 0

    def observe(self, agent):
        return self.piles[self.possible_agents.index(agent)]

    def legal_action_mask(self, agent):
        return np.array([agent == self.possible_agents[0]] * 2 + [True], np.int8)

    def agent_info(self, agent):
        return {"pile": self.observe(agent)}


class Fuses(MultiAgentEnv):
    """Fuse 0 is cut in step 1 and the others burn out in steps 2 and 7. Each then has a report."""

    ENDS = (1, 2, 7)

    def __init__(self):
        agents = [f"fuse_{number}" for number in range(3)]
        super().__init__({a: Box(0, 99, (1,)) for a in agents}, {a: Discrete(2) for a in agents})

    def start(self, options):
        self.time = 0

    def play(self, actions):
        self.time += 1
        rewards = self.alive * 1.0
        for agent, end in zip(self.possible_agents, self.ENDS, strict=True):
            if end == self.time:
                (self.truncate if end == 1 else self.terminate)(agent)
        return rewards

    def observe(self, agent):
        return np.array([self.time], np.float32)

    def agent_info(self, agent):
        return {"time": self.time} if self.ENDS[int(agent[-1])] >= self.time else None


class Relay(MultiAgentEnv):
    """Runner 0 dies in step 1, runner 2 joins in step 2, and time is up in step 4."""

    def __init__(self):
        agents = [f"runner_{number}" for number in range(3)]
        super().__init__({a: Box(0, 99, (2,)) for a in agents}, {a: Discrete(5) for a in agents})

    def start(self, options):
        self.time, self.alive[2] = 0, False

    def play(self, actions):
        self.time += 1
        rewards = [int(actions[agent]) for agent in self.possible_agents] * self.alive
        if self.time == 1:
            self.terminate("runner_0")
        elif self.time == 2:
            self.alive[2] = True
        elif self.time == 4:
            self.truncate()
        return rewards

    def observe(self, agent):
        return np.array([self.time, 1 + self.possible_agents.index(agent)], np.float32)

    def agent_info(self, agent):
        return {"number": self.possible_agents.index(agent)}


NIM, RELAY = gym.EnvSpec("Nim-v0", Nim), gym.EnvSpec("Relay-v0", Relay)
RACE, FUSES = gym.EnvSpec("Race-v0", Race), gym.EnvSpec("Fuses-v0", Fuses)
