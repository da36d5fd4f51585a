"""Running an unchanged script or module, as `python` would."""

import argparse
import builtins
import os
import pkgutil
import runpy
import sys
from importlib.machinery import SourceFileLoader, SourcelessFileLoader
from types import ModuleType


def run(program: str) -> None:
    """Run `sys.argv[1:]`, which is a script or `-m module` with its arguments, as `__main__`.

    Args:
        program: The module that was given to `python -m`, for the usage message.
    """
    parser = argparse.ArgumentParser(
        f"python -m {program}",
        "%(prog)s (SCRIPT | -m MODULE) [ARGS ...]",
        "Run a Python program with gymcore in the place of Gymnasium.",
    )
    parser.add_argument("-m", action="store_true", help="run a module, as python -m does")
    parser.add_argument("target", metavar="SCRIPT | MODULE", help="what to run, with its arguments")
    words = sys.argv[1:]
    own = 2 if words[:1] == ["-m"] else 1  # the rest are the program's, whatever they look like
    options = parser.parse_args(words[:own])
    sys.argv[:] = [options.target, *words[own:]]
    if not (options.m or os.path.exists(options.target)):
        parser.error(f"there is no file {options.target!r}. For a module, write -m before its name")
    # runpy's public functions take `__main__` away again, while threads and atexit still need it.
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main)["__builtins__"] = builtins
    if sys.version_info < (3, 14):
        main.__annotations__ = {}
    path = os.path.abspath(options.target)
    if options.m:
        runpy._run_module_as_main(options.target)  # type: ignore[attr-defined]
    elif pkgutil.get_importer(path) is not None:  # a folder or a zip file
        sys.path[: 0 if sys.flags.safe_path else 1] = [path]
        runpy._run_module_as_main("__main__", alter_argv=False)  # type: ignore[attr-defined]
    else:
        if not sys.flags.safe_path:
            sys.path[0] = os.path.dirname(os.path.realpath(path))
        _run_file(path, main)


def _run_file(path: str, main: ModuleType) -> None:
    is_compiled = path.endswith(".pyc")
    loader = (SourcelessFileLoader if is_compiled else SourceFileLoader)("__main__", path)
    vars(main).update(__file__=path, __cached__=None, __loader__=loader)
    if is_compiled:
        loader.exec_module(main)
    else:  # the loader would leave a cached copy beside the script
        exec(compile(loader.get_data(path), path, "exec", dont_inherit=True), vars(main))
