"""Whatever ends a batch of workers, its envs get to finish their `close`."""

import gc
import multiprocessing
import os
import signal
import threading
import time
from functools import partial

import pytest

import gymcore as gym
from gymcore.error import ClosedEnvironmentError, WorkerError
from gymcore.vector import AsyncVectorEnv
from gymcore.vector.distributed.local import closing
from gymcore.vector.distributed.local.supervisor import LocalSupervisor
from gymcore.vector.distributed.sharded.supervisor import ShardSupervisor
from gymcore.vector.sharded import Hosts, Shard, ShardedVectorEnv
from tests.support.envs import Scripted

GRACE, SLOW, FOR_EVER = 0.8, 1.8, 1000
CALLS = {
    "step": lambda envs: envs.step([0, 0]),
    "reset": lambda envs: envs.reset(),
    "call": lambda envs: envs.call("work"),
    "recv": lambda envs: (envs.send([0, 0], [0, 1]), envs.recv()),
}


@pytest.fixture(autouse=True)
def _short_grace_period_and_no_process_left(monkeypatch):
    """Shorten the wait for a stuck worker, so that `SLOW` is well beyond it."""
    for supervisor in (LocalSupervisor, ShardSupervisor):
        monkeypatch.setattr(supervisor, "_grace_seconds", GRACE)
    yield
    assert not multiprocessing.active_children()


class Saving(Scripted):
    """Takes `busy` seconds over a call, and `saving` seconds to close and leave a file."""

    def __init__(self, folder, saving=0.0, busy=0.0):
        super().__init__(length=99)
        self.folder, self.saving, self.busy = folder, saving, busy

    def work(self):
        if self.busy:
            (self.folder / "busy").touch()
            time.sleep(self.busy)

    def reset(self, **kwargs):
        self.work()
        return super().reset(**kwargs)

    def step(self, action):
        self.work()
        return super().step(action)

    def close(self):
        time.sleep(self.saving)
        (self.folder / f"{os.getpid()}-{id(self)}.saved").touch(exist_ok=False)


def saved(folder):
    return len(list(folder.glob("*.saved")))


def await_busy(folder):
    while not (folder / "busy").exists():
        time.sleep(0.005)


def serve(connection):
    shard = Shard()
    while True:
        serial, message = connection.recv()
        connection.send((serial, shard.answer(message)))


class Piped(Hosts):
    """Shards in processes, whose answers only one reader can have."""

    def __init__(self):
        self.processes, self.pipes, self.serials = {}, {}, {}

    def room(self):
        return 2

    def start(self, places):
        for place in places:
            self.pipes[place], theirs = multiprocessing.Pipe()
            self.processes[place] = multiprocessing.Process(target=serve, args=(theirs,))
            self.processes[place].start()
            theirs.close()

    def send(self, messages):
        for place, message in messages.items():
            self.serials[place] = self.serials.get(place, 0) + 1
            self.pipes[place].send((self.serials[place], message))

    def receive(self, places, timeout):
        waiting, answers = {self.pipes[place]: place for place in places}, {}
        for pipe in multiprocessing.connection.wait(waiting, timeout):
            try:
                serial, answer = pipe.recv()
                if serial == self.serials[waiting[pipe]]:
                    answers[waiting[pipe]] = answer
            except (EOFError, OSError):
                answers[waiting[pipe]] = WorkerError("it is gone")
        return answers

    def stop(self, place):
        self.processes[place].kill()
        self.processes[place].join()

    def describe(self, place):
        return f"host {place}"


def on_shards(env_fns, **options):
    def batch_fn(count, backend, options):
        return gym.vector.SyncVectorEnv(env_fns[:count], **options)

    return ShardedVectorEnv(batch_fn, len(env_fns), Piped(), **options)


BACKENDS = pytest.mark.parametrize("build", [AsyncVectorEnv, on_shards])


@BACKENDS
def test_close_waits_for_envs_that_are_closing_after_a_short_step(build, tmp_path):
    envs = build([partial(Saving, tmp_path, SLOW, 0.1)] * 2, timeout=1)
    envs.reset()
    envs.step_async([0, 0])
    envs.close()
    assert saved(tmp_path) == 2


@BACKENDS
def test_a_batch_that_is_collected_waits_too(build, tmp_path):
    build([partial(Saving, tmp_path, SLOW)] * 2).reset()
    gc.collect()
    assert saved(tmp_path) == 2


@pytest.mark.exhaustive
@BACKENDS
def test_a_step_as_slow_as_earlier_ones_is_not_taken_for_stuck(build, tmp_path):
    envs = build([partial(Saving, tmp_path, busy=SLOW)] * 2)
    envs.reset()
    envs.step_async([0, 0])
    began = time.monotonic()
    envs.close()
    assert (saved(tmp_path), time.monotonic() - began > SLOW - 0.2) == (2, True)


