"""From the emulator's screen to a small image: plainly, or in compiled loops.

The emulator's palette and OpenCV's resizing take half as long as playing the frames, and go over
every pixel, though few change. The loops read the screen's colour numbers, and work on the changes.
"""

import functools
import math
from typing import Any, Self

import numpy as np

from gymcore._internal.typing import Array
from gymcore.wrappers._jit_stats import compiled
from gymcore.wrappers._values import opencv

# Pixels are compared in words of eight.
_WORD = 8
_UNKNOWN = -1


def _resized(image: Array, size: tuple[int, int]) -> Array:
    cv2 = opencv()
    small: Array = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    return small


class Screens:
    """Fills the wrapper's `obs_buffer`, and shrinks its latest frame to `size`.

    With `pools`, that frame first becomes the maximum of both.
    """

    def __init__(self, buffers: list[Array], size: tuple[int, int], pools: bool = True) -> None:
        self.latest, self.earlier, self.size, self.pools = buffers[0], buffers[1], size, pools

    @classmethod
    def best_for(
        cls, read: Any, buffers: list[Array], size: tuple[int, int], pools: bool
    ) -> "Screens":
        """Return the quickest kind that is sure to give the plain kind's results."""
        is_plain = all(each.dtype == np.uint8 and each.flags.carray for each in buffers)
        is_plain = is_plain and (pools or not buffers[1].any())  # the loops always pool
        if is_plain and _is_native_grey(read) and _can_compile(buffers[0].shape, tuple(size)):
            return _CompiledScreens(buffers, size, pools).reading_with(read)
        return cls(buffers, size, pools)

    def serves(self, read: Any, buffers: list[Array], size: tuple[int, int], pools: bool) -> bool:
        """Tell whether nothing has been replaced since this was made, as `restore` does."""
        is_same = buffers[0] is self.latest and buffers[1] is self.earlier
        return is_same and size is self.size and pools == self.pools

    def grab(self, read: Any, age: int) -> None:
        """Take the screen as the latest frame, or with an `age` of 1 as the one before."""
        read(self.earlier if age else self.latest)

    def shrink(self) -> Array:
        """Return the small image."""
        if self.pools:
            np.maximum(self.latest, self.earlier, out=self.latest)
        return _resized(self.latest, self.size)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(None), ()  # a copy of the wrapper makes its own


def _is_native_grey(read: Any) -> bool:
    """Tell whether `read` is ale-py's own method, which only looks colours up in a palette."""
    return type(read).__module__ == "nanobind" and read.__name__ == "getScreenGrayscale"


class _CompiledScreens(Screens):
    """Keeps the last frames and their sums, and brings those up to date where they changed."""

    def __init__(self, buffers: list[Array], size: tuple[int, int], pools: bool = True) -> None:
        super().__init__(buffers, size, pools)
        (height, width), (new_width, new_height) = self.latest.shape, size
        self._convert, self._shrink = compiled(_convert), compiled(_shrink)
        self._screen = np.zeros((height, width), np.uint8)
        self._words = self._screen.view(np.uint64)
        # For each age: its colour numbers, whether they are there yet, and its shades of grey.
        self._numbers, self._is_read = np.zeros((2, *self._words.shape), np.uint64), [False, False]
        self._greys = np.array(buffers)
        # The emulator does not show its palette, so each colour is learnt as it first appears.
        self._palette = np.full(256, _UNKNOWN, np.int16)
        #: For each row, a bit for each word that has changed since the last `shrink`.
        self._changes = np.full(height, -1, np.int64)
        self._sums = np.zeros((height, new_width), np.float32)
        self._small = np.zeros((new_height, new_width), np.uint8)
        self._taps = *_taps(width, new_width), *_taps(height, new_height)
        self._has_latest = self._has_earlier = False

    def reading_with(self, read: Any) -> Self:
        self._read, self._read_numbers = read, read.__self__.getScreen
        return self

    def serves(self, read: Any, buffers: list[Array], size: tuple[int, int], pools: bool) -> bool:
        return (
            buffers[0] is self.latest
            and buffers[1] is self.earlier
            and size is self.size
            and pools == self.pools
            and type(read) is type(self._read)
            and read.__func__ is self._read.__func__
            and read.__self__ is self._read.__self__
        )

    def grab(self, read: Any, age: int) -> None:
        self._read_numbers(self._screen)
        while not self._convert(
            self._words, self._numbers, self._greys, self._palette, self._changes, age,
            self._is_read[age],
        ):  # fmt: skip
            self._palette[self._screen] = read()
        self._is_read[age], self._has_latest = True, not age
        self._has_earlier = self._has_earlier or bool(age)

    def shrink(self) -> Array:
        if not self._has_latest:  # The episode ended first, so the last maximum stands in for it.
            self._is_read[0], self._changes[:] = False, -1
            self._greys[0] = self.latest
            if self.pools and not self._has_earlier:
                self._is_read[1], self._greys[1] = False, self.earlier
        self._has_latest = self._has_earlier = False
        self._shrink(
            self._greys, self._changes, self.latest, self.earlier, self._sums, self._small,
            *self._taps,
        )  # fmt: skip
        return self._small.copy()


