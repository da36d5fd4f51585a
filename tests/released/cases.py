"""The envs and batches whose files each release has stored, in a folder with its name.

A new release runs `python -m tests.released.cases NAME`. No folder is ever written anew.
"""

import functools
import lzma
import pickle
import sys
from pathlib import Path

import numpy as np

import gymcore as gym
from gymcore import wrappers as single
from gymcore.wrappers import vector

IDS = """
    CartPole-v1 Pendulum-v1 Acrobot-v1 MountainCarContinuous-v0 FrozenLake-v1 Taxi-v4 Blackjack-v1
    LunarLander-v3 BipedalWalker-v3 Hopper-v5 Reacher-v4
"""


def stack():
    env = single.RecordEpisodeStatistics(gym.make("Pendulum-v1", max_episode_steps=14))
    env = single.NormalizeReward(single.NormalizeObservation(env))
    env = single.DelayObservation(single.StickyAction(single.ClipAction(env), 0.3), 2)
    return single.Autoreset(single.FrameStackObservation(single.TimeAwareObservation(env), 3))


def batch(env_id, mode, autoreset):
    envs = gym.make_vec(env_id, 3, mode, {"autoreset_mode": autoreset}, max_episode_steps=12)
    envs = vector.NormalizeObservation(vector.RecordEpisodeStatistics(envs))
    return vector.FrameStackObservation(vector.NormalizeReward(envs), 2)


def pong():
    return single.AtariPreprocessing(gym.make("ALE/Pong-v5", frameskip=1), screen_size=8)


CASES = {name: functools.partial(gym.make, name) for name in IDS.split()}
CASES |= {"Pong": pong, "stack": stack, "Taxi-batch": lambda: gym.make_vec("Taxi-v4", 3)}
BACKENDS = (
    *(("CartPole-v1", None), ("CartPole-v1", "sync")),
    *(("Pendulum-v1", "async"), ("Hopper-v5", None)),
)
for autoreset in ("NextStep", "SameStep"):
    for env_id, mode in BACKENDS:
        name = f"{env_id}-{mode or 'default'}-{autoreset}"
        CASES[name] = functools.partial(batch, env_id, mode, autoreset)

PICKLED = {name: CASES[name] for name in ("stack", "LunarLander-v3")} | {
    "lake": lambda: gym.make("FrozenLake-v1", desc=["SF", "FG"]),
    "compiled": lambda: vector.ClipAction(batch("Pendulum-v1", None, "NextStep")),
    "sync": CASES["CartPole-v1-sync-NextStep"],
    "threaded": lambda: batch("InvertedPendulum-v5", None, "NextStep"),
    "MiniGrid-batch": lambda: gym.make_vec("MiniGrid/DoorKey-5x5-v0", 2),
    "MPE": lambda: gym.make("MPE/simple_spread-v4"),
    "batched-wrappers": lambda: gym.make_vec(
        "Pendulum-v1", 3, "compiled", wrappers=["RecordEpisodeStatistics", "NormalizeReward"]
    ),
}


def numbers(value):
    if isinstance(value, dict | tuple | list):
        parts = value.values() if isinstance(value, dict) else value
        return [number for part in parts for number in numbers(part)]
    return [] if isinstance(value, str) else np.ravel(value).tolist()


def play(env, steps):
    return np.array(numbers([env.step(env.action_space.sample())[:4] for _ in range(steps)]), float)


def begin(build):
    env = build()
    env.reset(seed=1)
    env.action_space.seed(1)
    play(env, 12 if not hasattr(env.unwrapped, "desc") else 1)
    return env


def write_snapshots(folder):
    for name, build in CASES.items():
        with begin(build) as env:
            gym.snapshot(env).save(folder / f"{name}.snapshot")
            np.save(folder / f"{name}.npy", play(env, 5))
            if isinstance(env, gym.Env):
                (folder / f"{name}.json").write_text(env.spec.to_json())


def write_pickles(folder):
    for name, build in PICKLED.items():
        with begin(build) as env:
            (folder / f"{name}.pickle.xz").write_bytes(lzma.compress(pickle.dumps(env)))
            np.save(folder / f"{name}.npy", play(env, 5))


if __name__ == "__main__":
    (folder := Path(__file__).with_name(sys.argv[1])).mkdir()
    write_snapshots(folder)
    write_pickles(folder)
