"""What the threaded batch hands out is live, as under the sync backend."""

import copy
import pickle
import sys

import numpy as np
import pytest

import gymcore as gym
from gymcore.error import InvalidValue, NeedsSingleEnvs, SnapshotError, UnsupportedOverride
from gymcore_mujoco import MujocoVectorEnv
from tests.support.compare import assert_same, assert_same_from_here, assert_same_run


def make_both(mode="NextStep", env_id="Hopper-v5", **kwargs):
    options, kwargs = {"autoreset_mode": mode}, {"max_episode_steps": 6} | kwargs
    both = [gym.make_vec(env_id, 3, how, options, **kwargs) for how in (None, "sync")]
    assert type(both[0]) is MujocoVectorEnv
    return both


class Noisy(gym.ObservationWrapper):
    """Draws from a generator and writes into an array, both of which it may share."""

    def __init__(self, env, generator, buffer):
        super().__init__(env)
        self.generator, self.buffer = generator, buffer

    def observation(self, observation):
        return np.add(observation, self.generator.random(), out=self.buffer)


def with_shared_noise(envs):
    shared = np.random.default_rng(0), np.zeros(11)
    envs.envs = [Noisy(env, *shared) for env in envs.envs]
    envs.set_attr("_max_episode_steps", [3, 5, 4])


def replace(envs, build):
    envs.envs[1] = build(envs.envs[1])


def started(env):
    env.reset(seed=9)
    return env


def with_a_listed_range(envs):
    envs.set_attr("_healthy_z_range", [[0.7, 9.0] for _ in range(3)])
    envs.step(np.zeros((3, 3)))
    envs.get_attr("_healthy_z_range")[1][0] = 5.0


CHANGES = {
    "limit": lambda envs: setattr(envs.envs[1], "_max_episode_steps", 4),
    "clock": lambda envs: envs.envs[0].set_wrapper_attr("_elapsed_steps", 5),
    "no limit": lambda envs: replace(envs, lambda env: env.env),
    "wrapper": lambda envs: replace(envs, lambda env: gym.wrappers.RepeatAction(env, 2)),
    "inner wrapper": lambda envs: setattr(
        envs.envs[2], "env", gym.wrappers.TransformReward(envs.envs[2].env, abs)
    ),
    "another env": lambda envs: replace(envs, lambda env: started(gym.make("Hopper-v5"))),
    "another version": lambda envs: replace(
        envs, lambda env: started(gym.make(gym.spec("Hopper-v4")))
    ),
    "one env twice": lambda envs: replace(envs, lambda env: envs.envs[0]),
    "step": lambda envs: envs.envs[1].step(np.ones(3)),
    "reset": lambda envs: envs.envs[2].reset(seed=8),
    "call reset": lambda envs: envs.call("reset", seed=3),
    "call step": lambda envs: envs.call("step", np.ones(3)),
    "own step": lambda envs: setattr(envs.envs[0], "step", envs.envs[0].env.step),
    "draw": lambda envs: envs.get_attr("np_random")[1].random(),
    "generator": lambda envs: setattr(envs.envs[1], "np_random", np.random.default_rng(5)),
    "unwrapped": lambda envs: setattr(envs.get_attr("unwrapped")[0], "_healthy_reward", 3.0),
    "time step": lambda envs: setattr(envs.get_attr("model")[1].opt, "timestep", 0.001),
    "start": lambda envs: envs.get_attr("init_qpos")[1].__iadd__(0.01),
    "position": lambda envs: envs.get_attr("data")[1].qpos.__iadd__(0.01),
    "listed range": with_a_listed_range,
    "shared noise": with_shared_noise,
}


@pytest.mark.parametrize(("mode", "was_read"), [("NextStep", False), ("SameStep", True)])
@pytest.mark.parametrize("change", CHANGES)
def test_a_change_has_syncs_effect(change, mode, was_read):
    both = make_both(mode)
    if was_read:
        assert str(both[0].envs) == str(both[1].envs)
    assert_same_run(*both, steps=2)
    for envs in both:
        CHANGES[change](envs)
    assert_same_from_here(*both, steps=12)
    for name in ("_elapsed_steps", "state_vector") if change != "no limit" else ():
        assert_same(*(envs.get_attr(name) for envs in both))


@pytest.mark.parametrize("options", [{}, {"max_episode_steps": -1, "disable_env_checker": True}])
def test_the_envs_and_their_specs_are_those_of_make(options):
    envs, sync = make_both(**options)
    specs = envs.get_attr("spec")
    assert specs == sync.get_attr("spec")
    specs[1].reward_threshold = 1
    assert envs.envs[1].spec is specs[1]
    assert envs.get_attr("spec")[0] == sync.envs[0].spec
    assert envs.envs[0].unwrapped.spec == sync.envs[0].unwrapped.spec
    assert str(envs.envs) == str(sync.envs)


