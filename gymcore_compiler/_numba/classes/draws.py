"""Single draws from a generator in memory, by numba's ports of NumPy's samplers."""

from typing import Any

import numpy as np
from numba.np.random import distributions, generator_core

from gymcore_compiler._numba.classes.functions import shared_function
from gymcore_compiler._numba.classes.primitives import generator_at


@shared_function("i", "f")
def draw_fraction(address: int) -> Any:
    """Draw from 0 up to 1."""
    return generator_core.next_double(generator_at(address))


@shared_function("i", "i")
def draw_32_bits(address: int) -> Any:
    """Draw a 32-bit word."""
    return np.int64(generator_core.next_uint32(generator_at(address)))


@shared_function("iii", "i")
def draw_integer(address: int, low: int, high: int) -> Any:
    """Draw from `low` to `high`, both included."""
    return generator_at(address).integers(low, high, True)


def _define(name: str, parameters: str, result: str) -> None:
    sampler, number = (
        getattr(distributions, f"random_{name}"),
        {"i": np.int64, "f": np.float64}[result],
    )
    forms: list[Any] = [
        lambda address: number(sampler(generator_at(address))),
        lambda address, x: number(sampler(generator_at(address), x)),
        lambda address, x, y: number(sampler(generator_at(address), x, y)),
    ]
    function = forms[len(parameters)]
    function.__name__ = function.__qualname__ = f"draw_{name}"
    shared_function(f"i{parameters}", result, nrt=True)(function)  # some build a list


for _sampler in (
    *(("standard_normal", "", "f"), ("standard_exponential", "", "f"), ("beta", "ff", "f")),
    *(("standard_gamma", "f", "f"), ("poisson", "f", "i"), ("geometric", "f", "i")),
    ("binomial", "if", "i"),
):
    _define(*_sampler)
