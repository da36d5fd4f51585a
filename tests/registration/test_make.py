import threading

import gymnasium
import numpy as np
import pytest

import gymcore as gym
from gymcore import error
from gymcore.envs.registration import find_highest_version, get_env_id, parse_env_id
from gymcore.vector import SyncVectorEnv
from tests.support.compare import assert_same_run
from tests.support.envs import Scripted


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"max_episode_steps": -1},
        {"disable_env_checker": True},
        {"render_mode": "rgb_array_list"},
    ],
)
def test_make_stacks_wrappers_as_gymnasium_does(arguments):
    ours, theirs = (library.make("CartPole-v1", **arguments) for library in (gym, gymnasium))
    assert str(ours) == str(theirs)
    for name in ("id", "kwargs", "max_episode_steps", "order_enforce", "disable_env_checker"):
        assert getattr(ours.spec, name) == getattr(theirs.spec, name)
        assert getattr(ours.unwrapped.spec, name) == getattr(theirs.unwrapped.spec, name)


@pytest.mark.parametrize("env_id", ["A", "A-v0", "my-space/A.b-v12", "A-v1-v2", "A-vx"])
def test_ids_parse_as_gymnasiums_do(env_id):
    assert parse_env_id(env_id) == gymnasium.envs.registration.parse_env_id(env_id)
    assert get_env_id(*parse_env_id(env_id)) == env_id


@pytest.mark.parametrize(
    ("typed", "kind", "meant"),
    [
        ("cartpole-v1", error.NameNotFound, "CartPole-v1"),
        ("CARTPOLE-V0", error.NameNotFound, "CartPole-v0"),
        ("Cart Pole-v1", error.NameNotFound, "CartPole-v1"),
        (" CartPole-v1\n", error.NameNotFound, "CartPole-v1"),
        ("CartPole_v1", error.NameNotFound, "CartPole-v1"),
        ("CartPolev0", error.NameNotFound, "CartPole-v0"),
        ("CartPole\u2013v1", error.NameNotFound, "CartPole-v1"),
        ("mountain_car_continuous", error.NameNotFound, "MountainCarContinuous-v0"),
        ("Pendulm-v0", error.NameNotFound, "Pendulum-v1"),
        ("classic/CartPole-v1", error.NamespaceNotFound, "CartPole-v1"),
        ("CartPole-v7", error.VersionNotFound, "CartPole-v1"),
        ("Pendulum-v0", error.DeprecatedEnv, "Pendulum-v1"),
        ("Mine/Grid-v2", error.NamespaceNotFound, "mine/Grid-v2"),
        ("mine/grid_v2", error.NameNotFound, "mine/Grid-v2"),
        ("Grid-v2", error.NameNotFound, "mine/Grid-v2"),
    ],
)
def test_a_mistyped_id_gets_the_right_one_suggested(typed, kind, meant):
    gym.register("mine/Grid-v2", Scripted)
    for find in (gym.make, gym.make_vec, gym.spec):
        with pytest.raises(kind, match=f"Did you mean '{meant}'"):
            find(typed)


@pytest.mark.parametrize("env_id", ["", "/", "a/b/c", ":CartPole-v1", ".x:A", "A" * 257, None, 3])
def test_malformed_ids(env_id):
    with pytest.raises(error.Error):
        gym.make(env_id)
    assert env_id not in gym.registry


def test_old_and_unversioned_ids_warn():
    with pytest.warns(DeprecationWarning, match="CartPole-v1") as caught:
        gym.make_vec("CartPole-v0", 3, "sync")
    assert len(caught) == 1
    with pytest.warns(UserWarning, match="CartPole-v1"):
        assert gym.make("CartPole").spec.id == "CartPole-v1"
    assert find_highest_version(None, "CartPole") == 1


@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
@pytest.mark.parametrize(
    ("arguments", "kind"),
    [
        ({"max_episode_steps": 0}, ValueError),
        ({"max_episode_steps": -2}, ValueError),
        ({"max_episode_steps": 2.5}, TypeError),
        ({"max_episode_steps": True}, TypeError),
        ({"render_mode": "rgb"}, error.UnsupportedMode),
        ({"render_mode": 1}, error.UnsupportedMode),
        ({"gravity": 1}, TypeError),
    ],
)
def test_bad_arguments(make, arguments, kind):
    with pytest.raises(kind, match=next(iter(arguments))):
        make("CartPole-v1", **arguments)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((0,), "num_envs: expected at least 1"),
        ((2.0,), "num_envs: expected an integer"),
        ((None,), "num_envs: expected an integer"),
        ((2**24 + 1,), "at most 16,777,216"),
        ((65_537, "sync"), "at most 65,536"),
        ((2, "Sync"), "Did you mean 'sync'"),
        ((2, None, {"autoreset_mode": "same"}), "SameStep"),
        ((2, None, None, gym.Wrapper), "wrappers: expected a list"),
        ((2, None, None, ["TimeLimt"]), "Did you mean 'TimeLimit'"),
    ],
)
def test_bad_batches(arguments, message):
    with pytest.raises(error.Error, match=message):
        gym.make_vec("CartPole-v1", *arguments)


