"""Whatever takes one of gymcore's objects takes Gymnasium's too."""

import functools
import inspect

import gymnasium
import numpy as np
import pytest
from hypothesis import given

import gymcore as gym
import gymcore_gymnasium as bridge
from gymcore.testing import run_checks
from gymcore.utils.env_checker import check_env
from tests.support.compare import assert_same, assert_same_run
from tests.support.strategies import fixed_spaces


def both(name, *arguments, env_id="Pendulum-v1"):
    return name, env_id, lambda library: arguments


SINGLE = [
    both("Autoreset"),
    both("ClipAction"),
    both("ClipReward", -1, 0),
    both("DelayObservation", 2),
    both("DiscretizeAction", 3),
    both("DiscretizeObservation", 3),
    both("DtypeObservation", np.float64),
    both("FilterObservation", [0], env_id="Blackjack-v1"),
    both("FlattenObservation", env_id="Blackjack-v1"),
    both("FrameStackObservation", 3),
    both("MaxAndSkipObservation", 2),
    both("NormalizeObservation"),
    both("NormalizeReward"),
    both("OrderEnforcing"),
    both("PassiveEnvChecker"),
    both("RescaleAction", 0, 1),
    both("RescaleObservation", 0, 1),
    both("ReshapeObservation", (3, 1)),
    both("StickyAction", 0.5),
    both("TimeAwareObservation"),
    both("TimeLimit", 7),
    both("TransformReward", abs),
    ("TransformAction", "Pendulum-v1", lambda lib: (np.sin, lib.spaces.Box(-9, 9, (1,)))),
    ("TransformObservation", "Pendulum-v1", lambda lib: (abs, lib.spaces.Box(0, 8, (3,)))),
]


@pytest.mark.parametrize(("name", "env_id", "arguments"), SINGLE, ids=[each[0] for each in SINGLE])
def test_our_wrapper_does_to_their_env_what_it_does_to_ours(name, env_id, arguments):
    mixed, ours = (
        getattr(gym.wrappers, name)(library.make(env_id), *arguments(library))
        for library in (gymnasium, gym)
    )
    assert (mixed.observation_space, mixed.action_space) == (
        ours.observation_space,
        ours.action_space,
    )
    assert_same_run(mixed, ours, steps=20, rtol=1e-5)


def without_arguments(module):
    for name in sorted(set(module.__all__) - {"vector"}):
        if "Jax" not in name and "Torch" not in name:
            parameters = list(inspect.signature(getattr(module, name)).parameters.values())[1:]
            if all(each.default is not each.empty for each in parameters):
                yield name


@pytest.mark.parametrize("module", [gym.wrappers, gym.wrappers.vector], ids=["single", "vector"])
def test_no_wrapper_treats_their_env_otherwise_than_ours(module):
    def outcome(name, library):
        build = library.make if module is gym.wrappers else library.make_vec
        try:
            wrapped = getattr(module, name)(build("Pendulum-v1", render_mode="rgb_array"))
        except gym.error.Error as refusal:
            return type(refusal)
        wrapped.reset(seed=0)
        wrapped.step(wrapped.action_space.sample())
        wrapped.close()
        return wrapped.observation_space, wrapped.action_space

    names = list(without_arguments(module))
    assert len(names) > 8
    assert [name for name in names if outcome(name, gymnasium) != outcome(name, gym)] == []


@pytest.mark.parametrize("backend", [gym.vector.SyncVectorEnv, gym.vector.AsyncVectorEnv])
def test_our_batches_take_their_envs_and_their_modes(backend):
    makers = [functools.partial(gymnasium.make, "CartPole-v1")] * 2
    mode = gymnasium.vector.AutoresetMode.SAME_STEP
    with backend(makers, autoreset_mode=mode) as envs:
        assert envs.metadata["autoreset_mode"] is gym.vector.AutoresetMode.SAME_STEP
        assert_same_run(envs, gymnasium.vector.SyncVectorEnv(makers, autoreset_mode=mode))


