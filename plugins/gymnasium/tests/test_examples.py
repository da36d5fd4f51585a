"""The PPO examples and the docs' trainer snippets, run as a user runs them."""

import re
import runpy

import numpy as np
import pytest
from matplotlib.image import imread

import gymcore as gym
from tests.support.examples import running_examples
from tests.support.site import ROOT

pytestmark = pytest.mark.heavy
EXAMPLES = ROOT / "examples"


@pytest.mark.parametrize("name", ["sb3_ppo_cartpole.py", "torch_ppo_cartpole.py"])
def test_a_short_run_learns_and_plots_its_curve(site, tmp_path, name):
    done = site.python("-Werror", EXAMPLES / name, "curve.png", "--steps", "60000")
    assert done.returncode == 0, done.stderr
    assert float(re.search(r"episodes: (\S+)", done.stdout)[1]) > 150  # at random it is 22
    assert "100%" in done.stderr
    assert imread(tmp_path / "curve.png").std() > 0.05


def test_the_pytorch_example_bootstraps_at_a_time_limit_and_skips_the_reset():
    import torch

    example = runpy.run_path(str(EXAMPLES / "torch_ppo_cartpole.py"))
    discount, decay = example["DISCOUNT"], example["TRACE_DECAY"]
    envs = gym.make_vec("CartPole-v1", 2, max_episode_steps=2)
    envs.set_attr("x_threshold", [2.4, 0.0])  # the second env terminates at each first step
    collector = example["Collector"](envs, seed=0)
    rollout = collector.collect(example["perceptron"](4, 2), 5)
    assert rollout.is_real.T.tolist() == [[1, 1, 0, 1, 1], [1, 0, 1, 0, 1]]
    assert not collector.collect(example["perceptron"](4, 2), 1).is_real.any()

    advantages = example["estimate_advantages"](rollout, torch.full((6, 2), 10.0)).numpy()
    error = 1 + discount * 10 - 10
    np.testing.assert_allclose(advantages[:2, 0], [error * (1 + discount * decay), error], 1e-5)
    np.testing.assert_allclose(advantages[::2, 1], 1 - 10)


def test_the_snippets_that_need_heavy_packages_run(site):
    with running_examples("docs/gymnasium.md", __file__) as blocks:
        done = site.python("-c", "\n".join(blocks), GYMCORE_DISABLE_PLUGINS="")
        assert done.returncode == 0, done.stderr
