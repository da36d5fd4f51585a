"""What a program reads from the envs of a compiled class, calls on them and puts into them."""

import gc
import sys
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, cast

import numpy as np

from gymcore._internal.references import is_immutable, is_read_only
from gymcore._internal.typing import Array
from gymcore.core import Env
from gymcore.error import CompileError, DynamicsError, NeedsSingleEnvs, SnapshotError
from gymcore.spaces import Space
from gymcore.spaces.batched_values import assemble
from gymcore.utils.data import copy_or_share
from gymcore.vector import layout
from gymcore.vector.arguments import read_values
from gymcore.vector.array_vector_env import Own
from gymcore.vector.block import EnvBlock
from gymcore_compiler.batch.columns.holders import are_watched_alike
from gymcore_compiler.batch.columns.saving import load_into
from gymcore_compiler.batch.eligibility import check_hooks, is_dynamics
from gymcore_compiler.batch.interface import Arrays, need_objects, refuse
from gymcore_compiler.batch.objects import layers
from gymcore_compiler.batch.objects.holders import is_plain_data, stays_current, with_contents
from gymcore_compiler.batch.objects.registered import find_registered, kept_by_compiler, leading_to
from gymcore_compiler.batch.objects.runner import Infos
from gymcore_compiler.batch.objects.signature import FINAL, FIRST_METHOD, MASK_METHODS, STEP
from gymcore_compiler.batch.objects.state import ClassState, spaces_of
from gymcore_compiler.batch.objects.tables import locked_tables, shared_arrays
from gymcore_compiler.batch.recompiles import announce
from gymcore_compiler.batch.references import is_held_elsewhere
from gymcore_compiler.batch.scheduler import Scheduler

#: Attributes that no step changes or reads.
_DESCRIPTIONS = "spec", "np_random_seed", "action_space", "observation_space"
_PLAIN = int, float, np.generic, np.ndarray
_NOTHING, EACH_TIME = Own.NOTHING, Own.DTYPES | Own.OBJECTS
_AT_STEPS = EACH_TIME | Own.FINALS


def _space_ids(envs: Sequence[Env]) -> list[int]:
    return [id(space) for env in envs for space in (env.action_space, env.observation_space)]


def _has_own(env: Any, name: str) -> bool:
    return any(name in getattr(each, "__dict__", ()) for each in layers.layers_of(env))


def _attributes(error: Exception) -> list[Any]:
    return [value for name, value in vars(error).items() if name != "__notes__"]


