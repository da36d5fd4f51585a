"""Translating the expressions of one call of a function."""

import ast
import builtins
import functools
import inspect
import operator
from collections.abc import Callable, Sequence
from types import MethodType
from typing import Any

import numpy as np

from gymcore_compiler import ir
from gymcore_compiler.errors import Line, Unreachable, Unsupported
from gymcore_compiler.frontend.builder import UNSET, UNTRACKED, Builder, Condition
from gymcore_compiler.frontend.operations import (
    assumptions,
    attributes,
    iteration,
    records,
    scalars,
    sequences,
)
from gymcore_compiler.frontend.operations.deferred import defer
from gymcore_compiler.frontend.source import assigned_names, parents_in
from gymcore_compiler.frontend.syntax.stars import call_with_star
from gymcore_compiler.frontend.values import NONE, Value, const, known, pack, require_known, unpack
from gymcore_compiler.runtime import types
from gymcore_compiler.runtime.deferred import format_field, join_text
from gymcore_compiler.runtime.objects import MISSING, FunctionNode, Source, Suspended

OPERATORS: dict[type, Any] = {
    **{ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul},
    **{ast.Div: operator.truediv, ast.FloorDiv: operator.floordiv, ast.Mod: operator.mod},
    **{ast.Pow: operator.pow, ast.MatMult: operator.matmul, ast.BitAnd: operator.and_},
    **{ast.BitOr: operator.or_, ast.BitXor: operator.xor, ast.LShift: operator.lshift},
    **{ast.RShift: operator.rshift, ast.USub: operator.neg, ast.UAdd: operator.pos},
    **{ast.Invert: operator.invert, ast.Eq: operator.eq, ast.NotEq: operator.ne},
    **{ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge},
}
_STATEMENTS = {"Try": "try", "Global": "global", "Nonlocal": "nonlocal"}
_STATEMENTS |= {"ClassDef": "class"}


