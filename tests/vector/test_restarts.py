"""What outlasts a restart: parameters, and the truth of the episode statistics."""

import logging
import random
import tracemalloc

import numpy as np
import pytest

import gymcore as gym
from gymcore.error import SnapshotError, WorkerError
from gymcore.vector import AsyncVectorEnv
from gymcore.wrappers import vector
from tests.support.compare import assert_same
from tests.support.contract import MODES
from tests.support.envs import Scripted
from tests.support.processes import kill
from tests.vector.test_sharded import Here, sharded

pytestmark = pytest.mark.filterwarnings("ignore:.*being replaced")

SIMULATOR = {}


def configure(key, value):
    SIMULATOR[key] = value


class Levelled(Scripted):
    #: Each worker has its own, and no snapshot holds it.
    settings = {}
    dice = gym.spaces.Discrete(6)

    def __init__(self, has_engine=False):
        super().__init__(length=99)
        self.level, self.table, self.episodes = 0, {"a": 0, "b": 0}, 0
        self.engine = (each for each in ()) if has_engine else None

    def reset(self, **kwargs):
        self.episodes += 1
        return super().reset(**kwargs)

    def set_level(self, level):
        self.level = level

    def set_entry(self, key, value):
        self.table[key] = value

    def set_setting(self, key, value):
        self.settings[key] = value

    def set_global(self, key, value):
        configure(key, value)
        self.level += 1

    def update_class(self, key, value):
        setattr(type(self), key, value)
        return value

    def promote(self):
        self.level += self.time
        return self.level

    def promote_and_fail(self):
        self.level, self.table["b"] = 7, 7
        raise KeyError("half done")

    def peek(self):
        self.dice.sample()
        return self.level

    def log(self, path):
        with open(path, "a") as file:
            print(self.level, file=file)


LEVELLED = gym.EnvSpec("Levelled-v0", Levelled)


def on_async(env, **kwargs):
    options = {"on_failure": "restart", "num_workers": 2}
    return gym.make_vec(env, 2, "async", options, **kwargs)


def on_shards(env, **kwargs):
    return sharded(env, 2, Here(), kwargs, on_failure="restart")


def lose_first(envs):
    batch = envs.unwrapped
    if isinstance(batch, AsyncVectorEnv):
        kill(batch.processes[0])
    else:
        del batch._supervisor.hosts.inner.shards[0]


def restart(envs):
    lose_first(envs)
    assert envs.step([0, 0])[4]["worker_failed"].tolist() == [True, False]
    envs.step([0, 0])


BACKENDS = pytest.mark.parametrize("build", [on_async, on_shards])


@BACKENDS
def test_setters_and_attributes_outlast_restarts_in_their_order(build):
    with build(LEVELLED) as envs:
        envs.call("set_level", 3)
        envs.reset(seed=0)
        for key, value in [("a", 1), ("b", 2), ("a", 5), ("a", 1)]:
            envs.call("set_entry", key, value)
        for change, level in [
            (lambda: envs.call("peek"), 3),
            (lambda: envs.set_attr("level", 4), 4),
            (lambda: envs.call("set_level", level=5), 5),
            (lambda: envs.call("set_wrapper_attr", "level", 6), 6),
            (lambda: envs.call("set_level", 3), 3),
        ]:
            change()
            restart(envs)
            assert envs.get_attr("level") == (level, level)
            assert envs.get_attr("table") == ({"a": 1, "b": 2},) * 2


@BACKENDS
def test_any_method_keeps_its_effect_and_is_not_called_again(build, tmp_path):
    with build(LEVELLED) as envs:
        envs.reset(seed=0)
        for _ in range(2):
            envs.step([0, 0])
            envs.call("promote")
        envs.call("log", tmp_path / "log")
        restart(envs)
        assert envs.get_attr("level") == (3, 3)
        assert (tmp_path / "log").read_text().split() == ["3", "3"]
        with pytest.raises(KeyError, match="half done"):
            envs.call("promote_and_fail")
        restart(envs)
        assert envs.get_attr("level") == (7, 7)


