"""The core's registry, seen with the old specs and the old ids."""

import copy
import functools
import sys
from collections.abc import Iterator, MutableMapping
from typing import Any

import gymcore
from gymcore import logger
from gymcore.envs import registration
from gymcore.error import DeprecatedEnv, UnregisteredEnv
from gymcore_legacy._checks import step_limit
from gymcore_legacy.envs.registration import old_ids
from gymcore_legacy.envs.registration.entry_points import load_remaining_plugin_envs
from gymcore_legacy.envs.registration.specs import EnvSpec, view


class Registry(MutableMapping[str, EnvSpec]):
    """Specs by id. A change here is a change to `gymcore.registry`."""

    def __getitem__(self, env_id: str) -> EnvSpec:
        if (found := _get(env_id)) is None:
            _load_old_plugins()
            found = _get(env_id)
        if found is None:
            raise KeyError(env_id)
        return view(found)

    def __setitem__(self, env_id: str, spec: EnvSpec) -> None:
        if env_id in _derived and vars(_derived[env_id]) is getattr(spec, "__dict__", None):
            _deleted.discard(env_id)  # as `mock.patch.dict` puts it back
        else:
            gymcore.registry[env_id] = spec
            _derived.pop(env_id, None)

    def __delitem__(self, env_id: str) -> None:
        if vars(self[env_id]) is getattr(_derived.get(env_id), "__dict__", None):
            _deleted.add(env_id)
        else:
            del gymcore.registry[env_id]

    def __iter__(self) -> Iterator[str]:
        return iter(self.copy())

    def __len__(self) -> int:
        return len(self.copy())

    def __bool__(self) -> bool:
        return bool(gymcore.registry) or bool(self.copy())

    def __copy__(self) -> dict[str, EnvSpec]:
        return self.copy()

    def __deepcopy__(self, memo: dict[int, Any]) -> dict[str, EnvSpec]:
        return copy.deepcopy(self.copy(), memo)

    def __repr__(self) -> str:
        _load_old_plugins()
        return repr(gymcore.registry)

    def copy(self) -> dict[str, EnvSpec]:
        """Return every spec in a plain dict."""
        _load_old_plugins()
        specs = gymcore.registry.copy()
        for env_id in old_ids.variants(specs):
            if env_id in specs:
                _derived.pop(env_id, None)
            elif env_id not in _derived and (found := old_ids.derive(env_id)):
                _derived[env_id] = found
        variants = {key: spec for key, spec in _derived.items() if key not in _deleted}
        return {key: view(spec) for key, spec in (specs | variants).items()}

    def clear(self) -> None:
        """Remove every spec."""
        self.copy()  # so that no old package or old id appears afterwards
        _deleted.update(_derived)
        gymcore.registry.clear()

    def popitem(self) -> tuple[str, EnvSpec]:
        """Remove an id, and return it with its spec."""
        if not _derived:
            self.copy()
        if left := _derived.keys() - _deleted:
            _deleted.add(env_id := max(left))
            return env_id, view(_derived[env_id])
        env_id, spec = gymcore.registry.popitem()
        return env_id, view(spec)


registry = Registry()
#: The specs of old ids that have been used, kept so that edits to them last.
_derived: dict[str, gymcore.EnvSpec] = {}
_deleted: set[str] = set()


def _get(env_id: str) -> gymcore.EnvSpec | None:
    if env_id in _derived and env_id not in _deleted:  # the core would scan for it in vain
        return _derived[env_id]
    found = gymcore.registry.get(env_id)
    if found is not None or not isinstance(env_id, str) or env_id in _deleted:
        return found
    found = old_ids.derive(env_id)
    return found and _derived.setdefault(env_id, found)


@functools.wraps(gymcore.pprint_registry)
def pprint_registry(*args: Any, **kwargs: Any) -> str | None:
    """Print the ids, those of old packages too."""
    _load_old_plugins()
    return gymcore.pprint_registry(*args, **kwargs)


def register(
    id: str,
    entry_point: Any = None,
    reward_threshold: float | None = None,
    nondeterministic: bool = False,
    max_episode_steps: int | None = None,
    order_enforce: bool = True,
    autoreset: bool = False,
    disable_env_checker: bool = False,
    apply_api_compatibility: bool = False,
    additional_wrappers: tuple[gymcore.WrapperSpec, ...] = (),
    vector_entry_point: Any = None,
    **kwargs: Any,
) -> None:
    """Make an env available to `make`. The arguments are the fields of `EnvSpec`."""
    gymcore.register(
        *(id, entry_point, reward_threshold, nondeterministic, step_limit(max_episode_steps)),
        *(order_enforce, disable_env_checker, additional_wrappers, vector_entry_point),
        **kwargs,
    )
    namespace, name, version = registration.parse_env_id(id)
    env_id = registration.get_env_id(registration.current_namespace or namespace, name, version)
    _derived.pop(env_id, None)
    if autoreset or apply_api_compatibility:
        added = registry[env_id]
        added.autoreset, added.apply_api_compatibility = autoreset, apply_api_compatibility


def spec(env_id: str) -> EnvSpec:
    """Return the spec with this id. `"module:Id"` imports the module first."""
    return _find(env_id, needs_version=True)


def spec_to_make(env_id: str | gymcore.EnvSpec) -> EnvSpec:
    """Return the spec to build. An id without a version means the latest that the old API had."""
    if isinstance(env_id, gymcore.EnvSpec):
        return view(env_id)
    return _find(env_id, needs_version=False)


def _find(env_id: str, *, needs_version: bool) -> EnvSpec:
    if isinstance(env_id, str) and env_id in _derived and env_id not in _deleted:
        return view(_derived[env_id])
    try:
        return view(gymcore.spec(env_id))
    except (UnregisteredEnv, DeprecatedEnv) as error:
        bare = env_id.rpartition(":")[2]
        if isinstance(error, UnregisteredEnv) and not (_get(bare) or _with_version(bare)):
            _load_old_plugins()
        if found := _get(bare):
            return view(found)
        if needs_version or (latest := _with_version(bare)) is None:
            raise
    logger.warn(f"{bare!r} has no version, so {latest} is used", stacklevel=4)
    return spec(latest)


def _with_version(env_id: str) -> str | None:
    if not registration.ENV_ID_RE.fullmatch(env_id):
        return None
    namespace, name, version = registration.parse_env_id(env_id)
    latest = registration.find_highest_version(namespace, name)
    if version is not None or latest is None:
        return None
    return registration.get_env_id(namespace, name, old_ids.DEFAULT_VERSIONS.get(env_id, latest))


def _load_old_plugins() -> None:
    """The old libraries loaded these as they were imported. Here it waits until it matters."""
    for library in ("gymnasium", "gym"):
        # Without the stand-in, they would register with the real library.
        if getattr(sys.modules.get(library), "register", None) is register:
            load_remaining_plugin_envs(f"{library}.envs")
