"""What the code that is generated for an ordinary `Env` class runs on."""

from gymcore_compiler._numba.classes import draws, heap  # noqa: F401 (they fill `SCOPE`)
