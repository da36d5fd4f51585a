"""Checks on what an env returns, which make no calls of their own.

A fault that would break the caller raises. One that might only mislead it is a warning.
"""

import inspect
import math
from typing import Any

import numpy as np

from gymcore import logger
from gymcore._internal.checks import describe, is_real, require_type
from gymcore._internal.rewards import as_numbers, misfit, reward_space_of, shape_of
from gymcore.core import Env
from gymcore.discovery.conversion import accept, converted
from gymcore.error import InvalidValue, UnsupportedMode
from gymcore.spaces import Box, Dict, Discrete, Space, Tuple
from gymcore.spaces.space import ArraySpace

__all__ = [
    "check_action_space",
    "check_observation_space",
    "env_render_passive_checker",
    "env_reset_passive_checker",
    "env_step_passive_checker",
]

_MATCH = "Change the observation, or observation_space, so that they match"


def check_action_space(space: Space) -> None:
    """Check that an action space is a valid space, with no empty parts.

    Args:
        space: The space to check.

    Raises:
        AssertionError: It is not.
    """
    _check_space(space, "action_space")


def check_observation_space(space: Space) -> None:
    """Check that an observation space is a valid space, with no empty parts.

    Args:
        space: The space to check.

    Raises:
        AssertionError: It is not.
    """
    _check_space(space, "observation_space")


def _check_space(space: Any, path: str) -> None:
    space = accept(path, space, Space, "a space from gymcore.spaces")
    if isinstance(space, Tuple | Dict):
        if not len(space):
            raise InvalidValue(f"{path}: expected at least one part, found {space}. Add one")
        for key in space if isinstance(space, Dict) else range(len(space)):
            _check_space(space[key], f"{path}[{key!r}]")  # type: ignore[index]
    elif isinstance(space, Box):
        if not space.low.shape == space.high.shape == space.shape:
            raise InvalidValue(
                f"{path}: expected bounds of shape {space.shape}, "
                f"found {space.low.shape} and {space.high.shape}. Build a new Box to change them"
            )
        if (space.low >= space.high).any():
            logger.warn(
                f"{path} has an entry whose low is not below its high, so it cannot vary. Widen it"
            )
    elif isinstance(space, Discrete) and space.n < 1:
        raise InvalidValue(f"{path}: expected at least one value, found {space}. Raise n")


def check_obs(obs: Any, observation_space: Space, method_name: str) -> None:
    """Check that an observation from `reset` or `step` is of its space's type, and within it."""
    _check_observation(obs, converted(observation_space, Space), f"{method_name}() observation")


def _check_observation(value: Any, space: Any, path: str) -> None:
    if isinstance(space, Tuple):
        if not hasattr(value, "__len__") or len(value) != len(space):
            raise InvalidValue(
                f"{path}: expected {len(space)} parts, found {describe(value)}. {_MATCH}"
            )
        if not isinstance(value, tuple):
            logger.warn(f"{path}: expected a tuple, found a {type(value).__name__}. Use tuple()")
        for index, part in enumerate(value):
            _check_observation(part, space[index], f"{path}[{index}]")
        return
    if isinstance(space, Dict):
        if not isinstance(value, dict) or value.keys() != space.keys():
            raise InvalidValue(
                f"{path}: expected the keys {list(space)}, found {describe(value)}. {_MATCH}"
            )
        for key, part in value.items():
            _check_observation(part, space[key], f"{path}[{key!r}]")
        return
    if isinstance(space, Discrete) and not isinstance(value, int | np.integer):
        logger.warn(f"{path}: expected an integer, found {describe(value)}. Use int()")
    elif isinstance(space, ArraySpace) and space.shape and not isinstance(value, np.ndarray):
        logger.warn(
            f"{path}: expected a NumPy array, found a {type(value).__name__}. Use np.array()"
        )
    elif isinstance(space, Box) and space.shape and value.dtype != space.dtype:
        logger.warn(
            f"{path}: expected dtype {np.dtype(space.dtype)}, found {value.dtype}. "
            f"Return observation.astype(np.{np.dtype(space.dtype)})"
        )
    try:
        problem = "" if space.contains(value) else describe(value)
    except Exception as error:
        problem = f"{describe(value)}, on which contains() raised {error!r}"
    if problem:
        logger.warn(
            f"{path}: expected a value within the observation space {space}, found {problem}. "
            f"{_MATCH}"
        )


def data_shares_objects(data_1: Any, data_2: Any) -> bool:
    """Tell whether writing into one observation or info could change the other."""
    if isinstance(data_1, np.ndarray) and isinstance(data_2, np.ndarray):
        if data_1.dtype != object:
            return np.shares_memory(data_1, data_2)
        return data_1 is data_2 or any(map(data_shares_objects, data_1.flat, data_2.flat))
    if isinstance(data_1, dict) and isinstance(data_2, dict):
        shared = (data_shares_objects(part, data_2.get(key)) for key, part in data_1.items())
        return data_1 is data_2 or any(shared)
    both_tuples = isinstance(data_1, tuple) and isinstance(data_2, tuple)
    return both_tuples and any(map(data_shares_objects, data_1, data_2))


