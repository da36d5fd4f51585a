"""Moving a batch's episodes between compiled envs and single ones."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, ClassVar

from gymcore._internal.rewards import shape_of
from gymcore.core import ActType, Env, ObsType
from gymcore.dynamics import DynamicsEnv
from gymcore.envs.registration import EnvSpec
from gymcore.error import DynamicsError, InvalidValue, NeedsSingleEnvs
from gymcore.spaces.space import ArraySpace
from gymcore.vector import arguments
from gymcore.vector.array_vector_env import ArrayVectorEnv
from gymcore.vector.status import BatchStatus
from gymcore.vector.sync_vector_env import SyncVectorEnv
from gymcore.vector.vector_env import AutoresetMode
from gymcore_compiler.backend import require_llvm
from gymcore_compiler.batch import eligibility
from gymcore_compiler.batch.columns.objects import EnvObjects
from gymcore_compiler.batch.columns.plan import Plan
from gymcore_compiler.batch.columns.storage import Columns
from gymcore_compiler.batch.interface import CompiledEnvs, NeedsObjects, action_types, refuse
from gymcore_compiler.batch.observations import ObservationColumns
from gymcore_compiler.batch.recompiles import announce, reason_for
from gymcore_compiler.batch.scheduler import Scheduler
from gymcore_compiler.batch.single_envs import SingleEnvs
from gymcore_compiler.runtime.metadata import NotCompiled

REFUSALS = NeedsSingleEnvs, NotCompiled


class SwitchingBatch(ArrayVectorEnv[ObsType, ActType]):
    """The part of `CompiledVectorEnv` that knows where its episodes are."""

    max_episode_steps: int | None
    autoreset_mode: AutoresetMode
    _envs: CompiledEnvs
    _singles: SingleEnvs
    _status: BatchStatus
    _scheduler: Scheduler
    _num_threads: int | str
    _is_dynamics: bool
    _is_fast: bool
    snapshot_keys: ClassVar[Sequence[str]] = ()
    _may_compile_again, _has_announced_refusal = True, False
    #: The names of the envs' attributes that the program has read or set.
    _exchanged: frozenset[str] = frozenset()
    #: Whether the single envs would have wrappers around what is compiled.
    _has_outer_wrappers = False
    #: The spec that those wrappers would show.
    _single_spec: EnvSpec | None = None

    def _compile(
        self, prototype: Any, others: Callable[[], Env] | EnvObjects, is_new: bool = False
    ) -> CompiledEnvs:
        """Compile the envs. Those that are not new come from a pickle."""
        require_llvm()
        limit = self.max_episode_steps
        if not isinstance(others, EnvObjects):
            from gymcore_compiler.batch.objects.building import build_class_envs

            keeps_final = self.autoreset_mode is AutoresetMode.SAME_STEP
            return build_class_envs(prototype, others, self.num_envs, limit, keeps_final, is_new)
        from gymcore_compiler.batch.columns.envs import DynamicsEnvs

        columns = Columns(prototype, Plan.of(prototype), others)
        envs = DynamicsEnvs(columns, self._is_fast, limit)
        if is_new:
            envs.job  # noqa: B018 (which compiles the rules)
        return envs

    def _use_single_envs(self) -> SyncVectorEnv[Any, Any]:
        """Move the episodes into single envs, unless they are there, and return their batch."""
        if self._singles.batch is not None:
            return self._singles.batch
        if self.num_envs > arguments.MAX_ENVS:
            refuse(f"make single envs of more than {arguments.MAX_ENVS:,}")
        self._exchanged |= {"np_random"}
        limit, mode = self.max_episode_steps, self.autoreset_mode
        return self._singles.enter(self._envs, self._status, limit, mode)

    def _current_single_envs(self, is_step: bool = False) -> SyncVectorEnv[Any, Any] | None:
        """Return the single envs if they have the episodes, or else bring the arrays up to date."""
        singles = self._singles
        if singles.batch is not None and is_step and self._may_compile_again and singles.is_due():
            singles.leave(self._envs, self._status, self.max_episode_steps)
        if singles.batch is None and self._envs.is_following:
            try:
                self._envs.take_edits()
            except (NeedsSingleEnvs, DynamicsError, InvalidValue):
                self._use_single_envs()  # which can hold more, and raise only for what they use
        return singles.batch

    def _may_fall_back(self, error: Exception) -> bool:
        """Tell whether single envs should do what the compiled ones have refused."""
        is_wanted = self._singles.is_fallback or isinstance(error, NeedsObjects)
        return is_wanted and self.num_envs <= arguments.MAX_ENVS

    def _fall_back(self, error: Exception, stays: bool = False) -> SyncVectorEnv[Any, Any]:
        """Return single envs in the compiled ones' states, and say if the compiler is why.

        A batch `stays` in Python if it would otherwise be refused again at each step.
        """
        singles = self._use_single_envs()
        if stays:
            self._may_compile_again = False
        if isinstance(error, NotCompiled) and not self._has_announced_refusal:
            self._has_announced_refusal = True
            announce(f"The batch goes on in Python, because {reason_for(error)}")
        return singles

    def _find_shortcuts(self) -> None:
        """Note whether actions and observations are single arrays, which a step passes through."""
        env = self._envs.prototype
        self._action_types = action_types(env.action_space, self.num_envs)
        self._observes_array = isinstance(env.observation_space, ArraySpace)
        self._columns = ObservationColumns(env.observation_space)
        # A step's variable for the env itself would count as holding it.
        check = partial(eligibility.check_unpatched, env.unwrapped, not self._is_dynamics)
        self._check_unpatched = check if isinstance(env.unwrapped, DynamicsEnv) else None
        # A step reads these at once, as `__getattr__` makes each of the batch's attributes slow.
        self._for_steps = (
            self._envs,
            self._singles,
            self._status,
            self._scheduler,
            self._check_unpatched,
            self._action_types[0] if isinstance(env.action_space, ArraySpace) else None,
            self._observes_array,
            (self.num_envs, *shape_of(self.single_reward_space)),
        )

    def _note_exchange(self, name: Any) -> None:
        if isinstance(name, str) and name not in self._exchanged:
            self._exchanged |= {name}
