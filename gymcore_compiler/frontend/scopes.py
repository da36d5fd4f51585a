"""Which variables each function and comprehension has, and which it shares with others."""

import ast
import functools
import sys
from collections.abc import Iterable, Iterator
from typing import Any, cast

Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
_Scope = ast.FunctionDef | ast.Lambda | Comprehension
#: The built-in functions that are done with a generator or a key when they return.
EAGER = frozenset("all any dict frozenset list max min next set sorted sum tuple".split())  # noqa: SIM905
_LAZY = frozenset({"enumerate", "filter", "map", "zip"})
#: All the names that `cell_names` takes for the built-in functions.
TRUSTED = EAGER | _LAZY
#: The parameter of the function that a generator expression stands for.
FIRST_ITERABLE = "<iterable>"


def _outer_parts(scope: Any) -> list[ast.AST]:
    """Return the parts of a scope that run in the scope around it."""
    if isinstance(scope, Comprehension):
        return [scope.generators[0].iter]
    return [*scope.args.defaults, *filter(None, scope.args.kw_defaults)]


def _inner_parts(scope: Any) -> list[ast.AST]:
    if not isinstance(scope, Comprehension):
        return scope.body if isinstance(scope.body, list) else [scope.body]
    first, *others = scope.generators
    results = [scope.key, scope.value] if isinstance(scope, ast.DictComp) else [scope.elt]
    return [first.target, *first.ifs, *others, *results]


def _walk(nodes: Iterable[ast.AST]) -> Iterator[Any]:
    for node in nodes:
        yield node
        yield from _walk(
            _outer_parts(node) if isinstance(node, _Scope) else ast.iter_child_nodes(node)
        )


def walk_scope(node: ast.AST) -> Iterator[Any]:
    """Yield what is inside `node`, without entering a nested function or comprehension."""
    return _walk(_inner_parts(node) if isinstance(node, _Scope) else ast.iter_child_nodes(node))


def _bindings(node: ast.AST) -> Iterator[tuple[str, Any]]:
    """Yield each assignment's variable and node. A `:=` in a comprehension is the function's."""
    inside = list(walk_scope(node))
    own = {each.target for each in inside if isinstance(each, ast.NamedExpr)}
    for each in inside:
        if isinstance(each, ast.Name) and not isinstance(each.ctx, ast.Load):
            if not (each in own and isinstance(node, Comprehension)):
                yield each.id, each
        elif isinstance(each, ast.FunctionDef | ast.MatchAs | ast.MatchStar) and each.name:
            yield each.name, each
        elif isinstance(each, ast.YieldFrom):
            yield ast.unparse(as_loop(each).target), each
        elif isinstance(each, ast.alias):
            yield (each.asname or each.name).partition(".")[0], each
        elif isinstance(each, Comprehension) and not isinstance(node, Comprehension):
            yield from ((name, each) for name in named_expressions(each))


def named_expressions(node: ast.AST) -> list[str]:
    """Return the variables that a comprehension assigns with `:=`."""
    inside = list(walk_scope(node))
    nested = [
        n for each in inside if isinstance(each, Comprehension) for n in named_expressions(each)
    ]
    return [each.target.id for each in inside if isinstance(each, ast.NamedExpr)] + nested


@functools.lru_cache(8192)
def assigned_names(node: ast.AST) -> tuple[str, ...]:
    """Return the variables that a scope or a statement assigns."""
    return tuple(dict.fromkeys(name for name, _ in _bindings(node)))


def _nonlocal_names(nodes: Iterable[ast.AST]) -> set[str]:
    return {name for each in nodes if isinstance(each, ast.Nonlocal) for name in each.names}


@functools.lru_cache(8192)
def own_names(scope: Any) -> frozenset[str]:
    """Return a scope's variables."""
    names = set(assigned_names(scope)) - _nonlocal_names(walk_scope(scope))
    if not isinstance(scope, Comprehension):
        names |= {
            each.arg for each in ast.iter_child_nodes(scope.args) if isinstance(each, ast.arg)
        }
    return frozenset(names)


@functools.lru_cache(8192)
def free_names(scope: ast.AST) -> tuple[str, ...]:
    """Return the names that a scope takes from those around it."""
    names: list[str] = []
    for each in walk_scope(scope):
        if isinstance(each, ast.Name):
            names.append(each.id)
        elif isinstance(each, _Scope):
            names += free_names(each)
    return tuple(name for name in dict.fromkeys(names) if name not in own_names(scope))


@functools.lru_cache(4096)
def parents_in(scope: ast.AST) -> dict[ast.AST, Any]:
    """Return the node around each node of a scope."""
    return {child: node for node in ast.walk(scope) for child in ast.iter_child_nodes(node)}


