import dataclasses
import pickle
import random
import tracemalloc

import numpy as np
import pytest

import gymcore as gym
from gymcore.envs.classic_control import CartPoleEnv
from gymcore.error import Error
from gymcore.vector import CompiledVectorEnv, SyncVectorEnv
from tests.support.compare import assert_same, assert_same_from_here, assert_same_run
from tests.support.contract import BackendContract
from tests.support.envs import SHOP, Shop

NAMES_SYNC = 'vectorization_mode="sync"'


class TestContract(BackendContract):
    vectorization_mode, backend = None, CompiledVectorEnv


def test_what_a_compiled_batch_cannot_do_names_sync():
    envs = gym.make_vec(SHOP, 2, "vector_entry_point")
    envs.reset(seed=0)
    assert not hasattr(envs, "envs")
    for attempt in (
        lambda: envs.envs,
        lambda: envs.call("step", 0),
        lambda: envs.call("reset"),
        lambda: envs.get_attr("unwrapped"),
        lambda: envs.set_attr("action_space", gym.spaces.Discrete(9)),
        lambda: envs.set_attr("_max_episode_steps", 3),
        lambda: envs.set_attr("demand", [np.ones((2, 3)), np.ones((2, 4))]),
        lambda: envs.set_attr("demand", np.ones((2, 3, 1))),
        lambda: envs.set_attr("np_random", np.random.default_rng(0)),
        lambda: envs.set_attr("np_random", [np.random.Generator(np.random.MT19937())] * 2),
    ):
        with pytest.raises(Error, match=NAMES_SYNC):
            attempt()
    sync = gym.make_vec(SHOP, 2, "sync")
    sync.reset(seed=0)
    assert_same_from_here(envs, sync)


def test_generators_go_in_and_out_whole():
    compiled, sync = (gym.make_vec(SHOP, 2, mode) for mode in (None, "sync"))
    for envs in (compiled, sync):
        envs.set_attr("np_random", [np.random.default_rng(seed) for seed in (5, 6)])
    assert_same_run(compiled, sync, 3, seed=None)
    assert compiled.np_random_seed == sync.np_random_seed == (-1, -1)
    for ours, theirs in zip(compiled.np_random, sync.np_random, strict=True):
        assert ours.bit_generator.state == theirs.bit_generator.state


@pytest.mark.parametrize("seed", [0, 2**32 - 2, 2**63 - 2, 2**64 - 4, 2**64 - 2, 2**128 - 2])
def test_seeds_across_word_boundaries(seed):
    compiled, sync = (gym.make_vec("CartPole-v1", 4, mode) for mode in (None, "sync"))
    assert_same(compiled.reset(seed=seed), sync.reset(seed=seed))


class OwnStep(CartPoleEnv):
    def step(self, action):
        observation, reward, *rest = super().step(action)
        return observation, 2 * reward, *rest


class OwnReset(CartPoleEnv):
    def reset(self, *, seed=None, options=None):
        return super().reset(seed=seed, options={"low": 0.1, "high": 0.2})


class InheritedStep(OwnStep):
    pass


class OwnObservation(CartPoleEnv):
    def _get_obs(self):
        return -super()._get_obs()


class PatchedStep(CartPoleEnv):
    def __init__(self):
        super().__init__()
        self.step = lambda action: CartPoleEnv.step(self, 1 - action)


class DifferentEachTime(CartPoleEnv):
    def __init__(self):
        super().__init__()
        self.gravity = random.uniform(5, 15)


class Moon(CartPoleEnv):
    gravity = 1.62

    def __init__(self):
        super().__init__()
        self.force_mag = 3


@pytest.mark.parametrize("cls", [OwnStep, OwnReset, InheritedStep, OwnObservation, PatchedStep])
def test_a_subclass_with_its_own_behaviour_never_inherits_the_compiled_batch(cls):
    copied = dataclasses.replace(gym.spec("CartPole-v1"), entry_point=cls)
    named = dataclasses.replace(
        copied, vector_entry_point="gymcore.envs.classic_control.cartpole:CartPoleVectorEnv"
    )
    for spec in (gym.EnvSpec("Own-v0", cls), copied, named):
        assert isinstance(gym.make_vec(spec, 2), SyncVectorEnv)
        with pytest.raises(Error, match=NAMES_SYNC):
            gym.make_vec(spec, 2, "vector_entry_point")


def test_a_subclass_that_changes_parameters_is_compiled():
    spec = gym.EnvSpec("Moon-v0", Moon)
    envs = gym.make_vec(spec, 2)
    assert isinstance(envs, CompiledVectorEnv)
    assert envs.get_attr("gravity") == (1.62, 1.62)
    assert_same_run(envs, gym.make_vec(spec, 2, "sync"))


