import copy
import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gymcore as gym
from gymcore.error import SnapshotError
from gymcore_atari import AtariEnv
from gymcore_atari.games import GAMES
from gymcore_atari.history import Edit, History
from tests.support.compare import assert_same, assert_same_from_here
from tests.support.interrupts import interruptions

SAMPLE = Path(__file__).with_name("breakout-1.snapshot")
RESET = None


def script(env, steps, resets=()):
    env.action_space.seed(0)
    return [RESET if step in resets else env.action_space.sample() for step in range(steps)]


def play(env, moves):
    """Return each move's result, with the console's memory."""
    return [
        (env.reset() if move is RESET else env.step(move), env.unwrapped.ale.getRAM())
        for move in moves
    ]


def assert_exact_at(env, moves, stops, ahead, target=None):
    """Take snapshots along one run, and then continue from each, in a shuffled order."""
    snapshots, run = {}, []
    for step, move in enumerate(moves):
        if step in stops:
            snapshots[step] = gym.snapshot(env)
        run += play(env, [move])
    target = target or env
    for stop in np.random.default_rng(0).permutation(list(stops)):
        gym.restore(target, snapshots[stop])
        again = play(target, moves[stop : stop + ahead])
        assert_same(again, run[stop : stop + ahead], f"from step {stop}")


def seeded(game, **arguments):
    env = AtariEnv(game, **arguments)
    env.reset(seed=0)
    return env


@pytest.mark.exhaustive
@pytest.mark.parametrize("game", GAMES)
def test_every_game_continues_exactly_in_a_later_episode(game):
    env = AtariEnv(game, obs_type="grayscale")
    assert_exact_at(env, script(env, 22, resets=[6]), [14], 8)


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    "arguments",
    [
        {"game": "pong", "frameskip": (2, 5), "mode": 1, "difficulty": 2},
        {"game": "breakout", "continuous": True, "repeat_action_probability": 0.8},
        {"game": "yars_revenge", "max_num_frames_per_episode": 60},
        {"game": "tic_tac_toe_3d", "frameskip": 3},
    ],
    ids=lambda arguments: arguments["game"],
)
def test_every_stopping_point_continues_exactly_in_another_env(arguments):
    env = seeded(**arguments)
    assert_exact_at(env, script(env, 50, resets=[23]), range(48), 4, AtariEnv(**arguments))


def test_sound_continues_exactly_and_owes_nothing_to_earlier_episodes():
    env = seeded("laser_gates", sound_obs=True)
    moves = script(env, 40, resets=[17])
    assert_exact_at(env, moves, [9, 17, 18, 30], 10, AtariEnv("laser_gates", sound_obs=True))
    assert any(len(np.unique(result[0]["sound"])) > 1 for result, _ in play(env, moves[:17]))


@pytest.mark.parametrize(
    ("cause", "game", "stickiness", "steps", "stride"),
    [
        ("the held action", "pong", 0.25, 60, 2),
        ("the sprite masks", "yars_revenge", 0.0, 30, 7),
        ("a half-drawn frame", "tic_tac_toe_3d", 0.0, 600, 23),
    ],
)
def test_snapshots_hold_what_clone_state_loses(cause, game, stickiness, steps, stride):
    env = seeded(game, frameskip=1, repeat_action_probability=stickiness, obs_type="grayscale")
    moves = script(env, steps)
    stops, run = {}, []
    for step, move in enumerate(moves):
        if step % stride == 0:
            stops[step] = env.clone_state(include_rng=True), gym.snapshot(env)
        run += play(env, [move])

    def diverges(stop):
        again = play(env, moves[stop : stop + 3])
        return pickle.dumps(again) != pickle.dumps(run[stop : stop + 3])

    lost = []
    for stop in np.random.default_rng(0).permutation(list(stops)):
        env.restore_state(stops[stop][0])
        if diverges(stop):
            lost.append(stop)
    assert lost, cause
    for stop in lost[:4]:
        gym.restore(env, stops[stop][1])
        assert not diverges(stop)


@pytest.fixture(scope="module")
def pair():
    env = seeded("breakout", obs_type="ram")
    return env, AtariEnv("breakout", obs_type="ram"), gym.snapshot(env)


@settings(max_examples=20)
@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 3)), max_size=15))
def test_direct_use_of_the_emulator_is_part_of_a_snapshot(pair, calls):
    env, other, start = pair
    gym.restore(env, start)
    states = [env.clone_state()]
    for kind, number in calls:
        [
            env.step,
            lambda number: env.ale.act(3, number / 3),
            lambda number: env.ale.setRAM(72, 60 + 30 * number),
            lambda number: env.ale.setMode(4 * number),
            lambda number: env.ale.setDifficulty(number % 2),
            lambda number: states.append(env.clone_state(include_rng=number > 1)),
            lambda number: env.ale.restoreSystemState(states[number % len(states)]),
        ][kind](number)
    gym.restore(other, gym.snapshot(env))
    moves = script(env, 6, resets=[4])
    assert_same(play(other, moves), play(env, moves))
    assert other.clone_state(include_rng=True) == env.clone_state(include_rng=True)


