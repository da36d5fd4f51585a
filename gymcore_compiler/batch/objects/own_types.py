"""Keeping observations and rewards in the types that the env gives, which the batch's arrays lose.

`final_obs` has those types, and the wrappers around a batch compute in them. A leaf that is a
number or an array goes into a column for its dtype. Any other value is left whole, for Python.
"""

import functools
import itertools
import operator
from collections.abc import Iterator
from typing import Any

import numpy as np

from gymcore.spaces import Dict, Discrete, Tuple, batched_values
from gymcore.spaces.space import ArraySpace
from gymcore.vector.array_vector_env import Own
from gymcore_compiler import ir
from gymcore_compiler.batch.objects.buffers import fill, leave_for_python, row_of, write
from gymcore_compiler.batch.objects.signature import FINAL, REWARD, InfoColumn
from gymcore_compiler.frontend.builder import Builder, Condition
from gymcore_compiler.frontend.operations import records, scalars
from gymcore_compiler.frontend.operations.arrays import View
from gymcore_compiler.frontend.operations.registry import operation
from gymcore_compiler.frontend.values import NONE, Value, const, known
from gymcore_compiler.runtime import types
from gymcore_compiler.runtime.types import BOOL, Array, Scalar, known_shape

_ANY_TYPES = Own.FINALS | Own.OBJECTS


def _parts(space: Any) -> Any:
    return space.items() if isinstance(space, Dict) else enumerate(space)


def _fits_columns(space: Any, kind: Any) -> bool:
    """Tell whether a value of this type has its space's containers, and plain leaves."""
    if isinstance(kind, types.Union):
        return all(_fits_columns(space, each) for each in kind.variants)
    if isinstance(space, Dict):
        fields = kind.fields if kind.cls is dict else {}
        has_keys = {(key, type(key)) for key in fields} == {(key, type(key)) for key in space}
        return has_keys and all(_fits_columns(space[key], fields[key]) for key in space)
    if isinstance(space, Tuple):
        is_tuple = isinstance(kind, types.Tuple) and kind.cls is tuple
        return is_tuple and all(map(_fits_columns, space, kind.items))
    wanted = Array if space.shape else Scalar
    return not isinstance(space, ArraySpace) or isinstance(types.widened(kind), wanted)


def _losses(space: Any, kind: Any) -> Own:
    """Return what a batch's rows would lose of a value of this type."""
    if isinstance(kind, types.Union):
        return functools.reduce(
            operator.or_, (_losses(space, x) for x in kind.variants), Own.NOTHING
        )
    if not _fits_columns(space, kind):
        return _ANY_TYPES | Own.DTYPES
    if isinstance(space, Dict | Tuple):
        is_dict, parts = isinstance(space, Dict), getattr(kind, "fields", None) or kind.items
        own = _ANY_TYPES if is_dict and len(space) > 1 else Own.NOTHING  # its order may be any
        return functools.reduce(operator.or_, (_losses(x, parts[k]) for k, x in _parts(space)), own)
    if not isinstance(space, ArraySpace):
        return Own.NOTHING
    if (kind := types.widened(kind)).dtype != space.dtype:
        return _ANY_TYPES | Own.DTYPES
    usual = int if isinstance(space, Discrete) else np.ndarray if space.shape else space.dtype.type
    return Own.NOTHING if kind.cls is usual else _ANY_TYPES


def _note_losses(b: Builder, losses: Own) -> None:
    b.program.facts["losses"] = b.program.facts.get("losses", Own.NOTHING) | losses


def _has_matrix(space: Any) -> bool:
    return any(len(leaf.shape or ()) > 1 for leaf, _ in batched_values.leaves(space))


def _has_usual_order(b: Builder, space: Any, value: Value, path: tuple[Any, ...]) -> Condition:
    """Return the condition that dicts are as in the fact `key_orders`, and arrays in C's order."""
    if not isinstance(space, Dict | Tuple):

        def is_in_order(each: Value) -> Value:
            return b.scalar(BOOL, View.of(each).is_contiguous(b))

        return not _has_matrix(space) or scalars.truth(b, b.each_variant(value, is_in_order))

    def test(value: Value) -> Value:
        holds = [
            _has_usual_order(b, part, b.call(operator.getitem, value, key), (*path, key))
            for key, part in _parts(space)
        ]
        if isinstance(space, Dict):
            keys = b.program.facts.setdefault("key_orders", {}).setdefault(
                path, [*value.type.fields]
            )
            places = [records.order_of(b, value, const(key)).word for key in keys]
            holds += itertools.starmap(ir.less, itertools.pairwise(places))
        return b.scalar(BOOL, scalars.both(*holds))

    return scalars.truth(b, b.each_variant(value, test))


@operation()
def keep_observation(
    b: Builder, interface: Value, index: Value, whole: Value, ends: Value
) -> Value:
    """Keep what the signature asks for of an observation, which `ends` an episode or not."""
    space, wanted = known(interface).signature.observation_space, known(interface).signature.keeps

    def write_leaf(space: Any, leaf: int, value: Value) -> Value:
        if not _losses(space, kind := types.widened(value.type)):
            return NONE
        column = InfoColumn(FINAL, (leaf, space.shape), (kind.dtype, len(space.shape)), kind.cls)
        b.program.facts.setdefault("info_classes", {})[column] = {kind.cls}
        row_of(b, column, np.dtype(bool), (), index).store(b, 0, const(True))
        row = row_of(b, (column, "values"), kind.dtype, known_shape(space.shape), index)
        if space.shape:
            return b.call(fill, row.value(), value)
        row.store(b, 0, value)
        return NONE

    def write_part(space: Any, value: Value, leaves: Iterator[int]) -> Value:
        if isinstance(space, Dict | Tuple):
            for key, part in _parts(space):
                write_part(part, b.call(operator.getitem, value, key), leaves)
            return NONE
        return b.each_variant(value, functools.partial(write_leaf, space, next(leaves)))

    def keep() -> Value:
        return b.choose(
            _fits_columns(space, whole.type) and _has_usual_order(b, space, whole, ()),
            lambda: write_part(space, whole, itertools.count()),
            lambda: leave_for_python(b, index, (FINAL,), whole),
        )

    losses = _losses(space, whole.type) | (_ANY_TYPES if _has_matrix(space) else Own.NOTHING)
    _note_losses(b, losses)
    is_due = scalars.truth(b, ends) if wanted & losses == Own.FINALS else bool(wanted & losses)
    return b.choose(is_due, keep, lambda: NONE)


@operation()
def keep_reward(b: Builder, interface: Value, index: Value, reward: Value) -> Value:
    """Note the class of a reward's numbers, and keep one that is no plain number or array."""
    signature, kind = known(interface).signature, types.widened(reward.type)

    def note_class(numbers: Value) -> Value:
        codes = b.program.facts.setdefault("reward_classes", {})
        cls = kind.cls if isinstance(kind, Scalar) else numbers.type.dtype.type
        return b.call(write, "reward_codes", index, codes.setdefault(cls, len(codes)))

    b.each_variant(
        reward if isinstance(kind, Scalar | Array) else b.call(_numbers_of, reward), note_class
    )
    if isinstance(kind, Array if signature.reward_shape else Scalar):
        return NONE
    _note_losses(b, Own.REWARDS)
    return leave_for_python(b, index, (REWARD,), reward) if Own.REWARDS in signature.keeps else NONE


def _numbers_of(reward: Any) -> Any:
    return np.asarray(reward if hasattr(reward, "__len__") else float(reward))
