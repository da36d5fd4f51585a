import json
import os
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

import gymcore
from gymcore.cli import main


@pytest.fixture
def cli(capsys):
    def run(*arguments):
        assert main(arguments) == 0
        printed = capsys.readouterr()
        assert not printed.err
        return json.loads(printed.out) if "--json" in arguments else printed.out

    return run


@pytest.mark.smoke
def test_list(cli):
    installed = version("gymcore-classic-control")
    assert f"gymcore-classic-control {installed}" in cli("list")
    found = cli("list", "pendulum-v1", "--json")["envs"]
    assert found == [
        {"id": "Pendulum-v1", "plugin": "gymcore-classic-control", "version": installed}
    ]


def test_info(cli):
    assert "Discrete(2)" in cli("info", "CartPole-v1")
    facts = cli("info", "Pendulum-v1", "--set", "g=3", "--json")
    assert (facts["max_episode_steps"], facts["default_batch"]) == (200, "compiled")
    assert facts["parameters"]["g"] == 3


@pytest.mark.smoke
def test_run_reports_the_same_episodes_on_each_backend(cli):
    common = "run", "CartPole-v1", "--num-envs", "8", "--steps", "200", "--seed", "3", "--json"
    compiled, sync = cli(*common), cli(*common, "--mode", "sync")
    assert (compiled["backend"], sync["backend"]) == ("CompiledVectorEnv", "SyncVectorEnv")
    assert compiled["mean_return"] == compiled["mean_length"] == sync["mean_return"] > 10
    assert compiled["steps_per_second"] > 0


def test_bench_times_each_backend_that_fits(cli):
    quick = "--num-envs", "4", "--seconds", "0.01"
    report = cli("bench", "CartPole-v1", *quick, "--json")
    rates = {row["mode"]: row["steps_per_second"] for row in report["backends"]}
    assert list(rates) == ["vector_entry_point", "sync", "async"]
    assert rates[report["fastest"]] == max(rates.values())
    text = cli("bench", "FrozenLake-v1", "--set", "map_name=None", *quick)
    assert "not available" in text
    assert "The fastest is make_vec('FrozenLake-v1', 4, " in text
    assert text.rstrip().endswith(", map_name=None)")


def test_bench_takes_wrappers_and_prints_a_call_that_works(cli):
    quick = "bench", "CartPole-v1", "--num-envs", "3", "--seconds", "0.01", "--mode", "sync"
    wrappers = "NormalizeReward", " FrameStackObservation (stack_size=2) "
    wrappers += ("gymcore.wrappers:ReshapeObservation(shape=(8,))",)
    text = cli(*quick, "--mode", "vector_entry_point", *(f"--wrapper={x}" for x in wrappers))
    assert text.count("steps a second") == 2
    envs = eval(text.partition("The fastest is ")[2], vars(gymcore).copy())
    assert envs.reset()[0].shape == (3, 8)
    assert envs.get_attr("gamma") == (0.99,) * 3


def test_run_takes_settings(cli):
    settings = "--set", "sutton_barto_reward=TRUE", "--set", "max_episode_steps=3"
    report = cli("run", "CartPole-v1", "--steps", "8", *settings, "--json")
    assert (report["episodes"], report["mean_length"], report["mean_return"]) == (2, 3, 0)


def test_run_renders(cli):
    assert "none ended" in cli("run", "CartPole-v1", "--steps", "2", "--render")


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("run cartpole", "Did you mean 'CartPole-v1'"),
        ("info Pendulum-v1 --set g=heavy", "g: expected a number"),
        ("run CartPole-v1 --set size=3", "size"),
        ("run CartPole-v1 --set size", "KEY=VALUE"),
        ("run CartPole-v1 --num-envs 0", "--num-envs"),
        ("run CartPole-v1 --mode quick", "vectorization_mode"),
        ("bench CartPole-v1 --wrapper TimeLimit(5)", "NAME(KEY=VALUE, ...)"),
        ("walk", "invalid choice"),
    ],
)
def test_errors_are_one_line(site, arguments, cause):
    done = site.python("-m", "gymcore", *arguments.split())
    assert done.returncode != 0
    assert (done.stdout, len(done.stderr.splitlines())) == ("", 1)
    assert cause in done.stderr


@pytest.mark.posix
def test_a_terminal_gets_a_progress_bar():
    import termios

    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    command = [Path(sys.executable).with_name("gymcore"), "run", "CartPole-v1", "--mode", "sync"]
    subprocess.run(command, stderr=terminal, stdout=subprocess.DEVNULL, check=True)
    assert b"/1000" in os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
