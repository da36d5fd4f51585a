"""The check that compiled rules hold up over many episodes."""

import itertools
from collections.abc import Iterator
from typing import Any

from gymcore._internal.checks import describe
from gymcore.dynamics import DynamicsEnv
from gymcore.error import NeedsSingleEnvs
from gymcore.spaces.batched_values import unstack
from gymcore.vector import CompiledVectorEnv, VectorEnv
from gymcore_tools.testing.classes import HOLDS, check_class
from gymcore_tools.testing.single import require_member
from gymcore_tools.testing.subject import Fault, NotApplicable, Subject, authors_line

_NUM_ENVS, _MOST_STEPS = 256, 1000


def check_rules(subject: Subject) -> None:
    """Compiled rules raise nothing and stay in their space, over many whole episodes."""
    with subject.make() as env:
        inner = env.unwrapped
    if not isinstance(inner, DynamicsEnv):
        return check_class(subject, type(inner))
    try:
        envs = subject.make_vec(_NUM_ENVS, "vector_entry_point")
    except NeedsSingleEnvs as reason:
        raise NotApplicable(f"it is not compiled: {reason.args[0]}") from None
    with envs:
        if not isinstance(envs, CompiledVectorEnv):
            raise NotApplicable("llvmlite does not work, so it is not compiled here")
        steps = max(subject.steps, min(2 * (envs.max_episode_steps or _MOST_STEPS), _MOST_STEPS))
        done = -1
        try:
            seen = envs.reset(seed=0)[0]
            for done, actions in enumerate(itertools.islice(_exploring(envs), steps)):  # noqa: B007
                _require_members(envs, seen)
                seen = envs.step(actions)[0]
            _require_members(envs, seen)
        except Fault:
            raise
        except Exception as error:
            raise Fault(_locate(subject, envs, done, error)) from error


def _exploring(envs: VectorEnv) -> Iterator[Any]:
    """Yield random batches, some held for long."""
    envs.action_space.seed(0)
    for hold in itertools.cycle(HOLDS):
        yield from [envs.action_space.sample()] * hold


def _require_members(envs: VectorEnv, observations: Any) -> None:
    if observations not in envs.observation_space:
        for each in unstack(envs.single_observation_space, observations):
            require_member(envs.single_observation_space, each, "an observation")


def _locate(subject: Subject, envs: VectorEnv, step: int, error: Exception) -> str:
    """Compiled code has no traceback, so replay each env as Python until one fails."""
    batches = itertools.islice(_exploring(envs), step + 1)
    each = [unstack(envs.single_action_space, batch) for batch in batches]
    with subject.make() as env:
        for index in range(envs.num_envs):
            try:
                env.reset(seed=index)
                has_ended = False
                for batch in each:
                    has_ended = any((env.reset() if has_ended else env.step(batch[index]))[2:4])
            except Exception as cause:
                state = env.get_wrapper_attr("_rule_state")
                return (
                    f"the rules raise {cause!r} with seed {index}, in the state {describe(state)}"
                    f"{authors_line(cause)}"
                )
    return f"the compiled rules raise {error!r}, though the same rules do not as Python"
