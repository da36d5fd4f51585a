"""From some envs to their kernel."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gymcore.error import DynamicsError
from gymcore.spaces import Space
from gymcore_compiler.batch.objects.layers import env_name, layers_of
from gymcore_compiler.classes.errors import Unsupported
from gymcore_compiler.classes.inference import TypeTable
from gymcore_compiler.classes.library import kernel
from gymcore_compiler.classes.operations.attributes import look_up
from gymcore_compiler.classes.operations.buffers import Interface
from gymcore_compiler.classes.translation import calls
from gymcore_compiler.classes.translation.builder import Builder
from gymcore_compiler.classes.translation.program import Program
from gymcore_compiler.classes.translation.values import runtime
from gymcore_compiler.classes.types import INT, Reference

_MOST_PASSES = 60
_MAIN = "advance_envs"
_WAY_OUT = 'To run it uncompiled, use vectorization_mode="sync".'
_compiled: dict[str, Callable[..., int]] = {}
# The variables that need a tag for being unset. That does not depend on any type, so it is kept.
_tracked: set[Any] = set()


@dataclass
class Kernel:
    """A compiled `library.kernel.advance`, and what its numbers stand for."""

    interface: Interface
    program: Program
    digest: str
    #: Takes a thread's state, a command, a range of envs and the time limit.
    function: Callable[..., int]
    #: The result that differed from Python's in its last bits in the trial.
    drift: str | None = None

    def is_outdated(self) -> bool:
        """Tell whether a global or a class's attribute that it reads has been replaced."""
        for namespace, name, value in self.program.assumptions.values():
            if look_up(namespace, name) is not value:
                return True
        return False


def translate(
    envs: Sequence[Any],
    spaces: tuple[Space, Space, tuple[int, ...]],
    action_dtypes: tuple[np.dtype[Any], ...],
    methods: tuple[str, ...],
    tables: Mapping[str, Any] = {},
) -> tuple[Interface, Program]:
    """Write the kernel's source for these envs as they are now, or raise `DynamicsError`.

    `spaces` are those of the actions and the observations, and the shape of a reward.
    The program's `table.written_tables` says which of the arrays in `tables` it may change.
    """
    table = TypeTable(map(type, layers_of(envs[0])))
    table.tables = {id(array): name for name, array in tables.items()}
    try:
        env_type = table.join_all(map(table.type_of, envs))
        if not isinstance(env_type, Reference):
            raise Unsupported("its envs must be of one class, with no base from a library")
        interface = Interface(env_type, *spaces, action_dtypes, methods)
        for _ in range(_MOST_PASSES):
            table.has_changed, program = False, Program(table, calls.call, _tracked)
            program.functions[_MAIN] = Builder(program).define(
                _MAIN,
                [INT] * 4,
                lambda b, *given: runtime(b.call(kernel.advance, interface, *given)),
            )
            if not table.has_changed:
                table.forget_objects()
                return interface, program
        raise Unsupported("the types of its values never settle, as when tuples nest ever deeper")
    except RecursionError:
        raise refusal(envs[0], Unsupported("its calls or its values nest too deeply")) from None
    except Unsupported as problem:
        raise refusal(envs[0], problem) from None


def refusal(env: Any, problem: Unsupported) -> DynamicsError:
    """Return the error that an author sees."""
    where = "" if problem.line is None else f"\n{problem.line}"
    return DynamicsError(f"{env_name(env)} cannot be compiled: {problem}{where}\n{_WAY_OUT}")


def compile_program(env: Any, interface: Interface, program: Program) -> Kernel:
    """Compile a translated kernel, or fetch it from memory or from the disk."""
    from gymcore_compiler._numba.classes import functions

    source = program.source()
    digest = hashlib.sha256(source.encode()).hexdigest()[:24]
    if digest not in _compiled:
        try:
            _compiled[digest] = functions.compile_source(
                source, program.signatures(), _MAIN, digest
            )
        except Exception as cause:
            error = refusal(
                env, Unsupported("numba refuses the code that gymcore generated for it")
            )
            error.__context__ = cause  # for a report of this fault
            raise error from None
    return Kernel(interface, program, digest, _compiled[digest])
