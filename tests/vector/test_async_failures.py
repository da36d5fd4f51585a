"""Real processes and real signals. The deadlines here are the promises, not measures of speed."""

import ctypes
import faulthandler
import multiprocessing
import os
import signal
import subprocess
import sys
import textwrap
import threading
import time
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import gymcore as gym
from gymcore.error import InvalidAction, ResetNeeded, WorkerError
from gymcore.vector import AsyncVectorEnv
from tests.support.compare import assert_same
from tests.support.contract import MODES, mask
from tests.support.envs import Scripted
from tests.support.processes import KILLED, START_METHODS, WINDOWS, die, kill
from tests.support.site import ROOT


@pytest.fixture(autouse=True)
def _no_process_is_left():
    yield
    assert not multiprocessing.active_children()


class Faulty(Scripted):
    """Calls `fault` in the method named by `when`."""

    def __init__(self, fault, when="step"):
        super().__init__(length=99)
        self.fault, self.when = fault, when
        self.maybe("init")

    def maybe(self, method):
        if method == self.when:
            self.fault()

    def reset(self, **kwargs):
        self.maybe("reset")
        return super().reset(**kwargs)

    def step(self, action):
        self.maybe("step")
        return super().step(action)

    def close(self):
        self.maybe("close")


def third_of_four(fault, when="step", **options):
    """Return a batch in which env 2, in the second worker, is faulty."""
    builders = [Scripted, Scripted, partial(Faulty, fault, when), Scripted]
    return AsyncVectorEnv(builders, num_workers=2, **options)


def run(fault, when="step", **options):
    with third_of_four(fault, when, **options) as envs:
        envs.reset()
        envs.step([0] * 4)


def throw(error):
    raise error


# Some builds of Python lack memfd_create, and then the memory is an unlinked temporary file.
SHARED_FILE = "memfd:gymcore (deleted)" if hasattr(os, "memfd_create") else "(deleted)"


def hang():
    time.sleep(1000)


def segfault():
    faulthandler.disable()
    if WINDOWS:  # where ctypes turns a crash in its own thread into an exception
        ctypes.windll.kernel32.CreateThread(None, 0, ctypes.c_void_p(1), None, 0, None)
        hang()
    ctypes.string_at(0)


CRASH = "access violation" if WINDOWS else "SIGSEGV"


@pytest.mark.parametrize("when", ["init", "reset", "step"])
def test_an_exception_keeps_its_type_and_gains_its_env_and_traceback(when):
    with pytest.raises(KeyError, match=r"'lost'\n.*env 2") as caught:
        run(partial(throw, KeyError("lost")), when)
    assert caught.value.env_index == 2
    assert "in maybe" in str(caught.value.__cause__)


class TwoArguments(Exception):
    def __init__(self, what, where):
        super().__init__(f"{what} at {where}")


class Locked(Exception):
    def __init__(self, text):
        super().__init__(text)
        self.lock = threading.Lock()


class Prefixed(Exception):
    def __init__(self, text):
        super().__init__(f"trouble: {text}")


@pytest.mark.posix
def test_exceptions_that_do_not_pickle_keep_their_type_and_text():
    class Local(Exception):
        pass

    for error in (TwoArguments("fire", "sea"), Locked("held"), Prefixed("once"), Local("here")):
        with pytest.raises(type(error)) as caught:
            run(partial(throw, error), context="fork")  # as the errors are no arguments to send
        assert str(caught.value) == str(error)


def test_after_an_exception_a_reset_revives_the_batch():
    with third_of_four(partial(throw, ValueError("bad"))) as envs:
        envs.reset()
        with pytest.raises(ValueError, match="bad"):
            envs.step([0] * 4)
        with pytest.raises(ResetNeeded, match="bad"):
            envs.step([0] * 4)
        envs.set_attr("when", None)
        envs.reset()
        assert envs.step([0] * 4)[0][:, 0].tolist() == [1] * 4


def test_an_exception_is_not_hidden_by_another_worker_that_hangs():
    builders = [partial(Faulty, hang), partial(Faulty, partial(throw, ValueError("bad")))]
    envs = AsyncVectorEnv(builders)
    envs.reset()
    with pytest.raises(ValueError, match="bad"):
        envs.step([0, 0])
    envs.close(terminate=True)


@pytest.mark.parametrize("when", ["init", pytest.param("step", marks=pytest.mark.smoke)])
@pytest.mark.parametrize(
    ("fault", "how"),
    [
        (die, f"status {KILLED}" if WINDOWS else "SIGKILL"),
        (segfault, CRASH),
        (lambda: os._exit(3), "status 3"),
        (lambda: sys.exit(4), "status 4"),
    ],
)
def test_a_death_names_its_envs_and_its_cause(fault, how, when):
    with pytest.raises(WorkerError, match=f"envs 2 to 3 .*{how}"):
        run(fault, when)


