"""Compiled dynamics follow their globals, and keep the classes of their numbers."""

import dataclasses
import enum
import itertools
import pickle
import sys
import warnings
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pytest

import gymcore as gym
from gymcore.dynamics import Dynamics, DynamicsEnv
from gymcore.error import CompileError, NeedsSingleEnvs
from gymcore.spaces import Box, Discrete
from tests.classes.test_exchange import step_in_full
from tests.support.compare import assert_same, assert_same_from_here, assert_same_run
from tests.support.site import ROOT

THIS = sys.modules[__name__]
PRIZE, PRIZES, WEIGHTS, MODE = 1.0, [1.0, 2.0], np.ones(2), "plain"
NARROW = np.float32(0.1)


@dataclass(frozen=True)
class Parameters:
    levels: list = field(default_factory=lambda: [0, 0.5, np.float64(2)])
    pairs: tuple = ((True, 2), (np.int64(3), 4))


def define(transition, initial=lambda p, rng: 0.0, **more):
    class Defined(DynamicsEnv):
        dynamics = Dynamics(
            parameters=Parameters,
            initial=initial,
            transition=transition,
            observation=lambda p, state: 0.0,
            **more,
        )
        observation_space, action_space = Box(-np.inf, np.inf, (), float), Discrete(3)

    return gym.EnvSpec("Defined-v0", Defined, max_episode_steps=7, disable_env_checker=True)


def both(spec, mode="compiled", count=3):
    batches = [gym.make_vec(spec, count, each) for each in (mode, "sync")]
    assert_same_run(*batches, 3)
    return batches


def prize():
    return PRIZE + PRIZES[-1] * WEIGHTS[0]


def test_a_changed_global_counts_from_the_next_step(monkeypatch):
    monkeypatch.setattr(THIS, "PRIZES", [1.0, 2.0])
    monkeypatch.setattr(THIS, "WEIGHTS", np.ones(2))
    batches = both(define(lambda p, state, action, rng: (state, prize(), False)))
    with warnings.catch_warnings(record=True, action="always") as caught:
        for step in range(10):
            monkeypatch.setattr(THIS, "PRIZE", step / 3)
            PRIZES.append(step / 7)
            WEIGHTS[0] = step
            assert_same_from_here(*batches, 1)
    assert [str(each.message) for each in caught] == [
        "Defined has been compiled again, because PRIZE has changed"
    ]
    monkeypatch.setattr(prize, "__code__", (lambda: -2.0).__code__)
    assert_same_from_here(*batches, 2)
    monkeypatch.setattr(THIS, "prize", lambda: -1.0)
    assert_same_from_here(*batches, 2)


@pytest.mark.exhaustive
def test_an_edit_to_a_global_list_counts_from_the_next_step(monkeypatch):
    monkeypatch.setattr(THIS, "PRIZES", prizes := [1.0, 2.0])
    batches = both(define(lambda p, state, action, rng: (state, PRIZES[-1] * NARROW, False)))
    for last in 3.0, np.float64(3.0), 0.0, -0.0:
        prizes[-1] = last
        assert_same_from_here(*batches, 2)
        prizes[:] = prizes * 20
        assert_same_from_here(*batches, 1)
    with pytest.raises(gym.error.InvalidAction):
        batches[0].step(np.array([0, 0, 3]))


def test_other_dynamics_count_from_the_next_step():
    spec = define(lambda p, state, action, rng: (state + 1, state, False))
    batches = both(spec)
    spec.entry_point.dynamics.info["twice"] = lambda p, state: (state, state)
    assert_same_from_here(*batches, 2)


def test_a_default_goes_on_in_python_if_a_change_does_not_compile(monkeypatch):
    def transition(p, state, action, rng):
        return state + rng.random(), state if MODE == "plain" else len(state.hex()), False

    batches, [named, _] = both(define(transition), None), both(define(transition))
    monkeypatch.setattr(THIS, "MODE", "odd")
    with pytest.warns(UserWarning, match="goes on in Python") as caught:
        assert_same_from_here(*batches, 10)
    assert len(caught) == 1
    with pytest.raises(CompileError, match="cannot be compiled"):
        named.step([0, 0, 0])


