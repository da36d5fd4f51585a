import gymnasium as gym
from digest import play, show
from minigrid import wrappers

for env_id in ("MiniGrid-DoorKey-8x8-v0", "MiniGrid-Fetch-5x5-N2-v0", "BabyAI-GoToLocal-v0"):
    show(env_id, play(gym.make(env_id), 150))

NAMES = """
    ActionBonus DictObservationSpaceWrapper DirectionObsWrapper FlatObsWrapper FullyObsWrapper
    ImgObsWrapper OneHotPartialObsWrapper PositionBonus RGBImgObsWrapper RGBImgPartialObsWrapper
    ReseedWrapper SymbolicObsWrapper ViewSizeWrapper
"""
for name in NAMES.split():
    show(name, play(getattr(wrappers, name)(gym.make("MiniGrid-LavaGapS7-v0")), 20))

envs = gym.make_vec("MiniGrid-FourRooms-v0", 3, "async", wrappers=[wrappers.ImgObsWrapper])
envs.action_space.seed(0)
show(
    "batch",
    [envs.reset(seed=0)[0], *(envs.step(envs.action_space.sample())[:4] for _ in range(110))],
)
envs.close()
