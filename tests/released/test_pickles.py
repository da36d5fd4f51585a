"""A new pickle names nothing that a later release is free to move."""

import copy
import dataclasses
import fractions
import functools
import importlib
import io
import pickle
import pickletools
import subprocess
import sys

import gymnasium
import numpy as np
import pytest

import gymcore as gym
from gymcore import wrappers
from gymcore.envs.registration import plugin_specs
from gymcore.utils.pickling import pickled_as
from tests.support import stacks, surface
from tests.support.compare import assert_same, assert_same_from_here

pytestmark = pytest.mark.filterwarnings("ignore:.*(succeeded by|had terminated|within the obs)")
FAMILIES = (
    *("classic_control", "toy_text", "box2d", "mujoco"),
    *("atari", "minigrid", "multiagent", "safety"),
)
CLONES = pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])


@functools.cache
def specs_by_class():
    """Return a spec for each entry point of the project's plugins."""
    found = [spec for name in FAMILIES for spec in plugin_specs(f"gymcore-{name}")]
    return {spec.entry_point: spec for spec in reversed(found)}


def is_public(module, name):
    package, _, rest = module.partition(".")
    path = f"{module}.{name}"
    if package == "gymcore":
        return not surface.is_added(path) or path in surface.documented()
    if f"{module}:{name}" in specs_by_class():  # the path of a registered entry point
        return True
    if package == "gymcore_legacy":  # which has the paths of Gymnasium 0.29, and these besides
        return not rest.startswith(("envs.registration.", "vector.adapter")) and "._" not in path
    if not rest or rest == "wrappers":
        return name[0] != "_"
    family = package.removeprefix("gymcore_")
    return not surface.is_added(f"gymcore.envs.{family}.{rest}.{name}")


def internal_names(value):
    # The second protocol writes each class and function as one instruction.
    data = io.BytesIO(pickle.dumps(value, 2))
    names = {arg for op, arg, _ in pickletools.genops(data) if op.name == "GLOBAL"}
    return sorted(n for n in names if n.startswith("gymcore") and not is_public(*n.split()))


def assert_public(env):
    with env:
        found = internal_names(env)
        env.reset(seed=0)
        env.step(env.action_space.sample())
        assert sorted({*found, *internal_names([env, env.spec, gym.snapshot(env)])}) == []


def test_the_scan_notices_an_internal_class():
    cartpole = type(gym.make("CartPole-v1").unwrapped)
    assert len(internal_names([cartpole, cartpole.__base__, gym.Env, gym.Env.__base__])) == 2


@pytest.mark.parametrize("family", FAMILIES)
def test_envs(family):
    specs = [each for path, each in specs_by_class().items() if f"gymcore_{family}" in path]
    assert specs
    for spec in specs:
        if spec.id != "Pusher-v4":  # which needs an older engine
            assert_public(gym.make(spec, render_mode="rgb_array"))


def test_spaces():
    spaces = gym.spaces
    flag = spaces.Discrete(2)
    every = (
        *(spaces.Box(0, 1), spaces.MultiBinary(2), spaces.MultiDiscrete([2]), spaces.Text(2)),
        *(spaces.TextChoice(["a"]), spaces.Graph(flag, flag), spaces.OneOf([flag])),
        *(spaces.Sequence(flag, stack=True), spaces.Dict(a=flag)),
    )
    assert internal_names([space := spaces.Tuple(every), space.sample()]) == []


def test_wrappers():
    for env_id, layers in stacks.STACKS:
        assert_public(stacks.build(gym, env_id, layers))
    for name, kwargs in stacks.LAYERS.items():
        assert_public(gym.wrap(gym.make("CartPole-v1"), name, **kwargs))
    assert_public(wrappers.AtariPreprocessing(gym.make("ALE/Pong-v5", frameskip=1)))
    for name in "AddRenderObservation", "RenderCollection":
        assert_public(gym.wrap(gym.make("CartPole-v1", render_mode="rgb_array"), name))
    for name in "ImgObsWrapper", "RGBImgObsWrapper", "OneHotPartialObsWrapper":
        wrapper = getattr(importlib.import_module("gymcore_minigrid.wrappers"), name)
        assert_public(wrapper(gym.make("MiniGrid/Empty-5x5-v0")))
    flatten = importlib.import_module("gymcore_multiagent").FlattenAgents
    assert_public(flatten(gym.make_vec("MPE/simple_spread-v4", 2, "sync")))


