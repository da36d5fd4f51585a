"""Each instruction of `ir.py` in LLVM's terms."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir as llvm

from gymcore_compiler import ir
from gymcore_compiler.backend.machine import symbol
from gymcore_compiler.runtime import c_library, memory

BIT, BYTE, C_INT, WORD = (llvm.IntType(bits) for bits in (1, 8, 32, 64))
DOUBLE, SINGLE, POINTER = llvm.DoubleType(), llvm.FloatType(), BYTE.as_pointer()
TYPES = {"i": WORD, "f": DOUBLE, "s": SINGLE, "": llvm.VoidType()}
_FLAGS = {
    ir.Rounding.EXACT: (),
    ir.Rounding.FUSED: ("contract",),
    ir.Rounding.FAST: ("contract", "arcp", "reassoc", "nsz", "afn"),
}
_ARITHMETIC = {ir.add: "add", ir.subtract: "sub", ir.multiply: "mul", ir.divide: "div"}
_ARITHMETIC |= {ir.negate: "neg", ir.bitwise_and: "and_", ir.bitwise_or: "or_"}
_ARITHMETIC |= {ir.bitwise_xor: "xor"}
_SHIFTS = {ir.shift_left: "shl", ir.shift_right: "ashr", ir.shift_right_unsigned: "lshr"}
_COMPARISONS = {ir.equal: "==", ir.not_equal: "!=", ir.less: "<", ir.less_equal: "<="}
_COMPARISONS |= {ir.greater: ">", ir.greater_equal: ">="}
_CHECKED = {ir.checked_add: "add", ir.checked_subtract: "sub", ir.checked_multiply: "mul"}
_OVERFLOWS = {ir.add_overflows: "add", ir.subtract_overflows: "sub", ir.multiply_overflows: "mul"}
_INTRINSICS = {each for each in ir.MATH.values() if each.library is None}
# LLVM calls these from a vectorised loop, and makes one `sincos` of the two for the same angle.
_INTRINSICS |= {ir.MATH["sin"], ir.MATH["cos"]} if c_library.SINCOS_AGREES else set()
_ACCESSES = {each: code for table in (ir.LOADS, ir.STORES) for code, each in table.items()}


class _Attributes(llvm.FunctionAttributes):  # type: ignore[misc]
    _known = llvm.FunctionAttributes._known | {"willreturn"}


def declare(module: Any, name: str, result: Any, parameters: list[Any]) -> Any:
    """Return a function from outside the module."""
    if name not in module.globals:
        llvm.Function(module, llvm.FunctionType(result, parameters), name)
    return module.globals[name]


def _type_of(code: str) -> Any:
    bits = 8 * int(code[1])
    return {32: SINGLE, 64: DOUBLE}[bits] if code[0] == "f" else llvm.IntType(bits)


def _narrowed(b: Any, word: Any, code: str) -> Any:
    return (b.fptrunc if code[0] == "f" else b.trunc)(word, _type_of(code))


def _widened(b: Any, item: Any, code: str) -> Any:
    widen = {"f": b.fpext, "i": b.sext}.get(code[0], b.zext)
    return widen(item, DOUBLE if code[0] == "f" else WORD)


def _with_unknown_zero(b: Any, x: Any, y: Any) -> list[Any]:
    """Return the operands of a comparison, so that LLVM cannot know that one is a zero.

    LLVM 22 takes `0.0 if x < 0 else x` for a maximum if `x` was a float32, and then loses -0.0.
    """
    literals = [each for each in (x, y) if isinstance(each, llvm.Constant)]
    if len(literals) == 2 or any(each.constant != 0 for each in literals):
        return [x, y]
    if (one := b.module.globals.get("one")) is None:
        one = llvm.GlobalVariable(b.module, DOUBLE, "one")
        one.initializer = DOUBLE(1)
    factor = b.load(one)
    factor.set_metadata("invariant.load", b.module.add_metadata([]))
    return [b.fmul(x, factor), y] if isinstance(x, llvm.Constant) else [x, b.fmul(y, factor)]


def _take_errors(b: Any) -> Any:
    function = declare(b.module, symbol("ufunc", ir.take_errors.name), C_INT, [])
    return b.zext(b.call(function, []), WORD)


def _caller_of(module: Any, loop: ir.InnerLoop) -> Any:
    """Return a function that lays out its operands on the stack, and calls an inner loop."""
    if (name := f"_.{loop.name}.{loop.lengths}") in module.globals:
        return module.globals[name]
    function = declare(module, name, TYPES[loop.result], [TYPES[each] for each in loop.operands])
    function.linkage = "internal"
    function.attributes.add("nounwind")
    b, count = llvm.IRBuilder(function.append_basic_block()), len(loop.dtypes)
    words, lengths = list(function.args), loop.lengths or 1
    if not loop.lengths:
        # NumPy takes another path for operands that touch, so each has room around it.
        cells = [b.alloca(_type_of(code), 32) for code in loop.dtypes]
        for cell, word, code in zip(cells, words, loop.dtypes, strict=False):
            b.store(_narrowed(b, word, code), cell)
        steps = [0] * (count - 1) + [int(loop.dtypes[-1][1])]
        words = [*(b.ptrtoint(each, WORD) for each in cells), *map(WORD, (1, *steps))]
    table = b.alloca(WORD, len(words))
    places = [b.gep(table, [WORD(index)]) for index in range(len(words))]
    for word, place in zip(words, places, strict=True):
        b.store(word, place)
    # The symbol is that of two words: the C function, and the data that it takes.
    pair = b.ptrtoint(declare(module, symbol("ufunc", loop.name), TYPES[""], []), WORD)
    callee, data = (b.load(b.inttoptr(b.add(pair, WORD(n)), WORD.as_pointer())) for n in (0, 8))
    kind = llvm.FunctionType(TYPES[""], [WORD.as_pointer()] * 3 + [WORD])
    given = [places[0], places[count], places[count + lengths], data]
    b.call(b.inttoptr(callee, kind.as_pointer()), given)
    if loop.lengths:
        b.ret_void()
    else:
        b.ret(_widened(b, b.load(cells[-1]), loop.dtypes[-1]))
    return function


class InstructionEmitter:
    """Writes instructions with `builder`. A subclass says what it is to stop.

    An instruction that is in none of the tables above has the method of its name.
    """

    def __init__(self, builder: Any, rounding: ir.Rounding, is_speculative: bool) -> None:
        self.builder, self.is_speculative, self._flags = builder, is_speculative, _FLAGS[rounding]

    def stop_unless(self, condition: Any, error: Any) -> None:
        """Stop with an error's number unless a bit is set."""
        raise NotImplementedError

    def access(self, pointer: Any, use: Callable[[Any], Any]) -> Any:
        """Return `use(pointer)`, which is a load or a store."""
        raise NotImplementedError

    def apply(self, instruction: ir.Instruction, operands: list[Any]) -> Any:
        """Write an instruction, and return its result."""
        b, is_float = self.builder, bool(operands) and operands[0].type == DOUBLE
        if name := _ARITHMETIC.get(instruction):
            if is_float:
                return getattr(b, f"f{name}")(*operands, flags=self._flags)
            return getattr(b, name)(*operands)
        if sign := _COMPARISONS.get(instruction):
            if is_float and sign not in ("==", "!=") and not self._flags:
                operands = _with_unknown_zero(b, *operands)
            of_floats = b.fcmp_unordered if sign == "!=" else b.fcmp_ordered
            return b.zext((of_floats if is_float else b.icmp_signed)(sign, *operands), WORD)
        if code := _ACCESSES.get(instruction):
            return self._load_or_store(code, *operands)
        if name := _SHIFTS.get(instruction):
            return getattr(b, name)(operands[0], b.and_(operands[1], WORD(63)))
        if name := _CHECKED.get(instruction):
            result, overflows = self._with_overflow(name, *operands)
            self.stop_unless(b.not_(overflows), WORD(memory.OVERFLOW))
            return result
        if name := _OVERFLOWS.get(instruction):
            return b.zext(self._with_overflow(name, *operands)[1], WORD)
        if isinstance(instruction, ir.InnerLoop):
            return b.call(_caller_of(b.module, instruction), operands)
        if instruction is ir.take_errors:
            return _take_errors(b)
        if instruction in _INTRINSICS:
            types = [DOUBLE] * len(operands)
            return b.call(
                declare(b.module, f"llvm.{instruction.name}.f64", DOUBLE, types), operands
            )
        if instruction.library is not None:
            return self._call_c(instruction, operands)
        return getattr(self, f"_{instruction.name}")(*operands)

    def truth(self, word: Any) -> Any:
        """Return whether a word is not 0, as a bit."""
        if getattr(word, "opname", None) == "zext" and word.operands[0].type == BIT:
            return word.operands[0]
        return self.builder.icmp_signed("!=", word, WORD(0))

    def cell(self, address: Any, index: Any, kind: Any = WORD) -> Any:
        """Return a pointer to an item."""
        return self.builder.gep(self.builder.inttoptr(address, kind.as_pointer()), [index])

    def _load_or_store(self, code: str, address: Any, index: Any, value: Any = None) -> Any:
        b, pointer = self.builder, self.cell(address, index, _type_of(code))
        if value is None:
            return _widened(b, self.access(pointer, lambda there: b.load(there, align=1)), code)
        value = _narrowed(b, value, code)
        return self.access(pointer, lambda there: b.store(value, there, align=1))

    def _call_c(self, instruction: ir.Instruction, operands: list[Any]) -> Any:
        b, types = self.builder, [TYPES[code] for code in instruction.operands]
        name = symbol(instruction.library, instruction.name)
        function = declare(b.module, name, TYPES[instruction.result], types)
        if instruction.effect is ir.Effect.NONE:
            function.attributes = _Attributes(["readnone", "nounwind", "willreturn"])
        pairs = zip(operands, types, strict=True)
        result = b.call(function, [b.fptrunc(x, to) if to == SINGLE else x for x, to in pairs])
        return b.fpext(result, DOUBLE) if instruction.result == "s" else result

    def _with_overflow(self, name: str, x: Any, y: Any) -> tuple[Any, Any]:
        b = self.builder
        if not self.is_speculative:
            both = getattr(b, f"s{name}_with_overflow")(x, y)
            return b.extract_value(both, 0), b.extract_value(both, 1)
        # LLVM cannot vectorise its own test, so any operand that is large counts as an overflow.
        limit = 2**31 if name == "mul" else 2**62
        shifted = b.or_(b.add(x, WORD(limit)), b.add(y, WORD(limit)))
        return getattr(b, name)(x, y), b.icmp_unsigned(">", shifted, WORD(2 * limit - 1))

    def _rarely(self, condition: Any) -> Any:
        b, holds = self.builder, self.truth(condition)
        if self.is_speculative:
            self.stop_unless(b.not_(holds), WORD(0))
            return WORD(0)
        expect = declare(b.module, "llvm.expect.i1", BIT, [BIT, BIT])
        return b.zext(b.call(expect, [holds, BIT(0)]), WORD)

    def _store_setting(self, address: Any, index: Any, value: Any) -> None:
        if not self.is_speculative:
            self.builder.store(value, self.cell(address, index))

    def _check(self, condition: Any, error: Any) -> None:
        self.stop_unless(self.truth(condition), error)

    def _position(self, index: Any, length: Any) -> Any:
        b = self.builder
        index = b.select(b.icmp_signed("<", index, WORD(0)), b.add(index, length), index)
        self.stop_unless(b.icmp_unsigned("<", index, length), WORD(memory.BOUNDS))
        return index

    def _to_int(self, x: Any) -> Any:
        b = self.builder
        is_above = b.fcmp_ordered(">=", x, DOUBLE(-(2.0**63)))
        fits = b.and_(is_above, b.fcmp_ordered("<", x, DOUBLE(2.0**63)))
        is_nan = b.fcmp_unordered("!=", x, x)
        self.stop_unless(fits, b.select(is_nan, WORD(memory.NOT_A_NUMBER), WORD(memory.OVERFLOW)))
        return b.fptosi(b.select(fits, x, DOUBLE(0)) if self.is_speculative else x, WORD)

    def _quotient(self, x: Any, y: Any) -> Any:
        b = self.builder
        may_trap = b.icmp_unsigned("<=", b.add(y, WORD(1)), WORD(1))  # it is -1 or 0
        return b.select(may_trap, b.mul(x, y), b.sdiv(x, b.select(may_trap, WORD(1), y)))

    def _multiply_high(self, x: Any, y: Any) -> Any:
        b, wide = self.builder, llvm.IntType(128)
        return b.trunc(b.lshr(b.mul(b.zext(x, wide), b.zext(y, wide)), wide(64)), WORD)

    def _less_unsigned(self, x: Any, y: Any) -> Any:
        return self.builder.zext(self.builder.icmp_unsigned("<", x, y), WORD)

    def _select(self, condition: Any, then: Any, otherwise: Any) -> Any:
        return self.builder.select(self.truth(condition), then, otherwise)

    def _to_float(self, x: Any) -> Any:
        return self.builder.sitofp(x, DOUBLE)

    def _to_float32(self, x: Any) -> Any:
        return self.builder.fpext(self.builder.sitofp(x, SINGLE), DOUBLE)

    def _truncate(self, x: Any) -> Any:
        return self.builder.fptosi(x, WORD)

    def _round32(self, x: Any) -> Any:
        return self.builder.fpext(self.builder.fptrunc(x, SINGLE), DOUBLE)

    def _bits_of(self, x: Any) -> Any:
        return self.builder.bitcast(x, WORD)

    def _from_bits(self, x: Any) -> Any:
        return self.builder.bitcast(x, DOUBLE)

    def _opaque(self, x: Any) -> Any:
        return self.builder.asm(llvm.FunctionType(WORD, [WORD]), "", "=r,0", [x], False)

    def _copy_bytes(self, target: Any, source: Any, count: Any) -> None:
        b = self.builder
        move = b.module.declare_intrinsic("llvm.memmove", [POINTER, POINTER, WORD])
        b.call(move, [b.inttoptr(target, POINTER), b.inttoptr(source, POINTER), count, BIT(0)])

    def _clear_bytes(self, target: Any, count: Any) -> None:
        b = self.builder
        fill = b.module.declare_intrinsic("llvm.memset", [POINTER, WORD])
        b.call(fill, [b.inttoptr(target, POINTER), BYTE(0), count, BIT(0)])

    def _prefetch(self, address: Any) -> None:
        b = self.builder
        hint = declare(b.module, "llvm.prefetch.p0", TYPES[""], [POINTER, C_INT, C_INT, C_INT])
        to_read, to_keep, as_data = C_INT(0), C_INT(3), C_INT(1)
        b.call(hint, [b.inttoptr(address, POINTER), to_read, to_keep, as_data])

    def _call_address(self, address: Any, *operands: Any) -> Any:
        kind = llvm.FunctionType(WORD, [WORD] * len(operands))
        return self.builder.call(self.builder.inttoptr(address, kind.as_pointer()), operands)