def test_a_death_is_reported_while_another_worker_is_busy_and_again_afterwards():
    envs = AsyncVectorEnv([partial(Faulty, hang), Scripted])
    envs.reset()
    envs.processes[1].kill()
    for call in (lambda: envs.step([0, 0]), envs.reset, envs.render):
        with pytest.raises(WorkerError, match=f"env 1 .*{'SIGTERM' if WINDOWS else 'SIGKILL'}"):
            call()
    envs.close(terminate=True)


@pytest.mark.posix
def test_a_death_is_seen_though_the_envs_own_child_holds_the_socket():
    def leave_a_child():
        libc = ctypes.CDLL(None)
        if libc.fork() == 0:
            libc.sleep(3)
            libc._exit(0)
        os._exit(5)

    with pytest.raises(WorkerError, match="status 5"):
        run(leave_a_child, timeout=2.5)


@pytest.mark.exhaustive
@pytest.mark.parametrize("when", ["init", "reset", "step"])
def test_the_timeout_bounds_every_call_and_close_is_prompt(when, tmp_path):
    def note_and_hang():
        (tmp_path / "hung").touch()  # not before, as a spawned worker may be slow to start
        hang()

    with pytest.raises(multiprocessing.TimeoutError, match="envs 2 to 3"):
        run(note_and_hang, when, timeout=0.5)
    start = (tmp_path / "hung").stat().st_mtime
    assert time.time() - start < 0.5 + 3 + (2 if when == "init" else 0) + 1


def test_a_late_answer_is_never_taken_for_the_next():
    with third_of_four(lambda: time.sleep(0.5)) as envs:
        envs.reset()
        envs.step_async([0] * 4)
        with pytest.raises(TimeoutError):
            envs.step_wait(0.01)
        with pytest.raises(ResetNeeded):
            envs.step([0] * 4)
        assert not envs.reset()[0].any()
        assert envs.get_attr("time") == (0,) * 4


@pytest.mark.exhaustive
@pytest.mark.posix
def test_a_frozen_worker_blocks_neither_a_large_message_nor_close():
    envs = AsyncVectorEnv([Scripted] * 2, timeout=0.5)
    os.kill(envs.processes[0].pid, signal.SIGSTOP)
    with pytest.raises(TimeoutError, match="env 0"):
        envs.set_attr("large", bytes(10**7))
    start = time.monotonic()
    envs.close()
    envs.close()
    assert time.monotonic() - start < 3


def test_trouble_in_an_envs_close_is_reported():
    with pytest.warns(UserWarning, match=r"close\(timeout"):
        third_of_four(hang, "close").close(timeout=0.3)
    envs = third_of_four(partial(throw, OSError("full")), "close")
    with pytest.raises(OSError, match="full"):
        envs.close()
    assert envs.closed


def test_a_batch_of_the_wrong_length_reaches_no_env():
    with AsyncVectorEnv([Scripted] * 3) as envs:
        envs.reset()
        for actions in ([0, 0], np.zeros(4, int), 0):
            with pytest.raises(InvalidAction):
                envs.step(actions)
        assert envs.step([0] * 3)[0][:, 0].tolist() == [1] * 3


@pytest.mark.parametrize("shared", [True, False])
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (lambda: {"observe": lambda _: np.zeros(1)}, r"env 1: observation: expected shape \(2,\)"),
        (lambda: {"info": {"lock": threading.Lock()}}, "info of env 1 cannot be pickled"),
        (lambda: {"info": {"function": lambda: 0}}, "info of env 1 cannot be pickled"),
    ],
)
def test_what_cannot_be_delivered_names_its_env(arguments, message, shared):
    builders = [Scripted, lambda: Scripted(**arguments())]
    with (
        AsyncVectorEnv(builders, shared, num_workers=1) as envs,
        pytest.raises(gym.error.Error, match=message),
    ):
        envs.reset()


@pytest.mark.posix
def test_without_room_for_shared_memory_it_falls_back_to_pipes(site):
    site.run("""
        import resource
        import numpy as np
        from tests.support.envs import Scripted
        resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6))
        space = gym.spaces.Box(0, 9, (10**6,), np.uint8)
        with warns("shared memory"):
            envs = gym.vector.AsyncVectorEnv(
                [lambda: Scripted(space=space, observe=lambda env: space.low + env.time)] * 2
            )
        envs.reset()
        assert (envs.step([0, 0])[0] == 1).all()
    """)


