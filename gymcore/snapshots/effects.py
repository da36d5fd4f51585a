"""What a function's bytecode reads, calls and writes to, by the names that lead to the objects.

A name is the last attribute, global or free variable on the way, so `self.stock.append(x)` writes
to `"$self.stock"`, `world.rooms[i].clear()` to `"rooms[]"`, and `config["log"].clear()` to
`"['log']"`. A parameter is `"function$index"`, and a result has the name of its function.
Instructions are related by their positions in the source, which all versions of Python agree on.
"""

import dataclasses
import dis
import functools
from types import CodeType
from typing import Any

Names = frozenset[str]
SELF = "$self"
#: What a comprehension runs over, which could be anything.
ANYTHING = "$any"
MUTATORS = frozenset(
    {"add", "append", "appendleft", "clear", "discard", "extend", "extendleft", "fill", "insert"}
    | {"move_to_end", "partition", "pop", "popitem", "popleft", "put", "remove", "resize"}
    | {"reverse", "rotate", "setdefault", "sort", "subtract", "update", "difference_update"}
    | {"intersection_update", "__setitem__", "__delitem__", "__iadd__"}
)
# These write to their first argument.
_WRITERS = frozenset(
    {"shuffle", "setattr", "delattr", "setitem", "copyto", "fill_diagonal", "place", "putmask"}
    | {"heapify", "heappop", "heappush", "heappushpop", "heapreplace", "insort", "at"}
)
# These return a part of their object or of their arguments, or a view.
_GETTERS = frozenset({"get", "items", "values", "setdefault", "reshape", "ravel", "view", "flat"})
_PICKERS = frozenset({"next", "choice", "min", "max"})
# These return a new container with the items of their arguments, which is named `"NAME<>"`.
_ITERATORS = frozenset({"enumerate", "zip", "reversed", "sorted", "list", "iter", "filter"})
_KEEP_THE_TOP = ("COPY", "PRECALL", "EXTENDED_ARG", "GET_ITER", "NOP", "PUSH_NULL", "NOT_TAKEN")
_NOTHING: Names = frozenset()


@dataclasses.dataclass
class Effects:
    """What some code may do."""

    #: The names that it reads.
    reads: set[str] = dataclasses.field(default_factory=set)
    #: The name of an object, and an attribute that it reads there or calls.
    uses: set[tuple[str, str]] = dataclasses.field(default_factory=set)
    #: The names of the objects whose items or attributes it changes.
    writes: set[str] = dataclasses.field(default_factory=set)
    #: The names on the left of `+=` and the like, which changes an array and not a number.
    updates: set[str] = dataclasses.field(default_factory=set)
    #: An attribute, and the name of an object that is assigned to it.
    aliases: set[tuple[str, str]] = dataclasses.field(default_factory=set)
    #: A parameter, and the name of an object that is passed for it.
    passes: set[tuple[str, str]] = dataclasses.field(default_factory=set)


def inside(names: Names) -> Names:
    """Return the names for the items of these, at any depth."""
    return frozenset(f"{name.removesuffix('<>').removesuffix('[]')}[]" for name in names)


def key_name(key: str) -> str:
    """Return the name for a dict's item that the code reaches by a constant."""
    return f"[{key!r}]"


@functools.lru_cache(4096)
def effects_of(code: CodeType, is_method: bool) -> Effects:
    """Return the effects of a function, and of those that are defined inside it."""
    effects, names = Effects(), code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    variables = {name: frozenset([SELF]) for name in names[:is_method]}
    for index, name in enumerate(names[is_method:]):
        variables[name] = frozenset([f"{code.co_name}${index}", name])
    _Reader(effects, variables).read(code)
    return effects


