"""The operations whose code is generated directly. Importing a module registers its own."""

from gymcore_compiler.frontend.operations import (  # noqa: F401
    array_likes,
    arrays,
    attributes,
    broadcasting,
    callbacks,
    classes,
    deferred,
    draws,
    events,
    indexing,
    items,
    iteration,
    operators,
    records,
    refusals,
    scalars,
    sequences,
    ufuncs,
)