def test_make_vec_takes_their_enums():
    options = {"autoreset_mode": gymnasium.vector.AutoresetMode.DISABLED}
    envs = gym.make_vec("CartPole-v1", 2, gymnasium.VectorizeMode.SYNC, options)
    assert isinstance(envs, gym.vector.SyncVectorEnv)
    assert envs.metadata["autoreset_mode"] is gym.vector.AutoresetMode.DISABLED
    with pytest.raises(ValueError, match="autoreset_mode: expected one of"):
        gym.vector.AutoresetMode(gymnasium.VectorizeMode.SYNC)


class Halve(gymnasium.ObservationWrapper, gymnasium.utils.RecordConstructorArgs):
    def __init__(self, env):
        gymnasium.utils.RecordConstructorArgs.__init__(self)
        gymnasium.ObservationWrapper.__init__(self, env)

    def observation(self, observation):
        return observation / 2


@pytest.mark.parametrize(
    "wrapper",
    [
        Halve,
        gymnasium.wrappers.FlattenObservation,
        functools.partial(gymnasium.wrappers.FrameStackObservation, stack_size=2),
        lambda env: gym.wrappers.ClipReward(gymnasium.wrappers.TimeLimit(env, 5), 0, 0.5),
    ],
)
@pytest.mark.parametrize("backend", ["sync", "async"])
def test_make_vec_takes_their_wrappers_among_ours(wrapper, backend):
    wrappers = [gym.wrappers.NormalizeReward, wrapper, gym.wrappers.FlattenObservation]
    with gym.make_vec("CartPole-v1", 2, backend, wrappers=wrappers) as envs:
        single = functools.reduce(
            lambda env, wrap: wrap(bridge.to_gymnasium(env) if wrap is wrapper else env),
            wrappers,
            gym.make("CartPole-v1"),
        )
        assert_same(envs.reset(seed=3)[0][1], single.reset(seed=4)[0])
        for _ in range(5):
            assert_same([each[1] for each in envs.step([0, 1])[:4]], single.step(1)[:4])


def test_their_wrappers_own_error_comes_through():
    with pytest.raises(ValueError, match="stack_size"):
        gym.make_vec(
            "CartPole-v1", wrappers=[lambda env: gymnasium.wrappers.FrameStackObservation(env, 0)]
        )


def test_their_wrapper_directly_around_ours_says_how_to_mend_it():
    def both_libraries(env):
        return gymnasium.wrappers.TimeLimit(gym.wrappers.ClipReward(env, 0, 1), 5)

    with pytest.raises(TypeError, match="List the two separately"):
        gym.make_vec("CartPole-v1", wrappers=[both_libraries])


def test_a_vector_wrapper_applies_their_wrapper_to_each_env():
    envs = gym.wrappers.vector.VectorizeTransformObservation(gym.make_vec("CartPole-v1", 3), Halve)
    assert_same(envs.reset(seed=0)[0], gym.make_vec("CartPole-v1", 3).reset(seed=0)[0] / 2)


def test_their_specs_are_made_and_registered():
    theirs = gymnasium.wrappers.TimeAwareObservation(gymnasium.make("CartPole-v1"))
    assert_same_run(gym.make(theirs.spec), theirs)
    assert_same_run(gym.make_vec(theirs.spec, 2), gymnasium.make_vec(theirs.spec, 2, "sync"))
    flatten = gymnasium.wrappers.FlattenObservation.wrapper_spec()
    spec = gym.EnvSpec("Flat-v0", gym.spec("Taxi-v4").entry_point, additional_wrappers=[flatten])
    assert gym.make(spec).observation_space.shape == (500,)


def test_their_class_is_an_entry_point(walks):
    spec = gym.EnvSpec("Stroll-v0", walks.Walk, max_episode_steps=6, kwargs={"stride": 1.5})
    assert_same_run(gym.make(spec), gymnasium.make("Walk-v2"))
    assert_same_run(gym.make_vec(spec, 2), gymnasium.make_vec("Walk-v2", 2))


