"""Single-env wrappers in the form that runs on the arrays of a compiled batch, or a plugin's."""

from gymcore.wrappers.batched import episodes, history, normalising, transforms  # noqa: F401
from gymcore.wrappers.batched.base import BatchedResults, BatchedWrapper

__all__ = ["BatchedResults", "BatchedWrapper"]
