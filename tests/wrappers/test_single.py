import copy
import pickle
from functools import partial

import gymnasium
import numpy as np
import pytest

import gymcore as gym
from gymcore import wrappers
from gymcore.error import DeprecatedWrapper, InvalidAction
from tests.support.compare import assert_same, assert_same_from_here, assert_same_run
from tests.support.envs import Scripted
from tests.support.stacks import STACKS, build

stacks = pytest.mark.parametrize(
    ("env_id", "layers"), STACKS, ids=["+".join(name for name, *_ in s[1]) for s in STACKS]
)


@stacks
@pytest.mark.filterwarnings("ignore:.*WARN")
def test_equals_gymnasium(env_id, layers):
    ours, theirs = build(gym, env_id, layers), build(gymnasium, env_id, layers)
    assert repr(ours.observation_space) == repr(theirs.observation_space)
    assert repr(ours.action_space) == repr(theirs.action_space)
    ours, theirs = (
        library.wrappers.TransformReward(env, float)
        for library, env in ((gym, ours), (gymnasium, theirs))
    )
    assert_same_run(ours, theirs, 210)


@stacks
def test_its_spec_builds_it_again_through_json(env_id, layers):
    env = build(gym, env_id, layers)
    again = gym.make(gym.EnvSpec.from_json(env.spec.to_json()))
    assert (str(again), again.spec) == (str(env), env.spec)
    assert_same_run(again, env, 30)


@stacks
def test_copies_continue_exactly(env_id, layers):
    env = build(gym, env_id, layers)
    assert_same_run(env, build(gym, env_id, layers), 5)
    assert_same_from_here(copy.deepcopy(env), pickle.loads(pickle.dumps(env)), 20)
    assert_same_from_here(copy.deepcopy(env), env, 20)


@pytest.mark.parametrize(
    ("name", "args"),
    [
        ("AddWhiteNoise", (0.3,)),
        ("AddWhiteNoise", (0.5, True)),
        ("ObstructView", (0.4, 3)),
        ("ObstructView", (0.3, 2, True)),
    ],
)
def test_noise_equals_gymnasiums(name, args):
    ours, theirs = (build(library, "Picture", [(name, args, {})]) for library in (gym, gymnasium))
    for env in (ours, theirs):
        env.reset(seed=0)
    assert_same(ours.render(), theirs.render().astype(np.uint8))
    assert gym.make(ours.spec).spec == ours.spec


@pytest.mark.parametrize(
    "arguments", [{}, {"render_only": False, "render_key": "a", "obs_key": "b"}]
)
def test_add_render_observation(arguments):
    layers = [("AddRenderObservation", (), arguments)]
    assert_same_run(*(build(library, "Picture", layers) for library in (gym, gymnasium)), 3)


def test_transform_wrappers():
    env = wrappers.TransformAction(gym.make("CartPole-v1"), lambda name: name == "right", None)
    env = wrappers.TransformObservation(env, np.sign, gym.spaces.Box(-1, 1, (4,)))
    env = gym.make(wrappers.TransformReward(env, lambda reward: 5 * reward).spec)
    env.reset(seed=0)
    observation, reward, *_ = env.step("right")
    assert (observation[1], reward) == (1, 5)


@pytest.mark.parametrize("inner", [lambda env: env, wrappers.Autoreset])
def test_episode_statistics(inner):
    env = wrappers.RecordEpisodeStatistics(inner(Scripted(reward=np.uint8(200))), 2, "stats")
    env.reset()
    for _ in range(3):
        infos = [env.step(0)[4] for _ in range(3)]
        assert infos[:2] == [{}, {}]
        assert (infos[2]["stats"]["r"], infos[2]["stats"]["l"]) == (600, 3)
        env.step(0) if isinstance(env.env, wrappers.Autoreset) else env.reset()
    assert (env.episode_count, list(env.return_queue), list(env.length_queue)) == (
        3,
        [600] * 2,
        [3] * 2,
    )


