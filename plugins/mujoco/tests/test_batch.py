"""The threaded batch gives what the sync backend gives."""

import copy
import dataclasses
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gymcore as gym
from gymcore.error import InvalidAction, NeedsSingleEnvs, ResetNeeded
from gymcore.testing import BackendContract
from gymcore_mujoco import MujocoVectorEnv
from gymcore_mujoco.hopper_v5 import HopperEnv
from tests.support.compare import assert_same, assert_same_from_here, assert_same_run

MODES = pytest.mark.parametrize("mode", ["NextStep", "SameStep", "Disabled"])


def make_both(env_id="Hopper-v5", count=3, mode="NextStep", threads=2, **kwargs):
    spec, options = gym.spec(env_id), {"autoreset_mode": mode}
    envs = gym.make_vec(spec, count, vector_kwargs=options | {"num_threads": threads}, **kwargs)
    assert type(envs) is MujocoVectorEnv
    return envs, gym.make_vec(spec, count, "sync", options, **kwargs)


def mask(*flags):
    return {"reset_mask": np.array(flags, bool)}


class TestContract(BackendContract):
    env_id, backend = "Hopper-v5", MujocoVectorEnv
    vector_kwargs = {"num_threads": 2}


@pytest.mark.exhaustive
@MODES
def test_every_robot(env_id, mode):
    envs, sync = make_both(env_id, mode=mode)
    for each in (envs, sync):
        each.set_attr("_max_episode_steps", [4, 7, 28])
    assert_same_run(envs, sync, steps=30)


def test_it_is_the_default_and_describes_itself():
    envs, sync = gym.make_vec("Ant-v5", 2), gym.make_vec("Ant-v5", 2, "sync")
    assert type(envs) is MujocoVectorEnv
    for name in ("action_space", "observation_space", "single_action_space", "metadata"):
        assert getattr(envs, name) == getattr(sync, name)
    again = gym.make_vec(gym.EnvSpec.from_json(envs.spec.to_json()))
    assert again.spec == envs.spec
    assert_same_run(again, sync, steps=3)


@pytest.mark.parametrize(
    ("env_id", "kwargs"),
    [
        ("Ant-v4", {"use_contact_forces": True, "terminate_when_unhealthy": False}),
        ("Ant-v5", {"main_body": "aux_1", "healthy_reward": 2, "frame_skip": 2}),
        ("Humanoid-v5", {"include_cvel_in_observation": False, "ctrl_cost_weight": np.float32(2)}),
        ("Hopper-v5", {"exclude_current_positions_from_observation": False}),
        ("InvertedPendulum-v5", {"max_episode_steps": -1}),
    ],
)
def test_arguments(env_id, kwargs):
    assert_same_run(*make_both(env_id, **kwargs), steps=25)


@pytest.mark.parametrize(("count", "threads"), [(1, "auto"), (5, 1), (7, 3), (4, 64)])
def test_any_number_of_threads(count, threads):
    envs, sync = make_both(count=count, threads=threads)
    assert envs.num_threads == (1 if threads == "auto" else min(count, threads))
    assert_same_run(envs, sync, steps=40)


@pytest.mark.exhaustive
@MODES
def test_settings_copies_and_snapshots_in_any_order(mode):
    seeds = st.none() | st.integers(0, 2**70)
    resets = st.tuples(
        seeds | st.lists(seeds, min_size=3, max_size=3),
        st.lists(st.booleans(), min_size=3, max_size=3).filter(any),
    )
    weights = st.lists(st.sampled_from([0.001, 0.5]), min_size=3, max_size=3)
    calls = resets | st.integers(1, 9) | weights | st.sampled_from(["copy", "rewind"])

    @settings(max_examples=20)
    @given(st.lists(calls, max_size=7))
    def check(script):
        both = make_both(mode=mode, max_episode_steps=6, healthy_angle_range=(-0.02, 0.02))
        assert_same_run(*both, steps=2)
        saved = [gym.snapshot(each) for each in both]
        for call in script:
            if isinstance(call, int):
                assert_same_from_here(*both, steps=call, seed=call)
            elif isinstance(call, tuple):
                assert_same(*(each.reset(seed=call[0], options=mask(*call[1])) for each in both))
            elif call == "copy":
                both = copy.deepcopy(both[0]), both[1]
            else:
                for each, snapshot in zip(both, saved, strict=True):
                    if call == "rewind":
                        gym.restore(each, snapshot)
                    else:
                        each.set_attr("_ctrl_cost_weight", call)
        assert_same_from_here(*both, steps=8)
        assert both[0].np_random_seed == both[1].np_random_seed

    check()


