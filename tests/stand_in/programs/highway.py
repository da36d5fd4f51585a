import gymnasium as gym
import highway_env
from digest import play, show

gym.register_envs(highway_env)
for env_id in ("highway-fast-v0", "roundabout-v0", "parking-v0"):
    show(env_id, play(gym.make(env_id), 12))
