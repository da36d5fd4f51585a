import json
import re
import subprocess
import sys
from pathlib import Path

import gymnasium

EXAMPLE = Path(__file__).parents[3] / "examples" / "train_cartpole.py"


def test_the_example_solves_cartpole():
    printed = subprocess.check_output([sys.executable, "-W", "error", EXAMPLE], text=True)
    assert 475 <= float(re.search(r"fresh episodes: (\S+)", printed)[1]) <= 500

    # The policy is as good in Gymnasium, so the example's own scoring did not flatter it.
    weights = json.loads(re.search(r"weights: (.+)", printed)[1])
    env, total = gymnasium.make("CartPole-v1"), 0
    for seed in range(10**6, 10**6 + 10):
        observation, ended = env.reset(seed=seed)[0], False
        while not ended:
            observation, reward, terminated, truncated, _ = env.step(int(observation @ weights > 0))
            total, ended = total + reward, terminated or truncated
    assert total / 10 >= 475
