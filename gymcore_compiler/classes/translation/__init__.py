"""From the syntax trees of an author's functions to source that numba compiles."""
