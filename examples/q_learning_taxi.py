"""Teach a taxi to drive by tabular Q-learning, and plot how its returns grow.

pip install . ./plugins/toy_text matplotlib
python examples/q_learning_taxi.py curve.png
"""

import argparse

import numpy as np

import gymcore as gym

LEARNING_RATE, DISCOUNT = 0.7, 0.99
SMOOTHING = 50  # episodes in the plot's moving average
TRIALS = 1000  # episodes in the final evaluation


def train(episodes, seed):
    """Return the table of action values, and each episode's return."""
    rng = np.random.default_rng(seed)
    with gym.make("Taxi-v4") as env:
        values = np.zeros((env.observation_space.n, env.action_space.n))
        returns = np.zeros(episodes)
        for episode in range(episodes):
            exploration = max(0.0, 0.3 * (1 - 2 * episode / episodes))
            state, _ = env.reset(seed=None if episode else seed)
            over = False
            while not over:
                explore = rng.random() < exploration
                action = rng.integers(env.action_space.n) if explore else values[state].argmax()
                after, reward, terminated, truncated, _ = env.step(action)
                # Running out of time does not make a state worthless, so only termination counts.
                target = reward + (0.0 if terminated else DISCOUNT * values[after].max())
                values[state, action] += LEARNING_RATE * (target - values[state, action])
                returns[episode] += reward
                state, over = after, terminated or truncated
    return values, returns


def evaluate(values, seed):
    """Return the greedy policy's mean return, from one episode in each env of a batch."""
    envs = gym.make_vec("Taxi-v4", TRIALS)
    policy, returns, driving = values.argmax(axis=1), np.zeros(TRIALS), np.ones(TRIALS, bool)
    states, _ = envs.reset(seed=seed)
    while driving.any():
        states, rewards, terminated, truncated, _ = envs.step(policy[states])
        returns += rewards * driving
        driving &= ~(terminated | truncated)
    envs.close()
    return returns.mean()


def main():
    """Train, evaluate and plot."""
    import _learning_curve as curve  # here, so that the code above can be copied without it

    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("output", nargs="?", type=curve.picture_file, default="q_learning_taxi.png")
    parser.add_argument("--episodes", type=int, default=3000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    if args.episodes < 1 or args.seed < 0:
        parser.error("--episodes must be at least 1, and --seed at least 0")
    values, returns = train(args.episodes, args.seed)
    final = evaluate(values, args.seed + 1)
    print(f"Mean return of the greedy policy over {TRIALS} episodes: {final:.2f}")
    axes = curve.plot(np.arange(1, len(returns) + 1), returns, final, SMOOTHING)
    axes.set(title="Q-learning on Taxi-v4", xlabel="Episode", ylabel="Return (log below -20)")
    axes.set_yscale("symlog", linthresh=20, linscale=1.5)  # so the last gains are visible too
    axes.set_yticks([-500, -200, -100, -50, -20, -10, 0, 10])
    axes.set_ylim(top=18)
    axes.yaxis.set_major_formatter("{x:g}")
    curve.save(axes, args.output)


if __name__ == "__main__":
    main()
