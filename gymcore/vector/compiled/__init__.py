"""The backend that compiles an env into one loop over all its lanes.

A lane is one env of the batch. The modules in `_numba` are imported when the first batch is built.
"""
