"""The envs of a compiled batch, when they are written as `Dynamics`."""

import copy
import dataclasses
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import numpy as np

from gymcore._internal.references import ObjectGraph, is_immutable
from gymcore._internal.typing import Array
from gymcore.core import Env
from gymcore.dynamics import values as states
from gymcore.dynamics.records import read_options
from gymcore.error import DynamicsError, NeedsSingleEnvs
from gymcore.spaces.batched_values import leaves, stack_values
from gymcore.vector.arguments import ResetRequest, read_values
from gymcore.vector.block import EnvBlock
from gymcore.vector.vector_env import AutoresetMode
from gymcore_compiler.batch import verdicts
from gymcore_compiler.batch.columns import attributes, saving
from gymcore_compiler.batch.columns.followed import Followed
from gymcore_compiler.batch.columns.number_classes import common_dtype
from gymcore_compiler.batch.columns.plan import Plan, record_words
from gymcore_compiler.batch.columns.runner import DynamicsRunner, KernelRunner
from gymcore_compiler.batch.columns.signature import CHECK, RESET, RESET_ENDED, STEP
from gymcore_compiler.batch.columns.storage import SPACES, Columns
from gymcore_compiler.batch.columns.typed_actions import UncastActions
from gymcore_compiler.batch.eligibility import check_class
from gymcore_compiler.batch.interface import START_AGAIN, Arrays, allocate, need_objects
from gymcore_compiler.batch.recompiles import Recompiles
from gymcore_compiler.batch.scheduler import REFUSED, Scheduler
from gymcore_compiler.batch.trial import COUNT, Sides, Trial
from gymcore_compiler.compilation import Job
from gymcore_compiler.errors import InternalError
from gymcore_compiler.runtime.metadata import NotCompiled

_LOOK_UPS = "get_wrapper_attr", "has_wrapper_attr"


def _as_uncast(env: Any, dynamics: Any, arrays: Arrays) -> tuple[Any, Arrays]:
    """Return actions that take the transition of these dynamics, for Python and for a kernel."""
    uncast = UncastActions(arrays)
    uncast.transition = dynamics.transition
    is_for_lists = env.dynamics.transition_by_type[np.float64] is not dynamics.transition
    return arrays[0].tolist() if is_for_lists else arrays[0].copy(), uncast


