"""Calling a package's registration function later than the real library would have."""

import contextlib
import warnings
from collections.abc import Iterator

from gymcore.envs.registration.store import registry


@contextlib.contextmanager
def preserve_specs() -> Iterator[None]:
    """Let a `with` block register new ids, while the existing ids keep their specs.

    The user may have called the function already, and then edited or replaced one of its specs.
    """
    specs, modules = dict(registry._own), dict(registry._own_modules)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Overriding the env .* registered earlier")
            yield
    finally:
        registry._own.update(specs)
        registry._own_modules.update(modules)
