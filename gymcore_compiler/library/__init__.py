"""Python's and NumPy's functions, written in the Python that compiles. None is ever run as it is.

A test that depends only on types, such as `isinstance` or `axis is None`, is decided while
translating, and the branch that is not taken is left out.
"""

from gymcore_compiler.library import (  # noqa: F401
    builtin_functions,
    container_operators,
    copies,
    creation,
    dicts,
    dynamics,
    iterators,
    linear_algebra,
    lists,
    mathematics,
    order_statistics,
    queues,
    rearranging,
    reductions,
    sampling,
    searching,
    spaces,
)
