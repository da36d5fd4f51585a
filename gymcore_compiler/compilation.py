"""Getting a kernel: from the cache, or else through the front end and the back end.

The cache has machine code under a hash of its instructions, and under an env's fingerprint that
hash and the kernel's tables. So a cached start imports neither the front end nor the library.
"""

import functools
import hashlib
import json
import linecache
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gymcore.error import DynamicsError, Error
from gymcore.version import __version__
from gymcore_compiler.backend import cache, machine, stored
from gymcore_compiler.backend.fingerprint import Fingerprint, TooLarge, digest_of
from gymcore_compiler.errors import InternalError, Line, Unsupported
from gymcore_compiler.library_patches import require_unpatched
from gymcore_compiler.runtime import memory
from gymcore_compiler.runtime.assumptions import Key
from gymcore_compiler.runtime.metadata import Kernel, Metadata, NotCompiled
from gymcore_compiler.runtime.objects import Authors
from gymcore_compiler.runtime.routines import Routine

if TYPE_CHECKING:
    from gymcore_compiler.frontend.program import Program, PythonCall

_loaded: dict[str, Callable[..., int]] = {}


class Job:
    """One kernel to get. A subclass says how to translate it, and from what.

    Args:
        name: What an error calls the env.
        authors: Whose code is translated.
        constants: All that the translation depends on, and that may be compiled in.
        objects: The rest, of whose numbers it depends only on the types.
        varying: The globals and class attributes to read at run time, if they are numbers.
    """

    #: A letter for each argument of the kernel: "i" an int, "f" a float and "o" any object.
    arguments: str
    #: Whether to write out every call, which a vectorised loop needs and a large class cannot bear.
    inlines_all = True

    def __init__(
        self,
        name: str,
        authors: Authors,
        constants: Any,
        objects: Any = (),
        varying: frozenset[Key] = frozenset(),
    ) -> None:
        self.name, self.authors, self.varying = name, authors, varying
        given = _compiler_digest(), type(self).__name__, __debug__, constants
        self._fingerprint: Fingerprint | None = None
        if not varying:  # or else the key would differ with each of their values
            with self._reporting(), suppress(TooLarge):
                self._fingerprint = Fingerprint(authors, given, objects)

    def write(self) -> "Program":
        """Import the front end, and translate the kernel."""
        raise NotImplementedError

    def refusal(self, problem: Unsupported) -> Exception:
        """Return the error that an author sees."""
        return refusal(self.name, problem)

    @property
    def key_with_values(self) -> str | None:
        """A hash of the code and of all the numbers that it starts from, if there is one."""
        return None if self._fingerprint is None else self._fingerprint.key_with_values

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        """Raise a refusal for what has no compiled form, and `InternalError` for anything else."""
        try:
            yield
        except RecursionError:
            raise self.refusal(Unsupported("its calls or its values nest too deeply")) from None
        except Unsupported as problem:
            raise self.refusal(problem) from None
        except (Error, InternalError, MemoryError, Warning):
            raise
        except Exception as cause:
            raise InternalError(cause) from cause

    def _translate(self) -> "Program":
        with self._reporting():
            require_unpatched()
            return self.write()

    def _stored_translation(self) -> tuple[str, Metadata] | None:
        fingerprint = self._fingerprint
        contents = fingerprint and cache.read(fingerprint.key)
        return stored.loads(fingerprint, contents) if fingerprint and contents else None

    def _store(self, digest: str, program: "Program") -> None:
        if (fingerprint := self._fingerprint) is not None:
            used = program.sources, program.table.constants_met.values()
            if contents := stored.dumps(fingerprint, digest, program.metadata(), *used):
                cache.write(fingerprint.key, contents)

    def cached(self) -> Kernel | None:
        """Return the kernel, if the cache has it."""
        if (found := self._stored_translation()) is None:
            return None
        function = load_code(found[0])
        return None if function is None else Kernel(function, found[1], found[0])

    def compile(self) -> Kernel:
        """Translate the kernel. Its machine code may still come from the cache."""
        from gymcore_compiler import listing

        program = self._translate()
        with self._reporting():
            texts = [listing.as_text(each.instructions) for each in program.functions.values()]
            digest = digest_of(texts, self.arguments, self.inlines_all)
            function = load_code(digest) or compile_code(digest, self._lower(program))
            self._store(digest, program)
        return Kernel(function, program.metadata(), digest)

    def facts(self, uses_cache: bool = True) -> dict[str, Any]:
        """Return what translating the kernel shows, without compiling it."""
        if not uses_cache:
            return self._translate().facts
        if (found := self._stored_translation()) is not None:
            return found[1].facts
        self._store("", program := self._translate())
        return program.facts

    def _lower(self, program: "Program") -> str:
        from gymcore_compiler.backend.lowering import lower

        main = next(iter(program.functions.values())).instructions
        return lower(main, self.arguments, self.inlines_all)

    def listing(self, as_assembly: bool = False) -> str:
        """Return the kernel's instructions beside the author's lines, or its machine code."""
        from gymcore_compiler import ir, listing

        program = self._translate()
        if as_assembly:
            return machine.assembly(self._lower(program))
        lines, raised = list(program.lines), [cls for cls, _ in program.errors]

        def describe(statement: Any) -> str:
            match statement:
                case ir.AtLine(number):
                    file, first, *_ = lines[number]
                    return f"{Path(file).name}:{first}  {linecache.getline(file, first).strip()}"
                case ir.Apply(ir.check, (_, int(error))) | ir.Stop(error):
                    is_known = raised[error] is not None and error != memory.RAISED_IN_PYTHON
                    return raised[error].__name__ if is_known else ""
            return str(program.comment_on(statement) or "")

        texts = [
            listing.as_text(each.instructions, describe, each.labels)
            # The author's functions come first, and the loop that calls them after.
            for each in sorted(program.functions.values(), key=lambda each: not each.labels)
        ]
        errors = [
            f"# error {number}: " + (f"{cls.__name__}({text!r})" if cls else "the author's own")
            for (cls, text), number in program.errors.items()
        ]
        return "\n\n".join([*texts, "\n".join(errors)])

    def python_calls(self) -> list[tuple["PythonCall", Line | None]]:
        """Return the kernel's calls back into Python, each with the author's line."""
        from gymcore_compiler import listing

        program = self._translate()
        lines = {number: line for line, number in program.lines.items()}
        found = listing.calls_of_python(next(iter(program.functions.values())).instructions)
        calls = [(program.comment_on(each), None if n is None else lines[n]) for each, n in found]
        return list(dict.fromkeys(each for each in calls if each[0] is not None))


