"""The kernel for some dynamics as they are now, with the arrays that it is called on."""

import dataclasses
from functools import partial
from typing import Any

import numpy as np

from gymcore._internal.typing import Array
from gymcore.dynamics.records import field_kinds, read_options
from gymcore_compiler.batch.columns import tables
from gymcore_compiler.batch.columns.job import DynamicsJob
from gymcore_compiler.batch.columns.parameters import odd_defaults
from gymcore_compiler.batch.columns.plan import option_words, scalar_fields
from gymcore_compiler.batch.columns.signature import STEP, KernelArrays, Signature, Specialisation
from gymcore_compiler.batch.columns.storage import Columns
from gymcore_compiler.batch.eligibility import members_of
from gymcore_compiler.batch.interface import Arrays, action_types, allocate
from gymcore_compiler.batch.scheduler import Scheduler
from gymcore_compiler.errors import Unsupported
from gymcore_compiler.runtime.assumptions import Change, Key, look_up
from gymcore_compiler.runtime.matching import TypeMismatch
from gymcore_compiler.runtime.metadata import Kernel
from gymcore_compiler.runtime.runner import Runner

_NO_RESULTS = np.empty(0), np.empty(0, bool), np.empty(0, bool)


def _strings_in(name: str, *records: Any) -> list[str]:
    return [value for each in records if type(value := getattr(each, name)) is str]


class KernelRunner(Runner):
    """A kernel of dynamics, with the globals that it reads."""

    def __init__(self, job: DynamicsJob) -> None:
        try:
            if not ((kernel := job.cached()) and self._load(kernel)):
                super().__init__(job.compile())
        except TypeMismatch as mismatch:
            raise job.refusal(Unsupported(str(mismatch))) from None
        metadata = self.kernel.metadata
        self.job, self.has_deferred_calls = job, bool(metadata.events)
        #: Tells whether the names that the kernel was made from are bound as they were.
        self.hold = metadata.assumptions.hold

    def _load(self, kernel: Kernel) -> bool:
        try:
            super().__init__(kernel)
        except TypeMismatch:
            return False
        return True

    @property
    def state_codes(self) -> set[tuple[int, int]]:
        """The rows of the states, with each code that the kernel knows there."""
        codes: set[tuple[int, int]] = self.kernel.metadata.facts["state_codes"]
        return codes

    def find_changes(self) -> list[Change]:
        """Return the names that the kernel was made from, and that have changed since."""
        return self.kernel.metadata.assumptions.find_changes()

    def take_edits(self) -> bool:
        """Take over the edits to global objects, or return False if they need another kernel."""
        return not self.memory.is_outdated() or self._load(self.kernel)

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