def test_check_env_judges_their_env(walks):
    check_env(gymnasium.make("Taxi-v4").unwrapped, skip_render_check=True)
    forgetful = type("Forgetful", (walks.Walk,), {"seen": lambda self: {"place": 1e3}})
    with pytest.raises(gym.error.Error, match="observation"):
        check_env(forgetful())


def test_the_snapshot_checks_do_not_apply_to_their_env(walks):
    outcomes = list(run_checks("Walk-v2"))
    assert [each for each in outcomes if each.status == "failed"] == []
    snapshots = {each.status for each in outcomes if "snapshot" in each.check}
    assert snapshots == {"not applicable"}


def test_our_env_may_have_their_spaces():
    class Mixed(gym.Env):
        observation_space = gymnasium.spaces.Dict(at=gymnasium.spaces.Discrete(3))
        action_space = gymnasium.spaces.Discrete(2)

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            return {"at": 2}, {}

        def step(self, action):
            return {"at": int(action)}, 0.0, False, False, {}

    spec = gym.EnvSpec("Mixed-v0", Mixed)
    check_env(Mixed(), skip_render_check=True)
    assert gym.wrappers.FlattenObservation(Mixed()).reset()[0].tolist() == [0, 0, 1]
    envs = gym.make_vec(spec, 2)
    envs.reset(seed=0)
    assert envs.step([0, 1])[0]["at"].tolist() == [0, 1]


@given(fixed_spaces)
def test_the_space_functions_take_their_spaces(recipe):
    theirs, ours = recipe(gymnasium), recipe(gym)
    sample = ours.sample()
    assert gym.spaces.Dict(part=theirs) == gym.spaces.Dict(part=ours)
    assert gym.spaces.Tuple([theirs]) == gym.spaces.Tuple([ours])
    assert gym.spaces.flatten_space(theirs) == gym.spaces.flatten_space(ours)
    assert_same(gym.spaces.flatten(theirs, sample), gym.spaces.flatten(ours, sample))
    utils = gym.vector.utils
    assert utils.batch_space(theirs, 2) == utils.batch_space(ours, 2)
    assert_same(utils.create_empty_array(theirs, 2), utils.create_empty_array(ours, 2))


def test_the_wrong_kind_of_their_object_is_still_refused():
    with pytest.raises(TypeError, match=r"expected a gymcore\.Env"):
        gym.wrappers.ClipAction(gymnasium.make_vec("Pendulum-v1", 2))
    with pytest.raises(TypeError, match="expected a space"):
        gym.spaces.flatdim(gymnasium.make("Pendulum-v1"))


REFUSED = """
    import gymnasium
    for attempt in (
        lambda: gym.wrappers.ClipAction(gymnasium.make("Pendulum-v1")),
        lambda: gym.vector.SyncVectorEnv([lambda: gymnasium.make("Pendulum-v1")]),
        lambda: gym.make_vec("CartPole-v1", 2, wrappers=[gymnasium.wrappers.FlattenObservation]),
        lambda: gym.make(gymnasium.spec("Pendulum-v1")),
        lambda: gym.spaces.Tuple([gymnasium.spaces.Discrete(2)]),
        lambda: gym.vector.AutoresetMode(gymnasium.vector.AutoresetMode.DISABLED),
    ):
        with raises(gym.error.Error, {advice!r}):
            attempt()
        assert "base class" not in str(raises.error)
"""


def test_without_the_bridge_the_error_says_to_install_it(site):
    site.write("gymcore_gymnasium-0.dist-info/METADATA", "Name: gymcore-gymnasium\nVersion: 0\n")
    site.run(REFUSED.format(advice="pip install . ./plugins/gymnasium"))


def test_with_the_bridge_turned_off_the_error_says_so(site):
    variable = "GYMCORE_DISABLE_PLUGINS"
    site.run(REFUSED.format(advice=variable), **{variable: "gymcore-gymnasium"})


def test_a_refusal_imports_no_gymnasium(site):
    site.run("""
        with raises(TypeError, "expected a gymcore.Env"):
            gym.wrappers.ClipAction("Pendulum-v1")
        assert "gymnasium" not in sys.modules
    """)