def refusal(name: str, problem: Unsupported) -> DynamicsError:
    """Return the error for an env that cannot be compiled."""
    where = "" if problem.line is None else f"\n{problem.line}"
    way_out = 'To run it uncompiled, use vectorization_mode="sync".'
    return NotCompiled(f"{name} cannot be compiled: {problem}{where}\n{way_out}")


def load_code(digest: str) -> Callable[..., int] | None:
    """Return the machine code that `compile_code` has made under this hash, in any process."""
    if digest not in _loaded and (contents := cache.read(machine_key(digest))):
        symbols, _, code = contents.partition(b"\n")
        _loaded[digest] = machine.load(code, json.loads(symbols))
    return _loaded.get(digest)


def compile_code(digest: str, module: str) -> Callable[..., int]:
    """Compile a lowered module, and keep the result."""
    code, symbols = machine.compile_module(module)
    cache.write(machine_key(digest), b"\n".join([json.dumps(symbols).encode(), code]))
    return _loaded.setdefault(digest, machine.load(code, symbols))


def load_routine(routine: Routine, arguments: str) -> Callable[..., int]:
    """Return a routine as a kernel. It must neither stop nor use the thread's state."""
    if (function := load_code(routine.name)) is not None:
        return function
    from gymcore_compiler.backend.lowering import lower

    return compile_code(routine.name, lower(routine.function, arguments, inlines_all=True))


def machine_key(*digests: str) -> str:
    """Return the cache's key for what holds only for this compiler, on this kind of machine."""
    return digest_of(digests, _compiler_digest(), machine.target())


@functools.cache
def _compiler_digest() -> str:
    files = sorted(Path(__file__).parent.rglob("*.py"))
    source = hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()
    return digest_of(source, __version__, np.__version__, sys.version)
