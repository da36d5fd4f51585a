"""An env that holds whatever a test gives it."""

import gymcore as gym


class Holder(gym.Env):
    snapshot_keys = ["_database"]  # the tests change it in the env's place

    def __init__(self, database=None):
        self.observation_space = self.action_space = gym.spaces.Discrete(2)
        self._database = database


def holding(**attributes):
    env = Holder()
    vars(env).update(attributes)
    return env
