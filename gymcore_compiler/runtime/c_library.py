"""What is known about the rounding of the C library's functions."""

import os


def _glibc_version() -> tuple[int, ...]:
    try:
        version = (os.confstr("CS_GNU_LIBC_VERSION") or "").removeprefix("glibc ")
        return tuple(map(int, version.split(".")[:2]))
    except (AttributeError, OSError, ValueError):
        return ()


#: The version of the C library, if that is glibc.
GLIBC = _glibc_version()
POW_IS_WITHIN_052_ULP = GLIBC >= (2, 28)
#: Whether `sincos` gives the bits of `sin` and `cos`.
SINCOS_AGREES = GLIBC >= (2, 36)
