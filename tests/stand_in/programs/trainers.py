import gymnasium as gym
import numpy as np
import torch
from digest import show
from skrl.envs.wrappers.torch import wrap_env
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.utils.net.common import Net
from torchrl.envs import GymEnv, check_env_specs

torch.manual_seed(0)
env = GymEnv("Pendulum-v1")
check_env_specs(env)
env.set_seed(0)
rollout = env.rollout(50)
show("torchrl", [rollout["observation"].numpy(), rollout["next", "reward"].numpy()])

env = wrap_env(gym.make("Pendulum-v1"))
env._env.reset(seed=0)
show("skrl", [env.reset()[0].numpy(), *(env.step(torch.ones(1, 1))[0].numpy() for _ in range(9))])

envs = wrap_env(gym.make_vec("CartPole-v1", 3))
envs.reset()
assert envs.step(torch.ones(3, 1, dtype=torch.int64))[0].shape == (3, 4)

np.random.seed(0)
envs = DummyVectorEnv([lambda: gym.make("CartPole-v1")] * 2)
envs.seed(0)
policy = DiscreteQLearningPolicy(
    model=Net(state_shape=4, action_shape=2), action_space=envs.action_space[0]
)
collector = Collector(policy, envs, buffer := VectorReplayBuffer(200, 2))
assert collector.collect(n_step=100, reset_before_collect=True).n_collected_episodes
show("tianshou", [buffer.obs, buffer.rew, buffer.terminated])