def test_a_default_whose_integers_outgrow_64_bits_in_the_trial_runs_sync():
    spec = define(lambda p, n, action, rng: (n * 10**4, float(n), False), lambda p, rng: 1)
    with pytest.warns(UserWarning, match="sync backend.*64 bits"):
        assert type(gym.make_vec(spec, 2)) is gym.vector.SyncVectorEnv


def changes_class(p, state, action, rng):
    x, flag = state
    after = np.float64(x + 1) if action == 0 else 2 if action == 1 else rng.random()
    return (after, np.bool_(action) if action else True), x * NARROW + (flag + flag), False


def test_the_numbers_of_a_state_keep_their_classes():
    spec = define(changes_class, lambda p, rng: (0.0, False), info={"x": lambda p, s: s[0]})
    batches = both(spec)
    for actions in [1, 1, 1], [0, 1, 2]:
        assert_same(*(envs.step(actions) for envs in batches))
    assert repr(batches[0].get_attr("state")) == repr(batches[1].get_attr("state"))
    gym.restore(
        other := gym.make_vec(spec, 3), gym.Snapshot.from_bytes(gym.snapshot(batches[0]).to_bytes())
    )
    assert_same_from_here(other, batches[1], 20)


def reads_tables(p, state, action, rng):
    return float(action), p.levels[action] * NARROW + p.pairs[action % 2][0] * NARROW, False


def test_the_items_of_a_list_keep_their_classes():
    batches = both(
        define(reads_tables, lambda p, rng: 1.0, info={"level": lambda p, s: p.levels[int(s)]})
    )
    for levels in None, [[1, 2, 3], [0.5, 1, np.float32(3)], [1.0, 2.0, 3.0]]:
        for envs in batches if levels else ():
            envs.set_attr("levels", pickle.loads(pickle.dumps(levels)))
        assert_same_from_here(*batches, 20)
        assert repr(batches[0].get_attr("levels")) == repr(batches[1].get_attr("levels"))


def reads_and_changes_classes(p, state, action, rng):
    after, reward, ended = changes_class(p, state, action, rng)
    return after, reward + p.levels[action] * NARROW, ended


def sample_batch(is_played):
    """Return a batch with all that a snapshot of columns has only where it is needed."""
    envs = gym.make_vec(define(reads_and_changes_classes, lambda p, rng: (0.0, False)), 3)
    if is_played:
        envs.reset(seed=0)
        envs.set_attr("np_random", np.random.default_rng(7).spawn(3))
        envs.set_attr("levels", [[1, 2.0, 3], [0.5, 1, np.float64(3)], [1.0, 2.0, 3.0]])
        envs.get_attr("action_space")[1].seed(1)
        envs.step([0, 1, 2])
    return envs


def test_a_stored_snapshot_has_classes_seeds_and_the_generators_of_spaces():
    stored, played = sample_batch(False), sample_batch(True)
    gym.restore(stored, gym.Snapshot.load(ROOT / "tests/samples/snapshot-1-columns.zip"))

    def contents(envs):
        return (
            repr((envs.get_attr("state"), envs.get_attr("levels"))),
            [each.spawn(1)[0].random() for each in envs.np_random],
            [envs.get_attr("action_space")[1].sample() for _ in range(20)],
        )

    assert contents(stored) == contents(played)
    assert_same_from_here(stored, played, 20)


def test_an_env_that_is_reset_does_not_run_its_transition():
    def transition(p, state, action, rng):
        while state != 1.0:  # which never ends for the action 2 and a negative level
            state = state * state + 2 if action == 2 and p.levels[0] < 0 else 1.0
        return state, 0.0, True

    envs = gym.make_vec(define(transition), 70)
    envs.reset(seed=0)
    assert envs.step([0] * 70)[2].all()
    envs.set_attr("levels", [[-1, 0.5, np.float64(2)]] * 70)
    assert not envs.step([2] * 70)[2].any()


