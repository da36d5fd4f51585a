"""The kernel for some dynamics as they are now, with the arrays that it is called on."""

import dataclasses
from functools import partial
from typing import Any

import numpy as np

from gymcore._internal.typing import Array
from gymcore.dynamics.records import field_kinds, read_options
from gymcore_compiler.batch.columns import tables
from gymcore_compiler.batch.columns.job import DynamicsJob
from gymcore_compiler.batch.columns.plan import record_words, scalar_fields
from gymcore_compiler.batch.columns.signature import STEP, KernelArrays, Signature, Specialisation
from gymcore_compiler.batch.columns.storage import Columns
from gymcore_compiler.batch.columns.typed_actions import UncastActions
from gymcore_compiler.batch.eligibility import RUN_BY_THE_KERNEL
from gymcore_compiler.batch.interface import Arrays, action_types, allocate
from gymcore_compiler.batch.scheduler import Scheduler
from gymcore_compiler.errors import Unsupported
from gymcore_compiler.runtime.runner import Runner
from gymcore_compiler.runtime.writer import TypeMismatch

_NO_RESULTS = np.empty(0), np.empty(0, bool), np.empty(0, bool)


class _KernelRunner(Runner):
    def __init__(self, job: DynamicsJob) -> None:
        try:
            super().__init__(job.cached() or job.compile())
        except TypeMismatch:
            problem = Unsupported("a global holds an integer of more than 64 bits, or the like")
            raise job.refusal(problem) from None
        self.job, self.has_deferred_calls = job, bool(self.kernel.metadata.events)

    def step_all(
        self, count: int, arrays: Any, limit: int, actions: Any, results: Any, outputs: Any
    ) -> int:
        """Step on this thread. It is `run` without `*arguments`, which a small batch would feel."""
        try:
            thread = self._idle.pop()
        except IndexError:
            thread = self._new_thread()
        try:
            return self._function(
                thread[0], STEP, 0, count, arrays, limit, actions, results, outputs
            )
        except BaseException as raised:
            raise self._explain(thread, raised) from None
        finally:
            self._idle.append(thread)


class DynamicsRunner(_KernelRunner):
    """Compiles the rules for the values in `columns`, and for the strings in `options`."""

    def __init__(self, columns: Columns, options: Any, is_fast: bool) -> None:
        env, self._is_fast = columns.prototype, is_fast
        self._env, self._defaults = env, read_options(env.dynamics.options, None)
        self._no_actions = allocate(action_types(env.action_space, 0))
        signature = Signature(
            env.dynamics,
            columns.record,
            tuple(field_kinds(each) for each in (columns.record, env.dynamics.options) if each),
            env.action_space,
            tuple(each.dtype for each in self._no_actions),
            columns.plan,
            self._specialisation(columns, options),
            is_fast,
        )
        super().__init__(DynamicsJob(type(env).__name__, signature))
        self._info, self._others = dict(env.dynamics.info), dict[Any, _KernelRunner]()
        for name in ("dynamics", *RUN_BY_THE_KERNEL):
            self.kernel.metadata.assumptions.add(type(env), name, getattr(type(env), name))
        self._laid_out: Arrays | None = None
        self._bind(columns)

    def _specialisation(self, columns: Columns, options: Any) -> Specialisation:
        strings = tuple(
            (name, tuple(dict.fromkeys(getattr(each, name) for each in (self._defaults, options))))
            for name, kind in scalar_fields(None if options is None else type(options)).items()
            if kind is str
        )
        known = columns.known_values(with_switches=self._is_fast)
        return Specialisation(columns.varies, known, strings, columns.table_types())

    def _bind(self, columns: Columns) -> None:
        if self._laid_out is not columns.tables:
            blocks: list[Array] = []
            pairs = zip(columns.tables, self.job.signature.specialisation.tables, strict=True)
            self._words = tuple(tables.lay_out(*pair, blocks) for pair in pairs)
            self._laid_out, self._blocks = columns.tables, blocks
        self.arrays = KernelArrays(
            *(columns.states, columns.elapsed_steps, columns.ended, columns.generators.words),
            *(columns.scalars, record_words(self._defaults), self._words),
        )

    def take_over(self, columns: Columns, options: Any) -> bool:
        """Go on with changed columns, or return False if they need another kernel."""
        if self._specialisation(columns, options) != self.job.signature.specialisation:
            return False
        self._bind(columns)
        return True

    def knows_strings_of(self, options: Any) -> bool:
        """Tell whether the kernel can take these options."""
        known = self.job.signature.specialisation.options
        return all(getattr(options, name) in values for name, values in known)

    def find_change(self) -> str | None:
        """Name something that the kernel was made from, and that has changed since."""
        for each in (self, *self._others.values()):
            if changes := each.kernel.metadata.assumptions.find_changes():
                return str(changes[0])
            if each.memory.is_outdated():
                return "A global list, dict or object"
        return None if self._info == self._env.dynamics.info else "dynamics.info"

    def for_actions(self, actions: UncastActions) -> Any:
        """Return the runner for these actions' transition, which is compiled at its first use."""
        if actions.transition not in self._others:
            signature = self.job.signature._replace(
                dynamics=dataclasses.replace(
                    self.job.signature.dynamics, transition=actions.transition
                ),
                action_dtypes=tuple(each.dtype for each in actions),
            )
            self._others[actions.transition] = _KernelRunner(DynamicsJob(self.job.name, signature))
        return self._others[actions.transition]

    def run_all(
        self, scheduler: Scheduler, command: int, arrays: KernelArrays, outputs: Arrays
    ) -> None:
        """Run a command that takes no actions."""
        try:
            scheduler.run(
                partial(self.run, command), arrays, 0, self._no_actions, _NO_RESULTS, outputs
            )
        finally:
            if self.has_deferred_calls:
                self.make_deferred_calls()
