"""Reading instructions: what a function calls, whether it has effects, and how it looks as text."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from gymcore_compiler import ir

_SYMBOLS = {ir.add: "+", ir.subtract: "-", ir.multiply: "*", ir.divide: "/", ir.bitwise_and: "&"}
_SYMBOLS |= {ir.bitwise_or: "|", ir.bitwise_xor: "^", ir.shift_left: "<<", ir.shift_right: ">>"}
_SYMBOLS |= {ir.equal: "==", ir.not_equal: "!=", ir.less: "<", ir.less_equal: "<="}
_SYMBOLS |= {ir.greater: ">", ir.greater_equal: ">="}


def _expressions(function: ir.Function) -> Iterator[ir.Apply | ir.Call]:
    """Yield those of a function and of all that it calls, apart from the details of errors."""
    pending: list[Any] = [function.code]
    seen = {function}
    while pending:
        match node := pending.pop():
            case ir.Stop():
                pass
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
    """Tell whether a function, or one that it calls, does more than return or stop."""
    applied = (each for each in _expressions(function) if isinstance(each, ir.Apply))
    return any(each.instruction.effect is ir.Effect.WRITES for each in applied)


def as_text(
    function: ir.Function, describe_line: Callable[[int], str] = str, labels: Mapping[str, str] = {}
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
    lines = [header, *_block(function.code, "", describe_line)]
    return "\n".join(_with_labels(line, labels) for line in lines) if labels else "\n".join(lines)


def _with_labels(line: str, labels: Mapping[str, str]) -> str:
    """Turn `t13` into `angle_13`. It keeps its number, as a name may stand for several."""
    if line.lstrip().startswith("#"):
        return line
    return re.sub(
        r"\bt(\d+)\b", lambda t: f"{labels[t[0]]}_{t[1]}" if t[0] in labels else t[0], line
    )


def _block(code: ir.Code, indent: str, describe_line: Callable[[int], str]) -> list[str]:
    return list(_lines(code, f"{indent}    ", describe_line)) or [f"{indent}    pass"]


def _lines(code: ir.Code, indent: str, describe_line: Callable[[int], str]) -> Iterator[str]:
    for statement in code:
        match statement:
            case list():
                yield from _lines(statement, indent, describe_line)
            case ir.Let(variables, value):
                yield f"{indent}{_words(variables)} = {_word(value)}"
            case ir.Assign(variables, values):
                yield f"{indent}{_words(variables)} := {_words(values)}"
            case ir.If(condition, then, otherwise):
                yield f"{indent}if {_word(condition)}:"
                yield from _block(then, indent, describe_line)
                if lines := list(_lines(otherwise, f"{indent}    ", describe_line)):
                    yield from (f"{indent}else:", *lines)
            case ir.Loop(body):
                yield from (f"{indent}loop:", *_block(body, indent, describe_line))
            case ir.For(counter, first, last, body, is_parallel):
                bounds = f"{'parallel_' * is_parallel}range({_words((first, last))})"
                yield f"{indent}for {counter.name} in {bounds}:"
                yield from _block(body, indent, describe_line)
            case ir.Jump():
                yield f"{indent}{statement.value}"
            case ir.Return(values):
                yield f"{indent}return {_words(values)}".rstrip()
            case ir.Stop(error, details):
                yield from _lines(details, indent, describe_line)
                yield f"{indent}stop({error})"
            case ir.AtLine(number):
                yield f"{indent}# {describe_line(number)}"
            case _:
                yield f"{indent}{_word(statement)}"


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
        case ir.Call(function, operands, _, speculative):
            return f"{'speculative ' * speculative}{function.name}({_words(operands)})"
        case ir.AddressOf(function):
            return f"address_of({function.name})"
    return str(word)
