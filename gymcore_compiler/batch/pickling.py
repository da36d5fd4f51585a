"""A compiled batch's episodes as a pickle has them: single envs and plain data."""

import copy
import functools
from collections.abc import Callable
from typing import Any, cast

import numpy as np

from gymcore._internal.attributes import was_given
from gymcore.core import Env
from gymcore.dynamics import DynamicsEnv
from gymcore.spaces.batched_values import unstack
from gymcore_compiler.batch.columns import saving
from gymcore_compiler.batch.interface import CompiledEnvs
from gymcore_compiler.batch.observations import ObservationColumns

#: Compiles a batch, given its first env and for a class a function that builds the others.
Compile = Callable[[Env, Callable[[], Env] | None], CompiledEnvs]
_GENERATORS = "generators", "seeds", "odd_seeds"
_SPACES = "action_space", "observation_space"


class UncompiledEnvs:
    """Puts off `load` for a batch that steps as Python, whose envs may have no compiled form."""

    is_following = False

    def __init__(self, episodes: dict[str, Any], build: Compile) -> None:
        self.episodes, self._build, self.prototype = episodes, build, episodes["envs"][0]

    @functools.cached_property
    def compiled(self) -> CompiledEnvs:
        """The compiled envs, which restoring a compiled batch's snapshot needs."""
        return load(self.episodes, self._build)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.compiled, name)


def dump_classes(envs: CompiledEnvs) -> dict[str, Any]:
    """Return the episodes of envs that each have a Python object."""
    if isinstance(envs, UncompiledEnvs) and "compiled" not in vars(envs):
        return envs.episodes
    clocks = {"elapsed_steps": envs.elapsed_steps, "ended": envs.ended}
    return {"observations": envs.latest_observations(), "envs": envs.single_envs(), **clocks}


def dump_dynamics(envs: CompiledEnvs, exchanged: frozenset[str]) -> dict[str, Any]:
    """Return the episodes of dynamics, of which the program has used the `exchanged` attributes."""
    columns = cast(Any, envs).columns
    arrays = saving.save(columns)
    if type(envs.prototype).__getstate__ is cast(Any, DynamicsEnv).__getstate__:
        arrays["attributes"] = dict(columns.extras)  # with those that snapshots skip
    if not envs.started and exchanged.isdisjoint({"np_random", "np_random_seed"}):
        # Each copy of a new batch draws its own seeds, as each copy of a new env does.
        arrays = {key: each for key, each in arrays.items() if key not in _GENERATORS}
    lent = exchanged | columns.spaces.lent.keys()
    return {
        "prototype": envs.prototype,
        "new_spaces": columns.spaces.new,
        "space_seed": columns.spaces.seed,
        "borrowed": columns.borrowed_data(),
        "arrays": arrays,
        "held": cast(Any, envs).followed,
        "spaces": {name: list(envs.call(name, (), {})) for name in _SPACES if name in lent},
    }


def with_own_arrays(episodes: dict[str, Any]) -> dict[str, Any]:
    """Copy the arrays, which a pickle's buffers may share with the original, or have locked."""
    copied = {
        key: each.copy() if type(each) is np.ndarray else each for key, each in episodes.items()
    }
    if "arrays" in episodes:
        copied["arrays"] = with_own_arrays(episodes["arrays"])
    return copied


def load(episodes: dict[str, Any], build: Compile) -> CompiledEnvs:
    """Return compiled envs that go on from the result of `dump_classes` or `dump_dynamics`."""
    return (_load_classes if "envs" in episodes else _load_dynamics)(episodes, build)


def _load_classes(episodes: dict[str, Any], build: Compile) -> CompiledEnvs:
    first, *others = singles = episodes["envs"]
    waiting = iter(others)
    # The trial asks for more envs than the batch has.
    envs = build(first, lambda: next(waiting, None) or copy.deepcopy(first))
    if (arrays := episodes["observations"]) is not None:
        space = first.observation_space
        observations = unstack(space, ObservationColumns(space).batch(arrays))
        envs.copy_from_envs(singles, observations, episodes["ended"])
        envs.elapsed_steps[:] = episodes["elapsed_steps"]
    return envs


def _load_dynamics(episodes: dict[str, Any], build: Compile) -> CompiledEnvs:
    prototype = episodes["prototype"]
    # The envs share what is held elsewhere, which their constructor's arguments once were.
    given = [each for name, each in vars(prototype).items() if was_given(prototype, name, each)]
    envs = build(prototype, None)
    del given
    cast(Any, envs).columns.spaces.new |= episodes.get("new_spaces", {})
    arrays = episodes["arrays"]
    envs.load(arrays if "seeds" in arrays else saving.save(cast(Any, envs).columns) | arrays)
    for name, values in episodes.get("held", {}).items():
        cast(Any, envs).follow(name, values)
    for name, spaces in episodes.get("spaces", {}).items():
        # The envs' other attributes may lead to these, unless the class has its own.
        if any(each is spaces[0] for each in vars(prototype).values()):
            cast(Any, envs).columns.spaces[name][:] = spaces
        for own, stored in zip(envs.call(name, (), {}), spaces, strict=True):
            vars(own).update(vars(stored))
    cast(Any, envs).columns.spaces.seed = episodes.get("space_seed")
    return envs
