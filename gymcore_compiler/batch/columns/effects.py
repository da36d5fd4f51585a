"""Running the rules for the compiler's own sake, without the program noticing."""

import contextlib
import gc
import io
import logging
import sys
import warnings
from collections.abc import Iterator
from types import FunctionType, ModuleType
from typing import Any

from gymcore._internal.bytecode import assigned_names, with_nested
from gymcore._internal.references import is_immutable
from gymcore.dynamics import Dynamics
from gymcore_compiler.batch.eligibility import BeyondLimits
from gymcore_compiler.batch.objects.undo import restore_global_generators, restore_on_exit


@contextlib.contextmanager
def unnoticed(dynamics: Dynamics) -> Iterator[None]:
    """Keep the rules from printing, warning and logging, and undo what they do to globals."""
    with contextlib.ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        stack.enter_context(contextlib.redirect_stdout(io.StringIO()))
        stack.enter_context(contextlib.redirect_stderr(io.StringIO()))
        stack.callback(logging.disable, logging.root.manager.disable)
        logging.disable()
        undo_on_exit(stack, dynamics)
        yield


def undo_on_exit(stack: contextlib.ExitStack, dynamics: Dynamics) -> None:
    """Have `stack` restore what the rules, and their helpers in the same modules, refer to.

    Rules that change any of it are refused, and a default then goes on with them in Python.
    """
    restore_global_generators(stack)
    rules = dynamics.initial, dynamics.transition, dynamics.observation, *dynamics.info.values()
    waiting: list[Any] = [each for each in rules if isinstance(each, FunctionType)]
    modules, seen = {id(each.__globals__) for each in waiting}, set[int]()
    while waiting:
        if id(value := waiting.pop()) in seen:
            continue
        seen.add(id(value))
        if type(value) is FunctionType and id(space := value.__globals__) in modules:
            names = {name for code in with_nested(value.__code__) for name in code.co_names}
            waiting += [space[name] for name in names & space.keys()]
            for name in assigned_names(value.__code__, "STORE_GLOBAL") & space.keys():
                stack.callback(space.__setitem__, name, space[name])
            for cell in value.__closure__ or ():
                with contextlib.suppress(ValueError):  # it is empty
                    waiting.append(cell.cell_contents)
                    stack.callback(setattr, cell, "cell_contents", cell.cell_contents)
        elif isinstance(value, type):
            if id(getattr(sys.modules.get(value.__module__), "__dict__", None)) in modules:
                stack.callback(_restore_class, value, dict(vars(value)))
        elif isinstance(value, Iterator) and not isinstance(value, io.IOBase):
            raise BeyondLimits("its rules use a global iterator, which cannot be wound back")
        elif not (callable(value) or isinstance(value, ModuleType)):
            restore_on_exit(stack, [value])
            if type(value) in (list, tuple, dict):
                waiting += (x for x in gc.get_referents(value) if not is_immutable(x))


def _restore_class(cls: type, attributes: dict[str, Any]) -> None:
    for name, value in attributes.items():
        if vars(cls).get(name) is not value:
            setattr(cls, name, value)