def test_vector_wrappers():
    others = [("CartPole-v1", name, {}) for name in ("NormalizeObservation", "NormalizeReward")]
    for env_id, name, kwargs in (*stacks.VECTOR_FORMS, *others):
        assert_public(gym.wrap(gym.make_vec(env_id, 2, "sync"), name, **kwargs))
    for name in "RecordEpisodeStatistics", "DictInfoToList":
        assert_public(gym.wrap(gym.make_vec("CartPole-v1", 2, "sync"), name))


def test_the_gymnasium_bridge():
    bridge = importlib.import_module("gymcore_gymnasium")
    ours = gym.make("MiniGrid/Empty-5x5-v0"), gym.make_vec("CartPole-v1", 2, "sync")
    theirs = gymnasium.make("CartPole-v1"), gymnasium.make_vec("CartPole-v1", 2)
    envs = [*map(bridge.to_gymnasium, ours), *map(bridge.from_gymnasium, theirs)]
    for each in envs:
        each.reset(seed=0)
    assert internal_names(envs) == []


@pytest.mark.heavy
def test_the_pettingzoo_bridge():
    from pettingzoo.utils.wrappers import BaseParallelWrapper, BaseWrapper

    agents = importlib.import_module("gymcore_multiagent")
    for api, wrapper in ("parallel", BaseParallelWrapper), ("aec", BaseWrapper):
        theirs = agents.to_pettingzoo(gym.make("MPE/simple_spread-v4"), api)
        ours = agents.from_pettingzoo(wrapper(theirs))
        ours.reset(seed=0)
        assert internal_names(ours) == []


def test_the_old_api():
    old = importlib.import_module("gymcore_legacy")
    env = old.wrappers.FrameStack(old.wrappers.NormalizeObservation(old.make("CartPole-v1")), 2)
    assert_public(old.wrappers.RecordEpisodeStatistics(env))
    assert_public(old.vector.make("CartPole-v1", 2, asynchronous=False))


def test_the_wrappers_of_costs():
    safety, env_id = importlib.import_module("gymcore_safety"), "Safety/HopperVelocity-v1"
    assert_public(safety.FiveValueStep(safety.SixValueStep(gym.make(env_id))))
    six = safety.VectorSixValueStep(safety.VectorRecordEpisodeCost(gym.make_vec(env_id, 2)))
    assert_public(safety.VectorFiveValueStep(six))
    for mode in "sync", "vector_entry_point":
        assert_public(gym.make_vec(env_id, 2, mode, wrappers=["Safety/RecordEpisodeCost"]))


@pytest.mark.parametrize(
    "env_id",
    [
        *("CartPole-v1", "Taxi-v4", "Hopper-v5", "LunarLander-v3"),
        pytest.param("MiniGrid/DoorKey-5x5-v0", marks=pytest.mark.exhaustive),
        pytest.param("MPE/simple_spread-v4", marks=pytest.mark.exhaustive),
    ],
)
def test_default_batches(env_id):
    envs = gym.make_vec(env_id, 2)
    assert_public(envs)
    held = gym.make_vec(env_id, 2)
    held.reset(seed=0)
    assert internal_names([held, held.envs]) == []


def test_wrappers_on_whole_arrays():
    layers = {
        **{"RescaleAction": {"min_action": -1.0, "max_action": 1.0}, "ClipAction": {}},
        **{"TransformAction": {"func": np.negative, "action_space": None}},
        **{"TimeLimit": {"max_episode_steps": 5}, "RecordEpisodeStatistics": {}},
        **{"NormalizeObservation": {}, "NormalizeReward": {}, "ClipReward": {"min_reward": -1}},
        **{"TransformObservation": {"func": np.negative, "observation_space": None}},
        **{"TransformReward": {"func": np.negative}, "DelayObservation": {"delay": 1}},
        **{"TimeAwareObservation": {}, "FrameStackObservation": {"stack_size": 2}},
        **{"FlattenObservation": {}},
    }
    specs = [getattr(wrappers, name).wrapper_spec(**kwargs) for name, kwargs in layers.items()]
    assert_public(gym.make_vec("Pendulum-v1", 2, "vector_entry_point", wrappers=specs))


