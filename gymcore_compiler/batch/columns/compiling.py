"""Keeping a kernel that fits the rules of dynamics and their columns as they are now."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from types import NoneType
from typing import Any

import numpy as np

from gymcore._internal.typing import Array
from gymcore.dynamics import values as states
from gymcore.dynamics.records import read_options, settable_fields
from gymcore.error import DynamicsError, NeedsSingleEnvs
from gymcore.spaces import Space
from gymcore.spaces.batched_values import leaves, stack_values
from gymcore.vector.block import EnvBlock
from gymcore.vector.vector_env import AutoresetMode
from gymcore_compiler.batch import verdicts
from gymcore_compiler.batch.columns.building import is_equal
from gymcore_compiler.batch.columns.effects import undo_on_exit
from gymcore_compiler.batch.columns.objects import EnvObjects
from gymcore_compiler.batch.columns.parameters import has_fixed_options
from gymcore_compiler.batch.columns.plan import Plan
from gymcore_compiler.batch.columns.runner import DynamicsRunner, KernelRunner
from gymcore_compiler.batch.columns.signature import RESET
from gymcore_compiler.batch.columns.storage import Columns
from gymcore_compiler.batch.columns.typed_actions import UncastActions
from gymcore_compiler.batch.eligibility import check_class, members_of
from gymcore_compiler.batch.interface import Arrays, allocate
from gymcore_compiler.batch.recompiles import Recompiles
from gymcore_compiler.batch.scheduler import Scheduler
from gymcore_compiler.batch.trial import COUNT, Sides, Trial
from gymcore_compiler.compilation import Job
from gymcore_compiler.errors import InternalError
from gymcore_compiler.runtime.metadata import NotCompiled


def _as_uncast(env: Any, dynamics: Any, arrays: Arrays) -> tuple[Any, Arrays]:
    """Return actions that take the transition of these dynamics, for Python and for a kernel."""
    uncast = UncastActions(arrays)
    uncast.transition = dynamics.transition
    is_for_lists = env.dynamics.transition_by_type[np.float64] is not dynamics.transition
    return arrays[0].tolist() if is_for_lists else arrays[0].copy(), uncast


class CompiledColumns:
    """The part of `DynamicsEnvs` that compiles, tries out and replaces its kernels."""

    #: Whether these are a trial's envs, which keep the kernel and the parameters that they have.
    _is_on_trial = False

    def __init__(self, columns: Columns, is_fast: bool, step_limit: int | None) -> None:
        self.prototype, self._is_fast, self._step_limit = columns.prototype, is_fast, step_limit
        self._use_columns(columns)
        #: The options of the latest reset, whose strings the kernel knows beside the defaults.
        self._options = read_options(self.prototype.dynamics.options, None)
        self._compiled: DynamicsRunner | None = None
        self._recompiles, self._members = Recompiles(), members_of(type(self.prototype))
        #: Whether the columns have changed in a way for which the rules did not compile.
        self._is_stale = False

    def _use_columns(self, columns: Columns) -> None:
        self.columns, outputs = columns, columns.plan.outputs
        self.output_types = [((columns.count, *each.shape), each.dtype) for each in outputs]
        self._everyone = np.ones(columns.count, bool)
        self._info_keys = [(i, each.key) for i, each in enumerate(outputs) if each.key is not None]

    @property
    def _runner(self) -> DynamicsRunner:
        if self._compiled is None:
            self._compiled = self._compile(self.columns, self._options)
        return self._compiled

    @property
    def job(self) -> Job:
        """What the kernel is made from."""
        return self._runner.job

    def _compile(self, columns: Columns, options: Any, codes: Any = ()) -> DynamicsRunner:
        """Return a runner that has passed its trial."""
        build = partial(DynamicsRunner, columns, options, self._is_fast, codes)
        runner = self._recompiles.compile(build)
        self._try_out(runner, runner, columns, options)
        is_new = self._compiled is not None and self._compiled.kernel.digest != runner.kernel.digest
        cause = "a parameter, an option or a state has a new string, type or shape"
        self._recompiles.note_kernel(runner.job.name, is_new, cause)
        return runner

    def _runner_for(self, actions: UncastActions) -> KernelRunner:
        """Return the runner for these actions' transition, which is compiled at its first use."""
        main, transition = self._runner, actions.transition
        if transition in main.others:
            return main.others[transition]
        runner = self._recompiles.compile(partial(main.for_transition, transition))
        if more := runner.state_codes - main.state_codes:  # of which the other must know too
            self._compiled = self._compile(self.columns, self._options, more)
            return self._runner_for(actions)
        main.others[transition] = runner
        try:
            self._try_out(main, runner, self.columns, self._options)
        except BaseException:
            del main.others[transition]
            raise
        self._recompiles.note_kernel(runner.job.name, True, "its actions are not of float32")
        return runner

    def _follow_changes(self, keeps_states: bool) -> bool:
        """Follow what has been done to the globals, and tell whether that took a new kernel."""
        if changes := self._runner.find_changes():
            self._recompiles.note_changes(changes)
        elif self._runner.take_edits():
            return False
        else:
            self._recompiles.cause = "a global holds a value of a new type"
        self._follow_changed_rules(keeps_states)
        return True

    def _follow_changed_rules(self, keeps_states: bool) -> None:
        """Compile the rules as they are now, or raise and change nothing."""
        check_class(env := self.prototype)
        for name, member in members_of(type(env)).items():
            is_equal_space = isinstance(member, Space) and is_equal(member, self._members[name])
            if not (member is self._members[name] or is_equal_space):
                raise NotCompiled(f"{type(env).__name__}.{name} has been replaced")
        is_known = isinstance(self._options, env.dynamics.options or NoneType)
        if not (is_known or has_fixed_options(env.dynamics.options)):
            raise NotCompiled("its new options have defaults that arrays cannot hold")
        try:
            plan = Plan.of(env)
        except DynamicsError as error:
            raise NotCompiled(str(error)) from None
        columns = copy.copy(self.columns)
        if plan.state_kinds != columns.plan.state_kinds:
            if keeps_states and columns.started:
                raise NotCompiled(
                    f"{self._recompiles.cause}, and with it the types in the state: "
                    "reset() all envs of the batch"
                )
            columns.states = np.zeros((len(plan.state_kinds), columns.states.shape[1]), np.int64)
            columns.state_codes = np.zeros(columns.states.shape, np.uint8)
        columns.plan, options = plan, self._options
        if type(options) is not env.dynamics.options:
            options = read_options(env.dynamics.options, None)
        self._compiled, self._options = self._compile(columns, options), options
        self._use_columns(columns)
        self._is_stale = False

    def _try_out(
        self, main: DynamicsRunner, runner: KernelRunner, columns: Columns, options: Any
    ) -> None:
        """Compare a kernel with the rules as Python, unless that has been done."""
        plan, signature = columns.plan, runner.job.signature

        def numbers(each: list[Any]) -> Array:
            rows = [[x for *_, x in states.flatten_state(plan.state, state)] for state in each]
            return np.array(rows, float)

        def build(stack: ExitStack) -> Sides:
            undo_on_exit(stack, signature.dynamics)
            few = Columns(self.prototype, plan, EnvObjects([], self.prototype, COUNT))
            few.take_parameters(columns, np.linspace(0, columns.count - 1, COUNT, dtype=int))
            # These stand for the batch's own env, so they are not closed.
            python = EnvBlock([partial(few.load, i) for i in range(COUNT)], AutoresetMode.NEXT_STEP)
            compiled: Any = type(self)(few, self._is_fast, None)
            compiled._compiled, compiled._is_on_trial = copy.copy(main), True
            compiled._compiled.bind(few)
            usual = read_options(self.prototype.dynamics.options, None)
            fields = settable_fields(options) if options != usual else ()
            given = {x: v for x in fields if (v := getattr(options, x)) is not getattr(usual, x)}
            return Sides(
                python,
                compiled,
                signature.action_dtypes,
                {"full_state": numbers},
                self._step_limit,
                given or None,
                None if runner is main else partial(_as_uncast, self.prototype, signature.dynamics),
                may_drift=self._is_fast,
            )

        verdicts.require_trial(runner.job, runner.kernel, lambda: Trial(runner.kernel, build))

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """Follow a change to the columns, or undo one for which the rules do not compile."""
        self._keep_observations()
        before = dict(vars(self.columns))
        try:
            yield
        finally:
            try:
                self._take_over(self.columns)
            except (DynamicsError, NeedsSingleEnvs):
                vars(self.columns).update(before)
                self._take_over(self.columns)
                raise

    def _keep_observations(self) -> None:
        """Observe the envs before a change, for a partial reset to report those that it skips."""
        columns = self.columns
        if not columns.started or columns.observations is not None:
            return
        if self._compiled is None or self._is_stale:  # as in a pickle whose rules have no source
            each = [columns.load(index)._get_obs() for index in range(columns.count)]
            columns.observations = self._leaves_of(each)
        else:
            outputs = allocate(self.output_types)
            none_ended = self._runner.arrays._replace(ended=np.zeros(columns.count, bool))
            try:
                self._runner.run_all(Scheduler(1, columns.count), RESET, none_ended, outputs, True)
            except InternalError:
                raise
            except Exception:  # so did the latest call, and the change may be meant to mend that
                return
            columns.observations = outputs[: len(outputs) - len(self._info_keys)]

    def _leaves_of(self, observations: Sequence[Any]) -> Arrays:
        space = self.prototype.observation_space
        return tuple(array for _, array in leaves(space, stack_values(space, observations)))

    def _take_over(self, columns: Columns) -> None:
        self.columns, self._is_stale = columns, True
        if self._is_on_trial:
            self._runner.bind(columns)
        elif self._compiled is not None and not self._runner.take_over(columns, self._options):  # noqa: SIM102
            if not self._follow_changes(keeps_states=True):
                self._compiled = self._compile(columns, self._options)
        self._is_stale = False
