"""A compiled batch's episodes as a pickle has them: single envs and plain data."""

import copy
import copyreg
import functools
from collections.abc import Callable
from types import BuiltinFunctionType, CellType, FunctionType
from typing import Any, cast

import numpy as np

from gymcore._internal.attributes import was_given
from gymcore._internal.references import ObjectGraph
from gymcore.core import Env
from gymcore.dynamics import DynamicsEnv
from gymcore.spaces.batched_values import unstack
from gymcore_compiler.batch.columns import saving
from gymcore_compiler.batch.columns.objects import EnvObjects, shallow_copy, strip
from gymcore_compiler.batch.interface import CompiledEnvs
from gymcore_compiler.batch.objects.layers import copy_env
from gymcore_compiler.batch.observations import ObservationColumns
from gymcore_compiler.batch.references import reached

#: Compiles a batch, given its first env and the others, or a function that builds those.
Compile = Callable[[Env, Callable[[], Env] | EnvObjects], CompiledEnvs]
_GENERATORS = "generators", "seeds", "odd_seeds"
_NOT_COPIED = FunctionType, BuiltinFunctionType
_HOOKS = "__getstate__", "__setstate__", "__reduce__", "__reduce_ex__", "__deepcopy__"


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
    if not envs.started and exchanged.isdisjoint({"np_random", "np_random_seed"}):
        # Each copy of a new batch draws its own seeds, as each copy of a new env does.
        arrays = {key: each for key, each in arrays.items() if key not in _GENERATORS}
    is_whole = columns.objects.made[0]._parameters is not None
    return {
        # The author's hooks are to run once for each env, and it can be made from the first.
        "prototype": None if has_own_hooks(envs) and is_whole else envs.prototype,
        "made": columns.objects.made,
        "template": columns.objects.template,
        "arrays": arrays,
        "held": cast(Any, envs).followed,
    }


def has_own_hooks(envs: CompiledEnvs) -> bool:
    """Tell whether pickling dynamics runs the author's code, which needs the whole of each env."""
    cls = type(envs.prototype)
    hooks = (getattr(cls, x, None) is not getattr(DynamicsEnv, x, None) for x in _HOOKS)
    return cls in copyreg.dispatch_table or any(hooks)


def has_closures(envs: list[Env]) -> bool:
    """Tell whether a deep copy of some envs would share a function that leads to their data."""
    graph = ObjectGraph([envs], lambda _: False)
    functions = (key for key, x in graph.objects.items() if isinstance(x, _NOT_COPIED))
    found = map(graph.objects.__getitem__, reached(graph, functions))
    data = (each for each in found if not isinstance(each, (*_NOT_COPIED, CellType)))
    return any(type(each) is not dict or each for each in data)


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
    if (prototype := episodes["prototype"]) is None:
        prototype = strip(shallow_copy(episodes["made"][0]))
        prototype._parameters = copy.deepcopy(episodes["made"][0].parameters)
    arrays = episodes["arrays"]
    if "made" not in episodes:  # as earlier releases stored only the first env
        given = [x for name, x in vars(prototype).items() if was_given(prototype, name, x)]
        first = strip(shallow_copy(prototype))
        episodes = episodes | {"made": [first], "template": copy_env(first, given)}
    made, count = list(episodes["made"]), len(arrays["ages"])
    objects = EnvObjects(made, episodes["template"] if len(made) < count else None, count)
    envs: Any = build(prototype, objects)
    envs.load(arrays if "seeds" in arrays else saving.save(envs.columns) | arrays)
    for name, values in episodes.get("held", {}).items():
        envs.follow(name, values)
    return cast(CompiledEnvs, envs)
