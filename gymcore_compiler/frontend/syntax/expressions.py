"""Translating the expressions of one call of a function."""

import ast
import functools
import inspect
import operator
from collections.abc import Callable, Sequence
from types import MethodType, NoneType
from typing import Any

import numpy as np

from gymcore_compiler import ir
from gymcore_compiler.errors import Line, Unsupported, WrongType
from gymcore_compiler.frontend import scopes
from gymcore_compiler.frontend.builder import Builder, Condition
from gymcore_compiler.frontend.operations import (
    array_likes,
    assumptions,
    attributes,
    callbacks,
    deferred,
    equality,
    iteration,
    provided,
    records,
    scalars,
    sequences,
    special_methods,
    temporaries,
)
from gymcore_compiler.frontend.operations.list_arguments import as_passed, only_reads_lists
from gymcore_compiler.frontend.operations.registry import operation
from gymcore_compiler.frontend.scopes import has_inner_super
from gymcore_compiler.frontend.source import is_generator, mangled
from gymcore_compiler.frontend.syntax import references, set_marking
from gymcore_compiler.frontend.syntax.percent_format import as_f_string
from gymcore_compiler.frontend.syntax.stars import call_with_star
from gymcore_compiler.frontend.syntax.variables import Variables
from gymcore_compiler.frontend.values import NONE, Value, const, is_tuple, known, pack, unpack
from gymcore_compiler.runtime import types
from gymcore_compiler.runtime.deferred import ListDisplay, format_field, join_text
from gymcore_compiler.runtime.objects import DICT_KIND, Source

OPERATORS: dict[type, Any] = {
    **{ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul},
    **{ast.Div: operator.truediv, ast.FloorDiv: operator.floordiv, ast.Mod: operator.mod},
    **{ast.Pow: operator.pow, ast.MatMult: operator.matmul, ast.BitAnd: operator.and_},
    **{ast.BitOr: operator.or_, ast.BitXor: operator.xor, ast.LShift: operator.lshift},
    **{ast.RShift: operator.rshift, ast.USub: operator.neg, ast.UAdd: operator.pos},
    **{ast.Invert: operator.invert, ast.Eq: operator.eq, ast.NotEq: operator.ne},
    **{ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge},
}
_STATEMENTS = {"Try": "try", "TryStar": "try", "Global": "global", "ClassDef": "class"}
_CONSUMERS = ast.For, ast.comprehension, ast.Starred, ast.YieldFrom, ast.Call


