"""What a program reads from the columns of dynamics, and puts into them."""

import copy
from collections.abc import Callable, Iterable, Sequence
from typing import Any, cast

import numpy as np

from gymcore._internal.references import ObjectGraph, is_immutable, is_read_only
from gymcore.core import Env
from gymcore.dynamics.records import TABLES, field_kinds
from gymcore.error import SnapshotError
from gymcore.utils.data import copy_or_share
from gymcore.vector.arguments import MAX_ENVS, read_values
from gymcore.vector.block import EnvBlock
from gymcore_compiler.batch.columns import attributes, holders, object_snapshots, saving
from gymcore_compiler.batch.columns.building import borrowed_tables
from gymcore_compiler.batch.columns.compiling import CompiledColumns
from gymcore_compiler.batch.columns.followed import Followed
from gymcore_compiler.batch.columns.methods import use_all, use_first
from gymcore_compiler.batch.columns.storage import Columns
from gymcore_compiler.batch.interface import Arrays, need_objects, refuse
from gymcore_compiler.batch.objects import layers
from gymcore_compiler.batch.plain import is_plain_class
from gymcore_compiler.batch.references import shared_between

_LOOK_UPS = "get_wrapper_attr", "has_wrapper_attr"


class ExchangedColumns(CompiledColumns):
    """The part of `DynamicsEnvs` that handles attributes, saved states and single envs."""

    def __init__(self, columns: Columns, is_fast: bool, step_limit: int | None) -> None:
        super().__init__(columns, is_fast, step_limit)
        self._followed = Followed()
        for name in borrowed_tables(self.prototype):  # a default's factory may return a global
            self._followed.add_table(name, [getattr(self.prototype.parameters, name)])
        #: The ids of the tables that were copied out of the columns for single envs.
        self._copied: set[int] = set()
        self.is_following = bool(self._followed)

    def call(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Iterable[Any]:
        """Return each env's attribute, or the result of calling it."""
        columns, followed = self.columns, self._followed
        is_look_up = name in _LOOK_UPS and len(args) == 1 and self.has_attribute(args[0])
        wanted = args[0] if is_look_up else name
        if attributes.is_uneven(columns, wanted) or (
            is_look_up and attributes.runs_own_code(columns, wanted)
        ):
            self._leave_to_single_envs(wanted)
        if is_look_up:
            if name == "has_wrapper_attr":
                return [True] * columns.count
            if not attributes.is_method(columns, args[0]):
                return self.call(args[0], (), {})
        is_method = attributes.is_method(columns, name)
        if is_method and name in vars(columns.objects.nearest(0)):
            self._leave_to_single_envs(name)
        if is_method and name not in self.prototype.lane_methods:
            refuse(f"call {name}() on its envs")
        is_own = attributes.runs_own_code(columns, name)  # which may keep or return anything
        if is_own or (is_method and not is_plain_class(type(self.prototype))):
            self._leave_to_single_envs(name)
        if is_method or is_own:
            return self._call_on_each(name, args, kwargs)
        if (known := self.followed.get(name)) is not None:
            if name in followed.tables:  # which the program holds again
                followed.add_table(name, known)
                self.is_following = True
            return known * (columns.count // len(known))
        if (kept := attributes.kept_objects(columns, name)) is not None:
            return kept
        if not attributes.is_exact_state(columns, name):
            return [x if is_read_only(x) else need_objects(name) for x in self.copies(name)]
        values = list(self.copies(name))
        if not all(map(is_immutable, values)):
            followed.add_state(name, values)
            self.is_following = True
        return values

    def _leave_to_single_envs(self, name: str) -> None:
        """Raise, unless the batch is too large for them. Copies of its envs must then do."""
        if self.columns.count <= MAX_ENVS:
            need_objects(name)

    def _call_on_each(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Any]:
        with self._changing():
            results = attributes.call_method(self.columns, name, args, kwargs)
        self._renew_states()
        return results

    def has_attribute(self, name: str) -> bool:
        """Tell whether the envs have an attribute."""
        return attributes.has_attribute(self.columns, name)

    def reads_attribute(self, name: str) -> bool:
        """Tell whether the envs' own methods, such as `draw`, may look for an attribute."""
        return not is_plain_class(type(self.prototype)) and layers.mentions(self.prototype, name)

    def copies(self, name: str) -> Iterable[Any]:
        """Return a copy of each env's attribute."""
        if attributes.runs_own_code(self.columns, name):  # which may change them
            with self._changing():
                results = use_all(self.columns, lambda _, env: copy_or_share(getattr(env, name)))
            self._renew_states()
            return results
        return attributes.get_attr(self.columns, name)

    def set_attr(self, name: str, values: Any) -> None:
        """Give each env its entry of a list or a tuple, or give all of them any other value."""
        columns = self.columns
        if name in field_kinds(columns.record):  # a single env takes it from its `__dict__` later
            type(self.prototype)._bind_parameters()
        is_state = attributes.is_state(columns, name) or name == "full_state"
        if (
            attributes.sets_with_own_code(columns, name)
            or attributes.is_uneven(columns, name)
            or holders.has_own_check(self.prototype)
            or (is_state and self._followed.states.keys() - {name})
        ):
            self._leave_to_single_envs(name)
        each = list(read_values(columns.count, name, values) or [values])
        each = each[:1] if all(value is each[0] for value in each) else each
        is_copied = not attributes.is_plain(columns, name)  # of which the columns keep the object
        objects = (x for x in each if type(x) is np.ndarray or not is_immutable(x))
        editable = {type(x): x for x in objects} if is_copied else {}
        if (
            editable
            and attributes.is_state(columns, name)
            and not attributes.is_exact_state(columns, name)
        ):
            self._leave_to_single_envs(name)
        with self._changing():
            attributes.set_attr(columns, name, values)
        self._followed.forget(name)
        self._renew_states()
        if not editable:
            return
        is_kept = all(attributes.is_followable(self.columns, name, x) for x in editable.values())
        if attributes.is_state(columns, name):
            if is_kept:  # and otherwise converted
                self._followed.add_state(name, each * (columns.count // len(each)))
        elif is_kept:
            self._followed.add_table(name, each)
        else:
            need_objects(name)
        self.is_following = bool(self._followed)

    def take_edits(self) -> None:
        """Take over what has been done to the states and the tables that the program holds."""

        def write(name: str, values: list[Any]) -> None:
            with self._changing():
                if name in field_kinds(self.columns.record):  # an edit derives nothing again
                    self.columns.set_parameter(name, values)
                else:
                    each = values * (self.columns.count // len(values))
                    attributes.set_attr(self.columns, name, each)

        self._followed.write_edits(write)

    @property
    def followed(self) -> dict[str, list[Any]]:
        """The states and the tables of which the program may have the very objects."""
        return self._followed.states | self._followed.tables

    def follow(self, name: str, values: list[Any]) -> None:
        """Take over an entry of another batch's `followed`, once this one has its state."""
        if attributes.is_state(self.columns, name):
            self.set_attr(name, values)
        else:
            self._followed.add_table(name, values, is_written=False)
            self.is_following = True

    def _renew_states(self, reset: Any = None) -> None:
        self._followed.renew_states(lambda name: list(self.copies(name)), reset)

    def latest_observations(self) -> Arrays | None:
        """Return the leaves of the latest observations, if there are any."""
        self._keep_observations()
        return self.columns.observations

    def single_envs(self) -> list[Env]:
        """Return single envs, which have the very objects that are being followed."""
        columns = self.columns
        envs = list(map(columns.fill, columns.objects.use(columns.count), range(columns.count)))
        self._copied = {id(x) for each in self._tables_of(envs).values() for x in each}
        for name, values in self._followed.tables.items():
            for index, env in enumerate(envs):
                if name in field_kinds(self.columns.record):
                    object.__setattr__(env._parameters, name, values[index % len(values)])
                else:
                    setattr(env, name, values[index % len(values)])
        if states := self._followed.states:
            for index, env in enumerate(envs):
                env._rule_state, env._lent = (
                    None,
                    (env._rule_state, {k: v[index] for k, v in states.items()}),
                )
        self._followed.forget_states()
        return list(envs)

    def _tables_of(self, envs: Sequence[Any]) -> dict[str, list[Any]]:
        """Return the envs' objects for each table that they hold as a list, a tuple or an array."""
        records = [getattr(env.unwrapped, "_parameters", None) for env in envs]
        each = {name: [getattr(x, name, None) for x in records] for name in self.columns.nestings}
        return {name: x for name, x in each.items() if all(isinstance(t, TABLES) for t in x)}

    def find_held(
        self, block: EnvBlock, roots: list[Any], is_ignored: Callable[[Any], bool]
    ) -> list[Any]:
        """Return the objects in `block` that are held elsewhere, and would go stale here."""
        for name, values in self._followed.tables.items():
            if any(
                getattr(env.unwrapped, name, None) is not values[index % len(values)]
                for index, env in enumerate(block.envs)
            ):
                self._followed.forget(name)
        ids = {id(each) for values in self._followed.tables.values() for each in values}
        # A table that has been assigned will be followed, as one from `set_attr` is.
        ids |= {id(x) for each in self._tables_of(block.envs).values() for x in each} - self._copied
        prototype = self.prototype
        roots += block, self.columns.objects.made
        roots += (x for name, x in vars(prototype).items() if holders.is_watched(prototype, name))
        graph = holders.graph_of_stepped(roots, prototype, lambda x: id(x) in ids or is_ignored(x))
        held = graph.outside_references().keys() - {id(block)}
        held |= {key for key, each in graph.objects.items() if holders.is_weakly_held(each)}
        records = (getattr(env.unwrapped, "_parameters", None) for env in block.envs)
        if in_common := shared_between(graph, records) & graph.objects.keys():
            tables = ObjectGraph([self._tables_of(block.envs)], lambda _: False).objects.keys()
            held |= in_common - tables  # only of those can `resume` keep the objects
        # The batch looks again once the first has lost a reference, so that should be no env.
        found = [graph.objects[key] for key in held]
        return sorted(found, key=lambda each: isinstance(each, Env))

    def resume(
        self, envs: Sequence[Env], observations: Sequence[Any], ended: Sequence[bool]
    ) -> None:
        """Go on from the result of `single_envs`."""
        tables = self._followed.tables
        for env in envs:
            if part := saving.find_lost(env.unwrapped, self.prototype):
                refuse(f"change an env's {part}")
            if not holders.are_watched_alike(
                cast(Any, envs[0].unwrapped), cast(Any, env.unwrapped)
            ):
                refuse("give envs different values for `changed_attribute`")
        self._take_states(envs, observations, ended)
        tables |= {name: x for name, x in self._tables_of(envs).items() if _are_shared(x)}
        for name, values in tables.items():
            self._followed.add_table(name, values)
        self.columns.objects.take_back([env.unwrapped for env in envs])
        self.columns.objects.update(self.prototype)
        self.is_following = bool(self._followed)

    def render(self, count: int) -> list[Any]:
        """Return the frames of the first `count` envs."""
        if not is_plain_class(type(self.prototype)):  # which may keep, share or change anything
            self._leave_to_single_envs("render")
        frames, moved = use_first(self.columns, count, lambda _, env: env.render())
        if moved is not None:
            with self._changing():
                self.columns.store(moved)
            self._renew_states()
        return frames

    def save(self) -> dict[str, Any]:
        """Return the envs' state as plain data."""
        followed = self.followed
        if followed and self._followed.share_parts:
            self._leave_to_single_envs("tables that share a part")
        objects = object_snapshots.save(self.columns.objects, self.prototype, followed)
        saved = saving.save(self.columns) | {"objects": objects}
        if followed and (shared := self._followed.shared_tables):
            saved["shared_tables"] = copy.deepcopy(shared)
        return saved

    def load(self, saved: dict[str, Any]) -> None:
        """Take over the result of `save`."""
        if "states" not in saved:
            raise SnapshotError("the snapshot is of a compiled class, and these envs are dynamics")
        columns = saving.load(self.columns, saved)
        saving.load_objects(columns, saved)
        self._followed = Followed()
        for name, values in saved.get("shared_tables", {}).items():
            self._followed.add_table(name, values)
        self._take_over(columns)

    def copy_to_envs(self, envs: Sequence[Env]) -> None:
        """Put each single env, as `make` builds it, into the state that it has here."""
        saving.to_envs(self.columns, envs)

    def copy_from_envs(
        self, envs: Sequence[Env], observations: Sequence[Any], ended: Sequence[bool]
    ) -> None:
        """Go on from these single envs, with their latest observations."""
        self._take_states(envs, observations, ended)
        if not self._is_on_trial:
            self.columns.objects.copy_from([env.unwrapped for env in envs])

    def _take_states(
        self, envs: Sequence[Env], observations: Sequence[Any], ended: Sequence[bool]
    ) -> None:
        columns = saving.from_envs(self.columns, envs, ended)
        columns.observations = self._leaves_of(observations)
        if self._is_on_trial:
            columns.take_parameters(self.columns, range(columns.count))
        self._take_over(columns)
        self._followed = Followed()


def _are_shared(tables: list[Any]) -> bool:
    """Tell whether anything but this list, and one record for each, has a part of some tables."""
    graph = ObjectGraph([tables], lambda _: False)
    others = graph.outside_references()
    others.pop(id(tables), None)
    is_tree = sum(map(len, graph.children.values())) < len(graph.objects)
    return not is_tree or others != dict.fromkeys(graph.children[id(tables)], 1)
