import copy
import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import gymcore as gym
from gymcore.error import InvalidAction, ResetNeeded
from gymcore.vector.cores import usable_cores
from gymcore.vector.threads import split_across_threads
from tests.support.compare import assert_same, assert_same_from_here, assert_same_run
from tests.support.envs import SHOP


def batch(env="CartPole-v1", count=333, **options):
    return gym.make_vec(env, count, vector_kwargs=options, max_episode_steps=12)


@pytest.mark.exhaustive
@pytest.mark.parametrize("mode", ["NextStep", "SameStep", "Disabled"])
@pytest.mark.parametrize(
    ("env", "precision"), [("CartPole-v1", "exact"), (SHOP, "exact"), ("CartPole-v1", "fast")]
)
def test_results_do_not_depend_on_the_threads(env, precision, mode):
    for threads in (2, 5):
        many, one = (
            batch(env, num_threads=n, precision=precision, autoreset_mode=mode)
            for n in (threads, 1)
        )
        assert many.num_threads == threads
        assert_same_run(many, one, 26)
        assert_same(many.get_attr("full_state"), one.get_attr("full_state"))


@pytest.mark.exhaustive
@pytest.mark.parametrize("count", [4096, 6147, 8191])
@pytest.mark.parametrize("precision", ["exact", "fast"])
def test_a_long_span_equals_short_ones_when_all_envs_end_at_once(precision, count):
    long, short = (batch(count=count, num_threads=n, precision=precision) for n in (1, 7))
    assert_same_run(long, short, 16)


def test_only_a_large_batch_takes_more_threads_by_itself():
    small, large = batch(count=64), batch(count=2**17)
    for envs in (small, large):
        envs.reset(seed=0)
        for _ in range(5):
            envs.step(np.zeros(envs.num_envs, np.int64))
    assert small.num_threads == 1
    assert min(2, usable_cores()) <= large.num_threads <= usable_cores()


def test_a_bad_action_in_the_last_share_moves_no_env():
    envs, twin = batch(num_threads=3), batch(num_threads=1)
    assert_same_run(envs, twin, 2)
    with pytest.raises(InvalidAction, match=r"actions\[332\]"):
        envs.step(np.array([0] * 332 + [2]))
    assert_same_from_here(copy.deepcopy(envs), twin, 3)


@pytest.mark.filterwarnings("ignore:.*under random actions")
def test_an_error_in_any_share_reaches_the_caller():
    envs = batch(num_threads=3)
    envs.reset(seed=0)
    envs.set_attr("total_mass", [1.0] * 332 + [0.0])
    with pytest.raises(ZeroDivisionError):
        envs.step(np.zeros(333, np.int64))
    with pytest.raises(ResetNeeded):
        envs.step(np.zeros(333, np.int64))


@pytest.mark.parametrize("threads", [0, -1, 1.5, "many", True])
def test_a_bad_number_of_threads(threads):
    with pytest.raises((TypeError, ValueError), match="num_threads: expected"):
        batch(num_threads=threads)


def test_several_batches_in_several_threads():
    pairs = [(batch(num_threads=3), batch(num_threads=1)) for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda pair: assert_same_run(*pair, 100), pairs))


def meet(count):
    """Finish only if `count` shares really run at once."""
    barrier = threading.Barrier(count, timeout=60)
    return split_across_threads(lambda *span: (barrier.wait(), span)[1], 10, count)


@pytest.mark.posix
def test_threads_work_after_a_fork():
    envs, twin = batch(num_threads=2), batch(num_threads=1)
    assert_same_run(envs, twin, 3)
    assert meet(3) == [(0, 3), (3, 6), (6, 10)]
    child = multiprocessing.get_context("fork").Process(
        target=lambda: (meet(3), assert_same_from_here(envs, twin, 20))
    )
    child.start()
    child.join()
    assert child.exitcode == 0
