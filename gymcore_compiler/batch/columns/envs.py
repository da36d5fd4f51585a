"""The envs of a compiled batch, when they are written as `Dynamics`."""

import functools
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np

from gymcore._internal.typing import Array
from gymcore.dynamics.records import read_options
from gymcore.error import DynamicsError, NeedsSingleEnvs
from gymcore.spaces import Discrete
from gymcore.spaces.batched_values import assemble, leaves
from gymcore.vector.arguments import ResetRequest
from gymcore.vector.array_vector_env import Own
from gymcore.vector.infos import final_observations
from gymcore_compiler.batch.columns.exchange import ExchangedColumns
from gymcore_compiler.batch.columns.number_classes import cast_if_equal, common_dtype
from gymcore_compiler.batch.columns.parameters import (
    computes_fields,
    find_odd_parameter,
    odd_defaults,
)
from gymcore_compiler.batch.columns.plan import option_words
from gymcore_compiler.batch.columns.signature import CHECK, RESET, RESET_ENDED, STEP
from gymcore_compiler.batch.columns.typed_actions import UncastActions
from gymcore_compiler.batch.eligibility import check_class
from gymcore_compiler.batch.interface import START_AGAIN, Arrays, need_objects, refuse
from gymcore_compiler.batch.plain import is_plain_code
from gymcore_compiler.batch.scheduler import REFUSED, Scheduler


class DynamicsEnvs(ExchangedColumns):
    """`CompiledEnvs` for a `DynamicsEnv`: its columns, and the kernel that runs its rules."""

    keeps_action_dtypes = False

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
        record = self.prototype.dynamics.options
        if record is not None and request.options and computes_fields(record):
            self._leave_to_single_envs("options")  # each of which builds its own
        options = read_options(record, request.options)
        check_class(self.prototype)
        is_given = options is not None and request.options
        if is_given and (odd := find_odd_parameter(options, odd_defaults(type(options)))):
            need_objects(odd)  # which `__post_init__` has given another class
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
        return option_words(options)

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
        self._renew_states(mask)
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

    def keep_own(self, wanted: Own) -> None:
        """Do nothing, as dynamics observe in the dtypes of their space."""

    def own_observations(self, observations: Any, mask: Array, wanted: Own) -> Array | None:
        """Return each env's, if it has an array without axes, whose row would be a number."""
        if not (wanted & ~Own.DTYPES and self._has_single_numbers):
            return None
        space = self.prototype.observation_space
        self.restore_final_types(own := final_observations(space, observations, mask))
        return own

    def own_rewards(self, rewards: Array, stepped: Array) -> Any:
        """Return the class of all rewards, or None if they mix those that compute alike."""
        runners = self._runner, *self._runner.others.values()
        classes = set().union(*(x.kernel.metadata.facts.get("reward_classes", ()) for x in runners))
        if len(classes) > 1 and any(np.dtype(cls).itemsize < 8 for cls in classes - {bool}):
            refuse("give a wrapper rewards of several dtypes. Have `transition` return one")
        return classes.pop() if len(classes) == 1 else None

    def restore_final_types(self, finals: Array) -> None:
        """Give a leaf without axes the array that it is in a single env."""
        space = self.prototype.observation_space
        for index, whole in enumerate(finals) if self._has_single_numbers else ():
            if whole is not None:
                parts = (
                    x if isinstance(x, int) else np.asarray(x) for _, x in leaves(space, whole)
                )
                finals[index] = assemble(space, parts)

    @functools.cached_property
    def _has_single_numbers(self) -> bool:
        spaces = (leaf for leaf, _ in leaves(self.prototype.observation_space))
        return any(not (isinstance(each, Discrete) or each.shape) for each in spaces)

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
                for key in types.keys() & infos.keys():
                    infos[key] = cast_if_equal(infos[key], types[key], mask)
        return infos

    def close(self) -> None:
        """Close the envs. One whose `close` is the author's sees the state that it has reached."""
        columns = self.columns
        if all(is_plain_code(env.close) for env in columns.objects.existing):
            envs = columns.objects.existing
        else:
            envs = list(map(columns.fill, columns.objects.use(columns.count), range(columns.count)))
        with ExitStack() as stack:
            for env in reversed(envs):
                stack.callback(env.close)
