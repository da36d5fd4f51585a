"""Lowering generated source into numba's module.

Each value there is an int64 or a float64, so numba's type inference, which would take most of a
first compile, has nothing to find out.
"""

import ast
import math
import operator
from collections.abc import Mapping, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from gymcore_compiler._numba.classes.primitives import EMITTERS, FLOAT, INT
from gymcore_compiler.classes.memory import Stop

_WORD, _DOUBLE = ir.IntType(64), ir.DoubleType()
_INSTRUCTIONS: dict[type, str] = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "div"}
_INSTRUCTIONS |= {ast.BitAnd: "and_", ast.BitOr: "or_", ast.BitXor: "xor"}
_INSTRUCTIONS |= {ast.LShift: "shl", ast.RShift: "ashr"}
_NUMBAS = {ast.FloorDiv: operator.floordiv, ast.Mod: operator.mod, ast.Pow: operator.pow}
_COMPARISONS = {ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">"}
_COMPARISONS |= {ast.GtE: ">="}
_CONSTANTS = {"INF": math.inf, "NAN": math.nan}


class GeneratedFunction:
    """Lowers one function into the module of its first caller. `scope` has those that it calls."""

    def __init__(self, node: ast.FunctionDef, signature: Any, scope: Mapping[str, Any]) -> None:
        self._node, self.signature, self._scope = node, signature, scope
        self._function: Any = None

    def emit_call(self, context: Any, builder: Any, *arguments: Any) -> Any:
        """Call it."""
        if self._function is None:
            self._define(context, builder.module)
        status, result = context.call_conv.call_function(
            builder, self._function, self.signature.return_type, self.signature.args, arguments
        )
        with cgutils.if_unlikely(builder, status.is_error):
            context.call_conv.return_status_propagate(builder, status)
        return result

    def _define(self, context: Any, module: Any) -> None:
        convention, signature = context.call_conv, self.signature
        kind = convention.get_function_type(signature.return_type, signature.args)
        self._function = function = ir.Function(module, kind, self._node.name)
        function.linkage = "internal"
        self._context, self._builder = context, ir.IRBuilder(function.append_basic_block())
        self._variables: dict[str, Any] = {}
        self._loops: list[tuple[Any, Any]] = []
        arguments = convention.get_arguments(function)
        for parameter, value in zip(self._node.args.args, arguments, strict=True):
            self._store(parameter.arg, value)
        self._block(self._node.body)
        self._builder.unreachable()

    def _store(self, name: str, value: Any) -> None:
        if name not in self._variables:
            self._variables[name] = cgutils.alloca_once(self._builder, value.type)
        self._builder.store(value, self._variables[name])

    def _block(self, statements: Sequence[ast.stmt]) -> None:
        builder = self._builder
        for statement in statements:
            self._statement(statement)
            if builder.block.is_terminated:
                builder.position_at_end(builder.append_basic_block())

    def _statement(self, node: Any) -> None:
        builder, context = self._builder, self._context
        match node:
            case ast.Assign(targets=[ast.Name(name)]):
                self._store(name, self._value(node.value))
            case ast.Assign(targets=[ast.Tuple(targets)]):
                values = cgutils.unpack_tuple(builder, self._value(node.value))
                for target, value in zip(targets, values, strict=True):
                    self._store(ast.unparse(target), value)
            case ast.Expr(value):
                self._value(value)
            case ast.If():
                with builder.if_else(self._convert(self._value(node.test), types.boolean)) as both:
                    for branch, body in zip(both, (node.body, node.orelse), strict=True):
                        with branch:
                            self._block(body)
            case ast.While():  # which is endless
                start, end = builder.append_basic_block(), builder.append_basic_block()
                self._loops.append((start, end))
                builder.branch(start)
                builder.position_at_end(start)
                self._block(node.body)
                builder.branch(start)
                builder.position_at_end(self._loops.pop()[1])
            case ast.For(ast.Name(name), ast.Call(args=[count])):
                with cgutils.for_range(builder, self._value(count)) as loop:
                    self._store(name, loop.index)
                    self._block(node.body)
            case ast.Break() | ast.Continue():
                builder.branch(self._loops[-1][isinstance(node, ast.Break)])
            case ast.Raise():
                context.call_conv.return_user_exc(builder, Stop, ())
            case ast.Return(None):
                context.call_conv.return_native_none(builder)
            case ast.Return(ast.Tuple(items)):
                words = list(map(self._value, items))
                result = context.make_tuple(builder, self.signature.return_type, words)
                context.call_conv.return_value(builder, result)
            case ast.Return(value):
                context.call_conv.return_value(builder, self._value(value))
            case _:
                assert isinstance(node, ast.Pass)

    def _convert(self, value: Any, target: Any) -> Any:
        if target == types.boolean:
            return self._builder.icmp_signed("!=", value, _WORD(0))
        is_widened = target == FLOAT and value.type == _WORD
        return self._builder.sitofp(value, _DOUBLE) if is_widened else value

    def _operands(self, nodes: Sequence[ast.expr], is_float: bool = False) -> tuple[Any, list[Any]]:
        values = list(map(self._value, nodes))
        kind = FLOAT if is_float or any(each.type == _DOUBLE for each in values) else INT
        return kind, [self._convert(each, kind) for each in values]

    def _value(self, node: Any) -> Any:
        builder = self._builder
        match node:
            case ast.Name(name) if name in _CONSTANTS:
                return _DOUBLE(_CONSTANTS[name])
            case ast.Name(name):
                return builder.load(self._variables[name])
            case ast.Constant(number):
                return _DOUBLE(number) if isinstance(number, float) else _WORD(number)
            case ast.UnaryOp(ast.USub(), operand):
                kind, [value] = self._operands([operand])
                return builder.fneg(value) if kind == FLOAT else builder.neg(value)
            case ast.BinOp(left, op, right):
                kind, values = self._operands([left, right], isinstance(op, ast.Div))
                if type(op) in _INSTRUCTIONS:
                    name = "f" * (kind == FLOAT) + _INSTRUCTIONS[type(op)]
                    return getattr(builder, name)(*values)
                function = self._context.get_function(_NUMBAS[type(op)], kind(kind, kind))
                return function(builder, values)
            case ast.Compare(left, [op], [right]):
                kind, values = self._operands([left, right])
                real = builder.fcmp_unordered if isinstance(op, ast.NotEq) else builder.fcmp_ordered
                compare = real if kind == FLOAT else builder.icmp_signed
                return builder.zext(compare(_COMPARISONS[type(op)], *values), _WORD)
        if (callee := self._scope.get(node.func.id)) is None:
            signature, emit = EMITTERS[node.func.id]
        else:
            signature, emit = callee.signature, callee.emit_call
        pairs = zip(node.args, signature.args, strict=True)
        return emit(self._context, builder, *[self._convert(self._value(x), to) for x, to in pairs])
