"""Optional packages, imported at first use."""

import importlib
import os
from typing import Any

from gymcore.error import DependencyNotInstalled


def require(module: str, extra: str | None = None) -> Any:
    """Import an optional module, and return it.

    Args:
        module: The module's name.
        extra: The extra of gymcore that installs it, if any, for the message.

    Raises:
        DependencyNotInstalled: It cannot be imported.
    """
    if module == "pygame":
        os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    try:
        return importlib.import_module(module)
    except ImportError as cause:
        if extra is None:
            package = module.partition(".")[0]
            raise DependencyNotInstalled(
                f"{module} cannot be imported ({cause}): pip install {package}"
            ) from cause
        raise DependencyNotInstalled(
            f"{module} cannot be imported ({cause}). It comes with the extra gymcore[{extra}]: "
            f'in a gymcore checkout, run pip install ".[{extra}]"'
        ) from cause