PARENT = """
    import ctypes, os, sys, time
    import gymcore as gym
    from tests.support.envs import Scripted

    class Stuck(Scripted):
        def step(self, action):
            os.write(1, f"{os.getpid()}\\n".encode())
            ctypes.PyDLL(None).sleep(1000)  # in native code that keeps the GIL
            time.sleep(1000)

    envs = gym.vector.AsyncVectorEnv([Stuck] * 2, context=sys.argv[1], daemon=False)
    envs.reset()
    envs.step([0, 0])
"""


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


@pytest.fixture(params=START_METHODS)
def stuck_program(request):
    command = [sys.executable, "-c", textwrap.dedent(PARENT), request.param]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    default_interrupt = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        command, cwd=ROOT, start_new_session=True, preexec_fn=default_interrupt, **pipes
    ) as parent:
        yield parent, [int(parent.stdout.readline()) for _ in range(2)]
        parent.kill()


@pytest.mark.linux
def test_no_worker_outlives_a_killed_parent(stuck_program):
    parent, workers = stuck_program
    # Memory without a name goes with its last process.
    assert SHARED_FILE in Path(f"/proc/{workers[0]}/maps").read_text()
    parent.kill()
    deadline = time.monotonic() + 2
    while any(map(is_running, workers)):
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.exhaustive
@pytest.mark.linux
def test_ctrl_c_gives_one_traceback(stuck_program):
    parent, workers = stuck_program
    os.killpg(parent.pid, signal.SIGINT)
    errors = parent.communicate(timeout=20)[1]
    assert (errors.count("Traceback"), errors.splitlines()[-1]) == (1, "KeyboardInterrupt")
    assert not any(map(is_running, workers))


# on_failure="restart"


def surviving(mode="NextStep", **options):
    options = {"num_workers": 2, "on_failure": "restart", "autoreset_mode": mode, **options}
    return gym.make_vec("Pendulum-v1", 4, "async", options)


STILL, SECOND = np.zeros((4, 1), np.float32), [False, False, True, True]


def freeze(process):
    os.kill(process.pid, signal.SIGSTOP)


def lose_second(envs, blow=kill):
    blow(envs.processes[1])
    with pytest.warns(UserWarning, match="envs 2 to 3.*replaced"):
        return envs.step(STILL)


@MODES
@pytest.mark.parametrize("options", [{}, {"shared_memory": False}, {"copy": False}])
def test_a_lost_workers_envs_are_truncated_and_then_follow_the_autoreset_mode(mode, options):
    plain = gym.make_vec("Pendulum-v1", 4)
    with surviving(mode, **options) as envs:
        firsts = [each.reset(seed=0)[0].copy() for each in (envs, plain)]
        last = envs.step(STILL)[0].copy()
        plain.step(STILL)
        observations, rewards, terminated, truncated, infos = lose_second(envs)
        assert_same(infos["worker_failed"], np.array(SECOND))
        assert (truncated.tolist(), rewards[2:].tolist(), terminated.any()) == (
            SECOND,
            [0, 0],
            False,
        )
        assert_same(observations[:2], plain.step(STILL)[0][:2])
        assert_same(list(infos.get("final_obs", observations)[2:]), list(last[2:]))
        if mode == "NextStep":
            observations, rewards, _, truncated, infos = envs.step(STILL)
            assert (rewards[2:].tolist(), truncated.any(), infos) == ([0, 0], False, {})
            plain.step(STILL)
        elif mode == "Disabled":
            with pytest.raises(ResetNeeded):
                envs.step(STILL)
            observations, _ = envs.reset(options=mask(*SECOND))
        for index, seed in list(enumerate(envs.np_random_seed))[2:]:
            assert_same(observations[index], gym.make("Pendulum-v1").reset(seed=seed)[0])
            assert not (observations[index] == firsts[0]).all(axis=1).any()
        assert_same(envs.step(STILL)[0][:2], plain.step(STILL)[0][:2])


@pytest.mark.exhaustive
@pytest.mark.posix
def test_new_seeds_are_reproducible_and_never_repeat():
    def seeds(blow):
        with surviving("SameStep", timeout=1) as envs:
            envs.reset(seed=7)
            return [lose_second(envs, blow) and envs.np_random_seed[2:] for _ in range(2)]

    killed = seeds(kill)
    assert killed == seeds(freeze)
    assert len({7, 8, 9, 10, *killed[0], *killed[1]}) == 8


@pytest.mark.smoke
def test_a_new_worker_gets_the_attributes_that_were_set():
    with surviving() as envs:
        envs.set_attr("g", [1, 2, 3, 4])
        envs.reset()
        lose_second(envs)
        assert envs.get_attr("g") == (1, 2, 3, 4)


