"""Where the envs of a compiled class are, and the kernel that fits them.

Each env has its Python object too. That is brought up to date for what only Python can do, such as
a seeded reset, rendering or a snapshot, and goes back into memory before the next step.
"""

import contextlib
import copy
import functools
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np

from gymcore._internal.references import is_read_only
from gymcore._internal.rewards import reward_space_of, shape_of
from gymcore.core import Env
from gymcore.spaces import Space
from gymcore.spaces.batched_spaces import batch_space
from gymcore.spaces.batched_values import assemble, iterate, leaves
from gymcore.vector.array_vector_env import Own
from gymcore.vector.block import EnvBlock
from gymcore.vector.vector_env import AutoresetMode
from gymcore_compiler.batch import verdicts
from gymcore_compiler.batch.interface import Arrays, ArrayTypes, CheckedActions, need_objects
from gymcore_compiler.batch.objects import layers
from gymcore_compiler.batch.objects.chains import ChainGrowth
from gymcore_compiler.batch.objects.finalisers import find_dropped
from gymcore_compiler.batch.objects.held_arrays import HeldArrays
from gymcore_compiler.batch.objects.holders import Holders, with_contents
from gymcore_compiler.batch.objects.job import ClassJob
from gymcore_compiler.batch.objects.runner import ClassRunner
from gymcore_compiler.batch.objects.signature import MASK_METHODS, Signature
from gymcore_compiler.batch.objects.tables import SharedTables, used_elsewhere
from gymcore_compiler.batch.objects.undo import restore_global_generators, restore_on_exit
from gymcore_compiler.batch.observations import ObservationColumns
from gymcore_compiler.batch.recompiles import Recompiles
from gymcore_compiler.batch.trial import COUNT, Sides, Trial
from gymcore_compiler.errors import Unsupported
from gymcore_compiler.runtime.assumptions import Key
from gymcore_compiler.runtime.matching import TypeMismatch
from gymcore_compiler.runtime.metadata import Kernel, NotCompiled
from gymcore_compiler.runtime.objects import across_bridges
from gymcore_compiler.runtime.reader import Reader

_CALLS_BEFORE_COMPILING = 3


def _stack_masks(masks: list[Any]) -> Any:
    return np.array(masks) if all(type(each) is not tuple for each in masks) else masks


def spaces_of(env: Env) -> tuple[Space, Space, tuple[int, ...]]:
    """Return an env's spaces, and the shape of its rewards."""
    return env.action_space, env.observation_space, shape_of(reward_space_of(env))


def written_tables(envs: Sequence[Env], tables: dict[str, Any]) -> set[str]:
    """Return the names of the first env's arrays that any env may change, or that no step reads."""
    env, targets = envs[0], list(map(across_bridges, envs))
    target, spaces = targets[0], spaces_of(env)
    layers.prepare(target)
    remove_generator = layers.add_generators(targets)
    dtypes = tuple(leaf.dtype for leaf, _ in leaves(env.action_space))
    masks = tuple(name for name in MASK_METHODS if layers.is_plain_method(target, name))
    try:
        job = ClassJob(targets, Signature(*spaces, dtypes, masks), tables)
        facts = job.facts(uses_cache=len(envs) == 1)  # which goes by the first env
    except NotCompiled:
        return set(tables)
    finally:
        remove_generator()
    # What stays in Python, such as `render`, may write into any table that it touches.
    touched = used_elsewhere(map(type, layers.layers_of(env)), facts["lines"])
    return {*facts["unshared_tables"], *(touched & tables.keys())}


