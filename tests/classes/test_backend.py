"""A compiled class as a batch."""

import copy
import json
import pickle
import signal
import tracemalloc

import numpy as np
import pytest

import gymcore as gym
from gymcore.cli import main
from gymcore.error import DynamicsError, InvalidType
from gymcore.testing import BackendContract, run_checks
from gymcore.vector import CompiledVectorEnv, SyncVectorEnv
from tests.classes import shop
from tests.classes.shop import SPEC
from tests.support.classes import spec_of, write
from tests.support.compare import assert_same, assert_same_from_here, assert_same_run


class TestContract(BackendContract):
    env_id, backend = SPEC, CompiledVectorEnv
    kwargs, reset_options = {"render_mode": "ansi"}, {"most": 9}


def pair(count=3, **options):
    batches = gym.make_vec(SPEC, count, None, options), gym.make_vec(SPEC, count, "sync")
    assert_same_run(*batches, 2)
    return batches


def test_only_a_marked_class_is_compiled_by_default():
    class Branch(shop.Shop):
        pass

    assert type(gym.make(SPEC).unwrapped) is shop.Shop
    assert type(gym.make_vec(SPEC, 2)) is CompiledVectorEnv
    assert type(gym.make_vec(spec_of(Branch), 2)) is SyncVectorEnv
    assert type(gym.make_vec(SPEC, 2, wrappers=["RecordEpisodeStatistics"])) is SyncVectorEnv
    with pytest.raises(InvalidType, match="a class of envs"):
        gym.compilable(len)


def test_threads_change_no_result():
    envs, sync = pair(130, num_threads=2)
    assert envs.num_threads == 2
    assert_same_from_here(envs, sync, 25)


@pytest.mark.exhaustive
def test_attributes_and_methods_are_those_of_sync():
    envs, sync = pair()
    for count in range(5):
        for each in (envs, sync):
            each.set_attr("room", [3, 4 + count, 20])
        for name in ("stock", "sales", "takings", "action_masks", "worth", "room"):
            assert_same(envs.get_attr(name), sync.get_attr(name), name)
        assert envs.call("restock", count) == sync.call("restock", count)
        assert_same_from_here(envs, sync, 4)


@pytest.mark.exhaustive
def test_a_value_that_does_not_compile_is_refused_and_changes_nothing():
    envs, sync = (gym.make_vec(SPEC, 3, mode) for mode in ("vector_entry_point", "sync"))
    assert_same_run(envs, sync, 2)
    with pytest.raises(DynamicsError, match=r"shop\.py.*\n.*self\.room"):
        envs.set_attr("room", np.float16(3))
    assert_same_from_here(envs, sync, 12)


@pytest.mark.filterwarnings("ignore:The batch goes on in Python")
def test_a_default_batch_takes_a_value_that_does_not_compile():
    envs, sync = pair()
    for each in (envs, sync):
        each.set_attr("room", np.float16(3))
    assert_same_from_here(envs, sync, 12)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_goes_on_exactly(duplicate):
    envs, sync = pair()
    other = duplicate(envs)
    envs.step(envs.action_space.sample())
    assert_same_from_here(other, sync, 20)


@pytest.mark.exhaustive
def test_a_changed_global_is_followed_at_the_next_step(monkeypatch):
    monkeypatch.setattr(shop, "PRICES", [1.0, 2.0, 4.0])
    envs, sync = pair()
    shop.PRICES[:] = 7.0, 8.0, 9.0
    assert_same_from_here(envs, sync, 3)
    monkeypatch.setattr(shop, "TAX", 0.25)
    assert_same_from_here(envs, sync, 3)


def test_prints_and_errors_come_out_in_the_order_of_the_envs(capsys):
    envs, _ = pair()
    actions = np.array([1, 2, 0]), np.zeros((3, 1), np.float32)
    envs.set_attr("loud", 1)
    envs.step(actions)
    assert capsys.readouterr().out == "selling 1\nselling 2\nselling 0\n"
    envs.set_attr("loud", 2)
    with pytest.raises(LookupError, match="item 2 is gone") as caught:
        envs.step(actions)
    assert caught.value.env_index == 1
    assert "raise LookupError" in caught.value.__notes__[0]
    envs.set_attr("loud", 0)
    assert_same_run(envs, gym.make_vec(SPEC, 3, "sync"), 5)