def _is_used_up(node: ast.AST, parents: dict[ast.AST, Any], trusted: frozenset[str]) -> bool:
    """Tell whether a lambda or a generator is used only by the built-in function around it."""
    parent: Any = parents.get(node)
    if is_key := isinstance(parent, ast.keyword) and parent.arg == "key":
        parent = parents[parent]
    name = getattr(parent.func, "id", None) if isinstance(parent, ast.Call) else None
    if name not in trusted:
        return False
    is_first = bool(parent.args) and parent.args[0] is node
    is_function = isinstance(node, ast.Lambda)
    if name in _LAZY:
        return (is_first or not is_function) and _is_used_up(parent, parents, trusted)
    is_compared = name in ("min", "max") and len(parent.args) > 1
    if is_key:
        return is_function and name in ("min", "max", "sorted")
    return is_first and not is_function and not is_compared


def _kept_names(node: Any, parents: dict[ast.AST, Any], trusted: frozenset[str]) -> set[str]:
    """Return the outer variables that a nested scope may read after its own line has run."""
    is_lazy = isinstance(node, ast.FunctionDef | ast.Lambda | ast.GeneratorExp)
    if is_lazy and not _is_used_up(node, parents, trusted):
        return set(free_names(node))
    inner = (_kept_names(x, parents, trusted) for x in walk_scope(node) if isinstance(x, _Scope))
    later = _assigned_in_other_arguments(node, parents) if is_lazy else set()
    return set().union(*inner, later & set(free_names(node))) - own_names(node)


def _assigned_in_other_arguments(node: ast.AST, parents: dict[ast.AST, Any]) -> set[str]:
    """Return what `:=` assigns beside an argument, before the calls around it are made."""
    call = node
    while isinstance(parents.get(call), ast.Call | ast.keyword):
        call = parents[call]
    others = set(ast.walk(call)) - set(ast.walk(node))
    return {each.target.id for each in others if isinstance(each, ast.NamedExpr)}


@functools.lru_cache(4096)
def cell_names(scope: Any, trusted: frozenset[str]) -> tuple[str, ...]:
    """Return the variables that may be assigned while a closure that has them is alive.

    They need a cell. Any other variable's value is simply copied into the closure.
    """
    parents, bindings = parents_in(scope), list(_bindings(scope))

    def around(node: ast.AST) -> Iterator[Any]:
        while node is not scope:
            yield node
            node = parents[node]

    def may_follow(binding: Any, closure: Any) -> bool:
        if isinstance(scope, Comprehension):
            return True
        loops = {each for each in around(closure) if isinstance(each, ast.For | ast.While)}
        statement = next((each for each in around(binding) if isinstance(each, ast.stmt)), binding)
        last = binding if isinstance(statement, ast.For) else statement
        is_later = (last.end_lineno, last.end_col_offset) > (closure.lineno, closure.col_offset)
        return (is_later and binding is not closure) or not loops.isdisjoint(around(binding))

    names = _nonlocal_names(ast.walk(scope))
    for closure in (each for each in walk_scope(scope) if isinstance(each, _Scope)):
        kept = _kept_names(closure, parents, trusted)
        names |= {name for name, node in bindings if name in kept and may_follow(node, closure)}
    return tuple(sorted(names & own_names(scope)))


@functools.lru_cache(4096)
def as_loop(node: ast.YieldFrom) -> ast.For:
    """Return the loop that `yield from` stands for."""
    name = f"<item {node.lineno} {node.col_offset}>"
    body = ast.copy_location(ast.Expr(ast.Yield(ast.Name(name, ast.Load()))), node)
    return ast.For(ast.Name(name, ast.Store()), node.value, [body], [])


@functools.lru_cache(4096)
def as_function(node: ast.GeneratorExp) -> ast.FunctionDef:
    """Return the function that a generator expression calls with its first iterable."""
    body: Any = ast.Expr(ast.Yield(node.elt))
    for depth, clause in reversed(list(enumerate(node.generators))):
        for test in reversed(clause.ifs):
            body = ast.If(test, [body], [])
        items = clause.iter if depth else ast.Name(FIRST_ITERABLE, ast.Load())
        body = ast.For(clause.target, items, [body], [])
    arguments = ast.arguments([], [ast.arg(FIRST_ITERABLE)], None, [], [], None, [])
    function = ast.FunctionDef("<genexpr>", arguments, [body], [])
    return ast.fix_missing_locations(ast.copy_location(function, node))


def has_inner_super(function: ast.AST) -> bool:
    """Tell whether a bare `super()` is in a comprehension that Python makes a function of."""
    inlined = (ast.ListComp, ast.SetComp, ast.DictComp)
    kinds = (ast.GeneratorExp, *(() if sys.version_info >= (3, 12) else inlined))
    for node in (each for each in ast.walk(function) if isinstance(each, kinds)):
        outside = set(ast.walk(cast(Any, node).generators[0].iter))
        inside = (each for each in ast.walk(node) if each not in outside)
        if any(isinstance(each, ast.Call) and ast.unparse(each) == "super()" for each in inside):
            return True
    return False
