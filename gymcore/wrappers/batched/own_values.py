"""Observations and rewards in the types that single envs give them, which a batch's arrays lose."""

from typing import Any, NoReturn

import numpy as np

from gymcore._internal.typing import Array
from gymcore.error import NeedsSingleEnvs
from gymcore.spaces import Space
from gymcore.spaces.batched_values import assemble, leaves, stack_values
from gymcore.vector.rewards import as_class, as_scalar


def spread(rows: Array, mask: Array) -> Array:
    """Give every env a row. Those outside `mask` repeat a neighbour's, which is a valid one."""
    return rows if len(rows) == len(mask) else rows[mask.cumsum() - 1]


def as_objects(values: Any, mask: Array) -> Array:
    """Return an array of objects that has the values of the envs in `mask`."""
    return spread(np.fromiter(values, object, np.count_nonzero(mask)), mask)


def stack(space: Space, values: Any, mask: Array) -> tuple[Any, set[Any]]:
    """Stack the values of the envs in `mask` uncast, and name the dtypes that a leaf has mixed."""
    try:
        columns: Any = [values]
        if space.shape is None:
            parts = ([part for _, part in leaves(space, value)] for value in values)
            columns = list(zip(*parts, strict=True))
        stacked = list(map(np.array, columns))
    except (TypeError, ValueError, LookupError):
        stack_values(space, values)  # which names the misfit
        raise
    found = (
        dtypes_of(x) for x, whole in zip(columns, stacked, strict=True) if whole.dtype.kind in "iuf"
    )
    mixed = next((each for each in found if len(each) > 1), set())
    return assemble(space, (spread(column, mask) for column in stacked)), mixed


def with_lists(space: Space, stacked: Any, values: list[Any], mask: Array) -> Any:
    """Return the result of `stack` with a list for each leaf whose values are not its rows."""
    parts = ([part for _, part in leaves(space, value)] for value in values)
    columns = [values] if space.shape is not None else zip(*parts, strict=True)

    def choose(column: Any, rows: Array) -> Any:
        is_rows = {*map(type, column)} == {type(rows[0])} and len(dtypes_of(column)) == 1
        return rows if is_rows else as_objects(column, mask).tolist()

    return assemble(space, map(choose, columns, (rows for _, rows in leaves(space, stacked))))


def set_observations(results: Any, wrapper: Any, observations: list[Any]) -> None:
    """Give `BatchedResults` a wrapper's observation for each env that has a new one."""
    new = results.stepped | results.restarted
    results.observations = stack(wrapper.observation_space, observations, new)[0]
    results._own_observations = as_objects(observations, new)


def dtypes_of(values: Any) -> set[Any]:
    """Return the dtypes that NumPy would give these values."""
    return {np.asarray(each).dtype for each in values}


def refuse_dtypes(reader: str, dtypes: set[Any]) -> NoReturn:
    """Raise for values that would have to share one array."""
    found = " and ".join(sorted(map(str, dtypes)))
    raise NeedsSingleEnvs(
        f"{reader} gets {found} values, but has those of all envs in one array. Cast them to the "
        "dtype of their space"
    )


def each_reward(rewards: Array, own: Any) -> list[Any]:
    """Return rewards as single envs would have them. `own` is their class, or a list of them."""
    if type(own) is list:
        return own
    if rewards.ndim > 1:
        exact = None if own is float else as_class(rewards, own)
        return list(rewards if exact is None else exact)
    values: list[Any] = rewards.tolist()
    exact = None if own is float else as_class(rewards, own)
    if exact is None:  # the class is only that of a first reward
        return values if own is float else [as_scalar(each, own) for each in values]
    return exact.tolist() if own in (int, bool) else list(exact)