def env_data_reuse_passive_checker(
    previous_data: tuple[Any, Any], data: tuple[Any, Any], previous_source: str, source: str
) -> None:
    """Warn if two calls in a row returned the same observation or info object."""
    for name, old, new in zip(("observation", "info"), previous_data, data, strict=True):
        if data_shares_objects(old, new):
            logger.warn(
                f"{source}() reused the {name} that {previous_source}() returned, which changes "
                "what a caller has stored. Return a copy"
            )


def env_reset_passive_checker(env: Env, **kwargs: Any) -> Any:
    """Call `env.reset(**kwargs)`, check it, and return its result.

    Args:
        env: The env to check.
        **kwargs: The arguments of `reset`.

    Raises:
        InvalidType: The info is not a dict. Lesser faults give warnings.
    """
    parameters = inspect.signature(env.reset).parameters
    if not any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
        for name in ("seed", "options"):
            if name not in parameters:
                logger.deprecation(
                    f"reset() lacks {name}: define reset(*, seed=None, options=None)"
                )
    if "seed" in parameters and parameters["seed"].default is not None:
        logger.warn("reset() needs seed=None as its default, or every episode starts alike")
    result: Any = env.reset(**kwargs)
    if isinstance(result, tuple) and len(result) == 2:
        check_obs(result[0], env.observation_space, "reset")
        require_type(
            "reset() info", result[1], dict, "a dict (return {} if there is nothing to say)"
        )
    else:
        logger.warn(f"reset(): expected (observation, info), found {describe(result)}. Return both")
    return result


def env_step_passive_checker(env: Env, action: Any) -> Any:
    """Call `env.step(action)`, check it, and return its result.

    Args:
        env: The env to check.
        action: The action to take.

    Raises:
        AssertionError: The result does not have the form of a step's. Lesser faults give warnings.
    """
    result: Any = env.step(action)
    expected = "(observation, reward, terminated, truncated, info)"
    require_type("step()", result, tuple, expected)
    if len(result) not in (4, 5):
        raise InvalidValue(
            f"step(): expected {expected}, found {len(result)} values. Return all five"
        )
    observation, reward, *flags, info = result
    if len(flags) == 1:
        logger.deprecation(f"step() returned Gym's old four values: return {expected}")
    for name, flag in zip(("terminated", "truncated"), flags, strict=False):
        if not isinstance(flag, bool | np.bool_):
            logger.warn(f"step() {name}: expected a bool, found {describe(flag)}. Use bool()")
    check_obs(observation, env.observation_space, "step")
    _check_reward(env, reward)
    require_type("step() info", info, dict, "a dict (return {} if there is nothing to say)")
    return result


def _check_reward(env: Env, reward: Any) -> None:
    if not (shape := shape_of(reward_space_of(env))):
        if not is_real(reward) or not math.isfinite(reward):
            logger.warn(
                f"step() reward: expected a finite number, found {describe(reward)}. "
                "Return one float, or give the env a reward_space"
            )
    elif (array := as_numbers(reward)) is None or array.shape != shape:
        logger.warn(f"step() of {env.unwrapped}: {misfit(reward, shape)}. Make the two agree")
    elif not np.isfinite(array).all():
        logger.warn(f"step() reward: expected finite numbers, found {describe(reward)}")


def env_render_passive_checker(env: Env) -> Any:
    """Call `env.render()`, check it and the metadata about it, and return its result.

    Args:
        env: The env to check.

    Raises:
        InvalidValue: The metadata lacks the env's render mode, or its frame rate is not positive.
    """
    modes, fps = env.metadata.get("render_modes"), env.metadata.get("render_fps")
    if not isinstance(modes, list | tuple) or not all(isinstance(mode, str) for mode in modes):
        logger.warn(
            f"metadata['render_modes']: expected a list of strings, found {describe(modes)}. "
            "Use [] for none"
        )
    elif env.render_mode not in (None, *modes):
        raise UnsupportedMode(
            f"render_mode: expected one of {[None, *modes]}, as listed in "
            f"metadata['render_modes'], found {env.render_mode!r}. List it there"
        )
    if modes and not is_real(fps):
        logger.warn(
            f"metadata['render_fps']: expected a number, found {describe(fps)}. Set it to 30, say"
        )
    elif modes and is_real(fps) and fps <= 0:
        raise InvalidValue(
            f"metadata['render_fps']: expected a positive number, found {fps}. Set it to 30, say"
        )
    frame = env.render()
    if env.render_mode is not None and (expected := frame_fault(env.render_mode, frame)):
        logger.warn(
            f"render() in {env.render_mode!r} mode: expected {expected}, found {describe(frame)}. "
            "Convert it"
        )
    return frame


def frame_fault(mode: str, frame: Any) -> str | None:
    """Say what `render` should have returned in `mode`, or return None if `frame` is right."""
    if mode.endswith("_list"):
        if not isinstance(frame, list):
            return "a list of frames"
        return next(filter(None, (frame_fault(mode.removesuffix("_list"), f) for f in frame)), None)
    shape = frame.shape if isinstance(frame, np.ndarray) else ()
    if mode == "rgb_array" and (shape[2:] != (3,) or frame.dtype != np.uint8):
        return "a uint8 array of shape (height, width, 3)"
    if mode == "depth_array" and len(shape) != 2:
        return "an array of shape (height, width)"
    if mode in ("ansi", "ascii") and not isinstance(frame, str):
        return "a string"
    return "None" if mode == "human" and frame is not None else None
