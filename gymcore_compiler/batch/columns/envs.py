"""The envs of a compiled batch, when they are written as `Dynamics`."""

import copy
import dataclasses
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from gymcore import logger
from gymcore._internal.references import ObjectGraph, is_immutable
from gymcore._internal.typing import Array
from gymcore.core import Env
from gymcore.dynamics.records import read_options
from gymcore.error import DynamicsError
from gymcore.spaces.batched_values import leaves, stack_values
from gymcore.vector.arguments import ResetRequest, read_values
from gymcore.vector.block import EnvBlock
from gymcore_compiler._numba import require_numba
from gymcore_compiler.batch.columns import attributes, saving
from gymcore_compiler.batch.columns.followed import Followed
from gymcore_compiler.batch.columns.plan import (
    CHECK,
    RESET,
    RESET_ENDED,
    STEP,
    LaneArrays,
    Plan,
    record_words,
)
from gymcore_compiler.batch.columns.storage import SPACES, Lanes
from gymcore_compiler.batch.columns.trial import LANES, compare_with_interpreted
from gymcore_compiler.batch.columns.typed_actions import UncastActions
from gymcore_compiler.batch.eligibility import RUN_BY_THE_KERNEL, check_class
from gymcore_compiler.batch.interface import Arrays, action_types, allocate, need_objects
from gymcore_compiler.batch.scheduler import REFUSED, Scheduler

# The steps between two looks for a changed global, in a run that never calls `reset`.
_CHECK_INTERVAL = 256
_LOOK_UPS = "get_wrapper_attr", "has_wrapper_attr"
_tried: set[Any] = set()