def test_a_million_envs_fit_in_their_memory():
    gym.make_vec("CartPole-v1", 1).reset(seed=0)
    tracemalloc.start()
    observations, _ = gym.make_vec("CartPole-v1", 10**6).reset(seed=5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 250 * 10**6
    assert_same(observations[-1], gym.make("CartPole-v1").reset(seed=5 + 10**6 - 1)[0])


FALLS_BACK = """
    with warns("sync", {cause!r}):
        batches = [gym.make_vec("CartPole-v1", 2) for _ in range(2)]
    for envs in batches:
        assert isinstance(envs, gym.vector.SyncVectorEnv)
        assert (envs.reset(seed=0)[0][1] == gym.make("CartPole-v1").reset(seed=1)[0]).all()
"""


def test_without_llvmlite_it_warns_once_and_runs_sync(site):
    site.run('    sys.modules["llvmlite"] = None' + FALLS_BACK.format(cause="gymcore[compiled]"))


def test_when_llvmlite_cannot_load_its_library_it_warns_once_and_runs_sync(site):
    site.write("llvmlite/__init__.py", "")
    site.write("llvmlite/binding.py", "raise OSError('no shared object file')")
    wrappers = """
    import numpy as np
    statistics, x = gym.wrappers.utils.RunningMeanStd(1e-30, (2,)), np.arange(6000.0).reshape(-1, 2)
    statistics.update(x)
    np.testing.assert_allclose(statistics.var, x.var(0))
    with raises(gym.error.DependencyNotInstalled, "no shared object file"):
        gym.make_vec("CartPole-v1", 2, "compiled")
    """
    site.run(FALLS_BACK.format(cause="no shared object file") + wrappers)


@pytest.mark.exhaustive
def test_dynamics_classes_and_wrappers_compile_without_importing_numba(site):
    site.write("numba.py", "raise SystemExit('numba was imported')")
    site.run("""
        from tests.classes.shop import SPEC
        for env, count in (("CartPole-v1", 2000), (SPEC, 2)):
            envs = gym.wrappers.vector.NormalizeReward(gym.make_vec(env, count))
            assert isinstance(envs.unwrapped, gym.vector.CompiledVectorEnv)
            envs.reset(seed=0)
            envs.step(envs.action_space.sample())
        assert "gymcore_compiler.loops.job" in sys.modules
    """)


def test_parameters_are_attributes_of_the_batch_as_in_gymnasiums():
    envs, sync = (gym.make_vec("CartPole-v1", 2, mode) for mode in (None, "sync"))
    envs.unwrapped.gravity, envs.unwrapped.length = 100, np.array([0.5, 1])
    sync.set_attr("gravity", 100)
    sync.set_attr("length", [0.5, 1])
    assert_same_run(envs, sync)
    assert (envs.gravity, envs.length.tolist(), envs.state.shape) == (100, [0.5, 1], (4, 2))


def test_compiled_envs_answer_as_single_envs_would():
    class Counting(CartPoleEnv):
        lane_methods, count, log = ("bump",), 0, []

        def bump(self):
            self.count += 1
            return self.count

    envs = gym.make_vec(gym.EnvSpec("Counting-v0", Counting, max_episode_steps=9), 2)
    assert [envs.call("bump") for _ in range(2)] == [(1, 1), (2, 2)]
    assert envs.get_attr("spec")[0].max_episode_steps == 9
    envs.get_attr("log")[0].append(1)
    assert envs.get_attr("log") == ([1], [1])  # which belongs to the class


class Rarely(CartPoleEnv):
    def __init__(self):
        super().__init__()
        self.length = 1.0 if random.random() < 0.1 else 0.5


@pytest.mark.parametrize("cls", [DifferentEachTime, Rarely])
def test_a_constructor_that_draws_gives_the_envs_that_it_does_on_sync(cls):
    def build(mode):
        random.seed(0)
        return gym.make_vec(gym.EnvSpec("Drawing-v0", cls), 40, mode)

    assert_same_run(build(None), build("sync"), 5)


@pytest.mark.parametrize(
    "change",
    [
        lambda envs: envs.set_attr("price", [4, 5, 6]),
        lambda envs: envs.set_attr("state", [(1, 2.0, True)] * 3),
        lambda envs: envs.call("restock", 8),
    ],
    ids=["parameter", "state", "method"],
)
def test_a_partial_reset_after_a_change_repeats_the_other_envs_observations(change):
    compiled, sync = (gym.make_vec(SHOP, 3, mode) for mode in (None, "sync"))
    assert_same_run(compiled, sync, 2)
    for envs in (compiled, sync):
        change(envs)
    restored = gym.make_vec(SHOP, 3)
    gym.restore(restored, gym.snapshot(compiled))
    batches = [compiled, restored, pickle.loads(pickle.dumps(compiled))]
    for index in (0, 2, None, 1):
        if index is None:
            for envs in (sync, *batches):
                envs.step(([0] * 3, np.zeros((3, 1))))
            continue
        options = {"reset_mask": np.arange(3) == index}
        expected = sync.reset(options=options)
        for envs in batches:
            assert_same(envs.reset(options=options), expected)


def test_a_shared_table_is_not_held_once_for_each_env():
    envs = gym.make_vec("Taxi-v4", 512)
    envs.reset(seed=0)
    tracemalloc.start()
    envs.set_attr("s", 1)
    table = envs.transitions
    envs.transitions = table
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30 * table.nbytes
    assert envs.get_attr("s") == (1,) * 512


def test_a_method_may_edit_a_table_of_some_envs_in_place():
    class Tidy(Shop):
        lane_methods = ("tidy",)

        def tidy(self):
            self.demand[0, 0] += self.state.stock

    compiled, sync = (gym.make_vec(gym.EnvSpec("Tidy-v0", Tidy), 4, m) for m in (None, "sync"))
    for envs in (compiled, sync):
        envs.reset(seed=0)
        envs.set_attr("state", [(stock, 1.0, False) for stock in (0, 2, 2, 0)])
        envs.call("tidy")
    assert_same(compiled.get_attr("demand"), sync.get_attr("demand"))
    assert_same(compiled.get_attr("state"), sync.get_attr("state"))


def test_a_pickle_with_read_only_buffers_loads():
    envs, buffers = gym.make_vec(SHOP, 2), []
    envs.reset(seed=0)
    data = pickle.dumps(envs, 5, buffer_callback=buffers.append)
    assert_same_from_here(pickle.loads(data, buffers=[bytes(each) for each in buffers]), envs)


def test_its_spec_gives_way_to_new_arguments():
    spec = gym.make_vec("CartPole-v1", 3).spec
    assert isinstance(gym.make_vec(spec, wrappers=[gym.Wrapper]), SyncVectorEnv)
