"""LLVM's part: optimising a module for this CPU, and loading its code into the process."""

import ctypes
import functools
import sys
import threading
from collections.abc import Callable
from typing import Any

import llvmlite
import numpy as np
from llvmlite import binding

from gymcore_compiler.runtime import c_library, memory, numpy_loops

ENTRY = "kernel"
_PREFIX, _FASTCALL = "gymcore.", 0x80
# LLVM's global context is for one thread at a time.
_lock = threading.RLock()
# Code is never unloaded, as nothing tells when its last call is over.
_loaded: list[Any] = []


class _MethodDef(ctypes.Structure):
    _fields_ = [
        ("name", ctypes.c_char_p),
        ("function", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    ]


_new_function = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.POINTER(_MethodDef), ctypes.py_object, ctypes.c_void_p
)(("PyCFunction_NewEx", ctypes.pythonapi))


def symbol(library: str | None, name: str) -> str:
    """Return the name by which machine code calls a C function.

    LLVM does not know it by that name, and so neither rewrites a call nor picks another library's.
    """
    return f"{_PREFIX}{library}.{name}"


@functools.cache
def _library(name: str) -> Any:
    if name == "python":
        return ctypes.pythonapi
    if name == "numpy":
        return ctypes.CDLL(np.random._generator.__file__)
    return ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None)


def _address(name: str) -> int | None:
    library, _, function = name.removeprefix(_PREFIX).partition(".")
    if library == "ufunc":
        return numpy_loops.address_of(function)
    return ctypes.cast(_library(library)[function], ctypes.c_void_p).value


@functools.cache
def target() -> tuple[str, ...]:
    """Return what machine code depends on: the system, the CPU, its features, and the versions."""
    cpu = binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten()
    versions = llvmlite.__version__, np.__version__, sys.version, str(c_library.GLIBC)
    return binding.get_process_triple(), *cpu, *versions


def _new_machine(is_optimised: bool = True) -> Any:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    binding.initialize_native_asmparser()
    triple, cpu, features, *_ = target()
    relocation = "static" if triple.startswith("x86") else "default"
    found = binding.Target.from_triple(triple)
    return found.create_target_machine(
        cpu, features, opt=2 * is_optimised, reloc=relocation, jit=True
    )


def _module(source: str, machine: Any, is_optimised: bool = True) -> Any:
    module = binding.parse_assembly(source)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    options = binding.create_pipeline_tuning_options(speed_level=3 * is_optimised)
    options.loop_vectorization, options.slp_vectorization = True, False
    passes = binding.create_pass_builder(machine, options)
    passes.getModulePassManager().run(module, passes)
    return module


def assembly(source: str) -> str:
    """Return a module's machine code as text."""
    with _lock:
        machine = _new_machine()
        return str(machine.emit_assembly(_module(source, machine)))


def compile_module(source: str, is_optimised: bool = True) -> tuple[bytes, list[str]]:
    """Return a module's machine code, and the C functions that it calls."""
    with _lock:
        machine = _new_machine(is_optimised)
        module = _module(source, machine, is_optimised)
        symbols = [each.name for each in module.functions if each.name.startswith(_PREFIX)]
        return machine.emit_object(module), symbols


def load(code: bytes, symbols: list[str]) -> Callable[..., int]:
    """Return the result of `compile_module` as a built-in function, which raises `Stop`."""
    with _lock:
        for name in symbols:
            binding.add_symbol(name, _address(name))
        engine = binding.create_mcjit_compiler(binding.parse_assembly(""), _new_machine())
        engine.add_object_file(binding.ObjectFileRef.from_data(code))
        engine.finalize_object()
        definition = _MethodDef(ENTRY.encode(), engine.get_function_address(ENTRY), _FASTCALL)
        engine.detach()
        _loaded.append((engine, definition, code))
    kernel: Callable[..., int] = _new_function(definition, memory.Stop, None)
    return kernel
