"""The same arguments and seed give Gymnasium's episode, to the last bit."""

import importlib
import inspect

import gymnasium
import numpy as np
import pytest

import gymcore as gym
from tests.support.compare import assert_same, assert_same_run

OFF_DEFAULT = {
    "frame_skip": 3,
    "forward_reward_weight": 1.7,
    "ctrl_cost_weight": 0.03,
    "contact_cost_weight": 2e-5,
    "contact_cost_range": (0.01, 2.0),
    "contact_force_range": (-3.0, 0.5),
    "impact_cost_weight": 3e-6,
    "impact_cost_range": (0.2, 1.0),
    "healthy_reward": 3,
    "healthy_z_range": (0.5, 1.39),
    "healthy_angle_range": (-0.1, 0.15),
    "healthy_state_range": (-6.0, 5.0),
    "main_body": "front_left_leg",
    "terminate_when_unhealthy": False,
    "reset_noise_scale": 0.04,
    "exclude_current_positions_from_observation": False,
    "use_contact_forces": True,
    "reward_near_weight": 0.3,
    "reward_dist_weight": 2,
    "reward_control_weight": 0.7,
    **{
        f"include_{part}_in_observation": False
        for part in ("cinert", "cvel", "qfrc_actuator", "cfrc_ext")
    },
}
UNCOMPARED = {"xml_file", "default_camera_config", "uph_cost_weight"}


def reference_class(env_id):
    return gymnasium.envs.registration.load_env_creator(gymnasium.spec(env_id).entry_point)


def named_arguments(cls):
    parameters = inspect.signature(cls).parameters.values()
    return {p.name: p.default for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD}


def make_both(env_id, **kwargs):
    return [library.make(library.spec(env_id), **kwargs) for library in (gym, gymnasium)]


@pytest.mark.exhaustive
def test_default_episodes(env_id):
    assert_same_run(*make_both(env_id, max_episode_steps=70), steps=100, seed=3)


@pytest.mark.exhaustive
@pytest.mark.parametrize("share", [slice(None), slice(0, None, 2), slice(1, None, 2)], ids=str)
def test_episodes_with_arguments_off_their_defaults(env_id, share):
    names = [name for name in named_arguments(reference_class(env_id)) if name not in UNCOMPARED]
    ours, theirs = make_both(env_id, **{name: OFF_DEFAULT[name] for name in names[share]})
    assert repr(ours.observation_space) == repr(theirs.observation_space)
    assert ours.metadata == theirs.metadata
    if structure := getattr(theirs.unwrapped, "observation_structure", None):
        assert list(ours.unwrapped.observation_structure.items()) == list(structure.items())
    assert_same_run(ours, theirs, steps=50, seed=8)


def test_specs_spaces_and_arguments(env_id):
    ours, theirs = make_both(env_id)
    for name in ("max_episode_steps", "reward_threshold"):
        assert getattr(ours.spec, name) == getattr(theirs.spec, name)
    assert_same(ours.action_space.low, theirs.action_space.low)
    assert_same(ours.action_space.high, theirs.action_space.high)
    assert ours.unwrapped.dt == theirs.unwrapped.dt
    mine, wanted = (named_arguments(type(env.unwrapped)) for env in (ours, theirs))
    assert list(mine) == list(wanted)
    cameras = [env.unwrapped.mujoco_renderer.default_cam_config for env in (ours, theirs)]
    assert_same(*cameras, rtol=1e-12)
    for name in wanted.keys() - {"default_camera_config"}:
        assert mine[name] == wanted[name], name


def test_gymnasiums_module_paths(env_id):
    module, name = gymnasium.spec(env_id).entry_point.split(":")
    ours = importlib.import_module(module.replace("gymnasium", "gymcore"))
    assert type(gym.make(gym.spec(env_id)).unwrapped) is getattr(ours, name)


@pytest.mark.parametrize("env_id", ["HalfCheetah-v5", "Humanoid-v5", "Pusher-v5"])
def test_actions_are_neither_cast_nor_clipped(env_id):
    ours, theirs = make_both(env_id)
    assert_same(ours.reset(seed=0), theirs.reset(seed=0))
    for action in np.random.default_rng(0).normal(0, 2, (10, *ours.action_space.shape)):
        for form in (action, action.tolist(), action.astype(np.float32), action.astype(int)):
            assert_same(ours.step(form), theirs.step(form))


@pytest.mark.parametrize(
    ("env_id", "xml_file"), [("Walker2d-v5", "walker2d.xml"), ("Ant-v5", "humanoid.xml")]
)
def test_another_model(env_id, xml_file):
    assert_same_run(*make_both(env_id, xml_file=xml_file), steps=30)


@pytest.mark.parametrize("env_id", ["Ant-v4", "Hopper-v5", "Reacher-v5"])
def test_set_state(env_id):
    envs = make_both(env_id)
    for env in envs:
        env.reset(seed=0)
        env.unwrapped.set_state(env.unwrapped.init_qpos + 0.01, env.unwrapped.init_qvel - 0.2)
    assert_same(*(env.unwrapped.state_vector() for env in envs))
    assert_same(*(env.step(env.action_space.high) for env in envs))


@pytest.mark.parametrize("robot", ["ant", "hopper", "humanoid", "walker2d"])
def test_a_subclass_written_for_gymnasium(robot):
    def build(library):
        module = importlib.import_module(f"{library.__name__}.envs.mujoco.{robot}_v5")

        class Cautious(getattr(module, f"{robot.capitalize()}Env")):
            @property
            def is_healthy(self):
                return super().is_healthy and self.data.time < 0.2

            def control_cost(self, action):
                return float(abs(action).max()) * self._ctrl_cost_weight

            def _get_rew(self, x_velocity, action):
                reward, info = super()._get_rew(min(x_velocity, 0.1), action)
                return 2 * reward, info | {"doubled": True}

            def _get_obs(self):
                return -super()._get_obs()

        return Cautious(ctrl_cost_weight=0.2)

    assert_same_run(build(gym), build(gymnasium), steps=40)


def types_of(value):
    if isinstance(value, dict | tuple):
        parts = value.items() if isinstance(value, dict) else enumerate(value)
        return [(key, types_of(part)) for key, part in parts]
    return type(value), getattr(value, "dtype", None)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("has_int_weights", [False, True])
def test_results_have_gymnasiums_types_and_order(env_id, dtype, has_int_weights):
    names = named_arguments(reference_class(env_id)) if has_int_weights else ()
    envs = make_both(env_id, **{name: 1 for name in names if name.endswith(("weight", "reward"))})
    action = envs[0].action_space.high.astype(dtype)
    seen = [[env.reset(seed=0), env.step(action)] for env in envs]
    for env, results in zip(envs, seen, strict=True):
        robot = env.unwrapped
        robot.set_state(robot.init_qpos + 1.1, robot.init_qvel)  # which topples those that can be
        results.append(env.step(action))
    rules = [name for name in dir(envs[1].unwrapped) if name.startswith(("is_h", "heal", "term"))]
    for env, results in zip(envs, seen, strict=True):
        results += [getattr(env.unwrapped, name) for name in (*rules, "dt")]
    if env_id == "HumanoidStandup-v4":  # its cap is an int, which truncates a batch's other costs
        assert seen[1][2][4]["reward_impact"] == -10
        seen[1][2][4]["reward_impact"] = np.float64(-10)
    assert types_of(tuple(seen[0])) == types_of(tuple(seen[1]))
