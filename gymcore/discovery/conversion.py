"""Having plugins convert objects: another library's to gymcore's, and gymcore's to HTML."""

import traceback
from collections.abc import Callable
from typing import Any, TypeVar

from gymcore._internal.attributes import defining_module
from gymcore._internal.checks import describe
from gymcore.discovery import index, loading
from gymcore.discovery.families import all_families
from gymcore.error import InvalidType

T = TypeVar("T")


def accept(name: str, value: T, kind: type | tuple[type, ...], expected: str) -> T:
    """Return `value` if it is a `kind`, and otherwise what a plugin converts it to.

    If none does, it is an `InvalidType` about the argument `name`. `expected` is `kind` in words.
    """
    if not isinstance(value := converted(value, kind), kind):
        raise InvalidType(f"{name}: expected {expected}, found {describe(value)}{advice(value)}")
    return value


def converted(value: T, kind: type | tuple[type, ...]) -> T:
    """Return `value` as a `kind` if a plugin can convert it, and otherwise as it is."""
    if not isinstance(value, kind):
        for each in kind if isinstance(kind, tuple) else (kind,):
            if (result := _ask(value, each)) is not None:
                return result  # type: ignore[no-any-return]
    return value


def _ask(value: object, kind: Any) -> Any:
    for source in index.sources(index.CONVERTERS):
        result = loading.hooks_of(source).gymcore_convert(value=value, expected=kind)
        if result is not None:
            return result
    return None


def repr_html(value: object) -> str | None:
    """Return a plugin's HTML for `value`. With None, a notebook shows the plain `repr`."""
    for source in index.sources(index.DISPLAYS):
        if (html := loading.hooks_of(source).gymcore_repr_html(value=value)) is not None:
            return str(html)
    return None


def call_wrapper(wrapper: Callable[..., Any], env: Any, /, **kwargs: Any) -> Any:
    """Return `wrapper(env, **kwargs)`.

    If a class of another library's refuses the env, a plugin converts the wrapper, and that is
    called instead. There is no telling beforehand, since the wrapper may be a lambda.
    """
    try:
        return wrapper(env, **kwargs)
    except Exception as error:
        if (foreign := _foreign_object_under_construction(error)) is None:
            raise
        if (adapted := _ask(wrapper, Callable)) is None:
            if remedy := advice(foreign):
                raise InvalidType(
                    f"wrapper: expected gymcore's, found {type(foreign).__name__}{remedy}"
                ) from error
            raise
    return adapted(env, **kwargs)


def _foreign_object_under_construction(error: Exception) -> object:
    for frame, _ in traceback.walk_tb(error.__traceback__):
        if frame.f_code.co_name == "__init__" and "self" in frame.f_locals:
            built = frame.f_locals["self"]
            return None if "gymcore" in _libraries(built) else built
    return None


def _libraries(value: object) -> list[str]:
    return [str(defining_module(base)).partition(".")[0] for base in type(value).__mro__]


def advice(value: object) -> str:
    """Say which missing plugin would convert `value`, as the end of a message about it."""
    for family in all_families():
        library = next((each for each in _libraries(value) if each in family.converts), None)
        if library is None or index.is_enabled(family.distribution):
            continue
        remedy = family.advice
        if index.is_disabled(family.distribution):
            remedy = f"needs {family.distribution}, which {index.DISABLE_VARIABLE} turns off"
        return f", which is built on {library}. Support for its objects {remedy}"
    return ""
