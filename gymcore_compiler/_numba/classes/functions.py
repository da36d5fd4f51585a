"""Handing generated source to numba.

Only the kernel as a whole becomes machine code. LLVM rewrites a module's addresses as it emits
code, in ways that are unsound to optimise again, and numba would inline the rewritten functions.
"""

import ast
import functools
from collections.abc import Callable, Mapping
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core import compiler
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import cpu_target

from gymcore_compiler._numba.cache import compile_cached
from gymcore_compiler._numba.classes.lowering import GeneratedFunction
from gymcore_compiler._numba.classes.primitives import (
    EMITTERS,
    FLOAT,
    INT,
    SCOPE,
    function_type,
)


def _signature(parameters: str, results: str) -> Any:
    """Read machine types, which are "f" for a float, and any other letter for an integer."""
    given, returned = ([FLOAT if code == "f" else INT for code in x] for x in (parameters, results))
    result = types.Tuple(returned) if len(returned) > 1 else returned[0] if returned else types.none
    return result(*given)


class _UnemittedLibrary(JITCodeLibrary):  # type: ignore[misc]
    def _finalize_final_module(self) -> None:
        self._finalized = True


class _NumbaFunction:
    """A function that numba compiles at its first call, and so never for a cached kernel."""

    def __init__(self, function: Any, signature: Any, **flags: Any) -> None:
        self._function, self.signature = function, signature
        # Without reference counts. Division by zero is checked where Python would raise.
        self._flags = {"nrt": False, "error_model": "numpy", **flags}
        self._flags |= dict.fromkeys(("no_compile", "no_cpython_wrapper", "no_cfunc_wrapper"), True)

    @functools.cached_property
    def _numba_type_(self) -> Any:
        return function_type(self._function.__name__, self.signature, self.emit_call)[1]

    @functools.cached_property
    def _compiled(self) -> Any:
        context, flags = cpu_target.target_context, compiler.Flags()
        for name, value in self._flags.items():
            setattr(flags, name, value)
        library = _UnemittedLibrary(context.codegen(), self._function.__name__)
        given = self.signature.args, self.signature.return_type
        return compiler.compile_extra(
            cpu_target.typing_context, context, self._function, *given, flags, {}, library
        )

    def emit_call(self, context: Any, builder: Any, *arguments: Any) -> Any:
        context.add_linking_libs([self._compiled.library])
        return context.call_internal(builder, self._compiled.fndesc, self.signature, arguments)


def shared_function(parameters: str, results: str, **flags: Any) -> Callable[[Any], Any]:
    """Offer a function to all generated code."""

    def define(function: Any) -> Any:
        callee = _NumbaFunction(function, _signature(parameters, results), **flags)
        SCOPE[function.__name__] = callee
        EMITTERS[function.__name__] = callee.signature, callee.emit_call
        return callee

    return define


def compile_source(
    source: str, functions: Mapping[str, tuple[str, str, bool]], main: str, digest: str
) -> Callable[..., Any]:
    """Return the function `main` of the source.

    `functions` has each one's machine types, and whether it calls numba's own NumPy functions.
    """
    names: dict[str, Any] = SCOPE | {"__name__": __name__, "np": np, "carray": numba.carray}
    callees: dict[str, Any] = {}
    for node in ast.parse(source).body:
        assert isinstance(node, ast.FunctionDef)
        parameters, results, uses_numpy = functions[node.name]
        signature = _signature(parameters, results)
        if uses_numpy:
            exec(compile(ast.Module([node], []), "<gymcore class>", "exec"), names)
            function = names[node.name]
            function.__qualname__ += f"_{digest}"  # which becomes a symbol of the process
            callees[node.name] = _NumbaFunction(function, signature, nrt=True)
        else:
            callees[node.name] = GeneratedFunction(node, signature, callees)
    signature = callees[main].signature
    stub, kind = function_type(main, signature, callees[main].emit_call)
    stub._numba_type_ = kind

    def kernel(state: int, command: int, first: int, last: int, step_limit: int) -> Any:
        return stub(state, command, first, last, step_limit)

    options = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True, "nogil": True}
    return compile_cached(kernel, signature.args, digest, **options)
