import gymnasium as gym
import gymnasium_robotics
from digest import play, show

gym.register_envs(gymnasium_robotics)
for env_id in ("PointMaze_UMaze-v3", "PointMaze_MediumDense-v3", "AntMaze_UMaze-v5"):
    show(env_id, play(gym.make(env_id, max_episode_steps=25)))
show("AntMaze_Medium-v4", play(gym.make("AntMaze_Medium-v4")))
