"""The check that a compiled class equals the Python one over many episodes."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from gymcore import logger
from gymcore._internal.compilable import is_compilable
from gymcore.error import DependencyNotInstalled, DynamicsError
from gymcore_tools.testing.subject import Fault, NotApplicable, Subject, authors_line

_FEWEST_STEPS, _LONGEST_EPISODE = 3000, 1000
#: For how many steps each random action is held. A random walk seldom reaches the edges.
HOLDS = [1] * 40 + [60] + [1] * 20 + [8] * 10


def check_class(subject: Subject, cls: type) -> None:
    """Compare the two, and warn of the lines that were not compared.

    Only a class that is marked `compilable` fails. Any other may stay as Python.
    """
    try:
        with subject.make_vec(1, "compiled") as envs:
            _compare(subject, envs.unwrapped)
    except DependencyNotInstalled:
        raise NotApplicable("llvmlite does not work, so it is not compiled here") from None
    except (DynamicsError, Fault) as problem:
        if is_compilable(cls):
            raise
        raise NotApplicable(str(problem).partition("\n")[0]) from None


def _compare(subject: Subject, envs: Any) -> None:
    limit = min(envs.max_episode_steps or _LONGEST_EPISODE, _LONGEST_EPISODE)
    with envs._envs.new_trial() as trial:
        lines = [line for line in trial.kernel.metadata.lines if line.is_authors]
        with _tracing({line.file for line in lines}) as reached:
            step, batch, goes_on = 0, None, trial.reset(1)
            while goes_on and step < max(subject.steps, _FEWEST_STEPS):
                for is_new in [held == 0 for hold in HOLDS for held in range(hold)]:
                    step, batch = step + 1, trial.draw(None if is_new else batch)
                    goes_on = goes_on and trial.step(batch, step)
                    if goes_on and not step % limit:
                        trial.end_episodes()
    if trial.error is not None:
        raise Fault(f"it raises {trial.error!r}{authors_line(trial.error)}") from trial.error
    missed = [
        str(line)
        for line in sorted(lines)
        if not any((line.file, number) in reached for number in range(line.number, line.last + 1))
    ]
    if missed:
        heading = "random play never reached these lines, so their compiled form was not compared:"
        logger.warn("%s", "\n".join([heading, *missed]))


@contextmanager
def _tracing(files: set[str]) -> Iterator[set[tuple[str, int]]]:
    """Collect the lines of these files that Python runs."""
    reached: set[tuple[str, int]] = set()

    def trace(frame: Any, event: str, argument: Any) -> Any:
        if (file := frame.f_code.co_filename) not in files:
            return None
        reached.add((file, frame.f_lineno))
        return trace

    previous = sys.gettrace()
    sys.settrace(trace)
    try:
        yield reached
    finally:
        sys.settrace(previous)