class DynamicsEnvs:
    """`CompiledEnvs` for a `DynamicsEnv`: its lanes, and the kernel that runs its rules on them."""

    keeps_action_dtypes = False

    def __init__(self, lanes: Lanes, is_fast: bool, followed: Followed | None = None) -> None:
        require_numba()
        self._followed = Followed() if followed is None else followed
        self.is_following = bool(self._followed)
        self.lanes, self.prototype, self._is_fast = lanes, lanes.prototype, is_fast
        self._link()

    def __reduce__(self) -> tuple[Any, ...]:
        return DynamicsEnvs, (self.lanes, self._is_fast, self._followed)

    def _link(self) -> None:
        """Fetch the kernel, and work out what each call of it needs."""
        from gymcore_compiler._numba.compiler import kernel_for  # which imports numba

        lanes, outputs = self.lanes, self.lanes.plan.outputs
        self.output_types = [((lanes.count, *each.shape), each.dtype) for each in outputs]
        self._info_keys = [(i, each.key) for i, each in enumerate(outputs) if each.key is not None]
        self._default_options = record_words(read_options(self.prototype.dynamics.options, None))
        self._gather_arrays()
        no_actions = allocate(action_types(self.prototype.action_space, 0))
        #: What a reset passes in the place of a step's limit, actions and results.
        self._no_step = 0, no_actions, (np.empty(0), np.empty(0, bool), np.empty(0, bool))
        example = STEP, 0, 0, self._arrays, *self._no_step, allocate(self.output_types)
        vary, switches = self._specialisation()
        self._kernel, self._frozen = kernel_for(
            self.prototype, lanes.plan, example, self._is_fast, vary, switches
        )
        self._linked_for, self._steps_to_check = (vary, switches), _CHECK_INTERVAL
        self._uncast_kernels: dict[Any, Callable[..., int]] = {}
        env = self.prototype
        for name in ("dynamics", *RUN_BY_THE_KERNEL):
            self._frozen.add(f"{type(env).__name__}.{name}", partial(getattr, type(env), name))
        self._frozen.add("dynamics.info", lambda: tuple(env.dynamics.info.items()))

    def _uncast_kernel(self, actions: UncastActions) -> Callable[..., int]:
        """Return the kernel for these actions' transition, which is compiled at its first use."""
        if (kernel := self._uncast_kernels.get(actions.transition)) is None:
            from gymcore_compiler._numba.compiler import kernel_for

            env, outputs = copy.copy(self.prototype), allocate(self.output_types)
            vars(env)["dynamics"] = dataclasses.replace(env.dynamics, transition=actions.transition)
            example = STEP, 0, 0, self._arrays, 0, tuple(actions), self._no_step[2], outputs
            kernel, _ = kernel_for(env, self.lanes.plan, example, self._is_fast, *self._linked_for)
            self._uncast_kernels[actions.transition] = kernel
        return kernel

    def _follow_changed_rules(self, keeps_states: bool) -> None:
        """Compile the rules as they are now, or raise and change nothing."""
        check_class(self.prototype)
        lanes, plan = copy.copy(self.lanes), Plan.of(self.prototype)
        if plan.state_kinds != lanes.plan.state_kinds:
            if keeps_states and lanes.started:
                raise DynamicsError(
                    f"{self._frozen.find_change()} has changed the types in the state: "
                    "reset() all envs of the batch"
                )
            lanes.states = np.zeros((len(plan.state_kinds), lanes.states.shape[1]), np.int64)
        lanes.plan = plan
        new = DynamicsEnvs(lanes, self._is_fast)
        new.try_out()
        vars(self).update(vars(new), _followed=self._followed, is_following=self.is_following)

    def _warn_of_changed_rules(self) -> None:
        if (name := self._frozen.find_change()) is None:
            self._steps_to_check = _CHECK_INTERVAL
        else:
            logger.warn(
                f"{name} has changed, which a compiled batch follows only from its next reset(). "
                "To change it between steps, make it a parameter and use set_attr()"
            )

    def _specialisation(self) -> tuple[bool, dict[str, int]]:
        """Return what the kernel takes as given. Shared parameters make it quicker."""
        return self.lanes.vary, self.lanes.switches() if self._is_fast else {}

    def _gather_arrays(self) -> None:
        lanes = self.lanes
        tables = tuple(table.view() for table in lanes.tables)
        for table in tables:  # lanes may share a table, so a rule that writes to one must fail
            table.flags.writeable = False
        self._arrays = LaneArrays(
            *(lanes.states, lanes.elapsed_steps, lanes.ended, lanes.generators.words),
            *(lanes.scalars, tables, self._default_options),
        )

    def try_out(self) -> None:
        """Compare the kernel with the interpreted rules, unless this process has done so."""
        if self._kernel not in _tried:
            few = DynamicsEnvs(Lanes(self.prototype, self.lanes.plan, LANES), self._is_fast)
            compare_with_interpreted(few, few.lanes, self._is_fast)
            _tried.add(self._kernel)

    @property
    def elapsed_steps(self) -> Array:
        """The steps of each env's episode so far."""
        return self.lanes.elapsed_steps

    @property
    def ended(self) -> Array:
        """Which envs await a reset."""
        return self.lanes.ended

    @property
    def started(self) -> bool:
        """Whether the envs have ever been reset."""
        return self.lanes.started

    def prepare_reset(self, request: ResetRequest) -> Array:
        """Check the options, seed the envs, and return the `options` for `reset`."""
        options = record_words(read_options(self.prototype.dynamics.options, request.options))
        check_class(self.prototype)
        if self._frozen.find_change():
            self._keep_observations()
            self._follow_changed_rules(keeps_states=request.mask is not None)
        self.lanes.generators.seed(request)
        return options

    def reset(
        self, scheduler: Scheduler, mask: Array | None, options: Any, outputs: Arrays
    ) -> None:
        """Reset these envs, or all. The others' outputs get their latest observations."""
        lanes = self.lanes
        chosen = np.ones(lanes.count, bool) if mask is None else mask
        arrays = self._arrays._replace(ended=chosen.copy(), options=options)
        scheduler.run(partial(self._kernel, RESET), arrays, *self._no_step, outputs)
        lanes.ended &= ~chosen
        lanes.started = True
        if mask is None:
            self._followed.forget_states()
            lanes.observations = None
            return
        self._renew_states()
        if lanes.observations is not None:
            for output, latest in zip(outputs, lanes.observations, strict=False):
                output[~mask] = latest[~mask]
            lanes.observations = tuple(map(np.copy, outputs[: len(lanes.observations)]))

    def step(
        self,
        scheduler: Scheduler,
        step_limit: int,
        actions: Arrays,
        results: Arrays,
        outputs: Arrays,
    ) -> int:
        """Reset the envs that have ended, step the others, and return how many end."""
        kernel, lanes, arrays = self._kernel, self.lanes, self._arrays
        if type(actions) is UncastActions:
            kernel, actions = self._uncast_kernel(actions), tuple(actions)
        if scheduler.is_serial:
            num_ended = kernel(STEP, 0, lanes.count, arrays, step_limit, actions, results, outputs)
        else:
            step, check = partial(kernel, STEP), partial(kernel, CHECK)
            num_ended = scheduler.step(step, check, arrays, step_limit, actions, results, outputs)
        if num_ended != REFUSED:
            lanes.observations = None
            if self.is_following:
                self._followed.note_step()
                self.is_following = bool(self._followed)
        self._steps_to_check -= 1
        if not self._steps_to_check:
            self._warn_of_changed_rules()
        return num_ended

    def reset_ended(self, scheduler: Scheduler, outputs: Arrays) -> None:
        """Reset the envs that have ended, and replace their part of a step's outputs."""
        reset = partial(self._kernel, RESET_ENDED)
        scheduler.run(reset, self._arrays, *self._no_step, outputs)

    def infos(self, outputs: Arrays, mask: Array | None = None) -> dict[str, Any]:
        """Return the infos of all envs, or a copy of those of some."""
        infos = {}
        for index, key in self._info_keys:
            if mask is None:
                infos[key], infos[f"_{key}"] = outputs[index], np.ones(self.lanes.count, bool)
            else:
                infos[key], infos[f"_{key}"] = outputs[index].copy(), mask.copy()
                infos[key][~mask] = 0
        if (types := self.prototype.dynamics.reset_info_types) is not None:
            steps = self.lanes.elapsed_steps if mask is None else self.lanes.elapsed_steps[mask]
            if len(steps) and not (steps[0] or steps.any()):  # sync widens a reset's among steps'
                infos |= {key: infos[key].astype(types[key]) for key in types if key in infos}
        return infos

    def call(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Iterable[Any]:
        """Return each env's attribute, or the result of calling it."""
        lanes, followed = self.lanes, self._followed
        if name in _LOOK_UPS and len(args) == 1 and hasattr(lanes.load(0), args[0]):
            if name == "has_wrapper_attr":
                return [True] * lanes.count
            if not attributes.is_method(lanes, args[0]):
                return self.call(args[0], (), {})
        if attributes.is_method(lanes, name):
            with self._changing():
                results = attributes.call_method(lanes, name, args, kwargs)
            self._renew_states()
            return results
        if (known := (followed.states | followed.tables).get(name)) is not None:
            if name in followed.tables:  # which the program holds again
                followed.add_table(name, known)
                self.is_following = True
            return known * (lanes.count // len(known))
        if (kept := attributes.kept_objects(lanes, name)) is not None:
            return kept
        if not attributes.is_state(lanes, name) or attributes.changes_in_place(lanes, name):
            return [x if is_immutable(x) else need_objects(name) for x in self.copies(name)]
        values = list(self.copies(name))
        if not all(map(is_immutable, values)):
            followed.add_state(name, values)
            self.is_following = True
        return values

    def has_attribute(self, name: str) -> bool:
        """Tell whether the envs have an attribute."""
        return hasattr(self.lanes.load(0), name)

    def copies(self, name: str) -> Iterable[Any]:
        """Return a copy of each env's attribute."""
        return attributes.get_attr(self.lanes, name)

    def set_attr(self, name: str, values: Any) -> None:
        """Give each env its entry of a list or a tuple, or give all of them any other value."""
        lanes = self.lanes
        each = list(read_values(lanes.count, name, values) or [values])
        each = each[:1] if all(value is each[0] for value in each) else each
        is_copied = not attributes.is_plain(lanes, name)  # of which the lanes keep the object
        editable = {type(x): x for x in each if not is_immutable(x)} if is_copied else {}
        with self._changing():
            attributes.set_attr(lanes, name, values)
        self._followed.forget(name)
        self._renew_states()
        if not editable:
            return
        is_kept = all(attributes.is_followable(self.lanes, name, x) for x in editable.values())
        if attributes.changes_in_place(lanes, name):
            need_objects(name)
        elif attributes.is_state(lanes, name):
            if is_kept:  # and otherwise converted
                self._followed.add_state(name, each * (lanes.count // len(each)))
        elif is_kept:
            self._followed.add_table(name, each)
        else:
            need_objects(name)
        self.is_following = bool(self._followed)

    def take_edits(self) -> None:
        """Take over what has been done to the states and the tables that the program holds."""

        def write(name: str, values: list[Any]) -> None:
            with self._changing():
                attributes.set_attr(self.lanes, name, values * (self.lanes.count // len(values)))

        self._followed.write_edits(write)

    def _renew_states(self) -> None:
        self._followed.renew_states(lambda name: list(self.copies(name)))

    def latest_observations(self) -> Arrays | None:
        """Return the leaves of the latest observations, if there are any."""
        self._keep_observations()
        return self.lanes.observations

    def single_envs(self) -> list[Env]:
        """Return an env for each lane, which has the very objects that are being followed."""
        envs = list(map(self.lanes.detach, range(self.lanes.count)))
        for name, values in self._followed.tables.items():
            for lane, env in enumerate(envs):
                setattr(env, name, values[lane % len(values)])
        if states := self._followed.states:
            for lane, env in enumerate(envs):
                env._rule_state, env._lent = (
                    None,
                    (env._rule_state, {k: v[lane] for k, v in states.items()}),
                )
        self._followed.forget_states()
        return list(envs)

    def find_held(
        self, block: EnvBlock, roots: list[Any], is_ignored: Callable[[Any], bool]
    ) -> list[Any]:
        """Return the objects in `block` that are held elsewhere, and would go stale here."""
        for name, values in self._followed.tables.items():
            if any(
                getattr(env.unwrapped, name, None) is not values[lane % len(values)]
                for lane, env in enumerate(block.envs)
            ):
                self._followed.forget(name)
        kept = (*self._followed.tables.values(), *self.lanes.extras.values(), self.lanes.borrowed)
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
            self.lanes.spaces(name)[:] = [getattr(env, name) for env in envs]
        for name, values in tables.items():
            self._followed.add_table(name, values)
        self.is_following = bool(self._followed)

    @contextmanager
    def _changing(self) -> Iterator[None]:
        self._keep_observations()
        try:
            yield
        finally:
            self._take_over(self.lanes)

    def _keep_observations(self) -> None:
        """Observe the lanes before a change, for a partial reset to report those that it skips."""
        lanes = self.lanes
        if lanes.started and lanes.observations is None:
            outputs = allocate(self.output_types)
            none_ended = self._arrays._replace(ended=np.zeros(lanes.count, bool))
            try:
                self._kernel(RESET, 0, lanes.count, none_ended, *self._no_step, outputs)
            except Exception:  # so did the latest call, and the change may be meant to mend that
                return
            lanes.observations = outputs[: len(outputs) - len(self._info_keys)]

    def _take_over(self, lanes: Lanes) -> None:
        self.lanes = lanes
        self._gather_arrays()
        if self._specialisation() == self._linked_for:
            return
        if self._frozen.find_change():
            self._follow_changed_rules(keeps_states=True)
        else:
            self._link()

    def render(self, count: int) -> list[Any]:
        """Return the frames of the first `count` envs."""
        return [self.lanes.load(lane).render() for lane in range(count)]

    def close(self) -> None:
        """Close the env that stands for the lanes."""
        self.prototype.close()

    def save(self) -> dict[str, Any]:
        """Return the envs' state as plain data."""
        return saving.save(self.lanes)

    def load(self, saved: dict[str, Any]) -> None:
        """Take over the result of `save`."""
        self._take_over(saving.load(self.lanes, saved))
        self._followed = Followed()

    def copy_to_envs(self, envs: Sequence[Env]) -> None:
        """Put each single env, as `make` builds it, into the state that it has here."""
        saving.to_envs(self.lanes, envs)

    def copy_from_envs(
        self, envs: Sequence[Env], observations: Sequence[Any], ended: Sequence[bool]
    ) -> None:
        """Go on from these single envs, with their latest observations."""
        lanes, space = saving.from_envs(self.lanes, envs, ended), self.prototype.observation_space
        lanes.observations = tuple(a for _, a in leaves(space, stack_values(space, observations)))
        self._take_over(lanes)
        self._followed = Followed()
