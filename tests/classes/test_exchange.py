"""A compiled batch's arguments and results, down to their classes and the order of their keys."""

import pickle
import warnings
import weakref

import numpy as np
import pytest

import gymcore as gym
from gymcore.error import DynamicsError
from tests.classes.test_state import both, define, step_alike
from tests.support.classes import spec_of, write


def in_full(value):
    if isinstance(value, dict):
        return [(key, in_full(part)) for key, part in value.items()]
    if isinstance(value, tuple | list) or getattr(value, "dtype", None) == np.dtype(object):
        return type(value), list(map(in_full, value))
    return repr(value), getattr(value, "dtype", None)


def step_in_full(batches, actions, steps=1):
    for _ in range(steps):
        ours, theirs = (envs.step(actions) for envs in batches)
        assert in_full(ours) == in_full(theirs)
    return ours


KINDS = """
class Env(gym.Env):
    action_space, observation_space = spaces.Box(-1, 1, (2,)), spaces.Box(0, 9, (2,))
    kind = t = 0
    def reset(self, *, seed=None, options={"begun": 1}):
        self.t, info = 0, {}
        if options: info["begun"] = options["begun"]
        if self.kind == 1: info["mixed"] = "text"
        return np.zeros(2, np.float32), info
    def step(self, action):
        self.t, kind, info = self.t + 1, self.kind, {}
        if kind == 0: info["a"] = 1; info["b"] = {"x": 1, "y": 2.0}
        if kind == 1: info["b"] = {"y": 3.0, "x": 4}; info["a"] = 2
        if kind == 2: info["mixed"] = self.t
        if kind == 3: info["mixed"] = np.int64(self.t)
        if kind == 4: info["twice"], info["product"] = action * 2, action[0] * np.float32(3)
        if kind == 6: info["a"], info["b"] = 2**60 + 1, None
        if kind == 7: info["a"] = 0.5
        if kind == 5: info[OWN_KEY] = self.t
        return [1, 2.5] if kind == 2 else np.ones(2), 0.0, self.t > 1 + kind % 2, False, info
"""
ZEROS = np.zeros((3, 2), np.float32)


def batches_of(module, mode, is_bare=False):
    spec, options = spec_of(module.Env), {"autoreset_mode": mode}
    spec.order_enforce = not is_bare
    return [gym.make_vec(spec, 3, x, vector_kwargs=options) for x in ("compiled", "sync")]


def choose(batches, *kinds):
    for envs in batches:
        envs.set_attr("kind", kinds)
        envs.reset(seed=0)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_infos_and_last_observations_are_those_of_sync(mode, tmp_path):
    module = write(tmp_path, KINDS.replace("OWN_KEY", "'own'"))
    for is_bare in False, True:
        batches = batches_of(module, mode, is_bare)
        for kinds in (0, 1, 2), (1, 0, 3), (3, 2, 1), (1, 2, 3), (1, 0, 6), (6, 7, 7):
            choose(batches, *kinds)
            step_in_full(batches, ZEROS, 5)
            assert in_full(batches[0].reset()) == in_full(batches[1].reset())


def test_an_infos_own_final_obs_is_kept_as_objects_or_refused(tmp_path):
    module = write(tmp_path, KINDS.replace("OWN_KEY", "'final_obs'"))
    choose(batches := batches_of(module, "NextStep"), 5, 0, 5)
    assert step_in_full(batches, ZEROS)[4]["final_obs"].tolist() == [1, None, 1]
    with pytest.raises(DynamicsError, match="needs the info's key 'final_obs'"):
        choose(batches_of(module, "SameStep"), 5, 0, 5)


def test_each_env_gets_its_action_as_it_was_listed(tmp_path):
    module = write(tmp_path, KINDS.replace("OWN_KEY", "'own'"))
    choose(batches := batches_of(module, "NextStep"), 4, 4, 4)
    with pytest.warns(UserWarning, match="compiled again"):
        assert step_in_full(batches, [[0.5, 1.0]] * 3)[4]["twice"][0] == [0.5, 1.0] * 2
    for actions in [[0, 0.5]] * 3, [(0.0, 0.5)] * 3, [ZEROS[0], np.zeros(2), ZEROS[0]]:
        step_in_full(batches, actions, 2)


class ShowReward(gym.Wrapper):
    def step(self, action):
        observation, reward, terminated, truncated, info = self.env.step(action)
        info["reward"], info["product"] = reward, np.float32(0.1) * reward
        return observation, reward, terminated, truncated, info


def test_a_wrapper_gets_a_tables_own_numbers():
    modes = "compiled", "sync"
    batches = [gym.make_vec("FrozenLake-v1", 2, x, wrappers=[ShowReward]) for x in modes]
    for envs in batches:
        envs.reset(seed=0)
    step_in_full(batches, np.array([1, 2]), 20)


def test_a_global_array_may_be_reshaped_and_the_buffers_resized(tmp_path):
    preamble = "GRID = np.arange(6.0).reshape(2, 3); ROW = np.random.default_rng(0).random(999)"
    step = "reward = GRID[1, 0]; info['sum'] = ROW.sum(dtype=np.float32)"
    module = define(tmp_path, step=step, preamble=preamble)
    before = step_alike(batches := both(module))[4]["sum"][0]
    module.GRID.resize(3, 2, refcheck=False)
    with warnings.catch_warnings(action="ignore"), np.errstate():
        assert step_alike(batches)[1].tolist() == [2, 2]
        np.setbufsize(16)
        assert step_alike(batches)[4]["sum"][0] != before


@pytest.mark.parametrize(("registry", "count"), [("set()", 1), ("weakref.WeakSet()", 2)])
def test_an_env_that_registers_itself_is_refused(registry, count, tmp_path):
    module = define(tmp_path, "ALL.add(self)", preamble=f"import weakref\nALL = {registry}")
    with pytest.raises(DynamicsError, match="would go stale"):
        gym.make_vec(spec_of(module.Env), count, "compiled")


def test_the_links_that_a_chain_leaves_behind_are_freed(tmp_path):
    step = "self.node.next = Node(None, np.zeros(2000)); self.node = self.node.next"
    module = define(tmp_path, "self.node = Node(); self.spare = Node()", step, "self.t")
    envs = gym.make_vec(spec_of(module.Env), 2, "compiled")
    envs.reset(seed=0)
    first = weakref.ref(envs.get_attr("node")[0])
    for _ in range(2000):
        envs.step(np.zeros(2, int))
    assert first() is None
    assert pickle.loads(pickle.dumps(envs)).call("show") == ("2000", "2000")
