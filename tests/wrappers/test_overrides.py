"""A method that Gymnasium's wrapper or batch calls takes effect when it is replaced, or raises."""

import ast
import inspect
import textwrap

import gymnasium
import numpy as np
import pytest

import gymcore as gym
from gymcore import wrappers
from gymcore.error import UnsupportedOverride
from gymcore.vector import SyncVectorEnv
from gymcore.wrappers import utils, vector
from tests.support.compare import assert_same, assert_same_run
from tests.support.envs import Scripted

PICTURED = {"render_mode": "rgb_array"}
#: For each class that calls a private method in Gymnasium: its env, and its other arguments.
CASES = {
    "wrappers.HumanRendering": lambda _: [gym.make("Pendulum-v1", **PICTURED)],
    "wrappers.RecordVideo": lambda folder: [gym.make("Pendulum-v1", **PICTURED), folder],
    "wrappers.DiscretizeAction": lambda _: [gym.make("Pendulum-v1"), 3],
    "wrappers.DiscretizeObservation": lambda _: [gym.make("Pendulum-v1"), 3],
    "wrappers.vector.DictInfoToList": lambda _: [gym.make_vec("Pendulum-v1", 2, "sync")],
    "wrappers.vector.HumanRendering": lambda _: [gym.make_vec("Pendulum-v1", 2, **PICTURED)],
    "wrappers.vector.RecordVideo": lambda x: [gym.make_vec("Pendulum-v1", 2, **PICTURED), x],
    "wrappers.vector.VectorizeTransformAction": lambda _: [
        gym.make_vec("Pendulum-v1", 2, "sync"),
        wrappers.ClipAction,
    ],
    "wrappers.vector.VectorizeTransformObservation": lambda _: [
        gym.make_vec("Pendulum-v1", 2, "sync"),
        wrappers.FlattenObservation,
    ],
    "vector.SyncVectorEnv": lambda _: [[lambda: gym.make("Pendulum-v1")]],
}


def find(library, path):
    for name in path.split("."):
        library = getattr(library, name)
    return library


def private_calls(cls):
    nodes = ast.walk(ast.parse(textwrap.dedent(inspect.getsource(cls))))
    calls = [node.func for node in nodes if isinstance(node, ast.Call)]
    names = {
        x.attr for x in calls if isinstance(x, ast.Attribute) and ast.unparse(x.value) == "self"
    }
    return sorted(name for name in names if name[0] == "_" != name[1] and hasattr(cls, name))


def test_the_cases_cover_each_wrapper_that_calls_a_private_method():
    paths = [
        f"{module}.{name}"
        for module in ("wrappers", "wrappers.vector")
        for name, cls in vars(find(gymnasium, module)).items()
        if isinstance(cls, type) and private_calls(cls)
    ]
    # The Atari plugin's tests have that one.
    assert {*paths, "vector.SyncVectorEnv"} - {"wrappers.AtariPreprocessing"} == CASES.keys()


class Called(Exception):
    pass


@pytest.mark.parametrize(
    ("path", "name"), [(x, name) for x in CASES for name in private_calls(find(gymnasium, x))]
)
def test_a_private_method_is_called_or_refused(tmp_path, path, name):
    def method(*args, **kwargs):
        raise Called

    def use():
        with type("Mine", (find(gym, path),), {name: method})(*CASES[path](tmp_path)) as env:
            env.reset(seed=0)
            env.step(env.action_space.sample())
            getattr(env, "revert_observation", int)(0)

    with pytest.raises((Called, UnsupportedOverride)):
        use()


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_add_info_is_called_as_gymnasium_calls_it(mode):
    def calls(library):
        class Mine(library.vector.SyncVectorEnv):
            def _add_info(self, infos, info, index):
                if "final_obs" in info or not infos.get("final_info"):
                    seen.append((index, sorted(info)))
                return {"calls": len(seen)}

        seen, build = [], lambda: library.make("CartPole-v1", max_episode_steps=2)
        envs = Mine([build] * 2, autoreset_mode=library.vector.AutoresetMode(mode))
        envs.reset(seed=0)
        envs.reset(options={"reset_mask": np.array([False, True])})
        return [envs.step(np.zeros(2, int))[4] for _ in range(3)], seen

    assert calls(gym) == calls(gymnasium)


