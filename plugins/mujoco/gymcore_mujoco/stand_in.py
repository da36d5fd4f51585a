"""Whether the program is one that was written for Gymnasium, and expects its frames and copies."""

import sys

import gymcore


def is_active() -> bool:
    """Tell whether gymcore answers `import gymnasium`."""
    return getattr(sys.modules.get("gymnasium"), "Env", None) is gymcore.Env