def test_a_loss_outside_a_step_is_reported_by_the_next_one():
    with surviving() as envs:
        last, _ = envs.reset(seed=0)
        envs.processes[1].kill()
        with pytest.warns(UserWarning, match="replaced"):
            observations, _ = envs.reset(seed=0, options=mask(0, 0, 1, 0))
        assert_same(observations, last)
        *_, truncated, infos = envs.step(STILL)
        assert truncated.tolist() == infos["worker_failed"].tolist() == [False, False, False, True]


@pytest.mark.parametrize("when", ["reset", "step"])
@pytest.mark.filterwarnings("ignore:.*being replaced")
def test_max_restarts_ends_a_crash_loop_with_its_cause(when):
    def play(envs):
        envs.reset()
        for _ in range(20):
            envs.step([0] * 4)

    with third_of_four(segfault, when, on_failure="restart", max_restarts=3) as envs:
        with pytest.raises(WorkerError, match=f"max_restarts=3.*{CRASH}"):
            play(envs)
        assert envs.restarts == 3


def test_an_exception_is_not_a_lost_worker():
    with pytest.raises(ValueError, match="bad"):
        run(partial(throw, ValueError("bad")), on_failure="restart")


@pytest.mark.exhaustive
@pytest.mark.filterwarnings("ignore:.*being replaced")
@pytest.mark.parametrize(("fault", "restarts"), [(hang, 1), (segfault, 2)])
def test_a_call_that_always_fails_does_not_use_up_the_restarts(fault, restarts):
    class Calling(Scripted):
        def misbehave(self):
            fault()

    with AsyncVectorEnv([Calling], on_failure="restart", timeout=2) as envs:
        envs.reset()
        with pytest.raises(WorkerError):
            envs.call("misbehave")
        assert envs.restarts == restarts
        assert envs.step([0])[4]["worker_failed"].all()


@pytest.mark.exhaustive
def test_a_reset_revives_the_batch_wherever_ctrl_c_lands(site):
    site.run("""
        import itertools

        def interrupt_at(count):
            instructions = itertools.count()
            def trace(frame, event, argument):
                frame.f_trace_opcodes = True
                if "distributed" in frame.f_code.co_filename and next(instructions) == count:
                    raise KeyboardInterrupt
                return trace
            sys.settrace(trace)

        sys.unraisablehook = id  # a generator that is being closed swallows its interrupt
        for env_id in ("CartPole-v1", "Taxi-v4"):  # only Taxi's answers have bodies
            with gym.make_vec(env_id, 2, "async") as envs:
                expected, interrupts = envs.reset(seed=0)[0].tolist(), 0
                for count in range(1800):
                    try:
                        interrupt_at(count)
                        envs.step(envs.action_space.sample())
                        sys.settrace(None)
                    except KeyboardInterrupt:
                        interrupts += 1
                        assert envs.reset(seed=0)[0].tolist() == expected
                assert 200 < interrupts < 1800
    """)


@pytest.mark.posix
def test_the_limit_on_open_files_is_raised_or_named(site):
    site.run("""
        import resource
        resource.setrlimit(resource.RLIMIT_NOFILE, (40, 200))
        with gym.make_vec("CartPole-v1", 12, "async") as envs:
            envs.reset()
        resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40))
        with raises(OSError):
            gym.make_vec("CartPole-v1", 12, "async")
        assert "num_workers" in raises.error.__notes__[0]
    """)


@pytest.mark.parametrize("method", [each for each in START_METHODS if each != "fork"])
def test_a_script_without_a_main_guard_is_told_so(site, method):
    script = (
        f"import gymcore\ngymcore.make_vec('CartPole-v1', 1, 'async', {{'context': {method!r}}})"
    )
    done = site.python(str(site.write("unguarded.py", script)))
    assert 'under `if __name__ == "__main__":`' in done.stderr.splitlines()[-1]


class SlowToSet(Scripted):
    """Refuses a negative level, and takes `delay` seconds over any level beyond 1."""

    def __init__(self, delay):
        super().__init__()
        self.delay, self._level = delay, 0

    @property
    def level(self):
        return self._level

    @level.setter
    def level(self, level):
        time.sleep(self.delay * (abs(level) > 1))
        if level < 0:
            raise ValueError("level: expected at least 0")
        self._level = level


def test_a_refused_set_attr_is_undone_in_workers_that_answer_late():
    with AsyncVectorEnv([partial(SlowToSet, delay) for delay in (0, 1.5, 1.5)]) as envs:
        envs.set_attr("level", 1)
        with pytest.raises(ValueError, match="level"):
            envs.set_attr("level", [-2, 2, -2])
        assert envs.get_attr("level") == (1, 1, 1)
