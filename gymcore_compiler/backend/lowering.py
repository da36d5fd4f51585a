"""Functions and statements of `ir.py` as an LLVM module.

Each function takes the thread's state first, and returns a bit that says whether it has stopped
before its results. A speculative copy takes that bit too, and goes on with it set.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir as llvm

from gymcore_compiler import ir
from gymcore_compiler.backend import machine
from gymcore_compiler.backend.instructions import (
    BIT,
    DOUBLE,
    POINTER,
    TYPES,
    WORD,
    InstructionEmitter,
    declare,
)
from gymcore_compiler.runtime import memory, signals

_RARELY = [1, 2000]
_CALLBACK, _CALLER_LINE = (ir.load(ir.STATE, x) for x in (memory.CALLBACK, memory.CALLER_LINE))


class _DistinctNode(llvm.MDValue):  # type: ignore[misc]
    """Metadata with an identity of its own, which llvmlite does not offer."""

    __eq__, __hash__ = object.__eq__, object.__hash__

    def descr(self, buffer: list[str]) -> None:
        buffer.append("distinct ")
        super().descr(buffer)


def _only_charges(code: ir.Code) -> bool:
    match code:
        case [ir.Apply(signals.charge | signals.charge_endless)]:
            return True
    return False


class _Module:
    def __init__(self, inlines_all: bool) -> None:
        self.module, self._inlines_all = llvm.Module(), inlines_all
        self._functions: dict[tuple[ir.Function, Any], Any] = {}
        #: The functions that may read `CALLER_LINE`. Only a call of those stores it.
        self.need_line: set[ir.Function] = set()

    def _new(self, key: Any, name: str, result: Any, parameters: list[Any]) -> Any:
        kind = llvm.FunctionType(result, parameters)
        new = llvm.Function(self.module, kind, self.module.get_unique_name(f"_.{name}"))
        new.linkage = "internal"
        new.attributes.add("nounwind")
        return self._functions.setdefault(key, new)

    def function(self, function: ir.Function, is_speculative: bool = False) -> Any:
        if (key := (function, is_speculative)) not in self._functions:
            result = llvm.LiteralStructType([BIT, *(TYPES[code] for code in function.results)])
            given = [WORD, *(TYPES[each.kind] for each in function.parameters)]
            new = self._new(key, function.name, result, given + [BIT] * is_speculative)
            inline = self._inlines_all or None if function.inline is None else function.inline
            if inline is not None or is_speculative:
                new.attributes.add("alwaysinline" if inline or is_speculative else "noinline")
            _FunctionEmitter(self, new, function, is_speculative).emit()
        return self._functions[key]

    def for_c(self, function: ir.Function) -> Any:
        if (key := (function, "for C")) not in self._functions:
            given = [TYPES[each.kind] for each in function.parameters]
            new = self._new(key, function.name, TYPES[function.results], given)
            b = llvm.IRBuilder(new.append_basic_block())
            b.ret(b.extract_value(b.call(self.function(function), [WORD(0), *new.args]), 1))
        return self._functions[key]

    def distinct_node(self) -> Any:
        return _DistinctNode(self.module, (), str(len(self.module.metadata)))


class _FunctionEmitter(InstructionEmitter):
    def __init__(self, owner: _Module, new: Any, function: ir.Function, speculative: bool) -> None:
        self._owner, self._new, self._function = owner, new, function
        self._prologue = llvm.IRBuilder(new.append_basic_block())
        super().__init__(llvm.IRBuilder(new.append_basic_block()), function.rounding, speculative)
        names = (each.name for each in (ir.STATE, *function.parameters))
        self._values = dict(zip(names, new.args, strict=False))
        self._slots: dict[str, Any] = {}
        self._loops: list[dict[ir.Jump, Any]] = []
        self._line: int | None = None
        #: The blocks that stop, by their line, and by their error unless a callee has stored that.
        self._exits: dict[tuple[int | None, Any], Any] = {}
        self._access_group: Any = None
        if speculative:
            self._has_stopped = self._prologue.alloca(BIT)
            self._prologue.store(new.args[-1], self._has_stopped)

    def emit(self) -> None:
        start = self.builder.block
        self._block([*self._function.code, ir.Stop(0, [])])
        self.builder.unreachable()
        self._prologue.branch(start)

    def stop_unless(self, condition: Any, error: Any) -> None:
        b = self.builder
        if self.is_speculative:
            b.store(b.or_(b.load(self._has_stopped), b.not_(condition)), self._has_stopped)
        else:
            self._leave_if(b.not_(condition), error)

    def access(self, pointer: Any, use: Callable[[Any], Any]) -> Any:
        b = self.builder
        if self.is_speculative:  # after a failed check, the address may be anything
            harmless = b.inttoptr(self._values[ir.STATE.name], pointer.type)
            pointer = b.select(b.load(self._has_stopped), harmless, pointer)
        return self._in_group(use(pointer))

    def _in_group(self, instruction: Any) -> Any:
        if self._access_group is not None:
            instruction.set_metadata("llvm.access.group", self._access_group)
        return instruction

    def _leave_if(self, condition: Any, error: Any = None) -> None:
        rest = self.builder.append_basic_block()
        self.builder.cbranch(condition, self._exit(error), rest).set_weights(_RARELY)
        self.builder.position_at_end(rest)

    def _exit(self, error: Any) -> Any:
        """Return a block that stops. Only there is a line noted, so that costs a step nothing."""
        if (key := (self._line, error)) not in self._exits:
            self._exits[key] = self.builder.append_basic_block()
            with self.builder.goto_block(self._exits[key]):
                if not self.is_speculative:
                    self._note_error(error)
                stopped = llvm.Constant(self._new.ftype.return_type, None)
                self.builder.ret(self.builder.insert_value(stopped, BIT(1), 0))
        return self._exits[key]

    def _note_error(self, error: Any) -> None:
        b, state = self.builder, self._values[ir.STATE.name]
        if error is not None:
            b.store(error, self.cell(state, WORD(memory.ERROR)))
        if self._line is not None:
            inner = b.load(cell := self.cell(state, WORD(memory.LINE)))
            b.store(b.select(b.icmp_signed("<", inner, WORD(0)), WORD(self._line), inner), cell)

    def _slot(self, variable: ir.Variable) -> Any:
        if variable.name not in self._slots:
            self._slots[variable.name] = self._prologue.alloca(TYPES[variable.kind])
        return self._slots[variable.name]

    def _word(self, word: Any) -> Any:
        match word:
            case int():
                return WORD((word + 2**63) % 2**64 - 2**63)
            case ir.Variable(name):
                known = self._values.get(name)
                return self.builder.load(self._slots[name]) if known is None else known
            case ir.Apply(signals.charge | signals.charge_endless, [work]):
                return self._charge(self._word(work))
            case ir.Apply(instruction, operands):
                if instruction is ir.call_address and operands[0] == _CALLBACK:
                    self._charge(WORD(signals.BUDGET))  # as Python may take any time
                    self._note_caller()
                elif instruction is _CALLER_LINE.instruction and word == _CALLER_LINE:
                    self._note_caller()
                return self.apply(instruction, list(map(self._word, operands)))
            case ir.Float(text):
                return DOUBLE(float(text))
            case ir.AddressOf(function):
                return self.builder.ptrtoint(self._owner.for_c(function), WORD)
        [result] = self._results(word)
        return result

    def _note_caller(self) -> None:
        if self._line is None:
            self._owner.need_line.add(self._function)
        elif not self.is_speculative:
            cell = self.cell(self._values[ir.STATE.name], WORD(memory.CALLER_LINE))
            self.builder.store(WORD(self._line), cell)

    def _charge(self, work: Any) -> None:
        b, spend = self.builder, self._owner.function(signals.spend.function)
        spend.attributes.add("inaccessiblememonly")  # so that a loop need not load its words again
        is_interrupted = b.extract_value(b.call(spend, [self._word(ir.STATE), work]), 1)
        self.stop_unless(b.not_(self.truth(is_interrupted)), WORD(memory.RAISED_IN_PYTHON))

    def _results(self, word: Any) -> list[Any]:
        if not isinstance(word, ir.Call):
            return [self._word(word)]
        b, operands = self.builder, list(map(self._word, (ir.STATE, *word.operands)))
        if is_speculative := self.is_speculative or word.speculative:
            operands.append(b.load(self._has_stopped) if self.is_speculative else BIT(0))
        callee = self._owner.function(word.function, is_speculative)
        if word.function in self._owner.need_line:
            self._note_caller()
        every = b.call(callee, operands)
        self._in_group(every)
        stopped, *results = (b.extract_value(every, k) for k in range(len(every.type.elements)))
        if word.speculative or word.catches:
            results.append(b.zext(stopped, WORD))
        elif self.is_speculative:
            b.store(stopped, self._has_stopped)
        else:
            self._leave_if(stopped)
        return results

    def _block(self, code: ir.Code) -> None:
        line = self._line
        for statement in code:
            self._statement(statement)
        self._line = line

    def _statement(self, statement: Any) -> None:
        b = self.builder
        match statement:
            case list():
                self._block(statement)
            case ir.Let(variables, value):
                names = (each.name for each in variables)
                self._values.update(zip(names, self._results(value), strict=True))
            case ir.Assign(variables, values):
                for variable, value in zip(variables, list(map(self._word, values)), strict=True):
                    b.store(value, self._slot(variable))
            case ir.AtLine(number):
                self._line = number
            case ir.If(condition, then, otherwise):
                likely = False if _only_charges(then) else None
                with b.if_else(self.truth(self._word(condition)), likely) as branches:
                    for branch, code in zip(branches, (then, otherwise), strict=True):
                        with branch:
                            self._block(code)
            case ir.Loop(body):
                self._loop(body, lambda end: None, lambda: None)
            case ir.For():
                self._for(statement)
            case ir.Jump():
                b.branch(self._loops[-1][statement])
            case ir.Return(values):
                result = llvm.Constant(self._new.ftype.return_type, llvm.Undefined)
                words = list(map(self._word, values))
                stopped = b.load(self._has_stopped) if self.is_speculative else BIT(0)
                for index, word in enumerate((stopped, *words)):
                    result = b.insert_value(result, word, index)
                b.ret(result)
            case ir.Stop(error, details):
                self._block([] if self.is_speculative else details)
                b.branch(self._exit(WORD(error)))
            case _:
                self._results(statement)
        if b.block.is_terminated:
            b.position_at_end(b.append_basic_block())

    def _loop(self, body: ir.Code, test: Callable[[Any], Any], advance: Callable[[], Any]) -> Any:
        b = self.builder
        start, again, end = (b.append_basic_block() for _ in range(3))
        b.branch(start)
        b.position_at_end(start)
        test(end)
        self._loops.append({ir.Jump.BREAK: end, ir.Jump.CONTINUE: again})
        self._block(body)
        self._loops.pop()
        b.branch(again)
        b.position_at_end(again)
        if self.is_speculative:  # after a failed check, the loop might never end
            self._leave_if(b.load(self._has_stopped))
        advance()
        back = b.branch(start)
        b.position_at_end(end)
        return back

    def _for(self, loop: ir.For) -> None:
        b, slot, last = self.builder, self._slot(loop.counter), self._word(loop.last)
        b.store(self._word(loop.first), slot)

        def test(end: Any) -> None:
            body = b.append_basic_block()
            b.cbranch(b.icmp_signed("<", b.load(slot), last), body, end)
            b.position_at_end(body)

        outer = self._access_group
        group = self._access_group = self._owner.distinct_node() if loop.is_parallel else outer
        back = self._loop(
            loop.body, test, lambda: b.store(b.add(b.load(slot), WORD(1), flags=["nsw"]), slot)
        )
        self._access_group = outer
        if loop.is_parallel:
            promise = b.module.add_metadata(["llvm.loop.parallel_accesses", group])
            back.set_metadata("llvm.loop", identity := self._owner.distinct_node())
            identity.operands = identity, promise


def lower(main: ir.Function, arguments: str, inlines_all: bool) -> str:
    """Return a module whose one visible function calls `main` for Python, without the GIL.

    That takes the state's address, and then an argument for each letter of `arguments`: "i" is an
    int, "f" a float, and "o" any object, of which `main` gets the address.
    """
    owner = _Module(inlines_all)
    module, callee = owner.module, owner.function(main)
    kind = llvm.FunctionType(POINTER, [POINTER, POINTER.as_pointer(), WORD])  # METH_FASTCALL
    entry = llvm.Function(module, kind, machine.ENTRY)
    b, (stop, given, _) = llvm.IRBuilder(entry.append_basic_block()), entry.args

    def python(name: str, result: Any, *operands: Any) -> Any:
        types = [each.type for each in operands]
        return b.call(declare(module, machine.symbol("python", name), result, types), operands)

    def return_if_raised() -> None:
        with b.if_then(b.icmp_unsigned("!=", python("PyErr_Occurred", POINTER), POINTER(None))):
            b.ret(POINTER(None))

    words = []
    for index, code in enumerate(f"i{arguments}"):
        value = b.load(b.gep(given, [WORD(index)]))
        name = "PyFloat_AsDouble" if code == "f" else "PyLong_AsLongLong"
        words.append(b.ptrtoint(value, WORD) if code == "o" else python(name, TYPES[code], value))
    return_if_raised()
    with b.if_then(b.icmp_unsigned("!=", words[0], WORD(0))):  # a lone routine has no state
        state = b.inttoptr(words[0], WORD.as_pointer())
        for index, word in memory.AT_ENTRY.items():
            b.store(WORD(word), b.gep(state, [WORD(index)]))
    thread = python("PyEval_SaveThread", POINTER)
    results = b.call(callee, words)
    python("PyEval_RestoreThread", TYPES[""], thread)
    return_if_raised()  # by a signal's handler
    with b.if_then(b.extract_value(results, 0), likely=False):
        python("PyErr_SetNone", TYPES[""], stop)
        b.ret(POINTER(None))
    b.ret(python("PyLong_FromLongLong", POINTER, b.extract_value(results, 1)))
    return str(module)
