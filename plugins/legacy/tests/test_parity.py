"""The same scripts give the same results on the real libraries and under the runner."""

import json

import pytest

pytestmark = pytest.mark.heavy

REAL = {"gymnasium": "gymnasium-0.29", "gym": "gym-0.26"}
NUMPY_1 = "gymnasium-0.29-numpy-1"


@pytest.mark.parametrize("library", REAL)
def test_wrappers_batches_and_the_registry_give_the_same_bits(on_both, library):
    real, ours = map(json.loads, on_both(REAL[library], "scenarios.py", library))
    assert real["home"].startswith(f"{library}.")
    assert ours["home"].startswith("gymcore_legacy.")
    assert len(real["results"]) > 50
    for name, expected in real["results"].items():
        assert isinstance(expected, list), expected  # a string is a traceback
        assert ours["results"][name] == expected, name


def leaves(value):
    if isinstance(value, dict):
        value = list(value.items())
    if isinstance(value, list | tuple):
        return [leaf for part in value for leaf in leaves(part)]
    return [value]


@pytest.mark.parametrize(
    ("requirements", "tolerance", "ids"),
    [
        pytest.param(
            REAL["gymnasium"],
            0,
            "CartPole-v0 CartPole-v1 MountainCar-v0 MountainCarContinuous-v0 Pendulum-v1 "
            "Acrobot-v1 Blackjack-v1 CliffWalking-v0 Taxi-v3 LunarLander-v2 BipedalWalker-v3 "
            "BipedalWalkerHardcore-v3 Ant-v4 HalfCheetah-v4 Hopper-v4 Humanoid-v4 "
            "HumanoidStandup-v4 InvertedDoublePendulum-v4 InvertedPendulum-v4 Reacher-v4 "
            "Walker2d-v4",
            id="NumPy 2",
        ),
        pytest.param(
            NUMPY_1,
            0,
            "LunarLanderContinuous-v2 CarRacing-v2 ALE/Pong-v5 Pong-v0 Breakout-v4 "
            "PongNoFrameskip-v4 SpaceInvadersDeterministic-v4 Breakout-ram-v4 ALE/Breakout-ram-v5",
            id="NumPy 1",
        ),
        # The last bit of `info["prob"]` differs.
        pytest.param(REAL["gymnasium"], 1e-16, "FrozenLake-v1 FrozenLake8x8-v1", id="FrozenLake"),
    ],
)
def test_old_ids_play_the_same_episodes(on_both, requirements, tolerance, ids):
    real, ours = map(json.loads, on_both(requirements, "episodes.py", *ids.split()))
    for env_id in ids.split():
        expected = pytest.approx(leaves(real[env_id]), abs=tolerance)
        assert leaves(ours[env_id]) == expected, env_id


@pytest.mark.parametrize(
    ("requirements", "arguments"),
    [
        (REAL["gymnasium"], "gymnasium on-policy CartPole-v1 400"),
        (REAL["gymnasium"], "gymnasium on-policy Hopper-v4 300"),
        (REAL["gymnasium"], "gymnasium async LunarLander-v2 300"),
        (REAL["gymnasium"], "gymnasium replay InvertedPendulum-v4 200"),
        (NUMPY_1, "gymnasium on-policy BreakoutNoFrameskip-v4 350"),
        (NUMPY_1, "gymnasium on-policy BreakoutDeterministic-v4 350"),
        (REAL["gym"], "gym on-policy CartPole-v1 400"),
    ],
)
def test_training_scripts_print_the_same_returns(on_both, requirements, arguments):
    real, ours = on_both(requirements, "trainer.py", *arguments.split())
    assert real.count("return=") >= 3
    assert ours == real
