"""Noticing that a program has replaced something that a fast path would skip.

There are two kinds of evidence. A function's code says where it was written, which exposes even a
patch that is older than the fast path's module. Anything else is compared with an earlier record.
"""

import inspect
import sys
from collections.abc import Callable, Iterable, Iterator
from operator import attrgetter, is_
from types import FunctionType, MethodType
from typing import Any, NamedTuple, TypeVar

from gymcore._internal.attributes import defining_module
from gymcore.utils.data import same_data

Class = TypeVar("Class", bound=type)
_ABSENT = object()
#: What a wrapper's `convert_batch` stands for.
_CONVERSIONS = "observation", "action", "reward"
_CHECK = """
def bind({}):
    def may_be_replaced(_env):
        try:
            return {}
        except (AttributeError, NameError, ValueError):  # one is missing, or is now an array
            return True
    return may_be_replaced
"""


def is_core_code(method: Any) -> bool:
    """Tell whether a function or a method is gymcore's. `functools.wraps` cannot disguise one."""
    function = getattr(method, "__func__", method)
    return type(function) is FunctionType and function.__globals__["__name__"].startswith(
        "gymcore."
    )


def is_written_in(method: Any, base: type, name: str) -> bool:
    """Tell whether it is the `def name` in the body of `base`, or the one that `base` inherits."""
    function = method.__func__ if type(method) is MethodType else method
    if type(function) is FunctionType:
        for cls in base.__mro__:
            if name in cls.__dict__:
                module = function.__globals__["__name__"]
                is_in_module = module == cls.__module__ or module == defining_module(cls)
                is_in_body = function.__code__.co_qualname == f"{cls.__qualname__}.{name}"
                return is_in_module and is_in_body
    return False


def find_override(instance: object, base: type, *names: str) -> str | None:
    """Return the first of `names` under which `instance` has another method than that of `base`.

    It finds one in a subclass, on the instance, or patched into `base` at any earlier time.

    Args:
        instance: An instance of `base`, or a class.
        base: The class whose own methods are expected.
        *names: Their names. `base` need not define them.
    """
    for name in names:
        found = getattr(instance, name, _ABSENT)
        if found is not _ABSENT and not is_written_in(found, base, name):
            return name
    return None


class Original(NamedTuple):
    """The value that a name had. The name may be dotted."""

    name: str
    #: The module that has it, or None if it is a member of an env.
    module: Any
    value: Any

    def is_replaced(self, env: Any) -> bool:
        """Tell whether an env, or a class of them, now finds something else under this name."""
        if self.module is None:
            cls = env if isinstance(env, type) else type(env)
            if env is not cls and self.name in vars(env):
                return True
            return getattr(cls, self.name, None) is not self.value
        found = look_up(self.module, self.name)
        return found is not self.value and (callable(found) or not same_data(found, self.value))


def look_up(module: Any, name: str) -> Any:
    """Return what a dotted name leads to, or None."""
    try:
        return attrgetter(name)(module)
    except AttributeError:
        return None


def write_check(originals: list[Original], tests: Iterable[str] = ()) -> Callable[[Any], Any]:
    """Return a function of `_env` that is true if one of these may be replaced, or a test holds.

    The comparisons are written out, as a loop over them would add a tenth to a light step. They
    look at the modules and the class, and leave the env's own attributes to the caller.
    """
    # With the names' module as its globals, it reads them more quickly than as attributes.
    home = next((each.module for each in originals if each.module is not None), None)
    given: dict[str, Any] = {}
    tests, cls = list(tests), "(_cls := _env.__class__)"
    for number, (name, module, value) in enumerate(originals):
        given[f"_original_{number}"] = value
        if module is None:
            found, cls = f"{cls}.{name}", "_cls"
        elif module is home:
            found = name
        else:
            found, given[f"_module_{number}"] = f"_module_{number}.{name}", module
        tests.append(f"{found} {'!=' if isinstance(value, list) else 'is not'} _original_{number}")
    scope: dict[str, Any] = {}
    source = _CHECK.format(", ".join(given), " or ".join(tests or ["False"]))
    exec(source, {} if home is None else vars(home), scope)
    check: Callable[[Any], Any] = scope["bind"](**given)
    return check


