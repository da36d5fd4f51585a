"""The Python objects of dynamics in columns, which have every attribute that the arrays lack.

The rules read none of those attributes, so they never go stale. In return, nothing but the batch
may refer to such an env, as it has neither parameters nor a state while it runs compiled.
"""

import copyreg
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any

import numpy as np

from gymcore._internal.attributes import attributes_of, set_attributes
from gymcore._internal.references import ObjectGraph, is_immutable
from gymcore.dynamics import DynamicsEnv
from gymcore.spaces import Space
from gymcore.vector.arguments import MAX_ENVS
from gymcore_compiler.batch.interface import refuse
from gymcore_compiler.batch.objects.copies import copy_values
from gymcore_compiler.batch.objects.layers import copy_env
from gymcore_compiler.batch.plain import is_plain_class
from gymcore_compiler.batch.references import reached, shared_between
from gymcore_compiler.runtime.comparing import are_alike
from gymcore_compiler.runtime.objects import is_named_tuple

#: The attributes of a single env that the arrays stand for.
IN_THE_ARRAYS = frozenset(
    {"_rule_state", "_lent", "_terminal_state", "_parameters", "_np_random", "_np_random_seed"}
)
SPACES = "action_space", "observation_space"
_COPIED: set[type] = {list, tuple, dict, set, frozenset, deque, Counter, OrderedDict, defaultdict}
_COPIED |= {SimpleNamespace, np.ndarray, np.random.Generator, np.random.PCG64}
_COPYING = {"__new__", "__del__", "__deepcopy__", "__reduce__", "__reduce_ex__", "__getstate__"}
_COPYING |= {"__setstate__", "__getattr__", "__slots__"}


def shallow_copy(env: DynamicsEnv) -> DynamicsEnv:
    """Copy an env without running any of its code, as `copy.copy` would."""
    other = object.__new__(type(env))
    vars(other).update(vars(env))
    return other


def strip(env: DynamicsEnv) -> DynamicsEnv:
    """Take from an env what the arrays hold, and return it."""
    vars(env).update(dict.fromkeys(IN_THE_ARRAYS & vars(env).keys()))
    return env


def array_attributes(env: Any) -> dict[str, Any]:
    """Return those of an env's attributes that the arrays stand for."""
    return {name: each for name, each in vars(env).items() if name in IN_THE_ARRAYS}


def set_array_attributes(env: Any, attributes: dict[str, Any]) -> None:
    """Give an env the result of `array_attributes`."""
    vars(strip(env)).update(attributes)


def other_attributes(env: Any) -> dict[str, Any]:
    """Return the attributes that a snapshot holds, and that the arrays do not."""
    return {name: x for name, x in attributes_of(env).items() if name not in IN_THE_ARRAYS}


def shared_attributes(envs: list[Any]) -> list[Any]:
    """Return the objects that more than one of these envs has among its `other_attributes`."""
    values = [
        x for env in envs for x in {id(x): x for x in other_attributes(env).values()}.values()
    ]
    counts = Counter(map(id, values))
    return list({id(x): x for x in values if counts[id(x)] > 1 and not is_immutable(x)}.values())


def copy_attributes(source: Any, target: Any, shared: Iterable[Any]) -> None:
    """Give the target copies of the source's `other_attributes`, unless it has the like."""
    if not are_alike(given := other_attributes(source), other_attributes(target), (source, target)):
        memo = {id(getattr(source, x)): getattr(target, x) for x in SPACES} | {id(source): target}
        memo |= {id(each): each for each in shared}
        set_attributes(target, given | copy_values(given, memo, False) | array_attributes(target))


