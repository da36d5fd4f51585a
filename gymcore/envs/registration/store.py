"""The registry: the user's own specs, laid over those of the installed plugins."""

import copy
import functools
import importlib
import sys
from collections.abc import Callable, Iterator, MutableMapping
from contextlib import contextmanager, suppress
from types import ModuleType
from typing import Any, NoReturn

from gymcore import logger
from gymcore._internal import worker_initializers
from gymcore.discovery import aliases, conversion, index, loading
from gymcore.discovery.families import all_families
from gymcore.envs.registration import plugins, resolvers
from gymcore.envs.registration.ids import get_env_id, parse_env_id
from gymcore.envs.registration.resolvers import current_namespace as current_namespace
from gymcore.envs.registration.specs import EnvCreator, EnvSpec, VectorEnvCreator
from gymcore.envs.registration.survey import Survey, take_survey
from gymcore.error import DeprecatedEnv, InvalidType, InvalidValue, PluginError, PluginLoadError
from gymcore.utils.record_constructor import WrapperSpec


class Registry(MutableMapping[str, EnvSpec]):
    """Specs by id. Looking one up loads only its plugin; iterating loads them all."""

    def __init__(self) -> None:
        #: The specs that the user has registered.
        self._own: dict[str, EnvSpec] = {}
        #: The module that registered each of those, if it took gymcore for another library.
        self._own_modules: dict[str, str] = {}
        #: The ids that each namespace and name have had in `_own`.
        self._own_ids: dict[tuple[str | None, str], dict[str, None]] = {}
        #: The specs of plugins and resolvers that the user has deleted.
        self._deleted: dict[str, EnvSpec] = {}
        #: The ids of the latest survey. A loop over them need not scan the plugins for each.
        self._listed: dict[str, None] = {}
        #: Modules that were imported for their envs, which a resolver may be the one to find.
        self._env_modules: list[str] = []

    def _related(self, namespace: str | None, name: str) -> dict[str, EnvSpec]:
        """Return every spec in `namespace`, or without one, every version of `name`."""
        every = plugins.specs_owning(namespace, name) or {}
        every = {key: spec for key, spec in every.items() if key not in self._deleted} | self._own
        return {
            key: spec
            for key, spec in every.items()
            if spec.namespace == namespace and (namespace is not None or spec.name == name)
        }

    def _versions(self, namespace: str | None, name: str) -> list[EnvSpec]:
        """Return the specs of one env, oldest first. A broken plugin's are left out."""
        try:
            plugin = plugins.versions(namespace, name)
        except PluginError:
            plugin = {}
        specs = {key: spec for key, spec in plugin.items() if key not in self._deleted}
        own_ids = list(self._own_ids.get((namespace, name), ()))
        specs |= {key: self._own[key] for key in own_ids if key in self._own}
        same = (s for s in specs.values() if (s.namespace, s.name) == (namespace, name))
        return sorted(same, key=lambda spec: spec.version or 0)

    def _find(self, env_id: str) -> tuple[EnvSpec | None, list[PluginLoadError]]:
        """Return the spec with exactly this id, and the resolvers that failed while looking."""
        if env_id in self._own or env_id in self._deleted:
            return self._own.get(env_id), []
        namespace, name, _ = parse_env_id(env_id)
        owner = index.owner if env_id in self._listed else index.owner_after_rescan
        source = owner(*plugins.claim_for(namespace, name))
        if source is not None:
            envs, _, is_resolved = plugins.load(source)
            if env_id in envs or not is_resolved:
                return envs.get(env_id), []
        answer = resolvers.resolve(env_id)
        # A spawned worker inherits only the modules' names, and imports them once it needs to.
        for module in list(self._env_modules):
            if answer[0] is None and module not in sys.modules:
                with suppress(ImportError):
                    importlib.import_module(module)
                answer = resolvers.resolve(env_id)
        # A package that was imported on the way may have registered it here.
        return (self._own[env_id], []) if env_id in self._own else answer

    def _survey(self, *, with_owners: bool = True) -> Survey:
        """Load every plugin, and note the failures instead of raising them."""
        found = take_survey(self._own, self._own_modules if with_owners else None, self._deleted)
        self._listed = dict.fromkeys(found.envs)
        return found

    def _add(self, env_id: str, spec: EnvSpec) -> None:
        self._own_ids.setdefault((spec.namespace, spec.name), {})[env_id] = None
        self._own[env_id] = spec

    def _last_id(self) -> str | None:
        """Return the id that iterating would give last, with a survey only if none is known."""
        while self._listed and not self._own:
            if (env_id := next(reversed(self._listed))) in self:
                return env_id
            self._listed.popitem()
        return next(reversed(self._own or self._survey(with_owners=False).envs), None)

    def clear(self) -> None:
        """Remove the user's specs, and hide those of every plugin."""
        # The survey goes first, as a package that it imports may register here.
        self._deleted |= take_survey({}, None, self._deleted).envs
        self._own.clear()

    def popitem(self) -> tuple[str, EnvSpec]:
        """Remove the last id, and return it with its spec."""
        if (env_id := self._last_id()) is None:
            raise KeyError("the registry is empty")
        return env_id, self.pop(env_id)

    def copy(self) -> dict[str, EnvSpec]:
        """Return every spec in a plain dict. Each plugin that fails gives a warning."""
        found = self._survey(with_owners=False)
        for failure in found.failures:
            logger.warn(str(failure))
        return found.envs

    def __getitem__(self, env_id: str) -> EnvSpec:
        try:
            spec = self._find(env_id)[0]
        except (InvalidType, InvalidValue):
            spec = None
        if (
            spec is None
            and aliases.stand_ins
            and env_id not in self._deleted
            and _is_retired(env_id)
        ):
            return EnvSpec(env_id, functools.partial(_refuse_retired, env_id))
        if spec is None:
            raise KeyError(env_id)
        return spec

    def __setitem__(self, env_id: str, spec: EnvSpec) -> None:
        spec = conversion.accept(f"registry[{env_id!r}]", spec, EnvSpec, "an EnvSpec")
        hidden = self._deleted.get(env_id)
        if hidden is not None and vars(hidden) is vars(spec):  # as `mock.patch.dict` puts it back
            del self._deleted[env_id]
            self._own.pop(env_id, None)
        elif not plugins.stage(spec):
            self._add(env_id, spec)

    def __delitem__(self, env_id: str) -> None:
        """Remove the user's spec, which uncovers any plugin's. A plugin's spec is hidden."""
        if self._own.pop(env_id, None) is None:
            self._deleted[env_id] = self[env_id]

    def __iter__(self) -> Iterator[str]:
        return iter(self.copy())

    def __len__(self) -> int:
        return len(self._survey(with_owners=False).envs)

    def __bool__(self) -> bool:
        return self._last_id() is not None

    def __copy__(self) -> dict[str, EnvSpec]:
        return self.copy()

    def __deepcopy__(self, memo: dict[int, Any]) -> dict[str, EnvSpec]:
        return copy.deepcopy(self.copy(), memo)

    def __repr__(self) -> str:
        return f"<registry of {sorted(self._survey(with_owners=False).envs)}>"

    def _repr_html_(self) -> str | None:
        return conversion.repr_html(self)


