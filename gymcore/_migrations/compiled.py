"""Compiled batches whose pickles held the compiler's objects, which load as `Fields`."""

from typing import Any

import numpy as np

from gymcore._migrations.names import Fields
from gymcore.dynamics.records import TABLES, field_kinds
from gymcore.envs.registration.standard_wrappers import StandardWrappers

#: What those pickles held that a batch works out for itself.
_DERIVED = (
    *("_action_types", "_columns", "_default_options", "_no_step", "_observes_array"),
    *("_output_types", "_plain_action", "_plain_output", "_rewards_shape", "_rules_env"),
)


def batch(state: dict[str, Any]) -> dict[str, Any]:
    """Return the plain data that such a batch is pickled as today."""
    own = {name: value for name, value in state.items() if name not in _DERIVED}
    if "_lanes" in own:  # the first release
        scheduler, failure = own.pop("_sharing"), own.pop("_interruption")
        episodes = _dynamics(own.pop("_lanes"))
    else:
        scheduler, failure, envs = (
            own.pop("_scheduler"),
            own.pop("_status").failure,
            own.pop("_envs"),
        )
        episodes = _dynamics(envs.arguments[0]) if envs.arguments else _classes(envs)
    own["_is_dynamics"] = "arrays" in episodes
    own["_num_threads"] = "auto" if scheduler._untimed else scheduler.threads
    singles = vars(own.pop("_singles")) if "_singles" in own else {}
    kept = {name: each for name, each in singles.items() if each is not Fields}
    kept.pop("arguments", None)
    kept.pop("added", None)  # the envs themselves have those attributes
    if "wrap" in kept:
        wrappers = StandardWrappers(*kept["wrap"].args)
        kept |= {"wrap": wrappers.apply, "require_unpatched": wrappers.require_unpatched}
    return {"attributes": own, "episodes": episodes, "failure": failure, "single_envs": kept}


def _classes(envs: Any) -> dict[str, Any]:
    observations = envs._observations if envs.started else None
    clocks = {"elapsed_steps": envs.elapsed_steps, "ended": envs.ended}
    return {"envs": envs._block.envs, "observations": observations, **clocks}


def _dynamics(old: Any) -> dict[str, Any]:
    """The arrays take the form that they have in a snapshot."""
    if hasattr(old, "ages"):  # the first release
        ages, words, generators = old.ages, old.generators, old
    else:
        ages = np.where(old.ended, ~old.elapsed_steps, old.elapsed_steps)
        words, generators = old.generators.words, old.generators
    kinds = field_kinds(type(old.prototype.parameters))
    scalars, tables = iter(old.scalars), iter(old.tables)
    arrays = {
        "states": old.states[:, : old.count].T,
        "ages": ages,
        "parameters": {name: next(tables if kinds[name] in TABLES else scalars) for name in kinds},
        "strings": old.strings,
        "attributes": old.extras,
        "started": old.started,
    }
    if generators.seeded:
        arrays |= {
            "generators": words,
            "seeds": generators.seeds,
            "odd_seeds": generators.odd_seeds,
        }
    if getattr(old, "observations", None) is not None:
        arrays["observations"] = old.observations
    return {"prototype": old.prototype, "arrays": arrays}