class ClassWatch:
    """Records classes as they are defined, so that a fast path can tell if one has been patched.

    `cls in watch` tells whether a class has been recorded.
    """

    def __init__(self) -> None:
        self._members: dict[type, dict[str, Any]] = {}
        self._functions: dict[type, list[Original]] = {}
        self._searches: dict[type, Callable[[], str | None]] = {}

    def __contains__(self, cls: type) -> bool:
        return cls in self._members

    def record(self, cls: Class) -> Class:
        """Record a class, and the functions that its module has so far. It can be a decorator.

        Args:
            cls: A class that has just been defined.
        """
        module = sys.modules.get(cls.__module__)
        names = getattr(module, "__dict__", {}).items()
        self._members[cls] = dict(vars(cls))
        self._functions[cls] = [Original(n, module, x) for n, x in names if inspect.isfunction(x)]
        return cls

    def find_patch(self, cls: type) -> str | None:
        """Name something that has changed since it was recorded. It is quick enough for each step.

        Args:
            cls: The class to look at, with those of its bases that are recorded.
        """
        search = self._searches.get(cls) or self._searches.setdefault(cls, self._new_search(cls))
        return search()

    def _new_search(self, cls: type) -> Callable[[], str | None]:
        """Return a function that searches only if something has changed since its last call."""
        classes = [base for base in cls.__mro__ if base in self]
        members = list(map(vars, classes))
        originals = {each[:2]: each for base in classes for each in self._functions[base]}
        scopes, names = [vars(module) for _, module in originals], [name for name, _ in originals]
        latest: tuple[Any, Any, str | None] = None, None, None

        def search() -> str | None:
            nonlocal latest
            functions = list(map(dict.get, scopes, names))
            old_members, old_functions, patch = latest
            try:
                if members == old_members and functions == old_functions:
                    return patch
            except Exception:  # a new value, such as an array, may refuse to be compared
                pass
            copies = list(map(dict, members))
            patch = next((patch for base in classes for patch in self._patches(base)), None)
            latest = copies, functions, patch
            return patch

        return search

    def _patches(self, cls: type) -> Iterator[str]:
        for name, old, new in self._changes(cls):
            # Python keeps notes in a class, such as `__slotnames__` once an instance is copied.
            if not (name.startswith("__") and old is _ABSENT and not callable(new)):
                yield f"{cls.__name__}.{name}"
        for each in self._functions[cls]:
            if each.is_replaced(cls):
                yield f"{each.module.__name__}.{each.name}"

    def _changes(self, cls: type) -> Iterator[tuple[str, Any, Any]]:
        """Yield the name, the old value and the new one of each member that differs."""
        now = vars(cls)
        before = self._members.get(cls, now)
        if list(now) == list(before) and all(map(is_, now.values(), before.values())):
            return
        for name in sorted({*before, *now}):
            if (old := before.get(name, _ABSENT)) is not (new := now.get(name, _ABSENT)):
                yield name, old, new


#: Each wrapper class that has a batch form, and its bases, as of when the form was defined.
_wrappers = ClassWatch()


def watch(cls: type) -> None:
    """Record a wrapper class and its bases, for `find_patch`."""
    for base in cls.__mro__:
        if base is cls or base not in _wrappers:
            _wrappers.record(base)


def find_patch(wrapper: Any) -> str | None:
    """Name a method that has been replaced on a wrapper or on its classes, or return None."""
    cls = type(wrapper)
    for base in cls.__mro__:
        if base.__module__ in ("builtins", "typing"):
            continue
        for name, old, new in _wrappers._changes(base):
            if not name.startswith("__") and (callable(old) or callable(new)):
                return f"{base.__name__}.{name}"
        # The core's forms load at first use, so a patch may be older than the record.
        is_core = defining_module(base).startswith("gymcore.")
        for name, method in vars(base).items():
            if not callable(method) or name.startswith("__"):
                continue
            is_unrecorded = name in _CONVERSIONS and base not in _wrappers
            if (is_core and not is_core_code(method)) or (
                is_unrecorded and not _is_in_body(method, base)
            ):
                return f"{base.__name__}.{name}"
            if name in vars(wrapper):
                return f"{cls.__name__}.{name}"
    return None


def is_unpatched(wrapper: Any, method: str) -> bool:
    """Tell quickly whether `method`, and the `func` of a core wrapper, are still its own."""
    functions = getattr(wrapper, method), getattr(wrapper, "func", None)
    return _are_own(type(wrapper), method, *(getattr(each, "__func__", each) for each in functions))


def _are_own(cls: Any, name: str, method: Any, func: Any) -> bool:
    if type(method) is not FunctionType or method.__code__.co_name != name:
        return False
    if not is_core_code(cls.convert_batch):
        place = method.__code__.co_qualname.rpartition(".")[0]
        return method is getattr(cls, name) and bool(place) and not place.endswith("<locals>")
    return is_core_code(method) and is_core_code(func)


def _is_in_body(method: Any, cls: type) -> bool:
    """Tell whether a method, or the one that it decorates, was written in the body of `cls`."""
    code = getattr(inspect.unwrap(method), "__code__", None)
    return code is not None and code.co_qualname.startswith(f"{cls.__qualname__}.")
