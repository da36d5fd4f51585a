import gymcore as gym
from gymcore_ray.distributions import needed_for


def test_a_node_needs_the_bridge_for_an_env_that_comes_through_it():
    assert needed_for(gym.spec("gymnasium/CartPole-v1"), ()).keys() == {
        "gymcore",
        "gymcore-gymnasium",
    }
    assert "gymcore-gymnasium" not in needed_for(gym.spec("CartPole-v1"), ())


def test_a_node_needs_the_plugin_of_a_wrapper_that_was_recorded_by_name():
    recorded = gym.WrapperSpec("ALE/Any", "gymcore:wrap", {})
    assert "gymcore-atari" in needed_for(gym.spec("CartPole-v1"), [recorded])