@functools.cache
def _can_compile(shape: tuple[int, ...], size: tuple[int, int]) -> bool:
    """Tell whether the loops compile, and round exactly as this build of OpenCV does."""
    is_smaller = len(shape) == 2 and size[0] <= shape[1] and size[1] <= shape[0]
    if not is_smaller or shape[1] % _WORD or shape[1] >= 63 * _WORD or compiled(_convert) is None:
        return False
    # Builds can differ only at the halves, of which these pictures have some thousands.
    rng, count = np.random.default_rng(0), min(math.ceil(200_000 / math.prod(size)), 200)
    for _ in range(count):
        noise = rng.integers(256, size=shape, dtype=np.uint8)
        trial = _CompiledScreens([noise.copy(), np.zeros_like(noise)], size)
        if not np.array_equal(trial.shrink(), _resized(noise, size)):
            return False
    # This is compiled now too, and not within a step, which may have a time-out.
    trial._convert(
        trial._words, trial._numbers, trial._greys, trial._palette, trial._changes, 0, True
    )
    return True


@functools.cache
def _taps(old: int, new: int) -> tuple[Array, Array]:
    """Return the first and the last old pixel under each new one, and the share of each of them."""
    edges = np.arange(new + 1) * old  # in units that make both sizes of pixel whole
    first, last = edges[:-1] // new, (edges[1:] - 1) // new
    starts = (first[:, None] + np.arange((last - first).max() + 1)) * new
    overlaps = np.minimum(starts + new, edges[1:, None]) - np.maximum(starts, edges[:-1, None])
    return np.stack([first, last], axis=1), (overlaps / old).astype(np.float32)


def _convert(
    words: Any, numbers: Any, greys: Any, palette: Any, changes: Any, age: int, is_read: bool
) -> bool:
    """Bring one frame up to date with the screen's `words`. False means an unknown colour."""
    for row in range(len(words)):
        difference = np.uint64(0)
        for word in range(words.shape[1]):
            difference |= words[row, word] ^ numbers[age, row, word]
        if is_read and not difference:
            continue
        for word in range(words.shape[1]):
            eight = words[row, word]
            if is_read and eight == numbers[age, row, word]:
                continue
            changes[row] |= 1 << word
            for pixel in range(_WORD):
                grey = palette[(eight >> np.uint64(8 * pixel)) & np.uint64(255)]
                if grey == _UNKNOWN:
                    return False
                greys[age, row, word * _WORD + pixel] = grey
            numbers[age, row, word] = eight
    return True


def _shrink(
    greys: Any,
    changes: Any,
    latest: Any,
    earlier: Any,
    sums: Any,
    small: Any,
    columns: Any,
    column_shares: Any,
    rows: Any,
    row_shares: Any,
) -> None:
    """Average along the changed rows and then down, in float32 and in OpenCV's order."""
    for row in range(len(changes)):
        changed = changes[row]
        if not changed:
            continue
        for x in range(latest.shape[1]):
            earlier[row, x] = greys[1, row, x]
        for x in range(latest.shape[1]):
            latest[row, x] = max(greys[0, row, x], greys[1, row, x])
        for column in range(len(columns)):
            first, last = columns[column, 0], columns[column, 1]
            if (changed & ((2 << (last >> 3)) - 1)) >> (first >> 3):
                total = np.float32(0)
                for tap in range(last - first + 1):
                    total += np.float32(latest[row, first + tap]) * column_shares[column, tap]
                sums[row, column] = total
    totals = np.empty(len(columns), np.float32)
    for row in range(len(rows)):
        first, last, changed = rows[row, 0], rows[row, 1], 0
        for source in range(first, last + 1):
            changed |= changes[source]
        if changed:
            for column in range(len(totals)):
                totals[column] = 0
            for tap in range(last - first + 1):
                share = row_shares[row, tap]
                for column in range(len(totals)):
                    totals[column] += sums[first + tap, column] * share
            for column in range(len(totals)):
                small[row, column] = np.int32(np.rint(totals[column]))
    for row in range(len(changes)):
        changes[row] = 0
