"""Putting an env back as it was, after a step of a restore has raised."""

import copy
import random
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from gymcore._internal.attributes import attributes_of, set_attributes
from gymcore.snapshots import in_place


def inverse(step: tuple[Any, ...], everything: bool) -> Callable[[], Any]:
    """Return a function that gives the object that `step` changes its present contents again.

    It copies one level only, so it needs nothing to be plain data. What `set_snapshot_state` does
    to an engine is beyond it. `everything` includes the attributes that snapshots skip.
    """
    function, arguments = step
    if function is setattr:
        return partial(setattr, *arguments[:2], getattr(*arguments[:2]))
    if function is in_place.set_variables:
        return partial(function, arguments[0], in_place.variables_of(arguments[0]))
    is_method = function not in (in_place.overwrite, set_attributes)
    target = getattr(function, "__self__", None) if is_method else arguments[0]
    if isinstance(target, np.random.RandomState):
        return partial(function, target.get_state(legacy=False))
    if type(target) is random.Random:
        return partial(function, target.getstate())
    if type(target) in in_place.CONTAINERS:
        return partial(in_place.overwrite, target, copy.copy(target))
    if everything and hasattr(target, "__dict__"):
        return partial(_set_all, target, dict(vars(target)), dict(attributes_of(target)))
    return partial(set_attributes, target, dict(attributes_of(target)))


def _set_all(target: Any, own: dict[str, Any], attributes: dict[str, Any]) -> None:
    in_place.overwrite(vars(target), own)
    set_attributes(target, attributes)  # for those in slots
