"""Reading instructions: what a function calls, whether it has effects, and how it looks as text."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from gymcore_compiler import ir

#: Returns what to write beside a statement, which may be nothing.
Comment = Callable[[Any], str]

_SYMBOLS = {ir.add: "+", ir.subtract: "-", ir.multiply: "*", ir.divide: "/", ir.bitwise_and: "&"}
_SYMBOLS |= {ir.bitwise_or: "|", ir.bitwise_xor: "^", ir.shift_left: "<<", ir.shift_right: ">>"}
_SYMBOLS |= {ir.equal: "==", ir.not_equal: "!=", ir.less: "<", ir.less_equal: "<="}
_SYMBOLS |= {ir.greater: ">", ir.greater_equal: ">="}


def _expressions(function: ir.Function, with_rare: bool = True) -> Iterator[ir.Apply | ir.Call]:
    """Yield those of a function and of all that it calls, apart from the details of errors."""
    pending: list[Any] = [function.code]
    seen = {function}
    while pending:
        match node := pending.pop():
            case ir.Stop():
                pass
            case ir.If(ir.Apply(ir.rarely) as condition, _, otherwise) if not with_rare:
                pending += condition, otherwise
            case list(parts) | tuple(parts):
                pending += parts
            case ir.Apply(_, operands):
                pending += operands
                yield node
            case ir.Call(callee, operands):
                pending += operands if callee in seen else (*operands, callee.code)
                seen.add(callee)
                yield node


def callees(function: ir.Function) -> set[ir.Function]:
    """Return the functions that a call of this one may lead to."""
    return {each.function for each in _expressions(function) if isinstance(each, ir.Call)}


def has_effects(function: ir.Function) -> bool:
    """Tell whether a function, or one that it calls, usually does more than return or stop."""
    applied = (x for x in _expressions(function, with_rare=False) if isinstance(x, ir.Apply))
    return any(each.instruction.effect is ir.Effect.WRITES for each in applied)


def calls_of_python(kernel: ir.Function) -> Iterator[tuple[ir.Apply, int | None]]:
    """Yield each `call_address` that a kernel may usually reach, with the author's line there."""
    seen = set()

    def walk(node: Any, line: int | None) -> Iterator[tuple[ir.Apply, int | None]]:
        match node:
            case ir.Apply(ir.call_address):
                yield node, line
            case ir.If(ir.Apply(ir.rarely), _, otherwise):
                yield from walk(otherwise, line)
            case ir.Call(callee) if (callee, line) not in seen:
                seen.add((callee, line))
                yield from walk(callee.code, line)
            case list(parts) | tuple(parts):
                for part in parts:
                    line = part.number if isinstance(part, ir.AtLine) else line
                    yield from walk(part, line)

    return walk(kernel.code, None)


def _line_number(statement: Any) -> str:
    return str(statement.number) if isinstance(statement, ir.AtLine) else ""


def as_text(
    function: ir.Function, comment: Comment = _line_number, labels: Mapping[str, str] = {}
) -> str:
    """Return a function as text. It looks like Python, and shows all that decides its meaning."""
    parameters = ", ".join(f"{each.name}: {each.kind}" for each in function.parameters)
    header = f"def {function.name}({parameters}) -> ({', '.join(function.results)}):"
    traits = [{True: "inlined", False: "never inlined", None: ""}[function.inline]]
    traits += [f"{function.rounding.name.lower()} rounding"] * (
        function.rounding is not ir.Rounding.EXACT
    )
    if any(traits):
        header += f"  # {', '.join(filter(None, traits))}"
    lines = [header, *_block(function.code, "", comment)]
    return "\n".join(_with_labels(line, labels) for line in lines) if labels else "\n".join(lines)


def _with_labels(line: str, labels: Mapping[str, str]) -> str:
    """Turn `t13` into `angle_13`. It keeps its number, as a name may stand for several."""
    code, *comment = line.partition("#")
    code = re.sub(
        r"\bt(\d+)\b", lambda t: f"{labels[t[0]]}_{t[1]}" if t[0] in labels else t[0], code
    )
    return "".join([code, *comment])


def _block(code: ir.Code, indent: str, comment: Comment) -> list[str]:
    return list(_lines(code, f"{indent}    ", comment)) or [f"{indent}    pass"]


def _lines(code: ir.Code, indent: str, comment: Comment) -> Iterator[str]:
    for statement in code:
        beside = f"  # {text}" if (text := comment(statement)) else ""
        match statement:
            case list():
                yield from _lines(statement, indent, comment)
            case ir.Let(variables, value):
                yield f"{indent}{_words(variables)} = {_word(value)}{beside}"
            case ir.Assign(variables, values):
                yield f"{indent}{_words(variables)} := {_words(values)}"
            case ir.If(condition, then, otherwise):
                yield f"{indent}if {_word(condition)}:"
                yield from _block(then, indent, comment)
                if lines := list(_lines(otherwise, f"{indent}    ", comment)):
                    yield from (f"{indent}else:", *lines)
            case ir.Loop(body):
                yield from (f"{indent}loop:", *_block(body, indent, comment))
            case ir.For(counter, first, last, body, is_parallel):
                bounds = f"{'parallel_' * is_parallel}range({_words((first, last))})"
                yield f"{indent}for {counter.name} in {bounds}:"
                yield from _block(body, indent, comment)
            case ir.Jump():
                yield f"{indent}{statement.value}"
            case ir.Return(values):
                yield f"{indent}return {_words(values)}".rstrip()
            case ir.Stop(error, details):
                yield from _lines(details, indent, comment)
                yield f"{indent}stop({error}){beside}"
            case ir.AtLine():
                yield f"{indent}# {text}"
            case _:
                yield f"{indent}{_word(statement)}{beside}"


def _words(words: tuple[ir.Word, ...]) -> str:
    return ", ".join(map(_word, words))


def _word(word: Any, is_operand: bool = False) -> str:
    match word:
        case ir.Variable(name) | ir.Float(name):
            return name
        case ir.Apply(instruction, operands) if instruction in _SYMBOLS:
            text = f" {_SYMBOLS[instruction]} ".join([_word(each, True) for each in operands])
            return f"({text})" if is_operand else text
        case ir.Apply(instruction, operands):
            return f"{instruction.name}({_words(operands)})"
        case ir.Call(function, operands, _, speculative, catches):
            manner = "speculative " * speculative + "catching " * catches
            return f"{manner}{function.name}({_words(operands)})"
        case ir.AddressOf(function):
            return f"address_of({function.name})"
    return str(word)
