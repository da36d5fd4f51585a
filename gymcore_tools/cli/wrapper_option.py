"""The `--wrapper` option, whose values are entries of `make_vec(wrappers=[...])`."""

import argparse
import ast
import dataclasses
from typing import Any

from gymcore.core import Env
from gymcore.envs.registration.wrapping import WrapperLike, wrap
from gymcore.utils.record_constructor import WrapperSpec


def add(parser: argparse.ArgumentParser) -> None:
    """Add `--wrapper`."""
    parser.add_argument(
        "--wrapper",
        metavar="NAME[(KEY=VALUE, ...)]",
        type=_read,
        action="append",
        default=[],
        help="a wrapper for each env, by name or as module:Class (repeatable, innermost first)",
    )


@dataclasses.dataclass(frozen=True)
class _Named:
    """A wrapper's name with arguments. It is shown as the Python that does the same."""

    name: str
    kwargs: dict[str, Any]

    def __call__(self, env: Env) -> Env:
        return wrap(env, self.name, **self.kwargs)

    def __repr__(self) -> str:
        arguments = "".join(f", {key}={value!r}" for key, value in self.kwargs.items())
        return f"lambda env: wrap(env, {self.name!r}{arguments})"


def _read(text: str) -> WrapperLike:
    name, bracket, rest = (part.strip() for part in text.partition("("))
    try:
        call = ast.parse(f"f({rest if bracket else ')'}", mode="eval").body
        if not isinstance(call, ast.Call) or call.args or not isinstance(call.func, ast.Name):
            raise ValueError
        kwargs = {str(each.arg): ast.literal_eval(each.value) for each in call.keywords}
    except (ValueError, SyntaxError, TypeError):
        raise argparse.ArgumentTypeError(
            f"expected NAME or NAME(KEY=VALUE, ...) with literal values, found {text!r}"
        ) from None
    if ":" in name:
        return WrapperSpec(name.rpartition(":")[2], name, kwargs)
    return _Named(name, kwargs) if kwargs else name