def test_rendering_modes_that_make_adds():
    gym.register("Drawn-v0", Scripted)
    env = gym.make("Drawn-v0", render_mode="rgb_array_list")
    env.reset()
    env.step(0)
    assert [frame[0, 0, 0] for frame in env.render()] == [0, 1]
    assert env.render() == []
    with gym.make("Drawn-v0", render_mode="human") as env:
        env.reset()
        env.step(0)
        assert (env.render_mode, env.render()) == ("human", None)
    assert Scripted.metadata["render_modes"] == ["rgb_array"]


def test_register_and_the_registry():
    with gym.namespace("mine"):
        gym.register("A-v0", Scripted, kwargs={"info": {"list": []}})
    gym.make("mine/A-v0").unwrapped.info["list"].append(1)
    assert gym.spec("mine/A-v0").kwargs == {"info": {"list": []}}
    assert {"mine/A-v0", "CartPole-v1"} <= set(gym.registry)
    with pytest.raises(error.RegistrationError, match="mine/A-v0"):
        gym.register("mine/A", Scripted)
    with pytest.warns(UserWarning, match="Overriding"):
        gym.register("mine/A-v0", Scripted)
    del gym.registry["mine/A-v0"]
    assert gym.registry.get("mine/A-v0") is None


def test_a_namespace_ends_with_its_block_and_belongs_to_its_thread():
    def register_inside():
        with gym.namespace("mine"):
            other = threading.Thread(target=gym.register, args=("Other-v0", Scripted))
            other.start()
            other.join()
            gym.register("Bad-v0")

    with pytest.raises(ValueError, match="entry_point"):
        register_inside()
    gym.register("After-v0", Scripted)
    assert {"Other-v0", "After-v0"} <= set(gym.registry)


def test_a_module_prefix_is_imported(site):
    site.write(
        "extra.py", "import gymcore\ngymcore.register('E-v0', 'tests.support.envs:Scripted')"
    )
    site.run("""
        assert gym.make("extra:E-v0").spec.id == "E-v0"
        with raises(ModuleNotFoundError, "absent"):
            gym.make("absent:E-v0")
    """)


def test_an_entry_point_into_gymnasium_means_ours():
    gym.register("Long-v0", "gymnasium.envs.classic_control:CartPoleEnv", max_episode_steps=9)
    assert_same_run(gym.make("Long-v0"), gymnasium.make("CartPole-v1", max_episode_steps=9))


def test_arguments_that_cannot_be_copied_are_passed_on():
    lock = threading.Lock()
    gym.register("Locked-v0", Scripted, kwargs={"info": {"lock": lock}})
    assert gym.make("Locked-v0").spec.kwargs["info"]["lock"] is lock


def test_the_default_backend_follows_the_arguments():
    for arguments in (
        {"wrappers": [gym.Wrapper]},
        {"render_mode": "human"},
        {"render_mode": "rgb_array_list"},
        {"vector_kwargs": {"observation_mode": "different"}},
    ):
        with gym.make_vec("CartPole-v1", np.int64(2), **arguments) as envs:
            assert isinstance(envs, SyncVectorEnv)


def test_a_plugins_own_batch_is_used_when_it_takes_the_arguments():
    class Own(SyncVectorEnv):
        def __init__(self, num_envs, length=3):
            super().__init__([lambda: Scripted(length=length)] * num_envs)

    gym.register("Own-v0", Scripted, vector_entry_point=Own)
    assert type(gym.make_vec("Own-v0", 2, length=5)) is Own
    assert type(gym.make_vec("Own-v0", 2, max_episode_steps=2)) is SyncVectorEnv
    with pytest.raises(error.Error, match="max_episode_steps"):
        gym.make_vec("Own-v0", 2, gym.VectorizeMode.VECTOR_ENTRY_POINT, max_episode_steps=2)


def test_arguments_win_over_a_batchs_spec():
    spec = gym.make_vec("CartPole-v1", 3, "sync").spec
    assert [gym.make_vec(spec, *given).num_envs for given in ((), (1,), (5,))] == [3, 1, 5]


def test_pprint_registry_groups_by_plugin(capsys):
    gym.register("mine/A-v0", Scripted)
    gym.pprint_registry()
    sections = capsys.readouterr().out.split("\n\n")
    [classic] = [text for text in sections if "gymcore-classic-control 0." in text]
    assert "CartPole-v1" in classic
    assert sections[-1].split("\n")[1] == "mine/A-v0"
    text = gym.pprint_registry(exclude_namespaces=["mine", "classic_control"], disable_print=True)
    assert "mine/" not in text
    assert "CartPole" not in text
    assert "mine/" not in gym.pprint_registry(exclude_namespaces="mine", disable_print=True)


@pytest.mark.parametrize(("limit", "ends"), [(8, [8]), (-1, [])])
def test_a_new_time_limit_replaces_every_limit_in_the_spec(limit, ends):
    inner = gym.wrappers.ClipAction(gym.make("Pendulum-v1", max_episode_steps=5))
    env = gym.make(gym.wrappers.TimeLimit(inner, 3).spec, max_episode_steps=limit)
    env.reset(seed=0)
    assert [step for step in range(1, 9) if env.step([0.0])[3]] == ends
