"""Train a linear CartPole policy with the cross-entropy method, in NumPy alone.

Each env of a compiled batch tries one candidate policy, so one pass scores a whole generation.

    python examples/train_cartpole.py
"""

import numpy as np
from numpy.typing import NDArray

import gymcore as gym

CANDIDATES, ELITES, GENERATIONS = 1024, 64, 8
TEST_EPISODES = 1000
SEED = 0


def play(
    envs: gym.vector.VectorEnv, weights: NDArray[np.float64], seed: int
) -> NDArray[np.float64]:
    """Return the score of one episode an env, for one row of weights or a row for each env."""
    observations, _ = envs.reset(seed=seed)
    returns = np.zeros(envs.num_envs)
    playing = np.ones(envs.num_envs, bool)
    while playing.any():
        push_right = (observations * weights).sum(axis=1) > 0
        observations, rewards, terminated, truncated, _ = envs.step(push_right.astype(np.int64))
        # An env that has ended starts again by itself. Only its first episode counts.
        returns += rewards * playing
        playing &= ~(terminated | truncated)
    return returns


def train() -> NDArray[np.float64]:
    """Return the policy's weights: draw candidates, keep the best, and draw again near them."""
    rng = np.random.default_rng(SEED)
    envs = gym.make_vec("CartPole-v1", CANDIDATES)
    mean, spread = np.zeros(4), np.ones(4)
    for generation in range(GENERATIONS):
        candidates = rng.normal(mean, spread, (CANDIDATES, 4))
        returns = play(envs, candidates, SEED + generation * CANDIDATES)
        elites = candidates[np.argsort(returns, kind="stable")[-ELITES:]]
        mean, spread = elites.mean(axis=0), elites.std(axis=0)
        print(f"generation {generation + 1}: candidates average {returns.mean():.1f}")
    envs.close()
    return mean


def main() -> None:
    """Train, then test on episodes that training never saw."""
    weights = train()
    envs = gym.make_vec("CartPole-v1", TEST_EPISODES)
    # Env i is seeded with seed + i, so this is the first seed that training did not use.
    returns = play(envs, weights, SEED + GENERATIONS * CANDIDATES)
    envs.close()
    print(f"weights: {weights.round(3).tolist()}")
    print(f"mean return over {TEST_EPISODES} fresh episodes: {returns.mean():.1f}")


if __name__ == "__main__":
    main()
