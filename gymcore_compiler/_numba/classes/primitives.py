"""The machine operations of generated code. Every value there is an int64 or a float64."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import ConcreteTemplate, infer_global
from numba.extending import lower_builtin

from gymcore_compiler._numba.generator import LaneGeneratorType
from gymcore_compiler.classes import memory
from gymcore_compiler.classes.memory import Stop

INT, FLOAT = types.int64, types.float64
_WORD, _DOUBLE, _SINGLE = ir.IntType(64), ir.DoubleType(), ir.FloatType()
#: The names that generated code may use, as numba knows them, and each one's signature and emitter.
SCOPE: dict[str, Any] = {"Stop": Stop}
EMITTERS: dict[str, tuple[Any, Any]] = {}


def function_type(name: str, signature: Any, emit: Any) -> tuple[Any, Any]:
    """Return a stub, and the type of the function that `emit(context, builder, *arguments)` is."""

    def stub(*arguments: Any) -> Any:
        raise NotImplementedError("this exists only in compiled code")

    stub.__name__ = name
    lower_builtin(stub, *signature.args)(lambda context, b, _, given: emit(context, b, *given))
    return stub, types.Function(
        type(name, (ConcreteTemplate,), {"key": stub, "cases": [signature]})
    )


def _primitive(result: Any, *parameters: Any, name: str = "") -> Callable[[Any], Any]:
    def define(emit: Any) -> Any:
        stub, kind = function_type(name or emit.__name__, result(*parameters), emit)
        infer_global(stub, kind)
        SCOPE[stub.__name__], EMITTERS[stub.__name__] = stub, (result(*parameters), emit)
        return stub

    return define


def _cell(builder: Any, address: Any, index: Any, kind: Any = _WORD) -> Any:
    return builder.gep(builder.inttoptr(address, kind.as_pointer()), [index])


def _stop_unless(context: Any, builder: Any, state: Any, condition: Any, error: Any) -> None:
    with cgutils.if_unlikely(builder, builder.not_(condition)):
        code = _WORD(error) if isinstance(error, int) else error
        builder.store(code, _cell(builder, state, _WORD(memory.ERROR)))
        context.call_conv.return_user_exc(builder, Stop, ())


def _define_access(code: str) -> tuple[Any, Any]:
    """Define `load_CODE(address, index)` and `store_CODE(address, index, value)` for a dtype."""
    is_float, bits = code[0] == "f", 8 * int(code[1])
    stored = {32: _SINGLE, 64: _DOUBLE}[bits] if is_float else ir.IntType(bits)
    wide, machine = (_DOUBLE, FLOAT) if is_float else (_WORD, INT)

    @_primitive(machine, INT, INT, name=f"load_{code}")
    def load(context: Any, builder: Any, address: Any, index: Any) -> Any:
        value = builder.load(_cell(builder, address, index, stored), align=1)
        widen = {"f": builder.fpext, "i": builder.sext}.get(code[0], builder.zext)
        return value if bits == 64 else widen(value, wide)

    @_primitive(types.none, INT, INT, machine, name=f"store_{code}")
    def store(context: Any, builder: Any, address: Any, index: Any, value: Any) -> Any:
        if bits < 64:
            value = (builder.fptrunc if is_float else builder.trunc)(value, stored)
        builder.store(value, _cell(builder, address, index, stored), align=1)
        return context.get_dummy_value()

    return load, store


for _code in ("b1", "i1", "i2", "i4", "u1", "u2", "u4", "f4", "f8"):
    _define_access(_code)
_define_access("u8")
load, store = _define_access("i8")


@_primitive(types.none, INT, types.boolean, INT)
def check(context: Any, builder: Any, state: Any, condition: Any, error: Any) -> Any:
    """Stop with this error unless the condition holds."""
    _stop_unless(context, builder, state, condition, error)
    return context.get_dummy_value()


@_primitive(INT, INT, INT, INT)
def position(context: Any, builder: Any, state: Any, index: Any, length: Any) -> Any:
    """Return an index, which may count from the end, as one within `length`."""
    index = builder.select(cgutils.is_neg_int(builder, index), builder.add(index, length), index)
    _stop_unless(context, builder, state, builder.icmp_unsigned("<", index, length), memory.BOUNDS)
    return index


def _define_checked(name: str) -> None:
    @_primitive(INT, INT, INT, INT, name=f"checked_{name}")
    def checked(context: Any, builder: Any, state: Any, first: Any, second: Any) -> Any:
        both = getattr(builder, f"s{name}_with_overflow")(first, second)
        fits = builder.not_(builder.extract_value(both, 1))
        _stop_unless(context, builder, state, fits, memory.OVERFLOW)
        return builder.extract_value(both, 0)


def _define_select(code: str, kind: Any) -> None:
    @_primitive(kind, types.boolean, kind, kind, name=f"select_{code}")
    def select(context: Any, builder: Any, *arguments: Any) -> Any:
        return builder.select(*arguments)


for _name in ("add", "sub", "mul"):
    _define_checked(_name)
_define_select("i", INT)
_define_select("f", FLOAT)


@_primitive(FLOAT, FLOAT)
def round32(context: Any, builder: Any, value: Any) -> Any:
    """Round to the nearest float32."""
    return builder.fpext(builder.fptrunc(value, _SINGLE), _DOUBLE)


@_primitive(FLOAT, INT)
def to_float(context: Any, builder: Any, value: Any) -> Any:
    """Convert an integer."""
    return builder.sitofp(value, _DOUBLE)


@_primitive(INT, INT, FLOAT)
def to_int(context: Any, builder: Any, state: Any, value: Any) -> Any:
    """Cut off the fraction, and stop at a NaN or at a number that is too large."""
    low, high = (builder.fcmp_ordered(op, value, _DOUBLE(x)) for op, x in _INT_RANGE)
    _stop_unless(context, builder, state, builder.and_(low, high), memory.NOT_FINITE)
    return builder.fptosi(value, _WORD)


_INT_RANGE = (">=", -(2.0**63)), ("<", 2.0**63)


@_primitive(FLOAT, FLOAT)
def optimization_barrier(context: Any, builder: Any, value: Any) -> Any:
    """Return a number that the optimiser then does not know, so that `pow` stays a call."""
    word = builder.bitcast(value, _WORD)
    word = builder.asm(ir.FunctionType(_WORD, [_WORD]), "", "=r,0", [word], False)
    return builder.bitcast(word, _DOUBLE)


@_primitive(FLOAT, FLOAT, FLOAT, FLOAT)
def fma(context: Any, builder: Any, *arguments: Any) -> Any:
    """Return `x * y + z`, rounded once."""
    return builder.fma(*arguments)


def _define_c_function(name: str, arity: int) -> None:
    @_primitive(FLOAT, *[FLOAT] * arity, name=f"c_{name}")
    def call(context: Any, builder: Any, *arguments: Any) -> Any:
        kind = ir.FunctionType(_DOUBLE, [_DOUBLE] * arity)
        symbol = f"llvm.{name}.f64" if name in _KNOWN_TO_LLVM else name
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, symbol), arguments)


_KNOWN_TO_LLVM = {"sqrt", "fabs", "floor", "ceil", "trunc", "rint", "copysign"}
for _name, _arity in memory.C_FUNCTIONS.items():
    _define_c_function(_name, _arity)


def _bytes(builder: Any, address: Any) -> Any:
    return builder.inttoptr(address, cgutils.voidptr_t)


@_primitive(types.none, INT, INT)
def clear_bytes(context: Any, builder: Any, address: Any, count: Any) -> Any:
    """Set memory to zero."""
    cgutils.memset(builder, _bytes(builder, address), count, 0)
    return context.get_dummy_value()


@_primitive(types.none, INT, INT, INT)
def copy_bytes(context: Any, builder: Any, target: Any, source: Any, count: Any) -> Any:
    """Copy memory, which may overlap."""
    cgutils.raw_memmove(builder, _bytes(builder, target), _bytes(builder, source), count, 1)
    return context.get_dummy_value()


@_primitive(INT, INT, INT)
def malloc(context: Any, builder: Any, state: Any, count: Any) -> Any:
    """Return memory that Python can free as well."""
    kind = ir.FunctionType(cgutils.voidptr_t, [_WORD])
    function = cgutils.get_or_insert_function(builder.module, kind, "PyMem_RawMalloc")
    address = builder.ptrtoint(builder.call(function, [count]), _WORD)
    _stop_unless(context, builder, state, cgutils.is_not_null(builder, address), memory.NO_MEMORY)
    return address


@_primitive(types.none, INT)
def free(context: Any, builder: Any, address: Any) -> Any:
    """Give back what `malloc` returned."""
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t])
    function = cgutils.get_or_insert_function(builder.module, kind, "PyMem_RawFree")
    builder.call(function, [_bytes(builder, address)])
    return context.get_dummy_value()


@_primitive(LaneGeneratorType(), INT)
def generator_at(context: Any, builder: Any, address: Any) -> Any:
    """Return the generator whose words lie there."""
    return builder.inttoptr(address, _WORD.as_pointer())


@_primitive(types.voidptr, INT)
def pointer_to(context: Any, builder: Any, address: Any) -> Any:
    """Return an address as `numba.carray` takes it."""
    return _bytes(builder, address)


@_primitive(INT, INT, INT, INT)
def call_python(context: Any, builder: Any, state: Any, *arguments: Any) -> Any:
    """Call the thread's callback, which takes the GIL."""
    address = builder.load(_cell(builder, state, _WORD(memory.CALLBACK)))
    kind = ir.FunctionType(_WORD, [_WORD] * len(arguments))
    return builder.call(builder.inttoptr(address, kind.as_pointer()), arguments)


@_primitive(types.none, INT)
def poll_signals(context: Any, builder: Any, state: Any) -> Any:
    """Now and then, let Python handle its signals, so that Ctrl-C ends an endless loop."""
    cell = _cell(builder, state, _WORD(memory.TURNS))
    builder.store(turns := builder.add(builder.load(cell), _WORD(1)), cell)
    with cgutils.if_unlikely(
        builder, cgutils.is_null(builder, builder.and_(turns, _WORD(2**20 - 1)))
    ):
        python, kind = context.get_python_api(builder), ir.FunctionType(ir.IntType(32), [])
        handle = cgutils.get_or_insert_function(builder.module, kind, "PyErr_CheckSignals")
        lock = python.gil_ensure()
        status = builder.call(handle, [])
        python.gil_release(lock)
        with builder.if_then(cgutils.is_not_null(builder, status)):
            context.call_conv.return_exc(builder)
    return context.get_dummy_value()