def test_a_stuck_shard_is_ended_and_the_other_closes(tmp_path):
    envs = on_shards([partial(Saving, tmp_path, SLOW)] * 2)
    envs.reset()
    envs.set_attr("busy", [FOR_EVER, 0])
    envs.step_async([0, 0])
    envs.close()
    assert saved(tmp_path) == 1


@pytest.mark.posix
@pytest.mark.parametrize("stuck_close", [0, pytest.param(5.5, marks=pytest.mark.exhaustive)])
def test_a_stuck_worker_gives_up_its_step_and_closes_its_envs(stuck_close, tmp_path):
    env_fns = [partial(Saving, tmp_path, stuck_close), partial(Saving, tmp_path, SLOW)]
    envs = AsyncVectorEnv(env_fns, num_workers=1)
    envs.reset()
    envs.set_attr("busy", [FOR_EVER, 0])
    envs.step_async([0, 0])
    envs.close()
    assert saved(tmp_path) == 2


class Checkpointing(Saving):
    def save(self, seconds):
        time.sleep(seconds)
        (self.folder / f"{os.getpid()}.checkpoint").touch()


@pytest.mark.parametrize("how", ["close", "collect"])
@BACKENDS
def test_a_pending_call_is_not_taken_for_stuck(build, how, tmp_path):
    envs = build([partial(Checkpointing, tmp_path)] * 2)
    envs.call_async("save", SLOW)
    if how == "close":
        envs.close()
    del envs
    gc.collect()
    assert (len(list(tmp_path.glob("*.checkpoint"))), saved(tmp_path)) == (2, 2)


def test_a_pending_call_reaches_the_workers_that_wait_for_their_turn(tmp_path):
    with AsyncVectorEnv([partial(Checkpointing, tmp_path)] * 2, max_concurrency=1) as envs:
        envs.call_async("save", 0.1)
    assert len(list(tmp_path.glob("*.checkpoint"))) == 2


@pytest.mark.posix
def test_a_call_that_has_timed_out_is_stuck(tmp_path):
    with AsyncVectorEnv([partial(Checkpointing, tmp_path)]) as envs:
        envs.call_async("save", FOR_EVER)
        with pytest.raises(TimeoutError):
            envs.call_wait(0.1)
    assert saved(tmp_path) == 1


def test_a_thread_that_an_env_leaves_running_does_not_keep_its_worker(tmp_path, monkeypatch):
    def build():
        threading.Thread(target=time.sleep, args=(FOR_EVER,), daemon=False).start()
        return Saving(tmp_path, 0.5)

    monkeypatch.setattr(closing, "EXIT_SECONDS", 0.1)
    with pytest.warns(UserWarning, match="had closed its envs and did not exit"):
        AsyncVectorEnv([build]).close()
    assert saved(tmp_path) == 1


@pytest.mark.posix
def test_a_worker_that_is_replaced_for_a_time_out_closes_its_envs(tmp_path):
    class Hanging(Saving):
        def step(self, action):
            time.sleep(FOR_EVER * action)
            return super().step(action)

    env_fns = [partial(Hanging, tmp_path), partial(Hanging, tmp_path, SLOW)]
    with AsyncVectorEnv(env_fns, num_workers=1, on_failure="restart", timeout=1) as envs:
        envs.reset()
        with pytest.warns(UserWarning, match="replaced"):
            assert envs.step([1, 0])[4]["worker_failed"].all()
        envs.set_attr("saving", 0)
    assert saved(tmp_path) == 4


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("how", ["thread", pytest.param("handler", marks=pytest.mark.posix)])
@BACKENDS
def test_closing_during_a_call_closes_the_envs_and_ends_the_call(build, how, call, tmp_path):
    envs = build([partial(Saving, tmp_path)] * 2, batch_size=1, on_failure="restart")
    envs._supervisor._grace_seconds = 30  # none of these is stuck, however busy the machine is
    envs.reset()
    envs.set_attr("busy", 0.4)
    counts = []

    def close(*_):
        envs.close()
        counts.append(saved(tmp_path))

    def strike():
        await_busy(tmp_path)
        close() if how == "thread" else os.kill(os.getpid(), signal.SIGTERM)

    before, thread = signal.signal(signal.SIGTERM, close), threading.Thread(target=strike)
    try:
        thread.start()
        with pytest.raises(ClosedEnvironmentError):
            CALLS[call](envs)
        thread.join()
    finally:
        signal.signal(signal.SIGTERM, before)
    assert (counts, envs.restarts) == ([2], 0)


