"""gymcore's envs in Gymnasium's registry, for tools that take only an id."""

import dataclasses
import sys
from collections import UserDict
from collections.abc import Iterable, Iterator, ValuesView
from typing import Any

import gymnasium
from gymnasium.envs import registration as theirs

import gymcore
from gymcore.envs.registration import plugin_specs
from gymcore.error import RegistrationError
from gymcore_gymnasium.specs import spec_to_gymnasium
from gymcore_gymnasium_plugin import ids


def publish(plugin: str) -> None:
    """Register one gymcore plugin's envs with Gymnasium, under their own ids.

    Args:
        plugin: Its distribution's name, or a namespace that it claims. No other plugin is loaded.

    Raises:
        NameNotFound: There is no such plugin.
        RegistrationError: It has listed no envs so far.
    """
    if not (specs := plugin_specs(plugin)):
        raise RegistrationError(f"{plugin} has no envs so far: call publish() after it lists them")
    if not ids.is_stand_in():
        theirs.registry.update({spec.id: spec_to_gymnasium(spec) for spec in specs})


def register_with_gymnasium(*env_ids: str) -> None:
    """Register gymcore's ids with Gymnasium now, in the namespace `gymcore`.

    An id has room for one namespace, so `ALE/Pong-v5` becomes `gymcore/ALE.Pong-v5`. Each is
    registered at first use anyway, so this only refreshes an id that you have since replaced.

    Args:
        *env_ids: The ids, by default all that are listed.
    """
    specs = [gymcore.spec(env_id) for env_id in env_ids] or _all_specs()
    if not ids.is_stand_in():
        theirs.registry.update(_namespaced(specs))


def _all_specs() -> Iterable[gymcore.EnvSpec]:
    with ids.hidden():
        return gymcore.registry.copy().values()


def _namespaced(specs: Iterable[gymcore.EnvSpec]) -> dict[str, theirs.EnvSpec]:
    named = {ids.OURS + spec.id.replace("/", "."): spec for spec in specs}
    return {key: dataclasses.replace(spec_to_gymnasium(s), id=key) for key, s in named.items()}


class _LazyRegistry(UserDict[str, theirs.EnvSpec]):
    """A view of Gymnasium's own dict, `data`, which gains each `gymcore/` id when it is wanted."""

    def __init__(self, data: dict[str, theirs.EnvSpec]) -> None:
        self.data, self._has_all = data, False

    def _load(self, key: object) -> None:
        if isinstance(key, str) and key.startswith(ids.OURS) and key not in self.data:
            names = ids.spellings(key.removeprefix(ids.OURS))
            self.data.update(_namespaced(filter(None, map(gymcore.registry.get, names))))
            if key not in self.data:
                self._load_all()  # for Gymnasium to find the latest version, or what was meant

    def _load_all(self) -> None:
        if not self._has_all:
            self._has_all = True
            self.data.update(_namespaced(_all_specs()) | self.data)

    def __contains__(self, key: object) -> bool:
        self._load(key)
        return key in self.data

    def __getitem__(self, key: str) -> theirs.EnvSpec:
        self._load(key)
        return self.data[key]

    def __iter__(self) -> Iterator[str]:
        self._load_all()
        return iter(self.data)

    def __len__(self) -> int:
        self._load_all()
        return len(self.data)

    def values(self) -> ValuesView[theirs.EnvSpec]:
        # Gymnasium goes through these in every `make` and `register`, to compare versions.
        caller = sys._getframe(1)
        if caller.f_globals is not vars(theirs) or caller.f_code is theirs.pprint_registry.__code__:
            self._load_all()
        return self.data.values()

    def copy(self) -> Any:
        return dict(self.items())


def serve_ids() -> None:
    """Have Gymnasium find every gymcore env in the namespace `gymcore`, and load none yet."""
    if not ids.is_stand_in() and type(theirs.registry) is dict:
        lazy: Any = _LazyRegistry(theirs.registry)
        theirs.registry = gymnasium.envs.registry = gymnasium.registry = lazy
        theirs.pprint_registry.__defaults__ = (lazy,)
