"""Starting and stopping Ray. `test_ray.py` runs this."""

import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
import ray

import gymcore as gym
from gymcore.error import ClosedEnvironmentError, WorkerError
from plugins.ray.tests.inside import RAYS_WARNINGS, eventually, is_running
from tests.support import loopback
from tests.support.site import Site
from tests.vector.test_closing import CALLS, Saving, await_busy, saved

pytestmark = RAYS_WARNINGS


@pytest.fixture(autouse=True)
def _isolated():
    loopback.require()
    yield
    ray.shutdown()


def make(env="CartPole-v1"):
    return gym.make_vec(env, 2, "ray", {"num_workers": 1}, wrappers=["RecordEpisodeStatistics"])


def children():
    """Return the command of each process that this one has started."""
    files = Path("/proc/self/task").glob("*/children")
    pids = [pid for file in files for pid in file.read_text().split() if is_running(pid)]
    return {pid: Path(f"/proc/{pid}/cmdline").read_text() for pid in pids}


def test_it_starts_a_quiet_ray_which_the_last_batch_stops():
    gym.register("Inner-v0", "tests.support.envs:Scripted")
    first, second = make(), make(gym.EnvSpec("Outer-v0", lambda: gym.make("Inner-v0")))
    started = children()
    [raylet] = [pid for pid, command in started.items() if "raylet/raylet" in command]
    assert "RAY_USAGE_STATS_ENABLED=0" in Path(f"/proc/{raylet}/environ").read_text()
    assert all("--disable-frontend" in each for each in started.values() if "dashboard.py" in each)
    first.close()
    assert second.reset()[0].shape == (2, 2)
    second.close()
    assert not ray.is_initialized()
    eventually(lambda: not any(map(is_running, started)))


def test_the_callers_sigterm_handler_outlasts_rays_start_and_end():
    received = []
    before = signal.signal(signal.SIGTERM, lambda number, _: received.append(number))
    try:
        with make() as envs:
            signal.raise_signal(signal.SIGTERM)
            assert envs.reset()[0].shape == (2, 4)  # as a job that saves its work would go on
        signal.raise_signal(signal.SIGTERM)
    finally:
        signal.signal(signal.SIGTERM, before)
    assert received == [signal.SIGTERM] * 2


def test_without_a_handler_sigterm_ends_the_program_and_its_ray():
    script = (
        "from plugins.ray.tests.on_its_own import *\n"
        "envs = make()\n"
        "print('pids', *children(), flush=True)\n"
        "signal.pause()"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as program:
        pids = next(line for line in program.stdout if line.startswith(b"pids")).split()[1:]
        program.terminate()
    assert program.returncode == -signal.SIGTERM
    assert pids
    eventually(lambda: not any(is_running(int(pid)) for pid in pids))


def test_usage_reporting_is_turned_off_for_ray_alone(monkeypatch):
    seen = []

    def init(address, **options):
        seen.append((address, options, os.environ["RAY_USAGE_STATS_ENABLED"]))
        raise ConnectionError

    with monkeypatch.context() as patch:
        patch.setattr(ray, "init", init)  # so that no Ray starts while the variable is unset
        patch.delenv("RAY_USAGE_STATS_ENABLED")
        for address in ("", "127.0.0.1:6379"):
            patch.setenv("RAY_ADDRESS", address)
            with pytest.raises(ConnectionError):
                make()
        assert "RAY_USAGE_STATS_ENABLED" not in os.environ
    quiet = {"include_dashboard": False}, "0"
    assert seen == [("local", *quiet), ("127.0.0.1:6379", *quiet)]


def test_a_batch_that_outlives_its_ray_neither_starts_nor_stops_another():
    envs = make()
    envs.reset()
    ray.shutdown()
    with pytest.raises(WorkerError, match="Ray has been shut down"):
        envs.step([0, 0])
    assert not ray.is_initialized()
    ray.init("local", include_dashboard=False, num_cpus=0)
    envs.close()
    assert ray.is_initialized()


def test_a_folder_of_installed_plugins_can_be_sent_to_the_nodes(tmp_path, monkeypatch):
    site = Site(tmp_path / "plugins")
    site.install("mine")
    monkeypatch.syspath_prepend(site.folder)
    ray.init("local", include_dashboard=False, runtime_env={"working_dir": str(site.folder)})
    with make("mine/Tiny-v0") as envs:
        assert envs.reset()[0].tolist() == [0, 0]
    assert ray.is_initialized()


def test_a_batch_that_cannot_be_built_stops_the_ray_that_it_started():
    with pytest.raises(WorkerError, match="room for 0 actors"):
        gym.make_vec("CartPole-v1", 2, "ray", {"resources": {"licence": 1}})
    assert not ray.is_initialized()


def saving(folder, seconds, **options):
    spec = gym.EnvSpec("Saving-v0", lambda: Saving(folder, seconds))
    return gym.make_vec(spec, 2, "ray", {"num_workers": 2, **options})


@pytest.mark.parametrize(("how", "call"), [("handler", "step"), ("thread", "recv")])
def test_closing_during_a_call_waits_for_the_envs_and_stops_ray(how, call, tmp_path):
    envs, counts = saving(tmp_path, 6 if how == "handler" else 0, batch_size=1), []
    envs.reset()
    envs.set_attr("busy", 2)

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
    assert (counts, ray.is_initialized()) == ([2], False)


def test_batches_that_are_never_closed_close_their_envs(tmp_path):
    script = (
        "from plugins.ray.tests.on_its_own import *\n"
        f"folder = Path({str(tmp_path)!r})\n"
        "kept, dropped = saving(folder, 0.5), saving(folder, 0.5)\n"
        "del dropped\n"
        "assert saved(folder) == 2"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
    assert saved(tmp_path) == 4
