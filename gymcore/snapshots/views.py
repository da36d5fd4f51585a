"""Finding the arrays of a snapshot that share memory, and making that memory again."""

import array
import ctypes
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds


def root_of(value: Any) -> Any:
    """Return the array that this is a view of, or itself."""
    while isinstance(value.base, np.ndarray):
        value = value.base
    return value


def identity_of(value: Any) -> Any:
    """Return the id of an object, or the same key for two views of just the same memory."""
    if type(value) is np.ndarray and value.base is not None and value.size:
        return value.ctypes.data, value.shape, value.strides, value.dtype
    return id(value)


def share(arrays: list[tuple[Any, list[Any]]], copies: dict[Any, Any] | None) -> list[Any]:
    """Make the nodes of arrays that overlap into views, and return the buffers that they share.

    Addresses decide, since the `base` of a view does not always lead to its memory's owner.
    `copies` has the buffers of the earlier envs of a batch, to use again for the same memory.
    """
    spans = []
    for value, node in arrays:
        view = value if type(value) is np.ndarray else np.frombuffer(value, np.uint8)
        if view.nbytes:
            spans.append((*byte_bounds(view), value, node))
    spans.sort(key=itemgetter(0))
    groups: list[list[Any]] = []
    for start, stop, value, node in spans:
        if not groups or start >= groups[-1][1]:
            groups.append([start, stop, []])
        groups[-1][1] = max(groups[-1][1], stop)
        groups[-1][2].append((value, node))
    buffers: list[Any] = []
    for start, stop, members in groups:
        first = members[0][0]
        overlaps_itself = getattr(first, "nbytes", 0) > stop - start and first.flags.writeable
        if len(members) > 1 or overlaps_itself:
            buffer = _share_buffer(start, stop, members, len(buffers))
            if copies is not None and type(buffer) is np.ndarray:
                buffer = copies.setdefault((start, stop), (buffer, first))[0]
            buffers.append(buffer)
    return buffers


def _share_buffer(start: int, stop: int, members: list[Any], index: int) -> Any:
    """Return the bytes at these addresses, with the type of their owner if that is no ndarray."""
    owner, size = None, stop - start
    for value, node in members:
        if type(value) is not np.ndarray:
            owner = getattr(value, "typecode", "bytearray")
            node[:] = ["buffer", index]
            continue
        offset = value.__array_interface__["data"][0] - start
        if value.dtype.hasobject:
            owner = value.dtype.kind
            node[:] = ["object_view", *node[1:], index, offset, value.strides]
        else:
            node[:] = ["view", index, offset, np.empty(0, value.dtype), value.shape, value.strides]
    if owner in ("O", "T"):  # whose items are in the nodes
        return [owner, np.zeros(size // np.dtype(owner).itemsize, np.uint8)]
    data = np.frombuffer(memoryview((ctypes.c_char * size).from_address(start)), np.uint8).copy()
    return data if owner is None else [owner, data]


def allocate(buffer: Any) -> Any:
    """Return new memory for one of the buffers of `share`."""
    if type(buffer) is np.ndarray:
        return buffer.copy()
    owner, data = buffer
    if owner in ("O", "T"):
        return np.empty(len(data), owner)
    return bytearray(data) if owner == "bytearray" else array.array(owner, data.tobytes())