#: Every env's spec, by id. Looking one up loads only its plugin, and iterating loads them all.
registry = Registry()


def _is_retired(env_id: str) -> bool:
    return any(env_id in family.retired_ids for family in all_families())


def _refuse_retired(env_id: str, /, **kwargs: Any) -> NoReturn:
    raise DeprecatedEnv(f"{env_id} needs an older engine: use the latest version")


def _inherit(env_id: str, spec: EnvSpec) -> None:
    registry._add(env_id, spec)


def note_env_module(name: str) -> None:
    """Remember that the module `name` registers envs, here or with another library."""
    if name not in registry._env_modules:
        registry._env_modules.append(name)


def _initializers() -> list[Callable[[], None]]:
    return [
        *(functools.partial(_inherit, *entry) for entry in list(registry._own.items())),
        *(functools.partial(note_env_module, name) for name in registry._env_modules),
    ]


worker_initializers.sources.append(_initializers)


@contextmanager
def namespace(ns: str) -> Iterator[None]:
    """Put every env that this thread registers inside a `with` block into a namespace.

    Args:
        ns: The namespace.
    """
    parse_env_id(get_env_id(ns, "Name", None))
    token = current_namespace.set(ns)
    try:
        yield
    finally:
        current_namespace.reset(token)


def register(
    id: str,
    entry_point: EnvCreator | str | None = None,
    reward_threshold: float | None = None,
    nondeterministic: bool = False,
    max_episode_steps: int | None = None,
    order_enforce: bool = True,
    disable_env_checker: bool = False,
    additional_wrappers: tuple[WrapperSpec, ...] = (),
    vector_entry_point: VectorEnvCreator | str | None = None,
    kwargs: dict[str, Any] | None = None,
) -> None:
    """Make an env available to `make` and `make_vec`.

    It replaces any other env with this id, a plugin's included, with a warning.

    Args:
        id: The env's id, as in `"myproject/Maze-v0"`.
        entry_point: A class or function that builds the env, or its path as `"module:attribute"`.
        reward_threshold: The mean return at which the task counts as solved.
        nondeterministic: Whether episodes can differ even for the same seed and actions.
        max_episode_steps: The time limit, or None for none.
        order_enforce: Whether to add `OrderEnforcing`.
        disable_env_checker: Whether to leave out `PassiveEnvChecker`.
        additional_wrappers: More wrappers to apply, innermost first.
        vector_entry_point: Builds a whole vector env, given `num_envs` and `kwargs`. A
            `DynamicsEnv` needs none.
        kwargs: Arguments for the entry point.

    Raises:
        InvalidValue: The id is malformed, or there is no entry point of either kind.
        RegistrationError: The name would exist both with and without a version.
    """
    own_namespace, name, version = parse_env_id(id)
    chosen = current_namespace.get() or own_namespace
    if own_namespace not in (None, chosen):
        logger.warn(f"{id!r} is registered in the namespace {chosen!r} of the enclosing block")
    spec = EnvSpec(
        get_env_id(chosen, name, version),
        entry_point,
        reward_threshold,
        nondeterministic,
        max_episode_steps,
        order_enforce,
        disable_env_checker,
        {} if kwargs is None else kwargs,
        additional_wrappers,
        vector_entry_point,
    )
    plugins.check_registrable(spec, ())
    caller = loading.calling_module() if aliases.stand_ins else ""
    if (caller and _is_replaced(caller)) or plugins.stage(spec):
        return
    siblings = registry._versions(chosen, name)
    plugins.check_registrable(spec, siblings)
    if any(other.id == spec.id for other in siblings):
        owner = None if spec.id in registry._own else index.owner(*plugins.claim_for(chosen, name))
        earlier = "registered earlier" if owner is None else f"from the plugin {owner.plugin}"
        logger.warn(f"Overriding the env {spec.id!r} {earlier}")
    registry._add(spec.id, spec)
    registry._own_modules[spec.id] = caller


def _is_replaced(module: str) -> bool:
    """Tell whether the module belongs to a package whose envs an enabled plugin has too."""
    package = module.partition(".")[0]
    return any(f.replaces == package and index.is_enabled(f.distribution) for f in all_families())


def register_envs(env_module: object) -> None:
    """Mark a module as imported for the envs that it registers, so that linters keep the import.

    A spawned worker imports it too, if it is asked for an id that it does not know.

    Args:
        env_module: The module.
    """
    if isinstance(env_module, ModuleType):
        note_env_module(env_module.__name__)
