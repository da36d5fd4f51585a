"""A worker's results of a reset or a step, and joining them into the batch's."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from gymcore._internal.typing import Array
from gymcore.spaces import Space
from gymcore.spaces.batched_values import assemble, leaves, stack_values
from gymcore.spaces.space import ArraySpace
from gymcore.vector.block import Infos
from gymcore.vector.infos import add_info, add_infos, info_of
from gymcore.vector.layout import stack_infos


class PartialResult(NamedTuple):
    """One worker's results. It travels as a plain tuple, or as None if all is in shared memory."""

    #: For each leaf of the observation space an array or each env's value, or None if it is shared.
    columns: list[Any]
    #: The rewards and the two flags, or None after a reset and if they are shared.
    numbers: tuple[Array, Array, Array] | None
    #: Each env's info as it gave it, or the infos of the worker's own batch.
    infos: Infos | dict[str, Any]


def join_observations(space: Space, results: Sequence[Any], shared: Iterator[Any]) -> Any:
    """Return the whole batch's observations. `shared` has each leaf's array, or None."""
    columns = []
    for index, (leaf, _) in enumerate(leaves(space)):
        if (column := next(shared, None)) is None:
            parts = [result[0][index] for result in results]
            is_array = isinstance(leaf, ArraySpace)
            column = (
                np.concatenate(parts) if is_array else stack_values(leaf, itertools.chain(*parts))
            )
        columns.append(column)
    return assemble(space, iter(columns))


def join_numbers(results: Sequence[Any]) -> list[Array]:
    """Return the whole batch's rewards and two flags."""
    return list(map(np.concatenate, zip(*(result[1] for result in results), strict=True)))


def join_infos(results: Sequence[Any], shares: Sequence[range]) -> dict[str, Any]:
    """Return the infos that one loop over all the envs would have given."""
    if all(result is not None and type(result[2]) is list for result in results):
        return stack_infos([pair for result in results for pair in result[2]], shares[-1].stop)
    joined: dict[str, Any] = {}
    for result, envs in zip(results, shares, strict=True):
        if result is None or not (infos := result[2]):
            continue
        if isinstance(infos, dict):
            add_infos(joined, infos, np.arange(envs.start, envs.stop), shares[-1].stop)
        else:
            for index, info in infos:
                add_info(joined, info, index, shares[-1].stop)
    return joined


def split_infos(results: Sequence[Any], shares: Sequence[range]) -> list[dict[str, Any]]:
    """Return one info for each env, with any `final_obs` and `final_info` in it."""
    each: list[dict[str, Any]] = [{} for _ in range(shares[-1].stop)]
    for result, envs in zip(results, shares, strict=False):  # no results come if all is shared
        infos = [] if result is None else result[2]
        if isinstance(infos, dict):
            infos = [(env, info_of(infos, env - envs.start)) for env in envs]
        for index, info in infos:
            each[index] |= info
    return each
