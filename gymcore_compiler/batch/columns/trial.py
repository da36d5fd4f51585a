"""A short run of a new kernel beside the interpreted rules.

No list of the cases in which numba gives ordinary Python another meaning is complete, so the two
sides are compared before any user relies on them.
"""

import copy
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from gymcore import logger
from gymcore.error import DynamicsError
from gymcore.spaces.batched_values import assemble, stack_values, unstack
from gymcore.vector.arguments import ResetRequest
from gymcore_compiler.batch import interface
from gymcore_compiler.batch.columns.lanes import Lanes
from gymcore_compiler.batch.scheduler import Scheduler

LANES = 4
_STEPS = 25


def compare_with_interpreted(envs: interface.CompiledEnvs, lanes: Lanes, is_fast: bool) -> None:
    """Raise if the envs' results differ from their rules', and warn if only in the last bits."""
    name, drift = type(envs.prototype).__name__, None
    for occasion, compiled, interpreted in _results(envs, lanes):
        for part, theirs in interpreted.items():
            found, wanted = _numbers(compiled[part]), _numbers(theirs)
            if np.array_equal(found, wanted, equal_nan=True):
                continue
            slack = 1e-5 * np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
            if found.shape != wanted.shape or not np.allclose(found, wanted, 1e-5, slack, True):
                raise DynamicsError(
                    f"{name} gives the {part} {theirs} as Python, but {compiled[part]} compiled, "
                    f"{occasion}. See 'The same bits on both sides' in the docs on dynamics, or "
                    'use vectorization_mode="sync"'
                )
            drift = drift or part
    if drift and not is_fast:
        logger.warn(
            f"{name}'s {drift} differs in its last bits when compiled, so batches may drift from "
            "single envs. Use round32() from gymcore.dynamics, and math's functions"
        )


def _results(envs: interface.CompiledEnvs, lanes: Lanes) -> Iterator[tuple[str, Any, Any]]:
    """Yield what was done to a lane, and its results from the kernel and from a single env."""
    scheduler, space = Scheduler(1, LANES), copy.deepcopy(envs.prototype.action_space)
    space.seed(0)
    options = envs.prepare_reset(ResetRequest(0, None, None))
    for step in range(_STEPS + 1):
        actions = [space.sample() if step and not ended else None for ended in envs.ended]
        try:
            with warnings.catch_warnings(action="ignore"):
                expected = [_interpret(lanes.load(lane), a) for lane, a in enumerate(actions)]
        except Exception:  # random actions may lead where a real agent's never do
            return
        outputs = interface.allocate(envs.output_types)
        rewards, terminated, _ = results = np.zeros(LANES), *np.zeros((2, LANES), bool)
        if step:
            batch = stack_values(space, [space.sample() if a is None else a for a in actions])
            given = interface.convert_actions(space, batch, interface.action_types(space, 0), LANES)
            envs.step(scheduler, interface.NO_LIMIT, given, results, outputs)
        else:
            envs.reset(scheduler, None, options, outputs)
        observed = envs.prototype.observation_space
        observations, infos = (
            unstack(observed, assemble(observed, iter(outputs))),
            envs.infos(outputs),
        )
        for lane, state in enumerate(lanes.full_states(range(LANES))):
            info = {key: each[lane] for key, each in infos.items()}
            found = _parts(state, observations[lane], rewards[lane], terminated[lane], info)
            occasion = "at a reset" if actions[lane] is None else f"for the action {actions[lane]}"
            yield occasion, found, expected[lane]


def _interpret(env: Any, action: Any) -> dict[str, Any]:
    if action is None:
        (observation, info), reward, terminated = env.reset(), 0.0, False
    else:
        observation, reward, terminated, _, info = env.step(action)
    return _parts(env.full_state, observation, reward, terminated, info)


def _parts(state: Any, observation: Any, reward: Any, terminated: Any, info: Any) -> dict[str, Any]:
    parts = {"state": state, "observation": observation, "reward": reward}
    return parts | {"terminated": bool(terminated)} | {f"info[{k!r}]": info[k] for k in info}


def _numbers(value: Any) -> Any:
    if isinstance(value, dict | tuple):
        parts = value.values() if isinstance(value, dict) else value
        return np.concatenate([np.zeros(0), *map(_numbers, parts)])
    return np.ravel(value).astype(float)
