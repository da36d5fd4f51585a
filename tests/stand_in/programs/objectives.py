import mo_gymnasium as mo
import numpy as np
from digest import play, show
from mo_gymnasium import wrappers
from mo_gymnasium.wrappers.vector import MORecordEpisodeStatistics, MOSyncVectorEnv

IDS = """
    deep-sea-treasure-v0 four-room-v0 fruit-tree-v0 minecart-v0 resource-gathering-v0
    mo-mountaincar-v0 mo-mountaincarcontinuous-v0 mo-lunar-lander-v3 mo-lunar-lander-continuous-v3
    mo-hopper-v5 mo-halfcheetah-v5 mo-ant-v5 mo-reacher-v5 mo-walker2d-v5 mo-humanoid-v5
    mo-swimmer-v5 mo-hopper-v4 mo-halfcheetah-v4 mo-reacher-v4
"""
for env_id in IDS.split():
    np.random.seed(0)
    show(env_id, play(mo.make(env_id), 100))

show("drawn", play(mo.make("mo-lunar-lander-v3", render_mode="rgb_array"), 30))

env = wrappers.MORecordEpisodeStatistics(mo.make("deep-sea-treasure-v0"))
env = wrappers.MOClipReward(wrappers.MONormalizeReward(env, idx=0), 1, -0.5, 0.5)
show("wrappers", play(wrappers.LinearReward(env, np.array([0.8, 0.2]))))

envs = MORecordEpisodeStatistics(MOSyncVectorEnv([lambda: mo.make("deep-sea-treasure-v0")] * 3))
envs.action_space.seed(0)
envs.reset(seed=0)
steps = [envs.step(envs.action_space.sample()) for _ in range(40)]
returns = [step[4]["episode"]["r"] for step in steps if "episode" in step[4]]
assert returns
show("batch", [[step[:4] for step in steps], returns])
