"""An ordinary `Env` class on the compiled backend. Nothing here is imported until one is used.

`translation` turns `reset`, `step` and all they reach into plain functions of 64-bit numbers, which
numba compiles. `operations` generates the code of operators and of Python's and NumPy's primitives,
and `library` has the rest of those in Python, translated as an author's code is. `writer` and
`reader` move envs between their Python objects and memory, and `batch` runs the result.
"""