def test_a_patch_of_add_info_reaches_the_default_batch(monkeypatch):
    monkeypatch.setattr(gym.vector.VectorEnv, "_add_info", lambda *_: {"patched": True})
    assert gym.make_vec("CartPole-v1", 2).reset(seed=0)[1] == {"patched": True}


def test_the_functions_of_a_time_aware_observation_cannot_be_replaced():
    env = wrappers.TimeAwareObservation(gym.make("CartPole-v1"))
    with pytest.raises(UnsupportedOverride, match="override observation"):
        env._time_preprocess_func = abs


def test_a_vectorised_wrapper_follows_a_later_change(monkeypatch):
    envs = vector.ClipReward(gym.make_vec("CartPole-v1", 2, "sync"), 0, 0.5)
    envs.reset(seed=0)
    envs.wrapper.func = lambda reward: 7.0
    assert envs.step([0, 0])[1].tolist() == [7, 7]
    envs = vector.FlattenObservation(envs)
    monkeypatch.setattr(wrappers.TransformObservation, "observation", lambda self, x: x * 0)
    assert not envs.reset(seed=0)[0].any()


def test_a_vectorised_subclass_is_not_given_whole_arrays():
    class Mirrored(wrappers.DiscretizeObservation):
        def _flatten_indices(self, indices):
            return 26 - int(super()._flatten_indices(indices))

    envs = gym.make_vec("Pendulum-v1", 2, "sync")
    assert_same_run(
        vector.VectorizeTransformObservation(envs, Mirrored, bins=3),
        gym.make_vec("Pendulum-v1", 2, wrappers=[lambda env: Mirrored(env, 3)]),
        steps=3,
    )


def test_a_normalisers_override_gets_final_observations_and_partial_resets():
    class Clipped(vector.NormalizeObservation):
        def observations(self, observations):
            return super().observations(observations).clip(-0.01, 0.01)

    options = {"autoreset_mode": "SameStep"}
    envs = Clipped(gym.make_vec("Pendulum-v1", 2, "sync", options, max_episode_steps=1))
    envs.reset(seed=0)
    final = np.stack(envs.step(envs.action_space.sample())[4]["final_obs"])
    first = envs.reset(options={"reset_mask": np.array([True, False])})[0]
    assert np.abs([final, first]).max() == np.float32(0.01)
    assert round(envs.obs_rms.count) == 5


def test_tall_batches_go_through_a_patched_merge(monkeypatch):
    monkeypatch.setattr(utils, "update_mean_var_count_from_moments", lambda *_: (1.0, 2.0, 3.0))
    (statistics := utils.RunningMeanStd()).update(np.zeros(5000))
    assert (statistics.mean, statistics.var, statistics.count) == (1, 2, 3)
    with pytest.raises(gym.error.NeedsSingleEnvs, match="update_mean_var_count_from_moments"):
        gym.make_vec("Pendulum-v1", 2, "vector_entry_point", wrappers=["NormalizeObservation"])


class Recoding(Scripted):
    def __init__(self, space):
        super().__init__()
        self.action_space = space

    def step(self, action):
        (action["part"] if isinstance(action, dict) else action)[0] = -1
        return super().step(0)


@pytest.mark.parametrize("form", [np.array, list, lambda rows: {"part": np.array(rows)}])
def test_an_env_that_edits_its_action_leaves_the_callers_alone(form):
    space = gym.spaces.MultiDiscrete([3, 3])
    actions = form([[2, 1], [0, 2]])
    space = gym.spaces.Dict(part=space) if isinstance(actions, dict) else space
    envs = SyncVectorEnv([lambda: Recoding(space)] * 2)
    envs.reset(seed=0)
    envs.step(actions)
    assert_same(actions, form([[2, 1], [0, 2]]))


@pytest.mark.parametrize("mode", ["sync", "async"])
def test_one_env_cannot_stand_for_two(mode):
    env = gym.make("CartPole-v1")
    build, options = (
        (SyncVectorEnv, {}) if mode == "sync" else (gym.vector.AsyncVectorEnv, {"num_workers": 1})
    )
    with pytest.raises(gym.error.InvalidValue, match="0 and 1 return the same env"):
        build([lambda: gym.Wrapper(env)] * 2, **options)
