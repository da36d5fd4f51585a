"""The warnings and errors of NumPy's arithmetic, and `np.errstate`.

An operation makes a cheap test of its result. Only if that fails does it find out which errors it
has met, and report them.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from gymcore_compiler import ir
from gymcore_compiler.errors import Unsupported
from gymcore_compiler.frontend.builder import Builder, Condition
from gymcore_compiler.frontend.operations.registry import operation
from gymcore_compiler.frontend.values import NONE, Value, const, known, runtime
from gymcore_compiler.runtime import floating_errors, memory
from gymcore_compiler.runtime.deferred import Call
from gymcore_compiler.runtime.floating_errors import KINDS, MODES
from gymcore_compiler.runtime.types import BOOL, INT, Const, Tuple

# Among the builder's variables, this says whether all errors are sure to be ignored.
_IS_SILENT = "<ignores errors>"


class Token(NamedTuple):
    """The settings to go back to."""

    word: Any
    is_silent: Value


def enter(b: Builder, settings: dict[str, str]) -> Token:
    """Begin `with np.errstate(**settings)`."""
    if settings.keys() - {"all", *KINDS} or not all(x in (*MODES, None) for x in settings.values()):
        raise Unsupported(f"np.errstate takes only all, {', '.join(KINDS)} in compiled code")
    given = {kind: mode for kind in KINDS if (mode := settings.get(kind) or settings.get("all"))}
    mask, bits = floating_errors.as_bits(given)
    word = b.let(ir.load(ir.STATE, memory.ERROR_SETTINGS))
    token = Token(word, b.variables.get(_IS_SILENT, const(False)))
    b.emit(ir.store_setting(ir.STATE, memory.ERROR_SETTINGS, word & ~mask | bits))
    only_ignores = all(mode == "ignore" for mode in given.values())
    b.variables[_IS_SILENT] = const(only_ignores and (len(given) == len(KINDS) or is_silent(b)))
    return token


def leave(b: Builder, token: Token) -> None:
    """End that statement."""
    b.emit(ir.store_setting(ir.STATE, memory.ERROR_SETTINGS, token.word))
    b.variables[_IS_SILENT] = token.is_silent


def is_silent(b: Builder) -> bool:
    """Tell whether no error is reported from here."""
    options, gathering = b.program.options, _gatherings.get(b)
    if options.is_fast or not options.is_checked or (gathering and gathering.mode is Mode.NOTHING):
        return True
    return b.variables.get(_IS_SILENT) == const(True)


class Mode(Enum):
    """What a loop gathers, in order to stay free of branches and to report only once."""

    NOTHING = "nothing"
    SUSPICION = "whether any test has failed"
    ERRORS = "the errors"


@dataclass
class Gathering:
    """What has been gathered. It has the name of the first operation that has made a test."""

    mode: Mode
    word: ir.Variable
    name: str | None = None


_gatherings: WeakKeyDictionary[Builder, Gathering] = WeakKeyDictionary()


def new_gathering(b: Builder, mode: Mode) -> Gathering:
    """Return one that has nothing yet."""
    b.emit(ir.Assign((word := b.variable(),), (0,)))
    return Gathering(mode, word)


@contextmanager
def gather(b: Builder, gathering: Gathering) -> Iterator[None]:
    """Have the operations that are written in here add to a gathering, and report nothing."""
    outer, _gatherings[b] = _gatherings.get(b), gathering
    try:
        yield
    finally:
        _gatherings.pop(b)
        _gatherings.update({b: outer} if outer else {})


@contextmanager
def reported_once(b: Builder) -> Iterator[None]:
    """Report errors only after the loops that are written in here, so that those vectorise."""
    with gather(b, errors := new_gathering(b, Mode.NOTHING if is_silent(b) else Mode.ERRORS)):
        yield
    if errors.name:
        note(b, errors.name, ir.not_equal(errors.word, 0), errors.word)


def note(b: Builder, name: str, is_suspect: Condition, errors: ir.Word | Callable[[], Any]) -> None:
    """Report an operation's errors if it is suspect. A function writes code that finds them."""
    if is_suspect is False or is_silent(b):
        return
    if (gathering := _gatherings.get(b)) is None:
        with b.when(ir.rarely(is_suspect)):
            report(b, name, errors() if callable(errors) else errors)
        return

    def add(word: ir.Word) -> None:
        b.emit(ir.Assign((gathering.word,), (gathering.word | word,)))

    gathering.name = gathering.name or name
    if gathering.mode is Mode.SUSPICION:
        add(is_suspect)
    elif callable(errors):
        with b.when(ir.rarely(is_suspect)):
            add(errors())
    else:
        add(ir.select(is_suspect, errors, 0))


def report(b: Builder, name: str, errors: ir.Word) -> None:
    """Write the report, which belongs in a rare branch."""
    call, numbers = (
        Tuple((Const(name), INT), Call(floating_errors.handle)),
        b.program.callbacks,
    )
    b.emit(floating_errors.report(numbers.setdefault((call, INT), len(numbers)), errors))


@operation()
def note_errors(b: Builder, name: Value, errors: Value) -> Value:
    """Report, in the library, the errors that one of NumPy's loops has met."""
    word = runtime(errors).word
    note(b, known(name), ir.not_equal(word, 0), word)
    return NONE


@operation()
def is_rare(b: Builder, condition: Value) -> Value:
    """Mark, in the library, the bool that an `if` tests as one that seldom holds."""
    if isinstance(condition.type, Const):
        return condition
    return Value(BOOL, (ir.rarely(condition.word),))
