"""From instructions to machine code, and the cache. Nothing else imports llvmlite."""

from gymcore.error import DependencyNotInstalled
from gymcore.utils.extras import require


def require_llvm() -> None:
    """Raise `DependencyNotInstalled` unless the other modules here can be imported."""
    try:
        require("llvmlite.binding", "compiled").check_jit_execution()
    except OSError as cause:  # its library does not load, or the system forbids generated code
        raise DependencyNotInstalled(f"llvmlite cannot start ({cause})") from cause
    require("platformdirs", "compiled")