@pytest.mark.parametrize("how", ["thread", pytest.param("handler", marks=pytest.mark.posix)])
@BACKENDS
def test_a_second_close_returns_only_once_the_envs_have_closed(build, how, tmp_path):
    envs, counts = build([partial(Saving, tmp_path, 0.6)] * 2), []

    def close(*_):
        envs.close()
        counts.append(saved(tmp_path))

    strike = close if how == "thread" else partial(os.kill, os.getpid(), signal.SIGTERM)
    before, timer = signal.signal(signal.SIGTERM, close), threading.Timer(0.2, strike)
    try:
        timer.start()
        close()
        timer.join()
    finally:
        signal.signal(signal.SIGTERM, before)
    assert counts == [2, 2]


@pytest.mark.exhaustive
@pytest.mark.posix
def test_a_handler_may_close_between_any_two_lines_of_a_step(site):
    site.run("""
        import itertools, pathlib, tempfile
        from functools import partial
        from tests.vector.test_closing import Saving, saved

        for options in ({}, {"shared_memory": False, "on_failure": "restart"}):
            for count in itertools.count(0, 5):
                with tempfile.TemporaryDirectory() as name:
                    folder, lines = pathlib.Path(name), itertools.count()
                    envs = gym.vector.AsyncVectorEnv(
                        [partial(Saving, folder)] * 2, context="fork", **options
                    )
                    envs.reset()

                    def trace(frame, event, argument):
                        if "distributed" in frame.f_code.co_filename and next(lines) == count:
                            envs.close()
                        return trace

                    try:
                        sys.settrace(trace)
                        assert envs.step(envs.action_space.sample())[1].tolist() == [1, 1]
                    except gym.error.ClosedEnvironmentError:
                        pass
                    sys.settrace(None)
                    if not envs.closed:
                        envs.close()
                        break
                    assert saved(folder) == 2, count
            assert count > 30
    """)


class Failing(Saving):
    def close(self):
        raise OSError("full")


def test_an_env_that_fails_to_close_cuts_no_other_short(tmp_path):
    env_fns = [partial(kind, tmp_path, SLOW) for kind in (Failing, Saving, Failing, Saving)]
    envs = AsyncVectorEnv(env_fns, num_workers=2, max_concurrency=1)
    with pytest.raises(OSError, match="full"):
        envs.close()
    envs.close()
    assert saved(tmp_path) == 2


def test_a_worker_that_dies_while_closing_is_reported(tmp_path):
    class Crashing(Scripted):
        def close(self):
            os._exit(3)

    with pytest.warns(UserWarning, match="env 0 .*before it had closed.*status 3"):
        AsyncVectorEnv([Crashing, partial(Saving, tmp_path, 0.2)]).close()
    assert saved(tmp_path) == 1


def test_envs_built_before_a_constructor_fails_are_closed_whatever_the_timeout(tmp_path):
    env_fns = [partial(Saving, tmp_path, 2.5), lambda: 1 / 0] * 2
    with pytest.raises(ZeroDivisionError):
        AsyncVectorEnv(env_fns, num_workers=2, timeout=0.3)
    assert saved(tmp_path) == 2


def test_an_env_that_exits_its_worker_leaves_every_env_closed(tmp_path):
    class Exiting(Saving):
        def step(self, action):
            raise SystemExit(4)

    env_fns = [partial(kind, tmp_path, 0.1) for kind in (Exiting, Saving, Saving, Saving)]
    with AsyncVectorEnv(env_fns, num_workers=2) as envs:
        envs.reset()
        with pytest.raises(WorkerError, match="status 4"):
            envs.step([0] * 4)
    assert saved(tmp_path) == 4


@pytest.mark.posix
@pytest.mark.parametrize("busy", [0, 0.3])
def test_workers_that_get_the_jobs_sigterm_close_their_envs(busy, tmp_path):
    envs = AsyncVectorEnv([partial(Saving, tmp_path, SLOW, busy)] * 2)
    envs.reset()
    envs.step_async([0, 0])
    for process in envs.processes:
        process.terminate()
    envs.close()
    assert saved(tmp_path) == 2
    assert [process.exitcode for process in envs.processes] == [-signal.SIGTERM] * 2


@pytest.mark.posix
@BACKENDS
def test_ctrl_c_ends_the_wait_and_the_workers(build, tmp_path):
    envs = build([partial(Saving, tmp_path, FOR_EVER)] * 2)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        with pytest.raises(KeyboardInterrupt):
            envs.close()
    finally:
        signal.signal(signal.SIGINT, before)


@pytest.mark.exhaustive
@pytest.mark.parametrize("build", ["AsyncVectorEnv", "on_shards"])
def test_a_program_that_ends_without_closing_waits_for_its_envs(build, site, tmp_path):
    site.run(f"""
        from functools import partial
        from pathlib import Path
        from tests.vector.test_closing import AsyncVectorEnv, Saving, on_shards
        envs = {build}([partial(Saving, Path({str(tmp_path)!r}), 2.5)] * 2)
    """)
    assert saved(tmp_path) == 2
