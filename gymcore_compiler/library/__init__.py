"""Python's and NumPy's functions, written in the Python that compiles. None is ever run as it is.

A test that depends only on types, such as `isinstance` or `axis is None`, is decided while
translating, and the branch that is not taken is left out.
"""

from gymcore_compiler.library import (  # noqa: F401
    array_sorting,
    builtin_functions,
    choosing,
    container_operators,
    copies,
    creation,
    deques,
    diagonals,
    dicts,
    dynamics,
    flat_views,
    indices,
    itemwise,
    iterators,
    joining,
    linear_algebra,
    lists,
    mathematics,
    order_statistics,
    queues,
    rearranging,
    reductions,
    sampling,
    searching,
    set_results,
    sets,
    sorting,
    spaces,
)