class ExpressionTranslator(Variables):
    """A subclass supplies comprehensions and statements."""

    def __init__(self, b: Builder, source: Source) -> None:
        super().__init__(b, source)
        self.line: Line | None = None
        #: The lists that have just been made as arguments, and are sure to have items.
        self.filled: list[Value] = []
        #: The comprehensions that run over a set.
        self.over_sets: set[ast.AST] = set()
        #: The container that a loop over a set writes into.
        self.marked: Value | None = None
        self._is_called_in_any_order = b.is_in_any_order
        self._kinds: dict[ast.AST, Any] = {}

    def value(self, node: Any) -> Value:
        """Translate an expression or a statement."""
        kind = type(node).__name__
        if not hasattr(self, kind):
            raise Unsupported(f"compiled code has no `{_STATEMENTS.get(kind, kind.lower())}`")
        self.b.program.stack.append(node)
        try:
            result: Value = getattr(self, kind)(node)
            self._kinds[node] = result and result.type
            if not self.source.is_library and self.b.is_in_any_order:
                self._check_in_any_order(node, result)
            is_kept = result is not None and not self._is_used_at_once(node)
            return iteration.shareable(self.b, result) if is_kept else result
        finally:
            self.b.program.stack.pop()

    def _check_in_any_order(self, node: ast.AST, result: Value) -> None:
        """Refuse to read what another item of a set may have changed."""
        if not set_marking.reads_items(node, scopes.parents_in(self.source.node).get(node)):
            return
        if isinstance(node, ast.Attribute) or not self._is_called_in_any_order:
            set_marking.refuse_iterator(result)
        if self._is_called_in_any_order:
            set_marking.note_read(self.b, result)
        if self.marked is not None:
            set_marking.check_read(self.b, result, self.marked)

    def _is_used_at_once(self, node: ast.AST) -> bool:
        """Tell whether an iterator here would be run over, or passed to a call that sees to it."""
        if self.source.is_library or isinstance(node, ast.Name | ast.stmt):
            return True
        parent = scopes.parents_in(self.source.node).get(node)
        if isinstance(parent, ast.Assign):
            return (
                all(isinstance(x, ast.Tuple) for x in parent.targets) and len(parent.targets) == 1
            )
        if isinstance(parent, ast.Compare):
            return len(parent.ops) == 1
        return isinstance(parent, _CONSUMERS)

    def operand(self, node: ast.expr, is_deep: bool = True, cls: Any = tuple) -> Value:
        """Translate what is only read at once. A list that is written out there is a tuple."""
        if isinstance(node, ast.List | ast.Tuple) and node.elts and not _has_star(node.elts):
            items = (self.operand(x, cls=cls) if is_deep else self.value(x) for x in node.elts)
            return pack(items, cls if isinstance(node, ast.List) else tuple)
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
        return self.read(node.id, getattr(node, "lineno", 0))

    def NamedExpr(self, node: ast.NamedExpr) -> Value:
        self.bind(node.target.id, value := self.value(node.value))
        return value

    def attribute_name(self, node: ast.Attribute) -> str:
        """Return an attribute's name, which Python changes if it is private to a class."""
        return mangled(node.attr, self.source.function.__code__)

    def Attribute(self, node: ast.Attribute) -> Value:
        owner, name = self.value(node.value), self.attribute_name(node)
        if not self.source.is_library:
            assumptions.note_patchable(self.b, owner, name)
        if name == "flat" and any(each.cls is np.ndarray for each in types.variants_of(owner.type)):
            self._refuse_own_function(scopes.parents_in(self.source.node).get(node))
        return attributes.get_attribute(self.b, owner, name, self.source.is_library)

    def _refuse_own_function(self, call: Any) -> None:
        """The library knows the functions that only read an array's `flat` by their names."""
        if not isinstance(call, ast.Call) or self.is_built_in(getattr(call.func, "id", None)):
            return
        if not callbacks.is_numpys(known(self.value(call.func))):
            raise Unsupported("compiled code cannot pass .flat to this function: use ravel()")

    def Subscript(self, node: ast.Subscript) -> Value:
        owner, key = self.operand(node.value, is_deep=False), self.value(node.slice)
        is_sliced = any(each.cls is slice for each in types.variants_of(key.type))
        if isinstance(node.value, ast.List) and is_tuple(owner) and is_sliced:
            owner = sequences.build(self.b, list, unpack(owner), site=(*self.b.program.stack, list))
        return self.b.call(operator.getitem, owner, key)

    def Slice(self, node: ast.Slice) -> Value:
        bounds = node.lower, node.upper, node.step
        return pack([NONE if each is None else self.value(each) for each in bounds], slice)

    def BinOp(self, node: ast.BinOp) -> Value:
        if (text := as_f_string(node)) is not None:
            return self.JoinedStr(text)
        op, operands = OPERATORS[type(node.op)], [self.value(node.left), self.value(node.right)]
        if self.source.is_library or not temporaries.may_matter(op, *operands):
            return self.b.call(op, *operands)
        are_new = tuple(references.is_temporary(x, self._kinds) for x in (node.left, node.right))
        return temporaries.apply(self.b, op, operands, are_new)

    def UnaryOp(self, node: ast.UnaryOp) -> Value:
        if isinstance(node.op, ast.Not):
            return self._truth_value(node)
        return self.b.call(OPERATORS[type(node.op)], self.value(node.operand))

    def BoolOp(self, node: ast.BoolOp) -> Value:
        def part(each: ast.expr) -> Value:
            value = self.value(each)
            if each is not node.values[-1] and isinstance(
                each, ast.BoolOp | ast.IfExp | ast.Compare
            ):
                special_methods.require_no_effects(self.b, value, "__bool__", "__len__")
            return value

        parts = [functools.partial(part, each) for each in node.values]
        return self._short_circuit(parts, isinstance(node.op, ast.And))

    def IfExp(self, node: ast.IfExp) -> Value:
        then, otherwise = lambda: self.value(node.body), lambda: self.value(node.orelse)
        return self.b.choose(self.condition(node.test), then, otherwise)

    def Compare(self, node: ast.Compare) -> Value:
        operands = [self.value(node.left)]

        def compare(op: ast.cmpop, right: ast.expr) -> Value:
            b, is_in = self.b, isinstance(op, ast.In | ast.NotIn)
            is_last = right is node.comparators[-1]
            if (
                is_in
                and is_last
                and isinstance(right, ast.List | ast.Set)
                and not _has_star(right.elts)
            ):
                operands.append(pack(map(self.value, right.elts)))
            else:
                operands.append(self.value(right))
            if type(op) in OPERATORS:
                return b.call(OPERATORS[type(op)], *operands[-2:])
            is_keys = is_in and isinstance(right, ast.Set) and is_tuple(operands[-1])
            test = _has_key if is_keys else operator.contains if is_in else operator.is_
            holds = scalars.truth(b, b.call(test, *operands[:-3:-1]))
            is_negated = isinstance(op, ast.NotIn | ast.IsNot)
            return b.scalar(types.BOOL, scalars.negate(holds) if is_negated else holds)

        pairs = zip(node.ops, node.comparators, strict=True)
        return self._short_circuit([lambda pair=pair: compare(*pair) for pair in pairs], True)

    def _items(
        self,
        nodes: Sequence[ast.expr],
        read: Callable[[Any], Value],
        is_unordered: bool = False,
        before_unpacking: Callable[[], None] = lambda: None,
    ) -> tuple[list[Value], list[int]]:
        """Translate items or arguments. The indices are those of lists that are yet to unpack."""
        items, stars = list[Value](), []
        for node in nodes:
            if not isinstance(node, ast.Starred):
                items.append(read(node))
                continue
            value = self.operand(node.value, is_deep=False)
            before_unpacking()
            if not is_unordered:
                self.b.call(iteration.ask_for_length, value)
            value = self.b.call(provided.members if is_unordered else iter, value)
            if (fixed := iteration.items_if_fixed(self.b, value)) is None:
                stars.append(len(items))
                fixed = [sequences.build(self.b, list, [], site=(*self.b.program.stack, node))]
                self.b.call(list.extend, fixed[0], value)
            items += fixed
        return items, stars

    def Tuple(self, node: ast.Tuple | ast.Set) -> Value:
        items, stars = self._items(node.elts, self.value, isinstance(node, ast.Set))
        if not stars:
            return pack(items)
        result = sequences.build(self.b, tuple, [])
        for index, item in enumerate(items):
            self.b.call(provided.collect, result, item if index in stars else pack([item]))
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
                self.b.call(dict.update, result, _mapping(self.b, self.value(value)))
            else:
                self.b.call(operator.setitem, result, self.value(key), self.value(value))
        return result

    def JoinedStr(self, node: ast.JoinedStr) -> Value:
        return self._text(join_text, list(map(self.value, node.values)))

    def FormattedValue(self, node: ast.FormattedValue) -> Value:
        value = self.value(node.value)
        spec = const("") if node.format_spec is None else self.value(node.format_spec)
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
        if function is format_field:
            return deferred.field(self.b, *parts)
        return deferred.defer(self.b, function, parts)

    def Lambda(self, node: ast.Lambda) -> Value:
        return self.closure(node)

    def Call(self, node: ast.Call) -> Value:
        b = self.b
        callee = self.value(node.func)
        function = known(unpack(callee)[0] if callee.type.cls is MethodType else callee)
        if function is super and not node.args:
            return self._super()
        if (result := self.call_with_generator(function, node)) is not None:
            return result
        read: Callable[[Any], Value] = self.value
        if only_reads_lists(function):
            read = functools.partial(self.operand, cls=ListDisplay)
        elif any(function is each for each in (min, max, sum, any, all)) and len(node.args) == 1:
            read = functools.partial(self.operand, is_deep=False)
        keywords: dict[str, Value] = {}

        def read_keywords() -> None:
            read_each = read if only_reads_lists(function) else self.value
            keywords.update(self._keywords(node, callee, read_each))

        if len(node.args) == 1 and _has_star(node.args):  # which Python unpacks last
            args, stars = self._items(node.args, read, before_unpacking=read_keywords)
        else:
            args, stars = self._items(node.args, read)
            read_keywords()
        if not self.source.is_library and function is known(callee):
            _refuse_base_method(function, args)
        if len(stars) > 1:
            raise Unsupported("a call can unpack only one list with `*`: write the items out")
        is_plain = inspect.isfunction(function) or isinstance(callee.type.cls, Source)
        if is_plain or isinstance(function, special_methods.CACHED):
            b.plain_call = node, self._frames_around(node) + 1 + (not is_plain)
        if stars:
            return call_with_star(b, callee, args, stars[0], keywords)
        if self.source.is_library:
            return b.program.call(b, callee, args, keywords)
        if not only_reads_lists(function):
            return b.program.call(b, as_passed(b, callee), args, keywords)
        return self._call_numpy(callee, args, keywords)

    def _frames_around(self, node: Any) -> int:
        """Return at most how much the comprehensions around a node add to Python's depth."""
        parents, count = scopes.parents_in(self.source.node), 2 * is_generator(self.source.node)
        while (node := parents.get(node)) is not None:
            count += isinstance(node, scopes.Comprehension) + isinstance(node, ast.GeneratorExp)
        return count

    def _call_numpy(self, callee: Value, args: list[Value], keywords: dict[str, Value]) -> Value:
        """NumPy makes an array of floats of an empty list, whatever its items would have been."""
        values = [*args, *keywords.values()]

        def call(given: list[Value]) -> Value:
            given = [x if x in self.filled else y for x, y in zip(values, given, strict=True)]
            named = dict(zip(keywords, given[len(args) :], strict=True))
            return self.b.program.call(self.b, callee, given[: len(args)], named)

        doubtful = [NONE if each in self.filled else each for each in values]
        return array_likes.split_on_empty(self.b, doubtful, call)

    def _super(self) -> Value:
        names = list(self.source.signature.parameters)
        code = self.source.function.__code__
        has_owner = code.co_argcount and "__class__" in code.co_freevars
        if self.source.is_nested or not has_owner or has_inner_super(self.source.node):
            raise Unsupported("super() needs its two arguments here")
        return self.b.call(super, self.outer_name("__class__"), self.read(names[0]))

    def _keywords(
        self, node: ast.Call, callee: Value, read: Callable[[Any], Value]
    ) -> dict[str, Value]:
        keywords: dict[str, Value] = {}
        for each in node.keywords:
            if each.arg is None:
                more = records.keywords_of(self.b, self.value(each.value), _sees_order(callee))
            else:
                more = {each.arg: read(each.value)}
            if repeated := keywords.keys() & more.keys():
                raise WrongType(f"the keyword {min(repeated)} is given twice")
            keywords |= more
        return keywords

    def call_with_generator(self, function: Any, node: ast.Call) -> Value | None:
        """Translate a call that must not run its generator expression to the end first."""
        raise NotImplementedError