DIARY = """
import logging

class Note:
    def __init__(self):
        self.counts, self.title = [0], "read only by Python"

class Env(gym.Env):
    action_space, observation_space = spaces.Discrete(3), spaces.Discrete(1)

    def __init__(self):
        self.log, self.note = logging.getLogger("diary"), Note()

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        marks = np.arange(2) * action
        self.note = copy.deepcopy(self.note)
        self.log.info("marks %s after %d", marks, action)
        logging.getLogger("diary").debug(f"counts {self.note.counts}")
        print(*{"marks": 0}.keys(), end=" ")
        print(marks, self.note.counts)
        marks += 1
        self.note.counts[0] += 1
        return 0, float(self.log.isEnabledFor(logging.INFO)), False, False, {}
"""


@pytest.mark.exhaustive
def test_logs_and_prints_show_values_as_they_were_and_follow_the_level(tmp_path, caplog, capsys):
    envs = gym.make_vec(spec_of(write(tmp_path, DIARY).Env), 2, "compiled")
    envs.reset(seed=0)

    def step(level):
        caplog.set_level(level, "diary")
        caplog.clear()
        return envs.step(np.array([2, 1]))[1].tolist(), caplog.messages

    assert step("WARNING") == ([0, 0], [])
    assert capsys.readouterr().out == "marks [0 2] [0]\nmarks [0 1] [0]\n"
    assert step("INFO") == ([1, 1], ["marks [0 2] after 2", "marks [0 1] after 1"])
    assert step("DEBUG")[1][1::2] == ["counts [2]"] * 2
    assert vars(envs.get_attr("note")[1]) == {"counts": [3], "title": "read only by Python"}


TABLES = """
class Env(gym.Env):
    action_space, observation_space = spaces.Discrete(2), spaces.Box(-np.inf, np.inf, (2,), float)

    def __init__(self):
        self.prices = np.arange(200_000.0).reshape(-1, 2)
        self.wear = np.zeros((5000, 2))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.prices[0], {}

    def step(self, action):
        row = self.wear[action]
        row += 1
        return self.prices[self.np_random.integers(100_000)] + row, 0.0, False, False, {}
"""


def test_equal_tables_are_shared_unless_an_env_writes_into_them(tmp_path):
    spec = spec_of(write(tmp_path, TABLES).Env)
    gym.make_vec(spec, 1, "compiled")
    tracemalloc.start()
    envs = gym.make_vec(spec, 40, "compiled")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40 * 1_600_000 / 4
    assert_same_run(envs, sync := gym.make_vec(spec, 40, "sync"), 5)
    saved, saved_sync = gym.snapshot(envs), gym.snapshot(sync)
    assert_same_from_here(envs, sync, 2)
    gym.restore(envs, saved)
    gym.restore(sync, saved_sync)
    assert_same_from_here(envs, sync, 2)


@pytest.mark.exhaustive
def test_a_second_process_and_a_larger_board_compile_nothing(site, tmp_path, monkeypatch):
    monkeypatch.setenv("GYMCORE_CACHE_DIR", str(tmp_path / "cache"))
    for size in (10, 400):
        site.run(
            f"""
            from tests.support.classes import load, spec_of
            from tests.classes.test_examples import FILES
            [path] = [each for each in FILES if each.stem == "grid"]
            gym.make_vec(spec_of(load(path).Env), 2, "compiled", size={size}).reset(seed=0)
            assert ("gymcore_compiler.backend.lowering" in sys.modules) == {size == 10}
            """
        )


@pytest.mark.exhaustive
def test_check_lists_the_lines_that_it_never_reached():
    gym.register(SPEC.id, SPEC.entry_point)
    outcomes = {each.check: each for each in run_checks(SPEC.id)}
    assert [each for each in outcomes.values() if each.status == "failed"] == []
    [warning] = outcomes["rules"].warnings
    missed = [line.strip() for line in warning.splitlines()[2::2]]
    assert missed == ['print("selling", item)', 'raise LookupError(f"item {item} is gone")']