@pytest.mark.parametrize(
    ("method", "variable"),
    [("set_setting", "settings"), ("set_global", "SIMULATOR"), ("update_class", "Levelled.a")],
)
def test_a_change_outside_the_envs_makes_the_restart_raise(method, variable):
    with on_async(LEVELLED) as envs:
        envs.reset(seed=0)
        envs.call(method, "a", 1)
        gym.snapshot(envs)  # which does not hold it either
        lose_first(envs)
        with pytest.raises(WorkerError, match=rf"call\('{method}'\) has changed .*{variable}"):
            envs.step([0, 0])


class Logging(Levelled):
    def __init__(self, path):
        super().__init__()
        self.file = open(path, "a")  # noqa: SIM115
        self.logger = logging.getLogger(__name__)

    def set_log(self, path):
        self.file.close()
        self.file = open(path, "w")  # noqa: SIM115

    def set_title(self, path):
        with open(path, "a") as file:
            print("title", file=file)

    def flush(self):
        print("line", file=self.file, flush=True)

    def close(self):
        self.file.close()


def test_a_restart_repeats_no_setter_and_an_open_file_does_not_hinder_it(tmp_path):
    old, new, titles = (tmp_path / name for name in ("old", "new", "titles"))
    with on_async(gym.EnvSpec("Logging-v0", Logging), path=old) as envs:
        envs.reset(seed=0)
        envs.call("flush")
        envs.call("set_title", titles)
        envs.call("set_level", 3)
        restart(envs)
        assert envs.get_attr("level") == (3, 3)
        assert (old.read_text(), titles.read_text()) == ("line\n" * 2, "title\n" * 2)
        envs.call("set_log", new)
        envs.call("flush")
        lose_first(envs)
        with pytest.raises(WorkerError, match=r"call\('set_log'\)"):
            envs.step([0, 0])
    assert new.read_text() == "line\n"


class Holding(Levelled):
    """Holds an object that pickles in a way of its own."""

    def __init__(self, make):
        super().__init__()
        self.held = make()

    def apply(self, function):
        return function(self.held)


@pytest.mark.heavy
def test_new_weights_that_no_snapshot_holds_make_the_restart_raise():
    import torch

    def build():
        env = Holding(lambda: torch.nn.Linear(1, 1, bias=False))
        torch.nn.init.zeros_(env.held.weight)
        return env

    with on_async(gym.EnvSpec("Holding-v0", build)) as envs:
        envs.reset(seed=0)
        envs.call("apply", lambda held: held.weight.item())
        restart(envs)
        envs.call("apply", lambda held: held.load_state_dict({"weight": held.weight + 5}))
        lose_first(envs)
        with pytest.raises(SnapshotError, match=r"Holding\.held"):
            envs.step([0, 0])


@pytest.mark.parametrize(
    ("make", "change", "read"),
    [
        (lambda: np.ma.array([0.0]), lambda held: held.fill(5), lambda held: held[0]),
        (random.Random, lambda held: held.seed(5), lambda held: held.getstate()),
    ],
    ids=["masked array", "generator"],
)
def test_a_change_inside_an_object_with_its_own_pickling_is_kept(make, change, read):
    with on_async(gym.EnvSpec("Holding-v0", lambda: Holding(make))) as envs:
        envs.reset(seed=0)
        envs.call("apply", change)
        expected = envs.call("apply", read)
        restart(envs)
        assert envs.call("apply", read) == expected


def test_a_method_that_only_reads_has_no_bearing_on_a_restart():
    with on_async(LEVELLED, wrappers=["RecordEpisodeStatistics"]) as envs:
        for _ in range(3):
            envs.reset(seed=0)
        envs.call("peek")
        restart(envs)
        assert envs.get_attr("episodes") == (1, 3)


@BACKENDS
@pytest.mark.parametrize("source", ["sync", "restart"])
def test_restored_parameters_outlast_a_restart(build, source):
    made = gym.make_vec("CartPole-v1", 2, "sync") if source == "sync" else build("CartPole-v1")
    with made, build("CartPole-v1") as envs:
        made.call("set_wrapper_attr", "gravity", 1.62)
        made.reset(seed=0)
        envs.set_attr("gravity", 3.0)
        gym.restore(envs, gym.snapshot(made))
        envs.set_attr("force_mag", 5.0)
        restart(envs)
        assert (envs.get_attr("gravity"), envs.get_attr("force_mag")) == ((1.62,) * 2, (5.0,) * 2)


