import os
import tempfile

import gymnasium as gym
import minari
from digest import play, show

with tempfile.TemporaryDirectory() as folder:
    os.environ["MINARI_DATASETS_PATH"] = folder
    for env_id in ("CartPole-v1", "Pendulum-v1", "Blackjack-v1"):
        env = minari.DataCollector(gym.wrappers.TimeLimit(gym.make(env_id), 30))
        env.action_space.seed(0)
        for seed in range(3):
            env.reset(seed=seed)
            while not any(env.step(env.action_space.sample())[2:4]):
                pass
        env.create_dataset(name := f"test/{env_id.lower()}")
        env.close()
        dataset = minari.load_dataset(name)
        assert dataset.observation_space == env.observation_space
        show(name, [[each.observations, each.actions, each.rewards] for each in dataset])
        show("recovered", play(dataset.recover_environment()))
