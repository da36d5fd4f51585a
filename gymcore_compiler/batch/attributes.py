"""Reading, setting and calling the attributes of a compiled batch's envs."""

import inspect
from collections.abc import Iterable
from typing import Any

import numpy as np

from gymcore.core import ActType, Env, ObsType
from gymcore.error import DynamicsError, InvalidValue, NeedsSingleEnvs
from gymcore.utils.data import copy_or_share, same_data
from gymcore.vector import arguments
from gymcore.vector.copies import read_only
from gymcore_compiler.batch.interface import NO_LIMIT, NeedsObjects, need_objects, refuse
from gymcore_compiler.batch.saving import SavedBatch
from gymcore_compiler.batch.single_envs import OF_THE_WRAPPERS
from gymcore_compiler.batch.switching import REFUSALS


class BatchWithAttributes(SavedBatch[ObsType, ActType]):
    """The part of `CompiledVectorEnv` that reaches into its envs."""

    def call(self, name: str, /, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Call a method of each env and return the results, or return an attribute of each."""
        if (singles := self._current_single_envs()) is not None:
            return singles.call(name, *args, **kwargs)
        wanted = args[0] if name == "get_wrapper_attr" and len(args) == 1 else name
        if self._singles.added and wanted is name and str(name).endswith("_wrapper_attr"):
            return self._use_single_envs().call(name, *args, **kwargs)
        if isinstance(wanted, str) and (known := self._of_the_wrappers(wanted)) is not None:
            return known
        try:
            self._singles.refuse_wrappers_attribute(name, args, self.max_episode_steps)
            self._note_exchange(args[0] if name == "get_wrapper_attr" and args else name)
            return tuple(self._envs.call(name, args, kwargs))
        except REFUSALS as error:
            if not self._may_fall_back(error):
                if isinstance(error, NeedsObjects):
                    return tuple(read_only(name, each) for each in self._envs.copies(name))
                raise
            if not (self._envs.has_attribute(name) or self._singles.is_on_a_wrapper(name)):
                raise
            results, singles = getattr(error, "results", None), self._fall_back(error)
        return singles.call(name, *args, **kwargs) if results is None else tuple(results)

    def _of_the_wrappers(self, name: str) -> tuple[Any, ...] | None:
        """Return an attribute of the standard wrappers, for which the batch stands."""
        if name in self._singles.added:
            return tuple(self._singles.added[name])
        if name == "spec" and self._single_spec is not None:
            return (self._single_spec,) * self.num_envs
        if (limit := self.max_episode_steps) is not None and name == "_max_episode_steps":
            return (limit,) * self.num_envs
        if limit is not None and name == "_elapsed_steps":
            return tuple(self._envs.elapsed_steps.tolist())
        return None

    def set_attr(self, name: str, values: Any) -> None:
        """Set an attribute of each env. A list or a tuple gives each env its own value."""
        if (singles := self._current_single_envs()) is None:
            try:
                self._singles.refuse_wrappers_attribute(name, (), None)
                arguments.require_attribute_name(name)
                self._note_exchange(name)
                if name == "spec":  # of which each wrapper keeps its own copy
                    need_objects(name)
                if name in self._singles.added or not self._envs.has_attribute(name):
                    if name not in self._singles.added and self._envs.reads_attribute(name):
                        need_objects(name)  # to find out which of them have it by now
                    if self._add_to_wrappers(name, values):
                        return None
                return self._envs.set_attr(name, values)
            except (NeedsSingleEnvs, DynamicsError) as error:
                undo = vars(error).pop("undo", None)
                if not self._may_fall_back(error):
                    if undo is not None:
                        undo()
                    raise
                del undo
                is_done = getattr(error, "results", None) is not None
                singles = self._fall_back(error)
            if is_done:
                return None
        return singles.set_attr(name, values)

    def _add_to_wrappers(self, name: str, values: Any) -> bool:
        """Keep a new attribute for the outermost wrappers, if single envs would have any."""
        count = self.num_envs
        if count > arguments.MAX_ENVS or not self._singles.has_wrappers(self.max_episode_steps):
            return False
        self._singles.refuse_wrappers_attribute(name, (), self.max_episode_steps)
        each = list(arguments.read_values(count, name, values) or [values] * count)
        if any(map(callable, each)) or name in OF_THE_WRAPPERS:
            need_objects(name)
        self._singles.added[name] = each
        return True

    @property
    def envs(self) -> list[Env]:
        """The single envs, if `make_vec` chose this backend. They step as Python while held."""
        if not self._singles.is_fallback:
            refuse("offer `envs`")
        return (self._current_single_envs() or self._use_single_envs()).envs

    @envs.setter
    def envs(self, envs: list[Env]) -> None:
        self.envs[:] = envs

    def _envs_in_use(self) -> list[Env]:
        """Return the single envs that there are at present, without making any."""
        return [] if self._singles.batch is None else self._singles.batch.envs

    def _is_env_data(self, name: str) -> bool:
        envs = vars(self).get("_envs")
        if envs is None or name.startswith("_") or name in vars(self) or hasattr(type(self), name):
            return False
        return not callable(inspect.getattr_static(envs.prototype, name, callable))

    def __getattr__(self, name: str) -> Any:
        """Offer the envs' data as Gymnasium's NumPy batches hold it: once, or with envs last."""
        if "_pickled" in vars(self) and not name.startswith("__"):
            self._finish_unpickling()
        if not self._is_env_data(name):
            return object.__getattribute__(self, name)
        each = iter(self._copies(name))
        gathered = next(each)
        if gathered is not None and name == "state":
            gathered = np.moveaxis(np.array([gathered, *each]), 0, -1)
        elif gathered is not None and not all(same_data(value, gathered) for value in each):
            gathered = np.stack(list(self._copies(name)), axis=-1)
        return read_only(name, gathered)

    def _copies(self, name: str) -> Iterable[Any]:
        singles = self._current_single_envs()
        if singles is None:
            return self._envs.copies(name)
        return map(copy_or_share, singles.get_attr(name))

    def __setattr__(self, name: str, value: Any) -> None:
        if "_pickled" in vars(self):
            self._finish_unpickling()
        if name == "max_episode_steps" and "_singles" in vars(self) and self._singles.batch:
            if self.max_episode_steps is None:
                refuse("be given a time limit while it steps as single envs")
            self._singles.batch.set_attr(f"_{name}", NO_LIMIT if value is None else value)
        if not self._is_env_data(name):
            return super().__setattr__(name, value)
        if name == "state" and not (self._singles.batch or self)._status.started:
            refuse("take a state before its first reset")
        own, given = np.shape(next(iter(self._copies(name)))), np.array(value, object)
        if given.shape == (wanted := (*own, self.num_envs)):
            return self.set_attr(name, np.moveaxis(given, -1, 0).tolist())
        if name == "state" or given.ndim != len(own):
            raise InvalidValue(f"{name}: expected shape {wanted}, found {given.shape}")
        return self.set_attr(name, [value] * self.num_envs)
