"""A compiled batch's snapshots and pickles, and its exchange of states with single envs."""

import copy
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from types import NoneType
from typing import Any, Self, cast

from gymcore._internal.stored import migrate
from gymcore.core import ActType, Env, ObsType
from gymcore.error import NeedsSingleEnvs
from gymcore.vector.arguments import MAX_ENVS
from gymcore.vector.status import BatchStatus
from gymcore_compiler.batch import pickling
from gymcore_compiler.batch.columns.objects import array_attributes, set_array_attributes
from gymcore_compiler.batch.interface import NeedsObjects, refuse
from gymcore_compiler.batch.objects.layers import layers_of
from gymcore_compiler.batch.objects.tables import locked_tables
from gymcore_compiler.batch.recompiles import reason_for
from gymcore_compiler.batch.scheduler import Scheduler
from gymcore_compiler.batch.single_envs import SingleEnvs
from gymcore_compiler.batch.switching import REFUSALS, SwitchingBatch
from gymcore_compiler.runtime.metadata import NotCompiled

_SIMPLE = NoneType, bool, int, float, str
#: The attributes that a pickle leaves out, and that are built again.
_BUILT = frozenset(
    {"_envs", "_status", "_singles", "_scheduler", "_action_types", "_for_steps"}
    | {"_observes_array", "_columns", "_check_unpatched"}
)


