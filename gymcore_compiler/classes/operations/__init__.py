"""The operations whose code is generated directly. Importing a module registers its own."""

from gymcore_compiler.classes.operations import (  # noqa: F401
    array_likes,
    arrays,
    attributes,
    broadcasting,
    callbacks,
    deferred,
    events,
    indexing,
    numba_functions,
    operators,
    records,
    scalars,
    sequences,
)
