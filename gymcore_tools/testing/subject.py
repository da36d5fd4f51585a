"""The env under test, the ways in which the checks play it, and what they find."""

import copy
import sys
import traceback
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from gymcore.core import Env
from gymcore.envs.registration import make, make_vec, spec
from gymcore.utils.data import copy_or_share, first_difference
from gymcore.vector import VectorEnv
from gymcore_tools.env_checker import untimed

_LIBRARIES = ("gymcore", "gymcore_compiler", "gymcore_tools", "numpy")
_PARTS = {
    2: ("observation", "info"),
    5: ("observation", "reward", "terminated", "truncated", "info"),
}
#: The result of each call, with the call's name.
Run = list[tuple[str, tuple[Any, ...]]]


class Fault(AssertionError):
    """A check has found something wrong."""


class NotApplicable(Exception):
    """A check has nothing to say about this env."""


def authors_line(error: BaseException) -> str:
    """Return the innermost line of the traceback that is not gymcore's or a library's."""
    frames = zip(
        traceback.walk_tb(error.__traceback__),
        traceback.extract_tb(error.__traceback__),
        strict=True,
    )
    for (frame, _), place in reversed(list(frames)):
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        if package not in sys.stdlib_module_names and package not in _LIBRARIES:
            return f'\n  File "{place.filename}", line {place.lineno}\n    {place.line}'
    return ""


@dataclass(frozen=True)
class Subject:
    """An id, the arguments for `make`, and the number of steps that a check plays."""

    id: str
    kwargs: Mapping[str, Any]
    steps: int

    def make(self, **kwargs: Any) -> Env:
        """Build the env."""
        return make(self.id, **copy_or_share({**self.kwargs, **kwargs}))

    def make_vec(self, count: int, backend: str | None = None, **options: Any) -> VectorEnv:
        """Build a batch."""
        return make_vec(self.id, count, backend, options, **copy_or_share(dict(self.kwargs)))

    def require_determinism(self) -> None:
        """Leave out a check that compares runs, if the env says that its runs differ."""
        if spec(self.id).nondeterministic:
            raise NotApplicable("it is registered as nondeterministic")

    def actions(self, env: Env | VectorEnv, seed: int = 0, count: int | None = None) -> list[Any]:
        """Draw actions, and leave the env's own space alone."""
        space = copy.deepcopy(env.action_space)
        space.seed(seed)
        return [space.sample() for _ in range(self.steps if count is None else count)]


def play(env: Env, actions: Sequence[Any], seed: int | None = None) -> Run:
    """Take the actions, after a reset if there is a `seed`, and reset whenever an episode ends."""
    run: Run = [] if seed is None else [("the first reset", copy_or_share(env.reset(seed=seed)))]
    for step, action in enumerate(actions):
        result = copy_or_share(env.step(copy_or_share(action)))
        run.append((f"step {step}", result))
        if result[2] or result[3]:
            run.append((f"the reset after step {step}", copy_or_share(env.reset())))
    return run


def play_on(env: Env, actions: Sequence[Any]) -> Run:
    """Take the actions, and then reset without a seed, which shows the generator's state."""
    return [*play(env, actions), ("the next reset", copy_or_share(env.reset()))]


def require_same(expected: Run, found: Run, what: str) -> None:
    """Raise a fault that begins with `what`, unless two runs are the same to the bit."""
    for (call, first), (_, second) in zip(expected, found, strict=False):
        for name, one, other in zip(_PARTS[len(first)], first, second, strict=False):
            one, other = (untimed(one), untimed(other)) if name == "info" else (one, other)
            if (difference := first_difference(one, other, True, name)) is not None:
                raise Fault(f"{what}. At {call}, {difference}")