def test_forms_of_actions():
    envs, sync = make_both("Humanoid-v5")
    ants = make_both("Ant-v5")
    for pair in ((envs, sync), ants):
        assert_same_run(*pair, steps=1)
        usual = np.random.default_rng(0).normal(0, 9, pair[0].action_space.shape)
        for actions in (usual, usual.tolist(), usual.astype(np.int8), np.asfortranarray(usual)):
            before = copy.deepcopy(actions)
            assert_same(*(each.step(actions) for each in pair))
            assert_same(actions, before)


def test_refused_calls_move_no_env():
    envs, sync = make_both()
    assert_same_run(envs, sync, steps=2)
    for actions in (np.zeros(3), np.zeros((2, 3)), [[0, 0, 0]] * 2 + [[0, np.nan, 0]], None):
        with pytest.raises(InvalidAction, match="expected"):
            envs.step(actions)
    with pytest.raises(ValueError, match="max_episode_steps"):
        envs.set_attr("_max_episode_steps", [3, 3, 0])
    assert_same_from_here(envs, sync, steps=10)


def test_a_failure_half_way_demands_a_reset():
    envs, sync = make_both()
    envs.reset(seed=0)
    envs.envs[2].unwrapped.control_cost = lambda action: 1 / 0
    with pytest.raises(ZeroDivisionError):
        envs.step(np.zeros((3, 3)))
    del envs.envs[2].unwrapped.control_cost
    with pytest.raises(ResetNeeded, match="ZeroDivisionError"):
        envs.step(np.zeros((3, 3)))
    assert_same_run(envs, sync, steps=3)


@MODES
@pytest.mark.parametrize("env_id", ["Humanoid-v5", "Swimmer-v4", "InvertedPendulum-v5"])
def test_no_result_shares_memory_with_the_engine(env_id, mode):
    def spoil(value):
        if isinstance(value, tuple | dict):
            for part in value.values() if isinstance(value, dict) else value:
                spoil(part)
        elif value.dtype != object:
            assert not any(np.shares_memory(value, other) for other in spoiled)
            value[...] = 1
            spoiled.append(value)

    envs, sync = make_both(env_id, mode=mode, max_episode_steps=3)
    spoiled = []
    spoil(envs.reset(seed=0))
    sync.reset(seed=0)
    for _ in range(3 if mode == "Disabled" else 5):
        results = envs.step(actions := sync.action_space.sample())
        assert_same(results, sync.step(actions))
        spoil(results)
    assert all((array == 1).all() for array in spoiled)


def heavier(envs):
    envs.get_attr("model")[1].body_mass[2] *= 3


def finer(envs):
    envs.get_attr("data")[2].model.opt.timestep /= 2


def shoved(envs):
    robot = envs.envs[0].unwrapped
    robot.set_state(robot.data.qpos + 0.01, robot.data.qvel)


CHANGES = {
    "one weight": lambda envs: envs.set_attr("_forward_reward_weight", 3.0),
    "own weights": lambda envs: envs.set_attr("_healthy_reward", [1, 2.5, 0]),
    "own dtypes": lambda envs: envs.set_attr("_ctrl_cost_weight", [0.1, np.float64(0.1), 0.1]),
    "own frames": lambda envs: envs.set_attr("frame_skip", [2, 4, 1]),
    "own method": lambda envs: envs.set_attr("control_cost", lambda action: action[0]),
    "own infos": lambda envs: setattr(envs.envs[1].unwrapped, "_position_info", lambda: {"a": "b"}),
    "own start": lambda envs: envs.get_attr("init_qpos")[1].__iadd__(0.01),
    "generator": lambda envs: envs.set_attr("np_random", np.random.default_rng(4)),
    "clock": lambda envs: envs.set_attr("_elapsed_steps", [0, 7, 3]),
    "mass": heavier,
    "time step": finer,
    "state": shoved,
}


@pytest.mark.exhaustive
@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize(
    ("env_id", "mode"),
    [("Hopper-v5", "NextStep"), ("Hopper-v5", "SameStep"), ("Humanoid-v4", "SameStep")],
)
def test_changes_reach_just_the_envs_they_are_made_to(env_id, mode, change):
    envs, sync = make_both(env_id, mode=mode, max_episode_steps=9)
    assert_same_run(envs, sync, steps=2)
    for each in (envs, sync):
        CHANGES[change](each)
    assert_same_from_here(envs, sync, steps=12)