class DynamicsEnvs:
    """`CompiledEnvs` for a `DynamicsEnv`: its columns, and the kernel that runs its rules."""

    keeps_action_dtypes = False
    #: Whether these are a trial's envs, which keep the kernel and the parameters that they have.
    _is_on_trial = False

    def __init__(self, columns: Columns, is_fast: bool, step_limit: int | None) -> None:
        self._followed, self.is_following = Followed(), False
        self.prototype, self._is_fast, self._step_limit = columns.prototype, is_fast, step_limit
        self._use_columns(columns)
        #: The options of the latest reset, whose strings the kernel knows beside the defaults.
        self._options = read_options(self.prototype.dynamics.options, None)
        self._compiled: DynamicsRunner | None = None
        self._recompiles = Recompiles()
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

        def build(_: ExitStack) -> Sides:
            few = Columns(self.prototype, plan, COUNT)
            few.take_parameters(columns, np.linspace(0, columns.count - 1, COUNT, dtype=int))
            # These stand for the batch's own env, so they are not closed.
            python = EnvBlock(
                [partial(few.detach, i) for i in range(COUNT)], AutoresetMode.NEXT_STEP
            )
            compiled = DynamicsEnvs(few, self._is_fast, None)
            compiled._compiled, compiled._is_on_trial = copy.copy(main), True
            compiled._compiled.bind(few)
            is_usual = options == read_options(self.prototype.dynamics.options, None)
            return Sides(
                python,
                compiled,
                signature.action_dtypes,
                {"full_state": numbers},
                self._step_limit,
                None if is_usual else dataclasses.asdict(options),
                None if runner is main else partial(_as_uncast, self.prototype, signature.dynamics),
                may_drift=self._is_fast,
            )

        verdicts.require_trial(runner.job, runner.kernel, lambda: Trial(runner.kernel, build))

    @property
    def elapsed_steps(self) -> Array:
        """The steps of each env's episode so far."""
        return self.columns.elapsed_steps

    @property
    def ended(self) -> Array:
        """Which envs await a reset."""
        return self.columns.ended

    @property
    def started(self) -> bool:
        """Whether the envs have ever been reset."""
        return self.columns.started

    def note_outer_wrappers(self) -> None:
        """Do nothing, as the defaults of `reset` are None."""

    def prepare_reset(self, request: ResetRequest) -> Array:
        """Check the options, seed the envs, and return the `options` for `reset`."""
        options = read_options(self.prototype.dynamics.options, request.options)
        check_class(self.prototype)
        runner = self._runner
        if request.mask is not None and (runner.memory.is_watching or runner.find_changes()):
            self._keep_observations()
        self._follow_changes(keeps_states=request.mask is not None)
        if self._is_stale or not self._runner.knows_strings_of(options):
            before, self._options = self._options, options
            try:
                self._take_over(self.columns)
            except (DynamicsError, NeedsSingleEnvs):
                self._options = before
                raise
        self.columns.generators.seed(request)
        return record_words(options)

    def reset(
        self, scheduler: Scheduler, mask: Array | None, options: Any, outputs: Arrays
    ) -> None:
        """Reset these envs, or all. The others' outputs get their latest observations."""
        columns = self.columns
        chosen = np.ones(columns.count, bool) if mask is None else mask
        runner = self._runner
        arrays = runner.arrays._replace(ended=chosen.copy(), options=options)
        runner.run_all(scheduler, RESET, arrays, outputs)
        columns.ended &= ~chosen
        columns.started = True
        if mask is None:
            self._followed.forget_states()
            self._note_observations(outputs)
            return
        self._renew_states()
        if columns.observations is not None:
            for output, latest in zip(outputs, columns.observations, strict=False):
                output[~mask] = latest[~mask]
            columns.observations = tuple(map(np.copy, outputs[: len(columns.observations)]))

    def step(
        self,
        scheduler: Scheduler,
        step_limit: int,
        actions: Arrays,
        results: Arrays,
        outputs: Arrays,
    ) -> int:
        """Reset the envs that have ended, step the others, and return how many end."""
        runner: Any = self._compiled or self._runner
        if (
            not runner.hold()
            or self._is_stale
            or runner.info != runner.known_info
            or (runner.asks_memory and runner.memory.is_outdated())
        ):
            if self._is_stale:
                self._take_over(self.columns)
                return START_AGAIN
            if self._follow_changes(keeps_states=True):
                return START_AGAIN
        if type(actions) is UncastActions:
            runner = self._runner_for(actions)
            is_outdated = runner.find_changes() or runner.memory.is_outdated()
            if is_outdated and self._follow_changes(keeps_states=True):
                return START_AGAIN
        columns, arrays = self.columns, self._compiled.arrays  # type: ignore[union-attr]
        try:
            if scheduler.is_serial:
                num_ended: int = runner.step_all(
                    columns.count, arrays, step_limit, actions, results, outputs
                )
            else:
                step, check = partial(runner.run, STEP), partial(runner.run, CHECK)
                num_ended = scheduler.step(
                    step, check, arrays, step_limit, actions, results, outputs
                )
        finally:
            if runner.has_deferred_calls:
                runner.make_deferred_calls()
        if num_ended == REFUSED:  # for a bad action, or for a change in what it watches
            has_changed = self._follow_changes(keeps_states=True)
            return START_AGAIN if has_changed or self._runner.arrays is not arrays else REFUSED
        columns.observations = None
        if runner.memory.arrays:
            self._note_observations(outputs)
        if self.is_following:
            self._followed.note_step()
            self.is_following = bool(self._followed)
        return num_ended

    def reset_ended(self, scheduler: Scheduler, outputs: Arrays) -> None:
        """Reset the envs that have ended, and replace their part of a step's outputs."""
        self._runner.run_all(scheduler, RESET_ENDED, self._runner.arrays, outputs)
        self._note_observations(outputs)

    def _note_observations(self, outputs: Arrays) -> None:
        """Keep them if they may come from a global array, which can be edited without notice."""
        arrays, own = self._runner.memory.arrays, outputs[: len(outputs) - len(self._info_keys)]
        self.columns.observations = tuple([each.copy() for each in own]) if arrays else None

    def restore_final_types(self, finals: Array) -> None:
        """Do nothing, as a single env casts its observations too."""

    def infos(self, outputs: Arrays, mask: Array | None = None) -> dict[str, Any]:
        """Return the infos of all envs, or a copy of those of some."""
        infos = {}
        for index, key in self._info_keys:
            if mask is None:
                infos[key], infos[f"_{key}"] = outputs[index], self._everyone.copy()
            else:
                infos[key], infos[f"_{key}"] = outputs[index].copy(), mask.copy()
                infos[key][~mask] = 0
        for index in self._runner.varying_infos if infos else ():
            dtypes = self._runner.arrays.info_dtypes[index]
            if bits := int(np.bitwise_or.reduce(dtypes if mask is None else dtypes[mask])):
                key = str(self.columns.plan.outputs[index].key)
                infos[key] = infos[key].astype(common_dtype(bits), copy=False)
        if (types := self.prototype.dynamics.reset_info_types) is not None:
            steps = self.columns.elapsed_steps if mask is None else self.columns.elapsed_steps[mask]
            if len(steps) and not (steps[0] or steps.any()):  # sync widens a reset's among steps'
                infos |= {key: infos[key].astype(types[key]) for key in types if key in infos}
        return infos

    def call(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Iterable[Any]:
        """Return each env's attribute, or the result of calling it."""
        columns, followed = self.columns, self._followed
        if name in _LOOK_UPS and len(args) == 1 and hasattr(columns.load(0), args[0]):
            if name == "has_wrapper_attr":
                return [True] * columns.count
            if not attributes.is_method(columns, args[0]):
                return self.call(args[0], (), {})
        if attributes.is_method(columns, name):
            with self._changing():
                results = attributes.call_method(columns, name, args, kwargs)
            self._renew_states()
            return results
        if (known := (followed.states | followed.tables).get(name)) is not None:
            if name in followed.tables:  # which the program holds again
                followed.add_table(name, known)
                self.is_following = True
            return known * (columns.count // len(known))
        if (kept := attributes.kept_objects(columns, name)) is not None:
            return kept
        if not attributes.is_state(columns, name) or attributes.changes_in_place(columns, name):
            return [x if is_immutable(x) else need_objects(name) for x in self.copies(name)]
        values = list(self.copies(name))
        if not all(map(is_immutable, values)):
            followed.add_state(name, values)
            self.is_following = True
        return values

    def has_attribute(self, name: str) -> bool:
        """Tell whether the envs have an attribute."""
        return hasattr(self.columns.load(0), name)

    def reads_attribute(self, name: str) -> bool:
        """Return False, as the rules see only the parameters."""
        return False

    def copies(self, name: str) -> Iterable[Any]:
        """Return a copy of each env's attribute."""
        return attributes.get_attr(self.columns, name)

    def set_attr(self, name: str, values: Any) -> None:
        """Give each env its entry of a list or a tuple, or give all of them any other value."""
        columns = self.columns
        each = list(read_values(columns.count, name, values) or [values])
        each = each[:1] if all(value is each[0] for value in each) else each
        is_copied = not attributes.is_plain(columns, name)  # of which the columns keep the object
        editable = {type(x): x for x in each if not is_immutable(x)} if is_copied else {}
        with self._changing():
            attributes.set_attr(columns, name, values)
        self._followed.forget(name)
        self._renew_states()
        if not editable:
            return
        is_kept = all(attributes.is_followable(self.columns, name, x) for x in editable.values())
        if attributes.changes_in_place(columns, name):
            need_objects(name)
        elif attributes.is_state(columns, name):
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
                attributes.set_attr(
                    self.columns, name, values * (self.columns.count // len(values))
                )

        self._followed.write_edits(write)

    def _renew_states(self) -> None:
        self._followed.renew_states(lambda name: list(self.copies(name)))

    def latest_observations(self) -> Arrays | None:
        """Return the leaves of the latest observations, if there are any."""
        self._keep_observations()
        return self.columns.observations

    def single_envs(self) -> list[Env]:
        """Return single envs, which have the very objects that are being followed."""
        envs = list(map(self.columns.detach, range(self.columns.count)))
        for name, values in self._followed.tables.items():
            for index, env in enumerate(envs):
                setattr(env, name, values[index % len(values)])
        if states := self._followed.states:
            for index, env in enumerate(envs):
                env._rule_state, env._lent = (
                    None,
                    (env._rule_state, {k: v[index] for k, v in states.items()}),
                )
        self._followed.forget_states()
        return list(envs)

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
        kept = (
            *self._followed.tables.values(),
            *self.columns.extras.values(),
            self.columns.borrowed,
        )
        ids = {id(each) for values in kept for each in values}
        roots.append(block)
        graph = ObjectGraph(roots, lambda each: id(each) in ids or is_ignored(each))
        return [graph.objects[key] for key in graph.outside_references() if key != id(block)]

    def resume(
        self, envs: Sequence[Env], observations: Sequence[Any], ended: Sequence[bool]
    ) -> None:
        """Go on from the result of `single_envs`."""
        tables = self._followed.tables
        self.copy_from_envs(envs, observations, ended)
        for name in SPACES:
            self.columns.spaces(name)[:] = [getattr(env, name) for env in envs]
        for name, values in tables.items():
            self._followed.add_table(name, values)
        self.is_following = bool(self._followed)

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """Follow a change to the columns, or undo one for which the rules do not compile."""
        self._keep_observations()
        before = vars(self.columns) | {"extras": dict(self.columns.extras)}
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
                self._runner.run_all(Scheduler(1, columns.count), RESET, none_ended, outputs)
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

    def render(self, count: int) -> list[Any]:
        """Return the frames of the first `count` envs."""
        return [self.columns.load(index).render() for index in range(count)]

    def close(self) -> None:
        """Close the env that stands for all."""
        self.prototype.close()

    def save(self) -> dict[str, Any]:
        """Return the envs' state as plain data."""
        return saving.save(self.columns)

    def load(self, saved: dict[str, Any]) -> None:
        """Take over the result of `save`."""
        self._take_over(saving.load(self.columns, saved))
        self._followed = Followed()

    def copy_to_envs(self, envs: Sequence[Env]) -> None:
        """Put each single env, as `make` builds it, into the state that it has here."""
        saving.to_envs(self.columns, envs)

    def copy_from_envs(
        self, envs: Sequence[Env], observations: Sequence[Any], ended: Sequence[bool]
    ) -> None:
        """Go on from these single envs, with their latest observations."""
        columns = saving.from_envs(self.columns, envs, ended)
        columns.observations = self._leaves_of(observations)
        if self._is_on_trial:
            columns.take_parameters(self.columns, range(columns.count))
        self._take_over(columns)
        self._followed = Followed()
