from digest import show
from pettingzoo.classic.rps import rps
from pettingzoo.classic.tictactoe import tictactoe
from pettingzoo.test import api_test, parallel_api_test, seed_test

api_test(tictactoe.env(), num_cycles=100)
parallel_api_test(rps.parallel_env(), num_cycles=100)
seed_test(tictactoe.env, num_cycles=20)

env, seen = tictactoe.env(), []
env.reset(seed=0)
for agent in env.agents:
    env.action_space(agent).seed(0)
for agent in env.agent_iter():
    seen.append(last := env.last()[:4])
    env.step(None if any(last[2:]) else env.action_space(agent).sample(last[0]["action_mask"]))
show("game", seen)
