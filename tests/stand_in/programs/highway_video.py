import os
import tempfile
from pathlib import Path

import av
import gymnasium as gym
import highway_env
from gymnasium.wrappers import RecordVideo

gym.register_envs(highway_env)
os.environ["SDL_VIDEODRIVER"] = "offscreen"  # it draws nothing under "dummy"
with tempfile.TemporaryDirectory() as folder:
    env = gym.make("highway-fast-v0", render_mode="rgb_array")
    env = RecordVideo(env, video_folder=f"{folder}/run", episode_trigger=lambda episode: True)
    env.unwrapped.set_record_video_wrapper(env)
    env.reset(seed=0)
    for _ in range(3):
        env.step(1)
    env.close()
    (video,) = Path(folder).glob("run/*.mp4")
    with av.open(video) as file:
        frames = [frame.to_ndarray(format="rgb24") for frame in file.decode(video=0)]
assert frames[-1].std() > 5
print("result frames", len(frames))