def test_info_and_bench_say_whether_a_class_compiles(tmp_path, capsys, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)  # for workers that are not forked
    refused = write(tmp_path, TABLES.replace("self.np_random.integers", "np.random.randint")).Env
    gym.register("Refused-v0", refused)
    gym.register(SPEC.id, SPEC.entry_point)

    def report(*command):
        assert main([*command, "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    good, bad = report("info", SPEC.id), report("info", "Refused-v0")
    assert (good["compiles"], good["default_batch"]) == (True, "compiled")
    assert (bad["compiles"], bad["default_batch"]) == (False, "sync")
    assert "use self.np_random" in bad["why_not"]
    rows = report("bench", "Refused-v0", "--num-envs", "2", "--seconds", "0.01")["backends"]
    assert {row["mode"]: row["reason"] for row in rows}["compiled"] == bad["why_not"]


AWKWARD = """
@dataclasses.dataclass(slots=True)
class Settings:
    bonus: int = 1

SETTINGS, LOG = Settings(), []

class Env(gym.Env):
    action_space, observation_space = spaces.Discrete(9), spaces.Discrete(1)

    def __init__(self):
        self.lock, self.canvas, self.heights = threading.Lock(), np.zeros(9000), np.ones(9000)
        self.spins, self.turn, self.price = 0, 0, lambda: self.turn * SETTINGS.bonus

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        if seed is not None:
            self.heights[0] = seed
        self.history, self.turn, self.name = [], 0, f"run {self.np_random.integers(999)}"
        return 0, {}

    def action_masks(self):
        return np.arange(9) == self.turn % 9

    def step(self, action):
        assert self.action_masks()[action]
        while self.spins:
            self.turn = 1 - self.turn
        self.turn += 1
        self.history.insert(len(self.history) // 2, {"seen": np.full(2, self.turn), "past": []})
        self.history[0]["past"].append([self.turn])
        if self.turn % 3 == 0:
            self.history.pop(int(self.np_random.integers(2)))
        total = sum(each["seen"][1] + len(each["past"]) for each in self.history)
        reward = self.price() + self.heights[0] + total
        return 0, reward, self.turn == 200, False, {"run": self.name}

    def render(self):
        self.canvas[0] = self.turn

    def log(self):
        LOG.append(self.turn)
        return self.turn

    def level(self):
        return np.float32(self.turn)
"""


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    return write(tmp_path_factory.mktemp("awkward"), "import threading\n" + AWKWARD)


def play_masked(batches, steps, dtype=int):
    for _ in range(steps):
        actions = np.argmax(batches[1].call("action_masks"), 1).astype(dtype)
        assert_same(*(envs.step(actions) for envs in batches))


@pytest.mark.exhaustive
def test_each_envs_own_lambdas_tables_and_growing_history(awkward, monkeypatch):
    batches = [gym.make_vec(spec_of(awkward.Env), 70, mode) for mode in ("compiled", "sync")]
    assert_same(*(envs.reset(seed=0) for envs in batches))
    play_masked(batches, 60)
    monkeypatch.setattr(awkward.SETTINGS, "bonus", 5)
    play_masked(batches, 3)
    for name in ("history", "render", *["log", "level"] * 4):
        assert_same(*(envs.call(name) for envs in batches), name)
    play_masked(batches, 3, np.int32)


@pytest.mark.exhaustive
@pytest.mark.posix
def test_a_signal_ends_an_endless_loop(awkward):
    envs = gym.make_vec(spec_of(awkward.Env), 2, "compiled")
    envs.reset(seed=0)
    envs.set_attr("spins", [0, 1])
    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.3)
    with pytest.raises(KeyboardInterrupt):
        envs.step(np.zeros(2, int))
    signal.signal(signal.SIGVTALRM, previous)
    assert envs.get_attr("turn")[0] == 1