def test_an_endless_search_keeps_no_endless_record():
    env = seeded("pong")
    state = env.clone_state(include_rng=True)
    for _ in range(2500):
        env.restore_state(state)
    with pytest.raises(SnapshotError, match=r"restore_state.*next reset"):
        gym.snapshot(env)
    env.reset()
    assert_same_from_here(copy.deepcopy(env), env, 5)


class Counting(AtariEnv):
    def __init__(self):
        super().__init__("breakout", mode=4, frameskip=(2, 5), render_mode="human")
        self.steps = 0

    def step(self, action):
        self.steps += 1
        observation, reward, *rest = super().step(action)
        return observation, reward + self.steps, *rest


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_copies_of_a_subclass_continue_exactly_from_the_start_and_after_rendering(duplicate):
    with Counting() as env:
        for _ in range(2):
            with duplicate(env) as twin:
                assert_same_from_here(twin, env, 3)


def test_a_preprocessed_batch_continues_exactly():
    wrappers = ["AtariPreprocessing"]
    envs = gym.make_vec("PongNoFrameskip-v0", 2, wrappers=wrappers, max_num_frames_per_episode=60)
    envs.reset()
    envs.action_space.seed(0)
    actions = [envs.action_space.sample() for _ in range(40)]
    for each in actions[:20]:
        envs.step(each)
    snapshot, runs = gym.snapshot(envs), []
    for _ in range(2):
        runs.append([envs.step(each) for each in actions[20:]])
        gym.restore(envs, snapshot)
    assert_same(*runs)


def test_the_sample_file_opens_and_continues():
    """It was saved after `reset(seed=1)`, ten steps of 1, a reset, and 40 steps of `step % 4`."""
    env, reference = gym.make("ALE/Breakout-v5"), gym.make("ALE/Breakout-v5")
    gym.restore(env, gym.Snapshot.load(SAMPLE))
    reference.reset(seed=1)
    play(reference, [1] * 10 + [RESET] + [step % 4 for step in range(40)])
    assert_same_from_here(env, reference, 30)


def test_other_settings_are_refused_and_leave_the_env_as_it_was():
    source = seeded("pong")
    play(source, script(source, 30))
    env = seeded("pong", repeat_action_probability=0)
    with pytest.raises(SnapshotError, match=r"repeat_action_probability.*0\.25"):
        gym.restore(env, gym.snapshot(source))
    env = AtariEnv("pong")
    env.ale.setInt("frame_skip", 2)
    env.reset(seed=0)
    before = env.clone_state(include_rng=True)
    with pytest.raises(SnapshotError, match="another result"):
        gym.restore(env, gym.snapshot(source))
    assert env.clone_state(include_rng=True) == before


def test_a_damaged_record_is_refused(pair):
    env, _, start = pair
    gym.restore(env, start)
    env.step(1)
    state = env.get_snapshot_state()
    record = state["emulator"]
    good, foreign = record["start"], AtariEnv("pong").clone_state().serialize()

    def rewritten(start=good, actions=b"", edits=()):
        history = History(start, bytearray(actions), edits=[Edit(*each) for each in edits])
        return record | history.to_data()

    for damaged, words in [
        ({}, "missing"),
        ({key: record[key] for key in record if key != "edits"}, "edits"),
        (record | {"start": good[:9000] + b"x" + good[9001:]}, "checksum"),
        (record | {"actions": b"\2\2\2\2"}, "checksum"),
        (record | {"seed": "seven"}, "damaged"),
        (rewritten(start=good[:-40]), "cut short"),
        (rewritten(start=foreign), "another game"),
        (rewritten(start=2**31), "neither"),
        (rewritten(actions=b"\x20"), "action"),
        (rewritten(edits=[(5, "setRAM", (0, 0))]), "out of order"),
        (rewritten(edits=[(0, "setRAM", (500, 0))]), "damaged"),
        (rewritten(edits=[(0, "saveScreenPNG", ("file",))]), "bad call"),
        (rewritten(edits=[(0, "restoreState", (good[:100],))]), "cut short"),
    ]:
        with pytest.raises(SnapshotError, match=words):
            env.set_snapshot_state(state | {"emulator": damaged})


def test_a_snapshot_after_ctrl_c_continues():
    env, other = (AtariEnv("pong", frameskip=2) for _ in range(2))
    env.reset(seed=0)

    def work():
        env.step(2)
        env.ale.setRAM(13, env.ale.getFrameNumber() % 9)
        env.ale.reset_game()

    for _ in interruptions(work):
        gym.restore(other, gym.snapshot(env))
        assert_same(play(other, [3, 2]), play(env, [3, 2]))