class ExchangedEnvs(ClassState):
    """The part of `ClassEnvs` that runs a command, and handles attributes and saved states."""

    is_following = _has_announced_holder = False
    #: Those of the envs' first spaces, which are slow to compare.
    _space_ids: Sequence[int] = ()
    #: The envs' own observations, if Python has made the latest.
    _from_python: Array | None = None

    def _run(
        self,
        scheduler: Scheduler,
        command: int,
        arrays: dict[Hashable, Array],
        infos: Infos,
        limit: int = 0,
    ) -> int:
        runner = self._runner or self._prepare()
        observations: dict[Hashable, Array] = {
            ("observation", i): array for i, array in enumerate(self._observations)
        }
        self._from_python = None
        if (
            self._keeps is not _NOTHING  # as a flag's operators are slow
            and self._keeps & (_AT_STEPS if command == STEP else EACH_TIME)
            and command < FIRST_METHOD
        ):
            self._finals, infos.whole_finals = runner.new_infos(FINAL), {}
            arrays |= self._finals.arrays
        own: dict[Hashable, Array] = {"elapsed": self.elapsed_steps, "ended": self.ended}
        own |= {"bare": self._bare, "reward_codes": self._reward_codes}
        runner.bind(own | arrays | observations | infos.arrays)
        self._is_python_current = False
        try:
            if command == STEP:
                return scheduler.step(runner.advance, lambda *_: 0, command, limit)
            return scheduler.run(runner.advance, command)
        except Exception as error:
            self.is_following |= not all(map(is_immutable, (*error.args, *_attributes(error))))
            raise
        finally:
            runner.finish(
                infos, self._methods[command - FIRST_METHOD] if command >= FIRST_METHOD else None
            )

    def _set_observations(self, indices: Any, observations: list[Any]) -> None:
        space = self._spaces[1]
        blank = (np.empty_like(each[: len(observations)]) for each in self._observations)
        batch = layout.stack_observations(space, observations, assemble(space, blank))
        for whole, part in zip(self._observations, self._columns.arrays(batch), strict=True):
            whole[indices] = part

    @property
    def _facts(self) -> dict[str, Any]:
        return {} if self._kernel is None else self._kernel.metadata.facts

    def call(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Iterable[Any]:
        """Return the result of each env's method, or its attribute."""
        if name in ("reset", "step", "close"):
            refuse(f"call {name}() on its envs")
        if (
            self.started
            and not (args or kwargs)
            and name != "render"
            and layers.is_plain_method(self._targets[0], name)
            and self._is_compiled(name)
        ):
            try:
                return self._call_compiled(name)
            except (CompileError, OverflowError):
                if name in MASK_METHODS:
                    raise
                self._python_methods.add(name)
        self._update_objects()
        if name in _DESCRIPTIONS or not self._runs_code(name):
            results = self._block.call(name, args, kwargs)
            if isinstance(results[0], Space):
                self._has_lent_spaces = True
                if self._runner and self._runner.memory.has_spaces:
                    self._to_python()  # so that the next memory finds which of them are held
            if name in _DESCRIPTIONS or all(map(is_immutable, results)):
                return results
            del results
        self._before_exchange()
        self._space_ids = self._space_ids or _space_ids(self._block.envs)
        references = list(map(sys.getrefcount, self._targets))
        results = self._block.call(name, args, kwargs)
        # Compiled code would return a copy of an array that the env keeps.
        is_plain = all(isinstance(each, _PLAIN) for each in results)
        if is_plain and not is_held_elsewhere(results, lambda _: False):
            self._plain_methods.add(name)
        given = *args, *kwargs.values()
        self._has_exchanged_arrays |= not all(map(is_immutable, (*results, *given)))
        if (
            not all(map(is_plain_data, given))
            or is_held_elsewhere(results, stays_current)
            or list(map(sys.getrefcount, self._targets)) != references
        ):
            need_objects(name, results)
        self.is_following = self._runs_code(name)
        return results

    def _runs_code(self, name: str) -> bool:
        if layers.runs_code(self._targets[0], name):
            return True
        return any(layers.holds_callable(each, name) for each in self._targets)

    def has_attribute(self, name: str) -> bool:
        """Tell whether the envs have an attribute."""
        return layers.defines(self._targets[0], name) or self.prototype.has_wrapper_attr(name)

    def reads_attribute(self, name: str) -> bool:
        """Tell whether the envs' code may look for an attribute of the outermost layer."""
        fields = self._facts["env_type"].fields if self._kernel else ()
        is_on_some = any(_has_own(each, name) for each in self._targets)
        return name in fields or is_on_some or layers.mentions(self._targets[0], name)

    def follow_registered(self, is_new: bool) -> None:
        """Watch what the envs have left within the program's reach, or refuse if it changes.

        Envs that are not new come from a pickle, which still has them.
        """
        self._require_usual_hooks()
        memory = self._prepare().memory
        changing = memory.with_parts(
            id(memory.objects[at]) for x in memory.originals for _, at in x
        )
        del memory
        self._to_python()
        self._has_exchanged_arrays, self._has_lent_spaces = True, not is_new
        self._registered = find_registered(
            self._targets, self._references(), changing, self._kernel, is_new
        )
        if not changing.isdisjoint(map(id, self._registered)):
            self._prepare()  # which raises

    def require_kernel(self) -> None:
        """Compile the envs as they are now."""
        self._prepare()

    def copies(self, name: str) -> Iterable[Any]:
        """Return a copy of each env's attribute."""
        self._update_objects()
        block = self._to_python() if self._runs_code(name) else self._block
        return map(copy_or_share, block.call(name, (), {}))

    def take_edits(self) -> None:
        """Raise if the envs' own code has handed one of their objects to something outside."""
        self.is_following = False
        self._require_usual_hooks()
        if self._space_ids != _space_ids(self._block.envs):
            self._require_same_spaces(self._block.envs)
        for generation in (1, 2, None):  # a function that calls itself leaves garbage with the env
            if not (held := self.find_held(self._block, [], lambda _: False)):
                return
            name = type(held[0]).__name__
            del held
            if generation is not None:
                gc.collect(generation)
        if not self._has_announced_holder:
            self._has_announced_holder = True
            announce(f"The batch steps in Python while an env's {name} is held outside it")
        need_objects(name)

    def _require_usual_hooks(self) -> None:
        """Refuse dynamics if any env would do without its rules. A step asks only the first."""
        if getattr(self.prototype.unwrapped, "_all_hooks", None) is not None:
            for env in self._block.envs:
                check_hooks(inner := cast(Any, env.unwrapped))
                if not are_watched_alike(cast(Any, self.prototype.unwrapped), inner):
                    refuse("give envs different values for `changed_attribute`")

    def _require_same_spaces(self, envs: Sequence[Env]) -> None:
        if any(spaces_of(env) != self._spaces for env in envs):
            refuse("change its spaces")

    def _before_python(self) -> EnvBlock:
        """Return the envs for their own code to run in Python."""
        self._before_exchange()
        self._space_ids = self._space_ids or _space_ids(self._block.envs)
        self.is_following = True
        return self._block

    def latest_observations(self) -> Arrays | None:
        """Return the leaves of the latest observations, if there are any."""
        return tuple(map(np.copy, self._observations)) if self.started else None

    def single_envs(self) -> list[Env]:
        """Return the envs themselves."""
        self._before_exchange()
        self._has_exchanged_arrays = True
        return list(self._block.envs)

    def find_held(
        self, block: EnvBlock, roots: list[Any], is_ignored: Callable[[Any], bool]
    ) -> list[Any]:
        """Return the objects in `block` that are held elsewhere, and would go stale here."""
        holders = self._before_exchange()
        roots += self._references()
        self._unused_held, self._held_records = frozenset(), ()
        if not (held := holders.find_new(block, roots, self._kernel, is_ignored)):
            return held
        try:
            memory = self._prepare().memory
        except DynamicsError:
            return held
        used = memory.used_ids()
        records = [x for x in held if is_read_only(x)]
        records = [] if any(map(memory.may_change, with_contents(records))) else records
        self._held_records = records
        del memory
        self._to_python()
        read = set(map(id, records))
        if self._has_compiled_again:
            read |= kept_by_compiler(self._targets[0], self._kernel, [id(held)])
        held, self._unused_held = leading_to(held, used, read)
        return held

    def resume(
        self, envs: Sequence[Env], observations: Sequence[Any], ended: Sequence[bool]
    ) -> None:
        """Go on from the envs, as Python has left them."""
        holders = self._before_exchange()
        self._has_exchanged_arrays = True
        if holders.has_new_methods(self._targets):
            refuse("replace a method of one env")
        self._require_same_spaces(envs)
        self._require_usual_hooks()
        self.copy_from_envs(envs, observations, ended)
        if not holders.are_usual(self._prepare().memory.contested, self._kernel):
            self._to_python()
            refuse("change an object that its envs share")

    def _call_compiled(self, name: str) -> Iterable[Any]:
        assert self._runner is not None
        results, command = self._runner.new_infos(name), FIRST_METHOD + self._methods.index(name)
        self._run(Scheduler(1, self.count), command, {}, results)
        return self._runner.results_of(name, results)

    def set_attr(self, name: str, values: Any) -> None:
        """Give each env its entry of a list or a tuple, or give all of them any other value."""
        each = read_values(self.count, name, values) or [values] * self.count
        spaces = "action_space", "observation_space", "reward_space"
        if name in (*spaces, "_elapsed_steps", "_max_episode_steps"):
            raise DynamicsError(
                f'a compiled batch cannot change {name!r}: use vectorization_mode="sync"'
            )
        self._before_exchange()
        is_on_class = hasattr(type(layers.layers_of(self._targets[0])[-1]), name)
        have = {is_on_class or _has_own(each, name) for each in self._targets}
        if False in have and (True in have or self.reads_attribute(name)):
            need_objects(name)  # as the wrappers of those that lack it would take it
        self._has_exchanged_arrays |= not all(map(is_immutable, each))
        undo = self._block.set_attr(name, each)
        self._python_methods.add(name)
        self._recompiles.cause = f"{name!r} has been set to a value of a new type, or a new string"
        try:
            self._require_usual_hooks()
            self._prepare()
        except (DynamicsError, NeedsSingleEnvs) as error:
            vars(error).update(results=(), undo=undo)  # a batch that goes on in Python keeps them
            raise
        finally:
            self._recompiles.cause = None
        if not all(map(is_plain_data, each)):
            self._to_python()
            need_objects(name, ())

    def render(self, count: int) -> list[Any]:
        """Return the frames of the first `count` envs."""
        return [env.render() for env in self._before_python().envs[:count]]

    def save(self) -> dict[str, Any]:
        """Return a snapshot of each env, with its clock and its last observation."""
        self._update_objects()
        arrays = {"elapsed_steps": self.elapsed_steps, "ended": self.ended}
        own = {"observations": self._observations, "started": self.started}
        return {"envs": self._block.snapshots(), **arrays, **own}

    def load(self, saved: dict[str, Any]) -> None:
        """Take over the result of `save`."""
        if "envs" not in saved:
            self._load_columns(saved)
            return
        first = [layers.layers_of(each)[-1] for each in self._targets[:2]]
        names = locked_tables(first)
        self._to_python().restore(saved["envs"])
        for name, table in shared_arrays(first).items():
            if name in names:  # which it may have replaced
                table.flags.writeable = False
        self.elapsed_steps[:], self.ended[:] = saved["elapsed_steps"], saved["ended"]
        for whole, part in zip(self._observations, saved["observations"], strict=True):
            whole[...] = part
        self.started = saved["started"]

    def _load_columns(self, saved: dict[str, Any]) -> None:
        """Take over the snapshot of dynamics that ran in columns when it was taken."""
        if not is_dynamics(self._targets[0]):
            raise SnapshotError("the snapshot is of compiled dynamics, and these envs are a class")
        self._to_python()
        columns = load_into(self._targets, saved)
        self.elapsed_steps[:], self.ended[:] = columns.elapsed_steps, columns.ended
        self.started = columns.started
        if columns.observations is not None:
            for whole, part in zip(self._observations, columns.observations, strict=True):
                whole[...] = part
        elif self.started:
            self._set_observations(slice(None), [env._get_obs() for env in self._targets])

    def copy_to_envs(self, envs: Sequence[Env]) -> None:
        """Put each single env, as `make` builds it, into the state that it has here."""
        self._update_objects()
        for target, env, steps in zip(
            self._targets, envs, self.elapsed_steps.tolist(), strict=True
        ):
            layers.copy_state(target, env, self._shared())
            env.set_wrapper_attr("_elapsed_steps", steps, force=False)
            env.set_wrapper_attr("_has_reset", self.started, force=False)

    def copy_from_envs(
        self, envs: Sequence[Env], observations: Sequence[Any], ended: Sequence[bool]
    ) -> None:
        """Go on from these single envs, with their latest observations."""
        shared = self._shared()
        self._to_python()
        for index, (target, env) in enumerate(zip(self._targets, envs, strict=True)):
            layers.copy_state(env, target, shared, for_trial=self._build is None)
            if env.has_wrapper_attr("_elapsed_steps"):
                self.elapsed_steps[index] = env.get_wrapper_attr("_elapsed_steps")
        self._set_observations(slice(None), list(observations))
        self.ended[:], self.started = ended, True

    def close(self) -> None:
        """Close each env, in the state that it has reached."""
        try:
            self._update_objects()
        finally:
            self._block.close()
