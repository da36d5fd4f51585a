"""The linear map between two boxes."""

from typing import Any

import numpy as np

from gymcore._internal.checks import describe
from gymcore._internal.typing import Array
from gymcore.discovery.conversion import accept
from gymcore.error import InvalidBound, InvalidType
from gymcore.spaces import Box
from gymcore.utils.pickling import pickled_as


@pickled_as("gymcore.wrappers:rescaling")
class Rescaling:
    """Maps values, or batches of them, between `old` and `new`. An integer Box becomes float32."""

    #: The powers of two that old and new values are divided by, if any bound is extreme.
    _units: tuple[Array, Array] | None = None
    #: The letter of any dtype whose values need no more than the plain formula, in each direction.
    _plain_forward = _plain_backward = ""
    #: Whether the offset is zero, as between bounds that are symmetric.
    _is_centred = False
    snapshot_skips = ("_plain_forward", "_plain_backward", "_is_centred")

    def __init__(self, old: Box, low: Any, high: Any) -> None:
        old = accept("rescaling", old, Box, "a Box")
        low, high = _read_bound(low, old), _read_bound(high, old)
        floating = old.dtype.kind == "f"
        self.old, self.new = old, Box(low, high, dtype=old.dtype if floating else np.float32)
        old_low = np.where(old.bounded_below, old.low, -np.inf).astype(np.longdouble)
        old_high = np.where(old.bounded_above, old.high, np.inf).astype(np.longdouble)
        for ours, theirs in ((low, old_low), (high, old_high)):
            if (np.isinf(ours) != np.isinf(theirs)).any():
                raise InvalidBound(f"expected infinite bounds exactly where {old} has them")
        below, above = np.isfinite(low), np.isfinite(high)
        with np.errstate(all="ignore"):
            spans = below & above & (old_high > old_low)
            old_unit, new_unit = _unit(old_low, old_high, spans), _unit(low, high, spans)
            width = old_high / old_unit - old_low / old_unit
            new_width = high / new_unit - low / new_unit
            self._scale = np.where(spans, new_width / width, 1)
            self._old_anchor = np.where(below, old_low, np.where(above, old_high, 0))
            self._new_anchor = np.where(below, low, np.where(above, high, 0))
            # `slope * x + offset` in the Box's own dtype gives Gymnasium's bits. It serves unless
            # the offset would swamp the range, or the dtype cannot hold the slope.
            self._slope = (self._scale * (new_unit / old_unit)).astype(self.new.dtype)
            shift = self._slope * -self._old_anchor.astype(self.new.dtype)
            self._offset = (shift + self._new_anchor.astype(low.dtype)).astype(self.new.dtype)
            reach = np.maximum(np.abs(shift), np.abs(self._new_anchor))
            is_sound = np.abs(self._slope * old_unit / new_unit - self._scale) <= 1e-6 * self._scale
            is_sound &= ~spans | (reach / new_unit <= 100 * new_width)
        if (old_unit != 1).any() or (new_unit != 1).any():
            self._units = old_unit, new_unit
            self._old_anchor = self._old_anchor / old_unit
            self._new_anchor = self._new_anchor / new_unit
        self._is_direct = old.dtype.itemsize >= 4 and floating and bool(is_sound.all())
        if self._is_direct and self._units is None and old.shape:
            # Rounding keeps the order of values, so if the bounds land inside, all members do.
            new = self.new
            with np.errstate(all="ignore"):
                if all(self._slope * ends + self._offset in new for ends in (old.low, old.high)):
                    self._plain_forward = old.dtype.char
                if all((ends - self._offset) / self._slope in old for ends in (new.low, new.high)):
                    self._plain_backward = old.dtype.char
            self._is_centred = not (self._offset.any() or np.signbit(self._offset).any())

    def forward(self, values: Any) -> Array:
        """Map from `old` to `new`."""
        if type(values) is np.ndarray and values.dtype.char == self._plain_forward:
            mapped: Array = self._slope * values
            mapped += self._offset
            return mapped
        values = np.asarray(values)
        if self._is_direct:
            mapped = self._slope * values + self._offset
        else:
            mapped = values if self._units is None else values / self._units[0]
            mapped = (mapped - self._old_anchor) * self._scale + self._new_anchor
            mapped = mapped if self._units is None else _multiply(mapped, self._units[1])
        return _inside(self.new, mapped.astype(self.new.dtype), self.old, values)

    def backward(self, values: Any) -> Array:
        """Map from `new` to `old`, rounding if that holds integers."""
        if type(values) is np.ndarray and values.dtype.char == self._plain_backward:
            mapped: Array = (values if self._is_centred else values - self._offset) / self._slope
            return mapped
        values, old = np.asarray(values), self.old
        if self._is_direct and self._units is None:
            mapped = (values - self._offset) / self._slope
        else:
            mapped = values.astype(np.longdouble)
            mapped = mapped if self._units is None else mapped / self._units[1]
            mapped = (mapped - self._new_anchor) / self._scale + self._old_anchor
            mapped = mapped if self._units is None else _multiply(mapped, self._units[0])
            if old.dtype.kind != "f":
                return _nearest_member(old, mapped)
            mapped = mapped.astype(old.dtype)
        return _inside(old, mapped, self.new, values)


def _unit(low: Array, high: Array, spans: Array) -> Array:
    """Return a power of two near each extreme bound, and 1 for the others.

    On Windows and Arm Macs a long double is a double, in which a width or a ratio can overflow.
    """
    exponent = np.frexp(np.maximum(np.abs(low), np.abs(high)))[1] - 1
    is_extreme = spans & (np.abs(exponent) > 400)
    return np.asarray(np.ldexp(np.longdouble(1), np.where(is_extreme, exponent, 0)))


def _multiply(values: Array, unit: Array) -> Array:
    with np.errstate(over="ignore"):  # the largest float may round up, which `_inside` undoes
        return np.asarray(values * unit)


def _nearest_member(box: Box, values: Array) -> Array:
    """Round into an integer Box, whose upper bound may be too large for its dtype as a double."""
    is_top = values >= box.high
    whole = np.where(is_top, 0, np.rint(np.maximum(values, box.low))).astype(box.dtype)
    return np.asarray(np.where(is_top, box.high, whole).clip(box.low, box.high))


def _inside(target: Box, mapped: Array, source: Box, values: Array) -> Array:
    """Keep rounding from carrying a member of `source` out of `target`."""
    outside = (mapped < target.low) | (mapped > target.high)
    if not np.count_nonzero(outside):
        return np.asarray(mapped)
    members = (source.low <= values) & (values <= source.high)
    return np.where(members, np.clip(mapped, target.low, target.high), mapped)


def _read_bound(bound: Any, box: Box) -> Array:
    array = np.asarray(bound)
    if array.dtype.kind not in "iuf":
        raise InvalidType(f"new bound: expected a number or an array, found {describe(bound)}")
    if array.shape not in ((), box.shape):
        raise InvalidBound(f"new bound: expected shape {box.shape}, found {array.shape}")
    return np.broadcast_to(array if array.dtype.kind == "f" else array.astype(float), box.shape)