def test_discretizers_revert():
    binned = wrappers.DiscretizeObservation(gym.make("Pendulum-v1"), (2, 4, 8))
    low, high = binned.revert_observation(binned.observation(np.float32([0.5, -0.7, 3])))
    assert (low.tolist(), high.tolist()) == ([0, -1, 2], [1, -0.5, 4])
    acting = wrappers.DiscretizeAction(gym.make("Pendulum-v1"), 4)
    assert [acting.revert_action(acting.action(k) + 0.4) for k in range(4)] == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("wrap", "bad"),
    [
        (wrappers.ClipAction, [np.nan]),
        (wrappers.ClipAction, 0.5),
        (partial(wrappers.RescaleAction, min_action=0, max_action=1), [0, 1]),
        (partial(wrappers.DiscretizeAction, bins=3), 3),
        (partial(wrappers.StickyAction, repeat_action_probability=0.9), [np.nan]),
        (partial(wrappers.TimeAwareObservation, flatten=False), [np.nan]),
    ],
)
def test_a_bad_action_is_not_hidden_and_changes_nothing(wrap, bad):
    env, twin = (wrap(gym.make("Pendulum-v1")) for _ in range(2))
    assert_same_run(env, twin, 3)
    with pytest.raises(InvalidAction):
        env.step(bad)
    assert_same_from_here(env, twin, 10)


@pytest.mark.parametrize(
    ("name", "args"),
    [
        ("ClipAction", ()),
        ("ClipReward", ()),
        ("ClipReward", (1, 0)),
        ("DelayObservation", (-1,)),
        ("DelayObservation", (1.5,)),
        ("DiscretizeObservation", (3,)),
        ("FilterObservation", (["a"],)),
        ("FrameStackObservation", (0,)),
        ("GrayscaleObservation", ()),
        ("MaxAndSkipObservation", (1,)),
        ("NormalizeObservation", (0,)),
        ("NormalizeReward", (1.5,)),
        ("RecordVideo", ("unused",)),
        ("RenderCollection", ()),
        ("RepeatAction", (0,)),
        ("RescaleObservation", (0, 1)),
        ("ReshapeObservation", ((3,),)),
        ("ResizeObservation", ((2, 2),)),
        ("StickyAction", (1.0,)),
        ("StickyAction", (0.5, (3, 2))),
    ],
)
def test_bad_arguments_raise_what_gymnasium_raises(name, args):
    caught = []
    for library in (gym, gymnasium):
        with pytest.raises((ValueError, TypeError, gymnasium.error.Error)) as failure:
            getattr(library.wrappers, name)(library.make("CartPole-v1"), *args)
        caught.append(failure)
    assert caught[1].typename in [cls.__name__ for cls in caught[0].type.__mro__]
    assert "expected" in str(caught[0].value)


def test_every_gymnasium_wrapper_is_here():
    assert set(wrappers.__all__) == {*gymnasium.wrappers.__all__, "LinearReward"}
    assert set(wrappers.vector.__all__) == {
        *gymnasium.wrappers.vector.__all__,
        "FrameStackObservation",
        "LinearReward",
    }


def test_removed_names_point_to_their_replacements():
    for name, new in {
        "FrameStack": "FrameStackObservation",
        "GrayScaleObservation": "GrayscaleObservation",
        "AutoResetWrapper": "Autoreset",
        "Monitor": "RecordVideo",
    }.items():
        assert not hasattr(wrappers, name)
        with pytest.raises(AttributeError, match=new):
            getattr(wrappers, name)
        with pytest.raises(DeprecatedWrapper, match=new):
            exec(f"from gymcore.wrappers import {name}")
    with pytest.raises(AttributeError, match="make_vec"):
        gym.vector.make("CartPole-v1")


def test_importing_every_wrapper_needs_no_extra(site):
    for module in ("cv2", "av", "pygame", "array_api_compat", "torch", "jax"):
        site.write(f"{module}.py", "raise ImportError('not here')")
    site.run("""
        from gymcore.wrappers.vector import *
        from gymcore.wrappers import *
        import gymcore.utils.play, gymcore.utils.save_video
        from tests.support.envs import Scripted
        env = Scripted(render_mode="rgb_array", space=gym.spaces.Box(0, 255, (2, 2), "uint8"))
        for extra, attempt in {
            "images": lambda: ResizeObservation(env, (1, 1)),
            "video": lambda: RecordVideo(env, "videos"),
            "arrays": lambda: NumpyToTorch(env),
            "render": lambda: HumanRendering(env).reset(),
        }.items():
            with raises(gym.error.DependencyNotInstalled, f"gymcore[{extra}]"):
                attempt()
    """)
