"""Checks of a single env. Each raises if the env is at fault."""

import copy
import math
import os
import pickle
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

from gymcore._internal.checks import describe, is_real
from gymcore._internal.rewards import as_numbers, reward_space_of, shape_of
from gymcore._internal.strictness import has_strict_actions
from gymcore.envs.registration import EnvSpec, make
from gymcore.error import InvalidAction
from gymcore.snapshots import Snapshot, restore, snapshot
from gymcore.spaces import Box, Discrete, Space
from gymcore.spaces.batched_values import leaves
from gymcore.spaces.space import ArraySpace
from gymcore.utils.passive_env_checker import env_render_passive_checker, frame_fault
from gymcore_tools.env_checker import check_env
from gymcore_tools.testing.subject import Fault, NotApplicable, Subject, play, play_on, require_same


def check_api(subject: Subject) -> None:
    """Run `check_env`."""
    with subject.make() as env:
        check_env(env.unwrapped, skip_render_check=True)


def check_seeding(subject: Subject) -> None:
    """A seed gives the same episodes on a new env and on a used one."""
    subject.require_determinism()
    with subject.make() as env, subject.make() as used:
        actions = subject.actions(env)
        expected = play(env, actions, seed=7)
        play(used, subject.actions(env, seed=1), seed=8)
        require_same(expected, play(used, actions, seed=7), "a used env plays a seed differently")


def check_spaces(subject: Subject) -> None:
    """Observations lie in their space and have its dtype, and rewards are finite and fit theirs."""
    with subject.make() as env:
        space, rewards = env.observation_space, reward_space_of(env)
        for seed in range(2):
            for call, result in play(env, subject.actions(env, seed), seed):
                require_member(space, result[0], f"the observation of {call} with seed {seed}")
                if len(result) == 5:
                    _require_reward(rewards, result[1], f"the reward of {call}")


def _require_reward(space: Space | None, reward: Any, what: str) -> None:
    if not (shape := shape_of(space)):
        if not (is_real(reward) and math.isfinite(reward)):
            raise Fault(f"{what} is {describe(reward)}, not a finite number")
        return
    array = as_numbers(reward)
    if array is None or array.shape != shape or not np.isfinite(array).all():
        raise Fault(f"{what} is {describe(reward)}, not finite numbers of the shape of {space}")
    if isinstance(space, Box) and array.astype(space.dtype) not in space:
        raise Fault(f"{what} is {describe(reward)}, which is not in the reward_space {space}")


def require_member(space: Space, value: Any, what: str) -> None:
    """Raise a fault unless `value` is just what `space` declares."""
    if value not in space:
        raise Fault(f"{what} is {describe(value)}, which is not in {space}")
    for part, array in leaves(space, value):
        if isinstance(part, Box) and getattr(array, "dtype", None) != part.dtype:
            raise Fault(f"{what} has {describe(array)} where {part} needs a {part.dtype} array")


def check_rendering(subject: Subject) -> None:
    """Each declared mode gives its kind of frame, and leaves the episode as it would have been."""
    with subject.make() as env:
        modes, actions = env.metadata.get("render_modes"), subject.actions(env, count=2)
        if not modes:
            raise NotApplicable("it declares no render mode")
        expected = play(env, actions, seed=0)
    # Windows stay off the screen, unless the user has chosen a driver.
    with mock.patch.dict(os.environ, {"SDL_VIDEODRIVER": "dummy", **os.environ}):
        for mode in modes:
            with subject.make(render_mode=mode) as env:
                found = play(env, [], seed=0)
                for action in actions:
                    frame = env_render_passive_checker(env)
                    if (needed := frame_fault(mode, frame)) is not None:
                        raise Fault(f"the mode {mode!r} needs {needed}, not {describe(frame)}")
                    found += play(env, [action])
            if env.spec is None or not env.spec.nondeterministic:
                require_same(expected, found, f"rendering in the mode {mode!r} changes the episode")


def check_pickling(subject: Subject) -> None:
    """A copy made in mid-episode, by `pickle` or by `deepcopy`, continues as the original does."""
    subject.require_determinism()
    with subject.make() as env:
        play(env, subject.actions(env, seed=1, count=subject.steps // 3), seed=0)
        with pickle.loads(pickle.dumps(env)) as pickled, copy.deepcopy(env) as copied:
            actions = subject.actions(env)
            expected = play_on(env, actions)
            require_same(expected, play_on(pickled, actions), "a pickled env goes another way")
            require_same(expected, play_on(copied, actions), "a deep copy goes another way")


def check_snapshots(subject: Subject) -> None:
    """A snapshot resumes exactly: in the same env, and through a file in a new one."""
    subject.require_determinism()
    with subject.make() as env, subject.make() as new, tempfile.TemporaryDirectory() as folder:
        env.reset(seed=0)
        actions = subject.actions(env, count=max(subject.steps // 2, 1))
        for seed in (1, 2):  # the second snapshot is of a later episode
            play(env, subject.actions(env, seed, subject.steps // 3))
            saved = snapshot(env)
            saved.save(Path(folder, "snapshot"))
            expected = play_on(env, actions)
            restore(new, Snapshot.load(Path(folder, "snapshot")))
            require_same(expected, play_on(new, actions), "a new env does not resume a snapshot")
            restore(env, saved)
            require_same(expected, play_on(env, actions), "the env does not resume its snapshot")


def check_spec(subject: Subject) -> None:
    """The env's spec survives JSON, and builds the same env."""
    with subject.make() as env:
        assert env.spec is not None
        if (again := EnvSpec.from_json(env.spec.to_json())) != env.spec:
            raise Fault(f"JSON turns the spec {env.spec} into {again}")
        with make(again) as second:
            if not again.nondeterministic:
                actions = subject.actions(env, count=min(subject.steps, 10))
                runs = (play(each, actions, seed=0) for each in (env, second))
                require_same(next(runs), next(runs), "its spec builds a different env")


def check_bad_actions(subject: Subject) -> None:
    """An env that has `strict_actions` refuses a bad action, and stays as it was."""
    with subject.make() as env, subject.make() as second:
        if not has_strict_actions(env):
            raise NotApplicable("it does not set strict_actions")
        actions = subject.actions(env, count=3)
        for each in (env, second):
            each.reset(seed=0)
        for action in _bad_actions(env.action_space):
            try:
                env.step(action)
            except InvalidAction:
                continue
            raise Fault(f"step() takes {describe(action)}, which is not in {env.action_space}")
        if env.spec is None or not env.spec.nondeterministic:
            require_same(
                play(second, actions), play(env, actions), "a refused action changes the env"
            )


def _bad_actions(space: Space) -> Iterator[Any]:
    yield from (None, "left")
    if isinstance(space, ArraySpace):
        yield np.full(space.shape, np.nan)
        yield np.zeros((*space.shape, 2), space.dtype)
    if isinstance(space, Discrete):
        yield from (int(space.start) - 1, int(space.start) + int(space.n))
