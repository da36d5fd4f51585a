"""The instruction set: what the front end writes, and the back end turns into machine code.

Every value is a *word*, which is a 64-bit integer ("i") or a float64 ("f"). An address is an
integer, and so is a truth, which is 0 or 1. A word is a Python `int`, or an `Expression`.

Expressions are built by calling an instruction, as in `less(index, 3)`. Python's arithmetic and
bitwise operators do the same, and leave plain `int`s as such. `==` compares two expressions as
trees, so the instruction is `equal`. Every function also receives its thread's `STATE`, and may
stop with an error, which stops its callers too.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum
from typing import Any, Literal, NamedTuple, TypeAlias

# ---- Words ----


class Expression:
    """A word that is computed at run time."""

    __slots__ = ()
    #: "i" or "f". A call has a letter for each result.
    kind: str

    def __bool__(self) -> bool:
        raise AssertionError("an expression has no truth before it runs")

    def __add__(self, other: Any) -> Any:
        return self if _is_integer(self, other, 0) else add(self, other)

    def __mul__(self, other: Any) -> Any:
        return self if _is_integer(self, other, 1) else multiply(self, other)

    def __sub__(self, other: Any) -> Any:
        return subtract(self, other)

    def __rsub__(self, other: Any) -> Any:
        return subtract(other, self)

    def __truediv__(self, other: Any) -> Any:
        return divide(self, other)

    def __neg__(self) -> Any:
        return negate(self)

    def __and__(self, other: Any) -> Any:
        return bitwise_and(self, other)

    def __or__(self, other: Any) -> Any:
        return bitwise_or(self, other)

    def __xor__(self, other: Any) -> Any:
        return bitwise_xor(self, other)

    def __lshift__(self, other: Any) -> Any:
        return shift_left(self, other)

    def __rshift__(self, other: Any) -> Any:
        return shift_right(self, other)

    __radd__, __rmul__, __rand__, __ror__, __rxor__ = __add__, __mul__, __and__, __or__, __xor__


Word: TypeAlias = Expression | int


@dataclass(frozen=True, slots=True)
class Variable(Expression):
    """A function's parameter, or what `Let`, `Assign` or `For` sets."""

    name: str
    kind: str = "i"


@dataclass(frozen=True, slots=True)
class Float(Expression):
    """A float that is known, by its `repr`, so that NaN equals itself and -0.0 is not 0.0."""

    text: str
    kind = "f"


@dataclass(frozen=True, slots=True)
class Apply(Expression):
    """An instruction's result."""

    instruction: Instruction
    operands: tuple[Word, ...]
    kind: str


@dataclass(frozen=True, slots=True)
class Call(Expression):
    """A function's results.

    A `speculative` call is of a function without effects. It never stops, but has one more result,
    which is 1 if it may have. The others mean nothing then. So the loop around it has no early
    exit, and can be vectorised.

    A call that `catches` does not stop its caller. It has one more result, which is 1 if the
    function has stopped.
    """

    function: Function
    operands: tuple[Word, ...]
    kind: str
    speculative: bool = False
    catches: bool = False


@dataclass(frozen=True, slots=True)
class AddressOf(Expression):
    """The address at which C can call a function that never stops, and does not use `STATE`."""

    function: Function
    kind = "i"


STATE = Variable("state")


def kind_of(word: Word) -> str:
    """Return "i" or "f"."""
    return "i" if isinstance(word, int) else word.kind


def as_word(value: Any, kind: str) -> Word:
    """Return an operand as a word of this kind. Only a known number is converted."""
    if not isinstance(value, Expression):
        assert kind == "f" or isinstance(value, int), value
        return Float(repr(float(value))) if kind == "f" else int(value)
    assert value.kind == kind, f"expected a word of kind {kind!r}, found {value}"
    return value


def _is_integer(word: Expression, other: Any, number: int) -> bool:
    return word.kind == "i" and isinstance(other, int) and other == number


# ---- Instructions ----


class Effect(Enum):
    """What an instruction does beside giving a result."""

    NONE = "it may read memory"
    STOPS = "it may stop with an error"
    FLAGS = "it concerns the floating-point errors that are noted or reported"
    WRITES = "it changes memory, or the world outside"


