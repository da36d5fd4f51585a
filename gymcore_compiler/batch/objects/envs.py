"""The envs of a compiled batch, where they are instances of an ordinary class.

Each env has its Python object too. That is brought up to date for what only Python can do, such as
a seeded reset, rendering or a snapshot, and goes back into memory before the next step.
"""

import contextlib
import copy
import functools
import sys
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from gymcore._internal.checks import require_integer
from gymcore._internal.references import is_immutable
from gymcore._internal.rewards import reward_space_of, shape_of
from gymcore._internal.typing import Array
from gymcore.core import Env
from gymcore.error import DynamicsError, InvalidAction, SnapshotError
from gymcore.spaces import Space
from gymcore.spaces.actions import check_action
from gymcore.spaces.batched_spaces import batch_space
from gymcore.spaces.batched_values import assemble, iterate, leaves
from gymcore.utils.data import copy_or_share
from gymcore.vector import layout
from gymcore.vector.arguments import MAX_ENVS, ResetRequest, read_values
from gymcore.vector.block import EnvBlock
from gymcore.vector.vector_env import AutoresetMode
from gymcore_compiler.batch import verdicts
from gymcore_compiler.batch.interface import Arrays, ArrayTypes, PythonActions, need_objects, refuse
from gymcore_compiler.batch.objects import layers
from gymcore_compiler.batch.objects.chains import ChainGrowth
from gymcore_compiler.batch.objects.holders import (
    Holders,
    find_registered,
    is_plain_data,
    stays_current,
)
from gymcore_compiler.batch.objects.job import ClassJob
from gymcore_compiler.batch.objects.runner import ClassRunner, Infos
from gymcore_compiler.batch.objects.signature import (
    FINAL,
    FIRST_METHOD,
    RESET,
    RESET_WITH_OPTIONS,
    STEP,
    Signature,
)
from gymcore_compiler.batch.objects.tables import SharedTables, lock_shared, used_elsewhere
from gymcore_compiler.batch.objects.undo import restore_on_exit
from gymcore_compiler.batch.observations import ObservationColumns
from gymcore_compiler.batch.recompiles import Recompiles
from gymcore_compiler.batch.references import is_held_elsewhere
from gymcore_compiler.batch.scheduler import REFUSED, Scheduler
from gymcore_compiler.batch.trial import COUNT, Sides, Trial
from gymcore_compiler.errors import Unsupported
from gymcore_compiler.runtime.assumptions import Key
from gymcore_compiler.runtime.metadata import Kernel, NotCompiled
from gymcore_compiler.runtime.objects import across_bridges
from gymcore_compiler.runtime.reader import Reader
from gymcore_compiler.runtime.writer import TypeMismatch

# Compiled from the start, as trainers call them at every step. Others are after a few calls.
_MASK_METHODS = ("action_masks", "action_mask")
_CALLS_BEFORE_COMPILING = 3
#: Attributes that no step changes or reads.
_DESCRIPTIONS = "spec", "np_random_seed", "action_space", "observation_space"
_NEXT_STEP = AutoresetMode.NEXT_STEP
_PLAIN = int, float, np.generic, np.ndarray


def build_class_envs(
    first: Env,
    env_fn: Callable[[], Env],
    count: int,
    step_limit: int | None,
    keeps_final: bool,
    is_new: bool,
) -> "ClassEnvs":
    """Build the envs after the `first`, and compile them all. A pickle's are not new."""
    require_integer("num_envs of a compiled class", count, 1, MAX_ENVS)
    tables = SharedTables(layers.layers_of(first)[-1], functools.partial(_written_tables, first))

    def build() -> Env:
        tables.share_with(layers.layers_of(env := env_fn())[-1])
        return env

    block = EnvBlock([lambda: first, *[build] * (count - 1)], _NEXT_STEP)
    try:
        layout.require_alike(list(map(layout.EnvDescription.of, block.envs)), "same")
        envs = ClassEnvs(block, build, step_limit, keeps_final=keeps_final)
        if is_new:
            envs.require_unregistered()
        return envs
    except BaseException:
        block.close()
        raise


