"""Reading the runtime's own functions, which are instructions in Python's syntax.

In a routine, every variable is one word, and every operator is its instruction. So integers wrap
around, and `x if condition else y` evaluates both sides, so neither may read memory or call a
routine. A routine is never run as Python.
"""

import ast
import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any, TypeAlias

from gymcore_compiler import ir

_OPERATORS: dict[type, ir.Instruction] = {
    **{ast.Add: ir.add, ast.Sub: ir.subtract, ast.Mult: ir.multiply, ast.Div: ir.divide},
    **{ast.BitAnd: ir.bitwise_and, ast.BitOr: ir.bitwise_or, ast.BitXor: ir.bitwise_xor},
    **{ast.LShift: ir.shift_left, ast.RShift: ir.shift_right},
    **{ast.Eq: ir.equal, ast.NotEq: ir.not_equal, ast.Lt: ir.less, ast.LtE: ir.less_equal},
    **{ast.Gt: ir.greater, ast.GtE: ir.greater_equal},
}
#: What a routine's parameters and its result are annotated with.
Int: TypeAlias = Annotated[Any, "i"]
Float: TypeAlias = Annotated[Any, "f"]
_KINDS: dict[Any, str] = {Int: "i", Float: "f", None: ""}


class Routine:
    """Calling it gives the expression for a call. Its source is read at the first."""

    def __init__(self, written: Any, inline: bool | None, rounding: ir.Rounding) -> None:
        self._written, self._inline, self._rounding = written, inline, rounding
        self.name: str = written.__name__

    @functools.cached_property
    def function(self) -> ir.Function:
        """Its instructions."""
        kinds = {name: _KINDS[cls] for name, cls in self._written.__annotations__.items()}
        results = kinds.pop("return")
        given = tuple(ir.Variable(f"given_{name}", kind) for name, kind in kinds.items())
        reader = _Reader(self._written.__globals__, results)
        code = [reader.assign(list(kinds), list(given))]
        definition: Any = ast.parse(inspect.getsource(self._written)).body[0]
        code += reader.block(definition.body) + [ir.Return(())] * (not results)
        return ir.Function(self.name, given, results, code, self._inline, self._rounding)

    def __call__(self, *operands: Any) -> Any:
        """Return the expression for a call with these words."""
        return self.function(*operands)


def routine(
    inline: bool | None = None, rounding: ir.Rounding = ir.Rounding.EXACT
) -> Callable[[Any], Routine]:
    """Mark a function whose parameters and result are annotated as `Int`, `Float` or `None`."""
    return lambda written: Routine(written, inline, rounding)


def _is_harmless(word: Any) -> bool:
    """Tell whether a word may be computed even where it is not wanted."""
    if not isinstance(word, ir.Apply):
        return not isinstance(word, ir.Call)
    is_pure = (
        word.instruction.effect is ir.Effect.NONE and word.instruction not in ir.LOADS.values()
    )
    return is_pure and all(map(_is_harmless, word.operands))


class _Reader:
    def __init__(self, names: dict[str, Any], results: str) -> None:
        self._names, self._results = names, results
        self._variables: dict[str, ir.Variable] = {}

    def assign(self, names: list[str], values: list[Any]) -> ir.Assign:
        variables = []
        for name, value in zip(names, values, strict=True):
            kind = "f" if isinstance(value, float) else ir.kind_of(value)
            variables.append(self._variables.setdefault(name, ir.Variable(name, kind)))
        words = [ir.as_word(x, each.kind) for x, each in zip(values, variables, strict=True)]
        return ir.Assign(tuple(variables), tuple(words))

    def block(self, statements: list[ast.stmt]) -> ir.Code:
        return list(map(self._statement, statements))

    def _statement(self, node: Any) -> Any:
        match node:
            case ast.Expr(ast.Constant()):
                return []
            case ast.Expr(value):
                return self._value(value)
            case ast.Assign([ast.Tuple(names)], ast.Tuple(values)):
                return self.assign(list(map(ast.unparse, names)), list(map(self._value, values)))
            case ast.Assign([ast.Name(name)], value):
                return self.assign([name], [self._value(value)])
            case ast.AugAssign(ast.Name(name) as target, op, value):
                return self.assign([name], [self._value(ast.BinOp(target, op, value))])
            case ast.If(test, then, otherwise):
                return ir.If(self._value(test), self.block(then), self.block(otherwise))
            case ast.While(test, body):
                return ir.Loop([ir.If(self._value(test), self.block(body), [ir.Jump.BREAK])])
            case ast.For(ast.Name(name), ast.Call(ast.Name("range"), [count]), body):
                counter = ir.Variable(f"{name}_{node.lineno}")
                first = self.assign([name], [counter])
                return ir.For(counter, 0, self._value(count), [first, *self.block(body)])
            case ast.Return(None):
                return ir.Return(())
            case ast.Return(value):
                return ir.Return((ir.as_word(self._value(value), self._results),))
        raise AssertionError(f"a routine cannot have `{ast.unparse(node)}`")

    def _value(self, node: Any) -> Any:
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name):
                return self._variables[name] if name in self._variables else self._names[name]
            case ast.Attribute(owner, name):
                return getattr(self._value(owner), name)
            case ast.UnaryOp(ast.USub(), operand):
                return -self._value(operand)
            case ast.UnaryOp(ast.Not(), operand):
                return ir.equal(self._value(operand), 0)
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
                return _OPERATORS[type(op)](self._value(left), self._value(right))
            case ast.IfExp(test, then, otherwise):
                words = list(map(self._value, (test, then, otherwise)))
                assert all(map(_is_harmless, words[1:])), "both would run: use an `if` statement"
                return ir.select(*words)
            case ast.Call(function, operands):
                return self._value(function)(*map(self._value, operands))
        raise AssertionError(f"a routine cannot have `{ast.unparse(node)}`")