def test_a_default_beyond_the_compilers_limits_says_why():
    class Wide(type(gym.make("CartPole-v1").unwrapped)):
        def __init__(self):
            super().__init__()
            self.action_space = gym.spaces.MultiBinary(200)

    with pytest.warns(UserWarning, match="sync backend.*at most 128"):
        gym.make_vec(gym.EnvSpec("Wide-v0", Wide), 2)


def test_a_partial_reset_reports_what_the_others_last_saw(monkeypatch):
    monkeypatch.setattr(THIS, "WEIGHTS", np.arange(6.0).reshape(2, 3))
    closed = []

    class Seeing(DynamicsEnv):
        dynamics = Dynamics(
            parameters=Parameters,
            initial=lambda p, rng: 0.0,
            transition=lambda p, state, action, rng: (state + 1, 0.0, False),
            observation=lambda p, state: state + WEIGHTS[1, 0],
        )
        observation_space, action_space = Box(-np.inf, np.inf, (), float), Discrete(3)

    batches = both(gym.EnvSpec("Seeing-v0", Seeing, disable_env_checker=True))
    WEIGHTS[1, 0] = 10
    options = {"reset_mask": np.array([True, False, False])}
    assert [x.reset(options=options)[0].tolist() for x in batches] == [[10, 6, 6]] * 2
    WEIGHTS.resize(3, 2, refcheck=False)
    with warnings.catch_warnings(action="ignore"):
        assert [x.step(np.zeros(3, int))[0].tolist() for x in batches] == [[3, 6, 6]] * 2

    class Closing(Seeing):
        def close(self):
            closed.append(self._rule_state)

    envs = both(gym.EnvSpec("Closing-v0", Closing, disable_env_checker=True))[0]
    closed.clear()
    envs.close()
    assert closed == [3.0] * 3


class Place(NamedTuple):
    x: float
    y: float


def test_a_state_may_lose_its_class_unless_a_rule_can_tell():
    def unpacks(p, state, action, rng):
        x, y = state
        return (x + action, y), x, x > 3

    def asks(p, state, action, rng):
        return (
            (state[0] + 1, state[1]),
            float(p.pairs[0][1] > 2 and isinstance(state, Place)),
            False,
        )

    spec = define(unpacks, lambda p, rng: Place(0.0, 1.0))
    options = {"autoreset_mode": "SameStep"}
    batches = [gym.make_vec(spec, 2, each, vector_kwargs=options) for each in ("compiled", "sync")]
    assert_same_run(*batches, steps=1)
    for _ in range(4):
        step_in_full(batches, np.array([2, 2]))
    with pytest.raises(CompileError, match="a Place only at times"):
        gym.make_vec(define(asks, lambda p, rng: Place(0.0, 1.0)), 2, "compiled")


def test_a_wrapper_is_not_given_rewards_of_mixed_dtypes():
    spec = define(lambda p, state, action, rng: (state, NARROW if action else 0.0, False))
    envs = gym.make_vec(
        spec, 2, "compiled", wrappers=[lambda env: gym.wrappers.ClipReward(env, 0, 1)]
    )
    envs.reset()
    with pytest.raises(NeedsSingleEnvs, match="several dtypes"):
        envs.step([0, 1])