def test_envs_that_were_reset_one_by_one_can_step():
    both = make_both()
    for envs in both:
        envs.call("reset", seed=1)
    assert_same_from_here(*both, steps=8)


def wrap_for_one_step(envs):
    replace(envs, gym.wrappers.ClipAction)
    envs.step(np.zeros((3, 3)))
    replace(envs, lambda env: env.env)


@pytest.mark.parametrize(
    "read",
    [
        lambda envs: envs.get_attr("dt"),
        lambda envs: envs.envs[0].spec,
        lambda envs: envs.get_attr("model"),
        wrap_for_one_step,
    ],
)
def test_a_read_leaves_one_pass_through_the_rules(read):
    envs, _ = make_both(max_episode_steps=99)
    envs.reset(seed=0)
    read(envs)
    assert calls_in_a_step(envs).count("_get_obs") == 1


def calls_in_a_step(envs):
    names = []
    sys.setprofile(lambda frame, event, _: event == "call" and names.append(frame.f_code.co_name))
    try:
        envs.step(np.zeros((3, 3)))
    finally:
        sys.setprofile(None)
    return names


def test_reading_numbers_copies_no_model():
    envs, sync = make_both()
    for name in ("dt", "frame_skip", "_healthy_z_range", "action_space", "_max_episode_steps"):
        assert envs.get_attr(name) == envs.call("get_wrapper_attr", name) == sync.get_attr(name)
    for name in ("model", "_elapsed_steps", "has_reset", "missing"):
        assert envs.call("has_wrapper_attr", name) == sync.call("has_wrapper_attr", name)
    assert envs.get_engine_arrays() == {}


@pytest.mark.parametrize("change", ["limit", "wrapper"])
def test_snapshots_and_copies_have_the_wrappers(change):
    (envs, sync), (other, _) = make_both(), make_both()
    assert_same_run(envs, sync, steps=2)
    early, early_sync = gym.snapshot(envs), copy.deepcopy(sync)
    for each in (envs, sync):
        CHANGES[change](each)
    if change == "wrapper":
        CHANGES[change](other)
    gym.restore(other, gym.snapshot(envs))
    for each in (other, pickle.loads(pickle.dumps(envs))):
        assert_same_from_here(each, copy.deepcopy(sync), steps=8)
    if change == "wrapper":
        with pytest.raises(SnapshotError, match="have been replaced"):
            gym.restore(envs, early)
        assert_same_from_here(envs, sync, steps=8)
    else:
        gym.restore(envs, early)
        assert_same_from_here(envs, early_sync, steps=8)


def test_an_error_names_its_env():
    envs, _ = make_both()
    envs.reset(seed=0)
    envs.envs[2].step = lambda action: 1 / 0
    with pytest.raises(ZeroDivisionError) as raised:
        envs.step(np.zeros((3, 3)))
    assert raised.value.env_index == 2


def test_a_human_render_mode_shows_each_step():
    envs, shown = make_both()[0], []
    envs.reset(seed=0)
    for robot in envs.get_attr("unwrapped"):
        robot.render_mode, robot.mujoco_renderer.render = "human", shown.append
    envs.step(np.zeros((3, 3)))
    assert shown == ["human"] * 3


def test_a_patched_time_limit_is_followed(monkeypatch):
    both = make_both()
    assert_same_run(*both, steps=2)
    monkeypatch.setattr(gym.wrappers.TimeLimit, "step", gym.Wrapper.step)
    assert_same_from_here(*both, steps=8)
    with pytest.raises(NeedsSingleEnvs, match=r"TimeLimit\.step has been patched"):
        gym.make_vec("Hopper-v5", 2, "vector_entry_point")


def test_assigning_to_the_batch_what_belongs_to_its_envs_raises():
    envs, sync = make_both()
    robot = sync.envs[0].unwrapped
    names = {*dir(robot), "_max_episode_steps"} - {*dir(envs)}
    assert {"frame_skip", "_ctrl_cost_weight", "model", "control_cost"} < names
    for name in names:
        with pytest.raises(UnsupportedOverride, match="set_attr"):
            setattr(envs.unwrapped, name, 1)
    envs.label = "mine"
    assert envs.label == "mine"


def test_a_dotted_name_is_refused():
    for envs in make_both():
        with pytest.raises(InvalidValue, match=r"model\.opt"):
            envs.set_attr("model.opt.timestep", 1.0)
