"""Compiling the kernel for an env, once a process and once on disk."""

import linecache
import re
import uuid
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
from numba.core.compiler import Compiler
from numba.core.errors import NumbaError, UnsupportedBytecodeError

from gymcore import logger
from gymcore.dynamics import Dynamics, DynamicsEnv
from gymcore.dynamics.records import field_kinds
from gymcore.error import DynamicsError
from gymcore_compiler._numba import fast, kernel, primitives
from gymcore_compiler._numba.cache import compile_cached, njit_cached
from gymcore_compiler._numba.codegen import CodeGenerator
from gymcore_compiler._numba.deferred_errors import UncompilableRule
from gymcore_compiler._numba.linking import Linker, may_draw
from gymcore_compiler.batch.columns.frozen_values import FrozenValues
from gymcore_compiler.batch.columns.plan import Plan

_kernels: dict[str, Callable[..., int]] = {}
_REFUSALS = (NumbaError, UnsupportedBytecodeError, NotImplementedError, UncompilableRule)
_OUR_REASONS = re.compile(r"(?:expected an integer, found|a str parameter can|a rule must) .*")
# What numba says of the commonest slips, and what it means.
_FIXED_LENGTH = "a tuple's length must be fixed in the code. Write its entries out, or use an array"
_HINTS = (
    (r"no i?mul\(.*Tuple|no getitem\(.*Tuple.*slice|yield in a closure|tuple\(", _FIXED_LENGTH),
    (
        r"scipy .* is required",
        "np.dot and np.linalg need SciPy to compile. Install it, or use @",
    ),
    (r"attribute '_replace'", "_replace does not compile. Build the named tuple anew"),
    (
        r"of type Generator|choice",
        "rng offers only random(), uniform(low, high), integers(low, high), normal(loc, scale) and "
        "choice(values), one number at a time. Build other draws from those",
    ),
)


class _Unaliased(Compiler):  # type: ignore[misc]
    """Promises LLVM that no two of the kernel's arrays overlap, which numba has no option for."""

    def define_pipelines(self) -> Any:
        self.state.flags.noalias = True
        return super().define_pipelines()


def kernel_for(
    env: DynamicsEnv,
    plan: Plan,
    arguments: tuple[Any, ...],
    is_fast: bool,
    parameters_vary: bool,
    constants: dict[str, int],
) -> tuple[Callable[..., int], FrozenValues]:
    """Return one of the loops in `kernel`, and the values of the author's that it has compiled in.

    `constants` has the words of parameters to compile in too. The loop skips numba's type dispatch,
    so every call must have the types of `arguments`.
    """
    signature = tuple(map(numba.typeof, arguments))
    fields = field_kinds(type(env.parameters))

    def link(linker: Linker, loop: Any, flags_tables: bool) -> FunctionType:
        code = CodeGenerator(env, plan, constants, flags_tables).module(parameters_vary)
        return linker.copy(loop, {id(kernel.generated): code})

    exact = primitives.REPLACEMENTS
    linker = Linker(
        fields, fast.REPLACEMENTS if is_fast else primitives.SCALAR_REPLACEMENTS, is_fast
    )
    try:
        function = link(linker, kernel.advance_scalar, flags_tables=False)
        if not linker.has_open_loop and (is_fast or _suits_exact_tiles(env.dynamics)):
            linker = Linker(fields, fast.REPLACEMENTS if is_fast else exact, is_fast)
            function = link(linker, kernel.advance_tiled, flags_tables=is_fast)
        linker.note(str(signature))
        if not linker.is_cacheable:
            linker.note(uuid.uuid4())
        digest = linker.seal()
        if digest not in _kernels:
            # Without reference counts, the arrays cost nothing to pass in and around.
            options = {"_nrt": False, "pipeline_class": _Unaliased}
            kept = digest if linker.is_cacheable else None
            _kernels[digest] = _compile(function, signature, kept, **options)
    except _REFUSALS as cause:
        error = DynamicsError(_summary(type(env).__name__, cause, linker.files))
        error.__context__ = cause  # for those who want all of it
        raise error from None
    if linker.inexact and not is_fast:
        logger.warn(
            f"{type(env).__name__} calls {min(linker.inexact)}, which differs in its last bits "
            "when compiled, so batches may drift from single envs"
        )
    return _kernels[digest], linker.frozen


def _suits_exact_tiles(dynamics: Dynamics) -> bool:
    """Draws do not vectorise, and SVML's vector functions round unlike the C library's."""
    return not (may_draw(dynamics.transition) or numba.config.USING_SVML)


def compile_on_demand(function: Any) -> Any:
    """Return `function` compiled for whatever types it is called with, and cached on disk."""
    linker = Linker((), {}, is_fast=False)
    linked = linker.copy(function, {})
    return njit_cached(linked, linker.seal(), nogil=True, error_model="numpy")


def _compile(
    function: Any, signature: tuple[Any, ...], digest: str | None, **options: Any
) -> Callable[..., int]:
    options |= {"nogil": True, "no_cfunc_wrapper": True}
    try:
        return compile_cached(function, signature, digest, **options)
    except _REFUSALS:
        raise
    except Exception as error:
        raise UncompilableRule(f"numba fails with {error!r}") from error


def _summary(name: str, error: Exception, files: set[str]) -> str:
    """Cut numba's report down to its reason and the author's line."""
    text = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
    text = text.replace(".linked", "")  # the linker's copy of a module
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    ours = _OUR_REASONS.findall(text)
    reasons = [line for line in lines if not line.startswith(("Failed in", "- Resolution failure"))]
    reason = next(iter(ours + reasons), "")
    if reason.startswith("No implementation of") and (call := re.search(r">>> (.*)", text)):
        reason = f"compiled code has no {call[1]}"
    hint = next((hint for pattern, hint in _HINTS if re.search(pattern, reason)), None)
    message = f"{name} cannot be compiled: {hint or reason[:300]}"
    resolved = {Path(file).resolve(): file for file in files}
    for found in re.finditer(r'File "(.+?)", line (\d+)|at (.+?) \((\d+)\)', text):
        file = resolved.get(Path(found[1] or found[3]).resolve())
        if file is not None:
            number = int(found[2] or found[4])
            message += (
                f'\n  File "{file}", line {number}\n    {linecache.getline(file, number).strip()}'
            )
            break
    return message + '\nTo run it uncompiled, use vectorization_mode="sync".'
