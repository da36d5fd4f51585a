"""The recipe for an env, with the two fields that Gymnasium has dropped since."""

import json
from dataclasses import dataclass, fields
from typing import Any

import gymcore
from gymcore.utils.env_checker import data_equivalence
from gymcore.utils.pickling import pickled_as
from gymcore_legacy._checks import step_limit
from gymcore_legacy.envs.registration.entry_points import translate
from gymcore_legacy.wrappers.autoreset import AutoResetWrapper

_FLAGS = "autoreset", "apply_api_compatibility"


@pickled_as("gymcore_legacy.envs.registration:EnvSpec")
@dataclass(eq=False, init=False)
class EnvSpec(gymcore.EnvSpec):
    """How to build an env. The two flags ask for `AutoResetWrapper` and `EnvCompatibility`."""

    autoreset: bool = False
    apply_api_compatibility: bool = False

    def __init__(
        self,
        id: str,
        entry_point: Any = None,
        reward_threshold: float | None = None,
        nondeterministic: bool = False,
        max_episode_steps: int | None = None,
        order_enforce: bool = True,
        autoreset: bool = False,
        disable_env_checker: bool = False,
        apply_api_compatibility: bool = False,
        kwargs: dict[str, Any] | None = None,
        additional_wrappers: tuple[gymcore.WrapperSpec, ...] = (),
        vector_entry_point: Any = None,
    ) -> None:
        limit = step_limit(max_episode_steps)
        super().__init__(
            *(id, entry_point, reward_threshold, nondeterministic, limit, order_enforce),
            *(disable_env_checker, {} if kwargs is None else kwargs),
            *(additional_wrappers, vector_entry_point),
        )
        vars(self).update(autoreset=autoreset, apply_api_compatibility=apply_api_compatibility)

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name in _FLAGS and value:
            # If this is a view of a registered spec, the core must now heed that one's flags.
            registered = gymcore.registry.get(self.id)
            if type(registered) is gymcore.EnvSpec and vars(registered) is vars(self):
                registered.__class__ = EnvSpec

    def standard_form(self, *, batched: bool = False) -> gymcore.EnvSpec:
        """Return a spec that asks the core for what the flags stand for."""
        if not (self.autoreset or self.apply_api_compatibility):
            return self
        standard = {each.name: getattr(self, each.name) for each in fields(gymcore.EnvSpec)}
        for name in ("namespace", "name", "version"):
            del standard[name]
        spec = gymcore.EnvSpec(**standard)
        spec.entry_point = translate(self.entry_point)
        if self.apply_api_compatibility:
            spec.kwargs["old_entry_point"] = spec.entry_point
            spec.entry_point = "gymcore_legacy.envs.registration.making:old_env"
        # A batch resets its envs itself, and the wrapper would hide their last observations.
        if self.autoreset and not batched:
            spec.additional_wrappers = (AutoResetWrapper.wrapper_spec(), *self.additional_wrappers)
        return spec

    def make(self, **kwargs: Any) -> Any:
        """Build the env, as `gymcore_legacy.make(self, **kwargs)` does."""
        from gymcore_legacy.envs.registration.making import make

        return make(self, **kwargs)

    def to_json(self) -> str:
        """Return the spec as JSON."""
        flags = {name: getattr(self, name) for name in _FLAGS}
        return json.dumps(json.loads(super().to_json()) | flags)

    @staticmethod
    def from_json(json_env_spec: str | bytes) -> "EnvSpec":
        """Read the result of `to_json`, or of Gymnasium 0.29's."""
        data = json.loads(json_env_spec)
        flags = {name: data.pop(name) for name in _FLAGS if isinstance(data, dict) and name in data}
        spec = view(gymcore.EnvSpec.from_json(json.dumps(data)))
        vars(spec).update(flags)
        return spec

    def __eq__(self, other: object) -> bool:
        defaults = dict.fromkeys(_FLAGS, False)
        return isinstance(other, gymcore.EnvSpec) and data_equivalence(
            defaults | vars(self), defaults | vars(other), exact=True
        )


def view(spec: gymcore.EnvSpec) -> EnvSpec:
    """Return a core spec as an old one. They share their fields, so that edits reach both."""
    if isinstance(spec, EnvSpec):
        return spec
    old = object.__new__(EnvSpec)
    old.__dict__ = vars(spec)
    return old