def test_a_held_env_can_be_changed_later():
    both = make_both()
    held = [each.call("unwrapped")[1] for each in both]
    assert_same_run(*both, steps=3)
    for robot in held:
        robot._forward_reward_weight = -1.0
    assert_same_from_here(*both, steps=3)


def test_call_and_get_attr():
    envs, sync = make_both("HalfCheetah-v5")
    assert_same_run(envs, sync, steps=30)
    for name in ("dt", "_elapsed_steps", "_max_episode_steps", "state_vector", "init_qpos"):
        assert_same(envs.get_attr(name), sync.get_attr(name), name)
    assert_same(envs.call("get_body_com", "torso"), sync.call("get_body_com", "torso"))
    forces = [[data.cfrc_ext for data in each.get_attr("data")] for each in (envs, sync)]
    assert np.any(forces[1])
    assert_same(*forces)
    assert envs.get_attr("spec")[0].id == "HalfCheetah-v5"
    with pytest.raises(AttributeError, match="missing"):
        envs.get_attr("missing")


def test_render(ball_file):
    both = make_both("Swimmer-v5", xml_file=ball_file, render_mode="rgb_array", width=40, height=30)
    with pytest.raises(ResetNeeded):
        both[0].render()
    assert_same_run(*both, steps=5)
    frames = both[0].render()
    assert not np.array_equal(frames[0], frames[1])
    assert_same(frames, both[1].render())
    for each in both:
        each.get_attr("model")[1].geom("ball").rgba = (0, 1, 0, 1)
    assert_same(*(each.render() for each in both))
    assert_same(pickle.loads(pickle.dumps(both[0])).render(), both[1].render())
    for each in both:
        each.close()


@pytest.mark.exhaustive
@MODES
@pytest.mark.parametrize("change", [None, "mass", "own weights"])
def test_snapshots_and_copies_continue_exactly(mode, change, tmp_path):
    envs, sync = make_both("Ant-v5", mode=mode)
    for each in (envs, sync):
        each.set_attr("_max_episode_steps", [5, 8, 3])
        if change:
            CHANGES[change](each)
    assert_same_run(envs, sync, steps=5)
    gym.snapshot(envs).save(tmp_path / "batch")
    new = gym.make_vec("Ant-v5", 3, vector_kwargs={"autoreset_mode": mode, "num_threads": 1})
    gym.restore(new, gym.Snapshot.load(tmp_path / "batch"))
    for other in (new, copy.deepcopy(envs), pickle.loads(pickle.dumps(envs)), envs):
        assert_same_from_here(other, copy.deepcopy(sync), steps=6)


class Lazy(HopperEnv):
    def control_cost(self, action):
        return 100.0


@pytest.mark.parametrize("own_batch", [None, Lazy.batch])
def test_a_subclass_gets_the_sync_backend(own_batch):
    envs = gym.make_vec(gym.EnvSpec("Lazy-v0", Lazy, vector_entry_point=own_batch), 2)
    assert type(envs) is gym.vector.SyncVectorEnv
    envs.reset(seed=0)
    assert envs.step(np.zeros((2, 3)))[4]["reward_ctrl"].tolist() == [-100, -100]


def test_a_spec_with_another_entry_point_is_never_run_as_the_standard_robot():
    spec = dataclasses.replace(gym.spec("Hopper-v5"), entry_point=Lazy)
    assert type(gym.make_vec(spec, 2).envs[0].unwrapped) is Lazy
    with pytest.raises(NeedsSingleEnvs, match="vector_entry_point=None"):
        gym.make_vec(spec, 2, "vector_entry_point")


@pytest.mark.parametrize(
    "kwargs",
    [
        {"render_mode": "human"},
        {"wrappers": ["ClipAction"]},
        {"vector_kwargs": {"observation_mode": "different"}},
    ],
)
def test_what_needs_single_envs_gets_them(kwargs):
    assert type(gym.make_vec("Hopper-v5", 2, **kwargs)) is gym.vector.SyncVectorEnv


@pytest.mark.parametrize("threads", [0, "many", 1.5])
def test_a_bad_number_of_threads(threads):
    with pytest.raises(gym.error.Error, match="num_threads: expected"):
        gym.make_vec("Hopper-v5", 2, vector_kwargs={"num_threads": threads})
