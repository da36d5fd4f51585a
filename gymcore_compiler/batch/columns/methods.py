"""Running Python's code on dynamics in columns: each env is a single env while it does."""

import dataclasses
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from gymcore._internal.references import is_immutable
from gymcore.dynamics import DynamicsEnv
from gymcore_compiler.batch.columns.spaces import SPACES
from gymcore_compiler.batch.columns.storage import IN_THE_ARRAYS, UNSET, Columns, leads_to
from gymcore_compiler.runtime.comparing import are_alike

Use = Callable[[int, DynamicsEnv], Any]
# The arrays hold these, or they only save a single env some time.
_NOT_KEPT = IN_THE_ARRAYS | {"_shortcut", *SPACES}


class OnEach:
    """Uses envs, and keeps what that does to their attributes."""

    def __init__(self, columns: Columns, use: Use) -> None:
        self._columns, self._use = columns, use
        self.results: list[Any] = []
        #: For the envs that have changed any, all the attributes that are their own.
        self._attributes: dict[int, dict[str, Any]] = {}

    def _used(self, index: int) -> DynamicsEnv:
        columns, prototype = self._columns, vars(self._columns.prototype)
        before = dict(vars(env := columns.detach(index, with_spaces=False)))
        references = sys.getrefcount(env)
        self.results.append(self._use(index, env))
        is_held, after = sys.getrefcount(env) > references, vars(env)
        names = [name for name in before | after if name not in _NOT_KEPT]
        assigned = [x for x in names if after.get(x, UNSET) is not before.get(x, UNSET)]
        copies = [
            x
            for x in names
            if x not in columns.extras and x in before and before[x] is not prototype[x]
        ]
        if assigned or not all(
            are_alike(before[x], prototype[x], (env, columns.prototype)) for x in copies
        ):
            # The copies stay together, as they may share parts.
            self._attributes[index] = {
                name: after.get(name, UNSET) for name in (*copies, *assigned)
            }
            is_held = is_held or leads_to([before[name] for name in copies], env)
        if is_held:
            columns.held_envs[index] = env
        return env

    def use_all(self) -> list[Any]:
        """Use each env, take over its state and its parameters, and return the results."""
        self._columns.store(map(self._used, range(self._columns.count)))
        self.keep_attributes()
        return self.results

    def use_first(self, count: int) -> Iterator[DynamicsEnv] | None:
        """Use some envs. Return all for `Columns.store`, unless that would change nothing."""
        columns, moved = self._columns, {}
        for index in range(count):
            old, used = _in_the_arrays(columns.load(index)), self._used(index)
            if not are_alike(old, _in_the_arrays(used)):
                moved[index] = used
        self.keep_attributes()
        return (moved.get(i) or columns.load(i) for i in range(columns.count)) if moved else None

    def keep_attributes(self) -> None:
        """Give each env its own value of each attribute that any has changed."""
        columns = self._columns
        names = dict.fromkeys(name for each in self._attributes.values() for name in each)
        is_shared = all(
            x in columns.extras or is_immutable(vars(columns.prototype).get(x)) for x in names
        )
        usual = vars(columns.prototype)
        others = [
            usual if is_shared else vars(columns.detach(i, with_spaces=False))
            for i in range(columns.count * bool(names))
        ]
        for name in names:
            old = columns.extras.get(name) or [each.get(name, UNSET) for each in others]
            columns.extras[name] = [
                self._attributes.get(i, {}).get(name, x) for i, x in enumerate(old)
            ]


def _in_the_arrays(env: DynamicsEnv) -> Any:
    has_state = env._rule_state is not None or env._lent is not None
    values = (getattr(env.parameters, x.name) for x in dataclasses.fields(env.parameters))
    packed = [np.asarray(x) if hasattr(x, "__array__") else x for x in values]  # as toy text's `P`
    return has_state and env.full_state, env.np_random, packed
