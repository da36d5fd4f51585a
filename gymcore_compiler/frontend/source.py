"""The syntax tree of a function, and what is needed to resolve its names."""

import ast
import bisect
import dis
import functools
import inspect
import linecache
import sys
from types import CodeType, FunctionType
from typing import Any

from gymcore._internal.bytecode import with_nested
from gymcore_compiler.errors import SourceNotFound, Unsupported
from gymcore_compiler.frontend.scopes import walk_scope
from gymcore_compiler.runtime.objects import FunctionNode, Source, constant_text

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
def _parse(text: str) -> tuple[list[FunctionNode], list[CodeType]]:
    try:
        tree = ast.parse(text)
        module = compile(text, "", "exec", dont_inherit=True)
    except SyntaxError:
        return [], []
    return [node for node in ast.walk(tree) if isinstance(node, FunctionNode)], [
        *with_nested(module)
    ]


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
    return code.co_name, code.co_varnames, code.co_argcount, constants, operations


@functools.lru_cache(4096)
def _find_node(code: CodeType, text: str) -> FunctionNode | None:
    nodes, codes = _parse(text)
    # pytest rewrites assertions, and then only the line tells which function this is.
    if not any(name.startswith("@py") for name in (*code.co_names, *code.co_varnames)):
        essence, line = _essence(code), code.co_firstlineno
        rivals = [each for each in codes if each.co_name == code.co_name]
        rivals.sort(key=lambda each: abs(each.co_firstlineno - line))  # lines may have been added
        if (same := next((each for each in rivals if _essence(each) == essence), None)) is None:
            return None
        code = same
    found = [node for node in nodes if _first_line(node) == code.co_firstlineno]
    found = [node for node in found if getattr(node, "name", "<lambda>") == code.co_name]
    if len(found) > 1:  # lambdas on one line
        columns = {column for _, _, column, _ in code.co_positions() if column}
        found = [node for node in found if node.body.col_offset in columns][-1:]  # type: ignore[union-attr]
    return found[0] if found else None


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
