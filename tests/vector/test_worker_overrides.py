"""Workers under Gymnasium's hooks, and with values that envs share or edit."""

import numpy as np
import pytest

import gymcore as gym
from gymcore.error import InvalidValue, UnsupportedOverride
from gymcore.spaces import Box, Discrete
from gymcore.vector import AsyncVectorEnv, SyncVectorEnv, async_vector_env
from tests.classes.shop import SPEC
from tests.support.compare import assert_same, assert_same_from_here, assert_same_run
from tests.support.envs import Scripted
from tests.vector.test_sharded import of_envs, sharded

HOOKS = [
    *("reset_async", "reset_wait", "step_async", "step_wait", "call_async", "call_wait"),
    *("_add_info", "_assert_is_running", "close_extras"),
]


@pytest.mark.parametrize("name", HOOKS)
@pytest.mark.parametrize("where", ["class", "instance"])
def test_a_patched_method_is_called(name, where, monkeypatch):
    envs, calls = AsyncVectorEnv([Scripted]), []
    owner = AsyncVectorEnv if where == "class" else envs
    original = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *a, **k: (calls.append(name), original(*a, **k))[1])
    with envs:
        envs.reset()
        envs.step(np.zeros(1, int))
        envs.get_attr("time")
    assert len(calls) >= (2 if name.startswith("_") else 1)


def test_add_info_gets_one_info_for_each_env_as_in_gymnasium():
    class Listing(AsyncVectorEnv):
        def _add_info(self, vector_infos, env_info, env_num):
            return vector_infos | {env_num: sorted(env_info)}

    env_fns = [Scripted, lambda: Scripted({"a": 1}, length=1)]
    with Listing(env_fns, autoreset_mode="SameStep", batch_size=1) as envs:
        assert envs.reset()[1] == {0: [], 1: ["a"]}
        assert envs.step([0, 0])[4] == {0: [], 1: ["a", "final_info", "final_obs"]}
        envs.send([0], [0])
        with pytest.raises(UnsupportedOverride, match="_add_info"):
            envs.recv()


def test_check_spaces_decides_whether_spaces_may_differ():
    class Lenient(AsyncVectorEnv):
        def _check_spaces(self):
            pass

    def wider():
        env = Scripted()
        env.action_space = Discrete(9)
        return env

    with pytest.raises(RuntimeError, match="env 1: expected"):
        AsyncVectorEnv([Scripted, wider])
    with Lenient([Scripted, wider]) as envs:
        envs.reset()
        assert envs.step([0, 8])[1].tolist() == [1, 1]


@pytest.mark.parametrize("name", ["_poll_pipe_envs", "_raise_if_errors"])
def test_a_method_about_pipes_is_refused(name):
    with pytest.raises(UnsupportedOverride, match=name):
        type("Own", (AsyncVectorEnv,), {name: lambda *_: True})([Scripted])
    with AsyncVectorEnv([Scripted]) as envs:
        envs.reset()
        setattr(envs, name, lambda *_: True)
        with pytest.raises(UnsupportedOverride, match=name):
            envs.step([0])


def test_a_patched_worker_function_is_refused():
    with pytest.raises(UnsupportedOverride, match="_async_worker"):
        async_vector_env._async_worker = print


def test_one_env_twice_in_a_worker_is_refused():
    env = Scripted()
    with pytest.raises(InvalidValue, match="functions 2 and 3 return the same env"):
        AsyncVectorEnv([Scripted, Scripted, lambda: env, lambda: env], num_workers=2)


class Editing(Scripted):
    def __init__(self):
        super().__init__(length=99)
        self.action_space = Box(-9, 9, (1,))

    def step(self, action):
        action += 1
        observation, _, *rest = super().step(0)
        return observation, float(action[0]), *rest


@pytest.mark.parametrize(
    "build",
    [AsyncVectorEnv, lambda *a, **k: AsyncVectorEnv(*a, False, **k), of_envs],
    ids=["shared", "pipes", "shards"],
)
def test_an_env_that_edits_its_action_changes_no_other(build):
    row, frozen = np.zeros(1, np.float32), np.zeros((2, 1), np.float32)
    frozen.flags.writeable = False
    with build([Editing] * 2, num_workers=1, batch_size=2) as envs:
        envs.reset()
        for actions in ([row, row], frozen, np.zeros((2, 1), np.float32)) * 2:
            assert envs.step(actions)[1].tolist() == [1, 1]
            envs.send(actions, [0, 1])
            assert envs.recv()[1].tolist() == [1, 1]
            assert not np.any(actions)


@pytest.mark.parametrize("build", [AsyncVectorEnv, of_envs])
def test_a_dotted_name_is_refused(build):
    with build([Scripted] * 2) as envs, pytest.raises(InvalidValue, match=r"cfg\.wear"):
        envs.set_attr("cfg.wear", 1.0)


@pytest.mark.parametrize(
    ("env", "name", "value"),
    [
        ("CartPole-v1", "gravity", 3),
        ("CartPole-v1", "gravity", np.float32(3.3)),
        ("CartPole-v1", "kinematics_integrator", "semi-implicit"),
        ("CartPole-v1", "_elapsed_steps", 498),
        ("CartPole-v1", "label", {"any": "thing"}),
        (SPEC, "_max_episode_steps", 4),
    ],
    ids=lambda value: getattr(value, "id", None) or str(value),
)
def test_a_compiled_shard_sets_and_reads_as_single_envs_do(env, name, value):
    envs, sync = sharded(env), gym.make_vec(env, 4, "sync")
    assert isinstance(sync, SyncVectorEnv)
    assert_same_run(envs, sync, 2)
    for each in (envs, sync):
        each.call("set_wrapper_attr", name, value)
    assert_same_from_here(envs, sync, 5)
    assert_same(envs.get_attr(name), sync.get_attr(name))
    assert [type(each) for each in envs.get_attr("unwrapped")] == [type(sync.envs[0].unwrapped)] * 4
