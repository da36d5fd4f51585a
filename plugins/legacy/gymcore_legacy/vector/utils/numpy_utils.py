"""Stacking values into a batch."""

from gymcore.vector.utils import concatenate, create_empty_array

__all__ = ["concatenate", "create_empty_array"]
