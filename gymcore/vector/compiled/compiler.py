"""Compiling the kernel for an env, once a process and once on disk."""

import functools
import hashlib
import linecache
import re
import uuid
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any, cast

import numba
from numba.core.compiler import Compiler
from numba.core.errors import NumbaError, UnsupportedBytecodeError

from gymcore.dynamics import Dynamics
from gymcore.dynamics.records import field_kinds
from gymcore.error import DynamicsError
from gymcore.vector.compiled import fast, generator, kernel
from gymcore.vector.compiled.deferring import UncompilableRule
from gymcore.vector.compiled.glue import Glue
from gymcore.vector.compiled.lanes import Lanes
from gymcore.vector.compiled.linking import Linker, may_draw
from gymcore.version import __version__

_kernels: dict[str, Callable[..., int]] = {}
_REFUSALS = (NumbaError, UnsupportedBytecodeError, NotImplementedError, UncompilableRule)
# What numba says of the commonest slips, and what it means.
_FIXED_LENGTH = "a tuple's length must be fixed in the code. Write its entries out, or use an array"
_HINTS = (
    (r"no i?mul\(.*Tuple|no getitem\(.*Tuple.*slice|yield in a closure|tuple\(", _FIXED_LENGTH),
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


def kernel_for(lanes: Lanes, arguments: tuple[Any, ...], is_fast: bool) -> Callable[..., int]:
    """Return `kernel.advance` for these lanes.

    The result skips numba's type dispatch, so every call must have the types of `arguments`.
    """
    env = lanes.prototype
    signature = tuple(map(numba.typeof, arguments))
    fields = field_kinds(env.dynamics.parameters)

    def link(linker: Linker, watch: Any = None) -> FunctionType:
        glue = Glue(env, lanes.plan, lanes.switches() if is_fast else {}, watch)
        switches = {"PARAMETERS_VARY": lanes.vary, "IN_PASSES": linker.in_passes}
        switches["STEPS_ALL"] = bool(glue.watched)
        return linker.copy(cast(FunctionType, kernel.advance), **switches, **glue.functions())

    linker = Linker(fields, is_fast, in_passes=is_fast)
    try:
        function = link(linker)
        if not linker.has_open_loop and (is_fast or _suits_exact_passes(env.dynamics)):
            linker = Linker(fields, is_fast, in_passes=True)
            function = link(linker, fast.watched if is_fast else None)
        linker.note(__version__, _backend_hash(), str(signature))
        if not linker.is_cacheable:
            linker.note(uuid.uuid4())
        digest = linker.seal()
        if digest not in _kernels:
            # Without reference counts, the arrays cost nothing to pass in and around.
            _kernels[digest] = _compile(
                function,
                signature,
                cache=linker.is_cacheable,
                _nrt=False,
                pipeline_class=_Unaliased,
            )
    except _REFUSALS as cause:
        error = DynamicsError(_summary(type(env).__name__, cause, linker.files))
        error.__context__ = cause  # for those who want all of it
        raise error from None
    return _kernels[digest]


def _suits_exact_passes(dynamics: Dynamics) -> bool:
    """Draws do not vectorise, and SVML's vector functions round unlike the C library's."""
    return not (may_draw(dynamics.transition) or numba.config.USING_SVML)


@functools.cache
def seeder() -> Callable[..., Any]:
    """Return the compiled `generator.seed_lanes`."""
    words = numba.uint64[:, ::1]
    return _compile(generator.seed_lanes, (words, words, numba.boolean[::1]))


def compile_on_demand(function: Any) -> Any:
    """Return `function` compiled for whatever types it is called with, and cached on disk."""
    build = functools.partial(numba.njit, function, nogil=True, error_model="numpy")
    uncached = build()
    try:
        cached = build(cache=True)
    except RuntimeError:  # nowhere to write the cache
        return uncached

    def call(*arguments: Any) -> Any:
        nonlocal cached
        try:
            return cached(*arguments)
        except Exception:  # a full disk, or a damaged file in the cache
            cached = uncached
            return uncached(*arguments)

    return call


def _compile(
    function: Any, signature: tuple[Any, ...], cache: bool = True, **options: Any
) -> Callable[..., int]:
    build = functools.partial(numba.njit, function, nogil=True, no_cfunc_wrapper=True, **options)
    try:
        entry_point: Callable[..., int] = build(cache=cache).compile(signature)
    except _REFUSALS:
        raise
    except Exception:  # nowhere to write the cache, a full disk, or a damaged file in it
        try:
            entry_point = build().compile(signature)
        except _REFUSALS:
            raise
        except Exception as error:
            raise UncompilableRule(f"numba fails with {error!r}") from error
    return entry_point


@functools.cache
def _backend_hash() -> str:
    sources = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


def _summary(name: str, error: Exception, files: set[str]) -> str:
    """Cut numba's report down to its reason and the author's line."""
    text = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
    text = text.replace(".linked", "")  # the linker's stand-in for a module
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    ours = re.findall(r"(?:expected an integer, found|a str parameter can) .*", text)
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
