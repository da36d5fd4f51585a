"""From instructions to machine code, and the cache. Nothing else imports llvmlite."""

from gymcore.utils.extras import require


def require_llvm() -> None:
    """Raise `DependencyNotInstalled` unless the other modules here can be imported."""
    require("llvmlite.binding", "compiled")
    require("platformdirs", "compiled")