class ExpressionTranslator:
    """The variables of one call are `(source.node, name)` among the builder's."""

    def __init__(self, b: Builder, source: Source) -> None:
        self.b, self.source = b, source
        self.locals = {*assigned_names(source.node), *source.signature.parameters, *source.captured}
        self.locals.add(getattr(source.node, "name", "") if source.is_nested else "")
        self.line: Line | None = None
        #: The arguments of calls that may not take all of an iterator's items at once.
        self._read_lazily: set[ast.expr] = set()

    def key(self, name: Any) -> Any:
        """Return the builder's name for a variable."""
        return self.source.node, name

    def value(self, node: Any) -> Value:
        """Translate an expression or a statement."""
        kind = type(node).__name__
        if not hasattr(self, kind):
            raise Unsupported(f"compiled code has no `{_STATEMENTS.get(kind, kind.lower())}`")
        self.b.program.stack.append(node)
        try:
            result: Value = getattr(self, kind)(node)
            return result
        finally:
            self.b.program.stack.pop()

    def operand(self, node: ast.expr, is_deep: bool = True) -> Value:
        """Translate what is only read at once. A list that is written out there is a tuple."""
        if isinstance(node, ast.List | ast.Tuple) and node.elts and not _has_star(node.elts):
            return pack(map(self.operand if is_deep else self.value, node.elts))
        return self.value(node)

    def condition(self, node: ast.expr) -> Condition:
        """Translate an expression of which only the truth counts."""
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            return scalars.negate(self.condition(node.operand))
        if isinstance(node, ast.BoolOp):
            parts = [lambda each=each: self._truth_value(each) for each in node.values]
            return scalars.truth(self.b, self._short_circuit(parts, isinstance(node.op, ast.And)))
        return scalars.truth(self.b, self.value(node))

    def _truth_value(self, node: ast.expr) -> Value:
        return self.b.scalar(types.BOOL, self.condition(node))

    def _short_circuit(self, parts: Sequence[Callable[..., Value]], is_and: bool) -> Value:
        first = parts[0]()
        if len(parts) == 1:
            return first
        holds = scalars.truth(self.b, first)
        goes_on = holds if is_and else scalars.negate(holds)
        stopped = const(not is_and) if first.type == types.BOOL else first
        return self.b.choose(
            goes_on, lambda: self._short_circuit(parts[1:], is_and), lambda: stopped
        )

    def mark_line(self) -> None:
        """Note which of the author's lines this is, for an error to name."""
        if self.line is not None:
            lines = self.b.program.lines
            self.b.emit(ir.AtLine(lines.setdefault(self.line, len(lines))))

    def Constant(self, node: ast.Constant) -> Value:
        return const(node.value)

    def Name(self, node: ast.Name) -> Value:
        b, name = self.b, node.id
        if name not in self.locals:
            return self._outer_name(name, getattr(node, "lineno", 0))
        value, message = b.variables.get(self.key(name), UNSET), f"{name} has no value here"
        if value == UNTRACKED:
            b.program.tracked.add(self.key(name))
            b.table.has_changed = True
            raise Unreachable
        b.check(value != UNSET, UnboundLocalError, message)
        if UNSET.type in types.variants_of(value.type):
            return b.without(value, UNSET.type, UnboundLocalError, message)
        return value

    def _outer_name(self, name: str, line: int = 0) -> Value:
        function = self.source.function
        if name in function.__code__.co_freevars:
            cell = (function.__closure__ or ())[function.__code__.co_freevars.index(name)]
            return assumptions.assume(self.b, cell, "cell_contents")
        if name in function.__globals__:
            if self.source.is_library:
                return const(function.__globals__[name])
            return assumptions.assume(self.b, function.__globals__, name)
        if self.source.is_library and not hasattr(builtins, name):  # no fault of the author's
            where = f"{function.__code__.co_filename}:{line}"
            raise NameError(f"name {name!r} is not defined in the compiler's library, at {where}")
        self.b.check(hasattr(builtins, name), NameError, f"name {name!r} is not defined")
        if not function.__module__.startswith(("gymcore.", "gymcore_compiler.")):
            self.b.program.assumptions.add(function.__globals__, name, MISSING)
        return const(getattr(builtins, name))

    def NamedExpr(self, node: ast.NamedExpr) -> Value:
        value = self.value(node.value)
        self.b.variables[self.key(node.target.id)] = value
        return value

    def attribute_name(self, node: ast.Attribute) -> str:
        """Return an attribute's name, which Python changes if it is private to a class."""
        path = self.source.function.__qualname__.split(".")
        if node.attr.startswith("__") and not node.attr.endswith("__") and len(path) > 1:
            return f"_{path[-2].lstrip('_')}{node.attr}"
        return node.attr

    def Attribute(self, node: ast.Attribute) -> Value:
        return attributes.get_attribute(self.b, self.value(node.value), self.attribute_name(node))

    def Subscript(self, node: ast.Subscript) -> Value:
        is_slice = isinstance(node.slice, ast.Slice)
        owner = self.value(node.value) if is_slice else self.operand(node.value, is_deep=False)
        return self.b.call(operator.getitem, owner, self.value(node.slice))

    def Slice(self, node: ast.Slice) -> Value:
        parts = (NONE if x is None else self.value(x) for x in (node.lower, node.upper, node.step))
        return pack(
            [each if each == NONE else scalars.index(self.b, each) for each in parts], slice
        )

    def BinOp(self, node: ast.BinOp) -> Value:
        return self.b.call(OPERATORS[type(node.op)], self.value(node.left), self.value(node.right))

    def UnaryOp(self, node: ast.UnaryOp) -> Value:
        if isinstance(node.op, ast.Not):
            return self._truth_value(node)
        return self.b.call(OPERATORS[type(node.op)], self.value(node.operand))

    def BoolOp(self, node: ast.BoolOp) -> Value:
        parts = [lambda each=each: self.value(each) for each in node.values]
        return self._short_circuit(parts, isinstance(node.op, ast.And))

    def IfExp(self, node: ast.IfExp) -> Value:
        then, otherwise = lambda: self.value(node.body), lambda: self.value(node.orelse)
        return self.b.choose(self.condition(node.test), then, otherwise)

    def Compare(self, node: ast.Compare) -> Value:
        operands = [self.value(node.left)]

        def compare(op: ast.cmpop, right: ast.expr) -> Value:
            b, is_in = self.b, isinstance(op, ast.In | ast.NotIn)
            if is_in and isinstance(right, ast.List | ast.Set) and not _has_star(right.elts):
                operands.append(pack(map(self.value, right.elts)))
            else:
                operands.append(self.value(right))
            if type(op) in OPERATORS:
                return b.call(OPERATORS[type(op)], *operands[-2:])
            test = operator.contains if is_in else operator.is_
            holds = scalars.truth(b, b.call(test, operands[-1], operands[-2]))
            is_negated = isinstance(op, ast.NotIn | ast.IsNot)
            return b.scalar(types.BOOL, scalars.negate(holds) if is_negated else holds)

        pairs = zip(node.ops, node.comparators, strict=True)
        return self._short_circuit([lambda pair=pair: compare(*pair) for pair in pairs], True)

    def _items(
        self, nodes: Sequence[ast.expr], read: Callable[[Any], Value]
    ) -> tuple[list[Value], list[int]]:
        """Translate items or arguments. The indices are those of lists that are yet to unpack."""
        items, stars = list[Value](), []
        for node in nodes:
            if not isinstance(node, ast.Starred):
                items.append(read(node))
                continue
            value = self.operand(node.value, is_deep=False)
            if (fixed := iteration.items_if_fixed(self.b, value)) is None:
                stars.append(len(items))
                fixed = [sequences.build(self.b, list, [], site=(*self.b.program.stack, node))]
                self.b.call(list.extend, fixed[0], value)
            items += fixed
        return items, stars

    def Tuple(self, node: ast.Tuple | ast.Set) -> Value:
        items, stars = self._items(node.elts, self.value)
        if not stars:
            return pack(items)
        result = sequences.build(self.b, tuple, [])
        for index, item in enumerate(items):
            self.b.call(list.extend if index in stars else list.append, result, item)
        return result

    def List(self, node: ast.List) -> Value:
        if not _has_star(node.elts):
            return sequences.build(self.b, list, list(map(self.value, node.elts)))
        result = sequences.build(self.b, list, [])
        for each in node.elts:
            if isinstance(each, ast.Starred):
                self.b.call(list.extend, result, self.value(each.value))
            else:
                self.b.call(list.append, result, self.value(each))
        return result

    def Set(self, node: ast.Set) -> Value:
        return self.b.call(set, self.Tuple(node))

    def Dict(self, node: ast.Dict) -> Value:
        result = records.new_record(self.b, dict)
        for key, value in zip(node.keys, node.values, strict=True):
            if key is None:
                self.b.call(dict.update, result, self.value(value))
            else:
                self.b.call(operator.setitem, result, self.value(key), self.value(value))
        return result

    def JoinedStr(self, node: ast.JoinedStr) -> Value:
        return self._text(join_text, list(map(self.value, node.values)))

    def FormattedValue(self, node: ast.FormattedValue) -> Value:
        spec = const("") if node.format_spec is None else self.value(node.format_spec)
        value = self.value(node.value)
        return self._text(format_field, [value, const(node.conversion), spec])

    def _text(self, function: Any, parts: list[Value]) -> Value:
        """Put text together, at once for each choice if a part is one of some known strings."""
        kinds = [types.variants_of(part.type) for part in parts]
        choices = [
            len(each) > 1 and all(isinstance(x, types.Const) for x in each) for each in kinds
        ]
        if any(choices):
            before, [part, *after] = parts[: choices.index(True)], parts[choices.index(True) :]
            return self.b.each_variant(part, lambda x: self._text(function, [*before, x, *after]))
        return defer(self.b, function, parts)

    def Lambda(self, node: FunctionNode) -> Value:
        """Return a nested function, as a tuple of the variables that it reads."""
        arguments, parameter = node.args, inspect.Parameter
        if arguments.kwonlyargs:
            raise Unsupported("a nested function cannot have keyword-only parameters")
        names = [each.arg for each in (*arguments.posonlyargs, *arguments.args)]
        given = map(self.value, arguments.defaults)
        defaults = [require_known(each, "a nested function's default") for each in given]
        defaults = [parameter.empty] * (len(names) - len(defaults)) + defaults
        plain = parameter.POSITIONAL_OR_KEYWORD
        parameters = [parameter(n, plain, default=d) for n, d in zip(names, defaults, strict=True)]
        if arguments.vararg:
            parameters.append(parameter(arguments.vararg.arg, parameter.VAR_POSITIONAL))
        if arguments.kwarg:
            parameters.append(parameter(arguments.kwarg.arg, parameter.VAR_KEYWORD))
        names = [each.name for each in parameters]
        used = dict.fromkeys(each.id for each in ast.walk(node) if isinstance(each, ast.Name))
        own = (*names, *assigned_names(node), getattr(node, "name", None))
        captured = [name for name in used if name in self.locals and name not in own]
        self._require_settled(node, captured)
        source = Source(
            node, self.source.function, tuple(captured), inspect.Signature(parameters), True
        )
        return pack([self.Name(ast.Name(name)) for name in captured], source)

    def _require_settled(self, node: FunctionNode, captured: list[str]) -> None:
        """Refuse a function that is kept while a variable that it reads is assigned again."""
        parent = parents_in(self.source.node)[node]
        is_kept = getattr(getattr(parent, "func", None), "attr", None) in ("append", "insert")
        if isinstance(parent, ast.Call | ast.keyword) and not is_kept:
            return
        repeats = is_kept or isinstance(parent, ast.ListComp | ast.DictComp)
        for each in ast.walk(self.source.node):
            is_later = repeats or getattr(each, "lineno", 0) > (node.end_lineno or 0)
            is_set = isinstance(each, ast.Name) and not isinstance(each.ctx, ast.Load)
            if is_later and is_set and (name := ast.unparse(each)) in captured:
                raise Unsupported(f"a nested function reads {name}, which may change after it")

    def Call(self, node: ast.Call) -> Value:
        b = self.b
        callee = self.value(node.func)
        function = known(unpack(callee)[0] if callee.type.cls is MethodType else callee)
        if function is super and not node.args:
            first = next(iter(self.source.signature.parameters))
            return pack([self._outer_name("__class__"), self.Name(ast.Name(first))], super)
        if (result := self.call_with_generator(function, node)) is not None:
            return result
        if function is iter and not self.source.is_library and not self._stops_early(node):
            raise Unsupported("compiled code has iter() only in next(iter(...))")
        read = self.operand if _only_reads_lists(function) else self.value
        if any(function is each for each in (min, max, sum, any, all)):
            read = functools.partial(self.operand, is_deep=False)
        if _may_stop_early(b, function):
            self._read_lazily.update(node.args)
        (args, stars), keywords = self._items(node.args, read), dict[str, Value]()
        for each in node.keywords:
            if each.arg is None:
                keywords |= records.keywords_of(b, self.value(each.value))
            else:
                keywords[each.arg] = read(each.value)
        if len(stars) > 1:
            raise Unsupported("a call can unpack only one list with `*`: write the items out")
        if stars:
            result = call_with_star(b, callee, args, stars[0], keywords)
        else:
            result = b.program.call(b, callee, args, keywords)
        if isinstance(result.type.cls, Suspended) and self.is_argument(node):
            return self.as_list(node, lambda: b.call(list, result))
        return result

    def as_list(self, generator: ast.expr, items: Callable[[], Value]) -> Value:
        """Return `items()`, which runs a generator that is an argument to its end."""
        return self.b.run_ahead(items) if generator in self._read_lazily else items()

    def is_argument(self, generator: ast.expr) -> bool:
        """Tell whether a generator is an argument or is unpacked, and so is run to its end at once.

        Raise unless it is that, or a loop runs over it. It cannot be kept for later.
        """
        parent = parents_in(self.source.node).get(generator)
        if isinstance(parent, ast.For | ast.comprehension) or self._stops_early(generator):
            return False
        if isinstance(parent, ast.YieldFrom) or (
            isinstance(parent, ast.Return) and self.source.is_library
        ):
            return False
        is_unpacked = isinstance(parent, ast.Assign) and isinstance(parent.targets[0], ast.Tuple)
        if not (is_unpacked or isinstance(parent, ast.Call | ast.Compare | ast.Starred)):
            raise Unsupported("a generator cannot be kept for later in compiled code: use a list")
        return True

    def _stops_early(self, node: ast.expr) -> bool:
        parent = parents_in(self.source.node).get(node)
        name = getattr(getattr(parent, "func", None), "id", None)
        return name in ("any", "all", "next") and isinstance(node, ast.Call)

    def call_with_generator(self, function: Any, node: ast.Call) -> Value | None:
        """Translate a call that must not run its generator expression to the end first."""
        raise NotImplementedError


def _has_star(nodes: Sequence[ast.expr]) -> bool:
    return any(isinstance(each, ast.Starred) for each in nodes)


def _may_stop_early(b: Builder, function: Any) -> bool:
    if any(function is each for each in (zip, enumerate, map, filter, functools.reduce)):
        return True
    module = getattr(getattr(function, "__objclass__", function), "__module__", None)
    return function is MISSING or module == "itertools" or b.table.is_authors(module or "builtins")


def _only_reads_lists(function: Any) -> bool:
    if function is MISSING or function is np.random.Generator.shuffle:
        return False
    home = getattr(function, "__objclass__", function)
    is_numpy = isinstance(function, np.ufunc) or str(getattr(home, "__module__", "")).startswith(
        "numpy"
    )
    return is_numpy
