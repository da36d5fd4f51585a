"""The variables of one call of a function, its globals, and the closures that it makes."""

import ast
import builtins
import inspect
from typing import Any

from gymcore_compiler.errors import Unreachable, Unsupported
from gymcore_compiler.frontend import scopes
from gymcore_compiler.frontend.builder import UNSET, UNTRACKED, Builder
from gymcore_compiler.frontend.operations import assumptions, records
from gymcore_compiler.frontend.values import NONE, Value, const, pack, unpack
from gymcore_compiler.runtime import types
from gymcore_compiler.runtime.objects import MISSING, FunctionNode, Source

#: What a loop over a set leaves in its variable.
LAST_OF_A_SET = const(object())


class _Cell:
    """The class of a variable that closures share. Its one item is a dict that has the value."""

    is_temporary = True


def new_cell(b: Builder, site: Any, value: Value | None) -> Value:
    """Return a variable that closures can share, which is unset without a value."""
    cell = records.new_record(b, dict, (*b.program.stack, site))
    if value is not None:
        records.set_field(b, cell, "value", value)
    return pack([cell], _Cell)


def default_of(name: str) -> str:
    """Return the name under which a nested function captures a parameter's default."""
    return f"<default of {name}>"


class Variables:
    """The variables of one call are `(source.node, name)` among the builder's."""

    def __init__(self, b: Builder, source: Source) -> None:
        self.b, self.source = b, source
        self.locals = {*scopes.own_names(source.node), *source.captured}
        self.locals.add(getattr(source.node, "name", "") if source.is_nested else "")

    def key(self, name: Any) -> Any:
        """Return the builder's name for a variable."""
        return self.source.node, name

    def value(self, node: Any) -> Value:
        """Translate an expression or a statement."""
        raise NotImplementedError

    def is_built_in(self, name: str | None) -> bool:
        """Tell whether a name is one of Python's own here."""
        function = self.source.function
        others = self.locals, function.__globals__, function.__code__.co_freevars
        return name is not None and not any(name in each for each in others)

    def cells_of(self, scope: ast.AST) -> tuple[str, ...]:
        """Return the variables of a scope that lie in cells. The library needs none."""
        if self.source.is_library:
            return ()
        return scopes.cell_names(scope, frozenset(filter(self.is_built_in, scopes.TRUSTED)))

    def make_cells(self, scope: ast.AST, given: dict[str, Value]) -> None:
        """Begin a scope, of whose variables some are `given`."""
        b = self.b
        for name in self.cells_of(scope):
            b.variables[self.key(name)] = new_cell(b, (scope, name), given.get(name))

    def _cell(self, name: str) -> Value | None:
        held = self.b.variables.get(self.key(name), UNSET)
        return unpack(held)[0] if held.type.cls is _Cell else None

    def bind(self, name: str, value: Value) -> Value:
        """Assign a variable."""
        if (cell := self._cell(name)) is not None:
            return records.set_field(self.b, cell, "value", value)
        self.b.variables[self.key(name)] = value
        if not self.source.is_library:
            self.b.label(value, name)
        return NONE

    def _held(self, name: str) -> Value:
        """Return a variable's value, which may be unset, or its cell."""
        value = self.b.variables.get(self.key(name), UNSET)
        if value == UNTRACKED:
            self.b.program.tracked.add(self.key(name))
            self.b.table.has_changed = True
            raise Unreachable
        return value

    def read(self, name: str, line: int = 0) -> Value:
        """Return what a name stands for."""
        if name not in self.locals:
            return self.outer_name(name, line)
        b, value, message = self.b, self._held(name), f"{name} has no value here"
        is_outer = name in self.source.captured and name not in (self.source.generators_own or ())
        error = NameError if is_outer else UnboundLocalError
        if (cell := self._cell(name)) is not None:
            b.check(records.is_set(b, cell, "value"), error, message)
            value = records.read_field(b, cell, "value")
        b.check(value != UNSET, error, message)
        if LAST_OF_A_SET.type in types.variants_of(value.type):
            raise Unsupported(f"after a loop over a set, {name} depends on its order: use sorted()")
        if UNSET.type in types.variants_of(value.type):
            return b.without(value, UNSET.type, error, message)
        return value

    def outer_name(self, name: str, line: int = 0) -> Value:
        """Return a global, a built-in, or a variable of a function that has returned."""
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
        if not function.__module__.startswith(("gymcore.", "gymcore_compiler.")):
            if hasattr(builtins, name):
                return assumptions.assume(self.b, function.__globals__, name)
            self.b.program.assumptions.add(function.__globals__, name, MISSING)
        self.b.check(hasattr(builtins, name), NameError, f"name {name!r} is not defined")
        return const(getattr(builtins, name))

    def closure(self, node: FunctionNode) -> Value:
        """Return a nested function, as a tuple of its defaults and the variables that it uses."""
        arguments, kinds = node.args, inspect.Parameter
        positional = [*arguments.posonlyargs, *arguments.args]
        with_default = positional[len(positional) - len(arguments.defaults) :]
        pairs = zip(
            [*with_default, *arguments.kwonlyargs],
            [*arguments.defaults, *arguments.kw_defaults],
            strict=True,
        )
        held = {default_of(each.arg): self.value(x) for each, x in pairs if x is not None}
        parameters = [
            kinds(x.arg, kind, default=None if default_of(x.arg) in held else kinds.empty)
            for kind, group in (
                (kinds.POSITIONAL_ONLY, arguments.posonlyargs),
                (kinds.POSITIONAL_OR_KEYWORD, arguments.args),
                (kinds.VAR_POSITIONAL, [arguments.vararg]),
                (kinds.KEYWORD_ONLY, arguments.kwonlyargs),
                (kinds.VAR_KEYWORD, [arguments.kwarg]),
            )
            for x in group
            if x is not None and x.arg != scopes.FIRST_ITERABLE
        ]
        for name in scopes.free_names(node):
            is_itself = name == getattr(node, "name", None) and self._cell(name) is None
            if name in self.locals and not is_itself:
                held[name] = self._held(name)
        signature = inspect.Signature(parameters)
        return pack(held.values(), Source(node, self.source.function, tuple(held), signature, True))

    def require_cell(self, name: str) -> None:
        """Refuse `nonlocal` for a variable of a function that Python has run."""
        if self._cell(name) is None and name in scopes.free_names(self.source.node):
            raise Unsupported(f"`nonlocal` cannot change {name} here: keep it in an attribute")