class Unsaved(Levelled):
    def get_snapshot_state(self):
        raise SnapshotError("no snapshots here")

    def grow(self):
        self.level, self.table["a"] = 9, 9


def test_an_env_without_snapshots_keeps_assigned_values_and_refuses_other_changes():
    with on_async(gym.EnvSpec("Unsaved-v0", Unsaved)) as envs:
        envs.reset(seed=0)
        envs.step([0, 0])
        for level in range(6):
            envs.call("set_level", level)
        envs.call("promote")
        restart(envs)
        assert envs.get_attr("level") == (6, 6)
        envs.call("grow")
        assert envs.get_attr("level") == (9, 9)
        lose_first(envs)
        with pytest.raises(WorkerError, match=r"call\('grow'\).*no snapshots here"):
            envs.step([0, 0])


def test_summed_infos_outlast_a_restart():
    class Costly(Scripted):
        def step(self, action):
            return *super().step(action)[:4], {"cost": 1}

    def build():
        return gym.wrappers.RepeatAction(Costly(length=99), 3)

    with AsyncVectorEnv([build] * 2, on_failure="restart") as envs:
        envs.call("sum_info", "cost")
        envs.reset(seed=0)
        restart(envs)
        assert envs.step([0, 0])[4]["cost"].tolist() == [3, 3]


@BACKENDS
@pytest.mark.parametrize("method", ["promote", "log"])
def test_a_change_that_cannot_be_kept_makes_the_restart_raise(build, method, tmp_path):
    with build(LEVELLED, has_engine=True) as envs:
        envs.reset(seed=0)
        envs.step([0, 0])
        envs.call(method, *[tmp_path / "log"] * (method == "log"))
        lose_first(envs)
        with pytest.raises(WorkerError, match=rf"was lost.*call\('{method}'\).*engine"):
            envs.step([0, 0])


@pytest.mark.exhaustive
def test_memory_is_bounded():
    with on_async(LEVELLED) as envs:
        envs.reset(seed=0)
        sizes = []
        tracemalloc.start()
        try:
            for level in range(400):
                envs.call("set_level", level)
                if level % 200 == 199:
                    sizes.append(tracemalloc.get_traced_memory()[0])
        finally:
            tracemalloc.stop()
        assert sizes[1] - sizes[0] < 15_000
        restart(envs)
        assert envs.get_attr("level") == (399, 399)


@MODES
@pytest.mark.parametrize("first_ready", [False, True])
@pytest.mark.parametrize("steps", range(4))
def test_statistics_count_only_the_steps_and_episodes_that_were_played(mode, first_ready, steps):
    options = {"on_failure": "restart", "autoreset_mode": mode, "batch_size": 1}
    limit = {"max_episode_steps": 3, "wrappers": []}
    envs = vector.RecordEpisodeStatistics(sharded("CartPole-v1", 1, Here(), limit, **options))
    reported = []

    def step():
        if first_ready:
            envs.send([0], [0])
        *_, truncated, infos = envs.recv() if first_ready else envs.step([0])
        reported.extend(infos["episode"]["l"][infos["_episode"]] if "episode" in infos else ())
        if mode == "Disabled" and truncated[0]:
            envs.reset(options={"reset_mask": np.ones(1, bool)})
        return infos

    envs.reset(seed=0)
    for _ in range(steps):
        step()
    for _ in range(2):  # the second loss comes before the new env has played
        lose_first(envs)
        assert step()["worker_failed"].all()
    for _ in range(4):
        step()
    expected = [steps, 3] if steps else [3]
    assert list(envs.length_queue) == list(envs.return_queue) == reported == expected
    assert envs.episode_count == len(expected)


def test_statistics_inside_the_workers_report_no_lost_episode():
    kwargs = {"max_episode_steps": 2, "wrappers": ["RecordEpisodeStatistics"]}
    with on_async("CartPole-v1", **kwargs) as envs:
        envs.reset(seed=0)
        envs.step([0, 0])
        gym.restore(envs, gym.snapshot(envs))  # the new envs begin in the middle of an episode
        restart(envs)
        envs.step([0, 0])
        assert_same(envs.step([0, 0])[4]["episode"]["l"][0].item(), 2)
        assert list(envs.get_attr("length_queue")[0]) == [2]