class EnvObjects:
    """The objects of `count` envs. Copies of a `template` stand for those that are not `made`."""

    def __init__(self, made: list[DynamicsEnv], template: DynamicsEnv | None, count: int) -> None:
        self.made, self.template, self.count = made, template, count
        first = other_attributes(self.nearest(0))
        #: What the constructor has set, or None for an object that can be edited.
        self.usual = {name: x if is_immutable(x) else None for name, x in first.items()}
        #: A snapshot of them all, for as long as nothing can have changed them.
        self.saved: Any = None

    @property
    def existing(self) -> list[DynamicsEnv]:
        """The envs that have been made, and then any template."""
        return self.made if self.template is None else [*self.made, self.template]

    def nearest(self, index: int) -> Any:
        """Return the env, or the template that stands for it."""
        return self.made[index] if index < len(self.made) else self.template

    def use(self, count: int) -> list[DynamicsEnv]:
        """Return the first `count` envs, whose attributes may then be changed or handed out."""
        self.saved = None
        if count > len(self.made):
            self.made += self._copy_template(range(len(self.made), count))
            self.template = self.template if count < self.count else None
        return self.made[:count]

    def take_back(self, envs: list[Any]) -> None:
        """Go on with all of the envs, once the arrays have their part of them."""
        self.made, self.template, self.saved = list(map(strip, envs)), None, None

    def update(self, prototype: DynamicsEnv) -> None:
        """Give the env that stands for all the attributes that the first has now."""
        set_attributes(prototype, other_attributes(self.made[0]) | array_attributes(prototype))

    def copy_from(self, envs: list[Any]) -> None:
        """Take over copies of the attributes that other envs have beside those in the arrays."""
        if envs[0] is self.made[0]:
            return
        if self.made[0]._parameters is not None:  # as single envs, which the program may hold
            self.made = [strip(shallow_copy(env)) for env in self.made]
        shared = shared_attributes(envs)
        for index, env in enumerate(envs):
            own = self.nearest(index)
            if not are_alike(other_attributes(env), other_attributes(own), (env, own)):
                self.use(index + 1 if index >= len(self.made) else 0)
                copy_attributes(env, self.made[index], shared)

    def _copy_template(self, indices: range) -> list[DynamicsEnv]:
        graph = ObjectGraph([pair := [self.made[0], self.template]], lambda _: False)
        shared = shared_between(graph, pair)
        own = reached(graph, map(id, other_attributes(self.template).values())) - shared
        is_trusted = self.count <= MAX_ENVS or is_plain_class(type(self.template))
        kept, envs = [graph.objects[key] for key in shared], list[Any]()
        kept += filter(is_immutable, vars(self.template).values())
        if is_trusted or all(is_copied_whole(graph.objects[key]) for key in own):
            envs = [copy_env(self.template, kept) for _ in indices]
        if not envs or envs[0] is None:
            refuse(f"copy the attributes of a {type(self.template).__name__} for so many envs")
        give_own_seeds(envs, indices, self.made[0])
        return envs


def give_own_seeds(envs: list[Any], indices: range, first: DynamicsEnv) -> None:
    """Part the seeds that a snapshot has promised to the unseeded spaces of one template."""
    shared = set(map(id, spaces_in(first)))
    for env, index in zip(envs, indices, strict=True):
        for space in spaces_in(env):
            if id(space) not in shared and space._promised_seed is not None:
                space._promised_seed += index


def spaces_in(env: DynamicsEnv) -> list[Space]:
    """Return each space that an env has, or that is a part of one."""
    roots = [*(getattr(env, name) for name in SPACES), *other_attributes(env).values()]
    graph = ObjectGraph(roots, lambda each: type(each) is np.ndarray)
    return [each for each in graph.objects.values() if isinstance(each, Space)]


def is_copied_whole(value: Any) -> bool:
    """Tell whether `deepcopy` gives another of these, and runs none of the author's code."""
    cls: Any = type(value)
    if cls in _COPIED or is_named_tuple(cls) or cls.__module__.startswith("gymcore.spaces"):
        return True
    has_hooks = any(_COPYING & vars(base).keys() for base in cls.__mro__[:-1])
    return not has_hooks and hasattr(value, "__dict__") and cls not in copyreg.dispatch_table