class SavedBatch(SwitchingBatch[ObsType, ActType]):
    """The part of `CompiledVectorEnv` that saves and restores it."""

    def get_snapshot_state(self) -> dict[str, Any]:
        """Return the arrays that hold the envs' state."""
        from gymcore.snapshots import snapshot

        if self._current_single_envs() is None and self._can_save_arrays():
            with suppress(NeedsObjects):
                own = {"lanes": self._envs.save(), "interruption": self._status.failure}
                own |= {"added": self._singles.added} if self._singles.added else {}
                return super().get_snapshot_state() | own
        return super().get_snapshot_state() | {"single_envs": snapshot(self._use_single_envs())}

    def _can_save_arrays(self) -> bool:
        """Tell whether they would lose nothing that a snapshot of single envs has."""
        if self._is_dynamics and self.single_action_space is not self._envs.prototype.action_space:
            return self.num_envs > MAX_ENVS  # as the batch no longer saves the first env's space
        return self._has_simple_additions()

    def _has_simple_additions(self) -> bool:
        """An object might be shared with the envs, and only a time limit's wrapper is saved."""
        values = (value for each in self._singles.added.values() for value in each)
        is_saved = self.max_episode_steps is not None or not self._singles.added
        return is_saved and all(type(value) in _SIMPLE for value in values)

    def set_snapshot_state(self, state: dict[str, Any]) -> None:
        """Restore the arrays that hold the envs' state."""
        from gymcore.snapshots import restore, snapshot

        saved = state.pop("single_envs", None)
        added = state.pop("added", {})
        if self._singles.batch is None and not self._has_simple_additions():
            self._use_single_envs()
        with ExitStack() as undo:
            if saved is None:
                self._load(state, undo)
            super().set_snapshot_state(state)
            if saved is None and self._singles.batch is not None:
                limit, mode = self.max_episode_steps, self.autoreset_mode
                built = self._singles.build(self._envs, self._status, limit, mode)
                for name, values in added.items():
                    built.set_attr(name, values)
                saved = snapshot(built)
                del built
        if saved is None:
            self._singles.added = added
        else:
            restore(self._use_single_envs(), saved)

    def _load(self, state: dict[str, Any], undo: ExitStack) -> None:
        # Single envs get their generators and tables back, for a restore to change in place.
        for env in self._singles.batch.envs if self._singles.batch and self._is_dynamics else ():
            undo.callback(set_array_attributes, env.unwrapped, array_attributes(env.unwrapped))
        try:
            self._envs.load(state.pop("lanes"))
        except REFUSALS as error:  # which has loaded them, and comes again at their next use
            if not self._may_fall_back(error):
                raise
        self._note_exchange("np_random")
        self._status.restore(self._envs.started, state.pop("interruption"), self._envs.ended)

    def copy_to_envs(self, envs: Sequence[Env]) -> None:
        """Put single envs into the states of the sub-environments.

        Args:
            envs: A single env for each sub-environment, as `make` builds it.
        """
        if self._current_single_envs() is not None:
            with suppress(NotCompiled):  # which comes once they have the states
                self._singles.copy_back(
                    self._envs, self._status, self.max_episode_steps, stays=True
                )
        self._envs.copy_to_envs(envs)
        for name, values in self._singles.added.items():
            for env, value in zip(envs, values, strict=True):
                env.set_wrapper_attr(name, value)

    def copy_from_envs(
        self, envs: Sequence[Env], observations: Sequence[Any], ended: Sequence[bool]
    ) -> None:
        """Put the sub-environments into the states of single envs.

        Args:
            envs: A single env for each sub-environment, as `make` builds it.
            observations: The latest observation of each sub-environment.
            ended: Marks those that await a reset.

        Raises:
            NeedsSingleEnvs: A compiled vector env cannot hold those states.
        """
        if (limit := self.max_episode_steps) is not None and any(
            env.get_wrapper_attr("_max_episode_steps") != limit for env in envs
        ):
            refuse("change its time limit")
        try:
            self._envs.copy_from_envs(envs, observations, ended)
        except NotCompiled as error:
            raise NeedsSingleEnvs(reason_for(error)) from None
        self._status.restore(True, None, ended)
        self._singles.drop()
        self._singles.added = {}

    def __getstate__(self) -> dict[str, Any]:
        """Return plain data and single envs, so that no pickle depends on the compiler."""
        if (
            self._current_single_envs() is None
            and self._singles.is_fallback
            and not self._is_dynamics
        ):
            try:
                cast(Any, self._envs).require_kernel()
            except REFUSALS as error:  # which the copy could not recover from
                self._fall_back(error)
        if self._is_dynamics and self.num_envs <= MAX_ENVS and pickling.has_own_hooks(self._envs):
            self._use_single_envs()
        envs, usual = self._envs, vars(SingleEnvs())
        if self._is_dynamics:
            episodes = pickling.dump_dynamics(envs, self._exchanged)
        else:
            episodes = pickling.dump_classes(envs)
        singles = self._singles.__getstate__().items()
        return {
            "attributes": {name: each for name, each in vars(self).items() if name not in _BUILT},
            "episodes": episodes,
            "failure": self._status.failure,
            "locked": locked_tables([layers_of(x)[-1] for x in episodes.get("envs", ())[:2]]),
            "single_envs": {name: each for name, each in singles if each is not usual.get(name)},
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_is_fast" in state:
            state = migrate("compiled.batch", state)
        # The rest waits for the first use. Until the pickle is read, each object seems to be held.
        waiting = state | {"episodes": pickling.with_own_arrays(state["episodes"])}
        vars(self).update(waiting.pop("attributes"), _pickled=waiting)

    def _finish_unpickling(self) -> None:
        own, state = vars(self), vars(self)["_pickled"]
        status, singles = BatchStatus(self.num_envs, self.autoreset_mode), SingleEnvs()
        vars(singles).update(state["single_envs"])
        for table in state.get("locked", {}).values():
            table.flags.writeable = False
        # What held a class's objects from the start cannot be told any more from what has since.
        own["_may_compile_again"] = self._is_dynamics or singles.batch is None
        if self._may_compile_again:
            envs: Any = pickling.load(state["episodes"], self._compile)
            status.restore(envs.started, state["failure"], envs.ended)
            if self._has_outer_wrappers:
                envs.note_outer_wrappers()
        else:
            envs = pickling.UncompiledEnvs(state["episodes"], self._compile)
        own.update(_envs=envs, _status=status, _singles=singles)
        own["_scheduler"] = Scheduler(self._num_threads, self.num_envs)
        del own["_pickled"]
        self._find_shortcuts()
        try:
            if self._is_dynamics:
                envs.job  # noqa: B018 (which compiles the rules)
        except REFUSALS as error:  # as when cloudpickle has kept their code, but not their source
            if isinstance(error, NotCompiled) and not self._may_fall_back(error):
                raise
            own["_may_compile_again"] = False
            self._use_single_envs()

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        is_a_class = not self._is_dynamics and self._current_single_envs() is None
        if is_a_class and pickling.has_closures(self._envs.single_envs()):
            self._use_single_envs()  # for the copy too, as the two go on using the same objects
        copied = memo[id(self)] = object.__new__(type(self))
        copied.__setstate__(copy.deepcopy(self.__getstate__(), memo))
        return copied

    def __copy__(self) -> Self:
        copied = object.__new__(type(self))
        vars(copied).update({"_envs": self._envs} | vars(self))
        return copied
