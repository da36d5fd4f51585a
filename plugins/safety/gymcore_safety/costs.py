"""Reading costs from infos. A step that lacks one is an error, since zero would pass for safe."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import compress
from numbers import Real
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

import gymcore
from gymcore.error import InvalidType, InvalidValue, NeedsSingleEnvs
from gymcore.utils import RecordConstructorArgs
from gymcore.utils.arguments import mismatch
from gymcore.vector import AutoresetMode, VectorEnv, VectorWrapper

Array = NDArray[Any]
KEY = "cost"


def require_length(result: Any, length: int, env: object) -> Any:
    """Return the result of a step of `env`, if it has that many values."""
    if len(result) != length:
        mend = "SixValueStep goes outside all other wrappers"
        if length == 6:
            mend = "FiveValueStep is for an env that returns its cost after its reward"
        raise InvalidValue(
            f"step() of {env}: expected {length} values, found {len(result)}. {mend}"
        )
    return result


def as_cost(value: Any, env: object) -> float:
    """Return a cost as a float, if it is one number."""
    if not isinstance(value[()] if isinstance(value, np.ndarray) else value, Real | np.bool_):
        raise InvalidType(mismatch(f"the cost of {env}", "a number", value))
    return float(value)


def with_total_cost(
    info: dict[str, Any], earlier: dict[str, Any], later: dict[str, Any]
) -> dict[str, Any]:
    """Return `info` with the sum of the costs of two steps, if the first has one."""
    return {**info, KEY: earlier[KEY] + later.get(KEY, 0.0)} if KEY in earlier else info


def _have_costs_summed(env: gymcore.Env) -> None:
    """Ask the wrappers inside that take several steps at a time for the cost of them all."""
    if env.has_wrapper_attr("sum_info"):
        env.get_wrapper_attr("sum_info")(KEY)


def have_batch_costs_summed(envs: VectorEnv) -> None:
    """Do the same for each env of a batch."""
    repeats: Sequence[bool] = ()
    with suppress(NeedsSingleEnvs, NotImplementedError, AttributeError):  # it has no single envs
        repeats = envs.call("has_wrapper_attr", "sum_info")
    if not any(repeats):
        return
    if all(repeats):
        envs.call("sum_info", KEY)
    elif hasattr(envs.unwrapped, "envs"):
        for env in envs.unwrapped.envs:
            _have_costs_summed(env)
    else:  # `call` reaches all of the envs or none
        totals = envs.call("accumulate_info", {KEY: 1.0}, {KEY: 1.0})
        if any(total[KEY] != 2 for total in compress(totals, repeats)):
            raise InvalidValue(
                f"only some envs of {envs} take several steps at a time, and they would lose "
                "costs: give each env such a wrapper, even if it takes only one step"
            )


def _refuse_missing(env: object) -> NoReturn:
    raise InvalidValue(f'{env} gave no cost in a step: expected a number in info["cost"]')


def require_dict(infos: Any) -> dict[str, Any]:
    """Return a batch's infos, unless a wrapper has made a list of them."""
    if not isinstance(infos, dict):
        raise InvalidType(mismatch("infos", "a dict, so leave out DictInfoToList", infos))
    return infos


def batch_costs(infos: dict[str, Any], needed: Array, env_ids: Sequence[int] | Array) -> Array:
    """Return the cost in each row of a batch's infos, or zero where none is `needed`."""
    costs, given = np.zeros(len(needed)), np.zeros(len(needed), bool)
    # Under same-step autoreset, an env that has ended has the info of its reset at the top.
    ended = infos.get("_final_info", given.copy())
    for part, rows in ((infos, ~ended), (infos.get("final_info", {}), ended)):
        if (column := part.get(KEY)) is None:
            continue
        rows = rows & part.get(f"_{KEY}", True)
        if isinstance(column, np.ndarray) and column.ndim == 1 and column.dtype.kind in "biuf":
            np.copyto(costs, column, where=rows)
        else:
            for row in rows.nonzero()[0]:
                value = column if isinstance(column, dict) else column[row]
                costs[row] = as_cost(value, f"env {env_ids[row]}")
        given |= rows
    if (missing := needed & ~given & ~infos.get("worker_failed", given)).any():
        _refuse_missing(f"env {env_ids[missing.argmax()]}")
    return costs


class CostReader(gymcore.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """The base of wrappers that read each step's cost."""

    strict_actions = True

    def __init__(self, env: gymcore.Env) -> None:
        RecordConstructorArgs.__init__(self)
        gymcore.Wrapper.__init__(self, env)
        self._has_ended = False
        _have_costs_summed(self.env)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        _have_costs_summed(self.env)  # the pickle may be of a release that did not ask

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Reset the env."""
        result = self.env.reset(seed=seed, options=options)
        self._has_ended = False
        return result

    def _read_cost(self, result: Any) -> float:
        *_, terminated, truncated, info = require_length(result, 5, self.env)
        may_be_reset, self._has_ended = self._has_ended, bool(terminated or truncated)
        if KEY in info:
            return as_cost(info[KEY], self.env)
        return 0.0 if may_be_reset else _refuse_missing(self.env)  # by an `Autoreset` inside


class VectorCostReader(VectorWrapper[Any, Any, Any, Any, Any], RecordConstructorArgs):
    """The base of vector wrappers that read each step's costs, in whole and in partial batches."""

    def __init__(self, env: VectorEnv) -> None:
        RecordConstructorArgs.__init__(self)
        VectorWrapper.__init__(self, env)
        #: The envs whose next result is that of a reset, which has no cost.
        self._resetting = np.zeros(self.num_envs, bool)
        have_batch_costs_summed(self.env)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        have_batch_costs_summed(self.env)  # the pickle may be of a release that did not ask

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Reset the batch."""
        envs = self._chosen(options)
        result = self.env.reset(seed=seed, options=options)
        self._note_reset(envs, is_pending=False)
        return result

    def async_reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> None:
        """Begin a reset of the batch."""
        envs = self._chosen(options)
        super().async_reset(seed=seed, options=options)
        self._note_reset(envs, is_pending=True)

    def _chosen(self, options: Any) -> Any:
        mask = options.get("reset_mask") if isinstance(options, dict) else None
        return ... if mask is None else mask

    def _note_reset(self, envs: Any, is_pending: bool) -> None:
        self._resetting[envs] = is_pending

    def step(self, actions: Any) -> Any:
        """Step the batch."""
        return self._read(self.env.step(actions), is_partial=False)

    def recv(self) -> Any:
        """Return the results of the first envs to be ready."""
        return self._read(super().recv(), is_partial=True)

    def _read(self, result: Any, is_partial: bool) -> Any:
        *_, terminated, truncated, infos = require_length(result, 5, self.env)
        require_dict(infos)
        envs = infos["env_id"] if is_partial else np.arange(self.num_envs)
        stepped = ~self._resetting[envs]
        is_same_step = self.metadata.get("autoreset_mode") is AutoresetMode.SAME_STEP
        self._resetting[envs] = False if is_same_step else terminated | truncated
        costs = np.where(stepped, batch_costs(infos, stepped, envs), 0)
        moved = stepped & ~infos["worker_failed"] if "worker_failed" in infos else stepped
        return self._with_costs(result, costs, envs, moved)

    def _with_costs(self, result: Any, costs: Array, envs: Array, moved: Array) -> Any:
        """Return the result of a step of `envs`, given their costs and which of them have moved."""
        raise NotImplementedError