def _spaces_of(env: Env) -> tuple[Space, Space, tuple[int, ...]]:
    return env.action_space, env.observation_space, shape_of(reward_space_of(env))


def _written_tables(env: Env, tables: dict[str, Any]) -> set[str]:
    target, spaces = across_bridges(env), _spaces_of(env)
    layers.prepare(target)
    dtypes = tuple(leaf.dtype for leaf, _ in leaves(env.action_space))
    masks = tuple(name for name in _MASK_METHODS if layers.is_plain_method(target, name))
    try:
        facts = ClassJob([target], Signature(*spaces, dtypes, masks), tables).facts()
    except NotCompiled:
        return set(tables)
    # What stays in Python, such as `render`, may write into any table that it touches.
    touched = used_elsewhere(map(type, layers.layers_of(env)), facts["lines"])
    return {*facts["unshared_tables"], *(touched & tables.keys())}


class ClassEnvs:
    """The `CompiledEnvs` of the envs in `block`.

    `build` makes more like them, for the trial. The trial's own are `like` the envs that it is for.
    """

    keeps_action_dtypes = True
    is_following = False
    _holders: Holders | None = None
    _has_lent_spaces = False

    def __init__(
        self,
        block: EnvBlock,
        build: Callable[[], Env] | None,
        step_limit: int | None = None,
        like: "ClassEnvs | None" = None,
        keeps_final: bool = False,
    ) -> None:
        self._keeps_final: bool = like._keeps_final if like else keeps_final
        self._block, self.prototype, self.count = block, block.envs[0], len(block.envs)
        self._targets = list(map(across_bridges, block.envs))
        self._spaces = _spaces_of(self.prototype)
        self._build, self._step_limit = build, step_limit
        self._recompiles: Recompiles = copy.copy(like._recompiles) if like else Recompiles()
        self._action_dtypes = tuple(leaf.dtype for leaf, _ in leaves(self._spaces[0]))
        self._methods = tuple(
            name for name in _MASK_METHODS if layers.is_plain_method(self._targets[0], name)
        )
        self._python_leaves: tuple[int, ...] = like._python_leaves if like else ()
        if like is not None:
            self._action_dtypes, self._methods = like._action_dtypes, like._methods
        self._calls = Counter[str]()
        #: The methods that have returned numbers or arrays, which alone are worth compiling.
        self._plain_methods = {"reset"}
        self._kernel: Kernel | None = None if like is None else like._kernel
        self._runner: ClassRunner | None = None
        self._is_python_current = True
        #: That of the latest kernel, which may be outdated.
        self._digest: str | None = None
        self.elapsed_steps, self.ended = np.zeros(self.count, np.int64), np.zeros(self.count, bool)
        self.started = False
        self._growth = ChainGrowth()
        self._bare = np.ones(self.count, bool)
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
        if runner is not None and runner.memory.is_watching and runner.memory.is_outdated():
            del runner
            self._to_python()
        if self._runner is None:
            for target in self._targets:
                layers.prepare(target)
            self._runner = self._put_in_memory(self._kernel) or self._compile()
            if self._holders is not None or self._has_lent_spaces:
                self._runner.memory.watch_held_spaces(self._targets)
        return self._runner

    def _put_in_memory(self, kernel: Kernel | None) -> ClassRunner | None:
        try:
            return None if kernel is None else ClassRunner(kernel, self._targets)
        except TypeMismatch:
            return None

    @property
    def job(self) -> ClassJob:
        """What a kernel for the Python objects is made from."""
        return self._job(self._recompiles.varying)

    def _job(self, varying: frozenset[Key]) -> ClassJob:
        signature = Signature(
            *self._spaces,
            self._action_dtypes,
            self._methods,
            self._python_leaves,
            self._keeps_final,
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
        methods = self._methods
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
        def build_env() -> Env:
            assert self._build is not None
            env = self._build()
            if self._digest is not None:  # it may have been changed since
                layers.copy_state(self.prototype, env, self._shared())
            return env

        def as_given(arrays: Arrays) -> tuple[Any, Arrays]:
            space, plain = self._spaces[0], self._python_leaves
            parts = (x.tolist() if i in plain else x.copy() for i, x in enumerate(arrays))
            actions = iterate(batch_space(space, COUNT), assemble(space, parts))
            return list(actions), PythonActions.of(arrays, plain)

        def build(stack: contextlib.ExitStack) -> Sides:
            # With one env, there is no telling its own from what its constructor was given.
            memory = runner.memory
            shared = memory.shared_objects() if self.count > 1 else memory.all_objects()
            restore_on_exit(stack, shared)
            python, block = (
                stack.enter_context(contextlib.closing(EnvBlock([build_env] * COUNT, _NEXT_STEP)))
                for _ in range(2)
            )
            masks = {name: np.array for name in self._methods if name in _MASK_METHODS}
            compiled = ClassEnvs(block, None, like=self)
            options: Any = {} if "reset" in self._methods else None
            convert = as_given if self._python_leaves else None
            return Sides(
                python, compiled, self._action_dtypes, masks, self._step_limit, options, convert
            )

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
        return [self._block, self._targets, self.prototype]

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
        clocks: dict[Hashable, Array] = {"elapsed": self.elapsed_steps, "ended": self.ended}
        runner.bind({"bare": self._bare, **arrays, **observations, **clocks, **infos.arrays})
        self._is_python_current = False
        try:
            if command == STEP:
                return scheduler.step(runner.advance, lambda *_: 0, command, limit)
            return scheduler.run(runner.advance, command)
        finally:
            runner.finish(
                infos, self._methods[command - FIRST_METHOD] if command >= FIRST_METHOD else None
            )

    def _fill(self, outputs: Arrays) -> None:
        for output, observations in zip(outputs, self._observations, strict=False):
            output[...] = observations

    def note_outer_wrappers(self) -> None:
        """Have an autoreset pass None for the seed and the options, as a wrapper does."""
        self._bare[:] = False

    def prepare_reset(self, request: ResetRequest) -> ResetRequest:
        """Return the request. Only the envs can check its options."""
        for name, value in (request.options or {}).items():
            if not is_plain_data(value):  # which an env may keep, and the program go on to edit
                need_objects(name)
        return request

    def reset(
        self, scheduler: Scheduler, mask: Array | None, options: ResetRequest, outputs: Arrays
    ) -> None:
        """Reset these envs. With a seed or options, which may be anything, Python does that."""
        chosen = np.ones(self.count, bool) if mask is None else mask
        is_plain = self.started and options.seed is None and not options.options
        if is_plain and (options.options is None or self._is_compiled("reset")):
            command = RESET if options.options is None else RESET_WITH_OPTIONS
            self._infos = self._prepare().new_infos()
            arrays: dict[Hashable, Array] = {"chosen": chosen, "bare": np.zeros(self.count, bool)}
            self._run(scheduler, command, arrays, self._infos)
        else:
            block, self._infos = self._to_python(), Infos(self.count, {}, {})
            self._infos.rows = dict(block.reset(options))
            indices = np.flatnonzero(chosen)
            self._set_observations(indices, [block.observations[index] for index in indices])
            self.elapsed_steps[chosen], self.ended[chosen] = 0, False
        self.started = True
        self._fill(outputs)

    def _set_observations(self, indices: Any, observations: list[Any]) -> None:
        space = self._spaces[1]
        blank = (np.empty_like(each[: len(observations)]) for each in self._observations)
        batch = layout.stack_observations(space, observations, assemble(space, blank))
        for whole, part in zip(self._observations, self._columns.arrays(batch), strict=True):
            whole[indices] = part

    def step(
        self,
        scheduler: Scheduler,
        step_limit: int,
        actions: Arrays,
        results: Arrays,
        outputs: Arrays,
    ) -> int:
        """Reset the envs that have ended, step the others, and return how many end."""
        try:
            check_action(self._spaces[0], assemble(self._spaces[0], iter(actions)), self.count)
        except InvalidAction:
            return REFUSED
        dtypes, plain = tuple(x.dtype for x in actions), getattr(actions, "python_leaves", ())
        if (dtypes, plain) != (self._action_dtypes, self._python_leaves):
            # These decide the types of all that is computed from the actions.
            self._action_dtypes, self._python_leaves = dtypes, plain
            names = ("Python's numbers" if i in plain else str(x) for i, x in enumerate(dtypes))
            self._recompile(f"its actions have come as {', '.join(names)}")
        arrays: dict[Hashable, Array] = {("action", i): array for i, array in enumerate(actions)}
        for name, array in zip(("rewards", "terminated", "truncated"), results, strict=True):
            array.fill(0)
            arrays[name] = array
        (growth := self._growth).steps_left -= 1
        if growth.steps_left <= 0 and growth.is_due(self._prepare().memory):
            self._to_python()
        self._infos = (runner := self._prepare()).new_infos()
        if self._keeps_final:
            self._finals = runner.new_infos(FINAL)
            arrays |= self._finals.arrays
        num_ended = self._run(scheduler, STEP, arrays, self._infos, step_limit)
        self._fill(outputs)
        return num_ended

    def reset_ended(self, scheduler: Scheduler, outputs: Arrays) -> None:
        """Reset the envs that have ended, and replace their part of a step's outputs."""
        self._infos.forget(chosen := self.ended.copy())
        self._run(scheduler, RESET, {"chosen": chosen}, self._infos)
        for output, observations in zip(outputs, self._observations, strict=False):
            output[chosen] = observations[chosen]

    def restore_final_types(self, finals: Array) -> None:
        """Give the latest step's `final_obs` the types in which the envs returned them."""
        space = self._spaces[1]
        for index, leaf, value in self._finals.final_leaves():
            parts = [part for _, part in leaves(space, finals[index])]
            parts[leaf] = value
            finals[index] = assemble(space, iter(parts))
        for index, observation in self._infos.whole_finals.items():
            finals[index] = observation

    def infos(self, outputs: Arrays, mask: Array | None = None) -> dict[str, Any]:
        """Return the infos of the latest call."""
        return self._infos.batched(mask)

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
            return self._call_compiled(name)
        self._update_objects()
        if name in _DESCRIPTIONS or not layers.runs_code(self._targets[0], name):
            results = self._block.call(name, args, kwargs)
            if isinstance(results[0], Space):
                self._has_lent_spaces = True
                if self._runner and self._runner.memory.has_spaces:
                    self._to_python()  # so that the next memory finds which of them are held
            if name in _DESCRIPTIONS or all(map(is_immutable, results)):
                return results
            del results
        self._before_exchange()
        references = list(map(sys.getrefcount, self._targets))
        results = self._block.call(name, args, kwargs)
        # Compiled code would return a copy of an array that the env keeps.
        is_plain = all(isinstance(each, _PLAIN) for each in results)
        if is_plain and not is_held_elsewhere(results, lambda _: False):
            self._plain_methods.add(name)
        given = *args, *kwargs.values()
        if (
            not all(map(is_plain_data, given))
            or is_held_elsewhere(results, stays_current)
            or list(map(sys.getrefcount, self._targets)) != references
        ):
            need_objects(name, results)
        return results

    def has_attribute(self, name: str) -> bool:
        """Tell whether the envs have an attribute."""
        return self.prototype.has_wrapper_attr(name)

    def reads_attribute(self, name: str) -> bool:
        """Tell whether compiled code looks for an attribute of the outermost layer."""
        return self._kernel is not None and name in self._kernel.metadata.facts["env_type"].fields

    def require_unregistered(self) -> None:
        """Refuse new envs that have left a changing object where the program can get at it."""
        memory = self._prepare().memory
        changing = {id(memory.objects[address]) for _, address in memory.originals[-1]}
        del memory
        self._to_python()
        if name := find_registered(self._block.envs, changing, self._targets):
            problem = (
                f"a list, a dict or a global outside the env has its {name}, which would go stale"
            )
            raise self.job.refusal(Unsupported(problem))

    def copies(self, name: str) -> Iterable[Any]:
        """Return a copy of each env's attribute."""
        self._update_objects()
        block = self._to_python() if layers.runs_code(self._targets[0], name) else self._block
        return map(copy_or_share, block.call(name, (), {}))

    def take_edits(self) -> None:
        """Do nothing. Memory shares the envs' arrays, and watches what several envs have."""

    def latest_observations(self) -> Arrays | None:
        """Return the leaves of the latest observations, if there are any."""
        return tuple(map(np.copy, self._observations)) if self.started else None

    def single_envs(self) -> list[Env]:
        """Return the envs themselves."""
        self._before_exchange()
        return list(self._block.envs)

    def find_held(
        self, block: EnvBlock, roots: list[Any], is_ignored: Callable[[Any], bool]
    ) -> list[Any]:
        """Return the objects in `block` that are held elsewhere, and would go stale here."""
        holders = self._before_exchange()
        roots += self._references()
        return holders.find_new(block, roots, self._kernel, is_ignored)

    def resume(
        self, envs: Sequence[Env], observations: Sequence[Any], ended: Sequence[bool]
    ) -> None:
        """Go on from the envs, as Python has left them."""
        holders = self._before_exchange()
        if holders.has_new_methods(self._targets):
            refuse("replace a method of one env")
        if any(_spaces_of(env) != self._spaces for env in envs):
            refuse("change its spaces")
        self.copy_from_envs(envs, observations, ended)
        if not holders.are_usual(self._prepare().memory.contested, self._kernel):
            self._to_python()
            refuse("change an object that its envs share")

    def _is_compiled(self, name: str) -> bool:
        """Count a call of a method, and tell whether it is to run in compiled code."""
        self._calls[name] += 1
        is_due = self._calls[name] == _CALLS_BEFORE_COMPILING and name in self._plain_methods
        if is_due and name not in self._methods:
            self._methods += (name,)
            self._recompile(f"its {name}() is called often")
        if name in self._methods:
            self._prepare()  # which may leave it to Python after all
        return name in self._methods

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
        undo = self._block.set_attr(name, each)
        self._recompiles.cause = f"{name!r} has been set to a value of a new type, or a new string"
        try:
            self._prepare()
        except DynamicsError:
            undo()
            raise
        finally:
            self._recompiles.cause = None
        if not all(map(is_plain_data, each)):
            self._to_python()
            need_objects(name, ())

    def render(self, count: int) -> list[Any]:
        """Return the frames of the first `count` envs."""
        return [env.render() for env in self._to_python().envs[:count]]

    def save(self) -> dict[str, Any]:
        """Return a snapshot of each env, with its clock and its last observation."""
        self._update_objects()
        arrays = {"elapsed_steps": self.elapsed_steps, "ended": self.ended}
        own = {"observations": self._observations, "started": self.started}
        return {"envs": self._block.snapshots(), **arrays, **own}

    def load(self, saved: dict[str, Any]) -> None:
        """Take over the result of `save`."""
        if "envs" not in saved:
            raise SnapshotError("the snapshot is of compiled dynamics, and these envs are a class")
        self._to_python().restore(saved["envs"])
        lock_shared([layers.layers_of(each)[-1] for each in self._targets[:2]])
        self.elapsed_steps[:], self.ended[:] = saved["elapsed_steps"], saved["ended"]
        for whole, part in zip(self._observations, saved["observations"], strict=True):
            whole[...] = part
        self.started = saved["started"]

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
            layers.copy_state(env, target, shared)
            if env.has_wrapper_attr("_elapsed_steps"):
                self.elapsed_steps[index] = env.get_wrapper_attr("_elapsed_steps")
        self._set_observations(slice(None), list(observations))
        self.ended[:], self.started = ended, True

    def _shared(self) -> list[Any]:
        return [] if self._runner is None else self._runner.memory.shared_objects()

    def close(self) -> None:
        """Close each env, in the state that it has reached."""
        try:
            self._update_objects()
        finally:
            self._block.close()