def test_what_drawing_changes_stays_with_each_env():
    walk = define(lambda p, state, action, rng: (state + rng.random(), state, False)).entry_point

    class Traced(walk):
        metadata = {"render_modes": ["ansi"], "render_fps": 4}

        def __init__(self):
            super().__init__(render_mode="ansi")
            self.trail, self.frames = [], 0

        def draw(self, mode):
            self.trail.append(self.full_state + self.np_random.random())
            self.frames, is_far = self.frames + 1, hasattr(self, "far")
            if self.full_state > 1:
                self.far = None
            return f"{self.trail} {self.frames} {is_far}"

    batches = [gym.make_vec(gym.EnvSpec("Traced-v0", Traced), 3, each) for each in (None, "sync")]
    assert type(batches[0]).__name__ == "CompiledVectorEnv"
    assert_same_run(*batches, steps=1)
    for _ in range(4):
        assert batches[0].render() == batches[1].render()
        assert_same_from_here(*batches, steps=1)


class Move(enum.IntEnum):
    STAY, GO = 0, 1


TURNED, SHARED = np.arange(6.0).reshape(2, 3).T, np.ones(2)


@dataclass(frozen=True)
class Odd:
    moves: list = field(default_factory=lambda: [Move.STAY, Move.GO])
    table: np.ndarray = field(default_factory=lambda: TURNED.copy("K"))

    def __post_init__(self):
        object.__setattr__(self, "hidden", np.float32(1) / 3)


@dataclass(frozen=True)
class Borrowing:
    table: np.ndarray = field(default_factory=lambda: SHARED)


def with_parameters(record, transition):
    spec = define(transition)
    spec.entry_point.dynamics = dataclasses.replace(spec.entry_point.dynamics, parameters=record)
    return [gym.make_vec(spec, 2, each) for each in ("compiled", "sync")]


def test_parameters_keep_their_classes_and_their_order_in_memory():
    def transition(p, state, action, rng):
        return state, (p.moves[1] is Move.GO) + p.table.ravel("K")[1] * p.hidden, False

    assert_same_run(*with_parameters(Odd, transition), steps=3)


def test_a_global_that_is_a_default_is_followed_and_a_reward_may_be_listed(monkeypatch):
    monkeypatch.setattr(THIS, "SHARED", np.ones(2))
    batches = with_parameters(Borrowing, lambda p, state, action, rng: (state, [p.table[0]], False))
    assert_same_run(*batches, steps=2)
    SHARED[0] = 5
    assert batches[0].step([0, 0])[1].tolist() == [5, 5]


def test_changed_defaults_of_the_options_count_from_the_next_autoreset():
    @dataclass
    class Options:
        start: float = 0.0

    def transition(p, state, action, rng):
        return state, state, True

    batches = both(define(transition, lambda p, rng, options: options.start, options=Options))
    Options.__init__.__defaults__ = (5.0,)
    rewards = [step_in_full(batches, np.zeros(3, int))[1][0] for _ in range(4)]
    assert max(rewards) == 5


def test_a_table_that_is_reshaped_in_place_counts_from_the_next_step():
    @dataclass
    class Grid:
        cells: np.ndarray = field(default_factory=lambda: np.ones((2, 3)))

    class Counting(DynamicsEnv):
        dynamics = Dynamics(
            parameters=Grid,
            initial=lambda p, rng: 0.0,
            transition=lambda p, state, action, rng: (state, float(len(p.cells)), False),
            observation=lambda p, state: 0.0,
        )
        observation_space, action_space = Box(-1, 1, (), float), Discrete(3)

    batches, cells = both(gym.EnvSpec("Counting-v0", Counting)), np.ones((2, 3))
    for envs in batches:
        envs.set_attr("cells", cells)
    step_in_full(batches, np.zeros(3, int))
    cells.resize((3, 2), refcheck=False)
    assert step_in_full(batches, np.zeros(3, int))[1].tolist() == [3, 3, 3]


def test_a_global_iterator_is_not_advanced_by_a_try_of_the_rules():
    tickets = itertools.count()
    spec = define(lambda p, state, action, rng: (state, float(next(tickets)), False))
    with pytest.warns(UserWarning, match="global iterator"):
        envs = gym.make_vec(spec, 2)
    envs.reset(seed=0)
    assert envs.step(np.zeros(2, int))[1].tolist() == [0, 1]