def test_each_fixed_name_is_found_by_a_new_process():
    envs = gym.make_vec("Pendulum-v1", 2, "vector_entry_point", wrappers=["NormalizeReward"])
    parts = [envs, gym.make("MiniGrid/Empty-5x5-v0").unwrapped.grid, gym.snapshot(envs)]
    script = "import pickle, sys; print(len(pickle.load(sys.stdin.buffer)))"
    run = subprocess.run(
        [sys.executable, "-c", script], input=pickle.dumps(parts[::-1]), capture_output=True
    )
    assert run.stdout.strip() == b"3", run.stderr


def test_pickles_and_snapshots_outlast_the_move_of_a_class():
    def build(module, level):
        cls = dataclasses.make_dataclass("Tank", ["level"])
        cls.__module__ = module
        env = gym.make("CartPole-v1").unwrapped
        env.tank = pickled_as("tests.released:tank")(cls)(level)
        return env

    old = build("old_place", 1)
    pickled, saved = pickle.dumps(old), gym.snapshot(old).to_bytes()
    moved = type((new := build("new_place", 2)).tank)
    gym.restore(new, gym.Snapshot.from_bytes(saved))
    assert pickle.loads(pickled).tank == new.tank == moved(1)


def test_a_name_of_a_later_release_is_refused():
    data = pickle.dumps(gym.spec("CartPole-v1")).replace(b"EnvSpec", b"NewSpec")
    with pytest.raises(pickle.UnpicklingError, match=r"'NewSpec'.*newer release"):
        pickle.loads(data)


@CLONES
def test_copies_of_a_new_compiled_batch_draw_their_own_seeds(clone):
    envs = gym.make_vec("CartPole-v1", 2)
    assert not np.array_equal(clone(envs).reset()[0], clone(envs).reset()[0])
    envs.set_attr("np_random", [np.random.default_rng(seed) for seed in range(2)])
    assert np.array_equal(clone(envs).reset()[0], envs.reset()[0])


@CLONES
@pytest.mark.parametrize("mode", ["sync", "compiled"])
def test_what_is_copied_along_with_a_batch_stays_a_part_of_it(clone, mode):
    envs = gym.make_vec("CartPole-v1", 2, mode)
    envs.reset(seed=0)
    envs.get_attr("action_space")[1].seed(5)
    both = (envs, envs.get_attr("state"))
    both = both, clone(both)
    for _, states in both:
        states[1][0] = 1.0
    assert [each.step([0, 0])[0][1, 0] > 0.9 for each, _ in both] == [True, True]
    assert len({each.get_attr("action_space")[1].np_random.random() for each, _ in both}) == 1
    assert_same_from_here(both[0][0], both[1][0], 5)


@CLONES
def test_the_envs_of_a_copied_batch_keep_their_own_attributes(clone):
    first, second = (env.unwrapped for env in clone(gym.make_vec("FrozenLake-v1", 2)).envs)
    assert not np.shares_memory(first.desc, second.desc)


@CLONES
def test_a_batch_is_copied_while_its_class_is_patched(clone, monkeypatch):
    envs = gym.make_vec("CartPole-v1", 2)
    envs.reset(seed=0)
    cls = importlib.import_module("gymcore_classic_control").CartPoleEnv
    step = cls.step
    monkeypatch.setattr(cls, "step", lambda env, act: (step(env, act)[0], 7.0, False, False, {}))
    assert clone(envs).step([0, 0])[1].tolist() == [7, 7]


@pytest.mark.exhaustive
@CLONES
def test_a_compiled_class_is_copied_while_its_envs_cannot_be_compiled(clone):
    envs = gym.make_vec("MiniGrid/Empty-5x5-v0", 2)
    envs.reset(seed=0)
    saved, expected = gym.snapshot(envs), envs.step([2, 2])
    envs.envs[1].unwrapped.max_steps = fractions.Fraction(100)
    copied = clone(clone(envs))
    assert_same_from_here(copied, envs, 5)
    copied.set_attr("max_steps", 100)
    gym.restore(copied, saved)
    assert_same(copied.step([2, 2]), expected)
