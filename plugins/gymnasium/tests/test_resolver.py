import gymnasium
import pytest

import gymcore as gym
from gymcore.error import UnregisteredEnv
from tests.support.compare import assert_same_run


def test_their_env_runs_here_as_it_does_there(walks):
    env = gym.make("Walk-v2")
    assert isinstance(env, gym.Env)
    assert (env.spec.id, env.spec.max_episode_steps, env.unwrapped.stride) == ("Walk-v2", 6, 1.5)
    assert_same_run(env, gymnasium.make("Walk-v2"))
    changes = {"stride": 0.01, "max_episode_steps": 20}
    assert_same_run(gym.make("Walk-v2", **changes), gymnasium.make("Walk-v2", **changes))


def test_it_works_under_our_wrappers_and_from_its_spec(walks):
    env = gym.wrappers.FilterObservation(gym.make("walks:Walk-v2"), ["place"])
    env = gym.wrappers.FlattenObservation(env)
    assert env.observation_space == gym.spaces.Box(-99, 99, (1,))
    assert_same_run(gym.make(gym.EnvSpec.from_json(env.spec.to_json())), env)


def test_it_gets_the_list_render_mode(walks):
    env = gym.make("Walk-v2", render_mode="ansi_list")
    goal = env.reset(seed=0)[0]["goal"]
    env.step(0)
    assert env.render() == [goal, goal]


@pytest.mark.parametrize(
    ("backend", "options"), [(None, {}), ("sync", {}), ("async", {"context": "spawn"})]
)
def test_it_runs_on_each_backend(walks, backend, options):
    with gym.make_vec("Walk-v2", 2, backend, options) as envs:
        assert_same_run(envs, gymnasium.make_vec("Walk-v2", 2))


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    "announce", ["import walks; gym.register_envs(walks)", "gym.spec('walks:Walk-v2')"]
)
def test_a_spawned_worker_finds_an_id_that_its_parent_imported(site, announce):
    site.run(f"""
        {announce}
        with gym.vector.AsyncVectorEnv([lambda: gym.make("Walk-v2")] * 2, context="spawn") as envs:
            assert envs.get_attr("stride") == (1.5, 1.5)
    """)


def test_an_unknown_id_imports_no_gymnasium_and_ours_still_register_later(site):
    site.run("""
        with raises(gym.error.NameNotFound):
            gym.make("Nothing-v0")
        assert "GymV21Environment-v0" in list(gym.registry)
        assert "gymnasium" not in sys.modules
        import gymnasium
        assert gymnasium.make("gymcore_gymnasium:gymcore/ALE.Pong-v5").action_space.n == 6
    """)


def test_later_and_unlisted_envs_are_registered_on_request(site):
    site.run("""
        import gymnasium, gymcore_gymnasium
        gym.register("mine/Short-v0", "gymcore.envs.classic_control:CartPoleEnv", 3.0)
        gymcore_gymnasium.register_with_gymnasium()
        assert gymnasium.make("gymcore/mine.Short-v0").spec.reward_threshold == 3.0
        gymcore_gymnasium.register_with_gymnasium("PongNoFrameskip-v4")
        assert gymnasium.spec("gymcore/PongNoFrameskip-v4").kwargs["frameskip"] == 1
    """)


def test_their_envs_never_stand_in_for_a_missing_plugin(site):
    site.run(
        """
        import ale_py, gymnasium, walks
        gymnasium.register("CartPole-v7", walks.Walk)
        for env_id in ("CartPole-v1", "CartPole-v7", "ALE/Pong-v5", "ale_py:Pong-v4",
                       "PongNoFrameskip-v4", "phys2d/CartPole-v1"):
            with raises(gym.error.UnregisteredEnv):
                gym.make(env_id)
        assert isinstance(gym.make("gymnasium/ALE.Pong-v5").unwrapped.bridged, ale_py.AtariEnv)
        """,
        GYMCORE_DISABLE_PLUGINS="gymcore-classic-control,gymcore-atari",
    )


def test_the_gymnasium_namespace_asks_for_their_own(site):
    site.run("""
        env = gym.make("gymnasium/CartPole-v1")
        assert type(env.unwrapped.bridged).__module__ == "gymnasium.envs.classic_control.cartpole"
        assert (env.spec.id, env.spec.max_episode_steps) == ("gymnasium/CartPole-v1", 500)
        again = gym.make(gym.EnvSpec.from_json(env.spec.to_json()))
        assert type(again.unwrapped.bridged) is type(env.unwrapped.bridged)
    """)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("Walk-v1", "Walk-v2"),
        ("town/Erand-v0", "town/Errand-v0"),
        ("gymnasium/CartPol-v1", "gymnasium/CartPole-v1"),
        ("tabular/Blackjack-v0", "gymnasium/tabular.Blackjack-v0"),
        ("CartPol-v1", "CartPole-v1"),
    ],
)
def test_a_slip_gets_the_right_id_suggested(walks, typed, meant):
    with pytest.raises(UnregisteredEnv, match=f"Did you mean '{meant}'"):
        gym.make(typed)


def test_without_the_bridge_their_id_says_what_to_install(site):
    # A distribution with its name and no entry points, earlier on the path, hides it.
    site.write("gymcore_gymnasium-0.dist-info/METADATA", "Name: gymcore-gymnasium\nVersion: 0\n")
    site.run("""
        with raises(gym.error.NameNotFound, "Gymnasium has 'Walk-v2'", "./plugins/gymnasium"):
            gym.make("walks:Walk-v2")
    """)
