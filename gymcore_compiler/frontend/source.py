"""The syntax tree of a function, and what is needed to resolve its names."""

import ast
import bisect
import dis
import functools
import inspect
import itertools
import linecache
import sys
from types import CodeType, FunctionType
from typing import Any

from gymcore._internal.bytecode import with_nested
from gymcore_compiler.errors import SourceNotFound, Unsupported
from gymcore_compiler.frontend.scopes import walk_scope
from gymcore_compiler.runtime.objects import FunctionNode, Source, constant_text

_MARK = "<lambda> "
_PADDING = {"PUSH_NULL", "EXTENDED_ARG", "NOP"}


def source_of(function: FunctionType) -> Source:
    """Return the source of a function, which must be what the function was made from."""
    code = function.__code__
    if code.co_flags & (inspect.CO_ASYNC_GENERATOR | inspect.CO_COROUTINE):
        raise Unsupported("compiled code has no `async`")
    if (node := _find_node(code, _text_of(function))) is None:
        linecache.checkcache(code.co_filename)  # the module may have been reloaded
        node = _find_node(code, _text_of(function))
    if node is None:
        raise SourceNotFound(
            f"the source of {function.__qualname__} cannot be found, or has been edited since it "
            "was imported. Compiled code needs it in a file or a notebook's cell"
        )
    return Source(node, function, (), _signature(function))


def _text_of(function: FunctionType) -> str:
    file = function.__code__.co_filename
    if file == "<dynamic-code>":  # cloudpickle's name for any file
        file = function.__globals__.get("__file__", "")
    text = "".join(linecache.getlines(file, function.__globals__))
    if file == "<string>" and "-c" in sys.orig_argv[:-1] and not text:
        return sys.orig_argv[sys.orig_argv.index("-c") + 1]
    return text


def _signature(function: FunctionType) -> inspect.Signature:
    bare = FunctionType(function.__code__, {}, None, function.__defaults__, function.__closure__)
    bare.__kwdefaults__ = function.__kwdefaults__
    return inspect.signature(bare)


@functools.lru_cache(64)
def _parse(text: str) -> list[tuple[FunctionNode, CodeType]]:
    """Return each function of a file with its code.

    Several lambdas may begin on one line, so each is compiled with a parameter that numbers it.
    """
    try:
        tree = ast.parse(text)
        nodes = [node for node in ast.walk(tree) if isinstance(node, FunctionNode)]
        lambdas = {f"{_MARK}{n}": x for n, x in enumerate(nodes) if isinstance(x, ast.Lambda)}
        for mark, node in lambdas.items():
            node.args.kwonlyargs.append(ast.copy_location(ast.arg(mark), node))
            node.args.kw_defaults.append(None)
        module = compile(tree, "", "exec", dont_inherit=True)
    except SyntaxError:
        return []
    for node in lambdas.values():
        del node.args.kwonlyargs[-1], node.args.kw_defaults[-1]
    named = {(_first_line(x), x.name): x for x in nodes if isinstance(x, ast.FunctionDef)}
    pairs: list[tuple[FunctionNode, CodeType]] = []
    for code in with_nested(module):
        marked = (lambdas[name] for name in code.co_varnames if name in lambdas)
        if (found := next(marked, named.get((code.co_firstlineno, code.co_name)))) is not None:
            pairs.append((found, code))
    return pairs


def _essence(code: CodeType) -> Any:
    """Return all that a function does, without where it is or how its methods are called.

    That depends on whether their owner was imported in the same notebook cell.
    """
    constants = [
        _essence(c) if isinstance(c, CodeType) else constant_text(c) for c in code.co_consts
    ]
    steps = [each for each in dis.get_instructions(code) if each.opname not in _PADDING]
    offsets = [each.offset for each in steps]

    def operand(step: dis.Instruction) -> Any:
        if step.opcode in dis.hasjrel:
            return bisect.bisect_left(offsets, step.argval)
        return step.arg if step.opcode in dis.hasconst else repr(step.argval)

    operations = [(x.opname.replace("LOAD_METHOD", "LOAD_ATTR"), operand(x)) for x in steps]
    variables = [name for name in code.co_varnames if not name.startswith(_MARK)]
    return code.co_name, variables, code.co_argcount, constants, operations


@functools.lru_cache(4096)
def _find_node(code: CodeType, text: str) -> FunctionNode | None:
    line = code.co_firstlineno
    rivals = [pair for pair in _parse(text) if pair[1].co_name == code.co_name]
    # pytest rewrites assertions, and then only the line tells which function this is.
    if any(name.startswith("@py") for name in (*code.co_names, *code.co_varnames)):
        found = (pair for pair in rivals if pair[1].co_firstlineno == line)
    else:
        essence = _essence(code)
        rivals.sort(
            key=lambda pair: abs(pair[1].co_firstlineno - line)
        )  # lines may have been added
        found = (pair for pair in rivals if _essence(pair[1]) == essence)
    if (pair := next(found, None)) is None:
        return None
    _mangle(*pair)
    return pair[0]


def _mangle(function: FunctionNode, code: CodeType) -> None:
    """Give each variable that is private to a class the name that Python has given it."""
    for node in ast.walk(function):
        if isinstance(node, ast.Name):
            node.id = mangled(node.id, code)
        elif isinstance(node, ast.arg):
            node.arg = mangled(node.arg, code)
        elif isinstance(node, ast.alias) and node.asname:
            node.asname = mangled(node.asname, code)
        elif isinstance(node, ast.Nonlocal):
            node.names = [mangled(name, code) for name in node.names]
        elif isinstance(node, ast.FunctionDef | ast.MatchAs) and node is not function and node.name:
            node.name = mangled(node.name, code)


def mangled(name: str, code: CodeType) -> str:
    """Return a name in some code, which Python changes if it is private to a class."""
    if not name.startswith("__") or name.endswith("__"):
        return name
    path = code.co_qualname.split(".")
    classes = [x for x, after in itertools.pairwise(path) if "<locals>" not in (x, after)]
    owner = classes[-1].lstrip("_") if classes else ""
    return f"_{owner}{name}" if owner else name


def _first_line(node: FunctionNode) -> int:
    return min([node.lineno, *(each.lineno for each in getattr(node, "decorator_list", ()))])


@functools.lru_cache(4096)
def body_of(node: FunctionNode) -> list[ast.stmt]:
    """Return a function's statements: in each pass the same, as they name a container's type."""
    return node.body if isinstance(node.body, list) else [ast.Return(node.body, lineno=node.lineno)]


@functools.lru_cache(4096)
def is_generator(node: ast.AST) -> bool:
    """Tell whether a function yields."""
    return any(isinstance(each, ast.Yield | ast.YieldFrom) for each in walk_scope(node))


@functools.lru_cache(4096)
def has_loop(node: ast.AST) -> bool:
    """Tell whether a function has a loop, and so is not worth writing out at each call."""
    return any(isinstance(each, ast.For | ast.While | ast.ListComp) for each in ast.walk(node))
