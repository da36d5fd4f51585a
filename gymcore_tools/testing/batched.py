"""The check that an env's default batch equals its single envs."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gymcore.spaces.batched_values import unstack
from gymcore.utils.data import copy_or_share, first_difference
from gymcore.vector import AutoresetMode, SyncVectorEnv, VectorEnv
from gymcore_tools.testing.subject import Fault, Run, Subject, require_same

_NAMES = ("observation", "reward", "terminated", "truncated")
_COUNT, _SEED = 3, 5


def check_batch(subject: Subject) -> None:
    """Env `i` of the default batch is the single env seeded with `s + i`, in each mode."""
    subject.require_determinism()
    with subject.make_vec(_COUNT) as envs:
        actions = subject.actions(envs)
        run = _play(envs, actions)
        each = [unstack(envs.single_action_space, batch) for batch in actions]
        is_sync = isinstance(envs, SyncVectorEnv)
    for index in range(_COUNT):
        _compare_with_single(subject, index, [batch[index] for batch in each], run)
    for mode in () if is_sync else AutoresetMode:
        with (
            subject.make_vec(_COUNT, autoreset_mode=mode) as envs,
            subject.make_vec(_COUNT, "sync", autoreset_mode=mode) as sync,
        ):
            what = f"under {mode.value} autoreset, {type(envs).__name__} differs from sync"
            require_same(_play(sync, actions), _play(envs, actions), what)


def _play(envs: VectorEnv, actions: Sequence[Any]) -> Run:
    run: Run = [("the first reset", comparable(envs.reset(seed=_SEED)))]
    for step, batch in enumerate(actions):
        result = envs.step(copy_or_share(batch))
        run.append((f"step {step}", comparable(result)))
        ended = result[2] | result[3]
        if ended.any() and envs.metadata.get("autoreset_mode") is AutoresetMode.DISABLED:
            again = envs.reset(options={"reset_mask": ended})
            run.append((f"the reset after step {step}", comparable(again)))
    return run


def comparable(result: tuple[Any, ...]) -> tuple[Any, ...]:
    """Copy a result. A final observation may be a Python or a NumPy number on any backend."""
    *parts, infos = copy_or_share(result)
    if "final_obs" in infos:
        infos["final_obs"] = list(map(_arrays, infos["final_obs"]))
    return *parts, infos


def _arrays(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _arrays(part) for key, part in value.items()}
    if isinstance(value, tuple | list):
        return list(map(_arrays, value))
    return np.asarray(value).tolist() if isinstance(value, int | float | np.generic) else value


def _compare_with_single(subject: Subject, index: int, actions: list[Any], run: Run) -> None:
    with subject.make() as env:
        expected: Any = env.reset(seed=_SEED + index)[:1]
        for action, (call, result) in zip([*actions, None], run, strict=True):
            found = [unstack(env.observation_space, result[0])[index]]
            found += [column[index] for column in result[1:-1]]
            for name, one, other in zip(_NAMES, expected, found, strict=False):
                if name == "reward":
                    one = np.array(one, float)[()] if np.ndim(other) else float(one)
                elif name != "observation":
                    one = bool(one)
                if difference := first_difference(_arrays(one), _arrays(other), True, name):
                    raise Fault(
                        f"env {index} of a batch seeded with {_SEED} is not the single env seeded "
                        f"with {_SEED + index}. At {call}, {difference}"
                    )
            if any(expected[2:]):
                expected = env.reset()[0], np.zeros_like(found[1]), False, False
            elif action is not None:
                expected = env.step(action)[:4]
