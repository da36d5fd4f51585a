"""Between Gym's old step results, with one `done`, and those with `terminated` and `truncated`.

The old form marks truncation with `info["TimeLimit.truncated"]`. The infos given are not changed.
"""

from typing import Any

import numpy as np

from gymcore._internal.checks import require_type
from gymcore.error import InvalidValue

_KEY = "TimeLimit.truncated"


def _check(step_returns: Any, is_vector_env: bool) -> None:
    if len(step_returns) not in (4, 5):
        raise InvalidValue(f"step results: expected 4 or 5 values, found {len(step_returns)}")
    kinds = (dict, list) if is_vector_env else dict
    require_type("info", step_returns[-1], kinds, "a dict, or for a batch a list of them")


def _without_mark(info: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in info.items() if key not in (_KEY, f"_{_KEY}")}


def convert_to_terminated_truncated_step_api(step_returns: Any, is_vector_env: bool = False) -> Any:
    """Return a step's result as `(observation, reward, terminated, truncated, info)`.

    Args:
        step_returns: The result of a step, with four values or five.
        is_vector_env: Whether it is a vector env's.
    """
    _check(step_returns, is_vector_env)
    if len(step_returns) == 5:
        return step_returns
    observation, reward, done, info = step_returns
    if not is_vector_env:
        cut = bool(done and info.get(_KEY))
        return observation, reward, bool(done) and not cut, cut, _without_mark(info)
    is_list = isinstance(info, list)
    marks = [each.get(_KEY, False) for each in info] if is_list else info.get(_KEY, False)
    cuts = np.logical_and(done, np.asarray(marks, bool))
    rest = list(map(_without_mark, info)) if is_list else _without_mark(info)
    return observation, reward, np.logical_and(done, ~cuts), cuts, rest


def convert_to_done_step_api(step_returns: Any, is_vector_env: bool = False) -> Any:
    """Return a step's result as `(observation, reward, done, info)`.

    `info["TimeLimit.truncated"]` marks an episode that was truncated and did not terminate.

    Args:
        step_returns: The result of a step, with four values or five.
        is_vector_env: Whether it is a vector env's.
    """
    _check(step_returns, is_vector_env)
    if len(step_returns) == 4:
        return step_returns
    observation, reward, terminated, truncated, info = step_returns
    done = np.logical_or(terminated, truncated)
    cut = done & np.logical_not(terminated)
    if not is_vector_env:
        return observation, reward, bool(done), {**info, _KEY: bool(cut)} if done else info
    if isinstance(info, list):
        marked = [{**each, _KEY: bool(cut[i])} if done[i] else each for i, each in enumerate(info)]
        return observation, reward, done, marked
    return observation, reward, done, {**info, _KEY: cut} if done.any() else info


def step_api_compatibility(
    step_returns: Any, output_truncation_bool: bool = True, is_vector_env: bool = False
) -> Any:
    """Return a step's result in the new form or in Gym's old one.

    Args:
        step_returns: The result of a step, with four values or five.
        output_truncation_bool: True for five values, with `terminated` and `truncated`, or False
            for four, with `done`.
        is_vector_env: Whether it is a vector env's.
    """
    five, four = convert_to_terminated_truncated_step_api, convert_to_done_step_api
    return (five if output_truncation_bool else four)(step_returns, is_vector_env)