def _has_star(nodes: Sequence[ast.expr]) -> bool:
    return any(isinstance(each, ast.Starred) for each in nodes)


@operation(splits=False)
def _has_key(b: Builder, keys: Value, key: Value) -> Value:
    """Look into a set that is written out, without making it."""
    if any(each.cls is set for each in types.variants_of(key.type)):  # which counts as frozen here
        return b.call(operator.contains, b.call(set, keys), key)
    for each in (*unpack(keys), key):
        b.call(equality.require_hashable, each)
    b.call(equality.note_key, keys)

    def is_it(each: Value) -> Condition:
        return scalars.truth(b, b.call(equality.same_key, each, key))

    return b.scalar(types.BOOL, iteration.any_of(b, unpack(keys), is_it))


def _refuse_base_method(function: Any, args: list[Value]) -> None:
    """The library's methods of `dict` do what those of its subclasses do."""
    is_dicts = any(function is each for each in (dict.update, dict.copy, dict.__delitem__))
    kinds = types.variants_of(args[0].type) if is_dicts and args else ()
    if any(each.cls is dict and DICT_KIND in each.fields for each in kinds):
        raise Unsupported(f"a subclass of dict may have its own {function.__name__}: call that")


def _mapping(b: Builder, value: Value) -> Value:
    if any(each.cls not in (dict, NoneType) for each in types.variants_of(value.type)):
        raise Unsupported("`**` needs a dict")
    return value


def _sees_order(callee: Value) -> bool:
    """Tell whether a function may see the order of its keywords."""
    function = known(unpack(callee)[0] if callee.type.cls is MethodType else callee)
    if isinstance(function, type):
        function = function.__init__  # type: ignore[misc]
    code = getattr(function, "__code__", None)
    return code is None or bool(code.co_flags & inspect.CO_VARKEYWORDS)