@dataclass(frozen=True, eq=False)
class Instruction:
    """An operation on words.

    `operands` and `result` have a letter for each word. The "n"s are all integers or all floats,
    and an "s" is a float that C passes as a float32.
    """

    name: str
    operands: str
    result: str
    effect: Effect = Effect.NONE
    #: For a C function, where it is: in the C library, in Python, or among NumPy's samplers or its
    #: ufuncs.
    library: Literal["c", "python", "numpy", "ufunc", None] = None

    def __call__(self, *operands: Any) -> Any:
        """Return the expression for this instruction on these words."""
        pairs = list(zip(operands, self.operands, strict=True))
        is_float = any(
            code == "n" and (isinstance(each, float) or getattr(each, "kind", "") == "f")
            for each, code in pairs
        )
        kinds = {"n": "f" if is_float else "i", "s": "f"}
        words = tuple([as_word(each, kinds.get(code, code)) for each, code in pairs])
        return Apply(self, words, kinds.get(self.result, self.result))


@dataclass(frozen=True, eq=False)
class InnerLoop(Instruction):
    """A call of the C function that NumPy has for one ufunc and one set of dtypes.

    It takes single numbers and gives one. With `lengths`, it takes instead the arrays' addresses,
    that many lengths, and the steps in bytes.
    """

    #: The keys in `LOADS` of its operands and its result.
    dtypes: tuple[str, ...] = ()
    lengths: int = 0


# Arithmetic. Integers wrap around, and floats follow IEEE 754.
add = Instruction("add", "nn", "n")
subtract = Instruction("subtract", "nn", "n")
multiply = Instruction("multiply", "nn", "n")
negate = Instruction("negate", "n", "n")
divide = Instruction("divide", "ff", "f")
quotient = Instruction("quotient", "ii", "i")  # rounded toward zero, and 0 for a divisor of 0
multiply_high = Instruction("multiply_high", "ii", "i")  # the upper word of the unsigned product
fma = Instruction("fma", "fff", "f")  # x * y + z, rounded once
copysign = Instruction("copysign", "ff", "f")
sqrt, fabs = Instruction("sqrt", "f", "f"), Instruction("fabs", "f", "f")
floor, ceil = Instruction("floor", "f", "f"), Instruction("ceil", "f", "f")
trunc, rint = Instruction("trunc", "f", "f"), Instruction("rint", "f", "f")
# Whether the result would wrap around. In a speculative call, any large operand counts.
add_overflows = Instruction("add_overflows", "ii", "i")
subtract_overflows = Instruction("subtract_overflows", "ii", "i")
multiply_overflows = Instruction("multiply_overflows", "ii", "i")

# Bits. A shift takes the lowest six bits of its count.
bitwise_and = Instruction("bitwise_and", "ii", "i")
bitwise_or = Instruction("bitwise_or", "ii", "i")
bitwise_xor = Instruction("bitwise_xor", "ii", "i")
shift_left = Instruction("shift_left", "ii", "i")
shift_right = Instruction("shift_right", "ii", "i")
shift_right_unsigned = Instruction("shift_right_unsigned", "ii", "i")

# Comparisons. With a NaN, only `not_equal` holds.
equal, not_equal = Instruction("equal", "nn", "i"), Instruction("not_equal", "nn", "i")
less, less_equal = Instruction("less", "nn", "i"), Instruction("less_equal", "nn", "i")
greater, greater_equal = Instruction("greater", "nn", "i"), Instruction("greater_equal", "nn", "i")
less_unsigned = Instruction("less_unsigned", "ii", "i")
select = Instruction("select", "inn", "n")  # the second operand if the first is not 0, or the third

# Conversions.
to_float = Instruction("to_float", "i", "f")
to_float32 = Instruction("to_float32", "i", "f")  # rounded once
truncate = Instruction("truncate", "f", "i")  # toward zero, for an operand that is sure to fit
round32 = Instruction("round32", "f", "f")  # to the nearest float32
bits_of = Instruction("bits_of", "f", "i")
from_bits = Instruction("from_bits", "i", "f")
opaque = Instruction("opaque", "i", "i")  # its operand, which the optimiser then does not know

# What may stop. `check(condition, error)` does so with the number of an error in `Metadata.errors`.
check = Instruction("check", "ii", "", Effect.STOPS)
position = Instruction("position", "ii", "i", Effect.STOPS)  # Python's index, within a length
to_int = Instruction("to_int", "f", "i", Effect.STOPS)  # toward zero, if the result fits
checked_add = Instruction("checked_add", "ii", "i", Effect.STOPS)
checked_subtract = Instruction("checked_subtract", "ii", "i", Effect.STOPS)
checked_multiply = Instruction("checked_multiply", "ii", "i", Effect.STOPS)
# `If(rarely(condition), ...)` has a branch that is seldom taken. A speculative call stops instead
# of taking it, so the effects in that branch are not the function's.
rarely = Instruction("rarely", "i", "i", Effect.STOPS)

