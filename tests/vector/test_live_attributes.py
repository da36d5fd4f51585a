"""What a compiled batch hands out, or is given, can be edited as on the sync backend."""

import copy
import dataclasses
import functools
import gc
import itertools
import pickle
import sys
import threading

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gymcore as gym
from gymcore.error import InvalidValue, NeedsSingleEnvs
from gymcore.utils.data import first_difference
from gymcore.vector import CompiledVectorEnv
from gymcore_classic_control import CartPoleEnv

MODES = "NextStep", "SameStep", "Disabled"


@dataclasses.dataclass
class Level:
    prize: float = 1.0


@gym.compilable
class Mine(gym.Env):
    observation_space, action_space = gym.spaces.Box(-99, 99, (2,)), gym.spaces.Discrete(2)
    bonus = 0.0

    def __init__(self):
        self.level, self.finds, self.place = Level(), [], np.zeros(2, np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = self.np_random.uniform(-1, 1, 2).astype(np.float32)
        return self.place.copy(), {}

    def step(self, action):
        self.place[action] += self.np_random.random()
        self.finds.append(float(action))
        reward = self.level.prize + len(self.finds) + self.extra()
        return self.place.copy(), reward, bool(self.place.sum() > 3), False, {}

    def extra(self):
        return self.bonus

    def use(self, level):
        self.level = level

    def current_level(self):
        return self.level


MINE = gym.EnvSpec("Mine-v0", Mine, max_episode_steps=7)


def is_compiled(envs):
    """Tell whether a step runs no env's `step` in Python."""
    names = []
    # Reading a frame's locals would hold on to the envs, and so keep them in Python.
    sys.setprofile(lambda frame, *_: names.append(frame.f_code.co_qualname.partition(".")[0]))
    try:
        envs.step(np.zeros(envs.num_envs, int))
    finally:
        sys.setprofile(None)
    return "SyncVectorEnv" not in names


def becomes_compiled(envs, steps=20):
    return any(is_compiled(envs) for _ in range(steps))


def assign(target, key, value):
    target[key] = value


def give(name, make):
    def edit(envs, held):
        held[name] = make()
        envs.set_attr(name, held[name])

    return edit


def hold(name):
    return lambda envs, held: held.update({name: envs.get_attr(name)})


def with_held(name, use):
    return lambda envs, held: use(held[name]) if name in held else None


def resume(envs, held):
    gym.restore(envs, gym.Snapshot.from_bytes(gym.snapshot(envs).to_bytes()))
    held.clear()


COMMON = [
    lambda envs, held: held.clear(),
    lambda envs, held: held.update(envs=envs.envs),
    with_held("envs", lambda each: each[1].get_wrapper_attr("_elapsed_steps")),
    with_held("envs", lambda each: each[2].reset(seed=5)[0]),
    hold("np_random"),
    with_held("np_random", lambda each: each[0].random()),
    lambda envs, held: envs.np_random[1].random(),
    lambda envs, held: envs.np_random_seed,
    give("np_random", lambda: [np.random.default_rng(seed) for seed in range(3)]),
    lambda envs, held: envs.envs[1].set_wrapper_attr("_max_episode_steps", 3),
    lambda envs, held: envs.set_attr("_max_episode_steps", 7),
    lambda envs, held: envs.call("set_wrapper_attr", "_elapsed_steps", 1),
    lambda envs, held: assign(envs.envs, 0, gym.wrappers.ClipReward(envs.envs[0], 0, 0.5)),
    lambda envs, held: envs.get_attr("_elapsed_steps"),
    lambda envs, held: envs.reset(options={"reset_mask": np.array([False, True, False])})[0],
    lambda envs, held: [setattr(env, "label", index) for index, env in enumerate(envs.envs)],
    lambda envs, held: envs.set_attr("label", 7),
    lambda envs, held: [getattr(env, "label", None) for env in envs.envs],
    resume,
]
EDITS = {
    "CartPole-v1": [
        hold("state"),
        give("state", lambda: [np.full(4, 0.01 * index) for index in range(3)]),
        with_held("state", lambda each: assign(each[0], 0, 0.5)),
        lambda envs, held: assign(envs.get_attr("state")[2], 1, -1.0),
        lambda envs, held: np.array(envs.get_attr("state")),
        lambda envs, held: envs.set_attr("gravity", [1.0, 2.0, 3.0]),
        lambda envs, held: setattr(envs.get_attr("unwrapped")[1], "force_mag", 2.0),
        lambda envs, held: envs.call("set_wrapper_attr", "length", 0.2),
        lambda envs, held: envs.get_attr("gravity"),
    ],
    "FrozenLake-v1": [
        hold("P"),
        give("P", lambda: gym.make("FrozenLake-v1", is_slippery=False).unwrapped.P),
        with_held(
            "P", lambda P: assign((P if type(P) is dict else P[1])[0], 1, [(1, 1, 5, False)])
        ),
        lambda envs, held: assign(envs.get_attr("initial_state_distrib")[0], ..., np.eye(16)[4]),
        give("initial_state_distrib", lambda: [np.eye(16)[square] for square in (1, 2, 3)]),
        with_held("initial_state_distrib", lambda each: assign(each[2], ..., np.eye(16)[8])),
    ],
    "Blackjack-v1": [
        hold("dealer"),
        with_held("dealer", copy.deepcopy),
        give("player", lambda: [[2, 3], [4, 5], [10, 9]]),
        with_held("player", lambda each: (copy.deepcopy(each), each[0].append(1))),
    ],
    "Mine-v0": [
        give("level", lambda: [Level(2.0), Level(3.0), Level(4.0)]),
        hold("level"),
        with_held("level", lambda each: setattr(each[1], "prize", each[1].prize + 1)),
        lambda envs, held: envs.call("use", held.setdefault("one", Level(9.0))),
        with_held("one", lambda level: setattr(level, "prize", level.prize + 1)),
        lambda envs, held: setattr(envs.call("current_level")[0], "prize", -1.0),
        hold("finds"),
        with_held("finds", lambda each: (len(each[0]), each[1].clear())),
        lambda envs, held: envs.set_attr("finds", [held.setdefault("log", [0.0])] * 3),
        with_held("log", len),
        hold("place"),
        with_held("place", lambda each: (each[1].copy(), assign(each[0], 0, -2))),
        lambda envs, held: setattr(envs.get_attr("unwrapped")[0], "bonus", 100.0),
    ],
}


def play(name, mode, autoreset, script):
    options = {"autoreset_mode": autoreset}
    envs = gym.make_vec(MINE if name == MINE.id else name, 3, mode, options, max_episode_steps=7)
    results, held = [envs.reset(seed=0)[0]], {}
    for number, edit in enumerate([*script, *[None] * 9]):
        if edit is not None:
            results.append(edit(envs, held))
            continue
        observations, rewards, terminated, truncated, _ = envs.step((np.arange(3) + number) % 2)
        results.append((observations, rewards, terminated, truncated))
        if autoreset == "Disabled" and (ended := terminated | truncated).any():
            results.append(envs.reset(options={"reset_mask": ended})[0])
    return envs, results


@pytest.mark.parametrize("name", EDITS)
@settings(max_examples=40)
@given(data=st.data(), autoreset=st.sampled_from(MODES))
def test_any_reads_and_edits_give_the_results_of_sync(name, data, autoreset):
    edits = st.none() | st.sampled_from(EDITS[name]) | st.sampled_from(COMMON)
    script = data.draw(st.lists(edits, min_size=4, max_size=14))
    envs, found = play(name, None, autoreset, script)
    assert isinstance(envs, CompiledVectorEnv)
    assert first_difference(play(name, "sync", autoreset, script)[1], found) is None


READS = {
    "envs": lambda envs: envs.envs[0].spec,
    "unwrapped": lambda envs: str(envs.get_attr("unwrapped")[1]),
    "generator": lambda envs: envs.np_random[0].random(),
    "spaces": lambda envs: envs.get_attr("action_space"),
    "method": lambda envs: envs.call("__str__"),
    "new attribute": lambda envs: (len(envs.envs), envs.set_attr("label", "a")),
}


@pytest.mark.parametrize("read", READS)
@pytest.mark.parametrize("id", ["CartPole-v1", "FrozenLake-v1", MINE])
def test_a_read_does_not_cost_the_speed_for_good(id, read):
    envs = gym.make_vec(id, 3)
    envs.reset(seed=0)
    kept = READS[read](envs)
    assert is_compiled(envs), kept


@pytest.mark.parametrize(
    ("id", "name"), [("FrozenLake-v1", "P"), ("CartPole-v1", "np_random"), (MINE, "finds")]
)
@pytest.mark.parametrize("count", [1, 3])
def test_the_envs_step_as_python_only_while_an_object_is_held(id, name, count):
    envs = gym.make_vec(id, count)
    envs.reset(seed=0)
    held = envs.get_attr(name)[-1]
    gc.collect()  # what the compiler has left behind must not have counted as holding it
    assert not becomes_compiled(envs)
    del held
    assert becomes_compiled(envs, 3)


def test_states_arrays_and_given_tables_are_live_at_full_speed():
    poles, lakes, mines = (gym.make_vec(id, 2) for id in ("CartPole-v1", "FrozenLake-v1", MINE))
    for envs in poles, lakes, mines:
        envs.reset(seed=0)
    states, places, level = poles.get_attr("state"), mines.get_attr("place"), Level()
    table = {state: {action: [(1, 0, 0, False)] for action in range(4)} for state in range(16)}
    lakes.set_attr("P", table)
    mines.set_attr("level", level)
    assert all(map(is_compiled, (poles, lakes, mines)))
    table[0][3], places[1][0], level.prize = [(1, 15, 10, True)], -50, 8.0
    assert lakes.step([3, 2])[1].tolist() == [10, 0]
    observations, rewards, *_ = mines.step([1, 1])
    assert (observations[1, 0], rewards.tolist()) == (-50, [10, 10])
    assert all(map(is_compiled, (poles, lakes, mines))), states


@pytest.mark.parametrize("id", ["CartPole-v1", MINE])
@pytest.mark.parametrize("name", ["step", "extra"])
def test_a_method_that_one_env_is_given_takes_effect(id, name):
    def rewards(mode):
        envs = gym.make_vec(id, 2, mode)
        envs.reset(seed=0)
        own = envs.envs[1].unwrapped
        first = own.reset(seed=1)[0]
        setattr(own, name, lambda *args: (first + 0, 7.0, False, False, {}) if args else 50.0)
        del own
        return [envs.step([0, 0])[1].tolist() for _ in range(4)]

    assert rewards(None) == rewards("sync")


@pytest.mark.parametrize("id", ["CartPole-v1", MINE])
@pytest.mark.parametrize(
    "clone", [copy.deepcopy, lambda envs: pickle.loads(pickle.dumps(envs))], ids=["copy", "pickle"]
)
def test_a_batch_that_steps_as_python_is_copied_and_saved_whole(id, clone):
    envs, fresh = gym.make_vec(id, 2), gym.make_vec(id, 2)
    envs.reset(seed=0)
    held = envs.envs
    held[0].set_wrapper_attr("_max_episode_steps", 2)
    gym.restore(fresh, gym.snapshot(envs))
    runs = [[each.step([0, 1])[:4] for _ in range(6)] for each in (clone(envs), fresh, envs)]
    assert runs[2][1][3].tolist() == [True, False]
    assert first_difference(runs[:2], [runs[2]] * 2) is None


@pytest.mark.parametrize("id", ["CartPole-v1", MINE])
def test_held_envs_follow_the_restore_of_a_compiled_state(id):
    envs = gym.make_vec(id, 2)
    envs.reset(seed=0)
    envs.step([0, 1])
    saved, expected = gym.snapshot(envs), envs.step([1, 1])
    held = envs.envs
    gym.restore(envs, saved)
    assert held[0].get_wrapper_attr("_elapsed_steps") == 1
    assert first_difference(envs.step([1, 1]), expected) is None


def test_a_backend_that_was_named_hands_out_live_objects_and_refuses_envs():
    envs, sync = (gym.make_vec("Pendulum-v1", 2, mode) for mode in ("compiled", "sync"))
    with pytest.raises(NeedsSingleEnvs, match="envs"):
        _ = envs.envs
    for each in envs, sync:
        each.reset(seed=0)
        each.np_random[0].random()
    assert first_difference(envs.reset(), sync.reset()) is None


def test_a_batch_that_is_built_directly_keeps_its_time_limit_as_python():
    envs = CompiledVectorEnv(Mine, 2, max_episode_steps=2)
    envs.reset(seed=0)
    envs.step([0, 0])
    finds = envs.get_attr("finds")
    assert envs.step([1, 1])[3].tolist() == [True, True]
    assert finds == ([0, 1], [0, 1])


def test_copies_that_cannot_be_live_cannot_be_written_to():
    lakes = gym.make_vec("FrozenLake-v1", 2)
    with pytest.raises(NeedsSingleEnvs, match="edit would be lost"):
        lakes.unwrapped.P[0][0] = []
    huge = gym.make_vec("FrozenLake-v1", 65_537)
    with pytest.raises(ValueError, match="read-only"):
        huge.unwrapped.initial_state_distrib[0] = 0
    with pytest.raises(NeedsSingleEnvs, match="np_random"):
        huge.get_attr("np_random")


@pytest.mark.parametrize("mode", [None, "sync", "async"])
@pytest.mark.parametrize("id", ["CartPole-v1", MINE])
def test_a_path_is_no_attribute(id, mode):
    with gym.make_vec(id, 1, mode) as envs, pytest.raises(InvalidValue, match=r"'level\.prize'"):
        envs.set_attr("level.prize", 1.0)


def test_single_envs_share_what_their_constructor_was_lent():
    config = {"rate": 1}

    class Configured(CartPoleEnv):
        def __init__(self):
            super().__init__()
            self.settings, self.lock, self.own = {"config": config}, threading.Lock(), []
            self.rule, self.again = functools.partial(max, 0), self.render

    envs = gym.make_vec(gym.EnvSpec("Configured-v0", Configured), 3)
    envs.reset(seed=0)
    envs.get_attr("own")[1].append(1)
    assert all(each["config"] is config for each in envs.get_attr("settings"))
    assert becomes_compiled(envs, 3)
    assert envs.get_attr("own") == ([], [1], [])


def test_a_table_that_all_envs_were_given_stays_one():
    lakes = gym.make_vec("FrozenLake-v1", 3)
    lakes.set_attr("initial_state_distrib", np.eye(16)[4].copy())
    lakes.reset(seed=0)
    lakes.step([0] * 3)
    lakes.get_attr("initial_state_distrib")[0][:] = np.eye(16)[8]
    assert lakes.reset()[0].tolist() == [8] * 3


def test_an_env_that_is_copied_along_with_its_batch_stays_live():
    envs = gym.make_vec(MINE, 2)
    envs.reset(seed=0)
    envs, env = copy.deepcopy((envs, envs.envs[0].unwrapped))
    for _ in range(2):
        envs.step([0, 0])
    assert env.finds == [0, 0]


def test_a_constructor_that_differs_only_for_a_late_env_is_noticed():
    calls = itertools.count()

    def build():
        env = gym.make("CartPole-v1").unwrapped
        env.gravity = 1.0 if next(calls) % 20 == 19 else 9.8
        return env

    spec = gym.EnvSpec("Late-v0", build, vector_entry_point=CompiledVectorEnv)
    assert gym.make_vec(spec, 20).get_attr("gravity") == (9.8,) * 19 + (1.0,)


@pytest.mark.parametrize("is_late", [False, True])
def test_a_patched_time_limit_is_not_skipped(monkeypatch, is_late):
    envs = gym.make_vec("CartPole-v1", 2) if is_late else None
    step = gym.wrappers.TimeLimit.step
    monkeypatch.setattr(gym.wrappers.TimeLimit, "step", lambda *a: (*step(*a)[:3], True, {}))
    envs = envs or gym.make_vec("CartPole-v1", 2)
    envs.reset(seed=0)
    assert [envs.step([0, 0])[3].all() for _ in range(3)] == [True, False, True]