class _Reader:
    """Follows the value that each instruction leaves, as far as it has a name."""

    def __init__(self, effects: Effects, variables: dict[str, Names]) -> None:
        self._effects, self._variables = effects, variables
        self._top, self._name = _NOTHING, ""
        #: The latest constant, and whether it is the names of a call's keyword arguments.
        self._constant: Any = None
        self._has_keywords = self._follows_constant = False
        #: By where it starts: the latest expression, its object, and its last attribute or name.
        self._chains: dict[Any, tuple[Names, Names, str]] = {}
        self._spans: dict[tuple[Any, Any], Names] = {}

    def read(self, code: CodeType) -> None:
        self._name = code.co_name
        for step in dis.get_instructions(code):
            if step.opname in ("KW_NAMES", "LOAD_CONST"):
                self._constant = code.co_consts[step.arg or 0]
                self._has_keywords = step.opname == "KW_NAMES"
            if step.opname not in _KEEP_THE_TOP:
                place = step.positions or dis.Positions()
                start = place.lineno or 0, place.col_offset or 0
                end = place.end_lineno or 0, place.end_col_offset or 0
                self._top = self._spans[start, end] = self._follow(step, start, end)
                self._follows_constant = step.opname == "LOAD_CONST"
        for nested in code.co_consts:
            if isinstance(nested, CodeType):
                own = {name: frozenset([ANYTHING]) for name in nested.co_varnames}
                _Reader(self._effects, self._variables | own).read(nested)

    def _follow(self, step: dis.Instruction, start: Any, end: Any) -> Names:
        effects, op, top = self._effects, step.opname, self._top
        # Python 3.13 joins two instructions on variables, and keeps the position of the first.
        names = step.argval if type(step.argval) is tuple else (step.argval,)
        chain, holder, last = self._chains.get(start, (top, top, ""))
        if op.startswith(("STORE_FAST", "STORE_DEREF")):
            for name in names[: 1 + op.endswith("STORE_FAST") * (op != "STORE_FAST")]:
                self._variables[name] = top
            return self._load(names[1:], start) if "LOAD" in op else top
        if op.startswith(("LOAD_FAST", "LOAD_DEREF", "LOAD_GLOBAL", "LOAD_NAME")):
            return self._load(names, start)
        if op in ("LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR"):
            effects.reads.add(step.argval)
            effects.uses.update((name, step.argval) for name in top)
            effects.writes |= top if step.argval in MUTATORS else _NOTHING
            result = frozenset([f"{SELF}.{step.argval}" if top == {SELF} else step.argval])
            result = inside(top) | top if step.argval in _GETTERS else result
            self._chains[start] = result, top, step.argval
            return result
        if op in ("BINARY_SUBSCR", "BINARY_SLICE") or step.argrepr == "[]":
            is_named = self._follows_constant and type(self._constant) is str
            result = frozenset([key_name(self._constant)]) if is_named else inside(chain)
            self._chains[start] = result, chain, "[]"
            return result
        if op.startswith(("STORE_", "DELETE_")) and op.endswith(("ATTR", "SUBSCR", "SLICE")):
            is_augmented = (start, end) in self._spans  # so the target has just been read
            effects.writes |= holder if is_augmented else chain
            if op == "STORE_ATTR":  # whose value is the latest expression to its right
                right = (names for span, names in reversed(self._spans.items()) if span[0] > end)
                own = f"{SELF}.{step.argval}" if chain == {SELF} else step.argval
                effects.aliases.update((own, name) for name in next(right, ()))
        elif op == "RETURN_VALUE":
            own = self._name, f"{SELF}.{self._name}"
            effects.aliases.update((each, name) for each in own for name in top)
        elif op == "BINARY_OP" and step.argrepr.endswith("="):
            effects.updates.update(name for name in chain if not name.endswith("]"))
        elif op.startswith(("FOR_ITER", "UNPACK_")):
            return inside(top)
        elif op in ("CALL", "CALL_KW", "CALL_FUNCTION_EX"):
            keywords = self._constant if self._has_keywords or op == "CALL_KW" else ()
            result, self._has_keywords = self._call(last, chain, (start, end), keywords), False
            self._chains[start] = result, _NOTHING, ""
            return result
        return _NOTHING

    def _load(self, names: tuple[Any, ...], start: Any) -> Names:
        found = [self._variables.get(name, frozenset([name])) for name in names]
        self._effects.reads.update(*found)
        self._chains[start] = found[0], _NOTHING, names[0]
        return found[-1]

    def _call(self, callee: str, chain: Names, span: Any, keywords: tuple[str, ...]) -> Names:
        arguments, (start, end), reached = [], span, span[0]
        for first, last in sorted(self._spans, key=lambda each: (each[0], [-x for x in each[1]])):
            if first > start and first >= reached and last <= end:
                arguments.append(self._spans[first, last])
                reached = last
        for index, names in enumerate(arguments):
            for each in chain if callee == "[]" else [callee]:
                self._effects.passes.update((f"{each}${index}", name) for name in names)
        if arguments and callee in _WRITERS:
            self._effects.writes |= arguments[0]
        if "out" in keywords and len(arguments) >= len(keywords):
            self._effects.writes |= arguments[keywords.index("out") - len(keywords)]
        if callee == "super":
            return frozenset([SELF])
        if callee in _PICKERS or callee in _ITERATORS:
            items = inside(_NOTHING.union(*arguments))
            return items if callee in _PICKERS else frozenset(f"{name}<>" for name in items)
        return chain
