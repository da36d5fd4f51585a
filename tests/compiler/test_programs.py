"""Generated programs equal Python, or are refused.

`python -m tests.compiler.test_programs FIRST_SEED MINUTES` tries many more, and counts the outcomes.
"""

import itertools
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from gymcore.error import CompileError
from tests.compiler.programs import Writer
from tests.support.classes import write
from tests.support.kernels import Box, Compiled, find_difference, is_refusal, outcome

_MOST_LINES = 100_000


def box_of(module, i):
    items, grid = [3, 0, 2, 1][i:], np.arange(9).reshape(3, 3) - i
    return Box(i=i, items=items, grid=grid, thing=module.Base(i, [i]), rng=np.random.default_rng(i))


def runs_away(module):
    """Tell whether Python takes long, as when a list is extended by a generator over itself."""
    lines = itertools.count()

    def trace(frame, event, argument):
        if next(lines) > _MOST_LINES:
            raise TimeoutError
        return trace

    earlier = sys.gettrace()
    for i in range(4):
        sys.settrace(trace)
        try:
            error = outcome(module.run, box_of(module, i))[1]
        except TimeoutError:  # its result is too large to describe
            return True
        finally:
            sys.settrace(earlier)
        if isinstance(error, TimeoutError | RecursionError | MemoryError):
            return True
    return False


def judge(seed, folder):
    """Return what a program comes to, and fail if compiled code differs from Python."""
    source = Writer(seed).program()
    module = write(folder, source)
    if runs_away(module):
        return "endless in Python"
    try:
        compiled = Compiled(module.run, [box_of(module, 0)])
    except CompileError as error:
        return f"refused: {str(error).splitlines()[0].partition(': ')[2]}"
    verdict = "raised as Python does"
    for i in range(4):
        ours, theirs = (outcome(run, box_of(module, i)) for run in (compiled, module.run))
        if is_refusal(ours[1]):
            return f"refused at run time: {ours[1]}"
        if difference := find_difference(ours, theirs):
            raise AssertionError(f"seed {seed}, i = {i}\n{difference}\n{source}")
        verdict = verdict if theirs[1] else "equal"
    return verdict


@pytest.mark.exhaustive
@pytest.mark.parametrize("first", [0, 12])
def test_generated_programs_equal_python_or_are_refused(first, tmp_path):
    verdicts = Counter(judge(seed, tmp_path) for seed in range(first, first + 12))
    assert verdicts["equal"] >= 6, verdicts


if __name__ == "__main__":
    if sys.platform == "linux":  # a list may grow without end in C, where no line is counted
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (6 << 30, 6 << 30))
    counts, end = Counter(), time.monotonic() + 60 * float(sys.argv[2])
    for seed in itertools.takewhile(
        lambda _: time.monotonic() < end, itertools.count(int(sys.argv[1]))
    ):
        with tempfile.TemporaryDirectory() as folder:
            try:
                counts[judge(seed, Path(folder))[:100]] += 1
            except Exception as error:
                counts["FAILED"] += 1
                print(
                    f"FAILED {seed}: {type(error).__name__}",
                    *str(error).splitlines()[:3],
                    flush=True,
                )
    print(*(f"{count:6} {verdict}" for verdict, count in counts.most_common()), sep="\n")
