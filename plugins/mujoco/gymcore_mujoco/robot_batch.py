"""Many robots of one kind: stepped on threads, and with their rules applied on whole arrays."""

from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gymcore import Env
from gymcore.vector.threads import split_across_threads
from gymcore_mujoco import divergence
from gymcore_mujoco.engine import mujoco
from gymcore_mujoco.robots.arrays import as_floats
from gymcore_mujoco.robots.base import Robot
from gymcore_mujoco.sharing import with_data

#: What `NativeVectorEnv.step_envs` returns.
Results = tuple[Any, Any, Any, Any, Any]


class StackedData:
    """Stands in for an `MjData`. A field is a copy with a row for each of `indices`, or for all."""

    def __init__(self, views: "_Views", indices: NDArray[Any] | None) -> None:
        self._views, self._indices = views, indices

    def __getattr__(self, name: str) -> NDArray[Any]:
        rows = np.array(self._views[name])
        rows = vars(self)[name] = rows if self._indices is None else rows.take(self._indices, 0)
        return rows


class _Views(dict[str, list[Any]]):
    """Each simulation's live array, by the name of a field. Asking the engine for one is slow."""

    def __init__(self, simulations: list[Any]) -> None:
        self._simulations = simulations

    def __missing__(self, name: str) -> list[Any]:
        views = self[name] = [getattr(data, name) for data in self._simulations]
        return views


class RobotBatch:
    """Robots with equal settings. Without `with_forces`, a step leaves `cfrc_ext` as it was."""

    def __init__(self, robots: Sequence[Robot], with_forces: bool) -> None:
        self.robots, self._with_forces = robots, with_forces
        self._models = [robot.model for robot in robots]
        self._simulations = [robot.data for robot in robots]
        self._views = _Views(self._simulations)
        self._rules = with_data(robots[0], None)
        self.refresh()

    def refresh(self) -> None:
        """Take note that the robots, or their models, may have changed since the last step."""
        self._suspect_time = divergence.suspect_time(self._models[0], self._rules.frame_skip)
        #: Whether the rules' `data` has all the robots as they are. Whoever moves one clears it.
        self.is_current = False

    def step(self, indices: NDArray[Any], actions: NDArray[Any], num_threads: int) -> Results:
        """Do what `Robot.step` does for these robots, with one pass through the rules."""
        actions = np.ascontiguousarray(as_floats(actions))  # so that rows are summed as vectors are
        rules, some = self._rules, None if len(indices) == len(self.robots) else indices
        if some is not None or not self.is_current:
            rules.data = StackedData(self._views, some)
        self.is_current, before = False, rules._tracked_position()
        self._simulate(indices.tolist(), actions, num_threads)
        rules.data, self.is_current = StackedData(self._views, some), some is None
        observations = rules._get_obs()
        rewards, terminated, infos = rules._outcome(before, actions, observations)
        return observations, rewards, terminated, False, infos

    def _simulate(self, indices: list[int], controls: NDArray[Any], num_threads: int) -> None:
        models, simulations, inputs = self._models, self._simulations, self._views["ctrl"]
        advance, frames, with_forces = mujoco.mj_step, self._rules.frame_skip, self._with_forces
        controls = controls.astype(float)  # once, which is quicker than a cast for each robot

        # All here but the engine holds the GIL, and so is kept to a minimum.
        def simulate(row: int) -> None:
            index = indices[row]
            inputs[index][...] = controls[row]
            advance(models[index], simulations[index], frames)
            if with_forces:
                mujoco.mj_rnePostConstraint(models[index], simulations[index])

        _for_each(simulate, len(indices), num_threads)
        for index in indices:
            if simulations[index].time < self._suspect_time:
                divergence.warn_if_diverged(self.robots[index])


def step_each(envs: Sequence[Env], actions: NDArray[Any], num_threads: int) -> Results:
    """Call each env's own `step`, for robots that cannot be stacked."""
    results: list[Any] = [None] * len(envs)

    def step(index: int) -> None:
        results[index] = envs[index].step(actions[index])

    _for_each(step, len(envs), num_threads)
    observations, rewards, terminated, truncated, infos = zip(*results, strict=True)
    return observations, rewards, terminated, truncated, infos


def _for_each(work: Callable[[int], None], count: int, num_threads: int) -> None:
    """Call `work` with each number below `count`.

    Contacts make some steps several times as long as others. So a thread begins with its own
    share, whose simulations its core has cached, and then takes from the far end of the others.
    """
    if (threads := min(num_threads, count)) == 1:
        for index in range(count):
            work(index)
        return
    shares = [
        deque(range(count * n // threads, count * (n + 1) // threads)) for n in range(threads)
    ]

    def drain(own: int, _: int) -> None:
        others = (share.pop for share in shares[own + 1 :] + shares[:own])
        for take in (shares[own].popleft, *others):
            while True:
                try:
                    index = take()
                except IndexError:
                    break
                work(index)

    split_across_threads(drain, threads, threads)