class DynamicsRunner(KernelRunner):
    """Compiles the rules for the values in `columns`, and for the strings in `options`.

    `codes` has further rows of the states, each with the code of a class that it may hold.
    """

    def __init__(
        self, columns: Columns, options: Any, is_fast: bool, codes: Any, varying: frozenset[Key]
    ) -> None:
        env, self._is_fast = columns.prototype, is_fast
        self._defaults = read_options(env.dynamics.options, None)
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
            tuple(sorted({*columns.unusual_codes(), *codes})),
        )
        super().__init__(DynamicsJob(type(env).__name__, signature, varying))
        #: The rules of the infos, and those that they were.
        self.info, self.known_info = env.dynamics.info, dict(env.dynamics.info)
        #: The runners for other types of actions, by their transitions.
        self.others: dict[Any, KernelRunner] = {}
        assumptions = self.kernel.metadata.assumptions
        assumptions.add(type(env), "dynamics", type(env).dynamics)
        for name in members_of(type(env)):
            assumptions.add_look_up(type(env).__mro__, name)
        if env.dynamics.options is not None:
            build = look_up(env.dynamics.options, "__init__")
            assumptions.add(env.dynamics.options, "__init__", build)
            for name in ("__defaults__", "__kwdefaults__"):
                assumptions.add(build, name, look_up(build, name))
        self.hold = assumptions.hold
        #: The outputs that are infos whose dtype varies.
        self.varying_infos: set[int] = self.kernel.metadata.facts.get("varying_infos", set())
        self._laid_out: Arrays | None = None
        self._watched = self._find_watched()
        self.bind(columns)

    def _specialisation(self, columns: Columns, options: Any) -> Specialisation:
        record = None if options is None else type(options)
        strings = tuple(
            (name, tuple(dict.fromkeys(_strings_in(name, self._defaults, options))))
            for name, kind in scalar_fields(record).items()
            if kind is str
        )
        known = columns.known_values(with_switches=self._is_fast)
        return Specialisation(
            columns.varies,
            known,
            strings,
            columns.table_types(),
            tuple(odd_defaults(record).items()),
        )

    def _find_watched(self) -> Array:
        lists = self.memory.watch.as_words()
        #: Whether a step must ask `memory.is_outdated`, as the kernel cannot tell.
        self.asks_memory = lists is None or bool(self.kernel.metadata.variables)
        rows = [self.kernel.metadata.assumptions.code_words(), *(lists or ())]
        return np.ascontiguousarray(np.concatenate(rows))

    def bind(self, columns: Columns) -> None:
        """Go on with these columns, whose parameters the kernel must be able to take."""
        if self._laid_out is not columns.tables:
            blocks: list[Array] = []
            kinds = self.job.signature.specialisation.tables
            each = zip(columns.tables, columns.table_codes.values(), kinds, strict=True)
            self._words = tuple(tables.lay_out(*x, self.kernel.metadata, blocks) for x in each)
            self._laid_out, self._blocks = columns.tables, blocks
        self.arrays = KernelArrays(
            *(columns.states, columns.elapsed_steps, columns.ended, columns.generators.words),
            *(columns.scalars, option_words(self._defaults), columns.state_codes),
            self._watched,
            np.zeros((len(columns.plan.outputs), columns.count), np.uint16),
            self._words,
        )

    def take_over(self, columns: Columns, options: Any) -> bool:
        """Go on with changed columns, or return False if they need another kernel."""
        if self._specialisation(columns, options) != self.job.signature.specialisation:
            return False
        if not self.state_codes.issuperset(columns.unusual_codes()):
            return False
        self.bind(columns)
        return True

    def knows_strings_of(self, options: Any) -> bool:
        """Tell whether the kernel can take these options."""
        known = self.job.signature.specialisation.options
        return all(x in values for name, values in known for x in _strings_in(name, options))

    def find_changes(self) -> list[Change]:
        """Return the names that the kernels were made from, and that have changed since."""
        changes = super().find_changes()
        changes += [change for each in self.others.values() for change in each.find_changes()]
        return changes + [Change(None, "dynamics.info", None)] * (self.info != self.known_info)

    def take_edits(self) -> bool:
        """Take over the edits to global objects, or return False if they need other kernels."""
        if not super().take_edits():
            return False
        if not np.array_equal(found := self._find_watched(), self._watched):
            self._watched, self.arrays = found, self.arrays._replace(watched=found)
        return all(each.take_edits() for each in self.others.values())

    def for_transition(self, transition: Any, varying: frozenset[Key]) -> KernelRunner:
        """Return a runner for another transition, which takes float64 actions."""
        old = self.job.signature
        signature = old._replace(
            dynamics=dataclasses.replace(old.dynamics, transition=transition),
            action_dtypes=(np.dtype(np.float64),),
            state_codes=tuple(sorted(pair for pair in self.state_codes if pair[1])),
        )
        return KernelRunner(DynamicsJob(self.job.name, signature, varying))

    def run_all(
        self,
        scheduler: Scheduler,
        command: int,
        arrays: KernelArrays,
        outputs: Arrays,
        is_quiet: bool = False,
    ) -> None:
        """Run a command that takes no actions. One that `is_quiet` neither prints nor warns."""
        try:
            scheduler.run(
                partial(self.run, command), arrays, 0, self._no_actions, _NO_RESULTS, outputs
            )
        finally:
            if self.has_deferred_calls:
                self.make_deferred_calls(is_quiet)
