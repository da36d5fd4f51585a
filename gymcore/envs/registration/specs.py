"""The recipe for an env."""

import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from gymcore._internal.checks import is_real, require_integer, require_type
from gymcore._internal.stored import migrate
from gymcore.core import Env
from gymcore.discovery.conversion import accept
from gymcore.envs.registration.entry_points import check_entry_point
from gymcore.envs.registration.ids import parse_env_id
from gymcore.error import InvalidValue
from gymcore.utils.data import copy_or_share, same_data
from gymcore.utils.pickling import pickled_as
from gymcore.utils.record_constructor import WrapperSpec
from gymcore.vector import VectorEnv

#: A class or a function that builds an env.
EnvCreator: TypeAlias = Callable[..., Env]
#: A class or a function that builds a vector env.
VectorEnvCreator: TypeAlias = Callable[..., VectorEnv]


@pickled_as("gymcore:EnvSpec")
@dataclass(eq=False)
class EnvSpec:
    """How to build an env: `entry_point(**kwargs)`, and the wrappers to put around it.

    Args:
        id: The env's id, as in `"myproject/Maze-v0"`. It also gives `namespace`, `name` and
            `version`.
        entry_point: A class or function that builds the env, or its path as `"module:attribute"`.
        reward_threshold: The mean return at which the task counts as solved.
        nondeterministic: Whether episodes can differ even for the same seed and actions.
        max_episode_steps: The time limit, or None for none.
        order_enforce: Whether to add `OrderEnforcing`.
        disable_env_checker: Whether to leave out `PassiveEnvChecker`.
        kwargs: Arguments for the entry point.
        additional_wrappers: More wrappers to apply, innermost first.
        vector_entry_point: Builds a whole vector env, given `num_envs` and `kwargs`. A
            `DynamicsEnv` needs none.
    """

    id: str
    entry_point: EnvCreator | str | None = None
    reward_threshold: float | None = None
    nondeterministic: bool = False
    max_episode_steps: int | None = None
    order_enforce: bool = True
    disable_env_checker: bool = False
    kwargs: dict[str, Any] = field(default_factory=dict)
    namespace: str | None = field(init=False)
    name: str = field(init=False)
    version: int | None = field(init=False)
    additional_wrappers: tuple[WrapperSpec, ...] = ()
    vector_entry_point: VectorEnvCreator | str | None = None

    def __post_init__(self) -> None:
        self.namespace, self.name, self.version = parse_env_id(self.id)
        # A spec that only labels an env may have any text there, as Stable-Baselines3's do.
        self._check_entry_points(unless=str)
        if self.max_episode_steps is not None:
            self.max_episode_steps = require_integer("max_episode_steps", self.max_episode_steps, 1)
        if self.reward_threshold is not None and not is_real(self.reward_threshold):
            require_type("reward_threshold", self.reward_threshold, float, "a number or None")
        for name in ("nondeterministic", "order_enforce", "disable_env_checker"):
            require_type(name, getattr(self, name), int, "True or False")
        require_type("kwargs", self.kwargs, Mapping, "a dict")
        require_type("additional_wrappers", self.additional_wrappers, (tuple, list), "a tuple")
        self.kwargs = dict(self.kwargs)
        self.additional_wrappers = tuple(
            accept(f"additional_wrappers[{index}]", wrapper, WrapperSpec, "a WrapperSpec")
            for index, wrapper in enumerate(self.additional_wrappers)
        )
        for index, wrapper in enumerate(self.additional_wrappers):
            path = f"additional_wrappers[{index}]"
            require_type(f"{path}.name", wrapper.name, str, "a string")
            check_entry_point(f"{path}.entry_point", wrapper.entry_point)
            require_type(f"{path}.kwargs", wrapper.kwargs, (dict, type(None)), "a dict or None")

    def make(self, **kwargs: Any) -> Env:
        """Build the env, as `gymcore.make(self, **kwargs)` does.

        Args:
            **kwargs: The arguments of `gymcore.make`.
        """
        from gymcore.envs.registration.making import make

        return make(self, **kwargs)

    def standard_form(self, *, batched: bool = False) -> "EnvSpec":
        """Return the spec that `make` or `make_vec` builds for this one. By default it is itself.

        A subclass with fields of its own overrides this, to express them in the standard fields.

        Args:
            batched: Whether it is for the sub-environments of a vector env.
        """
        return self

    def _time_limit_index(self) -> int | None:
        """Return the index of the `TimeLimit` wrapper that `max_episode_steps` reports, if any.

        When there is one, the limits stand among the other wrappers, and `make` adds none.
        """
        for index, wrapper in reversed(list(enumerate(self.additional_wrappers))):
            if wrapper.entry_point == "gymcore.wrappers.common:TimeLimit":
                reported = wrapper.kwargs == {"max_episode_steps": self.max_episode_steps}
                return index if reported else None
        return None

    def to_json(self) -> str:
        """Return the spec as JSON.

        Raises:
            InvalidValue: It holds something that could not be read back, such as a function.
        """
        from gymcore.envs.registration import spec_json

        data = {each.name: getattr(self, each.name) for each in _stored_fields()}
        data["additional_wrappers"] = [vars(wrapper) for wrapper in self.additional_wrappers]
        return spec_json.dumps(data)

    def _check_entry_points(self, unless: type | tuple[type, ...] = ()) -> None:
        for name in ("entry_point", "vector_entry_point"):
            if not isinstance(value := getattr(self, name), (type(None), unless)):
                check_entry_point(name, value)

    @staticmethod
    def from_json(json_env_spec: str | bytes) -> "EnvSpec":
        """Return the spec that was saved as JSON. Nothing is imported until the env is built.

        Args:
            json_env_spec: The result of `to_json`.

        Raises:
            InvalidValue: The text is not a valid spec.
        """
        from gymcore.envs.registration import spec_json

        try:
            data = spec_json.loads(json_env_spec)
            if isinstance(data, dict) and data.keys() & {"autoreset", "apply_api_compatibility"}:
                migrate("specs.drop_flags", data)
            spec_json.check_keys("the spec", data, {"id"}, {each.name for each in _stored_fields()})
            wrappers = data.pop("additional_wrappers", [])
            require_type("additional_wrappers", wrappers, list, "a list")
            keys = {"name", "entry_point", "kwargs"}
            for index, wrapper in enumerate(wrappers):
                spec_json.check_keys(f"additional_wrappers[{index}]", wrapper, keys, keys)
            spec = EnvSpec(**data, additional_wrappers=tuple(WrapperSpec(**w) for w in wrappers))
            spec._check_entry_points()
            return spec
        except (TypeError, ValueError) as cause:
            raise InvalidValue(f"cannot read the spec's JSON: {cause}") from cause

    def pprint(
        self,
        disable_print: bool = False,
        include_entry_points: bool = False,
        print_all: bool = False,
    ) -> str | None:
        """Print the fields that differ from their defaults.

        Args:
            disable_print: Whether to return the text in place of printing it.
            include_entry_points: Whether to show the entry points too.
            print_all: Whether to show every field.

        Returns:
            The text with `disable_print`, and otherwise None.
        """
        lines = []
        for each in _stored_fields():
            value = getattr(self, each.name)
            if each.name == "additional_wrappers" and value:
                rows = (_wrapper_text(wrapper, include_entry_points) for wrapper in value)
                lines.append(f"{each.name}=[{','.join(rows)}\n]")
            elif each.name.endswith("entry_point"):
                if print_all or (include_entry_points and value is not None):
                    lines.append(f"{each.name}={value}")
            elif print_all or not (
                value is each.default or (isinstance(value, dict | tuple) and not value)
            ):
                lines.append(f"{each.name}={[] if isinstance(value, tuple) else value}")
        if disable_print:
            return "\n".join(lines)
        print(*lines, sep="\n")
        return None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, EnvSpec) and same_data(vars(self), vars(other))

    def __deepcopy__(self, memo: dict[int, Any]) -> "EnvSpec":
        # Arguments may be things that cannot be copied, such as an open connection.
        copied = object.__new__(type(self))
        vars(copied).update(vars(self))
        copied.kwargs = copy_or_share(self.kwargs)
        copied.additional_wrappers = tuple(
            dataclasses.replace(wrapper, kwargs=copy_or_share(wrapper.kwargs))
            for wrapper in self.additional_wrappers
        )
        return copied


def _stored_fields() -> list[dataclasses.Field[Any]]:
    return [each for each in dataclasses.fields(EnvSpec) if each.init]


def _wrapper_text(wrapper: WrapperSpec, with_entry_point: bool) -> str:
    entry_point = f" entry_point={wrapper.entry_point}," if with_entry_point else ""
    return f"\n\tname={wrapper.name},{entry_point} kwargs={wrapper.kwargs}"