# Memory. `LOADS["f4"](address, index)` reads an item of that dtype, and widens it to a word.
_DTYPES = dict.fromkeys(("b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"), "i")
_DTYPES |= {"f4": "f", "f8": "f"}
LOADS = {code: Instruction(f"load_{code}", "ii", kind) for code, kind in _DTYPES.items()}
STORES = {
    code: Instruction(f"store_{code}", f"ii{kind}", "", Effect.WRITES)
    for code, kind in _DTYPES.items()
}
load, store = LOADS["i8"], STORES["i8"]
copy_bytes = Instruction("copy_bytes", "iii", "", Effect.WRITES)  # to, from and count, may overlap
clear_bytes = Instruction("clear_bytes", "ii", "", Effect.WRITES)
prefetch = Instruction("prefetch", "i", "", Effect.WRITES)
# A store that only rare branches depend on, and that a speculative call therefore leaves out.
store_setting = Instruction("store_setting", "iii", "", Effect.FLAGS)

# Calls of C. `call_address(function, x, y)` calls a function of two integers.
call_address = Instruction("call_address", "iii", "i", Effect.WRITES)
_UNARY = "sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh exp exp2 expm1 log log2 log10"
#: The functions of floats that compiled code has, by their names in C.
MATH = {each.name: each for each in (sqrt, fabs, floor, ceil, trunc, rint, copysign, fma)}
MATH |= {
    name: Instruction(name, operands, "f", library="c")
    for operands, names in (("f", f"{_UNARY} log1p cbrt erf erfc"), ("ff", "pow atan2 hypot fmod"))
    for name in names.split()
}
powf = Instruction("powf", "ss", "s", library="c")
#: Returns the CPU's flags of floating-point errors, as NumPy numbers them, and clears them.
take_errors = Instruction("take_errors", "", "i", Effect.FLAGS, "ufunc")

# ---- Statements ----

#: Statements in order. An expression runs for its effect, and a list inside is spliced in.
Code: TypeAlias = list[Any]


class Let(NamedTuple):
    """Define variables, which nothing else sets, as an expression's results."""

    variables: tuple[Variable, ...]
    value: Word


class Assign(NamedTuple):
    """Set variables, all at once. Other `Assign`s may set them too."""

    variables: tuple[Variable, ...]
    values: tuple[Word, ...]


class If(NamedTuple):
    """Run `then` if the condition is not 0."""

    condition: Word
    then: Code
    otherwise: Code


class Loop(NamedTuple):
    """Run `body` again and again."""

    body: Code


class For(NamedTuple):
    """Count from `first` up to, but without, `last`.

    In a parallel loop, no iteration touches memory that another one writes.
    """

    counter: Variable
    first: Word
    last: Word
    body: Code
    is_parallel: bool = False


class Jump(Enum):
    """Leave the innermost loop, or go on with its next iteration."""

    BREAK = "break"
    CONTINUE = "continue"


class Return(NamedTuple):
    """End the function."""

    values: tuple[Word, ...]


class Stop(NamedTuple):
    """Stop with an error, after running the code that saves its details."""

    error: int
    details: Code


class AtLine(NamedTuple):
    """The rest of this block is from the author's line with this number in `Metadata.lines`."""

    number: int


class Rounding(Enum):
    """How far the optimiser may rearrange a function's arithmetic on floats."""

    EXACT = "not at all"
    FUSED = "it may fuse a product and a sum"
    FAST = "as if it were exact, though infinities and NaNs stay what they are"


@dataclass(eq=False)
class Function:
    """A function. Calling it gives the expression for a call."""

    name: str
    parameters: tuple[Variable, ...]
    #: A letter for each word that it returns.
    results: str = ""
    code: Code = field(default_factory=list, repr=False)
    #: Whether it is always, or never, written out in its callers. None leaves that to LLVM.
    inline: bool | None = None
    rounding: Rounding = Rounding.EXACT

    def __call__(self, *operands: Any, speculative: bool = False, catches: bool = False) -> Any:
        """Return the expression for a call with these words."""
        pairs = zip(operands, self.parameters, strict=True)
        words = tuple([as_word(each, parameter.kind) for each, parameter in pairs])
        kind = self.results + "i" * (speculative or catches)
        return Call(self, words, kind, speculative, catches)