class ClassState:
    """The envs in `block`, as Python's objects or in a kernel's memory.

    `build` makes more like them, for the trial. The trial's own are `like` the envs that it is for.
    """

    tables: SharedTables | None = None
    _holders: Holders | None = None
    _has_lent_spaces = False
    #: Whether it has compiled since `_holders` counted.
    _has_compiled_again = False
    #: Whether the program may have got hold of arrays since `_held` was found.
    _has_exchanged_arrays = False
    _held: HeldArrays | None = None
    #: The envs' own objects that their constructors have left where the program can reach them.
    _registered: Sequence[Any] = ()
    #: The frozen dataclasses that the program holds, and that memory watches.
    _held_records: Sequence[Any] = ()
    #: What a trial's envs have in common with the env that they are copies of.
    _kept: Sequence[Any] = ()
    #: The ids of the objects that the program may hold, since compiled code does not use them.
    _unused_held: frozenset[int] = frozenset()

    def __init__(
        self,
        block: EnvBlock,
        build: Callable[[], Env] | None,
        step_limit: int | None = None,
        like: "ClassState | None" = None,
        keeps_final: bool = False,
    ) -> None:
        self._keeps: Own = like._keeps if like else Own.FINALS if keeps_final else Own.NOTHING
        self._block, self.prototype, self.count = block, block.envs[0], len(block.envs)
        self._targets = list(map(across_bridges, block.envs))
        self._spaces = spaces_of(self.prototype)
        self._build, self._step_limit = build, step_limit
        self._recompiles: Recompiles = copy.copy(like._recompiles) if like else Recompiles()
        self._action_dtypes = tuple(leaf.dtype for leaf, _ in leaves(self._spaces[0]))
        self._methods = tuple(
            name for name in MASK_METHODS if layers.is_plain_method(self._targets[0], name)
        )
        self._python_leaves: tuple[int, ...] = like._python_leaves if like else ()
        if like is not None:
            self._action_dtypes, self._methods = like._action_dtypes, like._methods
        self._calls = Counter[str]()
        #: The methods that have returned numbers or arrays, which alone are worth compiling.
        self._plain_methods = {"reset"}
        #: Those that have been compiled, and are to run in Python all the same.
        self._python_methods = set[str]()
        self._kernel: Kernel | None = None if like is None else like._kernel
        self._runner: ClassRunner | None = None
        self._is_python_current = True
        #: That of the latest kernel, which may be outdated.
        self._digest: str | None = None
        self.elapsed_steps, self.ended = np.zeros(self.count, np.int64), np.zeros(self.count, bool)
        self.started = False
        self._growth = ChainGrowth()
        self._bare, self._reward_codes = np.ones(self.count, bool), np.zeros(self.count, np.uint8)
        self._prepare()
        self._columns = ObservationColumns(self._spaces[1])
        shapes = self._columns.array_types(self.count)
        self._observations = [np.zeros(*each) for each in shapes]
        # One output more than the observation has says that there are infos.
        self.output_types: ArrayTypes = [*shapes, ((0,), np.dtype(bool))]

    def _prepare(self) -> ClassRunner:
        """Return the envs in memory, after compiling them if their types or their code are new."""
        assumptions = self._kernel and self._kernel.metadata.assumptions
        if assumptions and (changes := assumptions.find_changes()):
            self._recompiles.note_changes(changes)
            self._recompile()
        runner = self._runner
        if runner is not None and (
            (runner.memory.is_watching and runner.memory.is_outdated())
            or (self._held is not None and self._held.have_changed())
            or (runner.print_options and runner.print_options != np.get_printoptions())
        ):
            del runner
            self._to_python()
        if self._runner is not None:
            return self._runner
        remove_generators = layers.add_generators(self._targets)
        try:
            return self._new_runner()
        finally:
            if not self.started:  # each copy of a new batch draws its own seeds
                remove_generators()

    def _new_runner(self) -> ClassRunner:
        for target in self._targets:
            layers.prepare(target)
        self._watch_held_arrays()
        self._runner = self._put_in_memory(self._kernel) or self._compile()
        memory = self._runner.memory
        if self._holders is not None or self._has_lent_spaces:
            memory.watch_held_spaces(self._targets)
        if changing := memory.watch_objects(self._registered):
            self._to_python()
            problem = f"something outside the env, such as a global list, has its {changing}"
            raise self._job(frozenset()).refusal(Unsupported(f"{problem}, which would go stale"))
        if (
            not all(map(is_read_only, self._held_records))
            or memory.watch_objects(with_contents(self._held_records))
            or (self._unused_held and not self._unused_held.isdisjoint(memory.used_ids()))
        ):
            self._to_python()
            need_objects("an object that its steps have begun to use")
        every = [layer for each in self._targets for layer in layers.layers_of(each)]
        if self._build is not None and (name := find_dropped(memory, every)):
            self._to_python()
            problem = f"a step may let go of a {name}, which has a finaliser or a weak reference"
            raise self._job(frozenset()).refusal(Unsupported(problem))
        return self._runner

    def _watch_held_arrays(self) -> None:
        if self._has_exchanged_arrays:
            self._held, self._has_exchanged_arrays = None, False
            held = HeldArrays(self._references())
            self._held = held if held.arrays else None
        if self._held is not None:
            self._held.start()

    def _put_in_memory(self, kernel: Kernel | None) -> ClassRunner | None:
        try:
            return None if kernel is None else ClassRunner(kernel, self._targets)
        except TypeMismatch:
            return None

    @property
    def job(self) -> ClassJob:
        """What a kernel for the Python objects is made from."""
        layers.add_generators(self._targets)
        return self._job(self._recompiles.varying)

    def _job(self, varying: frozenset[Key]) -> ClassJob:
        signature = Signature(
            *self._spaces,
            self._action_dtypes,
            self._methods,
            self._python_leaves,
            self._keeps,
            layers.has_reset_defaults(self._targets[0]),
        )
        return ClassJob(self._targets, signature, varying=varying)

    def _runner_for(self, varying: frozenset[Key]) -> tuple[ClassJob, ClassRunner]:
        job = self._job(varying)
        try:
            # The cache goes by the first env, and the others may hold more types.
            runner = self._put_in_memory(job.cached()) or ClassRunner(job.compile(), self._targets)
        except TypeMismatch as mismatch:
            raise job.refusal(Unsupported(str(mismatch))) from None
        return job, runner

    def _compile(self) -> ClassRunner:
        methods, self._has_compiled_again = self._methods, self._holders is not None
        if self.tables is not None:
            inner = [layers.layers_of(each)[-1] for each in self._targets]
            self.tables.unshare(inner, functools.partial(written_tables, self._block.envs))
        try:
            job, runner = self._compile_what_it_can()
        except NotCompiled:
            self._methods = methods  # which were not to blame
            raise
        self._calls.update(dict.fromkeys({*methods} - {*self._methods}, _CALLS_BEFORE_COMPILING))
        earlier, self._kernel = self._kernel, runner.kernel
        if self._build is None:
            return runner
        try:
            has_shared = bool(runner.memory.contested)
            verdicts.require_trial(job, runner.kernel, lambda: self._trial(runner), has_shared)
        except BaseException:
            self._kernel = earlier
            raise
        is_new = self._digest not in (None, runner.kernel.digest)
        self._digest = runner.kernel.digest
        self._recompiles.note_kernel(
            job.name, is_new, "it holds a value of a new type, or a new string"
        )
        return runner

    def _compile_what_it_can(self) -> tuple[ClassJob, ClassRunner]:
        while True:
            try:
                return self._recompiles.compile(self._runner_for)
            except NotCompiled:
                if not self._methods:
                    raise
                self._methods = self._methods[:-1]  # which then runs in Python

    def _trial(self, runner: ClassRunner) -> Trial:
        used = runner.memory.own_objects()
        kept = [*self._shared(runner), *layers.find_unused(self.prototype, used)]

        def build_env(stack: contextlib.ExitStack) -> Env:
            """A constructor may count its calls, or register the env, and so is the last resort."""
            if (copied := layers.copy_env(self.prototype, kept, for_trial=True)) is not None:
                for layer in layers.layers_of(copied):  # which may never be freed
                    stack.callback(getattr(layer, "__dict__", {}).clear)
                return cast(Env, copied)
            assert self._build is not None
            return stack.enter_context(self._build())

        def as_given(arrays: Arrays) -> tuple[Any, Arrays]:
            space, plain = self._spaces[0], self._python_leaves
            parts = (x.tolist() if i in plain else x.copy() for i, x in enumerate(arrays))
            actions = iterate(batch_space(space, COUNT), assemble(space, parts))
            return list(actions), CheckedActions.of(arrays, plain)

        def build(stack: contextlib.ExitStack) -> Sides:
            # With one env, there is no telling its own from what its constructor was given.
            memory = runner.memory
            shared = memory.shared_objects() if self.count > 1 else memory.all_objects()
            restore_on_exit(stack, [*shared, *kept])
            restore_global_generators(stack)
            builds = [functools.partial(build_env, stack)] * COUNT
            python, block = (EnvBlock(builds, AutoresetMode.NEXT_STEP) for _ in range(2))
            masks = {name: _stack_masks for name in self._methods if name in MASK_METHODS}
            compiled: Any = type(self)(block, None, like=self)
            compiled._kept = kept
            options: Any = {} if "reset" in self._methods else None
            convert = as_given if self._python_leaves else None
            sides = Sides(
                python, compiled, self._action_dtypes, masks, self._step_limit, options, convert
            )
            return sides._replace(seed=functools.partial(layers.seed_generators, python.envs, kept))

        return Trial(runner.kernel, build)

    def new_trial(self) -> Trial:
        """Return a comparison of this kernel with Python, on copies of the first env."""
        self._update_objects()
        return self._trial(self._prepare())

    def _recompile(self, cause: str | None = None) -> None:
        self._to_python()
        self._kernel, self._recompiles.cause = None, cause or self._recompiles.cause

    def _update_objects(self) -> None:
        """Bring the Python objects up to date."""
        if not self._is_python_current and (runner := self._runner) is not None:
            with np.printoptions(**runner.print_options):
                for index in range(self.count):
                    Reader(runner.memory, in_place=True).update(index)
        self._is_python_current = True

    def _to_python(self) -> EnvBlock:
        """Return the envs for Python to change."""
        self._update_objects()
        if (runner := self._runner) is not None:
            self._runner = None
            runner.memory.release()
        return self._block

    def _before_exchange(self) -> Holders:
        """Prepare for a call that may hand out, or be given, an object of the envs'."""
        self._to_python()
        self._holders = self._holders or Holders(self._targets, self._references())
        return self._holders

    def _references(self) -> list[Any]:
        own = self._block, self._targets, self.prototype, self.tables
        return [*own, *layers.method_caches(self.prototype)]

    def _shared(self, runner: ClassRunner | None = None) -> list[Any]:
        runner = runner or self._runner
        return [*self._kept, *(runner.memory.shared_objects() if runner else ())]

    def _is_compiled(self, name: str) -> bool:
        """Count a call of a method, and tell whether it is to run in compiled code."""
        if name in self._python_methods:
            return False
        self._calls[name] += 1
        is_due = self._calls[name] == _CALLS_BEFORE_COMPILING and name in self._plain_methods
        if is_due and name not in self._methods:
            self._methods += (name,)
            self._recompile(f"its {name}() is called often")
        if name in self._methods:
            self._prepare()  # which may leave it to Python after all
        return name in self._methods
