"""The envs of a compiled batch, where they are instances of an ordinary class."""

import functools
import itertools
import operator
from collections.abc import Hashable
from typing import Any

import numpy as np

from gymcore._internal.references import is_immutable
from gymcore._internal.typing import Array
from gymcore.error import InvalidAction
from gymcore.spaces.actions import check_action
from gymcore.spaces.batched_values import assemble, leaves
from gymcore.utils.data import copy_arrays
from gymcore.vector.arguments import ResetRequest
from gymcore.vector.array_vector_env import Own
from gymcore.vector.infos import final_observations
from gymcore.vector.rewards import in_classes
from gymcore_compiler.batch.interface import Arrays, CheckedActions, need_objects
from gymcore_compiler.batch.objects.copies import detached
from gymcore_compiler.batch.objects.exchange import EACH_TIME, ExchangedEnvs
from gymcore_compiler.batch.objects.holders import is_plain_data
from gymcore_compiler.batch.objects.runner import Infos
from gymcore_compiler.batch.objects.signature import RESET, RESET_WITH_OPTIONS, STEP
from gymcore_compiler.batch.scheduler import REFUSED, Scheduler


class ClassEnvs(ExchangedEnvs):
    """The `CompiledEnvs` of the envs in a block."""

    keeps_action_dtypes = True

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
            block, self._infos = self._before_python(), Infos(self.count, {}, {})
            self._infos.rows = {i: detached(info) for i, info in block.reset(options)}
            self._has_exchanged_arrays |= not all(
                map(is_immutable, (options.options or {}).values())
            )
            if self._keeps & EACH_TIME:
                self._from_python = np.fromiter(
                    map(copy_arrays, block.observations), object, self.count
                )
            indices = np.flatnonzero(chosen)
            self._set_observations(indices, [block.observations[index] for index in indices])
            self.elapsed_steps[chosen], self.ended[chosen] = 0, False
        self.started = True
        self._fill(outputs)

    def step(
        self,
        scheduler: Scheduler,
        step_limit: int,
        actions: Arrays,
        results: Arrays,
        outputs: Arrays,
    ) -> int:
        """Reset the envs that have ended, step the others, and return how many end."""
        if type(actions) is not CheckedActions:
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
        self._infos = self._prepare().new_infos()
        num_ended = self._run(scheduler, STEP, arrays, self._infos, step_limit)
        self._fill(outputs)
        return num_ended

    def reset_ended(self, scheduler: Scheduler, outputs: Arrays) -> None:
        """Reset the envs that have ended, and replace their part of a step's outputs."""
        self._infos.forget(chosen := self.ended.copy())
        self._run(scheduler, RESET, {"chosen": chosen}, self._infos)
        for output, observations in zip(outputs, self._observations, strict=False):
            output[chosen] = observations[chosen]

    def keep_own(self, wanted: Own) -> None:
        """Keep more of the results in the envs' own types, from now on."""
        if wanted not in self._keeps:
            self._keeps |= wanted
            if self._loses(wanted):  # or else the kernel would be the same
                self._recompile()
                self._digest = None  # which is nothing to announce

    def _loses(self, wanted: Own) -> bool:
        return bool(wanted & self._facts.get("losses", Own.NOTHING))

    def own_observations(self, observations: Any, mask: Array, wanted: Own) -> Array | None:
        """Return these envs' latest ones as they gave them, or None if the rows are as good."""
        if self._from_python is not None or not self._loses(wanted):
            return self._from_python
        self.restore_final_types(own := final_observations(self._spaces[1], observations, mask))
        return own

    def own_rewards(self, rewards: Array, stepped: Array) -> Any:
        """Return a list of these envs' latest rewards as they gave them, or the class of all."""
        classes, whole = list(self._facts.get("reward_classes", [float])), self._infos.whole_rewards
        if len(classes) == 1 and not whole:
            return classes[0]
        own = [classes[code] for code in self._reward_codes[stepped].tolist()]
        each = zip(np.flatnonzero(stepped).tolist(), in_classes(rewards[stepped], own), strict=True)
        return list(itertools.starmap(whole.get, each))

    def restore_final_types(self, finals: Array) -> None:
        """Give the latest step's `final_obs` the types in which the envs returned them."""
        space = self._spaces[1]
        for index, leaf, value in self._finals.final_leaves():
            if space.shape is not None:
                finals[index] = value
            elif finals[index] is not None:
                parts = [part for _, part in leaves(space, finals[index])]
                parts[leaf] = value
                finals[index] = assemble(space, iter(parts))
        for path, keys in self._facts.get("key_orders", {}).items():
            for whole in filter(None, finals.tolist()):
                part = functools.reduce(operator.getitem, path, whole)
                for key in keys:
                    part[key] = part.pop(key)
        for index, observation in self._infos.whole_finals.items():
            finals[index] = observation

    def infos(self, outputs: Arrays, mask: Array | None = None) -> dict[str, Any]:
        """Return the infos of the latest call."""
        return self._infos.batched(mask)
